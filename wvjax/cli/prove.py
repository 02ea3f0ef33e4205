"""`wvjax prove`"""

import contextlib
import json as json_module
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.text import Text

from wvjax.cli import output
from wvjax.conjecture import proof_checker
from wvjax.conjecture.gap_proof import GapProof, check_gap_proof
from wvjax.engine.prove.checker import certificate, display
from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.verdicts import heading_of
from wvjax.text import visible


def prove(
    *claims: str,
    seconds: float = 60,
    out: Path | None = None,
    check: Annotated[bool, Parameter(show_default=False)] = False,
    json: output.JsonFlag = False,
) -> int:
    """Prove inequalities in one or two real variables, or the gap, with no tolerance.

    The exit status is 0 if every verdict is the expected one, 1 if not, and 2 for bad input.

    Parameters
    ----------
    claims
        The word gap, names from the catalogue, or Python files of your own claims. The default is
        the gap, and the catalogue's claims that it is known to prove.
    seconds
        A time limit for each claim. It does not apply to the gap.
    out
        Save a certificate for each claim that is proved, as NAME.json in this folder.
    check
        Replay the certificates that are named in place of claims, and print what they prove.
    """
    if not seconds > 0:
        raise ValueError(f"--seconds must be above 0, not {seconds:g}")
    if not check:
        return _prove(claims, seconds, out, json=json)
    if not claims or out is not None:
        raise ValueError(
            "--check takes one or more certificates and no --out, as in --check a.json"
        )
    return _check([Path(name) for name in claims], seconds, json=json)


def _prove(targets: Sequence[str], seconds: float, out: Path | None, *, json: bool) -> int:
    results = []
    for result in _results(targets, seconds, out):
        results.append(result)
        if out is not None and result.certificate is not None:
            (out / f"{result.name}.json").write_text(result.certificate, encoding="ascii")
        elif out is not None:
            print(f"wvjax: {result.name} was not proved, so it has no new file", file=sys.stderr)
        if not json:
            _, examined, unit = heading_of(result)
            verdict = output.marked(result.verdict, as_expected=result.as_expected)
            size = f" ({examined:,} {unit})" if examined > 1 else ""
            _show(result.name, verdict + size, result.details())
    if json:
        output.print_json([result.to_dict() for result in results])
    return 0 if all(result.as_expected for result in results) else 1


def _results(targets: Sequence[str], seconds: float, out: Path | None) -> Any:
    # These import JAX, which a replay must not need.
    from wvjax.checking import proving
    from wvjax.cli.claim_files import claims_named

    chosen: list[Any] = [] if targets else proving.provable()
    for target in dict.fromkeys(targets):
        chosen += [target] if target == GapProof.name else claims_named([target])
    if out is not None:
        if any(getattr(claim, "name", None) == GapProof.name for claim in chosen):
            raise ValueError("--out keeps gap.json for the 1/16 theorem, so rename your claim")
        _prepare(out, [getattr(claim, "name", claim) for claim in chosen])
    for claim in chosen:
        # A claim may print, and standard output is for the result alone.
        with contextlib.redirect_stdout(sys.stderr):
            (result,) = proving.proofs([claim], seconds=seconds, progress=True)
        yield result


def _prepare(folder: Path, names: list[str]) -> None:
    """Fail before the proofs, and not after them."""
    folded = [name.casefold() for name in names]  # Some file systems ignore case.
    for name in names:
        if folded.count(name.casefold()) > 1:
            raise ValueError(f"two claims are named {name}, so --out would save one over the other")
        if not name.isidentifier():
            raise ValueError(f"--out cannot name a file after the claim {name!r}")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out needs a folder, but {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        output.check_writable("--out", folder / f"{name}.json")


def _check(paths: list[Path], seconds: float, *, json: bool) -> int:
    contents = []
    for path in paths:
        with path.open("rb") as file:
            contents.append(file.read(certificate.MOST_BYTES + 1))
    results = []
    for path, data in zip(paths, contents, strict=True):
        result: dict[str, Any] = {"name": path.stem, "verdict": "rejected", "statement": ""}
        result |= {"latex": "", "reason": "", "notes": [], "file": str(path)}
        result |= _replayed(data, seconds)
        results.append(result)
        if not json:
            verdict = output.marked(result["verdict"], as_expected=True)
            text = result["reason"] or result["statement"]
            _show(str(path), verdict, [*text.splitlines(), *result["notes"]])
    if json:
        output.print_json(results)
    return 0 if all(result["verdict"] == "proved" for result in results) else 1


def _replayed(data: bytes, seconds: float) -> dict[str, Any]:
    if _format_of(data) == proof_checker.FORMAT:
        gap = check_gap_proof(data)
        if gap.verdict != "proved":
            return {"name": gap.name, "reason": gap.reason}
        return {
            "name": gap.name,
            "verdict": "proved",
            "statement": gap.statement,
            "latex": gap.latex,
            "notes": gap.details()[1:],
        }
    try:
        name, theorems = certificate.check(data, seconds)
    except RefusedError as problem:
        return {"reason": str(problem)}
    if name == GapProof.name:  # A script reads the name and the verdict, and not the statement.
        return {"reason": f"only a file of the format {proof_checker.FORMAT!r} may be named {name}"}
    return {
        "name": name,
        "verdict": "proved",
        "statement": "\n".join(theorem.statement for theorem in theorems),
        "latex": display.gathered([theorem.latex for theorem in theorems]),
    }


def _format_of(data: bytes) -> Any:
    try:
        return json_module.loads(data)["format"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None  # The checker will say what is wrong.


def _show(subject: str, verdict: Text, lines: Sequence[str]) -> None:
    console = output.console()
    console.print(Text(f"{visible(subject)}: ") + verdict, soft_wrap=True)
    for line in lines:
        console.print(f"  {visible(line)}", soft_wrap=True)
