"""Each expert's term in the margin: Z = +w(K) for a right vote, and −w(K) for a wrong one.

The terms are independent, so the error is P(Z₁ + … + Zₙ ≤ 0). A rule with w(m − k) = −w(k) lets
the table *fold*: being wrong with a record of m − k is the same as being right with one of k, which
leaves m + 1 values. Other rules have 2(m + 1), with +w(k) and −w(k) side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.voting.estimated import laws
from wvjax.voting.estimated.weights import Rule, weigh


class Agent(NamedTuple):
    """What fixes the values of one committee's terms: the rule, and all that the rule is told."""

    rule: Rule
    m: Array
    alpha: Array
    beta: Array
    capacity: int
    folded: bool

    def records(self) -> tuple[Array, Array, Array, Array]:
        """The tables of k, m, α and β."""
        k, m = laws.records(self.m, self.capacity, self.alpha.dtype)
        alpha, beta = (jnp.broadcast_to(x[:, None], k.shape) for x in (self.alpha, self.beta))
        return k, m, lax.stop_gradient(alpha), lax.stop_gradient(beta)

    def weights(self) -> Float[Array, "n columns"]:
        # A user's rule sees the experts on the last axis, as everywhere else.
        return lax.stop_gradient(weigh(self.rule, *(table.T for table in self.records())).T)

    def by_value(self, right: Array, wrong: Array) -> Float[Array, "n values"]:
        """Lay out something that a term's value determines, given for right and wrong votes."""
        if self.folded:
            return right
        return jnp.stack([right, wrong], axis=-1).reshape(len(right), -1)

    def values(self) -> Float[Array, "n values"]:
        weights = self.weights()
        return self.by_value(weights, -weights)

    def masses(
        self, right: Array, wrong: Array, add: Callable[[Array, Array], Array] = jnp.add
    ) -> Float[Array, "n values"]:
        """Each value's mass, from P(K = k, right) and P(K = k, wrong)."""
        if not self.folded:
            return self.by_value(right, wrong)
        k, m = lax.broadcasted_iota(self.m.dtype, right.shape, 1), self.m[:, None]
        opposite = where(k <= m, m - k, k)
        return add(right, jnp.take_along_axis(wrong, opposite, axis=1, mode="clip"))

    def valid(self) -> Array:
        """Whether every record fits the table and has a weight."""
        fits = (self.m <= self.capacity).all()
        return fits & ~jnp.isnan(self.weights()).any() if callable(self.rule) else fits

    def possible(self) -> Array:
        """Which values are not padding."""
        within = jnp.arange(self.capacity + 1)[None] <= self.m[:, None]
        return self.by_value(within, within)


class Terms(NamedTuple):
    """Values of independent terms, with the mass of each value and the mass of its negative."""

    values: Array
    masses: Array
    mirrored: Array


def tabulate(agent: Agent, law: laws.Law) -> Terms:
    chances = laws.chances(law)
    right, wrong = chances * law.right, chances * law.wrong
    return Terms(agent.values(), agent.masses(right, wrong), agent.masses(wrong, right))


def chance_misled(terms: Terms) -> Array:
    """The chance that some term is −∞, which is a mistake whatever the others are (footnote 5)."""
    return laws.chance_of_any(where(terms.values == -jnp.inf, terms.masses, 0).sum(axis=-1))
