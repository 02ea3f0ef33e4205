"""The signs of a quotient: factor it, and take a step of the certificate for each hard factor."""

import hashlib
from typing import Any

from . import balls
from .algebra import Polynomial, Quotient, is_list, need
from .calculus import ANY, NEGATIVE, POSITIVE, ZERO, Calculus, Cell, Signs
from .rules import supplied, take_step, times


def address(question: str) -> str:
    """Where a certificate files its step. A collision can only fetch bad advice."""
    return hashlib.sha256(question.encode()).hexdigest()[:12]


class Checker(Calculus):
    """All the state of one check."""

    def __init__(self, variables: int, deadline: float, steps: dict[str, Any]) -> None:
        super().__init__(variables, deadline)
        self.steps = steps
        self.used: set[str] = set()
        self.answers: dict[str, Signs] = {}

    def name_atoms(self, table: Any) -> None:
        """Number the atoms as the search did, since a normal form depends on their order.

        An atom with a variable is so far only a name: it enters an expression when a function
        asks for it, having proved its guard on the cell at hand. A constant can also enter through
        a relation between logarithms, so its guard is proved here.
        """
        need(is_list(table), "the atoms are malformed")
        for entry in table:
            need(is_list(entry, 2), "an atom is malformed")
            kind, argument = entry[0], self.read(entry[1])
            need(kind in ("pi", "exp", "log", "sqrt", "erfc"), "an atom is of an unknown kind")
            need(argument.is_zero() == (kind == "pi"), "an atom is malformed")
            if not self.variables(argument):
                need(supplied(self, entry[1], ()).equals(argument), "an atom is malformed")
                if kind in ("log", "sqrt"):
                    need(self.signs(argument, ()) == POSITIVE, "an atom is not defined")
            self.add_atom(kind, argument)

    def signs(self, f: Quotient, cell: Cell) -> Signs:
        if f.is_zero():
            return ZERO
        product = POSITIVE
        # By the invariant, no factor of the denominator is ever 0.
        for polynomial, possible in ((f.numerator, ANY), (f.denominator, ANY - ZERO)):
            content, factors = self.factor(polynomial)
            product = times(product, POSITIVE if content > 0 else NEGATIVE)
            for factor, exponent in factors:
                signs = self._signs_of_factor(factor, cell) & possible
                product = times(product, frozenset(sign ** int(exponent) for sign in signs))
        need(product, "a set of signs is empty")
        return product

    def _signs_of_factor(self, factor: Polynomial, cell: Cell) -> Signs:
        atom = self.lone_atom(factor)
        if atom and atom.kind == "log":
            return self.signs(atom.argument - self.of(1), cell)
        if atom and atom.kind != "variable":
            return POSITIVE
        f = self.of(factor)
        cell = self.shadow(f, cell)
        if not cell:
            return balls.signs_at(f, {})
        question = f"{factor} on {[tuple(span) for span in cell]}"
        if question not in self.answers:
            self.answers[question] = ANY  # So a circular proof proves nothing.
            self.answers[question] = self.answer(address(question), f, cell)
        return self.answers[question]

    def shadow(self, f: Quotient, cell: Cell) -> Cell:
        """The cell's projection on the variables of f, and those on which their ends depend."""
        needed = set(self.variables(f))
        for variable, *ends in reversed(cell):
            if variable in needed:
                needed.update(*(self.variables(end) for end in ends if end))
        return tuple(span for span in cell if span.variable in needed)

    def answer(self, key: str, f: Quotient, cell: Cell) -> Signs:
        if key not in self.steps:
            return ANY
        self.used.add(key)
        return take_step(self, self.steps[key], f, cell)
