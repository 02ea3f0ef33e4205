"""Maps from the unit interval onto a range, which say how points are spread over it.

Each scale is a rising function and its inverse. Points are spread evenly in the function's value.
An inverse takes NumPy or `jax.numpy` as `xp`, so that a climb can differentiate it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# An infinite range is followed to these magnitudes. Each is the other's reciprocal, neither is
# subnormal, and the distance between any two points is finite.
SMALLEST, LARGEST = 2.0**-1022, 2.0**1022

_LOGIT_EDGE = 2.0**-53
# Half of the points of an infinite range lie within this many powers of e of its middle.
_HALF_WIDTH = 3.0


class Spread(NamedTuple):
    """A scale, and the range from `lo` to `hi` that it covers."""

    lo: float
    hi: float
    forward: Callable[[Any], Any]
    inverse: Callable[[Any, Any], Any]

    def from_unit(self, unit: Any, xp: Any = np) -> Any:
        lo, hi = self._scaled_ends()
        return self.inverse(lo + unit * (hi - lo), xp)

    def to_unit(self, values: np.ndarray) -> np.ndarray:
        lo, hi = self._scaled_ends()
        return np.asarray((self.forward(values) - lo) / ((hi - lo) or 1)).clip(0, 1)

    def _scaled_ends(self) -> tuple[float, float]:
        lo, hi = self.forward(np.array([self.lo, self.hi])).tolist()
        return lo, hi


def linear(lo: float, hi: float) -> Spread:
    return Spread(lo, hi, lambda x: x, lambda scaled, xp: scaled)


def log(lo: float, hi: float) -> Spread:
    return Spread(lo, hi, np.log, lambda scaled, xp: xp.exp(scaled))


def logit(lo: float, hi: float) -> Spread:
    def forward(x: np.ndarray) -> Any:
        inner = x.clip(lo or _LOGIT_EDGE * hi, 1 - _LOGIT_EDGE)
        return np.log(inner / (1 - inner))

    return Spread(lo, hi, forward, lambda scaled, xp: 1 / (1 + xp.exp(-scaled)))


def heavy_tailed(lo: float, hi: float) -> Spread:
    """For an infinite range: the logarithm of the magnitude has a Cauchy distribution.

    Most points are of ordinary size, where floats are accurate, and a few are of every size.
    """
    if lo < 0 < hi:
        return Spread(
            lo,
            hi,
            lambda x: np.arctan(np.arcsinh(x) / _HALF_WIDTH),
            lambda scaled, xp: xp.sinh(_HALF_WIDTH * xp.tan(scaled)),
        )
    sign = 1 if hi > 0 else -1
    middle = math.log(max(1, min(abs(lo), abs(hi))))

    def forward(x: np.ndarray) -> Any:
        return sign * np.arctan((np.log(np.abs(x).clip(SMALLEST)) - middle) / _HALF_WIDTH)

    def inverse(scaled: Any, xp: Any) -> Any:
        return sign * xp.exp(middle + _HALF_WIDTH * xp.tan(sign * scaled))

    return Spread(lo, hi, forward, inverse)


BY_NAME = {"linear": linear, "log": log, "logit": logit}
