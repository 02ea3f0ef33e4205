"""The rules that combine votes, fitted to the voters' records."""

import functools
from typing import Literal, NamedTuple, TypeAlias, get_args

import jax
import numpy as np
from jax import Array

from wvjax.tables.reading.votes import Votes
from wvjax.voting.estimated import weights as empirical
from wvjax.voting.ties import TIE_TOLERANCE

RuleName: TypeAlias = Literal[
    "majority", "bayes", "low_confidence", "high_confidence", "per_class", "best_voter", "constant"
]
# Of rules that do equally well, the earliest is recommended.
RULES: tuple[RuleName, ...] = get_args(RuleName)
BASELINES: tuple[RuleName, ...] = ("best_voter", "constant")


class Records(NamedTuple):
    """Counts on items of known truth. The last axis is the true class: no, then yes.

    `right` and `seen` are (folds, voters, 2), and `items` is (folds, 2).
    """

    right: np.ndarray
    seen: np.ndarray
    items: np.ndarray

    def of_other_folds(self) -> "Records":
        return Records(*(counts.sum(axis=0) - counts for counts in self))


class Rule(NamedTuple):
    """What each voter's yes and each voter's no add to `bias`; a positive sum decides yes.

    The first axis is the fold. With a `rank`, only the highest voter on each item is heard.
    """

    if_yes: np.ndarray
    if_no: np.ndarray
    bias: np.ndarray
    rank: np.ndarray | None = None


class Tally(NamedTuple):
    """Each item's sum: 0 for a tie, and NaN where infinite weights stand on both sides."""

    margin: np.ndarray

    def losses(self, truth: np.ndarray, *, tie: float) -> np.ndarray:
        return np.where(self.margin == 0, tie, np.sign(self.margin) != truth)


def records(votes: Votes, fold: np.ndarray | None = None, folds: int = 1) -> Records:
    """Count within each fold of the items, all of whose truths are known."""
    fold = np.zeros(votes.items, int) if fold is None else fold
    is_yes = votes.truth > 0
    cell = (fold[votes.item] * votes.voters + votes.voter) * 2 + is_yes[votes.item]
    right, seen = (
        np.bincount(cell, counted, folds * votes.voters * 2).reshape(folds, votes.voters, 2)
        for counted in (votes.right, None)
    )
    return Records(right, seen, np.bincount(fold * 2 + is_yes, None, folds * 2).reshape(folds, 2))


def fit(name: RuleName, counts: Records) -> Rule:
    right, seen = counts.right.sum(axis=-1), counts.seen.sum(axis=-1)
    equal, no_bias = np.ones(right.shape), np.zeros(len(right))
    prior_odds = np.log1p(counts.items[:, 1]) - np.log1p(counts.items[:, 0])
    match name:
        case "majority":
            return Rule(equal, -equal, no_bias)
        case "per_class":
            # One imagined vote of each kind keeps a short record from ruling out a class.
            hit = np.log1p(counts.right) - np.log(counts.seen + 2)
            miss = np.log1p(counts.seen - counts.right) - np.log(counts.seen + 2)
            return Rule(hit[..., 1] - miss[..., 0], miss[..., 1] - hit[..., 0], prior_odds)
        case "best_voter":
            order = np.argsort((right + 1) / (seen + 2), axis=-1, kind="stable")
            return Rule(equal, -equal, no_bias, rank=order.argsort(axis=-1))
        case "constant":
            return Rule(0 * equal, 0 * equal, prior_odds)
    weights = _empirical_weights(name, right, seen)
    return Rule(weights, -weights, no_bias)


def _empirical_weights(name: empirical.RuleName, right: np.ndarray, seen: np.ndarray) -> np.ndarray:
    # Padding lets tables of many sizes share a compilation.
    capacity = max(4096, 1 << right.size.bit_length())
    k, m = (np.pad(x.ravel().astype(float), (0, capacity - x.size)) for x in (right, seen))
    return np.asarray(_weigh(name, k, m))[: right.size].reshape(right.shape)


@functools.partial(jax.jit, static_argnames="name")
def _weigh(name: empirical.RuleName, k: Array, m: Array) -> Array:
    uniform_prior = jax.numpy.ones_like(k)
    return empirical.weigh(name, k, m, uniform_prior, uniform_prior)


def tally(rule: Rule, votes: Votes, fold: np.ndarray | None = None) -> Tally:
    """Let each item be decided by its fold's weights."""
    fold = np.zeros(votes.items, int) if fold is None else fold
    seat = fold[votes.item] * rule.if_yes.shape[1] + votes.voter
    cast = np.where(votes.sign > 0, rule.if_yes.ravel()[seat], rule.if_no.ravel()[seat])
    if rule.rank is not None:
        rank, highest = rule.rank.ravel()[seat], np.full(votes.items, -1)
        np.maximum.at(highest, votes.item, rank)
        cast = np.where(rank == highest[votes.item], cast, 0)
    margin = votes.per_item(cast) + rule.bias[fold]
    size = votes.per_item(np.where(np.isinf(cast), 0, np.abs(cast))) + np.abs(rule.bias[fold])
    return Tally(np.where(np.abs(margin) <= TIE_TOLERANCE * size, 0, margin))
