"""All that is learnt from a table of yes-or-no votes."""

import math
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wvjax.engine.results import for_json
from wvjax.tables import crowd_report, validation
from wvjax.tables.dawid_skene import inferred_records
from wvjax.tables.decisions import decisions
from wvjax.tables.findings import Finding, findings
from wvjax.tables.headers import Columns, listing
from wvjax.tables.prediction import predicted
from wvjax.tables.reading import VoteTable, read_votes
from wvjax.tables.report import Block, Reported, rows_for_json
from wvjax.tables.rules import RULES, Records, Rule, RuleName, fit, records
from wvjax.tables.sheets import text_of
from wvjax.tables.votes import Votes

STEPS = 4
_SHOWN_RULES = ["majority", "low_confidence", "high_confidence", "bayes", "per_class"]
_FEW_TRUTHS = 30


@dataclass(frozen=True)
class Recommendation:
    """With probability 1 − `delta`, `rule` errs on at most `bound` of new items.

    It was chosen and fitted on `fitted_on` items, and made `mistakes` on `held_out` others. `ties`
    of those mistakes were ties. With no truth, the bound is None and the counts are 0.
    """

    rule: str
    bound: float | None
    delta: float
    fitted_on: int = 0
    held_out: int = 0
    mistakes: int = 0
    ties: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Reported):
    """Whom to trust, how to combine their votes, and how often the result will be wrong.

    Attributes:
        items, voters, votes: How many there are. An item or a voter needs a vote to count.
        labelled: How many of the items have a truth.
        labels: The user's words for no and for yes.
        majority_error: The share of labelled items that a simple majority got wrong, ties split.
        by_voter: A row for each voter, best first, from all the labelled items.
        by_rule: Each rule's cross-validated error, beside the one that independence predicts.
        assumptions: The tests of the theory's assumptions, by name. They need a truth.
        notes: What else qualifies the result, such as columns that were left out.
    """

    items: int
    voters: int
    votes: int
    labelled: int
    labels: tuple[Any, Any]
    majority_error: float | None
    by_voter: pd.DataFrame
    by_rule: pd.DataFrame
    recommendation: Recommendation
    assumptions: dict[str, Finding]
    notes: list[str]
    _table: VoteTable = field(kw_only=True)
    _records: Records = field(kw_only=True)
    _recommended: Rule = field(kw_only=True)

    @property
    def warnings(self) -> list[str]:
        """A sentence or two for each assumption that the votes contradict."""
        return [finding.message for finding in self.assumptions.values() if finding.violated]

    def decide(
        self,
        votes: Any = None,
        *,
        rule: str | None = None,
        columns: Columns = None,
        abstain: Any = (),
        ignore: Any = (),
    ) -> pd.DataFrame:
        """Each item's `decision`, in the user's labels or None, and the `margin` by which it won.

        Args:
            votes: New votes: a path, a data frame, or a mapping from voter to vote. The default is
                the table that was assessed.
            rule: A rule's name, which is then fitted on all the labelled items and has no bound.
                The default is the recommended rule, with the very weights that were bounded.
            columns, abstain, ignore: As for `assess`.
        """
        fitted = self._recommended if rule is None else fit(checked_rule(rule), self._records)
        table, known = self._table, self._table.voters
        if votes is not None:
            options = {"columns": columns, "abstain": abstain, "ignore": ignore}
            table = read_votes(votes, labels=table.labels, **options)
        name = rule or self.recommendation.rule
        strangers = sorted(set(table.voters) - set(known))
        if strangers and name not in ("majority", "constant"):
            if len(strangers) == len(table.voters):
                raise ValueError(
                    f"none of the voters {listing(strangers)} was assessed; the assessment has "
                    f"{listing(known)}"
                )
            message = f"these voters were not assessed, and count for nothing: {listing(strangers)}"
            warnings.warn(message, stacklevel=2)
        return decisions(table, fitted, known, stranger=float(name == "majority"))

    def to_dict(self) -> dict[str, Any]:
        """The report for strict JSON: an infinite weight is a string, and an unknown is None."""
        rule = self._recommended
        weights = {"if_yes": rule.if_yes[0], "if_no": rule.if_no[0]}
        if rule.rank is not None:
            weights["rank"] = self.voters - rule.rank[0]
        used = pd.DataFrame(weights, pd.Index(self._table.voters, name="voter"))
        counts = ("items", "voters", "votes", "labelled", "majority_error")
        report = {name: getattr(self, name) for name in counts} | {
            "labels": dict(zip(("no", "yes"), map(text_of, self.labels), strict=True)),
            "competences_from": "truth" if self.labelled else "dawid_skene",
            "recommendation": asdict(self.recommendation)
            | {"bias": rule.bias[0], "weights": rows_for_json(used)},
            "by_rule": rows_for_json(self.by_rule),
            "by_voter": rows_for_json(self.by_voter),
            "assumptions": {name: asdict(found) for name, found in self.assumptions.items()},
            "warnings": self.warnings,
            "notes": self.notes,
        }
        return dict(for_json(report))

    def _blocks(self) -> list[Block]:
        return crowd_report.blocks(self)


def checked_rule(name: Any) -> RuleName:
    for rule in RULES:
        if isinstance(name, str) and name.replace("-", "_") == rule:
            return rule
    raise ValueError(f"the rule for a table is one of {', '.join(RULES)}; not {name!r:.40}")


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
    observed = validation.cross_validated(votes, generators[0])
    advance(1)
    trial = validation.choose_and_try(votes, generators[1])
    advance(1)
    expected = predicted(votes, generators[2])
    advance(1)
    tested = findings(votes, table.voters, words, generators[3])
    advance(1)
    counts = records(votes)
    if votes.items < _FEW_TRUTHS:
        notes.append(f"With a truth for only {votes.items} of the items, every figure is rough.")
    if unproven := np.count_nonzero(votes.per_voter() == 0):
        notes.append(f"Voters who saw no item with a truth, and so have no weight: {unproven:,}.")
    bound = float(validation.upper_limit(trial.mistakes, trial.items, delta))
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
        "lower": validation.lower_limit(right, seen, delta / 2),
        "upper": validation.upper_limit(right, seen, delta / 2),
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
