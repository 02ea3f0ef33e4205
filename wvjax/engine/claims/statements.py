"""What a claim's function returns, and how far a point is from breaking it."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


@dataclass(frozen=True)
class AtMost:
    """lhs ≤ rhs in every entry where the hypothesis `given` is true."""

    lhs: Any
    rhs: Any
    _: KW_ONLY
    given: Any = True


@dataclass(frozen=True)
class Equal:
    """|lhs − rhs| ≤ `within` in every entry where `given` is true.

    A limit is an `Equal` whose `within` is the rate at which the distance must shrink.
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
        side = float(side)  # JAX takes no fraction, and no integer past 64 bits.
    array = jnp.asarray(side)
    if jnp.iscomplexobj(array):
        raise ValueError("its values must be real, not complex")
    return array


def tightness(lhs: float, rhs: float, excess: float) -> tuple[float, ...]:
    """A key by which the place that is most worth showing comes last.

    0 ≤ 0 and ∞ ≤ ∞ say nothing of how near the sides come, so they beat only places where the sides
    differ in sign or one of them is 0 or ∞.
    """
    if excess == 0 and not 0 < max(abs(lhs), abs(rhs)) < math.inf:
        return -1, 0
    return excess, lhs - rhs if excess == -1 and lhs < rhs else 0


class Score(NamedTuple):
    """One point's standing in floats, over the entries whose hypothesis is met."""

    excess: Any  # The greatest (lhs − rhs) / max(|lhs|, |rhs|); −∞ if no hypothesis is met.
    difference: Any  # The greatest lhs − rhs.
    is_nan: Any
    met: Any  # For each part, whether any entry met its hypothesis.


@jax.jit
def score(parts: Mapping[str, Sides]) -> Score:
    excess, difference, is_nan = (
        jnp.concatenate(entries)
        for entries in zip(*map(_entry_scores, parts.values()), strict=True)
    )
    met = jnp.stack([sides.given.any() for sides in parts.values()])
    return Score(excess.max(), difference.max(), is_nan.any(), met)


def worst_entry(parts: Mapping[str, Sides]) -> tuple[str, float, float, float | None]:
    """The part, lhs, rhs and within of the entry that `score` reports, for concrete sides."""
    excess = {name: np.asarray(jax.jit(_entry_scores)(sides)[0]) for name, sides in parts.items()}
    name = max(excess, key=lambda name: float(excess[name].max()))
    entry = excess[name].argmax()
    lhs, rhs, _, within = jax.device_get(parts[name])
    return (
        name,
        float(lhs[entry]),
        float(rhs[entry]),
        None if within is None else float(within[entry]),
    )


def _entry_scores(sides: Sides) -> tuple[Array, Array, Array]:
    lhs, rhs, given, within = sides
    is_nan = jnp.isnan(lhs) | jnp.isnan(rhs)
    infinite = jnp.isinf(lhs) | jnp.isinf(rhs)
    difference = jnp.where(infinite & (lhs == rhs), 0, lhs - rhs)
    if within is not None:
        is_nan |= jnp.isnan(within)
        difference = jnp.where(within == jnp.inf, -jnp.inf, jnp.abs(difference) - within)
    scale = jnp.maximum(jnp.abs(lhs), jnp.abs(rhs))
    # Against an infinite side, or between two zeros, only the sign is left.
    ordinary = given & (scale > 0) & ~infinite & ~is_nan & jnp.isfinite(difference)
    ratio = jnp.where(ordinary, difference, 0) / jnp.where(ordinary, scale, 1)
    excess = jnp.where(ordinary, ratio.clip(-1e300), jnp.sign(difference))
    counted = given & ~is_nan
    return (
        jnp.where(counted, excess, -jnp.inf),
        jnp.where(counted, difference, -jnp.inf),
        given & is_nan,
    )
