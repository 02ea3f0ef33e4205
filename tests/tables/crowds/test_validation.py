"""The rules and their measured errors, against plain loops over fractions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import wvjax
from tests.tables.simulated import as_sample, as_votes, crowd
from wvjax.numerics.confidence import lower_limit, upper_limit
from wvjax.tables.crowds import validation
from wvjax.tables.crowds.rules import (
    COUNTING_RULES,
    TIE_TOLERANCE,
    fit,
    records,
    single_weights,
    tally,
)
from wvjax.tables.crowds.selection import select
from wvjax.voting import ties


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


@pytest.mark.parametrize("items", [7, 40])
def test_each_item_is_decided_by_the_other_folds(items, monkeypatch):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    grid, truth = crowd(
        np.random.default_rng(items), items, [0.95, 0.9, 0.7, 0.6, 0.2, 0.05], seen=0.6
    )
    votes = as_votes(grid, truth)
    fold = next(validation.folds(votes, np.random.default_rng(0)))
    found = validation.cross_validated(as_sample(votes), np.random.default_rng(0))
    for name in COUNTING_RULES:
        decided = [
            plain_decision(name, grid[fold != own], truth[fold != own], row)
            for row, own in zip(grid, fold, strict=True)
        ]
        losses = [0.5 if x == 0 else float(x != y) for x, y in zip(decided, truth, strict=True)]
        assert found[name].losses[0].tolist() == losses, name


def test_with_two_classes_the_weights_and_ties_are_the_theorys():
    k, m = np.array([0.0, 3, 5, 2, 0]), np.array([4.0, 4, 5, 4, 0])
    for name in ("low_confidence", "high_confidence", "bayes"):
        expected = getattr(wvjax, f"{name}_weights")(k, m)
        np.testing.assert_allclose(single_weights(name, k, m, 2), expected, atol=1e-15)
        assert single_weights(name, np.array([2, 0]), np.array([10, 0]), 5) == pytest.approx(
            0, abs=0.3
        )
    assert TIE_TOLERANCE == ties.TIE_TOLERANCE


def test_no_rule_learns_from_noise():
    # Fitted and measured on the same 60 items, these guessers look nearly perfect.
    rng = np.random.default_rng(0)
    votes = as_votes(*crowd(rng, 60, [0.5] * 300))
    assert tally(fit("bayes", records(votes)), votes).losses(votes.truth).mean() < 0.1
    assert min(x.error for x in validation.cross_validated(as_sample(votes), rng).values()) > 0.35


@pytest.mark.parametrize("truths", [24, 60])
def test_the_held_out_items_touch_neither_the_choice_nor_the_weights(truths, monkeypatch):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    grid, truth = crowd(np.random.default_rng(1), 300, [0.9, 0.7, 0.6, 0.55])
    truth[truths:] = 0
    aside = np.random.default_rng(0).permutation(truths) < truths // 3
    flip = np.where(np.pad(aside, (0, 300 - truths)), -1, 1)
    first, other_truths, other_votes = (
        validation.choose_and_try(as_sample(as_votes(*table)), np.random.default_rng(0))
        for table in ((grid, truth), (grid, flip * truth), (flip[:, None] * grid, truth))
    )
    assert (first.name, len(first.wrong), first.ties) == ("semi_supervised", truths // 3, 0)
    assert other_truths.mistakes == truths // 3 - first.mistakes
    for changed in (other_truths, other_votes):
        np.testing.assert_array_equal(changed.rule.weights, first.rule.weights)


def test_the_bounds_cover_the_true_errors_of_dependent_voters(monkeypatch):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    monkeypatch.setattr(validation, "FOLDS", 2)
    rng, runs, delta, max_error = np.random.default_rng(2), 100, 0.2, 0.1

    def draw(items):
        return as_votes(*crowd(rng, items, np.linspace(0.65, 0.9, 9), hard=0.4))

    future, errors, bounds, selected, shares = draw(10_000), [], [], [], []
    for _ in range(runs):
        trial = validation.choose_and_try(as_sample(draw(600)), rng, baselines=False)
        result, chosen = tally(trial.rule, future), select(trial, max_error, delta)
        wrong = result.decision != future.truth
        errors.append(wrong.mean())
        bounds.append(trial.bound(delta))
        if chosen.min_margin is not None:
            selected.append(wrong[result.margin > chosen.min_margin].mean())
            shares.append(np.mean(result.margin > chosen.min_margin) - chosen.share)
    assert 0 < np.sum(np.array(errors) > bounds) <= binom.ppf(0.95, runs, delta)
    assert np.mean(bounds) < np.mean(errors) + 0.05
    # Deciding every item would err twice as often as was asked.
    assert np.mean(errors) > 1.9 * max_error
    assert len(selected) > 0.4 * runs
    assert 0 < np.sum(np.array(selected) > max_error) <= delta * runs
    assert abs(np.mean(shares)) < 0.02


@pytest.mark.parametrize(("events", "trials"), [(0, 1), (0, 300), (26, 300), (9, 9), (5, 10**6)])
def test_binomial_limits(events, trials):
    expected = binomtest(events, trials).proportion_ci(0.9)
    assert lower_limit(events, trials, 0.05) == pytest.approx(expected.low, abs=1e-11)
    assert upper_limit(events, trials, 0.05) == pytest.approx(expected.high, abs=1e-11)
