"""Every joint outcome of the terms, plainly: for ball arithmetic, and for the adaptive agent."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import exact, where
from wvjax.voting.estimated.terms import Agent
from wvjax.voting.estimated.weights import odds
from wvjax.voting.ties import TIE_COST, Ties, finite_part, loss, tie_width


def combine(
    operation: Callable[[Array, Array], Array],
    table: Float[Array, "n values"],
    sizes: Sequence[int],
) -> Float[Array, " outcomes"]:
    """For each outcome, the sum or product of an entry from each expert's first sizes[i]."""
    if len(sizes) == 1:
        return table[0, : sizes[0]]
    half = len(sizes) // 2
    first = combine(operation, table[:half], sizes[:half])
    return operation(first[:, None], combine(operation, table[half:], sizes[half:])[None]).ravel()


def expectation(
    masses: Float[Array, "n values"], payoffs: Float[Array, " outcomes"], sizes: Sequence[int]
) -> Array:
    """The mean payoff. Half the experts are summed out at a time, so no joint mass is formed."""
    half = len(sizes) // 2
    second = combine(jnp.multiply, masses[half:], sizes[half:])
    given_first = jnp.matmul(payoffs.reshape(-1, len(second)), second, precision="highest")
    first = combine(jnp.multiply, masses[:half], sizes[:half]) if half else 1
    return jnp.sum(first * given_first)


def losses(
    agent: Agent, sizes: Sequence[int], tolerance: Array | None, ties: Ties
) -> Float[Array, " outcomes"]:
    """The chance of a mistake in each outcome."""
    if exact.value and tolerance is None and not callable(agent.rule):
        return _exact_losses(agent, sizes, ties)
    values = agent.values()
    finite = finite_part(values.ravel()).reshape(values.shape)
    # +∞ becomes a number that outvotes all finite terms, so that −∞ prevails over it.
    terms = where(values == jnp.inf, 1 + 4 * jnp.abs(finite).max(axis=-1).sum(), finite)
    terms = where(values == -jnp.inf, -jnp.inf, terms)
    widths = tie_width(finite[..., None], tolerance)
    not_winning = (combine(jnp.add, terms - widths, sizes) <= 0).astype(terms.dtype)
    if ties == "error":
        return not_winning
    losing = (combine(jnp.add, terms + widths, sizes) < 0).astype(terms.dtype)
    return TIE_COST[ties] * (not_winning + losing)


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
