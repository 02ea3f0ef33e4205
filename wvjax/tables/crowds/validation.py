"""Errors measured on items that played no part in fitting, or in choosing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wvjax.tables.crowds.rules import RULES, Records, Rule, RuleName, fit, records, tally
from wvjax.tables.reading.votes import Votes

FOLDS = 10
_MOST_REPEATS = 10
# Repeats smooth the luck of the folds, which matters less the larger the table is.
_VOTES_TO_TALLY = 1_000_000


class HeldOut(NamedTuple):
    """A rule that was chosen and fitted on some items, and its trial on the others."""

    name: RuleName
    rule: Rule
    fitted_on: int
    items: int
    mistakes: int
    ties: int


def splits(votes: Votes, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Records]]:
    """For each repeat, every item's fold, and the records outside each fold."""
    for _ in range(np.clip(_VOTES_TO_TALLY // max(len(votes.item), 1), 1, _MOST_REPEATS)):
        fold = rng.permutation(votes.items) % FOLDS
        yield fold, records(votes, fold, FOLDS).of_other_folds()


def cross_validated(
    votes: Votes, rng: np.random.Generator, *, tie: float = 0.5
) -> dict[RuleName, float]:
    """Each rule's error, when a tie costs `tie`."""
    losses: dict[RuleName, list[float]] = {name: [] for name in RULES}
    for fold, training in splits(votes, rng):
        for name in RULES:
            result = tally(fit(name, training), votes, fold)
            losses[name].append(result.losses(votes.truth, tie=tie).sum())
    return {name: float(np.mean(totals) / votes.items) for name, totals in losses.items()}


def choose_and_try(votes: Votes, rng: np.random.Generator) -> HeldOut:
    """Set a random third of the items aside, before anything looks at them.

    A tie counts as a mistake here, so that the trial holds however ties are settled.
    """
    aside = rng.permutation(votes.items) < votes.items // 3
    training, trial = votes.on_items(~aside), votes.on_items(aside)
    errors = cross_validated(training, rng, tie=1)
    name = min(RULES, key=errors.__getitem__)
    rule = fit(name, records(training))
    result = tally(rule, trial)
    mistakes = int(result.losses(trial.truth, tie=1).sum())
    ties = int(np.count_nonzero(result.margin == 0))
    return HeldOut(name, rule, training.items, trial.items, mistakes, ties)
