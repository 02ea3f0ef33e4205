"""Named axes combined into a grid, and the grid cut into rectangular chunks."""

import difflib
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wvjax.numerics.arguments import check_whole
from wvjax.sweeps.core.axes import MAX_COUNT, Axis, Random, Static, as_axis, is_constant

# A chunk spans this many reduced points if it can, so that merging costs less than reducing.
_REDUCED_RUN = 1024


@dataclass(frozen=True)
class Grid:
    """Zipped axes share a dimension, which has the name of the first of them."""

    axes: dict[str, Axis]
    constants: dict[str, Any]
    dimensions: dict[str, tuple[str, ...]]
    seed: int

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(self.axes[name]) for name in self.dimensions}

    @property
    def points(self) -> int:
        return math.prod(self.sizes.values())

    @property
    def variables(self) -> dict[str, Axis]:
        """Every axis, and every constant as an axis of one value."""
        return self.axes | {name: Static((value,)) for name, value in self.constants.items()}

    def dimension_of(self, name: str) -> str:
        return next(key for key, names in self.dimensions.items() if name in names)

    def value(self, name: str, position: int) -> Any:
        axis = self.axes[name]
        if isinstance(axis, Static):
            return axis.values[position]
        return axis.take(np.array([position]))[0].tolist()

    def positions(self, names: Collection[str]) -> Iterator[dict[str, int]]:
        """Each combination of positions that these axes take together."""
        shared = {name: self.dimension_of(name) for name in names}
        dimensions = list(dict.fromkeys(shared.values()))
        for point in itertools.product(*(range(self.sizes[key]) for key in dimensions)):
            yield {name: point[dimensions.index(key)] for name, key in shared.items()}

    def describe(self) -> dict[str, Any]:
        return {
            "axes": {name: axis.describe() for name, axis in self.variables.items()},
            "dimensions": [list(names) for names in self.dimensions.values()],
        }


def make_grid(given: Mapping[str, Any], zipped: Iterable[Iterable[str]], seed: int) -> Grid:
    if not isinstance(given, Mapping) or not given:
        raise ValueError("axes must map each name to its values, as in {'p': [0.6, 0.7]}")
    check_whole("seed", seed, 0, MAX_COUNT)
    axes, constants = {}, {}
    for name, values in given.items():
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"axes: {name!r} cannot be the name of an argument")
        if is_entry(name):
            raise ValueError(f"axes: names like {name} are kept for a vector's entries; rename it")
        if is_constant(values):
            if values != values:
                raise ValueError(f"axes.{name} is NaN")
            constants[name] = values.item() if hasattr(values, "item") else values
            continue
        try:
            axis = as_axis(values)
        except ValueError as problem:
            raise ValueError(f"axes.{name}: {problem}") from None
        axes[name] = axis.seeded(seed, name) if isinstance(axis, Random) else axis
    grid = Grid(axes, constants, _dimensions(axes, zipped), int(seed))
    if grid.points >= 2**62:
        raise ValueError(f"axes: {grid.points:.3g} points are more than can be numbered")
    return grid


def _dimensions(
    axes: dict[str, Axis], zipped: Iterable[Iterable[str]]
) -> dict[str, tuple[str, ...]]:
    group_of: dict[str, tuple[str, ...]] = {}
    for group in _groups(zipped):
        for name in group:
            if not (isinstance(name, str) and name in axes):
                raise ValueError(f"zipped: {unknown('axis', name, axes)}")
            if name in group_of:
                raise ValueError(f"zipped: {name} is named twice")
            group_of[name] = group
        if len({len(axes[name]) for name in group}) > 1:
            lengths = ", ".join(f"{name} has {len(axes[name])}" for name in group)
            raise ValueError(f"zipped: axes must have as many values as each other, but {lengths}")
    return {group[0]: group for group in (group_of.get(name, (name,)) for name in axes)}


def _groups(zipped: Any) -> list[tuple[Any, ...]]:
    """The groups of zipped names. A single group may come bare."""

    def is_list(given: Any) -> bool:
        return isinstance(given, Iterable) and not isinstance(given, str)

    groups: list[Any] = list(zipped) if is_list(zipped) else [None]
    if groups and all(isinstance(name, str) for name in groups):
        return [tuple(groups)]
    if not all(map(is_list, groups)):
        raise ValueError(f"zipped must list groups of axes, as in [('n', 'm')], not {zipped!r:.60}")
    return [tuple(group) for group in groups]


def is_entry(dimension: Any) -> bool:
    """Whether a result's dimension runs along a vector's entries, and so is no axis."""
    return bool(re.search(r"_entry(_\d+)?$", str(dimension)))


def unknown(kind: str, name: Any, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known) or 'none'}"
    return f"no {kind} is named {name!r}; {hint}"


@dataclass(frozen=True)
class Tiling:
    """Chunks in the order of work. Reduced dimensions come last, so they are finished first."""

    sizes: dict[str, int]
    extents: dict[str, int]
    kept: tuple[str, ...]

    @property
    def reduced(self) -> tuple[str, ...]:
        return tuple(self.sizes)[len(self.kept) :]

    @property
    def chunks(self) -> int:
        return math.prod(map(self._count, self.sizes))

    @property
    def chunks_per_block(self) -> int:
        """How many chunks are merged into one block of the result."""
        return math.prod(map(self._count, self.reduced))

    def region(self, chunk: int) -> dict[str, slice]:
        region = {}
        for name in reversed(self.sizes):
            chunk, position = divmod(chunk, self._count(name))
            start = position * self.extents[name]
            region[name] = slice(start, min(start + self.extents[name], self.sizes[name]))
        return {name: region[name] for name in self.sizes}

    def points_before(self, chunk: int) -> int:
        if chunk >= self.chunks:
            return math.prod(self.sizes.values())
        points, width, rest = 0, 1, math.prod(self.sizes.values())
        for name, span in self.region(chunk).items():
            rest //= self.sizes[name]
            points += width * span.start * rest
            width *= span.stop - span.start
        return points

    def _count(self, name: str) -> int:
        return -(-self.sizes[name] // self.extents[name])


def tile(
    grid: Grid, chunk_size: int, *, single: Collection[str], reduced: Collection[str], cells: int
) -> Tiling:
    """Cut a grid into chunks of at most `chunk_size` points, and at most `cells` kept ones.

    A chunk holds one value of each of the `single` dimensions.
    """
    sizes = grid.sizes
    kept = tuple(name for name in sizes if name not in reduced)
    dropped = tuple(name for name in sizes if name in reduced)
    free = {name: 1 if name in single else size for name, size in sizes.items()}
    run = min(math.prod(free[name] for name in dropped), _REDUCED_RUN)
    extents = _fill({name: free[name] for name in kept}, min(chunk_size // run, cells))
    room = chunk_size // math.prod(extents.values())
    extents |= _fill({name: free[name] for name in dropped}, room)
    order = kept + dropped
    return Tiling({key: sizes[key] for key in order}, {key: extents[key] for key in order}, kept)


def _fill(sizes: dict[str, int], room: int) -> dict[str, int]:
    extents = {}
    for name, size in reversed(sizes.items()):
        # Equal pieces waste the least on padding the last one.
        pieces = -(-size // max(room, 1))
        extents[name] = -(-size // pieces)
        room //= extents[name]
    return extents
