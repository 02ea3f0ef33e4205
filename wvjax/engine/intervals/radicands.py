"""Show exactly that the argument of a root or a logarithm is at least 0, though it touches 0.

Boxes cannot: beside such a point their rounding always leaves room for a negative value.
"""

import functools
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from wvjax.engine.intervals import facts
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node, ancestry

_POLYNOMIAL: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "negate": operator.neg,
    "square": lambda x: x * x,
}
_MOST_NODES = 120
_MOST_TERMS = 64
_HIGHEST_DEGREE = 24


def with_known_sign(graph: Graph, x: Node) -> Node:
    """The same value as x, in a form that keeps clear of negative numbers if one is found."""
    if x.facts.low >= 0 or x.operation == "constant":
        return x
    if _below_by_tangents(graph, x).facts.low >= 0:
        return graph.restrict(x, facts.closed(0, facts.INF))
    factored = _factored(graph, x)
    if factored is None:
        return x
    if factored.facts.low >= 0:
        return graph.restrict(x, factored.facts)
    return graph.make("tighter", x, factored)


def _below_by_tangents(graph: Graph, x: Node) -> Node:
    """A lower bound on a sum, in which each convex term is replaced by its tangent at 0 or 1."""
    total, one = graph.sum_of(x), graph.constant(1)
    bound = graph.fraction(total.constant)
    for term, weight in total.terms:
        line = term
        if term.inputs and (u := term.inputs[0]).facts.ordinary:
            odd = ("sin", "tanh", "atan") if u.facts.low >= 0 else ()
            if term.operation in (("expm1",) if weight > 0 else ("log1p", *odd)):
                line = u
            elif term.operation == ("x_log_x" if weight > 0 else "log"):
                line = graph.subtract(u, one)
            elif term.operation == "exp" and weight > 0:
                line = graph.make("add", u, one)
        bound = graph.make("add", bound, graph.product(graph.fraction(weight), line))
    return bound if bound.facts.defined else x


def _factored(graph: Graph, x: Node) -> Node | None:
    """x as a product, if it is a polynomial with exact coefficients that splits."""
    nodes = ancestry([x])
    if x.operation != "add" or len(nodes) > _MOST_NODES:
        return None
    atoms = [node for node in nodes if node.operation not in _POLYNOMIAL and node.value is None]
    ring = fmpq_mpoly_ctx.get(("x", max(1, len(atoms))), "lex")
    polynomials: dict[Node, Any] = dict(zip(atoms, ring.gens(), strict=False))
    for node in nodes:
        if not node.facts.ordinary:
            return None
        if node.value is not None:
            polynomials[node] = ring.constant(fmpq(*node.value.as_integer_ratio()))
        elif node not in polynomials:
            made = _POLYNOMIAL[node.operation](*(polynomials[part] for part in node.inputs))
            if len(made) > _MOST_TERMS or made.total_degree() > _HIGHEST_DEGREE:
                return None
            polynomials[node] = made
    content, factors = polynomials[x].factor()
    if sum(power for _, power in factors) == 1:
        return None
    powers = (graph.power(_node_of(graph, factor, atoms), int(n)) for factor, n in factors)
    return graph.product(_number(graph, content), *powers)


def _node_of(graph: Graph, polynomial: Any, atoms: list[Node]) -> Node:
    terms = (
        graph.product(_number(graph, weight), *map(graph.power, atoms, map(int, exponents)))
        for exponents, weight in polynomial.terms()
    )
    return functools.reduce(functools.partial(graph.make, "add"), terms)


def _number(graph: Graph, x: Any) -> Node:
    return graph.fraction(Fraction(int(x.p), int(x.q)))
