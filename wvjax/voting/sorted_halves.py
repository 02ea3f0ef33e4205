"""One committee's error from its two halves' tables, one of them sorted by margin.

With the weights fixed this is a short polynomial in p, so it serves for derivatives. It also takes
masses with exponents of their own, for errors below the smallest float.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import safe_log, where
from wvjax.voting.enumeration import margins, masses, products, sums
from wvjax.voting.ties import TIE_COST, Ties


def weighted_error(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, ties: Ties
) -> Array:
    """The error of finite weights, when margins up to `width` are ties."""
    half = len(p) // 2
    order, losing, not_winning = _cuts(weights, width)
    below = jnp.cumsum(jnp.pad(masses(p[half:])[order], (1, 0)))
    cost = TIE_COST[ties]
    return (masses(p[:half]) * ((1 - cost) * below[losing] + cost * below[not_winning])).sum()


def log_weighted_error(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, ties: Ties
) -> Array:
    """The logarithm of `weighted_error`, however small that is."""
    half = len(p) // 2
    order, losing, not_winning = _cuts(weights, width)
    left, right = _scaled_masses(p[:half]), _scaled_masses(p[half:])

    def accumulate(total: Scaled, mass: Scaled) -> tuple[Scaled, Scaled]:
        total = _sum(Scaled(*map(jnp.stack, zip(total, mass, strict=True))))
        return total, total

    nothing = Scaled(jnp.zeros((), p.dtype), jnp.zeros((), p.dtype))
    ascending = Scaled(*(jnp.pad(part[order], (1, 0)) for part in right))
    below = lax.scan(accumulate, nothing, ascending)[1]
    cuts = jnp.stack([losing, not_winning])
    costs = jnp.array([[1 - TIE_COST[ties]], [TIE_COST[ties]]], p.dtype)
    terms = Scaled(
        costs * left.mantissa[None] * below.mantissa[cuts],
        left.exponent[None] + below.exponent[cuts],
    )
    total = _sum(terms)
    return safe_log(total.mantissa) + total.exponent


def _cuts(weights: Array, width: Array) -> tuple[Array, Array, Array]:
    """Sort the right half; for each left outcome, count the right ones that lose, or do not win."""
    half = len(weights) // 2
    left, right = margins(weights[:half]), margins(weights[half:])
    order = jnp.argsort(right)
    return (
        order,
        jnp.searchsorted(right[order], -width - left, side="left"),
        jnp.searchsorted(right[order], width - left, side="right"),
    )


class Scaled(NamedTuple):
    """mantissa × e^exponent. Only the mantissa has a slope, so a mass of 0 keeps its own."""

    mantissa: Array
    exponent: Array


def _scaled_masses(p: Array) -> Scaled:
    chances = jnp.stack([p, 1 - p])
    scales = lax.stop_gradient(where(chances > 0, chances, 1))
    return Scaled(products(*(chances / scales)), sums(*jnp.log(scales)))


def _sum(terms: Scaled) -> Scaled:
    present = terms.mantissa > 0
    counted = present | ~present.any()
    exponent = where(counted, terms.exponent, -jnp.inf).max()
    # Only a term that is 0 can lie above the exponent; the cap keeps 0 × ∞ out of its slope.
    cap = 0.9 * jnp.log(np.finfo(exponent.dtype).max)
    factors = jnp.exp(jnp.minimum(terms.exponent - exponent, cap))
    return Scaled((terms.mantissa * factors).sum(), exponent)
