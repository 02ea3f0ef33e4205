"""`wvjax assess`"""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from wvjax.cli import output
from wvjax.tables import interface

Repeatable = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False)]
# Such a name may be that of the workbook from which the votes were saved.
_NOT_CSV = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".npz"}


def assess(
    votes: Path,
    /,
    *,
    truth: Path | None = None,
    columns: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    abstain: Repeatable = None,
    ignore: Repeatable = None,
    delta: float = 0.05,
    decisions: Path | None = None,
    rule: str | None = None,
    plot: Path | None = None,
    json: output.JsonFlag = False,
) -> int:
    """Learn from real votes whom to trust, how to combine them, and how often that will be wrong.

    A table may have 5 million votes and 100,000 voters, in a file of 250 MB. `wvjax examples`
    writes one to try.

    Parameters
    ----------
    votes
        A CSV file of yes-or-no votes, with a column for each voter or with the columns item, voter
        and vote, and perhaps a column named truth. Or an .npz file of an ensemble's predictions,
        labels and optional mask.
    truth
        A second file, with the columns item and truth.
    columns
        For a file without a header, the names of its columns, as in voter,item,vote. For unusual
        headers, their roles, as in voter=who,truth=label.
    abstain
        A word that stands for no vote, as an empty cell does. Repeat it for more words.
    ignore
        A column to leave out. Repeat it for more columns.
    delta
        The chance that the bound, or one voter's interval, is wrong.
    decisions
        Write each item's decision and margin to this CSV file.
    rule
        Make those decisions by this rule, in place of the recommended one: majority,
        low_confidence, high_confidence, bayes, per_class, best_voter or constant. For an ensemble:
        majority, fo, tnd, ctd, cctnd or ccpbb.
    plot
        Draw the report in this PNG, PDF or SVG file.
    """
    _check_rule(rule, votes, decisions)
    _check_outputs({"--decisions": decisions, "--plot": plot}, {"votes": votes, "truth": truth})
    found = interface.assess(
        votes, truth=truth, columns=columns, abstain=abstain or (), ignore=ignore or (), delta=delta
    )
    # The files come first, since a reader such as `head` may end the command in mid-report.
    written = [] if decisions is None else [_decide(found, rule, decisions)]
    written += [] if plot is None else [_draw(found, plot)]
    if json:
        output.print_json(found.to_dict())
    else:
        _show(found)
    sys.stdout.flush()
    for message in written:
        print(message, file=sys.stderr)
    return 0


def _check_rule(rule: str | None, votes: Path, decisions: Path | None) -> None:
    from wvjax.tables.crowds import record as crowd_record
    from wvjax.tables.ensembles import archives
    from wvjax.tables.ensembles import assessing as ensembles

    if rule is not None:
        (ensembles if archives.is_archive(votes) else crowd_record).checked_rule(rule)
        if decisions is None:
            raise ValueError("--rule chooses how --decisions FILE decides, so give that too")


def _check_outputs(outputs: dict[str, Path | None], inputs: dict[str, Path | None]) -> None:
    taken = {f"the file of {name}": path for name, path in inputs.items() if path is not None}
    for option, path in outputs.items():
        if path is None:
            continue
        output.check_writable(option, path)
        for name, other in taken.items():
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise ValueError(f"{option} would overwrite {path}, which is {name}")
        taken[f"the file of {option}"] = path
    if plot := outputs["--plot"]:
        output.check_plot(plot)
    if (table := outputs["--decisions"]) and table.suffix.lower() in _NOT_CSV:
        raise ValueError(f"--decisions writes CSV, so it needs a name such as {table.stem}.csv")


def _show(found: Any) -> None:
    from wvjax.tables.report import Paragraph, report_of

    console = output.console()
    for index, block in enumerate(report_of(found)):
        if index:
            console.print()
        if isinstance(block, Paragraph):
            console.print(block.text, style="yellow" if block.warning else None)
            continue
        for number, grid in enumerate(block.pieces(console.width)):
            table = output.table(*grid.headers, numeric=tuple(grid.headers[1:]))
            for row in grid.rows:
                table.add_row(*row)
            if number:
                console.print()
            console.print(table)


def _decide(found: Any, rule: str | None, path: Path) -> str:
    from wvjax.cli.decision_files import write_decisions

    decided = found.decide(rule=rule)
    write_decisions(decided, path)
    undecided = int(decided["decision"].isna().sum())
    how = f"by {rule or found.recommendation.rule}"
    left = f"; undecided: {undecided:,}" if undecided else ""
    return f"Wrote {path}, {how}{left}."


def _draw(found: Any, path: Path) -> str:
    from wvjax.plots.assessments import draw

    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        draw(found).savefig(path, dpi=150)
    lacking = any("Glyph" in str(warning.message) for warning in caught)
    hint = " The font lacks some of the names' letters; matplotlib's font.family sets another."
    return f"Wrote {path}." + hint * lacking
