"""The committee potential, which governs the optimal error."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Competences, logit, quantity, where


@quantity
def potential(p: Competences) -> Float[Array, "*batch"]:
    """Φ = Σ (pᵢ − ½) log(pᵢ / (1 − pᵢ)): (4) in Berend and Kontorovich.

    Args:
        p: Each expert's chance of being right, on the last axis.

    Returns:
        Each committee's potential. It is ∞ if an expert is always right or always wrong, and has
        slope 0 in that expert.

    >>> round(float(potential([0.9, 0.8, 0.5])), 6)
    1.294778
    """
    certain = (p == 0) | (p == 1)
    inner = where(certain, 0.5, p)
    return where(certain, jnp.inf, (inner - 0.5) * logit(inner)).sum(axis=-1)
