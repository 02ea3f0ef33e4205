"""Elementary functions that keep their accuracy, and finite gradients, at awkward points.

Each guard replaces the unsafe input as well as selecting the output: `where` alone would still
send 0 × ∞ back through the branch that it dropped.
"""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics.switch import exact


def where(condition: Array, chosen: Array | float, other: Array | float) -> Array:
    """`jnp.where`, but a Python number takes the other branch's type before it is traced.

    `jnp.where` traces it as a float64, which a float32 program for a TPU must not hold.

    Args:
        condition: An array of truths.
        chosen: The value where it is true.
        other: The value where it is false.

    Returns:
        An array of the shape to which the three broadcast.

    >>> where(jnp.array([True, False]), jnp.ones(2, jnp.float32), 0.5).dtype.name
    'float32'
    """
    dtype = jnp.result_type(chosen, other)
    shape = lax.broadcast_shapes(*map(jnp.shape, (condition, chosen, other)))
    branches = (
        np.asarray(branch, dtype) if isinstance(branch, int | float) else branch.astype(dtype)
        for branch in (chosen, other)
    )
    return lax.select(*(jnp.broadcast_to(x, shape) for x in (condition, *branches)))


def nan_unless(valid: Array, values: Array) -> Array:
    """Multiply by NaN where not `valid`, so that the gradient is NaN too."""
    factor = where(valid, jnp.ones((), jnp.result_type(values)), jnp.nan)
    return values * jnp.broadcast_to(factor, jnp.broadcast_shapes(factor.shape, jnp.shape(values)))


def removable(
    x: Array, formula: Callable[[Array], Array], series: Sequence[float], *, radius: float
) -> Array:
    """Evaluate `formula`, whose singularity at 0 is removed by the Taylor coefficients `series`.

    The series serves for |x| ≤ radius, and under the exact switch at 0 alone.

    Args:
        x: An array of real numbers.
        formula: The function away from 0. It is never called at 0.
        series: The coefficients of 1, x, x² and so on.
        radius: How far from 0 the series is the more accurate of the two.

    Returns:
        An array of the same shape and float type.

    >>> float(removable(jnp.array(0.0), lambda x: jnp.expm1(x) / x, [1, 1 / 2], radius=1e-8))
    1.0
    """
    near = x == 0 if exact.value else jnp.abs(x) <= radius
    small = where(near, x, 0)
    polynomial = jnp.zeros_like(x)
    for coefficient in reversed(series):
        polynomial = polynomial * small + coefficient
    return where(near, polynomial, formula(where(near, radius, x)))


def safe_log(x: Array) -> Array:
    """log x, with slope 0 where it is −∞.

    Args:
        x: An array of numbers that are at least 0.

    Returns:
        An array of the same shape and float type.

    >>> float(safe_log(jnp.array(0.0)))
    -inf
    """
    return where(x == 0, -jnp.inf, jnp.log(where(x == 0, 1, x)))


def safe_sqrt(x: Array) -> Array:
    """√x, with slope 0 at 0.

    Args:
        x: An array of numbers that are at least 0.

    Returns:
        An array of the same shape and float type.

    >>> float(jax.grad(safe_sqrt)(0.0))
    0.0
    """
    return where(x == 0, 0, jnp.sqrt(where(x == 0, 1, x)))


def logit(p: Array) -> Array:
    """log(p / (1 − p)), to full relative accuracy near ½, and with slope 0 where it is ±∞.

    Args:
        p: An array of probabilities.

    Returns:
        An array of the same shape and float type.

    >>> round(float(logit(jnp.array(0.75))), 6)
    1.098612
    """
    return _logit(p) if exact.value else _logit_with_slope(p)


def _logit(p: Array) -> Array:
    certain = (p == 0) | (p == 1)
    inner = where(certain, 0.5, p)
    sign = where(p < 0.5, -1, jnp.ones_like(p))
    smaller = where(p < 0.5, inner, 1 - inner)
    # The argument is kept positive: XLA's log1p is off by over 100 ulp near −0.4.
    size = jnp.log1p(sign * (2 * inner - 1) / smaller)
    return sign * where(certain, jnp.inf, size)


# JAX's slope of the quotient squares p, and is NaN below 1e-154 (1e-19 in float32).
_logit_with_slope = jax.custom_jvp(_logit)


@_logit_with_slope.defjvp
def _logit_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (p,), (change,) = primals, tangents
    spread = p * (1 - p)
    return _logit_with_slope(p), change * where(spread == 0, 0, 1 / where(spread == 0, 1, spread))


def sigmoid(x: Array) -> Array:
    """1 / (1 + e⁻ˣ), with a slope that is accurate in both tails.

    Args:
        x: An array of real numbers.

    Returns:
        An array of the same shape and float type.

    >>> float(sigmoid(jnp.array(0.0)))
    0.5
    """
    odds = jnp.exp(where(x < 0, x, -x))
    tail = odds / (1 + odds)
    return where(x < 0, tail, 1 - tail)


def softplus(x: Array) -> Array:
    """log(1 + eˣ), with no overflow.

    Args:
        x: An array of real numbers.

    Returns:
        An array of the same shape and float type.

    >>> float(softplus(jnp.array(1000.0)))
    1000.0
    """
    return where(x < 0, 0, x) + jnp.log1p(jnp.exp(where(x < 0, x, -x)))


def exp_remainder(x: Array) -> Array:
    """(eˣ − 1 − x) / x², which is ½ at 0.

    Args:
        x: An array of real numbers.

    Returns:
        An array of the same shape and float type.

    >>> float(exp_remainder(jnp.array(0.0)))
    0.5
    """
    series = [1 / math.factorial(k + 2) for k in range(13)]
    return removable(x, lambda x: (jnp.expm1(x) - x) / x**2, series, radius=0.25)


def log_cosh(x: Array) -> Array:
    """log cosh x, with no cancellation near 0 and no overflow.

    Args:
        x: An array of real numbers.

    Returns:
        An array of the same shape and float type.

    >>> round(float(log_cosh(jnp.array(1000.0))), 6)
    999.306853
    """
    far = jnp.abs(x) > 1
    size = jnp.abs(where(far, x, 1))
    grown = jnp.expm1(where(far, 0, x))
    return where(
        far,
        size + jnp.log((1 + jnp.exp(-2 * size)) / 2),
        jnp.log1p(grown**2 / (2 + 2 * grown)),
    )


def atanh_ratio(p: Array) -> Array:
    """atanh(g) / g at g = 2p − 1, which is logit(p) / (4p − 2): 1 at p = ½ and ∞ at the ends.

    Args:
        p: An array of probabilities.

    Returns:
        An array of the same shape and float type.

    >>> float(atanh_ratio(jnp.array(0.5)))
    1.0
    """
    g = 2 * p - 1
    certain = (p == 0) | (p == 1)
    # The formula takes its logit from p, because g has forgotten the digits of a small p.
    log_odds = logit(where(certain, 0.5, p))
    series = [1 / (2 * k + 1) for k in range(12)]
    ratio = removable(g**2, lambda square: log_odds * g / (2 * square), series, radius=1 / 64)
    return where(certain, jnp.inf, ratio)
