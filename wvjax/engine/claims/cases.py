"""Domains split into cases of one shape each, within which a point is a row of numbers."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wvjax.engine.claims import simplex
from wvjax.engine.claims.domains import LARGEST_COUNT, Domain, Each, Integer, Real, Simplex, Vector


@dataclass(frozen=True)
class Variable:
    """A traced variable, and the columns that it takes in a row: one for each entry."""

    name: str
    element: Real | Integer
    shape: tuple[int, ...]
    columns: slice
    ordered: bool = False
    on_simplex: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.element, Integer)

    def arranged(self, entries: Any, xp: Any = np) -> Any:
        """Entries from `element`, on the last axis, made to add up to 1 or to rise as they must."""
        if self.on_simplex:
            entries = simplex.normalised(entries, xp)
        return xp.sort(entries, axis=-1) if self.ordered else entries


@dataclass(frozen=True)
class Case:
    """One choice of every static value and every length: what is compiled once."""

    static: Mapping[str, Any]
    variables: tuple[Variable, ...]
    whole_as_float: bool = False  # Whole variables are passed as floats, which cannot wrap round.

    @property
    def dimension(self) -> int:
        return int(self.variables[-1].columns.stop) if self.variables else 0

    @property
    def is_bounded(self) -> bool:
        return all(variable.element.is_bounded for variable in self.variables)

    @property
    def is_box(self) -> bool:
        """Whether each column is free of the others, as those of a simplex or an order are not."""
        return not any(variable.ordered or variable.on_simplex for variable in self.variables)

    @property
    def ends(self) -> np.ndarray:
        """The least and greatest value that is tried in each column. An infinite end is cut off."""
        ends = np.empty((2, self.dimension))
        for variable in self.variables:
            reach = LARGEST_COUNT if variable.is_whole and not self.whole_as_float else np.inf
            ends[:, variable.columns] = np.clip(variable.element.ends, -reach, reach)[:, None]
        return ends

    @property
    def real_columns(self) -> np.ndarray:
        real = np.zeros(self.dimension, bool)
        for variable in self.variables:
            real[variable.columns] = not variable.is_whole
        return real

    def arguments(self, row: Any) -> dict[str, Any]:
        """The keyword arguments at a NumPy or JAX row."""
        arguments = dict(self.static)
        for variable in self.variables:
            value = row[variable.columns].reshape(variable.shape)
            as_integer = variable.is_whole and not self.whole_as_float
            arguments[variable.name] = value.astype(int) if as_integer else value
        return arguments

    def point(self, row: np.ndarray) -> dict[str, Any]:
        """The same in Python's own numbers and lists, for results."""
        point = dict(self.static)
        for variable in self.variables:
            entries = list(map(int if variable.is_whole else float, row[variable.columns]))
            point[variable.name] = entries if variable.shape else entries[0]
        return point

    def inside(self, rows: Any, xp: Any = np) -> Any:
        """Rows moved into the domain, exactly. Those in it already stay where they are."""
        if xp is np:
            rows = rows.clip(*self.ends)
        else:  # JAX's `clip` would halve the slope at an end.
            lo, hi = (np.broadcast_to(end, rows.shape) for end in self.ends)
            rows = xp.where(rows < lo, lo, xp.where(rows > hi, hi, rows))
        if self.is_box:
            return rows
        columns = [v.arranged(rows[..., v.columns], xp) for v in self.variables]
        return xp.concatenate(columns, axis=-1)

    def is_arranged(self, rows: np.ndarray) -> np.ndarray:
        """Whether in each row the ordered vectors rise, and the simplices add up to exactly 1."""
        arranged = np.ones(len(rows), bool)
        for variable in self.variables:
            entries = rows[:, variable.columns]
            if variable.on_simplex:
                arranged &= simplex.contains(entries)
            if variable.ordered:
                arranged &= (entries[:, :-1] <= entries[:, 1:]).all(axis=1)
        return arranged

    def shape(self) -> dict[str, Any]:
        """What tells this case from the others."""
        vectors = (variable for variable in self.variables if variable.shape)
        return {**self.static, **{f"len({vector.name})": vector.shape[0] for vector in vectors}}

    def to_unit(self, rows: np.ndarray) -> np.ndarray:
        """Coordinates in the unit cube for the real variables; whole ones are left as they are."""
        unit = rows.copy()
        for variable in self.variables:
            entries = rows[:, variable.columns]
            if variable.on_simplex:
                # Only the proportions count, and steps should be small beside them.
                unit[:, variable.columns] = entries / entries.max(axis=1, keepdims=True)
            elif isinstance(variable.element, Real):
                unit[:, variable.columns] = variable.element.to_unit(entries)
        return unit

    def from_unit(self, unit: Any, xp: Any = np) -> Any:
        """The inverse of `to_unit`, on the last axis, with NumPy or `jax.numpy` as `xp`."""
        columns = [
            variable.element.from_unit(unit[..., variable.columns], xp)
            if isinstance(variable.element, Real)
            else unit[..., variable.columns]
            for variable in self.variables
        ]
        return self.inside(xp.concatenate(columns, axis=-1), xp)

    def with_variable(self, name: str, element: Real) -> "Case":
        """The same case with one more number at the end of each row."""
        added = Variable(name, element, (), slice(self.dimension, self.dimension + 1))
        return replace(self, variables=(*self.variables, added))


def split_into_cases(domains: Mapping[str, Domain]) -> list[Case]:
    """Every case of the domains, the smallest first."""
    choices = {
        name: domain.values if isinstance(domain, Each) else domain.sizes
        for name, domain in domains.items()
        if isinstance(domain, Each) or (isinstance(domain, Vector) and domain.like is None)
    }
    cases = []
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        static = {name: chosen[name] for name in chosen if isinstance(domains[name], Each)}
        cases.append(Case(static, tuple(_variables(domains, chosen))))
    return sorted(cases, key=lambda case: case.dimension)


def _variables(domains: Mapping[str, Domain], chosen: Mapping[str, Any]) -> Iterator[Variable]:
    start = 0
    for name, domain in domains.items():
        if isinstance(domain, Vector):
            size = chosen[_length_owner(name, domains)]
            columns, on_simplex = slice(start, start + size), isinstance(domain, Simplex)
            yield Variable(name, domain.element, (size,), columns, domain.ordered, on_simplex)
            start += size
        elif not isinstance(domain, Each):
            yield Variable(name, domain, (), slice(start, start + 1))
            start += 1


def _length_owner(name: str, domains: Mapping[str, Domain]) -> str:
    owner = name
    for _ in domains:
        domain = domains.get(owner)
        if not isinstance(domain, Vector):
            break
        if domain.like is None:
            return owner
        owner = domain.like
    raise ValueError(f"{name} takes its length from {owner!r}, which is no vector with a length")
