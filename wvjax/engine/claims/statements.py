"""What a claim's function returns, and how far a point is from breaking it."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp
from jax import Array

from wvjax.numerics import exact


@dataclass(frozen=True)
class AtMost:
    """The statement that lhs ≤ rhs, in every entry where the hypothesis is true.

    Attributes:
        lhs, rhs: Numbers, or arrays that broadcast together.
        given: The hypothesis: a truth, or an array of them.

    >>> AtMost(1, 2, given=True)
    AtMost(lhs=1, rhs=2, given=True)
    """

    lhs: Any
    rhs: Any
    _: KW_ONLY
    given: Any = True


@dataclass(frozen=True)
class Equal:
    """The statement that |lhs − rhs| ≤ `within`, in every entry where the hypothesis is true.

    Attributes:
        lhs, rhs: Numbers, or arrays that broadcast together.
        within: The distance allowed. For a limit, it is the rate at which the distance must shrink.
        given: The hypothesis: a truth, or an array of them.

    >>> Equal(1, 1.25, within=0.5)
    Equal(lhs=1, rhs=1.25, within=0.5, given=True)
    """

    lhs: Any
    rhs: Any
    _: KW_ONLY
    within: Any = 0
    given: Any = True


Statement: TypeAlias = AtMost | Equal | tuple[Any, Any]
Statements: TypeAlias = Statement | Mapping[str, Statement]


class Sides(NamedTuple):
    """A statement as flat arrays of one length. `within` is None for an inequality."""

    lhs: Any
    rhs: Any
    given: Any
    within: Any = None


def parts_of(returned: Any) -> dict[str, Sides]:
    """The named parts of a claim's return value. A lone statement has the name ""."""
    if not isinstance(returned, Mapping):
        return {"": _sides(returned)}
    if not returned:
        raise ValueError("it returned an empty dict, which claims nothing")
    names = [str(name) for name in returned]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two of its parts are both called {repeated[0]!r}; rename one")
    return dict(zip(names, map(_sides, returned.values()), strict=True))


def _sides(statement: Any) -> Sides:
    if isinstance(statement, tuple) and len(statement) == 2:
        statement = _pair(*statement)
    if not isinstance(statement, AtMost | Equal):
        kind = "an array" if isinstance(statement, Array) else type(statement).__name__
        raise ValueError(
            f"it returned {kind}; return the pair (lhs, rhs) to claim lhs ≤ rhs, "
            "or AtMost, Equal, or a dict of those"
        )
    given = jnp.asarray(statement.given)
    if given.dtype != bool:
        raise ValueError(f"given must be true or false, such as x > 0, but has type {given.dtype}")
    within = [statement.within] if isinstance(statement, Equal) else []
    arrays = map(real_array, (statement.lhs, statement.rhs, *within))
    given, *flat = (x.ravel() for x in jnp.broadcast_arrays(given, *arrays))
    if given.size == 0:
        raise ValueError("its sides are empty arrays, which claim nothing")
    lhs, rhs, *rest = (side.astype(float) for side in flat)
    return Sides(lhs, rhs, given, *rest)


def _pair(lhs: Any, rhs: Any) -> AtMost:
    lhs, rhs = real_array(lhs), real_array(rhs)
    # Meant as two statements, this would be read as False ≤ False, and would hold.
    if lhs.dtype == rhs.dtype == bool:
        raise ValueError(
            "it returned two truths; return the two sides of each comparison, as in "
            "{'upper': (x, 1), 'lower': (0, x)}, and put a hypothesis in AtMost(…, given=)"
        )
    return AtMost(lhs, rhs)


def real_array(side: Any) -> Array:
    if side is None or isinstance(side, AtMost | Equal | str | Mapping):
        raise ValueError(f"it has {type(side).__name__} where a number or an array belongs")
    if isinstance(side, Fraction) or (isinstance(side, int) and abs(side) >= 2**63):
        # JAX takes no fraction, and no integer past 64 bits. A proof must not see them rounded.
        if exact.value:
            return _in_digits(side.numerator) / _in_digits(side.denominator)
        side = float(side)
    array = jnp.asarray(side)
    if jnp.iscomplexobj(array):
        raise ValueError("its values must be real, not complex")
    return array


def _in_digits(whole: int) -> Array:
    """An integer as arithmetic on groups of nine digits, each of which is read exactly."""
    higher, group = divmod(abs(whole), 10**9)
    size = _in_digits(higher) * 1e9 + group if higher else jnp.asarray(float(group))
    return -size if whole < 0 else size


def tightness(lhs: float, rhs: float, excess: float) -> tuple[float, ...]:
    """A key by which the place that is most worth showing comes last.

    0 ≤ 0 and ∞ ≤ ∞ say nothing of how near the sides come, so they beat only places where the sides
    differ in sign or one of them is 0 or ∞.
    """
    if excess == 0 and not 0 < max(abs(lhs), abs(rhs)) < math.inf:
        return -1, 0
    return excess, lhs - rhs if excess == -1 and lhs < rhs else 0


def digits_to_show(excess: float) -> int:
    """Enough significant digits to tell two sides apart, given their relative difference."""
    return min(17, max(6, 2 - int(math.log10(min(abs(excess), 1) or 1))))
