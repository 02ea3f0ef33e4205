"""One step of projected gradient ascent by Adam, for a batch of starts in the unit cube.

It takes NumPy's arrays as well as JAX's, so that a short climb has nothing to compile.
"""

from typing import Any, NamedTuple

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
    # Adam's running means of the slopes and of their squares, and how many steps they hold.
    mean: Any
    square: Any
    steps: Any


def begin(starts: Any) -> Climb:
    xp = starts.__array_namespace__()
    nothing_yet, zeros = xp.full(len(starts), -xp.inf, starts.dtype), xp.zeros_like(starts)
    return Climb(starts, starts, starts, nothing_yet, zeros, zeros, xp.zeros((), starts.dtype))


def advance(climb: Climb, values: Any, slopes: Any, movable: Any, step_size: Any) -> Climb:
    """Record the true `values` at the current points, and step along `slopes`. Pure.

    A value of −∞ or NaN marks a point that is not allowed. Only `movable` coordinates change.
    """
    xp = values.__array_namespace__()
    allowed, better = (values > -xp.inf)[:, None], values > climb.best_values
    slopes = xp.where(allowed & movable[None] & xp.isfinite(slopes), slopes, 0).clip(-1e150, 1e150)
    steps = climb.steps + 1
    mean = _MEAN_DECAY * climb.mean + (1 - _MEAN_DECAY) * slopes
    square = _SQUARE_DECAY * climb.square + (1 - _SQUARE_DECAY) * slopes**2
    spread = xp.sqrt(square / (1 - _SQUARE_DECAY**steps)) + _EPSILON
    ahead = climb.points + step_size * mean / (1 - _MEAN_DECAY**steps) / spread
    # A step that left the allowed set is halved, and so walks up to its boundary.
    moved = xp.where(allowed, ahead, (climb.points + climb.last_allowed) / 2)
    return Climb(
        xp.where(movable[None], moved.clip(0, 1), climb.points),
        xp.where(allowed, climb.points, climb.last_allowed),
        xp.where(better[:, None], climb.points, climb.best),
        xp.where(better, values, climb.best_values),
        mean,
        square,
        steps,
    )
