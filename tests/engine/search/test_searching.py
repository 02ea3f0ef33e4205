import jax.numpy as jnp
import pytest

from wvjax import Each, Integer, Real, Vector, gap
from wvjax.engine.claims.domains import Committee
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
