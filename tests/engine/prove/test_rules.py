"""Random functions, cells and advice: every set of signs must hold the signs seen at points."""

import collections
import importlib
import math
import random
import shutil
import sys
import types
from pathlib import Path

import pytest
from flint import arb, fmpq

from tests.engine.prove.proof_tools import values_of
from wvjax.engine.prove import checker
from wvjax.engine.prove.checker.rules import RULES
from wvjax.engine.prove.search.shapes import written

NUMBERS = ["-2", "-1", "-1/2", "0", "1/2", "1", "2", "3"]
# Each trial aims at one rule, or at the limit that `slope` takes at an infinite end.
AIMS = [*RULES, "ball", *["-∞", "+∞"] * 2]
ROUNDS = 100 * len(AIMS)


class UnsoundError(AssertionError):
    pass


def ball_of(f, point):
    def of_atom(index):
        kind, argument, _ = f.algebra.atoms[index]
        if kind == "variable":
            return point[index]
        return arb.pi() if kind == "pi" else getattr(ball_of(argument, point), kind)()

    above, below = (
        sum((c * math.prod(of_atom(i) ** k for i, k in powers) for c, powers in terms), arb(0))
        for terms in f.terms
    )
    return above / below


class Trial:
    """One random function on one random cell."""

    def __init__(self, parts, seed, counts):
        self.parts, self.rng, self.counts = parts, random.Random(seed), counts
        self.aim, self.size = AIMS[seed % len(AIMS)], self.rng.choice([1, 1, 1, 2])
        self.nodes, self.depth, self.is_built = [], 0, False
        self.checker = parts.signs.Checker(self.size, math.inf, {})
        self.checker.answer = self.answer

    def node(self, *node):
        self.nodes.append(list(node))
        return len(self.nodes) - 1

    def number(self):
        return self.node("number", self.rng.choice(NUMBERS))

    def tree(self, depth):
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            variable = rng.randrange(self.size)
            return self.node("variable", variable) if rng.random() < 0.65 else self.number()
        if rng.random() < 0.6:
            operation = rng.choice(["add", "add", "sub", "mul", "mul", "div"])
            return self.node(operation, self.tree(depth - 1), self.tree(depth - 1))
        return self.node(rng.choice(["exp", "log", "sqrt", "erfc", "tanh"]), self.tree(depth - 1))

    def function(self):
        """A random tree, or one of a form on which the rule in question can say something."""
        rng, node, x = self.rng, self.node, self.node("variable", self.size - 1)

        def scaled(place):
            return node("mul", node("number", rng.choice(["-2", "-1", "1/2", "1"])), place)

        def power(base, k):
            return node("pow", base, node("number", str(k)))

        if self.aim in ("-∞", "+∞"):
            # Most of these vanish at that end.
            outward = x if (self.aim == "+∞") == (rng.random() < 0.8) else node("neg", x)
            exponent = rng.choice([outward, power(x, 2)])
            bell = node("exp", node("neg", exponent) if rng.random() < 0.8 else exponent)
            return node("add", scaled(node("erfc", outward)), scaled(bell))
        if self.aim in ("ball", "bend") and rng.random() < 0.7:
            # Around 0, all that x⁸ has of a Taylor series is its remainder.
            bump = power(x, 8) if self.aim == "ball" else power(node("add", x, self.number()), 2)
            return node("sub", bump, node("number", rng.choice(["1/3", "1/3", "13", "300"])))
        if self.aim == "times":
            return node("add", scaled(self.tree(0)), node("sqrt", node("exp", scaled(x))))
        if self.aim == "log":
            return node("add", scaled(self.tree(0)), scaled(node("exp", scaled(x))))
        if self.aim == "split" and rng.random() < 0.5:
            return node("sub", node("exp", x), node("add", x, node("number", "1")))
        if self.aim == "sum" and rng.random() < 0.3:
            return node("sub", node("div", self.number(), self.tree(1)), node("erfc", x))
        if self.aim in ("flip", "square") and rng.random() < 0.7:
            inner = rng.choice([x, node("sqrt", node("div", node("number", "1"), x))])
            return node("add", self.number(), scaled(inner))
        return node("add", self.tree(2), self.tree(1))

    def cell(self):
        rng, spans = self.rng, []
        for variable in range(self.size):
            first = 3 if self.aim in ("flip", "square") and rng.random() < 0.7 else 0
            places = sorted(rng.sample(range(first, len(NUMBERS)), 2))
            ends = [self.checker.of(fmpq(NUMBERS[i])) for i in places]
            if self.aim in ("ball", "bend") and rng.random() < 0.5:
                ends = [self.checker.of(-2), self.checker.of(2)]
            if variable and rng.random() < 0.3:
                ends[rng.randrange(2)] = self.checker.symbol(0)
            low, high = (None if rng.random() < 0.15 else end for end in ends)
            if variable == self.size - 1 and self.aim == "-∞":
                low = None
            if variable == self.size - 1 and self.aim in ("+∞", "flip"):
                low, high = (
                    (None, -ends[0]) if self.aim == "flip" and rng.random() < 0.3 else (low, None)
                )
            self.checker.require_order(low, high, tuple(spans))
            spans.append(self.parts.calculus.Span(variable, low, high))
        return tuple(spans)

    def points(self, cell):
        for share in (0.5, 0.25, 0.75, 1e-3, 1 - 1e-3, 0.03, 0.97, self.rng.random()):
            point = {}
            for variable, *ends in cell:
                low, high = (end and ball_of(end, point) for end in ends)
                u = arb(share if variable == cell[-1].variable else self.rng.random())
                if low is not None:
                    point[variable] = low + (u / (1 - u) if high is None else (high - low) * u)
                else:
                    point[variable] = 1 / (1 - u) - 1 / u if high is None else high - (1 - u) / u
            yield point

    def step(self, name, f, cell):
        """A step of this kind, with arguments at random."""
        rng, of = self.rng, self.checker.of
        terms, one = written(f)[0], [["1", []]]
        part = [rng.sample(terms, rng.randint(1, max(1, len(terms) - 1))), one]
        constant = of(fmpq(rng.choice(NUMBERS)))
        line = written(self.checker.symbol(cell[-1].variable) + constant)
        q = rng.choice([written(of(1)), written(of(-1)), written(of(-1)), part, line])
        cut = written(rng.choice([constant, constant, of(0), self.checker.symbol(0)]))
        conjugate = written(f - of(2) * self.checker.read(part))
        position = rng.randrange(len(cell))
        return {
            "square": ["square", position],
            "split": ["split", position, cut],
            "sum": ["sum", part],
            "log": ["log", part],
            "times": ["times", conjugate],
            "exp": ["exp", q],
            "bend": ["bend", q],
            "slope": ["slope", q, rng.choice([-1, 1])],
            "-∞": ["slope", q, -1],
            "+∞": ["slope", q, 1],
        }.get(name, [name])

    def answer(self, key, f, cell):
        """Audit each step that says anything. Inner questions get the likeliest rules."""
        unit, everything = written(self.checker.of(1)), self.parts.calculus.ANY
        is_aimed = self.is_built and not self.depth
        if is_aimed:
            steps = [self.step(self.aim, f, cell) for _ in range(3)]
        else:
            steps = [["slope", unit, -1], ["slope", unit, 1], ["ball"], self.step("sum", f, cell)]
        for step in steps if self.depth < 4 else []:
            self.depth += 1
            try:
                signs = self.parts.rules.take_step(self.checker, step, f, cell)
            except self.parts.algebra.RefusedError:
                continue
            finally:
                self.depth -= 1
            if signs != everything:
                self.counts[self.aim] += is_aimed
                self.audit(step, f, cell, signs)
                return signs
        return everything

    def audit(self, step, f, cell, signs):
        points = list(self.points(cell))
        if step[0] == "split" and len(cell) == 1:
            points.append({cell[0].variable: ball_of(self.checker.read(step[2]), {})})
        for point in points:
            value = ball_of(f, point)
            for sign, seen in ((1, value > 0), (-1, value < 0), (0, value.is_zero())):
                if seen and sign not in signs:
                    raise UnsoundError(step, f, cell, signs, point)

    def run(self):
        root, cell = self.function(), self.cell()
        variables = {i: self.checker.symbol(i) for i in range(self.size)}
        f = self.parts.formulas.Evaluation(self.checker, self.nodes, variables, cell, {}).value(
            root
        )
        if isinstance(f, float):
            return
        self.counts["functions"] += 1
        for point in self.points(cell):
            plain, normal = values_of(self.nodes, point)[root], ball_of(f, point)
            if plain.is_finite() and not plain.overlaps(normal):
                raise UnsoundError("the normal form differs", self.nodes, point)
        poles = self.checker.of(f.denominator)
        if {
            ball_of(poles, point) > 0
            for point in self.points(cell)
            if not ball_of(poles, point).contains(0)
        } == {True, False}:
            raise UnsoundError("a pole was let in", self.nodes, cell)
        self.is_built = True
        self.checker.signs(f, cell)


def fuzz(package, seeds):
    names = ("algebra", "balls", "calculus", "formulas", "rules", "signs")
    parts = types.SimpleNamespace(**{n: importlib.import_module(f"{package}.{n}") for n in names})
    counts = collections.Counter()
    with parts.balls.working_precision():
        for seed in seeds:
            try:
                Trial(parts, seed, counts).run()
            except parts.algebra.RefusedError:
                continue
            except UnsoundError as error:
                raise UnsoundError(seed, *error.args) from None
    return counts


@pytest.mark.parametrize("aim", dict.fromkeys(AIMS))
def test_a_rule_never_gives_a_wrong_sign(aim):
    informative = 0
    for seed in range(AIMS.index(aim), ROUNDS, len(AIMS)):
        informative += fuzz(checker.__name__, [seed])[aim]
        if informative >= 5:
            return
    pytest.fail(f"the rule said something only {informative} times")


# A file, a right line and a wrong one; and a seed from which to start, to save time.
MISTAKES = {
    "slope": ("rules", "frozenset({-way})", "frozenset({way})", 1),
    "bend": ("rules", "times(NEGATIVE, curvature)", "curvature", 366),
    "sum": (
        "rules",
        "plus(calculus.signs(q, cell), calculus.signs(f - q, cell))",
        "calculus.signs(q, cell)",
        2,
    ),
    "times": ("rules", "frozenset({calculus.strict_sign(q, cell)})", "POSITIVE", 167),
    "log": ("rules", "signs(-calculus.log(", "signs(calculus.log(", 48),
    "exp": ("rules", "calculus.exp(g) - calculus.of(1)", "calculus.exp(g)", 4),
    "face": ("rules", "halves | _signs_on_face(calculus, f, cell, position, cut)", "halves", 22),
    "flip": ("rules", "Span(x, zero, one / low)", "Span(x, zero, one / low / calculus.of(4))", 38),
    "square": ("rules", "calculus.symbol(y) ** 2", "calculus.symbol(y)", 69),
    "divisor": (
        "rules",
        "sign = calculus.strict_sign(q, cell)",
        "sign = max(calculus.signs(q, cell))",
        19,
    ),
    "any limit": ("rules", "    require_decay(calculus, g, cell, way)\n", "", 2),
    "growth": ("rules", "cell, way) == -1", "cell, way) != 0", 43),
    "erfc at −∞": ("rules", "argument, cell, way) == 1", "argument, cell, way) != 0", 147),
    "remainder": ("balls", "over_whole[_ORDER]", "arb(0)", 15),
    "root": ("calculus", "(exponent // 2)", "int(exponent / 2)", 9),
    "pole": ("calculus", "self.strict_sign(below, cell)", "pass", 1),
    "derivative": ("calculus", "self.of(-2)", "self.of(2)", 27),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_planted_mistake_is_caught(name, tmp_path, monkeypatch):
    module, right, wrong, first_seed = MISTAKES[name]
    package = f"mistaken_{list(MISTAKES).index(name)}"
    shutil.copytree(Path(checker.__file__).parent, tmp_path / package)
    path = tmp_path / package / f"{module}.py"
    source = path.read_text("utf-8")
    assert source.count(right) == 1
    path.write_text(source.replace(right, wrong), "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(UnsoundError):
            fuzz(package, range(first_seed, first_seed + ROUNDS))
    finally:
        for loaded in [key for key in sys.modules if key.split(".")[0] == package]:
            del sys.modules[loaded]
