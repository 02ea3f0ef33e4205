"""Hints: the places where a user expects a claim to be tight. No proof trusts them."""

import inspect
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from wvjax.engine.claims.statements import real_array
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.prove.reading.constants import complaint, guess_spelling, read_float, spelled
from wvjax.engine.prove.reading.interpreter import FormulaWalk
from wvjax.engine.prove.reading.terms import Term, Terms, as_nodes
from wvjax.numerics import exact

_FORMS = "a number, a function of the other variable, or a list or dict of those"


class Hint(NamedTuple):
    """A value for a variable: the last of these nodes, a function of the variables in `uses`."""

    nodes: list[list[Any]]
    uses: list[int]


def read_hints(hints: Any, names: Sequence[str]) -> list[Hint]:
    """`names` are the claim's real variables. A dict gives the hints for each by its name."""
    found = []
    for term in _terms(Terms(), hints, names, names):
        nodes, _ = as_nodes([term])
        if rounded := [float(Fraction(node[1])) for node in nodes if node[0] == "rounded"]:
            raise ValueError(f"in a hint, {complaint(rounded[0])}".replace("the claim", "a lambda"))
        found.append(Hint(nodes, [node[1] for node in nodes if node[0] == "variable"]))
    return found


def _terms(terms: Terms, hint: Any, names: Sequence[str], free: Sequence[str]) -> Iterator[Term]:
    if hasattr(hint, "tolist"):
        hint = hint.tolist()
    if isinstance(hint, Mapping):
        for name, value in hint.items():
            if name not in names:
                raise ValueError(f"hints names {name!r}, but the variables are {', '.join(names)}")
            yield from _terms(terms, value, names, [other for other in names if other != name])
    elif isinstance(hint, list | tuple | set):
        for value in hint:
            yield from _terms(terms, value, names, free)
    elif callable(hint):
        yield from _traced(terms, hint, names, free)
    elif isinstance(hint, numbers.Rational):
        yield terms.number(Fraction(hint))
    elif isinstance(hint, float) and math.isfinite(hint):
        rounded = read_float(terms, abs(hint)).operation == "rounded"
        spelling = guess_spelling(hint) if rounded else None
        yield read_float(terms, hint) if spelling is None else spelled(terms, spelling)
    elif hint is not None:
        raise ValueError(f"hints must be {_FORMS}, not {hint!r:.60}")


def _traced(terms: Terms, hint: Any, names: Sequence[str], free: Sequence[str]) -> Iterator[Term]:
    parameters = inspect.signature(hint).parameters.values()
    wanted = [p.name for p in parameters if p.default is p.empty]
    if len(wanted) > 1 or (wanted and not free):
        raise ValueError(f"hints must be {_FORMS}, but one is a function of {', '.join(wanted)}")
    places = [names.index(name if name in free else free[0]) for name in wanted]
    inputs = [np.array(terms.leaf("variable", place), object) for place in places]
    try:
        with exact(True):
            jaxpr = jax.make_jaxpr(lambda *x: real_array(hint(*x)).astype(float))(
                *(jax.ShapeDtypeStruct((), jnp.float64) for _ in places)
            )
        yield from FormulaWalk(terms, jaxpr).outputs(inputs)[0].flat
    except (UndecidableError, TypeError, ValueError) as problem:
        raise ValueError(f"a hint cannot be read: {str(problem).splitlines()[0]}") from problem
