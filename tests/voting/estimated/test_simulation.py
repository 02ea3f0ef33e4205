import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.voting.estimated import record_oracle as oracle
from wvjax.voting.estimated.errors import empirical_error
from wvjax.voting.estimated.simulation import (
    clopper_pearson,
    simulate_empirical_error,
    simulate_prior_error,
)

P, M = [0.9, 0.7, 0.6], [4, 2, 3]
# Two chunks, the second with one run to spare.
OPTIONS = {"runs": 50_001, "confidence": 0.999}


@pytest.mark.parametrize("ties", ["split", "error"])
@pytest.mark.parametrize("rule", ["low_confidence", "high_confidence", "bayes"])
def test_intervals_cover_the_exact_errors(rule, ties):
    fixed = simulate_empirical_error(P, M, rule, ties=ties, **OPTIONS)
    assert fixed.lower < float(oracle.empirical_error(P, M, rule, ties)) < fixed.upper
    prior = [2, 0.5, 5], [1, 0.5, 3]
    drawn = simulate_prior_error(*prior, M, rule, ties=ties, **OPTIONS)
    assert drawn.lower < float(oracle.prior_error(*prior, M, rule, ties)) < drawn.upper
    assert drawn.upper - drawn.lower < 0.015


def test_a_batch_agrees_with_the_convolution_and_repeats():
    m = [[1], [4]]
    first, again, other = (
        simulate_empirical_error(P, m, "bayes", seed=seed, **OPTIONS) for seed in (1, 1, 2)
    )
    exact = np.array([empirical_error(P, row, "bayes") for row in m])
    assert (first.lower < exact).all()
    assert (exact < first.upper).all()
    assert first.value.tolist() == again.value.tolist() != other.value.tolist()


@pytest.mark.parametrize("mistakes", [0, 7, 50])
def test_the_interval_is_clopper_and_pearsons(mistakes):
    expected = stats.binomtest(mistakes, 50).proportion_ci(0.9, "exact")
    assert_allclose(clopper_pearson(np.array(mistakes), 50, 0.9)[1:], expected, atol=1e-11)


@pytest.mark.parametrize(
    "option", [{"runs": 0}, {"runs": 1e5}, {"seed": -1}, {"confidence": 95}, {"ties": "coin"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must"):
        simulate_empirical_error(P, M, "bayes", **option)
