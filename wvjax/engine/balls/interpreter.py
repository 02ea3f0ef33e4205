"""Evaluate a jaxpr in ball arithmetic, at flint's current precision."""

import contextlib
import functools
import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from flint import arb, ctx
from jax.extend.core import JaxprEqn, jaxpr_as_fun

from wvjax.engine.balls import operations, scalars
from wvjax.engine.balls.operations import elementwise, held_as
from wvjax.engine.claims.domains import is_rounded
from wvjax.engine.jaxprs import layout
from wvjax.engine.jaxprs.compiling import compile_for, cost_of
from wvjax.engine.jaxprs.kinds import REAL, TRUTH, WHOLE, kind_of
from wvjax.engine.jaxprs.rules import SHARED, Rules, product
from wvjax.engine.jaxprs.walk import UndecidableError, Walk, narrow_doubt
from wvjax.numerics.switch import TRUSTED_CALL

# In units of one addition of balls: the interpreter's own cost for an equation, and a function's.
_EQUATION_COST = 16
_FUNCTION_COST = 8
_COSTS = dict.fromkeys(scalars.FUNCTIONS, _FUNCTION_COST) | dict.fromkeys(
    ("igamma", "igammac", "hyp1f1"), 500
)
_NARROW_ULPS = 4

_PRECISION_LOCK = threading.Lock()
_RULES = Rules(SHARED)

# JAX raises an integer to a variable power by squaring it six times, whatever the power is.
OVERFLOW = "an integer overflows, as one does inside any 2**k; use floats, as in 2.0**k"


class OutOfBudgetError(Exception):
    """The work would take more operations than are left."""


@dataclass
class Budget:
    """A limit in operations and not in seconds, so that a run repeats exactly."""

    left: float

    def spend(self, operations: float) -> None:
        if operations > self.left:
            raise OutOfBudgetError
        self.left -= operations


@contextlib.contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work at so many bits. flint has one setting for the whole process, so threads take turns."""
    with _PRECISION_LOCK, ctx.workprec(bits):
        yield


def exact_balls(values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(scalars.from_float, 1, 1)(values), object)


class BallWalk(Walk):
    """Encloses what a jaxpr would give on real numbers, free of rounding.

    A constant with many significant bits is probably a rounded 0.1 or π: it is widened by `ulps`.
    One in float32 or less is always widened, and `remark` then says so.
    """

    def __init__(self, budget: Budget, ulps: int) -> None:
        self._budget = budget
        self._ulps = ulps
        self.remark = ""

    def run(self, jaxpr: Any, inputs: Sequence[Any]) -> list[Any]:
        # NumPy would report the floating-point flags that flint leaves behind.
        with np.errstate(all="ignore"):
            return super().run(jaxpr, inputs)

    def constant(self, value: np.ndarray) -> np.ndarray:
        kind = kind_of(value.dtype)
        self._budget.spend(value.size)
        if kind != REAL:
            return value if kind == WHOLE else np.asarray(value * scalars.TRUE, np.int8)

        def widened(x: float) -> scalars.Ball:
            if math.isfinite(x) and is_rounded(x):
                return arb(x, arb(abs(x)) * (self._ulps * sys.float_info.epsilon))
            return scalars.from_float(x)

        return np.asarray(np.frompyfunc(widened, 1, 1)(value), object)

    def narrow_constant(self, value: np.ndarray) -> np.ndarray:
        kind_of(value.dtype)  # Refuses bfloat16 and the like.
        self._budget.spend(value.size)
        self.remark = narrow_doubt(value.dtype)
        limits = np.finfo(value.dtype)

        def widened(x: float) -> scalars.Ball:
            # Even 0 and ∞ may be other numbers, which underflowed or overflowed.
            if not math.isfinite(x):
                return scalars.UNKNOWN
            return arb(x, _NARROW_ULPS * float(limits.eps) * abs(x) + float(limits.tiny))

        return np.asarray(np.frompyfunc(widened, 1, 1)(value), object)

    def call(self, equation: JaxprEqn, jaxpr: Any, inputs: list[Any]) -> Sequence[Any]:
        if equation.params.get("name") != TRUSTED_CALL:
            return self.run(jaxpr, inputs)
        floats = [_as_floats(x, a.aval) for x, a in zip(inputs, equation.invars, strict=True)]
        # Running a bracket takes about as long as this much ball arithmetic.
        self._budget.spend(50_000 + sum(x.size for x in floats))
        with jax.default_device(_cpu()):
            outputs = [np.asarray(x) for x in _executable(jaxpr)(*floats)]
        return [exact_balls(x) if x.dtype.kind == "f" else self.constant(x) for x in outputs]

    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        name = equation.primitive.name
        self._budget.spend(_operations(equation))
        if name in layout.RULES:
            outputs = layout.RULES[name](*inputs, **equation.params)
        else:
            rule: Callable[..., Any] = _RULES.get(name, BallWalk._elementwise)
            outputs = rule(self, equation, *inputs)
        if not equation.primitive.multiple_results:
            return [_stored(outputs, equation.outvars[0].aval)]
        return [_stored(x, out.aval) for x, out in zip(outputs, equation.outvars, strict=True)]

    def combiner(self, equation: JaxprEqn, name: str) -> Any:
        return elementwise(kind_of(getattr(equation.outvars[0].aval, "dtype", None)), name)

    def _elementwise(self, equation: JaxprEqn, *inputs: np.ndarray) -> Any:
        name = equation.primitive.name
        kind = _kinds(equation)[0] if inputs else REAL
        if name in ("eq", "ne") and kind == REAL and equation.invars[0] is equation.invars[1]:
            # This is how JAX asks whether x is NaN. Two separate balls could not be proved equal.
            inputs = (np.frompyfunc(scalars.zero_if_real, 1, 1)(inputs[0]),) * 2
        return elementwise(kind, name)(*inputs)

    @_RULES.register("select_n")
    def _select_n(self, equation: JaxprEqn, which: np.ndarray, *cases: np.ndarray) -> Any:
        kinds = _kinds(equation)
        if kinds[0] == TRUTH:
            return operations.select(kinds[1], which, cases[0], cases[-1])
        return np.choose(which, cases, mode="clip")

    @_RULES.register("convert_element_type")
    def _convert_element_type(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        return operations.convert(x, _kinds(equation)[0], kind_of(equation.params["new_dtype"]))

    @_RULES.register("integer_pow")
    def _integer_pow(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        power = scalars.integer_power if _kinds(equation)[0] == REAL else pow
        return np.frompyfunc(power, 2, 1)(x, equation.params["y"])

    @_RULES.register("round")
    def _round(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        even = equation.params["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN
        return np.frompyfunc(lambda ball: scalars.nearest(ball, half_to_even=even), 1, 1)(x)

    @_RULES.register("clamp")
    def _clamp(self, equation: JaxprEqn, lo: Any, x: Any, hi: Any) -> Any:
        kind = _kinds(equation)[0]
        return elementwise(kind, "min")(elementwise(kind, "max")(x, lo), hi)

    @_RULES.register("iota")
    def _iota(self, equation: JaxprEqn) -> Any:
        params = equation.params
        counts = np.indices(params["shape"])[params["dimension"]]
        return operations.convert(counts, WHOLE, kind_of(params["dtype"]))

    @_RULES.register("dot_general")
    def _dot_general(self, equation: JaxprEqn, a: np.ndarray, b: np.ndarray) -> Any:
        aval: Any = equation.outvars[0].aval
        numbers = equation.params["dimension_numbers"]
        terms = math.prod(a.shape[axis] for axis in numbers[0][0])
        if terms * aval.size == 0:
            return self.constant(np.zeros(aval.shape, aval.dtype))
        self._budget.spend(2 * terms * aval.size)
        kind = kind_of(aval.dtype)
        a, b = (
            operations.convert(x, k, kind) for x, k in zip((a, b), _kinds(equation), strict=True)
        )
        return product(self, equation, a, b)

    @_RULES.register("gather")
    def _gather(self, equation: JaxprEqn, x: np.ndarray, indices: np.ndarray) -> Any:
        return layout.gather(equation, x, indices, self.constant(layout.fill_of(equation)))

    @_RULES.register("sort")
    def _sort(self, equation: JaxprEqn, *arrays: np.ndarray) -> Any:
        axis, keys = equation.params["dimension"], equation.params["num_keys"]
        self._budget.spend(4 * arrays[0].size * arrays[0].shape[axis].bit_length())
        ties_show = not equation.params["is_stable"] and keys < len(arrays)
        order = operations.sort_order(
            _kinds(equation)[:keys], arrays[:keys], axis, strict=ties_show
        )
        return [np.take_along_axis(array, order, axis) for array in arrays]

    @_RULES.register("argmin")
    def _argmin(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        (axis,) = equation.params["axes"]
        return operations.sort_order(_kinds(equation), [x], axis).take(0, axis)

    @_RULES.register("argmax")
    def _argmax(self, equation: JaxprEqn, x: np.ndarray) -> Any:
        # Python's integers are negated, since unsigned ones and the least int64 would wrap round.
        return self._argmin(equation, -x.astype(object))

    @_RULES.register("cond")
    def _cond(self, equation: JaxprEqn, index: np.ndarray, *inputs: np.ndarray) -> Any:
        return self.run(equation.params["branches"][int(index)], inputs)

    @_RULES.register("while")
    def _while(self, equation: JaxprEqn, *inputs: np.ndarray) -> Any:
        state, condition, body = self.while_loop(equation, inputs)
        while True:
            self._budget.spend(_EQUATION_COST)
            going = operations.known(condition(state), "the end of a loop")
            if not going.any():
                return state
            # Under vmap each entry of the batch has a condition of its own, on the leading axes.
            state = [
                np.where(going.reshape(going.shape + (1,) * (old.ndim - going.ndim)), new, old)
                for new, old in zip(body(state), state, strict=True)
            ]

    @_RULES.register("scan")
    def _scan(self, equation: JaxprEqn, *inputs: np.ndarray) -> Any:
        carry, slices = self.scan(equation, list(inputs))
        return [*carry, *(np.stack(steps) if steps else np.empty(0) for steps in slices)]


def _cpu() -> Any:
    """A bracket allows for the rounding of a CPU, which is the only one that was measured."""
    try:
        return jax.devices("cpu")[0]
    except RuntimeError:
        raise UndecidableError(
            "a numerical bracket is trusted only on a CPU; add cpu to JAX_PLATFORMS"
        ) from None


@functools.lru_cache(maxsize=8)
def _executable(jaxpr: Any) -> Any:
    shapes = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in jaxpr.in_avals]
    return compile_for(cost_of(jaxpr.jaxpr).operations, jaxpr_as_fun(jaxpr), *shapes)


# A loop, and each further point, meets the same equations again.
@functools.lru_cache(maxsize=2**13)
def _operations(equation: JaxprEqn) -> float:
    avals: list[Any] = [atom.aval for atom in (*equation.outvars, *equation.invars)]
    sizes: list[int] = [aval.size for aval in avals]
    if equation.primitive.name in layout.RULES:
        return _EQUATION_COST + sum(sizes[: len(equation.outvars)]) / 16
    return _EQUATION_COST + max(sizes, default=0) * _COSTS.get(equation.primitive.name, 1)


@functools.lru_cache(maxsize=2**13)
def _kinds(equation: JaxprEqn) -> tuple[str, ...]:
    return tuple(kind_of(getattr(atom.aval, "dtype", None)) for atom in equation.invars)


def _stored(output: Any, aval: Any) -> np.ndarray:
    held = held_as(aval.dtype)
    if type(output) is np.ndarray and output.dtype == held and output.shape == aval.shape:
        return output
    if kind_of(aval.dtype) == WHOLE and getattr(output, "dtype", object) != aval.dtype:
        output = np.asarray(output, object)
    try:
        array = np.asarray(output, held)
    except OverflowError:
        raise UndecidableError(OVERFLOW) from None
    if array.size == 0:
        return array.reshape(aval.shape)
    return array if array.shape == aval.shape else np.broadcast_to(array, aval.shape)


def _as_floats(x: np.ndarray, aval: Any) -> np.ndarray:
    kind = kind_of(aval.dtype)
    if kind != REAL:
        return x if kind == WHOLE else operations.known(x, "a bracket's argument")
    floats = x.astype(float).astype(aval.dtype)
    if (elementwise(REAL, "eq")(x, exact_balls(floats)) != np.asarray(scalars.TRUE)).any():
        raise UndecidableError("a bracket's argument is not exactly a float")
    return floats
