"""Primitives that compute, on arrays of balls, of integers, and of three-valued truths."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb

from wvjax.engine.balls import scalars, special
from wvjax.engine.balls.scalars import FALSE, MAYBE, TRUE
from wvjax.engine.jaxprs.kinds import REAL, TRUTH, WHOLE, kind_of
from wvjax.engine.jaxprs.walk import UndecidableError


@functools.cache
def held_as(dtype: Any) -> Any:
    return np.dtype({REAL: object, WHOLE: dtype, TRUTH: np.int8}[kind_of(dtype)])


def _each(function: Callable[..., Any], arity: int = 2) -> Any:
    return np.frompyfunc(function, arity, 1)


def _whole_quotient(a: int, b: int) -> int:
    if b == 0:
        raise UndecidableError("an integer is divided by 0")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truth_equal(a: np.ndarray, b: np.ndarray) -> Any:
    return np.where((a == MAYBE) | (b == MAYBE), MAYBE, TRUE * (a == b))


def _in_total_order(compare: Callable[[Any, Any], int]) -> Any:
    """A comparison under which NaN, by a sign that balls do not keep, lies past an infinity."""

    def ordered(a: scalars.Ball, b: scalars.Ball) -> int:
        return MAYBE if scalars.is_nan(a) or scalars.is_nan(b) else compare(a, b)

    return _each(ordered)


_add = _each(scalars.add)
_less, _at_most, _equal = map(_each, (scalars.less, scalars.at_most, scalars.equal))

# Integers are worked on as Python's own, so that an overflow shows when they are stored again.
ELEMENTWISE: dict[str, dict[str, Any]] = {
    REAL: {
        **{name: _each(function, 1) for name, function in scalars.FUNCTIONS.items()},
        "add": _add,
        "add_any": _add,
        "sub": _each(scalars.subtract),
        "mul": _each(scalars.multiply),
        "div": _each(scalars.divide),
        "rem": _each(scalars.remainder),
        "max": _each(scalars.maximum),
        "min": _each(scalars.minimum),
        "pow": _each(lambda x, y: scalars.power(x, arb(y) if isinstance(y, int) else y)),
        "logaddexp": _each(lambda a, b: scalars.log(scalars.add(scalars.exp(a), scalars.exp(b)))),
        "neg": _each(operator.neg, 1),
        "abs": _each(scalars.absolute, 1),
        "square": _each(lambda x: scalars.integer_power(x, 2), 1),
        "is_finite": _each(scalars.is_finite, 1),
        "regularized_incomplete_beta": _each(special.incomplete_beta, 3),
        "igamma": _each(special.lower_gamma),
        "igammac": _each(special.upper_gamma),
        "hyp1f1": _each(special.kummer, 3),
        "enclosed": _each(lambda _, lower, upper: scalars.union(lower, upper), 3),
        "lt": _less,
        "le": _at_most,
        "gt": lambda a, b: _less(b, a),
        "ge": lambda a, b: _at_most(b, a),
        "eq": _equal,
        "ne": lambda a, b: TRUE - _equal(a, b),
        "lt_to": _in_total_order(scalars.less),
        "le_to": _in_total_order(scalars.at_most),
        "eq_to": _in_total_order(scalars.equal),
    },
    WHOLE: {
        **{name: _each(getattr(operator, name)) for name in ("add", "sub", "mul")},
        **{
            name: lambda a, b, name=name: TRUE * getattr(operator, name.removesuffix("_to"))(a, b)
            for name in ("lt", "le", "gt", "ge", "eq", "ne", "lt_to", "le_to", "eq_to")
        },
        "div": _each(_whole_quotient),
        "rem": _each(lambda a, b: a - b * _whole_quotient(a, b)),
        "neg": _each(operator.neg, 1),
        "abs": _each(abs, 1),
        "square": _each(lambda x: x * x, 1),
        "sign": np.sign,
        "max": np.maximum,
        "min": np.minimum,
        "and": np.bitwise_and,
        "or": np.bitwise_or,
        "xor": np.bitwise_xor,
        "not": np.invert,
        "shift_left": _each(lambda a, b: a << min(b, 64)),
        "shift_right_arithmetic": np.right_shift,
        "shift_right_logical": lambda a, b: (
            a.view(f"u{a.itemsize}") >> b.view(f"u{b.itemsize}")
        ).view(a.dtype),
        "population_count": lambda a: np.bitwise_count(a.view(f"u{a.itemsize}")),
    },
    TRUTH: {
        "and": np.minimum,
        "or": np.maximum,
        "min": np.minimum,
        "max": np.maximum,
        "not": lambda a: TRUE - a,
        "eq": _truth_equal,
        "ne": lambda a, b: TRUE - _truth_equal(a, b),
        "xor": lambda a, b: TRUE - _truth_equal(a, b),
    },
}


def elementwise(kind: str, name: str) -> Any:
    if name not in ELEMENTWISE[kind]:
        raise UndecidableError(f"the operation {name} is not supported in ball arithmetic")
    return ELEMENTWISE[kind][name]


def known(truths: np.ndarray, what: str) -> np.ndarray:
    if (truths == MAYBE).any():
        raise UndecidableError(f"{what} depends on a comparison that balls cannot settle")
    return np.asarray(truths == TRUE)


def either(kind: str, a: np.ndarray, b: np.ndarray) -> Any:
    """What is known of a value that is `a` or `b`."""
    if kind == REAL:
        return _each(scalars.union)(a, b)
    if kind == TRUTH:
        return np.where(a == b, a, MAYBE)
    known(np.where(a == b, TRUE, MAYBE), "an integer")
    return a


def select(kind: str, condition: np.ndarray, no: np.ndarray, yes: np.ndarray) -> np.ndarray:
    result = np.where(condition == TRUE, yes, no)
    open_ = condition == MAYBE
    if open_.any():
        open_, no, yes = np.broadcast_arrays(open_, no, yes)
        result[open_] = either(kind, no[open_], yes[open_])
    return result


def convert(x: np.ndarray, source: str, target: str) -> Any:
    # Between float types nothing changes: a claim is about real numbers.
    if source == target:
        return x.astype(object)
    if target == TRUTH:
        return elementwise(source, "ne")(x, np.asarray(scalars.ZERO if source == REAL else 0))
    if source == TRUTH and target == REAL:
        return _each(_indicator, 1)(x)
    if source == TRUTH:
        return known(x, "an integer").astype(int)
    return _each(arb if target == REAL else _to_integer, 1)(x)


def _indicator(truth: int) -> scalars.Ball:
    # Each unsettled truth gets a ball of its own, because intervals take one ball for one number.
    return scalars.ZERO.union(scalars.ONE) if truth == MAYBE else arb(int(truth == TRUE))


def _to_integer(x: scalars.Ball) -> int:
    whole = scalars.truncate(x)
    if not (scalars.is_real(whole) and whole.is_integer() and abs(whole) < 2**64):
        raise UndecidableError("an integer is taken from a number that balls cannot place")
    return int(whole.unique_fmpz())


def sort_order(
    kinds: Sequence[str], keys: Sequence[np.ndarray], axis: int, *, strict: bool = False
) -> np.ndarray:
    """The stable order by the keys along an axis, if every comparison that it needs is proved.

    If `strict`, a tie is refused.
    """
    rows = [np.moveaxis(key, axis, -1) for key in keys]
    order: np.ndarray = np.empty(rows[0].shape, int)
    for index in np.ndindex(order.shape[:-1]):
        lines = [(kind, row[index].tolist()) for kind, row in zip(kinds, rows, strict=True)]
        by_keys = functools.cmp_to_key(functools.partial(_compare, lines))
        order[index] = sorted(range(order.shape[-1]), key=by_keys)
        if strict and not all(_compare(lines, *pair) for pair in itertools.pairwise(order[index])):
            raise UndecidableError("an unstable sort may break ties in any way")
    return np.moveaxis(order, -1, axis)


def _compare(lines: list[tuple[str, list[Any]]], i: int, j: int) -> int:
    for kind, line in lines:
        a, b = line[i], line[j]
        if kind == REAL:
            before, after = scalars.less(a, b), scalars.less(b, a)
            unsettled = TRUE not in (before, after, scalars.equal(a, b))
        else:
            before, after = TRUE * (a < b), TRUE * (b < a)
            unsettled = kind == TRUTH and MAYBE in (a, b)
        if unsettled:
            raise UndecidableError("a sort order depends on a comparison that balls cannot settle")
        if (before, after) != (FALSE, FALSE):
            return after - before
    return 0
