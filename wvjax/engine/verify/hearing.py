"""What ball arithmetic has said about the rows of one case. A row is heard at most once."""

import contextlib
from collections.abc import Callable

import jax
import numpy as np

from wvjax.engine.balls.interpreter import OVERFLOW, Budget, OutOfBudgetError
from wvjax.engine.balls.judge import Evaluation, Judge, Judgement, Standing
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.statements import Sides
from wvjax.engine.verdicts import describe
from wvjax.engine.verify import comparing
from wvjax.engine.verify.results import Places, Tightest
from wvjax.engine.verify.scan import Scorer
from wvjax.engine.verify.scores import nearest_entries
from wvjax.engine.verify.undefined import is_undefined

# Enough for one point of a claim that enumerates 20 experts.
ONE_POINT = 3e7
# In an infinite range, a point is far out if it is beyond 2²⁰ or nearer to 0 than 2⁻²⁰.
_FAR_OUT = 20
_MOST_DISPUTED = 8
_COMPARED = 3

# Why floats suspect a row, as in "fails", or "" if they do not.
Suspicion = Callable[[np.ndarray], str]
FAILS, IS_NAN = "fails", "is NaN"


class Hearing:
    """Judges rows in balls, checks the balls against the floats, and keeps what follows.

    Attributes:
        inside, outside: The rows, as bytes, that were proved to meet the hypotheses and to pass,
            or to miss the hypotheses.
        doubt: Why the claim cannot be said to hold.
        disagreement: Where floats and balls differ by more than rounding, which is a doubt too.
        remark: Why some rows that floats passed could not be judged.
        horizon: The nearest far row of an infinite range that neither floats nor balls can judge.
    """

    def __init__(
        self, judge: Judge, scorer: Scorer, suspicion: Suspicion, comparing: float
    ) -> None:
        self._judge, self._scorer, self._suspicion = judge, scorer, suspicion
        self._comparing = Budget(comparing)
        self._disputed = 0
        self.ordinary_rows = np.empty((0, judge.case.dimension))
        self.heard: set[bytes] = set()
        self.inside: set[bytes] = set()
        self.outside: set[bytes] = set()
        self.places = Places()
        self.doubt = self.disagreement = self.remark = ""
        self.horizon: np.ndarray | None = None
        if (row := judge.overflowing_row) is not None:
            self.doubt_at(row, OVERFLOW)

    @property
    def is_over(self) -> bool:
        return self.places.witness is not None or self._disputed >= _MOST_DISPUTED

    def fresh(self, rows: np.ndarray) -> np.ndarray:
        """The rows that have not been heard, once each, in order."""
        first: dict[bytes, int] = {}
        for index, key in enumerate(keys_of(rows)):
            first.setdefault(key, index)
        return rows[[index for key, index in first.items() if key not in self.heard]]

    def within_reach(self, rows: np.ndarray) -> np.ndarray:
        if self.horizon is None:
            return rows
        case = self._judge.case
        return rows[remoteness(case, rows) < remoteness(case, self.horizon)]

    def examine(
        self, rows: np.ndarray, budget: Budget, until: Callable[[], object] = lambda: False
    ) -> int:
        """Judge rows until one is a witness, the budget ends or `until` is true, and count them."""
        count, seen = 0, []
        with contextlib.suppress(OutOfBudgetError):
            for evaluation in self._judge.evaluate(rows, budget):
                middles = comparing.middles(evaluation)
                self._hear(evaluation, middles, budget)
                count += len(evaluation.rows)
                if not evaluation.failure:
                    seen.append((evaluation.rows, middles))
                if self.is_over or until():
                    break
        if seen and not self.is_over and not self.disagreement:
            self._compare(*jax.tree.map(lambda *pieces: np.concatenate(pieces), *seen))
        return count

    def doubt_at(self, row: np.ndarray, cause: str) -> None:
        place, suspicion = self._describe(row), self._suspicion(row)
        if suspicion == IS_NAN:
            self.doubt = self.doubt or f"a side is NaN at {place}, and {cause}"
        else:
            which = ", which fails in floats" if suspicion else ""
            self.doubt = self.doubt or f"cannot settle {place}{which}: {cause}"

    def _hear(self, evaluation: Evaluation, middles: dict[str, Sides], budget: Budget) -> None:
        """Most rows plainly pass. The others get a full judgement, and so do the tightest."""
        plain = self._judge.plainly_pass(evaluation)
        granted = {name: s._replace(given=s.given != 0) for name, s in middles.items()}
        is_inside = np.any([sides.given.any(axis=1) for sides in granted.values()], axis=0)
        self.inside.update(keys_of(evaluation.rows[plain & is_inside]))
        self.outside.update(keys_of(evaluation.rows[plain & ~is_inside]))
        self.heard.update(keys_of(evaluation.rows[plain]))
        chosen = sorted({*np.flatnonzero(~plain), *nearest_entries(granted, Places.MARGIN)})
        for i, judgement in zip(
            chosen, self._judge.settle(evaluation, chosen, budget), strict=True
        ):
            row = evaluation.rows[i]
            self.heard.add(row.tobytes())
            if judgement.standing is not Standing.VIOLATES or self._is_borne_out(row, middles, i):
                self._record(row, judgement)
            if self.is_over:
                return

    def _record(self, row: np.ndarray, judgement: Judgement) -> None:
        standing = judgement.standing
        if standing is Standing.OUTSIDE:
            self.outside.add(row.tobytes())
        elif standing in (Standing.PASSES, Standing.VIOLATES):
            self.inside.add(row.tobytes())
            place = Tightest(
                self._judge.case.point(row),
                *(judgement.part, judgement.lhs, judgement.rhs, judgement.excess),
                *(judgement.within, judgement.sides),
            )
            self.places.add(place, exceeds=judgement.exceeds, fails=standing is Standing.VIOLATES)
        elif judgement.reason == OVERFLOW:
            self.doubt_at(row, OVERFLOW)
        elif self._is_out_of_reach(row, standing):
            is_nearer = len(self.within_reach(row[None])) > 0
            self.horizon = row if is_nearer else self.horizon
        elif standing is Standing.STRADDLES or self._suspicion(row):
            self.doubt_at(row, judgement.reason)
        else:
            self.remark = f"some points were judged in floats alone: {judgement.reason}"

    def _is_out_of_reach(self, row: np.ndarray, standing: Standing) -> bool:
        """Whether a row that balls leave open is so far out in an infinite range that they must.

        A value that balls do not know may be undefined. That is a doubt, unless it overflowed.
        """
        trace = self._judge.trace
        if trace is None or remoteness(self._judge.case, row) < _FAR_OUT:
            return False
        if standing is Standing.STRADDLES or not len(self.within_reach(row[None])):
            return True
        if self.doubt or is_undefined(row, trace, Budget(ONE_POINT)):
            return False
        return comparing.leaves_the_floats(row, trace, Budget(ONE_POINT))

    def _is_borne_out(self, row: np.ndarray, middles: dict[str, Sides], index: int) -> bool:
        """Whether floats agree with the balls of a violation, as far as rounding allows."""
        in_balls = jax.tree.map(lambda side: side[index, None], middles)
        if not comparing.gaps(self._scorer.sides(row[None]), in_balls).relative[0]:
            return True
        # A witness often lies at an edge, where rounding could explain anything.
        self._explain(row[None], Budget(ONE_POINT))
        self._explain(self.ordinary_rows[1:9:2], self._comparing)
        self._disputed += bool(self.disagreement)
        return not self.disagreement

    def _compare(self, rows: np.ndarray, middles: dict[str, Sides]) -> None:
        """Ask why floats and balls differ, at the rows where they differ most."""
        gaps = comparing.gaps(self._scorer.sides(rows), middles)
        # An overflow or a NaN would crowd out every other difference.
        finite = np.where(np.isfinite(gaps.absolute), gaps.absolute, 0)
        orders = [np.argsort(-gap, kind="stable")[:_COMPARED] for gap in (finite, *gaps)]
        chosen = [i for i in dict.fromkeys(np.transpose(orders).ravel()) if gaps.relative[i]]
        self._explain(rows[chosen], self._comparing)

    def _explain(self, rows: np.ndarray, budget: Budget) -> None:
        if self.disagreement or self._judge.trace is None or not len(rows):
            return
        in_floats, traces = self._scorer.sides(rows), (self._judge.trace, self._scorer.trace)
        for i, row in enumerate(rows):
            own = jax.tree.map(lambda side, i=i: side[i, None], in_floats)
            if difference := comparing.unexplained(row, own, *traces, budget):
                self.disagreement = (
                    f"floats and balls differ by more than rounding at {self._describe(row)}: "
                    f"{difference}"
                )
                return

    def _describe(self, row: np.ndarray) -> str:
        return describe(self._judge.case.point(row), exactly=True)


def keys_of(rows: np.ndarray) -> list[bytes]:
    """Each row's `tobytes()`, many times faster."""
    if rows.shape[1] == 0:
        return [b""] * len(rows)
    return list(np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}").ravel().tolist())


def remoteness(case: Case, rows: np.ndarray) -> np.ndarray:
    """How many powers of 2 the variables with infinite ranges are from 1, at most. 0 is not far."""
    distance = np.zeros(rows.shape[:-1])
    for variable in case.variables:
        if not variable.element.is_bounded:
            exponents = np.abs(np.frexp(rows[..., variable.columns])[1])
            distance = np.maximum(distance, exponents.max(axis=-1))
    return distance
