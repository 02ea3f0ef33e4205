"""The rules and their measured errors, against plain loops over fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.tables.simulated import as_votes, crowd
from wvjax.numerics.confidence import lower_limit, upper_limit
from wvjax.tables.crowds import validation
from wvjax.tables.crowds.rules import RULES, fit, records, tally


def plain_decision(name, grid, truth, row):
    """+1, −1, 0 for a tie, or None where certain voters disagree. Log weights become products."""
    voters = np.flatnonzero(row).tolist()
    right = (grid == truth[:, None]).sum(axis=0).tolist()
    seen = (grid != 0).sum(axis=0).tolist()
    prior = Fraction(int((truth > 0).sum()) + 1, int((truth < 0).sum()) + 1)
    if name == "majority":
        return np.sign(row.sum())
    if name == "best_voter":
        return row[max(voters, key=lambda i: (Fraction(right[i] + 1, seen[i] + 2), i))]
    if name == "low_confidence":
        lead = sum(row[i] * Fraction(2 * right[i] - seen[i], seen[i] or 1) for i in voters)
        return np.sign(lead)
    chances = {1: prior, -1: Fraction(1)} if name in ("per_class", "constant") else {1: 1, -1: 1}
    for i in voters:
        for answer in chances:
            agreeing = right[i] if row[i] == answer else seen[i] - right[i]
            said = grid[truth == answer, i]
            chances[answer] *= {
                "constant": 1,
                "bayes": agreeing + 1,
                "high_confidence": agreeing if seen[i] else 1,
                "per_class": Fraction(int((said == row[i]).sum()) + 1, int(abs(said).sum()) + 2),
            }[name]
    return np.sign(chances[1] - chances[-1]) if any(chances.values()) else None


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("items", [7, 40])
def test_each_item_is_decided_by_the_other_folds(name, items):
    rng = np.random.default_rng(items)
    grid, truth = crowd(rng, items, [0.95, 0.9, 0.7, 0.6, 0.2, 0.05], seen=0.6)
    votes, fold = as_votes(grid, truth), rng.integers(4, size=len(truth))
    margins = tally(fit(name, records(votes, fold, 4).of_other_folds()), votes, fold).margin
    expected = [
        plain_decision(name, grid[fold != own], truth[fold != own], row)
        for row, own in zip(grid, fold, strict=True)
    ]
    assert [None if math.isnan(x) else np.sign(x) for x in margins] == expected


def test_no_rule_learns_from_noise():
    # Fitted and measured on the same 60 items, these guessers look nearly perfect.
    rng = np.random.default_rng(0)
    votes = as_votes(*crowd(rng, 60, [0.5] * 300))
    assert tally(fit("bayes", records(votes)), votes).losses(votes.truth, tie=1).mean() < 0.1
    assert min(validation.cross_validated(votes, rng).values()) > 0.35


def test_the_held_out_items_touch_neither_the_choice_nor_the_weights():
    grid, truth = crowd(np.random.default_rng(1), 30, [0.9, 0.7, 0.6, 0.55])

    def trial(truth):
        return validation.choose_and_try(as_votes(grid, truth), np.random.default_rng(0))

    first = trial(truth)
    aside = np.random.default_rng(0).permutation(30) < 10
    flipped = trial(np.where(aside, -truth, truth))
    assert (first.fitted_on, first.items, first.ties) == (20, 10, 0)
    assert (flipped.name, flipped.mistakes) == (first.name, 10 - first.mistakes)
    np.testing.assert_array_equal(flipped.rule.if_yes, first.rule.if_yes)


def test_the_bound_covers_the_true_error_of_dependent_voters(monkeypatch):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    rng, runs, delta = np.random.default_rng(2), 150, 0.2

    def draw(items):
        return as_votes(*crowd(rng, items, np.linspace(0.5, 0.8, 15), hard=0.4))

    future, failures, slack = draw(5000), 0, 0
    for _ in range(runs):
        trial = validation.choose_and_try(draw(90), rng)
        error = tally(trial.rule, future).losses(future.truth, tie=1).mean()
        bound = upper_limit(trial.mistakes, trial.items, delta)
        failures, slack = failures + (error > bound), slack + (bound - error) / runs
    assert 0 < failures <= delta * runs
    assert slack < 0.12


@pytest.mark.parametrize(("events", "trials"), [(0, 1), (0, 300), (26, 300), (9, 9), (5, 10**6)])
def test_binomial_limits(events, trials):
    expected = binomtest(events, trials).proportion_ci(0.9)
    assert lower_limit(events, trials, 0.05) == pytest.approx(expected.low, abs=1e-11)
    assert upper_limit(events, trials, 0.05) == pytest.approx(expected.high, abs=1e-11)
