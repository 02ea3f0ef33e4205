"""A table for each half of the experts, and one sum over all pairs of their entries.

These kernels take the same few operations at every size, so they are quick to trace and compile,
and nothing in them is serial, so they suit an accelerator. They are written in `lax`, whose
operations trace several times as fast as those of `jax.numpy`. The batch is the last axis of every
table, so that it fills the vector lanes.
"""

import functools
from collections.abc import Callable

import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.voting.kernels.terms import Outcomes, Term
from wvjax.voting.ties import Ties, loss


def antipodal_sum(
    term: Term, p: Float[Array, "batch n"], weights: tuple[Array, ...], widths: tuple[Array, ...]
) -> Float[Array, " batch"]:
    """The sum of `term` over one of each two antipodal outcomes, for two experts or more."""
    n = p.shape[1]
    masses = lax.reduce_prod(_chances(p), [0])
    margins = tuple(lax.reduce_sum(_votes(rule), [0]) for rule in weights)
    # The left half's last expert is always right, which picks one of each two antipodes.
    sizes = (2 ** ((n + 1) // 2 - 1), 2 ** (n // 2))
    shape = (*sizes, len(p))

    def outcomes(half: int, count: int) -> Outcomes:
        def spread(table: Array, antipodes: bool = False) -> Array:
            entries = lax.slice_in_dim(lax.index_in_dim(table, half, keepdims=False), 0, count)
            entries = lax.rev(entries, [0]) if antipodes else entries
            return lax.broadcast_in_dim(lax.slice_in_dim(entries, 0, sizes[half]), shape, (half, 2))

        return Outcomes(spread(masses), spread(masses, True), tuple(map(spread, margins)))

    pairs = outcomes(0, 2 * sizes[0]).joined(outcomes(1, sizes[1]))
    widths = tuple(lax.broadcast_in_dim(width, shape, [2]) for width in widths)
    return lax.reduce_sum(term(pairs, widths), [0, 1])


def slopes(
    p: Float[Array, "batch n"], weights: Array, width: Array, ties: Ties
) -> Float[Array, "batch n"]:
    """The gradient in p of the error of fixed weights."""
    chances = _chances(p)
    half, _, size, batch = chances.shape
    shape = (size, size, batch)

    def spread(tables: Array) -> list[Array]:
        halves = (lax.index_in_dim(tables, side, keepdims=False) for side in (0, 1))
        return [lax.broadcast_in_dim(x, shape, (side, 2)) for side, x in enumerate(halves)]

    left, right = spread(lax.reduce_prod(chances, [0]))
    margins = lax.add(*spread(lax.reduce_sum(_votes(weights), [0])))
    lost = loss(margins, lax.broadcast_in_dim(width, shape, [2]), ties)
    # The error, given each outcome of one half.
    given = [lax.reduce_sum(lax.mul(lost, right), [1]), lax.reduce_sum(lax.mul(lost, left), [0])]
    errors = lax.concatenate([lax.expand_dims(x, [0]) for x in given], 0)

    # A mass is linear in each competence, so its slope has ±1 in place of that expert's chance.
    wide = (half, *chances.shape)
    on = functools.partial(lax.broadcast_in_dim, shape=wide)
    own = on(np.eye(half, dtype=bool), broadcast_dimensions=(0, 1))
    signs = on(np.where(_is_right(half), 1, -1).astype(p.dtype), broadcast_dimensions=(1, 3))
    rates = lax.reduce_prod(lax.select(own, signs, lax.broadcast(chances, [half])), [1])
    by_expert = lax.reduce_sum(lax.mul(rates, lax.broadcast(errors, [half])), [2])
    in_order = lax.reshape(by_expert, (batch, 2 * half), dimensions=(2, 1, 0))
    return lax.slice_in_dim(in_order, 0, p.shape[1], axis=1)


def _chances(p: Array) -> Float[Array, "expert 2 outcome batch"]:
    return _by_outcome(p, 1, lambda right: lax.sub(np.ones((), p.dtype), right))


def _votes(weights: Array) -> Float[Array, "expert 2 outcome batch"]:
    return _by_outcome(weights, 0, lax.neg)


def _by_outcome(values: Array, filler: int, if_wrong: Callable[[Array], Array]) -> Array:
    """Each expert's value in each outcome of its half. `filler` evens out an odd committee."""
    batch, n = values.shape
    half = (n + 1) // 2
    if n % 2:
        values = lax.pad(values, np.array(filler, values.dtype), [(0, 0, 0), (0, 1, 0)])
    shape = (half, 2, 2**half, batch)
    halves = lax.transpose(lax.reshape(values, (batch, 2, half)), (2, 1, 0))
    right = lax.broadcast_in_dim(halves, shape, (0, 1, 3))
    return lax.select(lax.broadcast_in_dim(_is_right(half), shape, (0, 2)), right, if_wrong(right))


def _is_right(experts: int) -> np.ndarray:
    """Whether each expert is right in each outcome. Reversing the outcomes gives the antipodes."""
    flags: np.ndarray = (np.arange(2**experts) >> np.arange(experts)[:, None]) % 2 == 0
    return flags
