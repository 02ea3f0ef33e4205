"""Try one goal in each order of its variables, and with and without its far ends."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from wvjax.engine.prove.checker import display
from wvjax.engine.prove.checker.algebra import OutOfTimeError, RefusedError
from wvjax.engine.prove.checker.cover import Goal, first_pieces
from wvjax.engine.prove.checker.formulas import Rounded, RoundedError
from wvjax.engine.prove.search.covering import Covering, ObstacleError
from wvjax.engine.prove.search.steps import FinerExponentialError, OutOfEffortError, Search

# Each plan gets so many questions in turn, so that a bad one cannot use up the time.
_EFFORTS = (300, 1500, math.inf)
_MOST_RESTARTS = 6
_FAR = 4
_LONGEST_FACTOR = 400


class Plan(NamedTuple):
    order: list[int]
    dropped: list[list[Any]]


class Failure(NamedTuple):
    """Why a goal was not proved, in words; the rounded constant in the way; doubtful points."""

    reason: str
    rounded: float | None
    accused: list[dict[int, Any]]
    is_final: bool  # More effort would change nothing.


def find_proof(goal: Goal, hints: Sequence[Any], deadline: float) -> dict[str, Any] | Failure:
    """The "proof" of a certificate, which has yet to be replayed. Hints have `nodes` and `uses`."""
    plans, nodes = list(_plans(goal, hints)), [hint.nodes for hint in hints]
    failures: dict[str, tuple[Plan, Failure]] = {}
    for effort, plan in itertools.product(_EFFORTS, list(plans)):
        if failures and time.monotonic() > deadline:
            break
        if plan not in plans:
            continue
        outcome = _attempt(goal, plan, nodes, deadline, effort if plans[1:] else math.inf)
        if not isinstance(outcome, Failure):
            return outcome
        failures[str(plan)] = plan, outcome
        if outcome.is_final:
            plans.remove(plan)
    # A failure outside the stated domain would only puzzle the user.
    return min(failures.values(), key=lambda failure: bool(failure[0].dropped))[1]


def _plans(goal: Goal, hints: Sequence[Any]) -> Iterator[Plan]:
    sizes = {
        (index, side): _size(goal, getattr(variable, side))
        for index, variable in enumerate(goal.variables)
        for side in ("low", "high")
    }

    def lateness(index: int) -> tuple[bool, bool]:
        """Steps differentiate by the last variable, and a curve gives it in terms of the first."""
        is_argument = any(index in hint.uses for hint in hints)
        return not is_argument, max(-sizes[index, "low"], sizes[index, "high"]) >= _FAR

    far = [
        [index, side]
        for (index, side), size in sizes.items()
        if _FAR <= (size if side == "high" else -size) < math.inf
    ]
    # Where a tight curve leaves through a far end, the edge is harder than the whole plane.
    choices = [far, []] if len(goal.variables) == 2 else [[], far]
    for order in itertools.permutations(sorted(range(len(goal.variables)), key=lateness)):
        for dropped in choices if far else [[]]:
            yield Plan(list(order), dropped)


def _size(goal: Goal, place: int) -> Fraction | float:
    operation, *operands = goal.nodes[place]
    if operation == "neg":
        return -_size(goal, operands[0])
    return Fraction(operands[0]) if operation == "number" else getattr(math, operation)


def _attempt(
    goal: Goal, plan: Plan, hints: Sequence[Any], deadline: float, effort: float
) -> dict[str, Any] | Failure:
    atoms: list[Any] = []
    for restarts in itertools.count():
        search = Search(len(goal.variables), math.inf, hints, effort)
        covering = Covering(search, goal)
        try:
            search.name_atoms(atoms)
            pieces = first_pieces(search, goal, plan.order, plan.dropped)
            search.may_start_again, search.deadline = restarts < _MOST_RESTARTS, deadline
            trees = [covering.tree(piece) for piece in pieces]
            break
        except FinerExponentialError as finer:
            atoms = finer.atoms
        except (RefusedError, OutOfEffortError, OutOfTimeError, RecursionError) as problem:
            return _failure(goal, search, covering, problem)
    return {**plan._asdict(), "atoms": search.table(), "cover": trees, "steps": search.steps}


def _failure(goal: Goal, search: Search, covering: Covering, problem: Exception) -> Failure:
    search.deadline = math.inf
    why, factor = str(problem), None
    if isinstance(problem, ObstacleError):
        factor = problem.factor
    elif not isinstance(problem, RefusedError):
        why = "time ran out" if not isinstance(problem, RecursionError) else "no proof was found"
        factor = search.open_factor
    piece = display.piece(goal, covering.piece, display.TEXT, math.inf)
    reason = f"{why} on the piece {piece}" if piece else why
    if factor is not None:
        text = display.quotient(goal, factor, display.TEXT)
        text = text if len(text) <= _LONGEST_FACTOR else f"{text[:_LONGEST_FACTOR]} …"
        reason += f"; the factor that would not close is {text}"
    gaps = [comparison.difference for comparison in covering.comparisons]
    constants = [problem.constant] if isinstance(problem, RoundedError) else []
    if isinstance(problem, RefusedError):
        constants += [gap.constant for gap in gaps if isinstance(gap, Rounded)]
    is_final = not isinstance(problem, OutOfEffortError | OutOfTimeError)
    return Failure(reason, next(iter(constants), None), covering.accused, is_final)
