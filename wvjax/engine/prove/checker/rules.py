"""The steps of a proof. Each returns a set that holds every sign that f takes on the cell.

That is so whatever its arguments are: bad advice gives a larger set, or a refusal. Below, x is the
cell's last variable, and q is a term that the certificate supplies.
"""

import functools
from collections.abc import Callable
from typing import Any

from . import balls
from .algebra import Powers, Quotient, is_index, is_list, need
from .calculus import ANY, NEGATIVE, POSITIVE, ZERO, Calculus, Cell, Signs, Span


def times(first: Signs, second: Signs) -> Signs:
    """The signs that a product can have."""
    return frozenset(a * b for a in first for b in second)


def plus(first: Signs, second: Signs) -> Signs:
    """The signs that a sum can have."""
    if -1 in times(first, second):
        return ANY
    return frozenset(a or b for a in first for b in second)


def supplied(calculus: Calculus, data: Any, cell: Cell) -> Quotient:
    """A term from the certificate, built afresh through the guards."""
    return calculus.substitute(calculus.read(data), {}, cell)


def _divided(calculus: Calculus, f: Quotient, data: Any, cell: Cell) -> tuple[Quotient, Signs]:
    """g = f / q, and the one sign of q."""
    q = supplied(calculus, data, cell)
    sign = calculus.strict_sign(q, cell)
    return f / q, frozenset({sign})


def ball(calculus: Calculus, f: Quotient, cell: Cell) -> Signs:
    return balls.signs_over(f, cell)


def add(calculus: Calculus, f: Quotient, cell: Cell, data: Any) -> Signs:
    """f = q + (f − q)."""
    q = supplied(calculus, data, cell)
    return plus(calculus.signs(q, cell), calculus.signs(f - q, cell))


def multiply(calculus: Calculus, f: Quotient, cell: Cell, data: Any) -> Signs:
    """f = (f q) / q. The conjugate of f, as q, removes a square root."""
    q = supplied(calculus, data, cell)
    return times(frozenset({calculus.strict_sign(q, cell)}), calculus.signs(f * q, cell))


def logarithm(calculus: Calculus, f: Quotient, cell: Cell, data: Any) -> Signs:
    """g = f / q has the sign of −log(1 − g). This removes an exponential."""
    g, sign = _divided(calculus, f, data, cell)
    return times(sign, calculus.signs(-calculus.log(calculus.of(1) - g, cell), cell))


def exponential(calculus: Calculus, f: Quotient, cell: Cell, data: Any) -> Signs:
    """g = f / q has the sign of exp(g) − 1. This removes logarithms."""
    g, sign = _divided(calculus, f, data, cell)
    return times(sign, calculus.signs(calculus.exp(g) - calculus.of(1), cell))


def slope(calculus: Calculus, f: Quotient, cell: Cell, data: Any, way: Any) -> Signs:
    """g(x) = g(end) + (x − end) g′(ξ), from the lower end (way −1) or the upper (way 1)."""
    need(type(way) is int and way in (-1, 1), "there is no such end")
    g, sign = _divided(calculus, f, data, cell)
    at_end = _signs_at_end(calculus, g, cell, way)
    rising = calculus.signs(calculus.derivative(g, cell[-1].variable), cell)
    return times(sign, plus(at_end, times(frozenset({-way}), rising)))


def bend(calculus: Calculus, f: Quotient, cell: Cell, data: Any) -> Signs:
    """g(x) = chord(x) − (x − low)(high − x) g″(ξ) / 2."""
    x, low, high = cell[-1]
    need(low and high, "a chord needs two finite ends")
    g, sign = _divided(calculus, f, data, cell)
    chord = plus(_signs_at_end(calculus, g, cell, -1), _signs_at_end(calculus, g, cell, 1))
    curvature = calculus.signs(calculus.derivative(calculus.derivative(g, x), x), cell)
    return times(sign, plus(chord, times(NEGATIVE, curvature)))


def split(calculus: Calculus, f: Quotient, cell: Cell, position: Any, data: Any) -> Signs:
    """The cell is its two halves, and the face between them."""
    need(is_index(position, len(cell)), "there is no such variable")
    cut = supplied(calculus, data, cell[:position])
    below, above = calculus.halves(cell, position, cut)
    halves = calculus.signs(f, below) | calculus.signs(f, above)
    return halves | _signs_on_face(calculus, f, cell, position, cut)


def flip(calculus: Calculus, f: Quotient, cell: Cell) -> Signs:
    """x ↦ 1/x maps (0, 1/a) onto (a, ∞) if a > 0, and (1/a, 0) onto (−∞, a) if a < 0."""
    base, (x, low, high) = cell[:-1], cell[-1]
    zero, one = calculus.of(0), calculus.of(1)
    if low and not high and calculus.signs(low, base) == POSITIVE:
        flipped = (*base, Span(x, zero, one / low))
    else:
        need(high and not low and calculus.signs(high, base) == NEGATIVE, "it cannot be flipped")
        flipped = (*base, Span(x, high and one / high, zero))
    return calculus.signs(calculus.substitute(f, {x: one / calculus.symbol(x)}, flipped), flipped)


def square(calculus: Calculus, f: Quotient, cell: Cell, position: Any) -> Signs:
    """y ↦ y² maps (√a, √b) onto (a, b), where a ≥ 0. This removes √y."""
    need(is_index(position, len(cell)), "there is no such variable")
    before, (y, low, high) = cell[:position], cell[position]
    need(low, "a square is not negative")
    span = Span(y, low and calculus.sqrt(low, before), high and calculus.sqrt(high, before))
    values = {y: calculus.symbol(y) ** 2}
    roots = calculus.carried((*before, span), cell[position + 1 :], values)
    return calculus.signs(calculus.substitute(f, values, roots), roots)


# Each rule by its name in a certificate, with the number of its arguments.
RULES: dict[str, tuple[Callable[..., Signs], int]] = {
    "ball": (ball, 0),
    "sum": (add, 1),
    "times": (multiply, 1),
    "log": (logarithm, 1),
    "exp": (exponential, 1),
    "slope": (slope, 2),
    "bend": (bend, 1),
    "split": (split, 2),
    "flip": (flip, 0),
    "square": (square, 1),
}


def require_step(step: Any) -> None:
    need(is_list(step) and step and isinstance(step[0], str), "a step is malformed")
    need(step[0] in RULES and len(step) == 1 + RULES[step[0]][1], "a step is malformed")


def take_step(calculus: Calculus, step: Any, f: Quotient, cell: Cell) -> Signs:
    require_step(step)
    return RULES[step[0]][0](calculus, f, cell, *step[1:])


def _signs_on_face(calculus: Calculus, f: Quotient, cell: Cell, at: int, value: Quotient) -> Signs:
    """The signs of the limit of f, as the variable at position `at` tends to `value`."""
    values = {cell[at].variable: value}
    if len(cell) == 1 and (signs := balls.signs_at(f, values)) != ANY:
        return signs
    face = calculus.carried(cell[:at], cell[at + 1 :], values)
    return calculus.signs(calculus.substitute(f, values, face), face)


def _signs_at_end(calculus: Calculus, g: Quotient, cell: Cell, way: int) -> Signs:
    if end := cell[-1].high if way == 1 else cell[-1].low:
        return _signs_on_face(calculus, g, cell, len(cell) - 1, end)
    require_decay(calculus, g, cell, way)
    return ZERO


def require_decay(calculus: Calculus, g: Quotient, cell: Cell, way: int) -> None:
    """Prove that g tends to 0 as x tends to way · ∞. This is the one limit that is built in.

    Each term must be an algebraic function of x, which grows no faster than a power, times
    exp(a polynomial that tends to −∞), or erfc(a polynomial that tends to +∞), or both.
    """
    x, atoms = cell[-1].variable, calculus.atoms

    @functools.cache
    def is_algebraic(index: int) -> bool:
        kind, argument, variables = atoms[index]
        if kind == "variable" or x not in variables:
            return True
        return kind == "sqrt" and all(map(is_algebraic, calculus.atoms_of(argument)))

    def transcendental_parts(polynomial: Any) -> list[Powers]:
        monomials = (powers for _, powers in calculus.terms(polynomial))
        return sorted({tuple(p for p in powers if not is_algebraic(p[0])) for powers in monomials})

    divisors = transcendental_parts(g.denominator)
    need(len(divisors) == 1, "no limit is known")
    for powers in transcendental_parts(g.numerator):
        exponent, has_erfc = calculus.of(0), False
        for index, power in (*powers, *((index, -power) for index, power in divisors[0])):
            kind, argument, _ = atoms[index]
            if kind == "exp":
                exponent += calculus.of(power) * argument
            else:
                need(kind == "erfc" and power > 0, "no limit is known")
                need(_infinite_limit(calculus, argument, cell, way) == 1, "no limit is known")
                has_erfc = True
        if exponent.is_zero():
            need(has_erfc, "no limit is known")
        else:
            need(_infinite_limit(calculus, exponent, cell, way) == -1, "no limit is known")


def _infinite_limit(calculus: Calculus, u: Quotient, cell: Cell, way: int) -> int:
    """The sign of the limit of u, which must be a polynomial in x that is not constant."""
    x = cell[-1].variable
    moving = [index for index in calculus.atoms_of(u) if x in calculus.atoms[index].variables]
    need(moving == [x] and x not in calculus.inside(u.denominator), "no limit is known")
    while x in calculus.inside(u.numerator):
        u = calculus.derivative(u, x) * calculus.of(way)
    return calculus.strict_sign(u, cell[:-1])
