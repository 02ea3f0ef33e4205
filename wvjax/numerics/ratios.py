"""Changing the float type of numbers, such as weights, of which only the ratios in a row matter."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# A row whose largest entry is below 2 to this power is lifted. Moderate rows stay as they are,
# since whole weights are known to add up exactly.
_LEAST_EXPONENT = -64


def keeping_ratios(values: Any, dtype: Any, *, traced: bool) -> Any:
    """`values`, in a form whose rows keep their ratios when they are converted to `dtype`."""
    if values.ndim == 0 or values.dtype == dtype:
        return values
    if not traced:
        return _within_range(np, np.asarray(values, float), dtype)
    if values.dtype == np.float64:
        return _within_range(jnp, values, dtype)
    if dtype == np.float64 and jnp.issubdtype(values.dtype, jnp.floating):
        return _widened(values)
    return values


def _within_range(xp: Any, values: Any, dtype: Any) -> Any:
    """Each row times a power of two, so that `dtype` can hold its largest entry."""
    largest = xp.abs(values).max(axis=-1, keepdims=True, where=xp.isfinite(values), initial=0)
    exponent = xp.frexp(largest)[1]
    # A row is lowered no more than it must be: its small weights decide if the large ones abstain.
    lowered = xp.minimum(np.finfo(dtype).maxexp - 1 - exponent, 0)
    return xp.ldexp(values, xp.where(exponent < _LEAST_EXPONENT, -exponent, lowered))


def _widened(values: Array) -> Array:
    """In float64. XLA would convert a subnormal number to 0, so its size is read from its bits."""
    limits = jnp.finfo(values.dtype)  # type: ignore[no-untyped-call]
    bits = lax.bitcast_convert_type(values, np.dtype(f"int{limits.bits}"))
    units = bits & np.iinfo(bits.dtype).max
    size = units.astype(np.float64) * 2.0 ** (limits.minexp - limits.nmant)
    subnormal = (units > 0) & (units < 2**limits.nmant)
    return jnp.where(subnormal, jnp.where(bits < 0, -size, size), values.astype(np.float64))
