"""A claim as something to sweep: its two sides, and the slack between them."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.claims.cases import Case, split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Domain, Each, Integer, Real, Vector
from wvjax.engine.claims.statements import Sides, parts_of
from wvjax.sweeps.core.axes import MAX_COUNT, Axis, Static, is_constant
from wvjax.sweeps.core.evaluators import named_results
from wvjax.sweeps.core.grids import Grid, unknown

# The most values of an axis that is made from a domain, and about the most points of all of them.
_VALUES = 101
_POINTS = 10**6
# How far an infinite range is followed, as a multiple of its finite end, or of 1.
_REACH = 10


class Margin(NamedTuple):
    """A statement's sides, and its slack: rhs − lhs, or within − |lhs − rhs| for an `Equal`.

    The slack is below 0 where the statement fails, and NaN where its hypothesis is false.
    """

    lhs: Any
    rhs: Any
    slack: Any
    given: Any


def margin_of(sides: Sides) -> Margin:
    """The margin of the entry with the least slack."""
    lhs, rhs, given, within = sides
    room = jnp.where(lhs == rhs, 0, rhs - lhs)  # ∞ ≤ ∞ has no slack, but is no NaN.
    if within is not None:
        room = jnp.where(within == jnp.inf, jnp.inf, within - jnp.abs(room))
    return _least(Margin(lhs, rhs, jnp.where(given, room, jnp.nan), given))


def _least(entries: Margin) -> Margin:
    # A NaN under a true hypothesis comes first, so that it cannot pass for slack.
    rank = jnp.where(entries.given, jnp.nan_to_num(entries.slack, nan=-jnp.inf), jnp.inf)
    return Margin(*(field[rank.argmin()] for field in entries))


def as_function(
    claim: Claim, grid: Grid, *, with_pairs: bool = False
) -> Callable[..., dict[str, Array]]:
    """A function of one point that gives lhs, rhs and slack, and those of each named part.

    `with_pairs` adds all that the claim returns, under the names that any function's results get.
    """
    _check_axes(claim, grid)
    whole_type = _whole_type(claim, grid)

    def typed(name: str, value: Any) -> Any:
        if isinstance(claim.domains[name], Each):
            return value
        return jnp.asarray(value, whole_type if _is_whole(claim.domains[name]) else float)

    def sides_and_slack(**point: Any) -> dict[str, Array]:
        returned = claim.function(**{name: typed(name, value) for name, value in point.items()})
        margins = {part: margin_of(sides) for part, sides in parts_of(returned).items()}
        results = _results("", _least(Margin(*map(jnp.stack, zip(*margins.values(), strict=True)))))
        for part, stem in _stems(list(margins)).items():
            results |= _results(f"{stem}_", margins[part])
        return results | named_results(returned, "value") if with_pairs else results

    return sides_and_slack


def _whole_type(claim: Claim, grid: Grid) -> type:
    """Floats, if integers would wrap round on these axes, which may leave the claim's domain."""
    if not any(map(_is_whole, claim.domains.values())):
        return int
    spans = {name: _span(claim.domains[name], axis) for name, axis in grid.variables.items()}
    swept = dataclasses.replace(claim, domains=spans, smooth=None)
    wraps = (without_overflow(swept, case).whole_as_float for case in split_into_cases(spans))
    return float if any(wraps) else int


def _span(domain: Domain, axis: Axis) -> Domain:
    """A domain of the same kind that has the axis's lengths, and its integers or static values."""
    if isinstance(domain, Each):
        return Each(*axis.values) if isinstance(axis, Static) else domain
    element, values = _element(domain), axis.sample()
    if isinstance(element, Integer):
        lo, hi = int(values.min()), int(values.max())
        is_countable = max(-lo, hi) <= MAX_COUNT
        element = Integer(lo, hi) if is_countable else Integer(-math.inf, math.inf)
    return Vector(element, axis.entries) if axis.entries else element


def without_overflow(claim: Claim, case: Case) -> Case:
    """The case, with its whole numbers passed as floats if integers would wrap round."""
    if case.real_columns.all():
        return case
    from wvjax.engine.balls.judge import Judge  # Ball arithmetic is slow to import.

    with jax.enable_x64(True):
        return Judge.without_overflow(claim, case).case


def with_default_axes(claim: Claim, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """The given axes, and then one across the domain of each variable that has none."""
    if not isinstance(given, Mapping | None):
        raise ValueError("axes must map each name to its values, as in {'x': [0.6, 0.7]}")
    axes = dict(given or {})
    for name in axes:
        if name not in claim.domains:
            raise ValueError(f"axes: {unknown(f'variable of {claim.name}', name, claim.domains)}")
    if not claim.domains:
        raise ValueError(f"{claim.name} has no variable to sweep over")
    spread = [n for n, d in claim.domains.items() if n not in axes and not isinstance(d, Each)]
    count = min(_VALUES, max(round(_POINTS ** (1 / max(len(spread), 1))), 2))
    for name, domain in claim.domains.items():
        if isinstance(domain, Each):
            axes[name] = _static(axes.get(name, domain))
        elif name not in axes and isinstance(domain, Vector):
            raise ValueError(
                f"axes.{name} is missing: give the vectors to try, as a list of rows or as "
                "RandomCommittees(count, n)"
            )
        elif name not in axes and not isinstance(domain, Vector):
            values = across(domain, count)
            axes[name] = values.astype(int) if isinstance(domain, Integer) else values
    return axes


def across(element: Real | Integer, count: int, reach: float = 0) -> np.ndarray:
    """At most `count` rising values on the domain's scale. An infinite range goes past `reach`."""
    lo, hi = element.ends
    if element.is_bounded:
        values = element.from_unit(np.linspace(0, 1, count))
    else:
        finite = [abs(end) for end in (element.lo, element.hi) if np.isfinite(end)]
        far = max(_REACH * max([1, *finite]), 2 * reach)
        lo, hi = max(lo, -far), min(hi, far)
        values = np.sinh(np.linspace(np.arcsinh(lo), np.arcsinh(hi), count))
    if isinstance(element, Integer):
        values = np.arange(np.ceil(lo), hi + 1) if hi - lo < count else values.round()
        lo, hi = np.ceil(lo), np.floor(hi)
    return np.unique(np.clip(values, lo, hi))


def _static(values: Any) -> Any:
    if isinstance(values, Each | Axis) or is_constant(values):
        return values
    return Each(*(x.item() if isinstance(x, np.generic) else x for x in values))


def _element(domain: Domain) -> Any:
    return domain.element if isinstance(domain, Vector) else domain


def _is_whole(domain: Domain) -> bool:
    return isinstance(_element(domain), Integer)


def _check_axes(claim: Claim, grid: Grid) -> None:
    for name, axis in grid.variables.items():
        domain = claim.domains[name]
        if isinstance(domain, Each):
            continue
        values = axis.sample()
        if values.dtype == object or bool(axis.entries) != isinstance(domain, Vector):
            kind = (
                "rows of numbers, as in [[0.9, 0.1]]" if isinstance(domain, Vector) else "numbers"
            )
            raise ValueError(f"axes.{name} must hold {kind}")
        if _is_whole(domain) and not (np.isfinite(values) & (values == values.round())).all():
            raise ValueError(f"axes.{name} must hold whole numbers, since its domain is Integer")


def _results(prefix: str, margin: Margin) -> dict[str, Array]:
    return {f"{prefix}{field}": getattr(margin, field) for field in ("lhs", "rhs", "slack")}


def _stems(parts: list[str]) -> dict[str, str]:
    """For each named part, a different name that an array can begin with."""
    stems: dict[str, str] = {}
    for number, part in enumerate(filter(None, parts), 1):
        stem = re.sub(r"[^0-9A-Za-z]+", "_", part).strip("_")
        stem = stem if stem[:1].isalpha() else f"part_{stem or number}"
        while stem.lower() in map(str.lower, stems.values()):
            stem = f"{stem}_{number}"
        stems[part] = stem
    return stems
