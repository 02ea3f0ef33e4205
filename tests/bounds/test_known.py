"""Each closed form against the paper's formula in 80-digit arithmetic."""

import math

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from mpmath import cosh, exp, fprod, fsum, log, sqrt, tanh
from numpy.testing import assert_allclose

from wvjax import bounds

COMMITTEES = [
    [0.9, 0.8, 2 / 3],
    [0.5, 0.5 + 1e-9, 0.2],
    [1e-300, 1e-280, 1 - 1e-15],
    [0.501, 0.499, 0.5001],
]
COMPETENCES = [1e-30, 1e-9, 0.1, 0.293, 0.4374, 0.4376, 0.5 + 1e-9, 0.75, 1 - 1e-12]
TILTS = [-900, -41, -3, -0.3, -1e-9, 1e-4, 0.49, 39, 900]
SQUARES = [1e-20, 0.01, 0.249, 0.251, 4.1, 1e4, 1e8]


def w(p):
    return log(p / (1 - p))


def phi(p):
    return fsum((x - 0.5) * w(x) for x in p)


def affinity(p):
    return fprod(2 * sqrt(x * (1 - x)) for x in p) / 2


def factor(p):
    return (2 * p - 1) / (4 * w(p))


def precisely(formula, *arguments):
    with mpmath.workdps(120):
        return float(formula(*jax.tree.map(mpmath.mpf, arguments)))


WITH_LOGARITHMS = {
    "theorem_1_upper": lambda p: exp(-phi(p) / 2),
    "theorem_1_lower": lambda p: 0.75 / (1 + exp(2 * phi(p) + 4 * sqrt(phi(p)))),
    "hoeffding_upper": lambda p: exp(-2 * phi(p) ** 2 / fsum(w(x) ** 2 for x in p)),
    "bhattacharyya_upper": affinity,
    "bhattacharyya_lower": lambda p: affinity(p) * exp(-sqrt(fsum(w(x) ** 2 for x in p)) / 2),
}
OF_A_COMMITTEE = WITH_LOGARITHMS | {
    "pinsker_lower": lambda p: (1 - sqrt(phi(p))) / 2,
    "small_potential_upper": lambda p: (1 + phi(p) / fsum(log(min(x, 1 - x)) for x in p)) / 2,
    "margin_variance": lambda p: 4 * fsum(x * (1 - x) * w(x) ** 2 for x in p),
}
# Each function's formula, and the grid of its arguments.
OF_NUMBERS = {
    "kearns_saul_factor": (factor, COMPETENCES),
    "lemma_4_function": (lambda x: x * (1 - x) * w(x) / (2 * x - 1), COMPETENCES),
    "sanov_rate": (lambda p: 2 * sqrt(p * (1 - p)), COMPETENCES),
    "upper_tightness": (
        lambda p: 2 * sqrt(p * (1 - p)) / ((1 - p) / p) ** ((p - 0.5) / 2),
        COMPETENCES,
    ),
    "lower_tightness": (lambda p: exp(-2 * phi([p])) / min(p, 1 - p), COMPETENCES),
    "lemma_19_function": (lambda x: log(cosh(sqrt(x) / 2)), SQUARES),
    "bernoulli_log_mgf": (
        lambda p, t: log((1 - p) * exp(-p * t) + p * exp((1 - p) * t)),
        COMPETENCES,
        TILTS,
    ),
    "kearns_saul_upper": (lambda p, t: exp(factor(p) * t**2), COMPETENCES, [-3, 0.49, 39]),
    "corollary_20_upper": (
        lambda x, y: log(cosh(sqrt(y) / 2)) + tanh(sqrt(y) / 2) / (4 * sqrt(y)) * (x - y),
        SQUARES[1:],
        SQUARES,
    ),
    "corollary_21_upper": (
        lambda p, t: -log(2 * sqrt(p * (1 - p))) + (p - 0.5) * t + factor(p) * t**2,
        COMPETENCES,
        TILTS,
    ),
    "majority_upper": (lambda p, n: exp(-2 * n * (p - 0.5) ** 2), [0.5, 0.6, 1], [1, 101]),
}


@pytest.mark.parametrize("name", OF_A_COMMITTEE)
def test_bound_on_a_committee(name):
    function, formula = getattr(bounds, name), OF_A_COMMITTEE[name]
    if name in WITH_LOGARITHMS:
        expected = [precisely(lambda p: log(formula(p)), p) for p in COMMITTEES]
        assert_allclose(function(COMMITTEES, log=True), expected, rtol=1e-13)
    edges = np.array([COMMITTEES[0], [0.5, 0.5, 0.5], [1, 0.5, 0.7], [0, 1, 1]])
    values, slopes = jax.device_get(jax.jit(jax.vmap(jax.value_and_grad(function)))(edges))
    assert_allclose(values[0], precisely(formula, COMMITTEES[0]), rtol=1e-13)
    with mpmath.workdps(40):
        slope = mpmath.diff(lambda x: formula([x, *COMMITTEES[0][1:]]), 0.9)
    assert_allclose(slopes[0, 0], float(slope), rtol=1e-12)
    assert not np.isnan(values).any()
    assert not np.isnan(slopes).any()


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_scalar_function(name):
    formula, *axes = OF_NUMBERS[name]
    grid = [axis.ravel() for axis in np.meshgrid(*axes)]
    expected = [precisely(formula, *map(float, point)) for point in zip(*grid, strict=True)]
    assert_allclose(getattr(bounds, name)(*grid), expected, rtol=1e-12)


def test_remark_5_contains_theorem_1():
    p = COMMITTEES[0]
    expected = precisely(lambda p: 8 / (1 + exp(2 * phi(p) + 6 * sqrt(phi(p)))) / 9, p)
    assert_allclose(bounds.remark_5_lower(p, [2, 3]), [bounds.theorem_1_lower(p), expected])


def test_small_potential_figures():
    assert_allclose(bounds.small_potential_threshold(0.4), 2.67, atol=0.005)
    assert_allclose(bounds.majority_upper(0.6, 10**8, log=True), -2e6)


def test_removable_singularities_have_their_limits_and_slopes():
    p = jnp.array([0.5, 0, 1])
    values, slopes = jax.vmap(jax.value_and_grad(bounds.kearns_saul_factor))(p)
    assert values.tolist() == [1 / 8, 0, 0]
    assert slopes.tolist() == [0, 0, 0]
    assert bounds.lemma_4_function(p).tolist() == [0.5, 0, 0]
    assert bounds.upper_tightness(p).tolist() == [1, 0, 0]
    assert_allclose(bounds.lower_tightness(p), [2, 1, 1])
    assert not bounds.bernoulli_log_mgf(p, [0, 100, -100]).any()
    assert_allclose(jax.jit(jax.grad(jax.grad(bounds.lemma_19_function)))(0.0), -1 / 96)


def test_certain_experts_give_limits():
    p = [[1, 0.7], [0, 1]]
    assert bounds.theorem_1_lower(p).tolist() == [0, 0]
    assert_allclose(bounds.hoeffding_upper(p), [math.exp(-0.5), math.exp(-1)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.remark_5_lower([0.9], 1), "k is 1, but must be a finite number above 1"),
        (lambda: bounds.majority_upper(0.4, 3), "from ½ to 1"),
        (lambda: bounds.lemma_19_function(-1), "at least 0"),
        (lambda: bounds.theorem_1_upper([0.9], log="yes"), "log must be True or False"),
    ],
)
def test_a_broken_hypothesis_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_certain_coin_has_its_slope_at_large_t():
    p, t = np.array([0.0, 0.0, 1.0]), np.array([50.0, -50.0, -50.0])
    values, slopes = jax.vmap(jax.value_and_grad(bounds.bernoulli_log_mgf))(p, t)
    assert not values.any()
    assert_allclose(slopes, [math.exp(50) - 51, 49, 51 - math.exp(50)], rtol=1e-13)
