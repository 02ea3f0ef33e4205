"""Named quantities on a grid: check the axes against them, and evaluate them a batch at a time."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.numerics import Range
from wvjax.sweeps.core.axes import Axis, Static
from wvjax.sweeps.core.evaluators import Demand
from wvjax.sweeps.core.grids import Grid, unknown
from wvjax.sweeps.families import Family, find_family
from wvjax.sweeps.padding import share_variants
from wvjax.sweeps.quantities import QUANTITIES, Batch, Quantity, Variant
from wvjax.voting.estimated.weights import RULE_NAMES
from wvjax.voting.ties import Ties

_CHOICES: dict[str, tuple[str, ...]] = {"rule": RULE_NAMES, "ties": get_args(Ties)}
# The value of an axis that is left out.
_DEFAULTS = {"ties": "split", "prior": 0.5}
_MAX_VARIANTS = 100_000
_MAX_PADDED = 10**6
# What the binomial tail of identical experts holds for each point.
_QUADRATURE_ENTRIES = 96


class Named:
    """The evaluator of named quantities. It holds only their names, so that it can be pickled."""

    def __init__(self, names: Sequence[str], grid: Grid, family: str | None) -> None:
        self._names, self._grid = list(dict.fromkeys(names)), grid
        self._family, self._ranges, options = _needs(self._names, grid, family)
        _check_axes(grid, self._ranges, options, self._family)
        self._padded = any(map(self._is_padded, self._quantities))
        self._sizing = [name for name in ("n", "m") if self._padded and name in grid.variables]
        varying = [name for name in (*self._sizing, *options) if name in grid.axes]
        self._hosts = self._plan(varying)
        # Where one size serves every n and m, a chunk may hold many of them.
        sizes = {(host.experts, host.trials) for host in self._hosts.values()}
        self._only_size = sizes.pop() if len(sizes) == 1 else None
        self.stepped = tuple(name for name in varying if name in options or not self._only_size)

    def variant(self, positions: Mapping[str, int]) -> Variant:
        exact = self._exact_variant(positions)
        if self._only_size:
            return Variant(*self._only_size, exact.rule, exact.ties)
        return self._hosts[exact]

    def evaluate(self, variant: Variant, points: Mapping[str, Array]) -> dict[str, Array]:
        constants, values = _DEFAULTS | self._grid.constants, {}
        for name, allowed in self._ranges.items():
            given = points[name] if name in points else np.array([constants[name]], float)
            values[name] = jnp.asarray(given.astype(int if allowed.whole else float))
        if self._family and self._family.size:
            values["n"] = jnp.asarray(np.array([self._family.size]))
        batch = Batch(values, variant, self._family, self._grid.seed)
        return {name: self._evaluate(name, batch) for name in self._names}

    def demand(self) -> Demand:
        hosts = set(self._hosts.values())
        entries = max(host.experts + host.trials for host in hosts)
        if self._identical:
            entries += _QUADRATURE_ENTRIES
        return Demand(entries, max(map(self._seconds, hosts)))

    def describe(self) -> dict[str, Any]:
        return {"quantities": self._names, "family": self._family and self._family.name}

    @property
    def _quantities(self) -> list[Quantity]:
        return [QUANTITIES[name] for name in self._names]

    @property
    def _identical(self) -> bool:
        return self._family is not None and self._family.name == "identical"

    def _is_padded(self, quantity: Quantity) -> bool:
        has_experts = quantity.of_committee or "m" in quantity.parameters
        return has_experts and not (self._identical and quantity.any_identical)

    def _seconds(self, variant: Variant) -> float:
        making = self._family.seconds_an_expert * variant.experts if self._family else 0
        return making + sum(
            quantity.seconds(variant if self._is_padded(quantity) else variant._replace(experts=0))
            for quantity in self._quantities
        )

    def _evaluate(self, name: str, batch: Batch) -> Array:
        try:
            return QUANTITIES[name].evaluate(batch)
        except ValueError as problem:
            fields = " and ".join(f"axes.{key}" for key in self._sizing) or "axes"
            raise ValueError(f"{fields}: too large for {name}: {problem}") from None

    def _plan(self, varying: list[str]) -> dict[Variant, Variant]:
        grid = self._grid
        cells = math.prod(grid.sizes[key] for key in set(map(grid.dimension_of, varying)))
        if cells > _MAX_VARIANTS:
            raise ValueError(
                f"axes.{varying[0]}: these quantities take at most {_MAX_VARIANTS:,} "
                f"combinations of {', '.join(varying)}, not {cells:,}"
            )
        counts = collections.Counter(map(self._exact_variant, grid.positions(varying)))
        if (most := max(counts).experts) > _MAX_PADDED:
            raise ValueError(f"axes.n: these quantities take n up to {_MAX_PADDED:,}, not {most:,}")
        points = {variant: count * grid.points // cells for variant, count in counts.items()}
        in_pairs = any(q.pairs and self._is_padded(q) for q in self._quantities)
        return share_variants(points, self._seconds, in_pairs=in_pairs)

    def _exact_variant(self, positions: Mapping[str, int]) -> Variant:
        values: dict[str, Any] = {"rule": "bayes", **_DEFAULTS} | self._grid.constants
        values |= {name: self._grid.value(name, position) for name, position in positions.items()}
        n, m = (int(values.get(name, 0)) if name in self._sizing else 0 for name in ("n", "m"))
        fixed = self._family.size if self._family else None
        return Variant(fixed or n, m, values["rule"], values["ties"])


def takes_axes(name: str, grid: Grid) -> bool:
    """Whether a named quantity has a use for every axis, and can take its kind of values."""
    family, ranges, options = _needs([name], grid, None)
    return all(
        (key in ranges and not _misshapen(key, axis, family))
        or (key in options and not _has_function(axis))
        for key, axis in grid.variables.items()
    )


def _has_function(axis: Axis) -> bool:
    return isinstance(axis, Static) and any(map(callable, axis.values))


def _misshapen(name: str, axis: Axis, family: Family | None) -> bool:
    return bool(axis.entries) and not (name == "p" and family and family.name == "given")


def _needs(
    names: list[str], grid: Grid, family_name: str | None
) -> tuple[Family | None, dict[str, Range], list[str]]:
    """The family, if committees are needed; each parameter's range; and the options."""
    if not names:
        raise ValueError("quantities: name at least one, such as 'error'")
    for name in names:
        if not (isinstance(name, str) and name in QUANTITIES):
            raise ValueError(f"quantities: {unknown('quantity', name, QUANTITIES)}")
    quantities = [QUANTITIES[name] for name in names]
    family = None
    if any(quantity.of_committee for quantity in quantities):
        family = find_family(family_name, grid.variables)
    elif family_name is not None:
        raise ValueError(f"family: {', '.join(names)} takes no committee; leave the family out")
    ranges = dict(family.parameters) if family else {}
    for quantity in quantities:
        ranges |= {
            name: _narrower(allowed, ranges.get(name, allowed))
            for name, allowed in quantity.parameters.items()
        }
    if family and family.size and "n" in ranges:
        raise ValueError(f"quantities: not all of these go with the family {family.name!r}")
    return family, ranges, [key for key in _CHOICES if any(key in q.options for q in quantities)]


def _narrower(first: Range, second: Range) -> Range:
    return min(first, second, key=lambda allowed: allowed.upper - allowed.lower)


def _check_axes(
    grid: Grid, ranges: dict[str, Range], options: list[str], family: Family | None
) -> None:
    taken = [*ranges, *options]
    uses = f"this sweep takes {', '.join(taken)}" + (f" (family {family.name})" if family else "")
    for name, axis in grid.variables.items():
        if name not in taken:
            raise ValueError(f"axes.{name} is of no use here: {uses}")
        if _misshapen(name, axis, family):
            raise ValueError(f"axes.{name} must hold numbers, not rows of them: {uses}")
        values = axis.sample()
        if name in options:
            wanted = " or ".join(map(repr, _CHOICES[name]))
            wrong = [value for value in values.tolist() if value not in _CHOICES[name]]
        else:
            wanted, inside = ranges[name].wanted, values.dtype != object
            wrong = (values[~ranges[name].admits(values)] if inside else values)[:1].tolist()
        if wrong:
            raise ValueError(f"axes.{name} holds {wrong[0]!r}, but must be {wanted}")
    for name in taken:
        if name not in grid.variables and name not in _DEFAULTS:
            raise ValueError(f"axes.{name} is missing: {uses}")
