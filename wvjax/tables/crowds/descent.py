"""A few steps of L-BFGS, in NumPy alone.

SciPy's version calls a threaded BLAS on tiny matrices. On a busy machine each such step waits for
its threads, which made the dozens of small fits in a cross-validation ten times slower.
"""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

_MEMORY = 5
_MOST_STEPS = 30
_MOST_HALVINGS = 20
_TOLERANCE = 1e-5


def minimize(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int
) -> tuple[np.ndarray, float]:
    """The best point found from 0, and its value. `objective` returns a value and its gradient."""
    point = np.zeros(size)
    value, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        step = -_newton_step(gradient, history)
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = objective(point + step)
            if new_value <= value + 1e-4 * _dot(gradient, step):
                break
            step /= 2
        else:
            break
        if _dot(step, new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        gain, point, value, gradient = value - new_value, point + step, new_value, new_gradient
        if gain <= _TOLERANCE * value:
            break
    return point, value


def _newton_step(
    gradient: np.ndarray, history: Iterable[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The gradient times the inverse curvature that the last steps and their changes imply."""
    direction, pairs, shares = gradient.copy(), list(history), []
    for step, change in reversed(pairs):
        shares.append(_dot(step, direction) / _dot(step, change))
        direction -= shares[-1] * change
    if pairs:
        step, change = pairs[-1]
        direction *= _dot(step, change) / _dot(change, change)
    for step, change in pairs:
        direction += (shares.pop() - _dot(change, direction) / _dot(step, change)) * step
    return direction


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.einsum("i,i", one, other))
