"""`wvjax decide`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from wvjax.cli import output
from wvjax.cli.decision_files import Repeatable, check_outputs, write_decisions
from wvjax.tables.crowds import fitted
from wvjax.tables.crowds.rule_files import read_rule
from wvjax.tables.report import confidence, rounded_up


def decide(
    rule: Path,
    votes: Path,
    /,
    *,
    decisions: Path,
    columns: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    abstain: Repeatable = None,
    ignore: Repeatable = None,
    revotes: Literal["first", "last"] | None = None,
    json: output.JsonFlag = False,
) -> int:
    """Decide new votes by a rule that `wvjax assess --save` stored.

    What `assess` was told of columns, abstentions and changed votes holds here too.

    Parameters
    ----------
    rule
        The saved rule.
    votes
        A CSV file of votes, with a column for each voter or with the columns item, voter and vote.
    decisions
        Write each item's decision and margin to this CSV file.
    columns
        For a file without a header, the names of its columns in order. For unusual headers, their
        roles, as in voter=who.
    abstain
        A further word that stands for no vote. Repeat it for more words.
    ignore
        A further column to leave out. Repeat it for more columns.
    revotes
        Which row counts, where a voter changed a vote.
    """
    check_outputs({"--decisions": decisions}, {"the rule": rule, "votes": votes})
    saved = read_rule(rule)
    table = fitted.read_new(
        saved, votes, columns=columns, abstain=abstain or (), ignore=ignore or (), revotes=revotes
    )
    warnings = fitted.cautions(saved, table)
    if saved.min_margin is None:
        warnings.append("this rule decides nothing, since no margin met its --max-error")
    decided = fitted.decisions(saved, table)
    written = write_decisions(decided, decisions, saved.name)
    if json:
        counts = {"items": len(decided), "decided": int(decided["decision"].notna().sum())}
        promise = {"rule": saved.name, "bound": saved.bound, "delta": saved.delta}
        output.print_json(counts | promise | {"warnings": warnings, "notes": table.notes})
    else:
        output.console().print(f"{written} {_promise(saved, covered=not warnings)}")
    for kind, messages in (("Warning", warnings), ("Note", table.notes)):
        for message in messages:
            print(f"{kind}: {message.removesuffix('.')}.", file=sys.stderr)
    return 0


def _promise(saved: fitted.FittedRule, *, covered: bool) -> str:
    if saved.bound is None or saved.bound == 1:
        return "The rule has no bound."
    caveat = "" if covered else ", but see the warnings"
    return (
        f"On items like those assessed, its error is at most {rounded_up(saved.bound)} with "
        f"{confidence(saved.delta)} confidence{caveat}."
    )
