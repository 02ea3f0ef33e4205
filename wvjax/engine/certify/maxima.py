"""A proved upper bound on a function, to stand above the best value that a search found."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from wvjax.engine.certify.covering import INTERRUPTED, Limits
from wvjax.engine.certify.prover import Prover, Scope
from wvjax.engine.claims.definition import Claim
from wvjax.engine.intervals.facts import rounded_down


class UpperBound(NamedTuple):
    """`upper` bounds the function on its whole domain, and may be ∞.

    `reason` says why it is more than the tolerance above the best known value, if it is.
    `point` then lies where the proof stopped, which is at a greater value if one was met.
    """

    upper: float
    reason: str
    boxes: int
    point: dict[str, Any] | None = None


def bound_maximum(
    objective: Claim, best: float, tol: float, *, seconds: float | None = 60, progress: bool = True
) -> UpperBound:
    """Try to prove that the objective, a claim (value, 0), is nowhere above `best` + `tol`."""
    limits, threshold = Limits(seconds), rounded_down(Fraction(best) + Fraction(float(tol)))
    outcome = Prover(objective, Scope(), threshold, limits, refutes=False).prove(progress=progress)
    if outcome.reason.startswith(INTERRUPTED):
        raise KeyboardInterrupt
    reason = outcome.reason.replace("lhs − rhs", "the function")
    upper = math.inf if outcome.left_out else outcome.upper
    return UpperBound(upper, reason, limits.examined, outcome.place)
