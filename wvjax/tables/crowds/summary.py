"""The figures that the report on a table of votes is made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wvjax.tables.crowds.findings import Finding


@dataclass(frozen=True)
class Recommendation:
    """The rule to use, and a bound on its error.

    Attributes:
        rule: The rule's name.
        bound: With probability 1 − `delta`, the rule errs on at most this share of new items. It is
            None if there is no truth, and 1 if the items with one cannot stand for the rest.
        delta: The chance that the bound is wrong.
        fitted_on: The number of truths by which it was chosen and fitted.
        held_out: The number of further items, on which it was tried.
        mistakes: How many of those it got wrong. For thinned panels it is a mean, rounded up.
        ties: How many of those mistakes were ties.

    >>> import wvjax
    >>> wvjax.assess({"ann": [1, 0, 1], "bo": [1, 0, 0]}).recommendation.rule
    'semi_supervised'
    """

    rule: str
    bound: float | None
    delta: float
    fitted_on: int = 0
    held_out: int = 0
    mistakes: int = 0
    ties: int = 0


@dataclass(frozen=True)
class Selection:
    """Which items the recommended rule decides, when `max_error` is given.

    Attributes:
        max_error: The error that was asked for.
        min_margin: An item is decided only if its margin is larger. It is None if no margin could
            be shown to be enough, and then nothing is decided.
        share: The share of the held-out items that is decided.
        bound: With probability 1 − δ, at most this share of the decisions is wrong. It is
            `max_error`, or None if nothing is decided.
        held_out: The number of items on which the margin was tested.
        decided: How many of them passed it, or passed the most promising margin if none is enough.
        mistakes: How many of those were decided wrongly.

    >>> import wvjax
    >>> votes = {name: ["cat", "dog", "eel"] * 30 for name in ("ann", "bo", "truth")}
    >>> selection = wvjax.assess(votes, max_error=0.1).selection
    >>> selection.share, selection.bound
    (1.0, 0.1)
    """

    max_error: float
    min_margin: float | None
    share: float
    bound: float | None
    held_out: int
    decided: int
    mistakes: int


@dataclass(frozen=True, eq=False, repr=False)
class CrowdSummary:
    """Whom to trust, how to combine their votes, and how often the result will be wrong.

    Attributes:
        items, voters, votes, classes: How many there are. An item or a voter needs a vote to count.
        labelled: How many of the items have a truth.
        labels: The user's word for each class. Of two, the first is no and the second yes.
        majority_error: The share of labelled items that a plurality of all their votes got wrong,
            with ties split.
        by_voter: A row for each voter, best first, from all the labelled items.
        confusion: Each voter's votes, counted by true class (the rows) and by vote (the columns).
            With no truth the counts are estimates.
        best_voter: The voter with the best record.
        idle_voters: The busy voters whose votes are unrelated to the class, busiest first.
        by_rule: Each rule's cross-validated error, beside the one that independence predicts.
        recommendation: The rule to use, and its bound.
        selection: Which items that rule decides under `max_error`, or None without it.
        assumptions: The tests of the theory's assumptions, by name. They need a truth.
        warnings: What could make a figure mislead, in a sentence or two each.
        notes: What else qualifies the result, such as columns that were left out.

    >>> import wvjax
    >>> said = ["cat", "dog", "eel"]
    >>> found = wvjax.assess({"ann": said, "bo": ["cat", "eel", "dog"], "truth": said})
    >>> found.classes, found.best_voter, found.confusion.loc["bo", "dog"].tolist()
    (3, 'ann', [0, 0, 1])
    """

    items: int
    voters: int
    votes: int
    labelled: int
    classes: int
    labels: tuple[Any, ...]
    majority_error: float | None
    by_voter: pd.DataFrame
    confusion: pd.DataFrame
    best_voter: str
    idle_voters: list[str]
    by_rule: pd.DataFrame
    recommendation: Recommendation
    selection: Selection | None
    assumptions: dict[str, Finding]
    warnings: list[str]
    notes: list[str]


def competence_by_class(found: CrowdSummary, voters: pd.Index) -> np.ndarray:
    """These voters' shares of right votes on each true class, or NaN where they saw none."""
    places = found.confusion.index.get_level_values("voter")[:: found.classes].get_indexer(voters)
    matrices = found.confusion.to_numpy().reshape(-1, found.classes, found.classes)[places]
    with np.errstate(invalid="ignore"):
        shares: np.ndarray = np.diagonal(matrices, axis1=1, axis2=2) / matrices.sum(axis=2)
    return shares
