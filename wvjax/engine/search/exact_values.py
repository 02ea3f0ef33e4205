"""Which of some points really has the greatest value, when floats may flatter any of them."""

import math

import numpy as np

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import (
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts
from wvjax.numerics import exact

_BITS = 512
_OPERATIONS = 1e7
# A value in floats displaces one in balls only if it is larger by this share.
_CLEAR_LEAD = 1e-9


def greatest_exactly(
    objective: Claim, case: Case, rows: np.ndarray, in_floats: np.ndarray, first: np.ndarray
) -> tuple[int, float, bool]:
    """The best row's index, the objective's left side there, and whether balls computed that.

    The rows marked `first` are judged before the others, and so win a draw.
    """
    try:
        trace = exact_trace(objective, case)
    except UndecidableError:
        return int(in_floats.argmax()), float(in_floats.max()), False
    winner, best, doubtful = _judged(trace, rows, in_floats, first)
    # Balls cannot sort equal irrationals, for one, and maxima are often at such ties.
    rival = max(doubtful, key=in_floats.item, default=int(in_floats.argmax()))
    bar = best + _CLEAR_LEAD * abs(best)
    if winner < 0 or (doubtful and in_floats[rival] > bar):
        with exact(True):
            value = float(trace.at(rows[rival])[""].lhs[0])
        if winner < 0 or value > bar:
            return rival, value, False
    return winner, best, True


def _judged(
    trace: Trace, rows: np.ndarray, in_floats: np.ndarray, first: np.ndarray
) -> tuple[int, float, list[int]]:
    """The best row in balls, or −1; its value; and the rows at which balls could not tell."""
    winner, best, doubtful, budget = -1, -math.inf, [], Budget(_OPERATIONS)
    for i in np.lexsort((-in_floats, ~first)).tolist():
        if in_floats[i] <= best or (winner >= 0 and in_floats[i] == in_floats[winner]):
            continue
        try:
            value = _value(trace, rows[i], budget)
        except OutOfBudgetError:
            break
        if value is None:
            doubtful.append(i)
        elif value > best:
            winner, best = i, value
    return winner, best, doubtful


def _value(trace: Trace, row: np.ndarray, budget: Budget) -> float | None:
    """None where balls cannot tell. Constants are taken as the floats that they are."""
    try:
        with precision(_BITS), failures_as_doubts("ball"):
            leaves = BallWalk(budget, ulps=0).run(trace.jaxpr, [exact_balls(row)])
    except UndecidableError:
        return None
    ball = trace.parts(leaves)[""].lhs[0]
    if not scalars.is_real(ball):
        return float(ball) if type(ball) is float else None
    if ball.contains(0):
        return 0.0 if ball.rad() < 1e-100 else None
    return float(ball) if ball.rel_accuracy_bits() >= 45 else None
