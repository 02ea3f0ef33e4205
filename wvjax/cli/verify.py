"""`wvjax verify`"""

import contextlib
import sys
from typing import Annotated

from cyclopts import Parameter

from wvjax.checking import verifying
from wvjax.cli import output
from wvjax.cli.claim_files import claims_named
from wvjax.cli.verdict_lines import CatalogueLines, Lines, statement_of
from wvjax.engine.claims.definition import Claim


def verify(
    *claims: str,
    seed: int = 0,
    effort: float = 1,
    details: Annotated[bool, Parameter(show_default=False)] = False,
    json: output.JsonFlag = False,
    list_only: Annotated[bool, Parameter(name="--list", show_default=False)] = False,
) -> int:
    """Scan and attack claims, and confirm each violation in ball arithmetic.

    The exit status is 0 if every verdict is the expected one, 1 if not, and 2 for bad input.

    Parameters
    ----------
    claims
        Names from the catalogue, or Python files of your own claims. The default is the catalogue.
    seed
        The same seed repeats a run exactly.
    effort
        Multiplies the points scanned and the shapes attacked.
    details
        Show where each claim of the catalogue is tightest, as is always done for named claims.
    list_only
        Say what each claim states, and check nothing.
    """
    chosen = claims_named(claims)
    if list_only:
        _list(chosen, json=json)
        return 0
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
    return 0 if report.as_expected else 1


def _list(claims: list[Claim], *, json: bool) -> None:
    rows = [(c.name, c.expect, statement_of(c)) for c in claims]
    if json:
        keys = ("name", "expected", "statement")
        output.print_json([dict(zip(keys, row, strict=True)) for row in rows])
        return
    table = output.table("Claim", "Expected", "Statement")
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    output.console().print(table)
