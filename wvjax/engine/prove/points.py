"""Checks at single points: is a goal false there, and what do floats give where it is undefined?"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.prove.checker.calculus import POSITIVE, ZERO
from wvjax.engine.prove.checker.cover import ALLOWED, Goal, Piece, case_under
from wvjax.engine.prove.checker.formulas import LEAVES, Evaluation, difference
from wvjax.engine.prove.checker.signs import Checker
from wvjax.engine.prove.search.samples import Samples, value_at

_CONSTANTS = {"pi": np.pi, "inf": np.inf, "nan": np.nan, "true": True, "false": False}
# The operations that NumPy knows by another name.
_IN_FLOATS: dict[str, Any] = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "erfc": math.erfc,
    "at_most": np.less_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}


def counterexample(goal: Goal, near: Mapping[int, Any]) -> np.ndarray | None:
    """The floats nearest to some balls, if they are proved to be in the domain and to break it."""
    if any(ball is None for ball in near.values()):
        return None
    row = np.array([float(near[index].mid()) for index in range(len(goal.variables))])
    checker = Checker(len(row), math.inf, {})
    try:
        fixed = {i: checker.of(fmpq(*Fraction(x).as_integer_ratio())) for i, x in enumerate(row)}
        ends = Evaluation(checker, goal.nodes, {}, (), {})
        for x, (_, low, high, *closed) in zip(fixed.values(), goal.variables, strict=True):
            pairs = (ends.value(low), x), (x, ends.value(high))
            for pair, has_end in zip(pairs, closed, strict=True):
                gap: Any = difference(checker, *pair)
                if not checker.signs(gap, ()) <= (POSITIVE | ZERO if has_end else POSITIVE):
                    return None
        case = case_under(checker, goal, Piece((), fixed), {})
        is_false = case and case.gap and not checker.signs(case.gap, ()) & ALLOWED[goal.relation]
    except (RefusedError, OverflowError):
        return None
    return row if is_false else None


def violation_in_floats(goal: Goal, excluded: Piece) -> np.ndarray | None:
    """A point of an excluded piece at which floats give numbers, and they break the goal.

    Floats take 1/0 for ∞ and carry on, so what is undefined to us may have a value to a user.
    """
    for point in Samples().points(excluded.cell):
        # Few bits, so that a simple function of this variable is a float too.
        free = {i: arb(float(np.float32(float(point[i])))) for i, _, _ in excluded.cell}
        balls = free | {index: value_at(u, dict(free)) for index, u in excluded.fixed.items()}
        if any(ball is None or ball != arb(float(ball)) for ball in balls.values()):
            continue  # No float lies exactly on the piece.
        row = np.array([float(balls[index]) for index in sorted(balls)])
        with np.errstate(all="ignore"):
            values = _in_floats(goal, row)
            left, right = values[goal.left], values[goal.right]
            excess = abs(left - right) if goal.relation == "=" else left - right
        if values[goal.given] and (excess == np.inf or excess > 1e-9 * max(abs(left), 1)):
            return row
    return None


def _in_floats(goal: Goal, row: np.ndarray) -> list[Any]:
    values: list[Any] = []
    for operation, *operands in goal.nodes:
        if operation in LEAVES:
            datum = operands[0]
            values.append(row[datum] if operation == "variable" else np.float64(arb(fmpq(datum))))
        elif operation in _CONSTANTS:
            values.append(_CONSTANTS[operation])
        else:
            function = _IN_FLOATS.get(operation) or getattr(np, operation)
            values.append(function(*(values[i] for i in operands)))
    return values
