"""Where to cut a cell: at an exact zero, along a curve of zeros, or else in the middle."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpz_mat

from wvjax.engine.prove.checker.algebra import Quotient, RefusedError
from wvjax.engine.prove.checker.calculus import ZERO, Cell, Span
from wvjax.engine.prove.checker.formulas import Evaluation
from wvjax.engine.prove.checker.signs import Checker
from wvjax.engine.prove.search.samples import Samples, constant_ends, value_at
from wvjax.engine.prove.search.shapes import Difficulty, divisors, factors, groups, moving, written

_DERIVATIVES = 4
_HALVINGS = 170


class Cut(NamedTuple):
    variable: int
    value: Quotient

    def written(self, cell: Cell) -> list[Any]:
        return [[span.variable for span in cell].index(self.variable), written(self.value)]


def middle(calculus: Checker, span: Span) -> Cut:
    """A short binary fraction near the middle of a range with constant ends."""
    low, high = constant_ends(span)
    unit = arb(1)
    if low is not None and high is not None:
        centre = (low + high) / 2
        unit = arb(2) ** (((high - low).log() / arb(2).log()).mid().floor() - 2)
    elif low is not None:
        centre = low + 1 + abs(low)
    else:
        centre = arb(0) if high is None else high - 1 - abs(high)
    return Cut(
        span.variable, calculus.of(((centre / unit + 0.5).mid().floor() * unit).mid().fmpq())
    )


class Cuts:
    def __init__(
        self, calculus: Checker, samples: Samples, difficulty: Difficulty, hints: Sequence[Any]
    ) -> None:
        self._calculus, self._samples, self._difficulty = calculus, samples, difficulty
        self._hints = hints

    def exact(self, f: Quotient, cell: Cell) -> Cut | None:
        """A cut where f is 0 or, in two variables, where one of its derivatives is."""
        cell = self._calculus.shadow(f, cell)
        if not cell:
            return None
        base, (variable, low, high) = cell[:-1], cell[-1]
        if base and (cut := self._turning_point(f, cell)):
            return cut
        for value in self._candidates(f, cell):
            gaps = [b - a for a, b in ((low, value), (value, high)) if a and b]
            if any(1 not in self._samples.signs(gap, base) for gap in gaps):
                continue
            # A curve that leaves the cell, or has a pole, first needs a cut of the other variable.
            watched = [*gaps, self._calculus.of(value.denominator)]
            mixed = [gap for gap in watched if len(self._samples.signs(gap, base)) > 1]
            if not mixed:
                return Cut(variable, value)
            if cut := self.exact(self._calculus.of(mixed[0].numerator), base):
                return cut
        return None

    def _turning_point(self, f: Quotient, cell: Cell) -> Cut | None:
        """If f is a quadratic in the last variable, where along the first its zeros appear."""
        x = cell[-1].variable
        if moving(f, x) != [x] or max(k for powers in groups(f, [x]) for _, k in powers) != 2:
            return None
        slope = self._calculus.derivative(self._calculus.of(f.numerator), x)
        curvature = self._calculus.derivative(slope, x)
        discriminant = slope * slope - self._calculus.of(2 * f.numerator) * curvature
        for g, exponent in factors(discriminant):
            if exponent % 2 and len(self._samples.signs(g, cell[:-1])) > 1:
                return self.exact(g, cell[:-1])
        return None

    def _candidates(self, f: Quotient, cell: Cell) -> Iterator[Quotient]:
        def tight(values: Any) -> Iterator[Quotient]:
            return (c for c in values if self._samples.signs_along(f, cell, c) == ZERO)

        of = self._calculus.of
        others = [self._calculus.symbol(span.variable) for span in cell[:-1]]
        mirrored = [c for x in others for c in (-x, of(1) - x)]
        yield from tight([of(0), *others, *self._hinted(cell[:-1]), *mirrored, of(1)])
        if others:
            # Twice a curve is the mirror image, across it, of a zero at 0.
            yield from tight(of(2) * curve for curve in self._curves(f, cell, _DERIVATIVES))
            yield from self._curves(f, cell, _DERIVATIVES)
            return
        if self._calculus.atoms_of(f) == [cell[0].variable] and f.numerator.total_degree() == 1:
            yield from self._curves(f, cell, 0)
        for root in self._roots(f, cell):
            recognised = self._recognise(root)
            yield from [recognised] if recognised else tight(self._curves(f, cell, 2))

    def _hinted(self, base: Cell) -> Iterator[Quotient]:
        variables = {span.variable: self._calculus.symbol(span.variable) for span in base}
        for nodes in self._hints:
            with contextlib.suppress(RefusedError):
                value = Evaluation(self._calculus, nodes, variables, base, {}).value(len(nodes) - 1)
                if isinstance(value, Quotient):
                    yield value

    def _roots(self, f: Quotient, cell: Cell) -> Iterator[arb]:
        """Zeros in one variable: f or its derivative changes sign at each."""
        x = cell[0].variable
        yield from self.crossings(f, cell)
        for turn in self.crossings(self._calculus.derivative(f, x), cell):
            value = value_at(f, {x: turn})
            if value is not None and abs(value) < 1e-40:
                yield turn

    def crossings(self, f: Quotient, cell: Cell) -> Iterator[arb]:
        """Where f changes sign between two samples of one variable, to some 50 digits."""
        x = cell[0].variable
        values = [(point[x], value_at(f, point)) for point in self._samples.points(cell)]
        seen = [(at, v > 0) for at, v in values if v is not None and not v.contains(0)]
        for (a, before), (b, after) in itertools.pairwise(seen):
            if before == after:
                continue
            for _ in range(_HALVINGS):
                root = ((a + b) / 2).mid()
                value = value_at(f, {x: root})
                if value is None or value.contains(0):
                    break
                a, b = (root, b) if (value > 0) == before else (a, root)
            if value is not None:
                yield root

    def _recognise(self, root: arb) -> Quotient | None:
        """A rational or quadratic number of small height that agrees with a root to 40 digits."""
        of = self._calculus.of
        for n in (2, 3):
            scaled: Any = [(root**i * 10**45).mid().floor().unique_fmpz() for i in range(n)]
            rows = [[*(int(i == j) for j in range(n)), scaled[i]] for i in range(n)]
            c = fmpz_mat(rows).lll().tolist()[0][:n]
            if max(map(abs, c)) > 10 ** (30 // n) or not c[-1]:
                continue
            exact = [of(k) for k in c]
            for value in [-exact[0] / exact[1]] if n == 2 else self._quadratic(exact, ()):
                if abs(value_at(value, {}) - root) < 1e-40:
                    return value
        return None

    def _quadratic(self, coefficients: Sequence[Quotient], base: Cell) -> list[Quotient]:
        """The solutions of a x² + b x + c = 0, given c, b and a."""
        of, (c, b, a) = self._calculus.of, coefficients
        try:
            root = self._calculus.sqrt(b * b - of(4) * a * c, base)
        except RefusedError:
            return []
        return [(sign * root - b) / (of(2) * a) for sign in (of(1), of(-1))]

    def _curves(self, f: Quotient, cell: Cell, depth: int) -> Iterator[Quotient]:
        """Where a factor of f, or of a simpler derivative, can be solved for the last variable."""
        calculus, x = self._calculus, cell[-1].variable
        for g, _ in factors(f):
            try:
                # A derivative's quadratic would bring in a root that is harder than f itself.
                solutions = self._solve(
                    g, cell, 2 if depth == _DERIVATIVES or len(cell) == 1 else 1
                )
            except RefusedError:
                continue
            yield from solutions
            if not solutions and depth and moving(g, x) and len(g.numerator) > 1:
                slopes = [calculus.derivative(g / q, x) for q in divisors(g, x)]
                simplest = min(slopes, key=lambda slope: self._difficulty.score(slope, cell))
                yield from self._curves(calculus.of(simplest.numerator), cell, depth - 1)

    def _solve(self, g: Quotient, cell: Cell, highest: int) -> list[Quotient]:
        """Solve g = 0 for the last variable, if undoing an exp, log or root leaves it simple."""
        calculus, x = self._calculus, cell[-1].variable
        atoms = moving(g, x)
        kinds = {calculus.atoms[i].kind for i in atoms}
        parts = groups(g, atoms)
        coefficients = {m: calculus.of(p / calculus.monomial(m)) for m, p in parts.items()}
        if atoms == [x]:
            c = [coefficients.get(((x, k),) if k else (), calculus.of(0)) for k in range(3)]
            degree = max(k for powers in parts for _, k in powers)
            if degree == 1:
                return [-c[0] / c[1]]
            return self._quadratic(c, cell[:-1]) if degree <= highest else []
        if kinds == {"exp"} and len(parts) == 2:
            a, b = map(calculus.of, parts.values())
            undone = calculus.log(-a / b, cell)
        elif kinds == {"sqrt"} and len(parts) == 2:
            a, b = map(calculus.of, parts.values())
            undone = a * a - b * b
        elif kinds == {"log"} and all(sum(k for _, k in powers) <= 1 for powers in parts):
            scale = coefficients[((atoms[0], 1),)]
            ratios = [(coefficients[((i, 1),)] / scale).rational() for i in atoms]
            if any(ratio is None or ratio.q != 1 for ratio in ratios):
                return []
            constant = coefficients.get((), calculus.of(0)) / scale
            undone = calculus.exp(g / scale - constant) - calculus.exp(-constant)
        else:
            return []
        undone = calculus.of(undone.numerator)
        return self._solve(undone, cell, highest) if moving(undone, x) == [x] else []
