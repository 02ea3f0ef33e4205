"""Cut the domain into pieces, with no point left over, and prove the goal on each.

A piece is an open cell, an open edge or a point. Closed ends and the faces between cells are pieces
too, so nothing is inferred by continuity, and a jump at a single point is seen.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .algebra import Quotient, is_index, is_list, need
from .calculus import POSITIVE, ZERO, Calculus, Cell, Signs, Span
from .formulas import (
    Evaluation,
    Node,
    OpenComparisonError,
    Rounded,
    RoundedError,
    UndefinedError,
    difference,
)
from .rules import supplied

# The signs of (right − left) that each relation allows.
ALLOWED: Mapping[str, Signs] = {"<=": ZERO | POSITIVE, "=": ZERO}
_MOST_ASSUMPTIONS = 12


class Variable(NamedTuple):
    """A name, the nodes of the two ends, and whether each end belongs to the range."""

    name: str
    low: int
    high: int
    has_low: bool
    has_high: bool


class Goal(NamedTuple):
    """For all values of the variables, if `given` then `left relation right`. These are nodes."""

    label: str
    variables: Sequence[Variable]
    nodes: Sequence[Node]
    given: int
    left: int
    relation: str
    right: int


class Piece(NamedTuple):
    """Some variables range over a cell. Each of the rest is a function of those."""

    cell: Cell
    fixed: Mapping[int, Quotient]


class Case(NamedTuple):
    """right − left on a piece, under `assumed`; or None where a formula is undefined."""

    gap: Quotient | None
    assumed: Mapping[int, bool]


def first_pieces(
    calculus: Calculus, goal: Goal, order: Sequence[int], dropped: Sequence[Any]
) -> list[Piece]:
    """The inside of the domain, and its edges and corners at closed ends.

    An end in `dropped`, such as [0, "high"], is moved to infinity: that only proves more.
    """
    choices: list[list[Span | tuple[int, Quotient]]] = []
    for index in order:
        variable = goal.variables[index]
        low = _end(calculus, goal, variable.low, -math.inf)
        high = _end(calculus, goal, variable.high, math.inf)
        calculus.require_order(low, high, ())
        need((low or not variable.has_low) and (high or not variable.has_high), "∞ is no number")
        low = None if [index, "low"] in dropped else low
        high = None if [index, "high"] in dropped else high
        choices.append([Span(index, low, high)])
        for end, closed in ((low, variable.has_low), (high, variable.has_high)):
            if end and closed:
                choices[-1].append((index, end))
    return [
        Piece(
            tuple(choice for choice in chosen if isinstance(choice, Span)),
            {choice[0]: choice[1] for choice in chosen if not isinstance(choice, Span)},
        )
        for chosen in itertools.product(*choices)
    ]


def _end(calculus: Calculus, goal: Goal, place: int, infinity: float) -> Quotient | None:
    end = Evaluation(calculus, goal.nodes, {}, (), {}).value(place)
    if isinstance(end, Rounded):
        raise RoundedError(end.constant)
    need(isinstance(end, Quotient) or end == infinity, "the ends of a range are out of order")
    return end if isinstance(end, Quotient) else None


def thirds(calculus: Calculus, piece: Piece, position: Any, data: Any) -> list[Piece]:
    """The pieces below a cut, on it, and above it."""
    cell = piece.cell
    need(is_index(position, len(cell)), "there is no such variable")
    cut = supplied(calculus, data, cell[:position])
    below, above = calculus.halves(cell, position, cut)
    values = {cell[position].variable: cut}
    face = calculus.carried(cell[:position], cell[position + 1 :], values)
    fixed = {index: calculus.substitute(u, values, face) for index, u in piece.fixed.items()}
    return [Piece(below, piece.fixed), Piece(face, fixed | values), Piece(above, piece.fixed)]


def case_under(
    calculus: Calculus, goal: Goal, piece: Piece, assumed: Mapping[int, bool]
) -> Case | None:
    """What is left to prove, or None if the hypothesis is false."""
    variables = {span.variable: calculus.symbol(span.variable) for span in piece.cell}
    variables |= piece.fixed
    evaluation = Evaluation(calculus, goal.nodes, variables, piece.cell, assumed)
    try:
        if not evaluation.value(goal.given):
            return None
        gap = difference(calculus, evaluation.value(goal.left), evaluation.value(goal.right))
    except UndefinedError:
        return Case(None, assumed)
    if isinstance(gap, Rounded):
        raise RoundedError(gap.constant)
    return Case(gap, assumed)


def cases(
    calculus: Calculus, goal: Goal, piece: Piece, assumed: Mapping[int, bool]
) -> Iterator[Case]:
    """Take each comparison that is not settled as true, and then as false, on the whole piece.

    At any point one of the cases has every comparison right, and so has the goal's own value.
    """
    try:
        case = case_under(calculus, goal, piece, assumed)
    except OpenComparisonError as comparison:
        need(len(assumed) < _MOST_ASSUMPTIONS, "too many comparisons are not settled")
        for truth in (True, False):
            yield from cases(calculus, goal, piece, {**assumed, comparison.place: truth})
    else:
        if case:
            yield case


def settle(calculus: Calculus, goal: Goal, piece: Piece) -> str:
    """Prove that the goal is "true" on a piece, or that the piece is "outside" or "excluded"."""
    gaps = [case.gap for case in cases(calculus, goal, piece, {})]
    if not gaps:
        return "outside"  # The hypothesis is false throughout.
    if not any(gaps):
        need(piece.fixed, "a side is undefined on more than an edge or a point")
        return "excluded"
    for gap in gaps:
        need(gap and calculus.signs(gap, piece.cell) <= ALLOWED[goal.relation], "it is not proved")
    return "true"


def settle_all(
    calculus: Calculus, goal: Goal, pieces: Sequence[Piece], trees: Any
) -> Iterator[tuple[Piece, str]]:
    """Each piece has a tree: null, or [position of a variable, cut, [three trees]]."""
    need(is_list(trees, len(pieces)), "the cover is malformed")
    for piece, tree in zip(pieces, trees, strict=True):
        if tree is None:
            yield piece, settle(calculus, goal, piece)
        else:
            need(is_list(tree, 3), "the cover is malformed")
            yield from settle_all(calculus, goal, thirds(calculus, piece, *tree[:2]), tree[2])
