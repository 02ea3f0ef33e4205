"""Cover every case of a claim, and say how far that got."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.certify.agreement import Agreement
from wvjax.engine.certify.boxes import GoalOnBoxes
from wvjax.engine.certify.covering import (
    INTERRUPTED,
    PROGRESS_STEPS,
    STUCK,
    Covering,
    Limits,
    cover,
    in_steps,
    proving_device,
)
from wvjax.engine.certify.goals import Goal, goals_of, in_bands
from wvjax.engine.certify.points import count_points, cover_points
from wvjax.engine.certify.regions import Region, Stretches
from wvjax.engine.claims.cases import Case, split_into_cases
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.claims.exact_form import exact_trace
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.verdicts import describe
from wvjax.progress import progress_bar

Advance = Callable[[float], None]
_JUDGING = 5e6
# So many integers are judged one by one at once, and so many more if boxes fail.
_FEW_POINTS, _MOST_POINTS = 2**12, 2**22
_BANDED_BOXES = 2**17
_FAR = 2.0**20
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


class Outcome(NamedTuple):
    """`upper` bounds lhs − rhs but for what is `left_out`. With no `reason`, it is low enough."""

    upper: float
    reason: str = ""
    witness: dict[str, Any] | None = None
    left_out: tuple[str, ...] = ()
    place: dict[str, Any] | None = None  # A point of the domain near where the work stopped.


class Prover:
    """Shows that lhs − rhs ≤ threshold. If it `refutes`, balls judge a point that resists."""

    def __init__(
        self, claim: Claim, scope: Scope, threshold: float, limits: Limits, *, refutes: bool = True
    ) -> None:
        self._stated = claim
        self._claim = replace(claim, function=scope.restated or claim.function)
        self._scope, self._threshold, self._limits = scope, threshold, limits
        self._refutes = refutes
        self._dropped_ends: dict[tuple[str, int], float] = {}
        self._cases = _cases_within(claim, scope)

    def prove(self, *, progress: bool) -> Outcome:
        self._limits.restart()
        try:
            with self._working(progress) as advance:
                outcome = _in_turn(self._settle_case, self._cases, advance)
        except UndecidableError as problem:
            return Outcome(math.inf, str(problem))
        # −log(1 − x) ≤ 40 is true at every float below 1, and false on (0, 1).
        reason = outcome.reason or (_SLIVERS if self._dropped_ends else "")
        return outcome._replace(reason=reason, left_out=self._left_out())

    @contextlib.contextmanager
    def _working(self, progress: bool) -> Iterator[Advance]:
        with (
            jax.enable_x64(True),
            jax.default_device(proving_device()),
            progress_bar(f"Covering {self._claim.name}", PROGRESS_STEPS, show=progress) as advance,
        ):
            yield in_steps(advance)

    def _settle_case(self, case: Case, advance: Advance) -> Outcome:
        if not case.real_columns.all():
            case = Judge.without_overflow(self._claim, case).case
        region = Region(case, self._scope.stretches, self._dropped_ends)
        trace, count = exact_trace(self._claim, case), count_points(case)
        if count <= _FEW_POINTS:
            return self._by_points(trace, region, advance)
        try:
            outcome = self._by_boxes(trace, region, advance)
        except UndecidableError:
            if count > _MOST_POINTS:
                raise
            return self._by_points(trace, region, advance)
        is_open = outcome.reason and not (outcome.witness or outcome.reason.startswith(INTERRUPTED))
        if is_open and count <= _MOST_POINTS and not self._limits.reached(1):
            return self._by_points(trace, region, advance)
        return outcome

    def _by_points(self, trace: Trace, region: Region, advance: Advance) -> Outcome:
        covering = cover_points(
            trace, region.case, self._threshold, self._limits, self._scope.skipped, advance
        )
        if covering.box is None:
            return Outcome(covering.upper)
        place, witness = region.case.point(covering.box[0]), None
        if not self._limits.reached(1):
            witness = self._witness(region.case, covering.box[:1])
        return Outcome(math.inf, f"{covering.stopped}, at {describe(place)}", witness, place=place)

    def _by_boxes(self, trace: Trace, region: Region, advance: Advance) -> Outcome:
        goals = [g for g in goals_of(trace, region) if g.part not in self._scope.skipped]
        agreement = Agreement(self._stated, trace, region)
        return _in_turn(functools.partial(self._settle_goal, region, agreement), goals, advance)

    def _settle_goal(
        self, region: Region, agreement: Agreement, goal: Goal, advance: Advance
    ) -> Outcome:
        problem = GoalOnBoxes(goal, region.case, self._threshold, self._cases[-1].dimension)
        agreement.check(goal, problem.program)
        covering = self._cover_in_bands(goal, region)
        while covering is None or not covering.complete:
            roots = region.roots()
            covering = cover(problem, roots, self._threshold, self._limits, advance=advance)
            if covering.box is None:
                break
            rows, reason = region.points_in(covering.box), covering.stopped
            witness = None if reason == INTERRUPTED else self._witness(region.case, rows)
            if witness is not None:
                return Outcome(math.inf, "it is false", witness)
            if reason == STUCK and region.drop_open_end(covering.box):
                continue
            if reason == STUCK:
                beyond = " just outside a rounded end," if region.misses(covering.box) else ""
                reason = f"{problem.obstacle(covering.box)},{beyond}"
            else:
                reason += ", with the worst box"
            part = f" in part {goal.part!r}" if goal.part else ""
            place = region.case.point(rows[0])
            reason += f" near {describe(place)}{part}{_infinite_end(region.case, covering.box)}"
            return Outcome(covering.upper, reason, place=place)
        return Outcome(covering.upper)

    def _cover_in_bands(self, goal: Goal, region: Region) -> Covering | None:
        """Bands close a crease at once or not at all, so they get only a few boxes."""
        dimension = self._cases[-1].dimension
        if (banded := in_bands(goal, region.roots(), max(2, dimension))) is None:
            return None
        problem = GoalOnBoxes(banded[0], region.case, self._threshold, dimension)
        with self._limits.within(_BANDED_BOXES) as limits:
            covering = cover(problem, banded[1], self._threshold, limits)
        if covering.stopped == INTERRUPTED:
            raise KeyboardInterrupt
        return covering

    def _witness(self, case: Case, rows: np.ndarray) -> dict[str, Any] | None:
        judgements = Judge(self._claim, case).judge(rows, Budget(_JUDGING)) if self._refutes else ()
        for row, judgement in zip(rows, judgements, strict=False):
            if judgement.standing is Standing.VIOLATES:
                return case.point(row)
        return None

    def _left_out(self) -> tuple[str, ...]:
        scope, sentences = self._scope, []
        for name, stretches in scope.stretches.items():
            kept = " and ".join(f"[{low!r}, {high!r}]" for low, high in stretches)
            sentences.append(f"{name} outside {kept}")
        if sentences:
            sentences = [f"{'; '.join(sentences)} ({scope.why})"]
        for (name, side), end in self._dropped_ends.items():
            sentences.append(f"{name} {('below', 'above')[side]} {end!r} (a singular open end)")
        if len(self._cases) < len(split_into_cases(self._claim.domains)):
            sentences.append(f"vectors of more than {scope.longest} entries")
        if scope.skipped:
            plural = "s" if len(scope.skipped) > 1 else ""
            sentences.append(f"the part{plural} {', '.join(map(repr, scope.skipped))}")
        return tuple(sentences)


def _in_turn(
    settle: Callable[[Any, Advance], Outcome], tasks: list[Any], advance: Advance
) -> Outcome:
    """The outcome of all the tasks together. The first that fails leaves the rest undone."""
    upper = -math.inf
    for task in tasks:
        outcome = settle(task, lambda share: advance(share / len(tasks)))
        upper = max(upper, outcome.upper)
        if outcome.reason:
            return outcome._replace(upper=upper if task is tasks[-1] else math.inf)
    return Outcome(upper)


def _infinite_end(case: Case, box: np.ndarray) -> str:
    """What to add to a reason, if some variable has an infinite end."""
    sizes = {
        variable.name: np.abs(box[:, variable.columns]).max()
        for variable in case.variables
        if not variable.element.is_bounded
    }
    if not sizes:
        return ""
    name = max(sizes, key=sizes.__getitem__)
    verb = "cannot" if sizes[name] > _FAR else "did not"
    return (
        f". Boxes {verb} cover the infinite end of {name}: "
        "`prove` takes infinite ranges, or give a finite end"
    )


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
