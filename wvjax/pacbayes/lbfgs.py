"""optax's L-BFGS directions, in a loop that holds only one copy of the objective.

`optax.lbfgs` with its own line search finds the same minima, but takes far longer to compile.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from wvjax.numerics import where

_MEMORY = 5
_SUFFICIENT_DECREASE = 1e-4
_BACKTRACK = 0.3
_SHORTEST_STEP = 1e-9


class _Descent(NamedTuple):
    point: Array
    value: Array
    gradient: Array
    direction: Array
    step: Array
    memory: Any


def minimize(
    objective: Callable[[Array], Array], start: Array, max_steps: Array
) -> tuple[Array, Array]:
    """The lowest point found in `max_steps` trials, and whether the gradient vanishes there."""
    import optax

    solver = optax.scale_by_lbfgs(memory_size=_MEMORY)
    blank = solver.init(start)
    tolerance = 1e-5 if start.dtype == jnp.float64 else 3e-3

    def is_flat(now: _Descent) -> Array:
        return jnp.isfinite(now.value) & (jnp.dot(now.gradient, now.gradient) <= tolerance**2)

    def unfinished(carry: tuple[Array, _Descent]) -> Array:
        steps, now = carry
        return (steps <= max_steps) & (now.step > _SHORTEST_STEP) & ~is_flat(now)

    def attempt(carry: tuple[Array, _Descent]) -> tuple[Array, _Descent]:
        steps, now = carry
        move = now.step * now.direction
        point, slope = now.point + move, jnp.dot(move, now.gradient)
        value, gradient = jax.value_and_grad(objective)(point)

        def advance() -> _Descent:
            # A step along which the objective is concave would point L-BFGS uphill: start afresh.
            convex = jnp.dot(move, gradient) > slope
            memory = now.memory._replace(
                count=now.memory.count * convex, weights_memory=now.memory.weights_memory * convex
            )
            uphill, memory = solver.update(gradient, memory, point)
            # There the slope may be slight for a long way, so go twice as far as last time.
            stretch = 2 * jnp.sqrt(jnp.dot(move, move) / jnp.dot(uphill, uphill))
            step = where(~convex & (stretch > 1), stretch, 1)
            return _Descent(point, value, gradient, -uphill, step, memory)

        lowered = value <= now.value + _SUFFICIENT_DECREASE * slope
        after = lax.cond(lowered, advance, lambda: now._replace(step=now.step * _BACKTRACK))
        return steps + 1, after

    # The first trial stands still, and so finds the value and gradient at the start.
    zeros, one = jnp.zeros_like(start), jnp.ones((), start.dtype)
    first = _Descent(start, jnp.inf * one, zeros, zeros, one, blank)
    _, last = lax.while_loop(unfinished, attempt, (jnp.zeros((), int), first))
    return last.point, is_flat(last)
