"""Verdicts on claims whose truth is known, chosen to tempt the engine into the wrong one."""

import json
import math
import sys
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special

import wvjax
from wvjax import AtMost, Committee, Each, Equal, Integer, Real, Vector, claim
from wvjax.engine.verify import verification
from wvjax.numerics import enclosed

UNIT = Real(0, 1)


def check(function, **keywords):
    return wvjax.verify(claim(**{"points": 512, **keywords})(function))


def test_a_true_claim_holds_and_says_where_it_is_tightest():
    @claim(x=Real(0, 10), points=512)
    def line_above_log(x):
        return jnp.log(1 + x), x / 2 + jnp.log(2.0) - 0.499

    result = wvjax.verify(line_above_log)
    assert (result.name, result.verdict, result.witness) == ("line_above_log", "holds", None)
    assert 350 < result.points <= 512
    assert result.tightest.point["x"] == pytest.approx(1, abs=0.01)
    assert line_above_log(1.0)[0] == pytest.approx(math.log(2))
    assert "line_above_log" in result._repr_html_()


def test_tiny_sides_are_compared_relative_to_their_size():
    result = check(lambda x: (jnp.exp(-70 * x), jnp.exp(-77 * x)), x=Real(1, 2))
    assert result.verdict == "refuted"
    assert result.tightest.lhs == pytest.approx(math.exp(-70 * result.witness["x"]), rel=1e-14)


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_violation_hidden_by_underflow_or_overflow_is_found(sign):
    result = check(lambda x: (jnp.exp(sign * 900 * x + 1), jnp.exp(sign * 900 * x)), x=Real(1, 2))
    assert result.verdict == "refuted"


@pytest.mark.parametrize(
    "statement",
    [
        lambda x: Equal(jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1, 0),
        lambda x: (x * 0.1 * 3 - x * 0.3, 0),
    ],
)
def test_rounding_is_no_refutation(statement):
    result = check(statement, x=UNIT, points=128)
    assert (result.verdict, result.unexamined) == ("holds", 0)


def test_a_real_violation_among_many_false_ones_is_found():
    def identity_but_for_a_sliver(x):
        noise = jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1
        return Equal(noise + jnp.where(jnp.abs(x - 0.7) < 0.002, 1e-40, 0), 0)

    result = check(identity_but_for_a_sliver, x=UNIT, points=1024)
    assert result.verdict == "refuted"
    assert abs(result.witness["x"] - 0.7) < 0.002


def test_candidates_past_the_budget_are_reported_and_not_counted(monkeypatch):
    monkeypatch.setattr(verification, "_CONFIRMING", 1e4)
    monkeypatch.setattr(verification, "_AUDITING", 1e4)
    result = check(lambda x: Equal(jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1, 0), x=UNIT, points=4096)
    assert result.unexamined > 100
    assert result.points + result.unexamined <= 4096
    assert "not examined" in result.reason


def test_an_excess_within_rtol_is_reported():
    def slightly_false(x):
        return x * (1 + 2.0**-31), x

    result = check(slightly_false, x=Real(1, 2))
    assert result.verdict == "holds"
    assert "exceeds rhs by a relative 4.7e-10" in result.reason
    assert check(slightly_false, x=Real(1, 2), rtol=1e-10).verdict == "refuted"


def test_the_attack_finds_what_the_scan_cannot():
    centre = jnp.array([0.137, 0.911, 0.362, 0.709])
    result = check(lambda x: (1e-8, ((x - centre) ** 2).sum()), x=Vector(UNIT, 4))
    assert result.verdict == "refuted"
    assert result.witness["x"] == pytest.approx(centre.tolist(), abs=1e-4)


def test_the_attack_walks_up_to_a_hypothesis_and_through_a_loop():
    def doubled(x, y):
        twice = jax.lax.while_loop(lambda s: s[0] < 1, lambda s: (1, 2 * s[1]), (0, x))[1]
        return AtMost(twice, 1.23456, given=(x <= 0.6173) & (y > 0.5))

    result = check(doubled, x=UNIT, y=UNIT)
    assert result.verdict == "refuted"
    assert Fraction("0.61728") < result.witness["x"] <= Fraction("0.6173")


def test_a_smooth_stand_in_only_steers():
    def spike(x):
        return jnp.where(jnp.abs(x - 0.3141) < 1e-5, 1.0, 0.0), 0.5

    def toward(target):
        return lambda x, temperature: (2 - (x - target) ** 2, 0.5)

    assert check(spike, x=UNIT, smooth=toward(0.3141)).verdict == "refuted"
    assert check(spike, x=UNIT, smooth=toward(0.9)).verdict == "holds"


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (lambda x: (jnp.sqrt(x - 0.25), 2), "a side is NaN at x = 0"),
        (lambda x: AtMost(x, 2, given=x > 1), "no point met the hypotheses"),
        (lambda x: AtMost(0, 1, given=x + 1 == x + (1 + x * 2.0**-80) + 2.0**-80), "no point met"),
        (lambda x: (2 ** (70 * x).astype(int), 1e19), "use floats, as in 2.0**k"),
        (lambda x: {"a": (x, 2), "b": AtMost(x, 2, given=x < 0)}, "hypothesis of part 'b'"),
        (lambda x: (jax.lax.bessel_i0e(x), 0.5), "bessel_i0e is not supported"),
        (lambda x: (enclosed(x + 1, x - 1, x + 1), x), "neither prove nor disprove the statement"),
        (lambda x: (enclosed(x - 1, x - 1, x + 1), x), "neither prove nor disprove the statement"),
        (lambda x: AtMost(1, 0, given=jnp.exp(jnp.log(x + 2)) == x + 2), "the hypothesis"),
    ],
)
def test_doubt_is_never_a_pass(statement, reason):
    result = check(statement, x=UNIT, points=32)
    assert (result.verdict, result.witness) == ("undecided", None)
    assert reason in result.reason
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_tie_between_typed_decimals_is_not_settled_by_their_rounding():
    def tie_counts(p):
        return Equal(*(wvjax.error(p, w, ties="error") for w in ([0.1, 0.2, 0.3], [1, 2, 3])))

    assert check(tie_counts, p=Committee(3), points=16).verdict == "undecided"


def test_near_ties_are_not_confirmed():
    # The tolerance makes the gap 0.24 throughout; exactly, it is 0.
    def near_tie(p):
        return wvjax.gap(jnp.stack([p, p + 2.0**-45]), ties="error"), 1 / 16

    result = check(near_tie, p=Real(0.59375, 0.625), points=16)
    assert (result.verdict, result.unexamined) == ("holds", 0)


def test_whole_and_static_variables_are_covered_exactly():
    def bounded(n, power):
        return AtMost(n**power, 2 ** n.astype(float), given=n != 3)

    result = check(bounded, n=Integer(2, 40), power=Each(1, 2))
    assert (result.verdict, result.points) == ("holds", 2 * 38)
    result = check(bounded, n=Integer(9, 40), power=Each(3))
    assert result.witness == {"n": 9, "power": 3}


@pytest.mark.parametrize(
    ("statement", "size", "verdict"),
    [
        (lambda n: (n, 2**n), Integer(1, 100), "holds"),
        (lambda n: (2**n, 10**19), Integer(1, 100), "refuted"),
        # Only the last few wrap round, to negative numbers that pass.
        (lambda n: (n**4, 1e19), Integer(55_000, 56_300), "refuted"),
        (lambda n: (n**4 * jnp.ones(2)[n % 2], 1e19), Integer(55_000, 56_300), "undecided"),
    ],
)
def test_an_integer_that_wraps_round_passes_nothing(statement, size, verdict):
    result = check(statement, n=size, points=2048)
    assert result.verdict == verdict
    if result.witness:
        lhs, rhs = statement(**result.witness)
        assert type(lhs) is int
        assert lhs > rhs


def test_an_approximation_in_jax_refutes_nothing():
    result = check(lambda x: (special.expi(x), 0), x=Real(8, 9), points=16, attacks=0)
    assert result.verdict == "undecided"
    assert "only approximates expi" in result.reason


def test_a_shape_that_never_meets_the_hypotheses_is_named():
    result = check(lambda k: AtMost(k.sum(), 9, given=len(k) < 2), k=Vector(Integer(0, 1), [1, 2]))
    assert result.verdict == "holds"
    assert result.reason == "no point met the hypotheses in 1 of 2 shapes, such as len(k) = 2"


def test_the_tightest_place_is_not_zero_against_zero():
    result = check(lambda x: {"trivial": (0, 0), "real": (x * x / 2, x)}, x=UNIT)
    assert result.tightest.part == "real"
    assert 0 < result.tightest.lhs < result.tightest.rhs
    assert check(lambda x: (x * x / 2, x), x=UNIT).tightest.point == {"x": 1}
    # Against a side of 0 there is nothing better to show.
    assert check(lambda n: (-((n - 3) ** 2), 0), n=Integer(0, 9)).tightest.point == {"n": 3}


def test_a_wide_domain_is_scanned_near_its_open_end():
    assert check(lambda x: (Fraction(1, 2), x), x=Real(0, 1e20, open="lower")).verdict == "refuted"


def test_a_bare_decorator_is_refused():
    with pytest.raises(ValueError, match="by keyword"):
        claim(lambda x: (x, 1))


def test_a_claim_needs_no_variables():
    assert check(lambda: (jnp.exp(-70.0), jnp.exp(-77.0))).verdict == "refuted"


def test_any_static_value_can_be_written_as_json():
    result = check(lambda xp, table: (xp.exp(1.0), 2), xp=Each(jnp), table=Each({(1, 2): math.inf}))
    written = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert written["witness"] == written["tightest"]["point"]
    assert written["witness"] == {"xp": "jax.numpy", "table": {"(1, 2)": "inf"}}


def test_a_limit_must_shrink_at_its_rate():
    def limit(rate):
        return lambda n: Equal(n * jnp.log1p(1 / n), 1, within=1 / n**rate)

    size = Integer(1, 10**6, scale="log")
    assert check(limit(1.0), n=size).verdict == "holds"
    too_fast = check(limit(1.5), n=size)
    assert too_fast.verdict == "refuted"
    assert too_fast.tightest.within == pytest.approx(too_fast.witness["n"] ** -1.5)
    assert ", within " in repr(too_fast)


def test_a_shape_is_traced_twice_however_many_points_and_a_seed_repeats():
    lengths = []

    @claim(x=Vector(Integer(0, 10**6), [1, 2]), points=2**15)
    def mean_below_maximum(x):
        lengths.append(len(x))
        return x.mean(), x.max() + 1

    first = wvjax.verify(mean_below_maximum, seed=3)
    assert sorted(lengths) == [1, 1, 2, 2]  # Once for floats, and once for balls.
    again, _ = wvjax.verify([mean_below_maximum] * 2, seed=3)
    assert again == first
    assert wvjax.verify(mean_below_maximum, seed=4, effort=0.25).points < first.points / 3


def test_a_verdict_never_rests_on_float32():
    jax.config.update("jax_enable_x64", False)
    try:
        result = check(lambda x: (x + 2.0**-28, x), x=Real(1, 2), points=16)
    finally:
        jax.config.update("jax_enable_x64", True)
    assert result.verdict == "refuted"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x <= 1, r"return the pair \(lhs, rhs\)"),
        (lambda x: (math.log(x), x), r"jnp.log for math.log\n  test_verify.py, line \d+: \(lambda"),
        (lambda x: (np.log(x), x), "jnp.log for np.log"),
        (lambda x: (np.ones(2)[x.astype(int)], x), r"jnp.asarray\(table\)"),
        (lambda x: (x if x > 0 else -x, 1), r"jnp.where\(test, a, b\) for `if`"),
        (lambda x: (jnp.arange(x).sum(), 1), "the domain Each"),
        (lambda x: (jnp.ones(x.astype(int)).sum(), 1), "the domain Each"),
        (lambda x: (jnp.ones(9)[: x.astype(int)].sum(), 1), "the domain Each"),
        (lambda x: (float(x), 1), r"x.astype\(float\)"),
        (lambda x: {1: (x, -1), "1": (x, 2)}, "both called '1'"),
        (lambda x: AtMost(x, 1, given=x), "given must be true or false"),
        (lambda x: (jnp.zeros(0), x), "empty"),
        (lambda x: (jax.pure_callback(math.sin, x, x), 1), "cannot be compiled"),
        (lambda x: (jax.pure_callback(math.log, x, -x, vmap_method="sequential"), 1), "or run"),
        (lambda x: sys.exit(0), "SystemExit"),
        (lambda x: (x > 2, x > 3), "two truths"),
        (lambda x: (AtMost(x, 1), AtMost(0, x)), "AtMost where a number"),
        (lambda x: (x.nothing, 1), "AttributeError"),
    ],
)
def test_a_malformed_claim_names_its_fault(function, message):
    with pytest.raises(ValueError, match=message):
        check(function, x=UNIT)
