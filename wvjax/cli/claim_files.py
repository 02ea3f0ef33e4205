"""Turn the command line's claim names and Python files into claims."""

import contextlib
import dataclasses
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from wvjax.catalogue.registry import all_claims, find_claim
from wvjax.engine.claims.definition import Claim


def claims_named(targets: Sequence[str]) -> list[Claim]:
    """The claims of each name or `.py` file; the whole catalogue if there is none."""
    if not targets:
        return list(all_claims().values())
    return [claim for target in dict.fromkeys(targets) for claim in _claims_of(target)]


def _claims_of(target: str) -> list[Claim]:
    path = Path(target)
    if path.suffix.lower() == ".py":
        return _claims_in(path)
    if path.exists() and target not in all_claims():
        raise ValueError(f"{target} is not a claim's name, and a file of claims must end in .py")
    return [find_claim(target)]


def _claims_in(path: Path) -> list[Claim]:
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    if b"\0" in path.read_bytes():
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8")
    # The file may import its neighbours, as it could if Python ran it.
    sys.path.append(str(path.resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            namespace = runpy.run_path(str(path), run_name="wvjax_claims")
    except SyntaxError as problem:
        raise ValueError(f"{problem.filename}, line {problem.lineno}: {problem.msg}") from problem
    except (Exception, SystemExit) as problem:
        frames = traceback.extract_tb(problem.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise ValueError(
            f"{path}{''.join(lines[-1:])}: {type(problem).__name__}: {problem}"
        ) from problem
    names = {value: name for name, value in namespace.items() if isinstance(value, Claim)}
    if not names:
        raise ValueError(f"{path} holds no claims; decorate a function with @wvjax.claim(…)")
    return [dataclasses.replace(claim, name=name) for claim, name in names.items()]
