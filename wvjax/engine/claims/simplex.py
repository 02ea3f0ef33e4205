"""Probability vectors whose entries add up to exactly 1, in real numbers and in floats.

Every entry is a multiple of 2⁻⁵², so no partial sum is rounded, whatever the order of addition.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_STEPS = 2.0**52


def normalised(weights: Any, xp: Any = np, steps: Any = _STEPS) -> Any:
    """The point of the simplex in proportion to weights ≥ 0, on the last axis.

    Its entries are multiples of 1 / `steps`, a power of 2. A weight of 0 stays 0, unless all are 0,
    which gives the centre. A point that is already on the simplex is left as it is.
    """
    weights = xp.where(weights.sum(axis=-1, keepdims=True) > 0, weights, 1.0)
    shares = weights / weights.sum(axis=-1, keepdims=True)
    return _on_lattice(shares, np, steps) if xp is np else _on_lattice_with_slope(shares)


def contains(rows: np.ndarray) -> np.ndarray:
    """Whether each row is a point of the kind that `normalised` gives."""
    in_range = (rows >= 0) & (rows <= 1)
    on_lattice = in_range & (np.where(in_range, rows, 0) * _STEPS % 1 == 0)
    return np.asarray(on_lattice.all(axis=-1) & (rows.sum(axis=-1) == 1))


def _on_lattice(shares: Any, xp: Any, steps: Any) -> Any:
    counts = xp.floor(shares * steps)
    places = xp.broadcast_to(xp.arange(shares.shape[-1]), shares.shape)
    is_largest = places == shares.argmax(axis=-1, keepdims=True)
    missing = steps - counts.sum(axis=-1, keepdims=True)
    return xp.where(is_largest, counts + missing, counts) / steps


@jax.custom_jvp
def _on_lattice_with_slope(shares: jax.Array) -> Any:
    return _on_lattice(shares, jnp, _STEPS)


# Rounding has no slope, but a climb must see through it.
_on_lattice_with_slope.defjvps(lambda tangent, rounded, shares: tangent)
