"""The ball interpreter against mpmath, and against JAX where only bookkeeping is at stake."""

import math

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
import scipy.special
from flint import arb, ctx, fmpq
from jax import lax
from numpy.testing import assert_allclose

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import BallWalk, Budget, OutOfBudgetError, exact_balls
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.numerics import enclosed, trusted

inf, nan = math.inf, math.nan


def in_balls(function, *arguments, budget=1e6):
    arguments = [np.asarray(x, float) for x in arguments]
    jaxpr = trace_exactly(lambda: jax.make_jaxpr(function)(*arguments))
    with ctx.workprec(256):
        return BallWalk(Budget(budget), 4).run(jaxpr, [exact_balls(x) for x in arguments])


def blurred_zero():
    """0, which balls can only place near 0."""
    return jnp.log(jnp.exp(jnp.ones(()))) - 1


PEERS = {
    "exp2": lambda x: 2**x,
    "rsqrt": lambda x: x**-0.5,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "logistic": mpmath.sigmoid,
    "erf_inv": mpmath.erfinv,
    "erfc_inv": lambda x: mpmath.findroot(lambda y: mpmath.log(mpmath.erfc(y) / x), 1 - x),
    "lgamma": lambda x: mpmath.log(abs(mpmath.gamma(x))),
}


@pytest.mark.parametrize("name", scalars.FUNCTIONS)
def test_function_encloses_its_value_and_never_guesses(name):
    function = scalars.FUNCTIONS[name]
    peer = PEERS.get(name) or getattr(mpmath, name)
    in_floats = scipy.special.erfcinv if name == "erfc_inv" else getattr(lax, name)
    points = np.array([-inf, -2.5, -1, -0.414, 0, 1e-30, 0.75, 1, 3.25, inf, nan])
    for x, expected in zip(points.tolist(), in_floats(points).tolist(), strict=True):
        with ctx.workprec(128):
            ball = function(scalars.from_float(x))
        if math.isfinite(x) and math.isfinite(expected):
            with mpmath.workdps(70), ctx.workprec(256):
                assert ball.overlaps(arb(mpmath.nstr(peer(mpmath.mpf(x)), 65))), x
            assert ball.rad() < 1e-30 * (1 + abs(expected)), x
        elif not scalars.is_unknown(ball):
            assert_allclose(float(ball), expected, rtol=1e-15, err_msg=str(x))
    assert scalars.is_unknown(function(scalars.UNKNOWN))


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "div", "max", "min", "pow", "rem", "lt", "le", "eq", "ne", "gt"]
)
def test_binary_operation_at_zero_and_infinity(name):
    a, b = np.meshgrid(*[[-inf, -2.5, -2, 0, 0.5, 1, 3, inf, nan]] * 2)

    def operation(a, b):
        return getattr(lax, name)(a, b).astype(float)

    (balls,) = in_balls(operation, a, b)
    expected = np.asarray(operation(a, b))
    known = ~np.vectorize(scalars.is_unknown)(balls)
    assert known[(a > 0) & np.isfinite(a) & np.isfinite(b) & (b != 0)].all()
    assert known.all() or name in ("div", "pow", "rem")
    assert_allclose(balls[known].astype(float), expected[known], rtol=1e-15)


MATRIX = np.array([[3.0, -1.5, 2.0, 0.25], [0.5, 7.0, -4.0, 1.0], [2.5, 2.5, 0.0, -3.0]])
PROGRAMS = {
    "layout": lambda x: (
        jnp.tile(jnp.concatenate([x.T[::-2], x[:, 1:]]), 2).reshape(-1)[3:],
        jnp.stack(jnp.split(x, 2, axis=1)),
        jnp.unstack(x)[1],
        lax.pad(x, 9.0, [(1, -1, 1), (-1, 2, 0)]),
    ),
    "indexing": lambda x: (
        x[jnp.array([2, 0]), x[0, :2].astype(int)],
        lax.dynamic_slice(x, (x[0, 0].astype(int), 1), (2, 2)),
        x.at[1].set(x[0]).at[jnp.array([0, 0, 7]), 1].add(x[1, :3]),
        x.at[jnp.array([5])].get(mode="fill", fill_value=-2.0),
    ),
    "reductions": lambda x: (
        x.sum(0) * x.prod() + x.max() - x.min(0) + x[:0].sum(),
        jnp.cumsum(x, 1) + lax.cumprod(x, 0, reverse=True) + lax.cummax(x, 1),
        jnp.einsum("ij,kj,i->ik", x, x, x[:, 0]),
        ((x > 0).all(0) | ~(x < 0).any(0)) ^ (x[0] == 2),
    ),
    "order": lambda x: (jnp.sort(x), jnp.argsort(x, axis=0), x.argmax(1), jnp.median(x)),
    "integers": lambda x: (
        x.astype(int) // 2 + x.astype(int) % -3 + x.astype(int) ** 3,
        (jnp.arange(6) >> 1 & 1) << 2,
        jnp.round(x) + 10 * lax.round(x) + x % 2 + (x + 9) ** -2,
    ),
    "control": lambda x: (
        *lax.scan(lambda c, row: (c * x[0, 0] + row, c.sum()), x[0], x, reverse=True),
        lax.cond(x[0, 0] > 1, jnp.exp, jnp.sin, x),
        jax.vmap(lambda y: lax.while_loop(lambda z: z < 5, lambda z: z + 1.5, y))(x[0]),
        lax.platform_dependent(x, cpu=jnp.square, default=lambda x: x * x),
    ),
    "library": lambda x: (
        jax.nn.softplus(x / 3) + jax.nn.logsumexp(x / 3) + jnp.nan_to_num(x / 3),
        jnp.isnan(x / 3) + jnp.sort(jnp.exp(x[:2])).sum() + jax.scipy.special.xlogy(x, 9 + x / 3),
        jax.grad(lambda x: jax.checkpoint(jnp.tanh)(x).prod())(x),
        jax.scipy.special.betainc(2.5, 3.0, jax.nn.sigmoid(x)),
        jnp.clip(x, -1, 2) + jnp.linalg.norm(x) + jnp.polyval(x[0], x),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_agrees_with_jax(name):
    def program(x):
        return [jnp.asarray(output, float) for output in PROGRAMS[name](x)]

    for balls, expected in zip(in_balls(program, MATRIX), jax.jit(program)(MATRIX), strict=True):
        assert_allclose(balls.astype(float), expected, rtol=1e-11, strict=True)


def test_a_rounded_constant_is_widened_and_a_short_one_is_not():
    tenth, quarter = in_balls(lambda x: (x * 0.1, x * 0.25), 1)
    with ctx.workprec(256):
        assert tenth.item().contains(arb(1) / 10)
    assert quarter.item().is_exact()


def test_an_unknown_comparison_covers_both_branches():
    step, decided = in_balls(
        lambda x: (
            jnp.where(blurred_zero() > 0, x, 2 * x),
            jnp.where((blurred_zero() > 0) & (x < 0), x, 2 * x),
        ),
        3,
    )
    assert step.item().contains(3)
    assert step.item().contains(6)
    assert decided.item() == 6


@pytest.mark.parametrize("pole", [lambda z: 1 / z, jnp.log, jnp.sqrt, lambda z: z * inf])
def test_a_ball_across_a_pole_is_unknown(pole):
    (ball,) = in_balls(lambda x: jnp.tanh(pole(blurred_zero())) * x, 0)
    assert scalars.is_unknown(ball.item())


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x[(blurred_zero() > 0).astype(int)], "an integer depends"),
        (lambda x: x[jnp.floor(1 + blurred_zero()).astype(int)], "cannot place"),
        (lambda x: jnp.sort(x.at[0].set(2 + blurred_zero())), "a sort order"),
        (lambda x: lax.while_loop(lambda y: y < 3, lambda y: y + 1, blurred_zero()), "loop"),
        (lambda x: (x.astype(int) * 10**10) ** 2, "overflows"),
        (lambda x: jnp.linalg.cholesky(jnp.diag(x)), "cholesky is not supported"),
        (lambda x: jnp.fft.fft(x).real, "complex"),
        (lambda x: trusted(jnp.sin, x / 3), "not exactly a float"),
    ],
)
def test_what_balls_cannot_follow_is_named(function, cause):
    with pytest.raises(UndecidableError, match=cause):
        in_balls(function, [1, 2])


def test_an_endless_loop_ends_with_the_budget():
    with pytest.raises(OutOfBudgetError):
        in_balls(lambda x: lax.while_loop(lambda y: y > 0, lambda y: y, x), 1, budget=1e4)


def test_an_enclosure_is_read_whole_and_has_no_known_slope():
    def bracketed(x):
        lower, upper = trusted(lambda x: (x / 3 - 1, x / 3 + 1), x)
        return enclosed(upper, lower, upper)

    value, slope = in_balls(jax.vmap(lambda x: jax.jvp(bracketed, (x,), (x,))), [3])
    assert value.item().contains(0)
    assert value.item().contains(2)
    assert scalars.is_unknown(slope.item())


def test_arithmetic_is_exact_where_floats_round():
    (ball,) = in_balls(lambda x, y: (x + y) - x - y * y, 1, 2.0**-80)
    assert ball.item().fmpq() == fmpq(2**80 - 1, 2**160)


def test_a_bracket_needs_a_cpu(monkeypatch):
    def no_such_backend(name):
        raise RuntimeError(f"Unknown backend {name}")

    monkeypatch.setattr(jax, "devices", no_such_backend)
    with pytest.raises(UndecidableError, match="add cpu to JAX_PLATFORMS"):
        in_balls(lambda x: trusted(jnp.sin, x), 1)
