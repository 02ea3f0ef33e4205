"""The exact error as one would first write it in JAX, with no checks, ties or certain experts."""

import functools

import jax
import jax.numpy as jnp
import numpy as np


def sign_matrix(n, dtype=float):
    """`vmap` of the sum over all 2ⁿ outcomes, whose margins and masses are matrix products."""
    signs = jnp.asarray(1.0 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1), dtype)

    def error(signs, p, weights):
        right, wrong = jnp.log(p), jnp.log1p(-p)
        log_odds = signs @ (right - wrong)
        margins = log_odds if weights is None else signs @ weights
        return jnp.where(margins < 0, jnp.exp((log_odds + (right + wrong).sum()) / 2), 0).sum()

    return functools.partial(jax.jit(jax.vmap(error, in_axes=(None, 0, 0))), signs)
