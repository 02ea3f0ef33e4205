"""Tell a side that has no value, as the root of a negative number, from one that is too large.

Ordinary balls give "unknown" for both. Far out in an infinite range the second is excused, and the
first must not be, even if some other term overflows at the same point.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import (
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.claims.definition import Trace
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts

_BITS = 128

# For each primitive, whether real balls lie wholly outside its domain.
_IS_OUTSIDE: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("sqrt", "rsqrt", "log", "log2"), lambda x: x < 0),
    **dict.fromkeys(("asin", "acos", "atanh", "erf_inv"), lambda x: abs(x) > 1),
    "log1p": lambda x: x < -1,
    "acosh": lambda x: x < 1,
    "pow": lambda x, y: x < 0 and not y.contains_integer(),
}


def is_undefined(row: np.ndarray, trace: Trace, budget: Budget) -> bool:
    """Whether a side is proved to have no real value at a row that may meet its hypothesis."""
    try:
        with precision(_BITS), failures_as_doubts("ball"):
            parts = trace.parts(_DomainWalk(budget, ulps=4).run(trace.jaxpr, [exact_balls(row)]))
    except (UndecidableError, OutOfBudgetError):
        return False
    return any(
        scalars.is_nan(ball)
        for sides in parts.values()
        for side in (sides.lhs, sides.rhs, sides.within)
        if side is not None
        for ball in side[sides.given != scalars.FALSE]
    )


class _DomainWalk(BallWalk):
    """Gives NaN itself outside a function's domain, which then spreads as it does in floats."""

    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        outputs = super().apply(equation, inputs)
        if (is_outside := _IS_OUTSIDE.get(equation.primitive.name)) is None:
            return outputs

        def marked(value: scalars.Ball, *arguments: scalars.Ball) -> scalars.Ball:
            has_none = all(map(scalars.is_real, arguments)) and is_outside(*arguments)
            return math.nan if has_none else value

        return [np.asarray(np.frompyfunc(marked, 1 + len(inputs), 1)(*outputs, *inputs), object)]
