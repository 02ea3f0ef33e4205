"""Other ways to compute the exact error, written for speed: NumPy and numba.

They are spared what the package must do. None checks its input, and none handles ties or experts
who are certain, so give them generic committees.
"""

import functools

import numba
import numpy as np

_LANES = 32


def numpy_meet_in_the_middle(p, weights):
    """One committee. A stable sort of two sorted runs is one merge, and sorted keys search fast."""

    def half(p, weights):
        margins, masses = np.zeros(1), np.ones(1)
        for chance, weight in zip(p, weights, strict=True):
            margins = np.concatenate([margins - weight, margins + weight])
            order = np.argsort(margins, kind="stable")
            margins = margins[order]
            masses = np.concatenate([masses * (1 - chance), masses * chance])[order]
        return margins, masses

    cut = len(p) // 2
    left, left_masses = half(p[:cut], weights[:cut])
    right, right_masses = half(p[cut:], weights[cut:])
    below = np.concatenate([[0], np.cumsum(right_masses)])
    # The margins are symmetric, so the left ones, negated and reversed, are themselves.
    return (left_masses[::-1] * below[np.searchsorted(right, left)]).sum()


@functools.cache
def numba_quarter_cube(n):
    """Optimal errors of a batch, compiled for one n, with committees in the vector lanes."""
    cut = n // 2
    left, right = 2 ** (cut - 1), 2 ** (n - cut - 1)

    @numba.njit(inline="always", fastmath=True)
    def fill(hi, lo, chances, start, stop):
        for lane in range(_LANES):
            hi[0, lane], lo[0, lane] = chances[start, lane], 1 - chances[start, lane]
        size = 1
        for expert in range(start + 1, stop):
            for i in range(size):
                for lane in range(_LANES):
                    p, a, b = chances[expert, lane], hi[i, lane], lo[i, lane]
                    hi[i, lane], lo[i, lane] = a * p, b * (1 - p)
                    hi[size + i, lane], lo[size + i, lane] = a * (1 - p), b * p
            size *= 2
        for i in range(size):
            for lane in range(_LANES):
                a, b = hi[i, lane], lo[i, lane]
                hi[i, lane], lo[i, lane] = max(a, b), min(a, b)

    @numba.njit(parallel=True, fastmath=True)
    def errors(p, threads):
        result = np.empty(len(p))
        blocks = len(p) // _LANES
        for thread in numba.prange(threads):
            chances, sums = np.empty((n, _LANES)), np.empty((3, _LANES))
            hi_a, lo_a = np.empty((left, _LANES)), np.empty((left, _LANES))
            hi_b, lo_b = np.empty((right, _LANES)), np.empty((right, _LANES))
            for block in range(thread * blocks // threads, (thread + 1) * blocks // threads):
                for lane in range(_LANES):
                    for expert in range(n):
                        chances[expert, lane] = p[block * _LANES + lane, expert]
                    sums[0, lane] = sums[1, lane] = sums[2, lane] = 0
                fill(hi_a, lo_a, chances, 0, cut)
                fill(hi_b, lo_b, chances, cut, n)
                for a in range(left):
                    for lane in range(_LANES):
                        sums[0, lane] += lo_a[a, lane]
                for b in range(right):
                    for lane in range(_LANES):
                        sums[1, lane] += lo_b[b, lane]
                    for a in range(0, left, 2):
                        for lane in range(_LANES):
                            hi, lo = hi_b[b, lane], lo_b[b, lane]
                            first = min(lo_a[a, lane] * hi, hi_a[a, lane] * lo)
                            second = min(lo_a[a + 1, lane] * hi, hi_a[a + 1, lane] * lo)
                            sums[2, lane] += first + second
                for lane in range(_LANES):
                    result[block * _LANES + lane] = sums[0, lane] * sums[1, lane] + sums[2, lane]
        return result

    return lambda p: errors(p, numba.get_num_threads())


@numba.njit(fastmath=True)
def _sorted_masses(p, table, spare):
    """A half's masses in ascending order, which for optimal weights is the order of margins."""
    one = np.uint64(1)
    table[0], size = 1.0, one
    for chance in p:
        worse, better = min(chance, 1 - chance), max(chance, 1 - chance)
        i = j = np.uint64(0)
        for k in range(size):
            a, b = table[i] * worse, table[j] * better
            spare[k] = min(a, b)
            spare[size + size - one - k] = max(
                table[size - one - i] * better, table[size - one - j] * worse
            )
            first = np.uint64(a <= b)
            i, j = i + first, j + one - first
        table, spare, size = spare, table, size + size
    return table[:size]


@numba.njit(fastmath=True)
def _sweep(a, b):
    """Walk up both halves' losing outcomes, by rising odds."""
    one = np.uint64(1)
    end_a, end_b = np.uint64(len(a) // 2), np.uint64(len(b) // 2)
    last_a, last_b = np.uint64(len(a) - 1), np.uint64(len(b) - 1)
    i = j = np.uint64(0)
    total = seen_a = seen_b = 0.0
    while i < end_a and j < end_b:
        lo_a, hi_a, lo_b, hi_b = a[i], a[last_a - i], b[j], b[last_b - j]
        first = np.uint64(lo_a * hi_b <= hi_a * lo_b)
        share = np.float64(first)
        total += share * hi_a * seen_b + (1 - share) * hi_b * seen_a
        seen_a, seen_b = seen_a + share * lo_a, seen_b + (1 - share) * lo_b
        i, j = i + first, j + one - first
    total += a[end_a : last_a + one - i].sum() * seen_b + b[end_b : last_b + one - j].sum() * seen_a
    return total + (seen_a + a[i:end_a].sum()) * (seen_b + b[j:end_b].sum())


@numba.njit(parallel=True)
def _merging(p, threads):
    result, cut = np.empty(len(p)), p.shape[1] // 2
    for thread in numba.prange(threads):
        tables = np.empty((4, 2 ** (p.shape[1] - cut)))
        for row in range(thread * len(p) // threads, (thread + 1) * len(p) // threads):
            result[row] = _sweep(
                _sorted_masses(p[row, :cut], tables[0], tables[1]),
                _sorted_masses(p[row, cut:], tables[2], tables[3]),
            )
    return result


def numba_merging(p):
    """Optimal errors of a batch, by branch-free merges, one committee to a thread."""
    return _merging(p, min(len(p), numba.get_num_threads()))


@numba.njit(fastmath=True)
def _sorted_outcomes(p, weights, table, spare):
    """A half's margins, in row 0, and masses, in row 1, by rising margin."""
    one = np.uint64(1)
    table[0, 0], table[1, 0], size = 0.0, 1.0, one
    chances = np.empty(2)
    for expert in range(len(p)):
        weight = abs(weights[expert])
        chances[0] = p[expert] if weights[expert] > 0 else 1 - p[expert]
        chances[1] = 1 - chances[0]
        i = j = np.uint64(0)
        for k in range(size):
            a, b = table[0, i] - weight, table[0, j] + weight
            first = np.uint64(a <= b)
            taken, mirror = j + first * (i - j), size + size - one - k
            spare[0, k], spare[0, mirror] = min(a, b), -min(a, b)
            spare[1, k] = table[1, taken] * chances[first]
            spare[1, mirror] = table[1, size - one - taken] * chances[one - first]
            i, j = i + first, j + one - first
        table, spare, size = spare, table, size + size
    return table[0, :size], table[1, :size]


@numba.njit(fastmath=True)
def _weighted_sweep(margins_a, a, margins_b, b):
    """As `_sweep`, with the outcomes in the order of their margins."""
    one = np.uint64(1)
    end_a, end_b = np.uint64(len(a) // 2), np.uint64(len(b) // 2)
    last_a, last_b = np.uint64(len(a) - 1), np.uint64(len(b) - 1)
    i = j = np.uint64(0)
    total = seen_a = seen_b = 0.0
    while i < end_a and j < end_b:
        first = np.uint64(margins_a[i] <= margins_b[j])
        share = np.float64(first)
        total += share * a[last_a - i] * seen_b + (1 - share) * b[last_b - j] * seen_a
        seen_a, seen_b = seen_a + share * a[i], seen_b + (1 - share) * b[j]
        i, j = i + first, j + one - first
    total += a[end_a : last_a + one - i].sum() * seen_b + b[end_b : last_b + one - j].sum() * seen_a
    return total + (seen_a + a[i:end_a].sum()) * (seen_b + b[j:end_b].sum())


@numba.njit(parallel=True)
def _weighted_merging(p, weights, threads):
    result, cut = np.empty(len(p)), p.shape[1] // 2
    for thread in numba.prange(threads):
        tables = np.empty((4, 2, 2 ** (p.shape[1] - cut)))
        for row in range(thread * len(p) // threads, (thread + 1) * len(p) // threads):
            margins_a, a = _sorted_outcomes(p[row, :cut], weights[row, :cut], tables[0], tables[1])
            margins_b, b = _sorted_outcomes(p[row, cut:], weights[row, cut:], tables[2], tables[3])
            result[row] = _weighted_sweep(margins_a, a, margins_b, b)
    return result


def numba_weighted_merging(p, weights):
    """The same for any weights that never tie."""
    return _weighted_merging(p, weights, min(len(p), numba.get_num_threads()))
