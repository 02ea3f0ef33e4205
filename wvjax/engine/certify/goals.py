"""What must be shown in one case of a claim: for each entry, that lhs − rhs is small enough."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wvjax.engine.certify.regions import Region
from wvjax.engine.claims.definition import Trace
from wvjax.engine.intervals.assumptions import under_hypothesis
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.interpreter import IntervalWalk
from wvjax.engine.intervals.nodes import Node, ancestry
from wvjax.engine.intervals.sharpening import sharpened
from wvjax.engine.jaxprs.walk import UndecidableError

_MOST_VARIABLES = 64
_MOST_MARGINS = 16
# A crease is cut into bands, so many to each factor of 2 in the distance from it.
_BANDS = 4
_OCTAVES = 36
# An expression in these alone has its value whatever a branch has assumed.
_PLAIN = {"variable", "constant", "negate", "add", "multiply", "square"}


class Goal(NamedTuple):
    """One entry of one part: `excess` must be at most the tolerance wherever `given` holds.

    The `margins` are at least 0 there. Elsewhere `excess` means nothing.
    """

    part: str
    entry: int
    graph: Graph
    excess: Node
    given: Node
    margins: list[Node]


def goals_of(trace: Trace, region: Region) -> Iterator[Goal]:
    if region.case.dimension > _MOST_VARIABLES:
        raise UndecidableError(f"intervals take at most {_MOST_VARIABLES} variables")
    graph = Graph()
    row, inside = region.row_in(graph)
    for part, sides in trace.parts(IntervalWalk(graph).outputs(trace.jaxpr, row)).items():
        entries = zip(*(side for side in sides if side is not None), strict=True)
        distinct = {nodes: entry for entry, nodes in enumerate(entries)}
        for (lhs, rhs, given, *within), entry in distinct.items():
            excess = graph.subtract(lhs, rhs)
            if within:
                excess = graph.subtract(graph.make("absolute", excess), *within)
            # Stretches keep clear of the singular places, so there sharpening would only cost time.
            if not region.stretches:
                excess, given = sharpened(graph, excess), sharpened(graph, given)
            given, _ = under_hypothesis(graph, given, inside)
            excess, margins = under_hypothesis(graph, excess, inside)
            excess, more = under_hypothesis(graph, excess, given)
            given = graph.make("both", inside, given)
            yield Goal(part, entry, graph, excess, given, (more + margins)[:_MOST_MARGINS])


def in_bands(goal: Goal, roots: np.ndarray, column: int) -> tuple[Goal, np.ndarray] | None:
    """The goal with one more column, which holds a difference that may be 0 under a root.

    √kl(p, q) has a crease along p = q, and square boxes on it must be as narrow as the tolerance.
    A box that also confines p − q to a band can be long.
    """
    graph, crease = goal.graph, _crease(goal.excess, goal.graph)
    if crease is None:
        return None
    band = graph.variable(column, crease.facts)
    excess = graph.substitute(goal.excess, {crease: graph.make("restricted", crease, band)})
    in_band = graph.make("opposite", graph.make("unequal", crease, band))
    given = graph.make("both", goal.given, in_band)
    low, high = crease.facts[:2]
    sizes = max(-low, high) * 0.5 ** (np.arange(_BANDS * _OCTAVES) / _BANDS)
    edges = np.unique(np.concatenate([-sizes, [0], sizes]).clip(low, high))
    boxes = np.zeros((len(roots), len(edges) - 1, 2, column + 1))
    boxes[..., : roots.shape[2]] = roots[:, None]
    boxes[..., column] = np.stack([edges[:-1], edges[1:]], axis=1)
    banded = goal._replace(excess=excess, given=given)
    return banded, boxes.reshape(-1, 2, column + 1)


def _crease(excess: Node, graph: Graph) -> Node | None:
    """A function of several variables that a square, an `abs` or a hypothesis folds at 0."""
    steep = [node for node in ancestry([excess]) if node.operation in ("sqrt", "log")]
    for node in ancestry(node for node in steep if node.inputs[0].facts.low <= 0):
        if node.operation in ("square", "absolute", "restricted"):
            x = node if node.operation == "restricted" else node.inputs[0]
            variables = [v for v in ancestry([x]) if v.operation == "variable"]
            is_curve = sum(not graph.is_whole(v) for v in variables) > 1
            low, high = x.facts[:2]
            is_bounded = x.facts.defined and -math.inf < low <= 0 <= high < math.inf
            if is_curve and is_bounded and _has_a_value_throughout(x, excess):
                return x
    return None


def _has_a_value_throughout(x: Node, excess: Node) -> bool:
    """Whether x, a part of the excess, means something wherever the excess does.

    What a branch has assumed is false where the other is taken. No band would hold such a point,
    so it would never be examined.
    """
    if all(node.operation in _PLAIN for node in ancestry([x])):
        return True
    seen, waiting = set(), [excess]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            waiting += node.inputs[:1] if node.operation == "select" else node.inputs
    return x in seen
