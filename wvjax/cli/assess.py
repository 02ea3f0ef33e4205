"""`wvjax assess`"""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from wvjax.cli import output
from wvjax.cli.decision_files import Repeatable, check_outputs, write_decisions
from wvjax.tables import interface
from wvjax.tables.crowds.rules import checked_rule
from wvjax.tables.ensembles import archives
from wvjax.tables.report import Paragraph, report_of


def assess(
    votes: Path,
    /,
    *,
    truth: Path | None = None,
    columns: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    abstain: Repeatable = None,
    ignore: Repeatable = None,
    classes: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    revotes: Literal["first", "last"] | None = None,
    delta: float = 0.05,
    max_error: float | None = None,
    save: Path | None = None,
    decisions: Path | None = None,
    rule: str | None = None,
    plot: Path | None = None,
    json: output.JsonFlag = False,
) -> int:
    """Learn from real votes whom to trust, how to combine them, and how often that will be wrong.

    A table may have 5 million votes, 100,000 voters and 100 classes, in a file of 250 MB. `wvjax
    examples` writes one to try.

    Parameters
    ----------
    votes
        A CSV file of votes, with a column for each voter or with the columns item, voter
        and vote, and perhaps a column named truth. Or an .npz file of an ensemble's predictions,
        labels and optional mask.
    truth
        A second file, with the columns item and truth.
    columns
        For a file without a header, the names of its columns, in their order. For unusual
        headers, their roles, as in voter=who,truth=label.
    abstain
        A word that stands for no vote, as an empty cell does. Repeat it for more words.
    ignore
        A column to leave out. Repeat it for more columns.
    classes
        Every class, as in cat,dog,eel. It is needed only if one looks like a slip.
    revotes
        Which row counts, where a voter changed a vote.
    delta
        The chance that the bound, or one voter's interval, is wrong.
    max_error
        Decide only the items whose margin is large enough to keep the error within this, such as
        0.02, and leave the rest for a person.
    save
        Store the fitted rule in this JSON file, for `wvjax decide`.
    decisions
        Write each item's decision and margin to this CSV file.
    rule
        Decide by this rule, or save it, in place of the recommended one: majority, low_confidence,
        high_confidence, bayes, per_class, semi_supervised, best_voter or constant. For an ensemble:
        majority, fo, tnd, ctd, cctnd or ccpbb.
    plot
        Draw the report in this PNG, PDF or SVG file.
    """
    if save is not None and archives.is_archive(votes):
        raise ValueError(f"--save is for a table of votes; --json has the weights of {votes}")
    if rule is not None:
        _check_rule(rule, votes, is_used=bool(decisions or save), max_error=max_error)
    outputs = {"--decisions": decisions, "--save": save, "--plot": plot}
    check_outputs(outputs, {"votes": votes, "truth": truth})
    found: Any = interface.assess(
        votes,
        truth=truth,
        columns=columns,
        abstain=abstain or (),
        ignore=ignore or (),
        classes=classes,
        revotes=revotes,
        delta=delta,
        max_error=max_error,
    )
    # The files come first, since a reader such as `head` may end the command in mid-report.
    name, written = rule or found.recommendation.rule, []
    if decisions is not None:
        written.append(write_decisions(found.decide(rule=rule), decisions, name))
    if save is not None:
        found.save(save, rule=rule)
        written.append(f"Wrote {save}, which holds {name}.")
    if plot is not None:
        written.append(_draw(found, plot))
    if json:
        output.print_json(found.to_dict())
    else:
        _show(found)
    sys.stdout.flush()
    for message in written:
        print(message, file=sys.stderr)
    return 0


def _check_rule(rule: str, votes: Path, *, is_used: bool, max_error: float | None) -> None:
    if archives.is_archive(votes):
        from wvjax.tables.ensembles import assessing as ensembles  # It brings JAX.

        ensembles.checked_rule(rule)
    else:
        checked_rule(rule)
    if not is_used:
        raise ValueError("--rule chooses the rule for --decisions or --save, so give that too")
    if max_error is not None:
        raise ValueError("--max-error holds for the recommended rule only, so leave out --rule")


def _show(found: Any) -> None:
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


def _draw(found: Any, path: Path) -> str:
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        found.plot().savefig(path, dpi=150)
    lacking = any("Glyph" in str(warning.message) for warning in caught)
    hint = " The font lacks some of the names' letters; matplotlib's font.family sets another."
    return f"Wrote {path}.{hint if lacking else ''}"
