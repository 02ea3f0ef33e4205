"""Run a graph's kernels on a batch of boxes, and say why an enclosure is NaN."""

from collections import Counter
from collections.abc import Sequence

import jax
import numpy as np

from wvjax.engine.intervals import choices, facts, forms
from wvjax.engine.intervals.forms import Form
from wvjax.engine.intervals.kernels import KERNELS
from wvjax.engine.intervals.nodes import Node, ancestry
from wvjax.engine.intervals.ranges import without_subnormals

BATCH = 2048

_CAUSES = {
    "reciprocal": "a divisor may be 0 (a pole, or a removable singularity)",
    "log": "the argument of a logarithm or a power may be negative, which gives NaN",
    "log1p": "the argument of log1p or atanh may be out of range, which gives NaN",
    "sqrt": "the argument of a square root may be negative, which gives NaN",
    "add": "∞ − ∞ may arise, which is NaN",
    "multiply": "0 × ∞ may arise, which is NaN",
    "x_log_x": "0 × ∞ may arise in x log x, or x may be negative; xlogy and entr are 0 at 0",
    "lgamma": "the argument of gammaln may be negative, which intervals do not support",
    "incomplete_beta": "betainc(a, b, x) may lack a > 0, b > 0 or 0 ≤ x ≤ 1",
    "whole": "an integer may overflow its type",
    "constant": "a constant may be NaN",
}
# These fail just past an edge that rounding may cross, so their inputs are held to their facts.
_EDGED = {"sqrt", "log", "log1p", "reciprocal", "x_log_x", "lgamma", "deviance", "incomplete_beta"}


class Program:
    """The part of a graph that some outputs need.

    `dimension` may exceed the boxes' own, so that several cases share one set of kernels. A column
    past it is a plain interval, with no slope.
    """

    def __init__(self, outputs: Sequence[Node], dimension: int) -> None:
        self.batch = BATCH
        self._outputs = outputs
        self._axes = np.arange(max(2, dimension))
        self._false, self._true = (self._constant(truth, truth) for truth in (0.0, 1.0))
        known = {0.0: self._false, 1.0: self._true, None: None}
        nodes = ancestry(outputs)
        self._constants = {
            node: known.get(node.value) or self._constant(*node.data)
            for node in nodes
            if node.operation == "constant"
        }
        edged = {x for node in nodes if node.operation in _EDGED for x in node.inputs}
        edged |= {node for node in nodes if node.operation == "floor"}
        self._bounds = {
            node: self._constant(node.facts.low, node.facts.high)
            for node in edged
            if node.operation not in ("variable", "constant", "restricted", "square")
        }
        self._hazards = {node: _hazards(node) for node in nodes}
        self._uses = Counter([*outputs, *(x for node in nodes for x in node.inputs)])

    def __call__(self, boxes: np.ndarray) -> list[Form]:
        """The outputs on at most `batch` boxes, in NumPy arrays."""
        values = self._values(boxes, self._uses.copy())
        return [
            jax.tree.map(lambda field: np.asarray(field)[..., : len(boxes)], values[node])
            for node in self._outputs
        ]

    def cause_of_nan(self, output: Node, box: np.ndarray) -> str:
        values = self._values(box[None], self._uses + self._uses)
        node = output
        while True:
            inputs = self._needed(node, values)
            source = next((x for x in inputs if np.isnan(np.asarray(values[x].low)[0])), None)
            if source is None:
                return _CAUSES.get(node.operation, f"{node.operation} may give NaN")
            node = source

    def _constant(self, low: float, high: float) -> Form:
        lows, highs = without_subnormals(np.full(self.batch, low), np.full(self.batch, high))
        return forms.variable(lows, highs, np.zeros(len(self._axes)))

    def _values(self, boxes: np.ndarray, uses_left: Counter[Node]) -> dict[Node, Form]:
        padded = np.resize(boxes, (self.batch, *boxes.shape[1:]))
        low, high = without_subnormals(*padded.transpose(1, 2, 0))
        values, waiting = dict(self._constants), list(self._outputs)
        while waiting:
            node = waiting[-1]
            if node in values:
                waiting.pop()
            elif node.operation == "variable":
                column = int(node.data[0])
                direction = (self._axes == column).astype(float)
                values[node] = forms.variable(low[column], high[column], direction)
            elif missing := [x for x in self._needed(node, values) if x not in values]:
                waiting.append(missing[0])
            else:
                inputs = self._needed(node, values)
                values[node] = self._apply(node, [values[x] for x in inputs])
                if node in self._bounds:
                    values[node] = forms.restricted(values[node], self._bounds[node])
                uses_left.subtract(inputs)
                for spent in {x for x in inputs if not uses_left[x]}:
                    del values[spent]
        return values

    def _needed(self, node: Node, values: dict[Node, Form]) -> tuple[Node, ...]:
        """A branch that no box of the batch takes is not computed."""
        if node.operation == "select":
            condition, yes, no = node.inputs
            if values.get(condition) is self._true:
                return condition, yes
            if values.get(condition) is self._false:
                return condition, no
        return node.inputs

    def _apply(self, node: Node, inputs: list[Form]) -> Form:
        """Most conditions guard rare cases and come out alike for a whole batch, saving work."""
        operation = node.operation
        first, last, true, false = inputs[0], inputs[-1], self._true, self._false
        if operation == "select" and len(inputs) == 2:
            return last
        if operation == "select" and (np.asarray(first.low) == np.asarray(first.high)).all():
            return choices.choose(first, inputs[1], last, last)
        if operation in ("multiply", "both") and (first is true or last is true):
            return last if first is true else first
        if operation == "both" and (first is false or last is false):
            return false
        if operation == "opposite" and (first is true or first is false):
            return false if first is true else true
        if operation == "less" and (np.asarray(first.high) < np.asarray(last.low)).all():
            return true
        if operation == "less" and (np.asarray(first.low) >= np.asarray(last.high)).all():
            return false
        if operation == "unequal" and (np.asarray(first.low) > np.asarray(last.high)).all():
            return true
        return KERNELS[operation](*inputs, *self._hazards[node])


def _hazards(node: Node) -> tuple[float, ...]:
    """Whether an input may really be 0 or ∞ where that gives NaN, and not merely come near it."""
    known = [x.facts for x in node.inputs]
    if node.operation == "add":
        return (float(facts.may_cancel(*known)),)
    if node.operation == "multiply":
        return tuple(float(facts.zero_meets_infinity(*pair)) for pair in (known, known[::-1]))
    if node.operation in ("reciprocal", "x_log_x"):
        return (float(not known[0].nonzero),)
    return ()
