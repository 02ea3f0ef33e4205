"""How a kernel written for one flat batch serves broadcasting, `vmap` and `grad`."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax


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


def with_slope(
    fast: Callable[..., Array], compact: Callable[..., Array], p: Array, *rule: Any
) -> Array:
    """Take the value from `fast`, and derivatives in p from `compact`, with the rule held fixed.

    Differentiating an unrolled kernel would take minutes to compile. Holding the optimal rule fixed
    loses nothing: it minimises the error, so a small change of rule has no first-order effect.
    """
    value_of = jax.custom_jvp(_vmap_into_batch(fast))

    @value_of.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
        p, *rule = primals
        return value_of(*primals), jax.jvp(lambda p: compact(p, *rule), (p,), tangents[:1])[1]

    return value_of(p, *lax.stop_gradient(rule))


def _vmap_into_batch(kernel: Callable[..., Array]) -> Callable[..., Array]:
    """Make `vmap` lengthen the kernel's own batch, so that its layout and chunks still apply."""
    batched = jax.custom_batching.custom_vmap(lambda *arguments: kernel(*arguments))

    @batched.def_vmap
    def _(size: int, mapped: list[Any], *arguments: Any) -> tuple[Array, bool]:
        full = jax.tree.map(
            lambda is_mapped, x: x if is_mapped else jnp.broadcast_to(x, (size, *x.shape)),
            tuple(mapped),
            arguments,
        )
        if size == 0:
            return full[0][..., 0], True
        merged = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), full)
        return batched(*merged).reshape(size, -1), True

    return lambda *arguments: batched(*arguments)


@jax.custom_batching.custom_vmap
def anywhere(flags: Array) -> Array:
    """`flags.any()`, over mapped axes too: a `cond` on a mapped flag would run both branches."""
    return flags.any()


@anywhere.def_vmap
def _(size: int, mapped: list[bool], flags: Array) -> tuple[Array, bool]:
    return anywhere(flags), False
