"""How much a jaxpr will cost, and compiling it no harder than that deserves."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params

# Updates are applied one at a time, each after a check of its index, and never in vector lanes.
_SCATTERING = 8
# These become loops when they are lowered, of about so many operations for an entry.
_ITERATED = {"regularized_incomplete_beta": 4000, "igamma": 2000, "igammac": 2000, "lgamma": 40}
# How many passes a `while` loop is taken to make.
_PASSES = 16
# A row of so many operations keeps a CPU busy alone, and a loop is quicker to trace than `vmap`.
_HEAVY_ROW = 2**18
# On a CPU, the older emitters compile faster, where a release of XLA still has them, and so does
# a module that is not split for several threads.
_LEAN = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
# On short rows, handing a loop to threads or a sum to YNNPACK costs more than doing it.
_FOR_SHORT_ROWS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_experimental_ynn_fusion_type": "",
}
# Options for an executable that will do less than so many operations in all. Light optimisation
# takes twice as long as none and runs in a third of the time, and XLA's default gains a bit more.
_EFFORTS: dict[float, dict[str, Any]] = {
    2e8: {**_LEAN, "xla_backend_optimization_level": 0},
    5e10: {**_LEAN, "xla_backend_optimization_level": 1, "xla_llvm_disable_expensive_passes": True},
}


class Cost(NamedTuple):
    operations: int
    largest_array: int


def cost_of(jaxpr: Jaxpr) -> Cost:
    """Count the operations on numbers in one evaluation, guessing at the length of a loop."""
    operations, largest = 1, 1
    for equation in jaxpr.eqns:
        size = sum(math.prod(_shape(out)) for out in equation.outvars)
        operations, largest = operations + _work(equation, size), max(largest, size)
        for inner in map(cost_of, jaxprs_in_params(equation.params)):
            passes = _PASSES if equation.primitive.name == "while" else 1
            operations += inner.operations * equation.params.get("length", passes)
            largest = max(largest, inner.largest_array)
    return Cost(operations, largest)


def _work(equation: JaxprEqn, size: int) -> int:
    """One operation for each of the `size` entries of the result, unless an entry takes many."""
    name, params = equation.primitive.name, equation.params
    if "operations" in params:  # A kernel that is opaque until it is lowered states its own cost.
        return int(params["operations"])
    if name in _ITERATED:
        return size * _ITERATED[name]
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
    if jax.default_backend() == "cpu" and cost_of(jaxpr).operations > _HEAVY_ROW:
        return functools.partial(jax.lax.map, function)
    return jax.vmap(function)


def compile_for(
    operations: float, function: Callable[..., Any], *arguments: Any, short_rows: bool = False
) -> Any:
    """An executable for arguments like these, which will do about `operations` in all its calls."""
    lowered = jax.jit(function).lower(*arguments)
    options = next((options for most, options in _EFFORTS.items() if operations < most), None)
    if options is None or jax.default_backend() != "cpu":
        return lowered.compile()
    if short_rows:
        options = options | _FOR_SHORT_ROWS
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        return lowered.compile(options)
    return lowered.compile({name: x for name, x in options.items() if _is_accepted(name, x)})


@contextlib.contextmanager
def failures_as_bad_input(name: str) -> Iterator[None]:
    """A function that XLA cannot compile or run, for want of memory say, gets one message."""
    try:
        yield
    except (NotImplementedError, jax.errors.JaxRuntimeError) as problem:
        cause = str(problem).strip().split("\n")[0]
        raise ValueError(f"{name} cannot be compiled or run: {cause}") from problem


@functools.cache
def _is_accepted(option: str, value: Any) -> bool:
    try:
        jax.jit(lambda: 0).lower().compile({option: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True
