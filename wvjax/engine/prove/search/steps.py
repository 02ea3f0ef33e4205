"""Choose the step that settles the sign of one factor on one cell."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from wvjax.engine.prove.checker.algebra import Quotient, RefusedError
from wvjax.engine.prove.checker.calculus import ANY, NEGATIVE, POSITIVE, ZERO, Cell, Signs
from wvjax.engine.prove.checker.rules import require_decay, take_step, times
from wvjax.engine.prove.checker.signs import Checker
from wvjax.engine.prove.search.cuts import Cuts, middle
from wvjax.engine.prove.search.samples import Samples, value_at
from wvjax.engine.prove.search.shapes import Difficulty, divisors, groups, moving, written

Step: TypeAlias = list[Any]

# Each level is some seven Python frames.
_DEEPEST = 80
# A box is bisected at once if min |f| / max |f| is ample, and as a last resort if there is some.
_AMPLE_ROOM, _SOME_ROOM = 0.05, 1e-4


class OutOfEffortError(Exception):
    """This attempt has asked as many questions as it may."""


class FinerExponentialError(Exception):
    """A statement holds, say, exp(x) and exp(x/2). Start again with these atoms, to relate them."""

    def __init__(self, atoms: list[Any]) -> None:
        self.atoms = atoms


class Search(Checker):
    """A checker that finds its own steps."""

    def __init__(self, variables: int, deadline: float, hints: Sequence[Any], effort: float):
        super().__init__(variables, deadline, {})
        self.samples = Samples()
        self._difficulty = Difficulty(self, self.samples)
        self.cuts = Cuts(self, self.samples, self._difficulty, hints)
        self._effort, self._depth = effort, 0
        self.may_start_again = False
        # The outermost factor that is being tried, or that was last given up.
        self.open_factor: Quotient | None = None

    def table(self) -> list[Any]:
        return [[kind, written(u)] for kind, u, _ in self.atoms if kind != "variable"]

    def add_atom(self, kind: str, argument: Quotient) -> None:
        if kind == "exp" and self.may_start_again and not self._depth:
            self._look_for_common_exponential(argument)
        super().add_atom(kind, argument)

    def _look_for_common_exponential(self, argument: Quotient) -> None:
        listed = [atom for atom in self.atoms if atom.kind != "variable"]
        for index, (kind, known, _) in enumerate(listed):
            ratio = (argument / known).rational() if kind == "exp" else None
            if ratio is not None and 1 < ratio.q <= 12 and abs(ratio.p) <= 12:
                finer = ["exp", written(known / self.of(ratio.q))]
                raise FinerExponentialError([*self.table()[:index], finer])

    def answer(self, key: str, f: Quotient, cell: Cell) -> Signs:
        self._effort -= 1
        if self._effort < 0:
            raise OutOfEffortError
        wanted = self.samples.signs(f, cell)
        if len(wanted) > 1 or self._depth >= _DEEPEST:
            return ANY
        if not self._depth:
            self.open_factor = f
        self._depth += 1
        try:
            for step in self._candidates(f, cell, wanted):
                try:
                    signs = take_step(self, step, f, cell)
                except RefusedError:
                    continue
                if signs <= wanted | ZERO:
                    self.steps[key] = step
                    return signs
        except RefusedError:
            pass  # A candidate grew too large to write down.
        finally:
            self._depth -= 1
        return ANY

    def _candidates(self, f: Quotient, cell: Cell, wanted: Signs) -> Iterator[Step]:
        _, low, high = cell[-1]
        hard = self._difficulty.hard_atoms(f, cell)
        room = self.samples.room(f, cell) if len(cell) == 2 else 0
        at_ends = [self.samples.signs_along(f, cell, end) for end in (low, high)]
        if room or not (hard or ZERO in at_ends):
            yield ["ball"]
        if room > _AMPLE_ROOM:
            yield self._bisection(cell)
        if hard:
            yield from self._squares(f, cell)
            yield from self._sums(f, cell, wanted)
            yield from self._exponentials(f, cell)
            yield from self._conjugates_and_logarithms(f, cell, hard)
        yield from self._slopes_and_bends(f, cell, wanted, bool(hard))
        if len(cell) == 1 and self._can_flip(f, cell):
            yield ["flip"]
        if cut := self.cuts.exact(f, cell):
            yield ["split", *cut.written(cell)]
        elif wanted != ZERO and (len(cell) == 1 or _SOME_ROOM < room <= _AMPLE_ROOM):
            yield self._bisection(cell)

    def _bisection(self, cell: Cell) -> Step:
        widest = cell[0]
        if len(cell) == 2:
            widths = {span: span.high - span.low for span in cell if span.low and span.high}
            widest = max(widths, key=lambda span: float(value_at(widths[span], {})))
        return ["split", *middle(self, widest).written(cell)]

    def _squares(self, f: Quotient, cell: Cell) -> Iterator[Step]:
        atoms = self._below(f)
        if len(cell) == 1:  # Here a root is harmless, unless it is inside another function.
            atoms = {i for outer in atoms for i in self.atoms_of(self.atoms[outer].argument)}
        rooted = [self.atoms[i].argument for i in atoms if self.atoms[i].kind == "sqrt"]
        for position, span in enumerate(cell):
            if any(u.equals(self.symbol(span.variable)) for u in rooted):
                yield ["square", position]
                return

    def _below(self, f: Quotient) -> set[int]:
        """The atoms of f, at any depth."""
        inside = self.atoms_of(f)
        return set(inside).union(*(self._below(self.atoms[i].argument) for i in inside))

    def _can_flip(self, f: Quotient, cell: Cell) -> bool:
        _, low, high = cell[0]
        end = low or high
        if end is None or (low and high):
            return False
        atoms = [self.atoms[i] for i in self._below(f)]
        grows_fast = any(atom.kind == "exp" and atom.variables for atom in atoms)
        return not grows_fast and self.samples.signs(end, ()) == (POSITIVE if low else NEGATIVE)

    def _sums(self, f: Quotient, cell: Cell, wanted: Signs) -> Iterator[Step]:
        for atom in reversed(moving(f, cell[-1].variable)):
            parts = [self.of(part) for part in groups(f, [atom]).values()]
            if len(parts) > 1 and all(self.samples.signs(part, cell) == wanted for part in parts):
                yield ["sum", written(parts[0])]

    def _exponentials(self, f: Quotient, cell: Cell) -> Iterator[Step]:
        """For a sum of logarithms, and of the arguments of exponentials that are inside them."""
        x = cell[-1].variable
        inner = [self.atoms[i].argument for i in self._below(f) if self.atoms[i].kind == "exp"]
        logs = []
        for coefficient, powers in f.terms[0]:
            term = self.of(coefficient * self.monomial(powers))
            atom = self.lone_atom(self.monomial(powers))
            if atom and atom.kind == "log":
                logs += [abs(coefficient)] if x in atom.variables else []
            elif self.variables(term) and all((term / u).rational() is None for u in inner):
                return
        if logs and all((k / min(logs)).q == 1 and k <= 8 * min(logs) for k in logs):
            yield ["exp", written(self.of(min(logs)))]

    def _conjugates_and_logarithms(
        self, f: Quotient, cell: Cell, hard: list[int]
    ) -> Iterator[Step]:
        def degree_of_exponent(atom: int) -> int:
            kind, argument, _ = self.atoms[atom]
            return int(argument.numerator.total_degree()) if kind == "exp" else 0

        has_logs = any(self.atoms[i].kind in ("log", "erfc") for i in hard)
        for atom in sorted(hard, key=lambda i: (degree_of_exponent(i), i), reverse=True):
            parts = [self.of(part) for part in groups(f, [atom]).values()]
            if len(parts) != 2:
                continue
            if {self.samples.signs(part, cell) for part in parts} != {POSITIVE, NEGATIVE}:
                continue
            if self.atoms[atom].kind == "sqrt" and atom == max(hard):
                yield ["times", written(parts[0] - parts[1])]
            if self.atoms[atom].kind == "exp" and not has_logs:
                yield ["log", written(parts[0])]

    def _slopes_and_bends(
        self, f: Quotient, cell: Cell, wanted: Signs, is_hard: bool
    ) -> Iterator[Step]:
        """The two best that fit the samples, and either lower the score or start from a zero."""
        x, low, high = cell[-1]
        score = self._difficulty.score
        now = score(f, cell)
        options: list[tuple[Any, Step]] = []
        for q in divisors(f, x) if is_hard else [self.of(1)]:
            if len(sign := self.samples.signs(q, cell)) > 1:
                continue
            g, goal = f / q, times(wanted, sign)
            slope = self.derivative(g, x)
            anchors = {way: self._anchor(g, cell, way) for way in (-1, 1)}
            for way, anchor in anchors.items():
                if anchor and self.samples.signs(slope, cell) in (
                    times(goal, frozenset({-way})),
                    ZERO,
                ):
                    rank = score(slope, cell)
                    from_a_zero = anchor == ZERO != wanted and q.numerator.is_one()
                    if rank < now or from_a_zero or not moving(slope, x):
                        options.append(
                            ((rank, 0, len(slope.numerator)), ["slope", written(q), way])
                        )
            if is_hard and low and high and all(anchors.values()):
                curvature = self.derivative(slope, x)
                fits = self.samples.signs(curvature, cell) in (times(goal, NEGATIVE), ZERO)
                if fits and (rank := score(curvature, cell)) < now:
                    options.append(((rank, 1, len(curvature.numerator)), ["bend", written(q)]))
        yield from (step for _, step in sorted(options, key=lambda option: option[0])[:2])

    def _anchor(self, g: Quotient, cell: Cell, way: int) -> Signs | None:
        """The signs seen at an end, or None if g has no known limit there."""
        if end := cell[-1].high if way == 1 else cell[-1].low:
            return self.samples.signs_along(g, cell, end)
        try:
            require_decay(self, g, cell, way)
        except RefusedError:
            return None
        return ZERO
