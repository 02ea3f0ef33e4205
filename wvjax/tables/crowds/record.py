"""The record of what was learnt from a table of votes, which also decides new ones."""

import warnings
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from wvjax.tables.crowds import wording
from wvjax.tables.crowds.decisions import decisions
from wvjax.tables.crowds.rules import RULES, Records, Rule, RuleName, fit
from wvjax.tables.crowds.summary import CrowdSummary
from wvjax.tables.reading.headers import Columns, listing
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.reading.vote_table import VoteTable, read_votes
from wvjax.tables.report import Block, Reported, rows_for_json
from wvjax.text import for_json


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(CrowdSummary, Reported):
    """A `CrowdSummary` that displays as its report, and decides new votes."""

    _table: VoteTable = field(kw_only=True)
    _records: Records = field(kw_only=True)
    _recommended: Rule = field(kw_only=True)

    @property
    def warnings(self) -> list[str]:
        """A sentence or two for each assumption that the votes contradict, or for no truth."""
        if not self.labelled:
            return [wording.NO_TRUTH]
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
            columns, abstain, ignore: As for `assess`. What it was told of a column or a word holds.
        """
        fitted = self._recommended if rule is None else fit(checked_rule(rule), self._records)
        table, known = self._table, self._table.voters
        if votes is not None:
            options = {"columns": columns, "abstain": abstain, "ignore": ignore}
            table = read_votes(votes, like=table, **options)
        name = rule or self.recommendation.rule
        strangers = sorted(set(table.voters) - set(known))
        # The bound is for the assessed voters, so by default even a majority owns up to others.
        if strangers and (rule is None or name not in ("majority", "constant")):
            if len(strangers) == len(table.voters):
                raise ValueError(
                    f"none of the voters {listing(strangers)} was assessed; the assessment has "
                    f"{listing(known)}"
                )
            weight = "count as the others do" if name == "majority" else "count for nothing"
            message = f"these voters were not assessed, and {weight}: {listing(strangers)}"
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
        return wording.blocks(self)


def checked_rule(name: Any) -> RuleName:
    for rule in RULES:
        if isinstance(name, str) and name.replace("-", "_") == rule:
            return rule
    raise ValueError(f"the rule for a table is one of {', '.join(RULES)}; not {name!r:.40}")
