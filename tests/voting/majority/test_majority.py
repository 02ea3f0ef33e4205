import decimal
import math
from decimal import Decimal

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests import oracle
from wvjax import log_majority_error
from wvjax.numerics import exact
from wvjax.voting.majority import recurrence

TIES = ["split", "error"]
competences = st.sampled_from([0, 0.5, 1, 1e-9, 1 - 1e-9, 0.5 + 1e-9]) | st.floats(1e-20, 1)


def assert_logs_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-13, atol=1e-13)


def binomial_log_error(p, n):
    """Ties split, by summing the binomial law in 40 digits until its terms stop mattering."""
    k = (n + 1) // 2
    # Tens of thousands of terms, which decimals add far sooner than mpmath does.
    with decimal.localcontext(prec=40):
        odds, least = (1 - Decimal(p)) / Decimal(p), Decimal("1e-18")
        term, total, j = Decimal(1), Decimal("0.5"), 0
        while term > least:
            term *= odds * (k - j) / (k + j + 1)
            total, j = total + term, j + 1
    with mpmath.workdps(40):
        p, total = mpmath.mpf(p), mpmath.mpf(str(total))
        return float(mpmath.log(total * mpmath.binomial(2 * k, k) * (p * (1 - p)) ** k))


def log_error_from_the_law(p, ties):
    """From the law of the number who are right, kept in logarithms."""
    law, none = np.zeros(1), [-np.inf]
    with np.errstate(divide="ignore"):
        for right, wrong in zip(np.log(p), np.log1p(-p), strict=True):
            law = np.logaddexp(np.append(law + wrong, none), np.append(none, law + right))
    margins = 2 * np.arange(len(law)) - len(p)
    law[margins == 0] += math.log(oracle.TIE_COST[ties])
    return np.logaddexp.reduce(law[margins <= 0])


@pytest.mark.parametrize("ties", TIES)
@given(p=competences, n=st.integers(1, 30))
def test_identical_experts_match_fractions(p, n, ties):
    expected = oracle.log(oracle.majority_error([p] * n, ties))
    assert_logs_close(log_majority_error(p, n, ties=ties), expected)
    with exact(True):
        assert_logs_close(log_majority_error(p, n, ties=ties), expected)


@pytest.mark.parametrize("ties", TIES)
@given(p=st.sampled_from([1, 2, 9, 12]).flatmap(lambda n: st.tuples(*[competences] * n)))
def test_unequal_experts_match_fractions(p, ties):
    expected = oracle.log(oracle.majority_error(p, ties))
    assert_logs_close(log_majority_error(p, ties=ties), expected)


@pytest.mark.parametrize("n", [100, 2001, 10**6, 10**8])
@pytest.mark.parametrize("p", [0.5 + 1e-5, 0.501, 0.62, 0.82, 1 - 1e-15])
def test_large_committees_match_the_binomial_sum(p, n):
    assert_logs_close(log_majority_error(p, n), binomial_log_error(p, n))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (([0.5 + i / 1000 for i in range(1, 66)],), 0.29628254400596225),
        (([1.0] * 100,), 0),
        ((0.5001, 10_000_001), 0.26354461087375696),
        ((0.6, 21), 0.1743778663617727),
    ],
)
def test_known_values(arguments, expected):
    assert_allclose(np.exp(log_majority_error(*arguments)), expected, rtol=1e-12)


def test_coin_tossers_err_exactly_half_the_time():
    assert log_majority_error(0.5, 10_000_001) == math.log(0.5)


def test_tails_below_the_smallest_float():
    assert_logs_close(log_majority_error(0.9, 2001), -1027.1700501086255)
    p = [1 - 2.0**-50] * 60 + [1 - 2.0**-40] * 30 + [0.25] * 9 + [1.0]
    assert_logs_close(log_majority_error(p), oracle.log(oracle.majority_error(p)))


def test_every_size_shares_one_trace():
    traces = []

    @jax.jit
    def error(n):
        traces.append(n)
        return jnp.exp(log_majority_error(0.6, n))

    errors = {n: error(n) for n in range(1, 102, 2)}
    assert len(traces) == 1
    expected = [0.4, 0.352, 0.31744, 0.020896691004700435]
    assert_allclose([errors[n] for n in (1, 3, 5, 101)], expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("p", "slopes"),
    [([0.8, 0.7, 0.6], [-0.46, -0.44, -0.38]), ([1, 0.7, 0.6], [-0.46, -0.4, -0.3])],
)
def test_gradient_of_unequal_experts(p, slopes):
    value, gradient = jax.device_get(jax.value_and_grad(log_majority_error)(np.float64(p)))
    assert_allclose(np.exp(value) * gradient, slopes, rtol=1e-13)


@pytest.mark.parametrize("ties", TIES)
def test_gradient_of_identical_experts(ties):
    slope = jax.jit(jax.grad(lambda p, n: log_majority_error(p, n, ties=ties)))
    for p in (0.0, 0.2, 0.5, 0.9):
        for n in (1, 2, 3, 8):
            slopes = oracle.gradient(lambda p: oracle.majority_error(p, ties), [p] * n)
            expected = sum(slopes) / oracle.majority_error([p] * n, ties)
            assert_allclose(slope(p, n), float(expected), rtol=1e-11, atol=1e-14)
    assert slope(1.0, 3) == 0


@pytest.mark.parametrize("ties", TIES)
@given(
    kinds=st.lists(competences, min_size=1, max_size=3),
    varied=st.sampled_from([0, 3, 60]),
    n=st.sampled_from([101, 102]),
)
def test_inversion_matches_the_whole_law(kinds, varied, n, ties):
    rng = np.random.default_rng(len(kinds) + varied)
    p = np.append(np.resize(kinds, n - varied), rng.random(varied))
    expected = log_error_from_the_law(p, ties)
    assert_allclose(log_majority_error(p, ties=ties), expected, rtol=1e-12, atol=1e-12)


def test_fifty_at_nine_tenths_and_fifty_one_at_four_fifths():
    error = np.exp(log_majority_error([0.9] * 50 + [0.8] * 51))
    assert_allclose(error, 2.8383146211632151e-17, rtol=1e-12)


def test_a_hundred_thousand_unequal_experts():
    n, shared = 100_000, [0.4995, 0.5, 0.501, 0.582, 1 - 1e-12]
    # Experts who are always right and always wrong cancel, and leave a majority of ten.
    cancelling = [1.0] * (n // 2 - 5) + [0.0] * (n // 2 - 5) + [0.9] * 10
    committees = [*(np.full(n, p) for p in shared), cancelling]
    expected = [*log_majority_error(shared, n), oracle.log(oracle.majority_error([0.9] * 10))]
    assert expected[3] < math.log(10) * -590
    assert_allclose(log_majority_error(committees), expected, rtol=1e-10, atol=1e-10)


def test_slopes_of_the_inversion():
    p = np.append([0.0, 1.0, 0.5], np.random.default_rng(0).uniform(0.4, 1, 98))
    expected = jax.jit(jax.grad(lambda p: recurrence.log_error(p, "split")))(p)
    assert_allclose(jax.jit(jax.grad(log_majority_error))(p), expected, rtol=1e-9)
