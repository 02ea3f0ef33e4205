"""The error that independence predicts, for the voters who saw each item. Two classes only."""

import math

import numpy as np

from wvjax.tables.crowds.panels import Estimate, Panels, mean_error
from wvjax.tables.crowds.rules import Records, RuleName, fit, records, single_weights
from wvjax.tables.crowds.shrinkage import expected_by_class, expected_competence
from wvjax.tables.crowds.validation import FOLDS, Sample, folds
from wvjax.tables.reading.votes import Votes

_SINGLE_WEIGHTS: tuple[RuleName, ...] = ("majority", "bayes", "low_confidence", "high_confidence")


def predicted(sample: Sample, rng: np.random.Generator) -> dict[RuleName, Estimate]:
    """The error of the cross-validated weights, had the voters erred independently."""
    fold, everything = next(folds(sample.known, rng)), records(sample.known)
    training = [everything.without(records(sample.known.on_items(fold == i))) for i in range(FOLDS)]
    seating = _Seating(sample.measured, fold, rng)
    right, seen = np.stack([(x.right, x.seen) for x in training], axis=1)
    k, m = right.sum(axis=-1), seen.sum(axis=-1)
    competence = expected_competence(k, m)
    estimates = {
        name: mean_error(seating.panels(competence, single_weights(name, k, m, 2)), rng)
        for name in _SINGLE_WEIGHTS
    }
    estimates["per_class"] = _by_class(training, expected_by_class(right, seen), seating, rng)
    return estimates


class _Seating:
    """The distinct panels of voters within each fold, and their shares of the items."""

    def __init__(self, votes: Votes, fold: np.ndarray, rng: np.random.Generator) -> None:
        # A sum of random 64-bit tags tells sets apart, without a row for each item.
        voter_tags, fold_tags = (
            rng.integers(2**64, size=size, dtype=np.uint64)
            for size in (votes.voters, fold.max() + 1)
        )
        tags = fold_tags[fold]
        np.add.at(tags, votes.item, voter_tags[votes.voter])
        _, first, counts = np.unique(tags, return_index=True, return_counts=True)
        repeats = np.bincount(first, counts, votes.items)
        distinct = votes.on_items(repeats > 0)
        self.fold, self.shares = fold[repeats > 0], repeats[repeats > 0] / votes.items
        self.sizes = distinct.per_item()
        self.seats = self.fold[distinct.item], distinct.voter

    def panels(self, p: np.ndarray, weights: np.ndarray) -> Panels:
        """From tables of folds × voters."""
        return Panels(p[self.seats], weights[self.seats], self.sizes, self.shares)


def _by_class(
    training: list[Records], competence: np.ndarray, seating: _Seating, rng: np.random.Generator
) -> Estimate:
    """A vote adds ±(if_yes − if_no)/2 to a bias, which sits as one more voter who says yes."""
    items, parts = np.array([counts.items for counts in training]), []
    chance_of_class = (items + 1) / (items.sum(axis=1, keepdims=True) + 2)
    leads = [fit("per_class", counts).lead_of_yes() for counts in training]
    if_yes, if_no, prior = map(np.array, zip(*leads, strict=True))
    for is_yes in (0, 1):
        panels = seating.panels(competence[..., is_yes], (if_yes - if_no) / 2)
        bias = prior[seating.fold] + panels.total((if_yes + if_no)[seating.seats] / 2)
        biased = Panels(
            np.insert(panels.p, panels.starts, is_yes),
            np.insert(panels.weights, panels.starts, bias),
            panels.sizes + 1,
            panels.shares * chance_of_class[seating.fold, is_yes],
        )
        parts.append(mean_error(biased, rng))
    values, standard_errors = zip(*parts, strict=True)
    return Estimate(sum(values), math.hypot(*standard_errors))
