"""Compare floats with balls. If the interpreter misread a claim, they would give other values.

They often differ with good reason: by cancellation, by underflow, and where our own functions take
near-ties for ties in floats alone. So a row at which they differ is interpreted once more, with
every operation blurred by far more than any of that. The floats must lie in those balls.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from jax.extend.core import JaxprEqn

from wvjax.engine.balls import scalars
from wvjax.engine.balls.entries import text_of
from wvjax.engine.balls.interpreter import (
    BallWalk,
    Budget,
    OutOfBudgetError,
    exact_balls,
    precision,
)
from wvjax.engine.balls.judge import Evaluation
from wvjax.engine.claims.definition import Trace
from wvjax.engine.claims.statements import Sides
from wvjax.engine.jaxprs import layout
from wvjax.engine.jaxprs.walk import UndecidableError, failures_as_doubts

# A thousand times the tolerance of a tie, and 30,000 times XLA's worst error in a function below.
_BLUR = 2.0**-30
# JAX's other special functions are far less accurate: betainc loses 3e-4 at n = 10⁸.
_SPECIAL_BLUR = 2.0**-8
_BITS = 128

_UNROUNDED = {
    *layout.RULES,
    *("abs", "neg", "max", "min", "clamp", "argmax", "argmin", "cummax", "cummin", "reduce_max"),
    *("reduce_min", "sort", "iota", "gather", "scatter", "select_n", "cond", "scan", "while"),
}
_ACCURATE = {
    *("add", "add_any", "sub", "mul", "div", "rem", "square", "integer_pow", "pow", "sqrt"),
    *("rsqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log1p", "logistic", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
    *("atanh", "reduce_sum", "reduce_prod", "cumsum", "cumprod", "cumlogsumexp", "dot_general"),
    *("scatter-add", "sign", "floor", "ceil", "round", "convert_element_type", "enclosed"),
}
# These have zeros at which their error is not small beside their value.
_ABSOLUTE_ERROR = {"lgamma", "digamma", "betaln"}


class Gaps(NamedTuple):
    """For each row, the greatest difference between floats and balls. It is 0 where they agree."""

    absolute: np.ndarray
    relative: np.ndarray


def middles(evaluation: Evaluation) -> dict[str, Sides]:
    """The balls' middles as floats, with a hypothesis as 0, 1, or NaN where it is open."""
    truths = np.array([0, math.nan, 1])
    with np.errstate(all="ignore"):
        return {
            name: Sides(
                sides.lhs.astype(float),
                sides.rhs.astype(float),
                truths[sides.given],
                None if sides.within is None else sides.within.astype(float),
            )
            for name, sides in evaluation.parts.items()
        }


def gaps(in_floats: Mapping[str, Sides], in_balls: Mapping[str, Sides]) -> Gaps:
    """Compare the floats at some rows with the `middles` at the same rows."""
    count = len(next(iter(in_floats.values())).lhs)
    absolute, relative = np.zeros((2, count))
    for _, _, floats, balls, matters in _side_by_side(in_floats, in_balls, is_false=0):
        with np.errstate(all="ignore"):
            gap = np.nan_to_num(np.abs(floats - balls), nan=np.inf)
            share = np.nan_to_num(gap / np.maximum(np.abs(floats), np.abs(balls)), nan=1)
        differs = matters & (floats != balls) & ~np.isnan(balls) & (share > _BLUR)
        absolute = np.maximum(absolute, np.where(differs, gap, 0).max(axis=1))
        relative = np.maximum(relative, np.where(differs, share, 0).max(axis=1))
    return Gaps(absolute, relative)


def unexplained(
    row: np.ndarray, in_floats: Mapping[str, Sides], exact: Trace, plain: Trace, budget: Budget
) -> str:
    """A difference at one row that rounding cannot explain, in words, or "" if none is proved."""
    try:
        blurred = _BlurredWalk(budget).sides(exact, row)
    except (UndecidableError, OutOfBudgetError):
        return ""
    for part, side, floats, balls, matters in _side_by_side(in_floats, blurred, scalars.FALSE):
        for entry in np.flatnonzero(matters[0]):
            value, ball = floats[0, entry], balls[0, entry]
            if _admits(ball, value):
                continue
            # The trace that floats ran may round far more than the exact one would.
            try:
                own = getattr(_BlurredWalk(budget).sides(plain, row)[part], side)[0, entry]
            except OutOfBudgetError:
                return ""
            except UndecidableError:
                return _in_words(part, side, value, ball)
            if not (_admits(own, value) and _overlap(own, ball)):
                return _in_words(part, side, value, ball)
    return ""


def leaves_the_floats(row: np.ndarray, trace: Trace, budget: Budget) -> bool:
    """Whether some value on the way is too small or too large for a float."""
    walk = _BlurredWalk(budget, reach=1)
    with contextlib.suppress(UndecidableError, OutOfBudgetError):
        walk.sides(trace, row)
    return walk.lost_a_value


def _side_by_side(
    in_floats: Mapping[str, Sides], in_balls: Mapping[str, Sides], is_false: int
) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each part and side, its two arrays, and where it matters: inside the hypothesis."""
    for part, floats in in_floats.items():
        balls = in_balls.get(part)
        if balls is None or balls.lhs.shape != floats.lhs.shape:
            continue  # The exact form says something else, so there is nothing to compare.
        yield part, "given", floats.given, balls.given, np.ones_like(floats.given)
        for side in ("lhs", "rhs", "within"):
            pair = getattr(floats, side), getattr(balls, side)
            if pair[0] is not None and pair[1] is not None:
                yield part, side, *pair, floats.given & (balls.given != is_false)


def _admits(ball: Any, value: Any) -> bool:
    if isinstance(value, np.bool_):
        return bool(ball != (scalars.FALSE if value else scalars.TRUE))
    return _overlap(ball, scalars.from_float(float(value)))


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, np.integer):
        return bool(a == b or scalars.MAYBE in (a, b))
    if scalars.is_real(a) and scalars.is_real(b):
        return bool(a.overlaps(b))
    # A NaN in balls is no value at all, and is reported as that.
    is_open = [scalars.is_unknown(a), scalars.is_unknown(b), type(a) is float and math.isnan(a)]
    return any(is_open) or (type(a) is type(b) and a == b)


def _in_words(part: str, side: str, value: Any, ball: Any) -> str:
    where = f" in part {part!r}" if part else ""
    if side == "given":
        return f"the hypothesis{where} is {'true' if value else 'false'} in floats and not in balls"
    return f"{side}{where} is {value:.9g} in floats and {text_of(ball, 9)} in balls"


class _BlurredWalk(BallWalk):
    """Encloses what floats could give, by widening what goes into and comes out of arithmetic.

    A value is lost if its exponent is beyond `reach` of those that floats have. The default of a
    half allows for XLA's rewriting a / b / c as a / (b c), and the like.
    """

    def __init__(self, budget: Budget, reach: float = 0.5) -> None:
        super().__init__(budget, ulps=4)
        self._reach = reach
        self.lost_a_value = False

    def sides(self, trace: Trace, row: np.ndarray) -> dict[str, Sides]:
        with precision(_BITS), failures_as_doubts("ball"):
            return trace.parts([leaf[None] for leaf in self.run(trace.jaxpr, [exact_balls(row)])])

    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        name = equation.primitive.name
        if name in _UNROUNDED:
            return super().apply(equation, inputs)
        atoms: list[Any] = list(equation.invars)
        inputs = [self._blurred(x, atom.aval) for x, atom in zip(inputs, atoms, strict=True)]
        if name in ("reduce_prod", "cumprod") and self._may_lose_product(equation, *inputs):
            inputs = [np.full(inputs[0].shape, scalars.UNKNOWN)]
        share = _BLUR if name in _ACCURATE else _SPECIAL_BLUR
        floor = share if name in _ABSOLUTE_ERROR else 0
        outputs = zip(super().apply(equation, inputs), equation.outvars, strict=True)
        return [self._blurred(x, atom.aval, share, floor) for x, atom in outputs]

    def _may_lose_product(self, equation: JaxprEqn, factors: np.ndarray) -> bool:
        """Floats may multiply all the large factors first, or all the small ones."""
        aval: Any = equation.outvars[0].aval
        if aval.dtype.kind != "f":
            return False
        axes = equation.params.get("axes", equation.params.get("axis"))
        one = np.array(scalars.ONE)
        sizes = np.where(factors == 0, one, np.abs(factors))
        groups = [np.where(chosen, sizes, one) for chosen in (sizes > 1, sizes < 1)]
        products = np.array([group.prod(axis=axes) for group in groups], object)
        return any(map(scalars.is_unknown, self._blurred(products, aval).flat))

    def _blurred(self, values: Any, aval: Any, share: float = _BLUR, floor: float = 0) -> Any:
        if aval.dtype.kind != "f":
            return values
        self._budget.spend(4 * values.size)
        limits = np.finfo(aval.dtype)
        share = max(share, 64 * float(limits.eps))
        least, greatest = (float(limit) ** self._reach for limit in (limits.tiny, limits.max))

        def blur(x: scalars.Ball) -> scalars.Ball:
            if not scalars.is_real(x) or (x.is_zero() and not floor):
                return x
            size = x.abs_upper() + floor
            if least <= size < greatest:
                return x + arb(0, size * share + floor)
            self.lost_a_value = True
            return scalars.UNKNOWN

        return np.asarray(np.frompyfunc(blur, 1, 1)(values), object)
