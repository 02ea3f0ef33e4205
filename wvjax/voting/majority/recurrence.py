"""A majority of unequal experts, by the recurrence on the number of right votes."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import exact, safe_log, where
from wvjax.voting.ties import TIE_COST, Ties


def log_error(p: Float[Array, "*batch n"], ties: Ties) -> Float[Array, "*batch"]:
    """log P(fewer than half are right), plus the share of a tie that `ties` counts.

    Every term is positive, so the result keeps its relative accuracy. Tilting keeps the terms in
    range; it is a constant factor on a polynomial in p, so slopes are right at 0 and 1 too.
    """
    n = p.shape[-1]
    most = n // 2  # The most right votes with which the majority can fail.
    tilt = jnp.ones_like(p[..., :1]) if exact.value else _tilt(p, most)
    scales = jnp.ones_like(p) if exact.value else lax.stop_gradient(jnp.maximum(p * tilt, 1 - p))

    def add_expert(counts: Array, chances: tuple[Array, ...]) -> tuple[Array, None]:
        right, wrong = (chance[..., None] for chance in chances)
        shifted = jnp.concatenate([jnp.zeros_like(counts[..., :1]), counts[..., :-1]], axis=-1)
        return wrong * counts + right * shifted, None

    nobody = jnp.broadcast_to(jnp.arange(most + 1) == 0, (*p.shape[:-1], most + 1))
    chances = tuple(jnp.moveaxis(chance / scales, -1, 0) for chance in (p * tilt, 1 - p))
    counts = lax.scan(add_expert, nobody.astype(p.dtype), chances)[0]
    short_of_most = jnp.broadcast_to(most - jnp.arange(most + 1, dtype=p.dtype), counts.shape)
    costs = where(short_of_most == 0, 1 if n % 2 else TIE_COST[ties], tilt**short_of_most)
    untilted = jnp.log(scales).sum(axis=-1) - most * jnp.log(tilt[..., 0])
    return safe_log((costs * counts).sum(axis=-1)) + untilted


def _tilt(p: Array, most: int) -> Array:
    """The factor on being right that makes the likeliest failing outcome the likeliest of all."""
    pivot = jnp.sort(lax.stop_gradient(p), axis=-1)[..., p.shape[-1] - most - 1, None]
    pivot = where(pivot > 0.5, pivot, 0.5)
    return jnp.maximum((1 - pivot) / pivot, np.finfo(p.dtype).eps / 4)
