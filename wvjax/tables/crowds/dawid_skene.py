"""The voters' records as the votes alone suggest them (Dawid and Skene, 1979)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from wvjax.tables.crowds.rules import Records, fit
from wvjax.tables.reading.votes import Votes

_MAX_STEPS = 500
_TOLERANCE = 1e-6
# On each class. Without them, voters of a few votes each decide far worse than their majority.
_IMAGINED_VOTES = 2


class Inferred(NamedTuple):
    records: Records
    converged: bool


def inferred_records(votes: Votes) -> Inferred:
    """Alternate between the chance that each item is a yes, and the records that this implies.

    The votes fit equally well if the classes are swapped and every voter is reversed. Starting
    from the majority picks the side on which most votes are right.
    """
    said_no, said_yes = (
        csr_array(
            (np.ones(np.count_nonzero(cast)), (votes.item[cast], votes.voter[cast])),
            shape=(votes.items, votes.voters),
        )
        for cast in (votes.sign < 0, votes.sign > 0)
    )
    belief = votes.per_item(votes.sign > 0) / votes.per_item()
    for _ in range(_MAX_STEPS):
        classes = np.stack([1 - belief, belief], axis=1)
        noes, yeses = said_no.T @ classes, said_yes.T @ classes
        right = np.stack([noes[:, 0], yeses[:, 1]], axis=1)
        counts = _drawn_to_the_crowd(right, noes + yeses, classes.sum(axis=0))
        rule = fit("per_class", counts)
        before = belief
        belief = expit(rule.bias[0] + said_yes @ rule.if_yes[0] + said_no @ rule.if_no[0])
        if np.abs(belief - before).max() < _TOLERANCE:
            return Inferred(counts, True)
    return Inferred(counts, False)


def _drawn_to_the_crowd(right: np.ndarray, seen: np.ndarray, items: np.ndarray) -> Records:
    crowd = (right.sum(axis=0) + 1) / (seen.sum(axis=0) + 2)
    right, seen = right + _IMAGINED_VOTES * crowd, seen + _IMAGINED_VOTES
    return Records(right[None], seen[None], items[None])
