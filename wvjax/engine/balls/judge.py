"""Judge points in ball arithmetic: is a violation real, or only rounding?"""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from flint import arb
from jax.extend.core import jaxpr_as_fun

from wvjax.engine.balls.entries import (
    Entry,
    Judgement,
    Standing,
    entries_of,
    judgement_of,
    plainly_pass,
    resolved,
)
from wvjax.engine.balls.interpreter import (
    OVERFLOW,
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.claims.statements import Sides
from wvjax.engine.jaxprs.compiling import equations_in
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts

__all__ = ["Evaluation", "Judge", "Judgement", "Standing"]

_BITS, _MORE_BITS = 512, 2048
_ULPS, _MORE_ULPS = 4, 4096
# Small claims are interpreted for many rows at once, to spread the interpreter's own cost.
_BATCH, _LONG_BATCH = 32, 512
_BATCHED_ARRAY = 64
_PRODUCTS = {"mul", "square", "integer_pow", "shift_left", "reduce_prod", "cumprod", "dot_general"}
_PROBING = 1e5


@dataclass(frozen=True)
class Evaluation:
    """Rows that were interpreted together: their sides in balls, or why there are none."""

    rows: np.ndarray
    parts: dict[str, Sides]  # Each side has a row for each point, and a column for each entry.
    bits: int
    failure: str = ""
    remark: str = ""  # What may have made the balls wide.


class Judge:
    """Judges rows of one case, on the claim's trace under the exact switch."""

    def __init__(self, claim: Claim, case: Case) -> None:
        self.case = case
        self.trace: Trace | None = None
        self._rtol = arb(float(claim.rtol))
        self._batched: dict[int, Any] = {}
        try:
            self.trace = exact_trace(claim, case)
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
        return judge if wider.trace is None else wider

    @functools.cached_property
    def overflowing_row(self) -> np.ndarray | None:
        """A row, among those with the most extreme whole variables, at which an integer wraps."""
        if self.trace is None or self.case.real_columns.all() or not _multiplies(self.trace):
            return None
        budget = Budget(_PROBING)
        with contextlib.suppress(OutOfBudgetError):
            for row in _extreme_rows(self.case):
                if self._alone(row, budget, _BITS, _ULPS).failure == OVERFLOW:
                    return row
        return None

    def judge(self, rows: np.ndarray, budget: Budget) -> Iterator[Judgement]:
        """A judgement of each row in turn, ending early when the budget does."""
        with contextlib.suppress(OutOfBudgetError):
            for evaluation in self.evaluate(rows, budget):
                yield from self.settle(evaluation, range(len(evaluation.rows)), budget)

    def evaluate(self, rows: np.ndarray, budget: Budget) -> Iterator[Evaluation]:
        """The rows in balls, in order, some at a time. Raises `OutOfBudgetError`."""
        # The first goes alone: it is often the witness, and may be all that the budget allows.
        yield from self._in_batches(rows[:1], budget, _BITS, _ULPS)
        yield from self._in_batches(rows[1:], budget, _BITS, _ULPS)

    def plainly_pass(self, evaluation: Evaluation) -> np.ndarray:
        """Which rows need no judgement, since nothing in them fails or comes into doubt."""
        if evaluation.failure:
            return np.zeros(len(evaluation.rows), bool)
        with precision(evaluation.bits), np.errstate(all="ignore"):
            each = [plainly_pass(sides, self._rtol) for sides in evaluation.parts.values()]
        return np.asarray(np.all(each, axis=0))

    def settle(
        self, evaluation: Evaluation, chosen: Sequence[int], budget: Budget
    ) -> list[Judgement]:
        """Judge some of the rows, with more bits where need be. Raises `OutOfBudgetError`."""
        rows = evaluation.rows[list(chosen)]
        judgements = [judgement_of(self._entries(evaluation, i)) for i in chosen]
        open_ = [i for i, j in enumerate(judgements) if j.reason and not evaluation.failure]
        for i, judgement in zip(open_, self._more_closely(rows[open_], budget), strict=True):
            judgements[i] = judgement
            if judgement.reason and evaluation.remark:
                reason = f"{judgement.reason} ({evaluation.remark})"
                judgements[i] = replace(judgement, reason=reason)
        # Whoever proposed it, a row off its simplex or out of order is no witness.
        fits = self.case.is_arranged(rows)
        return [j if fits[i] else Judgement(Standing.OUTSIDE) for i, j in enumerate(judgements)]

    def _more_closely(self, rows: np.ndarray, budget: Budget) -> list[Judgement]:
        def run(rows: np.ndarray, bits: int, ulps: int) -> list[list[Entry] | str]:
            evaluations = self._in_batches(rows, budget, bits, ulps)
            return [self._entries(e, i) for e in evaluations for i in range(len(e.rows))]

        finer = run(rows, _MORE_BITS, _ULPS)
        judgements = list(map(judgement_of, finer))
        open_ = [i for i, j in enumerate(judgements) if j.standing is Standing.STRADDLES]
        settings = ((_BITS, 0), (_MORE_BITS, 0), (_MORE_BITS, _MORE_ULPS))
        for i, *others in zip(open_, *(run(rows[open_], *s) for s in settings), strict=True):
            runs: list[Any] = [finer[i], *others]
            failures = [run for run in runs if isinstance(run, str)]
            judgements[i] = judgement_of(failures[0] if failures else list(map(resolved, *runs)))
        return judgements

    def _entries(self, evaluation: Evaluation, row: int) -> list[Entry] | str:
        with precision(evaluation.bits):
            return evaluation.failure or entries_of(evaluation.parts, row, self._rtol)

    def _in_batches(
        self, rows: np.ndarray, budget: Budget, bits: int, ulps: int
    ) -> Iterator[Evaluation]:
        done = 0
        while done < len(rows):
            size = self._batch_size(done, len(rows) - done, budget)
            batch, done = rows[done : done + size], done + size
            together = self._together(batch, size, budget, bits, ulps) if size > 1 else None
            if together is None:
                yield from (self._alone(row, budget, bits, ulps) for row in batch)
            else:
                yield together

    def _batch_size(self, done: int, left: int, budget: Budget) -> int:
        if self.trace is None or left <= _BATCH // 8:
            return 1
        operations, largest_array = self.trace.cost
        # A batch that outruns the budget would judge nothing at all.
        if largest_array > _BATCHED_ARRAY or _BATCH * operations > budget.left:
            return 1
        # Only a long run of rows with no witness among them repays a second batched trace.
        is_long = done >= 4 * _BATCH and left >= _LONG_BATCH
        is_long &= 12 * _LONG_BATCH * operations < budget.left
        return _LONG_BATCH if is_long else _BATCH

    def _alone(self, row: np.ndarray, budget: Budget, bits: int, ulps: int) -> Evaluation:
        if self.trace is None:
            return Evaluation(row[None], {}, bits, self._failure)
        try:
            return self._interpret(self.trace.jaxpr, row, 1, budget, bits, ulps)
        except UndecidableError as problem:
            return Evaluation(row[None], {}, bits, str(problem))

    def _together(
        self, rows: np.ndarray, size: int, budget: Budget, bits: int, ulps: int
    ) -> Evaluation | None:
        """None if any row is in trouble, which must not count against the others."""
        assert self.trace is not None
        padded = np.resize(rows, (size, rows.shape[1]))
        try:
            if size not in self._batched:
                # A plain trace would fold a narrow constant's cast, and so hide its rounding.
                batched = jax.make_jaxpr(jax.vmap(jaxpr_as_fun(self.trace.jaxpr)))
                self._batched[size] = trace_exactly(lambda: batched(padded))
            return self._interpret(self._batched[size], padded, len(rows), budget, bits, ulps)
        except UndecidableError:
            return None

    def _interpret(
        self, jaxpr: Any, rows: np.ndarray, count: int, budget: Budget, bits: int, ulps: int
    ) -> Evaluation:
        """The first `count` rows of a batch, or a lone row."""
        assert self.trace is not None
        walk = BallWalk(budget, ulps)
        with precision(bits), failures_as_doubts("ball"):
            leaves = walk.run(jaxpr, [exact_balls(rows)])
        budget.spend(5 * sum(leaf.size for leaf in leaves))
        parts = self.trace.parts([np.atleast_2d(leaf)[:count] for leaf in leaves])
        return Evaluation(np.atleast_2d(rows)[:count], parts, bits, remark=walk.remark)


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
