import math

import jax
import mpmath
import numpy as np
from numpy.testing import assert_allclose

import wvjax
from tests import oracle


def test_weight_rules():
    p = [0, 0.25, 0.5, 1]
    assert_allclose(wvjax.optimal_weights(p), [-math.inf, -math.log(3), 0, math.inf], rtol=1e-15)
    assert wvjax.linear_weights(p).tolist() == [-0.5, -0.25, 0, 0.5]
    assert wvjax.equal_weights(p).tolist() == [1, 1, 1, 1]
    assert_allclose(wvjax.optimal_weights(0.99999999), 18.420680733952365, rtol=1e-9)


def test_log_odds_keep_their_digits_everywhere():
    p = np.concatenate([0.5 + np.geomspace(1e-16, 0.49, 60), np.geomspace(1e-300, 0.49, 60)])
    with mpmath.workdps(60):
        expected = [float(mpmath.log(mpmath.mpf(x) / (1 - mpmath.mpf(x)))) for x in p]
    assert_allclose(wvjax.optimal_weights(p), expected, rtol=1e-15)
    assert_allclose(wvjax.competence(expected), p, rtol=1e-13)


def test_competence_has_a_slope_in_both_tails():
    slopes = jax.vmap(jax.grad(wvjax.competence))(np.array([-40.0, 0.0, 40.0]))
    assert_allclose(slopes, [4.248354255291589e-18, 0.25, 4.248354255291589e-18], rtol=1e-14)


def test_decisions_add_up_to_the_error():
    p, w = [0.6, 0.7, 0.9, 0.2], [0.1, 0.2, 0.3, 0]
    votes, mass, _ = zip(*oracle.outcomes(p), strict=True)
    wrong = (1 - wvjax.decide(votes, w)) / 2
    assert_allclose(wrong @ np.float64(mass), 0.133, rtol=1e-14)
    assert wvjax.decide([1, 1, -1, 1], w, tie_tolerance=0) == 1


def test_infinite_weights_overrule_unless_they_abstain_or_clash():
    votes = [[1, 1, -1], [1, -1, 1], [0, 0, -1], [0, -1, 1], [0, 0, 0]]
    assert wvjax.decide(votes, [math.inf, math.inf, 5]).tolist() == [1, 0, -1, -1, 0]
