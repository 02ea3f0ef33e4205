"""A fitted rule, apart from the table that it was learnt from, and its decisions."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wvjax.tables.crowds import thinning
from wvjax.tables.crowds.rules import Rule, tally
from wvjax.tables.reading.headers import Columns
from wvjax.tables.reading.sheets import listing
from wvjax.tables.reading.vote_table import Conventions, VoteTable, read_votes
from wvjax.tables.reading.votes import UNKNOWN
from wvjax.tables.report import decisions_frame

# Of fewer items, one cannot say what their panels are like.
_FEWEST_TO_COMPARE = 30


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A way to combine the votes of known voters, as `wvjax.load_rule` returns it.

    Attributes:
        name: The rule, such as "semi_supervised".
        bound: With probability 1 − `delta`, at most this share of its decisions is wrong, on items
            like those assessed. It is None if the rule has no bound.
        delta: The chance that the bound is wrong.
        min_margin: An item is decided only if its margin is larger. It is 0 unless `max_error` was
            given, and None if no margin could meet that, so that nothing is decided.
        labels: The user's word for each class.
        voters: The names of the voters whom it knows.

    >>> import wvjax
    >>> wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 1]}).save("rule.json")
    >>> rule = wvjax.load_rule("rule.json")
    >>> rule.name, rule.labels, rule.voters
    ('semi_supervised', (0, 1), ['bo', 'ann'])
    """

    name: str
    bound: float | None
    delta: float
    min_margin: float | None
    _rule: Rule = field(kw_only=True, repr=False)
    _conventions: Conventions = field(kw_only=True, repr=False)
    # How many of the items on which the bound was measured had each number of votes.
    _panel_sizes: np.ndarray = field(kw_only=True, repr=False)

    @property
    def labels(self) -> tuple[Any, ...]:
        return self._conventions.labels.words

    @property
    def voters(self) -> list[str]:
        return list(self._conventions.voters)

    def decide(
        self,
        votes: Any,
        *,
        columns: Columns = None,
        abstain: Any = (),
        ignore: Any = (),
        revotes: str | None = None,
    ) -> pd.DataFrame:
        """Decide new items. A warning is issued if the bound does not cover their votes.

        Args:
            votes: A path, a data frame, or for one item a mapping from voter to vote.
            columns, abstain, ignore, revotes: As for `assess`. What it was told still holds.

        Returns:
            Each item's `decision`, in the user's labels or None, and its `margin`. That is the lead
            in weight over the next class, and not a probability.

        >>> import wvjax
        >>> wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 1]}).save("rule.json")
        >>> wvjax.load_rule("rule.json").decide({"ann": 0, "bo": 0})["decision"].tolist()
        [0]
        """
        options = {"columns": columns, "abstain": abstain, "ignore": ignore, "revotes": revotes}
        table = read_new(self, votes, **options)
        for message in cautions(self, table):
            warnings.warn(message, stacklevel=2)
        return decisions(self, table)


def read_new(fitted: FittedRule, votes: Any, **options: Any) -> VoteTable:
    return read_votes(votes, like=fitted._conventions, **options)


def cautions(fitted: FittedRule, table: VoteTable) -> list[str]:
    """How new votes differ from those assessed. It raises if the rule knows none of the voters."""
    is_known = _positions(fitted, table) >= 0
    strangers = sorted(
        name for name, known in zip(table.voters, is_known, strict=True) if not known
    )
    if not is_known.any():
        raise ValueError(
            f"none of the voters {listing(strangers)} was assessed; the assessment has "
            f"{listing(fitted.voters)}"
        )
    found = []
    counted = fitted.name == "majority"
    if strangers:
        weight = "count as the others do" if counted else "count for nothing"
        found.append(f"these voters were not assessed, and {weight}: {listing(strangers)}")
    votes = table.votes.on_items(table.votes.per_item() > 0)
    sizes = thinning.size_counts(votes.only(is_known[votes.voter] | counted))
    comparable = fitted.bound is not None and votes.items >= _FEWEST_TO_COMPARE
    if comparable and thinning.are_larger(fitted._panel_sizes, sizes):
        now, before = (np.arange(len(x)) @ x / x.sum() for x in (sizes, fitted._panel_sizes))
        found.append(
            f"these items have fewer votes that count than those on which the bound was measured "
            f"({now:.3g} on average, against {before:.3g}), so the bound does not cover them"
        )
    return found


def decisions(fitted: FittedRule, table: VoteTable) -> pd.DataFrame:
    rule, position = fitted._rule, _positions(fitted, table)
    is_known = position >= 0
    stranger = np.eye(table.votes.classes) if fitted.name == "majority" else 0.0
    weights = np.where(is_known[:, None, None], rule.weights[position], stranger)
    rank = None if rule.rank is None else np.where(is_known, rule.rank[position], -1)
    result = tally(Rule(weights, rule.bias, rank), table.votes)
    # A bias alone decides nothing, unless that is the rule.
    heard = is_known[table.votes.voter] | (fitted.name in ("majority", "constant"))
    result = result._replace(margin=np.where(table.votes.per_item(heard) > 0, result.margin, 0.0))
    least = np.inf if fitted.min_margin is None else fitted.min_margin
    decided = np.where(result.margin > least, result.decision, UNKNOWN)
    words = np.array([*fitted.labels, None], object)
    order = table.order
    return decisions_frame(table.items[order], words[decided[order]], result.margin[order])


def unbounded(recommended: FittedRule, name: str, rule: Rule) -> FittedRule:
    """Another rule for the same table, which decides every item and promises nothing."""
    return replace(recommended, name=name, bound=None, min_margin=0.0, _rule=rule)


def _positions(fitted: FittedRule, table: VoteTable) -> np.ndarray:
    """The place of each of the table's voters among the rule's, or −1."""
    position: np.ndarray = pd.Index(fitted.voters, dtype=object).get_indexer(table.voters)
    return position
