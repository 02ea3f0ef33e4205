"""The points of a scan: half quasi-random, a quarter on dyadic grids, a quarter at the edges.

Quasi-random points never tie and never touch an end, and that is where statements break.
"""

import math
from collections.abc import Iterator

import numpy as np

from wvjax.engine.claims.cases import Case, Variable
from wvjax.engine.claims.domains import Real

_BLOCK_ROWS = 2**14
_BLOCK_NUMBERS = 2**21
_SOBOL_DIMENSIONS = 64


def sample(case: Case, count: int, seed: list[int]) -> Iterator[np.ndarray]:
    """Blocks of distinct rows, about `count` in all. Any stretch of them mixes every kind."""
    lo, hi = case.ends
    if not case.real_columns.any() and math.prod((hi - lo + 1).tolist()) <= count:
        yield from _every_row(lo, hi)
        return
    rng = np.random.default_rng(seed)
    largest = min(_BLOCK_ROWS, _BLOCK_NUMBERS // case.dimension, count)
    size = 2 ** max(3, largest.bit_length() - 1)
    spread = _evenly_spread(case.dimension, size // 2, rng)
    sieve = _Sieve(count, case.dimension, rng)
    for number in range(-(-count // size)):
        block = np.empty((size, case.dimension))
        unit = next(spread)
        for variable in case.variables:
            columns, length = variable.columns, unit[:, variable.columns].shape[1]
            block[1::2, columns] = variable.element.from_unit(unit[:, columns])
            block[0::4, columns] = _at_edges(variable, (size // 4, length), rng)
            block[2::8, columns] = _on_coarse_grids(variable, (size // 8, length), rng)
            block[6::8, columns] = _on_fine_grids(variable, (size // 8, length), rng)
        if number == 0:
            block[0], block[2], block[4] = lo, hi, _centre(case)
        block = np.where(case.real_columns, block, block.round()).clip(lo, hi)
        # Quasi-random reals never repeat, so only the other rows need sifting.
        special = np.s_[::2] if case.real_columns.any() else np.s_[:]
        keep = np.ones(size, bool)
        keep[special] = sieve.unseen(block[special])
        yield block[keep]


def rounded(case: Case, rows: np.ndarray) -> np.ndarray:
    """The rows rounded to few bits, where margins tie and witnesses are easy to read."""
    lo, hi = case.ends
    mantissa, exponent = np.frexp(rows)
    variants = [
        variant
        for bits in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24)
        for variant in (
            np.ldexp(np.ldexp(mantissa, bits).round(), exponent - bits),
            np.where(np.abs(rows) < 1, np.ldexp(rows.clip(-1, 1), bits).round() / 2**bits, rows),
        )
    ]
    joined = np.concatenate(variants) + 0.0  # Adding 0 turns −0 into 0.
    return np.unique(joined[((joined >= lo) & (joined <= hi)).all(axis=1)], axis=0)


def _every_row(lo: np.ndarray, hi: np.ndarray) -> Iterator[np.ndarray]:
    counts = (hi - lo + 1).astype(int)
    total = math.prod(counts.tolist())
    strides = total // counts.cumprod()
    for start in range(0, total, _BLOCK_ROWS):
        index = np.arange(start, min(total, start + _BLOCK_ROWS))
        yield lo + index[:, None] // strides % counts


def _evenly_spread(dimension: int, rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    from scipy.stats import qmc

    # In more dimensions Sobol points are no better than random ones, and slow to set up.
    sobol = qmc.Sobol(dimension, bits=53, rng=rng) if dimension <= _SOBOL_DIMENSIONS else None
    while True:
        yield rng.random((rows, dimension)) if sobol is None else sobol.random(rows)


def _landmarks(variable: Variable) -> np.ndarray:
    """Where formulas change their form, the likeliest centre of symmetry first."""
    lo, hi = variable.element.ends
    centres = [0.5, 0] if lo >= 0 and hi <= 1 else [0]
    middle = variable.element.lo / 2 + variable.element.hi / 2
    marks = [*centres, middle, lo, hi, 0.5, 1, -1]
    return np.array(list(dict.fromkeys(float(mark) for mark in marks if lo <= mark <= hi)))


def _centre(case: Case) -> np.ndarray:
    row = np.empty(case.dimension)
    for variable in case.variables:
        row[variable.columns] = _landmarks(variable)[0]
    return row


def _at_edges(variable: Variable, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Entries at a landmark, near one, anywhere, or equal or close to the row's first entry."""
    lo, hi = variable.element.ends
    marks = _landmarks(variable)
    kind = rng.random(shape)
    # Half of the rows use one kind throughout: corners, and committees of equals, need that.
    kind[::2] = kind[::2, :1]
    anywhere = variable.element.from_unit(rng.random(shape))
    mark = marks[rng.integers(len(marks), size=shape)]
    offset = np.ldexp(rng.uniform(-1, 1, shape), -rng.integers(1, 54, shape)) * (hi - lo)
    near = _stepped_inward(mark, offset, lo, hi)
    values = np.where(kind < 0.25, mark, np.where(kind < 0.6, near, anywhere))
    first = np.where(rng.random((shape[0], 1)) < 0.5, near[:, :1], values[:, :1])
    return np.where(kind > 0.92, first + offset, np.where(kind > 0.8, first, values))


def _on_coarse_grids(
    variable: Variable, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    steps = 2 ** rng.integers(1, 8, (shape[0], 1))
    unit = np.floor(rng.random(shape) * (steps + 1)) / steps
    element = variable.element
    if isinstance(element, Real) and element.scale == "linear":
        # The stated ends, so that an open one does not shift the whole grid by an ulp.
        return np.asarray(float(element.lo) + unit * float(element.hi - element.lo))
    mantissa, exponent = np.frexp(element.from_unit(unit))
    return np.asarray(np.ldexp((mantissa * 8 * steps).round() / (8 * steps), exponent))


def _on_fine_grids(
    variable: Variable, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """A landmark plus c / 2ᵏ for small whole c, with one landmark and one k in a row."""
    lo, hi = variable.element.ends
    marks = _landmarks(variable)
    column = (shape[0], 1)
    mark = marks[rng.integers(len(marks), size=column) * (rng.random(column) < 0.4)]
    reach = 2 ** rng.integers(1, 5, column)
    offset = np.floor(rng.random(shape) * (2 * reach + 1)) - reach
    if not variable.is_whole:
        offset = np.ldexp(offset / reach, math.frexp(hi - lo)[1] - rng.integers(2, 14, column))
    return _stepped_inward(mark, offset, lo, hi)


def _stepped_inward(mark: np.ndarray, offset: np.ndarray, lo: float, hi: float) -> np.ndarray:
    stepped = mark + offset
    return np.asarray(np.where((stepped < lo) | (stepped > hi), mark - offset, stepped))


class _Sieve:
    """Drops repeated rows in bounded memory. It also drops a few new ones, but keeps no repeat."""

    def __init__(self, count: int, dimension: int, rng: np.random.Generator) -> None:
        self._bits = min(26, max(16, count.bit_length() + 4))
        self._seen = np.zeros(2**self._bits, bool)
        self._multipliers = rng.integers(2**63, size=dimension, dtype=np.uint64) * 2 + 1

    def unseen(self, rows: np.ndarray) -> np.ndarray:
        words = (rows + 0.0).view(np.uint64)
        slots = ((words ^ (words >> 37)) @ self._multipliers) >> (64 - self._bits)
        fresh = np.zeros(len(rows), bool)
        fresh[np.unique(slots, return_index=True)[1]] = True
        fresh &= ~self._seen[slots]
        self._seen[slots] = True
        return fresh
