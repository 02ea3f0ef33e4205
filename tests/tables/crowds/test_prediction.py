import itertools

import numpy as np
import pytest
from scipy.stats import binom

from tests.tables.simulated import as_sample, as_votes, crowd
from wvjax.tables.crowds import validation
from wvjax.tables.crowds.dawid_skene import estimate
from wvjax.tables.crowds.panels import Panels, mean_error
from wvjax.tables.crowds.prediction import predicted
from wvjax.tables.reading.votes import Votes


def enumerated(p, weights):
    signs = np.array(list(itertools.product([1, -1], repeat=len(p))))
    with np.errstate(invalid="ignore"):
        margin = (signs * weights).sum(axis=1)
    loss = np.where(margin == 0, 0.5, ~(margin > 0))
    return np.where(signs > 0, p, 1 - p).prod(axis=1) @ loss


def observed_errors(votes, rng):
    return {x: y.error for x, y in validation.cross_validated(as_sample(votes), rng).items()}


def test_small_panels_are_exact():
    rng = np.random.default_rng(0)
    weights = [[1.0], [1, 1], [0, 0], [2, -1, 1], [np.inf, 1], [np.inf, -np.inf, 5], [3, 1, 2] * 4]
    p = [rng.random(len(seats)) for seats in weights]
    shares, sizes = rng.random(len(p)), np.array(list(map(len, p)))
    found = mean_error(Panels(np.concatenate(p), np.concatenate(weights), sizes, shares), rng)
    assert found.value == pytest.approx(shares @ list(map(enumerated, p, weights)), rel=1e-12)
    assert found.standard_error == 0


@pytest.mark.parametrize(("n", "p"), [(20, 0.6), (41, 0.4), (101, 0.9)])
def test_large_panels_keep_their_relative_accuracy(n, p):
    truth = (binom.cdf(n // 2, n, p) + binom.cdf((n - 1) // 2, n, p)) / 2
    panel = Panels(np.full(n, p), np.full(n, 0.1), np.array([n]), np.ones(1))
    value, standard_error = mean_error(panel, np.random.default_rng(n))
    assert abs(value - truth) < 4 * standard_error
    assert standard_error < 0.02 * truth


def test_very_many_panels_are_sampled():
    count = 5000
    panels = Panels(*np.full((2, 15 * count), 0.7), np.full(count, 15), np.full(count, 1 / count))
    value, standard_error = mean_error(panels, np.random.default_rng(0))
    assert abs(value - binom.cdf(7, 15, 0.7)) < 4 * standard_error < 0.001


@pytest.mark.parametrize(
    ("items", "voters", "seen"), [(20_000, 5, 1), (20_000, 7, 0.4), (15_000, 3000, 0.0008)]
)
def test_the_prediction_comes_true_for_independent_voters(monkeypatch, items, voters, seen):
    monkeypatch.setattr(validation, "_MOST_REPEATS", 1)
    rng = np.random.default_rng(voters)
    # Each item draws its panel, so the last crowd has records of only about 12 votes.
    cells = rng.choice(items * voters, round(items * voters * seen), replace=False)
    item, voter = np.divmod(np.sort(cells), voters)
    p, truth = rng.beta(7, 3, voters), rng.integers(2, size=items)
    said = np.where(rng.random(len(item)) < p[voter], truth[item], 1 - truth[item])
    votes = Votes(item, voter, said, truth, voters)
    votes = votes.on_items(votes.per_item() > 0)
    observed = observed_errors(votes, rng)
    for name, (value, _) in predicted(as_sample(votes), rng).items():
        assert value == pytest.approx(observed[name], abs=0.01), name


def test_only_the_per_class_prediction_survives_lopsided_voters():
    rng = np.random.default_rng(0)
    votes = as_votes(*crowd(rng, 10_000, [0.5] * 5, [0.95] * 5, yeses=0.4))
    observed = observed_errors(votes, rng)
    expected = {name: found.value for name, found in predicted(as_sample(votes), rng).items()}
    assert expected["per_class"] == pytest.approx(observed["per_class"], abs=0.01)
    assert observed["per_class"] < 0.12 < 0.18 < observed["bayes"]
    assert expected["bayes"] < observed["bayes"] - 0.08


def test_dawid_skene_finds_the_competences_without_a_truth():
    on_yes, on_no = [0.9, 0.6, 0.95, 0.7, 0.25], [0.85, 0.9, 0.5, 0.7, 0.3]
    grid, truth = crowd(np.random.default_rng(0), 8000, on_yes, on_no, yeses=0.3, seen=0.8)
    sample = as_sample(as_votes(grid, 0 * truth))
    counts, converged, trusted = estimate(sample.known, sample.unknown)
    assert (converged, trusted) == (True, True)
    np.testing.assert_allclose((counts.right / counts.seen).T, [on_no, on_yes], atol=0.03)
    assert counts.items[1] / len(truth) == pytest.approx(0.3, abs=0.02)
