"""Kernels for the functions of probability: log-gamma, the deviance, and the incomplete beta.

They are computed from exp and log with stated errors, so nothing more is assumed of XLA.
"""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from wvjax.engine.intervals import forms, ranges
from wvjax.engine.intervals.forms import LOOSE, Draft, Form, Linear, joined, stage
from wvjax.engine.intervals.ranges import FUNCTION, TINY, Range, above, below

# From this argument on, Stirling's series below is within 1e-16 of log Γ, and its slope of ψ.
_SHIFT = 12
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
_LEAST_LOG_GAMMA = -0.12148629054  # At 1.46163214497.
# Each term of a series is off by at most 8 roundings more than the last, so all are within LOOSE.
_MOST_TERMS = 4096


def log_gamma(x: Array) -> tuple[Array, Array]:
    """log Γ(x) for x > 0, and a bound on its error."""
    small = x < _SHIFT
    y = jnp.where(small, x + _SHIFT, x)
    steps = jnp.where(small, jnp.log(math.prod((x + k for k in range(1, _SHIFT)), start=x)), 0)
    series = jnp.polyval(jnp.array(_STIRLING[::-1]), 1 / (y * y)) / y
    main = (y - 0.5) * jnp.log(y)
    value = main - y + math.log(2 * math.pi) / 2 + series - steps
    return value, FUNCTION * (main + y + jnp.abs(steps))


def digamma(x: Array) -> Array:
    """The slope of log Γ, to within LOOSE × (1 + its size)."""
    small = x < _SHIFT
    y = jnp.where(small, x + _SHIFT, x)
    steps = jnp.where(small, sum(1 / (x + k) for k in range(_SHIFT)), 0)
    slopes = [(2 * k + 1) * weight for k, weight in enumerate(_STIRLING)]
    series = jnp.polyval(jnp.array(slopes[::-1]), 1 / (y * y)) / (y * y)
    return jnp.log(y) - 0.5 / y - series - steps


def log_gamma_range(x: Range) -> Range:
    def at(end: Array) -> Range:
        value, error = log_gamma(end)
        far = (end == 0) | (end > 2.0**990)  # There it is surely above 600.
        low = jnp.where(far, 600, below(value - error))
        return Range(low, jnp.where(far, jnp.inf, above(value + error)))

    first, last = at(x.low), at(x.high)
    turns = (x.low <= 1.461632145) & (x.high >= 1.461632144)
    low = jnp.where(turns, _LEAST_LOG_GAMMA, jnp.where(x.high < 1.461632144, last.low, first.low))
    extent = Range(low, jnp.maximum(first.high, last.high))
    return ranges.nan_if((x.low < 0) | ranges.is_nan(x), extent)


def x_log_x_range(x: Range, may_be_zero: Any) -> Range:
    first, last = (jnp.where(end == 0, 0, end * jnp.log(end)) for end in x)
    turns = (x.low <= 0.3678794412) & (x.high >= 0.3678794411)  # At 1/e.
    low = jnp.where(turns, -0.3678794411714424, below(jnp.minimum(first, last), FUNCTION))
    high = above(jnp.maximum(first, last), FUNCTION)
    extent = Range(low, jnp.where(x.high <= 1, jnp.minimum(high, 0), high))
    undefined = (x.low < 0) | ((x.low == 0) & (may_be_zero > 0)) | ranges.is_nan(x)
    return ranges.nan_if(undefined, extent)


def deviance(p: Form, q: Form, square: Form) -> Form:
    """rel_entr(p, q) − p + q, where `square` is (p − q)²."""
    return _unless_zero(p, q, joined(_deviance(p, q, square), p, q))


def _deviance_at(p: Array, q: Array) -> tuple[Array, Array]:
    """The value for p, q ≥ 0, and a bound on its error."""
    log_p, log_q = (jnp.log(jnp.where(x == 0, 1, x)) for x in (p, q))
    value = jnp.where((q == 0) & (p > 0), jnp.inf, p * (log_p - log_q) - p + q)
    return value, FUNCTION * (p * (jnp.abs(log_p) + jnp.abs(log_q)) + p + q) + TINY


def _deviance_range(p: Range, q: Range, square: Range) -> Range:
    undefined = ranges.is_nan(p) | ranges.is_nan(q)
    negative, outside = (p.low < 0) | (q.low < 0), (p.high < 0) | (q.high < 0)
    p, q = (Range(jnp.maximum(x.low, 0), jnp.maximum(x.high, 0)) for x in (p, q))
    # It grows as p and q draw apart, and is (p − q)² / 2ξ for some ξ between them.
    over, under = _deviance_at(p.low, q.high), _deviance_at(p.high, q.low)
    low = jnp.where(p.low > q.high, over[0] - over[1], under[0] - under[1])
    low = jnp.where((p.low > q.high) | (p.high < q.low), below(low), 0)
    low = jnp.fmax(jnp.fmax(low, 0), below(square.low / jnp.maximum(p.high, q.high) / 2, LOOSE))
    high = above(jnp.maximum(over[0] + over[1], under[0] + under[1]))
    high = jnp.fmin(high, above(square.high / jnp.abs(jnp.minimum(p.low, q.low)) / 2, LOOSE))
    high = jnp.where(negative | jnp.isnan(high), jnp.inf, high)
    return ranges.nan_if(undefined, Range(jnp.where(outside, ranges.HUGE, low), high))


@stage
def _deviance(p: Form, q: Form, square: Form) -> Draft:
    (p0, p_far), (q0, q_far) = forms.anchor(p), forms.anchor(q)
    height, error = _deviance_at(p0, q0)
    by_p, by_q = jnp.log(p0) - jnp.log(q0), 1 - p0 / q0
    p_moved, q_moved = (jnp.abs(x.centre - x0) + forms.reach(x) for x, x0 in ((p, p0), (q, q0)))
    # The remainder is (δp − δq p/q)² / 2p at some point of the box.
    p_part, q_part = above(p_far / jnp.sqrt(p.low)), above(q_far / q.low) * jnp.sqrt(p.high)
    half = jnp.where((p.low > 0) & (q.low > 0), (p_part + q_part) ** 2 / 4 * (1 + LOOSE), jnp.inf)
    error += LOOSE * ((jnp.abs(jnp.log(p0)) + jnp.abs(jnp.log(q0))) * p_moved)
    error += LOOSE * (1 + p0 / q0) * q_moved
    causes = forms.influence(p) * p_part[None] + forms.influence(q) * q_part[None]
    linear = Linear(
        height + by_p * (p.centre - p0) + by_q * (q.centre - q0) + half,
        jnp.abs(by_p) * p.radius + jnp.abs(by_q) * q.radius + half + error,
        by_p[None] * p.slopes + by_q[None] * q.slopes,
        jnp.abs(by_p)[None] * p.blame
        + jnp.abs(by_q)[None] * q.blame
        + causes * ((p_part + q_part) / 4)[None],
    )
    return Draft(_deviance_range(p.range, q.range, square.range), linear, jnp.abs(height) + half)


@stage
def _unless_zero(p: Form, q: Form, general: Form) -> Form:
    return forms.pick((p.low == 0) & (p.high == 0) & (q.low >= 0), q, general)


def incomplete_beta(a: Form, b: Form, x: Form) -> Form:
    """It falls with a and rises with b and x. It has slopes where a and b are single numbers."""
    draft, rough = _incomplete_beta(a, b, x)
    return _if_fixed(a, b, joined(draft, x, x), rough)


@stage
def _if_fixed(a: Form, b: Form, fixed: Form, rough: Form) -> Form:
    return forms.pick((a.low == a.high) & (b.low == b.high), fixed, rough)


@stage
def _incomplete_beta(a: Form, b: Form, x: Form) -> tuple[Draft, Form]:
    x0, far = forms.anchor(x)
    # The least value, the one at the anchor, and the greatest.
    first, second = jnp.stack([a.high, a.low, a.low]), jnp.stack([b.low, b.low, b.high])
    logs, errors = log_gamma(jnp.stack([first, second, first + second]))
    log_beta, log_error = logs[0] + logs[1] - logs[2], 2 * errors.sum(axis=0)
    low, high = _beta_tail(first, second, jnp.stack([x.low, x0, x.high]), log_beta, log_error)
    inside = (a.low > 0) & (b.low > 0) & (x.low >= 0) & (x.high <= 1)
    extent = ranges.nan_if(~inside, Range(low[0], high[2]))

    rises, falls = a.low - 1, b.low - 1

    def density(left: Array, right: Array) -> tuple[Array, Array]:
        parts = _times(rises, jnp.log(left)), _times(falls, jnp.log1p(-right))
        size = jnp.abs(parts[0]) + jnp.abs(parts[1])
        error = jnp.expm1(log_error[1] + 2 * FUNCTION * size) + LOOSE
        return jnp.exp(parts[0] + parts[1] - log_beta[1]), error

    rate, rate_error = density(x0, x0)
    most, most_error = density(
        jnp.where(rises > 0, x.high, x.low), jnp.where(falls > 0, x.low, x.high)
    )
    # The second derivative is the density times (a − 1)/x − (b − 1)/(1 − x).
    pulls = [_times(rises, 1 / end) for end in x.range]
    pushes = [_times(falls, 1 / (1 - end)) for end in x.range]
    rounding = LOOSE * sum(map(jnp.abs, (*pulls, *pushes)))
    down, up = (
        above(above(above(most) * (1 + most_error) * (jnp.maximum(bend, 0) + rounding)) * far) * far
        for bend in (
            jnp.maximum(*pushes) - jnp.minimum(*pulls),
            jnp.maximum(*pulls) - jnp.minimum(*pushes),
        )
    )
    error = high[1] - low[1], rate * rate_error
    linear, size = forms.expansion(x, x0, low[1], rate, (down / 4, up / 4), error)
    # The tail depends mostly on the distance of a from its mean, (a + b) x. Narrowing a and b is
    # worth more than that says, since it soon brings slopes.
    rates = (a, 1 - x0.clip(0, 0.9)), (b, x0.clip(0.1, 1)), (x, (a.high + b.high) / 8)
    weights = sum(forms.spread(form) * rate[None] for form, rate in rates)
    return Draft(extent, linear, size), forms.flat(extent, jnp.nan_to_num(weights))


def _times(weight: Array, x: Array) -> Array:
    return jnp.where(weight == 0, 0, weight * x)


def _beta_tail(a: Array, b: Array, x: Array, log_beta: Array, log_error: Array) -> Range:
    """The smaller of the two tails is summed, so that it keeps its relative accuracy."""
    flipped, at_end = x * (a + b + 2) > a + 1, (x == 0) | (x == 1)

    def in_order(first: Array, second: Array) -> tuple[Array, Array]:
        return jnp.where(flipped, second, first), jnp.where(flipped, first, second)

    (a, b), (u, v) = in_order(a, b), in_order(x, 1 - x)
    log_u, log_v = in_order(jnp.log(x), jnp.log1p(-x))
    # For a whole b this is a binomial sum, which ends. Otherwise it is a hypergeometric series.
    whole = (b == jnp.floor(b)) & (b < 2.0**52)
    parts = a * log_u, jnp.where(whole, b - 1, b) * log_v, -jnp.log(a)
    error = log_error + 2 * FUNCTION * sum(map(jnp.abs, parts))

    def ratio(j: Array) -> Array:
        return jnp.where(whole, jnp.maximum(b - 1 - j, 0) / v, a + b + j) * u / (a + 1 + j)

    def rest(j: Array, term: Array) -> Array:
        # The ratios fall, or else rise towards u.
        most = jnp.maximum(ratio(j), jnp.where(whole, 0, u)) * (1 + LOOSE)
        return jnp.where(most < 1, above(term) * most / (1 - most) * 2, jnp.inf)

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        j, term, total = state
        wanted = (a > 0) & (b > 0) & (u > 0) & (v > 0) & jnp.isfinite(a + b)
        return (j < _MOST_TERMS) & (wanted & (rest(j, term) > total * LOOSE)).any()

    def add_terms(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        j, term, total = state
        for _ in range(4):
            term = term * ratio(j)
            j, total = j + 1, total + term
        return j, term, total

    ones = jnp.ones_like(x)
    j, term, total = lax.while_loop(unfinished, add_terms, (jnp.zeros(()), ones, ones))
    exponent = sum(parts) - log_beta
    low = jnp.fmax(below(below(jnp.exp(exponent - error)) * total, 2 * LOOSE), 0)
    high = jnp.fmin(above(above(jnp.exp(exponent + error)) * (total + rest(j, term)), 2 * LOOSE), 1)
    low, high = jnp.where(flipped, below(1 - high), low), jnp.where(flipped, above(1 - low), high)
    return Range(jnp.where(at_end, x, low.clip(0)), jnp.where(at_end, x, high.clip(max=1)))
