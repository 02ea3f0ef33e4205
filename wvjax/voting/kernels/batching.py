"""How a kernel written for one flat batch serves broadcasting, `vmap` and `grad`."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

# Committees up to this size have their half-tables built side by side, so many rows at a time.
_SIDE_BY_SIDE = 21
_ROWS = 64


def per_committee(
    kernel: Callable[..., Array],
    p: Array,
    weights: Array | None,
    tolerance: Array | None,
    result: tuple[int, ...] = (),
) -> Array:
    """Broadcast the arguments to one flat batch, and give the result its shape back."""
    n = p.shape[-1]
    batch = jnp.broadcast_shapes(
        p.shape[:-1],
        () if weights is None else weights.shape[:-1],
        () if tolerance is None else tolerance.shape,
    )
    size = math.prod(batch)
    if size == 0:
        return jnp.zeros(batch + result, p.dtype)

    def flat(array: Array | None, *tail: int) -> Array | None:
        return None if array is None else jnp.broadcast_to(array, batch + tail).reshape(size, *tail)

    values = kernel(flat(p, n), flat(lax.stop_gradient(weights), n), flat(tolerance))
    return values.reshape(batch + result)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A function of one flat batch, whose first argument is p, for a CPU and for an accelerator.

    A call is traced as a single operation, which `vmap` merely lengthens. The functions are traced
    only when the program is lowered, and then only the one for its device.

    Attributes:
        name: What a printed jaxpr calls it.
        on_cpu, elsewhere: The two functions.
        operations: About how many operations a committee of n takes, for those who plan a scan.
        per_expert: Whether a committee's result has an entry for each expert, or is one number.
        partitioned: What replaces `on_cpu` when XLA divides the arrays among several CPU devices,
            which it cannot do for the functions of `loops`.
    """

    name: str
    on_cpu: Callable[..., Array]
    elsewhere: Callable[..., Array]
    operations: Callable[[int], int]
    per_expert: bool = False
    partitioned: Callable[..., Array] | None = None

    def __repr__(self) -> str:
        return repr(self.name)

    def __call__(self, p: Array, *rule: Array) -> Array:
        operations = len(p) * self.operations(p.shape[1])
        result: Array = _kernel_p.bind(p, *rule, kernel=self, operations=operations)
        return result


def _result_type(*arguments: Any, kernel: Kernel, operations: int) -> Any:
    """The type of a sum of the arguments, which says too how it is spread over devices."""

    def like_result(p: Array, *rule: Array) -> Array:
        sums = (lax.reduce_sum(x, [1]) if x.ndim == 2 else x for x in (p, *rule))
        total: Array = functools.reduce(lax.add, sums)
        return p + total[:, None] if kernel.per_expert else total

    return jax.make_jaxpr(like_result)(*arguments).out_avals[0]


def _over_mapped_axis(arguments: Any, axes: Any, *, kernel: Kernel, **_: int) -> tuple[Array, int]:
    size = next(x.shape[axis] for x, axis in zip(arguments, axes, strict=True) if axis is not None)
    full = [
        lax.broadcast(x, [size]) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arguments, axes, strict=True)
    ]
    shape = full[0].shape if kernel.per_expert else full[0].shape[:2]
    if size == 0:
        return jnp.zeros(shape, full[0].dtype), 0
    return kernel(*(lax.collapse(x, 0, 2) for x in full)).reshape(shape), 0


def _lowered(context: Any, *operands: Any, on_cpu: bool, kernel: Kernel, **_: int) -> Any:
    function = kernel.on_cpu if on_cpu else kernel.elsewhere
    devices = context.module_context.axis_context
    if hasattr(devices, "manual_axes"):
        partitioned = set(devices.manual_axes) != set(devices.mesh.axis_names)
    else:
        partitioned = getattr(devices, "num_devices", 1) > 1
    if on_cpu and partitioned:
        function = kernel.partitioned or function
    if not partitioned:
        # Within `shard_map`, a kernel's loops need not know which values differ between devices.
        plain = [jax.core.ShapedArray(x.shape, x.dtype) for x in context.avals_in]
        context = context.replace(avals_in=plain)
    return mlir.lower_fun(jax.jit(function), multiple_results=False)(context, *operands)


def _at_once(*arguments: Array, kernel: Kernel, **_: int) -> Array:
    with jax.disable_jit(False):
        result: Array = jax.jit(kernel)(*arguments)
    return result


_kernel_p = Primitive("vote_kernel")
_kernel_p.def_impl(_at_once)
_kernel_p.def_abstract_eval(_result_type)
batching.primitive_batchers[_kernel_p] = _over_mapped_axis
mlir.register_lowering(_kernel_p, functools.partial(_lowered, on_cpu=False))
mlir.register_lowering(_kernel_p, functools.partial(_lowered, on_cpu=True), platform="cpu")


def with_slope(kernel: Kernel, change: Callable[..., Array]) -> Callable[..., Array]:
    """`kernel(p, *rule)`, which a step in p changes by `change(p, step, *rule)` to first order.

    Differentiating a tuned kernel would take minutes to compile. Holding the optimal rule fixed
    loses nothing: it minimises the error, so a small change of rule has no first-order effect.
    """
    value_of = jax.custom_jvp(lambda *arguments: kernel(*arguments))

    @value_of.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
        p, *rule = primals
        return value_of(*primals), change(p, tangents[0], *rule)

    return lambda p, *rule: value_of(p, *lax.stop_gradient(rule))


def in_chunks(kernel: Callable[..., Array], most: int, *arguments: Any) -> Array:
    """Map `kernel` over equal chunks of the batch, padding so that it is compiled only once."""
    batch = len(arguments[0])
    if batch <= most:
        return kernel(*arguments)
    chunks = -(-batch // most)
    size = -(-batch // chunks)

    def chunked(array: Array) -> Array:
        padding = [(0, chunks * size - batch)] + [(0, 0)] * (array.ndim - 1)
        return jnp.pad(array, padding).reshape(chunks, size, *array.shape[1:])

    results: Array = lax.map(lambda chunk: kernel(*chunk), jax.tree.map(chunked, arguments))
    return lax.collapse(results, 0, 2)[:batch]


def row_by_row(kernel: Callable[..., Array]) -> Callable[..., Array]:
    """Map a kernel for one committee over a batch, keeping few half-tables in memory at once."""
    one = jax.checkpoint(kernel)

    def mapped(*arguments: Array) -> Array:
        if arguments[0].shape[1] <= _SIDE_BY_SIDE:
            return in_chunks(jax.vmap(one), _ROWS, *arguments)
        results: Array = lax.map(lambda row: one(*row), arguments)
        return results

    return mapped


@jax.custom_batching.custom_vmap
def anywhere(flags: Array) -> Array:
    """`flags.any()`, over mapped axes too: a `cond` on a mapped flag would run both branches."""
    return flags.any()


@anywhere.def_vmap
def _(size: int, mapped: list[bool], flags: Array) -> tuple[Array, bool]:
    return anywhere(flags), False
