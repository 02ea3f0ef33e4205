"""Projected gradient ascent from a batch of starts in the unit cube, with optax."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

# From a point, what belongs to its start, and a temperature: the value to follow, and the true
# value, which is −∞ where the point is not allowed.
Objective = Callable[[Array, Any, Array], tuple[Array, Array]]


class Schedule(NamedTuple):
    """The step size and the temperature fall geometrically from their first value to their last."""

    steps: int
    step_sizes: tuple[float, float] = (3e-2, 1e-7)
    temperatures: tuple[float, float] = (2e-2, 2e-8)


class Ascent(NamedTuple):
    """For each start: the best point seen, its true value, and the best value after each step."""

    best: Array
    value: Array
    path: Array


def ascend(
    objective: Objective, starts: Array, extras: Any, *, movable: Array, schedule: Schedule
) -> Ascent:
    """Climb from each row of `starts`, changing only the `movable` coordinates. Pure."""
    import optax

    def falling(ends: tuple[float, float]) -> Any:
        return optax.exponential_decay(ends[0], schedule.steps, ends[1] / ends[0])

    # A short memory and a tiny ε let the steps keep their length however flat the objective is.
    optimiser = optax.adam(falling(schedule.step_sizes), b1=0.8, b2=0.9, eps=1e-150)
    temperature = falling(schedule.temperatures)

    def climb(start: Array, extra: Any) -> Ascent:
        def step(carry: Any, count: Array) -> tuple[Any, Array]:
            point, last_allowed, state, best, best_value = carry
            slope, value = _slope(lambda x: objective(x, extra, temperature(count)), point)
            allowed = value > -jnp.inf
            slope = jnp.where(allowed & movable & jnp.isfinite(slope), slope, 0).clip(-1e150, 1e150)
            update, state = optimiser.update(-slope, state)
            # A step that left the allowed set is halved, and so walks up to its boundary.
            moved = jnp.where(allowed, point + update, (point + last_allowed) / 2)
            moved = jnp.where(movable, optax.projections.projection_hypercube(moved), start)
            best = jnp.where(value > best_value, point, best)
            best_value = jnp.where(value > best_value, value, best_value)
            return (
                moved,
                jnp.where(allowed, point, last_allowed),
                state,
                best,
                best_value,
            ), best_value

        first = (start, start, optimiser.init(start), start, jnp.array(-jnp.inf, start.dtype))
        (*_, best, value), path = lax.scan(step, first, jnp.arange(schedule.steps, dtype=float))
        return Ascent(best, value, path)

    return jax.vmap(climb)(starts, extras)


def _slope(function: Callable[[Array], tuple[Array, Array]], point: Array) -> Any:
    try:
        return jax.grad(function, has_aux=True)(point)
    except ValueError:
        # A `while` loop has no reverse derivative. Any other fault is raised again from here.
        return jax.jacfwd(function, has_aux=True)(point)
