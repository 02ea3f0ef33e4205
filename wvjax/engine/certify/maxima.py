"""A proved upper bound on a function, to stand above the best value that a search found."""

import math
from typing import NamedTuple

from wvjax.engine.certify.certification import Scope, _cases_within, _Prover, unproved
from wvjax.engine.certify.covering import Limits
from wvjax.engine.claims.definition import Claim
from wvjax.engine.jaxprs.walk import UndecidableError


class UpperBound(NamedTuple):
    """`upper` bounds the function on its whole domain, and may be ∞.

    `reason` says why it is more than the tolerance above the best known value, if it is.
    """

    upper: float
    reason: str
    boxes: int


def bound_maximum(
    objective: Claim, best: float, tol: float, *, seconds: float | None = 60, progress: bool = True
) -> UpperBound:
    """Try to prove that the objective, a claim (value, 0), is nowhere above `best` + `tol`."""
    limits, scope = Limits(seconds), Scope()
    try:
        prover = _Prover(objective, scope, unproved(objective, best + tol), limits)
        result = prover.prove(_cases_within(objective, scope), lambda share: None)
    except UndecidableError as problem:
        return UpperBound(math.inf, str(problem), limits.examined)
    reason = "a greater value exists" if result.verdict == "refuted" else result.reason
    return UpperBound(math.inf if result.left_out else result.upper, reason, limits.examined)
