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
from wvjax.engine.cases import Case
from wvjax.engine.claims import Claim, Trace
from wvjax.engine.exact_form import exact_trace
from wvjax.engine.walk import UndecidableError, failures_as_doubts
from wvjax.numerics import exact

_BITS = 512
_OPERATIONS = 1e7


def greatest_exactly(
    objective: Claim, case: Case, rows: np.ndarray, in_floats: np.ndarray, first: np.ndarray
) -> tuple[int, float, bool]:
    """The best row's index, the objective's left side there, and whether balls computed that.

    The rows marked `first` are judged before the others, and so win a draw.
    """
    winner, best, budget = -1, -math.inf, Budget(_OPERATIONS)
    try:
        trace = exact_trace(objective, case)
    except UndecidableError:
        return int(in_floats.argmax()), float(in_floats.max()), False
    for i in np.lexsort((-in_floats, ~first)).tolist():
        if in_floats[i] <= best or (winner >= 0 and in_floats[i] == in_floats[winner]):
            continue
        try:
            value = _value(trace, rows[i], budget)
        except OutOfBudgetError:
            break
        if value > best:
            winner, best = i, value
    if winner < 0:
        with exact(True):
            winner = int(in_floats.argmax())
            return winner, float(trace.at(rows[winner])[""].lhs[0]), False
    return winner, best, True


def _value(trace: Trace, row: np.ndarray, budget: Budget) -> float:
    """NaN where balls cannot tell. Constants are taken as the floats that they are."""
    try:
        with precision(_BITS), failures_as_doubts("ball"):
            leaves = BallWalk(budget, ulps=0).run(trace.jaxpr, [exact_balls(row)])
    except UndecidableError:
        return math.nan
    ball = trace.parts(leaves)[""].lhs[0]
    if not scalars.is_real(ball):
        return float(ball) if type(ball) is float else math.nan
    if ball.contains(0):
        return 0.0 if ball.rad() < 1e-100 else math.nan
    return float(ball) if ball.rel_accuracy_bits() >= 45 else math.nan
