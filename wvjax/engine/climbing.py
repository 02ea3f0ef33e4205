"""One step of projected gradient ascent with optax, for a batch of starts in the unit cube."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array


class Schedule(NamedTuple):
    """The step size and the temperature fall geometrically from their first value to their last."""

    steps: int
    step_sizes: tuple[float, float] = (3e-2, 1e-7)
    temperatures: tuple[float, float] = (2e-2, 2e-8)

    def step_size(self, count: Any) -> Any:
        return self._between(self.step_sizes, count)

    def temperature(self, count: Any) -> Any:
        return self._between(self.temperatures, count)

    def _between(self, ends: tuple[float, float], count: Any) -> Any:
        return ends[0] * (ends[1] / ends[0]) ** (count / self.steps)


class Climb(NamedTuple):
    """For each start: where it is, where it was last allowed, and the best that it has seen."""

    points: Array
    last_allowed: Array
    best: Array
    best_values: Array
    optimiser_state: Any


def begin(starts: Array) -> Climb:
    nothing_yet = jnp.full(len(starts), -jnp.inf, starts.dtype)
    return Climb(starts, starts, starts, nothing_yet, _optimiser(1.0).init(starts))


def advance(climb: Climb, values: Array, slopes: Array, movable: Array, step_size: Any) -> Climb:
    """Record the true `values` at the current points, and step along `slopes`. Pure.

    A value of −∞ or NaN marks a point that is not allowed. Only `movable` coordinates change.
    """
    import optax

    allowed, better = (values > -jnp.inf)[:, None], values > climb.best_values
    usable = allowed & movable[None] & jnp.isfinite(slopes)
    downhill = -jnp.where(usable, slopes, 0).clip(-1e150, 1e150)
    updates, state = _optimiser(step_size).update(downhill, climb.optimiser_state)
    # A step that left the allowed set is halved, and so walks up to its boundary.
    moved = jnp.where(allowed, climb.points + updates, (climb.points + climb.last_allowed) / 2)
    return Climb(
        jnp.where(movable[None], optax.projections.projection_hypercube(moved), climb.points),
        jnp.where(allowed, climb.points, climb.last_allowed),
        jnp.where(better[:, None], climb.points, climb.best),
        jnp.where(better, values, climb.best_values),
        state,
    )


def _optimiser(step_size: Any) -> Any:
    import optax

    # A short memory and a tiny ε let the steps keep their length however flat the objective is.
    return optax.adam(step_size, b1=0.8, b2=0.9, eps=1e-150)
