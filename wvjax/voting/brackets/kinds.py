"""Exact errors of large committees whose weights are few, or multiples of one unit.

Experts of one weight matter only through how many are right. Those counts have short laws, which
are added up on the lattice if there is one, and else paired off as two tables. The shapes depend
on the values, so this is NumPy, for concrete input. Every sum has positive terms only, and so keeps
its relative accuracy; tilting keeps the terms that matter in range.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wvjax.voting.ties import TIE_COST, Ties

Floats = NDArray[np.float64]

_EPS = float(np.finfo(float).eps)
_MAX_TABLE = 2**22
# The largest multiple of the unit that is looked for, and the multiplications allowed on a lattice.
_MAX_MULTIPLE = 10**4
_MAX_WORK = 4e9
# Experts whose law is built by the recurrence, all such groups side by side.
_LEAF = 32


class Exact(NamedTuple):
    """Bounds on the log error that differ only by rounding, and how they were found."""

    lower: float
    upper: float
    route: str


class _Law(NamedTuple):
    """The chances of the counts from `first` on, and a bound on all the mass that is left out."""

    first: int
    chances: Floats
    dropped: float


class _Table(NamedTuple):
    margins: Floats
    log_chances: Floats


class _Lattice(NamedTuple):
    """Each distinct weight as a multiple of `unit`, and the most that this can move a margin."""

    multiples: list[int]
    unit: float
    residual: float


def log_error(p: Floats, weights: Floats, width: float, doubt: float, ties: Ties) -> Exact | None:
    """Bracket the log error of finite weights, or return None if they are too varied.

    Margins up to `width` are ties, and `doubt` is how far the weights' own rounding may move one.
    """
    p, weights = p[weights != 0], weights[weights != 0]
    sizes, counts = np.unique(np.abs(weights), return_counts=True)
    floor = 1e-290 if len(p) <= 3000 else 1e-40
    lattice = _lattice(sizes, counts, floor)
    sides = _two_sides(counts, floor) if lattice is None else None
    if lattice is None and sides is None:
        return None

    kind = np.searchsorted(sizes, np.abs(weights))
    if lattice is not None:
        # From here on margins are whole numbers.
        width, doubt = width / lattice.unit, (doubt + lattice.residual) / lattice.unit
        sizes, merged = np.unique(np.array(lattice.multiples, float), return_inverse=True)
        kind = merged[kind]
    with np.errstate(divide="ignore"):
        log_helps, log_misleads = np.log(np.where(weights > 0, (p, 1 - p), (1 - p, p)))
    theta = _saddlepoint(log_helps - log_misleads, sizes[kind], width)
    log_helps, log_misleads = log_helps - theta * sizes[kind], log_misleads + theta * sizes[kind]
    log_norms = np.logaddexp(log_helps, log_misleads)
    chances = np.exp([log_helps - log_norms, log_misleads - log_norms])
    groups = np.split(np.argsort(kind, kind="stable"), np.cumsum(np.bincount(kind))[:-1])
    laws = [_count_law(chances[:, group], floor) for group in groups if len(group)]
    size = math.fsum(sizes[kind])

    if sides is None:
        law = _on_lattice(laws, sizes, floor)
        tables, dropped = [_table([law], np.ones(1), size), _table([], sizes, 0)], law.dropped
    else:
        doubt += (2 * len(sizes) + 8) * _EPS * size
        tables = [
            _table([laws[k] for k in side], sizes[side], math.fsum(sizes[side] * counts[side]))
            for side in sides
        ]
        dropped = sum(law.dropped for law in laws)
    doubt += (len(p) + 8) * _EPS * width
    lower, upper, rounding = _pair_off(tables[0], tables[1], theta, width, doubt, ties)
    if np.where(np.isfinite(log_misleads), -sizes[kind], sizes[kind]).sum() <= width + 2 * doubt:
        # Some outcome can lose, so the mass that was dropped might.
        upper = float(np.logaddexp(upper, math.log(dropped + 1e-300) + theta * (width + doubt)))

    logs = np.abs(np.nan_to_num(np.stack([log_helps, log_misleads]), neginf=0))
    slack = rounding + _EPS * (8 * logs.sum() + 32 * theta * size + 64 * len(p))
    log_scale = math.fsum(log_norms)
    route = "distinct weights" if lattice is None else "integer weights"
    return Exact(log_scale + lower - slack, min(log_scale + upper + slack, 0.0), route)


def _support(counts: NDArray[np.intp] | Floats, floor: float) -> Floats:
    """How many values of a count can have a chance above `floor`, by Hoeffding's inequality."""
    support: Floats = np.minimum(counts, np.sqrt(-2 * math.log(floor) * counts)) + 1.0
    return support


def _lattice(sizes: Floats, counts: NDArray[np.intp], floor: float) -> _Lattice | None:
    if len(sizes) == 0:
        return _Lattice([], 1.0, 0.0)
    if len(sizes) > 10 * _MAX_MULTIPLE or sizes[-1] > _MAX_MULTIPLE * sizes[0]:
        return None
    ratios, parts = sizes / sizes[0], 1
    # Typed decimals are multiples only to within rounding, which 1 − p magnifies.
    while (off := np.abs(ratios * parts - np.round(ratios * parts)) > 1e-13 * ratios * parts).any():
        more = Fraction(ratios[off][0] * parts).limit_denominator(_MAX_MULTIPLE).denominator
        parts *= more
        if more == 1 or parts * ratios[-1] > _MAX_MULTIPLE:
            return None
    multiples = np.round(ratios * parts)
    length = min(multiples @ counts, math.sqrt(-2 * math.log(floor) * (multiples**2 @ counts)))
    if length * _support(counts, floor).sum() > _MAX_WORK:
        return None
    unit = Fraction(sizes[0]) / parts
    residual = sum(
        count * abs(Fraction(size) - int(multiple) * unit)
        for size, multiple, count in zip(sizes, multiples, counts.tolist(), strict=True)
    )
    return _Lattice(multiples.astype(int).tolist(), float(unit), 2 * float(residual))


def _two_sides(counts: NDArray[np.intp], floor: float) -> list[list[int]] | None:
    """Share the kinds between two tables of like size, if they fit."""
    supports = _support(counts, floor)
    sides: list[list[int]] = [[], []]
    entries = [1.0, 1.0]
    for kind in np.argsort(-supports):
        smaller = int(entries[1] < entries[0])
        sides[smaller].append(int(kind))
        entries[smaller] *= supports[kind]
        if entries[smaller] > _MAX_TABLE:
            return None
    return sides


def _saddlepoint(log_odds: Floats, sizes: Floats, width: float) -> float:
    """A tilt that brings the mean margin near the edge of losing. Any tilt would be valid."""
    low, high, theta = 0.0, math.inf, 0.0
    if len(sizes) == 0 or np.where(log_odds == math.inf, sizes, -sizes).sum() > 2 * width:
        return theta
    for _ in range(200):
        lean = np.tanh(log_odds / 2 - theta * sizes)
        mean, variance = (sizes * lean).sum() - width, (sizes**2 * (1 - lean**2)).sum()
        low, high = (theta, high) if mean > 0 else (low, theta)
        if mean**2 <= (variance + sizes.min() ** 2) / 100 or high <= low:
            break
        newton = min(theta + mean / (variance + 1e-200), 4 * theta + 1 / sizes.max())
        theta = newton if low < newton < high else (low + high) / 2
    return float(theta)


def _count_law(chances: Floats, floor: float) -> _Law:
    """The law of the number who help, from each expert's chances of helping and of misleading."""
    n = chances.shape[1]
    leaf = min(n, _LEAF)
    helps = np.pad(chances[0], (0, -n % leaf)).reshape(leaf, -1)
    misleads = np.pad(chances[1], (0, -n % leaf), constant_values=1).reshape(leaf, -1)
    table = np.zeros((leaf + 1, helps.shape[1]))
    table[0] = 1
    for i in range(leaf):
        moved = table[: i + 1] * helps[i]
        table[: i + 1] *= misleads[i]
        table[1 : i + 2] += moved
    laws = [_Law(0, column, 0.0) for column in table.T]
    while len(laws) > 1:
        pairs = zip(laws[::2], laws[1::2], strict=False)
        laws = [_added(a, b, 1, floor) for a, b in pairs] + laws[len(laws) // 2 * 2 :]
    return laws[0]


def _added(a: _Law, b: _Law, multiple: int, floor: float) -> _Law:
    """The law of a + multiple × b, without the ends that are below `floor`."""
    chances = np.zeros(len(a.chances) + multiple * (len(b.chances) - 1))
    if multiple < len(b.chances):
        for residue in range(min(multiple, len(a.chances))):
            chances[residue::multiple] = np.convolve(a.chances[residue::multiple], b.chances)
    else:
        for count, chance in enumerate(b.chances):
            chances[count * multiple : count * multiple + len(a.chances)] += chance * a.chances
    kept = np.flatnonzero(chances > floor)
    dropped = a.dropped + b.dropped + floor * len(chances)
    first = a.first + multiple * b.first + int(kept[0])
    return _Law(first, chances[kept[0] : kept[-1] + 1], dropped)


def _on_lattice(laws: list[_Law], multiples: Floats, floor: float) -> _Law:
    total = _Law(0, np.ones(1), 0.0)
    for law, multiple in zip(laws, multiples, strict=True):
        total = _added(total, law, int(multiple), floor)
    return total


def _table(laws: list[_Law], sizes: Floats, weight: float) -> _Table:
    """Every combination of the kinds' counts, when those kinds have this `weight` in all."""
    margins, log_chances = np.full(1, -weight, float), np.zeros(1)
    for law, size in zip(laws, sizes, strict=False):
        counts = np.flatnonzero(law.chances)
        margins = np.add.outer(2 * size * (law.first + counts), margins).ravel()
        log_chances = np.add.outer(np.log(law.chances[counts]), log_chances).ravel()
    order = np.argsort(margins, kind="stable")
    return _Table(margins[order], log_chances[order])


def _pair_off(
    a: _Table, b: _Table, theta: float, width: float, doubt: float, ties: Ties
) -> tuple[float, float, float]:
    """The log error with the tilt undone, with margins moved up and down; and its rounding."""
    a, b = (a, b) if len(a.margins) >= len(b.margins) else (b, a)
    log_a, log_b = (table.log_chances + theta * table.margins for table in (a, b))
    below = np.concatenate([[-np.inf], np.logaddexp.accumulate(log_b)])

    def log_error(shift: float) -> float:
        not_won = log_a + below[np.searchsorted(b.margins, width - shift - a.margins, "right")]
        lost = log_a + below[np.searchsorted(b.margins, -width - shift - a.margins, "left")]
        if (peak := not_won.max()) == -np.inf:
            return -math.inf
        cost = TIE_COST[ties]
        chance = cost * np.exp(not_won - peak).sum() + (1 - cost) * np.exp(lost - peak).sum()
        return float(peak + math.log(chance))

    magnitude = np.abs(below[1:]).max() + 4
    rounding = _EPS * (len(log_b) * magnitude + 64 * (np.abs(log_a).max() + magnitude))
    return log_error(doubt), log_error(-doubt), float(rounding)
