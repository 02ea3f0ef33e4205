"""Exact algebra: quotients of polynomials over ℚ, whose unknowns are opaque atoms.

An atom is a variable, π, or exp, log, √ or erfc of an earlier quotient. A quotient counts as zero
only if its numerator is the zero polynomial. So an identity that is missed can lose a proof, but
cannot make a false one.
"""

import functools
import re
import time
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx

Polynomial: TypeAlias = Any  # flint's fmpq_mpoly
Powers: TypeAlias = tuple[tuple[int, int], ...]  # A monomial, as pairs of an atom and its exponent.
Terms: TypeAlias = list[tuple[fmpq, Powers]]

MOST_ATOMS = 64
MOST_TERMS = 3000
HIGHEST_DEGREE = 256
_MOST_BITS = 20_000


class RefusedError(Exception):
    """A step is not justified, or a certificate is not well formed. The message says why."""


class OutOfTimeError(Exception):
    """The time limit has passed."""


def need(condition: object, why: str) -> None:
    if not condition:
        raise RefusedError(why)


def is_list(data: Any, length: int | None = None) -> bool:
    return isinstance(data, list) and length in (None, len(data))


def is_index(data: Any, count: int) -> bool:
    return type(data) is int and 0 <= data < count


def read_fraction(text: Any) -> fmpq:
    pattern = r"-?[0-9]{1,2000}(/[1-9][0-9]{0,2000})?"
    need(isinstance(text, str) and re.fullmatch(pattern, text), "a number is malformed")
    return fmpq(*map(int, text.split("/")))


class Quotient:
    """numerator / denominator, in lowest terms. Whoever divides knows that the divisor is not 0."""

    def __init__(self, algebra: "Algebra", above: Polynomial, below: Polynomial) -> None:
        if time.monotonic() > algebra.deadline:
            raise OutOfTimeError
        above, below = algebra.reduced(above), algebra.reduced(below)
        need(not below.is_zero(), "a denominator is zero")
        for part in (above, below):
            small = len(part) <= MOST_TERMS and part.total_degree() <= HIGHEST_DEGREE
            short = small and all(c.height_bits() <= _MOST_BITS for c in part.coeffs())
            need(short, "an expression grew too large")
        if not below.is_one():
            common = above.gcd(below) * below.leading_coefficient()
            above, below = above / common, below / common
        self.algebra = algebra
        self.numerator: Polynomial = above
        self.denominator: Polynomial = below

    def __add__(self, other: "Quotient") -> "Quotient":
        # Over the least common denominator, or else √u · √u = u could hide a common factor.
        common = self.denominator.gcd(other.denominator)
        mine, theirs = self.denominator / common, other.denominator / common
        above = _product(self.numerator, theirs) + _product(other.numerator, mine)
        return Quotient(self.algebra, above, _product(mine, other.denominator))

    def __neg__(self) -> "Quotient":
        return Quotient(self.algebra, -self.numerator, self.denominator)

    def __sub__(self, other: "Quotient") -> "Quotient":
        return self + -other

    def __mul__(self, other: "Quotient") -> "Quotient":
        above = _product(self.numerator, other.numerator)
        return Quotient(self.algebra, above, _product(self.denominator, other.denominator))

    def __truediv__(self, other: "Quotient") -> "Quotient":
        above = _product(self.numerator, other.denominator)
        return Quotient(self.algebra, above, _product(self.denominator, other.numerator))

    def __pow__(self, exponent: int) -> "Quotient":
        if exponent < 0:
            return self.algebra.of(1) / self**-exponent
        if exponent < 2:
            return self if exponent else self.algebra.of(1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __repr__(self) -> str:
        return self._text

    @functools.cached_property
    def _text(self) -> str:
        return f"({self.numerator})/({self.denominator})"

    @functools.cached_property
    def terms(self) -> tuple[Terms, Terms]:
        """Those of the numerator, and those of the denominator."""
        return self.algebra.terms(self.numerator), self.algebra.terms(self.denominator)

    def is_zero(self) -> bool:
        return bool(self.numerator.is_zero())

    def equals(self, other: "Quotient") -> bool:
        return bool(self.numerator == other.numerator and self.denominator == other.denominator)

    def rational(self) -> fmpq | None:
        """The value, if no atom appears."""
        if self.numerator.is_constant() and self.denominator.is_one():
            return fmpq(self.numerator.leading_coefficient())
        return None


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    need(len(a) * len(b) <= 100 * MOST_TERMS, "an expression grew too large")
    return a * b


class Atom(NamedTuple):
    kind: str  # "variable", "pi", "exp", "log", "sqrt" or "erfc"
    argument: Quotient  # 0 for a variable and for π; a polynomial for log and √
    variables: frozenset[int]  # Those on which it depends.


class Algebra:
    """The atoms of one check. The first ones are the variables."""

    def __init__(self, variables: int, deadline: float) -> None:
        self.deadline = deadline
        self._ring = fmpq_mpoly_ctx.get(("a", MOST_ATOMS), "lex")
        # Later atoms lead, so that a remainder modulo (√u)² − u has no square of √u.
        self.generators: tuple[Polynomial, ...] = self._ring.gens()[::-1]
        self.one: Polynomial = self._ring.constant(1)
        self._square_roots: dict[int, Polynomial] = {}  # (√u)² − u, by the atom √u.
        self.atoms = [Atom("variable", self.of(0), frozenset({i})) for i in range(variables)]
        self._terms: dict[str, Terms] = {}
        self._factors: dict[str, tuple[fmpq, list[tuple[Polynomial, Any]]]] = {}

    def of(self, value: Any) -> Quotient:
        """An integer, a rational or a polynomial as a quotient."""
        return Quotient(self, self.one * value, self.one)

    def symbol(self, index: int) -> Quotient:
        return self.of(self.generators[index])

    def atom(self, kind: str, argument: Quotient) -> Quotient:
        """The atom kind(argument), which the caller knows to be defined."""
        for index, atom in enumerate(self.atoms):
            if atom.kind == kind and atom.argument.equals(argument):
                return self.symbol(index)
        self.add_atom(kind, argument)
        return self.symbol(len(self.atoms) - 1)

    def add_atom(self, kind: str, argument: Quotient) -> None:
        need(len(self.atoms) < MOST_ATOMS, "there are too many distinct subexpressions")
        if kind in ("log", "sqrt"):
            need(argument.denominator.is_one(), "an atom is malformed")
        if kind == "sqrt":
            index = len(self.atoms)
            self._square_roots[index] = self.generators[index] ** 2 - argument.numerator
        self.atoms.append(Atom(kind, argument, self.variables(argument)))

    def reduced(self, polynomial: Polynomial) -> Polynomial:
        """With u in place of each (√u)². flint cannot be interrupted, so sizes are tested first."""
        if not self._square_roots or polynomial.is_constant():
            return polynomial
        degrees = polynomial.degrees()
        for index, relation in reversed(self._square_roots.items()):
            if (squares := int(degrees[-1 - index]) // 2) > 0:
                most = len(polynomial) * (len(relation) - 1) ** squares
                need(most <= 100 * MOST_TERMS, "an expression grew too large")
                polynomial = polynomial % relation
                degrees = polynomial.degrees()
        return polynomial

    def terms(self, polynomial: Polynomial) -> Terms:
        text = str(polynomial)
        if text not in self._terms:
            used = self.inside(polynomial)
            self._terms[text] = [
                (coefficient, tuple((i, int(powers[-1 - i])) for i in used if powers[-1 - i]))
                for powers, coefficient in polynomial.terms()
            ]
        return self._terms[text]

    def factor(self, polynomial: Polynomial) -> tuple[fmpq, list[tuple[Polynomial, Any]]]:
        """A rational, and the irreducible factors with their exponents."""
        text = str(polynomial)
        if text not in self._factors:
            self._factors[text] = polynomial.factor()
        return self._factors[text]

    def monomial(self, powers: Powers) -> Polynomial:
        product = self.one
        for index, exponent in powers:
            product = product * self.generators[index] ** exponent
        return product

    def inside(self, polynomial: Polynomial) -> list[int]:
        """The atoms that appear in a polynomial itself, and not only in their arguments."""
        degrees = polynomial.degrees()
        return [i for i in range(len(self.atoms)) if degrees[-1 - i] > 0]

    def atoms_of(self, f: Quotient) -> list[int]:
        return sorted({*self.inside(f.numerator), *self.inside(f.denominator)})

    def lone_atom(self, polynomial: Polynomial) -> Atom | None:
        """The atom that a polynomial is, if it is one."""
        used = self.inside(polynomial) if len(polynomial) == 1 else []
        return self.atoms[used[0]] if used and polynomial == self.generators[used[0]] else None

    def variables(self, f: Quotient) -> frozenset[int]:
        return frozenset().union(*(self.atoms[i].variables for i in self.atoms_of(f)))

    def partial(self, polynomial: Polynomial, index: int) -> Quotient:
        """The derivative by one atom, with the others held fixed."""
        return self.of(polynomial.derivative(MOST_ATOMS - 1 - index))

    def read(self, data: Any) -> Quotient:
        """[numerator, denominator], each a list of terms [coefficient, [[atom, exponent], …]]."""
        need(is_list(data, 2), "a quotient is malformed")
        return Quotient(self, *map(self._read_polynomial, data))

    def _read_polynomial(self, data: Any) -> Polynomial:
        need(is_list(data) and len(data) <= MOST_TERMS, "a polynomial is malformed")
        total = 0 * self.one
        for term in data:
            need(is_list(term, 2) and is_list(term[1]), "a term is malformed")
            for power in term[1]:
                need(is_list(power, 2), "a power is malformed")
                need(is_index(power[0], len(self.atoms)), "an atom is unknown")
                need(is_index(power[1], HIGHEST_DEGREE + 1), "an exponent is out of range")
            total += read_fraction(term[0]) * self.monomial(term[1])
        need(total.total_degree() <= HIGHEST_DEGREE, "an exponent is out of range")
        return total
