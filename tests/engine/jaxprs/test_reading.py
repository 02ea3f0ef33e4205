"""Only what is known to be read rightly is read: primitives, types, constants and JAX's library."""

import sys
import threading
import types

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from flint import arb, ctx
from jax import lax
from jax.extend.core import Primitive
from jax.scipy import special, stats

from wvjax import Real, claim, verify
from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import BallWalk, Budget, exact_balls
from wvjax.engine.jaxprs.accepted import objection_to
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError, Walk


def traced(function, *arguments):
    arguments = [np.asarray(x, float) for x in arguments]
    return trace_exactly(lambda: jax.make_jaxpr(function)(*arguments))


def in_balls(function, *arguments, ulps=4):
    jaxpr = traced(function, *arguments)
    with ctx.workprec(256):
        inputs = [exact_balls(np.asarray(x, float)) for x in arguments]
        return BallWalk(Budget(1e6), ulps).run(jaxpr, inputs)[0]


def only_equation(function, *arguments):
    return jax.make_jaxpr(function)(*arguments).jaxpr.eqns[-1]


class TestAcceptance:
    def test_a_parameter_that_jax_adds_is_refused_by_name(self):
        equation = only_equation(lax.exp, 1.0)
        assert objection_to(equation) == ""
        changed = equation.replace(params=equation.params | {"base": 2})
        assert "exp has the unknown parameter base" in objection_to(changed)

    def test_a_product_of_floats_may_not_be_an_integer(self):
        whole, real = (only_equation(jnp.dot, *np.ones((2, 2), kind)) for kind in (int, float))
        assert objection_to(whole) == objection_to(real) == ""
        # JAX 0.12 deprecates this product, so it is put together by hand.
        assert "preferred_element_type" in objection_to(whole.replace(invars=real.invars))

    def test_a_scatter_must_combine_as_its_name_says(self):
        adding, least = (
            only_equation(lambda x, name=name: getattr(x.at[0], name)(1.0), np.ones(2))
            for name in ("add", "min")
        )
        assert objection_to(adding) == objection_to(least) == ""
        for name in ("scatter-add", "scatter"):
            primitive = {"scatter-add": lax.scatter_add_p, "scatter": lax.scatter_p}[name]
            assert "update_jaxpr" in objection_to(least.replace(primitive=primitive))

    @pytest.mark.parametrize(
        ("function", "cause"),
        [
            (lambda x: x.astype(jnp.bfloat16) * 2, "bfloat16"),
            (lambda x: x.astype(jnp.float8_e5m2).astype(float), "float8_e5m2"),
            (lambda x: x.astype(jnp.int4), "int4"),
            (lambda x: lax.reduce_precision(x, 5, 10), "reduce_precision"),
            (lambda x: jnp.argsort(x, stable=False), "unstable sort"),
            (lambda x: lax.shift_right_arithmetic(*[x.astype(jnp.uint8)] * 2), "on uint8"),
            (lambda x: x.at[0].apply(lambda y: y * np.float32(0.1)), "around float32"),
            (
                lambda x: lax.platform_dependent(x, cpu=lambda y: y * np.float32(0.1), tpu=abs),
                "around float32",
            ),
        ],
    )
    def test_the_walk_refuses_by_name(self, function, cause):
        with pytest.raises(UndecidableError, match=cause):
            in_balls(function, [1, 1])

    def test_an_unknown_primitive_never_reaches_an_interpreter(self):
        class Credulous(Walk):
            constant = combiner = apply = lambda self, *arguments: arguments[-1]

        novel = Primitive("novel")
        novel.def_abstract_eval(lambda x: x)
        assert Credulous().run(traced(jnp.sin, 1), ["x"]) == ["x"]
        with pytest.raises(UndecidableError, match="novel is not supported"):
            Credulous().run(traced(jax.jit(novel.bind), 1), ["x"])
        with pytest.raises(UndecidableError, match="rounded to float32"):
            Credulous().run(traced(lambda x: x * np.ones(2, np.float32), 1), ["x"])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.at[0].apply(jnp.exp),
        lambda x: x.at[np.array([2, 0, 2, 9])].apply(lambda y: y * y + 1),
        lambda x: jax.vmap(lambda row: row.at[1:].apply(jnp.sin))(jnp.stack([x, -x])),
        lambda x: jnp.argmax(jnp.array([0, 5, 9], jnp.uint8)),
        lambda x: jnp.argmax(jnp.array([-(2**63), 5, 9])),
        lambda x: lax.platform_dependent(x, cpu=jnp.exp, default=jnp.sin),
        lambda x: lax.platform_dependent(x, tpu=jnp.exp, default=jnp.sin),
        lambda x: lax.reduce_and(x[:0].astype(int), [0]),
        lambda x: lax.reduce_max(x[:0] > 0, [0]),
        lambda x: jnp.searchsorted(jnp.arange(3.0), x) + jnp.interp(x, jnp.arange(3.0), x),
    ],
)
def test_balls_agree_with_jax_where_a_short_cut_would_not(function):
    def as_floats(x):
        return jnp.asarray(function(x), float)

    x = np.array([0.5, -1.25, 1.75])
    with jax.default_device(jax.devices("cpu")[0]):
        expected = jax.jit(as_floats)(x)
    np.testing.assert_allclose(in_balls(as_floats, x).astype(float), expected, rtol=1e-14)


class TestNarrowFloats:
    @pytest.mark.parametrize(
        "one",
        [
            lambda x: jnp.mean(x > 0),
            lambda x: (x[0] > 0) / 1,
            lambda x: jnp.sqrt(x[0].astype(jnp.int32)),
        ],
    )
    def test_float32_that_nobody_asked_for_rounds_nothing(self, one):
        assert in_balls(lambda x: one(x) * 1000.00003, [1, 1]).item() > 1000

    @pytest.mark.parametrize("constant", [1000.00003, 1e-50, 1e50, 2**24 + 1])
    @pytest.mark.parametrize(
        "scaled",
        [
            lambda x, c: x.astype(jnp.float32) * c,
            lambda x, c: lax.mul(x.astype(jnp.float32), jnp.full((), c, jnp.float32)),
            lambda x, c: jnp.where(x > 0, c, x.astype(jnp.float16)),
            lambda x, c: x * np.float32(c),
            lambda x, c: special.kl_div(0 * x, np.float32(c)),
            lambda x, c: (x * np.array([c], np.float32))[0],
        ],
    )
    @pytest.mark.filterwarnings("ignore:overflow")
    def test_a_cast_never_loses_the_constant_that_was_typed(self, scaled, constant):
        ball = in_balls(lambda x: scaled(x, constant), 1, ulps=0).item()
        assert scalars.is_unknown(ball) or ball.contains(arb(constant))

    def test_a_batch_of_rows_widens_a_constant_as_one_row_does(self):
        @claim(x=Real(1, 2), points=64)
        def true_until_rounded(x):
            return np.float32(1000.00004) * x, 1000.00005 * x

        result = verify(true_until_rounded)
        assert result.verdict == "undecided"
        assert "float32" in result.reason


def binomial_tail(n, k, p):
    mass, total = mpmath.mpf(p) ** n, 0
    for j in range(n, k - 1, -1):
        total += mass
        mass = mass * j / (n - j + 1) * (1 - p) / p
    return total


with mpmath.workdps(90):
    TRUE_VALUES = [
        (special.ndtr, (-40,), mpmath.ncdf(-40)),
        (stats.norm.sf, (0.75,), mpmath.ncdf(-0.75)),
        (special.log_ndtr, (-25,), mpmath.log(mpmath.ncdf(-25))),
        (special.log_ndtr, (35,), mpmath.log1p(-mpmath.ncdf(-35))),
        (special.betaln, (8, 2), -mpmath.log(72)),
        (jax.jit(special.betaln, inline=True), (8, 2), -mpmath.log(72)),
        (special.beta, (-0.5, 3), mpmath.beta(-0.5, 3)),
        (special.gamma, (-2.5,), mpmath.gamma(-2.5)),
        (special.factorial, (20,), mpmath.factorial(20)),
        (special.erfcx, (30,), mpmath.exp(900) * mpmath.erfc(30)),
        (special.gammainc, (200, 0.5), mpmath.gammainc(200, 0, 0.5, regularized=True)),
        (special.gammainc, (5000, 5000), 1 - mpmath.gammainc(5000, 5000, regularized=True)),
        (special.gammainc, (3000, 1600), mpmath.gammainc(3000, 0, 1600, regularized=True)),
        (special.betainc, (5000, 5001, 0.4375), binomial_tail(10000, 5000, 0.4375)),
        (special.betainc, (5000, 5001, 0.5 + 2**-7), binomial_tail(10000, 5000, 0.5 + 2**-7)),
        (special.betainc, (2.5, 0.75, 0.875), mpmath.betainc(2.5, 0.75, 0, 0.875, True)),
        (special.gammaincc, (2.5, 700), mpmath.gammainc(2.5, 700, regularized=True)),
        (special.hyp1f1, (0.5, 9.5, -20), mpmath.hyp1f1(0.5, 9.5, -20)),
        (lambda x: special.ndtri(special.ndtr(x)), (-37,), mpmath.mpf(-37)),
        (jax.grad(special.log_ndtr), (-25,), mpmath.npdf(-25) / mpmath.ncdf(-25)),
        (jax.grad(lambda x: special.ndtri(special.ndtr(x))), (-3,), mpmath.mpf(1)),
        (jnp.sinc, (0.25,), mpmath.sincpi(0.25)),
    ]


class TestLibrary:
    @pytest.mark.parametrize(("function", "arguments", "value"), TRUE_VALUES)
    def test_special_functions_are_the_true_ones(self, function, arguments, value):
        ball = in_balls(function, *arguments).item()
        with ctx.workprec(256):
            assert ball.overlaps(arb(mpmath.nstr(value, 85)) * arb(1, 1e-70))
            assert ball.rad() < 1e-11 * abs(ball)

    @pytest.mark.parametrize(
        ("function", "arguments", "value"),
        [
            (special.ndtri, (0,), -np.inf),
            (special.ndtri, (1,), np.inf),
            (special.gammainc, (2, 0), 0),
            (special.gammaincc, (2, 0), 1),
            (special.gammainc, (2, np.inf), 1),
            (special.log_ndtr, (-np.inf,), -np.inf),
        ],
    )
    def test_ends(self, function, arguments, value):
        assert in_balls(function, *arguments).item() == value

    @pytest.mark.parametrize(
        "wrap",
        [
            lambda f: f,
            lambda f: jax.jit(jax.jit(f, inline=True), inline=True),
            jax.grad,
            lambda f: lambda x: lax.map(f, x[None]),
        ],
    )
    def test_an_approximation_is_refused_however_it_is_reached(self, wrap):
        function = wrap(stats.poisson.entropy)
        with jax.numpy_rank_promotion("allow"):
            jax.eval_shape(function, np.float64(3))  # JAX now has it in its caches.
            for _ in range(2):
                with pytest.raises(UndecidableError, match=r"approximates poisson\.entropy"):
                    traced(function, 3)

    def test_a_handler_cannot_hide_a_refusal(self):
        def careful(x):
            try:
                return special.expi(x)
            except Exception:
                return x

        with pytest.raises(UndecidableError, match="expi"):
            traced(careful, 1)

    def test_a_function_that_jax_adds_is_refused_even_if_imported_late(self):
        name = "jax.scipy.future"

        def importing(x):
            if name not in sys.modules:
                sys.modules[name] = types.ModuleType(name)
                exec("def fitted(x): return 1 + x", vars(sys.modules[name]))
            return sys.modules[name].fitted(x)

        try:
            with pytest.raises(UndecidableError, match=r"future\.fitted"):
                traced(jax.jit(importing, inline=True), 1)
        finally:
            del sys.modules[name]

    def test_jax_is_unchanged_afterwards_and_for_other_threads(self):
        def text():
            return str(jax.make_jaxpr(lambda p: special.ndtri(p) * jnp.mean(p > 0))(0.25))

        before, code, meanwhile = text(), special.ndtri.__code__, []

        def with_a_thread(x):
            thread = threading.Thread(target=lambda: meanwhile.append(text()))
            thread.start()
            thread.join()
            return special.ndtri(x)

        assert "erfc_inv" in str(traced(with_a_thread, 0.25))
        with pytest.raises(UndecidableError):
            traced(special.expi, 1)
        assert meanwhile == [before] == [text()]
        assert special.ndtri.__code__ is code
