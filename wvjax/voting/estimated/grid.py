"""A two-sided bracket on log P(Z₁ + … + Zₙ ≤ 0), for tables of any size.

Each value is rounded down to a grid, so that the sum is S = S↓ + R with R in [0, nh]. Under the law
Q that tilts S↓ by e^(−θS↓), the error is e^K · E_Q[e^(θS↓); S ≤ 0]. At the saddlepoint that
expectation is not small, so a cyclic FFT finds it, and these may be paid for in absolute terms:
mass that wraps round (Bernstein), R far from its mean (Hoeffding), dropped values, and rounding.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import logsumexp
from jaxtyping import Float

from wvjax.numerics import safe_log, where
from wvjax.voting.saddlepoint import Tilt, Trial, find_tilt

# Each tail that is ignored has a chance near e⁻²⁰ or less.
_TAIL = 20.0
# Values with less tilted mass than this do not stretch the grid.
_NEGLIGIBLE = 1e-30
# The range of log θ, and the least half-width of the grid, when the largest value is 1.
_LOG_TILTS = (-20.0, 12.0)
_LEAST_REACH = 1e-6


def log_error_bracket(
    values: Float[Array, "n values"],
    log_masses: Float[Array, "n values"],
    tolerance: Array,
    points: int,
) -> tuple[Array, Array]:
    """Ends that hold under both tie rules, for ties up to `tolerance` × the largest value."""
    n, columns = values.shape
    finite = jnp.isfinite(values) & (log_masses > -jnp.inf)
    largest = jnp.abs(where(finite, values, 0)).max()
    scaled = where(finite, values, 0) / where(largest > 0, largest, 1)
    # If some expert's term is never finite, the margin never decides.
    decides = finite.any(axis=-1).all()
    masses = where(decides, where(finite, log_masses, -jnp.inf), 0)
    misled = _log_chance_misled(where(values == -jnp.inf, log_masses, -jnp.inf))

    eps = float(np.finfo(values.dtype).eps)
    theta = _saddlepoint(scaled, masses)
    by_margin = _finite_bracket(scaled, masses, theta, tolerance + 8 * n * eps, points)
    lower, upper = (jnp.logaddexp(misled, where(decides, end, -jnp.inf)) for end in by_margin)

    def rounding(end: Array) -> Array:
        size = jnp.abs(where(jnp.isinf(end), 0, end))
        return 4 * eps * (columns + n) * (n * (1 + theta) + size)

    return lower - rounding(lower), jnp.minimum(upper + rounding(upper), 0)


def _log_chance_misled(log_masses: Array) -> Array:
    misled = logsumexp(log_masses, axis=-1)
    spared = safe_log(jnp.maximum(1 - jnp.exp(misled), 0))
    return logsumexp(misled + jnp.pad(jnp.cumsum(spared)[:-1], (1, 0)))


def _tilted(values: Array, log_masses: Array, theta: Array) -> tuple[Array, Array]:
    """Each expert's masses under the tilt, and K, the logarithm of the factor taken out."""
    logs = log_masses - theta * values
    peaks = logs.max(axis=-1, keepdims=True)
    masses = jnp.exp(logs - peaks)
    totals = masses.sum(axis=-1, keepdims=True)
    return masses / totals, (peaks + jnp.log(totals)).sum()


def _saddlepoint(values: Array, log_masses: Array) -> Array:
    """The tilt that brings the mean margin to 0. The bracket is true for any tilt."""

    def examine(log_tilt: Array) -> Trial:
        return Trial((values * _tilted(values, log_masses, jnp.exp(log_tilt))[0]).sum() > 0)

    low, high = (jnp.asarray(end, values.dtype) for end in _LOG_TILTS)
    return jnp.exp(find_tilt(examine, Tilt((low + high) / 2, low, high), 18).low)


def _moments(values: Array, masses: Array, kept: Array) -> tuple[Array, Array, Array]:
    """Each expert's mean and greatest distance from it, and the variance of the sum."""
    means = (masses * values).sum(axis=-1)
    distances = where(kept, jnp.abs(values - means[:, None]), 0)
    return means, distances.max(axis=-1), (masses * distances**2).sum()


def _finite_bracket(
    values: Array, log_masses: Array, theta: Array, slack: Array, points: int
) -> tuple[Array, Array]:
    n = len(values)
    masses = _tilted(values, log_masses, theta)[0]
    kept = masses > _NEGLIGIBLE
    means, distances, variance = _moments(values, masses, kept)
    linear = distances.max() * _TAIL / 3
    reach = jnp.minimum(linear + jnp.sqrt(linear**2 + 2 * _TAIL * variance), distances.sum())
    step = 2 * jnp.maximum(reach, _LEAST_REACH) / max(points - 4 * n - 4, points // 4)

    cells = jnp.floor(values / step)
    masses, log_factor = _tilted(cells * step, log_masses, theta)
    dropped = where(kept, 0, masses).sum()
    masses = where(kept, masses, 0)
    centres = jnp.floor(means / step)
    offsets = where(kept, cells - centres[:, None], 0)
    law = _cyclic_sum(offsets, masses, points)
    sums = step * (centres.sum() + (jnp.arange(points, dtype=law.dtype) - points // 2))

    remainder = (masses * (values - cells * step)).sum()
    spread = step * math.sqrt(n * _TAIL / 2)
    least, most = jnp.maximum(remainder - spread, 0), jnp.minimum(remainder + spread, n * step)
    doublings = math.log2(points)
    eps = float(np.finfo(law.dtype).eps)
    rounding = 8 * eps * doublings * (2 * n * doublings + math.sqrt(points))
    ignored = dropped + _wrapped(offsets, masses, kept, points) + math.exp(-_TAIL) + rounding
    ignored *= jnp.exp(theta * slack)

    def expectation(counted: Array) -> Array:
        return jnp.sum(law * jnp.exp(where(counted, theta * sums, -jnp.inf)))

    lower = jnp.maximum(expectation(sums < -slack - most) - ignored, 0)
    upper = expectation(sums <= slack - least) + ignored
    return log_factor + safe_log(lower), log_factor + jnp.log(upper)


def _cyclic_sum(offsets: Array, masses: Array, points: int) -> Array:
    """The law of the offsets' sum modulo `points`, with 0 in the middle."""

    def add_expert(spectrum: Array, expert: tuple[Array, Array]) -> tuple[Array, None]:
        index, mass = expert
        return spectrum * jnp.fft.rfft(jnp.zeros(points, mass.dtype).at[index].add(mass)), None

    index = jnp.mod(offsets, points).astype(jnp.int32)
    ones = jnp.ones(points // 2 + 1, masses.dtype)
    spectrum = lax.scan(add_expert, lax.complex(ones, 0 * ones), (index, masses))[0]
    return jnp.fft.fftshift(jnp.fft.irfft(spectrum, points))


def _wrapped(offsets: Array, masses: Array, kept: Array, points: int) -> Array:
    """A bound on the chance that the offsets' sum leaves the grid."""
    means, distances, variance = _moments(offsets, masses, kept)
    room = jnp.maximum(points // 2 - 1 - jnp.abs(means.sum()), 0)
    bernstein = 2 * jnp.exp(-(room**2) / (2 * variance + 2 * distances.max() * room / 3 + 1))
    return where(distances.sum() < room, 0, bernstein)
