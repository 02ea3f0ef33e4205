"""Which of some points really has the greatest value, when floats may flatter any of them."""

import contextlib
import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import (
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.balls.scalars import Ball
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts
from wvjax.numerics import exact

_BITS, _MORE_BITS = 512, 2048
_ULPS, _MORE_ULPS = 4, 4096
_OPERATIONS = 1e7
# A ball is narrow if its radius is within this share of its value; or, since a maximum may be 0,
# within the second share of the function's range, or of 1 if that is less.
_NARROW, _NARROW_NEAR_ZERO = 1e-9, 1e-13
_NEGLIGIBLE = 1e-100
# An unconfirmed value displaces a confirmed one only if it is larger by this share.
_CLEAR_LEAD = 1e-9
# Points are tried at each of these shares of the way from a suspect point to the best one.
_STEPS_AWAY = 2.0 ** np.arange(-60, 0)


class Best(NamedTuple):
    """The best row, which is the given row with index `origin`, or was found next to it."""

    origin: int
    row: np.ndarray
    value: float
    confirmed: bool


class _Kind(Enum):
    NARROW = auto()
    NOISY = auto()  # Rounding decides the value, so floats mean nothing here.
    SILENT = (
        auto()
    )  # A step, a pole, or an operation that balls cannot follow. Floats may be right.


class _Reading(NamedTuple):
    """What balls say of a point. `rank` is the height that it is credited with among the others."""

    kind: _Kind
    value: float = -math.inf
    rank: float = -math.inf


def greatest_exactly(
    objective: Claim, case: Case, rows: np.ndarray, in_floats: np.ndarray, first: np.ndarray
) -> Best:
    """The row at which the objective's left side is greatest.

    The rows marked `first` are judged before the others, and so win a draw.
    """
    top = int(in_floats.argmax())
    try:
        trace = exact_trace(objective, case)
    except UndecidableError:
        return Best(top, rows[top], float(in_floats[top]), False)
    contest = _Contest(trace, case, rows, in_floats)
    with contextlib.suppress(OutOfBudgetError):
        contest.judge_in_turn(np.lexsort((-in_floats, ~first)).tolist())
        contest.look_beside_suspects()
    best = contest.best
    # Balls cannot sort equal irrationals, for one, and maxima are often at such ties.
    rival = contest.suspect(_Kind.SILENT)
    if rival is None and best is not None:
        return best
    rival = top if rival is None else rival
    with exact(True):
        value = float(trace.at(rows[rival])[""].lhs[0])
    if best is None or value > _clearly_above(best.value):
        return Best(rival, rows[rival], value, False)
    return best


class _Contest:
    """The best point that balls have vouched for so far, and the points that they could not."""

    def __init__(self, trace: Trace, case: Case, rows: np.ndarray, in_floats: np.ndarray) -> None:
        self._trace, self._case, self._rows, self._in_floats = trace, case, rows, in_floats
        self._budget = Budget(_OPERATIONS)
        lowest = in_floats[np.isfinite(in_floats)].min(initial=0)
        self._near_zero = _NARROW_NEAR_ZERO * min(-lowest, 1)
        self._rank = -math.inf
        self._indices: dict[_Kind, list[int]] = {kind: [] for kind in _Kind}
        self.best: Best | None = None

    def judge_in_turn(self, order: list[int]) -> None:
        seen = set()
        for i in order:
            height, key = self._in_floats[i], self._rows[i].tobytes()
            is_draw = self.best is not None and height == self._in_floats[self.best.origin] < np.inf
            if height > self._rank and not is_draw and key not in seen:
                seen.add(key)
                self._indices[self._enter(i, self._rows[i])].append(i)

    def suspect(self, kind: _Kind) -> int | None:
        """The highest row of this kind, if floats put it clearly above the best."""
        index = max(self._indices[kind], key=self._in_floats.item, default=None)
        bar = -math.inf if self.best is None else _clearly_above(self.best.value)
        return index if index is not None and self._in_floats[index] > bar else None

    def look_beside_suspects(self) -> None:
        """The maximum may be a limit at such a point. If noise surrounds it, it is noise too."""
        for kind in (_Kind.NOISY, _Kind.SILENT):
            if (index := self.suspect(kind)) is None or self.best is None:
                continue
            row = self._rows[index]
            step = np.where(self._case.real_columns, self.best.row - row, 0)
            nearby = self._case.inside(row + _STEPS_AWAY[:, None] * step)
            kinds = [self._enter(index, other) for other in nearby if (other != row).any()]
            if kind is _Kind.SILENT and kinds[:1] == [_Kind.NOISY]:
                self._indices[kind].clear()

    def _enter(self, origin: int, row: np.ndarray) -> _Kind:
        try:
            reading = self._read(row)
        except UndecidableError:
            return _Kind.SILENT
        if reading.rank > self._rank:
            self._rank = reading.rank
            self.best = Best(origin, row, reading.value, reading.kind is _Kind.NARROW)
        return reading.kind

    def _read(self, row: np.ndarray) -> _Reading:
        """Constants that look rounded are widened: the floats .9 and .1 do not add up to 1."""
        coarse = self._ball(row, _BITS, _ULPS)
        if reading := self._if_narrow(coarse):
            return reading
        ball = self._ball(row, _MORE_BITS, _ULPS)
        if reading := self._if_narrow(ball):
            return reading
        if not scalars.is_real(ball):
            is_noisy = scalars.is_real(self._ball(row, _MORE_BITS, 0))
            return _Reading(_Kind.NOISY if is_noisy else _Kind.SILENT)
        # Rounding grows as precision falls, or as constants widen. A step does not.
        if _much_wider(coarse, ball) or _much_wider(self._ball(row, _BITS, _MORE_ULPS), ball):
            least = float(ball.lower())
            return _Reading(_Kind.NOISY, least, least - _CLEAR_LEAD * abs(least))
        return _Reading(_Kind.SILENT)

    def _if_narrow(self, ball: Ball) -> _Reading | None:
        if type(ball) is float:
            return _Reading(_Kind.NARROW, ball, ball)
        if not scalars.is_real(ball):
            return None
        value = 0.0 if ball.contains(0) else float(ball)
        if ball.rad() <= (_NARROW * abs(ball.mid()) if value else _NEGLIGIBLE):
            # No float holds a value that overflows, however well it is known.
            return _Reading(_Kind.NARROW if math.isfinite(value) else _Kind.NOISY, value, value)
        if ball.rad() <= self._near_zero:
            return _Reading(_Kind.NARROW, value, float(ball.lower()))
        return None

    def _ball(self, row: np.ndarray, bits: int, ulps: int) -> Ball:
        with precision(bits), failures_as_doubts("ball"):
            leaves = BallWalk(self._budget, ulps).run(self._trace.jaxpr, [exact_balls(row)])
        return self._trace.parts(leaves)[""].lhs[0]


def _much_wider(ball: Ball, other: Ball) -> bool:
    return not scalars.is_real(ball) or bool(ball.rad() > 16 * other.rad())


def _clearly_above(value: float) -> float:
    return value + _CLEAR_LEAD * abs(value)
