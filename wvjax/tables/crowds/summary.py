"""The figures that the report on a table of votes is made from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from wvjax.tables.crowds.findings import Finding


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
class CrowdSummary:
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
