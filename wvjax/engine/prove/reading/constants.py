"""What a float in a claim stands for, and how to write a rounded one exactly."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeAlias

from wvjax.engine.claims.domains import is_rounded
from wvjax.engine.prove.reading.terms import Term, Terms

# A fraction, or a tuple of an operation and its operands.
Spelling: TypeAlias = Any

_PI = ("pi",)
# JAX's derivatives of erf and erfc hold this constant, rounded.
SLOPE_OF_ERF = {2 / math.sqrt(math.pi): ("div", 2, ("sqrt", _PI))}
_FAMILIAR: dict[float, Spelling] = {
    math.pi: _PI,
    math.e: ("exp", 1),
    math.sqrt(math.pi): ("sqrt", _PI),
    math.sqrt(2 * math.pi): ("sqrt", ("mul", 2, _PI)),
    math.log(2 * math.pi): ("log", ("mul", 2, _PI)),
    math.pi**2: ("mul", _PI, _PI),
    (1 + math.sqrt(5)) / 2: ("div", ("add", 1, ("sqrt", 5)), 2),
    **{math.log(n): ("log", n) for n in (2, 3, 10)},
    **{math.sqrt(n): ("sqrt", n) for n in (2, 3, 5)},
}
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}


def exact_fraction(value: float) -> Fraction | None:
    """The short decimal, short binary fraction or small quotient that gives this float."""
    if float(decimal := f"{value:.12g}") == value:
        return Fraction(decimal)
    if not is_rounded(value):
        return Fraction(value)
    # The smaller the quotient must be, the less often a rounded number passes for one.
    small = Fraction(value).limit_denominator(10**8)
    is_small = abs(small.numerator) * small.denominator <= 10**8
    return small if is_small and float(small) == value else None


def read_float(terms: Terms, value: float, named: dict[float, Spelling] | None = None) -> Term:
    """A constant that has no exact reading is marked, and refused if it is ever needed."""
    if value < 0:
        return terms("neg", read_float(terms, -value, named))
    if not math.isfinite(value):
        return terms.leaf("inf" if value > 0 else "nan")
    if (fraction := exact_fraction(value)) is not None:
        return terms.number(fraction)
    spellings = {math.pi: _PI} | (named or {})
    if value in spellings:
        return spelled(terms, spellings[value])
    return terms.leaf("rounded", Fraction(value))


def spelled(terms: Terms, spelling: Spelling) -> Term:
    if not isinstance(spelling, tuple):
        return terms.number(spelling)
    operation, *operands = spelling
    return terms(operation, *(spelled(terms, x) for x in operands))


def guess_spelling(value: float) -> Spelling | None:
    """What a rounded float was probably meant to be. No proof rests on this."""
    if abs(float(decimal := f"{value:.10g}") - value) <= 2e-15 * abs(value):
        return Fraction(decimal)
    if value in _FAMILIAR:
        return _FAMILIAR[value]
    for near, template in _candidates(value):
        small = Fraction(near).limit_denominator(100)
        if small and abs(small.numerator) <= 1000 and abs(small - near) <= 1e-14 * abs(near):
            return tuple(small if x is None else x for x in template)
    quotient = Fraction(value).limit_denominator(10**7)
    is_short = abs(quotient.numerator) * quotient.denominator <= 10**12
    return quotient if is_short and float(quotient) == value else None


def _candidates(value: float) -> Iterator[tuple[float, Spelling]]:
    """Each form that the value may have, with what the fraction marked None would then be."""
    if not 1e-100 < abs(value) < 1e100:
        return
    if abs(value) < 10:
        yield math.exp(value), ("log", None)
    if value > 0:
        yield value**2, ("sqrt", None)
        yield math.log(value), ("exp", None)
    for constant, spelling in _FAMILIAR.items():
        yield value / constant, ("mul", None, spelling)
        yield value * constant, ("div", None, spelling)
        yield constant - value, ("sub", spelling, None)
        yield value + constant, ("sub", None, spelling)


def complaint(value: float) -> str:
    """Why a constant is refused, and the exact way to write it."""
    start = f"the constant {value!r} looks rounded"
    spelling = guess_spelling(value)
    if spelling is None:
        return (
            f"{start}: compute it inside the claim with jax.numpy, as in jnp.log(2.0), or write "
            "a decimal of at most 12 digits"
        )
    if isinstance(spelling, tuple):
        return f"{start}: inside the claim, write {_source(spelling)}"
    if exact_fraction(float(spelling)) == spelling:
        return f"{start}: write {float(spelling)!r}"
    return f"{start}: write jnp.asarray({spelling.numerator}.0) / {spelling.denominator}"


def _source(spelling: Spelling, *, bracket: bool = False) -> str:
    if spelling == _PI:
        return "jnp.asarray(jnp.pi)"
    if not isinstance(spelling, tuple):
        text, compound = str(spelling), spelling.denominator != 1
    elif spelling[0] in _SIGNS:
        a, b = (_source(x, bracket=True) for x in spelling[1:])
        text, compound = f"{a} {_SIGNS[spelling[0]]} {b}", True
    else:
        inner = _source(spelling[1])
        text, compound = (
            f"jnp.{spelling[0]}({inner}{'.0' if inner.lstrip('-').isdigit() else ''})",
            False,
        )
    return f"({text})" if bracket and compound else text
