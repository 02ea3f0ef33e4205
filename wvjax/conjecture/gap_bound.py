"""An upper bound on the gap over a box of committees. docs/certificates.md proves it.

The coordinates are the edges x = 2p − 1, with 1 ≥ x₁ ≥ … ≥ xₙ ≥ 0. The gap is at most the mean,
over outcomes η, of a regret: max(0, 1 − P(−η)/P(η)) if x · η ≤ 0, and otherwise 0.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

# Ends that are multiples of this give exact margins, and ratios that cannot overflow, to n = 20.
FINEST = 2.0**-44
# Four times what rounding can take from a bound at n = 20.
ROUNDING = 2.0**-42
# The outcomes of this many experts are written out, so that XLA fuses them into one loop.
_UNROLLED = 3


class _Corner(NamedTuple):
    """P(−η)/P(η) and x · η at the corner of the box that is best for η."""

    ratio: Array
    margin: Array


@jax.jit
def bound_on_boxes(lower: Array, upper: Array) -> Array:
    """The bound for each box, rounding included. The ends have shape (experts, boxes)."""
    n = len(lower)
    tabulated = max(0, n - _UNROLLED)
    right = _Corner((1 - upper) / (1 + upper), upper)
    wrong = _Corner((1 + lower) / (1 - lower), -lower)
    table = _Corner(jnp.ones_like(lower[:1]), jnp.zeros_like(lower[:1]))
    for i in range(tabulated):
        ratio, margin = (
            jnp.stack([a[i], b[i]])[:, None] for a, b in zip(right, wrong, strict=True)
        )
        table = _Corner(
            (ratio * table.ratio[None]).reshape(2 ** (i + 1), -1),
            (margin + table.margin[None]).reshape(2 ** (i + 1), -1),
        )
    table, right, wrong, spread = lax.optimization_barrier(
        (table, right, wrong, (upper - lower).sum(axis=0))
    )

    def mean_from(i: int, so_far: _Corner) -> Array:
        if i == n:
            return _regret(so_far, spread[None])
        if_right, if_wrong = (
            mean_from(i + 1, _Corner(so_far.ratio * r[i, None], so_far.margin + m[i, None]))
            for r, m in (right, wrong)
        )
        return _largest_mean(if_right, if_wrong, lower[i, None], upper[i, None])

    means = mean_from(tabulated, table)
    for i in reversed(range(tabulated)):
        if_right, if_wrong = jnp.split(lax.optimization_barrier(means), 2)
        means = _largest_mean(if_right, if_wrong, lower[i, None], upper[i, None])
    return means[0] + ROUNDING


def _regret(best: _Corner, spread: Array) -> Array:
    # To lose, η must give up its margin, and each unit of that multiplies the ratio by e² or more.
    t = 2 * jnp.maximum(best.margin, 0)
    growth = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    return jnp.where(best.margin <= spread, jnp.maximum(1 - best.ratio * growth, 0), 0)


def _largest_mean(if_right: Array, if_wrong: Array, lower: Array, upper: Array) -> Array:
    gain = if_right - if_wrong
    return 0.5 * (if_right + if_wrong + jnp.maximum(gain * lower, gain * upper))
