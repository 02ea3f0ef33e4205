"""The error that independence predicts, for the voters who saw each item."""

import math

import numpy as np

from wvjax.tables.crowds.panels import Estimate, Panels, mean_error
from wvjax.tables.crowds.rules import BASELINES, RULES, Records, Rule, RuleName, fit
from wvjax.tables.crowds.shrinkage import expected_by_class, expected_competence
from wvjax.tables.crowds.validation import splits
from wvjax.tables.reading.votes import Votes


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
    competence, parts = expected_by_class(training.right, training.seen), []
    for is_yes in (0, 1):
        panels = seating.panels(competence[..., is_yes], (rule.if_yes - rule.if_no) / 2)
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
