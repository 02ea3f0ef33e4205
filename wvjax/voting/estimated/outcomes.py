"""Every joint outcome of the terms, plainly: for ball arithmetic, and for the adaptive agent."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import exact, where
from wvjax.voting.estimated.terms import Agent
from wvjax.voting.estimated.weights import odds
from wvjax.voting.ties import Ties, finite_part, loss, tie_width


def combine(
    operation: Callable[[Array, Array], Array],
    table: Float[Array, "n values"],
    sizes: Sequence[int],
) -> Float[Array, " outcomes"]:
    """For each outcome, the sum or product of an entry from each expert's first sizes[i]."""
    joint = table[0, : sizes[0]]
    for i in range(1, len(sizes)):
        joint = operation(joint[:, None], table[None, i, : sizes[i]]).ravel()
    return joint


def losses(
    agent: Agent, sizes: Sequence[int], tolerance: Array | None, ties: Ties
) -> Float[Array, " outcomes"]:
    """The chance of a mistake in each outcome."""
    if exact.value and tolerance is None and not callable(agent.rule):
        return _exact_losses(agent, sizes, ties)
    values = agent.values()
    finite = finite_part(values.ravel()).reshape(values.shape)
    width = combine(jnp.add, tie_width(finite[..., None], tolerance), sizes)
    by_margin = loss(combine(jnp.add, finite, sizes), width, ties)
    misled, led = (combine(jnp.logical_or, values == end, sizes) for end in (-jnp.inf, jnp.inf))
    return where(misled, 1, where(led, 0, by_margin))


def _exact_losses(agent: Agent, sizes: Sequence[int], ties: Ties) -> Array:
    """Compare products, in which balls can prove a tie; in logarithms or quotients they cannot."""
    k, m, alpha, beta = agent.records()
    if agent.rule == "low_confidence":
        trials = jnp.maximum(m[:, 0], 1)
        others = where(jnp.eye(len(m), dtype=bool), 1, trials[None]).prod(axis=-1)
        whole = (2 * k - m) * others[:, None]
        margin = combine(jnp.add, agent.by_value(whole, -whole), sizes)
        return loss(margin, jnp.zeros_like(margin), ties)
    above, below = odds(agent.rule, k, m, alpha, beta)
    support = combine(jnp.multiply, agent.by_value(above, below), sizes)
    against = combine(jnp.multiply, agent.by_value(below, above), sizes)
    return where(support == 0, 1, loss(support - against, jnp.zeros_like(support), ties))
