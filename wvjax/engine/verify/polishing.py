"""Finish the attack's climbs, by quasi-Newton steps and by jumps.

Adam's steps shrink on a schedule, so it stops short on a long slope or in a narrow valley. Here
each climb tries many steps at once and takes the best, until it gains too little to matter.
"""

from collections.abc import Callable

import numpy as np

# Heights of points in the unit cube, whose last two axes are the climb and the coordinate.
Heights = Callable[[np.ndarray], np.ndarray]

_ROUNDS = 48
_PATIENCE = 3
# At this share of its distance from 0 in each round, a climb would never get there.
_TOO_SLOW = 1e-3
_NOISE = 1e-14
_DIFFERENCE = 2.0**-22
_NEWTON_LENGTHS = 2.0 ** np.array([4, 2, 1, 0.5, 0, -0.5, -1, -2, -4, -7])
_STEEPEST_LENGTHS = 2.0 ** -np.array([0, 1, 2, 3, 5, 7, 9, 12, 15, 18, 22, 26, 32, 40])
_PAIRS = 24


def trials_per_round(dimension: int) -> int:
    return len(_NEWTON_LENGTHS) + len(_STEEPEST_LENGTHS) + 2 * dimension + _PAIRS


@np.errstate(all="ignore")
def polish(
    heights_of: Heights, points: np.ndarray, is_real: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The points, each moved uphill. Real coordinates stay in [0, 1], and whole ones stay whole."""
    climbs = np.arange(len(points))
    heights, slopes = _slopes(heights_of, points, is_real)
    curvature = _Curvature(*points.shape)
    idle = np.zeros(len(points), int)
    for _ in range(_ROUNDS):
        is_free = is_real & ~((points <= 0) & (slopes < 0)) & ~((points >= 1) & (slopes > 0))
        steepest = np.where(is_free, slopes, 0)
        steps = [
            _NEWTON_LENGTHS[:, None, None] * np.where(is_free, curvature.step(steepest), 0),
            _STEEPEST_LENGTHS[:, None, None] * steepest / np.abs(steepest).max(axis=1)[:, None],
            _jumps(points, is_real, rng),
        ]
        trials = _in_cube(points + np.nan_to_num(np.concatenate(steps)), is_real)
        reached = heights_of(trials)
        best = reached.argmax(axis=0)
        gain = reached[best, climbs] - heights
        is_on_its_way = (gain > _TOO_SLOW * np.abs(heights)) & (gain > _NOISE)
        idle = np.where(is_on_its_way, 0, idle + 1)
        before, slopes_before = points, slopes
        points = np.where((gain > 0)[:, None], trials[best, climbs], points)
        if (idle >= _PATIENCE).all():
            break
        heights, slopes = _slopes(heights_of, points, is_real)
        curvature.learn(
            np.where(is_free, points - before, 0), np.where(is_free, slopes_before - slopes, 0)
        )
    return points


def _in_cube(points: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    return np.where(is_real, points.clip(0, 1), points)


def _slopes(
    heights_of: Heights, points: np.ndarray, is_real: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Heights, and slopes by differences that are one-sided at a wall or a hypothesis's edge."""
    offsets = _DIFFERENCE * np.diag(is_real)[:, None]
    probes = _in_cube(points + np.concatenate([0 * offsets[:1], offsets, -offsets]), is_real)
    heights = heights_of(probes)
    is_allowed = np.isfinite(heights[1:])
    ahead, behind = np.split(np.where(is_allowed, heights[1:], heights[0]), 2)
    widths = np.where(is_allowed, np.abs(probes[1:] - points).sum(axis=2), 0)
    slopes = (ahead - behind) / sum(np.split(widths, 2))
    return heights[0], np.where(np.isfinite(slopes), slopes, 0).T


def _jumps(points: np.ndarray, is_real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Steps that no slope suggests.

    Each real coordinate goes to each wall, where another basin may lie, and each whole one moves by
    1. Pairs move by one power of 2, which keeps a hypothesis such as x + y = 1 or x = y exactly.
    """
    axes = np.eye(len(is_real))
    single = [np.where(is_real, wall - points, 2 * wall - 1) * axes[:, None] for wall in (0, 1)]
    shape = (2, _PAIRS, len(points))
    pairs = axes[rng.choice(np.flatnonzero(is_real), shape)] * rng.choice([-1, 1], (*shape, 1))
    lengths = 2.0 ** -rng.integers(2, 9, (*shape[1:], 1))
    return np.concatenate([*single, pairs.sum(axis=0) * lengths])


class _Curvature:
    """For each climb, the BFGS estimate of the inverse of minus the Hessian."""

    def __init__(self, climbs: int, dimension: int) -> None:
        self._inverse = np.zeros((climbs, dimension, dimension))

    def step(self, slopes: np.ndarray) -> np.ndarray:
        return np.asarray((self._inverse @ slopes[:, :, None])[:, :, 0])

    def learn(self, step: np.ndarray, fall: np.ndarray) -> None:
        """Take in a step, and the fall in the slope along it."""
        s, y, identity = step[:, :, None], fall[:, :, None], np.eye(step.shape[1])
        product = s.mT @ y
        is_new = ~self._inverse.any(axis=(1, 2), keepdims=True)
        old = np.where(is_new, identity * product / (y.mT @ y), self._inverse)
        projection = identity - s @ y.mT / product
        new = projection @ old @ projection.mT + s @ s.mT / product
        is_sound = (product > 0) & np.isfinite(new).all(axis=(1, 2), keepdims=True)
        self._inverse = np.where(is_sound, new, self._inverse)
