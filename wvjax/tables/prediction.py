"""The error that independence predicts, for the voters who saw each item."""

import math

import numpy as np

from wvjax.tables.panels import Estimate, Panels, mean_error
from wvjax.tables.rules import BASELINES, RULES, Records, Rule, RuleName, fit
from wvjax.tables.validation import splits
from wvjax.tables.votes import Votes

_MOST_IMAGINED_VOTES = 1e6


def predicted(votes: Votes, rng: np.random.Generator) -> dict[RuleName, Estimate]:
    """The error of the cross-validated weights, had the voters erred independently."""
    fold, training = next(splits(votes, rng))
    seating = _Seating(votes, fold, rng)
    competence = expected_competence(training.right.sum(axis=-1), training.seen.sum(axis=-1))
    estimates: dict[RuleName, Estimate] = {}
    for name in (name for name in RULES if name not in BASELINES):
        rule = fit(name, training)
        if name == "per_class":
            estimates[name] = _by_class(rule, training, seating, rng)
        else:
            estimates[name] = mean_error(seating.panels(competence, rule.if_yes), rng)
    return estimates


def expected_competence(right: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each voter's chance of being right next time, under a beta prior fitted to all the voters.

    Raw frequencies would not do: the voters who were lucky get the large weights, so the
    prediction would be too hopeful even for independent voters. The voters are on the last axis.
    """

    def total(values: np.ndarray) -> np.ndarray:
        summed: np.ndarray = values.sum(axis=-1, keepdims=True)
        return summed

    mean = (total(right) + 1) / (total(seen) + 2)
    # The method of moments: how far the records scatter, beyond what chance alone gives.
    scatter = total((right - mean * seen) ** 2 / np.maximum(seen, 1)) / (mean * (1 - mean))
    by_chance = total(seen > 0) - 1
    room = total(seen) - total(seen**2) / np.maximum(total(seen), 1) - by_chance
    correlation = np.clip(
        (scatter - by_chance) / np.maximum(room, 1), 1 / _MOST_IMAGINED_VOTES, 0.5
    )
    imagined = 1 / correlation - 1
    competence: np.ndarray = (right + imagined * mean) / (seen + imagined)
    return competence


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
    rule: Rule, training: Records, seating: _Seating, rng: np.random.Generator
) -> Estimate:
    """A vote adds ±(if_yes − if_no)/2 to a bias, which sits as one more voter who says yes."""
    chance_of_class = (training.items + 1) / (training.items.sum(axis=1, keepdims=True) + 2)
    parts = []
    for is_yes in (0, 1):
        competence = expected_competence(training.right[..., is_yes], training.seen[..., is_yes])
        panels = seating.panels(competence, (rule.if_yes - rule.if_no) / 2)
        bias = rule.bias[seating.fold] + panels.total((rule.if_yes + rule.if_no)[seating.seats] / 2)
        biased = Panels(
            np.insert(panels.p, panels.starts, is_yes),
            np.insert(panels.weights, panels.starts, bias),
            panels.sizes + 1,
            panels.shares * chance_of_class[seating.fold, is_yes],
        )
        parts.append(mean_error(biased, rng))
    values, standard_errors = zip(*parts, strict=True)
    return Estimate(sum(values), math.hypot(*standard_errors))
