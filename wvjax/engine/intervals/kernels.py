"""The smooth functions of a form, and the table of every operation."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.engine.intervals import choices, forms, ranges, special
from wvjax.engine.intervals.forms import LOOSE, Draft, Form, joined, stage
from wvjax.engine.intervals.ranges import ARITHMETIC, FUNCTION, Range, above

# XLA's erfc multiplies by exp(−x²), which magnifies the rounding of x² up to 700 times.
ERFC = 2.0**-38


def _smooth(
    value: Callable[[Array], Array],
    slope: Callable[[Array], Array],
    curvature: Callable[[Range], tuple[Array | float, Array | float]],
    range_of: Callable[..., Range],
    error: float = FUNCTION,
    absolute_errors: Callable[[Array], tuple[Array | float, float]] = lambda x: (0.0, 0.0),
) -> Callable[..., Form]:
    """Taylor's theorem. `curvature` gives how far the second derivative goes below and above 0.

    `error` is the value's relative error. `absolute_errors` are those of the value and the slope.
    """

    @stage
    def draft(x: Form, *hazards: Any) -> Draft:
        point, distance = forms.anchor(x)
        height, (of_height, of_rate) = value(point), absolute_errors(point)
        # TINY is added before each product, lest a flushed factor hide a large one.
        down, up = (
            above(above(jnp.asarray(bend), LOOSE) * distance) * distance / 4
            for bend in curvature(x.range)
        )
        errors = error * jnp.abs(height) + of_height, jnp.asarray(of_rate)
        linear, size = forms.expansion(x, point, height, slope(point), (down, up), errors)
        return Draft(range_of(x.range, *hazards), linear, size)

    return lambda x, *hazards: joined(draft(x, *hazards), x, x)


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


def _bell_bend(x: Range) -> Array:
    return 2 * _farthest(x) * above(_bell(_nearest(x)))


def _pole_bend(x: Range) -> tuple[Array, Array]:
    return _either_way(x, 2 * (1 / _nearest(x)) ** 3, concave_above_zero=False)


_INF = math.inf
_rising_erfc = ranges.rising(lambda x: -jax.lax.erfc(x), {-_INF: -2, 0: -1, _INF: 0}, error=ERFC)
_SMOOTH = {
    "square": _smooth(jnp.square, lambda x: 2 * x, lambda x: (0.0, 2.0), ranges.square, ARITHMETIC),
    "reciprocal": _smooth(
        lambda x: 1 / x,
        lambda x: -((1 / x) ** 2),
        _pole_bend,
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
        lambda x: _either_way(x, _bell_bend(x)),
        ranges.rising(jax.lax.erf, {-_INF: -1, 0: 0, _INF: 1}),
    ),
    "erfc": _smooth(
        jax.lax.erfc,
        lambda x: -_bell(x),
        lambda x: _either_way(x, _bell_bend(x), concave_above_zero=False),
        lambda x: ranges.negate(_rising_erfc(x)),
        ERFC,
    ),
    "lgamma": _smooth(
        lambda x: special.log_gamma(x)[0],
        special.digamma,
        lambda x: (0.0, 1 / jnp.abs(x.low) + (1 / x.low) ** 2),
        special.log_gamma_range,
        absolute_errors=lambda x: (special.log_gamma(x)[1], LOOSE),
    ),
    "x_log_x": _smooth(
        lambda x: x * jnp.log(x),
        lambda x: jnp.log(x) + 1,
        lambda x: (0.0, 1 / jnp.abs(x.low)),
        special.x_log_x_range,
        absolute_errors=lambda x: (0.0, LOOSE),
    ),
    "sin": _smooth(jnp.sin, jnp.cos, lambda x: (1.0, 1.0), ranges.wave(jnp.sin, jnp.cos)),
    "cos": _smooth(
        jnp.cos, lambda x: -jnp.sin(x), lambda x: (1.0, 1.0), ranges.wave(jnp.cos, jnp.sin)
    ),
}
_OTHERS: tuple[Callable[..., Form], ...] = (
    *(forms.negate, forms.add, forms.multiply, forms.quotient, forms.restricted, forms.tighter),
    *(choices.maximum, choices.absolute, choices.select),
    *(choices.floor, choices.whole, choices.between),
    *(choices.less, choices.unequal, choices.below_itself, choices.both, choices.opposite),
    *(special.deviance, special.incomplete_beta),
)

KERNELS: dict[str, Callable[..., Form]] = _SMOOTH | {rule.__name__: rule for rule in _OTHERS}
