"""The signs that a quotient shows at sample points, which steer the search."""

import itertools
from collections.abc import Iterable
from typing import Any, TypeAlias

from flint import arb

from wvjax.engine.prove.checker.algebra import Quotient, RefusedError
from wvjax.engine.prove.checker.balls import enclose
from wvjax.engine.prove.checker.calculus import ZERO, Cell, Signs, Span

# The values of the variables, and of such atoms as have been needed so far.
Point: TypeAlias = dict[Any, Any]


def value_at(f: Quotient, point: Point) -> Any:
    """A ball, or None where f is singular."""
    try:
        return enclose(f, point)
    except RefusedError:
        return None


def constant_ends(span: Span) -> tuple[Any, Any]:
    """Each as a ball, or None if it is infinite or depends on a variable."""
    return span.low and value_at(span.low, {}), span.high and value_at(span.high, {})


def _seen(balls: Iterable[Any]) -> Signs:
    seen = set()
    for ball in balls:
        if not ball.contains(0):
            seen.add(1 if ball > 0 else -1)
            if len(seen) == 2:
                break
    return frozenset(seen) or ZERO


def _spread(low: Any, high: Any, share: arb) -> arb:
    """Map (0, 1) onto a range whose ends are balls, or None for infinity."""
    if low is not None and high is not None:
        return arb(low + (high - low) * share)
    if low is not None:
        return arb(low + share / (1 - share))
    return arb(1 / (1 - share) - 1 / share if high is None else high - (1 - share) / share)


class Samples:
    def __init__(self) -> None:
        self._points: dict[str, list[Point]] = {}
        self._signs: dict[str, Any] = {}

    def points(self, cell: Cell) -> list[Point]:
        """Points across the cell and very near its ends, at no round number."""
        if not cell:
            return [{}]
        key = repr(cell)
        if key not in self._points:
            variable, *ends = cell[-1]
            count, depths, stride = (16, (60, 24, 12, 7), 1) if len(cell) == 1 else (5, (16, 6), 2)
            near = [arb(2) ** -depth for depth in depths]
            across = [(arb(k) + 0.47) / count for k in range(count)]
            shares = [*near, *across, *(1 - share for share in reversed(near))]
            points = []
            for base in self.points(cell[:-1])[::stride]:
                low, high = (end and enclose(end, base) for end in ends)
                points += [base | {variable: _spread(low, high, x).mid()} for x in shares]
            self._points[key] = points
        return self._points[key]

    def signs(self, f: Quotient, cell: Cell) -> Signs:
        """The strict signs that are seen, or else ZERO."""
        key = f"{f} on {cell}"
        if key not in self._signs:
            values = (value_at(f, point) for point in self.points(cell))
            self._signs[key] = _seen(value for value in values if value is not None)
        return frozenset(self._signs[key])

    def signs_along(self, f: Quotient, cell: Cell, curve: Quotient | None) -> Signs | None:
        """The same where the last variable is `curve`; None if that or f is not finite there."""
        key = f"{f} on {cell[:-1]} at {cell[-1].variable} = {curve}"
        if curve is not None and key not in self._signs:
            values = []
            for base in self.points(cell[:-1]):
                x = value_at(curve, base)
                values.append(None if x is None else value_at(f, base | {cell[-1].variable: x}))
            self._signs[key] = None if any(value is None for value in values) else _seen(values)
        return self._signs.get(key)

    def room(self, f: Quotient, box: Cell) -> float:
        """min |f| / max |f| on a closed box with constant ends; 0 at a singularity or a zero."""
        axes = []
        for low, high in map(constant_ends, box):
            if low is None or high is None:
                return 0
            axes.append([low + (high - low) * k / 4 for k in range(5)])
        sizes = []
        for values in itertools.product(*axes):
            point = {span.variable: value for span, value in zip(box, values, strict=True)}
            value = value_at(f, point)
            roots = (point.get(i) for i, atom in enumerate(f.algebra.atoms) if atom.kind == "sqrt")
            if (
                value is None
                or value.contains(0)
                or any(r is not None and r.contains(0) for r in roots)
            ):
                return 0
            sizes.append(abs(value).mid())
        return float(min(sizes) / max(sizes))
