"""The sets over which a claim's variables range."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from wvjax.numerics.arguments import check_whole

Scale = Literal["linear", "log", "logit"]

# How near an open end at 0 is approached, in a width of 1 or more. Nearer, powers would underflow.
_NEAREST_TO_ZERO = 2.0**-60
_LOGIT_EDGE = 2.0**-53


def is_rounded(value: float, bits: int = 32) -> bool:
    """Whether a float has so many significant bits that it probably stands for another number."""
    return not (math.frexp(value)[0] * 2**bits).is_integer()


@dataclass(frozen=True)
class Real:
    """The real numbers from `lo` to `hi`.

    `open` leaves out the "lower" end, the "upper" end or "both". `scale` spreads the points evenly
    in x, in log x, or in logit x.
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
        if not (math.isfinite(self.hi - self.lo) and self.lo < self.hi):
            raise ValueError(
                f"Real needs finite ends with lo < hi, not {self.lo} and {self.hi}; "
                "for a single value use Each"
            )
        _check_choice("open", self.open, (None, "lower", "upper", "both"))
        _check_choice("scale", self.scale, ("linear", "log", "logit"))
        if self.scale == "log" and self.lo <= 0:
            raise ValueError(f"a log scale needs lo > 0, not {self.lo}")
        if self.scale == "logit" and not 0 <= self.lo < self.hi <= 1:
            raise ValueError(f"a logit scale needs ends in [0, 1], not {self.lo} and {self.hi}")
        if self.ends[0] > self.ends[1]:
            raise ValueError(f"no float lies safely between {self.lo} and {self.hi}")

    @property
    def ends(self) -> tuple[float, float]:
        """The least and greatest floats that are surely inside, whatever decimals were typed."""
        lo, hi = float(self.lo), float(self.hi)
        return (
            _inward(lo, hi, is_open=self.open in ("lower", "both")),
            _inward(hi, lo, is_open=self.open in ("upper", "both")),
        )

    def from_unit(self, unit: Any, xp: Any = np) -> Any:
        """Map [0, 1] onto the domain, evenly on its scale, with NumPy or `jax.numpy` as `xp`."""
        lo, hi = self._scaled_ends()
        scaled = lo + unit * (hi - lo)
        if self.scale == "linear":
            return scaled
        return xp.exp(scaled) if self.scale == "log" else 1 / (1 + xp.exp(-scaled))

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        lo, hi = self._scaled_ends()
        unit: np.ndarray = (self._scaled(values) - lo) / ((hi - lo) or 1)
        return unit.clip(0, 1)

    def _scaled_ends(self) -> tuple[float, float]:
        lo, hi = self._scaled(np.array(self.ends)).tolist()
        return lo, hi

    def _scaled(self, values: np.ndarray) -> Any:
        if self.scale == "logit":
            inner = values.clip(self.ends[0] or _LOGIT_EDGE * self.ends[1], 1 - _LOGIT_EDGE)
            return np.log(inner / (1 - inner))
        return np.log(values) if self.scale == "log" else values


@dataclass(frozen=True)
class Integer:
    """The whole numbers from `lo` to `hi` inclusive, traced: one compilation serves them all."""

    lo: int
    hi: int
    _: KW_ONLY
    scale: Literal["linear", "log"] = "linear"

    def __post_init__(self) -> None:
        _unwrap_ends(self)
        for end in (self.lo, self.hi):
            if not (isinstance(end, numbers.Real) and abs(end) <= 2**53 and end == int(end)):
                raise ValueError(f"Integer needs whole ends within ±2⁵³, not {end!r}")
        if self.lo > self.hi:
            raise ValueError(f"Integer needs lo ≤ hi, not {self.lo} and {self.hi}")
        _check_choice("scale", self.scale, ("linear", "log"))
        if self.scale == "log" and self.lo < 1:
            raise ValueError(f"a log scale needs lo ≥ 1, not {self.lo}")

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.lo), float(self.hi)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        lo, hi = self.ends
        spread = lo * ((hi + 1) / lo) ** unit if self.scale == "log" else lo + unit * (hi + 1 - lo)
        return np.asarray(np.floor(spread).clip(lo, hi))


@dataclass(frozen=True, init=False)
class Each:
    """Each of some Python values, passed as they are: one compilation for each."""

    values: tuple[Any, ...]

    def __init__(self, *values: Any) -> None:
        if not values:
            raise ValueError("Each needs at least one value")
        object.__setattr__(self, "values", values)


@dataclass(frozen=True, init=False)
class Vector:
    """Vectors with entries in `element`.

    The length is `n`, or each of a range of `n`, or that of the variable named by `like`.
    """

    element: Real | Integer
    sizes: tuple[int, ...]
    like: str | None

    def __init__(
        self,
        element: Real | Integer,
        n: int | Iterable[int] | None = None,
        *,
        like: str | None = None,
    ) -> None:
        if not isinstance(element, Real | Integer):
            raise ValueError(f"a Vector's element must be a Real or an Integer, not {element!r}")
        if (n is None) == (like is None):
            raise ValueError("a Vector needs either a length n or like=<another vector's name>")
        sizes = () if n is None else tuple(n) if isinstance(n, Iterable) else (n,)
        if like is None and not sizes:
            raise ValueError(f"n must be a length of at least 1, or a range of them, not {n!r}")
        for size in sizes:
            check_whole("n, a length,", size, booleans=True)
        object.__setattr__(self, "element", element)
        object.__setattr__(self, "sizes", tuple(sorted(set(map(int, sizes)))))
        object.__setattr__(self, "like", like)


class Committee(Vector):
    """Competences of `n` experts, each from `lo` to `hi`. `n` may be a range of sizes."""

    def __init__(self, n: int | Iterable[int], lo: float = 0, hi: float = 1) -> None:
        element = Real(lo, hi)
        if lo < 0 or hi > 1:
            raise ValueError(f"competences lie in [0, 1], not from {lo} to {hi}")
        super().__init__(element, n)


Domain = Real | Integer | Each | Vector


def _unwrap_ends(domain: Real | Integer) -> None:
    """An end such as jnp.log(2) is an array with no axes."""
    for name in ("lo", "hi"):
        if getattr(end := getattr(domain, name), "shape", None) == ():
            object.__setattr__(domain, name, end.item())


def _inward(end: float, other: float, *, is_open: bool) -> float:
    if is_open and end == 0:
        return math.copysign(min(abs(other), 1), other) * _NEAREST_TO_ZERO
    for _ in range(4 if is_rounded(end) else int(is_open)):
        end = math.nextafter(end, math.copysign(math.inf, other - end))
    return end


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
