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
_MOST_BLAME = 1e100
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


def _size(x: Form) -> Array:
    return jnp.abs(x.centre) + reach(x)


def _capped(x: Array) -> Array:
    return jnp.where(x < _MOST_BLAME, x, _MOST_BLAME)


def _shares(weights: Array) -> Array:
    return weights / (_total(weights) + TINY)[None]


def _spread(x: Form | Linear) -> Array:
    return _capped(jnp.abs(x.slopes) + x.blame)


def influence(x: Form) -> Array:
    """Each variable's share in the width of x."""
    return _shares(_spread(x))


def _flat(extent: Range, weights: Array) -> Form:
    """The form that knows no more than the range."""
    low, high = extent
    unbounded = ranges.is_unbounded(extent)
    centre = jnp.where(unbounded, 0, low / 2 + high / 2)
    radius = jnp.where(unbounded, jnp.inf, above(jnp.maximum(high - centre, centre - low)))
    blame = _shares(weights) * _capped(high / 2 - low / 2)[None]
    return Form(low, high, centre, radius, jnp.zeros_like(weights), blame)


def _pick(condition: Array, chosen: Form, other: Form) -> Form:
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


@stage
def joined(draft: Draft, a: Form, b: Form) -> Form:
    """Allow for rounding, and let the range and the form trim each other. a, b are the inputs."""
    extent, linear, size = draft
    radius = above(linear.radius + ARITHMETIC * size, LOOSE)
    linear = linear._replace(radius=radius, blame=_capped(linear.blame))
    span = above(reach(linear), LOOSE)
    usable = jnp.isfinite(linear.centre) & jnp.isfinite(span) & ~ranges.is_nan(extent)
    low = jnp.where(usable, jnp.maximum(extent.low, below(linear.centre - span)), extent.low)
    high = jnp.where(usable, jnp.minimum(extent.high, above(linear.centre + span)), extent.high)
    # Where an input has no bound, only its own causes are worth halving.
    wild_a, wild_b = (a.radius == jnp.inf)[None], (b.radius == jnp.inf)[None]
    inherited = jnp.where(wild_b & ~wild_a, 0, _spread(a)) + jnp.where(
        wild_a & ~wild_b, 0, _spread(b)
    )
    flat = _flat(Range(low, high), jnp.where(usable[None], _spread(linear), inherited))
    return _pick(usable & (radius <= flat.radius), Form(low, high, *linear), flat)


@stage
def variable(low: Any, high: Any, direction: Any) -> Form:
    """The coordinate that `direction` marks with a 1, or with zeros an uncertain constant."""
    flat = _flat(Range(low, high), 0 * direction[:, None] * jnp.ones_like(low)[None])
    moving = (direction.sum() > 0) & (low < high)
    slopes = jnp.where(moving[None], direction[:, None] * flat.radius[None], 0)
    return flat._replace(slopes=slopes, radius=jnp.where(moving, 0, flat.radius))


@stage
def negate(x: Form) -> Form:
    return Form(-x.high, -x.low, -x.centre, x.radius, -x.slopes, x.blame)


def add(a: Form, b: Form) -> Form:
    return joined(_sum(a, b), a, b)


@stage
def _sum(a: Form, b: Form) -> Draft:
    linear = Linear(*(x + y for x, y in zip(a[2:], b[2:], strict=True)))
    return Draft(ranges.add(a.range, b.range), linear, _size(a) + _size(b))


def subtract(a: Form, b: Form) -> Form:
    return add(a, negate(b))


def multiply(a: Form, b: Form) -> Form:
    return joined(_product(a, b), a, b)


@stage
def _product(a: Form, b: Form) -> Draft:
    # Each εᵢ² lies in [0, 1], so half of its term moves to the centre.
    squares = a.slopes * b.slopes / 2
    cross = reach(a) * reach(b) * (1 + LOOSE) - _total(jnp.abs(squares))
    weight_a, weight_b = jnp.abs(b.centre), jnp.abs(a.centre)
    # A constant's reach is rounding, which no halving will shrink.
    shared = _spread(a) * _total(_spread(b))[None] + _spread(b) * _total(_spread(a))[None]
    linear = Linear(
        a.centre * b.centre + _total(squares),
        weight_a * a.radius + weight_b * b.radius + cross,
        b.centre[None] * a.slopes + a.centre[None] * b.slopes,
        weight_a[None] * a.blame + weight_b[None] * b.blame + shared / 2,
    )
    return Draft(ranges.multiply(a.range, b.range), linear, _size(a) * _size(b))


def _mixed(a: Form, b: Form, share: Array, shift: Array, slack: Array, causes: Array) -> Linear:
    """share · a + (1 − share) · b + shift ± slack"""
    centre, radius, slopes, blame = (
        jnp.broadcast_to(share, x.shape) * x + jnp.broadcast_to(1 - share, x.shape) * y
        for x, y in zip(a[2:], b[2:], strict=True)
    )
    return Linear(centre + shift, radius + slack, slopes, blame + causes * slack[None])


def maximum(a: Form, b: Form) -> Form:
    lead = subtract(a, b)
    return _greater(a, b, lead, joined(_relaxed(a, b, lead), a, b))


@stage
def _relaxed(a: Form, b: Form, lead: Form) -> Draft:
    # For any share in [0, 1], max(d, 0) − share · d lies between 0 and its value at an end.
    share = jnp.clip(lead.high / (lead.high - lead.low), 0, 1)
    half = above(jnp.maximum((1 - share) * lead.high, -share * lead.low) / 2)
    undefined = ranges.is_nan(a.range) | ranges.is_nan(b.range)
    extent = ranges.nan_if(undefined, Range(jnp.maximum(a.low, b.low), jnp.maximum(a.high, b.high)))
    linear = _mixed(a, b, share, half, half, influence(lead))
    return Draft(extent, linear, _size(a) + _size(b) + half)


@stage
def _greater(a: Form, b: Form, lead: Form, either: Form) -> Form:
    first, second = (a.low >= b.high) | (lead.low >= 0), (a.high <= b.low) | (lead.high <= 0)
    return _pick(first, a, _pick(second, b, either))


_absolute_range = stage(ranges.absolute)


def absolute(x: Form) -> Form:
    low, high = _absolute_range(x.range)
    return maximum(x, negate(x))._replace(low=low, high=high)


def select(condition: Form, yes: Form, no: Form) -> Form:
    either = joined(_hull(condition, yes, no, subtract(yes, no)), yes, no)
    return choose(condition, yes, no, either)


@stage
def _hull(condition: Form, yes: Form, no: Form, jump: Form) -> Draft:
    half = above(ranges.absolute(jump.range).high / 2)
    undefined = ranges.is_nan(condition.range) | ranges.is_nan(yes.range) | ranges.is_nan(no.range)
    extent = Range(jnp.minimum(yes.low, no.low), jnp.maximum(yes.high, no.high))
    # A true jump shrinks only by settling the condition; where the branches meet, their own
    # variation matters too.
    varying = jnp.where(half > 0, _capped((jump.high - jump.low) / 2) / _capped(half) / 4, 0)
    causes = influence(condition) * (1 - varying)[None] + influence(jump) * varying[None]
    linear = _mixed(yes, no, jnp.full_like(half, 0.5), jnp.zeros_like(half), half, causes)
    return Draft(ranges.nan_if(undefined, extent), linear, _size(yes) + _size(no))


@stage
def choose(condition: Form, yes: Form, no: Form, either: Form) -> Form:
    """One branch where the condition is settled, and `either` where it is not."""
    unsettled = ranges.is_unbounded(either.range)[None]
    # A branch with no bound is cured where it arises. A constant ∞ has no cause but the condition.
    weight = jnp.where(ranges.is_nan(condition.range), 2, 2.0**-10)[None]
    blame = (influence(either) + influence(condition) * weight) * (_MOST_BLAME / 4)
    either = either._replace(blame=jnp.where(unsettled, blame, either.blame))
    return _pick(condition.low == 1, yes, _pick(condition.high == 0, no, either))


def _truth(surely: Array, surely_not: Array, undefined: Array, weights: Array) -> Form:
    extent = Range(jnp.where(surely, 1.0, 0.0), jnp.where(surely_not, 0.0, 1.0))
    return _flat(ranges.nan_if(undefined, extent), weights)


def less(a: Form, b: Form) -> Form:
    return _ordered(a, b, subtract(b, a))


@stage
def _ordered(a: Form, b: Form, lead: Form) -> Form:
    surely, surely_not = (a.high < b.low) | (lead.low > 0), (a.low >= b.high) | (lead.high <= 0)
    undefined = ranges.is_nan(a.range) | ranges.is_nan(b.range)
    return _truth(surely, surely_not, undefined, _spread(lead))


@stage
def below_itself(x: Form) -> Form:
    """x < x, which is how NaN is asked for."""
    undefined = ranges.is_nan(x.range)
    return _truth(jnp.zeros_like(undefined), jnp.ones_like(undefined), undefined, x.blame)


@stage
def both(a: Form, b: Form) -> Form:
    surely_not = (a.high == 0) | (b.high == 0)
    undefined = (ranges.is_nan(a.range) | ranges.is_nan(b.range)) & ~surely_not
    return _truth((a.low == 1) & (b.low == 1), surely_not, undefined, a.blame + b.blame)


@stage
def opposite(x: Form) -> Form:
    return _truth(x.high == 0, x.low == 1, ranges.is_nan(x.range), x.blame)


@stage
def floor(x: Form) -> Form:
    return _flat(Range(jnp.floor(x.low), jnp.floor(x.high)), _spread(x))


@stage
def whole(x: Form, limit: Form) -> Form:
    """A value that is known to be an integer. Past the limit of its type it would wrap round."""
    fits = (x.low > -limit.low) & (x.high < limit.low)
    trimmed = x._replace(low=jnp.ceil(x.low), high=jnp.floor(x.high))
    return _pick(fits, trimmed, _flat(ranges.nan_if(~fits, x.range), _spread(x)))


@stage
def between(lower: Form, upper: Form, tag: Form) -> Form:
    """Any value between two others. The tag only keeps two such values apart in a graph."""
    undefined = ranges.is_nan(lower.range) | ranges.is_nan(upper.range)
    extent = Range(jnp.minimum(lower.low, upper.low), jnp.maximum(lower.high, upper.high))
    return _flat(ranges.nan_if(undefined, extent), _spread(lower) + _spread(upper))
