"""Errors measured on items that played no part in fitting, or in choosing."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wvjax.numerics.confidence import upper_limit
from wvjax.tables.crowds import sampling, semi_supervised
from wvjax.tables.crowds.dawid_skene import Estimate
from wvjax.tables.crowds.rules import (
    BASELINES,
    COUNTING_RULES,
    RULES,
    Rule,
    RuleName,
    fit,
    records,
    tally,
)
from wvjax.tables.reading.votes import Votes

FOLDS = 10
# With fewer truths to choose by, the rule that learns from every item is taken.
FEWEST_TO_CHOOSE_BY = 20
_MOST_REPEATS = 10
# Repeats smooth the luck of the folds, which matters less the larger the table is.
_VOTES_TO_TALLY = 1_000_000
# The semi-supervised rule is slow to fit, so its folds stop once so many items are decided.
_ENOUGH_ITEMS = 3000
# If no item had a truth, a rival would have to beat it by so many standard errors.
_HEAD_START = 2.0


class Sample(NamedTuple):
    """A table's items, with a truth and without.

    Rules are fitted to `known` and `unknown`. Errors are taken on `measured`, which is the items
    of `known` with their panels thinned, if they are larger than those of `unknown`.
    """

    known: Votes
    measured: Votes
    unknown: Votes

    def with_truths(self, chosen: np.ndarray) -> "Sample":
        return Sample(self.known.on_items(chosen), self.measured.on_items(chosen), self.unknown)


class Outcomes(NamedTuple):
    """A rule's losses, with ties split, and its margins: repeats × items, or NaN if not tried."""

    losses: np.ndarray
    margins: np.ndarray

    @property
    def error(self) -> float:
        return float(np.nanmean(self.losses))

    @property
    def mistakes(self) -> np.ndarray:
        """The share of the repeats in which each item was decided wrongly, or tied."""
        mistakes: np.ndarray = np.ceil(self.losses).mean(axis=0)
        return mistakes


class HeldOut(NamedTuple):
    """A rule that was chosen and fitted on some items, and its trial on the others.

    `rehearsal` is its cross-validation on the first. `estimate` is what a semi-supervised rule
    rests on. `margins` and `wrong` are for the measured panels, and `mistakes` and `ties` are the
    means over all the `draws` of thinned panels, rounded up.
    """

    name: RuleName
    rule: Rule
    estimate: Estimate | None
    rehearsal: Outcomes
    margins: np.ndarray
    wrong: np.ndarray
    mistakes: int
    ties: int
    draws: int

    def bound(self, delta: float) -> float:
        """The binomial limit. A mean of several draws is steadier than one, but is no count.

        Bentkus (2004) shows that its tail is at most e times the binomial one.
        """
        level = delta if self.draws == 1 else delta / math.e
        return float(upper_limit(self.mistakes, len(self.wrong), level))


def folds(votes: Votes, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each repeat, every item's fold."""
    work = max(len(votes.item), 4 * votes.voters * votes.classes**2)
    for _ in range(np.clip(_VOTES_TO_TALLY // work, 1, _MOST_REPEATS)):
        yield rng.permutation(votes.items) % FOLDS


def cross_validated(sample: Sample, rng: np.random.Generator) -> dict[RuleName, Outcomes]:
    """How each rule decides each item, when it is fitted without that item's fold."""
    repeats, everything = list(folds(sample.known, rng)), records(sample.known)
    found = {
        name: Outcomes(*np.full((2, len(repeats), sample.known.items), np.nan)) for name in RULES
    }
    found["semi_supervised"] = Outcomes(*np.full((2, 1, sample.known.items), np.nan))
    for repeat, fold in enumerate(repeats):
        for number in range(min(FOLDS, sample.known.items)):
            own = fold == number
            counts = everything.without(records(sample.known.on_items(own)))
            rules = {name: fit(name, counts) for name in COUNTING_RULES}
            if repeat == 0 and np.count_nonzero(fold < number) < _ENOUGH_ITEMS:
                others, work = sample.known.on_items(~own), semi_supervised.WORK // FOLDS
                rules["semi_supervised"] = semi_supervised.learn(others, sample.unknown, work).rule
            tested, places = sample.measured.on_items(own), np.flatnonzero(own)
            for name, rule in rules.items():
                result = tally(rule, tested)
                found[name].losses[repeat, places] = result.losses(tested.truth)
                found[name].margins[repeat, places] = result.margin
    return found


def choose_and_try(
    sample: Sample,
    rng: np.random.Generator,
    *,
    redrawn: Sequence[Votes] = (),
    baselines: bool = True,
) -> HeldOut:
    """Set a random third of the truths aside, with their votes, before anything looks at them.

    A tie counts as a mistake here, so that the trial holds however ties are settled. `redrawn`
    holds further thinnings of the measured panels.
    """
    aside = rng.permutation(sample.known.items) < sample.known.items // 3
    training, truth = sample.with_truths(~aside), sample.known.truth[aside]
    outcomes = cross_validated(training, rng)
    name = _chosen(outcomes, training, baselines=baselines)
    rule, estimate = fitted(name, training)
    results = [tally(rule, votes.on_items(aside)) for votes in (sample.measured, *redrawn)]
    wrong = np.array([result.decision != truth for result in results])
    margins = np.array([result.margin for result in results])
    mistakes, ties = (math.ceil(x.sum() / len(results)) for x in (wrong, margins == 0))
    return HeldOut(
        name, rule, estimate, outcomes[name], margins[0], wrong[0], mistakes, ties, len(results)
    )


def fitted(name: RuleName, sample: Sample) -> tuple[Rule, Estimate | None]:
    if name == "semi_supervised":
        return semi_supervised.learn(sample.known, sample.unknown)
    return fit(name, records(sample.known)), None


def _chosen(outcomes: dict[RuleName, Outcomes], sample: Sample, *, baselines: bool) -> RuleName:
    """The best of several rules on a few truths is mostly the luckiest.

    So the rule that also learns from the other items has a head start, in proportion to them.
    """
    if sample.known.items < FEWEST_TO_CHOOSE_BY:
        return "semi_supervised"
    # The rivals know only the truths, and so would suit a picked sample and not the rest.
    picked = sampling.picked_by_class, sampling.picked_as_mistakes
    if any(test(sample.known, sample.unknown) for test in picked):
        return "semi_supervised"
    rivals = [name for name in COUNTING_RULES if baselines or name not in BASELINES]
    rival = min(rivals, key=lambda name: outcomes[name].mistakes.mean())
    gains = outcomes["semi_supervised"].mistakes - outcomes[rival].mistakes
    gains = gains[~np.isnan(gains)]
    share = sample.unknown.items / (sample.unknown.items + sample.known.items)
    needed = _HEAD_START * share * gains.std() / np.sqrt(len(gains))
    simpler_and_equal = not (gains.any() or sample.unknown.items or rival in BASELINES)
    return rival if gains.mean() > needed or simpler_and_equal else "semi_supervised"
