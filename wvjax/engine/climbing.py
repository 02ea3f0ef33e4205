"""One step of projected gradient ascent by Adam, for a batch of starts in the unit cube.

JAX's arrays, as in `search`, are stepped by optax. NumPy's, as in the short attack of `verify`,
take the same steps without it, since importing and compiling it would outlast the attack.
"""

from typing import Any, NamedTuple

import numpy as np

# A short memory and a tiny ε let the steps keep their length however flat the objective is.
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.8, 0.9, 1e-150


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

    points: Any
    last_allowed: Any
    best: Any
    best_values: Any
    optimiser_state: Any


def begin(starts: Any) -> Climb:
    xp = starts.__array_namespace__()
    nothing_yet = xp.full(len(starts), -xp.inf, starts.dtype)
    return Climb(starts, starts, starts, nothing_yet, _adam(xp).init(starts))


def advance(climb: Climb, values: Any, slopes: Any, movable: Any, step_size: Any) -> Climb:
    """Record the true `values` at the current points, and step along `slopes`. Pure.

    A value of −∞ or NaN marks a point that is not allowed. Only `movable` coordinates change.
    """
    xp = values.__array_namespace__()
    allowed, better = (values > -xp.inf)[:, None], values > climb.best_values
    slopes = xp.where(allowed & movable[None] & xp.isfinite(slopes), slopes, 0).clip(-1e150, 1e150)
    direction, state = _adam(xp).update(slopes, climb.optimiser_state)
    ahead = climb.points + step_size * direction
    # A step that left the allowed set is halved, and so walks up to its boundary.
    moved = xp.where(allowed, ahead, (climb.points + climb.last_allowed) / 2)
    return Climb(
        xp.where(movable[None], moved.clip(0, 1), climb.points),
        xp.where(allowed, climb.points, climb.last_allowed),
        xp.where(better[:, None], climb.points, climb.best),
        xp.where(better, values, climb.best_values),
        state,
    )


def _adam(xp: Any) -> Any:
    if xp is np:
        return _NumPyAdam
    import optax

    return optax.scale_by_adam(_MEAN_DECAY, _SQUARE_DECAY, _EPSILON)


class _NumPyAdam:
    """Its state is the count of steps, and running means of the slopes and of their squares."""

    @staticmethod
    def init(starts: np.ndarray) -> tuple[Any, ...]:
        return 0, np.zeros_like(starts), np.zeros_like(starts)

    @staticmethod
    def update(slopes: np.ndarray, state: tuple[Any, ...]) -> tuple[np.ndarray, tuple[Any, ...]]:
        steps = state[0] + 1
        mean = _MEAN_DECAY * state[1] + (1 - _MEAN_DECAY) * slopes
        square = _SQUARE_DECAY * state[2] + (1 - _SQUARE_DECAY) * slopes**2
        spread = np.sqrt(square / (1 - _SQUARE_DECAY**steps)) + _EPSILON
        return mean / (1 - _MEAN_DECAY**steps) / spread, (steps, mean, square)
