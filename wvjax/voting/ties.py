"""What counts as a tie, and what it costs: the one definition that every kernel uses."""

import math
from typing import Annotated, Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Range, exact, logit, where
from wvjax.voting.conventions import TIE_COST as TIE_COST
from wvjax.voting.conventions import TIE_TOLERANCE as TIE_TOLERANCE
from wvjax.voting.conventions import Ties as Ties

Weights: TypeAlias = Annotated[
    Any, Range("a number or ±inf", -math.inf, per_expert=True, scale_free=True)
]
TieTolerance: TypeAlias = Annotated[Any, Range("at least 0 and below 1", 0, 1, open="upper")]


def default_tolerance(dtype: Any) -> float:
    return TIE_TOLERANCE if dtype == np.float64 else 1e-6


def finite_part(weights: Float[Array, "*batch n"]) -> Float[Array, "*batch n"]:
    """The weights with ±∞ put to 0, on a scale at which their sums neither overflow nor underflow.

    The scale is a power of two, so it changes no vote and no rounding.
    """
    finite = where(jnp.isinf(weights), 0, weights)
    if exact.value:
        return finite
    limits, number = np.finfo(weights.dtype), weights.dtype.type
    room, lift = 2.0 ** (weights.shape[-1].bit_length() + 2), 2.0 ** (limits.maxexp * 3 // 4)
    largest = jnp.abs(finite).max(axis=-1, keepdims=True)
    tiny, huge = largest < lift**-0.5, largest > limits.max / room
    scale = where(tiny, lift, where(huge, 1 / room, jnp.ones_like(largest)))

    # XLA's arithmetic takes a subnormal number for 0, so its size is read from its bits.
    bits = lax.bitcast_convert_type(finite, np.dtype(f"int{limits.bits}"))
    units = bits & np.iinfo(bits.dtype).max
    lifted = units.astype(weights.dtype) * number(float(limits.smallest_subnormal) * lift)
    # Beside larger weights it is below rounding, and only must not pass for 0.
    size = where(tiny, lifted, float(limits.tiny))
    subnormal = (units > 0) & (units < 2**limits.nmant)
    return where(subnormal, where(bits < 0, -size, size), finite * scale)


def finite_log_odds(p: Float[Array, "*batch n"]) -> tuple[Array, Array]:
    """Finite weights that vote as the log-odds do, and the same with 0 for certain experts."""
    log_odds = logit(lax.stop_gradient(p))
    certain = jnp.isinf(log_odds)
    uncertain = where(certain, 0, log_odds)
    # Experts who are certain never disagree, so any weight that outvotes the rest will do.
    decisive = 1 + 2 * jnp.abs(uncertain).sum(axis=-1, keepdims=True)
    return where(certain, jnp.sign(log_odds) * decisive, uncertain), uncertain


def tie_width(
    finite_weights: Float[Array, "*batch n"], tolerance: Array | None
) -> Float[Array, "*batch"]:
    """The largest |margin| that is a tie."""
    total = jnp.abs(finite_weights).sum(axis=-1)
    if tolerance is not None:
        total, tolerance = jnp.broadcast_arrays(total, tolerance)
        return tolerance * total
    if exact.value:
        return jnp.zeros_like(total)
    return default_tolerance(total.dtype) * total


def loss(margin: Array, width: Array, ties: Ties) -> Array:
    """The chance of a mistake when the weights of the right votes lead by `margin`."""
    tied = jnp.full_like(margin, TIE_COST[ties])
    return where(margin > width, 0, where(margin < -width, 1, tied))
