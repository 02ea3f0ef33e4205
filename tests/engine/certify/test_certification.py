import dataclasses
import json
import math
import types
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from wvjax import AtMost, Each, Equal, Integer, Real, Vector, claim
from wvjax.catalogue.appendix import kearns_saul
from wvjax.catalogue.frequentist import footnote_6
from wvjax.checking.certifying import certify, kearns_saul_as_printed
from wvjax.engine.certify import boxes, certification, covering
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.verify.results import Result

UNIT = Real(0, 1)
HIDDEN = 0.37109375 + 2.0**-31


@pytest.fixture
def unverified(monkeypatch):
    """A scan that finds nothing, so that the intervals alone must be sound."""
    passed = Result("", "holds", "holds", 1, None, None, 0, "")
    monkeypatch.setattr(certification, "verify_claims", lambda *_, **__: [passed])


def attempt(function, tol=1e-6, **domains):
    return certify(claim(**(domains or {"x": UNIT}))(function), tol=tol, max_boxes=200_000)


def test_verify_runs_first():
    result = attempt(lambda x: (x, 1 - 1e-8))
    assert (result.verdict, result.boxes) == ("refuted", 0)
    assert result.witness["x"] > 1 - 1e-8


def test_a_fraction_is_not_rounded_to_a_float(unverified):
    tiny = Fraction(1, 10**20)
    assert attempt(lambda x: (x, 1 - tiny), tol=0).verdict != "certified"
    assert attempt(lambda x: (x, Fraction(4, 3) + tiny), tol=0).verdict == "certified"


def test_the_record_repeats_a_proved_excess_and_states_the_claim():
    @claim(x=UNIT, points=64, attacks=0)
    def nearly(x):
        return x + x * 2.0**-40, x

    result = certify(nearly)
    assert result.verdict == "certified"
    assert "without a tolerance it is false" in result.details()[1]
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert record["source"].endswith("def nearly(x):\n    return x + x * 2.0**-40, x\n")
    assert record["domain"] == {"x": repr(UNIT)}
    assert record["versions"]["jax"] == jax.__version__
    assert jax.__version__ in record["assumed"][0]


def test_the_time_limit_starts_after_verify(monkeypatch):
    clock = types.SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def slow_scan(*_, **__):
        clock.now += 100
        return [Result("", "holds", "holds", 1, None, None, 0, "")]

    monkeypatch.setattr(covering, "time", clock)
    monkeypatch.setattr(certification, "verify_claims", slow_scan)
    assert certify(claim(x=UNIT)(lambda x: (x * x, 1)), seconds=10)


@pytest.mark.parametrize("platform", ["gpu", "tpu"])
def test_without_a_cpu_only_a_gpu_is_trusted(monkeypatch, platform):
    device = types.SimpleNamespace(platform=platform)

    def devices(backend=None):
        if backend:
            raise RuntimeError(f"Unknown backend {backend}")
        return [device]

    monkeypatch.setattr(jax, "devices", devices)
    if platform == "gpu":
        assert covering.proving_device() is device
    else:
        with pytest.raises(UndecidableError, match="add cpu to JAX_PLATFORMS"):
            covering.proving_device()


@pytest.mark.usefixtures("unverified")
class TestIntervalsAlone:
    def test_a_claim_that_is_tight_along_a_curve_closes(self):
        result = attempt(
            lambda x, y: (x * y, jnp.exp(x - 1) + y * jnp.log(y)), x=UNIT, y=Real(0.25, 1)
        )
        assert (result.verdict, result.left_out) == ("certified", ())
        assert 0 <= result.upper <= 1e-6
        assert result.boxes < 20_000

    @pytest.mark.parametrize(
        "function",
        [
            lambda x: (jnp.sqrt(x * (1 - x)), 0.5),
            lambda x: (jnp.sqrt(1 - x**2), 1),
            lambda x: Equal(jnp.sin(x) ** 2 + jnp.cos(x) ** 2, 1),
            lambda x: AtMost(x, 0.5, given=x * x <= 0.25),
            lambda x: (jnp.where(x < 0.5, x, jnp.where(x < 0.5, 9, 1 - x)), 0.5),
            lambda x: (jnp.log(x), x - 1),
        ],
    )
    def test_true_claims_are_certified(self, function):
        assert attempt(function).verdict == "certified"

    @pytest.mark.parametrize(
        "function",
        [
            lambda x: (jnp.exp(-(((x - HIDDEN) * 2.0**40) ** 2)), 0.5),
            lambda x: (jnp.maximum(1 - jnp.abs(x - HIDDEN) * 2.0**45, 0), 0.5),
            lambda x: (jnp.where(x == HIDDEN, 1, 0), 0.5),
            lambda x: (jnp.where((x > HIDDEN) & (x < HIDDEN + 2.0**-31), 1, 0), 0.5),
            lambda x: (2.0**-40 / jnp.abs(x - HIDDEN), 1),
            lambda x: AtMost(1, 0, given=jnp.abs(x - HIDDEN) < 2.0**-40),
            lambda x: {"true": (x, 1), "false": (jnp.stack([x, x + 2e-6]), 1)},
            lambda x: Equal(x, x + 2e-6 * x),
            lambda x: (jnp.where(x + jnp.sqrt(2) < x + (jnp.sqrt(2) + 1e-30), 1, 0), 0),
        ],
    )
    def test_spikes_steps_and_poles_that_break_a_claim_are_refuted(self, function):
        assert attempt(function).verdict == "refuted"

    @pytest.mark.parametrize(
        ("function", "cause"),
        [
            (lambda x: (-1 / (x - HIDDEN) ** 2, 0), "pole"),
            (lambda x: (jnp.sin(x) / x, 1), "removable singularity"),
            (lambda x: (x * jnp.log(x), 0), "0 × ∞"),
            (lambda x: (0 * jnp.sqrt(jnp.abs(x - HIDDEN) - 2.0**-40), 1), "square root"),
            (lambda x: (jnp.where(jnp.log(x - 0.5) < 0, 0, 0.5), 1), "logarithm"),
            (lambda x: (jnp.where(x * x == 0.5, 1, 0), 0.5), "a step"),
            (lambda x: (jax.scipy.special.fresnel(x)[0], 1), "only approximates fresnel"),
            (lambda x: (lax.digamma(x + 1), 1), "digamma is not supported"),
            (lambda x: (jnp.arange(3.0)[(x > 0.5).astype(int)], 2), "an index depends"),
            (lambda x: (lax.while_loop(lambda y: y < 2, lambda y: y + 1, x), 3), "end of a loop"),
        ],
    )
    def test_what_cannot_be_proved_is_undecided_and_named(self, function, cause):
        result = certify(claim(x=UNIT)(function), max_boxes=200_000)
        assert result.verdict == "undecided"
        assert cause in result.reason
        json.dumps(result.to_dict(), allow_nan=False)

    def test_a_singular_open_end_is_named_and_never_certified(self):
        domain = Real(0, 1, open="both")
        assert attempt(lambda x: (x * x, x), x=domain).left_out == ()
        # This is true at every float, and false on (0, 1).
        singular = attempt(lambda x, y: (-jnp.log(1 - x), 40 + y), x=domain, y=domain)
        assert singular.verdict == "undecided"
        assert singular.upper <= 1e-6
        assert singular.left_out == (f"x above {1 - 2.0**-53} (a singular open end)",)
        assert attempt(lambda x: (1e-30 / x, 1), x=domain).verdict == "refuted"

    def test_integers_and_static_values(self):
        assert attempt(lambda k: (k, k * k), k=Integer(-50, 50)).verdict == "certified"
        spike = attempt(lambda k: (jnp.where(k == 987_654, 1, 0), 0), k=Integer(0, 10**9))
        assert spike.witness == {"k": 987_654}
        assert attempt(lambda k: (k, 2**k), k=Integer(0, 99)).verdict == "certified"
        assert "overflow" in attempt(lambda x: (0, (x * 2**30).astype(int) ** 3)).reason
        assert attempt(lambda c: (c, 2), c=Each(1, 2)).verdict == "certified"
        assert attempt(lambda c: (c, 2), c=Each(1, 3)).witness == {"c": 3}

    def test_longer_vectors_are_left_out_and_named(self):
        short_sum = claim(x=Vector(UNIT, [1, 2, 3]))(lambda x: (x.sum(), 2))
        assert certify(short_sum, n=2).left_out == ("vectors of more than 2 entries",)

    def test_the_catalogue(self):
        footnote, lemma = certify([footnote_6, "lemma_4"], tol=1e-3)
        assert footnote.verdict == lemma.verdict == "certified"
        assert footnote.left_out == ()
        assert "0.499999" in lemma.left_out[0]
        namesake = dataclasses.replace(claim(x=UNIT)(lambda x: (x, 1)), name="lemma_4")
        assert certify(namesake).left_out == ()

    def test_a_restated_function_is_named(self):
        result = certify("kearns_saul", max_boxes=2)
        assert "def kearns_saul_as_printed" in result.restated
        assert any("restated" in line for line in result.details())

    def test_a_limit_or_an_interrupt_gives_undecided(self, monkeypatch):
        tight = claim(x=UNIT)(lambda x: Equal(jnp.exp(x) * jnp.exp(-x), 1))
        limited = certify(tight, max_boxes=40)
        assert (limited.verdict, limited.boxes) == ("undecided", 31)
        assert 1e-6 < limited.upper < 0.1

        def interrupt(*_):
            raise KeyboardInterrupt

        monkeypatch.setattr(boxes.GoalOnBoxes, "halve", interrupt)
        both = certify([tight, tight])
        assert ["it was interrupted" in result.reason for result in both] == [True, True]
        assert not both.as_expected


def test_kearns_saul_is_restated_faithfully():
    p, t = np.random.default_rng(0).uniform([0, -50], [1, 50], (200, 2)).T
    ours, printed = (
        jax.jit(jax.vmap(lambda p, t, f=f: f(p, t)["bound"]))(p, t)
        for f in (kearns_saul, kearns_saul_as_printed)
    )
    np.testing.assert_allclose(printed, ours, rtol=1e-9)


@pytest.mark.parametrize("options", [{"tol": -1}, {"tol": math.nan}, {"n": 0}, {"max_boxes": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        certify("lemma_4", **options)
