import math
from fractions import Fraction

import jax
import numpy as np
import pytest

from wvjax import pacbayes


def test_the_oracle_bounds_against_fractions():
    g, t, mu = Fraction(3, 10), Fraction(1, 8), Fraction(-1, 5)
    half = Fraction(1, 2)
    c_bound = (t - g**2) / (Fraction(1, 4) - g + t)
    best = pacbayes.best_mu(g, t)
    for found, expected in [
        (pacbayes.first_order_bound(g), 2 * g),
        (pacbayes.tandem_bound(t), 4 * t),
        (pacbayes.c_bound(g, t), c_bound),
        (pacbayes.c_bound(Fraction(4, 5), Fraction(13, 20)), 1),
        (best, g - (t - g**2) / (half - g)),
        (pacbayes.mu_tandem_bound(g, t, float(best)), c_bound),
        (pacbayes.mu_tandem_bound(g, t, mu), (t - 2 * mu * g + mu**2) / (half - mu) ** 2),
        (pacbayes.chebyshev_cantelli(-1.0, 5.0, -2.0, threshold=3.0), Fraction(1, 5)),
    ]:
        assert found == pytest.approx(float(expected), rel=1e-14)


def test_the_inequalities_against_their_formulas():
    arguments, options = (0.2, 0.1, 1.5, 100), {"b": 2.0, "delta": 0.01}
    for gamma in (0.01, 0.5):
        rest = 0.2 + (1.5 + math.log(100)) / (100 * gamma)
        phi = math.expm1(2 * gamma) - 2 * gamma
        bennett = pacbayes.pac_bayes_bennett(*arguments, gamma=gamma, **options)
        bernstein = pacbayes.pac_bayes_bernstein(*arguments, gamma=gamma, **options)
        assert bennett == pytest.approx(rest + phi / (4 * gamma) * 0.1, rel=1e-14)
        assert bernstein == pytest.approx(rest + (math.e - 2) * gamma * 0.1, rel=1e-14)
    lower, upper = pacbayes.pac_bayes_kl([0, 0.2], [0, 1.5], 1000)
    assert (lower[0], upper[0]) == (0, pytest.approx(0.0071173082318838631, rel=1e-13))
    assert lower[1] < 0.2 < upper[1]
    for p in (float(lower[1]), float(upper[1])):
        divergence = 0.2 * math.log(0.2 / p) + 0.8 * math.log(0.8 / (1 - p))
        assert 1000 * divergence == pytest.approx(1.5 + math.log(40 * math.sqrt(1000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pacbayes.c_bound(0.1, 0.3), "between gibbs² and gibbs"),
        (lambda: pacbayes.mu_tandem_bound(0.8, 0.7, 0.6), "below ½"),
        (lambda: pacbayes.chebyshev_cantelli(0.3, 0.01, 0.0), "not the variance"),
        (lambda: pacbayes.chebyshev_cantelli(0.3, 0.1, 0.5), "mu is 0.5 and threshold is 0.5"),
        (lambda: pacbayes.best_mu(0.6, 0.4), "mean must be below"),
        (lambda: pacbayes.pac_bayes_bernstein(0.0, 1.0, 0.0, 9, gamma=2.0, b=1.0), "b ≤ 1"),
        (lambda: pacbayes.pac_bayes_kl(0.1, -1.0, 9), "divergence is -1"),
    ],
)
def test_a_broken_hypothesis_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_broken_hypothesis_is_nan_when_traced():
    value_and_slope = jax.jit(jax.value_and_grad(pacbayes.c_bound))
    assert np.isnan(value_and_slope(0.1, 0.3)).all()
    assert np.isfinite(value_and_slope(0.5, 0.25)).all()


def test_bennetts_factor_may_overflow_where_there_is_no_variance():
    found = pacbayes.pac_bayes_bennett(0.2, [0, 0.1], 0, 10, gamma=1000, b=1)
    assert found.tolist() == [pytest.approx(0.2 + math.log(20) / 10_000, rel=1e-14), math.inf]
