"""What a sweep evaluates: the protocol, and its form for a function of one point."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.engine.jaxprs.compiling import cost_of, equations_in
from wvjax.sweeps.core.axes import Static
from wvjax.sweeps.core.grids import Grid

_MAX_CHUNK = 2**18
# Entries of the largest array in a chunk that a default chunk stays within.
CHUNK_ENTRIES = 2**22
# A chunk should end soon enough for the progress bar to move, and for a kill to lose little.
_LONGEST_SECONDS = 1.0
# A sweep is cut into this many chunks for the cores to share, unless they would be very short.
# The number of cores plays no part, since it would then change the result's last bits.
_SHARES = 256
_SHORTEST_SECONDS = 0.02
_OPERATION_SECONDS = 1e-9
# The length of a `while` loop is only guessed, and too few chunks would leave cores idle.
_LOOP_MARGIN = 16


class Demand(NamedTuple):
    """What one point takes, roughly: the entries of its largest array, and its time on a core."""

    entries: int
    seconds: float


def default_chunk_size(demand: Demand, points: int) -> int:
    """How many points fit in a little memory and time, and still leave work for every core."""
    seconds = min(max(points * demand.seconds / _SHARES, _SHORTEST_SECONDS), _LONGEST_SECONDS)
    by_time = int(seconds / demand.seconds)
    return max(min(_MAX_CHUNK, CHUNK_ENTRIES // max(demand.entries, 1), by_time), 1)


class Evaluator(Protocol):
    """A function of a batch of points, in a few variants that are compiled one by one."""

    @property
    def stepped(self) -> tuple[str, ...]:
        """The axes that choose the variant. A chunk holds one value of each."""

    def variant(self, positions: Mapping[str, int]) -> Hashable:
        """The variant for these positions on the stepped axes."""

    def evaluate(self, variant: Any, points: Mapping[str, Array]) -> dict[str, Array]:
        """Every array, given or returned, has a leading axis of the batch's length or of 1."""

    def demand(self) -> Demand:
        """What a point takes in the costliest variant."""

    def describe(self) -> dict[str, Any] | None:
        """JSON data that fixes the results, or None if only the traced code can say."""


class Pointwise:
    """A function that takes one value of each axis by keyword."""

    def __init__(self, function: Callable[..., Any], grid: Grid) -> None:
        _check_signature(function, list(grid.variables))
        self._function, self._grid = function, grid
        self.stepped = tuple(name for name, axis in grid.axes.items() if isinstance(axis, Static))
        # Under `jit` one trace serves both the estimate of cost and `vmap`.
        self._one = jax.jit(_OnePoint(function, grid, self.stepped), static_argnums=0)

    def variant(self, positions: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(positions[name] for name in self.stepped)

    def evaluate(self, variant: Any, points: Mapping[str, Array]) -> dict[str, Array]:
        shared = {name: x[0] for name, x in points.items() if len(x) == 1}
        varied = {name: x for name, x in points.items() if name not in shared}
        mapped: Any = jax.vmap(
            lambda point: self._one(variant, point | shared),
            axis_size=max(map(len, points.values()), default=1),
        )
        results: dict[str, Array] = mapped(varied)
        return results

    def demand(self) -> Demand:
        point = {
            name: jax.ShapeDtypeStruct(axis.entries, axis.sample().dtype)
            for name, axis in self._grid.axes.items()
            if name not in self.stepped
        }
        entries, operations = 1, 1
        for positions in self._grid.positions(self.stepped):
            jaxpr = self._one.trace(self.variant(positions), point).jaxpr.jaxpr
            cost = cost_of(jaxpr)
            loops = any(equation.primitive.name == "while" for equation in equations_in(jaxpr))
            entries = max(entries, cost.largest_array)
            operations = max(operations, cost.operations * (_LOOP_MARGIN if loops else 1))
        return Demand(entries, operations * _OPERATION_SECONDS)

    def describe(self) -> None:
        return None


class _OnePoint:
    __name__ = "point"

    def __init__(self, function: Callable[..., Any], grid: Grid, static: tuple[str, ...]) -> None:
        self._function, self._grid, self._static = function, grid, static

    def __call__(self, variant: tuple[int, ...], point: dict[str, Array]) -> dict[str, Array]:
        chosen = zip(self._static, variant, strict=True)
        static = {name: self._grid.value(name, position) for name, position in chosen}
        try:
            result = self._function(**point, **static, **self._grid.constants)
        except jax.errors.JAXTypeError as problem:
            raise ValueError(_TRACED_HINT) from problem
        except TypeError as problem:
            if "concrete" not in str(problem):
                raise
            raise ValueError(_TRACED_HINT) from problem
        own = getattr(self._function, "__name__", "")
        is_free = own.isidentifier() and own not in self._grid.variables
        return named_results(result, own if is_free else "value")


def named_results(result: Any, stem: str) -> dict[str, Array]:
    """Each array of a result, named by its keys, after `stem` if they are positions or none."""

    def name_of(path: Any) -> str:
        name = jax.tree_util.keystr(path, simple=True, separator="_")
        if name and not name[0].isdigit():
            return name
        return f"{stem}_{name}" if name else stem

    leaves, _ = jax.tree.flatten_with_path(result)
    if not leaves:
        raise ValueError("the function returned nothing")
    names = [name_of(path) for path, _ in leaves]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two of the function's results would be named {repeated[0]}")
    return {name: _real(name, leaf) for name, (_, leaf) in zip(names, leaves, strict=True)}


_TRACED_HINT = (
    "the function gets JAX tracers: write it with jax.numpy, and with jnp.where for `if`. "
    "An axis that sets a shape or a branch must be static, as in n=Each(3, 5, 7)"
)


def _real(name: str, leaf: Any) -> Array:
    try:
        array = jnp.asarray(leaf)
    except (TypeError, ValueError):
        array = None
    if array is None or jnp.iscomplexobj(array):
        raise ValueError(f"the function must return real numbers or booleans, but {name} is not")
    if array.size == 0:
        raise ValueError(f"the function's result {name} is empty")
    return array


def _check_signature(function: Callable[..., Any], names: list[str]) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as problem:
        raise ValueError(
            f"the function must take each axis ({', '.join(names)}) by keyword: {problem}"
        ) from None
