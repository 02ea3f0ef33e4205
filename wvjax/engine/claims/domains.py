"""The sets over which a claim's variables range."""

import functools
import math
import numbers
import sys
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from wvjax.engine.claims import scales
from wvjax.numerics.arguments import check_whole

Scale = Literal["linear", "log", "logit"]

# Floats hold every whole number up to this one.
LARGEST_COUNT = 2**53
# How near an open end at 0 is approached, in a width of 1 or more. Nearer, powers would underflow.
_NEAREST_TO_ZERO = 2.0**-60


def is_rounded(value: float, bits: int = 32) -> bool:
    """Whether a float has so many significant bits that it probably stands for another number."""
    return not (math.frexp(value)[0] * 2**bits).is_integer()


@dataclass(frozen=True)
class Real:
    """The real numbers from `lo` to `hi`.

    Attributes:
        lo, hi: The ends. Either may be infinite, and an infinite end is always open.
        open: Leaves out the "lower" end, the "upper" end or "both".
        scale: Spreads the points evenly in x ("linear"), in log x ("log") or in logit x ("logit").
            An infinite range has a scale of its own, which reaches every order of magnitude.

    >>> Real(0, math.inf)
    Real(lo=0, hi=inf, open='upper', scale='linear')
    """

    lo: float
    hi: float
    _: KW_ONLY
    open: Literal["lower", "upper", "both"] | None = None
    scale: Scale = "linear"

    def __post_init__(self) -> None:
        _unwrap_ends(self)
        if not all(isinstance(end, numbers.Real) for end in (self.lo, self.hi)):
            raise ValueError(f"Real needs two numbers, not {self.lo!r} and {self.hi!r}")
        if not self.lo < self.hi:
            raise ValueError(
                f"Real needs ends with lo < hi, not {self.lo} and {self.hi}; "
                "for a single value use Each"
            )
        finite = [end for end in (self.lo, self.hi) if abs(end) != math.inf]
        reach = sys.float_info.max if self.is_bounded else 1e300
        if finite and max(abs(finite[0]), abs(finite[-1]), finite[-1] - finite[0]) > reach:
            raise ValueError(
                "Real needs finite ends that floats can span; for no end at all use math.inf"
            )
        _check_choice("open", self.open, (None, "lower", "upper", "both"))
        _check_choice("scale", self.scale, ("linear", "log", "logit"))
        if self.scale == "log" and self.lo <= 0:
            raise ValueError(f"a log scale needs lo > 0, not {self.lo}")
        if self.scale == "logit" and not 0 <= self.lo < self.hi <= 1:
            raise ValueError(f"a logit scale needs ends in [0, 1], not {self.lo} and {self.hi}")
        for name, end in (("lower", self.lo), ("upper", self.hi)):
            if abs(end) == math.inf:
                object.__setattr__(self, "open", name if self.open in (None, name) else "both")
        if self.ends[0] > self.ends[1]:
            raise ValueError(f"no float lies safely between {self.lo} and {self.hi}")

    @property
    def is_bounded(self) -> bool:
        return -math.inf < self.lo and self.hi < math.inf

    @functools.cached_property
    def ends(self) -> tuple[float, float]:
        """The least and greatest floats that are tried: finite, and surely inside the domain."""
        return (
            _inward(self.lo, self.hi, is_open=self.open in ("lower", "both")),
            _inward(self.hi, self.lo, is_open=self.open in ("upper", "both")),
        )

    def from_unit(self, unit: Any, xp: Any = np) -> Any:
        """Map [0, 1] onto the domain, evenly on its scale, with NumPy or `jax.numpy` as `xp`."""
        return self._spread().from_unit(unit, xp)

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        return self._spread().to_unit(values)

    def _spread(self) -> scales.Spread:
        scale = scales.BY_NAME[self.scale] if self.is_bounded else scales.heavy_tailed
        return scale(*self.ends)


@dataclass(frozen=True)
class Integer:
    """The whole numbers from `lo` to `hi` inclusive, traced: one compilation serves them all.

    Attributes:
        lo, hi: The ends: whole numbers within ±2⁵³, or infinite.
        scale: Spreads the points evenly in n ("linear") or in log n ("log"). An infinite range has
            a scale of its own, which reaches every order of magnitude.

    >>> Integer(1, math.inf)
    Integer(lo=1, hi=inf, scale='linear')
    """

    lo: int | float
    hi: int | float
    _: KW_ONLY
    scale: Literal["linear", "log"] = "linear"

    def __post_init__(self) -> None:
        _unwrap_ends(self)
        for end, no_end in ((self.lo, -math.inf), (self.hi, math.inf)):
            if not (isinstance(end, numbers.Real) and (end == no_end or _is_countable(end))):
                raise ValueError(f"Integer needs whole ends within ±2⁵³, or {no_end}, not {end!r}")
        if self.lo > self.hi:
            raise ValueError(f"Integer needs lo ≤ hi, not {self.lo} and {self.hi}")
        _check_choice("scale", self.scale, ("linear", "log"))
        if self.scale == "log" and self.lo < 1:
            raise ValueError(f"a log scale needs lo ≥ 1, not {self.lo}")

    @property
    def is_bounded(self) -> bool:
        return -math.inf < self.lo and self.hi < math.inf

    @property
    def ends(self) -> tuple[float, float]:
        """The least and greatest values that are tried, which are finite."""
        return max(float(self.lo), -scales.LARGEST), min(float(self.hi), scales.LARGEST)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        lo, hi = self.ends
        if not self.is_bounded:
            spread = scales.heavy_tailed(lo - 0.5, hi + 0.5).from_unit(unit) + 0.5
        elif self.scale == "log":
            spread = lo * ((hi + 1) / lo) ** unit
        else:
            spread = lo + unit * (hi + 1 - lo)
        return np.asarray(np.floor(spread).clip(lo, hi))


@dataclass(frozen=True, init=False)
class Each:
    """Each of some Python values, passed as they are: one compilation for each.

    Attributes:
        values: The values, in the order given.

    >>> Each("split", "error").values
    ('split', 'error')
    """

    values: tuple[Any, ...]

    def __init__(self, *values: Any) -> None:
        if not values:
            raise ValueError("Each needs at least one value")
        object.__setattr__(self, "values", values)


@dataclass(frozen=True, init=False)
class Vector:
    """Vectors with entries in one domain.

    Args:
        element: The `Real` or `Integer` domain of each entry.
        n: The length, or several lengths.
        like: In place of `n`, the name of another vector whose length this one shares.
        ordered: Whether the entries increase, v[0] ≤ v[1] ≤ …. Equal entries are included.

    >>> Vector(Real(0, 1), range(2, 5), ordered=True).sizes
    (2, 3, 4)
    """

    element: Real | Integer
    sizes: tuple[int, ...]
    like: str | None
    ordered: bool

    def __init__(
        self,
        element: Real | Integer,
        n: int | Iterable[int] | None = None,
        *,
        like: str | None = None,
        ordered: bool = False,
    ) -> None:
        if not isinstance(element, Real | Integer):
            raise ValueError(f"a Vector's element must be a Real or an Integer, not {element!r}")
        if (n is None) == (like is None):
            raise ValueError(
                f"a {type(self).__name__} needs either a length n or like=<another vector's name>"
            )
        sizes = () if n is None else tuple(n) if isinstance(n, Iterable) else (n,)
        if like is None and not sizes:
            raise ValueError(f"n must be a length of at least 1, or a range of them, not {n!r}")
        for size in sizes:
            check_whole("n, a length,", size, booleans=True)
        _check_choice("ordered", ordered, (False, True))
        object.__setattr__(self, "element", element)
        object.__setattr__(self, "sizes", tuple(sorted(set(map(int, sizes)))))
        object.__setattr__(self, "like", like)
        object.__setattr__(self, "ordered", bool(ordered))


class Committee(Vector):
    """The competences of a committee of experts.

    Args:
        n: The number of experts, or several numbers.
        lo, hi: The least and greatest competence.
        ordered: Whether the competences increase, so that the best expert comes last.

    >>> Committee(3, lo=0.5, ordered=True).element
    Real(lo=0.5, hi=1, open=None, scale='linear')
    """

    def __init__(
        self, n: int | Iterable[int], lo: float = 0, hi: float = 1, *, ordered: bool = False
    ) -> None:
        element = Real(lo, hi)
        if lo < 0 or hi > 1:
            raise ValueError(f"competences lie in [0, 1], not from {lo} to {hi}")
        super().__init__(element, n, ordered=ordered)


class Simplex(Vector):
    """Probability vectors: the entries are at least 0, and add up to exactly 1.

    Args:
        n: The number of entries, or several numbers.
        like: In place of `n`, the name of another vector whose length this one shares.
        ordered: Whether the entries increase.

    >>> Simplex([2, 3]).sizes
    (2, 3)
    """

    def __init__(
        self,
        n: int | Iterable[int] | None = None,
        *,
        like: str | None = None,
        ordered: bool = False,
    ) -> None:
        super().__init__(Real(0, 1), n, like=like, ordered=ordered)


Domain = Real | Integer | Each | Vector


def _unwrap_ends(domain: Real | Integer) -> None:
    """An end such as jnp.log(2) is an array with no axes."""
    for name in ("lo", "hi"):
        if getattr(end := getattr(domain, name), "shape", None) == ():
            object.__setattr__(domain, name, end.item())


def _is_countable(end: Any) -> bool:
    return bool(abs(end) <= LARGEST_COUNT and end == int(end))


def _inward(end: float, other: float, *, is_open: bool) -> float:
    """A float inside the range that is near `end`, whatever number was meant by that."""
    if abs(end) == math.inf:
        return math.copysign(scales.LARGEST, end)
    if is_open and end == 0:
        is_infinite = abs(other) == math.inf
        nearest = scales.SMALLEST if is_infinite else min(abs(other), 1) * _NEAREST_TO_ZERO
        return math.copysign(nearest, other)
    inner = float(end)
    # A fraction or a large integer may have been rounded to a float with few bits.
    for _ in range(4 if is_rounded(inner) or inner != end else int(is_open)):
        inner = math.nextafter(inner, math.inf if other > end else -math.inf)
    return inner


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
