"""What an outcome and its antipode add to each error. A kernel only chooses how to sum these.

An outcome η says which experts are right, and its antipode −η swaps right and wrong.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jax import Array, lax

from wvjax.voting.ties import TIE_COST, Ties, loss


class Outcomes(NamedTuple):
    """Outcomes η of some experts: P(η), P(−η), and w · η for each rule under study."""

    mass: Array
    antimass: Array
    margins: tuple[Array, ...]

    def antipode(self) -> "Outcomes":
        return Outcomes(self.antimass, self.mass, tuple(map(lax.neg, self.margins)))

    def joined(self, other: "Outcomes") -> "Outcomes":
        masses = map(lax.mul, self[:2], other[:2])
        return Outcomes(
            next(masses), next(masses), tuple(map(lax.add, self.margins, other.margins))
        )


# The contribution of an outcome and its antipode, given the tie width of each rule.
Term = Callable[[Outcomes, tuple[Array, ...]], Array]


def optimal(outcome: Outcomes, widths: tuple[Array, ...]) -> Array:
    """With ties split, the optimal rule errs on the less likely of the two."""
    return smaller(outcome.mass, outcome.antimass)


def weighted(outcome: Outcomes, widths: tuple[Array, ...], *, ties: Ties) -> Array:
    """The error of one rule."""
    (margin,), (width,) = outcome.margins, widths
    both = lax.add(outcome.mass, outcome.antimass)
    tied = lax.mul(np.array(TIE_COST[ties], both.dtype), both)
    lost = lax.select(lax.lt(margin, lax.neg(width)), outcome.mass, tied)
    return lax.select(lax.gt(margin, width), outcome.antimass, lost)


def excess(outcome: Outcomes, widths: tuple[Array, ...], *, ties: Ties) -> Array:
    """The first rule's error less the second's, which is exactly 0 where they agree."""

    def extra_loss(first: Array, second: Array) -> Array:
        return lax.sub(loss(first, widths[0], ties), loss(second, widths[1], ties))

    if ties == "split":
        return lax.mul(extra_loss(*outcome.margins), lax.sub(outcome.mass, outcome.antimass))
    sides = (outcome, outcome.antipode())
    return total(lax.mul(extra_loss(*side.margins), side.mass) for side in sides)


def smaller(a: Array, b: Array) -> Array:
    """One instruction on x86, where `minimum` spends several more on passing NaN along."""
    return lax.select(lax.lt(a, b), a, b)


def total(terms: Iterable[Array]) -> Array:
    return functools.reduce(lax.add, terms)
