"""A claim as a graph of operations on scalars, in which equal expressions are one node."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wvjax.engine.jaxprs.walk import UndecidableError

_MOST_STEPS = 300_000


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A kernel's name and its inputs; or "variable" and its column; or "constant" and its ends."""

    number: int  # Above those of its inputs.
    operation: str
    inputs: tuple["Node", ...]
    data: tuple[float, ...]

    @property
    def value(self) -> float | None:
        """The number, if this is a constant that is known exactly."""
        exact = self.operation == "constant" and self.data[0] == self.data[1]
        return self.data[0] if exact else None


def ancestry(outputs: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes, numbered `since` or later, that the outputs need: inputs first."""
    found: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        node = waiting.pop()
        if node.number >= since and node not in found:
            found.add(node)
            waiting.extend(node.inputs)
    return sorted(found, key=lambda node: node.number)


class Graph:
    """Makes nodes. Every shortcut here holds for infinite values too, and hides no NaN."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._signed: set[Node] = set()  # Choices between 1 and −1, and their multiples.
        self._steps = 0

    def variable(self, column: int) -> Node:
        return self._node("variable", (), (column,))

    def constant(self, value: float) -> Node:
        return self._node("constant", (), (float(value), float(value)))

    def uncertain(self, low: float, high: float) -> Node:
        """A constant between these ends. Two with the same ends need not be equal."""
        if low == high:
            return self.constant(low)
        self._spend()
        node = Node(len(self._nodes), "constant", (), (low, high))
        self._nodes[(node,)] = node
        return node

    def make(self, operation: str, *inputs: Node) -> Node:
        shortcut: Callable[..., Node | None] | None = getattr(self, f"_short_{operation}", None)
        return (shortcut and shortcut(*inputs)) or self._node(operation, inputs)

    def select(self, condition: Node, yes: Node, no: Node) -> Node:
        """Each branch may assume its own side of the condition.

        In where(x < 1, f(where(x < 1, x, 0)), …) the inner guard then vanishes. Left in, it would
        stretch x from 0 to 1 on every box that touches 1, however small.
        """
        if condition.operation != "constant":
            yes, no = self._assuming(yes, condition, True), self._assuming(no, condition, False)
        return self.make("select", condition, yes, no)

    def _by_sign(self, signed: Node, factor: Node) -> Node:
        """Multiply inside each branch of a chosen sign, which shows that (p − ½) logit p ≥ 0."""
        condition, *branches = signed.inputs
        product = self.select(condition, *(self.make("multiply", x, factor) for x in branches))
        if product.operation == "select":
            self._signed.add(product)
        return product

    def _assuming(self, output: Node, condition: Node, holds: bool) -> Node:
        facts, waiting = {}, [(condition, holds)]
        while waiting:
            node, value = waiting.pop()
            facts[node] = self.constant(value)
            if node.operation == "opposite":
                waiting.append((node.inputs[0], not value))
            elif node.operation == "both" and value:
                waiting += [(part, True) for part in node.inputs if part not in facts]
        rewritten: dict[Node, Node] = {}
        for node in ancestry([output], since=min(fact.number for fact in facts)):
            self._spend()
            inputs = tuple(rewritten.get(x, x) for x in node.inputs)
            new = (
                node
                if node in facts or inputs == node.inputs
                else self.make(node.operation, *inputs)
            )
            rewritten[node] = facts.get(new, new)
        return rewritten.get(output, output)

    def _node(self, operation: str, inputs: tuple[Node, ...], data: tuple[float, ...] = ()) -> Node:
        self._spend()
        key = (operation, inputs, data)
        if key not in self._nodes:
            self._nodes[key] = Node(len(self._nodes), *key)
        return self._nodes[key]

    def _spend(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise UndecidableError("it has too many operations for intervals")

    def _short_negate(self, x: Node) -> Node | None:
        if x.value is not None:
            return self.constant(-x.value)
        return x.inputs[0] if x.operation == "negate" else None

    def _short_add(self, a: Node, b: Node) -> Node | None:
        if 0 in (a.value, b.value):
            return b if a.value == 0 else a
        return self._node("add", (b, a)) if a.number > b.number else None

    def _short_multiply(self, a: Node, b: Node) -> Node | None:
        for factor, other in ((a, b), (b, a)):
            if factor.value in (1, -1):
                return other if factor.value == 1 else self.make("negate", other)
        if a is b:
            return self.make("square", a)
        if (a in self._signed) != (b in self._signed):
            return self._by_sign(*((a, b) if a in self._signed else (b, a)))
        return self._node("multiply", (b, a)) if a.number > b.number else None

    def _short_reciprocal(self, x: Node) -> Node | None:
        if x.value and abs(math.frexp(x.value)[0]) == 0.5 and 1e-200 < abs(x.value) < 1e200:
            return self.constant(1 / x.value)
        return None

    def _short_less(self, a: Node, b: Node) -> Node | None:
        if a.value is not None and b.value is not None:
            return self.constant(a.value < b.value)
        return self.make("below_itself", a) if a is b else None

    def _short_opposite(self, x: Node) -> Node | None:
        if x.value is not None:
            return self.constant(1 - x.value)
        return x.inputs[0] if x.operation == "opposite" else None

    def _short_both(self, a: Node, b: Node) -> Node | None:
        for known, other in ((a, b), (b, a)):
            if known.value is not None:
                return other if known.value else known
        return a if a is b else None

    def _short_select(self, condition: Node, yes: Node, no: Node) -> Node | None:
        if condition.value is not None:
            return yes if condition.value else no
        if {yes.value, no.value} == {1, -1}:
            self._signed.add(self._node("select", (condition, yes, no)))
        return None
