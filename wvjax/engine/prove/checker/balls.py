"""Ball arithmetic, which settles a sign where there is room to spare.

A ball holds the true value at any precision, so flint's settings can lose a proof but not fake one.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from flint import arb, arb_series, ctx

from .algebra import Quotient, RefusedError, Terms, need
from .calculus import ANY, NEGATIVE, POSITIVE, Cell, Signs

BITS = 256
_ORDER = 8
_FLINT_SETTINGS = threading.RLock()


@contextlib.contextmanager
def working_precision() -> Iterator[None]:
    """flint has one precision for the whole process, so threads take turns."""
    with _FLINT_SETTINGS:
        before = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = BITS, _ORDER + 1
        try:
            yield
        finally:
            ctx.prec, ctx.cap = before


def enclose(f: Quotient, known: dict[Any, Any], lift: Callable[[Any], Any] = arb) -> Any:
    """f as a ball or a series. `known` gives the variables, and gains atoms and their powers."""

    def of_atom(index: int) -> Any:
        if index not in known:
            kind, argument, _ = f.algebra.atoms[index]
            need(kind != "variable", "a variable is used outside its scope")
            if kind == "pi":
                known[index] = lift(arb.pi())
            else:
                known[index] = _finite(getattr(enclose(argument, known, lift), kind)())
        return known[index]

    def of_polynomial(terms: Terms) -> Any:
        total = lift(0)
        for coefficient, powers in terms:
            term = lift(coefficient)
            for power in powers:
                if power not in known:
                    known[power] = _power(of_atom(power[0]), power[1])
                term = term * known[power]
            total = total + term
        return total

    above, below = map(of_polynomial, f.terms)
    need(not (below if isinstance(below, arb) else below[0]).contains(0), "a ball is not finite")
    return _finite(above / below)


def _power(base: Any, exponent: int) -> Any:
    # flint's own power of a ball that holds 0 is not a number.
    if exponent == 1:
        return base
    half = _power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _finite(value: Any) -> Any:
    if isinstance(value, arb):
        need(value.is_finite(), "a ball is not finite")
    else:
        whole = value.prec > _ORDER
        need(whole and all(ball.is_finite() for ball in value.coeffs()), "a ball is not finite")
    return value


def _signs(ball: arb) -> Signs:
    if ball > 0:
        return POSITIVE
    return NEGATIVE if ball < 0 else ANY


def signs_at(f: Quotient, point: Mapping[int, Quotient]) -> Signs:
    """The sign of f at a point, if balls show both that f is continuous there and not 0."""
    with working_precision():
        try:
            return _signs(enclose(f, {variable: enclose(c, {}) for variable, c in point.items()}))
        except RefusedError:
            return ANY


def signs_over(f: Quotient, cell: Cell) -> Signs:
    """The sign of f over a box that holds a bounded cell."""
    with working_precision():
        box: dict[int, arb] = {}
        for variable, low, high in cell:
            if low is None or high is None:
                raise RefusedError("a ball cannot hold an infinite range")
            box[variable] = enclose(low, dict(box)).union(enclose(high, dict(box)))
        # Taylor's formula along one variable at a time, with any other held as a ball.
        signs = ANY
        for variable in box:
            signs &= _signs_by_taylor(f, box, variable)
        return signs


def _signs_by_taylor(f: Quotient, box: Mapping[int, arb], variable: int) -> Signs:
    def series_at(ball: arb) -> Any:
        known = {other: arb_series([box[other]]) for other in box}
        return enclose(f, known | {variable: arb_series([ball, 1])}, lambda c: arb_series([c]))

    whole = box[variable]
    at_centre, over_whole = series_at(whole.mid()), series_at(whole)
    total = over_whole[_ORDER]  # Lagrange's remainder.
    for k in reversed(range(_ORDER)):
        total = total * (whole - whole.mid()) + at_centre[k]
    return _signs(total) & _signs(over_whole[0])
