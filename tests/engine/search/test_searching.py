import math
from fractions import Fraction

import jax.numpy as jnp
import pytest

from wvjax import Each, Integer, Real, Vector, gap
from wvjax.engine.claims.domains import Committee, Simplex
from wvjax.engine.search.searching import search

QUICK = {"starts": 8, "steps": 300, "points": 64}


def test_it_climbs_to_a_smooth_maximum_and_reports_the_path():
    def hill(x, k, top):
        return top - (jnp.log(x) - 1) ** 2 - (k - 2) ** 2

    domains = {"x": Real(0.01, 100, scale="log"), "k": Integer(0, 3), "top": Each(5)}
    found = search(hill, domains, **QUICK)
    assert found.confirmed
    assert found.point == {"x": pytest.approx(jnp.e, rel=1e-5), "k": 2, "top": 5}
    assert found.value == found.values[-1] == pytest.approx(5, abs=1e-10)
    assert found.path["x"][-1] == found.point["x"]
    assert len(found.path["x"]) == len(found.values) > 10
    assert found.values[0] < found.value


def test_the_value_is_never_the_stand_ins():
    found = search(
        lambda x: jnp.where(x < 0.6875, x, jnp.nan),
        {"x": Real(0, 1)},
        smooth=lambda x, temperature: 100 + x,
        **QUICK,
    )
    assert 0.6874 < found.value == found.point["x"] < 0.6875


def test_an_integer_does_not_wrap_round():
    found = search(lambda n: n**5, {"n": Integer(1, 10**6)}, **QUICK)
    assert (found.value, found.point, found.confirmed) == (1e30, {"n": 10**6}, True)
    assert found.path["n"].dtype == int


def test_a_maximum_that_balls_cannot_judge_is_not_passed_over():
    # Balls cannot sort e and e, though they can judge every point with no tie.
    found = search(lambda k: jnp.sort(jnp.exp(k))[0], {"k": Vector(Integer(0, 1), 2)}, **QUICK)
    assert (found.point, found.confirmed) == ({"k": [1, 1]}, False)
    assert found.value == pytest.approx(jnp.e, rel=1e-15)


def test_a_function_with_no_derivative_is_climbed():
    found = search(lambda x: -((jnp.nextafter(x, 2) - 0.3) ** 2), {"x": Real(0, 1)}, **QUICK)
    assert found.point["x"] == pytest.approx(0.3, abs=1e-5)


@pytest.mark.parametrize(("p", "q"), [(0.1, 0.9), (0.3, 0.7)])
def test_rounded_constants_do_not_make_a_maximum_out_of_noise(p, q):
    def ratio(t):
        return (jnp.log(q + p * jnp.exp(t)) - p * t) / t**2

    found = search(ratio, {"t": Real(-30, 30)}, **QUICK | {"points": 4096})
    assert found.confirmed
    # Kearns and Saul's constant, which is 0.0910239 at p = 0.1.
    assert found.value == pytest.approx((q - p) / (4 * math.log(q / p)), rel=1e-9)
    assert found.point["t"] == pytest.approx(2 * math.log(q / p), rel=1e-4)


def test_a_limit_that_rounding_hides_is_approached_from_below_and_not_confirmed():
    def ratio(t):
        return (jnp.log(0.9 + 0.1 * jnp.exp(t)) - 0.1 * t) / t**2

    found = search(ratio, {"t": Real(-30, 0)}, **QUICK)
    assert 0.045 - 1e-5 < found.value <= 0.045
    assert not found.confirmed


def test_a_maximum_of_zero_and_one_at_a_rounded_step_are_confirmed():
    zero = search(lambda x: -((x - 0.3) ** 2), {"x": Real(0, 1)}, **QUICK)
    assert (zero.value, zero.confirmed) == (pytest.approx(0, abs=1e-12), True)
    step = search(lambda x: jnp.where(x >= 0.1 + 0.2, -x, -1), {"x": Real(0.3, 1)}, **QUICK)
    assert (step.value, step.confirmed) == (pytest.approx(-0.3, abs=1e-12), True)


def test_it_stays_on_a_simplex_and_keeps_an_order():
    def hill(p, v):
        return p[0] * p[1] ** 2 - (v[0] - 0.75) ** 2 - (v[1] - 0.25) ** 2

    found = search(hill, {"p": Simplex(3), "v": Vector(Real(0, 1), 2, ordered=True)}, **QUICK)
    assert (found.value, found.confirmed) == (pytest.approx(4 / 27 - 1 / 8, abs=1e-7), True)
    assert sum(map(Fraction, found.point["p"])) == 1
    assert (found.path["v"][:, 0] <= found.path["v"][:, 1]).all()


def test_infinite_ranges_are_searched_far_from_their_ends():
    found = search(lambda x: x * jnp.exp(-x / 1024), {"x": Real(0, math.inf)}, **QUICK)
    assert (found.value, found.confirmed) == (pytest.approx(1024 / math.e, rel=1e-9), True)
    found = search(lambda n: jnp.log(n) - n / 98765, {"n": Integer(1, math.inf)}, **QUICK)
    assert (found.point, found.confirmed) == ({"n": 98765}, True)


def test_tol_gives_a_bracket_or_says_why_not():
    found = search(lambda x: x * (1 - x) ** 2, {"x": Real(0, 1)}, tol=1e-6, **QUICK)
    assert found.value - 1e-16 <= Fraction(4, 27) <= found.upper <= found.value + 1e-6
    assert (found.reason, "at most 0.14814" in repr(found)) == ("", True)
    pole = search(lambda x: 1 / (x - 0.3) ** 2, {"x": Real(0, 1)}, tol=1e-6, **QUICK)
    assert (pole.upper, "not proved" in repr(pole)) == (math.inf, True)
    with pytest.raises(ValueError, match="tol must be a finite number above 0"):
        search(lambda x: x, {"x": Real(0, 1)}, tol=0)


def test_a_peak_that_only_the_proof_meets_is_climbed_and_bracketed():
    def needle(x):
        return x / 2 + jnp.exp(-((1e6 * (x - 0.3141)) ** 2))

    assert search(needle, {"x": Real(0, 1)}, **QUICK).value == 0.5
    found = search(needle, {"x": Real(0, 1)}, tol=1e-6, **QUICK)
    assert (found.value, found.reason) == (pytest.approx(1 + 0.3141 / 2, abs=1e-10), "")
    assert found.value <= found.upper <= found.value + 1e-6


def test_a_faulty_stand_in_is_named():
    with pytest.raises(ValueError, match="smooth cannot be traced"):
        search(lambda x: x, {"x": Real(0, 1)}, smooth=lambda x, temperature: float(x), **QUICK)


def test_a_near_tie_does_not_pass_for_a_tie():
    # With the default tolerance floats give about ¼ wherever the two experts are nearly equal.
    found = search(
        lambda p: gap(p, ties="error"), {"p": Committee(2)}, starts=8, steps=1, points=512
    )
    assert (found.value, found.confirmed) == (0, True)


@pytest.mark.parametrize(
    ("function", "domains", "message"),
    [
        (lambda y: y, {"x": Real(0, 1)}, "must be a function of"),
        (lambda x: jnp.stack([x, x]), {"x": Real(0, 1)}, "one number"),
        (lambda x: x + 1j, {"x": Real(0, 1)}, "not complex"),
        (lambda x: x, {"x": (0, 1)}, "domains must map"),
        (lambda n: n**5 * jnp.ones(2)[n % 2], {"n": Integer(1, 10**6)}, "an integer overflows"),
        (lambda x: x * jnp.nan, {"x": Real(0, 1)}, "at every point"),
    ],
)
def test_bad_input_is_refused(function, domains, message):
    with pytest.raises(ValueError, match=message):
        search(function, domains, **QUICK)
