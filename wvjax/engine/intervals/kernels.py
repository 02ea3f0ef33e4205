"""The smooth functions of a form, and the table of every operation."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.engine.intervals import forms, ranges
from wvjax.engine.intervals.forms import LOOSE, Draft, Form, Linear, influence, joined, reach, stage
from wvjax.engine.intervals.ranges import ARITHMETIC, FUNCTION, TINY, Range, above


def _smooth(
    value: Callable[[Array], Array],
    slope: Callable[[Array], Array],
    curvature: Callable[[Range], tuple[Array | float, Array | float]],
    range_of: Callable[[Range], Range],
    error: float = FUNCTION,
) -> Callable[[Form], Form]:
    """Taylor's theorem. `curvature` gives how far the second derivative goes below and above 0."""

    @stage
    def draft(x: Form) -> Draft:
        anchor = jnp.clip(x.centre, x.low, x.high)
        height, rate, offset = value(anchor), slope(anchor), x.centre - anchor
        distance = above(jnp.maximum(x.high - anchor, anchor - x.low))
        # TINY is added before each product, lest a flushed factor hide a large one.
        down, up = (
            above(above(jnp.asarray(bend), LOOSE) * distance) * distance / 4
            for bend in curvature(x.range)
        )
        moved = jnp.abs(offset) + reach(x)
        inexact = error * jnp.abs(height) + (LOOSE * jnp.abs(rate) + TINY) * moved
        linear = Linear(
            height + rate * offset + (up - down),
            jnp.abs(rate) * x.radius + (up + down) + inexact,
            rate[None] * x.slopes,
            jnp.abs(rate)[None] * x.blame + influence(x) * (up + down)[None],
        )
        return Draft(range_of(x.range), linear, jnp.abs(height) + up + down)

    return lambda x: joined(draft(x), x, x)


def _nearest(x: Range) -> Array:
    return ranges.absolute(x).low


def _either_way(x: Range, most: Array, *, concave_above_zero: bool = True) -> tuple[Array, Array]:
    """The curvature of an odd function, whose size is at most `most`."""
    above_zero, below_zero = jnp.where(x.high > 0, most, 0), jnp.where(x.low < 0, most, 0)
    return (above_zero, below_zero) if concave_above_zero else (below_zero, above_zero)


def _sech_squared(x: Array) -> Array:
    small = jnp.exp(-2 * jnp.abs(x))
    return 4 * small / (1 + small) ** 2


def _bell(x: Array) -> Array:
    return 2 / math.sqrt(math.pi) * jnp.exp(-x * x)


def _convex_exp(x: Range) -> tuple[float, Array]:
    return 0.0, jnp.exp(x.high)


def _farthest(x: Range) -> Array:
    return ranges.absolute(x).high


_INF = math.inf
_SMOOTH = {
    "square": _smooth(jnp.square, lambda x: 2 * x, lambda x: (0.0, 2.0), ranges.square, ARITHMETIC),
    "reciprocal": _smooth(
        lambda x: 1 / x,
        lambda x: -((1 / x) ** 2),
        lambda x: _either_way(x, 2 * (1 / _nearest(x)) ** 3, concave_above_zero=False),
        ranges.reciprocal,
        ARITHMETIC,
    ),
    "exp": _smooth(jnp.exp, jnp.exp, _convex_exp, ranges.rising(jnp.exp, {-_INF: 0, 0: 1})),
    "expm1": _smooth(jnp.expm1, jnp.exp, _convex_exp, ranges.rising(jnp.expm1, {-_INF: -1, 0: 0})),
    "log": _smooth(
        jnp.log,
        lambda x: 1 / x,
        lambda x: ((1 / x.low) ** 2, 0.0),
        ranges.rising(jnp.log, {1: 0}, 0),
    ),
    "log1p": _smooth(
        jnp.log1p,
        lambda x: 1 / (1 + x),
        lambda x: ((1 / (1 + x.low)) ** 2, 0.0),
        ranges.rising(jnp.log1p, {0: 0}, -1),
    ),
    "sqrt": _smooth(
        jnp.sqrt,
        lambda x: 0.5 / jnp.sqrt(x),
        lambda x: ((1 / jnp.sqrt(jnp.abs(x.low))) ** 3 / 4, 0.0),
        ranges.rising(jnp.sqrt, {0: 0, 1: 1}, 0),
    ),
    "tanh": _smooth(
        jnp.tanh,
        _sech_squared,
        lambda x: _either_way(x, 2 * jnp.minimum(_farthest(x), 1) * _sech_squared(_nearest(x))),
        ranges.rising(jnp.tanh, {-_INF: -1, 0: 0, _INF: 1}),
    ),
    "atan": _smooth(
        jnp.arctan,
        lambda x: 1 / (1 + x * x),
        lambda x: _either_way(x, 2 * jnp.minimum(_farthest(x), 0.5) / (1 + _nearest(x) ** 2)),
        ranges.rising(jnp.arctan, {0: 0}),
    ),
    "erf": _smooth(
        jax.lax.erf,
        _bell,
        lambda x: _either_way(x, 2 * _farthest(x) * above(_bell(_nearest(x)))),
        ranges.rising(jax.lax.erf, {-_INF: -1, 0: 0, _INF: 1}),
    ),
    "sin": _smooth(jnp.sin, jnp.cos, lambda x: (1.0, 1.0), ranges.wave(jnp.sin, jnp.cos)),
    "cos": _smooth(
        jnp.cos, lambda x: -jnp.sin(x), lambda x: (1.0, 1.0), ranges.wave(jnp.cos, jnp.sin)
    ),
}
_OTHERS: tuple[Callable[..., Form], ...] = (
    *(forms.negate, forms.add, forms.multiply, forms.maximum, forms.absolute),
    *(forms.select, forms.floor, forms.whole, forms.between),
    *(forms.less, forms.below_itself, forms.both, forms.opposite),
)

KERNELS: dict[str, Callable[..., Form]] = _SMOOTH | {rule.__name__: rule for rule in _OTHERS}
