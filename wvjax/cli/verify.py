"""`wvjax verify`"""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wvjax.checking import verifying
from wvjax.cli import output
from wvjax.cli.claim_files import claims_named
from wvjax.cli.verdict_lines import CatalogueLines, Lines, labels_of, statement_of
from wvjax.engine.claims.definition import Claim


def verify(
    *claims: str,
    seed: int = 0,
    effort: float = 1,
    plot: Path | None = None,
    details: Annotated[bool, Parameter(show_default=False)] = False,
    json: output.JsonFlag = False,
    list_only: Annotated[bool, Parameter(name="--list", show_default=False)] = False,
) -> int:
    """Look for a point where each claim fails, and prove that rounding is not the cause.

    Finding none gives the verdict "holds", which is evidence and no proof.
    The exit status is 0 if every verdict is the expected one, 1 if not, and 2 for bad input.

    Parameters
    ----------
    claims
        Names from the catalogue, or Python files of your own claims. The default is the catalogue.
    seed
        The same seed repeats a run exactly.
    effort
        Multiplies the work: 10 tries about ten times as many points.
    plot
        Draw where each claim is tight and where it fails, in this .png, .pdf or .svg file. With
        several claims, each one's name is added to the file's.
    details
        Show where each claim of the catalogue is tightest, as is always done for named claims.
    list_only
        Say what each claim states, and check nothing.
    """
    chosen = claims_named(claims)
    if list_only:
        _list(chosen, json=json)
        return 0
    if plot is not None and not claims:
        raise ValueError("--plot needs the claims to draw; give their names, or a file of them")
    pictures = [] if plot is None else _picture_files(plot, chosen)
    lines = Lines(chosen) if claims or details else CatalogueLines(chosen)
    tell = (lambda claim, result: None) if json else lines.tell
    # In a terminal the verdicts show the progress, and a bar would be drawn over them.
    progress = json or not sys.stdout.isatty()
    # A claim may print, and standard output is for the result alone.
    with contextlib.redirect_stdout(sys.stderr):
        report = verifying.verify_and_tell(
            chosen, tell, seed=seed, effort=effort, progress=progress
        )
    if json:
        output.print_json([result.to_dict() for result in report])
    else:
        lines.finish(report)
    with contextlib.redirect_stdout(sys.stderr):
        for result, picture in zip(report, pictures, strict=False):
            result.plot().savefig(picture, dpi=150)
            print(f"Wrote {picture}.")
    return 0 if report.as_expected else 1


def _picture_files(plot: Path, claims: list[Claim]) -> list[Path]:
    output.check_plot(plot)
    files = [plot.with_stem(f"{plot.stem}-{claim.name}") for claim in claims]
    if len(claims) == 1:
        files = [plot]
    if len(set(files)) < len(files):
        raise ValueError("two of the claims share a name, so their plots would share a file")
    for file in files:
        output.check_writable("--plot", file)
    return files


def _list(claims: list[Claim], *, json: bool) -> None:
    if json:
        output.print_json(
            [{"name": c.name, "expected": c.expect, "statement": statement_of(c)} for c in claims]
        )
        return
    table = output.table("Claim", "Expected", "Statement")
    labels = labels_of(claims)
    table.columns[0].no_wrap = output.leave_room(list(labels.values()))
    table.columns[1].no_wrap = True
    for claim in claims:
        table.add_row(labels[claim], claim.expect, statement_of(claim))
    output.console().print(table)
