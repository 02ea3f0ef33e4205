"""A claim as a graph of operations on scalars, in which equal expressions are one node."""

import functools
import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from wvjax.engine.intervals import facts
from wvjax.engine.intervals.facts import Facts
from wvjax.engine.intervals.nodes import Node, Sum, ancestry
from wvjax.engine.intervals.ranges import TINY
from wvjax.engine.jaxprs.walk import UndecidableError

_MOST_STEPS = 300_000
# A longer sum is taken as a whole, or adding n terms would take n² steps.
_MOST_TERMS = 12


class Graph:
    """Makes nodes. Every shortcut here holds for infinite values too, and hides no NaN."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._sums: dict[Node, Sum] = {}
        self._with_sum: dict[Sum, Node] = {}
        self._steps = 0
        self._shortcuts: dict[str, Callable[..., Node | None]] = {
            "negate": self._negate,
            "add": self._add,
            "multiply": self._multiply,
            "square": functools.partial(self._even, "square"),
            "absolute": functools.partial(self._even, "absolute"),
            "quotient": self._quotient,
            "maximum": self._maximum,
            "restricted": self._restricted,
            "whole": self._whole,
            "floor": lambda x: x if self.is_whole(x) else None,
            "less": self._less,
            "unequal": self._unequal,
            "below_itself": lambda x: self.constant(0) if x.facts.defined else None,
            "opposite": self._opposite,
            "both": self._both,
            "select": self._select,
        }

    def variable(self, column: int, known: Facts, *, is_whole: bool = False) -> Node:
        return self._leaf(("variable", column, known), "variable", (column, is_whole), known)

    def is_whole(self, x: Node) -> bool:
        return x.operation in ("floor", "whole") or (x.operation == "variable" and bool(x.data[1]))

    def constant(self, value: float) -> Node:
        value = float(value) + 0.0
        return self._leaf((value,), "constant", (value, value), facts.closed(value, value))

    def uncertain(self, low: float, high: float) -> Node:
        """A constant between these ends. Two with the same ends need not be equal."""
        if low == high:
            return self.constant(low)
        return self._leaf((object(),), "constant", (low, high), facts.closed(low, high))

    def fraction(self, value: Fraction) -> Node:
        if Sum((), value).in_floats:
            return self.constant(float(value))
        ends = facts.rounded_down(value), -facts.rounded_down(-value)
        return self._leaf(("fraction", value), "constant", ends, facts.closed(*ends))

    def restrict(self, x: Node, known: Facts) -> Node:
        """x, for use only where these facts hold of it."""
        return self.make("restricted", x, self._leaf((known,), "constant", known[:2], known))

    def make(self, operation: str, *inputs: Node) -> Node:
        shortcut = self._shortcuts.get(operation)
        return (shortcut and shortcut(*inputs)) or self._node(operation, inputs)

    def subtract(self, a: Node, b: Node) -> Node:
        return self.make("add", a, self.make("negate", b))

    def product(self, *factors: Node) -> Node:
        return functools.reduce(functools.partial(self.make, "multiply"), factors, self.constant(1))

    def power(self, x: Node, exponent: int) -> Node:
        if exponent < 0:
            return self.make("reciprocal", self.power(x, -exponent))
        if exponent <= 1:
            return x if exponent else self.constant(1)
        square = self.make("square", self.power(x, exponent // 2))
        return self.make("multiply", square, x) if exponent % 2 else square

    def sum_of(self, x: Node) -> Sum:
        if x.value is not None and math.isfinite(x.value):
            return Sum((), Fraction(x.value))
        return self._sums.get(x) or Sum(((x, Fraction(1)),))

    def rebuild(self, output: Node, change: Callable[[Node, Node], Node], since: int = 0) -> Node:
        """Remake each node from its new inputs, and put `change(old, remade)` in its place."""
        new: dict[Node, Node] = {}
        for node in ancestry([output], since):
            self._spend()
            inputs = tuple(new.get(x, x) for x in node.inputs)
            remade = node if inputs == node.inputs else self.make(node.operation, *inputs)
            new[node] = change(node, remade)
        return new.get(output, output)

    def substitute(self, output: Node, values: Mapping[Node, Node]) -> Node:
        since = min(node.number for node in values)
        return self.rebuild(output, values.get, since)

    def _leaf(
        self, key: tuple[object, ...], operation: str, data: tuple[float, ...], known: Facts
    ) -> Node:
        self._spend()
        if key not in self._nodes:
            self._nodes[key] = Node(len(self._nodes), operation, (), data, known)
        return self._nodes[key]

    def _node(self, operation: str, inputs: tuple[Node, ...]) -> Node:
        self._spend()
        if (key := (operation, inputs)) not in self._nodes:
            known = facts.RULES[operation](*(x.facts for x in inputs))
            if known.defined and known.low == known.high and not 0 < abs(known.low) < TINY:
                return self.constant(known.low)
            self._nodes[key] = Node(len(self._nodes), operation, inputs, (), known)
        return self._nodes[key]

    def _spend(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise UndecidableError("it has too many operations for intervals")

    def _linear(self, total: Sum, operation: str, *inputs: Node) -> Node:
        """The one node for a sum, which is this operation unless it has been met before."""
        if total not in self._with_sum:
            opposite = self._with_sum.get(total.scaled(Fraction(-1)))
            node = self._node(*(("negate", (opposite,)) if opposite else (operation, inputs)))
            self._with_sum[total] = node
            if node.operation != "constant":
                self._sums.setdefault(node, total)
        return self._with_sum[total]

    def _negate(self, x: Node) -> Node | None:
        if x.operation == "negate":
            return x.inputs[0]
        if x.value is not None:
            return self.constant(-x.value)
        return self._linear(self.sum_of(x).scaled(Fraction(-1)), "negate", x)

    def _add(self, a: Node, b: Node) -> Node | None:
        if 0 in (a.value, b.value):
            return b if a.value == 0 else a
        a, b = sorted((a, b), key=lambda node: node.number)
        first, second = self.sum_of(a), self.sum_of(b)
        total, shared = first.plus(second), dict(first.terms).keys() & dict(second.terms).keys()
        if len(total.terms) > _MOST_TERMS or not all(x.facts.ordinary for x in shared):
            return self._node("add", (a, b))
        if (shared or (first.constant and second.constant)) and total.in_floats:
            # Like terms are collected, so that (p − q) + ((1 − p) − (1 − q)) is exactly 0.
            terms = [self.product(self.fraction(weight), x) for x, weight in total.terms]
            terms.append(self.fraction(total.constant))
            return functools.reduce(functools.partial(self.make, "add"), terms)
        if shared or not total.terms:
            return self._node("add", (a, b))
        return self._linear(total, "add", a, b)

    def _multiply(self, a: Node, b: Node) -> Node | None:
        a, b = sorted((a, b), key=lambda node: node.number)
        for factor, other in ((a, b), (b, a)):
            if factor.value in (1, -1):
                return other if factor.value == 1 else self.make("negate", other)
        for factor, other in ((a, b), (b, a)):
            if factor.value and math.isfinite(factor.value) and other.value is None:
                total = self.sum_of(other).scaled(Fraction(factor.value))
                if total.terms[0][1] == 1 and len(total.terms) == 1 and not total.constant:
                    return total.terms[0][0]
                return self._linear(total, "multiply", a, b)
        return self.make("square", a) if a is b else self._node("multiply", (a, b))

    def _even(self, operation: str, x: Node) -> Node | None:
        if operation == "absolute" and x.facts.low >= 0:
            return x
        return self.make(operation, x.inputs[0]) if x.operation == "negate" else None

    def _quotient(self, product: Node, a: Node, b: Node) -> Node | None:
        if a is b and a.facts.ordinary and a.facts.nonzero:
            return self.constant(1)
        is_exact = b.value is not None and abs(math.frexp(b.value)[0]) == 0.5
        return product if is_exact or product.value is not None else None

    def _maximum(self, a: Node, b: Node) -> Node | None:
        for larger, other in ((a, b), (b, a)):
            if other.facts.defined and larger.facts.low >= other.facts.high:
                return larger
        return None

    def _restricted(self, x: Node, bounds: Node) -> Node | None:
        is_idle = bounds.operation == "constant" and facts.meet(x.facts, bounds.facts) == x.facts
        return x if is_idle else None

    def _whole(self, x: Node, limit: Node) -> Node | None:
        # Ranges add and multiply numbers of this size exactly.
        small = max(-x.facts.low, x.facts.high) < min(2**24, limit.facts.low)
        plain = all(term.operation == "variable" for term, _ in self.sum_of(x).terms)
        return x if small and plain else None

    def _less(self, a: Node, b: Node) -> Node | None:
        if a is b:
            return self.make("below_itself", a)
        if a.facts.defined and b.facts.defined:
            if a.facts.low >= b.facts.high:
                return self.constant(0)
            lead = facts.add(b.facts, facts.negate(a.facts))
            if lead.defined and lead.positive:
                return self.constant(1)
        return None

    def _unequal(self, a: Node, b: Node) -> Node | None:
        if a is b:
            return self.make("below_itself", a)
        if a.value is not None and b.value is not None:
            return self.constant(a.value != b.value)
        gap = self.subtract(a, b).facts
        return self.constant(1) if gap.defined and gap.nonzero else None

    def _opposite(self, x: Node) -> Node | None:
        if x.value is not None:
            return self.constant(1 - x.value)
        return x.inputs[0] if x.operation == "opposite" else None

    def _both(self, a: Node, b: Node) -> Node | None:
        for known, other in ((a, b), (b, a)):
            if known.value is not None:
                return other if known.value else known
        return a if a is b else None

    def _select(self, condition: Node, yes: Node, no: Node) -> Node | None:
        if condition.value is not None:
            return yes if condition.value else no
        return None
