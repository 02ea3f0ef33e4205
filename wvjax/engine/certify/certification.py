"""Prove a claim over its whole domain, to a tolerance, by interval branch and bound."""

import itertools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import jax
import numpy as np

from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.certify.covering import (
    INTERRUPTED,
    PROGRESS_STEPS,
    STUCK,
    Limits,
    cover,
    in_steps,
)
from wvjax.engine.certify.goals import Goal, GoalOnBoxes, goals_of, points_in
from wvjax.engine.claims.cases import Case, Variable, split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real, is_rounded
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.verdicts import Heading, Verdict, describe
from wvjax.engine.verify.verification import verify_claims
from wvjax.progress import progress_bar

Stretches = Sequence[tuple[float, float]]
_JUDGING = 5e6
_SLIVERS = (
    "it is proved except next to a singular open end, where it may still be false; "
    "end the domain there to certify the rest"
)


@dataclass(frozen=True)
class Scope:
    """What to cover, where that is less than the whole claim. The result says all of it.

    Attributes:
        stretches: For some variables, the closed intervals that each entry keeps.
        why: What lies outside them.
        skipped: The names of parts to leave out.
        longest: The greatest length of a vector.
        restated: The same mathematics, in a form that suits intervals better.
    """

    stretches: Mapping[str, Stretches] = field(default_factory=dict)
    why: str = ""
    skipped: tuple[str, ...] = ()
    longest: int | None = None
    restated: Callable[..., Any] | None = None


@dataclass(frozen=True, repr=False)
class Certification(Verdict):
    """The verdict on lhs ≤ rhs + tol.

    Attributes:
        verdict: "certified" if the domain, less `left_out`, was covered; "refuted" if ball
            arithmetic proved a violation at `witness`; otherwise "undecided".
        boxes: How many boxes were examined.
        upper: A proved bound on lhs − rhs over the domain less `left_out`, or ∞.
        left_out: Sentences that name everything that the proof does not cover.
        reason: Why the verdict is "undecided".
    """

    name: str
    verdict: Literal["certified", "refuted", "undecided"]
    expected: Literal["certified", "refuted"]
    tol: float
    boxes: int = 0
    upper: float = math.inf
    witness: dict[str, Any] | None = None
    left_out: tuple[str, ...] = ()
    reason: str = ""

    def details(self) -> list[str]:
        if self.witness is not None:
            return [f"witness {describe(self.witness, exactly=True)}"]
        lines = [f"lhs ≤ rhs + {self.tol:g}" if self.verdict == "certified" else self.reason]
        if self.verdict == "undecided" and self.upper < math.inf:
            lines.append(f"proved so far: lhs − rhs ≤ {self.upper!r}")
        return lines + [f"left out: {text}" for text in self.left_out]

    def _heading(self) -> Heading:
        return Heading(self.name, self.boxes, "boxes")


def unproved(claim: Claim, tol: float, reason: str = "") -> Certification:
    expected: Any = "refuted" if claim.expect == "refuted" else "certified"
    return Certification(claim.name, "undecided", expected, float(tol), reason=reason)


def certify_claim(
    claim: Claim, scope: Scope, *, tol: float, limits: Limits, progress: bool
) -> Certification:
    """Verify the whole claim, and if it holds, cover its scope."""
    if isinstance(tol, bool) or not (isinstance(tol, numbers.Real) and 0 <= tol < math.inf):
        raise ValueError(f"tol must be a finite number of at least 0, not {tol!r}")
    cases = _cases_within(claim, scope)
    result = unproved(claim, tol)
    try:
        (verified,) = verify_claims([claim], seed=0, effort=1, progress=progress)
        if verified.verdict != "holds":
            reason = verified.reason if verified.witness is None else ""
            return replace(
                result, verdict=verified.verdict, witness=verified.witness, reason=reason
            )
        with (
            jax.enable_x64(True),
            jax.default_device(jax.devices("cpu")[0]),
            progress_bar(f"Covering {claim.name}", PROGRESS_STEPS, show=progress) as advance,
        ):
            result = _Prover(claim, scope, result, limits).prove(cases, in_steps(advance))
    except UndecidableError as problem:
        result = replace(result, reason=str(problem))
    except KeyboardInterrupt:
        result = replace(result, reason=INTERRUPTED)
    return replace(result, boxes=limits.examined)


class _Prover:
    def __init__(self, claim: Claim, scope: Scope, blank: Certification, limits: Limits) -> None:
        self._claim = replace(claim, function=scope.restated or claim.function)
        self._scope, self._blank, self._limits = scope, blank, limits
        # The float nearest to a typed tolerance may lie just above it.
        self._threshold = math.nextafter(blank.tol, 0) if is_rounded(blank.tol) else blank.tol
        # Open ends are covered too, until one proves singular: then (name, side) is added here.
        self._dropped_ends: dict[tuple[str, int], float] = {}

    def prove(self, cases: list[Case], advance: Callable[[float], None]) -> Certification:
        upper, self._dimension = -math.inf, cases[-1].dimension
        for number, case in enumerate(cases):
            if not case.real_columns.all():
                case = Judge.without_overflow(self._claim, case).case
            goals = [g for g in goals_of(self._claim, case) if g.part not in self._scope.skipped]
            weight = 1 / (len(cases) * len(goals))
            for goal in goals:
                outcome = self._settle(case, goal, lambda share, w=weight: advance(share * w))  # type: ignore[misc]
                upper = max(upper, outcome.upper)
                if outcome.verdict == "refuted":
                    return outcome
                if outcome.verdict == "undecided":
                    is_last = number == len(cases) - 1 and goal is goals[-1]
                    upper = upper if is_last else math.inf
                    return replace(outcome, upper=upper, left_out=self._left_out(cases))
        proved = replace(self._blank, upper=upper, left_out=self._left_out(cases))
        # −log(1 − x) ≤ 40 is true at every float below 1, and false on (0, 1).
        if self._dropped_ends:
            return replace(proved, reason=_SLIVERS)
        return replace(proved, verdict="certified")

    def _settle(self, case: Case, goal: Goal, advance: Callable[[float], None]) -> Certification:
        problem = GoalOnBoxes(goal, case, self._threshold, self._dimension)
        while True:
            roots = self._roots(case)
            covering = cover(problem, roots, self._threshold, self._limits, advance=advance)
            if covering.complete:
                return replace(self._blank, verdict="certified", upper=covering.upper)
            assert covering.box is not None
            rows, reason = points_in(case, covering.box), covering.stopped
            if reason != INTERRUPTED and (witness := self._witness(case, rows)) is not None:
                return replace(self._blank, verdict="refuted", witness=witness)
            if reason == STUCK:
                if self._drop_open_end(case, covering.box):
                    continue
                reason = problem.obstacle(covering.box)
            part = f" in part {goal.part!r}" if goal.part else ""
            place = f"{'' if covering.stopped == STUCK else ' with the worst box'} near"
            reason = f"{reason},{place} {describe(case.point(rows[0]))}{part}"
            return replace(self._blank, upper=covering.upper, reason=reason)

    def _witness(self, case: Case, rows: np.ndarray) -> dict[str, Any] | None:
        judgements = Judge(self._claim, case).judge(rows, Budget(_JUDGING))
        for row, judgement in zip(rows, judgements, strict=False):
            if judgement.standing is Standing.VIOLATES:
                return case.point(row)
        return None

    def _drop_open_end(self, case: Case, box: np.ndarray) -> bool:
        """Leave out a sliver, at an open end, that this box meets. Say whether there was one."""
        slivers = []
        for variable in case.variables:
            element = variable.element
            for side, name in enumerate(("lower", "upper")):
                inner, sign = element.ends[side], 2 * side - 1
                is_open = isinstance(element, Real) and element.open in (name, "both")
                meets = sign * box[side, variable.columns] > sign * inner
                if is_open and meets.any():
                    width = (box[1] - box[0])[variable.columns][meets].min()
                    slivers.append(
                        (width / float(element.hi - element.lo), variable.name, side, inner)
                    )
        if slivers:
            # The halving has cornered the variable that is to blame.
            _, name, side, inner = min(slivers)
            self._dropped_ends[name, side] = inner
        return bool(slivers)

    def _roots(self, case: Case) -> np.ndarray:
        columns = [
            self._stretches(variable)
            for variable in case.variables
            for _ in range(math.prod(variable.shape))
        ]
        corners = list(itertools.product(*columns))
        return np.array(corners, float).reshape(len(corners), len(columns), 2).transpose(0, 2, 1)

    def _stretches(self, variable: Variable) -> Stretches:
        if variable.name in self._scope.stretches:
            return self._scope.stretches[variable.name]
        element = variable.element
        low, high = (
            self._dropped_ends.get(
                (variable.name, side), end if variable.is_whole else _outward(end, side)
            )
            for side, end in enumerate((element.lo, element.hi))
        )
        return [(low, high)]

    def _left_out(self, cases: list[Case]) -> tuple[str, ...]:
        scope, sentences = self._scope, []
        for name, stretches in scope.stretches.items():
            kept = " and ".join(f"[{low!r}, {high!r}]" for low, high in stretches)
            sentences.append(f"{name} outside {kept}")
        if sentences:
            sentences = [f"{'; '.join(sentences)} ({scope.why})"]
        for (name, side), end in self._dropped_ends.items():
            sentences.append(f"{name} {('below', 'above')[side]} {end!r} (a singular open end)")
        if len(cases) < len(split_into_cases(self._claim.domains)):
            sentences.append(f"vectors of more than {scope.longest} entries")
        if scope.skipped:
            plural = "s" if len(scope.skipped) > 1 else ""
            sentences.append(f"the part{plural} {', '.join(map(repr, scope.skipped))}")
        return tuple(sentences)


def _outward(end: Any, side: int) -> float:
    """A float beyond the number that was meant, be that 0.1, π or a fraction."""
    bound = float(end)
    for _ in range(4 if is_rounded(bound) or bound != end else 0):
        bound = math.nextafter(bound, math.inf if side else -math.inf)
    return bound


def _cases_within(claim: Claim, scope: Scope) -> list[Case]:
    longest = math.inf if scope.longest is None else scope.longest
    cases = [
        case
        for case in split_into_cases(claim.domains)
        if all(math.prod(variable.shape) <= longest for variable in case.variables)
    ]
    if not cases:
        raise ValueError(f"{claim.name} has no case with at most {longest} entries; raise n")
    return cases
