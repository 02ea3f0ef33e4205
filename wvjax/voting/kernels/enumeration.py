"""All 2ⁿ outcomes, plainly: the definition of the error, for ball arithmetic and for tiny tables.

Every table lists the outcomes in one order, so reversing it pairs each with its antipode.
"""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.voting.ties import TIE_COST, Ties


def products(
    right: Float[Array, "*batch n"], wrong: Float[Array, "*batch n"]
) -> Float[Array, "*batch outcomes"]:
    """For each outcome, the product of every expert's factor for being right or wrong."""
    table = jnp.ones((*right.shape[:-1], 1), right.dtype)
    for i in range(right.shape[-1]):
        table = jnp.concatenate([table * right[..., i, None], table * wrong[..., i, None]], axis=-1)
    return table


def sums(
    right: Float[Array, "*batch n"], wrong: Float[Array, "*batch n"]
) -> Float[Array, "*batch outcomes"]:
    """For each outcome, the sum of every expert's term for being right or wrong."""
    table = jnp.zeros((*right.shape[:-1], 1), right.dtype)
    for i in range(right.shape[-1]):
        table = jnp.concatenate([table + right[..., i, None], table + wrong[..., i, None]], axis=-1)
    return table


def masses(p: Float[Array, "*batch n"]) -> Float[Array, "*batch outcomes"]:
    """P(η) for each outcome η."""
    return products(p, 1 - p)


def margins(weights: Float[Array, "*batch n"]) -> Float[Array, "*batch outcomes"]:
    """w · η for each outcome η, for finite weights."""
    return sums(weights, -weights)


def weighted_error(p: Array, weights: Array, width: Array, ties: Ties) -> Array:
    """The error of finite weights, when margins up to `width` are ties."""
    mass, margin, width = masses(p), margins(weights), width[..., None]
    antimass = mass[..., ::-1]
    # Choosing between the two masses, and not between 0 and 1, keeps a margin that balls cannot
    # sign harmless where the masses agree, as they do for log-odds weights.
    lost = where(margin < -width, mass, TIE_COST[ties] * (mass + antimass))
    return 0.5 * where(margin > width, antimass, lost).sum(axis=-1)


def optimal_error(p: Array, ties: Ties) -> Array:
    """The optimal error with exact ties, comparing products where the rule compares logarithms."""
    mass = masses(p)
    antimass = mass[..., ::-1]
    if ties == "split":
        # The minimum is continuous, so a near-tie that balls cannot order costs nothing.
        return TIE_COST[ties] * jnp.minimum(mass, antimass).sum(axis=-1)
    return where(mass > antimass, 0, mass).sum(axis=-1)
