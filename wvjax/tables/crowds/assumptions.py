"""Tests of what the theory assumes: independent voters, equal classes, one competence each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from wvjax.tables.reading.votes import Votes

LEVEL = 0.01
# Classes this close to equal move no prediction enough to be worth a warning.
BALANCED_SHARE = 0.45
_SHUFFLES = 399
_MOST_VOTES = 100_000
_MOST_VOTES_AN_ITEM = 500
_PAIRED_VOTERS = 48


class Dependence(NamedTuple):
    """`correlation` is the mean over pairs of votes on one item. `pair` holds two voters' numbers.

    It names the most alike of the busiest voters, if they are more alike than chance allows.
    """

    p_value: float
    correlation: float
    pair: tuple[int, int] | None


def imbalance(votes: Votes) -> float:
    """The p-value of a two-sided binomial test that two classes are equally likely."""
    rarer = np.bincount(votes.truth, minlength=2).min()
    return min(1.0, 2 * float(bdtr(rarer, votes.items, 0.5)))


def dependence(votes: Votes, rng: np.random.Generator) -> Dependence:
    """Whether voters err on the same items, given the true class.

    Each voter's mistakes are shuffled among the items of one class that the voter saw. Shuffling
    across the classes would take a crowd that merely leans to one answer for a dependent one.
    """
    # An item with one vote shows nothing, and would only take room in the sample.
    votes = _sample(votes.on_items(votes.per_item() > 1), rng)
    if not len(votes.item):
        return Dependence(1.0, 0.0, None)
    group = votes.voter * votes.classes + votes.truth[votes.item]
    order = np.argsort(group, kind="stable")
    group, item, voter = group[order], votes.item[order], votes.voter[order]
    wrong = ~votes.right[order]
    rate = (np.bincount(group, wrong) / np.maximum(np.bincount(group), 1))[group]
    residuals, spread = wrong - rate, np.sqrt(rate * (1 - rate))
    pairs = _Pairs(votes, item, voter, spread)

    def products(values: np.ndarray) -> float:
        """The sum over pairs of votes on one item."""
        return float(np.square(np.bincount(item, values)).sum() - np.square(values).sum()) / 2

    def statistics(values: np.ndarray) -> tuple[float, float]:
        # The first finds a little dependence among all, and the second much between two.
        return abs(products(values)), pairs.likeness(values).max(initial=0)

    overall, closest = _p_values(
        statistics(residuals), lambda: statistics(residuals[_shuffle_within(group, rng)])
    )
    # No product of two residuals is larger than the mean of their squares.
    most = float(((votes.per_item() - 1)[item] * residuals**2).sum()) / 2
    return Dependence(
        min(1.0, 2 * min(overall, closest)),
        products(residuals) / most if most > 1e-9 else 0.0,
        pairs.closest(residuals) if 2 * closest <= LEVEL else None,
    )


def class_bias(votes: Votes, rng: np.random.Generator) -> float:
    """The p-value of a test that each voter is as good on one class as on the other.

    The classes are shuffled among whole items, which is valid for dependent voters too.
    """
    votes = _sample(votes, rng)
    seen, wrong = np.maximum(votes.per_voter(), 1), ~votes.right
    rate = votes.per_voter(wrong) / seen
    residuals = wrong - rate[votes.voter]

    def statistics(is_yes: np.ndarray) -> tuple[float, float]:
        on_yes = is_yes[votes.item]
        excess, yeses = votes.per_voter(residuals * on_yes), votes.per_voter(on_yes)
        variance = rate * (1 - rate) * yeses * (1 - yeses / seen)
        # The first finds a crowd that leans one way, and the second voters whose leanings cancel.
        return abs(excess.sum()), (excess**2 / np.where(variance > 0, variance, 1)).sum()

    is_yes = votes.truth > 0
    p_values = _p_values(statistics(is_yes), lambda: statistics(rng.permutation(is_yes)))
    return min(1.0, 2 * float(p_values.min()))


def _p_values(
    observed: tuple[float, float], shuffled: Callable[[], tuple[float, float]]
) -> np.ndarray:
    """How often a shuffle reaches each statistic. Equal values count, rounding or not."""
    threshold = np.array(observed) * (1 - 1e-6) - 1e-6
    reached = np.sum([np.array(shuffled()) >= threshold for _ in range(_SHUFFLES)], axis=0)
    p_values: np.ndarray = (1 + reached) / (1 + _SHUFFLES)
    return p_values


def _shuffle_within(sorted_groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.argsort(sorted_groups + 0.5 * rng.random(len(sorted_groups)))


def _sample(votes: Votes, rng: np.random.Generator) -> Votes:
    """Few enough votes to shuffle, chosen without a look at what they say."""
    if len(votes.item) <= _MOST_VOTES:
        return votes
    if (share := _MOST_VOTES_AN_ITEM * votes.items / len(votes.item)) < 1:
        votes = votes.only((rng.random(votes.voters) < share)[votes.voter])
    return votes.on_items(rng.random(votes.items) < _MOST_VOTES / len(votes.item))


class _Pairs:
    """The busiest voters as the columns of a table, so that one product compares every pair."""

    def __init__(
        self, votes: Votes, item: np.ndarray, voter: np.ndarray, spread: np.ndarray
    ) -> None:
        busiest = np.argsort(-votes.per_voter(), kind="stable")[:_PAIRED_VOTERS]
        self.voters, seated = np.sort(busiest), np.isin(voter, busiest)
        self.seated = np.flatnonzero(seated & (np.bincount(item, seated)[item] > 1))
        items, row = np.unique(item[self.seated], return_inverse=True)
        self.cells = row, np.searchsorted(self.voters, voter[self.seated])
        self.table = np.zeros((len(items), len(self.voters)))
        # Adding 1 keeps pairs that share only a few items from drowning the others.
        self.scale = np.sqrt(self._products(spread**2) + 1)

    def _products(self, values: np.ndarray) -> np.ndarray:
        self.table[self.cells] = values[self.seated]
        return np.triu(self.table.T @ self.table, 1)

    def likeness(self, residuals: np.ndarray) -> np.ndarray:
        likeness: np.ndarray = np.abs(self._products(residuals)) / self.scale
        return likeness

    def closest(self, residuals: np.ndarray) -> tuple[int, int]:
        first, second = divmod(self.likeness(residuals).argmax(), len(self.voters))
        return int(self.voters[first]), int(self.voters[second])
