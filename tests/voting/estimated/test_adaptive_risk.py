import itertools
import math
from fractions import Fraction

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.voting.estimated import record_oracle as oracle
from wvjax.voting.estimated.adaptive import adaptive_error, adaptive_risk, adaptive_weights


def squared_risk(k, m, votes=None):
    """B², or ρ², in fractions."""
    cast = [1] * len(k) if votes is None else votes
    experts = [(a + 1, b - a + 1, x) for a, b, x in zip(k, m, cast, strict=True) if x]
    square = math.prod(Fraction(4 * a * b, (a + b - 1) ** 2) for a, b, _ in experts)
    odds = math.prod(Fraction(a, b) ** x for a, b, x in experts)
    return square if votes is None else square * min(odds, 1 / odds)


def test_the_risk_matches_fractions():
    m = [4, 0, 10**9]
    k = list(itertools.product(range(5), [0], [0, 3, 6 * 10**8, 10**9]))
    assert_allclose(adaptive_risk(k, m) ** 2, [float(squared_risk(x, m)) for x in k], rtol=1e-13)
    votes = list(itertools.product((1, 0, -1), repeat=3))
    expected = [[float(squared_risk(x, m, cast)) for cast in votes] for x in k]
    assert_allclose(adaptive_risk(np.array(k)[:, None], m, votes) ** 2, expected, rtol=1e-13)


def test_the_logarithm_follows_a_risk_that_underflows():
    k, votes = np.full(10_000, 90), np.ones(10_000, int)
    each = math.log(squared_risk([90], [100])) / 2
    assert adaptive_risk(k, 100) == 0
    assert_allclose(adaptive_risk(k, 100, log=True), 10_000 * each, rtol=1e-12)
    assert_allclose(
        adaptive_risk(k, 100, votes, log=True), 10_000 * (each - math.log(91 / 11) / 2), rtol=1e-12
    )


def test_a_bad_traced_record_is_nan():
    k, votes = np.array([[3, 1], [5, 1], [3, 1]]), np.array([[1, 1], [1, 1], [1, 2]])
    risks = jax.jit(jax.vmap(lambda k, votes: adaptive_risk(k, 4, votes)))(k, votes)
    assert np.isnan(risks).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: adaptive_risk([5], 4), "k = 5"),
        (lambda: adaptive_risk([1.5], 4), "whole number"),
        (lambda: adaptive_risk([3, 1], 4, [1, 2]), r"votes\[1\] is 2"),
        (lambda: adaptive_risk([3, 1], 4, [True, False]), "True or False"),
        (lambda: adaptive_risk([3, 1], 4, [1, 1, 1]), "same experts"),
        (lambda: adaptive_weights([3], 4, 0.5, rule="low_confidence"), "rule must be"),
        (lambda: adaptive_error([0.6], 4, 0.5, rule="low_confidence"), "rule must be"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("m", "delta"), [([6, 8, 5], 0.625), ([7, 0, 12], 1), ([3, 3, 3], 1)])
def test_the_bayes_agent_matches_fractions(m, delta):
    p, expected = [0.875, 0.75, 0.25], np.zeros(3, object)
    for k, chance, _ in oracle.profiles(list(map(oracle.binomial, p, m))):
        sure = squared_risk(k, m) <= Fraction(delta) ** 2
        wrong = chance * oracle.profile_error(p, k, m, "bayes", "error")
        expected += [sure * chance, sure * wrong, wrong]
    assert 0 < expected[1] < expected[2]
    chances = adaptive_error(p, m, delta, ties="error", rule="bayes")
    assert_allclose(chances, expected.astype(float), rtol=1e-11)


def test_the_table_in_the_manual():
    chances = adaptive_error([0.95, 0.9, 0.8], [[99], [20]], 0.4, ties="error", rule="bayes")
    assert_allclose(chances.confident, [0.998110698, 0.698508427], atol=5e-10, rtol=0)
    assert_allclose(chances.confident_mistake, [0.034999206, 0.026833372], atol=5e-10, rtol=0)


def test_the_bayes_agent_keeps_its_weights_when_it_is_not_confident():
    weights, confident = adaptive_weights([[99, 98], [60, 45]], 100, 0.3, rule="bayes")
    assert confident.tolist() == [True, False]
    assert_allclose(weights, np.log([[100 / 2, 99 / 3], [61 / 41, 46 / 56]]), rtol=1e-12)


def test_a_risk_of_exactly_delta_is_confident():
    # A perfect record of length m has the factor 2/√(m + 1).
    m = np.array([[15, 15, 15], [24, 3, 24], [8, 8, 8], [0, 0, 0]])
    risks = np.array([1 / 8, 4 / 25, 8 / 27, 8])
    assert_allclose(adaptive_risk(m, m), risks, rtol=1e-14)
    for delta, confident in (risks, True), (risks * (1 - 1e-11), False):
        assert (adaptive_weights(m, m, delta, rule="bayes").confident == confident).all()
        assert_allclose(adaptive_error([1.0] * 3, m, delta, rule="bayes").confident, confident)
