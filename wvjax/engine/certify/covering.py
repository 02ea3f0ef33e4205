"""Branch and bound: halve boxes until a bound on each is at most a threshold."""

import contextlib
import math
import numbers
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.numerics.arguments import check_whole

# While the open boxes hold fewer numbers than this, the worst go first, which lowers the overall
# bound fastest. Past it the deepest go first, which bounds the memory.
_OPEN_NUMBERS = 2**22
PROGRESS_STEPS = 1000


class Problem(Protocol):
    """Boxes are arrays of shape (count, 2, dimension): a lower corner and an upper one."""

    batch: int

    def examine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For at most `batch` boxes: an upper bound on each, and the axis to halve, or −1."""

    def halve(self, boxes: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """The two halves of each box, side by side, the lower first."""

    def witness(self, boxes: np.ndarray, bounds: np.ndarray) -> Any:
        """A proved counterexample in one of these open boxes, or None."""


@dataclass
class Limits:
    """How long a proof may take, counted from now, and how many boxes it may examine."""

    seconds: float | None = None
    boxes: int | None = None
    examined: int = 0
    _start: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if not (
            self.seconds is None or (isinstance(self.seconds, numbers.Real) and self.seconds > 0)
        ):
            raise ValueError(f"the time limit must be above 0 seconds, not {self.seconds!r}")
        if self.boxes is not None:
            check_whole("the box limit", self.boxes, booleans=True)

    def restart(self) -> None:
        self._start = time.monotonic()

    @contextlib.contextmanager
    def within(self, boxes: int) -> Iterator["Limits"]:
        """Limits for a trial of at most so many boxes, which count against these."""
        most = self.examined + boxes
        trial = replace(self, boxes=min(most, self.boxes or most))
        try:
            yield trial
        finally:
            self.examined = trial.examined

    def reached(self, more_boxes: int) -> str:
        if self.boxes is not None and self.examined + more_boxes > self.boxes:
            return f"the limit of {self.boxes:,} boxes was reached"
        if self.seconds is not None and time.monotonic() - self._start > self.seconds:
            return f"the limit of {self.seconds:g} s was reached"
        return ""


def proving_device() -> Any:
    """The CPU, or where JAX_PLATFORMS hides that, a GPU. A TPU only imitates float64."""
    with contextlib.suppress(RuntimeError):
        return jax.devices("cpu")[0]
    if (device := jax.devices()[0]).platform == "gpu":
        return device
    raise UndecidableError("a proof needs a CPU or a GPU; add cpu to JAX_PLATFORMS")


INTERRUPTED = "it was interrupted"
STUCK = "a box is too small to halve"


class Covering(NamedTuple):
    """`upper` bounds the whole of the roots, whether or not the work was finished."""

    upper: float
    stopped: str = ""  # Why it did not finish.
    box: np.ndarray | None = None  # The worst box that was still open.
    witness: Any = None

    @property
    def complete(self) -> bool:
        return not self.stopped


class Tree:
    """Which axis of which box was halved. The root is box 0."""

    def __init__(self) -> None:
        self._rounds: list[tuple[np.ndarray, np.ndarray, int]] = []
        self._size = 1

    def add(self, parents: np.ndarray, axes: np.ndarray, first_child: int) -> None:
        self._rounds.append((parents, axes.astype(np.uint8), first_child))
        self._size = first_child + 2 * len(parents)

    def preorder(self) -> bytes:
        """A byte for each box, before those of its halves: 0 for a leaf, else its axis plus 1."""
        sizes, places = np.ones(self._size, int), np.zeros(self._size, int)
        for parents, _, first in reversed(self._rounds):
            sizes[parents] += sizes[first : first + 2 * len(parents)].reshape(-1, 2).sum(axis=1)
        codes = np.zeros(self._size, np.uint8)
        for parents, axes, first in self._rounds:
            lower = first + 2 * np.arange(len(parents))
            codes[places[parents]] = axes + 1
            places[lower] = places[parents] + 1
            places[lower + 1] = places[lower] + sizes[lower]
        return codes.tobytes()


class _Open(NamedTuple):
    boxes: np.ndarray
    bounds: np.ndarray  # The least bound of a box's ancestors.
    depths: np.ndarray
    names: np.ndarray

    def take(self, which: np.ndarray) -> "_Open":
        return _Open(*(column[which] for column in self))


def cover(
    problem: Problem,
    roots: np.ndarray,
    threshold: float,
    limits: Limits,
    *,
    tree: Tree | None = None,
    advance: Callable[[float], None] = lambda share: None,
) -> Covering:
    """Cover the roots with boxes whose bounds are at most `threshold`, or say why not."""
    count = len(roots)
    waiting = _Open(roots, np.full(count, np.inf), np.zeros(count, int), np.arange(count))
    closed_bound = -math.inf
    # Replaced whole after each round, so that it is true whenever an interrupt arrives.
    standing = Covering(math.inf, box=roots[0])
    try:
        while len(waiting.boxes):
            chosen, waiting = _next_round(waiting, problem.batch)
            examined = _examine(problem, chosen.boxes, limits)
            if isinstance(examined, str):
                return standing._replace(stopped=examined)
            bounds, axes = np.fmin(examined[0], chosen.bounds), examined[1]
            closed = bounds <= threshold
            closed_bound = max(closed_bound, float(bounds[closed].max(initial=-np.inf)))
            advance(float((0.5 ** chosen.depths[closed]).sum()) / len(roots))
            failed, axes = chosen._replace(bounds=bounds).take(~closed), axes[~closed]
            if len(axes):
                if (witness := problem.witness(failed.boxes, failed.bounds)) is not None:
                    return standing._replace(stopped="it is false", witness=witness)
                if (axes < 0).any():
                    # The worst holds the cause, such as a pole, of which its neighbours suffer.
                    stuck = failed.take(axes < 0)
                    return standing._replace(stopped=STUCK, box=stuck.boxes[stuck.bounds.argmax()])
                if tree is not None:
                    tree.add(failed.names, axes, count)
                halves = _halves(problem, failed, axes, first_name=count)
                count += len(halves.names)
                waiting = _Open(*map(np.concatenate, zip(waiting, halves, strict=True)))
            if len(waiting.boxes):
                worst = _urgency(waiting).argmax()
                standing = Covering(float(waiting.bounds.max()), box=waiting.boxes[worst].copy())
    except KeyboardInterrupt:
        return standing._replace(stopped=INTERRUPTED)
    return Covering(closed_bound)


def halves_at(boxes: np.ndarray, axes: np.ndarray, below: Any, above: Any) -> np.ndarray:
    """Cut each box along its axis: the lower half ends at `below`, the upper starts at `above`."""
    halves, rows = boxes.repeat(2, axis=0), 2 * np.arange(len(boxes))
    halves[rows, 1, axes], halves[rows + 1, 0, axes] = below, above
    return halves


def in_steps(advance: Callable[[int], None]) -> Callable[[float], None]:
    """Turn shares of the whole into the whole steps of a progress bar."""
    done = 0.0

    def add(share: float) -> None:
        nonlocal done
        before, done = done, done + share * PROGRESS_STEPS
        if int(done) > int(before):
            advance(int(done) - int(before))

    return add


def _urgency(waiting: _Open) -> np.ndarray:
    # Among boxes with no bound at all the deepest goes first, so that a pole is soon cornered.
    return np.where(waiting.bounds == np.inf, 1e300 * (1 + waiting.depths), waiting.bounds)


def _next_round(waiting: _Open, batch: int) -> tuple[_Open, _Open]:
    """The boxes to examine now, and the rest."""
    crowded = waiting.boxes.size > _OPEN_NUMBERS
    size = _OPEN_NUMBERS // waiting.boxes[0].size // 32 if crowded else len(waiting.boxes) // 8
    if waiting.bounds.max() == np.inf:
        size = min(size, batch)  # Where nothing is defined, wider rounds would only delay the dive.
    size = min(len(waiting.boxes), batch * max(1, size // batch))
    order = np.argpartition(-(waiting.depths if crowded else _urgency(waiting)), size - 1)
    return waiting.take(order[:size]), waiting.take(order[size:])


def _examine(
    problem: Problem, boxes: np.ndarray, limits: Limits
) -> tuple[np.ndarray, np.ndarray] | str:
    results = []
    for start in range(0, len(boxes), problem.batch):
        batch = boxes[start : start + problem.batch]
        if reason := limits.reached(len(batch)):
            return reason
        results.append(problem.examine(batch))
        limits.examined += len(batch)
    bounds, axes = map(np.concatenate, zip(*results, strict=True))
    return bounds, axes


def _halves(problem: Problem, parents: _Open, axes: np.ndarray, *, first_name: int) -> _Open:
    return _Open(
        problem.halve(parents.boxes, axes),
        parents.bounds.repeat(2),
        parents.depths.repeat(2) + 1,
        first_name + np.arange(2 * len(axes)),
    )
