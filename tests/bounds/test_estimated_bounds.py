import functools
import math

import numpy as np
from numpy.testing import assert_allclose

from tests.voting.estimated import record_oracle as oracle
from wvjax.bounds import bayesian, frequentist

close = functools.partial(assert_allclose, rtol=1e-12, atol=0)
P = [0.9, 0.2]
PHI = 0.4 * math.log(9) + 0.3 * math.log(4)


def test_closed_forms_are_the_printed_ones():
    close(frequentist.low_confidence_upper(P), math.exp(-4 * 0.25**2))
    close(frequentist.lemma_9_accuracy(0.75), 0.25)
    close(frequentist.lemma_8_upper(P, [100, 900], 0.5), 4 * math.exp(-0.25 * 90 / 3))
    close(frequentist.corollary_10_upper(P, 1000, 0.75), 8 * math.exp(-100 / 48))
    close(frequentist.theorem_11_trials(P, 0.75, 0.1), 48 * math.log(80) / np.array([0.1, 0.2]))
    bound = 0.1 + math.exp(-((2 * PHI - 1.5) ** 2) / (8 * PHI))
    close(frequentist.theorem_11_upper(P, [0.75, 4], 0.1), [bound, 1.1])
    close(frequentist.theorem_13_delta([[100, 25], [0, 4]]), [0.3, math.inf])
    close(frequentist.remark_15_delta([[100, 100], [0, 4]]), [2 * (1 - 0.95**2), 2])


def test_the_trials_needed_keep_the_promise_and_are_nearly_the_fewest():
    p, phi = [0.9] * 10, 4 * math.log(9)
    m, epsilon, delta = map(np.asarray, frequentist.trials_needed(p, [0.05, 0.01]))

    def bound(epsilon, delta):
        return delta + np.exp(-((2 * phi - 10 * epsilon) ** 2) / (8 * phi))

    def trials(epsilon, delta):
        return 30 * np.log(40 / delta) / ((np.sqrt(4 * epsilon + 1) - 1) / 4) ** 2

    assert bound(epsilon[0], delta[0]) <= 0.05
    assert trials(epsilon[0], delta[0]) <= m[0, 0]
    tried = np.meshgrid(np.linspace(0.01, 1, 1000), np.geomspace(1e-5, 0.05, 300))
    assert m[0, 0] <= 1.001 * trials(*tried)[bound(*tried) <= 0.05].min()
    # exp(−Φ/2) is 0.0123, and the theorem promises nothing below that.
    assert np.isinf(m[1]).all()


def test_the_bayes_bounds_are_their_sums_and_hold_the_error():
    alpha, beta, m = [2, 0.5, 5], [1, 0.5, 3], [4, 0, 3]
    product, variance = 0.5, 0
    for law in map(oracle.beta_binomial, alpha, beta, m):
        chance, mean = np.array(law, float).T
        tilted = chance * 2 * np.sqrt(mean * (1 - mean))
        product *= tilted.sum()
        variance += np.average(np.log(mean / (1 - mean)) ** 2, weights=tilted)
    lower = product * math.exp(-math.sqrt(variance) / 2)
    close(bayesian.bayes_error_upper(alpha, beta, m), product)
    close(bayesian.bayes_error_lower(alpha, beta, m, log=True), math.log(lower))
    assert lower < oracle.prior_error(alpha, beta, m, "bayes") < product
