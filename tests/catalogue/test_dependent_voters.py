import mpmath
import pytest

from wvjax import verify
from wvjax.catalogue import pac_bayes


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
