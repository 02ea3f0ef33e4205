"""One committee's error from its two halves' tables, sorted by margin.

With the weights fixed this is a short polynomial in p, so it serves for derivatives. It also takes
masses with exponents of their own, for errors below the smallest float. Nothing in it is serial,
so an accelerator takes a large committee's value from here too.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import safe_log, where
from wvjax.voting.kernels import merging
from wvjax.voting.kernels.enumeration import margins, products, sums
from wvjax.voting.ties import TIE_COST, Ties

# A half of more experts than this is worth the longer compilation of the large route.
_SMALL_HALF = 11


class Scaled(NamedTuple):
    """mantissa × e^exponent. Only the mantissa has a slope, which a sum drops for a mass of 0."""

    mantissa: Array
    exponent: Array

    def times(self, other: "Scaled") -> "Scaled":
        return Scaled(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def pick(self, index: Any) -> "Scaled":
        return Scaled(self.mantissa[index], self.exponent[index])


# Given how to join two experts' values, and each expert's value for being right and wrong, this
# lists the outcomes of the left half and of the right half.
Tables = Callable[[Callable[[Array, Array], Array], Array, Array], list[Array]]


def weighted_error(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, ties: Ties
) -> Array:
    """The error of finite weights, when margins up to `width` are ties."""
    p, weights = _even_if_large(p, 0.5), _even_if_large(weights, 0)
    tables, losing, not_winning = _cuts(weights, width)
    left, right = tables(lax.mul, p, 1 - p)
    below = jnp.cumsum(jnp.pad(right, (1, 0)))
    cost = TIE_COST[ties]
    error: Array = (left * ((1 - cost) * below[losing] + cost * below[not_winning])).sum()
    return error


def log_weighted_error(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, ties: Ties
) -> Array:
    """The log of `weighted_error`, however small. It has no slope at a competence of 0 or 1."""
    p, weights = _even_if_large(p, 0.5), _even_if_large(weights, 0)
    tables, losing, not_winning = _cuts(weights, width)
    chances = jnp.stack([p, 1 - p])
    scales = lax.stop_gradient(where(chances > 0, chances, 1))
    mantissas, exponents = tables(lax.mul, *(chances / scales)), tables(lax.add, *jnp.log(scales))
    left, right = map(Scaled, mantissas, exponents)
    below = Scaled(*(jnp.pad(part, (1, 0)) for part in _cumulative(right)))
    costs = jnp.array([[1 - TIE_COST[ties]], [TIE_COST[ties]]], p.dtype)
    terms = left.pick(None).times(below.pick(jnp.stack([losing, not_winning])))
    total = _sum(Scaled(costs * terms.mantissa, terms.exponent))
    return safe_log(total.mantissa) + total.exponent


def sorted_codes(weights: Float[Array, "2 half"]) -> Array:
    """What `merging.ascending` gives, by a sort that an accelerator runs in parallel."""
    return jnp.argsort(margins(weights), axis=-1).astype(np.uint32)


def _even_if_large(values: Array, filler: float) -> Array:
    return merging.evened(values, filler) if len(values) > 2 * _SMALL_HALF else values


def _cuts(weights: Array, width: Array) -> tuple[Tables, Array, Array]:
    """Order the halves; for each left outcome, count the right ones that lose, or do not win."""
    tables = (_large_tables if len(weights) > 2 * _SMALL_HALF else _small_tables)(weights)
    left, right = tables(lax.add, weights, -weights)
    not_winning = jnp.searchsorted(right, width - left, side="right")
    # An outcome loses when its antipode wins, and reversing a table takes each to its antipode.
    return tables, len(right) - not_winning[::-1], not_winning


def _small_tables(weights: Array) -> Tables:
    cut = len(weights) // 2
    order = jnp.argsort(margins(weights[cut:]))

    def tables(join: Callable[[Array, Array], Array], right: Array, wrong: Array) -> list[Array]:
        listed = products if join is lax.mul else sums
        return [listed(right[:cut], wrong[:cut]), listed(right[cut:], wrong[cut:])[order]]

    return tables


def _large_tables(weights: Array) -> Tables:
    """The left half is put in order too, so that each search leaves the next one's path cached."""
    merged = jax.custom_batching.sequential_vmap(merging.ascending)
    orders = lax.platform_dependent(weights.reshape(2, -1), cpu=merged, default=sorted_codes)
    bits = (len(weights) + 2) // 4

    def tables(join: Callable[[Array, Array], Array], right: Array, wrong: Array) -> list[Array]:
        right, wrong = right.reshape(2, -1), wrong.reshape(2, -1)
        low, high = (
            _tabulated(join, right[:, part], wrong[:, part], bits)
            for part in (np.s_[:bits], np.s_[bits:])
        )
        return [
            join(low[half][codes & (2**bits - 1)], high[half][codes >> bits])
            for half, codes in enumerate(orders)
        ]

    return tables


def _tabulated(
    join: Callable[[Array, Array], Array], right: Array, wrong: Array, bits: int
) -> Float[Array, "*batch codes"]:
    """For each code of so many bits, its experts' values joined: one kernel, quick to compile."""
    codes = lax.broadcasted_iota(np.uint32, (*right.shape[:-1], 2**bits), right.ndim - 1)
    values = (
        where(codes & np.uint32(1 << i) == 0, right[..., i, None], wrong[..., i, None])
        for i in range(right.shape[-1])
    )
    return functools.reduce(join, values)


def _cumulative(terms: Scaled) -> Scaled:
    """Running sums down the first axis. A long table goes by rows, which advance side by side."""
    size = len(terms.mantissa)
    if terms.mantissa.ndim == 1 and size > 2**_SMALL_HALF:
        rows = 2 ** (size.bit_length() // 2)
        within = _cumulative(Scaled(*(part.reshape(rows, -1).T for part in terms)))
        totals = _cumulative(within.pick(np.s_[-1, :, None]))
        before = Scaled(*(jnp.pad(part[:-1], ((1, 0), (0, 0))) for part in totals))
        return Scaled(*(part.ravel() for part in _plus(before, Scaled(*(x.T for x in within)))))

    def accumulate(total: Scaled, term: Scaled) -> tuple[Scaled, Scaled]:
        total = _plus(total, term)
        return total, total

    return lax.scan(accumulate, Scaled(*map(jnp.zeros_like, terms.pick(0))), terms)[1]


def _plus(a: Scaled, b: Scaled) -> Scaled:
    from_a = where((a.mantissa > 0) == (b.mantissa > 0), a.exponent > b.exponent, a.mantissa > 0)
    exponent = where(from_a, a.exponent, b.exponent)
    return Scaled(_mantissa_at(a, exponent) + _mantissa_at(b, exponent), exponent)


def _sum(terms: Scaled) -> Scaled:
    present = terms.mantissa > 0
    counted = present | ~present.any()
    exponent = where(counted, terms.exponent, -jnp.inf).max()
    return Scaled(_mantissa_at(terms, exponent).sum(), exponent)


def _mantissa_at(terms: Scaled, exponent: Array) -> Array:
    # A term that is 0 can lie far above the exponent, and would put 0 × ∞ into the slopes.
    return terms.mantissa * jnp.exp(where(terms.mantissa > 0, terms.exponent - exponent, -jnp.inf))
