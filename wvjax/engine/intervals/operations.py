"""JAX's elementwise primitives, written in the few operations that have kernels."""

import functools
import math
from collections.abc import Callable

from wvjax.engine.intervals.graph import Graph, Node


class Operations:
    """`real`, `whole` and `truth` map a primitive's name to a function of nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._make = make = graph.make
        self._zero, self._half, self._one = map(graph.constant, (0, 0.5, 1))
        log_2 = graph.uncertain(math.nextafter(math.log(2), 0), math.nextafter(math.log(2), 1))

        def kernel(name: str) -> Callable[..., Node]:
            return functools.partial(make, name)

        neg, add, mul, exp, log = map(kernel, ("negate", "add", "multiply", "exp", "log"))
        expm1, log1p, sqrt = map(kernel, ("expm1", "log1p", "sqrt"))
        one, half, less, opposite = self._one, self._half, kernel("less"), kernel("opposite")
        subtract, divide = self.subtract, self._divide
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
            "eq": self.equal,
            "ne": lambda a, b: opposite(self.equal(a, b)),
        }
        self.real: dict[str, Callable[..., Node]] = self.whole | {
            **{name: kernel(name) for name in ("exp", "expm1", "log", "log1p", "sqrt", "floor")},
            **{name: kernel(name) for name in ("tanh", "atan", "erf", "sin", "cos")},
            "add_any": add,
            "div": divide,
            "fmuladd": lambda a, b, c: add(mul(a, b), c),
            "polynomial": lambda x, *rising: functools.reduce(
                lambda total, coefficient: add(mul(total, x), coefficient), rising[::-1]
            ),
            "pow": self._power,
            "ceil": self._ceil,
            "exp2": lambda x: exp(mul(x, log_2)),
            "log2": lambda x: divide(log(x), log_2),
            "rsqrt": lambda x: divide(one, sqrt(x)),
            "logistic": lambda x: divide(one, add(one, exp(neg(x)))),
            "sinh": lambda x: mul(half, subtract(expm1(x), expm1(neg(x)))),
            "cosh": lambda x: mul(half, add(exp(x), exp(neg(x)))),
            "atanh": lambda x: mul(half, subtract(log1p(x), log1p(neg(x)))),
            "tan": lambda x: divide(make("sin", x), make("cos", x)),
            "erfc": lambda x: subtract(one, make("erf", x)),
            "one_minus_square": lambda x: subtract(one, make("square", x)),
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
            "eq": self.equal,
            "ne": self.whole["ne"],
            "xor": self.whole["ne"],
        }

    def subtract(self, a: Node, b: Node) -> Node:
        return self._make("add", a, self._make("negate", b))

    def equal(self, a: Node, b: Node) -> Node:
        return self._make(
            "opposite", self._either(self._make("less", a, b), self._make("less", b, a))
        )

    def integer_power(self, x: Node, exponent: int) -> Node:
        if exponent < 0:
            return self._make("reciprocal", self.integer_power(x, -exponent))
        if exponent <= 1:
            return x if exponent else self._one
        square = self._make("square", self.integer_power(x, exponent // 2))
        return self._make("multiply", square, x) if exponent % 2 else square

    def truncate(self, x: Node) -> Node:
        negative = self._make("less", x, self._zero)
        return self._graph.select(negative, self._ceil(x), self._make("floor", x))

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
        return self._make("multiply", a, self._make("reciprocal", b))

    def _power(self, x: Node, y: Node) -> Node:
        if y.value is not None and y.value.is_integer() and abs(y.value) < 2**62:
            return self.integer_power(x, int(y.value))
        return self._make("exp", self._make("multiply", y, self._make("log", x)))
