import itertools
import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wvjax import Committee, Each, Integer, Real, Vector, claim
from wvjax.engine.claims import sobol
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.domains import Simplex
from wvjax.engine.claims.sampling import rounded, sample


def draw(count, **domains):
    (case,) = split_into_cases(domains)
    return np.concatenate(list(sample(case, count, [0])))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(1, 0), "lo < hi"),
        (lambda: Real(0, 10**400), "use math.inf"),
        (lambda: Real(-1e308, 1e308), "floats can span"),
        (lambda: Real(0, math.nan), "lo < hi"),
        (lambda: Integer(math.inf, math.inf), "whole ends"),
        (Simplex, "a Simplex needs either a length"),
        (lambda: Committee(3, ordered="up"), "ordered must be"),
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
        (Real(2**60 + 1, 2**61), lambda x: 2**60 + 1 <= x <= 2**61),
        (Real(0, math.inf, open="lower"), lambda x: x > 0),
        (Real(-math.inf, -0.1), lambda x: x <= Fraction(-1, 10)),
        (Real(-3, math.inf), lambda x: x >= -3),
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


def on_simplex(row):
    return min(row) >= 0 and sum(map(Fraction, row)) == 1


@pytest.mark.parametrize("n", [2, 3, 7, 40])
def test_a_scan_of_a_simplex_stays_on_it_and_meets_its_vertices_faces_and_centre(n):
    rows = draw(2048, p=Simplex(n))
    assert all(map(on_simplex, rows))
    assert len(np.unique(rows, axis=0)) == len(rows)
    assert (rows == 1).any(axis=0).all()
    assert set((rows > 0).sum(axis=1)) >= set(range(1, min(n, 20) + 1))
    assert np.abs(rows - 1 / n).max(axis=1).min() < 1e-14


def test_a_simplex_of_one_entry_is_one_point():
    assert draw(256, p=Simplex(1)).tolist() == [[1]]


def test_climbing_and_rounding_stay_on_the_simplex_and_in_order():
    (case,) = split_into_cases({"p": Simplex(5), "v": Vector(Real(-1, 1), like="p", ordered=True)})
    unit = np.random.default_rng(0).random((50, 10)).round(1)
    unit[0] = 0
    traced = np.asarray(jax.jit(lambda unit: case.from_unit(unit, jnp))(unit))
    for rows in (case.from_unit(unit), traced, rounded(case, traced)):
        assert all(on_simplex(row[:5]) and list(row[5:]) == sorted(row[5:]) for row in rows)
        assert case.is_arranged(rows).all()
        assert (case.inside(rows) == rows).all()
    assert not case.is_arranged(unit).any()
    slope = jax.jit(jax.grad(lambda unit: case.from_unit(unit, jnp)[0]))(np.ones(10))
    assert slope[:5] == pytest.approx([4 / 25, *[-1 / 25] * 4])


def test_ordered_vectors_rise_and_may_tie():
    steps = np.diff(draw(1024, p=Committee(4, ordered=True)))
    assert steps.min() == 0 < np.median(steps)
    listed = draw(100, k=Vector(Integer(1, 3), 2, ordered=True))
    assert listed.tolist() == [[a, b] for a in (1, 2, 3) for b in range(a, 4)]


@pytest.mark.parametrize("domain", [Real(0, math.inf), Real(-math.inf, math.inf)])
def test_a_scan_of_an_infinite_range_reaches_every_order_of_magnitude(domain):
    x = draw(2**17, x=domain).ravel()
    assert np.isfinite(x).all()
    for side in (x[x > 0], -x[x < 0])[: 1 if domain.lo == 0 else 2]:
        assert set(np.floor(np.log10(side))) >= set(range(-307, 307))
    assert ((np.abs(x) > 1e-3) & (np.abs(x) < 1e3)).mean() > 0.5


def test_an_infinite_end_is_open():
    assert Real(-math.inf, 0).open == "lower"
    assert Real(0, math.inf, open="lower").open == "both"


def test_sobol_points_are_even_in_each_coordinate_and_in_pairs():
    blocks = sobol.blocks(12, 256, np.random.default_rng(0))
    points = np.concatenate([next(blocks) for _ in range(16)])
    assert (np.sort(np.floor(points * 4096), axis=0) == np.arange(4096)[:, None]).all()
    cells = np.floor(points * 4).astype(int)
    for a, b in itertools.combinations(cells.T, 2):
        assert (np.bincount(4 * a + b) == 256).all()


@pytest.mark.parametrize("count", [512, 3000, 2**16])
def test_a_scan_with_few_repeats_reaches_its_count_of_distinct_points(count):
    rows = draw(count, x=Vector(Integer(0, 2**40), 2), y=Vector(Real(0, 1), 30))
    assert len(np.unique(rows, axis=0)) == len(rows) >= 0.95 * count
    assert len(rows) <= 1.04 * 2 ** math.ceil(math.log2(count))
