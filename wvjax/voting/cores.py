"""A large concrete batch on every core. XLA runs a loop on one, so each core gets its own call."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax import Array

from wvjax.machine import cores
from wvjax.numerics import exact
from wvjax.voting.kernels import choice

Arrays = dict[str, Any]


def on_every_core(compiled: Callable[[Arrays], Array], arrays: Arrays, options: Any) -> Array:
    """`compiled(arrays)`, for the concrete arguments of `error` or `log_error`."""
    n = arrays["p"].shape[-1]
    tails = {name: () if name == "tie_tolerance" else (n,) for name in arrays}
    batch = np.broadcast_shapes(*(x.shape[: x.ndim - len(tails[k])] for k, x in arrays.items()))
    size = math.prod(batch)
    optimal = "weights" not in arrays and options["ties"] == "split"
    shares = choice.useful_shares(size, arrays["p"], optimal=optimal)
    if shares < 2 or cores() < 2 or exact.value or not _on_first_cpu(arrays):
        return compiled(arrays)

    rows = {
        name: np.broadcast_to(x, batch + tails[name]).reshape(size, *tails[name])
        for name, x in arrays.items()
    }
    length = -(-size // min(shares, cores()))
    # The last share overlaps the one before, so that all have one shape and one compilation.
    starts = [min(start, size - length) for start in range(0, size, length)]
    is_64_bit = jax.dtypes.canonicalize_dtype(float) == np.float64
    results = np.empty(size, arrays["p"].dtype)

    def fill(start: int) -> None:
        share = slice(start, start + length)
        with jax.enable_x64(is_64_bit):  # A new thread does not inherit a local setting.
            results[share] = compiled({name: x[share] for name, x in rows.items()})

    with ThreadPoolExecutor(len(starts)) as pool:
        list(pool.map(fill, starts))
    whole: Array = jax.device_put(results.reshape(batch))
    return whole


def _on_first_cpu(arrays: Arrays) -> bool:
    """Work that the user has placed on some other device, or on several, stays there."""
    first = jax.local_devices()[0]
    placed = [jax.device_put(np.zeros(())), *(x for x in arrays.values() if isinstance(x, Array))]
    return first.platform == "cpu" and all(
        not isinstance(x, jax.core.Tracer) and x.devices() == {first} for x in placed
    )
