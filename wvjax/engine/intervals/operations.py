"""JAX's elementwise primitives, written in the few operations that have kernels."""

import functools
import math
from collections.abc import Callable

from wvjax.engine.intervals.assumptions import in_branch
from wvjax.engine.intervals.graph import Graph
from wvjax.engine.intervals.nodes import Node

_OWN_KERNELS = "exp expm1 log log1p sqrt floor tanh atan erf erfc lgamma sin cos"


class Operations:
    """`real`, `whole` and `truth` map a primitive's name to a function of nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._make = make = graph.make
        self._signed: set[Node] = set()  # Choices between 1 and −1, and their multiples.
        self._zero, self._half, self._one = map(graph.constant, (0, 0.5, 1))
        log_2 = graph.uncertain(math.nextafter(math.log(2), 0), math.nextafter(math.log(2), 1))

        def kernel(name: str) -> Callable[..., Node]:
            return functools.partial(make, name)

        neg, add, exp, expm1, log1p = map(kernel, ("negate", "add", "exp", "expm1", "log1p"))
        less, unequal, opposite = map(kernel, ("less", "unequal", "opposite"))
        one, half = self._one, self._half
        subtract, mul, divide = graph.subtract, self._multiply, self._divide
        self.whole: dict[str, Callable[..., Node]] = {
            "neg": neg,
            "add": add,
            "sub": subtract,
            "mul": mul,
            "abs": kernel("absolute"),
            "square": kernel("square"),
            "max": kernel("maximum"),
            "min": self._minimum,
            "clamp": lambda lo, x, hi: self._minimum(make("maximum", x, lo), hi),
            "sign": lambda x: subtract(less(self._zero, x), less(x, self._zero)),
            "lt": less,
            "gt": lambda a, b: less(b, a),
            "le": lambda a, b: opposite(less(b, a)),
            "ge": lambda a, b: opposite(less(a, b)),
            "eq": lambda a, b: opposite(unequal(a, b)),
            "ne": unequal,
        }
        self.real: dict[str, Callable[..., Node]] = self.whole | {
            **{name: kernel(name) for name in _OWN_KERNELS.split()},
            "add_any": add,
            "div": divide,
            "rem": self._remainder,
            "pow": self._power,
            "ceil": self._ceil,
            "exp2": lambda x: exp(mul(x, log_2)),
            "rsqrt": lambda x: divide(one, make("sqrt", x)),
            "logistic": lambda x: divide(one, add(one, exp(neg(x)))),
            "sinh": lambda x: mul(half, subtract(expm1(x), expm1(neg(x)))),
            "cosh": lambda x: mul(half, add(exp(x), exp(neg(x)))),
            "atanh": lambda x: mul(half, subtract(log1p(x), log1p(neg(x)))),
            "tan": lambda x: divide(make("sin", x), make("cos", x)),
            "regularized_incomplete_beta": kernel("incomplete_beta"),
            "is_finite": lambda x: less(make("absolute", x), graph.constant(math.inf)),
            "enclosed": lambda _, lower, upper: make(
                "between", lower, upper, graph.uncertain(0, 1)
            ),
        }
        self.truth: dict[str, Callable[..., Node]] = {
            "and": kernel("both"),
            "min": kernel("both"),
            "or": self._either,
            "max": self._either,
            "not": opposite,
            "eq": self.whole["eq"],
            "ne": unequal,
            "xor": unequal,
        }

    def select(self, condition: Node, yes: Node, no: Node) -> Node:
        if condition.operation != "constant":
            yes = in_branch(self._graph, yes, condition, True)
            no = in_branch(self._graph, no, condition, False)
        chosen = self._make("select", condition, yes, no)
        if chosen.operation == "select" and {yes.value, no.value} == {1, -1}:
            self._signed.add(chosen)
        return chosen

    def truncate(self, x: Node) -> Node:
        if self._is_whole(x):
            return x
        negative = self._make("less", x, self._zero)
        return self.select(negative, self._ceil(x), self._make("floor", x))

    def nearest(self, x: Node) -> Node:
        """The nearest integer, which at a half may be either."""
        if self._is_whole(x):
            return x
        down = self._ceil(self._graph.subtract(x, self._half))
        up = self._make("floor", self._make("add", x, self._half))
        return self._make("between", down, up, self._graph.uncertain(0, 1))

    def sorted(self, rows: list[list[Node]]) -> list[list[Node]]:
        """The rows in the order of their first entries. Only neighbours swap, so it is stable."""
        rows = list(rows)
        for sweep in range(len(rows)):
            for i in range(sweep % 2, len(rows) - 1, 2):
                (a, *first), (b, *second) = rows[i : i + 2]
                swap = functools.partial(self._make, "select", self._make("less", b, a))
                rows[i] = [self._minimum(a, b), *map(swap, second, first)]
                rows[i + 1] = [self._make("maximum", a, b), *map(swap, first, second)]
        return rows

    def _is_whole(self, x: Node) -> bool:
        total = self._graph.sum_of(x)
        return total.constant.denominator == 1 and all(
            weight.denominator == 1 and self._graph.is_whole(term) for term, weight in total.terms
        )

    def _multiply(self, a: Node, b: Node) -> Node:
        if (a in self._signed) == (b in self._signed):
            return self._make("multiply", a, b)
        # Multiplying inside each branch of a chosen sign shows that (p − ½) logit p ≥ 0.
        signed, factor = (a, b) if a in self._signed else (b, a)
        if factor.value in (1, -1):
            return self._make("multiply", a, b)
        condition, *branches = signed.inputs
        product = self.select(condition, *(self._multiply(x, factor) for x in branches))
        if product.operation == "select":
            self._signed.add(product)
        return product

    def _ceil(self, x: Node) -> Node:
        return self._make("negate", self._make("floor", self._make("negate", x)))

    def _either(self, a: Node, b: Node) -> Node:
        neither = self._make("both", self._make("opposite", a), self._make("opposite", b))
        return self._make("opposite", neither)

    def _minimum(self, a: Node, b: Node) -> Node:
        return self._make(
            "negate", self._make("maximum", *(self._make("negate", x) for x in (a, b)))
        )

    def _divide(self, a: Node, b: Node) -> Node:
        product = self._multiply(a, self._make("reciprocal", b))
        return product if a.value == 1 else self._make("quotient", product, a, b)

    def _remainder(self, a: Node, b: Node) -> Node:
        return self._graph.subtract(a, self._multiply(b, self.truncate(self._divide(a, b))))

    def _power(self, x: Node, y: Node) -> Node:
        if y.value is not None and y.value.is_integer() and abs(y.value) < 2**62:
            return self._graph.power(x, int(y.value))
        if y.value == 0.5 and x.facts.finite:
            return self._make("sqrt", x)
        return self._make("exp", self._multiply(y, self._make("log", x)))
