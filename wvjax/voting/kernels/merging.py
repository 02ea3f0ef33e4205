"""Errors on a CPU in 2^(n/2) steps: sort each half's outcomes by merging, then sweep both at once.

Adding an expert to a sorted half gives two sorted copies, one in which the expert misleads and
one in which the expert helps, and one merge sorts the two together. Antipodes mirror each other in
sorted order, so each step of a merge fills a place at both ends.

The loops are the same at every size, and so are quick to compile. They never read a table that they
write, which would make XLA copy it at each step. They give values only, and would crawl on a GPU.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import add, mul, sub
from jaxtyping import Float

from wvjax.voting.kernels.loops import ONE, ZERO, Index, as_one_function, read, repeat, written
from wvjax.voting.ties import TIE_COST, Ties

# Steps whose terms are added in a row. Stretches are added apart, so rounding cannot pile up.
_STRETCH = 2**11
_HALVES = (0, 1)


class _Column(NamedTuple):
    """A quantity of each outcome: how to join two experts' values, and its value for none."""

    join: Callable[[Any, Any], Array]
    empty: Callable[[Any], float]


def _whole_mass(dtype: Any) -> float:
    """What a half's masses add up to: a power of two, as large as a product of two can bear.

    XLA flushes a number below the smallest float to 0. Were the whole 1, that would strike the
    products that a sweep compares and adds while the error is still 2ⁿ times as large.
    """
    return float(2.0 ** (np.finfo(dtype).maxexp // 2 - 2))


_SUM, _PRODUCT = _Column(add, lambda _: 0), _Column(mul, _whole_mass)


class _Table(NamedTuple):
    """Each column of each half, laid end to end. Column 0 is the one that is sorted."""

    entries: Array
    size: int

    def position(self, half: int, column: int, rank: Index) -> Array:
        # Within this mask the compiler can drop its own check of the index.
        inside = lax.bitwise_and(rank, np.uint32(self.size - 1))
        columns = len(self.entries) // (2 * self.size)
        return add(mul(inside, np.uint32(columns)), np.uint32(half * self.size * columns + column))

    def at(self, half: int, column: int, rank: Index) -> Array:
        return read(self.entries, self.position(half, column, rank))

    def at_antipode(self, half: int, column: int, rank: Index) -> Array:
        return self.at(half, column, lax.bitwise_not(rank))

    def with_entry(self, half: int, column: int, rank: Index, entry: Any) -> "_Table":
        return _Table(written(self.entries, self.position(half, column, rank), entry), self.size)


def evened(values: Float[Array, "*batch n"], filler: float) -> Float[Array, "*batch even"]:
    """An odd committee gains an expert, who must be given no weight, so that its halves match."""
    if values.shape[-1] % 2 == 0:
        return values
    padding = [(0, 0, 0)] * (values.ndim - 1) + [(0, 1, 0)]
    return lax.pad(values, np.array(filler, values.dtype), padding)


@as_one_function
def optimal_error(p: Float[Array, "batch n"]) -> Float[Array, " batch"]:
    """The optimal error with ties split. A half's masses rise with its margins, so sort those."""
    p = evened(p, 0.5)
    q = sub(np.ones((), p.dtype), p)
    return _each_row([_PRODUCT], [lax.min(p, q), lax.max(p, q)], lambda table, _: _optimal(table))


@functools.cache
def weighted_error(ties: Ties) -> Callable[..., Array]:
    """The errors of a batch from p, finite weights, and the largest margin that is a tie.

    Given errors that are `known` already, it works out only those that are NaN.
    """

    @as_one_function
    def error(p: Array, weights: Array, width: Array, known: Array | None = None) -> Array:
        p, weights = evened(p, 0.5), evened(weights, 0)
        q, size = sub(np.ones((), p.dtype), p), lax.abs(weights)
        helps_if_wrong = lax.lt(weights, np.zeros((), p.dtype))
        chances = lax.select(helps_if_wrong, p, q), lax.select(helps_if_wrong, q, p)
        return _each_row(
            [_SUM, _PRODUCT],
            [lax.neg(size), size, *chances],
            lambda table, row: _weighted(table, read(width, row), ties),
            known,
        )

    return error


def ascending(weights: Float[Array, "2 half"]) -> Array:
    """Each half's outcomes by rising margin, as codes with a bit set for each wrong expert."""
    half = weights.shape[1]
    # A float32 holds the code of 24 experts exactly.
    bits = jnp.broadcast_to((2.0 ** np.arange(half)).astype(weights.dtype), weights.shape)
    none, size = jnp.zeros_like(bits), abs(weights)
    codes = lax.select(weights < 0, none, bits), lax.select(weights < 0, bits, none)
    experts = jnp.stack([-size, size, *codes], axis=-1).reshape(2 * half, -1)
    columns = [_SUM, _SUM]
    sort = as_one_function(lambda x: _sorted(columns, x, _blank_tables(columns, half, x))[0])
    order: Array = sort(experts).reshape(2, -1, 2)[..., 1].astype(np.uint32)
    return order


def _each_row(
    columns: list[_Column],
    values: Sequence[Array],
    sweep: Callable[[_Table, Array], Array],
    known: Array | None = None,
) -> Array:
    """Sort and sweep each committee. `values` has each column's for misleading and for helping."""
    (batch, n), dtype = values[0].shape, values[0].dtype

    def one_row(row: Array, state: tuple[Array, Any]) -> tuple[Array, Any]:
        experts = lax.concatenate([lax.expand_dims(read(x, row), [1]) for x in values], 1)
        tables = _sorted(columns, experts, state[1])
        error = sweep(_Table(tables[0], 2 ** (n // 2)), row)
        return written(state[0], row, mul(error, np.array(_whole_mass(dtype) ** -2, dtype))), tables

    def unless_known(row: Array, state: tuple[Array, Any]) -> tuple[Array, Any]:
        # A loop of one turn or none, since a conditional would copy the tables.
        return repeat(_count(jnp.isnan(read(state[0], row))), lambda _, x: one_row(row, x), state)

    tables = _blank_tables(columns, n // 2, values[0])
    if known is None:
        return repeat(np.uint32(batch), one_row, (lax.full([batch], 0, dtype), tables))[0]
    return repeat(np.uint32(batch), unless_known, (known, tables))[0]


def _blank_tables(columns: list[_Column], half: int, values: Array) -> tuple[Array, Array]:
    """Any filling will do, but XLA would store a constant one in the program, and copy it."""
    length, filling = 2 * len(columns) * 2**half, values[0, 0]
    return lax.broadcast(filling, [length]), lax.broadcast(filling, [length // 2])


def _sorted(
    columns: list[_Column], experts: Float[Array, "n values"], tables: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Add the experts of both halves one by one. Two tables take turns, and the first ends full."""
    half = len(experts) // 2
    by_half = experts.reshape(2, half, -1)

    def merge(count: Array, old: Array, new: Array) -> Array:
        """From the first `count` − 1 experts to the first `count`, which may be none."""
        expert = lax.dynamic_index_in_dim(by_half, sub(count, ONE), 1, allow_negative_indices=False)
        size = lax.shift_right_logical(lax.shift_left(ONE, count), ONE)
        return _merged(columns, expert.ravel(), size, old, new)

    def merge_twice(turn: Array, tables: tuple[Array, Array]) -> tuple[Array, Array]:
        count = add(add(turn, turn), np.uint32(1 - half % 2))
        smaller = merge(count, *tables)
        return merge(add(count, ONE), smaller, tables[0]), smaller

    first = _table(columns, tables[half % 2])
    for side in _HALVES:
        for column, (_, empty) in enumerate(columns):
            entry = np.array(empty(experts.dtype), experts.dtype)
            first = first.with_entry(side, column, ZERO, entry)
    start = (tables[0], first.entries) if half % 2 else (first.entries, tables[1])
    return repeat(np.uint32((half + 1) // 2), merge_twice, start)


def _table(columns: list[_Column], entries: Array) -> _Table:
    return _Table(entries, len(entries) // (2 * len(columns)))


def _merged(columns: list[_Column], expert: Array, size: Array, old: Array, new: Array) -> Array:
    """Write into `new` the `size` outcomes of each half in `old`, with one more expert."""
    source = _table(columns, old)

    def joined(half: int, column: int, rank: Index, helps: Index) -> Array:
        value = read(expert, add(helps, np.uint32(2 * (half * len(columns) + column))))
        return columns[column].join(source.at(half, column, rank), value)

    def step(rank: Array, state: tuple[list[Any], Array]) -> tuple[list[Any], Array]:
        # A step waits on its loads, so the two halves together cost little more than one.
        taken, target = list(state[0]), _table(columns, state[1])
        last = sub(size, ONE)
        mirror = sub(add(size, last), rank)
        for half in _HALVES:
            helping, misleading = taken[half], sub(rank, taken[half])
            helps = lax.lt(joined(half, 0, helping, ONE), joined(half, 0, misleading, ZERO))
            chosen, vote = lax.select(helps, helping, misleading), _count(helps)
            for column in range(len(columns)):
                entry = joined(half, column, chosen, vote)
                antipode = joined(half, column, sub(last, chosen), lax.bitwise_xor(vote, ONE))
                target = target.with_entry(half, column, rank, entry)
                target = target.with_entry(half, column, mirror, antipode)
            taken[half] = add(helping, vote)
        return taken, target.entries

    return repeat(size, step, ([ZERO, ZERO], new))[1]


class _Step(NamedTuple):
    """What one step of a sweep takes: a left outcome or a right one.

    It adds to each half's mass seen so far, and pairs a mass with all that is seen of the other.
    """

    takes_right: Array
    seen: tuple[Array, Array]
    paired: tuple[Array, Array]


def _optimal(table: _Table) -> Array:
    """Walk up both halves' less likely outcomes, by rising odds.

    Of two halves that disagree, the one met first is the surer, and the vote errs if it is wrong.
    """
    end = np.uint32(table.size // 2)

    def step(i: Array, j: Array) -> _Step:
        rare = table.at(0, 0, i), table.at(1, 0, j)
        common = table.at_antipode(0, 0, i), table.at_antipode(1, 0, j)
        surer = lax.lt(mul(rare[1], common[0]), mul(rare[0], common[1]))
        # Where two certain experts disagree, both masses are 0. Such an outcome has no odds, and
        # would hold back the surer ones behind it.
        surer = lax.bitwise_or(surer, lax.eq(rare[1], np.zeros((), rare[1].dtype)))
        takes_right = lax.bitwise_or(lax.eq(i, end), lax.bitwise_and(lax.lt(j, end), surer))
        return _Step(takes_right, rare, common)

    (sums,) = _swept([step], table)
    return add(add(sums[2], sums[3]), mul(sums[0], sums[1]))


def _weighted(table: _Table, width: Array, ties: Ties) -> Array:
    """Walk down one half and up the other, along the edge between winning and not winning.

    Two walks start from the two ends of that edge and meet in the middle. The pairs that lose are
    the antipodes of those that win.
    """

    def step(up: int, i: Array, j: Array) -> _Step:
        down = 1 - up
        not_won = lax.le(sub(table.at(up, 0, j), table.at(down, 0, i)), width)
        seen = table.at(down, 1, i), table.at(up, 1, j)
        return _Step(not_won, seen, (table.at_antipode(down, 1, i), table.at_antipode(up, 1, j)))

    first, second = _swept([functools.partial(step, up) for up in _HALVES], table)
    not_won = add(add(first[2], second[2]), mul(first[1], second[1]))
    if TIE_COST[ties] == 1:
        return not_won
    lost = add(add(first[3], second[3]), mul(first[0], second[0]))
    return mul(add(not_won, lost), np.array(TIE_COST[ties], lost.dtype))


def _swept(walks: list[Callable[[Array, Array], _Step]], table: _Table) -> list[list[Array]]:
    """For each walk: the left and right masses seen, and the pairs that each side completed."""
    nothing, whole = (np.array(x, table.entries.dtype) for x in (0, 1))
    blank = [[nothing] * 4] * len(walks)
    length = min(_STRETCH, table.size)

    def advance(walk: Any, steps: Array, j: Array, sums: Any, before: Any) -> tuple[Array, Any]:
        step = walk(sub(steps, j), j)
        # Factors of 0 and 1, since a choice between floats would become a mispredicted branch.
        on_right = lax.convert_element_type(step.takes_right, nothing.dtype)
        shares = sub(whole, on_right), on_right
        earlier = sums if before is None else list(map(add, sums[:2], before[:2]))
        gains = [mul(shares[side], step.seen[side]) for side in _HALVES]
        gains += [mul(mul(shares[side], step.paired[side]), earlier[1 - side]) for side in _HALVES]
        return add(j, _count(step.takes_right)), list(map(add, sums, gains))

    def stretch(start: Index, places: Any, befores: Any) -> Any:
        def step(count: Array, state: Any) -> Any:
            states = zip(walks, *state, befores, strict=True)
            moved = [advance(walk, add(start, count), *rest) for walk, *rest in states]
            return [j for j, _ in moved], [sums for _, sums in moved]

        return repeat(np.uint32(length), step, (places, blank))

    def add_stretch(count: Array, state: Any) -> Any:
        places, sums = stretch(mul(count, np.uint32(length)), *state)
        return places, jax.tree.map(add, state[1], sums)

    origin = [ZERO] * len(walks)
    if length == table.size:
        return list(stretch(ZERO, origin, [None] * len(walks))[1])
    totals: Any = repeat(np.uint32(table.size // length), add_stretch, (origin, blank))[1]
    return list(totals)


def _count(flag: Array) -> Array:
    return lax.convert_element_type(flag, np.uint32)
