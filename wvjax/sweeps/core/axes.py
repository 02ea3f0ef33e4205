"""The kinds of axis. Each makes its values on the device, from their positions."""

import abc
import collections
import dataclasses
import functools
import hashlib
import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.engine.claims.domains import Each
from wvjax.numerics.arguments import check_whole

# A spacing up to this long is a table, which keeps typed decimals exact.
_TABULATED = 2**18
# A longer list is recorded by its digest.
_SPELT_OUT = 1000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

MAX_COUNT = 2**53  # Floats hold every whole number up to this.


class Axis(abc.ABC):
    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def at(self, index: Array, table: Any) -> Array:
        """The values at traced positions. `table` is this axis's own, already on the device."""

    @abc.abstractmethod
    def describe(self) -> Any:
        """JSON data that is equal for two axes only if their values are."""

    @property
    def table(self) -> np.ndarray | None:
        return None

    @property
    def entries(self) -> tuple[int, ...]:
        """The shape of one value."""
        return ()

    def take(self, index: np.ndarray) -> np.ndarray:
        """The labels of some positions. The device makes them, so that they round as points do."""
        with jax.enable_x64(True):
            return np.asarray(_values_at(self, index))

    def sample(self) -> np.ndarray:
        """Enough of the values to check that all are in an interval, or that all are whole."""
        return self.take(np.array([0, min(1, len(self) - 1), len(self) - 1]))


@functools.partial(jax.jit, static_argnums=0)
def _values_at(axis: Axis, index: Array) -> Array:
    return axis.at(index, None)


@dataclass(frozen=True, eq=False)
class Listed(Axis):
    """Numbers, or the rows of a matrix."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @property
    def table(self) -> np.ndarray:
        return self.values

    @property
    def entries(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    def at(self, index: Array, table: Array) -> Array:
        return table.at[index].get(mode="promise_in_bounds")

    def take(self, index: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[index])

    def sample(self) -> np.ndarray:
        return self.values

    def describe(self) -> Any:
        if self.values.size <= _SPELT_OUT and np.isfinite(self.values).all():
            return self.values.tolist()
        digest = hashlib.sha256(np.ascontiguousarray(self.values).data).hexdigest()
        return {"shape": list(self.values.shape), "sha256": digest}


@dataclass(frozen=True)
class Stepped(Axis):
    """A `range`, however long."""

    values: range

    def __len__(self) -> int:
        return len(self.values)

    def at(self, index: Array, table: None) -> Array:
        return self.values.start + self.values.step * index

    def take(self, index: np.ndarray) -> np.ndarray:
        return np.asarray(self.values.start + self.values.step * index)

    def describe(self) -> Any:
        return {"range": [self.values[0], self.values[-1]], "step": self.values.step}


@dataclass(frozen=True)
class _LongSpacing(Axis):
    first: float
    last: float
    count: int
    scale: Literal["linear", "log"]

    def __len__(self) -> int:
        return self.count

    def at(self, index: Array, table: None) -> Array:
        linear = self.scale == "linear"
        first, last = (end if linear else math.log(end) for end in (self.first, self.last))
        scaled = first + index * ((last - first) / (self.count - 1))
        # Rounding must neither miss an end nor pass it: a probability of 1 + 2⁻⁵² is no use.
        inside = jnp.clip(scaled if linear else jnp.exp(scaled), *sorted((self.first, self.last)))
        return jnp.select([index == 0, index == self.count - 1], [self.first, self.last], inside)

    def describe(self) -> Any:
        return {self.scale: [self.first, self.last], "count": self.count}


@dataclass(frozen=True)
class Random(Axis):
    """`count` vectors of `n` entries, uniform from `lo` to `hi`. The sweep's seed fixes them."""

    count: int
    n: int
    lo: float = 0
    hi: float = 1
    stream: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("count", "n"):
            check_whole(name, getattr(self, name), 1, MAX_COUNT)
        real = all(isinstance(end, numbers.Real) for end in (self.lo, self.hi))
        if not (real and math.isfinite(self.hi - self.lo) and self.lo < self.hi):
            raise ValueError(f"lo and hi must be numbers with lo < hi, not {self.lo}, {self.hi}")

    def seeded(self, seed: int, name: str) -> "Random":
        digest = hashlib.sha256(f"{seed} {name}".encode()).digest()
        copy = dataclasses.replace(self)
        object.__setattr__(copy, "stream", int.from_bytes(digest[:8], "little"))
        return copy

    def __len__(self) -> int:
        return self.count

    @property
    def entries(self) -> tuple[int, ...]:
        return (self.n,)

    def at(self, index: Array, table: None) -> Array:
        # SplitMix64. Unlike jax.random, it gives a stored seed the same meaning in every release,
        # and it costs less than the cheapest functions that are swept.
        counters = np.arange(1, self.n + 1, dtype=np.uint64) * _GOLDEN + np.uint64(self.stream)
        stride = np.uint64(self.n * int(_GOLDEN) % 2**64)
        bits = (index.astype(np.uint64) * stride)[:, None] + counters[None]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ (bits >> shift)) * np.uint64(factor)
        mantissa = (bits ^ (bits >> 31)) >> 12
        unit = lax.bitcast_convert_type(mantissa | np.uint64(0x3FF << 52), np.float64) - 1
        lo, hi = float(self.lo), float(self.hi)
        return unit if (lo, hi) == (0, 1) else jnp.minimum(lo + unit * (hi - lo), hi)

    def sample(self) -> np.ndarray:
        return np.array([self.lo, self.hi], float)

    def describe(self) -> Any:
        ends = {"lo": float(self.lo), "hi": float(self.hi)}
        return {"random": int(self.count), "n": int(self.n), **ends}


@dataclass(frozen=True, eq=False)
class Static(Axis):
    """Python values, which reach the function as they are: one compilation for each."""

    values: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.values)

    def at(self, index: Array, table: None) -> Array:
        raise TypeError("a static axis has no values on the device")

    def take(self, index: np.ndarray) -> np.ndarray:
        if all(is_number(value) for value in self.values):
            return _numbers(self.values).take(index)
        names = [getattr(value, "__name__", None) or str(value) for value in self.values]
        # An address would differ in the run that resumes this one.
        names = [re.sub(" at 0x[0-9a-f]+", "", name) for name in names]
        return np.array(_told_apart(names, self.values), object).take(index)

    def sample(self) -> np.ndarray:
        return self.take(np.arange(len(self)))

    def describe(self) -> Any:
        labels = self.sample()
        return labels.tolist() if labels.dtype == object else Listed(labels).describe()


def _told_apart(names: list[str], values: Sequence[Any]) -> list[str]:
    """Add the position to a name that several values share, as lambdas do."""
    counts = collections.Counter(names)
    return [
        name if counts[name] == 1 or isinstance(value, str) else f"{name} {position}"
        for position, (name, value) in enumerate(zip(names, values, strict=True))
    ]


def spaced(first: Fraction, last: Fraction, count: int, scale: Literal["linear", "log"]) -> Axis:
    """`count` values from `first` to `last` inclusive, evenly spaced on a scale."""
    if scale == "log" and min(float(first), float(last)) <= 0:
        raise ValueError(f"a log spacing needs ends above 0, not {float(min(first, last))}")
    if count == 1 and first != last:
        raise ValueError("a count of 1 cannot reach both ends; for one value, give that value")
    if count > _TABULATED:
        return _LongSpacing(float(first), float(last), count, scale)
    if scale == "log":
        return Listed(np.geomspace(float(first), float(last), count))
    # Whole numbers divide with one rounding, so that 0.7 in the grid is the 0.7 that one types.
    step = (last - first) / max(count - 1, 1)
    unit = math.lcm(first.denominator, step.denominator)
    start, stride = int(first * unit), int(step * unit)
    return Listed(np.array([(start + i * stride) / unit for i in range(count)]))


def is_constant(given: Any) -> bool:
    """Whether this is one value for the whole sweep, rather than an axis."""
    single = isinstance(given, str | numbers.Number) or getattr(given, "shape", None) == ()
    return single or given is None or callable(given)


def as_axis(given: Any) -> Axis:
    if isinstance(given, Axis):
        return given
    if isinstance(given, Each):
        return Static(given.values)
    if not (isinstance(given, Sequence) or hasattr(given, "__array__")):
        raise ValueError(
            f"give a list, a range or an array such as np.linspace(0, 1, 11), not {given!r:.60}"
        )
    if isinstance(given, range) and given:
        if max(abs(given[0]), abs(given[-1])) > 2**53:
            raise ValueError("a range must stay within ±2⁵³")
        return Stepped(given)
    if isinstance(given, range) or len(given) == 0:
        raise ValueError("the axis is empty")
    if np.ma.is_masked(given):
        raise ValueError("it has masked entries; drop them or fill them in")
    if hasattr(given, "__array__"):
        # Iterating over a pandas table would give the names of its columns, and not its rows.
        given = np.asarray(given)
        if given.dtype.kind in "iuf":
            return Listed(_numbers(given))
    items = tuple(item.item() if isinstance(item, np.generic) else item for item in given)
    static = [isinstance(item, str | bool) or item is None or callable(item) for item in items]
    if any(static) and any(map(is_number, items)):
        raise ValueError("it mixes numbers with other values; wrap them in Each(…) if that's meant")
    return Static(items) if any(static) else Listed(_numbers(items))


def _numbers(given: Any) -> np.ndarray:
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError("its rows must all have one length") from None
    if values.dtype.kind not in "iuf" and not all(map(is_number, values.flat)):
        raise ValueError(f"it must hold real numbers, but is {given!r:.60}")
    try:
        values = values.astype(np.int64 if np.can_cast(values.dtype, np.int64) else np.float64)
    except OverflowError:
        raise ValueError("it holds a number that is too large for a float") from None
    if values.ndim > 2 or values.size == 0:
        raise ValueError(f"it must hold numbers or rows of numbers, but has shape {values.shape}")
    if np.isnan(values).any():
        raise ValueError("it holds NaN")
    return values


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number) and not isinstance(value, bool | complex)
