"""The switch under which a function is traced for ball arithmetic.

An ordinary trace holds tolerances, truncated series and quadratures, and replaying those in balls
would prove things about the approximation. Inside ``with exact(True)`` every function of ours
must trace to its mathematical definition, or say by `enclosed` how far from it the result can be.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

# A user context is part of the key of every jit cache, so the two traces never mix.
exact: Any = jax.make_user_context(default_value=False)

# The name by which an interpreter knows a call made through `trusted`.
TRUSTED_CALL = "wvjax_trusted_bracket"

Result = TypeVar("Result")


def enclosed(value: Array, lower: Array, upper: Array) -> Array:
    """Return `value`, and tell ball arithmetic that the truth is anywhere in [lower, upper].

    Args:
        value: An estimate, such as a truncated series.
        lower: A proved lower bound on the quantity that `value` estimates.
        upper: A proved upper bound on it.

    Returns:
        `value`. In a proof the result stands for any number between the bounds, and its slope is
        unknown.

    >>> float(enclosed(jnp.asarray(2.5), jnp.asarray(2.0), jnp.asarray(3.0)))
    2.5
    """
    if not exact.value:
        return value
    return _enclosed(*jnp.broadcast_arrays(value, lower, upper))


def trusted(bracket: Callable[..., Result], *arrays: Array) -> Result:
    """Call `bracket`, whose results are bounds that already allow for their own rounding.

    Ball arithmetic runs it in floats, on its ordinary route, instead of interpreting it. Pass the
    results through `enclosed`.

    Args:
        bracket: A JAX function of the arrays. A proof takes its results on trust.
        *arrays: Its arguments. In a proof each entry must be exactly a float.

    Returns:
        What `bracket` returns.

    >>> lower, upper = trusted(lambda x: (x - 1, x + 1), jnp.asarray(2.0))
    >>> float(lower), float(upper)
    (1.0, 3.0)
    """
    if not exact.value:
        return bracket(*arrays)

    def call(*arrays: Array) -> Result:
        with exact(False):
            return bracket(*arrays)

    call.__name__ = TRUSTED_CALL
    result: Result = jax.jit(call)(*arrays)
    return result


@jax.custom_jvp
def _enclosed(value: Array, lower: Array, upper: Array) -> Array:
    result: Array = _enclosed_p.bind(value, lower, upper)
    return result


@_enclosed.defjvp
def _enclosed_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    # Bounds on a value say nothing about its slope.
    one = jnp.ones_like(primals[0])
    return _enclosed(*primals), tangents[0] * _enclosed(one, -jnp.inf * one, jnp.inf * one)


def _batch(arguments: Any, axes: Any) -> tuple[Array, int]:
    leading = [
        argument[None] if axis is None else jnp.moveaxis(argument, axis, 0)
        for argument, axis in zip(arguments, axes, strict=True)
    ]
    return _enclosed_p.bind(*jnp.broadcast_arrays(*leading)), 0


_enclosed_p = Primitive("enclosed")
_enclosed_p.def_impl(lambda value, lower, upper: value)
_enclosed_p.def_abstract_eval(lambda value, lower, upper: value)
mlir.register_lowering(_enclosed_p, lambda context, value, lower, upper: [value])
batching.primitive_batchers[_enclosed_p] = _batch
