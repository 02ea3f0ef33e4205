"""A second line of defence: at some points, the enclosures must hold what floats compute.

Floats run the claim as it was written, and share nothing with the interpreter or its rewriting.
They also round, so where the two differ, ball arithmetic says which is to blame.
"""

import functools

import jax
import numpy as np

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.certify.goals import Goal
from wvjax.engine.certify.points import excesses_at
from wvjax.engine.certify.regions import Region
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.sampling import sample
from wvjax.engine.claims.statements import Sides
from wvjax.engine.intervals.evaluation import Program
from wvjax.engine.jaxprs.compiling import compile_for, over_rows
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.verdicts import describe
from wvjax.engine.verify.comparing import unexplained

_POINTS = 128
_SUSPECTS = 4  # By each measure of the difference.
_ROUNDING = 2.0**-30
_BITS = 512
_OPERATIONS = 2e6


class Agreement:
    """Compares the goals of one case, which come from the `exact` trace, with the stated claim."""

    def __init__(self, claim: Claim, exact: Trace, region: Region) -> None:
        self._case, self._exact, self._plain = region.case, exact, claim.trace(region.case)
        rows = np.concatenate([*sample(region.case, _POINTS, [0])])
        self._rows = rows[region.holds(rows)][:_POINTS]

    @functools.cached_property
    def _floats(self) -> dict[str, Sides]:
        on_rows = over_rows(self._plain, self._plain.jaxpr.jaxpr)
        return dict(jax.device_get(compile_for(0, on_rows, self._rows)(self._rows)))

    def check(self, goal: Goal, program: Program) -> None:
        """Raise `UndecidableError` at a difference that rounding cannot explain."""
        if not len(self._rows):
            return
        excess, given, *_ = program(np.stack([self._rows, self._rows], axis=1))
        # A hypothesis is surely false where its top is 0, and surely true where its bottom is 1.
        enclosures = np.stack([excess.low, excess.high, given.low == 1, given.high == 0], axis=1)
        for i in self._suspects(goal, enclosures):
            if difference := self._difference(goal, i, *enclosures[i]):
                place = describe(self._case.point(self._rows[i]), exactly=True)
                part = f" in part {goal.part!r}" if goal.part else ""
                raise UndecidableError(
                    f"at {place}{part}, {difference}, which rounding cannot explain; "
                    "the claim may have been misread"
                )

    def _suspects(self, goal: Goal, enclosures: np.ndarray) -> list[int]:
        low, high, surely, surely_not = enclosures.T
        sides = self._floats.get(goal.part)
        if sides is None or sides.lhs.shape[1] <= goal.entry:
            return [*range(min(_SUSPECTS, len(low)))]  # The exact form has parts of its own.
        lhs, rhs, given = (side[:, goal.entry] for side in sides[:3])
        with np.errstate(all="ignore"):
            value = lhs - rhs
            if sides.within is not None:
                value = np.abs(value) - sides.within[:, goal.entry]
            gap = np.where(given, np.nan_to_num(np.fmax(low - value, value - high)), 0)
            gap = np.where(np.where(given, surely_not, surely), np.inf, gap)
            share = np.nan_to_num(gap / np.maximum(np.abs(lhs), np.abs(rhs)), nan=1)
        found = np.flatnonzero((gap > 0) & (share > _ROUNDING))
        worst = (found[np.argsort(-measure[found])[:_SUSPECTS]] for measure in (gap, share))
        return sorted({int(i) for some in worst for i in some})

    def _difference(
        self, goal: Goal, i: int, low: float, high: float, surely: float, surely_not: float
    ) -> str:
        try:
            ball = excesses_at(self._exact, self._rows[i], _BITS)[goal.part][goal.entry]
        except UndecidableError as problem:
            return f"floats differ from intervals, and balls cannot judge ({problem})"
        if (surely and ball.given == scalars.FALSE) or (surely_not and ball.given == scalars.TRUE):
            return "the hypothesis has one truth in intervals and the other in balls"
        if ball.given == scalars.TRUE and (ball.low > high or ball.high < low):
            return f"lhs − rhs is {ball.low:.9g} in balls and {low:.9g} to {high:.9g} in intervals"
        floats = jax.tree.map(lambda side: side[i : i + 1], self._floats)
        return unexplained(self._rows[i], floats, self._exact, self._plain, Budget(_OPERATIONS))
