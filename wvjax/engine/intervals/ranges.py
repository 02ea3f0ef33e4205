"""Plain intervals of extended reals, rounded outward. An interval of NaNs may be anything.

XLA has no directed rounding, so each inexact end is pushed outward by a share of its size and by
`TINY`, which covers a result that was flushed to zero. Signs and short exact results are kept, so
that √(1 − x²) is still defined at x = 1.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

TINY = 2.0**-900
HUGE = 2.0**1000
# The relative error allowed to arithmetic, and to a function such as exp, with room for the
# rounding of the push itself.
ARITHMETIC = 2.0**-50
FUNCTION = 2.0**-42


class Range(NamedTuple):
    low: Array
    high: Array


def below(x: Array, error: float = ARITHMETIC) -> Array:
    # An overflow to +∞ stands for a finite number, and so is no lower bound.
    x = jnp.where(x > HUGE, HUGE, x)
    return x - (jnp.abs(x) * error + TINY)


def above(x: Array, error: float = ARITHMETIC) -> Array:
    return -below(-x, error)


def without_subnormals(low: Any, high: Any) -> tuple[Any, Any]:
    """Round tiny ends outward in NumPy, because XLA would read them as 0."""

    def down(x: Any) -> Any:
        return np.where(np.abs(x) < TINY, np.where(x < 0, -TINY, 0.0), x)

    return down(low), -down(-high)


def is_nan(x: Range) -> Array:
    return jnp.isnan(x.low) | jnp.isnan(x.high)


def nan_if(undefined: Array, x: Range) -> Range:
    undefined |= is_nan(x)
    return Range(jnp.where(undefined, jnp.nan, x.low), jnp.where(undefined, jnp.nan, x.high))


def is_unbounded(x: Range) -> Array:
    return ~(jnp.isfinite(x.low) & jnp.isfinite(x.high))


def holds_zero(x: Range) -> Array:
    return (x.low <= 0) & (x.high >= 0)


def negate(x: Range) -> Range:
    return Range(-x.high, -x.low)


def add(a: Range, b: Range, may_cancel: Any) -> Range:
    cancels = ((a.high == jnp.inf) & (b.low == -jnp.inf)) | (
        (a.low == -jnp.inf) & (b.high == jnp.inf)
    )
    total = Range(_sum_below(a.low, b.low), -_sum_below(-a.high, -b.high))
    return nan_if((cancels & (may_cancel > 0)) | is_nan(a) | is_nan(b), total)


def multiply(a: Range, b: Range, hazards: tuple[Any, Any]) -> Range:
    """`hazards` say whether a may be 0 with b infinite, and the reverse."""
    undefined = holds_zero(a) & is_unbounded(b) & (hazards[0] > 0)
    undefined |= holds_zero(b) & is_unbounded(a) & (hazards[1] > 0)
    low = functools.reduce(jnp.minimum, [_product_below(x, y) for x in a for y in b])
    high = -functools.reduce(jnp.minimum, [_product_below(-x, y) for x in a for y in b])
    return nan_if(undefined | is_nan(a) | is_nan(b), Range(low, high))


def absolute(x: Range) -> Range:
    least = jnp.maximum(jnp.maximum(x.low, -x.high), 0)
    return nan_if(is_nan(x), Range(least, jnp.maximum(-x.low, x.high)))


def square(x: Range) -> Range:
    low, high = absolute(x)
    return nan_if(is_nan(x), Range(_product_below(low, low), -_product_below(-high, high)))


def reciprocal(x: Range, may_be_zero: Any) -> Range:
    def least(end: Array) -> Array:
        bound = below(1 / end)
        return jnp.where(jnp.abs(end) == 1, end, jnp.where(end > 0, jnp.maximum(bound, 0), bound))

    low = jnp.where(holds_zero(x) & ~_above_zero(x), -jnp.inf, least(x.high))
    high = jnp.where(holds_zero(x) & ~_above_zero(negate(x)), jnp.inf, -least(-x.low))
    return nan_if((holds_zero(x) & (may_be_zero > 0)) | is_nan(x), Range(low, high))


def _above_zero(x: Range) -> Array:
    return (x.low >= 0) & (x.high > 0)


def rising(
    function: Callable[[Array], Array],
    known: dict[float, float],
    start: float = -jnp.inf,
    error: float = FUNCTION,
) -> Callable[[Range], Range]:
    """The range of an increasing function, defined from `start`, with some `known` exact values."""

    def range_of(x: Range) -> Range:
        low, high = below(function(x.low), error), above(function(x.high), error)
        for point, value in known.items():
            low = jnp.where(x.low >= point, jnp.maximum(low, value), low)
            high = jnp.where(x.high <= point, jnp.minimum(high, value), high)
        return nan_if((x.low < start) | is_nan(x), Range(low, high))

    return range_of


def wave(
    function: Callable[[Array], Array], slope: Callable[[Array], Array]
) -> Callable[[Range], Range]:
    """The range of sin or cos, whose second derivative is at most 1."""

    def range_of(x: Range) -> Range:
        first, last = function(x.low), function(x.high)
        width = above(x.high - x.low)
        monotone = below(jnp.abs(slope(x.low)), FUNCTION) > width
        # A curve strays at most width² / 8 from its chord.
        bulge = jnp.where(monotone, 0, above(width * width / 8))
        low = below(below(jnp.minimum(first, last), FUNCTION) - bulge)
        high = above(above(jnp.maximum(first, last), FUNCTION) + bulge)
        if function is jnp.sin:
            low = jnp.where((x.low >= 0) & (x.high <= 3), jnp.maximum(low, 0), low)
            high = jnp.where((x.high <= 0) & (x.low >= -3), jnp.minimum(high, 0), high)
        return nan_if(is_unbounded(x), Range(jnp.maximum(low, -1), jnp.minimum(high, 1)))

    return range_of


def _is_short(x: Array) -> Array:
    """Whether x has so few bits that its sum with another such number is exact."""
    scaled = x * 2.0**20
    return (jnp.abs(x) <= 2.0**31) & (jnp.floor(scaled) == scaled)


def _is_half_full(x: Array) -> Array:
    """Whether x has at most 26 bits, so that its product with another such number is exact."""
    moderate = (jnp.abs(x) > 2.0**-400) & (jnp.abs(x) < 2.0**400)
    return moderate & (lax.bitcast_convert_type(x, jnp.int64) & (2**27 - 1) == 0)


def _sum_below(a: Array, b: Array) -> Array:
    bound = jnp.where(_is_short(a) & _is_short(b), a + b, below(a + b))
    for holds, floor in ((a >= -b, 0), (a >= 0, b), (b >= 0, a)):
        bound = jnp.where(holds, jnp.maximum(bound, floor), bound)
    return bound


def _product_below(a: Array, b: Array) -> Array:
    bound = jnp.where(_is_half_full(a) & _is_half_full(b), a * b, below(a * b))
    bound = jnp.where((a == 0) | (b == 0), 0, bound)  # Even beside ∞, which is then only a limit.
    return jnp.where(((a >= 0) & (b >= 0)) | ((a <= 0) & (b <= 0)), jnp.maximum(bound, 0), bound)
