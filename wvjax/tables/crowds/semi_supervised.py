"""The rule that learns from every item: Dawid-Skene, and then a correction from the truths.

Dawid-Skene supposes independent voters, so it counts an opinion again for each voter who echoes
it. The correction is a ridge logistic regression, which scales the estimate's scores and moves
each weight as far as the truths demand. A few truths hardly move it, and many outweigh it.
"""

from typing import NamedTuple

import numpy as np

from wvjax.tables.crowds import dawid_skene, sampling
from wvjax.tables.crowds.dawid_skene import Estimate, chances, naive_bayes
from wvjax.tables.crowds.descent import minimize
from wvjax.tables.crowds.rules import Records, Rule, fit, records, scores
from wvjax.tables.reading.votes import Votes

# The precisions of the normal priors on a change of bias, on the logarithm of the scale, and on a
# change of weight. The last is stiff, unless the loose one explains the truths better.
_BIAS_RIDGE = 20.0
_SCALE_RIDGE = 4.0
_STIFF_RIDGE, _LOOSE_RIDGE = 40.0, 4.0
# Fewer truths than this say nothing of dependence, and would only add noise.
_FEWEST_TRUTHS = 10
# So many truths overcome even the stiff prior.
_MANY_TRUTHS = 1000
# The correction is fitted to a sample of the truths, if they have more scores than this.
_MOST_SCORES = 200_000
# So many scores may be computed in the steps of one estimate, which take a second or two.
WORK = 150_000_000
_FEWEST_STEPS = 2


class Learnt(NamedTuple):
    rule: Rule
    estimate: Estimate


def learn(known: Votes, unknown: Votes, work: int = WORK) -> Learnt:
    """Fit the rule to the items that have a truth, and to those that have none."""
    # An item costs about as much as four votes, for its exponentials.
    step = known.classes * (len(unknown.item) + 4 * unknown.items + known.voters * known.classes)
    steps = int(np.clip(work // step, _FEWEST_STEPS, dawid_skene.MOST_STEPS))
    picked = sampling.picked_by_class(known, unknown)
    estimate = dawid_skene.estimate(known, unknown, steps, picked_by_class=picked)
    rule = naive_bayes(estimate.records) if estimate.trusted else fit("majority", estimate.records)
    if known.items < _FEWEST_TRUTHS or sampling.picked_as_mistakes(known, unknown):
        return Learnt(rule, estimate)
    offset = np.zeros(known.classes)
    if picked:
        offset = _log_excess(records(known).items, estimate.records.items)
    if (share := _MOST_SCORES / (known.items * known.classes)) < 1:
        known = known.on_items(np.random.default_rng(0).random(known.items) < share)
    if estimate.trusted:
        base = _scores_without_own_truth(estimate.records, known)
    else:
        base = scores(rule.weights, known)
    return Learnt(_corrected(rule, base, known, offset), estimate)


def _log_excess(truths: np.ndarray, everywhere: np.ndarray) -> np.ndarray:
    """How much commoner each class is among the truths than among all the items.

    As in a case-control study, a regression with this offset does not learn the truths' own mix.
    """
    shares = (everywhere + 1) / (everywhere + 1).sum()
    excess: np.ndarray = np.log((truths + shares) / (truths.sum() + 1) / shares)
    return excess


def _scores_without_own_truth(counts: Records, known: Votes) -> np.ndarray:
    """An item's truth is in its voters' records, and would make the estimate look too good."""
    rule = naive_bayes(counts)
    total: np.ndarray = scores(rule.weights, known) + rule.bias[:, None]
    truth = known.truth[known.item]
    alike = counts.confusion[known.voter, known.said, truth] - 1
    own = known.per_item(np.log(alike / (counts.seen[known.voter, truth] - 1)))
    total[known.truth, np.arange(known.items)] = own + np.log(counts.items[known.truth])
    return total


def _corrected(rule: Rule, base: np.ndarray, known: Votes, offset: np.ndarray) -> Rule:
    """The rule whose scores are scale × `base` + a bias + a further weight for each vote."""
    base = base - base.max(axis=0)
    unit = max(float(base.std()), 1.0)
    regression = _Regression(base / unit, known, offset)
    found = regression.fitted(_STIFF_RIDGE)
    if known.items <= _MANY_TRUTHS:
        loose = regression.fitted(_LOOSE_RIDGE)
        found = loose if loose.log_evidence > found.log_evidence else found
    weights = found.scale / unit * rule.weights
    weights.reshape(-1, known.classes)[regression.used] += found.change
    return Rule(weights, found.scale / unit * rule.bias + found.bias)


class _Correction(NamedTuple):
    scale: float
    bias: np.ndarray
    change: np.ndarray
    log_evidence: float = 0.0


class _Regression:
    """A logistic regression on the `used` columns of the votes' matrix: those with a vote."""

    def __init__(self, base: np.ndarray, known: Votes, offset: np.ndarray) -> None:
        self.offset = offset
        self.base, self.true = base, (known.truth, np.arange(known.items))
        self.used = np.flatnonzero(known.matrix.sum(axis=0))
        self.matrix = known.matrix[:, self.used]
        self.by_seat = self.matrix.T

    def fitted(self, weight_ridge: float) -> _Correction:
        classes, items = self.base.shape
        sizes = [1, classes, len(self.used) * classes]
        ridge = np.repeat([_SCALE_RIDGE, _BIAS_RIDGE, weight_ridge], sizes)
        # The search is quick only if each parameter is measured against its rough curvature.
        touched = np.append(np.full(1 + classes, items), self.matrix.sum(axis=0).repeat(classes))
        stride = 1 / np.sqrt(ridge + touched / (4 * classes))

        def objective(strides: np.ndarray) -> tuple[float, np.ndarray]:
            x = strides * stride
            loss, slopes = self._loss(self._unpacked(x))
            return loss + (ridge * x**2).sum() / 2, (slopes + ridge * x) * stride

        strides, least = minimize(objective, len(stride))
        found = self._unpacked(strides * stride)
        # Laplace's approximation, with the Hessian's diagonal, which errs towards a stiff prior.
        belief = chances(self._scores(found))
        curvature = self.by_seat @ (belief * (1 - belief)).T
        return found._replace(log_evidence=-least - np.log1p(curvature / weight_ridge).sum() / 2)

    def _unpacked(self, x: np.ndarray) -> _Correction:
        classes = len(self.base)
        # The cap keeps a wild trial step from overflowing.
        scale = np.exp(min(x[0], 30.0))
        return _Correction(scale, x[1 : 1 + classes], x[1 + classes :].reshape(-1, classes))

    def _scores(self, at: _Correction) -> np.ndarray:
        total: np.ndarray = at.scale * self.base + (at.bias + self.offset)[:, None]
        total += (self.matrix @ at.change).T
        return total

    def _loss(self, at: _Correction) -> tuple[float, np.ndarray]:
        """Minus the truths' log-likelihood, and its gradient."""
        total = self._scores(at)
        residual = chances(total)
        loss = (total.max(axis=0) - np.log(residual.max(axis=0)) - total[self.true]).sum()
        residual[self.true] -= 1
        by_scale = at.scale * (residual * self.base).sum()
        slopes = [by_scale], residual.sum(axis=1), self.by_seat @ residual.T
        return loss, np.concatenate(slopes, axis=None)
