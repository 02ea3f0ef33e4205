import numpy as np
import pytest
from scipy.stats import binom

from tests.tables.simulated import as_votes, crowd
from wvjax.tables.crowds import assumptions
from wvjax.tables.crowds.findings import findings

P = np.linspace(0.6, 0.85, 6)
RUNS = 100


def alarms(test, monkeypatch, **crowds):
    """How many of the crowds a test flags at the 10% level, which few shuffles can resolve."""
    monkeypatch.setattr(assumptions, "_SHUFFLES", 39)
    rng = np.random.default_rng(0)
    return sum(test(as_votes(*crowd(rng, **crowds)), rng) <= 0.1 for _ in range(RUNS))


def dependence(votes, rng):
    return assumptions.dependence(votes, rng).p_value


@pytest.mark.parametrize(
    ("test", "crowds"),
    [
        (dependence, {"on_yes": P}),
        (dependence, {"on_yes": P - 0.2, "on_no": P + 0.14}),  # A pooled test flags all of these.
        (dependence, {"on_yes": np.tile(P, 5), "seen": 0.1, "yeses": 0.15}),
        (assumptions.class_bias, {"on_yes": P}),
        (assumptions.class_bias, {"on_yes": P, "hard": 0.5, "yeses": 0.2, "seen": 0.6}),
    ],
)
def test_the_false_alarm_rate(test, crowds, monkeypatch):
    assert alarms(test, monkeypatch, items=150, **crowds) <= binom.ppf(0.99, RUNS, 0.1)


@pytest.mark.parametrize(
    ("test", "crowds"),
    [
        (dependence, {"on_yes": [0.9] * 8, "hard": 0.3}),
        (assumptions.class_bias, {"on_yes": P - 0.1, "on_no": P + 0.1}),
    ],
)
def test_a_real_fault_is_found(test, crowds, monkeypatch):
    assert alarms(test, monkeypatch, items=150, **crowds) >= 0.9 * RUNS


def warned(grid, truth):
    names = [f"v{i}" for i in range(grid.shape[1])]
    found = findings(as_votes(grid, truth), names, ["no", "yes"], np.random.default_rng(0))
    return {name: finding.message for name, finding in found.items() if finding.violated}


def test_each_fault_raises_its_own_warning():
    rng = np.random.default_rng(0)
    assert warned(*crowd(rng, 300, P)) == {}
    assert set(warned(*crowd(rng, 300, [0.9] * 6, hard=0.4))) == {"independence"}
    (unbalanced,) = warned(*crowd(rng, 300, P, yeses=0.2)).values()
    assert "unbalanced: 80% of the items are 'no'" in unbalanced
    # These leanings cancel in the totals.
    (lopsided,) = warned(*crowd(rng, 300, [0.7, 0.45, 0.85, 0.85], [0.7, 0.95, 0.6, 0.6])).values()
    assert "better on one class than the other: 'v1'" in lopsided


def test_one_copycat_among_many_is_named():
    grid, truth = crowd(np.random.default_rng(0), 100, [0.7] * 30)
    grid[:, 20] = grid[:, 4]
    assert "'v4' and 'v20'" in warned(grid, truth)["independence"]


def test_a_large_table_is_sampled_and_still_tested(monkeypatch):
    monkeypatch.setattr(assumptions, "_MOST_VOTES", 2000)
    rng = np.random.default_rng(0)
    assert set(warned(*crowd(rng, 5000, [0.9] * 6, hard=0.4))) == {"independence"}
    assert set(warned(*crowd(rng, 5000, P))) == set()
