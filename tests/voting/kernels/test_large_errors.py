"""Exact errors past 21 experts, where the halves are sorted."""

import functools
from fractions import Fraction

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wvjax
from tests import oracle
from wvjax.numerics import exact
from wvjax.voting.kernels import merging, plain, sorted_halves, terms
from wvjax.voting.kernels.enumeration import margins

close = functools.partial(assert_allclose, rtol=1e-12, atol=0)
competences = st.integers(0, 16).map(lambda k: k / 16) | st.floats(0.01, 0.99)


def committees(n, weights):
    pairs = st.lists(st.tuples(competences, weights), min_size=n, max_size=n)
    return pairs.map(lambda experts: [list(column) for column in zip(*experts, strict=True)])


@given(committees(23, st.integers(-5, 5)))
def test_whole_weights_match_fractions(committee):
    close(wvjax.error(*committee), float(oracle.integer_weight_error(*committee)))


@given(st.lists(st.integers(-3, 3), min_size=26, max_size=26))
@settings(max_examples=10)
def test_optimal_weights_match_fractions(powers):
    p = [Fraction(2) ** k / (1 + Fraction(2) ** k) for k in powers]
    close(wvjax.error(p), float(oracle.integer_weight_error(p, powers)))


@pytest.mark.parametrize(
    ("p", "weights"),
    [
        (np.full(26, 2.0**-80), None),
        (np.full(23, 2.0**-86), [-1] * 23),
        (np.full(30, 2.0**-9, np.float32), None),
    ],
)
def test_an_error_keeps_its_digits_though_each_outcome_underflows(p, weights):
    expected = float(oracle.integer_weight_error(p.tolist(), [-1] * len(p)))
    close(wvjax.error(p, weights), expected, rtol=500 * np.finfo(p.dtype).eps)


@pytest.mark.parametrize("ties", ["split", "error"])
def test_the_kernels_for_cpus_and_accelerators_match_fractions(ties):
    term = functools.partial(terms.weighted, ties=ties)
    kernels = [
        merging.weighted_error(ties),
        jax.vmap(functools.partial(sorted_halves.weighted_error, ties=ties)),
        lambda p, w, width: plain.antipodal_sum(term, p, (w,), (width,)),
    ]
    together = jax.jit(lambda *arguments: [kernel(*arguments) for kernel in kernels])

    @given(committees(7, st.integers(-24, 24)), st.sampled_from([0, 1e-12, 0.123]))
    def check(committee, tolerance):
        p, w = np.float64(committee)[:, None]
        expected = float(oracle.error(*committee, ties, tolerance))
        close(together(p, w, tolerance * np.abs(w).sum(axis=1)), expected)

    check()


def test_merging_gives_the_order_that_accelerators_sort_into():
    weights = np.random.default_rng(0).normal(size=(2, 6))
    merged = jax.jit(merging.ascending)(weights)
    assert np.array_equal(merged, jax.jit(sorted_halves.sorted_codes)(weights))
    assert (np.diff(np.asarray(jax.jit(margins)(weights[0]))[merged[0]]) > 0).all()


def test_the_large_route_keeps_logarithms_and_slopes_through_underflow(monkeypatch):
    monkeypatch.setattr(sorted_halves, "_SMALL_HALF", 2)
    w = [-1.0, -2.0, -3.0, -1.0, -2.0, -1.0, 2.0]
    p = [1e-160, 1e-170, 1e-190, 1e-200, 1e-150, 0.0, 0.75]

    def log_error(p):
        return sorted_halves.log_weighted_error(p, jax.numpy.array(w), 1e-12, "split")

    value, slope = jax.jit(lambda p: jax.jvp(log_error, (p,), (np.eye(7)[0],)))(np.array(p))
    error = oracle.integer_weight_error(p, w)
    close(value, oracle.log(error))
    slopes = oracle.gradient(lambda p: oracle.integer_weight_error(p, w), p)
    assert_allclose(slope, float(slopes[0] / error), rtol=1e-11)


def test_ball_arithmetic_is_given_an_enclosure_and_no_table():
    with exact(True):
        program = str(jax.make_jaxpr(wvjax.error)(np.full(22, 0.6)))
    assert "enclosed" in program
    assert str(2**22) not in program


@pytest.mark.parametrize("function", [wvjax.error, wvjax.log_error])
def test_too_many_experts_are_refused(function):
    with pytest.raises(ValueError, match=r"49 experts.*at most 48.*log_error_interval"):
        function([0.6] * 49)


def test_the_loops_compile_for_the_largest_tables_and_batches():
    def compiles(function, *shapes):
        program = jax.jit(function).lower(*(jax.ShapeDtypeStruct(x, float) for x in shapes))
        return program.compile().memory_analysis().temp_size_in_bytes

    assert compiles(merging.ascending, (2, 24)) < 1e9
    assert compiles(merging.weighted_error("split"), (10**6, 29), (10**6, 29), (10**6,)) < 2e9
    assert compiles(merging.optimal_error, (1, 48)) < 1e9
