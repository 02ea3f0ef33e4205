"""What the balls of a claim's two sides say about one point."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
from flint import arb

from wvjax.engine.balls import scalars
from wvjax.engine.balls.scalars import FALSE, TRUE, Ball
from wvjax.engine.claims.statements import Sides, digits_to_show, tightness

_is_real = np.frompyfunc(scalars.is_real, 1, 1)


class Standing(Enum):
    """In rising order of what one entry does to its point."""

    OUTSIDE = 0  # The hypothesis is false.
    PASSES = 1
    UNKNOWN = 2  # Balls say nothing: a pole, or an operation that they cannot follow.
    STRADDLES = 3
    VIOLATES = 4


class Entry(NamedTuple):
    """One entry of one part of a claim, in balls."""

    standing: Standing
    part: str
    lhs: Ball
    rhs: Ball
    excess: Ball
    overshoot: Ball  # lhs − rhs − rtol × max(|lhs|, |rhs|): positive for a violation.
    hypothesis_proved: bool
    within: Ball


@dataclass(frozen=True)
class Judgement:
    """A point's standing, and its tightest or most violated entry."""

    standing: Standing
    reason: str = ""
    part: str = ""
    lhs: float = math.nan
    rhs: float = math.nan
    excess: float = -math.inf
    within: float | None = None
    exceeds: bool = False  # lhs > rhs is proved, whether or not by more than rtol.
    sides: tuple[str, str] | None = None  # lhs and rhs as text, if a float cannot hold one.


def entries_of(parts: Mapping[str, Sides], row: int, rtol: arb) -> list[Entry]:
    """The entries of one row, from sides that have a row for each point."""
    return [
        _entry(name, Sides(*values), rtol)
        for name, sides in parts.items()
        for values in zip(*(side[row] for side in sides if side is not None), strict=True)
    ]


def _entry(part: str, sides: Sides, rtol: arb) -> Entry:
    lhs, rhs, given, within = sides
    same_infinity = type(lhs) is float and type(rhs) is float and lhs == rhs
    difference = scalars.ZERO if same_infinity else scalars.subtract(lhs, rhs)
    if within is not None:
        difference = scalars.subtract(scalars.absolute(difference), within)
    scale = scalars.maximum(scalars.absolute(lhs), scalars.absolute(rhs))
    overshoot = excess = difference
    if type(difference) is float:
        excess = scalars.FUNCTIONS["sign"](difference)
    elif scalars.is_real(scale):
        overshoot = difference - rtol * scale
        excess = difference / scale if scale > 0 else scalars.ZERO
    if given == FALSE:
        standing = Standing.OUTSIDE
    elif scalars.at_most(overshoot, scalars.ZERO) == TRUE:
        standing = Standing.PASSES
    elif scalars.less(scalars.ZERO, overshoot) == TRUE and given == TRUE:
        standing = Standing.VIOLATES
    elif scalars.is_real(overshoot) or overshoot == math.inf:
        standing = Standing.STRADDLES
    else:
        standing = Standing.UNKNOWN
    return Entry(standing, part, lhs, rhs, excess, overshoot, given == TRUE, within)


def plainly_pass(sides: Sides, rtol: arb) -> np.ndarray:
    """For each row, whether every entry is outside its hypothesis or passes with no proved excess.

    This is a tenth of the work of `entries_of`, and most rows need no more.
    """
    given = sides.given != FALSE
    lhs, rhs = sides.lhs[given], sides.rhs[given]
    are_real = _is_real(lhs).astype(bool) & _is_real(rhs).astype(bool)
    difference = lhs - rhs
    if sides.within is not None:
        are_real &= _is_real(sides.within[given]).astype(bool)
        difference = np.abs(difference) - sides.within[given]
    passes = difference <= scalars.ZERO
    near = ~passes & are_real
    passes[near] = (difference[near] <= np.abs(lhs[near]) * rtol) & ~(difference[near] > 0)
    plain = ~given
    plain[given] = passes & are_real
    return np.asarray(plain.all(axis=1))


def resolved(widened: Entry, coarse: Entry, fine: Entry, wider: Entry) -> Entry:
    """Decide whether an entry straddles the line by rounding alone.

    `coarse` and `fine` take the constants as exact, at two precisions; `wider` widens them more.
    """
    if widened.standing is not Standing.STRADDLES:
        return widened
    if not (
        widened.hypothesis_proved
        and all(scalars.is_real(e.overshoot) for e in (widened, coarse, fine, wider))
    ):
        return widened
    # Rounding shrinks with precision, and with the constants' width. A jump or a bracket does not.
    from_arithmetic = _much_narrower(fine, coarse) or fine.standing is not Standing.STRADDLES
    from_constants = _much_narrower(widened, wider) or _much_narrower(widened, coarse)
    if from_arithmetic and from_constants:
        return widened._replace(standing=Standing.PASSES, excess=scalars.ZERO)
    return widened


def _much_narrower(entry: Entry, other: Entry) -> bool:
    return bool(entry.overshoot.rad() * 16 < other.overshoot.rad())


def judgement_of(entries: list[Entry] | str) -> Judgement:
    """The judgement of a row from its entries, or from the reason why it has none."""
    if isinstance(entries, str):
        return Judgement(Standing.UNKNOWN, entries)
    worst = max(entries, key=_interest)
    judgement = Judgement(
        worst.standing,
        part=worst.part,
        lhs=_middle(worst.lhs),
        rhs=_middle(worst.rhs),
        excess=_rank(worst.excess),
        within=None if worst.within is None else _middle(worst.within),
        exceeds=worst.hypothesis_proved and scalars.less(scalars.ZERO, worst.excess) == TRUE,
    )
    if worst.standing is Standing.UNKNOWN:
        return replace(judgement, reason="balls meet a pole, or a value that may be NaN")
    if worst.standing is Standing.STRADDLES:
        what = "the statement" if worst.hypothesis_proved else "the hypothesis"
        return replace(judgement, reason=f"balls can neither prove nor disprove {what}")
    if is_beyond_floats(worst.lhs) or is_beyond_floats(worst.rhs):
        digits = digits_to_show(judgement.excess)
        return replace(judgement, sides=(text_of(worst.lhs, digits), text_of(worst.rhs, digits)))
    return judgement


def is_beyond_floats(ball: Ball) -> bool:
    """Whether a number would underflow or overflow."""
    return scalars.is_real(ball) and not (
        ball.contains(0) or 2.0**-1022 <= abs(float(ball)) < math.inf
    )


def text_of(ball: Ball, digits: int) -> str:
    """A ball's middle in decimals, however small or large it is."""
    if not is_beyond_floats(ball):
        return f"{_middle(ball):.{digits}g}"
    mantissa, exponent = ball.mid().str(digits, radius=False).split("e")
    if len(exponent) > 20:
        return f"{'-' if ball < 0 else ''}10^({abs(ball).log_base(10).str(digits, radius=False)})"
    return f"{mantissa.rstrip('0').rstrip('.')}e{exponent}"


def _interest(entry: Entry) -> tuple[int, tuple[float, ...]]:
    sides = _middle(entry.lhs), _middle(entry.rhs)
    return entry.standing.value, tightness(*sides, _rank(entry.excess))


def _middle(ball: Ball) -> float:
    return 0.0 if scalars.is_real(ball) and ball.contains(0) else float(ball)


def _rank(excess: Ball) -> float:
    middle = _middle(excess)
    return -math.inf if math.isnan(middle) else middle
