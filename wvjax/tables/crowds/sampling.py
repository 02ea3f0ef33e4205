"""Whether the items that have a truth could be a random sample of all the items.

People check the items that they care about: those of one class, the clear ones, or the ones that
went wrong. The votes show it, since a random sample is voted on as the rest are.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from wvjax.tables.reading.votes import Votes

# The levels at which to fit with caution, to warn, and to give no bound.
_CAUTION, _WARNING, _NO_BOUND = 0.1, 0.01, 1e-5
# Among many items any difference is significant, and one below this matters little.
_LEAST_GAP = 0.04
_FEWEST_TRUTHS, _FEWEST_OTHERS = 10, 30
_MOST_ITEMS = 20_000
# A class that should have had so many truths, and has none, was passed over.
_MISSED_TRUTHS = 3
_REMEDY = "For a bound that covers them, add the truth for a random sample of the items."


class _Gap(NamedTuple):
    """A mean over the items with a truth, the same over the rest, and a two-sided p-value."""

    here: float
    there: float
    p_value: float


class Doubts(NamedTuple):
    """Whether the items with a truth have another mix of classes, or are surely the clearer."""

    warnings: list[str]
    other_classes: bool = False
    clearer: bool = False


def doubts(known: Votes, unknown: Votes, labels: list[str]) -> Doubts:
    if unknown.items < _FEWEST_OTHERS:
        return Doubts([])
    number, mix = _class_gap(known, unknown)
    agreement = _agreement_gap(known, unknown)
    signs = []
    if other_classes := mix.p_value < _WARNING / 2:
        signs.append(
            f"{mix.here:.0%} of their votes are for {labels[number]!r:.40}, against {mix.there:.0%}"
        )
    if agreement.p_value < _WARNING / 2:
        signs.append(
            f"two of their votes agree {agreement.here:.0%} of the time, against "
            f"{agreement.there:.0%}"
        )
    # Disputed items make a bound too cautious, which misleads nobody.
    clearer = agreement.here > agreement.there and agreement.p_value < _NO_BOUND
    warning = (
        f"The items with a truth do not look like a random sample: {', and '.join(signs)} on the "
        f"rest. So errors measured on them may not hold for the rest. {_REMEDY}"
    )
    return Doubts([warning] if signs else [], other_classes, clearer)


def error_on_the_rest(truth: np.ndarray, mistakes: np.ndarray, decided: np.ndarray) -> float:
    """The error on each true class, weighed by how many of the other items are `decided` so.

    `mistakes` is NaN for an item that was not tried. A class with no trial counts as all wrong.
    """
    tried = ~np.isnan(mistakes)
    shares = np.bincount(decided, minlength=truth.max() + 1) / len(decided)
    wrong, seen = (np.bincount(truth[tried], x, len(shares)) for x in (mistakes[tried], None))
    return float(shares @ np.where(seen > 0, wrong / np.maximum(seen, 1), 1))


def picked_by_class(known: Votes, unknown: Votes) -> bool:
    """Whether the truths may give a false idea of how common each class is."""
    if not _is_minority(known, unknown):
        return False
    if known.items < _FEWEST_TRUTHS:
        return True  # So few cannot show that they were not, and say little of it anyway.
    pluralities = np.bincount(_counts(unknown).argmax(axis=0), minlength=known.classes)
    expected = known.items * pluralities / pluralities.sum()
    absent = np.bincount(known.truth, minlength=known.classes) == 0
    missed = (absent & (expected >= _MISSED_TRUTHS)).any()
    return bool(missed or _class_gap(known, unknown)[1].p_value < _CAUTION)


def picked_as_mistakes(known: Votes, unknown: Votes) -> bool:
    """Whether the truths are corrections, which would teach a rule to contradict the voters."""
    if not _is_minority(known, unknown):
        return False
    support = known.by_class[known.truth, np.arange(known.items)]
    if np.mean(support < known.by_class.max(axis=0)) < 2 / 3:
        return False
    agreement = _agreement_gap(known, unknown)
    return agreement.here < agreement.there and agreement.p_value < _CAUTION


def _is_minority(known: Votes, unknown: Votes) -> bool:
    return known.items > 0 and unknown.items >= max(known.items, _FEWEST_OTHERS)


def _counts(votes: Votes) -> np.ndarray:
    """The votes for each class, as classes × items, on a sample of the items if they are many."""
    if votes.items <= _MOST_ITEMS:
        return votes.by_class
    return votes.by_class[:, np.random.default_rng(0).choice(votes.items, _MOST_ITEMS, False)]


def _class_gap(known: Votes, unknown: Votes) -> tuple[int, _Gap]:
    """The class whose share of the votes differs most surely. Its p-value allows for the choice."""
    here, there = (x / x.sum(axis=0) for x in map(_counts, (known, unknown)))
    gaps = list(map(_gap, here, there))
    # Of two classes, one's excess is the other's lack.
    excess = int(gaps[1].here > gaps[1].there)
    number = excess if known.classes == 2 else int(np.argmin([gap.p_value for gap in gaps]))
    tests = 1 if known.classes == 2 else known.classes
    return number, gaps[number]._replace(p_value=gaps[number].p_value * tests)


def _agreement_gap(known: Votes, unknown: Votes) -> _Gap:
    """In the share of an item's pairs of votes that agree, which its panel's size does not sway."""

    def agreement(votes: Votes) -> np.ndarray:
        counts = _counts(votes)
        sizes, alike = counts.sum(axis=0), (counts * (counts - 1)).sum(axis=0)
        shares: np.ndarray = alike[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]
        return shares

    return _gap(agreement(known), agreement(unknown))


def _gap(here: np.ndarray, there: np.ndarray) -> _Gap:
    """Compare two sets of shares. Those near 0 or 1 are too skewed for a normal law.

    So the smaller set's mean is referred to the binomial law that has its mean and variance.
    """
    if not (len(here) and len(there)):
        return _Gap(np.nan, np.nan, 1.0)
    if abs(here.mean() - there.mean()) < _LEAST_GAP:
        return _Gap(here.mean(), there.mean(), 1.0)
    fewer, both = min(here, there, key=len), np.concatenate([here, there])
    variance = max(both.var(), fewer.var()) * (1 / len(fewer) - 1 / (len(both) + 1))
    seen, expected = fewer.mean(), both.mean()
    if seen < expected:
        seen, expected = 1 - seen, 1 - expected
    trials = expected * (1 - expected) / variance
    tail = betainc(seen * trials, (1 - seen) * trials + 1, expected)
    return _Gap(here.mean(), there.mean(), float(2 * tail))
