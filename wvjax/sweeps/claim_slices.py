"""The numbers behind the picture of a claim: its margins on lines, or a plane, through a point."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import Case, Variable, split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.points import case_at, row_at
from wvjax.engine.jaxprs.compiling import compile_for, cost_of, failures_as_bad_input, over_rows
from wvjax.engine.verdicts import describe
from wvjax.sweeps.claims import Margin, across, margin_of, without_overflow

_ON_A_LINE = 401
_ON_A_SIDE = 161
_MOST_PANELS = 4
_MOST_CASES = 32
# A costly claim gets fewer points, to keep near so many operations, and entries at once.
_OPERATIONS = 2e9
_ENTRIES = 2**22
# Of the points that fail in floats, so many are judged in balls, within so many operations.
_JUDGED = 64
_JUDGING = 2e6
# Matplotlib overflows when it lays out an axis that goes much further.
_FURTHEST = 1e150
_WIDE = 1e3


class Ruler(NamedTuple):
    """An axis of a picture. `mark` is the point's place on it, and `names` label its values."""

    label: str
    values: np.ndarray
    scale: str
    is_discrete: bool
    mark: float | None
    names: tuple[str, ...] = ()


class Panel(NamedTuple):
    """One part of the claim over one ruler or two. Each array has an axis for each ruler."""

    part: str
    rulers: tuple[Ruler, ...]
    margin: Margin
    fails: np.ndarray


@dataclass(frozen=True)
class Picture:
    """The panels, and lines of text that say what is drawn and what is left out."""

    panels: list[Panel]
    notes: list[str]


class _Coordinate(NamedTuple):
    variable: Variable
    entry: int

    @property
    def column(self) -> int:
        return int(self.variable.columns.start + self.entry)


def picture_of(claim: Claim, point: Mapping[str, Any] | None, part: str | None = None) -> Picture:
    """A line for one free number, a plane for two, and for more a line along each of a few.

    The parts come in order of their slack at `point`, but for `part`, which comes first.
    """
    cases = split_into_cases(claim.domains)
    case = cases[0 if point is None else case_at(cases, point)]
    with jax.enable_x64(True), failures_as_bad_input(claim.name):
        if not _free(case):
            return _over_cases(claim, cases, case, point, part)
        return _Slicer(claim, without_overflow(claim, case), point).picture(part)


class _Slicer:
    """Evaluates one case of a claim near a point, or near its centre if there is none."""

    def __init__(self, claim: Claim, case: Case, point: Mapping[str, Any] | None) -> None:
        self._claim, self._case, self._is_marked = claim, case, point is not None
        self._trace = claim.trace(case)
        self._cost = cost_of(self._trace.jaxpr.jaxpr)
        self.row = _centre(case) if point is None else row_at(case, point)

    def picture(self, first: str | None) -> Picture:
        free = _free(self._case)
        is_sliced = len(free) > 2
        groups = [[each] for each in _in_turn(self._case)] if is_sliced else [free]
        count = _ON_A_SIDE if len(free) == 2 else _ON_A_LINE
        groups = groups[:_MOST_PANELS]
        affordable = (_OPERATIONS / self._cost.operations / len(groups)) ** (1 / len(groups[0]))
        count = int(np.clip(affordable, 9, count))
        rulers = [tuple(self._ruler(each, count) for each in group) for group in groups]
        blocks = [
            self._moved(group[0], ruler[0].values) if is_sliced else self._filled(group, ruler)
            for group, ruler in zip(groups, rulers, strict=True)
        ]
        rows = np.concatenate([self.row[None], *blocks])
        margins = self.margins(rows)
        parts = _ranked(margins, 0, first)[: 1 if is_sliced else _MOST_PANELS]
        fails = self.failures(rows, {part: margins[part] for part in parts})
        ends = np.cumsum([1, *map(len, blocks)])
        panels = [
            _panel(part, ruler, margins[part], fails[part], slice(start, stop))
            for part in parts
            for ruler, (start, stop) in zip(rulers, itertools.pairwise(ends), strict=True)
        ]
        notes = [f"with {describe(dict(self._case.static))}"] if self._case.static else []
        if is_sliced:
            notes = [f"slices through {describe(self._case.point(self.row), entries=6)}"]
            notes += _share(len(groups), self._case.dimension, "directions")
        return Picture(panels, notes + _share(len(parts), len(margins), "parts"))

    def margins(self, rows: np.ndarray) -> dict[str, Margin]:
        """Each part's margin at each row. A row of NaN stands for a place outside the domain."""

        def at(row: jax.Array) -> dict[str, Margin]:
            return {part: margin_of(sides) for part, sides in self._trace(row).items()}

        inside = ~np.isnan(rows).any(axis=1)
        size = max(min(len(rows), _ENTRIES // self._cost.largest_array), 1)
        shape = (-(-len(rows) // size), size, rows.shape[1])
        blocks = np.resize(np.where(inside[:, None], rows, self.row), shape)
        mapped = over_rows(at, self._trace.jaxpr.jaxpr)
        compiled = compile_for(self._cost.operations * len(rows), mapped, blocks[0])
        found = jax.tree.map(lambda *x: np.concatenate(x)[: len(rows)], *map(compiled, blocks))
        return {
            part: Margin._make([*np.where(inside, margin[:3], np.nan), margin.given & inside])
            for part, margin in found.items()
        }

    def failures(self, rows: np.ndarray, margins: Mapping[str, Margin]) -> dict[str, np.ndarray]:
        """Where each part fails in floats, unless balls put that down to rounding."""
        judge, failures = None, {}
        for part, (lhs, rhs, slack, _) in margins.items():
            size = np.nan_to_num(np.maximum(np.abs(lhs), np.abs(rhs)), posinf=0)
            failures[part] = fails = slack < -float(self._claim.rtol) * size
            accused = np.flatnonzero(fails)
            if not accused.size:
                continue
            judge = judge or Judge(self._claim, self._case)
            asked = accused[:: -(-len(accused) // _JUDGED)]
            judgements = judge.judge(self._case.inside(rows[asked]), Budget(_JUDGING))
            cleared = [
                index
                for index, judgement in zip(asked, judgements, strict=False)
                if judgement.standing in (Standing.PASSES, Standing.OUTSIDE)
            ]
            fails[accused if len(cleared) == len(asked) else cleared] = False
        return failures

    def _ruler(self, coordinate: _Coordinate, count: int) -> Ruler:
        variable, here = coordinate.variable, self.row[coordinate.column]
        values = across(variable.element, count, min(abs(here), _FURTHEST))
        scale: str = variable.element.scale
        if not variable.element.is_bounded:
            scale = "symlog" if np.abs(values).max() > _WIDE else "linear"
        fits = abs(here) <= _FURTHEST and not (scale == "logit" and here in (0, 1))
        # A narrow failure may lie between any two values but the point's own.
        values = np.union1d(values, [here]) if fits else values
        label = f"{variable.name}[{coordinate.entry}]" if variable.shape else variable.name
        mark = float(here) if fits and self._is_marked else None
        return Ruler(label, values, scale, variable.is_whole, mark)

    def _filled(self, free: list[_Coordinate], rulers: tuple[Ruler, ...]) -> np.ndarray:
        """Every combination of the rulers' values. A simplex's last entry takes what is left."""
        grids = np.meshgrid(*(ruler.values for ruler in rulers), indexing="ij")
        rows = np.tile(self.row, (grids[0].size, 1))
        for coordinate, grid in zip(free, grids, strict=True):
            rows[:, coordinate.column] = grid.ravel()
        for variable in self._case.variables:
            entries = rows[:, variable.columns]
            if variable.on_simplex:
                left = 1 - entries[:, :-1].sum(axis=1)
                entries[:, -1] = np.where(left < -1e-12, np.nan, left.clip(0))
        return self._in_order(rows)

    def _moved(self, coordinate: _Coordinate, values: np.ndarray) -> np.ndarray:
        """The point with one entry changed, and the rest of its vector moved only as it must be."""
        variable, entry = coordinate
        rows = np.tile(self.row, (len(values), 1))
        entries, column = rows[:, variable.columns], values[:, None]
        if variable.on_simplex:
            others = np.arange(entries.shape[1]) != entry
            shares = entries[0, others] if entries[0, others].any() else np.ones(others.sum())
            entries[:, others] = (1 - column) * shares / shares.sum()
        elif variable.ordered:
            entries[:, :entry] = np.minimum(entries[:, :entry], column)
            entries[:, entry:] = np.maximum(entries[:, entry:], column)
        entries[:, entry] = values
        return self._in_order(rows)

    def _in_order(self, rows: np.ndarray) -> np.ndarray:
        for variable in self._case.variables:
            if variable.ordered:
                rows[(np.diff(rows[:, variable.columns]) < 0).any(axis=1)] = np.nan
        return rows


def _over_cases(
    claim: Claim, cases: list[Case], own: Case, point: Mapping[str, Any] | None, first: str | None
) -> Picture:
    """With no number free to vary, the values of each `Each` take the place of a line."""
    start = max(cases.index(own) - _MOST_CASES + 1, 0)
    shown = [case for case in cases if not _free(case)][start : start + _MOST_CASES]
    margins, fails = [], []
    for case in shown:
        slicer = _Slicer(claim, case, None)
        margins.append(slicer.margins(slicer.row[None]))
        fails.append(slicer.failures(slicer.row[None], margins[-1]))
    place = shown.index(own)
    names = tuple(describe(case.shape()) for case in shown)
    ruler = Ruler(
        "", np.arange(len(shown)), "linear", True, None if point is None else place, names
    )
    parts = _ranked(margins[place], 0, first)[:_MOST_PANELS]
    absent = Margin._make([*np.full((3, 1), np.nan), np.zeros(1, bool)])
    panels = [
        Panel(
            part,
            (ruler,),
            jax.tree.map(lambda *x: np.concatenate(x), *(m.get(part, absent) for m in margins)),
            np.concatenate([each.get(part, absent.given) for each in fails]),
        )
        for part in parts
    ]
    notes = _share(len(shown), len(cases), "cases")
    return Picture(panels, notes + _share(len(parts), len(margins[place]), "parts"))


def _panel(
    part: str, rulers: tuple[Ruler, ...], margin: Margin, fails: np.ndarray, rows: slice
) -> Panel:
    shape = [len(ruler.values) for ruler in rulers]
    *numbers, given = (field[rows].reshape(shape) for field in margin)
    drawable = (np.where(np.abs(x) <= _FURTHEST, x, np.nan) for x in numbers)
    return Panel(part, rulers, Margin._make([*drawable, given]), fails[rows].reshape(shape))


def _ranked(margins: Mapping[str, Margin], row: int, first: str | None) -> list[str]:
    def relative_slack(part: str) -> float:
        lhs, rhs, slack, _ = (float(field[row]) for field in margins[part])
        share = slack / (max(abs(lhs), abs(rhs)) or 1) if math.isfinite(slack) else slack
        return math.inf if math.isnan(share) else share

    return sorted(margins, key=lambda part: (part != first, relative_slack(part)))


def _share(shown: int, total: int, things: str) -> list[str]:
    return [f"{shown} of {total:,} {things}"] if shown < total else []


def _free(case: Case) -> list[_Coordinate]:
    """The entries that fix a point: all but the last of each simplex."""
    return [
        _Coordinate(variable, entry)
        for variable in case.variables
        for entry in range(math.prod(variable.shape) - (1 if variable.on_simplex else 0))
    ]


def _in_turn(case: Case) -> Iterator[_Coordinate]:
    """The first entry of each variable, then the second, so that a long vector hides no other."""
    for entry in range(case.dimension):
        for variable in case.variables:
            length = math.prod(variable.shape)
            if entry < length and not (variable.on_simplex and length == 1):
                yield _Coordinate(variable, entry)


def _centre(case: Case) -> np.ndarray:
    row = np.empty(case.dimension)
    for variable in case.variables:
        values = across(variable.element, 3)
        row[variable.columns] = values[len(values) // 2]
    return np.asarray(case.inside(row))
