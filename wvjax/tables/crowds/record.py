"""The record of what was learnt from a table of votes, which also decides new ones."""

import os
import warnings
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from wvjax.tables.crowds import fitted, validation, wording
from wvjax.tables.crowds.fitted import FittedRule
from wvjax.tables.crowds.rules import Records, checked_rule, fit
from wvjax.tables.crowds.summary import CrowdSummary
from wvjax.tables.crowds.validation import Sample
from wvjax.tables.reading.headers import Columns
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.reading.vote_table import VoteTable
from wvjax.tables.report import Block, Reported, rows_for_json
from wvjax.text import for_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(CrowdSummary, Reported):
    """What `wvjax.assess` learns from a table. It displays as the report.

    Its fields are those of `CrowdSummary`.

    >>> import wvjax
    >>> found = wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0]})
    >>> found.items, found.voters, found.recommendation.bound
    (3, 2, None)
    """

    _table: VoteTable = field(kw_only=True)
    _sample: Sample = field(kw_only=True)
    _records: Records = field(kw_only=True)
    _recommended: FittedRule = field(kw_only=True)

    def decide(
        self,
        votes: Any = None,
        *,
        rule: str | None = None,
        columns: Columns = None,
        abstain: Any = (),
        ignore: Any = (),
        revotes: str | None = None,
    ) -> pd.DataFrame:
        """Decide the items that were assessed, or new ones.

        Args:
            votes: New votes: a path, a data frame, or a mapping from voter to vote. The default is
                the table that was assessed.
            rule: A rule's name. It is fitted on all the items, has no bound, and does not heed
                `max_error`. The default is the recommended rule, with the bounded weights.
            columns, abstain, ignore, revotes: As for `assess`. What it was told still holds.

        Returns:
            Each item's `decision`, in the user's labels or None, and its `margin`. That is the lead
            in weight over the next class, and not a probability.

        >>> import wvjax
        >>> found = wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0], "cy": [1, 0, 1]})
        >>> found.decide(rule="majority")["decision"].tolist()
        [1, 0, 1]
        """
        chosen, table = self._fitted(rule), self._table
        if votes is not None:
            options = {"columns": columns, "abstain": abstain, "ignore": ignore, "revotes": revotes}
            table = fitted.read_new(chosen, votes, **options)
            # These two need no record of a voter. As the recommendation, their bound does.
            if rule is None or chosen.name not in ("majority", "constant"):
                for message in fitted.cautions(chosen, table):
                    warnings.warn(message, stacklevel=2)
        return fitted.decisions(chosen, table)

    def save(self, path: str | os.PathLike[str], *, rule: str | None = None) -> None:
        """Store the fitted rule, without the table, for `wvjax.load_rule` or `wvjax decide`.

        Args:
            path: The JSON file to write.
            rule: A rule's name, as for `decide`. The default is the recommended rule.

        >>> import wvjax
        >>> wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0]}).save("rule.json", rule="majority")
        >>> wvjax.load_rule("rule.json").name
        'majority'
        """
        from wvjax.tables.crowds.rule_files import write_rule  # It brings pydantic.

        write_rule(self._fitted(rule), path)

    def plot(self) -> "Figure":
        """Draw the voters' competences, and each rule's error.

        Returns:
            A matplotlib figure, which a notebook shows and whose `savefig` writes a file.

        >>> import wvjax
        >>> figure = wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0]}).plot()
        >>> figure.axes[0].get_title()
        'Voters'
        """
        from wvjax.plots.assessments import draw

        return draw(self)

    def to_dict(self) -> dict[str, Any]:
        """The report for strict JSON, as `wvjax assess --json` prints it.

        Returns:
            The fields, with each table as a list of rows. An infinite weight is a string, and an
            unknown value is None.

        >>> import wvjax
        >>> wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0]}).to_dict()["classes"]
        2
        """
        words = [text_of(word) for word in self.labels]
        source = "majority" if self.recommendation.rule == "majority" else "dawid_skene"
        counts = ("items", "voters", "votes", "labelled", "classes", "majority_error")
        report = {name: getattr(self, name) for name in counts} | {
            "labels": {"no": words[0], "yes": words[1]} if self.classes == 2 else words,
            "competences_from": "truth" if self.labelled else source,
            "recommendation": asdict(self.recommendation) | self._weights(),
            "selection": self.selection and asdict(self.selection),
            "warnings": self.warnings,
            "notes": self.notes,
            "best_voter": self.best_voter,
            "idle_voters": self.idle_voters,
            "by_rule": rows_for_json(self.by_rule),
            "by_voter": rows_for_json(self.by_voter),
            "assumptions": {name: asdict(found) for name, found in self.assumptions.items()},
        }
        report = dict(for_json(report))
        matrices = self._records.confusion.transpose(0, 2, 1).tolist()
        of_voter = dict(zip(self._table.voters, matrices, strict=True))
        for row in report["by_voter"]:
            row["confusion"] = of_voter[row["voter"]]
        return report

    def _weights(self) -> dict[str, Any]:
        rule = self._recommended._rule
        bias: Any = rule.bias
        columns: dict[str, Any] = {"if_said": rule.weights.tolist()}
        if self.classes == 2:
            if_yes, if_no, bias = rule.lead_of_yes()
            columns = {"if_yes": if_yes, "if_no": if_no}
        if rule.rank is not None:
            columns["rank"] = self.voters - rule.rank
        frame = pd.DataFrame(columns, pd.Index(self._table.voters, name="voter"))
        return {"bias": bias, "weights": rows_for_json(frame)}

    def _fitted(self, rule: str | None) -> FittedRule:
        if rule is None:
            return self._recommended
        if (name := checked_rule(rule)) == "semi_supervised":
            weights, _ = validation.fitted(name, self._sample)
        else:
            weights = fit(name, self._records)
        return fitted.unbounded(self._recommended, name, weights)

    def _blocks(self) -> list[Block]:
        return wording.blocks(self)
