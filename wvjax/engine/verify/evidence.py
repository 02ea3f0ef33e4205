"""Everything learnt about one case of a claim: by scanning, attacking, and judging in balls."""

from collections.abc import Iterator

import numpy as np

from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge
from wvjax.engine.claims import sampling
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verify.attack import attack, rows_to_attack
from wvjax.engine.verify.hearing import FAILS, IS_NAN, ONE_POINT, Hearing, keys_of, remoteness
from wvjax.engine.verify.results import Tightest
from wvjax.engine.verify.scan import FloatFindings, Scorer
from wvjax.engine.verify.scores import entry_scores

_CLEAR_EXCESS = 0.1
_ENOUGH_OUTSIDE = 16
_FIRST_IN_LINE = 256


class Evidence:
    """Floats propose, in `floats`, and balls decide, in `balls`."""

    def __init__(
        self, claim: Claim, case: Case, count: int, seed: list[int], comparing: float
    ) -> None:
        judge = Judge.without_overflow(claim, case)
        self.case = case = judge.case
        self._claim, self._count, self._seed = claim, count, seed
        trace = claim.trace(case)
        self._scorer = Scorer(trace, count + rows_to_attack(claim, case))
        self.is_listed = sampling.is_listed(case, count)
        self.parts = list(trace.parts([0] * trace.structure.num_leaves))
        self.floats = FloatFindings(case.dimension, len(self.parts), claim.rtol)
        self._suspicions: dict[bytes, str] = {}
        self.balls = Hearing(
            judge, self._scorer, lambda row: self._suspicions.get(row.tobytes(), ""), comparing
        )

    @property
    def witness(self) -> Tightest | None:
        return self.balls.places.witness

    @property
    def points(self) -> int:
        """Scanned points that met the hypotheses, less those whose standing is still open."""
        if self._met_by_rounding_alone():
            return 0
        return self.floats.passed + self._candidates_in(self.balls.inside)

    @property
    def unexamined(self) -> int:
        settled = self.balls.inside | self.balls.outside
        return self.floats.candidate_count - self._candidates_in(settled)

    @property
    def floats_erred(self) -> bool:
        """Whether balls cleared a row that floats suspected."""
        cleared = (self.balls.inside, self.balls.outside)
        return any(not rows.isdisjoint(self._suspicions) for rows in cleared)

    def scan(self) -> None:
        for rows in self._blocks():
            self.floats.add(rows, self._scorer(rows))
            if not len(self.balls.ordinary_rows):
                self.balls.ordinary_rows = rows[:_FIRST_IN_LINE].copy()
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
        """Judge what floats call violations or NaN: the plainest and the worst, then the rest."""
        floats, balls, budget = self.floats, self.balls, Budget(operations)
        first, rest = self._failing_rows()
        for rows, suspicion in ((first, FAILS), (rest, FAILS), (floats.nan_rows, IS_NAN)):
            self._suspicions.update(dict.fromkeys(keys_of(rows), suspicion))
        first, nan_rows = balls.fresh(first), self._nearest_first(floats.nan_rows)
        for lone in (first[:1], balls.fresh(nan_rows[:1])):
            if len(lone) and not balls.is_over and not balls.examine(lone, Budget(ONE_POINT)):
                balls.doubt_at(lone[0], "it is too large for ball arithmetic")
        self._examine(first, budget)
        self._examine(self._nearest_first(rest[:_FIRST_IN_LINE]), budget)
        # One NaN that balls cannot clear is enough, but a violation is worth looking further for.
        self._examine_within_reach(nan_rows, budget, stop_at_doubt=True)
        self._examine_within_reach(self._nearest_first(rest), budget, stop_at_doubt=False)

    def audit(self, worst: int, first: int, budget: Budget) -> None:
        """Judge some rows whatever floats say, since rounding can also hide a violation."""
        suspects = self.floats.worst.rows[:worst]
        # The worst may all be 0 ≤ 0, and then this one is shown as the tightest.
        near = self.floats.worst_with_slack.rows[:1]
        rows = [suspects[:1], near, suspects[1:], self.balls.ordinary_rows[:first]]
        self._examine(np.concatenate(rows), budget)

    def audit_further(self, count: int, budget: Budget) -> None:
        """Judge so many more of the scanned rows, in their order."""
        for block in self._blocks():
            rows = self.balls.within_reach(self.balls.fresh(block))[:count]
            count -= len(rows)
            if self.balls.is_over or self.balls.examine(rows, budget) < len(rows) or not count:
                return

    def unjudged_nan(self) -> np.ndarray | None:
        """A row at which floats gave NaN and which balls did not reach, if there may be one."""
        rows = self.balls.within_reach(self.balls.fresh(self.floats.nan_rows))
        if not len(rows) and self.floats.nan_count > len(self.floats.nan_rows):
            rows = self.floats.nan_rows[-1:]
        return rows[0] if len(rows) else None

    def tightest_in_floats(self) -> Tightest | None:
        """For a claim that balls could not judge at all."""
        if not len(self.floats.worst.rows):
            return None
        row, places = self.floats.worst.rows[0], []
        for part, sides in self._scorer.sides(row[None]).items():
            excess = entry_scores(sides)[0]
            at = (0, excess.argmax())
            lhs, rhs, worst = (float(side[at]) for side in (sides.lhs, sides.rhs, excess))
            within = None if sides.within is None else float(sides.within[at])
            places.append(Tightest(self.case.point(row), part, lhs, rhs, worst, within))
        return max(places, key=lambda place: place.excess)

    def _blocks(self) -> Iterator[np.ndarray]:
        return (rows for rows in sampling.sample(self.case, self._count, self._seed) if len(rows))

    def _failing_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that fail in floats: the likeliest witnesses, and all the others."""
        floats = self.floats
        worst = floats.worst.excess > self._claim.rtol
        scanned = floats.candidate_excess > self._claim.rtol
        rows = np.concatenate([floats.worst.rows[worst], floats.candidates[scanned]])
        excess = np.concatenate([floats.worst.excess[worst], floats.candidate_excess[scanned]])
        # Of the rows that fail by a wide margin, those with the fewest bits are easiest to check.
        clear = rows[excess >= min(_CLEAR_EXCESS, excess.max(initial=0) / 2)]
        plainest = clear[np.argsort(_bits(clear), kind="stable")[:8]]
        first = [plainest, rows[: worst.sum()], floats.pursued[:_FIRST_IN_LINE]]
        return np.concatenate(first), rows[worst.sum() :]

    def _nearest_first(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(remoteness(self.case, rows), kind="stable")]

    def _examine(self, rows: np.ndarray, budget: Budget) -> None:
        if not self.balls.is_over:
            self.balls.examine(self.balls.fresh(rows), budget)

    def _examine_within_reach(
        self, rows: np.ndarray, budget: Budget, *, stop_at_doubt: bool
    ) -> None:
        """Judge rows, which come nearest first, as far as the horizon."""
        balls, horizon = self.balls, self.balls.horizon

        def is_enough() -> bool:
            return balls.horizon is not horizon or (stop_at_doubt and bool(balls.doubt))

        if not balls.is_over:
            balls.examine(balls.within_reach(balls.fresh(rows)), budget, is_enough)

    def _try_rounding(self) -> None:
        worst = self.floats.worst.rows
        # Each rounded row has many variants, which must not outnumber the scan's own points.
        rows = sampling.rounded(self.case, worst[: max(1, self._count // 64)])
        known = set(keys_of(worst))
        rows = rows[[key not in known for key in keys_of(rows)]] if len(rows) else rows
        if len(rows):
            self.floats.note(rows, self._scorer(rows))

    def _met_by_rounding_alone(self) -> bool:
        """Whether balls deny the hypotheses wherever floats grant them, as far as they looked."""
        if self.balls.inside or self.balls.remark or self.balls.doubt:
            return False
        worst = self.floats.worst.rows
        denied = sum(key in self.balls.outside for key in keys_of(worst))
        return denied >= min(_ENOUGH_OUTSIDE, len(worst))

    def _candidates_in(self, judged: set[bytes]) -> int:
        return len(judged.intersection(keys_of(self.floats.candidates)))


def _bits(rows: np.ndarray) -> np.ndarray:
    """Roughly the length of each row when written in binary."""
    mantissa, exponent = np.frexp(rows)
    whole = np.ldexp(np.abs(mantissa), 53).astype(np.int64)
    significant = np.where(whole == 0, 0, 54 - np.frexp(whole & -whole)[1])
    return np.asarray((significant + np.abs(exponent)).sum(axis=1))
