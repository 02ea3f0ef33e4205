"""Turn the command line's claim names and Python files into claims."""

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
        return claims_in(path)
    if path.exists() and target not in all_claims():
        raise ValueError(f"{target} is not a claim's name, and a file of claims must end in .py")
    return [find_claim(target)]
