"""First-order Taylor forms with an interval remainder, on a batch of boxes.

Write a point of a box as its centre plus εᵢ times its half-widths, with each εᵢ in [−1, 1]. A form
says that the value there lies in [low, high], and within `radius` of centre + Σ slopesᵢ εᵢ. The
radius shrinks as the square of the box, and slopes cancel in lhs − rhs, so a claim that is tight
along a curve still closes. A truth is a form of 0 and 1.

An operation is a few separately compiled stages, which serve every claim of one dimension. XLA may
compute a value twice within a stage, with and without a fused multiply-add. So a choice that the
fields of a form must make alike rests on a stage's inputs, and on products by powers of 2 alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.engine.intervals import ranges
from wvjax.engine.intervals.ranges import ARITHMETIC, TINY, Range, above, below

# The relative error allowed to a derivative, and to a sum of positive terms such as a radius.
LOOSE = 2.0**-36
MOST_BLAME = 1e100
# The older emitters, while XLA has them, compile these stages twice as fast.
_OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else None

Function = TypeVar("Function", bound=Callable[..., Any])


def stage(function: Function) -> Function:
    return cast(Function, jax.jit(function, compiler_options=_OPTIONS))


class Form(NamedTuple):
    """The last axis is the batch. `slopes` and `blame` have a first axis, for the variables."""

    low: Array
    high: Array
    centre: Array
    radius: Array
    slopes: Array
    blame: Array  # Each variable's share of the radius. It picks the axis to halve, and no more.

    @property
    def range(self) -> Range:
        return Range(self.low, self.high)


class Linear(NamedTuple):
    centre: Array
    radius: Array
    slopes: Array
    blame: Array


def _total(rows: Array) -> Array:
    # Written out, the sum fuses with its neighbours.
    return sum(rows[1:], start=rows[0])


def reach(x: Form | Linear) -> Array:
    return _total(jnp.abs(x.slopes)) + x.radius


def size_of(x: Form) -> Array:
    return jnp.abs(x.centre) + reach(x)


def capped(x: Array) -> Array:
    return jnp.where(x < MOST_BLAME, x, MOST_BLAME)


def _shares(weights: Array) -> Array:
    return weights / (_total(weights) + TINY)[None]


def spread(x: Form | Linear) -> Array:
    return capped(jnp.abs(x.slopes) + x.blame)


def influence(x: Form | Linear) -> Array:
    """Each variable's share in the width of x."""
    return _shares(spread(x))


def flat(extent: Range, weights: Array) -> Form:
    """The form that knows no more than the range."""
    low, high = extent
    unbounded = ranges.is_unbounded(extent)
    centre = jnp.where(unbounded, 0, low / 2 + high / 2)
    radius = jnp.where(unbounded, jnp.inf, above(jnp.maximum(high - centre, centre - low)))
    blame = _shares(weights) * capped(high / 2 - low / 2)[None]
    return Form(low, high, centre, radius, jnp.zeros_like(weights), blame)


def pick(condition: Array, chosen: Form, other: Form) -> Form:
    return Form(
        *(
            jnp.where(jnp.broadcast_to(condition, a.shape), a, b)
            for a, b in zip(chosen, other, strict=True)
        )
    )


class Draft(NamedTuple):
    """A result's range and linear form, and the size of the terms that were rounded in it."""

    extent: Range
    linear: Linear
    size: Array


def anchor(x: Form) -> tuple[Array, Array]:
    """The point of the range about which to expand a function, and its distance from the ends."""
    point = jnp.clip(x.centre, x.low, x.high)
    return point, above(jnp.maximum(x.high - point, point - x.low))


def expansion(
    x: Form,
    point: Array,
    height: Array,
    rate: Array,
    bends: tuple[Array, Array],
    errors: tuple[Array, Array],
) -> tuple[Linear, Array]:
    """Taylor's theorem about `point`, and the size of its terms.

    The remainder lies from −2 bends[0] to 2 bends[1]. `errors` are those of the height and rate.
    """
    (down, up), offset = bends, x.centre - point
    moved = jnp.abs(offset) + reach(x)
    inexact = errors[0] + (errors[1] + LOOSE * jnp.abs(rate) + TINY) * moved
    linear = Linear(
        height + rate * offset + (up - down),
        jnp.abs(rate) * x.radius + (up + down) + inexact,
        rate[None] * x.slopes,
        jnp.abs(rate)[None] * x.blame + influence(x) * (up + down)[None],
    )
    return linear, jnp.abs(height) + up + down


@stage
def joined(draft: Draft, a: Form, b: Form) -> Form:
    """Allow for rounding, and let the range and the form trim each other. a, b are the inputs."""
    extent, linear, size = draft
    radius = above(linear.radius + ARITHMETIC * size, LOOSE)
    linear = linear._replace(radius=radius, blame=capped(linear.blame))
    span = above(reach(linear), LOOSE)
    usable = jnp.isfinite(linear.centre) & jnp.isfinite(span) & ~ranges.is_nan(extent)
    low = jnp.where(usable, jnp.maximum(extent.low, below(linear.centre - span)), extent.low)
    high = jnp.where(usable, jnp.minimum(extent.high, above(linear.centre + span)), extent.high)
    # Where an input has no bound, only its own causes are worth halving.
    wild_a, wild_b = (a.radius == jnp.inf)[None], (b.radius == jnp.inf)[None]
    inherited = jnp.where(wild_b & ~wild_a, 0, spread(a)) + jnp.where(
        wild_a & ~wild_b, 0, spread(b)
    )
    plain = flat(Range(low, high), jnp.where(usable[None], spread(linear), inherited))
    return pick(usable & (radius <= plain.radius), Form(low, high, *linear), plain)


@stage
def variable(low: Any, high: Any, direction: Any) -> Form:
    """The coordinate that `direction` marks with a 1, or with zeros an uncertain constant."""
    plain = flat(Range(low, high), direction[:, None] * jnp.ones_like(low)[None])
    moving = (direction.sum() > 0) & (low < high) & jnp.isfinite(plain.radius)
    slopes = jnp.where(moving[None], direction[:, None] * plain.radius[None], 0)
    blame = jnp.where(moving[None], 0, plain.blame)
    return plain._replace(slopes=slopes, radius=jnp.where(moving, 0, plain.radius), blame=blame)


@stage
def negate(x: Form) -> Form:
    return Form(-x.high, -x.low, -x.centre, x.radius, -x.slopes, x.blame)


def add(a: Form, b: Form, may_cancel: float = 1.0) -> Form:
    return joined(_sum(a, b, may_cancel), a, b)


@stage
def _sum(a: Form, b: Form, may_cancel: Any) -> Draft:
    linear = Linear(*(x + y for x, y in zip(a[2:], b[2:], strict=True)))
    return Draft(ranges.add(a.range, b.range, may_cancel), linear, size_of(a) + size_of(b))


def subtract(a: Form, b: Form) -> Form:
    return add(a, negate(b))


def multiply(a: Form, b: Form, *hazards: float) -> Form:
    return joined(_product(a, b, hazards), a, b)


@stage
def _product(a: Form, b: Form, hazards: Any) -> Draft:
    # Each εᵢ² lies in [0, 1], so half of its term moves to the centre.
    squares = a.slopes * b.slopes / 2
    cross = reach(a) * reach(b) * (1 + LOOSE) - _total(jnp.abs(squares))
    weight_a, weight_b = jnp.abs(b.centre), jnp.abs(a.centre)
    # A constant's reach is rounding, which no halving will shrink.
    shared = spread(a) * _total(spread(b))[None] + spread(b) * _total(spread(a))[None]
    linear = Linear(
        a.centre * b.centre + _total(squares),
        weight_a * a.radius + weight_b * b.radius + cross,
        b.centre[None] * a.slopes + a.centre[None] * b.slopes,
        weight_a[None] * a.blame + weight_b[None] * b.blame + shared / 2,
    )
    return Draft(ranges.multiply(a.range, b.range, hazards), linear, size_of(a) * size_of(b))


@stage
def quotient(product: Form, a: Form, b: Form) -> Form:
    """a / b from a × (1 / b), whose rounding would hide that k / n ≤ 1 wherever k ≤ n."""
    at_most_one, at_least_one = (b.low > 0) & (a.high <= b.low), (b.low > 0) & (a.low >= b.high)
    return product._replace(
        low=jnp.where(at_least_one, jnp.maximum(product.low, 1), product.low),
        high=jnp.where(at_most_one, jnp.minimum(product.high, 1), product.high),
    )


@stage
def restricted(x: Form, bounds: Form) -> Form:
    """x, at the points of the box where it is within the bounds. It says nothing of the others."""
    extent = Range(*(jnp.clip(end, bounds.low, bounds.high) for end in x.range))
    low, high = ranges.nan_if(ranges.is_nan(x.range), extent)
    return x._replace(low=low, high=high)


@stage
def tighter(a: Form, b: Form) -> Form:
    """The better of two forms of one value."""
    better = pick(ranges.is_nan(b.range) | (a.radius <= b.radius) & ~ranges.is_nan(a.range), a, b)
    return better._replace(low=jnp.fmax(a.low, b.low), high=jnp.fmin(a.high, b.high))
