"""Cover one case of a claim with boxes on which lhs − rhs is at most a tolerance."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from wvjax.engine.certify.covering import halves_at
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.intervals.evaluation import Program
from wvjax.engine.intervals.graph import Graph, Node
from wvjax.engine.intervals.interpreter import IntervalWalk
from wvjax.engine.jaxprs.walk import UndecidableError

_MOST_VARIABLES = 64
# A side is not halved below this share of its whole range. Floats end sooner, except at 0.
_FINEST = 2.0**-70


class Goal(NamedTuple):
    """One entry of one part: `excess` must be at most the tolerance wherever `given` holds."""

    part: str
    excess: Node
    given: Node


def goals_of(claim: Claim, case: Case) -> Iterator[Goal]:
    if case.dimension > _MOST_VARIABLES:
        raise UndecidableError(f"intervals take at most {_MOST_VARIABLES} variables")
    trace = exact_trace(claim, case)
    walk = IntervalWalk(Graph())
    subtract, absolute = walk.operations.subtract, walk.operations.real["abs"]
    for part, sides in trace.parts(walk.outputs(trace.jaxpr, case.real_columns.tolist())).items():
        entries = zip(*(side for side in sides if side is not None), strict=True)
        for lhs, rhs, given, *within in dict.fromkeys(entries):
            excess = subtract(lhs, rhs)
            yield Goal(part, subtract(absolute(excess), *within) if within else excess, given)


class GoalOnBoxes:
    """A goal as a problem for `cover`."""

    def __init__(self, goal: Goal, case: Case, tol: float, dimension: int) -> None:
        self._goal, self._tol = goal, tol
        self._program = Program([goal.excess, goal.given], dimension)
        self.batch = self._program.batch
        self._whole = ~case.real_columns
        self._geometric = np.zeros(case.dimension, bool)
        for variable in case.variables:
            self._geometric[variable.columns] = variable.element.scale != "linear"
        self._finest = np.maximum((case.ends[1] - case.ends[0]) * _FINEST, 2.0**-800)

    def examine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        excess, given = self._program(boxes)
        bounds = np.where(np.isnan(excess.high), np.inf, excess.high)
        bounds = np.where(given.high == 0, -np.inf, bounds)
        if boxes.shape[2] == 0:
            return bounds, np.full(len(boxes), -1)
        # The slopes are true variation, which a true claim can afford: the remainder is to blame.
        # On the edge of a hypothesis, or with no remainder, they count as well.
        unsure = given.low != 1
        votes = _shares(excess.blame + np.abs(excess.slopes) * np.where(unsure, 1, 2.0**-30))
        votes = (votes + unsure * _shares(given.blame)).T[:, : boxes.shape[2]]
        low, high = boxes[:, 0], boxes[:, 1]
        middle = self._middle(low, high, np.s_[:])
        wide = (high - low > self._finest) | (self._geometric & (low > 0))
        divisible = np.where(self._whole, low < high, (low < middle) & (middle < high) & wide)
        useful = np.where(divisible, votes, 0)
        violated = (excess.low > self._tol) & ~unsure
        hopeful = (useful.max(axis=1) > votes.max(axis=1) / 8) & ~violated
        return bounds, np.where(hopeful, useful.argmax(axis=1), -1)

    def halve(self, boxes: np.ndarray, axes: np.ndarray) -> np.ndarray:
        low, high = boxes[np.arange(len(boxes)), :, axes].T
        middle, whole = self._middle(low, high, axes), self._whole[axes]
        middle = np.where(whole, np.floor(middle).clip(low, high - 1), middle)
        return halves_at(boxes, axes, middle, middle + whole)

    def witness(self, boxes: np.ndarray, bounds: np.ndarray) -> None:
        """A violated box is not halved, and ball arithmetic judges it afterwards."""

    def obstacle(self, box: np.ndarray) -> str:
        """Why a box that cannot be halved is still open."""
        excess, given = self._program(box[None])
        low, high = float(excess.low[0]), float(excess.high[0])
        if math.isnan(high):
            return self._program.cause_of_nan(self._goal.excess, box)
        if np.isnan(given.low[0]):
            return f"in the hypothesis {self._program.cause_of_nan(self._goal.given, box)}"
        if high == math.inf:
            return "lhs − rhs has no bound (a pole, or an overflow)"
        if given.low[0] != 1:
            return f"lhs − rhs may be {high:.3g} on the edge of the hypothesis"
        if low > self._tol:
            return f"lhs − rhs is at least {low:.3g}, above tol, but no witness exceeds rtol"
        return f"a step, or rounding, leaves lhs − rhs anywhere from {low:.3g} to {high:.3g}"

    def _middle(self, low: np.ndarray, high: np.ndarray, axes: Any) -> np.ndarray:
        far_apart = self._geometric[axes] & (low > 0) & (high / 4 > low)
        middle = np.where(
            far_apart, np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)), low / 2 + high / 2
        )
        # Formulas change their form at round numbers, so those should be edges of boxes.
        step = np.ldexp(0.5, np.frexp(np.maximum(middle - low, np.abs(middle) * 2.0**-60))[1])
        return np.asarray((middle / step).round() * step)


def _shares(weights: Any) -> Any:
    weights = np.nan_to_num(weights, nan=0, posinf=1e100).clip(max=1e100)
    return weights / (weights.sum(axis=0) + 1e-300)


def points_in(case: Case, box: np.ndarray) -> np.ndarray:
    """The centre and two corners of a box, moved inside the domain where they are not."""
    ends = case.ends
    for variable in case.variables:
        element = variable.element
        if isinstance(element, Real):
            # A scan stops short of an open end at 0, but the claim does not.
            for side, stated in enumerate((element.lo, element.hi)):
                if stated == 0 and abs(ends[side, variable.columns][0]) > 1e-200:
                    ends[side, variable.columns] = math.copysign(1e-200, 0.5 - side)
    rows = np.stack([box[0] / 2 + box[1] / 2, *box])
    return np.asarray(np.where(case.real_columns, rows, np.floor(rows)).clip(*ends))
