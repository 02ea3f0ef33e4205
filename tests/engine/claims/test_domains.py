import math
from fractions import Fraction

import jax.numpy as jnp
import numpy as np
import pytest

from wvjax import Committee, Each, Integer, Real, Vector, claim
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.sampling import sample


def draw(count, **domains):
    (case,) = split_into_cases(domains)
    return np.concatenate(list(sample(case, count, [0])))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(1, 0), "lo < hi"),
        (lambda: Real(0, math.inf), "finite ends"),
        (lambda: Real("0", 1), "two numbers"),
        (lambda: Real(0, 1, open=True), "open must be one of"),
        (lambda: Real(0, 1, scale="log"), "lo > 0"),
        (lambda: Real(0, 2, scale="logit"), r"ends in \[0, 1\]"),
        (lambda: Integer(1, 2.5), "whole ends"),
        (lambda: Integer(0, 9, scale="log"), "lo ≥ 1"),
        (Each, "at least one value"),
        (lambda: Vector(Real(0, 1)), "either a length"),
        (lambda: Committee(range(3)), "at least 1"),
        (lambda: Committee(3, 0, 1.2), r"lie in \[0, 1\]"),
        (lambda: claim(x=(0, 1)), "neither a domain"),
        (lambda: claim(x=Real(0, 1))(lambda y: 0), r"must be a function of \(x\)"),
        (lambda: claim(x=Real(0, 1), expect="false")(lambda x: 0), "expect must be"),
        (lambda: claim(x=Real(0, 1), smooth=lambda x: 0)(lambda x: 0), "x, temperature"),
        (lambda: claim(w=Vector(Real(0, 1), like="p"))(lambda w: 0), "length from 'p'"),
    ],
)
def test_a_bad_definition_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_cases_cover_every_size_and_static_value_smallest_first():
    cases = split_into_cases(
        {"w": Vector(Integer(0, 3), like="p"), "p": Committee([3, 1]), "rule": Each("a", "b")}
    )
    assert [case.dimension for case in cases] == [2, 2, 6, 6]
    assert cases[1].point(np.array([2.0, 0.5])) == {"rule": "b", "w": [2], "p": [0.5]}


@pytest.mark.parametrize(
    ("domain", "inside"),
    [
        (Real(0, 1, open="both"), lambda x: 0 < x < 1),
        (Real(0.1, 0.3), lambda x: Fraction(1, 10) <= x <= Fraction(3, 10)),
        (Real(-2, 0, open="upper"), lambda x: -2 <= x < 0),
        (Real(1e-300, 1e300, scale="log"), lambda x: Fraction(1, 10**300) <= x <= 10**300),
        (Real(0, 1, open="upper", scale="logit"), lambda x: 0 <= x < 1),
        (Integer(3, 10**12, scale="log"), lambda x: x.denominator == 1 and 3 <= x <= 10**12),
    ],
)
def test_points_are_distinct_inside_the_domain_and_reach_its_ends(domain, inside):
    rows = draw(2048, x=Vector(domain, 2))
    assert len(np.unique(rows, axis=0)) == len(rows) > 1500
    assert all(inside(Fraction(x)) for x in rows.ravel())
    assert (rows.min(), rows.max()) == domain.ends


def test_scales_spread_the_points():
    assert 0.2 < (draw(1024, x=Real(1e-12, 1, scale="log")) < 1e-6).mean() < 0.6
    assert 0.1 < (draw(1024, x=Real(0, 1, scale="logit")) > 1 - 1e-8).mean() < 0.4


def test_a_small_whole_domain_is_listed_in_full():
    rows = draw(100, a=Integer(-1, 1), b=Integer(2, 5))
    assert rows.tolist() == [[a, b] for a in (-1, 0, 1) for b in (2, 3, 4, 5)]


def test_the_first_points_include_ties_and_near_certainty():
    edge = draw(4096, p=Committee(3)) - 0.5
    distinct = (edge != 0).all(axis=1) & (edge[:, 1] != edge[:, 2])
    assert (distinct & (edge[:, 0] == edge[:, 1] + edge[:, 2])).any()
    assert ((edge > 0.5 - 1e-12) & (edge < 0.5)).any()


def test_an_end_may_be_computed_in_jax():
    assert Real(0, jnp.asarray(0.5)) == Real(0, 0.5)
    assert Integer(0, jnp.asarray(3)) == Integer(0, 3)
