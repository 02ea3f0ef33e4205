"""Put an expression in the form whose enclosures close soonest. Its value does not change."""

from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node
from wvjax.engine.intervals.radicands import with_known_sign
from wvjax.engine.intervals.singularities import with_x_log_x, without_common_zero


def sharpened(graph: Graph, output: Node) -> Node:
    def sharpen(_: Node, node: Node) -> Node:
        if node.operation in ("sqrt", "log"):
            return graph.make(node.operation, with_known_sign(graph, node.inputs[0]))
        if node.operation == "multiply":
            return with_x_log_x(graph, node)
        if node.operation == "quotient":
            return without_common_zero(graph, node)
        return node

    return graph.rebuild(output, sharpen)
