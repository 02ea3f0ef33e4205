"""The points of a scan: half quasi-random, a quarter on dyadic grids, a quarter at the edges.

Quasi-random points never tie and never touch an end, and that is where statements break.
"""

import math
from collections.abc import Iterator

import numpy as np

from wvjax.engine.claims import scales, simplex, sobol
from wvjax.engine.claims.cases import Case, Variable
from wvjax.engine.claims.domains import LARGEST_COUNT, Integer, Real

_BLOCK_ROWS = 2**14
_BLOCK_NUMBERS = 2**21
_SPARE_ONE_IN = 64
# The edges and grids of an infinite range lie within this multiple of its finite end, or of 1.
_NEAR = 16
_HALVINGS = 0.5 ** np.arange(54)


def sample(case: Case, count: int, seed: list[int]) -> Iterator[np.ndarray]:
    """Blocks of distinct rows of the domain, about `count` in all. Any stretch mixes the kinds."""
    lo, hi = case.ends
    if is_listed(case, count):
        yield from (rows[case.is_arranged(rows)] for rows in _every_row(lo, hi))
        return
    rng = np.random.default_rng(seed)
    sizes = _block_sizes(count, case.dimension)
    spread = sobol.blocks(case.dimension, sizes[0] // 2, rng)
    spread_far = sobol.blocks(case.dimension, max(1, sizes[0] // 32), rng)
    sieve = _Sieve(count, case.dimension, rng)
    for number, size in enumerate(sizes):
        # Rows are short, so NumPy is far quicker down the columns.
        block = np.empty((size, case.dimension), order="F")
        unit = next(spread)[: size // 2]
        for variable in case.variables:
            block[:, variable.columns] = _entries(variable, unit[:, variable.columns], rng)
        if not case.is_bounded:
            _put_every_magnitude(case, block, next(spread_far)[: max(1, size // 32)])
        if number == 0:
            _put_corners_and_centre(case, block)
        block[:, ~case.real_columns] = block[:, ~case.real_columns].round()
        block = case.inside(block)
        # Quasi-random reals never repeat, so only the other rows need sifting.
        special = np.s_[::2] if _has_free_real(case) else np.s_[:]
        keep = np.ones(size, bool)
        keep[special] = sieve.unseen(block[special])
        yield block.take(np.flatnonzero(keep), axis=0)


def is_listed(case: Case, count: int) -> bool:
    """Whether `sample` gives every point of the domain."""
    lo, hi = case.ends
    return not case.real_columns.any() and math.prod((hi - lo + 1).tolist()) <= count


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
    within_ends = ((joined >= lo) & (joined <= hi)).all(axis=1)
    return np.unique(case.inside(joined[within_ends]), axis=0)


def _block_sizes(count: int, dimension: int) -> list[int]:
    """Powers of 2, as Sobol points want. A last, smaller block makes up for some of the repeats."""
    largest = min(_BLOCK_ROWS, _BLOCK_NUMBERS // dimension, count)
    size = 2 ** max(3, largest.bit_length() - 1)
    sizes = [size] * -(-count // size)
    spare = min(size, 2 ** (sum(sizes) // _SPARE_ONE_IN).bit_length())
    return [*sizes, spare] if spare >= 8 else sizes


def _every_row(lo: np.ndarray, hi: np.ndarray) -> Iterator[np.ndarray]:
    counts = (hi - lo + 1).astype(int)
    total = math.prod(counts.tolist())
    strides = total // counts.cumprod()
    for start in range(0, total, _BLOCK_ROWS):
        index = np.arange(start, min(total, start + _BLOCK_ROWS))
        yield lo + index[:, None] // strides % counts


def _has_free_real(case: Case) -> bool:
    """Whether some variable takes a continuum of values, as the simplex of one entry does not."""
    return any(
        not variable.is_whole and not (variable.on_simplex and variable.shape == (1,))
        for variable in case.variables
    )


def _entries(variable: Variable, unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One variable's columns of a block, whose odd rows come from the quasi-random `unit`."""
    size, length = 2 * len(unit), unit.shape[1]
    entries, near = np.empty((size, length), order="F"), _near_part(variable.element)
    entries[1::2] = variable.element.from_unit(unit)
    entries[0::4] = _at_edges(variable.element, (size // 4, length), rng)
    entries[2::8] = _on_coarse_grids(near, (size // 8, length), rng)
    entries[6::8] = _on_fine_grids(near, (size // 8, length), rng)
    return _on_simplex(entries, rng) if variable.on_simplex else entries


def _near_part(element: Real | Integer) -> Real | Integer:
    """The domain itself, or the part of an infinite one where round numbers and the end lie."""
    if element.is_bounded:
        return element
    finite = [abs(end) for end in (element.lo, element.hi) if abs(end) < math.inf]
    reach = _NEAR * 2 ** math.ceil(math.log2(max([1, *finite])))
    if isinstance(element, Integer):
        reach = min(_NEAR * reach, LARGEST_COUNT)
        return Integer(max(element.lo, -reach), min(element.hi, reach))
    return Real(max(element.lo, -reach), min(element.hi, reach), open=element.open)


def _put_every_magnitude(case: Case, block: np.ndarray, unit: np.ndarray) -> None:
    """Replace the last quasi-random rows' entries, in each variable with an infinite range."""
    for variable in case.variables:
        if not variable.element.is_bounded:
            values = _of_every_magnitude(variable.element, unit[:, variable.columns])
            block[1::2][-len(unit) :, variable.columns] = values


def _of_every_magnitude(element: Real | Integer, unit: np.ndarray) -> np.ndarray:
    """Values of either sign, where the domain has both, spread evenly in log |x|."""
    lo, hi = element.ends
    least = max(lo, -hi, 1 if isinstance(element, Integer) else scales.SMALLEST)
    signed = 2 * unit - 1 if lo < 0 < hi else unit if hi > 0 else -unit
    values = np.copysign(scales.log(least, scales.LARGEST).from_unit(np.abs(signed)), signed)
    return np.asarray(np.where((values < lo) | (values > hi), -values, values))


def _on_simplex(entries: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A block of entries in [0, 1] as weights, of which some rows lie on faces and on grids."""
    weights = entries.clip(0, 1)
    # Independent exponential weights give the uniform distribution on the simplex.
    weights[1::2] = -np.log(weights[1::2].clip(scales.SMALLEST))
    # Faces of every dimension, the low ones as often as the high.
    on_faces = weights[4::8]
    kept = (weights.shape[1] + 1) ** rng.random((len(on_faces), 1))
    on_faces[rng.random(on_faces.shape).argsort(axis=1) + 1 > kept] = 0
    steps = 2.0 ** rng.integers(1, 11, (len(weights[2::8]), 1))
    weights[2::8] = simplex.normalised(weights[2::8], steps=steps)
    return np.asarray(simplex.normalised(weights))


def _put_corners_and_centre(case: Case, block: np.ndarray) -> None:
    block[0], block[2] = case.ends
    for variable in case.variables:
        block[4, variable.columns] = _landmarks(_near_part(variable.element))[0]
        if variable.on_simplex:
            vertices = block[8::8, variable.columns][: variable.shape[0]]
            vertices[:] = np.eye(*vertices.shape)


def _landmarks(element: Real | Integer) -> np.ndarray:
    """Where formulas change their form, the likeliest centre of symmetry first."""
    lo, hi = element.ends
    centres = [0.5, 0] if lo >= 0 and hi <= 1 else [0]
    middle = element.lo / 2 + element.hi / 2
    marks = [*centres, middle, lo, hi, 0.5, 1, -1]
    return np.array(list(dict.fromkeys(float(mark) for mark in marks if lo <= mark <= hi)))


def _at_edges(
    element: Real | Integer, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Entries at a landmark, near one, anywhere, or equal or close to the row's first entry."""
    lo, hi = _near_part(element).ends
    marks = _landmarks(_near_part(element))
    kind = rng.random(shape)
    # Half of the rows use one kind throughout: corners, and committees of equals, need that.
    kind[::2] = kind[::2, :1]
    anywhere = element.from_unit(rng.random(shape))
    mark = marks[rng.integers(len(marks), size=shape)]
    offset = rng.uniform(-1, 1, shape) * _HALVINGS[rng.integers(1, 54, shape)] * (hi - lo)
    near = _stepped_inward(mark, offset, lo, hi)
    values = np.where(kind < 0.25, mark, np.where(kind < 0.6, near, anywhere))
    first = np.where(rng.random((shape[0], 1)) < 0.5, near[:, :1], values[:, :1])
    return np.where(kind > 0.92, first + offset, np.where(kind > 0.8, first, values))


def _on_coarse_grids(
    element: Real | Integer, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    steps = 1 << rng.integers(1, 8, (shape[0], 1))
    unit = np.floor(rng.random(shape) * (steps + 1)) / steps
    if isinstance(element, Real) and element.scale == "linear":
        # The stated ends, so that an open one does not shift the whole grid by an ulp.
        return np.asarray(float(element.lo) + unit * float(element.hi - element.lo))
    mantissa, exponent = np.frexp(element.from_unit(unit))
    return np.asarray(np.ldexp((mantissa * 8 * steps).round() / (8 * steps), exponent))


def _on_fine_grids(
    element: Real | Integer, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """A landmark plus c / 2ᵏ for small whole c, with one landmark and one k in a row."""
    lo, hi = element.ends
    marks = _landmarks(element)
    column = (shape[0], 1)
    mark = marks[rng.integers(len(marks), size=column) * (rng.random(column) < 0.4)]
    reach = 1 << rng.integers(1, 5, column)
    offset = np.floor(rng.random(shape) * (2 * reach + 1)) - reach
    if isinstance(element, Real):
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
        # One plain sort of slot and position together is far quicker than `np.unique`.
        keys = np.sort(slots.astype(np.int64) << 32 | np.arange(len(rows)))
        in_order, positions = keys >> 32, keys & (2**32 - 1)
        fresh = np.empty(len(rows), bool)
        fresh[positions] = (np.diff(in_order, prepend=-1) > 0) & ~self._seen[in_order]
        self._seen[in_order] = True
        return fresh
