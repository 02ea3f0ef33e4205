"""Checks at single points: is a goal false there, and what does JAX give where it is undefined?"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.prove.checker.calculus import POSITIVE, ZERO
from wvjax.engine.prove.checker.cover import ALLOWED, Goal, Piece, case_under
from wvjax.engine.prove.checker.formulas import Evaluation, difference
from wvjax.engine.prove.checker.signs import Checker
from wvjax.engine.prove.reading.goals import Reading
from wvjax.engine.prove.search.samples import Samples, value_at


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


def violation_in_floats(reading: Reading, excluded: Piece) -> np.ndarray | None:
    """A point of an excluded piece at which JAX gives numbers, and they break the claim.

    JAX takes 1/0 for ∞ and carries on, so what is undefined to us may have a value to a user.
    """
    for point in Samples().points(excluded.cell)[7::5] or [{}]:
        free = {
            span.variable: arb(float(np.float32(float(point[span.variable]))))
            for span in excluded.cell
        }
        balls = free | {index: value_at(u, dict(free)) for index, u in excluded.fixed.items()}
        if any(ball is None or ball != arb(float(ball)) for ball in balls.values()):
            continue  # No float lies exactly on the piece.
        row = np.array([float(balls[index]) for index in sorted(balls)])
        sides = reading.trace.at(row)[reading.part]
        lhs, rhs, given = (side[reading.entry].item() for side in map(np.asarray, sides[:3]))
        excess = lhs - rhs
        if sides.within is not None:
            excess = abs(excess) - float(np.asarray(sides.within)[reading.entry])
        if given and (excess == math.inf or excess > 1e-9 * max(abs(lhs), abs(rhs), 1)):
            return row
    return None
