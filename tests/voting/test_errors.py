import functools
import json
import math
from fractions import Fraction
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wvjax
from tests import oracle
from wvjax.numerics import exact

REFERENCE = json.loads((Path(__file__).parents[1] / "data" / "errors.json").read_text())["error"]
TIES = ["split", "error"]
close = functools.partial(assert_allclose, rtol=1e-12, atol=0)

# Sixteenths tie often, and include 0, ½ and 1.
sixteenths = st.integers(0, 16).map(lambda k: k / 16)
competences = sixteenths | st.floats(1e-30, 1) | st.sampled_from([1e-9, 1 - 1e-9])
weights = st.integers(-4, 4).map(float) | st.sampled_from([0.25, 1000.0, math.inf, -math.inf])
sizes = st.sampled_from([1, 2, 3, 7])


def vectors(element):
    return sizes.flatmap(lambda n: st.lists(element, min_size=n, max_size=n))


@pytest.mark.parametrize("ties", TIES)
def test_reference_values(ties):
    for row in REFERENCE:
        close(wvjax.error(row["p"], row["weights"], ties=ties), row[ties], err_msg=str(row))


@given(vectors(competences))
def test_optimal_error_matches_fractions(p):
    close(wvjax.error(p), float(oracle.error(p)))


@given(vectors(sixteenths))
def test_optimal_error_with_ties_as_errors_matches_fractions(p):
    close(wvjax.error(p, ties="error"), float(oracle.error(p, ties="error")))


@pytest.mark.parametrize("ties", TIES)
@given(experts=vectors(st.tuples(competences, weights)))
def test_weighted_error_matches_fractions(experts, ties):
    p, w = map(list, zip(*experts, strict=True))
    close(wvjax.error(p, w, ties=ties), float(oracle.error(p, w, ties)))


@pytest.mark.parametrize("ties", TIES)
@given(p=vectors(sixteenths))
def test_gap_matches_fractions(p, ties):
    close(wvjax.gap(p, ties=ties), float(oracle.gap(p, ties)))


def test_equal_experts_have_no_gap_at_all():
    assert not wvjax.gap(np.linspace(0.51, 0.99, 49)[:, None].repeat(8, axis=1)).any()


def test_without_a_tolerance_nearly_equal_experts_have_no_gap():
    # Two against two, both rules follow the best expert.
    p = np.array([[x + 2.0**-53, x, x, x] for x in (0.6, 0.7, 0.8)])
    assert [oracle.gap(row) for row in p.tolist()] == [0] * 3
    assert not wvjax.gap(p, tie_tolerance=0).any()


@pytest.mark.parametrize("n", [11, 16, 20])
def test_large_committees_match_fractions(n):
    # Odds that are powers of two make the optimal weights whole multiples of log 2.
    powers = np.random.default_rng(n).integers(-3, 4, size=(3, n)).tolist()
    p = [[Fraction(2) ** k / (1 + Fraction(2) ** k) for k in row] for row in powers]
    expected = [float(oracle.integer_weight_error(*row)) for row in zip(p, powers, strict=True)]
    close(wvjax.error(p), expected)
    other = powers[::-1]
    expected = [
        float(oracle.integer_weight_error(*row, "error")) for row in zip(p, other, strict=True)
    ]
    close(wvjax.error(p, other, ties="error"), expected)


def test_chunks_and_vmap_leave_values_alone():
    p = np.random.default_rng(0).random((601, 11))
    p[300] = 0.6
    batch = np.asarray(wvjax.error(p))
    close(batch[300], float(oracle.majority_error([0.6] * 11)))
    close(batch[-1], float(oracle.error(p[-1])))
    close(jax.vmap(jax.vmap(wvjax.error))(p[1:].reshape(2, 300, 11)), batch[1:].reshape(2, 300))


def test_leading_axes_broadcast():
    p = np.array([[[0.9, 0.8, 0.7]], [[0.6, 0.7, 0.9]]])
    w = np.array([[1, 1, 1], [1, 2, 3], [5, 1, 1]])
    expected = [[float(oracle.error(a[0], b.tolist())) for b in w] for a in p]
    close(wvjax.error(p, w), expected)
    close(jax.vmap(lambda row: wvjax.error(p[:, 0], row), out_axes=1)(w), expected)
    assert wvjax.error(np.zeros((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("p", "w", "split", "as_errors"),
    [
        ([0.7, 0.6], [1, 1], 0.35, 0.58),
        ([0.6, 0.7, 0.9], [0.1, 0.2, 0.3], 0.133, 0.208),
        ([0.6, 0.7, 0.9], [1, 2, 3], 0.133, 0.208),
        ([0.6, 0.7, 0.9], [0.5e308, 1e308, 1.5e308], 0.133, 0.208),
        ([2 / 3, 3 / 4, 6 / 7], None, 1 / 7, 3 / 14),
        ([0.6, 0.7, 0.9], [math.inf, math.inf, 1], 0.58, 0.58),
    ],
)
def test_typed_decimals_tie(p, w, split, as_errors):
    close(wvjax.error(p, w), split)
    close(wvjax.error(p, w, ties="error"), as_errors)


@pytest.mark.parametrize("n", [3, 7])
def test_a_wide_tolerance_is_honoured(n):
    p, w = [0.9, 0.8, 0.7, 0.6, 0.3, 0.55, 0.95][:n], [1, 2, 4, 1, -3, 8, 5][:n]
    close(wvjax.error(p, w, tie_tolerance=0.3), float(oracle.error(p, w, tolerance=0.3)))


def test_a_near_tie_is_no_tie_without_the_tolerance():
    p = [0.6, 0.600000000000197]
    assert wvjax.gap(p, ties="error", tie_tolerance=0) == 0
    with exact(True):
        assert abs(wvjax.gap(p, ties="error")) < 1e-15


@pytest.mark.parametrize("ties", TIES)
def test_the_exact_switch_changes_the_route_and_not_the_value(ties):
    p, w = [0.875, 0.75, 0.75, 0.25], [2, 1, -1, 0]
    with exact(True):
        values = wvjax.error(p, ties=ties), wvjax.log_error(p, w, ties=ties)
    close(values, [float(oracle.error(p, None, ties)), oracle.log(oracle.error(p, w, ties))])


def test_small_errors_keep_their_digits():
    assert_allclose(wvjax.error([0.99999999] * 3), 2.99999998e-16, rtol=1e-7)
    close(wvjax.error([1e-8] * 3), 2.99999998e-16)
    both = jax.jit(jax.value_and_grad(lambda w: wvjax.error(wvjax.competence(-w)[None])))
    value, slope = map(float, both(40.0))
    close([value, -slope], 4.248354255291589e-18)


@pytest.mark.parametrize("w", [None, [-1, -2, -1, -3, -2]])
def test_log_error_and_its_gradient_survive_underflow(w):
    p = np.array(
        [
            [1e-200, 1e-250, 1e-190, 1e-300, 1e-210],
            [0.1, 0.2, 0.3, 0.4, 0.45],
            [1e-200, 1e-150, 0.0, 1e-200, 1e-200],
            [1e-100, 1e-300, 1e-100, 1e-300, 0.0],
            [1e-200, 0.0, 1e-200, 1e-200, 1e-200],
            [0.0, 1e-200, 1.0, 1e-200, 1e-200],
        ]
    )
    values, slopes = jax.vmap(jax.value_and_grad(lambda p: wvjax.log_error(p, w)))(p)
    close(values, [oracle.log(oracle.error(row, w)) for row in p])
    if w is not None:
        for row, slope in zip(p.tolist(), slopes.tolist(), strict=True):
            expected = oracle.gradient(lambda p: oracle.error(p, w), row)
            assert_allclose(slope, [float(x / oracle.error(row, w)) for x in expected], rtol=1e-11)
    assert not np.isnan(slopes).any()


@pytest.mark.parametrize(
    ("p", "slopes"),
    [([0.8, 0.7, 0.6], [-0.46, -0.44, -0.38]), ([1, 0.7, 0.6], [-0.46, -0.4, -0.3])],
)
def test_gradient_of_a_majority(p, slopes):
    close(jax.grad(wvjax.error)(jnp.array(p), [1, 1, 1]), slopes)


def test_gradients_match_fractions_past_the_table():
    p = [0.9, 0.8, 0.7, 1.0, 0.3, 0.55, 0.0, 0.5, 0.65]
    w = [3, 2, 2, 1, -1, 0, 1, 4, 2]
    expected = oracle.gradient(lambda p: oracle.integer_weight_error(p, w), p)
    assert_allclose(jax.grad(wvjax.error)(jnp.array(p), w), np.float64(expected), atol=1e-15)


def test_derivatives_of_the_optimal_error():
    slope = jax.jit(jax.grad(wvjax.error))
    assert_allclose(slope(jnp.array([1, 0.7, 0.6])), [-1, 0, 0], atol=1e-15)
    close(slope(jnp.array([0.8, 0.75, 0.7])), [-0.4, -0.38, -0.35])
    close(slope(np.full(3, 0.5)), 0)
    close(jax.jit(jax.hessian(wvjax.error))(np.array([0.8, 0.75, 0.7])).item(0, 1), 0.4)
    # The two weaker experts overrule the first: the gap is p₁q₂q₃ − q₁p₂p₃.
    close(jax.jit(jax.grad(wvjax.gap))(np.array([0.99, 0.76, 0.76])), [0.6352, -0.2452, -0.2452])


def test_potential():
    close(wvjax.potential([0.9, 0.25, 0.5]), 0.4 * math.log(9) + 0.25 * math.log(3))
    close(jax.jit(jax.hessian(wvjax.potential))(np.array([0.5])), [[8]])
    both = jax.jit(jax.value_and_grad(wvjax.potential))
    value, slopes = both(np.array([1.0, 0.0, 0.5]))
    assert (float(value), slopes.tolist()) == (math.inf, [0, 0, 0])
    close(both(np.array([1e-300, 0.5, 0.5]))[1], [-0.5e300, 0, 0])
