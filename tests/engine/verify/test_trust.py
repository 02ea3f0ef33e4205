"""What stands between a slip, in floats or in the interpreter, and a wrong or useless answer."""

import dataclasses
import json
import math
import pickle
from fractions import Fraction

import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special

import wvjax
from wvjax import AtMost, Committee, Equal, Integer, Real, Simplex, Vector, claim
from wvjax.engine.balls import operations
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.jaxprs.kinds import REAL
from wvjax.engine.verdicts import Verdicts, describe
from wvjax.engine.verify import verification
from wvjax.engine.verify.attack import attack
from wvjax.engine.verify.scan import Scorer
from wvjax.numerics import exact

UNIT, HALF_LINE = Real(0, 1), Real(0, math.inf)


def check(function, **keywords):
    return wvjax.verify(claim(**{"points": 512, **keywords})(function))


def test_a_result_is_true_only_if_its_claim_is():
    holds = check(lambda n: (n, 2), n=Integer(1, 2))
    verdicts = ["holds", "certified", "proved", "refuted", "undecided"]
    records = [dataclasses.replace(holds, verdict=verdict) for verdict in verdicts]
    assert list(map(bool, records)) == [True, True, True, False, False]
    assert Verdicts(records[:3])
    assert not Verdicts([holds, dataclasses.replace(holds, verdict="refuted", expected="refuted")])
    assert not Verdicts()


@pytest.mark.parametrize("bound", [0.5, 1.2])
def test_a_misread_function_neither_refutes_nor_passes(monkeypatch, bound):
    """The claim is true for the first bound and false for the second. Balls say the opposite."""
    misread = (lambda x: x * 0) if bound < 1 else (lambda x: x + 9)
    monkeypatch.setitem(operations.ELEMENTWISE[REAL], "cosh", np.frompyfunc(misread, 1, 1))
    result = check(lambda x: (bound, jnp.cosh(x)), x=UNIT)
    assert result.verdict == "undecided"
    assert "floats and balls differ by more than rounding at x = " in result.reason


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        (lambda x: (x + 3 * bool(exact.value), 2), "lhs is 1 in floats and 4 in balls"),
        (lambda x: (x, 2 + 1e-6 * bool(exact.value)), "rhs is 2 in floats and 2.000001 in balls"),
        (lambda x: AtMost(x, 2, given=x < 0.7 + bool(exact.value)), "false in floats"),
    ],
)
def test_an_exact_form_that_says_something_else_is_noticed(statement, what):
    result = check(statement, x=UNIT)
    assert result.verdict == "undecided"
    assert what in result.reason


def test_a_nan_in_floats_is_judged_again_in_balls(monkeypatch):
    def cancelled(bound):
        # The root's argument is x / 2⁶⁰ exactly, and below 0 at many floats.
        return lambda x: (jnp.sqrt(jnp.expm1(jnp.log1p(x)) - x + x * 2.0**-60), bound)

    result = check(cancelled(1), x=Real(1, 2))
    assert (result.verdict, result.unexamined) == ("holds", 0)
    assert check(lambda x: (jnp.exp(900 * x) / jnp.exp(899 * x), 2), x=Real(1, 2)).witness
    monkeypatch.setattr(verification, "_CONFIRMING", 10)
    assert (
        "more points than balls could judge"
        in check(cancelled(1), x=Real(1, 2), points=2**13).reason
    )


def test_the_attack_finishes_its_climb_at_every_seed():
    ends = [(-0.1, 0.4), (0.4, 1), (-0.7, -0.4), (-0.7, 0.4), (0.1, 0.2), (-0.1, 0.2), (-0.3, 1.1)]
    domains = dict(zip("abcdefgh", (Real(*pair) for pair in [*ends, (-1.1, -0.3)]), strict=True))

    @claim(**domains)
    def heart(a, b, c, d, e, f, g, h):
        """The heart dipole's minimum is −1.7434486."""
        first = a * f * (3 * g**2 - f**2) + c * g * (3 * f**2 - g**2)
        second = b * e * (3 * h**2 - e**2) + d * h * (3 * e**2 - h**2)
        return -1.7434, first + second - 0.9563453

    (case,) = split_into_cases(domains)
    scorer = Scorer(heart.trace(case), 1024)
    for seed in range(20):
        # These starts are harder than a scan's, which are the best of 131,072.
        starts = case.from_unit(np.random.default_rng(seed).random((16, 8)))
        reached = scorer.sides(attack(heart, case, scorer, starts, [seed]))[""]
        assert reached.rhs.min() == pytest.approx(-1.7434486, abs=2e-5)


def test_the_attack_follows_a_narrow_curved_valley():
    def rosenbrock(x):
        x = x * 1.37
        return 1e-7, (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    assert check(rosenbrock, x=Vector(Real(-2, 2), 4)).verdict == "refuted"


def test_a_name_does_not_change_a_result():
    first = claim(x=UNIT, points=64, attacks=0)(lambda x: (jnp.sin(5 * x), 2))
    one, other = wvjax.verify([first, dataclasses.replace(first, name="other")])
    assert one == dataclasses.replace(other, name=one.name)


def test_a_result_warns_of_very_few_points_unless_those_are_all():
    def narrow(x):
        return {"wide": (x, 2), "narrow": AtMost(x, 2, given=abs(x - 0.3) < 0.004)}

    (remark,) = check(narrow, x=UNIT).remarks
    assert remark.startswith("very few points met the hypothesis of part 'narrow'")
    assert not check(lambda n: AtMost(n, 9, given=n == 3), n=Integer(1, 400)).remarks


def test_a_proved_excess_is_on_the_record():
    result = check(lambda x: (jnp.log1p(x), x - x**2 / 2 + x**3 / 3.001), x=UNIT, points=2048)
    assert result.verdict == "holds"
    assert 0 < result.excess.point["x"] < 4.5e-4
    assert 0 < result.excess.excess < 1e-9
    assert json.loads(json.dumps(result.to_dict()))["excess"]["point"] == result.excess.point


def test_an_isolated_equality_is_not_the_tightest_point():
    result = check(lambda p: (jnp.where(p == 0.5, 1, p * (1 - p)), 1), p=UNIT)
    assert result.equal_at == {"p": 0.5}
    assert result.tightest.lhs == pytest.approx(0.25)
    touching = check(lambda p: (4 * p * (1 - p), 1), p=UNIT)
    assert (touching.tightest.point, touching.equal_at) == ({"p": 0.5}, None)


@pytest.mark.parametrize(
    ("rate", "sides"),
    [(-900, "lhs 3.70903e-391, rhs 1.36448e-391"), (900, "lhs 1.99218e+391, rhs 7.32881e+390")],
)
def test_sides_that_floats_cannot_hold_are_printed_from_their_balls(rate, sides):
    result = check(lambda n: (jnp.exp(rate * n + 1), jnp.exp(rate * n)), n=Integer(1, 1))
    assert result.details()[1] == sides


def test_a_result_plots_its_claim_and_keeps_it_to_itself():
    result = check(lambda x: (x * (1 - x), 0.2), x=UNIT)
    assert result.plot().axes[0].lines
    assert "_claim" not in result.to_dict() | dataclasses.asdict(result)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    with pytest.raises(ValueError, match="lost its claim"):
        copy.plot()


def test_a_witness_lies_exactly_on_its_simplex():
    result = check(lambda p: (special.entr(p).sum(), math.log(7) - 1e-6), p=Simplex(7))
    assert sum(map(Fraction, result.witness["p"])) == 1
    assert check(lambda p: Equal(p.sum(), 1), p=Simplex(7), rtol=0).verdict == "holds"


def test_the_judge_convicts_no_row_that_is_off_its_domain():
    false = claim(p=Simplex(2), v=Committee(2, ordered=True))(lambda p, v: (p[0] + v[0], -1))
    rows = np.array([[0.5, 0.75, 0, 1], [0.5, 0.5, 1, 0], [0.5, 0.5, 0, 1]])
    judgements = Judge(false, *split_into_cases(false.domains)).judge(rows, Budget(1e5))
    assert [j.standing for j in judgements] == [Standing.OUTSIDE] * 2 + [Standing.VIOLATES]


@pytest.mark.parametrize(
    ("statement", "domain", "verdict"),
    [
        (lambda x: (jnp.log(x), 600), Integer(1, math.inf), "refuted"),
        (lambda x: (x**2, 2**x), Integer(4, math.inf), "holds"),
        (lambda x: (x.prod() ** (1 / 3), x.mean()), Vector(HALF_LINE, 3), "holds"),
        # Past 10¹⁵⁴ this overflows even in balls.
        (lambda x: (jnp.exp(x * x) / jnp.exp(x * x + 1), 1), HALF_LINE, "holds"),
        (lambda x: (jnp.sqrt(1e20 - x), 1e11), HALF_LINE, "undecided"),
        # A term that underflows does not excuse another that has no value.
        (lambda x: (0, jnp.sqrt(1e9 - x) + jnp.exp(-x)), HALF_LINE, "undecided"),
        (lambda x: (0, (1e9 - x) ** 0.3 + jnp.exp(-x)), HALF_LINE, "undecided"),
        (
            lambda x: (jnp.where(x < 1, jnp.sqrt(1 - x), jnp.exp(x * x) / jnp.exp(x * x)), 1),
            HALF_LINE,
            "holds",
        ),
    ],
)
def test_claims_on_an_infinite_range(statement, domain, verdict):
    result = check(statement, x=domain)
    assert result.verdict == verdict, result
    if result.witness:
        assert math.log(result.witness["x"]) > 600
        assert type(result.witness["x"]) is int


def test_a_huge_whole_number_is_shown_in_full_only_where_it_must_be_exact():
    assert describe({"n": 2**200, "k": 123456}) == "n = 1.607e+60, k = 123456"
    assert describe({"n": 2**200}, exactly=True) == f"n = {2**200}"


def test_a_record_shows_its_whole_witness():
    result = check(
        lambda v, w, dtype: (v[15] * w[0], 1),
        v=Vector(Integer(10**9, 10**9 + 1), 16),
        w=wvjax.Each(np.array([1 + 2**-30])),
        dtype=wvjax.Each(np.float32),
        points=16,
    )
    for shown in (repr(result), result._repr_html_()):
        assert shown.count("100000000") == 16
        assert f"w = ({1 + 2**-30}), dtype = float32" in shown
    assert result.to_dict()["witness"]["dtype"] == "float32"


def test_a_witness_keeps_the_digits_of_arrays_inside_other_values():
    array = np.array([1 + 2**-30])
    shown = describe({"w": (array, 2.0), "d": {"a": array}}, exactly=True)
    assert shown == f"w = (({1 + 2**-30}), 2), d = {{'a': ({1 + 2**-30})}}"
