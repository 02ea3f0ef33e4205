"""Limits, excluded poles, roots that touch 0, and the domains that are not boxes."""

import math

import jax.numpy as jnp
import pytest
from jax.scipy.special import betainc, digamma, entr, erfc, gammaln, rel_entr, xlogy

from wvjax import AtMost, Integer, Real, Simplex, Vector, claim
from wvjax.engine.certify.covering import Limits
from wvjax.engine.certify.maxima import bound_maximum
from wvjax.engine.certify.prover import Prover, Scope
from wvjax.engine.intervals import operations

UNIT, INSIDE, AROUND = Real(0, 1), Real(0, 1, open="both"), Real(-1, 2)
TOL = 1e-4


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def covered(function, *domains, tol=TOL):
    """The covering alone, with no scan before it."""
    names = function.__code__.co_varnames[: len(domains)]
    stated = claim(**dict(zip(names, domains, strict=True)))(function)
    return Prover(stated, Scope(), tol, Limits(boxes=20_000)).prove(progress=False)


# In each of these lhs − rhs comes as near to 0 as one likes, and never exceeds it.
SHARP = {
    "entr": (lambda x: (4 * x * (1 - x) * math.log(2), entr(x) + entr(1 - x)), UNIT),
    "xlogy": (lambda x: (xlogy(x, x / 2), xlogy(x, 1 - x / 2)), UNIT),
    "rel_entr": (lambda x: (2 * (x - 0.25) ** 2, kl(x, 0.25)), UNIT),
    "root of kl": (lambda p, q: (jnp.abs(p - q), jnp.sqrt(1 - jnp.exp(-kl(p, q)))), UNIT, INSIDE),
    "kl as typed": (
        lambda p: (0, jnp.sqrt(p * jnp.log(p / 0.5) + (1 - p) * jnp.log((1 - p) / 0.5))),
        INSIDE,
    ),
    "root of a product": (lambda x: (jnp.sqrt(x - x**2), 0.5), UNIT),
    "root of a square": (lambda x: (jnp.sqrt(1 - 4 * x * (1 - x)), 1), UNIT),
    "root past a tangent": (lambda x: (jnp.sqrt(2 * (x - jnp.log1p(x))), x), UNIT),
    "limit": (lambda x: (jnp.exp(x / (x - 1)), 1 - x), Real(0, 1, open="upper")),
    "0 × ∞": (lambda x: (x**2 * jnp.log(1 / x), x), INSIDE),
    "0/0": (lambda x: (jnp.log1p(x) / x, 1), INSIDE),
    "0/0 twice": (lambda x: (0.5, (jnp.exp(x) - 1 - x) / x**2), INSIDE),
    "excluded 0/0": (lambda x: AtMost(jnp.sin(x) / x, 1, given=x != 0), AROUND),
    "excluded pole": (lambda x: AtMost(2, x**2 + 1 / x**2, given=x != 0), AROUND),
    "edge": (lambda a, b: AtMost(jnp.exp(a), jnp.exp(b), given=a < b), UNIT, UNIT),
    "root on an edge": (lambda a, b: AtMost(b - a, jnp.sqrt(b - a), given=a < b), UNIT, UNIT),
    "0/0 on an edge": (
        lambda a, b: AtMost((b - a) / (jnp.log(b) - jnp.log(a)), (a + b) / 2, given=a < b),
        *[Real(1, 1.25)] * 2,
    ),
    "step at an open end": (lambda x: (jnp.floor(x), 0), INSIDE),
    "gammaln": (lambda x: (gammaln(x + 1), 0), UNIT),
    "erfc": (lambda x: (erfc(x) * jnp.exp(x * x) * (1 + x), 1), Real(0, 8)),
    "binomial tail": (
        lambda n, p: AtMost(0.25, betainc(k := jnp.ceil(n * p), n - k + 1, p), given=n * p > 1),
        Integer(2, 9),
        INSIDE,
    ),
    "sort": (lambda v: (jnp.sort(v)[0], v.mean()), Vector(UNIT, 2)),
    "simplex": (lambda p: (entr(p).sum(), math.log(2)), Simplex(2)),
    "order": (lambda v: (v[0] ** 2, v[1] ** 2), Vector(UNIT, 2, ordered=True)),
    "infinite end": (lambda x: (jnp.exp(-x * x), 1 / (1 + x * x)), Real(-math.inf, math.inf)),
    "infinite count": (lambda n: (1 / n, 1), Integer(1, math.inf)),
    "integers": (lambda n: (digamma(n + 1.0) - digamma(n * 1.0), 1 / n), Integer(1, 20)),
}


@pytest.mark.parametrize("name", SHARP)
def test_a_sharp_claim_closes_with_a_true_bound(name):
    outcome = covered(*SHARP[name])
    assert (outcome.reason, outcome.left_out) == ("", ())
    assert 0 <= outcome.upper <= TOL


@pytest.mark.parametrize(
    ("function", "domain", "cause"),
    [
        (lambda x: (jnp.exp(x / (x - 1)), 1), UNIT, "divisor"),
        (lambda x: AtMost(jnp.sin(x) / x, 1, given=x != 0.5), AROUND, "divisor"),
        (lambda x: (jnp.sqrt(x - x**2 - 2.0**-50), 1), UNIT, "square root"),
        (lambda x: (jnp.sqrt(rel_entr(x, 0.5)), 1), UNIT, "square root"),
        (lambda x: (jnp.log(x) - jnp.log(x), 1), UNIT, "∞ − ∞"),
        (lambda x: (x * x, jnp.exp(x)), Real(0, math.inf), "infinite end of x: `prove`"),
        (lambda n: (1 / (n - 3), 1), Integer(1, 9), "pole, or a value that may be NaN, at n = 3"),
    ],
)
def test_a_value_that_may_be_nan_is_never_passed(function, domain, cause):
    assert cause in covered(function, domain).reason


@pytest.mark.parametrize(
    ("function", "domain"),
    [
        (lambda x: AtMost(2.0**-50 / x, 1, given=x != 0), AROUND),
        (lambda x: ((jnp.sin(x) + 2.0**-50) / x, 2), INSIDE),
        # The hypothesis is true of a NaN, so it does not say that x > 1.
        (lambda x: AtMost(0, x, given=~(jnp.log(x) <= 0)), AROUND),
        (lambda x: (jnp.log(x), 200), Real(1, math.inf)),
        (lambda p: (p[1], 0.999), Simplex(2)),
        (lambda n: (digamma(n * 1.0), 2.9), Integer(1, 20)),
    ],
)
def test_a_false_claim_is_not_covered(function, domain):
    outcome = covered(function, domain)
    assert outcome.reason
    assert outcome.upper > TOL or outcome.left_out


def test_a_crease_in_one_branch_does_not_hide_the_other():
    def sides(p, q):
        spike = jnp.maximum(0, 2 - 1e4 * (jnp.abs(p - 0.2) + jnp.abs(q - 0.7)))
        return jnp.where(p > q, jnp.sqrt(p - q), spike), 1

    assert covered(sides, UNIT, UNIT).witness == pytest.approx({"p": 0.2, "q": 0.7}, abs=1e-4)


def test_every_integer_point_is_judged():
    for place in ((-2, 5), (1, 5), (0, 6), (1, 7)):
        outcome = covered(
            lambda j, k, at=place: ((j == at[0]) * (k == at[1]), 0.5), Integer(-2, 1), Integer(5, 7)
        )
        assert outcome.witness == dict(zip("jk", place, strict=True))


def test_an_end_that_is_no_float_is_covered_and_not_overstepped():
    domain = Real(2**60 + 1, 2**61)
    outcome = covered(lambda x: (1, x - 2.0**60), domain)
    assert outcome.witness is None
    assert "just outside a rounded end" in outcome.reason
    assert covered(lambda x: (2, x - 2.0**60), domain).reason


def test_a_misread_operation_is_caught_by_floats(monkeypatch):
    monkeypatch.setattr(operations.Operations, "_minimum", lambda self, a, b: a)
    outcome = covered(lambda x: (0.25, jnp.minimum(0.5, x)), UNIT)
    assert outcome.reason.startswith("at x = ")
    assert "rounding cannot explain" in outcome.reason


def test_cancellation_in_floats_is_not_taken_for_a_misreading():
    assert (
        covered(lambda x: (jnp.log(x + 2.0**60) * 0 + (x + 2.0**60) - 2.0**60, 1), UNIT).upper
        <= TOL
    )


def test_a_maximum_is_bounded_or_a_greater_value_is_shown():
    objective = claim(x=UNIT)(lambda x: (x * (1 - x), 0.0))
    assert 0.25 <= bound_maximum(objective, 0.25, 1e-6).upper <= 0.25 + 1e-6
    too_low = bound_maximum(objective, 0.2, 1e-6)
    assert too_low.upper >= 0.25
    assert "the function is at least" in too_low.reason
    assert too_low.point["x"] * (1 - too_low.point["x"]) > 0.2
