"""The voters' records as all the votes suggest them (Dawid and Skene, 1979), truths held fixed."""

from typing import NamedTuple

import numpy as np

from wvjax.tables.crowds.rules import Records, Rule, records, scores, tally
from wvjax.tables.reading.votes import Votes

MOST_STEPS = 200
_TOLERANCE = 1e-4
# On each true class, and spread as the whole crowd's are. Without them, voters of a few votes
# each decide far worse than their majority.
_IMAGINED_VOTES = 4.0
# On each true class, and spread evenly, so that no vote rules a class out.
_EVEN_VOTES = 0.5
# The shares of the unanimous votes that an estimate may overturn: of all, and of one class.
_MOST_OVERTURNED, _MOST_OF_A_CLASS = 0.2, 0.5
_SEVERAL_ITEMS = 3


class Estimate(NamedTuple):
    """`records` include the imagined votes.

    If the estimate is not `trusted`, they count agreement with the plurality instead.
    """

    records: Records
    converged: bool
    trusted: bool


def estimate(
    known: Votes, unknown: Votes, steps: int = MOST_STEPS, *, picked_by_class: bool = False
) -> Estimate:
    """Alternate between each unknown item's chances, and the records that these imply.

    The votes fit equally well if the classes are renamed. Starting from the plurality picks the
    naming under which most votes are right. Truths that were `picked_by_class` count in the
    voters' records, but show only that their class exists, and not how common it is.
    """
    certain, by_seat = records(known), unknown.matrix.T
    if picked_by_class:
        certain = certain._replace(items=np.minimum(certain.items, 1))

    def implied(belief: np.ndarray) -> Records:
        confusion = certain.confusion + (by_seat @ belief.T).reshape(certain.confusion.shape)
        crowd = confusion.sum(axis=0) + 1
        imagined = _IMAGINED_VOTES * crowd / crowd.sum(axis=0) + _EVEN_VOTES / known.classes
        return Records(confusion + imagined, certain.items + belief.sum(axis=1))

    belief = unknown.by_class / unknown.by_class.sum(axis=0)
    counts = by_plurality = implied(belief)
    converged = not unknown.items
    for _ in range(steps if unknown.items else 0):
        rule, before = naive_bayes(counts), belief
        belief = chances(scores(rule.weights, unknown) + rule.bias[:, None])
        counts = implied(belief)
        if converged := bool(np.abs(belief - before).max() < _TOLERANCE):
            break
    trusted = not _overturns_unanimity(naive_bayes(counts), known, unknown)
    return Estimate(counts if trusted else by_plurality, converged, trusted)


def naive_bayes(counts: Records) -> Rule:
    """The best rule for independent voters with just these records."""
    return Rule(np.log(counts.confusion / counts.seen[:, None]), np.log1p(counts.items))


def chances(scores: np.ndarray) -> np.ndarray:
    """The softmax of classes × items."""
    odds = np.exp(scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    chances: np.ndarray = odds
    return chances


def _overturns_unanimity(rule: Rule, known: Votes, unknown: Votes) -> bool:
    """Whether the rule often decides against a whole panel, and the truths do not bear it out.

    That is how the estimate fails when the model is wrong for the table. Voters who say one thing
    or abstain, for example, seem to carry no information, and then one class takes every item.
    """
    size, said, decided, _ = _unanimous(rule, unknown)
    overturned = said != decided
    lost, total = (np.bincount(said, x, known.classes) for x in (size * overturned, size))
    several = np.bincount(said, overturned, known.classes) >= _SEVERAL_ITEMS
    in_one_class = (several & (lost > _MOST_OF_A_CLASS * total)).any()
    in_all = overturned.sum() > 1 and lost.sum() > _MOST_OVERTURNED * total.sum()
    if not (in_one_class or in_all):
        return False
    _, said, decided, truth = _unanimous(rule, known)
    gain = np.count_nonzero(decided == truth) - np.count_nonzero(said == truth)
    return bool(gain < _SEVERAL_ITEMS)


def _unanimous(rule: Rule, votes: Votes) -> list[np.ndarray]:
    """For each unanimous panel: its size, what it says, what the rule decides, and the truth."""
    agreed = votes.unanimous
    size = agreed.per_item()
    # A lone vote for a rare class is rightly doubted, so it counts only where there is little else.
    counted = size > (1 if 10 * np.count_nonzero(size > 1) > len(size) else 0)
    columns = size, agreed.by_class.argmax(axis=0), tally(rule, agreed).decision, agreed.truth
    return [column[counted] for column in columns]
