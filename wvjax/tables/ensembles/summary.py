"""The figures that the report on an ensemble is made from."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Recommendation:
    """With probability 1 − `delta`, the weights of `rule` err on at most `bound` of new items."""

    rule: str
    bound: float
    delta: float


@dataclass(frozen=True, eq=False, repr=False)
class EnsembleSummary:
    """An ensemble's certificates, at equal and at optimised weights.

    Attributes:
        items, voters, votes, classes: How many there are, counting only held-out predictions.
        majority_error: The error of the held-out voters' plurality on each item, ties split.
        by_voter: Each voter's record, and weight under each method, in the order of the file.
        by_rule: Each method's bounds, and if there is a test set, its weights' error there and the
            binomial bound that this gives.
        recommendation: The method whose weights to use, and its bound.
        notes: What qualifies the result.

    >>> import numpy as np, wvjax
    >>> np.savez("forest.npz", predictions=[["cat"], ["cat"], ["dog"]], labels=["cat"])
    >>> found = wvjax.assess("forest.npz")
    >>> found.voters, found.majority_error, found.decide()["decision"].tolist()
    (3, 0.0, ['cat'])
    """

    items: int
    voters: int
    votes: int
    classes: int
    majority_error: float
    by_voter: pd.DataFrame
    by_rule: pd.DataFrame
    recommendation: Recommendation
    notes: list[str]
