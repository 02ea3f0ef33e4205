"""What is known of a value on the whole domain, before any box is examined.

Boxes are closed and their arithmetic rounds, so they cannot tell that 1 − x is never 0 on [0, 1),
nor that log x is finite on (0, 1]. These facts can: they are intervals with exact, possibly open,
ends. They speak of the points at which the value is not NaN, and `defined` says that it never is.
"""

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from flint import arb

INF = math.inf
# A lower bound, and whether it is strict. Of two, the greater tuple says more.
End = tuple[float, bool]


class Facts(NamedTuple):
    low: float = -INF
    high: float = INF
    low_open: bool = False
    high_open: bool = False
    nonzero: bool = False
    defined: bool = False

    @property
    def bottom(self) -> End:
        return self.low, self.low_open

    @property
    def top(self) -> End:
        """The upper bound, as a lower bound on the negated value."""
        return -self.high, self.high_open

    @property
    def finite(self) -> bool:
        return min(self.bottom, self.top) > (-INF, False)

    @property
    def ordinary(self) -> bool:
        """Whether the value is always a real number, so that the rules of algebra apply."""
        return self.defined and self.finite

    @property
    def positive(self) -> bool:
        return self.bottom > (0, False)

    @property
    def empty(self) -> bool:
        return self.low > self.high or (self.low == self.high and (self.low_open or self.high_open))


def from_ends(
    bottom: End, top: End, *, defined: bool = True, nonzero: bool = False, finite: bool = False
) -> Facts:
    def sharpened(end: End) -> End:
        return end[0], end[1] or (nonzero and end[0] == 0) or (finite and end[0] == -INF)

    bottom, top = sharpened(bottom), sharpened(top)
    nonzero = nonzero or max(bottom, top) > (0, False)
    return Facts(bottom[0] + 0.0, 0.0 - top[0], bottom[1], top[1], nonzero, defined)


def closed(low: float, high: float, *, defined: bool = True) -> Facts:
    if math.isnan(low) or math.isnan(high):
        return Facts()
    return from_ends((low, False), (-high, False), defined=defined)


def rounded_down(x: Fraction | arb) -> float:
    """A float that is at most x, and equal to it if that can be."""
    largest = sys.float_info.max
    if isinstance(x, arb):
        end = min(float(x.lower()), largest) if x.is_finite() else -INF
        while end > -INF and not arb(end) <= x:
            end = math.nextafter(end, -INF)
        return end
    if abs(x) > largest:
        return largest if x > 0 else -INF
    return float(x) if float(x) <= x else math.nextafter(float(x), -INF)


def negate(x: Facts) -> Facts:
    return from_ends(x.top, x.bottom, defined=x.defined, nonzero=x.nonzero)


def may_cancel(a: Facts, b: Facts) -> bool:
    """Whether a + b may be ∞ − ∞."""
    unbounded = (-INF, False)
    return a.top == b.bottom == unbounded or a.bottom == b.top == unbounded


def add(a: Facts, b: Facts) -> Facts:
    def end(x: End, y: End) -> End:
        if math.isfinite(x[0]) and math.isfinite(y[0]):
            value = rounded_down(Fraction(x[0]) + Fraction(y[0]))
            return value, x[1] or y[1] or value == -INF
        return min(x, y) if -INF in (x[0], y[0]) else (INF, False)

    defined = a.defined and b.defined and not may_cancel(a, b)
    return from_ends(end(a.bottom, b.bottom), end(a.top, b.top), defined=defined)


def zero_meets_infinity(a: Facts, b: Facts) -> bool:
    """Whether a may be 0 and b infinite."""
    return not (a.nonzero or b.finite)


def multiply(a: Facts, b: Facts) -> Facts:
    def corner(x: End, y: End) -> End:
        if 0 in (x[0], y[0]):
            return 0.0, False
        if math.isinf(x[0]) or math.isinf(y[0]):
            return x[0] * y[0], False
        return rounded_down(Fraction(x[0]) * Fraction(y[0])), x[1] or y[1]

    def least(x: Facts, y: Facts) -> End:
        first, second = ((z.bottom, (z.high, z.high_open)) for z in (x, y))
        return min(corner(u, v) for u in first for v in second)

    undefined = zero_meets_infinity(a, b) or zero_meets_infinity(b, a)
    return from_ends(
        least(a, b),
        least(negate(a), b),
        defined=a.defined and b.defined and not undefined,
        nonzero=a.nonzero and b.nonzero,
        finite=a.finite and b.finite,
    )


def absolute(x: Facts) -> Facts:
    bottom = max(x.bottom, x.top, (0.0, False))
    return from_ends(bottom, min(x.bottom, x.top), defined=x.defined, nonzero=x.nonzero)


def reciprocal(x: Facts) -> Facts:
    defined = x.defined and x.nonzero
    if x.low < 0 < x.high or x.low == x.high == 0:
        return from_ends((-INF, True), (-INF, True), defined=defined, nonzero=x.finite)
    if x.low < 0:
        return negate(reciprocal(negate(x)))

    def end(value: float, is_open: bool, sign: int) -> End:
        if value == 0:
            return -INF, True
        return (0.0 if value == INF else rounded_down(sign / Fraction(value))), is_open

    return from_ends(end(x.high, x.high_open, 1), end(*x.bottom, -1), defined=defined, finite=True)


def maximum(a: Facts, b: Facts) -> Facts:
    return from_ends(max(a.bottom, b.bottom), min(a.top, b.top), defined=a.defined and b.defined)


def hull(a: Facts, b: Facts, *, defined: bool = True, nonzero: bool = False) -> Facts:
    defined = defined and a.defined and b.defined
    return from_ends(min(a.bottom, b.bottom), min(a.top, b.top), defined=defined, nonzero=nonzero)


def meet(a: Facts, b: Facts) -> Facts:
    """What is known of the value that `a` describes, if it also lies within `b`."""
    nonzero = a.nonzero or b.nonzero
    both = from_ends(max(a.bottom, b.bottom), max(a.top, b.top), defined=a.defined, nonzero=nonzero)
    return a if both.empty else both


def _floor(x: Facts) -> Facts:
    low, high = (float(math.floor(end)) if math.isfinite(end) else end for end in x[:2])
    if x.high_open and high == x.high and abs(high) < 2**53:
        high -= 1
    return from_ends((low, False), (-high, False), defined=x.defined, finite=x.finite)


def _rising(
    function: Callable[[arb], arb], known: dict[float, float], start: float = -INF
) -> Callable[[Facts], Facts]:
    """The rule for a strictly increasing function that is defined from `start`."""

    def rule(x: Facts) -> Facts:
        def end(value: float, is_open: bool, sign: int) -> End:
            ends = [
                (sign * height, is_open or value != point)
                for point, height in known.items()
                if sign * value >= sign * point
            ]
            if math.isfinite(value) and value not in known:
                ends.append((rounded_down(sign * function(arb(value))), False))
            return max(ends, default=(-INF, False))

        if x.high < start:
            return Facts()
        bottom = max(x.bottom, (start, False))
        ends = end(*bottom, 1), end(x.high, x.high_open, -1)
        # Between the least and the greatest argument the value is finite.
        finite = x.finite and bottom > (start, False)
        nonzero = x.nonzero and known.get(0) == 0
        return from_ends(
            *ends, defined=x.defined and x.low >= start, nonzero=nonzero, finite=finite
        )

    return rule


def _sin(x: Facts) -> Facts:
    if max(-x.low, x.high) > math.pi:
        return closed(-1, 1, defined=x.ordinary)
    # The float is below π, so here the sine has the sign of x.
    ends = (-1.0 if x.low < 0 else 0.0, False), (-1.0 if x.high > 0 else 0.0, False)
    return from_ends(*ends, defined=x.defined, nonzero=x.nonzero)


def _cos(x: Facts) -> Facts:
    return closed(1 if x.low == x.high == 0 else -1, 1, defined=x.ordinary)


def _finite_if(holds: bool, low: float = -INF, high: float = INF, *, defined: bool) -> Facts:
    return from_ends((low, False), (-high, False), defined=defined, finite=holds)


def _deviance(p: Facts, q: Facts, square: Facts) -> Facts:
    return _finite_if(p.low >= 0 and q.positive, 0, defined=p.ordinary and q.ordinary)


def _incomplete_beta(a: Facts, b: Facts, x: Facts) -> Facts:
    inside = a.positive and b.positive and x.low >= 0 and x.high <= 1
    return closed(0, 1, defined=inside and a.ordinary and b.ordinary and x.defined)


def _whole(x: Facts, limit: Facts) -> Facts:
    return x._replace(defined=x.defined and max(-x.low, x.high) < limit.low)


def _truth(*inputs: Facts) -> Facts:
    return closed(0, 1, defined=all(x.defined for x in inputs))


_RISING = {
    "exp": _rising(arb.exp, {-INF: 0, 0: 1, INF: INF}),
    "expm1": _rising(arb.expm1, {-INF: -1, 0: 0, INF: INF}),
    "log": _rising(arb.log, {0: -INF, 1: 0, INF: INF}, 0),
    "log1p": _rising(arb.log1p, {-1: -INF, 0: 0, INF: INF}, -1),
    "sqrt": _rising(arb.sqrt, {0: 0, 1: 1, INF: INF}, 0),
    "tanh": _rising(arb.tanh, {-INF: -1, 0: 0, INF: 1}),
    "erf": _rising(arb.erf, {-INF: -1, 0: 0, INF: 1}),
    "atan": lambda x: meet(_rising(arb.atan, {0: 0})(x), closed(-2, 2)),
}
_FALLING_ERFC = _rising(lambda x: -x.erfc(), {-INF: -2, 0: -1, INF: 0})

# By the name of the kernel.
RULES: dict[str, Callable[..., Facts]] = {
    **_RISING,
    **dict.fromkeys(("less", "unequal", "below_itself", "both", "opposite"), _truth),
    "negate": negate,
    "add": add,
    "multiply": multiply,
    "square": lambda x: multiply(absolute(x), absolute(x))._replace(defined=x.defined),
    "absolute": absolute,
    "reciprocal": reciprocal,
    "quotient": lambda product, a, b: product,
    "maximum": maximum,
    "select": lambda condition, yes, no: hull(
        yes, no, defined=condition.defined, nonzero=yes.nonzero and no.nonzero
    ),
    "between": lambda lower, upper, tag: hull(lower, upper),
    "restricted": meet,
    "tighter": lambda a, b: a if a.defined or not b.defined else b,
    "floor": _floor,
    "whole": _whole,
    "sin": _sin,
    "cos": _cos,
    "erfc": lambda x: negate(_FALLING_ERFC(x)),
    "lgamma": lambda x: _finite_if(x.positive and x.finite, defined=x.defined and x.low >= 0),
    "x_log_x": lambda x: _finite_if(
        x.finite, -1, 0 if x.high <= 1 else INF, defined=x.defined and x.positive
    ),
    "deviance": _deviance,
    "incomplete_beta": _incomplete_beta,
}
