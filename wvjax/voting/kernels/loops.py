"""Tight loops on a CPU, and how to have XLA compile them as one function.

XLA's runtime starts each fused operation by itself, which costs more than a short step of a loop.
It joins only the smallest loops unasked, by marking a call. Here whole kernels get the same mark.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

State = TypeVar("State")
Index = Array | np.uint32

ZERO, ONE = np.uint32(0), np.uint32(1)


def as_one_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile all of `function` together, loops included.

    It may not sort, scatter or reduce, and XLA aborts if it leaves one of its arguments unused.
    A large result must come straight from a loop, or XLA tries to share its last step among
    threads, and fails to compile it.
    """
    call = jax.jit(function)
    marks = {"inlineable": "false", "xla_cpu_small_call": "true"}
    return lambda *arguments: set_xla_metadata(call(*arguments), **marks)


def repeat(count: Index, step: Callable[[Array, State], State], state: State) -> State:
    """`lax.fori_loop` from 0, with an unsigned counter and less to trace."""
    start: tuple[Any, State] = (ZERO, state)
    return lax.while_loop(
        lambda carry: lax.lt(carry[0], count),
        lambda carry: (lax.add(carry[0], ONE), step(*carry)),
        start,
    )[1]


def read(table: Array, index: Index) -> Array:
    entry: Array = lax.dynamic_index_in_dim(table, index, 0, False, allow_negative_indices=False)
    return entry


def written(table: Array, index: Index, entry: Any) -> Array:
    updated: Array = lax.dynamic_update_index_in_dim(
        table, entry, index, 0, allow_negative_indices=False
    )
    return updated
