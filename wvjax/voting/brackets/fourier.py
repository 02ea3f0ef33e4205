"""Two-sided brackets on one committee's log error, from its characteristic function φ.

Tilting turns the error into E h(S), for a function h that decays away from 0. Repeat h with a
period L, and put it between two trigonometric polynomials of degree N − 1: their expectations are
sums of φ at the nodes 2πj/L. Only the first nodes matter unless the weights lie on a lattice, so
N can be vast: later nodes are bounded, not computed. No step assumes that φ is small. Where it is
not, the bracket is wide, and still true.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import logit, safe_log, where
from wvjax.voting.brackets import spectrum
from wvjax.voting.brackets.spectrum import Zone, additions, total
from wvjax.voting.saddlepoint import Tilt, Trial, find_tilt

# With L² = this × Σw², Hoeffding's bound on a sum beyond L is e⁻³⁰.
_PERIOD = 60.0


class Polynomials(NamedTuple):
    """The two polynomials' first coefficients. No coefficient is further than `gap` from h's."""

    lower: Array
    upper: Array
    gap: Array


def optimal(p: Float[Array, " n"], width: Array | None, effort: float) -> tuple[Array, Array]:
    """The optimal rule, for experts who are not certain. Margins up to a given `width` are errors.

    With fair signs the split error is ½ · Π 2√(pq) · E exp(−|S|/2). This h has no jump, so the
    bracket narrows as 1/N².
    """
    n, eps = len(p), float(np.finfo(p.dtype).eps)
    weights = logit(p)
    log_scale = total(jnp.log(4 * p * (1 - p))) / 2
    size, variance = lax.stop_gradient((jnp.abs(weights).sum(), (weights**2).sum() * (1 + n * eps)))
    period = jnp.maximum(jnp.sqrt(_PERIOD * variance), 1e-3)
    reach = 0 * size if width is None else width * (1 + n * eps) + 16 * eps * size
    tie_mass = jnp.exp(reach / 2)

    def polynomials(j: Array, degree: Array) -> Polynomials:
        split = around_exponential(j, degree, period)
        if width is None:
            return split
        # Fejér's kernel is at least `height` wherever the margin is a tie.
        height = 1 - (2 * math.pi * degree / period * reach) ** 2 / 12
        ties = where(height > 0.1, tie_mass / (height * degree), jnp.inf)
        return Polynomials(split.lower, split.upper + ties * (1 - j / degree), split.gap + ties)

    t = _nodes(n, period, effort)
    cells = _cells(n, effort, 2**15 if width is None else 2**20)
    zones = spectrum.zones(weights, jnp.ones_like(p), len(t) * t[1], cells, floor=8.0)
    phi, rounding = spectrum.characteristic(weights, None, t)
    lower, upper = _expectations(
        polynomials, lambda t: 4 / (period * (1 + 4 * t * t)), (phi, phi), rounding, t, zones
    )

    # The repeats of h add next to nothing if the period is long, and else a known mean of cosh.
    short = variance <= 4 * _PERIOD
    repeats = 2 * jnp.exp(where(short, -log_scale - period / 2, -jnp.inf)) / -jnp.expm1(-period / 2)
    slack = lax.stop_gradient(eps * (4 * n + 8 * size - (additions(n) + 4) * log_scale + 16))
    doubt = 2.1 * math.exp(-_PERIOD / 2) + repeats * jnp.expm1(slack + eps * period)
    # By Jensen's inequality the expectation is at least exp(−σ/2).
    lower = jnp.maximum(_log(lower - repeats - doubt), -jnp.sqrt(variance) / 2)
    upper = _log(jnp.minimum(upper - repeats + doubt, 1 if width is None else 2 * tie_mass))
    log_scale -= math.log(2)
    return log_scale + lower - 2 * slack, log_scale + upper + 2 * slack


def weighted(
    p: Float[Array, " n"], weights: Float[Array, " n"], width: Array, effort: float
) -> tuple[Array, Array]:
    """Finite weights, under either rule for margins up to `width`. It narrows as 1/N."""
    n, eps = len(p), float(np.finfo(p.dtype).eps)
    # A power of two rescales without rounding.
    exponent = jnp.frexp(jnp.abs(weights).max())[1]
    weights, width = jnp.ldexp(weights, -exponent), jnp.ldexp(width, -exponent)
    reach = width * (1 + n * eps) + (additions(n) + 16) * eps * jnp.abs(weights).sum()
    # The smaller of the two tails is the one that tilting helps.
    poor = (weights * (2 * p - 1)).sum() < 0
    weights = where(poor, -weights, weights)
    certain = (p == 0) | (p == 1)
    offset = lax.stop_gradient(total(where(certain, weights * (2 * p - 1), 0)))
    lower, upper = _tail(where(certain, 0.5, p), where(certain, 0, weights), offset, reach, effort)
    return (
        where(poor, _log(1 - jnp.exp(upper) - 4 * eps) * (1 + 4 * eps), lower),
        where(poor, _log(1 - jnp.exp(lower) + 4 * eps) * (1 - 4 * eps), upper),
    )


def _tail(
    p: Array, weights: Array, offset: Array, reach: Array, effort: float
) -> tuple[Array, Array]:
    """A floor under log P(S < −reach) and a ceiling over log P(S ≤ reach), S being offset + Σ ±w.

    Tilted by θ, P(S < x) is exp(K + θx) · E h(S − x), where h(y) is exp(θy) below 0 and 0 above.
    """
    n, eps = len(p), float(np.finfo(p.dtype).eps)
    log_right, log_wrong = jnp.log(p), jnp.log(1 - p)
    log_odds = log_right - log_wrong
    size, variance = total(jnp.abs(weights)), (weights**2).sum() * (1 + n * eps) + eps**2
    theta = _saddlepoint(lax.stop_gradient(log_odds), weights, offset, 1 / jnp.sqrt(variance))
    pull = theta * weights
    log_scale = total(jnp.logaddexp(log_right - pull, log_wrong + pull)) - theta * offset
    lean = jnp.tanh(log_odds / 2 - pull)
    drift = lax.stop_gradient(jnp.abs(offset + total(weights * lean))) + 2 * reach
    clear = jnp.maximum(jnp.sqrt(_PERIOD * variance), 35 / theta)
    period = clear + drift

    t = _nodes(n, period, effort)
    cells = _cells(n, effort, 2**19)
    zones = spectrum.zones(weights, 1 - lean**2, len(t) * t[1], cells, floor=7.0)
    phi, rounding = spectrum.characteristic(weights, lean, t)
    shifted = [phi * lax.complex(*spectrum.cos_sin(t * (offset + x))) for x in (reach, -reach)]
    lower, upper = _expectations(
        lambda j, degree: around_step(j, degree, period, theta),
        lambda t: 1 / (period * jnp.hypot(theta, t)),
        (shifted[0], shifted[1]),
        rounding + 10 * eps * t * (jnp.abs(offset) + reach),
        t,
        zones,
    )
    # Hoeffding's lemma bounds the repeats of h on either side; the slower decay serves for both.
    rate = jnp.minimum(theta, clear / variance)
    repeats = 2.1 * jnp.exp(rate * (rate * variance / 2 - clear))

    magnitude = n - (log_right + log_wrong).sum() + 2 * theta * (size + jnp.abs(offset))
    slack = lax.stop_gradient(eps * (additions(n) + 16) * magnitude)
    lower = log_scale - theta * reach + _log(lower - repeats)
    upper = log_scale + theta * reach + _log(jnp.minimum(upper, 1))
    # The outcome in which every expert misleads decides whether any error is possible.
    worst = offset - size
    log_worst = total(where(weights == 0, 0, where(weights > 0, log_wrong, log_right)))
    lower = jnp.maximum(lower, where(worst < -2 * reach, log_worst, -jnp.inf))
    return lower - slack, where(worst > 2 * reach, -jnp.inf, jnp.minimum(upper + slack, 0))


def around_exponential(j: Array, degree: Array, period: Array) -> Polynomials:
    """The extremal polynomials below and above the repeated exp(−|x|/2)."""
    u, a = j / degree, period / (4 * degree)
    sinh = (jnp.expm1(a) - jnp.expm1(-a)) / 2
    cosh, cosine, sine = jnp.hypot(1, sinh), jnp.cos(math.pi * u), jnp.sin(math.pi * u)
    scale = 1 / (degree * (sinh**2 + sine**2))
    return Polynomials(
        scale * ((1 - u) * sinh * cosine + a / math.pi * sine * cosh),
        scale * ((1 - u) * sinh * cosh + a / math.pi * sine * cosine),
        jnp.tanh(a / 2) / degree,
    )


def around_step(j: Array, degree: Array, period: Array, theta: Array) -> Polynomials:
    """Vaaler's polynomials below and above the repeated exp(θx) on x < 0, of variation 2."""
    u = j / degree
    transform = 1 / lax.complex(theta + 0 * j, -2 * math.pi * j / period)
    angle = math.pi * where(j == 0, 0.5, u)
    window = where(j == 0, 1, (1 - u) * angle * jnp.cos(angle) / jnp.sin(angle) + u)
    centre = window * transform / period
    radius = (1 - u) * (1 + theta * transform) / (2 * degree)
    return Polynomials(centre - radius, centre + radius, 2 / degree)


def _expectations(
    polynomials: Callable[[Array, Array], Polynomials],
    envelope: Callable[[Array], Array],
    phi: tuple[Array, Array],
    rounding: Array,
    t: Array,
    zones: list[Zone],
) -> tuple[Array, Array]:
    """Bounds on E h: the best from stopping at the last node or at the end of each zone.

    `envelope` is the size of h's own coefficients, which falls with the frequency.
    """
    eps, step = float(np.finfo(t.dtype).eps), t[1]
    # Each row is one place to stop. It has a mass of φ beyond the nodes, plain and by envelope.
    stops, plain, enveloped = [len(t) + 0 * step], [0 * step], [0 * step]
    for zone in zones:
        beyond = 2.1 * (zone.spacing / step + 2) * zone.ceiling
        stops.append(jnp.maximum(jnp.floor(zone.end / step * (1 - 4 * eps)), len(t)))
        plain.append(plain[-1] + beyond.sum())
        enveloped.append(enveloped[-1] + (beyond * envelope(zone.starts)).sum())
    j, degree = jnp.arange(len(t), dtype=t.dtype)[None], jnp.stack(stops)[:, None]
    lower, upper, gap = polynomials(j, degree)

    # Nodes j and −j are conjugates.
    copies = where(j == 0, 1, jnp.full_like(j, 2))
    doubt = rounding[None] + eps * (len(t) + 32 + 8 / (1 - j / degree) ** 2)
    doubt = (copies * doubt * (envelope(t)[None] + gap)).sum(axis=1)
    doubt += jnp.stack(enveloped) + gap[:, 0] * jnp.stack(plain)
    usable = jnp.isfinite(doubt) & jnp.isfinite(lower + upper).all(axis=1)
    low, high = (
        (copies * where(usable[:, None], coefficients, 0) * values[None]).real.sum(axis=1)
        for coefficients, values in zip((lower, upper), phi, strict=True)
    )
    doubt = where(usable, doubt, jnp.inf)
    return (low - doubt).max(), (high + doubt).min()


def _saddlepoint(log_odds: Array, weights: Array, offset: Array, least: Array) -> Array:
    """A tilt of at least `least` that brings the mean margin near 0. Any tilt would be valid."""

    def examine(theta: Array) -> Trial:
        lean = jnp.tanh(log_odds / 2 - theta * weights)
        mean, variance = offset + (weights * lean).sum(), (weights**2 * (1 - lean**2)).sum()
        newton = jnp.minimum(theta + mean / variance, 4 * theta + 1)
        return Trial(mean > 0, (mean**2 <= variance / 100) | (theta > 1e6), newton)

    return find_tilt(examine, Tilt(least, least, least * jnp.inf), 50).value


def _nodes(n: int, period: Array, effort: float) -> Array:
    """The frequencies at which φ is computed from every expert. Small committees afford more."""
    count = min(max(2**18 // n, 64), 1024) * max(1, math.sqrt(effort))
    return 2 * math.pi / period * jnp.arange(8 * math.ceil(count / 8), dtype=period.dtype)


def _cells(n: int, effort: float, usual: int) -> int:
    """A power of two. More experts allow wider cells, and make each cost more."""
    cells: int = 2 ** round(math.log2(usual * effort / (1 if n < 256 else 4)))
    return min(max(cells, 16), 2**24)


def _log(x: Array) -> Array:
    return safe_log(where(x > 0, x, 0))
