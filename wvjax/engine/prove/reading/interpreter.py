"""Walk a jaxpr, and write down what it computes as formulas over the real numbers."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn

from wvjax.engine.jaxprs import layout
from wvjax.engine.jaxprs.compiling import equations_in
from wvjax.engine.jaxprs.kinds import REAL, TRUTH, WHOLE, kind_of
from wvjax.engine.jaxprs.rules import SHARED, Rules, product
from wvjax.engine.jaxprs.walk import UndecidableError, Walk, failures_as_doubts
from wvjax.engine.prove.reading.constants import SLOPE_OF_ERF, read_float
from wvjax.engine.prove.reading.terms import TOO_LONG, Term, Terms
from wvjax.numerics.switch import TRUSTED_CALL

_MOST_ENTRIES = 100_000
_RULES = Rules(SHARED, dot_general=product)
# Where the inputs that are indices begin.
_INDICES = {"dynamic_slice": 1, "dynamic_update_slice": 2}


def _comparisons(t: Terms) -> dict[str, Callable[..., Term]]:
    return {
        "lt": lambda a, b: t("less", a, b),
        "gt": lambda a, b: t("less", b, a),
        "le": lambda a, b: t("at_most", a, b),
        "ge": lambda a, b: t("at_most", b, a),
        "eq": lambda a, b: t("equal", a, b),
        "ne": lambda a, b: t("not", t("equal", a, b)),
    }


def _arithmetic(t: Terms) -> dict[str, Callable[..., Term]]:
    """The operations that mean the same on reals and on integers."""

    def minimum(a: Term, b: Term) -> Term:
        return t("where", t("less", a, b), a, b)

    def maximum(a: Term, b: Term) -> Term:
        return t("where", t("less", a, b), b, a)

    return {
        **{name: _plain(t, name) for name in ("add", "sub", "mul", "neg")},
        "add_any": _plain(t, "add"),
        "square": lambda a: t("pow", a, 2),
        "min": minimum,
        "max": maximum,
        "clamp": lambda low, a, high: minimum(maximum(a, low), high),
        "abs": lambda a: t("where", t("less", a, 0), t("neg", a), a),
        "sign": lambda a: t("where", t("less", a, 0), -1, t("where", t("less", 0, a), 1, a)),
    }


def _real_functions(t: Terms) -> dict[str, Callable[..., Term]]:
    def cube_root(a: Term) -> Term:
        below, above = (t("pow", x, Fraction(1, 3)) for x in (t("neg", a), a))
        return t("where", t("less", a, 0), t("neg", below), above)

    def log_of_sum_with_root(a: Term, shift: int) -> Term:
        return t("log", t("add", a, t("sqrt", t("add", t("pow", a, 2), shift))))

    inf = t.leaf("inf")
    plain = ("div", "pow", "exp", "log", "sqrt", "erfc", "cosh", "sinh", "tanh")
    return {
        **{name: _plain(t, name) for name in plain},
        "log1p": lambda a: t("log", t("add", 1, a)),
        "expm1": lambda a: t("sub", t("exp", a), 1),
        "exp2": lambda a: t("pow", 2, a),
        "rsqrt": lambda a: t("div", 1, t("sqrt", a)),
        "cbrt": cube_root,
        "erf": lambda a: t("sub", 1, t("erfc", a)),
        "logistic": lambda a: t("div", 1, t("add", 1, t("exp", t("neg", a)))),
        "atanh": lambda a: t(
            "div", t("sub", t("log", t("add", 1, a)), t("log", t("sub", 1, a))), 2
        ),
        "asinh": lambda a: log_of_sum_with_root(a, 1),
        "acosh": lambda a: log_of_sum_with_root(a, -1),
        "is_finite": lambda a: t("and", t("less", t("neg", inf), a), t("less", a, inf)),
    }


def _logic(t: Terms) -> dict[str, Callable[..., Term]]:
    def differ(a: Term, b: Term) -> Term:
        return _choose_truth(t, a, t("not", b), b)

    return {
        **{name: _plain(t, name) for name in ("and", "or", "not")},
        **dict.fromkeys(("xor", "ne"), differ),
        "eq": lambda a, b: t("not", differ(a, b)),
    }


def _plain(t: Terms, name: str) -> Callable[..., Term]:
    return lambda *operands: t(name, *operands)


def _choose_truth(t: Terms, condition: Term, chosen: Term, other: Term) -> Term:
    return t("or", t("and", condition, chosen), t("and", t("not", condition), other))


class FormulaWalk(Walk):
    """Arrays are NumPy arrays of terms. An integer is a constant, or a choice among constants."""

    def __init__(self, terms: Terms, jaxpr: Any) -> None:
        self.terms, self._jaxpr, self._entries = terms, jaxpr, 0
        equations = list(equations_in(jaxpr.jaxpr))
        self.has_derivative = any("jvp(" in str(e.source_info.name_stack) for e in equations)
        has_erf = any(e.primitive.name in ("erf", "erfc") for e in equations)
        self._named = SLOPE_OF_ERF if has_erf and self.has_derivative else {}
        whole = _comparisons(terms) | _arithmetic(terms)
        self._tables = {REAL: whole | _real_functions(terms), WHOLE: whole, TRUTH: _logic(terms)}

    def outputs(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            with np.errstate(all="ignore"), failures_as_doubts("exact"):
                return self.run(self._jaxpr, inputs)
        except RecursionError:
            raise UndecidableError(TOO_LONG) from None

    def constant(self, value: np.ndarray) -> Any:
        self._count(value.size)
        read: Any = {
            REAL: lambda x: read_float(self.terms, float(x), self._named),
            WHOLE: lambda x: self.terms.number(int(x)),
            TRUTH: self.terms.truth,
        }[_kind(value.dtype)]
        return np.asarray(np.frompyfunc(read, 1, 1)(value), object)

    def call(self, equation: JaxprEqn, jaxpr: Any, inputs: list[Any]) -> Sequence[Any]:
        if equation.params.get("name") == TRUSTED_CALL:
            raise UndecidableError("it holds a numerical bracket, which is no closed form")
        return self.run(jaxpr, inputs)

    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        name = equation.primitive.name
        avals: list[Any] = [out.aval for out in equation.outvars]
        for aval in avals:
            _kind(aval.dtype)
            self._count(math.prod(aval.shape))
        if name in layout.RULES:
            first = _INDICES.get(name, len(inputs))
            operands = [*inputs[:first], *map(_indices, inputs[first:])]
            outputs = layout.RULES[name](*operands, **equation.params)
        elif name == "gather" or (name.startswith("scatter") and name in _RULES):
            outputs = _RULES[name](self, equation, inputs[0], _indices(inputs[1]), *inputs[2:])
        elif name in _RULES:
            outputs = _RULES[name](self, equation, *inputs)
        else:
            outputs = self.combiner(equation, name, len(inputs))(*inputs)
        if not equation.primitive.multiple_results:
            outputs = [outputs]
        return [
            np.broadcast_to(np.asarray(output, object), aval.shape)
            for output, aval in zip(outputs, avals, strict=True)
        ]

    def combiner(self, equation: JaxprEqn, name: str, arity: int = 2) -> Any:
        operand: Any = equation.invars[0].aval
        result: Any = equation.outvars[0].aval
        table = self._tables[_kind(operand.dtype)]
        if name not in table:
            of = {REAL: "", WHOLE: " of integers", TRUTH: " of truths"}[_kind(operand.dtype)]
            raise UndecidableError(f"the operation {name}{of} is not supported in proofs")
        return self.each(table[name], arity, result.dtype)

    def each(self, function: Callable[..., Term], arity: int, dtype: Any) -> Any:
        """`function` as a ufunc whose results are of this type."""
        if _kind(dtype) != WHOLE:
            return np.frompyfunc(function, arity, 1)
        return np.frompyfunc(lambda *xs: self._whole(function, xs, dtype), arity, 1)

    def _whole(self, function: Callable[..., Term], operands: Sequence[Term], dtype: Any) -> Term:
        """Compute on each choice of constants by itself, to see that none wraps round."""
        self._count(1)
        for k, operand in enumerate(operands):
            if operand.operation == "where":
                condition, *branches = operand.operands
                choices = ((*operands[:k], x, *operands[k + 1 :]) for x in branches)
                chosen, other = (self._whole(function, x, dtype) for x in choices)
                return self.terms("where", condition, chosen, other)
        result = function(*operands)
        if result.operation == "where":
            return self._whole(lambda x: x, [result], dtype)
        info, value = np.iinfo(dtype), result.value
        if value is None or value.denominator != 1 or not info.min <= value <= info.max:
            raise UndecidableError(f"an integer of type {dtype} may wrap round")
        return result

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > _MOST_ENTRIES:
            raise UndecidableError(TOO_LONG)


def _kind(dtype: Any) -> str:
    kind = kind_of(dtype)
    if kind == REAL and dtype != np.float64:
        raise UndecidableError(f"it rounds to {dtype}, and a proof is about real numbers")
    return kind


def _indices(array: np.ndarray) -> np.ndarray:
    if any(term.value is None for term in array.flat):
        raise UndecidableError("an index depends on a variable")
    return np.array([int(term.value) for term in array.flat], np.int64).reshape(array.shape)


@_RULES.register("convert_element_type")
def _convert(walk: FormulaWalk, equation: Any, x: np.ndarray) -> Any:
    t, dtype = walk.terms, equation.outvars[0].aval.dtype
    old, new = _kind(equation.invars[0].aval.dtype), _kind(dtype)
    if (old, new) == (REAL, WHOLE):
        raise UndecidableError("rounding to an integer is not supported in proofs")
    if old == TRUTH != new:
        return walk.each(lambda a: t("where", a, 1, 0), 1, dtype)(x)
    if new == TRUTH != old:
        return walk.each(lambda a: t("not", t("equal", a, 0)), 1, dtype)(x)
    return walk.each(lambda a: a, 1, dtype)(x)


@_RULES.register("integer_pow")
def _integer_pow(walk: FormulaWalk, equation: Any, x: np.ndarray) -> Any:
    power, dtype = equation.params["y"], equation.outvars[0].aval.dtype
    return walk.each(lambda a: walk.terms("pow", a, power), 1, dtype)(x)


def _select(walk: FormulaWalk, which: Any, index: Any, options: Sequence[Any], dtype: Any) -> Any:
    """The option at an index, which has been clamped into range if it is not a truth."""
    t = walk.terms

    def choose(index: Term, *options: Term) -> Term:
        result = options[0]
        for k, option in enumerate(options[1:], 1):
            reached = index if _kind(which.aval.dtype) == TRUTH else t("at_most", k, index)
            if _kind(dtype) == TRUTH:
                result = _choose_truth(t, reached, option, result)
            else:
                result = t("where", reached, option, result)
        return result

    return np.frompyfunc(choose, 1 + len(options), 1)(index, *options)


@_RULES.register("select_n")
def _select_n(walk: FormulaWalk, equation: Any, index: np.ndarray, *options: np.ndarray) -> Any:
    if _kind(equation.invars[0].aval.dtype) != TRUTH:
        raise UndecidableError("select_n by an integer is not supported in proofs")
    return _select(walk, equation.invars[0], index, options, equation.outvars[0].aval.dtype)


@_RULES.register("cond")
def _cond(walk: FormulaWalk, equation: Any, index: np.ndarray, *inputs: np.ndarray) -> Any:
    branches = [walk.run(branch, inputs) for branch in equation.params["branches"]]
    return [
        _select(walk, equation.invars[0], index, options, out.aval.dtype)
        for out, *options in zip(equation.outvars, *branches, strict=True)
    ]


@_RULES.register("scan")
def _scan(walk: FormulaWalk, equation: Any, *inputs: np.ndarray) -> Any:
    carry, stacked = walk.scan(equation, list(inputs))
    return [*carry, *map(np.stack, stacked)]


@_RULES.register("iota")
def _iota(walk: FormulaWalk, equation: Any) -> Any:
    aval = equation.outvars[0].aval
    return walk.constant(np.indices(aval.shape, aval.dtype)[equation.params["dimension"]])


@_RULES.register("gather")
def _gather(walk: FormulaWalk, equation: Any, x: np.ndarray, indices: np.ndarray) -> Any:
    return layout.gather(equation, x, indices, walk.constant(layout.fill_of(equation)))
