"""Bound lhs − rhs at single points in ball arithmetic, which covers a finite set of integers."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import jaxpr_as_fun

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import (
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.certify.covering import Covering, Limits
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Trace
from wvjax.engine.claims.statements import Sides
from wvjax.engine.intervals.facts import rounded_down
from wvjax.engine.jaxprs.compiling import cost_of
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts

_PRECISIONS = (128, 1024, 8192)
_ULPS = 4
_OPERATIONS = 2e7  # For one pass through the claim, which the time limit cannot cut short.
_BATCH = 64
_BATCHED_ARRAY = 64


class Excess(NamedTuple):
    """lhs − rhs in one entry, between two floats, and its hypothesis as a truth of balls."""

    low: float
    high: float
    given: int


Parts = dict[str, list[Excess]]


def excesses_at(trace: Trace, row: np.ndarray, bits: int) -> Parts:
    return _excesses(trace, trace.jaxpr, row, bits)[0]


def _excesses(trace: Trace, jaxpr: Any, rows: np.ndarray, bits: int) -> list[Parts]:
    try:
        with precision(bits), failures_as_doubts("ball"):
            leaves = BallWalk(Budget(_OPERATIONS), _ULPS).run(jaxpr, [exact_balls(rows)])
            return [
                {name: [*_entries(sides)] for name, sides in trace.parts(row_leaves).items()}
                for row_leaves in zip(*map(np.atleast_2d, leaves), strict=True)
            ]
    except OutOfBudgetError:
        raise UndecidableError("one point takes too long in ball arithmetic") from None


def _entries(sides: Sides) -> Iterator[Excess]:
    for lhs, rhs, given, *within in zip(*(x for x in sides if x is not None), strict=True):
        same_infinity = type(lhs) is float and type(rhs) is float and lhs == rhs
        excess = scalars.ZERO if same_infinity else scalars.subtract(lhs, rhs)
        if within:
            excess = scalars.subtract(scalars.absolute(excess), *within)
        if type(excess) is float and not math.isnan(excess):
            yield Excess(excess, excess, given)
        elif scalars.is_real(excess):
            yield Excess(rounded_down(excess), -rounded_down(-excess), given)
        else:
            yield Excess(-math.inf, math.inf, given)


def count_points(case: Case) -> float:
    """How many rows lie between the ends of a case, which is ∞ if a variable is real."""
    if case.real_columns.any() or not case.is_bounded:
        return math.inf
    return math.prod(int(high) - int(low) + 1 for low, high in case.ends.T)


def cover_points(
    trace: Trace,
    case: Case,
    threshold: float,
    limits: Limits,
    skipped: Collection[str],
    advance: Callable[[float], None],
) -> Covering:
    """Show that lhs − rhs is at most the threshold at every point. Each counts as a box."""
    upper, judge = -math.inf, _Judge(trace, threshold, skipped)
    count, (low, high) = int(count_points(case)), case.ends.astype(int)
    sizes = high - low + 1
    strides = np.cumprod(sizes) // sizes
    for start in range(0, count, judge.batch):
        numbers = np.arange(start, min(start + judge.batch, count))
        rows = (low + numbers[:, None] // strides % sizes).astype(float)
        if reason := limits.reached(len(rows)):
            return Covering(math.inf, reason, rows[[0, 0]])
        limits.examined += len(rows)
        advance(len(rows) / count)
        rows = rows[case.is_arranged(rows)]
        for row, (bound, reason) in zip(rows, judge.bounds(rows), strict=True):
            if reason:
                return Covering(math.inf, reason, np.stack([row, row]))
            upper = max(upper, bound)
    return Covering(upper)


class _Judge:
    def __init__(self, trace: Trace, threshold: float, skipped: Collection[str]) -> None:
        self._trace, self._threshold, self._skipped = trace, threshold, skipped
        self._batched: Any = None
        self.batch = _BATCH if cost_of(trace.jaxpr.jaxpr).largest_array <= _BATCHED_ARRAY else 1

    def bounds(self, rows: np.ndarray) -> Iterator[tuple[float, str]]:
        """For each row an upper bound, and what is wrong if that is too large."""
        for row, bound in zip(rows, self._quick_bounds(rows), strict=True):
            yield (bound, "") if bound <= self._threshold else self._careful_bound(row)

    def _quick_bounds(self, rows: np.ndarray) -> list[float]:
        if len(rows) > _BATCH // 8:
            padded = np.resize(rows, (_BATCH, rows.shape[1]))
            if self._batched is None:
                function = jax.vmap(jaxpr_as_fun(self._trace.jaxpr))
                self._batched = trace_exactly(lambda: jax.make_jaxpr(function)(padded))
            try:
                batch = _excesses(self._trace, self._batched, padded, _PRECISIONS[0])
            except UndecidableError:
                return [math.inf] * len(rows)  # One row's trouble must not count against the rest.
            return [self._worst(parts).high for parts in batch[: len(rows)]]
        return [math.inf] * len(rows)

    def _careful_bound(self, row: np.ndarray) -> tuple[float, str]:
        for bits in _PRECISIONS:
            try:
                low, high, given = self._worst(excesses_at(self._trace, row, bits))
            except UndecidableError as problem:
                return math.inf, str(problem)
            if high <= self._threshold:
                return high, ""
            if low > self._threshold and given == scalars.TRUE:
                return high, f"lhs − rhs is at least {low:.3g}, which is too much"
        if given != scalars.TRUE:
            return high, "balls cannot settle the hypothesis"
        if low == -math.inf:
            return high, "balls meet a pole, or a value that may be NaN"
        return high, f"a step, or rounding, leaves lhs − rhs anywhere from {low:.3g} to {high:.3g}"

    def _worst(self, parts: Parts) -> Excess:
        kept = (x for name in parts if name not in self._skipped for x in parts[name])
        nothing = Excess(-math.inf, -math.inf, scalars.FALSE)
        return max(
            (x for x in kept if x.given != scalars.FALSE), key=lambda x: x.high, default=nothing
        )
