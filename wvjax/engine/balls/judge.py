"""Judge points in ball arithmetic: is a violation real, or only rounding?"""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

import jax
import numpy as np
from flint import arb
from jax.extend.core import jaxpr_as_fun

from wvjax.engine.balls import scalars
from wvjax.engine.balls.interpreter import (
    OVERFLOW,
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.balls.scalars import FALSE, TRUE, Ball
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.claims.statements import Sides, tightness
from wvjax.engine.jaxprs.compiling import cost_of, equations_in
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts
from wvjax.numerics import exact

_BITS, _MORE_BITS = 512, 2048
_ULPS, _MORE_ULPS = 4, 4096
# Small claims are interpreted for this many rows at once, to spread the interpreter's own cost.
_BATCH = 32
_BATCHED_ARRAY = 64
_PRODUCTS = {"mul", "square", "integer_pow", "shift_left", "reduce_prod", "cumprod", "dot_general"}
_PROBING = 1e5


class Standing(Enum):
    """In rising order of what one entry does to its point."""

    OUTSIDE = 0  # The hypothesis is false.
    PASSES = 1
    UNKNOWN = 2  # Balls say nothing: a pole, or an operation that they cannot follow.
    STRADDLES = 3
    VIOLATES = 4


class Entry(NamedTuple):
    """One entry of one part of a claim, in balls."""

    standing: Standing
    part: str
    lhs: Ball
    rhs: Ball
    excess: Ball
    overshoot: Ball  # lhs − rhs − rtol × max(|lhs|, |rhs|): positive for a violation.
    hypothesis_proved: bool
    within: Ball


@dataclass(frozen=True)
class Judgement:
    """A point's standing, and its tightest or most violated entry."""

    standing: Standing
    reason: str = ""
    part: str = ""
    lhs: float = math.nan
    rhs: float = math.nan
    excess: float = -math.inf
    within: float | None = None
    exceeds: bool = False  # lhs > rhs is proved, whether or not by more than rtol.


class Judge:
    """Judges rows of one case, on the claim's trace under the exact switch."""

    def __init__(self, claim: Claim, case: Case) -> None:
        self.case = case
        self._rtol = arb(float(claim.rtol))
        self._batched: Any = None
        self._trace: Trace | None = None
        try:
            self._trace = exact_trace(claim, case)
        except UndecidableError as problem:
            self._failure = str(problem)

    @classmethod
    def without_overflow(cls, claim: Claim, case: Case) -> "Judge":
        """A judge whose `case` passes whole variables as floats, if integers would wrap round.

        Floats wrap in silence, and may then pass every point of a false claim. A claim that needs
        its integers, as indices say, keeps them and its `overflowing_row`.
        """
        judge = cls(claim, case)
        is_endless = any(v.is_whole and not v.element.is_bounded for v in case.variables)
        if not is_endless and judge.overflowing_row is None:
            return judge
        wider = cls(claim, replace(case, whole_as_float=True))
        return judge if wider._trace is None else wider

    @functools.cached_property
    def overflowing_row(self) -> np.ndarray | None:
        """A row, among those with the most extreme whole variables, at which an integer wraps."""
        if self._trace is None or self.case.real_columns.all() or not _multiplies(self._trace):
            return None
        budget = Budget(_PROBING)
        with contextlib.suppress(OutOfBudgetError):
            for row in _extreme_rows(self.case):
                if self._entries(row[None], budget, _BITS, _ULPS) == [OVERFLOW]:
                    return row
        return None

    def judge(self, rows: np.ndarray, budget: Budget) -> Iterator[Judgement]:
        """A judgement of each row in turn, ending early when the budget does."""
        # The first goes alone: it is often the witness, and may be all that the budget allows.
        starts = [0, *range(1, len(rows), self._batch_size())]
        try:
            for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
                judgements = self._settle(rows[start:stop], budget)
                # Whoever proposed it, a row off its simplex or out of order is no witness.
                for judgement, fits in zip(
                    judgements, self.case.is_arranged(rows[start:stop]), strict=True
                ):
                    yield judgement if fits else Judgement(Standing.OUTSIDE)
        except OutOfBudgetError:
            return

    def _batch_size(self) -> int:
        small = self._trace and cost_of(self._trace.jaxpr.jaxpr).largest_array <= _BATCHED_ARRAY
        return _BATCH if small else 1

    def _settle(self, rows: np.ndarray, budget: Budget) -> list[Judgement]:
        def run(rows: np.ndarray, bits: int, ulps: int) -> list[list[Entry] | str]:
            return self._entries(rows, budget, bits, ulps)

        first = run(rows, _BITS, _ULPS)
        judgements = [_judgement(entries) for entries in first]
        open_ = [i for i, j in enumerate(judgements) if j.standing is Standing.STRADDLES]
        settings = ((_MORE_BITS, _ULPS), (_BITS, 0), (_MORE_BITS, 0), (_MORE_BITS, _MORE_ULPS))
        reruns = zip(*(run(rows[open_], *setting) for setting in settings), strict=True)
        for i, runs in zip(open_, reruns, strict=True):
            failures = [run for run in runs if isinstance(run, str)]
            judgements[i] = _judgement(failures[0] if failures else list(map(_resolved, *runs)))
        return judgements

    def _entries(
        self, rows: np.ndarray, budget: Budget, bits: int, ulps: int
    ) -> list[list[Entry] | str]:
        """For each row its entries, or the reason why there are none."""
        if self._trace is None:
            return [self._failure] * len(rows)
        if len(rows) > _BATCH // 8:
            padded = np.resize(rows, (_BATCH, rows.shape[1]))
            try:
                batch = self._interpret(self._batched_jaxpr(), padded, budget, bits, ulps)
                return [*batch[: len(rows)]]
            except UndecidableError:
                pass  # One row's trouble must not count against the others.
        results: list[list[Entry] | str] = []
        for row in rows:
            try:
                results += self._interpret(self._trace.jaxpr, row, budget, bits, ulps)
            except UndecidableError as problem:
                results.append(str(problem))
        return results

    def _batched_jaxpr(self) -> Any:
        if self._batched is None and self._trace is not None:
            jaxpr = self._trace.jaxpr
            row: Any = jaxpr.in_avals[0]
            with exact(True):
                self._batched = jax.make_jaxpr(jax.vmap(jaxpr_as_fun(jaxpr)))(
                    jax.ShapeDtypeStruct((_BATCH, *row.shape), row.dtype)
                )
        return self._batched

    def _interpret(
        self, jaxpr: Any, rows: np.ndarray, budget: Budget, bits: int, ulps: int
    ) -> list[list[Entry]]:
        assert self._trace is not None
        with precision(bits):
            with failures_as_doubts("ball"):
                leaves = BallWalk(budget, ulps).run(jaxpr, [exact_balls(rows)])
            budget.spend(5 * sum(leaf.size for leaf in leaves))
            return [
                [
                    _entry(name, Sides(*values), self._rtol)
                    for name, sides in self._trace.parts(row_leaves).items()
                    for values in zip(*(side for side in sides if side is not None), strict=True)
                ]
                for row_leaves in zip(*map(np.atleast_2d, leaves), strict=True)
            ]


def _multiplies(trace: Trace) -> bool:
    """Whether it forms a product of integers. Sums of whole variables have room to spare."""
    products = (x for x in equations_in(trace.jaxpr.jaxpr) if x.primitive.name in _PRODUCTS)
    return any(getattr(x.outvars[0].aval, "dtype", np.dtype(float)).kind in "iu" for x in products)


def _extreme_rows(case: Case) -> Iterator[np.ndarray]:
    """Each whole variable at an end or in the middle, the upper ends first."""
    lo, hi = case.ends
    middle = np.where(case.real_columns, lo / 2 + hi / 2, (lo + hi) // 2)
    whole = [variable.columns for variable in case.variables if variable.is_whole]
    for levels in itertools.product((hi, lo, middle), repeat=len(whole)):
        row = middle.copy()
        for columns, level in zip(whole, levels, strict=True):
            row[columns] = level[columns]
        yield row


def _entry(part: str, sides: Sides, rtol: arb) -> Entry:
    lhs, rhs, given, within = sides
    same_infinity = type(lhs) is float and type(rhs) is float and lhs == rhs
    difference = scalars.ZERO if same_infinity else scalars.subtract(lhs, rhs)
    if within is not None:
        difference = scalars.subtract(scalars.absolute(difference), within)
    scale = scalars.maximum(scalars.absolute(lhs), scalars.absolute(rhs))
    overshoot = excess = difference
    if type(difference) is float:
        excess = scalars.FUNCTIONS["sign"](difference)
    elif scalars.is_real(scale):
        overshoot = difference - rtol * scale
        excess = difference / scale if scale > 0 else scalars.ZERO
    if given == FALSE:
        standing = Standing.OUTSIDE
    elif scalars.at_most(overshoot, scalars.ZERO) == TRUE:
        standing = Standing.PASSES
    elif scalars.less(scalars.ZERO, overshoot) == TRUE and given == TRUE:
        standing = Standing.VIOLATES
    elif scalars.is_real(overshoot) or overshoot == math.inf:
        standing = Standing.STRADDLES
    else:
        standing = Standing.UNKNOWN
    return Entry(standing, part, lhs, rhs, excess, overshoot, given == TRUE, within)


def _resolved(widened: Entry, coarse: Entry, fine: Entry, wider: Entry) -> Entry:
    """Decide whether an entry straddles the line by rounding alone.

    `coarse` and `fine` take the constants as exact, at two precisions; `wider` widens them more.
    """
    if widened.standing is not Standing.STRADDLES:
        return widened
    if not (
        widened.hypothesis_proved
        and all(scalars.is_real(e.overshoot) for e in (widened, coarse, fine, wider))
    ):
        return widened
    # Rounding shrinks with precision, and with the constants' width. A jump or a bracket does not.
    from_arithmetic = _much_narrower(fine, coarse) or fine.standing is not Standing.STRADDLES
    from_constants = _much_narrower(widened, wider) or _much_narrower(widened, coarse)
    if from_arithmetic and from_constants:
        return widened._replace(standing=Standing.PASSES, excess=scalars.ZERO)
    return widened


def _much_narrower(entry: Entry, other: Entry) -> bool:
    return bool(entry.overshoot.rad() * 16 < other.overshoot.rad())


def _judgement(entries: list[Entry] | str) -> Judgement:
    if isinstance(entries, str):
        return Judgement(Standing.UNKNOWN, entries)
    worst = max(entries, key=_interest)
    judgement = Judgement(
        worst.standing,
        part=worst.part,
        lhs=_middle(worst.lhs),
        rhs=_middle(worst.rhs),
        excess=_rank(worst.excess),
        within=None if worst.within is None else _middle(worst.within),
        exceeds=worst.hypothesis_proved and scalars.less(scalars.ZERO, worst.excess) == TRUE,
    )
    if worst.standing is Standing.UNKNOWN:
        return replace(judgement, reason="balls meet a pole, or a value that may be NaN")
    if worst.standing is Standing.STRADDLES:
        what = "the statement" if worst.hypothesis_proved else "the hypothesis"
        return replace(judgement, reason=f"balls can neither prove nor disprove {what}")
    return judgement


def _interest(entry: Entry) -> tuple[int, tuple[float, ...]]:
    sides = _middle(entry.lhs), _middle(entry.rhs)
    return entry.standing.value, tightness(*sides, _rank(entry.excess))


def _middle(ball: Ball) -> float:
    return 0.0 if scalars.is_real(ball) and ball.contains(0) else float(ball)


def _rank(excess: Ball) -> float:
    middle = _middle(excess)
    return -math.inf if math.isnan(middle) else middle
