"""Scrambled Sobol points in the unit cube. SciPy has them, but takes a second to import.

Each coordinate follows the recurrence of its own primitive polynomial over GF(2), from arbitrary
first direction numbers, and is then scrambled by a random triangular matrix and a digital shift.
So any 2ᵏ points in a row, from a multiple of 2ᵏ, put one point in each 2⁻ᵏ of every coordinate.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

_BITS = 53
# In more dimensions Sobol points are no better than random ones.
_MOST_DIMENSIONS = 64


def blocks(dimension: int, rows: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Successive blocks of the sequence, without end. `rows` is a power of 2."""
    while dimension > _MOST_DIMENSIONS:
        yield rng.random((rows, dimension))
    directions = _scrambled(np.array([_directions(axis) for axis in range(dimension)]).T, rng)
    within, between = np.split(directions, [rows.bit_length() - 1])
    block = rng.integers(2**_BITS, size=(1, dimension))
    for direction in within:
        block = np.concatenate([block, block ^ direction])
    # Blocks come in the order of a Gray code, so each differs from the last by one direction.
    for number in itertools.count(1):
        yield block / 2.0**_BITS
        block = block ^ between[(number & -number).bit_length() - 1]


def _scrambled(directions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let each binary digit also flip a random choice of the digits below it."""
    places = np.arange(_BITS)[:, None, None]
    flips = (1 << places) | rng.integers(1 << places, size=(_BITS, 1, directions.shape[1]))
    has_digit = (directions >> places) & 1 == 1
    return np.asarray(np.bitwise_xor.reduce(np.where(has_digit, flips, 0)))


@functools.cache
def _directions(axis: int) -> tuple[int, ...]:
    """The direction numbers of one coordinate, as whole multiples of 2⁻⁵³."""
    odd = [1] * _BITS
    if axis > 0:
        polynomial = _primitive_polynomial(axis)
        degree = polynomial.bit_length() - 1
        rng = np.random.default_rng(axis)
        odd = [2 * int(rng.integers(2**k)) + 1 for k in range(degree)]
        while len(odd) < _BITS:
            number = odd[-degree]
            for back in range(1, degree + 1):
                if polynomial >> (degree - back) & 1:
                    number ^= odd[-back] << back
            odd.append(number)
    return tuple(number << (_BITS - 1 - k) for k, number in enumerate(odd))


@functools.cache
def _primitive_polynomial(rank: int) -> int:
    """The first, second, … primitive polynomial, with its coefficients as binary digits."""
    start = 3 if rank == 1 else _primitive_polynomial(rank - 1) + 2
    return next(filter(_is_primitive, itertools.count(start, 2)))


def _is_primitive(polynomial: int) -> bool:
    """Whether the powers of x run through every nonzero residue before they come back to 1."""
    degree, power = polynomial.bit_length() - 1, 1
    for order in range(1, 2**degree):
        power <<= 1
        if power >> degree:
            power ^= polynomial
        if power == 1:
            return bool(order == 2**degree - 1)
    return False
