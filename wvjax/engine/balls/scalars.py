"""Extended real numbers as balls, and the truth of comparisons between them.

A number is a finite `arb`, which encloses a real; a Python float, which is exactly ±∞ or NaN; or
an `arb` that is not finite, which may be anything at all, NaN included.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from flint import arb

Ball: TypeAlias = Any

UNKNOWN = arb("nan")
ZERO, ONE = arb(0), arb(1)

# Ordered so that `and` is the minimum, `or` the maximum, and `not` is TRUE less the value.
FALSE, MAYBE, TRUE = 0, 1, 2


def from_float(value: float) -> Ball:
    return arb(value) if math.isfinite(value) else float(value)


def is_real(x: Ball) -> bool:
    return type(x) is arb and bool(x.is_finite())


def is_unknown(x: Ball) -> bool:
    return type(x) is arb and not x.is_finite()


def is_nan(x: Ball) -> bool:
    return type(x) is float and math.isnan(x)


def zero_if_real(x: Ball) -> Ball:
    return ZERO if is_real(x) else x


def union(a: Ball, b: Ball) -> Ball:
    if is_real(a) and is_real(b):
        return a.union(b)
    return a if type(a) is float and type(b) is float and a == b else UNKNOWN


def _beside_infinity(operation: Callable[[Any, Any], Any], a: Ball, b: Ball) -> Ball:
    """Arithmetic with ±∞ or NaN, in which only the sign of a real operand matters."""
    if is_unknown(a) or is_unknown(b):
        return UNKNOWN
    with np.errstate(all="ignore"):
        results = np.unique(operation(_signs(a)[:, None], _signs(b)))
    return from_float(results[0]) if len(results) == 1 else UNKNOWN


def _signs(x: Ball) -> np.ndarray:
    if type(x) is float:
        return np.array([x])
    return np.array([-1.0, 0.0, 1.0])[[not x >= 0, x.contains(0), not x <= 0]]


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Ball, Ball], Ball]:
    return lambda a, b: (
        operation(a, b) if type(a) is arb and type(b) is arb else _beside_infinity(operation, a, b)
    )


add = _arithmetic(operator.add)
subtract = _arithmetic(operator.sub)
multiply = _arithmetic(operator.mul)


def divide(a: Ball, b: Ball) -> Ball:
    if type(b) is arb and b.contains(0):
        # Balls have no −0, so even the sign of x / 0 is open.
        return UNKNOWN
    return a / b if type(a) is arb and type(b) is arb else _beside_infinity(operator.truediv, a, b)


def _comparison(holds: Any, fails: Any) -> Callable[[Ball, Ball], int]:
    def compare(a: Ball, b: Ball) -> int:
        if type(a) is arb and type(b) is arb:
            if not (a.is_finite() and b.is_finite()):
                return MAYBE
            return TRUE if holds(a, b) else FALSE if fails(a, b) else MAYBE
        if is_unknown(a) or is_unknown(b):
            return MAYBE
        return TRUE if holds(*(x if type(x) is float else 0.0 for x in (a, b))) else FALSE

    return compare


less = _comparison(operator.lt, operator.ge)
at_most = _comparison(operator.le, operator.gt)
equal = _comparison(operator.eq, operator.ne)


def is_finite(x: Ball) -> int:
    return FALSE if type(x) is float else TRUE if x.is_finite() else MAYBE


def maximum(a: Ball, b: Ball) -> Ball:
    if is_real(a) and is_real(b):
        return a if b <= a else b if a <= b else a.max(b)
    if is_unknown(a) or is_unknown(b):
        return UNKNOWN
    return a if at_most(b, a) == TRUE else b if at_most(a, b) == TRUE else math.nan


def minimum(a: Ball, b: Ball) -> Ball:
    if is_real(a) and is_real(b):
        return a if a <= b else b if b <= a else a.min(b)
    return -maximum(-a, -b)


def absolute(x: Ball) -> Ball:
    return abs(x).nonnegative_part() if is_real(x) and x.contains(0) else abs(x)


def integer_power(x: Ball, exponent: int) -> Ball:
    if exponent < 0:
        return divide(ONE, integer_power(x, -exponent))
    if exponent <= 1:
        return x if exponent else ONE
    # arb's own power gives up on a ball that holds 0.
    root = integer_power(x, exponent // 2)
    square = absolute(multiply(root, root))
    return multiply(square, x) if exponent % 2 else square


def power(x: Ball, y: Ball) -> Ball:
    if is_real(y) and y.is_integer() and abs(y) < 2**62:
        return integer_power(x, int(y.unique_fmpz()))
    if equal(x, ONE) == TRUE:
        return ONE  # Even for y = ∞, where y log x is NaN.
    if less(ZERO, x) == TRUE or equal(x, ZERO) == TRUE == less(ZERO, y):
        return exp(multiply(y, log(x)))
    return UNKNOWN


def function(
    enclose: Callable[[arb], arb],
    at_infinities: tuple[Any, Any] = (math.nan, math.nan),
    poles: dict[int, float] | None = None,
) -> Callable[[Ball], Ball]:
    """Extend a function of `arb` by its limits at −∞ and +∞, and its infinite values at `poles`."""

    def extended(x: Ball) -> Ball:
        if type(x) is float:
            if math.isnan(x):
                return x
            limit = at_infinities[x > 0]
            return limit() if callable(limit) else from_float(limit)
        if not x.is_finite():
            return UNKNOWN
        value = enclose(x)
        if value.is_finite():
            return value
        return next((limit for pole, limit in (poles or {}).items() if x == pole), UNKNOWN)

    return extended


def _log_gamma(x: arb) -> arb:
    return x.lgamma() if x > 0 else abs(x.gamma()).log()


def _whole(rounding: Callable[[arb], arb]) -> Callable[[Ball], Ball]:
    return function(rounding, (-math.inf, math.inf))


inf, nan = math.inf, math.nan
exp = function(arb.exp, (0, inf))
log = function(arb.log, (nan, inf), {0: -inf})
floor = _whole(arb.floor)
ceil = _whole(arb.ceil)

# Named as JAX's primitives are.
FUNCTIONS: dict[str, Callable[[Ball], Ball]] = {
    "exp": exp,
    "exp2": function(lambda x: arb(2) ** x, (0, inf)),
    "expm1": function(arb.expm1, (-1, inf)),
    "log": log,
    "log1p": function(arb.log1p, (nan, inf), {-1: -inf}),
    "sqrt": function(arb.sqrt, (nan, inf)),
    "rsqrt": function(arb.rsqrt, (nan, 0)),
    "cbrt": function(lambda x: x if x == 0 else x.sgn() * abs(x).root(3), (-inf, inf)),
    "logistic": function(lambda x: 1 / (1 + (-x).exp()), (0, 1)),
    "sin": function(arb.sin),
    "cos": function(arb.cos),
    "tan": function(arb.tan),
    "asin": function(arb.asin),
    "acos": function(arb.acos),
    "atan": function(arb.atan, (lambda: -arb.pi() / 2, lambda: arb.pi() / 2)),
    "sinh": function(arb.sinh, (-inf, inf)),
    "cosh": function(arb.cosh, (inf, inf)),
    "tanh": function(arb.tanh, (-1, 1)),
    "asinh": function(arb.asinh, (-inf, inf)),
    "acosh": function(arb.acosh, (nan, inf)),
    "atanh": function(arb.atanh, poles={-1: -inf, 1: inf}),
    "erf": function(arb.erf, (-1, 1)),
    "erfc": function(arb.erfc, (2, 0)),
    "erf_inv": function(arb.erfinv, poles={-1: -inf, 1: inf}),
    "erfc_inv": function(arb.erfcinv, poles={0: inf, 2: -inf}),
    "lgamma": function(_log_gamma, (inf, inf), {0: inf}),
    "digamma": function(arb.digamma, (nan, inf)),
    "sign": function(arb.sgn, (-1, 1)),
    "floor": floor,
    "ceil": ceil,
}


def nearest(x: Ball, *, half_to_even: bool) -> Ball:
    if not is_real(x):
        return x
    up, down = (x + 0.5).floor(), (x - 0.5).ceil()
    if not (x + 0.5).is_integer():
        return up if up == down else up.union(down)
    prefer_up = (up / 2).is_integer() if half_to_even else x > 0
    return up if prefer_up else down


def truncate(x: Ball) -> Ball:
    sign = at_most(ZERO, x)
    return floor(x) if sign == TRUE else ceil(x) if sign == FALSE else union(floor(x), ceil(x))


def remainder(a: Ball, b: Ball) -> Ball:
    if not (is_real(a) and is_real(b)):
        return UNKNOWN
    return subtract(a, multiply(b, truncate(divide(a, b))))
