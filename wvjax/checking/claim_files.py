"""Read a user's Python file of claims, and remember where each came from."""

import contextlib
import dataclasses
import runpy
import sys
import traceback
import weakref
from pathlib import Path

from wvjax.engine.claims.definition import Claim

# A function cannot be sent to a worker process, but the worker can read the same file.
FILE_OF: weakref.WeakKeyDictionary[Claim, Path] = weakref.WeakKeyDictionary()


def claims_in(path: Path) -> list[Claim]:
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
    claims = [dataclasses.replace(claim, name=name) for claim, name in names.items()]
    FILE_OF.update(dict.fromkeys(claims, path.absolute()))
    return claims
