"""`wvjax verify`"""

import collections
import contextlib
import sys
from typing import Annotated

from cyclopts import Parameter

from wvjax.checking import verifying
from wvjax.cli import output
from wvjax.cli.claim_files import claims_named
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verdicts import Verdicts
from wvjax.engine.verify.results import Result


def verify(
    *claims: str,
    seed: int = 0,
    effort: float = 1,
    json: output.JsonFlag = False,
    list_only: Annotated[bool, Parameter(name="--list")] = False,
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
    list_only
        Say what each claim states, and check nothing.
    """
    chosen = claims_named(claims)
    if list_only:
        _list(chosen, json=json)
        return 0
    # A claim may print, and standard output is for the result alone.
    with contextlib.redirect_stdout(sys.stderr):
        report = verifying.verify(chosen, seed=seed, effort=effort)
    if json:
        output.print_json([result.to_dict() for result in report])
    else:
        _show(report)
    return 0 if report.as_expected else 1


def _list(claims: list[Claim], *, json: bool) -> None:
    rows = [(c.name, c.expect, (c.__doc__ or "").strip().split("\n")[0]) for c in claims]
    if json:
        keys = ("name", "expected", "statement")
        output.print_json([dict(zip(keys, row, strict=True)) for row in rows])
        return
    table = output.table("Claim", "Expected", "Statement")
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    output.console().print(table)


def _show(report: Verdicts[Result]) -> None:
    counts = collections.Counter(result.verdict for result in report)
    surprises = [result.name for result in report if not result.as_expected]
    console = output.console()
    console.print(output.verdict_table(report, "Witness, or tightest point"))
    console.print(
        f"\nholds: {counts['holds']}, refuted: {counts['refuted']}, "
        f"undecided: {counts['undecided']}, over {sum(r.points for r in report):,} points."
    )
    console.print(
        f"Not as expected (!): {', '.join(surprises)}." if surprises else "All as expected."
    )
