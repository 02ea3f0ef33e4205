"""Formulas as a graph, tidied as they are built so that a person can read them.

Each rewrite keeps the value at every point of the domain, be it a number, infinite or undefined.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.prove.checker.formulas import LEAVES, MOST_NODES

TOO_LONG = "its formulas are too long"
_MOST_TERMS = 50_000
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg}
_COMPARISONS = {"less": operator.lt, "at_most": operator.le, "equal": operator.eq}
# These give a finite number whenever their operands do.
_TOTAL = {*_ARITHMETIC, *LEAVES, "pi", "exp", "erfc", "cosh", "sinh", "tanh"}


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    operation: str
    operands: tuple["Term", ...]
    datum: Any  # The value of a number, or the place of a variable.
    is_finite: bool  # Known to be a finite number everywhere.

    @property
    def value(self) -> Fraction | None:
        return self.datum if self.operation == "number" else None


class Reach(NamedTuple):
    """Where a variable lies. Each end is a fraction or infinite."""

    low: Fraction | float
    high: Fraction | float
    has_low: bool
    has_high: bool


class Terms:
    """Builds terms. Equal ones are one object."""

    def __init__(self) -> None:
        self._known: dict[Any, Term] = {}
        self._rewritten: dict[tuple[Term, bool], dict[Term, Term]] = {}
        self.reaches: dict[Term, Reach] = {}

    def leaf(self, operation: str, datum: Any = None) -> Term:
        return self._term(operation, (), datum)

    def number(self, value: Fraction | int) -> Term:
        if max(value.numerator.bit_length(), value.denominator.bit_length()) > 6000:
            raise UndecidableError("a constant has too many digits")
        return self.leaf("number", Fraction(value))

    def truth(self, value: bool) -> Term:
        return self.leaf("true" if value else "false")

    def __call__(self, operation: str, *given: Term | Fraction | int) -> Term:
        operands = tuple(x if isinstance(x, Term) else self.number(x) for x in given)
        if operation == "where":
            return self._where(*operands)
        if operation in _COMPARISONS:
            simpler = self._comparison(operation, *operands)
        elif operation in ("and", "or", "not"):
            simpler = self._logic(operation, *operands)
        else:
            simpler = self._arithmetic(operation, operands)
        return simpler or self._term(operation, operands)

    def _term(self, operation: str, operands: tuple[Term, ...], datum: Any = None) -> Term:
        key = (operation, operands, datum)
        if key not in self._known:
            if len(self._known) >= _MOST_TERMS:
                raise UndecidableError(TOO_LONG)
            if operation == "where":
                finite = operands[1].is_finite and operands[2].is_finite
            elif operation == "pow":
                power = operands[1].value
                whole = power is not None and power >= 0 and power.denominator == 1
                finite = operands[0].is_finite and whole
            elif operation == "div":
                finite = operands[0].is_finite and bool(operands[1].value)
            else:
                finite = operation in _TOTAL and all(x.is_finite for x in operands)
            self._known[key] = Term(operation, operands, datum, finite)
        return self._known[key]

    def _arithmetic(self, operation: str, operands: tuple[Term, ...]) -> Term | None:
        values: list[Any] = [x.value for x in operands]
        if operation in _ARITHMETIC and None not in values:
            compute: Any = _ARITHMETIC[operation]
            return self.number(compute(*values))
        if operation == "neg" and operands[0].operation == "neg":
            return operands[0].operands[0]
        if len(operands) != 2:
            return None
        (a, b), (x, y) = operands, values
        if operation == "div" and x is not None and y:
            return self.number(x / y)
        if operation == "pow" and x and y is not None and y.denominator == 1 and abs(y) <= 64:
            return self.number(x**y)
        if (operation, y) in (("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("pow", 1)):
            return a
        if (operation, x) in (("add", 0), ("mul", 1)):
            return b
        if (operation, x) in (("sub", 0), ("mul", -1)):
            return self("neg", b)
        if operation == "add" and b.operation == "neg":
            return self("sub", a, b.operands[0])
        if operation == "mul" and 0 in values and a.is_finite and b.is_finite:
            return self.number(0)
        return None

    def _comparison(self, operation: str, a: Term, b: Term) -> Term | None:
        """Settle what the domain alone settles, such as our own checks on arguments."""
        if a is b and a.is_finite:
            return self.truth(operation != "less")
        left, right = self._reach(a), self._reach(b)
        if left is None or right is None:
            return None
        signs = {0} if _touch(left, right) else set()  # Those that right − left may have.
        signs |= {1} if left.low < right.high else set()
        signs |= {-1} if right.low < left.high else set()
        truths = {_COMPARISONS[operation](0, sign) for sign in signs}
        return self.truth(truths.pop()) if len(truths) == 1 else None

    def _reach(self, term: Term) -> Reach | None:
        value: Fraction | float | None = term.value
        if term.operation == "inf":
            value = math.inf
        elif term.operation == "neg" and term.operands[0].operation == "inf":
            value = -math.inf
        if value is not None:
            return Reach(value, value, True, True)
        anywhere = Reach(-math.inf, math.inf, False, False) if term.is_finite else None
        return self.reaches.get(term, anywhere)

    def _logic(self, operation: str, a: Term, b: Any = None) -> Term | None:
        true, false = self.truth(True), self.truth(False)
        if operation == "not":
            return a.operands[0] if a.operation == "not" else {true: false, false: true}.get(a)
        deciding, neutral = (false, true) if operation == "and" else (true, false)
        if deciding in (a, b):
            return deciding
        if b is neutral or a is b:
            return a
        return b if a is neutral else None

    def _where(self, condition: Term, chosen: Term, other: Term) -> Term:
        if condition.operation in ("true", "false"):
            return chosen if condition.operation == "true" else other
        if condition.operation == "not":
            return self._where(condition.operands[0], other, chosen)
        chosen = self._assuming(chosen, condition, True)
        other = self._assuming(other, condition, False)
        return chosen if chosen is other else self._term("where", (condition, chosen, other))

    def _assuming(self, term: Term, condition: Term, truth: bool) -> Term:
        """A branch, rewritten with what is known wherever it is live."""
        if (condition, truth) not in self._rewritten:
            self._rewritten[condition, truth] = self._consequences(condition, truth)
        rewritten = self._rewritten[condition, truth]
        for old in _in_order([term], done=rewritten):
            operands = tuple(rewritten[x] for x in old.operands)
            rewritten[old] = old if operands == old.operands else self(old.operation, *operands)
        return rewritten[term]

    def _consequences(self, condition: Term, truth: bool) -> dict[Term, Term]:
        known = {condition: self.truth(truth)}
        if condition.operation == "not":
            known |= self._consequences(condition.operands[0], not truth)
        if condition.operation == ("and" if truth else "or"):
            for operand in condition.operands:
                known |= self._consequences(operand, truth)
        if condition.operation == "equal" and truth and condition.operands[1].value is not None:
            known[condition.operands[0]] = condition.operands[1]
        return known


def _touch(a: Reach, b: Reach) -> bool:
    """Whether two ranges share a point."""
    return all(
        x.low < y.high or (x.low == y.high and x.has_low and y.has_high)
        for x, y in ((a, b), (b, a))
    )


def _in_order(roots: Sequence[Term], done: Any = ()) -> list[Term]:
    """The roots and all that they use, each after its operands, but for what is `done`."""
    listed: dict[Term, None] = {}
    waiting = list(reversed(roots))
    while waiting:
        term = waiting.pop()
        if term in listed or term in done:
            continue
        if missing := [x for x in term.operands if x not in listed and x not in done]:
            waiting += [term, *reversed(missing)]
        else:
            listed[term] = None
    return list(listed)


def as_nodes(roots: Sequence[Term]) -> tuple[list[list[Any]], list[int]]:
    """The nodes of a certificate, and the place of each root among them."""
    places = {term: place for place, term in enumerate(_in_order(roots))}
    if len(places) > MOST_NODES:
        raise UndecidableError(TOO_LONG)
    nodes = []
    for term in places:
        if term.operation in LEAVES:
            nodes.append(
                [term.operation, term.datum if term.operation == "variable" else str(term.datum)]
            )
        else:
            nodes.append([term.operation, *(places[x] for x in term.operands)])
    return nodes, [places[root] for root in roots]
