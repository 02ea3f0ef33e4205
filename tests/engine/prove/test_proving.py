"""What users write is read rightly, and proved."""

import dataclasses
import itertools
import math
import random
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flint import arb
from jax import lax
from jax.numpy import exp, log, sqrt
from jax.scipy import special

from benchmarks.inequalities import LINE, POSITIVE, TARGETS, UNIT, stated
from tests.engine.prove.proof_tools import goal_of, quick, search, theorems, values_of
from wvjax import AtMost, Committee, Each, Equal, Integer, Real, bounds, claim, prove
from wvjax.catalogue.registry import all_claims
from wvjax.checking import proving
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.prove.checker import display
from wvjax.engine.prove.reading.goals import read_claim
from wvjax.engine.prove.reading.hints import read_hints
from wvjax.numerics.kl import kl

CLOSED = Real(0, 1)


def everything(x, y):
    row = jnp.stack([x, y, 2.0])
    functions = [jnp.exp, jnp.expm1, jnp.exp2, jnp.tanh, jnp.sinh, jnp.cosh, jnp.arcsinh, jnp.cbrt]
    functions += [jnp.abs, jnp.sign, jnp.square, jax.nn.sigmoid, jax.nn.softplus, jax.nn.relu]
    functions += [special.erf, special.erfc, special.ndtr, jax.grad(special.erfc)]
    positive = [jnp.log, jnp.log1p, jnp.log2, jnp.sqrt, lax.rsqrt, jnp.arctanh, special.logit]
    values = [
        *(f(x) for f in functions),
        *(f(y) for f in [*positive, special.entr, lambda y: jnp.arccosh(1 + y)]),
        *(f(x, y) for f in (jnp.minimum, jnp.maximum, jnp.logaddexp, special.xlogy)),
        *(f(x, y) * 1.0 for f in (jnp.less, jnp.greater, jnp.less_equal, jnp.greater_equal)),
        *(jnp.where(f(x < 0, y < 0.5), x, -y) for f in (lax.eq, lax.ne, lax.bitwise_or)),
        lax.clamp(0.0, x, y),
        y**x / x**3,
        (2 * (x > 0).astype(int) - 1) * y,
        jnp.where(x == 0.25, x * y, jnp.where(x > y, 0 * x, 3 - x)),
        lax.cond(x > y, lambda: x, lambda: y * y),
        lax.switch((x > 0).astype(int) + (y > 0.5), [lambda: x, lambda: y, lambda: x * y]),
        jnp.polyval(jnp.array([1.0, -2.0, 1 / 3]), x),
        row @ jnp.arange(3.0) + row.max() + row[np.array([2, 0])].prod() + row.cumsum()[1],
        jax.grad(jax.grad(bounds.lemma_4_function))(y),
        kl(y, y / 2),
    ]
    return jnp.stack(values), 0


def test_what_is_read_has_the_value_that_jax_gives():
    goals = [reading.goal for reading in read_claim(stated("all", everything, Real(-2, 2), UNIT))]
    rng = random.Random(0)
    points = [(0.25, 0.25), (0.25, 0.5), *((rng.uniform(-2, 2), rng.random()) for _ in range(8))]
    in_jax = jax.jit(jax.vmap(lambda x, y: everything(x, y)[0]))(*np.array(points).T)
    for point, expected in zip(points, np.asarray(in_jax), strict=True):
        read = [float(values_of(g.nodes, [*map(arb, point)])[g.left]) for g in goals]
        np.testing.assert_allclose(read, expected, rtol=1e-9, atol=1e-12)


def test_the_printed_formula_has_the_value_of_the_nodes():
    def tree(depth):
        if not depth:
            return rng.choice(
                [["variable", 0], ["number", "-2/3"], ["number", "5/2"], ["number", "3"]]
            )
        operation = rng.choice(["add", "sub", "mul", "div", "neg", "pow"])
        nodes.append(tree(depth - 1))
        first = len(nodes) - 1
        nodes.append(["number", rng.choice(["2", "-1"])] if operation == "pow" else tree(depth - 1))
        return [operation, first] if operation == "neg" else [operation, first, len(nodes) - 1]

    goal = goal_of(lambda x: (x, 1), UNIT)
    for seed in range(200):
        rng, nodes = random.Random(seed), list(goal.nodes)
        nodes.append(tree(3))
        value = values_of(nodes, [arb(0.3)])[-1]
        text = display.statement(goal._replace(nodes=nodes, left=len(nodes) - 1), [], display.TEXT)
        source = text.split(" ≤ ")[0].replace("·", "*").replace("−", "-").replace("^", "**")
        if value.is_finite():
            assert eval(source, {"x": 0.3}) == pytest.approx(float(value), abs=1e-9), text


@pytest.mark.parametrize("name", ["lemma_4_concave", "log_cosh", "mills_birnbaum", "hoeffding_mgf"])
def test_targets(name):
    (theorem,) = theorems(TARGETS[name])
    assert theorem.steps


PROVED = {
    "entropy": (lambda p: (special.entr(p) + special.entr(1 - p), log(2.0)), CLOSED),
    "pinsker": (lambda p, q: (2 * (p - q) ** 2, kl(p, q)), CLOSED, CLOSED),
    "tight at 1/e": (lambda x: (-exp(-1.0), special.xlogy(x, x)), Real(0, math.inf)),
    "tight at √2": (lambda x: (2 * sqrt(2.0), x + 2 / x), POSITIVE),
    "a kink": (lambda x: (jnp.maximum(x, 0), jnp.logaddexp(x, 0)), LINE),
    "no exact crossing": (lambda x: (jnp.minimum(x, exp(-x)), 0.57), LINE),
    "one point": (lambda p, q: AtMost(p, q, given=p <= q), Real(0.5, 1), Real(0, 0.5)),
    "a hypothesis": (lambda x: AtMost(x * x, x, given=(x >= 0) & (exp(x) < 2 + x / 2)), LINE),
    "half angles": (lambda x: Equal(jnp.cosh(x), 1 + 2 * jnp.sinh(x / 2) ** 2), LINE),
    "odd erf": (lambda x: Equal(special.erfc(-x), 2 - special.erfc(x)), LINE),
    "within": (lambda x: Equal(exp(x), 1 + x, within=x * x), Real(-1, 1)),
    "slope of erfc": (lambda x: (jax.grad(special.erfc)(x), 0), LINE),
    "square roots": (lambda x, y: (sqrt(x + y), sqrt(x) + sqrt(y)), CLOSED, CLOSED),
    "a box with room": (lambda x, y: (x * exp(x * y) + log(1 + x + y), 5), CLOSED, CLOSED),
    "a fraction as an end": (lambda x: (3 * x, 1), Real(0, Fraction(1, 3))),
}


@pytest.mark.parametrize("name", PROVED)
def test_what_users_write(name):
    (theorem,) = theorems(stated("test", *PROVED[name]))
    assert not theorem.excluded
    assert not theorem.is_vacuous


@pytest.mark.parametrize("name", ["theorem_1_factor", "lemma_19", "bennett_improves_bernstein"])
def test_the_functions_that_we_ship_are_proved_with_nothing_excluded(name):
    shipped = all_claims()[name]
    domains = {**shipped.domains, **proving._SCOPES[name].ranges}
    found = list(theorems(dataclasses.replace(shipped, domains=domains)))
    assert found
    assert not any(theorem.excluded for theorem in found)


def test_the_default_claims_and_the_parts_that_they_leave_out_exist():
    assert set(proving._SCOPES) <= set(all_claims())
    for name, scope in proving._SCOPES.items():
        if scope.left_out:
            assert set(scope.left_out) < {r.part for r in read_claim(all_claims()[name])}


def test_the_record():
    @claim(x=Real(0, math.inf), n=Each(2, 3), points=64, attacks=0)
    def bernoulli(x, n):
        return {"<b>": (1 + n * x, (1 + x) ** n)}

    proof = prove(bernoulli, seconds=math.inf)
    assert proof
    assert proof.statement.splitlines()[2:] == [
        '"<b>, n = 3": 1 + 3·x ≤ (1 + x)^3',
        "  for all x ∈ [0, ∞)",
    ]
    assert r"{\left(1 + x\right)}^{3}" in proof._repr_latex_()
    assert r"\infty" in proof._repr_html_()
    assert "<b>" not in proof._repr_html_()
    assert "certificate" not in proof.to_dict()


def test_a_failure_names_the_piece_and_the_factor_and_points_to_certify():
    proof = quick(lambda x: (0, (x * exp(x) - 1) * (log(x) + x)), UNIT)
    assert proof.verdict == "undecided"
    assert "on the piece 0 < x < 1; the factor that would not close is " in proof.reason
    assert "`certify`" in proof.reason


def test_the_time_limit_ends_the_search(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr("wvjax.engine.prove.checker.algebra.time.monotonic", lambda: next(clock))
    proof = prove(dataclasses.replace(TARGETS["log_cosh"], points=64, attacks=0), seconds=400)
    assert proof.reason.startswith("time ran out on the piece −∞ < x < ∞; the factor")


@pytest.mark.parametrize(
    ("domains", "why"),
    [
        ({"x": Committee(2)}, "x is a vector"),
        ({"x": Integer(1, 9)}, "x is an Integer"),
        ({"x": UNIT, "y": UNIT, "z": UNIT}, "3 variables"),
    ],
)
def test_other_domains_are_refused_before_anything_is_traced(domains, why):
    proof = prove(claim(**domains)(lambda **_: pytest.fail("traced")))
    assert proof.verdict == "undecided"
    assert why in proof.reason


@pytest.mark.parametrize(
    ("function", "domain", "why"),
    [
        (lambda x: (jnp.floor(x), x), UNIT, "floor"),
        (lambda x: ((x > 0.5).astype(jnp.int8) * 100 * 2, 200), UNIT, "wrap round"),
        (lambda x: (x, 1), Real(0, math.log(2)), r"range of x.*jnp\.log\(2\.0\)"),
    ],
)
def test_what_cannot_be_read_is_named(function, domain, why):
    with pytest.raises(UndecidableError, match=why):
        goal_of(function, domain)


def test_a_hypothesis_that_nothing_meets_proves_nothing():
    proof = quick(lambda x: AtMost(1, x, given=exp(x) < x), UNIT)
    assert proof.verdict == "undecided"
    assert "no point meets" in proof.reason


def test_a_hint_finds_a_tight_point_that_the_search_cannot():
    def tangent(x):
        at = log(3.0) + sqrt(2.0)
        return exp(at) * (1 + x - at) + (x - at) ** 3 / 6 * exp(at), exp(x)

    goal = goal_of(tangent, LINE)
    assert not isinstance(search(goal, effort=10), dict)
    assert quick(tangent, LINE, hints=[0.5, lambda: log(3.0) + sqrt(2.0)])


def test_the_forms_of_a_hint():
    hints = read_hints({"t": [lambda p: 1 - p, 1 / math.e], "p": np.array([0.25])}, ["p", "t"])
    values = [float(values_of(hint.nodes, [arb(0.125)])[-1]) for hint in hints]
    assert values == pytest.approx([0.875, 1 / math.e, 0.25])
    for bad in ("half", {"z": 1}, lambda p, t: p, lambda p: jnp.sin(p), 0.8414709848078965):
        with pytest.raises(ValueError, match="hint"):
            read_hints(bad, ["p", "t"])


@pytest.mark.parametrize("seconds", [0, -1, math.nan, None, "9"])
def test_a_bad_time_limit(seconds):
    with pytest.raises(ValueError, match="seconds"):
        prove("footnote_6", seconds=seconds)
