"""Tight loops on a CPU: how to have XLA compile them as one function, and spread them over cores.

XLA's runtime starts each fused operation by itself, which costs more than a short step of a loop.
Both remedies here are hints to XLA. If a release ignores them, the results stay the same.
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
# XLA hands the later half of its waiting tasks to another thread once more than eight are waiting.
# Two shares with this many idle tasks each are just enough, and part between the shares.
_IDLE_TASKS = 4


def as_one_function(function: Callable[..., Array]) -> Callable[..., Array]:
    """Compile all of `function` together, loops included.

    It may not sort, scatter or reduce, and XLA aborts if it leaves one of its arguments unused.
    """
    return _called(function, xla_cpu_small_call="true")


def across_cores(kernel: Callable[..., Array], shares: int, *arguments: Array) -> Array:
    """Run a kernel on so many shares of a batch at once: 1, 2 or 4.

    Each share is compiled apart, and XLA gives one computation no more than four extra threads.
    """
    if shares == 1:
        return kernel(*arguments)
    batch = len(arguments[0])
    size = -(-batch // 2)
    work = _called(lambda *rows: across_cores(kernel, shares // 2, *rows))

    def both(*arguments: Array) -> Array:
        # The shares of an odd batch overlap in one row, so that they have one shape and one trace.
        first, second = (_share(arguments, start, size) for start in (0, batch - size))
        idle = [_idle(share[0], task) for share in (first, second) for task in range(_IDLE_TASKS)]
        return lax.concatenate([work(*first)[: batch - size], work(*second), *idle], 0)

    return _called(both)(*arguments)[:batch]


def _share(arguments: tuple[Array, ...], start: int, size: int) -> list[Array]:
    """Some rows, cut out by a single task, so that all who need them start to wait together."""
    rows: Any = as_one_function(lambda *whole: [x[start : start + size] for x in whole])  # type: ignore[arg-type]
    return list(rows(*arguments))


def _idle(rows: Array, task: int) -> Array:
    # No two are alike, or XLA would merge them.
    return as_one_function(lambda x: lax.slice(x.ravel(), [task], [task + 1]))(rows)


def _called(function: Callable[..., Array], **hints: str) -> Callable[..., Array]:
    call = jax.jit(function)
    return lambda *arguments: set_xla_metadata(call(*arguments), inlineable="false", **hints)


def repeat(count: Index, step: Callable[[Array, State], State], state: State) -> State:
    """`lax.fori_loop` from 0, with an unsigned counter and less to trace."""
    return lax.while_loop(
        lambda carry: lax.lt(carry[0], count),
        lambda carry: (lax.add(carry[0], ONE), step(*carry)),
        (ZERO, state),
    )[1]


def read(table: Array, index: Index) -> Array:
    return lax.dynamic_index_in_dim(table, index, 0, False, allow_negative_indices=False)


def written(table: Array, index: Index, entry: Any) -> Array:
    return lax.dynamic_update_index_in_dim(table, entry, index, 0, allow_negative_indices=False)
