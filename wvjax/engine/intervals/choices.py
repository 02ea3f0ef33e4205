"""Forms of the operations that choose or jump: maxima, branches, comparisons and floors."""

import jax.numpy as jnp
from jax import Array

from wvjax.engine.intervals import ranges
from wvjax.engine.intervals.forms import (
    LOOSE,
    MOST_BLAME,
    Draft,
    Form,
    Linear,
    capped,
    flat,
    influence,
    joined,
    negate,
    pick,
    reach,
    size_of,
    spread,
    stage,
    subtract,
)
from wvjax.engine.intervals.ranges import Range, above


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
    return Draft(extent, linear, size_of(a) + size_of(b) + half)


@stage
def _greater(a: Form, b: Form, lead: Form, either: Form) -> Form:
    first, second = (a.low >= b.high) | (lead.low >= 0), (a.high <= b.low) | (lead.high <= 0)
    return pick(first, a, pick(second, b, either))


_absolute_range = stage(ranges.absolute)


def absolute(x: Form) -> Form:
    low, high = _absolute_range(x.range)
    return maximum(x, negate(x))._replace(low=low, high=high)


def select(condition: Form, yes: Form, no: Form) -> Form:
    either = joined(_hull(condition, yes, no), yes, no)
    return choose(condition, yes, no, either)


@stage
def _hull(condition: Form, yes: Form, no: Form) -> Draft:
    # A branch's form holds only where it is taken, so the two are not subtracted as values.
    jump = Linear(
        yes.centre - no.centre,
        jnp.abs(yes.radius - no.radius),
        yes.slopes - no.slopes,
        yes.blame + no.blame,
    )
    half = above((jnp.abs(jump.centre) + reach(jump)) / 2, LOOSE)
    undefined = ranges.is_nan(condition.range) | ranges.is_nan(yes.range) | ranges.is_nan(no.range)
    extent = Range(jnp.minimum(yes.low, no.low), jnp.maximum(yes.high, no.high))
    # A true jump shrinks only by settling the condition; where the branches meet, their own
    # variation matters too.
    varying = jnp.where(half > 0, capped(reach(jump)) / capped(half) / 4, 0)
    causes = influence(condition) * (1 - varying)[None] + influence(jump) * varying[None]
    linear = _mixed(yes, no, jnp.full_like(half, 0.5), jnp.zeros_like(half), half, causes)
    return Draft(ranges.nan_if(undefined, extent), linear, size_of(yes) + size_of(no))


@stage
def choose(condition: Form, yes: Form, no: Form, either: Form) -> Form:
    """One branch where the condition is settled, and `either` where it is not."""
    unsettled = ranges.is_unbounded(either.range)[None]
    # A branch with no bound is cured where it arises. A constant ∞ has no cause but the condition.
    weight = jnp.where(ranges.is_nan(condition.range), 2, 2.0**-10)[None]
    blame = (influence(either) + influence(condition) * weight) * (MOST_BLAME / 4)
    either = either._replace(blame=jnp.where(unsettled, blame, either.blame))
    return pick(condition.low == 1, yes, pick(condition.high == 0, no, either))


def _truth(surely: Array, surely_not: Array, undefined: Array, weights: Array) -> Form:
    extent = Range(jnp.where(surely, 1.0, 0.0), jnp.where(surely_not, 0.0, 1.0))
    return flat(ranges.nan_if(undefined, extent), weights)


def less(a: Form, b: Form) -> Form:
    return _ordered(a, b, subtract(b, a))


@stage
def _ordered(a: Form, b: Form, lead: Form) -> Form:
    surely, surely_not = (a.high < b.low) | (lead.low > 0), (a.low >= b.high) | (lead.high <= 0)
    undefined = ranges.is_nan(a.range) | ranges.is_nan(b.range)
    return _truth(surely, surely_not, undefined, spread(lead))


def unequal(a: Form, b: Form) -> Form:
    return _apart(a, b, subtract(b, a))


@stage
def _apart(a: Form, b: Form, lead: Form) -> Form:
    surely = (a.high < b.low) | (a.low > b.high) | (lead.low > 0) | (lead.high < 0)
    surely_not = (a.low >= b.high) & (a.high <= b.low)
    undefined = ranges.is_nan(a.range) | ranges.is_nan(b.range)
    return _truth(surely, surely_not, undefined, spread(lead))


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
    return flat(Range(jnp.floor(x.low), jnp.floor(x.high)), spread(x))


@stage
def whole(x: Form, limit: Form) -> Form:
    """A value that is known to be an integer. Past the limit of its type it would wrap round."""
    fits = (x.low > -limit.low) & (x.high < limit.low)
    trimmed = x._replace(low=jnp.ceil(x.low), high=jnp.floor(x.high))
    return pick(fits, trimmed, flat(ranges.nan_if(~fits, x.range), spread(x)))


@stage
def between(lower: Form, upper: Form, tag: Form) -> Form:
    """Any value between two others. The tag only keeps two such values apart in a graph."""
    undefined = ranges.is_nan(lower.range) | ranges.is_nan(upper.range)
    extent = Range(jnp.minimum(lower.low, upper.low), jnp.maximum(lower.high, upper.high))
    return flat(ranges.nan_if(undefined, extent), spread(lower) + spread(upper))
