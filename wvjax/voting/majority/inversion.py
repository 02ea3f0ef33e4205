"""A majority of many unequal experts, by inverting the tilted characteristic function.

Tilting puts the mean count of right votes at the threshold. The count then lies within 9σ + 20 of
it, so a period of twice that folds nothing back, and the function has died out within 48 nodes
whatever σ is. The cost is linear in n, and the relative accuracy the same at any depth of the tail.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import safe_log, where
from wvjax.voting.brackets import spectrum
from wvjax.voting.saddlepoint import Tilt, Trial, find_tilt
from wvjax.voting.ties import TIE_COST, Ties

_NODES = 48


def log_error(p: Float[Array, " n"], ties: Ties) -> Array:
    """log P(fewer than half are right), plus the share of a tie that `ties` counts."""
    n = len(p)
    # The smaller tail is the one that tilting helps: for poor experts, that of being right.
    poor = p.sum() < n / 2
    cost = 1.0 if n % 2 else TIE_COST[ties]
    cost_at_most = where(poor, 1.0 if n % 2 else 1 - cost, jnp.full_like(p[0], cost))
    tail = _log_tail(where(poor, 1 - p, p), where(poor, p, 1 - p), cost_at_most)
    return where(poor, jnp.log1p(-jnp.exp(where(poor, tail, -1))), tail)


def _log_tail(hit: Array, miss: Array, cost_at_most: Array) -> Array:
    """log P(at most n // 2 hits), where exactly that many count only by `cost_at_most`."""
    n = len(hit)
    most = n // 2
    log_tilt = _log_tilt(*lax.stop_gradient((hit, miss)), most)
    tilt = jnp.exp(log_tilt)
    norms = hit * tilt + miss
    lean = (hit * tilt - miss) / norms
    # Likely hits give up their factor of the tilt, so that large logarithms do not cancel.
    likely = lean > 0
    log_scale = jnp.log(norms * where(likely, 1 / tilt, 1)).sum()
    log_scale += (likely.sum(dtype=np.int32) - most).astype(hit.dtype) * log_tilt

    sigma = lax.stop_gradient(jnp.sqrt(jnp.maximum((1 - lean**2).sum(), 0)) / 2)
    half = jnp.ceil(9 * sigma + 20)
    j = jnp.arange(_NODES, dtype=hit.dtype)
    t = 2 * math.pi * j / (2 * half + 1)
    # The sum of (tilt · z)ᵈ over shortfalls d up to half the period.
    exponent = lax.complex(log_tilt + 0 * t, t)
    level = exponent == 0
    exponent = where(level, -1, exponent)
    series = where(level, half + 1, jnp.expm1((half + 1) * exponent) / jnp.expm1(exponent))
    copies = where(j == 0, 1, where(j <= half, 2, jnp.zeros_like(j)))
    terms = copies * ((series + cost_at_most - 1) * _centred(lean, t)).real
    mean = jnp.maximum(terms.sum(), 0) / (2 * half + 1)
    impossible = (miss == 0).sum(dtype=np.int32) > most
    return where(impossible, -jnp.inf, log_scale + safe_log(where(impossible, 1, mean)))


def _centred(lean: Array, t: Array) -> Array:
    """E exp(it(hits − n // 2)). Each pair of experts has 1 hit, or one more, or one fewer."""
    versine, sine = 2 * jnp.sin(t / 2) ** 2, jnp.sin(t)
    # An odd one out is paired with a sure hit, so that the two add nothing to the centre.
    first, second = jnp.pad(lean, (0, len(lean) % 2), constant_values=1).reshape(2, -1)

    def factor(spread: Array, drift: Array) -> tuple[Array, Array]:
        return 1 - spread * versine[None], drift * sine[None]

    return spectrum.product(factor, ((1 + first * second) / 2, (first + second) / 2), len(t))


def _log_tilt(hit: Array, miss: Array, most: int) -> Array:
    """The factor on a hit that brings the mean count to about `most`: Newton's method, guarded."""

    def examine(log_tilt: Array) -> Trial:
        tilted = hit * jnp.exp(log_tilt)
        tilted /= tilted + miss
        excess, variance = tilted.sum() - most, (tilted * (1 - tilted)).sum()
        return Trial(~(excess > 0), excess**2 <= variance / 16 + 0.01, log_tilt - excess / variance)

    zero = jnp.zeros_like(hit[0])
    deepest = zero + math.log(np.finfo(hit.dtype).eps ** 2 / len(hit))
    return find_tilt(examine, Tilt(zero, deepest, zero), 60).value
