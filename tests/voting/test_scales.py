"""Only the ratios of the weights matter, from the smallest float to the largest."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import wvjax
from tests import oracle

WEIGHTS = np.array([0, 3, 2, 4, 2, 4, -2, -3, -1, 7.0])
SCALES = {
    np.float64: [1, 1e-100, 1e-295, 1e-300, 1e-308, 1e-315, 5e-324, 2e307],
    np.float32: [1, 1e-20, 1e-36, 1e-38, 2.0**-140, 2.0**-149, 4e37],
}


def scaled(weights, dtype):
    return np.outer(SCALES[dtype], weights).astype(dtype)


@pytest.mark.parametrize(("n", "dtype"), [(10, np.float64), (10, np.float32), (24, np.float64)])
def test_errors_keep_their_ties(n, dtype):
    p, weights = np.full(n, 0.75, dtype), np.resize(WEIGHTS, n)
    expected = oracle.integer_weight_error([0.75] * n, weights.tolist(), "error")
    errors = jax.jit(lambda w: wvjax.error(p, w, ties="error"))(scaled(weights, dtype))
    assert_allclose(errors, float(expected), rtol=30 * np.finfo(dtype).eps)


def test_a_list_beside_float32_may_lie_outside_its_range():
    errors = wvjax.error(
        np.float32([0.75] * 10), scaled(WEIGHTS, np.float64).tolist(), ties="error"
    )
    assert_allclose(errors, 0.216125, rtol=1e-5)


def test_traced_weights_keep_their_ties_when_their_type_changes():
    expected = float(oracle.error([0.75] * 3, [1, -2, 3], "error"))
    error = jax.jit(lambda p, weights: wvjax.error(p, weights, ties="error"))
    # Powers of two, since float64's tolerance would not forgive a rounding to float32.
    widened = error(np.full(3, 0.75), np.float32(np.outer([1, 2.0**-127, 2.0**-149], [1, -2, 3])))
    assert_allclose(widened, expected, rtol=1e-14)
    for scale in (1, 1e-300, 1e300):
        # Python's floats make a weak type, which follows p into float32.
        weights = jnp.where(np.arange(3) == 0, 1.0, jnp.where(np.arange(3) == 1, -2.0, 3.0))
        narrowed = error(np.float32([0.75] * 3), scale * weights)
        assert narrowed.dtype == np.float32
        assert_allclose(narrowed, expected, rtol=1e-6)


def test_a_small_weight_decides_when_a_large_one_abstains_in_float32():
    with jax.enable_x64(False):
        assert wvjax.decide([[0, 1], [0, -1]], [1e30, 1e-20]).tolist() == [1, -1]


@pytest.mark.parametrize(("n", "traced"), [(10, False), (10, True), (50, True)])
def test_brackets_keep_their_ties(n, traced):
    weights = np.resize(WEIGHTS, n)
    truth = oracle.log(oracle.integer_weight_error([0.75] * n, weights.tolist(), "error"))

    def bracket(weights):
        return wvjax.log_error_interval([0.75] * n, weights, ties="error", effort=1 / 64)

    lower, upper = map(
        np.asarray, (jax.jit(bracket) if traced else bracket)(scaled(weights, np.float64))
    )
    assert (lower <= truth).all()
    assert (truth <= upper).all()
    assert_allclose(upper - lower, upper[0] - lower[0], atol=1e-9 if n < 48 else 0.05)


@pytest.mark.parametrize("weights", [[1, 1, 5e-324], [1e300, 1e300, 1e-300]])
def test_a_bracket_allows_for_a_weight_below_rounding_that_breaks_an_exact_tie(weights):
    p = [0.75, 0.75, 0.875]
    lower, upper = wvjax.log_error_interval(p, weights, tie_tolerance=0)
    assert lower <= math.log(oracle.error(p, weights)) <= upper


def test_decisions_keep_their_ties():
    votes = np.array([[[1, 1, -1]], [[1, -1, 1]], [[0, 1, -1]]])
    decisions = wvjax.decide(votes, scaled([1, 2, 3], np.float64))
    assert decisions.T.tolist() == [[0, 1, -1]] * len(SCALES[np.float64])
