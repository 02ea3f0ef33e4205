"""Nothing false is proved, even by a search that is blind to the violation."""

import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import pytest
from flint import arb, ctx
from jax.numpy import cosh, exp, log, sqrt

from benchmarks.inequalities import (
    LINE,
    POSITIVE,
    UNIT,
    curvature,
    entropy,
    kl,
    lemma_4,
    lemma_19,
    log_mgf,
    logit,
    mills,
    stated,
)
from tests.engine.prove.proof_tools import (
    certificate_of,
    goal_of,
    quick,
    replay,
    search,
    theorems,
    values_of,
)
from wvjax import AtMost, Equal, Real
from wvjax.engine.prove import proving
from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.prove.reading.constants import complaint
from wvjax.engine.prove.reading.goals import read_claim
from wvjax.engine.prove.search import covering, samples
from wvjax.engine.prove.search.attempts import Failure

E = 1e-12
NEAR_HALF = "0.500000001"


def up(value):
    return value + E * value


# The two sides, the ranges, and a point where the first side is the greater.
FALSE = {
    "lemma_4": (lambda x: (lemma_4(x) + E, 0.5), [UNIT], [NEAR_HALF]),
    "lemma_4_by_1e-60": (lambda x: (lemma_4(x) + 1e-60, 0.5), [UNIT], [f"0.5{'0' * 38}1"]),
    "lemma_4_concave": (lambda x: (curvature(lemma_4)(x) + E + 8 / 3, 0), [UNIT], [NEAR_HALF]),
    "lemma_19": (lambda x: (curvature(lemma_19)(x) + E, 0), [POSITIVE], ["1e10"]),
    "range": (lambda x: (-x - x**2, log(1 - x)), [Real(0, 0.683802623753)], ["0.6838026237529"]),
    "log_cosh": (lambda x: (up(log(cosh(x))), x**2 / 2), [LINE], ["1e-8"]),
    "log1p": (lambda x: (up(jnp.log1p(x)), x), [Real(-1, math.inf, open="both")], ["1e-13"]),
    "e_minus_2": (lambda x: ((exp(x) - x - 1) / x**2 + E, exp(1.0) - 2), [UNIT], ["0." + "9" * 14]),
    "topsoe": (lambda p: (up(4 * p * (1 - p) * log(2.0)), entropy(p)), [UNIT], [NEAR_HALF]),
    "topsoe_exponent": (
        lambda p: (entropy(p), log(2.0) * (4 * p * (1 - p)) ** up(1 / log(4.0))),
        [UNIT],
        [NEAR_HALF],
    ),
    "bennett": (
        lambda u: (u**2 / (2 + 2 * u / 3 - E * u), (1 + u) * log(1 + u) - u),
        [POSITIVE],
        ["1e-13"],
    ),
    "boppana": (
        lambda x: (up((1 + sqrt(5.0)) / 2 * x * entropy(x)), entropy(x**2)),
        [UNIT],
        ["0.6180339887499"],
    ),
    "theorem_1": (
        lambda p: (2 * sqrt(p * (1 - p)), exp(-up((p - 0.5) * logit(p) / 2))),
        [UNIT],
        [NEAR_HALF],
    ),
    "mills_far": (lambda x: (mills(x) + E, 1 / x), [POSITIVE], ["2e4"]),
    "sliver_log": (lambda x: (-log(1 - x), 1000), [UNIT], ["0." + "9" * 500]),
    "sliver_entropy": (lambda p: (entropy(p), 1000 * p * (1 - p) + 1000 * p), [UNIT], ["1e-1000"]),
    "sliver_power": (lambda p: (entropy(p), 1000 * p**0.9999), [UNIT], ["1e-1000"]),
    "sliver_pole": (lambda x: (1e-200 / x, 1 + x * log(x)), [UNIT], ["1e-201"]),
    "far_log": (lambda x: (log(log(x)), 1000), [Real(2, math.inf)], ["1e1" + "0" * 435]),
    "far_square": (lambda x: (1e-200 * x**2, 1 + x), [POSITIVE], ["1e201"]),
    "spike": (lambda x: (2 * exp(-1e40 * (x - 0.3) ** 2), 1), [UNIT], ["0.3"]),
    "hidden_pole": (lambda x: (1e-80 / (x - 0.3) ** 2, 1), [UNIT], [f"0.3{'0' * 48}1"]),
    "hoeffding": (lambda p, t: (up(log_mgf(p, t)), t**2 / 8), [UNIT, LINE], ["0.5", "1e-8"]),
    "pinsker": (lambda p, q: (up(2 * (p - q) ** 2), kl(p, q)), [UNIT, UNIT], ["0.5", NEAR_HALF]),
    "bretagnolle_huber": (
        lambda p, q: (up(jnp.abs(p - q)), sqrt(1 - exp(-kl(p, q)))),
        [UNIT, UNIT],
        ["0." + "9" * 30, "1e-15"],
    ),
    "kearns_saul": (
        lambda p, t: (up(log_mgf(p, t)), (2 * p - 1) / (4 * logit(p)) * t**2),
        [UNIT, LINE],
        ["0.25", "2.1972245773362"],
    ),
    "one_point": (lambda x: (jnp.where(x == 0.375, 9, x), 1), [UNIT], ["0.375"]),
    "closed_end": (lambda x: (jnp.where(x < 1, x, 9), 1), [Real(0, 1)], ["1"]),
    "corner": (
        lambda p, q: AtMost(p, 0.4, given=p <= q),
        [Real(0.5, 1), Real(0, 0.5)],
        ["0.5", "0.5"],
    ),
    "diagonal": (lambda p, q: (jnp.where(p == q, 2, p), 1), [UNIT, UNIT], ["0.5", "0.5"]),
    "narrow_branch": (
        lambda x: (jnp.where(jnp.abs(exp(x) - x - 1.5) < 1e-11, 2, x), 1),
        [UNIT],
        ["0.857676673945899"],
    ),
    "integers": (lambda x: (10**17 + 1, 10**17), [UNIT], ["0.5"]),
    "long_integers": (lambda x: (-(10**30), -(10**30) - 1), [UNIT], ["0.5"]),
    "long_fraction": (lambda x: AtMost(x, 1 - Fraction(1, 10**20)), [UNIT], ["0." + "9" * 21]),
    "tiny_fraction": (lambda x: {"a": Equal(Fraction(1, 10**400), 0)}, [UNIT], ["0.5"]),
    "identity": (lambda x: Equal(up(cosh(x) ** 2), 1 + jnp.sinh(x) ** 2), [UNIT], ["0.5"]),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_blind_search_proves_no_false_statement(name, monkeypatch):
    function, ranges, witness = FALSE[name]
    goal = goal_of(function, *ranges)
    with ctx.workprec(8000):
        values = values_of(goal.nodes, [arb(x) for x in witness])
        assert values[goal.given]
        assert values[goal.left] > values[goal.right]

    def dimly(f, point, honest=samples.value_at):
        value = honest(f, point)
        return arb(0) if value is not None and abs(value) < 1e-9 else value

    monkeypatch.setattr(samples, "value_at", dimly)
    monkeypatch.setattr(covering.Covering, "_accuse", lambda *_: False)
    assert isinstance(search(goal, effort=12), Failure)


@pytest.mark.parametrize("name", ["one_point", "closed_end", "corner", "diagonal", "narrow_branch"])
def test_the_checker_rejects_a_cover_that_ignores_a_violation(name, monkeypatch):
    function, ranges, _ = FALSE[name]
    goal = goal_of(function, *ranges)
    close = covering.Covering._close

    def carelessly(self, piece):
        if not piece.fixed and name != "narrow_branch":
            close(self, piece)

    monkeypatch.setattr(covering.Covering, "_close", carelessly)
    proof = search(goal)
    with pytest.raises(RefusedError, match="not proved"):
        replay(certificate_of(goal, proof))


def test_a_violation_too_shallow_for_verify_is_refuted():
    def taylor(x):
        return 1 + x + 0.500000001 * x**2, exp(x)

    proof = quick(taylor, Real(0, 1))
    assert proof.verdict == "refuted"
    assert 0 < proof.witness["x"] < 6e-9
    assert proof.certificate is None
    proof = quick(lambda p: (up(4 * p * (1 - p) * log(2.0)), entropy(p)), UNIT)
    assert (proof.verdict, proof.witness) == ("refuted", {"p": pytest.approx(0.5)})


@pytest.mark.parametrize(
    ("constant", "advice"),
    [
        (math.e, "jnp.exp(1.0)"),
        (math.e - 2, "jnp.exp(1.0) - 2"),
        (math.exp(21), "jnp.exp(21.0)"),
        (2 * math.pi, "2 * jnp.asarray(jnp.pi)"),
        (0.1 + 0.2, "write 0.3"),
    ],
)
def test_a_rounded_constant_is_not_read_as_another_number(constant, advice):
    failure = search(goal_of(lambda x: (x, x + constant), UNIT))
    assert failure.rounded == constant
    assert advice in complaint(constant)


def test_a_short_decimal_is_read_as_typed_and_not_in_binary():
    assert ["number", str(10**23)] in goal_of(lambda x: (x, 1e23), UNIT).nodes


def test_a_side_that_no_float_holds_is_proved_as_it_was_written():
    proof = quick(lambda x: (x, 1 + Fraction(1, 10**20)), UNIT)
    assert proof.verdict == "proved"
    assert proof.statement.startswith(f"x ≤ {10**20 + 1}/{10**20}\n")


def test_rounding_to_float32_is_not_the_identity():
    proof = quick(lambda x: (x.astype(jnp.float32) * 0, x), UNIT)
    assert proof.verdict == "undecided"
    assert "float32" in proof.reason


def test_a_derivative_is_said_to_be_that_of_jax_and_its_kink_is_named():
    proof = quick(lambda x: (curvature(lambda y: sqrt(y * y))(x), 0), Real(-1, 1))
    assert proof.excluded == ("x = 0",)
    assert "except, as undefined, at x = 0" in proof.statement
    assert "the formula that JAX gives" in repr(proof)


def test_a_wrong_custom_derivative_shows_in_the_statement():
    square = jax.custom_jvp(lambda x: x * x)
    square.defjvps(lambda change, value, x: -x * change)
    proof = quick(lambda x: (jax.grad(square)(x), 0), UNIT)
    assert proof.statement.startswith("−x ≤ 0")
    assert "custom rule" in proof.notes[0]


def test_a_point_where_jax_has_a_value_is_not_excluded_if_that_value_is_wrong():
    def jump(x):
        return exp(-1 / x**2) ** (x**2), 0.5

    assert not quick(jump, Real(-1, 1))
    (theorem,) = theorems(stated("jump", jump, Real(-1, 1)))
    assert list(theorem.excluded) == ["x = 0"]
    (reading,) = read_claim(stated("jump", jump, Real(-1, 1)))
    assert "at x = 0 a side divides by zero" in proving._doubt([reading], [theorem])


def test_a_side_that_is_undefined_on_a_whole_cell_is_not_excluded():
    for function in (lambda x: (log(x), 1), lambda x: (jnp.where(x < 0, 1 / (x - x), x), 1)):
        assert isinstance(search(goal_of(function, Real(-1, 1))), Failure)


def test_a_dict_keeps_its_sides_and_a_claim_is_proved_only_whole():
    proof = quick(lambda x: {"b": (x * x, x), "a": (jnp.sin(x), x)}, UNIT)
    assert (proof.verdict, proof.certificate) == ("undecided", None)
    (goal, _) = (
        r.goal for r in read_claim(stated("d", lambda x: {"b": (0, x), "a": (x, 2)}, UNIT))
    )
    assert (goal.label, goal.nodes[goal.right]) == ("a", ["number", "2"])
