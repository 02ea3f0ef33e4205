"""Sorting both halves' leads by a network of minima and maxima, a committee in each vector lane.

An expert of weight w turns sorted leads s into |s − w| and s + w. The first falls and then rises,
and the second, reversed, falls again. Batcher's bitonic merge sorts such a sequence with no branch.
In Stone's form every stage of it is alike: it compares the first half of the rows with the second,
and interleaves the smaller with the larger. So a few loops serve every size.
"""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.voting.kernels.loops import ONE, ZERO, Index, read, repeat
from wvjax.voting.kernels.terms import smaller

# A row holds the left halves of so many committees, and then their right halves. LLVM would unroll
# the loop over a shorter row, and then leave it out of the vector lanes.
COMMITTEES = 16
LANES = 2 * COMMITTEES
# The rows that one step of a loop takes from each place.
_ROWS = 4

# The kinds of pass over a table.
_NONE, _ADD_EXPERT, _ONE_STAGE, _TWO_STAGES, _JOIN_HALVES = range(5)

Table = Float[Array, "rows lanes"]


def sorted_leads(
    weights: Float[Array, "half lanes"], offset: float, tables: tuple[Table, Table]
) -> tuple[Table, Table]:
    """All leads of both halves in rising order, in the first of two tables that take turns.

    The order runs down a committee's lane on the left, and goes on down its lane on the right.
    `offset` is added to each lead, whose last bit is then set just if it is the right half's.
    """
    passes = _passes(len(weights))
    first = len(passes) % 2
    schedule = jnp.asarray(np.array([(_NONE, 0, 0)] * first + passes, np.uint32))

    def one_pass(index: Array, old: Table, new: Table) -> Table:
        kind, size, expert = read(schedule, index)
        adds = kind == _ADD_EXPERT
        weight = read(weights, expert) * adds.astype(weights.dtype)
        steps: list[tuple[Array, int, Callable[[Array], Sequence[Array]]]] = [
            (adds | (kind == _ONE_STAGE), 2, lambda at: _one_stage(old, at, size, adds, weight)),
            (kind == _TWO_STAGES, 4, lambda at: _two_stages(old, at, size)),
            (kind == _JOIN_HALVES, 1, lambda at: _joined(old, at, offset)),
        ]
        for chosen, interleaved, step in steps:
            new = _filled(new, lax.select(chosen, size, ZERO), interleaved, step)
        return new

    def two_passes(turn: Array, tables: tuple[Table, Table]) -> tuple[Table, Table]:
        spare = one_pass(turn + turn, *tables)
        return one_pass(turn + turn + ONE, spare, tables[0]), spare

    # The first tables are shorter than a step, and are filled up with leads that sort last.
    start = lax.pad(weights[:1], np.array(np.inf), [(0, 2 * _ROWS - 1, 0), (0, 0, 0)])
    begun = lax.dynamic_update_slice(tables[first], start, (0, 0))
    both = (tables[0], begun) if first else (begun, tables[1])
    return repeat(np.uint32(len(schedule) // 2), two_passes, both)


def _passes(half: int) -> list[tuple[int, int, int]]:
    """Each pass's kind, the rows that it writes, and the expert that it adds."""

    def merge(size: int, stages: int) -> list[tuple[int, int, int]]:
        return [(_ONE_STAGE, size, 0)] * (stages % 2) + [(_TWO_STAGES, size, 0)] * (stages // 2)

    passes = []
    for expert in range(1, half):
        size = max(4 * _ROWS, 2**expert)
        passes += [(_ADD_EXPERT, size, expert), *merge(size, size.bit_length() - 2)]
    return [*passes, (_JOIN_HALVES, size, 0), *merge(size, half - 1)]


def _filled(
    table: Table, size: Array, interleaved: int, step: Callable[[Array], Sequence[Array]]
) -> Table:
    """Write `size` rows. Each step gives blocks that lie side by side in so many of them."""

    def write(count: Array, wide: Array) -> Array:
        start = count * np.uint32(_ROWS)
        for place, block in enumerate(step(start)):
            corner = start, np.uint32(place * block.shape[1])
            wide = lax.dynamic_update_slice(wide, block, corner, allow_negative_indices=False)
        return wide

    steps = lax.div(size, np.uint32(interleaved * _ROWS))
    return repeat(steps, write, table.reshape(-1, interleaved * LANES)).reshape(table.shape)


def _one_stage(old: Table, start: Array, size: Array, adds: Array, weight: Array) -> list[Array]:
    """One stage of a merge. If it `adds` an expert, it first makes the two copies of the leads."""
    middle = size >> ONE
    backwards = lax.rev(rows(old, middle - np.uint32(_ROWS) - start, _ROWS), [0])
    others = lax.select(adds, backwards, rows(old, middle + start, _ROWS))
    return _in_order(abs(rows(old, start, _ROWS) - weight[None]), others + weight[None])


def _two_stages(old: Table, start: Array, size: Array) -> list[Array]:
    quarter = lax.div(size, np.uint32(4))
    a, b, c, d = (rows(old, start + np.uint32(i) * quarter, _ROWS) for i in range(4))
    (low, high), (other_low, other_high) = _in_order(a, c), _in_order(b, d)
    return _in_order(low, other_low) + _in_order(high, other_high)


def _joined(old: Table, start: Array, offset: float) -> list[Array]:
    """The first stage of merging the two halves: it parts the lower leads from the upper ones."""
    backwards = lax.rev(rows(old, np.uint32(len(old) - _ROWS) - start, _ROWS), [0])
    left, right = (
        lax.bitcast_convert_type(leads + offset, np.int64)
        for leads in (rows(old, start, _ROWS)[:, :COMMITTEES], backwards[:, COMMITTEES:])
    )
    return _in_order(*(lax.bitcast_convert_type(x, old.dtype) for x in (left & ~1, right | 1)))


def _in_order(a: Array, b: Array) -> list[Array]:
    return [smaller(a, b), lax.select(lax.gt(a, b), a, b)]


def rows(table: Table, start: Index, count: int) -> Array:
    return lax.dynamic_slice_in_dim(table, start, count, allow_negative_indices=False)
