"""Large batches of 13 to 26 experts on a CPU, in float64, with committees side by side in lanes.

Take each outcome of a half together with its antipode, and call the size of their margin the half's
*lead*. The vote errs just when the half with the greater lead is wrong, so one pass up the sorted
leads of both halves gives the error. Only the leads are sorted, by `bitonic`. The masses of an
outcome are worked out afterwards from its lead.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.voting.kernels import bitonic
from wvjax.voting.kernels.bitonic import COMMITTEES, LANES
from wvjax.voting.kernels.loops import as_one_function, read, repeat, written
from wvjax.voting.kernels.merging import evened
from wvjax.voting.kernels.terms import smaller

# The rows that one step of the pass takes.
_ROWS = 8
# From this float to twice it, whole numbers leave the last bit free.
_WHOLE = 2.0**51

# From some leads, and a function that gives their halves' values for an expert: the chances that
# each half is wrong, and that it is either wrong or right.
Masses = Callable[[Array, Callable[[int], Array]], tuple[Array, Array]]


def optimal_error(p: Float[Array, "batch n"]) -> Float[Array, " batch"]:
    """The optimal error with ties split, in which a mass is Π √(pq) · exp(margin / 2)."""
    certain = ((p == 0) | (p == 1)).any(axis=1)
    p = evened(where(certain[:, None], 0.5, p), 0.5)
    log_p, log_q = jnp.log(p), jnp.log(1 - p)
    log_middle = (log_p + log_q).reshape(len(p), 2, -1).sum(axis=2, keepdims=True) / 2

    def masses(leads: Array, value: Callable[[int], Array]) -> tuple[Array, Array]:
        right, middle = jnp.exp(value(0) + (leads - 1) / 2), value(1)
        # In this order nothing underflows unless the result does.
        wrong = middle * (middle / where(right > 0, right, 1))
        return wrong, wrong + right

    values = jnp.concatenate([log_middle, jnp.exp(log_middle)], axis=2)
    # With 1 added, a lead of 0 keeps its last bit, which XLA would flush.
    errors, _ = _errors(abs(log_p - log_q), values, 1.0, masses)
    return where(certain, 0, errors)


def weighted_error(p: Array, weights: Array, width: Array) -> Float[Array, " batch"]:
    """The error of finite weights, or NaN for a committee that comes anywhere near to a tie.

    The weights are rounded to whole numbers, and expert i's gets 2ⁱ added below the digits that
    count. The low digits of a lead then spell out who was right.
    """
    right, wrong = where(weights < 0, 1 - p, p), where(weights < 0, p, 1 - p)
    sizes = evened(abs(weights), 0)
    half, total = sizes.shape[1] // 2, sizes.sum(axis=1)
    unit = 2.0 ** (half + 1)
    scale = _WHOLE / 2 / where(total > 0, total, 1)
    whole = jnp.round(sizes * scale[:, None] / unit) * unit + np.tile(
        2.0 ** np.arange(half), (1, 2)
    )
    chances = [evened(x, 0.5).reshape(len(p), 2, half) for x in (right, wrong)]

    def masses(leads: Array, chance: Callable[[int], Array]) -> tuple[Array, Array]:
        # Σ ±2ⁱ + Σ 2ⁱ is twice the sum over those who are right, and a lead's last bit is ½.
        digits = lax.bitcast_convert_type(leads, np.int64) + 2 * (2**half - 1)
        votes = [(digits & (4 << i) != 0, chance(i), chance(half + i)) for i in range(half)]
        wrong = functools.reduce(lax.mul, (lax.select(vote, q, p) for vote, p, q in votes))
        right = functools.reduce(lax.mul, (lax.select(vote, p, q) for vote, p, q in votes))
        return wrong, wrong + right

    errors, closest = _errors(whole, jnp.concatenate(chances, axis=2), _WHOLE, masses)
    return where(closest > width * scale + (half + 2) * unit, errors, jnp.nan)


def _errors(weights: Array, values: Array, offset: float, masses: Masses) -> tuple[Array, Array]:
    """Each committee's error, and the least gap between leads of different halves."""

    @as_one_function
    def each_group(weights: Array, left: Array, right: Array) -> Array:
        def one_group(group: Array, state: Any) -> Any:
            tables = bitonic.sorted_leads(read(weights, group), offset, state[1])
            sums = _swept(tables[0], read(left, group), read(right, group), masses)
            return written(state[0], group, jnp.stack(sums)), tables

        groups, half = weights.shape[:2]
        table = jnp.zeros((2 ** (half - 1), LANES), weights.dtype)
        start = jnp.zeros((groups, len(_Sums._fields), LANES), weights.dtype), (table, table)
        return repeat(np.uint32(groups), one_group, start)[0]

    batch = len(weights)
    # After the sort, a lead in either of a committee's lanes may be from either half.
    by_half = values.reshape(batch, 2, -1)
    left, right = (_in_lanes(jnp.tile(by_half[:, side], 2)) for side in (0, 1))
    sums = each_group(_in_lanes(weights), left, right).reshape(
        -1, len(_Sums._fields), 2, COMMITTEES
    )
    lower, upper = (_Sums(*sums[:, :, part].swapaxes(0, 1)) for part in (0, 1))
    across = upper.left_wrong * lower.right_seen + upper.right_wrong * lower.left_seen
    errors, closest = lower.error + upper.error + across, jnp.minimum(lower.closest, upper.closest)
    return errors.ravel()[:batch], closest.ravel()[:batch]


def _in_lanes(values: Float[Array, "batch both"]) -> Float[Array, "group half lanes"]:
    padded = jnp.pad(values, [(0, -len(values) % COMMITTEES), (0, 0)])
    half = values.shape[1] // 2
    return padded.reshape(-1, COMMITTEES, 2, half).transpose(0, 3, 2, 1).reshape(-1, half, LANES)


class _Sums(NamedTuple):
    """What the pass has gathered in each lane."""

    error: Array
    left_seen: Array
    right_seen: Array
    left_wrong: Array
    right_wrong: Array
    closest: Array


def _swept(leads: Array, left: Array, right: Array, masses: Masses) -> _Sums:
    """Go up the sorted leads. `left` and `right` hold the values that `masses` wants of a half."""

    # A call of its own, or XLA would work the masses out again for each sum.
    @as_one_function
    def masses_of(block: Array, left: Array, right: Array) -> Any:
        def value(i: int) -> Array:
            return lax.select(
                _is_right(block), *(lax.broadcast(x[i], [_ROWS]) for x in (right, left))
            )

        return masses(block, value)

    def step(count: Array, state: tuple[_Sums, Array]) -> tuple[_Sums, Array]:
        sums, last = state
        block = bitonic.rows(leads, count * np.uint32(_ROWS), _ROWS)
        for lead, wrong, either in zip(block, *masses_of(block, left, right), strict=True):
            sums, last = _with_lead(sums, lead, last, wrong, either), lead
        return sums, last

    zero = jnp.zeros(LANES, leads.dtype)
    before = jnp.concatenate([leads[0, :COMMITTEES], leads[-1, :COMMITTEES]])
    start = _Sums(zero, zero, zero, zero, zero, zero + np.inf), before
    return repeat(np.uint32(len(leads) // _ROWS), step, start)[0]


def _with_lead(sums: _Sums, lead: Array, last: Array, wrong: Array, either: Array) -> _Sums:
    is_right, zero = _is_right(lead), lax.full_like(lead, 0)
    gap = lax.select(
        lax.eq(is_right, _is_right(last)), lax.full_like(lead, np.inf), lax.sub(lead, last)
    )
    outvoted = lax.select(is_right, sums.left_seen, sums.right_seen)
    return _Sums(
        lax.add(sums.error, lax.mul(wrong, outvoted)),
        lax.add(sums.left_seen, lax.select(is_right, zero, either)),
        lax.add(sums.right_seen, lax.select(is_right, either, zero)),
        lax.add(sums.left_wrong, lax.select(is_right, zero, wrong)),
        lax.add(sums.right_wrong, lax.select(is_right, wrong, zero)),
        smaller(gap, sums.closest),
    )


def _is_right(leads: Array) -> Array:
    return lax.bitcast_convert_type(leads, np.int64) & 1 != 0
