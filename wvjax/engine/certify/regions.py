"""The part of space that one case of a claim ranges over, as boxes and conditions on them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wvjax.engine.claims.cases import Case, Variable
from wvjax.engine.claims.domains import Real, is_rounded
from wvjax.engine.intervals import facts
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node

Stretches = Sequence[tuple[float, float]]


class Region:
    """A case, of which some variables may be kept to given closed `stretches`.

    Open ends are covered too, until one proves singular. It then enters `dropped`, by the
    variable's name and side, with the float at which the boxes now stop.
    """

    def __init__(
        self, case: Case, stretches: Mapping[str, Stretches], dropped: dict[tuple[str, int], float]
    ) -> None:
        self.case, self.stretches, self._dropped = case, stretches, dropped

    def roots(self) -> np.ndarray:
        """Boxes that hold the region. The last entry of a simplex follows from the others."""
        columns = [
            [(0, 0)] if _is_implied(variable, column) else self._stretches_of(variable)
            for variable in self.case.variables
            for column in _columns(variable)
        ]
        corners = list(itertools.product(*columns))
        return np.array(corners, float).reshape(len(corners), len(columns), 2).transpose(0, 2, 1)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Which of some rows of the case are within the stretches."""
        kept = np.ones(len(rows), bool)
        for variable in self.case.variables:
            lows, highs = np.array(self._stretches_of(variable)).T
            entries = rows[:, variable.columns, None]
            kept &= ((lows <= entries) & (entries <= highs)).any(axis=2).all(axis=1)
        return kept

    def misses(self, box: np.ndarray) -> bool:
        """Whether a box lies in the margin that was added to an end that is not exactly a float."""
        for variable in self.case.variables:
            (low, high), element = box[:, variable.columns].tolist(), variable.element
            is_free = not variable.on_simplex
            if is_free and (min(high) < element.lo or max(low) > element.hi):
                return True
        return False

    def row_in(self, graph: Graph) -> tuple[list[Node], Node]:
        """A node for each column, and the truth that a point of the roots is in the region."""
        row, inside = [], graph.constant(1)
        for variable in self.case.variables:
            known = self._facts_of(variable)
            entries = [
                graph.variable(column, known, is_whole=variable.is_whole)
                for column in _columns(variable)
            ]
            pairs = []
            if variable.on_simplex:
                entries[-1] = graph.constant(1)
                for entry in entries[:-1]:
                    entries[-1] = graph.subtract(entries[-1], entry)
                pairs.append((graph.constant(0), entries[-1]))
            if variable.ordered:
                pairs += itertools.pairwise(entries)
            for smaller, larger in pairs:
                in_order = graph.make("opposite", graph.make("less", larger, smaller))
                inside = graph.make("both", inside, in_order)
            row += entries
        return row, inside

    def points_in(self, box: np.ndarray) -> np.ndarray:
        """The centre and two corners of a box, moved inside the domain where they are not."""
        case, ends = self.case, self.case.ends
        for variable in case.variables:
            # A scan stops short of an open end at 0, but the claim does not.
            for side, stated in enumerate((variable.element.lo, variable.element.hi)):
                if stated == 0 and abs(ends[side, variable.columns][0]) > 1e-200:
                    ends[side, variable.columns] = math.copysign(1e-200, 0.5 - side)
        low, high = box[:, : case.dimension].clip(*ends)
        rows = np.stack([low / 2 + high / 2, low, high])
        rows = np.where(case.real_columns, rows, np.floor(rows)).clip(*ends)
        for variable in case.variables:
            if variable.on_simplex:
                entries = rows[:, variable.columns]
                entries[:, -1] = 1 - entries[:, :-1].sum(axis=1)
        return np.asarray(rows if case.is_box else case.inside(rows))

    def drop_open_end(self, box: np.ndarray) -> bool:
        """Leave out a sliver, at an open end, that this box meets. Say whether there was one."""
        slivers = []
        for variable in self.case.variables:
            element = variable.element
            if not (isinstance(element, Real) and element.is_bounded):
                continue
            for side, inner in enumerate(element.ends):
                sign = 2 * side - 1
                meets = sign * box[side, variable.columns] > sign * inner
                if _is_open(variable, side) and meets.any():
                    width = np.diff(box[:, variable.columns], axis=0)[0, meets].min()
                    share = width / float(element.hi - element.lo)
                    slivers.append((share, variable.name, side, inner))
        if slivers:
            # The halving has cornered the variable that is to blame.
            _, name, side, inner = min(slivers)
            self._dropped[name, side] = inner
        return bool(slivers)

    def _stretches_of(self, variable: Variable) -> Stretches:
        if variable.name in self.stretches:
            return self.stretches[variable.name]
        ends = enumerate(_outer_ends(variable))
        low, high = (self._dropped.get((variable.name, side), end) for side, end in ends)
        return [(low, high)]

    def _facts_of(self, variable: Variable) -> facts.Facts:
        if stretches := self.stretches.get(variable.name):
            return facts.closed(min(map(min, stretches)), max(map(max, stretches)))
        low, high = _outer_ends(variable)
        ends = (low, _is_open(variable, 0)), (-high, _is_open(variable, 1))
        return facts.from_ends(*ends, finite=True)


def _columns(variable: Variable) -> range:
    return range(variable.columns.start, variable.columns.stop)


def _is_implied(variable: Variable, column: int) -> bool:
    return variable.on_simplex and column == variable.columns.stop - 1


def _is_open(variable: Variable, side: int) -> bool:
    element = variable.element
    return isinstance(element, Real) and element.open in (("lower", "upper")[side], "both")


def _outer_ends(variable: Variable) -> tuple[float, float]:
    """Floats beyond the numbers that were meant, be those 0.1, π, 2⁶⁰ + 1 or a fraction."""

    def outward(end: Any, towards: float) -> float:
        bound = float(end)
        inexact = math.isfinite(bound) and (is_rounded(bound) or bound != end)
        for _ in range(4 if inexact and not variable.is_whole else 0):
            bound = math.nextafter(bound, towards)
        return bound

    return outward(variable.element.lo, -math.inf), outward(variable.element.hi, math.inf)
