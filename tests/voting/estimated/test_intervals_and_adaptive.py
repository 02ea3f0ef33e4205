import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import binom

from tests.voting.estimated import record_oracle as oracle
from wvjax.voting.estimated.adaptive import adaptive_error, adaptive_weights
from wvjax.voting.estimated.errors import empirical_error, prior_error
from wvjax.voting.estimated.intervals import (
    log_empirical_error_interval,
    log_prior_error_interval,
)

competences = st.integers(0, 8).map(lambda k: k / 8) | st.sampled_from([1e-9, 0.7, 1 - 2**-40])
experts = st.lists(st.tuples(competences, st.integers(0, 4)), min_size=3, max_size=3)


def assert_contains(interval, split, error):
    assert float(interval.lower) <= oracle.oracle.log(split)
    assert oracle.oracle.log(error) <= float(interval.upper) <= 0


@settings(max_examples=30)
@given(experts)
def test_the_bracket_contains_the_error_under_both_tie_rules(experts):
    p, m = map(list, zip(*experts, strict=True))
    assert_contains(
        log_empirical_error_interval(p, m, "high_confidence", effort=1 / 1024),
        *(oracle.empirical_error(p, m, "high_confidence", ties) for ties in ("split", "error")),
    )


def test_the_bracket_is_narrow_under_a_lopsided_prior():
    prior, m = ([2.3, 0.6, 5.1], [1, 0.9, 3]), [4, 3, 4]
    interval = log_prior_error_interval(*prior, m, "bayes", effort=1 / 16)
    assert_contains(interval, *[oracle.prior_error(*prior, m, "bayes")] * 2)
    assert float(interval.upper) - float(interval.lower) < 0.01


def test_the_bracket_follows_an_error_that_underflows():
    # After one trial the low-confidence rule is a majority of experts right p² + q² of the time.
    n, p = 601, 0.99
    truth = logsumexp(binom.logpmf(np.arange(n // 2 + 1), n, p**2 + (1 - p) ** 2))
    interval = log_empirical_error_interval([p] * n, 1, "low_confidence", effort=1 / 8)
    lower, upper = map(float, interval)
    assert truth - 0.1 < lower <= truth <= upper < truth + 0.1 < -750


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: log_empirical_error_interval([0.6], 3, "bayes", effort=128), "effort must be"),
        (lambda: log_prior_error_interval([1] * 100, 1, 10**6, "bayes"), "simulate_prior_error"),
        (lambda: adaptive_error([0.6] * 4, 100, 0.5), "profiles"),
        (lambda: adaptive_error([0.6], 4, 0), "delta is 0"),
        (lambda: adaptive_weights([5], 4, 0.5), "k = 5"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def is_confident(k, m, delta):
    if any(b > 0 and a in (0, b) for a, b in zip(k, m, strict=True)):
        return True
    phi = sum((a / b - 0.5) * math.log(a / (b - a)) for a, b in zip(k, m, strict=True) if b)
    return math.exp(-phi / 2) <= delta / 2


@pytest.mark.parametrize(("m", "delta"), [([6, 8, 5], 1.2), ([7, 0, 12], 0.9), ([4, 4, 6], 1.7)])
def test_the_adaptive_agent_matches_fractions(m, delta):
    p, expected = [0.875, 0.75, 0.25], np.zeros(3, object)
    for k, chance, _ in oracle.profiles(list(map(oracle.binomial, p, m))):
        sure = is_confident(k, m, delta)
        rule = "high_confidence" if sure else "low_confidence"
        wrong = chance * oracle.profile_error(p, k, m, rule, "split")
        expected += [sure * chance, sure * wrong, wrong]
    assert 0 < expected[1] < expected[2]
    assert_allclose(adaptive_error(p, m, delta), expected.astype(float), rtol=1e-11)


def test_the_adaptive_agent_falls_back_on_low_confidence():
    weights, confident = adaptive_weights([[99, 98], [60, 45], [100, 50]], 100, 0.3)
    assert confident.tolist() == [True, False, True]
    assert_allclose(weights, [np.log([99, 49]), [0.1, -0.05], [np.inf, 0]], rtol=1e-12)


def test_a_list_follows_the_float_type_of_delta_or_the_tie_tolerance():
    p, single = [0.7, 0.8, 0.6], np.float32(0.1)
    for call in (
        lambda: adaptive_error(p, 3, single).error,
        lambda: empirical_error(p, 3, "bayes", tie_tolerance=single),
        lambda: prior_error(p, 1, 3, "bayes", tie_tolerance=single),
    ):
        assert jax.eval_shape(call).dtype == np.float32
