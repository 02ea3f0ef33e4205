"""Bound a goal on boxes, and choose how to halve those on which the bound is too large."""

import math
from typing import Any

import numpy as np

from wvjax.engine.certify.covering import halves_at
from wvjax.engine.certify.goals import Goal
from wvjax.engine.claims.cases import Case
from wvjax.engine.intervals.evaluation import Program
from wvjax.engine.intervals.forms import LOOSE, Form
from wvjax.engine.intervals.ranges import ARITHMETIC, TINY

# A side is not halved below this share of its whole range. Floats end sooner, except at 0.
_FINEST = 2.0**-70


class GoalOnBoxes:
    """A goal as a problem for `cover`. Columns past those of the case are never halved."""

    def __init__(self, goal: Goal, case: Case, tol: float, dimension: int) -> None:
        self._goal, self._tol, self._columns = goal, tol, case.dimension
        self.program = Program([goal.excess, goal.given, *goal.margins], dimension)
        self.batch = self.program.batch
        self._whole = ~case.real_columns
        self._geometric, self._endless = np.zeros((2, case.dimension), bool)
        for variable in case.variables:
            self._geometric[variable.columns] = variable.element.scale != "linear"
            self._endless[variable.columns] = not variable.element.is_bounded
        width = np.where(self._endless, 0.5, case.ends[1] / 2 - case.ends[0] / 2)
        self._finest = np.maximum(width * (2 * _FINEST), 2.0**-800)

    def examine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        excess, given, *margins = self.program(boxes)
        bounds = np.where(np.isnan(excess.high), np.inf, excess.high)
        unsure = given.low != 1
        if margins and unsure.any():
            bounds = np.fmin(bounds, _bound_within(excess, margins))
        bounds = np.where(given.high == 0, -np.inf, bounds)
        if self._columns == 0:
            return bounds, np.full(len(boxes), -1)
        # The slopes are true variation, which a true claim can afford: the remainder is to blame.
        # On the edge of a hypothesis, or with no remainder, they count as well.
        votes = _shares(excess.blame + np.abs(excess.slopes) * np.where(unsure, 1, 2.0**-30))
        votes = (votes + unsure * _shares(given.blame)).T[:, : self._columns]
        useful = np.where(self._divisible(*boxes[..., : self._columns].swapaxes(0, 1)), votes, 0)
        violated = (excess.low > self._tol) & ~unsure
        hopeful = (useful.max(axis=1) > votes.max(axis=1) / 8) & ~violated
        return bounds, np.where(hopeful, useful.argmax(axis=1), -1)

    def halve(self, boxes: np.ndarray, axes: np.ndarray) -> np.ndarray:
        low, high = boxes[np.arange(len(boxes)), :, axes].T
        middle = self._middle(low, high, axes)
        # Past 2⁵³ the next float is not the next integer.
        counted = self._whole[axes] & (np.abs(middle) <= 2.0**53) & (low < 2.0**53)
        middle = np.where(
            counted, np.floor(middle).clip(low, np.minimum(high, 2.0**53) - 1), middle
        )
        return halves_at(boxes, axes, middle, middle + counted)

    def witness(self, boxes: np.ndarray, bounds: np.ndarray) -> None:
        """A violated box is not halved, and ball arithmetic judges it afterwards."""

    def obstacle(self, box: np.ndarray) -> str:
        """Why a box that cannot be halved is still open."""
        excess, given, *_ = self.program(box[None])
        low, high = float(excess.low[0]), float(excess.high[0])
        if math.isnan(high):
            return self.program.cause_of_nan(self._goal.excess, box)
        if np.isnan(given.low[0]):
            return f"in the hypothesis {self.program.cause_of_nan(self._goal.given, box)}"
        if high == math.inf:
            return "lhs − rhs has no bound (a pole, or an overflow)"
        if given.low[0] != 1:
            return f"lhs − rhs may be {high:.3g} on the edge of the hypothesis"
        if low > self._tol:
            return f"lhs − rhs is at least {low:.3g}, which is too much"
        return f"a step, or rounding, leaves lhs − rhs anywhere from {low:.3g} to {high:.3g}"

    def _divisible(self, low: np.ndarray, high: np.ndarray) -> Any:
        middle = self._middle(low, high, np.s_[:])
        wide = (high / 2 - low / 2 > self._finest / 2) | (self._geometric & (low > 0))
        counted = self._whole & (np.maximum(-low, high) <= 2.0**53)
        return np.where(counted, low < high, (low < middle) & (middle < high) & wide)

    def _middle(self, low: np.ndarray, high: np.ndarray, axes: Any) -> np.ndarray:
        near, far = (pick(np.abs(low), np.abs(high)) for pick in (np.minimum, np.maximum))
        one_sided, sign = (low >= 0) | (high <= 0), np.where(high <= 0, -1, 1)
        by_size = (self._geometric[axes] & (low > 0)) | (self._endless[axes] & (near >= 1))
        with np.errstate(all="ignore"):
            middle = np.where(
                by_size & one_sided & (far / 4 > near),
                sign * np.sqrt(near) * np.sqrt(far),
                low / 2 + high / 2,
            )
            # Formulas change their form at round numbers, so those should be edges of boxes.
            room = np.maximum(np.minimum(middle - low, high - middle), np.abs(middle) * 2.0**-60)
            step = np.ldexp(0.5, np.frexp(room)[1])
            # An infinite side is cut at 0, 1, 4, 64, 16384 and so on.
            outward = sign * np.ldexp(1.0, 2 * np.frexp(np.where(near < 1, 0, near))[1])
            return np.where(
                far == np.inf, np.where(one_sided, outward, 0), (middle / step).round() * step
            )


def _shares(weights: Any) -> Any:
    weights = np.nan_to_num(weights, nan=0, posinf=1e100).clip(max=1e100)
    return weights / (weights.sum(axis=0) + 1e-300)


def _bound_within(excess: Form, margins: list[Form]) -> np.ndarray:
    """An upper bound on the part of each box where every margin is at least 0.

    There the excess is at most excess + λ × margin, for any λ ≥ 0. A λ that cancels the slope
    across the edge of the hypothesis leaves out what lies beyond that edge.
    """
    top, slopes = np.asarray(excess.centre + excess.radius), np.asarray(excess.slopes)
    with np.errstate(all="ignore"):
        size = np.abs(excess.centre) + excess.radius + np.abs(slopes).sum(axis=0)
        for margin in margins:
            usable = np.isfinite(margin.radius) & (margin.low < 0)
            if not usable.any():
                continue
            height = np.where(usable, margin.centre + margin.radius, 0)
            rates = np.where(usable, margin.slopes, 0)
            # The bound is piecewise linear in λ, so it is least at 0 or where a slope vanishes.
            trials = np.nan_to_num(np.vstack([0 * height, -slopes / rates]), posinf=0).clip(0)
            bounds = trials * height + np.abs(slopes + trials[:, None] * rates).sum(axis=1)
            best = np.take_along_axis(trials, bounds.argmin(axis=0)[None], axis=0)[0]
            top, slopes = top + best * height, slopes + best * rates
            reach = np.abs(margin.centre) + margin.radius + np.abs(rates).sum(axis=0)
            size = size + np.where(usable, best * reach, 0)
        rounding = size * ARITHMETIC * (len(margins) + 1) + TINY
        bound = top + np.abs(slopes).sum(axis=0) * (1 + LOOSE) + rounding
    return np.where(np.isfinite(bound), bound, np.inf)
