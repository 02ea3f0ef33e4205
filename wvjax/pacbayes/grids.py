"""The two parameter grids of the PAC-Bayes-Bennett certificate, and the best point on each.

Both depend on the sample's size and on δ alone. They are padded to one length, so that another
sample needs no new compilation.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from wvjax.numerics import enclosed, exact, where
from wvjax.numerics.kl import bisect
from wvjax.pacbayes.inequalities import bennett_factor

_RATIO = 1.05
# Enough for 10¹¹ examples. Past that the grid is cut short, and a bound is only looser.
_CAPACITY = 320


class Prices(NamedTuple):
    """At each of `size` points, the prices of a variance and of a complexity."""

    size: Array
    variance_price: Array
    complexity_price: Array

    def cheapest(self, variance: Array, complexity: Array) -> Array:
        """The least total over the grid, for each entry of two vectors."""
        if exact.value:
            totals = jnp.outer(variance, self.variance_price)
            return (totals + jnp.outer(complexity, self.complexity_price)).min(axis=-1)
        # The total falls and then rises along the grid, so count the steps that lower it.
        rises, falls = jnp.diff(self.variance_price), -jnp.diff(self.complexity_price)
        worthwhile = jnp.outer(variance, rises) < jnp.outer(complexity, falls)
        best = worthwhile.sum(axis=-1, dtype=jnp.int32)
        best = jnp.minimum(best, self.size.astype(jnp.int32) - 1)
        return self.variance_price[best] * variance + self.complexity_price[best] * complexity


def variance_grid(n: Array, delta: Array) -> Prices:
    """For the true variance, from its unbiased estimate (Tolstikhin and Seldin, 2013)."""
    first = 1 / (1 + jnp.sqrt(1 - (n - 1) / jnp.log(delta)))
    size, tau = _geometric(first, jnp.full_like(first, 0.5))
    return Prices(size, 1 / (1 - tau), 1 / (2 * (n - 1) * tau * (1 - tau)))


def mean_grid(n: Array, delta: Array) -> Prices:
    """For the true mean, from Bennett's inequality; u is γ times the loss's range."""
    confidence = -jnp.log(delta)

    def past_the_ends(u: Array) -> Array:
        price = u * bennett_factor(u)
        # The first entry is (u − 1)eᵘ + 1, written so that it does not cancel.
        rising = jnp.stack([u[0] * (jnp.expm1(u[0]) - price[0]), price[1]])
        return rising > jnp.stack([4 * confidence / n, (n - 1) / (2 * confidence)])

    first, last = _roots(past_the_ends, jnp.zeros(2, n.dtype))
    size, u = _geometric(first, last)
    return Prices(size, u * bennett_factor(u), 1 / (u * n))


def _roots(is_past: Callable[[Array], Array], zeros: Array) -> Array:
    below, above = bisect(is_past, zeros, zeros + 64, 72)
    return enclosed(above, below, above)


def _geometric(first: Array, last: Array) -> tuple[Array, Array]:
    step = jnp.log(jnp.full_like(first, _RATIO))
    size = jnp.maximum(jnp.ceil(jnp.log(last / first) / step), 1)
    index = lax.iota(first.dtype, _CAPACITY)
    return size, first * jnp.exp(step * where(index < size, index, size - 1))
