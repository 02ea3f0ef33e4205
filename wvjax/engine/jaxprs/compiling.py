"""How much a jaxpr will cost, and compiling it no harder than that deserves."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params

# Below this many operations in all, XLA's optimiser takes longer than it saves.
_WORTH_OPTIMISING = 2e9
# Updates are applied one at a time, each after a check of its index, and never in vector lanes.
_SCATTERING = 8
# The older emitters compile faster, where a release of XLA still has them.
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


class Cost(NamedTuple):
    operations: int
    largest_array: int


def cost_of(jaxpr: Jaxpr) -> Cost:
    """Count the operations on numbers in one evaluation, taking a `while` loop as one pass."""
    operations, largest = 1, 1
    for equation in jaxpr.eqns:
        size = sum(math.prod(_shape(out)) for out in equation.outvars)
        operations, largest = operations + _work(equation, size), max(largest, size)
        for inner in map(cost_of, jaxprs_in_params(equation.params)):
            operations += inner.operations * equation.params.get("length", 1)
            largest = max(largest, inner.largest_array)
    return Cost(operations, largest)


def _work(equation: JaxprEqn, size: int) -> int:
    """One operation for each of the `size` entries of the result, unless an entry takes many."""
    name, params = equation.primitive.name, equation.params
    if name == "dot_general":
        summed = params["dimension_numbers"][0][0]
        return size * math.prod(_shape(equation.invars[0])[axis] for axis in summed)
    if name == "conv_general_dilated":
        summed = params["dimension_numbers"].rhs_spec[1:]
        return size * math.prod(_shape(equation.invars[1])[axis] for axis in summed)
    if name.startswith("scatter"):
        return size + _SCATTERING * math.prod(_shape(equation.invars[2]))
    if name == "sort":
        return size * int(_shape(equation.invars[0])[params["dimension"]]).bit_length()
    return size


def _shape(atom: Any) -> tuple[int, ...]:
    return getattr(atom.aval, "shape", ())


def equations_in(jaxpr: Jaxpr) -> Iterator[JaxprEqn]:
    """Every equation at any depth. Those of a jaxpr that is called twice come once."""
    waiting, seen = [jaxpr], {id(jaxpr)}
    while waiting:
        for equation in waiting.pop().eqns:
            yield equation
            inner = {id(x): x for x in jaxprs_in_params(equation.params) if id(x) not in seen}
            seen.update(inner)
            waiting.extend(inner.values())


def over_rows(function: Callable[[Any], Any], jaxpr: Jaxpr) -> Callable[[Any], Any]:
    """`function`, whose work is mostly this jaxpr, mapped over the first axis of one array."""
    # Under vmap a convolution has a group for each row, and XLA's CPU takes the square of that.
    if any(x.primitive.name == "conv_general_dilated" for x in equations_in(jaxpr)):
        return functools.partial(jax.lax.map, function)
    return jax.vmap(function)


def compile_for(operations: float, function: Callable[..., Any], *arguments: Any) -> Any:
    """An executable for arguments like these, which will do about `operations` in all its calls."""
    options = _quick_options() if operations < _WORTH_OPTIMISING else None
    return jax.jit(function).lower(*arguments).compile(options)


@contextlib.contextmanager
def failures_as_bad_input(name: str) -> Iterator[None]:
    """A function that XLA cannot compile or run, for want of memory say, gets one message."""
    try:
        yield
    except (NotImplementedError, jax.errors.JaxRuntimeError) as problem:
        cause = str(problem).strip().split("\n")[0]
        raise ValueError(f"{name} cannot be compiled or run: {cause}") from problem


@functools.cache
def _quick_options() -> dict[str, Any]:
    def accepted(name: str, value: Any) -> bool:
        try:
            jax.jit(lambda: 0).lower().compile({name: value})
        except jax.errors.JaxRuntimeError:
            return False
        return True

    on_cpu = jax.default_backend() == "cpu"
    return {name: value for name, value in _QUICK.items() if on_cpu and accepted(name, value)}
