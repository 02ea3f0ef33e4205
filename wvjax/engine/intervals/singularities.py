"""Rewrite 0 × ∞ and 0/0, whose limits plain intervals cannot see however small the box."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction

from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node, ancestry

_MOST_FACTORS = 8
_LARGEST_QUOTIENT = 80  # In nodes. Each derivative is a few times as large as the last.
_HIGHEST_ORDER = 5
_MORE_TERMS = 3
_LIKELY_ZEROS = (0, 1, 0.5, -1)


def relative_entropy(graph: Graph, p: Node, q: Node) -> Node:
    """rel_entr(p, q) for real p and q, as a deviance plus p − q.

    A deviance is never negative, and the linear terms cancel in a divergence, so that is seen to
    be at least 0.
    """
    difference = graph.subtract(p, q)
    deviance = graph.make("deviance", p, q, graph.make("square", difference))
    return graph.make("add", deviance, difference)


def _factored(x: Node) -> tuple[int, list[Node]]:
    """A sign and a few nodes, whose product is x."""
    found: list[Node] = []
    sign, waiting = 1, [x]
    while waiting:
        node = waiting.pop()
        if node.operation == "negate":
            sign = -sign
            waiting += node.inputs
        elif len(found) + len(waiting) >= _MOST_FACTORS:
            found.append(node)
        elif node.operation in ("multiply", "quotient", "square"):
            parts = {"quotient": node.inputs[:1], "square": node.inputs * 2}
            waiting += parts.get(node.operation, node.inputs)
        else:
            found.append(node)
    return sign, found


def with_x_log_x(graph: Graph, product: Node) -> Node:
    """A product in which some x, that comes near 0, is joined with a logarithm that holds x."""
    sign, factors = _factored(product)
    for i, logarithm in enumerate(factors):
        if logarithm.operation not in ("log", "log1p"):
            continue
        (argument,) = logarithm.inputs
        if argument.operation == "tighter":
            argument = argument.inputs[0]
        if logarithm.operation == "log1p":
            argument = graph.make("add", graph.constant(1), argument)
        for j, x in enumerate(factors):
            near_zero = j != i and x.facts.low <= 0 <= x.facts.high
            if near_zero and (joined := _x_log(graph, x, argument)):
                rest = [factor for k, factor in enumerate(factors) if k not in (i, j)]
                return graph.product(graph.constant(sign), *rest, joined)
    return product


def _x_log(graph: Graph, x: Node, y: Node) -> Node | None:
    """x log y, if y is a power of x times positive numbers."""
    if x.operation == "sqrt" and x.inputs[0] is y:
        return graph.product(graph.constant(2), graph.make("x_log_x", x))
    first, second = graph.sum_of(x), graph.sum_of(y)
    if first.terms and second.terms:
        ratio = first.terms[0][1] / second.terms[0][1]
        if second.scaled(ratio) == first:
            return graph.product(graph.fraction(ratio), graph.make("x_log_x", y))
    sign, factors = _factored(y)
    powers = {x: 1, graph.make("reciprocal", x): -1}
    rest = [factor for factor in factors if factor not in powers and factor.value != 1]
    power = sum(powers.get(factor, 0) for factor in factors)
    are_positive = all(z.facts.positive and z.facts.ordinary for z in rest)
    if not (sign == 1 and power and are_positive and x.facts.low >= 0 and x.facts.finite):
        return None
    is_ratio = power == 1 and [z.operation for z in rest] == ["reciprocal"]
    if is_ratio and x.facts.positive and x.facts.defined and rest[0].inputs[0].facts.ordinary:
        return relative_entropy(graph, x, rest[0].inputs[0])
    own = graph.product(graph.constant(power), graph.make("x_log_x", x))
    return graph.make("add", own, graph.product(x, graph.make("log", graph.product(*rest))))


def without_common_zero(graph: Graph, quotient: Node) -> Node:
    """A quotient, joined by a second form of it if both its terms are exactly 0 at some x = a.

    Each term is expanded about a by Taylor's theorem, and the common power of x − a is cancelled.
    The remainder is enclosed on the whole way from a to x, and is NaN unless the term is smooth
    there. At a itself the quotient is still NaN.
    """
    known = quotient.inputs[2].facts
    if not known.low <= 0 <= known.high or len(ancestry([quotient])) > _LARGEST_QUOTIENT:
        return quotient
    # What was assumed at x need not hold on the way there.
    numerator, denominator = (graph.rebuild(term, _unrestricted) for term in quotient.inputs[1:])
    for x, a in _likely_zeros(graph, denominator):
        if any(graph.substitute(term, {x: a}).value != 0 for term in (denominator, numerator)):
            continue
        top, bottom = (_Expansion(graph, term, x, a) for term in (numerator, denominator))
        order = 0
        while order < _HIGHEST_ORDER and bottom.vanishes(order) and top.vanishes(order):
            order += 1
        if order and (above := top.divided(order)) and (below := bottom.divided(order)):
            near = graph.product(above, graph.make("reciprocal", below))
            if not (known.nonzero and known.defined):
                pole = graph.make("reciprocal", graph.subtract(x, a))
                near = graph.make("add", near, graph.product(graph.constant(0), pole))
            return graph.make("tighter", quotient, near)
    return quotient


def _unrestricted(_: Node, node: Node) -> Node:
    return node.inputs[0] if node.operation == "restricted" else node


def _likely_zeros(graph: Graph, denominator: Node) -> Iterator[tuple[Node, Node]]:
    variables = [node for node in ancestry([denominator]) if node.operation == "variable"]
    for i, x in enumerate(variables[:4]):
        low, high = x.facts[:2]
        for value in dict.fromkeys((*_LIKELY_ZEROS, low, high)):
            if low <= value <= high and math.isfinite(value):
                yield x, graph.constant(value)
        yield from ((x, other) for other in variables[:i])


class _Expansion:
    """The derivatives of a term in x. They are functions of `way`, a point between a and x."""

    def __init__(self, graph: Graph, term: Node, x: Node, a: Node) -> None:
        # Each term has its own point, or the graph would take the two for one number.
        way = graph.make("between", a, x, graph.uncertain(0, 1))
        self._graph, self._x, self._a, self._way = graph, x, a, way
        self._derivatives: list[Node | None] = [graph.substitute(term, {x: way})]

    def vanishes(self, order: int) -> bool:
        coefficient = self._at_start(order)
        return coefficient is not None and coefficient.value == 0

    def divided(self, order: int) -> Node | None:
        """The term over (x − a) to this power, if it can be differentiated."""
        graph, last = self._graph, order + _MORE_TERMS
        step, total = graph.subtract(self._x, self._a), graph.constant(0)
        for k in range(last, order - 1, -1):
            if (derivative := self._derivative(k) if k == last else self._at_start(k)) is None:
                return None
            coefficient = graph.product(graph.fraction(Fraction(1, math.factorial(k))), derivative)
            total = graph.make("add", graph.product(total, step), coefficient)
        return total

    def _at_start(self, order: int) -> Node | None:
        derivative = self._derivative(order)
        return derivative and self._graph.substitute(derivative, {self._way: self._a})

    def _derivative(self, order: int) -> Node | None:
        while len(self._derivatives) <= order:
            last = self._derivatives[-1]
            is_small = last is not None and len(ancestry([last])) < 8 * _LARGEST_QUOTIENT
            self._derivatives.append(
                derivative_of(self._graph, last, self._way) if last and is_small else None
            )
        return self._derivatives[order]


def derivative_of(graph: Graph, output: Node, x: Node) -> Node | None:
    """The derivative in x, or None if x passes through an operation that may not be smooth."""
    zero, slopes, outer = graph.constant(0), {x: graph.constant(1)}, _outer_slopes(graph)
    for node in ancestry([output], since=x.number + 1):
        if not any(part in slopes for part in node.inputs):
            continue
        first, last = node.inputs[0], node.inputs[-1]
        if node.operation == "quotient":
            slopes[node] = slopes.get(first, zero)
        elif node.operation == "add":
            slopes[node] = graph.make("add", slopes.get(first, zero), slopes.get(last, zero))
        elif node.operation == "multiply":
            pairs = ((first, last), (last, first))
            terms = [graph.product(slopes[u], v) if u in slopes else zero for u, v in pairs]
            slopes[node] = graph.make("add", *terms)
        elif node.operation in outer:
            slopes[node] = graph.product(outer[node.operation](first, node), slopes[first])
        else:
            return None
    return slopes.get(output, zero)


def _outer_slopes(graph: Graph) -> dict[str, Callable[[Node, Node], Node]]:
    """The derivative of each smooth function, from its argument x and its value y."""
    make, number = graph.make, graph.constant

    def over_one_plus(x: Node) -> Node:
        return make("reciprocal", make("add", number(1), x))

    def bell(x: Node) -> Node:
        scale = graph.uncertain(1.1283791670955123, 1.1283791670955128)  # 2 / √π
        return graph.product(scale, make("exp", make("negate", make("square", x))))

    return {
        "negate": lambda x, y: number(-1),
        "square": lambda x, y: graph.product(number(2), x),
        "reciprocal": lambda x, y: make("negate", make("square", y)),
        "exp": lambda x, y: y,
        "expm1": lambda x, y: make("exp", x),
        "log": lambda x, y: make("reciprocal", x),
        "log1p": lambda x, y: over_one_plus(x),
        "sqrt": lambda x, y: graph.product(number(0.5), make("reciprocal", y)),
        "sin": lambda x, y: make("cos", x),
        "cos": lambda x, y: make("negate", make("sin", x)),
        "tanh": lambda x, y: graph.subtract(number(1), make("square", y)),
        "atan": lambda x, y: over_one_plus(make("square", x)),
        "erf": lambda x, y: bell(x),
        "erfc": lambda x, y: make("negate", bell(x)),
    }
