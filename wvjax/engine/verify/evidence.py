"""Everything learnt about one case of a claim: by scanning, attacking, and judging in balls."""

from collections.abc import Callable, Iterator

import numpy as np

from wvjax.engine.balls.interpreter import OVERFLOW, Budget
from wvjax.engine.balls.judge import Judge, Judgement, Standing
from wvjax.engine.claims import sampling
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.statements import tightness, worst_entry
from wvjax.engine.verdicts import describe
from wvjax.engine.verify.attack import attack
from wvjax.engine.verify.results import Tightest
from wvjax.engine.verify.scan import FloatFindings, Scorer

# Enough for one point of a claim that enumerates 20 experts.
_ONE_CANDIDATE = 3e7
_CLEAR_EXCESS = 0.1
_ENOUGH_OUTSIDE = 16


class Evidence:
    """Floats propose and balls decide: a row is judged in balls at most once."""

    def __init__(self, claim: Claim, case: Case, count: int, seed: list[int]) -> None:
        self._judge = Judge.without_overflow(claim, case)
        self.case = case = self._judge.case
        self._claim = claim
        self._seed = seed
        self._blocks: Callable[[], Iterator[np.ndarray]] = lambda: sampling.sample(
            case, count, seed
        )
        # Each rounded row has many variants, which must not outnumber the scan's own points.
        self._to_round = max(1, count // 64)
        self._trace = claim.trace(case)
        self._scorer = Scorer(self._trace, case.dimension, count)
        self._judged: set[bytes] = set()
        self._inside: set[bytes] = set()
        self._outside: set[bytes] = set()
        self._first = np.empty((0, case.dimension))
        self.parts = list(self._trace.parts([0] * self._trace.structure.num_leaves))
        self.floats = FloatFindings(case.dimension, len(self.parts), claim.rtol)
        self.witness: Tightest | None = None
        self.tightest: Tightest | None = None
        self.slight_excess = 0.0
        self.doubt = ""
        self.remark = ""
        self.floats_erred = False
        if (row := self._judge.overflowing_row) is not None:
            self._doubt(row, OVERFLOW)

    @property
    def points(self) -> int:
        """Scanned points that met the hypotheses, less those whose standing is still open."""
        if self._met_by_rounding_alone():
            return 0
        return self.floats.passed + self._candidates_in(self._inside)

    @property
    def unexamined(self) -> int:
        return self.floats.candidate_count - self._candidates_in(self._inside | self._outside)

    def scan(self) -> None:
        for rows in self._blocks():
            if len(rows):
                self.floats.add(rows, self._scorer(rows))
                self._first = self._first if len(self._first) else rows[:256].copy()
        self._try_rounding()

    def attack(self) -> None:
        worst, with_slack = self.floats.worst.rows, self.floats.worst_with_slack.rows
        starts = np.concatenate([worst[:1], with_slack[:12], worst[1:]])
        reached = attack(self._claim, self.case, self._scorer, starts, self._seed)
        reached = np.unique(reached, axis=0)
        scores = self._scorer(reached)
        self.floats.note(reached, scores)
        self.floats.note_slack(reached, scores)
        self._try_rounding()

    def confirm(self, operations: float) -> None:
        """Judge what floats call violations: the plainest, the worst, then the rest in order."""
        floats = self.floats
        failing = floats.worst.excess > self._claim.rtol
        rows = np.concatenate([floats.worst.rows[failing], floats.candidates])
        excess = np.concatenate([floats.worst.excess[failing], floats.candidate_excess])
        # Of the rows that fail by a wide margin, those with the fewest bits are easiest to check.
        clear = rows[excess >= min(_CLEAR_EXCESS, excess.max(initial=0) / 2)]
        plainest = clear[np.argsort(_bits(clear), kind="stable")[:8]]
        fresh = self._fresh(
            np.concatenate([plainest, rows[: failing.sum()], floats.pursued[:256], rows])
        )
        if not len(fresh):
            return
        if not self._examine(fresh[:1], Budget(_ONE_CANDIDATE), suspected=True):
            self._doubt(fresh[0], "it is too large for ball arithmetic", fails_in_floats=True)
        elif self.witness is None:
            self._examine(fresh[1:], Budget(operations), suspected=True)

    def audit(self, worst: int, first: int, budget: Budget) -> None:
        """Judge some rows whatever floats say, since rounding can also hide a violation."""
        suspects = self.floats.worst.rows[:worst]
        # The worst may all be 0 ≤ 0, and then this one is shown as the tightest.
        near = self.floats.worst_with_slack.rows[:1]
        rows = [suspects[:1], self.floats.nan_rows[:4], near, suspects[1:], self._first[:first]]
        self._examine(self._fresh(np.concatenate(rows)), budget, suspected=False)

    def audit_the_rest(self, budget: Budget) -> None:
        for block in self._blocks():
            rows = self._fresh(block)
            if self._examine(rows, budget, suspected=False) < len(rows):
                return

    def tightest_in_floats(self) -> Tightest | None:
        """For a claim that balls could not judge at all."""
        if not len(self.floats.worst.rows):
            return None
        row = self.floats.worst.rows[0]
        part, lhs, rhs, within = worst_entry(self._trace.at(row))
        return Tightest(
            self.case.point(row), part, lhs, rhs, float(self.floats.worst.excess[0]), within
        )

    def _try_rounding(self) -> None:
        worst = self.floats.worst.rows
        rows = sampling.rounded(self.case, worst[: self._to_round])
        known = {row.tobytes() for row in worst}
        rows = rows[[row.tobytes() not in known for row in rows]] if len(rows) else rows
        if len(rows):
            self.floats.note(rows, self._scorer(rows))

    def _fresh(self, rows: np.ndarray) -> np.ndarray:
        index = {row.tobytes(): i for i, row in reversed(list(enumerate(rows)))}
        return rows[sorted(i for key, i in index.items() if key not in self._judged)]

    def _examine(self, rows: np.ndarray, budget: Budget, *, suspected: bool) -> int:
        """Judge rows until one is a witness or the budget ends, and count them."""
        count = 0
        for row, judgement in zip(rows, self._judge.judge(rows, budget), strict=False):
            count += 1
            self._record(row, judgement, suspected=suspected)
            if self.witness is not None:
                break
        return count

    def _record(self, row: np.ndarray, judgement: Judgement, *, suspected: bool) -> None:
        self._judged.add(row.tobytes())
        standing = judgement.standing
        if standing is Standing.STRADDLES or judgement.reason == OVERFLOW:
            self._doubt(row, judgement.reason)
        elif standing is Standing.UNKNOWN and suspected:
            self._doubt(row, judgement.reason, fails_in_floats=True)
        elif standing is Standing.UNKNOWN:
            self.remark = f"some points were judged in floats alone: {judgement.reason}"
        elif standing is Standing.OUTSIDE:
            self.floats_erred |= suspected
            self._outside.add(row.tobytes())
        else:
            self._inside.add(row.tobytes())
            self.floats_erred |= suspected
            place = self._place(row, judgement)
            if standing is Standing.VIOLATES:
                self.witness = place
            if judgement.exceeds:
                self.slight_excess = max(self.slight_excess, judgement.excess)
            self.tightest = max(self.tightest or place, place, key=tightness_of)

    def _place(self, row: np.ndarray, judgement: Judgement) -> Tightest:
        return Tightest(
            self.case.point(row),
            judgement.part,
            judgement.lhs,
            judgement.rhs,
            judgement.excess,
            judgement.within,
        )

    def _doubt(self, row: np.ndarray, cause: str, *, fails_in_floats: bool = False) -> None:
        place = describe(self.case.point(row), exactly=True)
        suspicion = ", which fails in floats" * fails_in_floats
        self.doubt = self.doubt or f"cannot settle {place}{suspicion}: {cause}"

    def _met_by_rounding_alone(self) -> bool:
        """Whether balls deny the hypotheses wherever floats grant them, as far as they looked."""
        if self._inside or self.remark or self.doubt:
            return False
        worst = self.floats.worst.rows
        denied = sum(row.tobytes() in self._outside for row in worst)
        return denied >= min(_ENOUGH_OUTSIDE, len(worst))

    def _candidates_in(self, judged: set[bytes]) -> int:
        return sum(row.tobytes() in judged for row in self.floats.candidates)


def tightness_of(place: Tightest) -> tuple[float, ...]:
    return tightness(place.lhs, place.rhs, place.excess)


def _bits(rows: np.ndarray) -> np.ndarray:
    """Roughly the length of each row when written in binary."""
    mantissa, exponent = np.frexp(rows)
    whole = np.ldexp(np.abs(mantissa), 53).astype(np.int64)
    significant = np.where(whole == 0, 0, 54 - np.frexp(whole & -whole)[1])
    return np.asarray((significant + np.abs(exponent)).sum(axis=1))
