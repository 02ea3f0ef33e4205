"""The shape of a factor: which atoms make it hard, and what dividing it would remove."""

import math
from collections.abc import Collection
from typing import Any, TypeAlias

from wvjax.engine.prove.checker.algebra import Polynomial, Powers, Quotient
from wvjax.engine.prove.checker.calculus import Cell
from wvjax.engine.prove.search.samples import Samples

# Terms with a log or erfc; whether transcendental terms are mixed; algebraic degree; their number.
Score: TypeAlias = tuple[int, bool, int, int]
_SOLVED: Score = (0, False, 0, 0)


def written(f: Quotient) -> list[Any]:
    """A quotient as a certificate holds it."""
    return [
        [[str(c), [list(power) for power in powers]] for c, powers in f.algebra.terms(polynomial)]
        for polynomial in (f.numerator, f.denominator)
    ]


def factors(f: Quotient) -> list[tuple[Quotient, int]]:
    """Those of the numerator and the denominator alike, each with its exponent."""
    if f.is_zero():
        return []
    parts = (f.numerator, f.denominator)
    return [(f.algebra.of(g), int(k)) for part in parts for g, k in f.algebra.factor(part)[1]]


def groups(f: Quotient, atoms: Collection[int]) -> dict[Powers, Polynomial]:
    """The numerator's terms, added up by the powers that they have of these atoms."""
    algebra = f.algebra
    sums: dict[Powers, Polynomial] = {}
    for coefficient, powers in algebra.terms(f.numerator):
        key = tuple(power for power in powers if power[0] in atoms)
        sums[key] = sums.get(key, 0) + coefficient * algebra.monomial(powers)
    return sums


def moving(f: Quotient, variable: int) -> list[int]:
    """The atoms of the numerator that depend on a variable."""
    return [i for i in f.algebra.inside(f.numerator) if variable in f.algebra.atoms[i].variables]


def divisors(f: Quotient, variable: int) -> list[Quotient]:
    """1, and whatever makes a term constant, or a log's factor 1, so that d/dx removes it."""
    algebra, atoms = f.algebra, moving(f, variable)
    found = [algebra.one]
    for chosen in [*([i] for i in atoms), [i for i in atoms if i != variable]]:
        for powers, part in groups(f, chosen).items():
            exps = tuple(power for power in powers if algebra.atoms[power[0]].kind == "exp")
            others = tuple(power for power in powers if power not in exps)
            found += [part / algebra.monomial(others), algebra.monomial(exps)]
    distinct = {}
    for polynomial in {str(polynomial): polynomial for polynomial in found}.values():
        kept = (g**k for g, k in factors(algebra.of(polynomial)) if moving(g, variable))
        divisor = math.prod(kept, start=algebra.of(1))
        if divisor.numerator.is_one() or len(divisor.numerator) < len(f.numerator):
            distinct[repr(divisor)] = divisor
    return list(distinct.values())


class Difficulty:
    def __init__(self, calculus: Any, samples: Samples) -> None:
        self._calculus, self._samples = calculus, samples
        self._singular: dict[tuple[int, str], bool] = {}

    def hard_atoms(self, f: Quotient, cell: Cell) -> list[int]:
        """Those that balls cannot take: singular at an end, or any, on a plane or a half-line."""
        variable, low, high = cell[-1]
        atoms = moving(f, variable)
        if len(cell) > 1 or not (low and high):
            return atoms
        return [i for i in atoms if self._is_singular(i, cell)]

    def _is_singular(self, atom: int, cell: Cell) -> bool:
        key = (atom, repr(cell))
        if key not in self._singular:
            variable, *ends = cell[-1]
            f = self._calculus.symbol(atom)
            both = (f, self._calculus.derivative(f, variable))
            seen = [self._samples.signs_along(g, cell, end) for g in both for end in ends]
            self._singular[key] = None in seen
        return self._singular[key]

    def score(self, f: Quotient, cell: Cell) -> Score:
        """That of the hardest factor whose sign matters. A step should lower it."""
        odd = [g for g, k in factors(self._calculus.of(f.numerator)) if k % 2]
        return max((self._score_of_factor(g, cell) for g in odd), default=_SOLVED)

    def _score_of_factor(self, f: Quotient, cell: Cell) -> Score:
        if len(f.numerator) == 1:
            return _SOLVED
        kinds = {i: self._calculus.atoms[i].kind for i in self.hard_atoms(f, cell)}
        algebraic = {i for i, kind in kinds.items() if kind in ("variable", "sqrt")}
        degree = max(
            sum(k if kinds[i] == "sqrt" else 2 * k for i, k in powers)
            for powers in groups(f, algebraic)
        )
        monomials = groups(f, set(kinds) - algebraic)
        with_logs = sum(any(kinds[i] != "exp" for i, _ in powers) for powers in monomials)
        return with_logs, len(monomials) > 1, degree, len(monomials)
