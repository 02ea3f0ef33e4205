"""Functions, substitution and derivatives, each of which first proves that it is defined.

Everything rests on one invariant. A quotient that is passed with a cell is analytic on that cell:
its denominator is nowhere 0, and the argument of each log and √ in it is positive throughout.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from .algebra import Algebra, Polynomial, Quotient, RefusedError, need

Signs: TypeAlias = frozenset[int]
NEGATIVE, ZERO, POSITIVE = frozenset({-1}), frozenset({0}), frozenset({1})
ANY = NEGATIVE | ZERO | POSITIVE

_HIGHEST_POWER_OF_EXP = 64


class Span(NamedTuple):
    """low < variable < high. An end is a function of the earlier variables, or None if infinite."""

    variable: int
    low: Quotient | None
    high: Quotient | None


# An open set that is not empty. With no span it is one point.
Cell: TypeAlias = tuple[Span, ...]


class GuardError(RefusedError):
    """A divisor, or the argument of log or √, was not proved to keep one sign."""

    def __init__(self, culprit: Quotient) -> None:
        super().__init__("a divisor, or the argument of a log or a root, may be 0")
        self.culprit = culprit


class Calculus(Algebra, ABC):
    def __init__(self, variables: int, deadline: float) -> None:
        super().__init__(variables, deadline)
        self._derivatives: dict[tuple[int, int], Quotient] = {}

    @abstractmethod
    def signs(self, f: Quotient, cell: Cell) -> Signs:
        """A set that holds every sign that f takes on the cell."""

    def strict_sign(self, f: Quotient, cell: Cell) -> int:
        signs = self.signs(f, cell)
        if signs not in (POSITIVE, NEGATIVE):
            raise GuardError(f)
        return min(signs)

    def divide(self, above: Quotient, below: Quotient, cell: Cell) -> Quotient:
        self.strict_sign(below, cell)  # Before anything cancels.
        return above / below

    def apply(self, kind: str, u: Quotient, cell: Cell) -> Quotient:
        """The function that an atom of this kind stands for, at u."""
        if kind == "exp":
            return self.exp(u)
        if kind == "log":
            return self.log(u, cell)
        if kind == "sqrt":
            return self.sqrt(u, cell)
        if kind == "erfc":
            return self.of(1) if u.is_zero() else self.atom("erfc", u)
        need(kind == "pi", "a function is unknown")
        return self.atom("pi", self.of(0))

    def sqrt(self, u: Quotient, cell: Cell) -> Quotient:
        if u.is_zero():
            return u
        root = self.of(1)
        for factor, exponent in self._positive_factors(u, cell):
            root *= self._half_power(factor, exponent)
        return root

    def _half_power(self, positive: Quotient, exponent: int) -> Quotient:
        whole = positive ** (exponent // 2)
        return whole * self.atom("sqrt", positive) if exponent % 2 else whole

    def log(self, u: Quotient, cell: Cell) -> Quotient:
        total = self.of(0)
        for factor, exponent in self._positive_factors(u, cell):
            total += self.of(exponent) * self._log_of_factor(factor, cell)
        return total

    def _positive_factors(self, u: Quotient, cell: Cell) -> Iterator[tuple[Quotient, int]]:
        """u as a product of powers of integers above 1, and of polynomials proved positive."""
        need(self.strict_sign(u, cell) == 1, "it takes the log or a root of a negative number")
        for polynomial, side in ((u.numerator, 1), (u.denominator, -1)):
            content, factors = self.factor(polynomial)
            for whole, way in ((abs(content.p), side), (content.q, -side)):
                for base, exponent in whole.factor_smooth(15):  # Large factors may stay joined.
                    yield self.of(base), way * int(exponent)
            for factor, exponent in factors:
                sign = self.strict_sign(self.of(factor), cell)
                yield self.of(sign * factor), side * int(exponent)

    def _log_of_factor(self, factor: Quotient, cell: Cell) -> Quotient:
        atom = self.lone_atom(factor.numerator)
        if atom and atom.kind == "exp":
            return atom.argument
        if atom and atom.kind == "sqrt":
            return self.log(atom.argument, cell) / self.of(2)
        if factor.rational() is None and not self.variables(factor):
            return self._log_of_constant(factor)
        return self.atom("log", factor)

    def _log_of_constant(self, c: Quotient) -> Quotient:
        """If cʲ = r vᵏ for a rational r and a known log v, then log c = (log r + k log v) / j."""
        for index, atom in enumerate(self.atoms):
            if atom.kind != "log" or atom.variables:
                continue
            for j, k in ((j, k) for j in (1, 2, 3) for k in (1, -1, 2, -2, 3, -3)):
                ratio = c**j / atom.argument**k
                if ratio.rational() is not None:
                    return (self.log(ratio, ()) + self.of(k) * self.symbol(index)) / self.of(j)
        return self.atom("log", c)

    def exp(self, u: Quotient) -> Quotient:
        """The exponential of a polynomial is the product of those of its terms."""
        if not u.denominator.is_one():
            return self._power_of_known_exp(u)
        product = self.of(1)
        for coefficient, powers in self.terms(u.numerator):
            monomial = self.monomial(powers)
            atom = self.lone_atom(monomial)
            if atom and atom.kind == "log" and coefficient.q <= 2 and abs(coefficient) <= 100:
                product *= self._half_power(atom.argument, int((2 * coefficient).p))
            else:
                product *= self._power_of_known_exp(self.of(coefficient * monomial))
        return product

    def _power_of_known_exp(self, u: Quotient) -> Quotient:
        """exp(k v) = (exp v)ᵏ, for a whole k."""
        for index, (kind, v, _) in enumerate(self.atoms):
            if kind == "exp" and u.denominator == v.denominator and not v.is_zero():
                k = u.numerator.leading_coefficient() / v.numerator.leading_coefficient()
                if k.q == 1 and abs(k) <= _HIGHEST_POWER_OF_EXP and u.numerator == k * v.numerator:
                    return self.symbol(index) ** int(k.p)
        return self.atom("exp", u)

    def substitute(self, f: Quotient, values: Mapping[int, Quotient], cell: Cell) -> Quotient:
        """Give variables values, and build f afresh on the cell, with every guard proved again.

        If that succeeds, each operation in f is continuous there, so the result is f's limit.
        """
        built = {span.variable: self.symbol(span.variable) for span in cell} | dict(values)

        def of_atom(index: int) -> Quotient:
            if index not in built:
                kind, argument, _ = self.atoms[index]
                need(kind != "variable", "a variable is used outside its scope")
                built[index] = self.apply(kind, of_quotient(argument), cell)
            return built[index]

        def of_polynomial(polynomial: Polynomial) -> Quotient:
            total = self.of(0)
            for coefficient, powers in self.terms(polynomial):
                term = self.of(coefficient)
                for index, exponent in powers:
                    term *= of_atom(index) ** exponent
                total += term
            return total

        def of_quotient(u: Quotient) -> Quotient:
            return self.divide(of_polynomial(u.numerator), of_polynomial(u.denominator), cell)

        return of_quotient(f)

    def derivative(self, f: Quotient, variable: int) -> Quotient:
        above, below = self.of(0), self.of(0)
        for index in self.atoms_of(f):
            if variable in self.atoms[index].variables:
                if (index, variable) not in self._derivatives:
                    self._derivatives[index, variable] = self._derivative_of_atom(index, variable)
                inner = self._derivatives[index, variable]
                above += self.partial(f.numerator, index) * inner
                below += self.partial(f.denominator, index) * inner
        return (above - f * below) / self.of(f.denominator)

    def _derivative_of_atom(self, index: int, variable: int) -> Quotient:
        kind, u, _ = self.atoms[index]
        if kind == "variable":
            return self.of(1)
        inner = self.derivative(u, variable)
        if kind == "exp":
            return inner * self.symbol(index)
        if kind == "log":
            return inner / u
        if kind == "sqrt":
            return inner / (self.of(2) * self.symbol(index))
        root_of_pi = self.atom("sqrt", self.atom("pi", self.of(0)))
        return inner * self.of(-2) * self.exp(-u * u) / root_of_pi  # erfc

    def require_order(self, low: Quotient | None, high: Quotient | None, cell: Cell) -> None:
        if low is not None and high is not None:
            need(self.signs(high - low, cell) == POSITIVE, "the ends of a range are out of order")

    def halves(self, cell: Cell, position: int, cut: Quotient) -> tuple[Cell, Cell]:
        """The cells on each side of `cut`, a function of the variables before `position`."""
        before, (variable, low, high), after = cell[:position], cell[position], cell[position + 1 :]
        self.require_order(low, cut, before)
        self.require_order(cut, high, before)
        below, above = Span(variable, low, cut), Span(variable, cut, high)
        return (*before, below, *after), (*before, above, *after)

    def carried(self, start: Cell, later: Cell, values: Mapping[int, Quotient]) -> Cell:
        """`start`, followed by the spans `later` with `values` put into their ends."""
        for variable, *ends in later:
            low, high = (end and self.substitute(end, values, start) for end in ends)
            start = (*start, Span(variable, low, high))
        return start
