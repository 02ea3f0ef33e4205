"""`wvjax certify`"""

import contextlib
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wvjax.checking import certifying
from wvjax.cli import output
from wvjax.cli.claim_files import claims_named
from wvjax.conjecture import gap_checker
from wvjax.conjecture.gap_certifier import certify_gap, check_size
from wvjax.engine.certify.covering import INTERRUPTED
from wvjax.engine.verdicts import Verdict
from wvjax.progress import progress_bar

# A box takes less than a byte, so this holds far more boxes than the checker could ever replay.
_LARGEST_FILE = 2**27


def certify(
    *claims: str,
    tol: float | None = None,
    n: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    bound: str | None = None,
    seconds: float | None = None,
    max_boxes: int | None = None,
    out: Path | None = None,
    check: Path | None = None,
    json: output.JsonFlag = False,
) -> int:
    """Prove claims to a tolerance, by cutting each domain into boxes and bounding every box.

    The exit status is 0 if every verdict is the expected one, 1 if not, 2 for bad input, and 130
    after Ctrl-C.

    Parameters
    ----------
    claims
        The word gap; or names from the catalogue, or Python files of your own claims. The default
        is the catalogue's claims that it is known to certify.
    tol
        Prove lhs ≤ rhs + tol. The default is 1e-6.
    n
        For gap, one or more numbers of experts. For claims, the longest vector to cover.
    bound
        For gap, the constant to try in place of 1/16.
    seconds
        A time limit for each proof, not counting the scan before it. The default is none for gap,
        and 300 for claims.
    max_boxes
        A limit on the boxes of each proof.
    out
        For gap, save a certificate in this file.
    check
        Replay a saved certificate in exact integers, and do nothing else.
    """
    limits: dict[str, Any] = {"tol": tol, "seconds": seconds, "max_boxes": max_boxes}
    limits = {name: value for name, value in limits.items() if value is not None}
    if check is not None:
        if claims not in ((), ("gap",)) or limits or (n, bound, out) != (None, None, None):
            raise ValueError("--check takes no other option: a certificate states what it proves")
        return _check(check, json=json)
    if "gap" in claims:
        if len(claims) > 1:
            raise ValueError("certify gap by itself, and other claims in another run")
        return _gap(n, limits if bound is None else limits | {"bound": bound}, out, json=json)
    if (bound, out) != (None, None):
        raise ValueError("--bound and --out belong to `wvjax certify gap`")
    if n is not None and len(n) != 1:
        raise ValueError("for claims --n takes one number, the longest vector to cover")
    chosen = claims_named(claims) if claims else None
    # A claim may print, and standard output is for the result alone.
    with contextlib.redirect_stdout(sys.stderr):
        results = certifying.certify(chosen, n=n[0] if n else None, **limits)
    _show(results, json=json)
    return _status(results)


def _gap(sizes: list[int] | None, options: dict[str, Any], out: Path | None, *, json: bool) -> int:
    if not sizes:
        raise ValueError("certify gap needs the number of experts, as in --n 8")
    for size in sizes:
        check_size(size)
    if out is not None:
        if len(sizes) > 1:
            raise ValueError("--out takes one n; its certificate covers every smaller n too")
        output.check_writable("--out", out)
    results = []
    for size in dict.fromkeys(sizes):
        results.append(certify_gap(size, certificate=out is not None, **options))
        if results[-1].reason == INTERRUPTED:
            break
    _show(results, json=json)
    if out is not None and results[0].certificate is None:
        print(f"wvjax: nothing was certified, so {out} was not written", file=sys.stderr)
    elif out is not None:
        out.write_text(str(results[0].certificate), encoding="ascii")
    return _status(results)


def _status(results: Sequence[Any]) -> int:
    """An interrupt was held back so that what had been proved could be shown. Now it goes on."""
    if any(result.reason.startswith(INTERRUPTED) for result in results):
        raise KeyboardInterrupt
    return 0 if all(result.as_expected for result in results) else 1


def _check(path: Path, *, json: bool) -> int:
    result: dict[str, Any] = {"name": "gap", "n": None, "verdict": "rejected"}
    result |= {"expected": "certified", "upper": None, "boxes": 0, "reason": ""}
    with path.open("rb") as file:
        text = file.read(_LARGEST_FILE + 1)
    try:
        if len(text) > _LARGEST_FILE:
            raise gap_checker.RejectedError(f"the file is larger than {_LARGEST_FILE >> 20} MiB")
        stated = gap_checker.read(text)
        result |= {"n": stated.n, "boxes": len(stated.tree)}
        with progress_bar("Replaying", len(stated.tree), show=True) as advance:
            gap_checker.check(stated, advance)
    except gap_checker.RejectedError as problem:
        result["reason"] = str(problem)
        line = f"{path}: rejected: {problem}"
    else:
        nearest = float(stated.bound)
        upper = nearest if nearest >= stated.bound else math.nextafter(nearest, math.inf)
        result |= {"verdict": "certified", "upper": upper}
        line = (
            f"{path}: certified. For n ≤ {stated.n}, with ties split, "
            f"Δ ≤ {stated.bound} ≈ {nearest} ({len(stated.tree):,} boxes)."
        )
    if json:
        output.print_json([result])
    else:
        output.console().print(line, soft_wrap=True)
    return 0 if result["verdict"] == "certified" else 1


def _show(results: Sequence[Verdict], *, json: bool) -> None:
    if json:
        output.print_json([result.to_dict() for result in results])
    else:
        output.console().print(output.verdict_table(results))
