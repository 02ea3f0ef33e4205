"""Section 3.3 of Berend and Kontorovich: how near the two bounds of Theorem 1 come to the error."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Probability, log_cosh, logit, quantity, where


@quantity
def sanov_rate(p: Probability, *, log: bool = False) -> Float[Array, "..."]:
    """(23): 2√(pq), the limit of the nth root of the optimal error of n experts of competence p.

    Args:
        p: A competence, or an array of them.
        log: Whether to return the logarithm.

    Returns:
        The limit for each competence.

    >>> round(float(sanov_rate(0.9)), 6)
    0.6
    """
    log_rate = -log_cosh(logit(p) / 2)
    return log_rate if log else jnp.exp(log_rate)


@quantity
def upper_tightness(p: Probability) -> Float[Array, "..."]:
    """2√(pq) / (q/p)^((p − ½)/2): the limiting nth root of error / Theorem 1(i) for equal experts.

    It tends to 1 as p → ½, which is the sense in which the upper bound is tight.

    Args:
        p: A competence, or an array of them.

    Returns:
        The ratio for each competence.

    >>> round(float(upper_tightness(0.6)), 6)
    0.999862
    """
    certain = (p == 0) | (p == 1)
    log_odds = logit(where(certain, 0.5, p))
    return where(certain, 0, jnp.exp((p - 0.5) * log_odds / 2 - log_cosh(log_odds / 2)))


@quantity
def lower_tightness(p: Probability) -> Float[Array, "..."]:
    """exp(−2Φ) / error for one expert, which is (q/p)^(2p − 1) / q for p ≥ ½.

    It tends to 1 as p → 1, which is the sense in which the lower bound is tight.

    Args:
        p: A competence, or an array of them.

    Returns:
        The ratio for each competence.

    >>> round(float(lower_tightness(0.999)), 6)
    1.014924
    """
    error = where(p < 0.5, p, 1 - p)
    inner = where(error == 0, 0.5, error)
    log_ratio = -2 * inner * jnp.log(inner) - (1 - 2 * inner) * jnp.log(1 - inner)
    return where(error == 0, 1, jnp.exp(log_ratio))
