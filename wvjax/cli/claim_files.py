"""Turn the command line's claim names and Python files into claims."""

import ast
import sys
from collections.abc import Sequence
from pathlib import Path

from wvjax.catalogue.registry import all_claims, find_claim
from wvjax.checking.claim_files import claims_in
from wvjax.engine.claims.definition import Claim


def claims_named(targets: Sequence[str]) -> list[Claim]:
    """The claims of each name or `.py` file; the whole catalogue if there is none."""
    if not targets:
        return list(all_claims().values())
    return [claim for target in dict.fromkeys(targets) for claim in _claims_of(target)]


def _claims_of(target: str) -> list[Claim]:
    path = Path(target)
    if path.suffix.lower() == ".py":
        claims = claims_in(path)
        _warn_of_replaced(path, {claim.name for claim in claims})
        return claims
    if path.exists() and target not in all_claims():
        raise ValueError(f"{target} is not a claim's name, and a file of claims must end in .py")
    return [find_claim(target)]


def _warn_of_replaced(path: Path, names: set[str]) -> None:
    """A copied claim that keeps its name hides the first, which may be the false one."""
    lines: dict[str, int] = {}
    for node in ast.parse(path.read_bytes()).body:
        for name in sorted(names & _names_given_by(node)):
            if name in lines:
                print(
                    f"wvjax: {path}, line {lines[name]}: {name} is replaced on line "
                    f"{node.lineno}; to check both, rename one",
                    file=sys.stderr,
                )
            lines[name] = node.lineno


def _names_given_by(node: ast.stmt) -> set[str]:
    """The names that a statement may give to a claim. A plain function is none until wrapped."""
    if isinstance(node, ast.FunctionDef) and node.decorator_list:
        return {node.name}
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
        return {target.id for target in node.targets if isinstance(target, ast.Name)}
    return set()
