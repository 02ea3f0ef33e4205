"""Walk a jaxpr, and write down what it computes as a graph of scalar operations.

An array that depends on a variable is a NumPy array of nodes. Any other is left to ball
arithmetic, so that constants, indices and loop counts mean here what they mean in `verify`.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb
from jax.extend.core import JaxprEqn

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import BallWalk, Budget, OutOfBudgetError
from wvjax.engine.intervals.facts import rounded_down
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node
from wvjax.engine.intervals.operations import Operations
from wvjax.engine.intervals.ranges import without_subnormals
from wvjax.engine.intervals.singularities import relative_entropy
from wvjax.engine.jaxprs import layout
from wvjax.engine.jaxprs.kinds import REAL, TRUTH, WHOLE, kind_of
from wvjax.engine.jaxprs.rules import SHARED, Rules, product
from wvjax.engine.jaxprs.walk import UndecidableError, Walk, failures_as_doubts
from wvjax.numerics.switch import TRUSTED_CALL

_ULPS = 4
_CONSTANT_OPERATIONS = 5e6
_LARGEST_ARRAY = 2**16
_MOST_TURNS = 10_000
# Where the inputs that are indices begin. They must not depend on a variable.
_INDICES = {"dynamic_slice": 1, "dynamic_update_slice": 2}
_RULES = Rules(SHARED)
# Branches and loops take their inputs as they come, so that constants stay constants inside them.
_CONTROL = Rules()


class IntervalWalk(Walk):
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.operations = Operations(graph)
        self._balls = BallWalk(Budget(_CONSTANT_OPERATIONS), _ULPS)
        self._literals: dict[Any, dict[float, scalars.Ball]] = {}
        # By a ball's identity. The ball is kept, so that its identity is not used again.
        self._constants: dict[int, tuple[scalars.Ball, Node]] = {}

    def outputs(self, jaxpr: Any, row: Sequence[Node]) -> list[np.ndarray]:
        """The nodes for each output of a closed jaxpr that takes one row of variables."""
        try:
            with np.errstate(all="ignore"), failures_as_doubts("interval"):
                results = self.run(jaxpr, [np.array(row, object)])
                return [self._nodes(x, a) for x, a in zip(results, jaxpr.out_avals, strict=True)]
        except OutOfBudgetError:
            raise UndecidableError("its constants take too long to enclose") from None

    def constant(self, value: np.ndarray) -> Any:
        balls = self._balls.constant(value)
        if kind_of(value.dtype) != REAL:
            return balls
        # A float that is written twice stands for one number, and so must be one ball.
        known = self._literals.setdefault(value.dtype, {})
        return np.asarray(np.frompyfunc(known.setdefault, 2, 1)(value, balls), object)

    def call(self, equation: JaxprEqn, jaxpr: Any, inputs: list[Any]) -> Sequence[Any]:
        if not any(map(_varies, inputs)):
            return self._balls.call(equation, jaxpr, inputs)
        if equation.params.get("name") == TRUSTED_CALL:
            raise UndecidableError("a numerical bracket holds at points, and not over a box")
        if equation.primitive.name == "rel_entr":
            p, q = (self._nodes(x, a.aval) for x, a in zip(inputs, equation.invars, strict=True))
            if all(node.facts.ordinary for node in (*p.flat, *q.flat)):
                entropy = _each(functools.partial(relative_entropy, self._graph), 2)
                return [np.asarray(entropy(p, q), object)]
        return self.run(jaxpr, inputs)

    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        if not any(map(_varies, inputs)):
            return self._balls.apply(equation, inputs)
        name = equation.primitive.name
        avals: list[Any] = [out.aval for out in equation.outvars]
        if name in _CONTROL:
            return list(_CONTROL[name](self, equation, inputs))
        if any(math.prod(getattr(aval, "shape", ())) > _LARGEST_ARRAY for aval in avals):
            raise UndecidableError("it has too many operations for intervals")
        indices = range(_INDICES.get(name, len(inputs)), len(inputs))
        if name == "gather" or name.startswith("scatter"):
            indices = range(1, 2)
        operands = [
            _fixed(x, "an index") if i in indices else self._nodes(x, atom.aval)
            for i, (x, atom) in enumerate(zip(inputs, equation.invars, strict=True))
        ]
        if name in layout.RULES:
            outputs = layout.RULES[name](*operands, **equation.params)
        else:
            rule: Callable[..., Any] = _RULES.get(name, IntervalWalk._elementwise)
            outputs = rule(self, equation, *operands)
        if not equation.primitive.multiple_results:
            outputs = [outputs]
        # An empty array holds no node to show that it varies, so it must pass for a constant.
        return [
            np.broadcast_to(np.asarray(output, object), aval.shape)
            if aval.size
            else self.constant(np.zeros(aval.shape, aval.dtype))
            for output, aval in zip(outputs, avals, strict=True)
        ]

    def _nodes(self, x: np.ndarray, aval: Any) -> np.ndarray:
        if _varies(x):
            return x
        lift = {
            REAL: self._node_of_ball,
            WHOLE: lambda whole: self._node_of_ball(arb(int(whole))),
            TRUTH: lambda truth: self._graph.uncertain(
                float(truth == scalars.TRUE), float(truth != scalars.FALSE)
            ),
        }[kind_of(aval.dtype)]
        return np.asarray(_each(lift, 1)(x), object)

    def _node_of_ball(self, ball: scalars.Ball) -> Node:
        if id(ball) not in self._constants:
            self._constants[id(ball)] = ball, self._graph.uncertain(*_ends_of_ball(ball))
        return self._constants[id(ball)][1]

    def combiner(self, equation: JaxprEqn, name: str, arity: int = 2) -> Any:
        kind = _kind(equation.invars[0])
        table = getattr(self.operations, kind)
        if name not in table:
            of = {REAL: "", WHOLE: " of integers", TRUTH: " of truths"}[kind]
            raise UndecidableError(f"the operation {name}{of} is not supported in intervals")
        return _each(lambda *nodes: self._stored(equation, table[name](*nodes)), arity)

    def _stored(self, equation: JaxprEqn, node: Node) -> Node:
        dtype = getattr(equation.outvars[0].aval, "dtype", np.dtype(float))
        if kind_of(dtype) != WHOLE:
            return node
        if dtype.kind == "u":
            raise UndecidableError("unsigned integers are not supported in intervals")
        return self._graph.make(
            "whole", node, self._graph.constant(2.0 ** (8 * dtype.itemsize - 1))
        )

    def _elementwise(self, equation: JaxprEqn, *inputs: np.ndarray) -> Any:
        return self.combiner(equation, equation.primitive.name, len(inputs))(*inputs)

    @_RULES.register("select_n")
    def _select_n(self, equation: JaxprEqn, which: np.ndarray, *cases: np.ndarray) -> Any:
        if _kind(equation.invars[0]) == TRUTH:
            return _each(self.operations.select, 3)(which, cases[-1], cases[0])
        return self._choose(which, cases)

    def _choose(self, index: np.ndarray, cases: Sequence[np.ndarray]) -> Any:
        result = cases[-1]
        for k in reversed(range(len(cases) - 1)):
            is_before = functools.partial(self._is_below, limit=k + 0.5)
            result = _each(self.operations.select, 3)(_each(is_before, 1)(index), cases[k], result)
        return result

    def _is_below(self, x: Node, limit: float) -> Node:
        return self._graph.make("less", x, self._graph.constant(limit))

    @_RULES.register("convert_element_type")
    def _convert_element_type(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        source, target = _kind(equation.invars[0]), _kind(equation.outvars[0])

        def convert(node: Node) -> Node:
            if target == TRUTH and source != TRUTH:
                return self.operations.real["ne"](node, self._graph.constant(0))
            if (source, target) == (REAL, WHOLE):
                node = self.operations.truncate(node)
            return self._stored(equation, node)

        return _each(convert, 1)(x)

    @_RULES.register("integer_pow")
    def _integer_pow(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        power, exponent = self._graph.power, equation.params["y"]
        return _each(lambda node: self._stored(equation, power(node, exponent)), 1)(x)

    @_RULES.register("round")
    def _round(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        return _each(self.operations.nearest, 1)(x)

    @_RULES.register("sort")
    def _sort(self, equation: JaxprEqn, *arrays: np.ndarray) -> Any:
        if equation.params["num_keys"] != 1:
            raise UndecidableError("sorting by several keys is not supported in intervals")
        if len(arrays) > 1 and not equation.params["is_stable"]:
            raise UndecidableError("an unstable sort may break ties in any way")
        table = np.stack(arrays, axis=-1)
        lines = np.moveaxis(table, equation.params["dimension"], -2)  # A view of the table.
        for place in np.ndindex(lines.shape[:-2]):
            lines[place] = np.array(self.operations.sorted(lines[place].tolist()), object)
        return list(np.moveaxis(table, -1, 0))

    @_RULES.register("gather")
    def _gather(self, equation: JaxprEqn, x: np.ndarray, indices: np.ndarray) -> Any:
        aval: Any = equation.outvars[0].aval
        fill = self.constant(layout.fill_of(equation))
        return layout.gather(equation, x, indices, self._nodes(fill, aval))

    @_RULES.register("dot_general")
    def _dot_general(self, equation: JaxprEqn, a: np.ndarray, b: np.ndarray) -> Any:
        if {_kind(atom) for atom in (*equation.invars, *equation.outvars)} != {REAL}:
            raise UndecidableError("a product of integer matrices is not supported in intervals")
        return product(self, equation, a, b)

    @_CONTROL.register("cond")
    def _cond(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        (index, *operands), branches = inputs, equation.params["branches"]
        if not _varies(index):
            return self.run(branches[int(index)], operands)
        results = zip(*(self.run(branch, operands) for branch in branches), strict=True)
        return [
            np.asarray(self._choose(index, [self._nodes(x, out.aval) for x in cases]), object)
            if cases[0].size
            else cases[0]
            for cases, out in zip(results, equation.outvars, strict=True)
        ]

    @_CONTROL.register("scan")
    def _scan(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        carry, slices = self.scan(equation, inputs)
        avals: list[Any] = [out.aval for out in equation.outvars[len(carry) :]]
        return carry + [
            np.stack([self._nodes(step, aval) for step in steps])
            if aval.size
            else self.constant(np.zeros(aval.shape, aval.dtype))
            for steps, aval in zip(slices, avals, strict=True)
        ]

    @_CONTROL.register("while")
    def _while(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        state, condition, body = self.while_loop(equation, inputs)
        for _ in range(_MOST_TURNS):
            going = condition(state)
            if (_fixed(going, "the end of a loop") == scalars.FALSE).all():
                return state
            if (going != scalars.TRUE).any():
                break
            state = body(state)
        raise UndecidableError("the end of a loop cannot be settled")


def _ends_of_ball(ball: scalars.Ball) -> tuple[float, float]:
    if not scalars.is_real(ball):
        value = ball if type(ball) is float else math.nan
        return value, value
    low, high = without_subnormals(rounded_down(ball), -rounded_down(-ball))
    return float(low), float(high)


def _varies(x: np.ndarray) -> bool:
    return x.size > 0 and isinstance(x.flat[0], Node)


def _fixed(x: np.ndarray, what: str) -> np.ndarray:
    if _varies(x):
        raise UndecidableError(f"{what} depends on a variable, which intervals do not support")
    return x


def _kind(atom: Any) -> str:
    return kind_of(getattr(atom.aval, "dtype", None))


def _each(function: Callable[..., Node], arity: int) -> Any:
    return np.frompyfunc(function, arity, 1)
