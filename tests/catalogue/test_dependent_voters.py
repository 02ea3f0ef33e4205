import dataclasses

import mpmath
import pytest

from tests.claim_tools import tightened
from wvjax import verify
from wvjax.catalogue import dependent_voters, pac_bayes


@pytest.mark.parametrize(
    ("claim", "part"),
    [
        (dependent_voters.first_order, None),
        (dependent_voters.tandem, None),
        (dependent_voters.c_bound, "inequality"),
        (dependent_voters.mu_tandem, "inequality"),
        (dependent_voters.chebyshev_cantelli, "inequality"),
        (pac_bayes.pac_bayes_kl, "moment"),
        (pac_bayes.pac_bayes_bennett, "moment"),
        (pac_bayes.bennett_improves_bernstein, "factor"),
    ],
    ids=str,
)
def test_a_sharp_inequality_fails_when_tightened(claim, part):
    assert verify(tightened(claim, part)).verdict == "refuted"


@pytest.mark.parametrize("claim", [pac_bayes.pac_bayes_kl, pac_bayes.pac_bayes_bennett], ids=str)
def test_coverage_is_not_sharp_but_a_tenth_of_delta_is_too_little(claim):
    def bolder(**point):
        failure, delta = claim(**point)["coverage"]
        return failure, delta / 10

    assert verify(dataclasses.replace(claim, function=bolder, points=2**10)).verdict == "refuted"


@mpmath.workdps(60)
def bennett_failure(p, n, gamma, b, delta):
    p, gamma, b, delta = map(mpmath.mpf, (p, gamma, b, delta))
    phi = mpmath.exp(gamma * b) - gamma * b - 1
    margin = phi / (gamma * b**2) * p * (1 - p) - mpmath.log(delta) / (gamma * n)
    failing = [k for k in range(n + 1) if -p > -mpmath.mpf(k) / n + margin]
    return sum(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in failing)


def test_the_witness_against_bennett_as_printed_in_sixty_digits():
    result = verify(pac_bayes.bennett_as_printed)
    assert result.verdict == "refuted"
    failure, delta = bennett_failure(**result.witness), result.witness["delta"]
    assert result.tightest.lhs == pytest.approx(float(failure), rel=1e-12)
    assert failure > delta >= bennett_failure(**{**result.witness, "b": 1})
