"""All that is learnt from a table of yes-or-no votes."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from wvjax.numerics.confidence import lower_limit, upper_limit
from wvjax.tables.crowds import validation
from wvjax.tables.crowds.dawid_skene import inferred_records
from wvjax.tables.crowds.findings import findings
from wvjax.tables.crowds.prediction import predicted
from wvjax.tables.crowds.record import Assessment
from wvjax.tables.crowds.rules import Records, RuleName, fit, records
from wvjax.tables.crowds.summary import Recommendation
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.reading.vote_table import VoteTable
from wvjax.tables.reading.votes import Votes

STEPS = 4
_SHOWN_RULES = ["majority", "low_confidence", "high_confidence", "bayes", "per_class"]
_FEW_TRUTHS = 30
_FEW_VOTES = 10


def assess_table(table: VoteTable, delta: float, advance: Callable[[int], None]) -> Assessment:
    votes = table.votes.on_items(table.votes.per_item() > 0)
    labelled = votes.on_items(votes.truth != 0)
    notes = list(table.notes)
    if silent := table.votes.items - votes.items:
        notes.append(f"Items with no vote, which are not counted: {silent:,}.")
    learnt = (
        _with_truth(table, labelled, delta, notes, advance)
        if labelled.items
        else _without_truth(table, votes, delta, notes)
    )
    learnt["by_voter"].insert(0, "votes", votes.per_voter())
    learnt["by_voter"] = learnt["by_voter"].sort_values("bayes", ascending=False, kind="stable")
    return Assessment(
        items=votes.items,
        voters=votes.voters,
        votes=len(votes.item),
        labelled=labelled.items,
        labels=(table.labels.no, table.labels.yes),
        notes=notes,
        _table=table,
        **learnt,
    )


def _with_truth(
    table: VoteTable, votes: Votes, delta: float, notes: list[str], advance: Callable[[int], None]
) -> dict[str, Any]:
    # Fixed seeds give one table one report, and leave no split to be shopped for.
    generators = np.random.default_rng(0).spawn(STEPS)
    words = text_of(table.labels.no), text_of(table.labels.yes)
    with ThreadPoolExecutor(1) as beside:
        # The shuffles take as long as all the rest, and NumPy lets them use a second core.
        testing = beside.submit(findings, votes, table.voters, words, generators[3])
        observed = validation.cross_validated(votes, generators[0])
        advance(1)
        trial = validation.choose_and_try(votes, generators[1])
        advance(1)
        expected = predicted(votes, generators[2])
        advance(1)
        tested = testing.result()
        advance(1)
    counts = records(votes)
    if votes.items < _FEW_TRUTHS:
        notes.append(f"With a truth for only {votes.items} of the items, every figure is rough.")
    if unproven := np.count_nonzero(votes.per_voter() == 0):
        notes.append(f"Voters who saw no item with a truth, and so have no weight: {unproven:,}.")
    bound = float(upper_limit(trial.mistakes, trial.items, delta))
    return {
        "majority_error": observed["majority"],
        "by_voter": _by_voter(table.voters, counts, delta),
        "by_rule": _by_rule(observed, expected),
        "recommendation": Recommendation(trial.name, bound, delta, *trial[2:]),
        "assumptions": tested,
        "_records": counts,
        "_recommended": trial.rule,
    }


def _without_truth(
    table: VoteTable, votes: Votes, delta: float, notes: list[str]
) -> dict[str, Any]:
    counts, converged = inferred_records(votes)
    if not converged:
        notes.append("Dawid-Skene did not settle, so these votes say little about the competences.")
    if np.median(votes.per_item()) < 3:
        notes.append("Most items have under three votes, too few to tell which voter is right.")
    if np.median(votes.per_voter()[votes.voter]) < _FEW_VOTES:
        notes.append(
            f"Most votes are by voters who cast under {_FEW_VOTES}, too few to tell how good each "
            "is, so --rule majority may decide better."
        )
    by_voter = _by_voter(table.voters, counts, delta)
    by_voter[["right", "labelled"]], by_voter[["lower", "upper"]] = 0, math.nan
    return {
        "majority_error": None,
        "by_voter": by_voter,
        "by_rule": _by_rule({}, {}),
        "recommendation": Recommendation("per_class", None, delta),
        "assumptions": {},
        "_records": counts,
        "_recommended": fit("per_class", counts),
    }


def _by_voter(voters: list[str], counts: Records, delta: float) -> pd.DataFrame:
    right, seen = counts.right[0].sum(axis=-1), counts.seen[0].sum(axis=-1)
    per_class = fit("per_class", counts)
    with np.errstate(invalid="ignore"):
        competence, (on_no, on_yes) = right / seen, (counts.right[0] / counts.seen[0]).T
    columns = {
        "labelled": seen,
        "right": right.astype(int),
        "competence": competence,
        "lower": lower_limit(right, seen, delta / 2),
        "upper": upper_limit(right, seen, delta / 2),
        "on_yes": on_yes,
        "on_no": on_no,
        "low_confidence": fit("low_confidence", counts).if_yes[0],
        "high_confidence": fit("high_confidence", counts).if_yes[0],
        "bayes": fit("bayes", counts).if_yes[0],
        "per_class_if_yes": per_class.if_yes[0],
        "per_class_if_no": per_class.if_no[0],
    }
    return pd.DataFrame(columns, pd.Index(voters, name="voter"))


def _by_rule(observed: dict[RuleName, float], expected: dict[RuleName, Any]) -> pd.DataFrame:
    names = sorted(observed, key=lambda name: [*_SHOWN_RULES, name].index(name))
    rows = [(observed[name], *expected.get(name, (math.nan, math.nan))) for name in names]
    headers = ["observed", "predicted", "predicted_standard_error"]
    return pd.DataFrame(rows, pd.Index(names, name="rule"), headers, dtype=float)
