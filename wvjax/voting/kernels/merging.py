"""One large committee on a CPU: sort each half's outcomes by merging, then sweep both at once.

An outcome is a code with a bit set for each wrong expert, and sorted codes are the only large
tables. Margins and masses are looked up, half a code at a time, in tables that fit in cache.
Antipodes mirror each other in sorted order, so only the lower half of each order is stored.

The loops work on a few scalars, and never read a table that they write: XLA then compiles each to
one kernel, many times as fast as its sort. They give values only, and would crawl on a GPU.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, UInt32

from wvjax.numerics import where
from wvjax.voting.ties import TIE_COST, Ties

# Steps whose terms are added in a row. Blocks are added apart, so rounding cannot pile up.
_BLOCK = 2**11
_ZERO, _ONE = np.uint32(0), np.uint32(1)
_LEFT, _RIGHT = _ZERO, _ONE

Pair = tuple[Array, ...]


def halves(values: Float[Array, " n"], filler: float) -> Float[Array, "2 half"]:
    """Two equal halves. An odd committee gains an expert, who must be given no weight."""
    padding = jnp.full(len(values) % 2, filler, values.dtype)
    return jnp.concatenate([values, padding]).reshape(2, -1)


def ascending(weights: Float[Array, "2 half"]) -> Pair:
    """For each half, the codes of all its outcomes by rising margin."""
    all_wrong = np.uint32(2 ** weights.shape[1] - 1)
    return tuple(jnp.concatenate([low, low[::-1] ^ all_wrong]) for low in _lower_halves(weights))


def tabulated(
    join: Callable[[Array, Array], Array], right: Array, wrong: Array, bits: int
) -> Float[Array, "*batch codes"]:
    """For each code of so many bits, its experts' values joined: one kernel, quick to compile."""
    codes = lax.broadcasted_iota(np.uint32, (*right.shape[:-1], 2**bits), right.ndim - 1)
    values = (
        where(codes & np.uint32(1 << i) == 0, right[..., i, None], wrong[..., i, None])
        for i in range(right.shape[-1])
    )
    return functools.reduce(join, values)


def weighted_error(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, ties: Ties
) -> Array:
    """The error of finite weights, when margins up to `width` are ties."""
    sweep = _sweeper(p, weights)

    def with_ties() -> Array:
        sums = sweep(width, False)
        return TIE_COST[ties] * sums.not_won + (1 - TIE_COST[ties]) * sums.lost

    # Most committees never tie, and half a sweep finds that out as it goes.
    sums = sweep(width, True)
    error: Array = lax.cond(sums.ties > 0, with_ties, sums.folded_error)
    return error


def optimal_error(p: Float[Array, " n"], log_odds: Float[Array, " n"]) -> Array:
    """The optimal error with ties split, for which either side of a tie will do."""
    return _sweeper(p, log_odds)(jnp.zeros((), p.dtype), True).folded_error()


class _Sums(NamedTuple):
    """Masses over a stretch of the sweep, in which left margins fall and right ones rise."""

    left: Array
    left_antipodes: Array
    right: Array
    right_antipodes: Array
    # Pairs in which the right outcome came first, and antipodes of those in which the left did.
    not_won: Array
    lost: Array
    ties: Array

    def folded_error(self) -> Array:
        return self.not_won + self.lost + self.left_antipodes * self.right


def _sweeper(p: Array, weights: Array) -> Callable[[Array, bool], _Sums]:
    """Sort the halves. A folded sweep then pairs only the left's top with the right's bottom."""
    p, weights = halves(p, 0.5), halves(weights, 0)
    all_wrong = np.uint32(2 ** p.shape[1] - 1)
    margin, mass = _by_code(lax.add, weights, -weights), _by_code(lax.mul, p, 1 - p)
    lower = _lower_halves(weights)

    def sweep(width: Array, folded: bool) -> _Sums:
        size = 2 ** (p.shape[1] - folded)
        block = min(_BLOCK, size)

        def step(_: Array, state: tuple[Array, Array, _Sums]) -> tuple[Array, Array, _Sums]:
            i, j, sums = state
            # The left outcome is a's antipode.
            a, b = (
                _at(codes, rank) if folded else _mirrored(codes, rank, all_wrong)
                for codes, rank in zip(lower, (i, j), strict=True)
            )
            total = margin(_RIGHT, b) - margin(_LEFT, a)
            take_right = (i == size) | ((j < size) & (total <= width))
            side, taken = take_right.astype(np.uint32), lax.select(take_right, b, a ^ all_wrong)
            sums = _with_outcome(sums, take_right, mass(side, taken), mass(side, taken ^ all_wrong))
            ties = sums.ties + (abs(total) <= width).astype(np.uint32)
            return i + (_ONE - side), j + side, sums._replace(ties=ties)

        def stretch(start: Pair, _: None) -> tuple[Pair, _Sums]:
            nothing = _Sums._make([jnp.zeros((), p.dtype)] * 6 + [jnp.zeros((), np.uint32)])
            i, j, sums = lax.fori_loop(_ZERO, np.uint32(block), step, (*start, nothing))
            return (i, j), sums

        origin: Pair = (jnp.zeros((), np.uint32),) * 2
        return _joined(lax.scan(stretch, origin, length=2 * size // block)[1])

    return sweep


def _with_outcome(sums: _Sums, is_right: Array, mass: Array, antimass: Array) -> _Sums:
    # Factors of 0 and 1, written so that XLA does not turn them into a mispredicted branch.
    on_left = 1 - is_right.astype(mass.dtype)
    left, left_antipode, right, right_antipode = (
        share * x for share in (on_left, 1 - on_left) for x in (mass, antimass)
    )
    return _Sums(
        sums.left + left,
        sums.left_antipodes + left_antipode,
        sums.right + right,
        sums.right_antipodes + right_antipode,
        sums.not_won + left * sums.right,
        sums.lost + right_antipode * sums.left_antipodes,
        sums.ties,
    )


def _joined(stretches: _Sums) -> _Sums:
    def before(terms: Array) -> Array:
        return jnp.cumsum(jnp.pad(terms[:-1], (1, 0)))

    with_pairs_across = stretches._replace(
        not_won=stretches.not_won + stretches.left * before(stretches.right),
        lost=stretches.lost + stretches.right_antipodes * before(stretches.left_antipodes),
    )
    return _Sums(*(terms.sum(dtype=terms.dtype) for terms in with_pairs_across))


def _lower_halves(weights: Array) -> Pair:
    """The start of `ascending`. Each expert merges the order so far with a shifted copy of it."""
    n = weights.shape[1]
    margin = _by_code(lax.add, weights, -weights)

    def merge(expert: Array, old: Pair, new: Pair) -> Pair:
        bit = _ONE << expert

        def place(half: int, rank: Array, j: Array, new: Array) -> Pair:
            side = np.uint32(half)
            misleading = _mirrored(old[half], rank - j, bit - _ONE)
            helping = _at(old[half], j) ^ bit
            # The copy can never run ahead, so it needs no mirror; rounding must not make it.
            helps = (margin(side, helping) < margin(side, misleading)) & (j + j < rank)
            code = lax.select(helps, helping, misleading)
            new = lax.dynamic_update_index_in_dim(new, code, rank, 0, allow_negative_indices=False)
            return j + helps.astype(np.uint32), new

        def step(rank: Array, states: list[Pair]) -> list[Pair]:
            # A step waits on its loads, so the two halves together cost little more than one.
            return [place(half, rank, *state) for half, state in enumerate(states)]

        count = lax.select(expert < n, bit, _ZERO)
        states = lax.fori_loop(_ZERO, count, step, [(jnp.zeros((), np.uint32), x) for x in new])
        return tuple(merged for _, merged in states)

    def merge_two(turn: Array, tables: tuple[Pair, Pair]) -> tuple[Pair, Pair]:
        # Two sets of tables take turns, so that neither is copied.
        odd = merge(turn + turn + _ONE, *tables)
        return merge(turn + turn + _ONE + _ONE, odd, tables[0]), odd

    bits = _ONE << lax.broadcasted_iota(np.uint32, weights.shape, 1)
    worst: UInt32[Array, " 2"] = ((weights > 0) * bits).sum(axis=1, dtype=np.uint32)
    start = tuple(jnp.full(2 ** (n - 1), code) for code in worst)
    even, odd = lax.fori_loop(_ZERO, np.uint32(n // 2), merge_two, (start, start))
    lower: Pair = even if n % 2 else odd
    return lower


def _mirrored(lower: Array, rank: Array, last: Array | np.uint32) -> Array:
    """Entry `rank` of an order that ends at rank `last`, which is also the mask of its experts."""
    flip = lax.select(rank > last >> _ONE, last, _ZERO)
    return lax.bitwise_xor(_at(lower, rank ^ flip), flip)


def _by_code(
    join: Callable[[Array, Array], Array], right: Array, wrong: Array
) -> Callable[[Array | np.uint32, Array], Array]:
    """A function of a half and a code, which joins its experts' values for being right or wrong."""
    n = right.shape[1]
    bits = (n + 1) // 2
    parts = (tabulated(join, right[:, s], wrong[:, s], bits) for s in (np.s_[:bits], np.s_[bits:]))
    tables = jnp.stack(list(parts), axis=1).ravel()
    shift, size = np.uint32(bits), np.uint32(2**bits)

    def value(half: Array | np.uint32, code: Array) -> Array:
        start = half * (size + size)
        low, high = code & (size - _ONE), (code >> shift) & (size - _ONE)
        return join(_at(tables, start + low), _at(tables, start + size + high))

    return value


def _at(table: Array, index: Array) -> Array:
    entry: Array = lax.dynamic_index_in_dim(table, index, 0, False, allow_negative_indices=False)
    return entry
