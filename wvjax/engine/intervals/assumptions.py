"""Rewrite an expression for use where a condition holds: in a branch, or under a hypothesis."""

from collections.abc import Iterator
from fractions import Fraction

from wvjax.engine.intervals import facts
from wvjax.engine.intervals.facts import INF, Facts
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node, Sum

_ANYTHING = Facts(defined=True)
# What b − a is, by the comparison of a with b and its truth.
_LEADS = {
    ("less", True): facts.from_ends((0, True), (-INF, False)),
    ("less", False): facts.closed(-INF, 0),
    ("unequal", True): _ANYTHING._replace(nonzero=True),
    ("unequal", False): facts.closed(0, 0),
}


def consequences(condition: Node, holds: bool) -> Iterator[tuple[Node, bool]]:
    """The truths within a condition whose values follow from its own, from left to right."""
    waiting, seen = [(condition, holds)], set()
    while waiting:
        node, value = waiting.pop()
        if node in seen or node.operation == "constant":
            continue
        seen.add(node)
        yield node, value
        if node.operation == "opposite":
            waiting.append((node.inputs[0], not value))
        elif node.operation == "both":
            # JAX writes "x ≠ 0 or y is NaN". Where y may be NaN, no enclosure is claimed anyway.
            parts = [part for part in node.inputs if value or not _asks_for_a_number(part)]
            if value or len(parts) == 1:
                waiting += [(part, value) for part in reversed(parts)]


def _asks_for_a_number(truth: Node) -> bool:
    return truth.operation == "opposite" and truth.inputs[0].operation == "below_itself"


class Assumptions:
    """Truths that are taken for granted, and the bounds that they put on sums."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._truths: dict[Node, Node] = {}
        self._leads: dict[Sum, list[tuple[Sum, Facts]]] = {}  # By direction.
        self._first = INF  # No earlier node can change.

    def add(self, truth: Node, holds: bool, *, with_bounds: bool = True) -> None:
        self._truths[truth] = self._graph.constant(holds)
        self._first = min(self._first, truth.number)
        if with_bounds and (known := _LEADS.get((truth.operation, holds))):
            lead = self._lead(truth)
            if lead.terms:
                self._leads.setdefault(lead.direction, []).append((lead, known))
                self._first = min(self._first, lead.terms[0][0].number)

    def rewrite(self, output: Node) -> Node:
        if not self._truths:
            return output
        return self._graph.rebuild(output, self._changed, since=int(self._first))

    def _lead(self, comparison: Node) -> Sum:
        a, b = comparison.inputs
        return self._graph.sum_of(self._graph.subtract(b, a))

    def _changed(self, old: Node, new: Node) -> Node:
        if settled := self._truths.get(old) or self._truths.get(new):
            return settled
        if not self._leads or new.operation == "constant":
            return new
        if old.operation in ("less", "unequal") and all(x.facts.ordinary for x in old.inputs):
            lead = self._known(self._lead(old))
            if lead.positive or (lead.nonzero and old.operation == "unequal"):
                return self._graph.constant(1)
            if lead.high <= 0 and old.operation == "less":
                return self._graph.constant(0)
        known = self._known(self._graph.sum_of(old))
        return new if known is _ANYTHING else self._graph.restrict(new, known)

    def _known(self, total: Sum) -> Facts:
        known = _ANYTHING
        for lead, bounds in self._leads.get(total.direction, ()) if total.terms else ():
            factor = total.terms[0][1] / lead.terms[0][1]
            shift = total.constant - factor * lead.constant
            scaled = facts.multiply(bounds, _around(factor))
            known = facts.meet(known, facts.add(scaled, _around(shift)) if shift else scaled)
        return known


def _around(x: Fraction) -> Facts:
    return facts.closed(facts.rounded_down(x), -facts.rounded_down(-x))


def in_branch(graph: Graph, branch: Node, condition: Node, holds: bool) -> Node:
    """A branch may assume its own side of the condition.

    In where(x < 1, f(where(x < 1, x, 0)), …) the inner guard then vanishes. Left in, it would
    stretch x from 0 to 1 on every box that touches 1, however small. Bounds on x itself are kept
    for a branch that may be NaN or infinite, since they stop the branches from sharing work.
    """
    for with_bounds in (False, True):
        if with_bounds and branch.facts.ordinary:
            break
        assumptions = Assumptions(graph)
        for truth, value in consequences(condition, holds):
            assumptions.add(truth, value, with_bounds=with_bounds)
        branch = assumptions.rewrite(branch)
    return branch


def under_hypothesis(graph: Graph, output: Node, given: Node) -> tuple[Node, list[Node]]:
    """The output where `given` is true, and some nodes that are at least 0 there."""
    assumptions, margins = Assumptions(graph), []
    for truth, value in consequences(given, True) if given.facts.defined else _conjuncts(given):
        # JAX finds "not x ≤ y" true of a NaN, and then nothing follows from it.
        if not assumptions.rewrite(truth).facts.defined:
            continue
        if truth.operation in ("less", "unequal"):
            known = _LEADS[truth.operation, value]
            lead = graph.subtract(*reversed(truth.inputs))
            margins += [lead] if known.low >= 0 else []
            margins += [graph.make("negate", lead)] if known.high <= 0 else []
        assumptions.add(truth, value)
    return assumptions.rewrite(output), margins


def _conjuncts(given: Node) -> Iterator[tuple[Node, bool]]:
    """The consequences that hold even where a part of the condition compares a NaN."""
    if given.operation == "both":
        for part in given.inputs:
            yield from _conjuncts(part)
    elif given.operation == "opposite":
        yield given.inputs[0], False
    else:
        yield given, True
