"""A claim as the goals that the checker proves: one for each case, part and entry."""

import math
import numbers
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from wvjax.engine.claims.cases import Case, split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Each, Integer, Real
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.claims.statements import Sides
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.prove.checker.certificate import MOST_VARIABLES
from wvjax.engine.prove.checker.cover import Goal, Variable
from wvjax.engine.prove.reading.constants import complaint, read_float
from wvjax.engine.prove.reading.interpreter import FormulaWalk
from wvjax.engine.prove.reading.terms import Reach, Term, Terms, as_nodes
from wvjax.engine.verdicts import describe
from wvjax.text import visible

_MOST_GOALS = 1000


class Reading(NamedTuple):
    """A goal, and where in the claim it comes from."""

    goal: Goal
    part: str
    case: Case
    has_derivative: bool


def require_closed_form(claim: Claim) -> list[str]:
    """The names of the real variables, unless the domains alone put the claim out of reach."""
    for name, domain in claim.domains.items():
        if isinstance(domain, Integer):
            raise UndecidableError(
                f"{name} is an Integer, and proofs take real variables: use Real, or Each"
            )
        if not isinstance(domain, Real | Each):
            raise UndecidableError(f"{name} is a vector, and proofs take one or two real variables")
    names = [name for name, domain in claim.domains.items() if isinstance(domain, Real)]
    if len(names) > MOST_VARIABLES:
        raise UndecidableError(f"it has {len(names)} variables, and proofs take one or two")
    return names


def read_claim(claim: Claim) -> list[Reading]:
    readings: list[Reading] = []
    for case in split_into_cases(claim.domains):
        for reading in _read_case(claim, case):
            readings.append(reading)
            if len(readings) > _MOST_GOALS:
                raise UndecidableError(f"it states more than {_MOST_GOALS:,} inequalities")
    return readings


def _read_case(claim: Claim, case: Case) -> Iterator[Reading]:
    terms, trace = Terms(), exact_trace(claim, case)
    row = np.array([terms.leaf("variable", i) for i in range(case.dimension)], object)
    ends, closed = [], []
    for symbol, variable in zip(row, case.variables, strict=True):
        domain: Any = variable.element
        low, high = (_end(terms, variable.name, end) for end in (domain.lo, domain.hi))
        has_low = math.isfinite(domain.lo) and domain.open not in ("lower", "both")
        has_high = math.isfinite(domain.hi) and domain.open not in ("upper", "both")
        terms.reaches[symbol] = Reach(
            -math.inf if low.value is None else low.value,
            math.inf if high.value is None else high.value,
            has_low and low.value is not None,
            has_high and high.value is not None,
        )
        ends += [low, high]
        closed.append((has_low, has_high))
    walk = FormulaWalk(terms, trace.jaxpr)
    for part, sides in trace.parts(walk.outputs([row])).items():
        for entry in range(len(sides.lhs)):
            relation, *roots = _relation(terms, sides, entry)
            nodes, (given, left, right, *places) = as_nodes([sides.given[entry], *roots, *ends])
            variables = [
                Variable(variable.name, places[2 * i], places[2 * i + 1], *closed[i])
                for i, variable in enumerate(case.variables)
            ]
            label = _label(part, entry if len(sides.lhs) > 1 else None, case)
            goal = Goal(label, variables, nodes, given, left, relation, right)
            yield Reading(goal, part, case, walk.has_derivative)


def _end(terms: Terms, name: str, end: Any) -> Term:
    if isinstance(end, numbers.Rational):
        return terms.number(Fraction(int(end.numerator), int(end.denominator)))
    if read_float(terms, abs(float(end))).operation == "rounded":
        raise UndecidableError(
            f"in the range of {name}, {complaint(float(end))}. To end a range at such a number, "
            "take a wider range and put the end in given="
        )
    return read_float(terms, float(end))


def _relation(terms: Terms, sides: Sides, entry: int) -> tuple[str, Term, Term]:
    left, right = sides.lhs[entry], sides.rhs[entry]
    if sides.within is None:
        return "<=", left, right
    if sides.within[entry].value == 0:
        return "=", left, right
    gap = terms("sub", left, right)
    return "<=", terms("where", terms("less", gap, 0), terms("neg", gap), gap), sides.within[entry]


def _label(part: str, entry: int | None, case: Case) -> str:
    words = [part, "" if entry is None else f"entry {entry}"]
    words.append(describe(dict(case.static), exactly=True) if case.static else "")
    return visible(", ".join(filter(None, words)))[:200]
