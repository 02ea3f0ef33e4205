"""Cut the domain until the goal can be built, and proved, on each piece."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wvjax.engine.prove.checker.algebra import Quotient, RefusedError
from wvjax.engine.prove.checker.calculus import NEGATIVE, POSITIVE, GuardError
from wvjax.engine.prove.checker.cover import ALLOWED, Goal, Piece, case_under, settle, thirds
from wvjax.engine.prove.checker.formulas import OpenComparisonError, Rounded
from wvjax.engine.prove.search.cuts import Cut, middle
from wvjax.engine.prove.search.samples import Point, value_at
from wvjax.engine.prove.search.shapes import factors
from wvjax.engine.prove.search.steps import Search

_DEEPEST = 50
_MOST_CASES = 256


class ObstacleError(RefusedError):
    """What keeps a piece from closing. A cut at a zero of a suspect may remove it."""

    def __init__(self, why: str, suspects: Sequence[Quotient], shown: Quotient | None = None):
        super().__init__(why)
        self.suspects = suspects
        self.factor = shown or next(iter(suspects), None)


class Covering:
    def __init__(self, search: Search, goal: Goal) -> None:
        self._search, self._goal = search, goal
        # The piece in hand, its open comparisons, and the samples at which the goal looked false.
        self.piece = Piece((), {})
        self.comparisons: list[OpenComparisonError] = []
        self.accused: list[dict[int, Any]] = []

    def tree(self, piece: Piece, depth: int = 0) -> Any:
        """The tree of cuts for a piece. Raises `RefusedError` if none is found."""
        self.piece, self.comparisons, self._search.open_factor = piece, [], None
        try:
            self._close(piece)
            return None
        except RefusedError as obstacle:
            for cut in self._cuts(obstacle, piece) if depth < _DEEPEST else ():
                position, value = cut.written(piece.cell)
                try:
                    parts = thirds(self._search, piece, position, value)
                except RefusedError:
                    continue
                break
            else:
                raise
        return [position, value, [self.tree(part, depth + 1) for part in parts]]

    def _close(self, piece: Piece) -> None:
        """Look at the samples of every case first, since a proof that fails is slow."""
        search, allowed = self._search, ALLOWED[self._goal.relation]
        gaps = list(self._gaps(piece, {}))
        for gap in gaps:
            if self._accuse(gap, piece):
                raise ObstacleError("it looks false", [], gap)
        for gap in gaps:
            odd = [g for g, exponent in factors(gap) if exponent % 2]
            if mixed := [g for g in odd if len(search.samples.signs(g, piece.cell)) > 1]:
                raise ObstacleError("no exact zero was found for a factor that changes sign", mixed)
        for gap in gaps:
            if not search.signs(gap, piece.cell) <= allowed:
                unsigned = (g for g, _ in factors(gap) if {1, -1} <= search.signs(g, piece.cell))
                raise ObstacleError("no proof was found", [], next(unsigned, gap))
        settle(search, self._goal, piece)

    def _gaps(self, piece: Piece, assumed: Mapping[int, bool]) -> Iterator[Quotient]:
        """As the checker's `cases`, but keeping the comparisons, and stopping at an equation."""
        try:
            case = case_under(self._search, self._goal, piece, assumed)
        except OpenComparisonError as comparison:
            self.comparisons.append(comparison)
            if len(self.comparisons) > _MOST_CASES:
                raise ObstacleError("too many comparisons are not settled", []) from None
            gap = comparison.difference
            if self._goal.nodes[comparison.place][0] == "equal" and isinstance(gap, Quotient):
                suspects = self._vanishing(gap, piece)
                if any(self._search.cuts.exact(g, piece.cell) for g in suspects):
                    raise ObstacleError("an equation is not settled", suspects) from None
            for truth in (True, False):
                yield from self._gaps(piece, {**assumed, comparison.place: truth})
        except GuardError as guard:
            raise ObstacleError(str(guard), self._vanishing(guard.culprit, piece)) from None
        else:
            if case and case.gap:
                yield case.gap

    def _vanishing(self, f: Quotient, piece: Piece) -> list[Quotient]:
        signs = self._search.signs
        return [g for g, _ in factors(f) if signs(g, piece.cell) not in (POSITIVE, NEGATIVE)]

    def _cuts(self, obstacle: RefusedError, piece: Piece) -> Iterator[Cut]:
        """At an exact zero if there is one. Otherwise close in on where a comparison changes."""
        gaps = [c.difference for c in self.comparisons if not isinstance(c.difference, Rounded)]
        compared = [g for gap in gaps for g in self._vanishing(gap, piece)]
        suspects = obstacle.suspects if isinstance(obstacle, ObstacleError) else []
        for g in {repr(g): g for g in [*suspects, *compared]}.values():
            if cut := self._search.cuts.exact(g, piece.cell):
                yield cut
        for g in compared:
            if len(line := self._search.shadow(g, piece.cell)) == 1:
                yield middle(self._search, line[0])

    def _accuse(self, gap: Quotient, piece: Piece) -> bool:
        """Whether the goal looks false at a sample or, in one variable, at a turning point."""

        def is_wrong(point: Point) -> bool:
            value = value_at(gap, point)
            return value is not None and (value < 0 or (value > 0 and self._goal.relation == "="))

        search, cell = self._search, piece.cell
        wrong = list(filter(is_wrong, search.samples.points(cell)))
        if not wrong and len(cell) == 1:
            x = cell[0].variable
            turns = search.cuts.crossings(search.derivative(gap, x), cell)
            wrong = list(filter(is_wrong, ({x: turn} for turn in turns)))
        for point in [wrong[len(wrong) // 2], wrong[0], wrong[-1]] if wrong else []:
            free = {span.variable: point[span.variable] for span in piece.cell}
            self.accused.append(free | {i: value_at(u, point) for i, u in piece.fixed.items()})
        return bool(wrong)
