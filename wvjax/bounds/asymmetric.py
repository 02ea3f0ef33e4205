"""Bounds on `asymmetric_error`, for classes that differ. docs/bayes-error.md derives them.

A vote has the laws Pᵢ = (ψᵢ, 1 − ψᵢ) and Qᵢ = (1 − ηᵢ, ηᵢ) on the two classes, for the sensitivity
ψᵢ and the specificity ηᵢ. Their affinity is Bᵢ = Σ √(PᵢQᵢ).
"""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import (
    Competences,
    Probability,
    exact,
    logit,
    quantity,
    safe_log,
    safe_sqrt,
    where,
)


@quantity
def asymmetric_upper(
    sensitivity: Competences,
    specificity: Competences,
    *,
    prior: Probability = 0.5,
    log: bool = False,
) -> Float[Array, "*batch"]:
    """The optimal error is at most U = √(π(1 − π)) Π Bᵢ, for the prior π.

    Args:
        sensitivity: Each expert's chance of voting +1 when the truth is +1, on the last axis.
        specificity: Each expert's chance of voting −1 when the truth is −1.
        prior: The probability that the truth is +1.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee. With equal classes it is `bhattacharyya_upper`.

    >>> round(float(asymmetric_upper([0.9, 0.6], [0.5, 0.95], prior=0.25)), 6)
    0.305829
    """
    _, log_bound = log_bounds(sensitivity, specificity, prior)
    return log_bound if log else jnp.exp(log_bound)


@quantity
def asymmetric_lower(
    sensitivity: Competences,
    specificity: Competences,
    *,
    prior: Probability = 0.5,
    log: bool = False,
) -> Float[Array, "*batch"]:
    """The optimal error is at least U · exp(−½√((logit π + Σ μᵢ)² + Σ σᵢ²)).

    U is `asymmetric_upper`, and μᵢ and σᵢ² are the mean and variance of log(Pᵢ/Qᵢ) under the law
    √(PᵢQᵢ)/Bᵢ.

    Args:
        sensitivity, specificity, prior, log: As for `asymmetric_upper`.

    Returns:
        The bound for each committee. With equal classes it is `bhattacharyya_lower`.

    >>> round(float(asymmetric_lower([0.9, 0.6], [0.5, 0.95], prior=0.25)), 6)
    0.109182
    """
    log_bound, _ = log_bounds(sensitivity, specificity, prior)
    return log_bound if log else jnp.exp(log_bound)


def log_bounds(
    psi: Array, eta: Array, prior: Array, copies: Array | int = 1
) -> tuple[Array, Array]:
    """The logarithms of the lower and upper bounds, for so many `copies` of every expert."""
    psi, eta, prior = jnp.broadcast_arrays(psi, eta, prior[..., None])
    prior = prior[..., 0]
    yes, for_yes = _overlap_and_evidence(psi, 1 - eta)
    no, for_no = _overlap_and_evidence(1 - psi, eta)
    log_upper = safe_log(prior * (1 - prior)) / 2 + copies * safe_log(yes + no).sum(axis=-1)
    # A perfect expert or a certain prior makes U = 0, and any finite spread will then do.
    affinity = where(yes + no == 0, 1, yes + no)
    yes, no = yes / affinity, no / affinity
    before = logit(where((prior == 0) | (prior == 1), 0.5, prior))
    mean = before + copies * (yes * for_yes + no * for_no).sum(axis=-1)
    variance = copies * (yes * no * (for_yes - for_no) ** 2).sum(axis=-1)
    return log_upper - safe_sqrt(mean**2 + variance) / 2, log_upper


def _overlap_and_evidence(if_positive: Array, if_negative: Array) -> tuple[Array, Array]:
    """√(PQ) and log(P/Q) for one vote. Both are 0 if a class never casts it."""
    shared = (if_positive > 0) & (if_negative > 0)
    first, second = where(shared, if_positive, 1), where(shared, if_negative, 1)
    # Balls need the quotient to see that equal chances give 0. In floats its slope could overflow.
    evidence = jnp.log(first / second) if exact.value else jnp.log(first) - jnp.log(second)
    return where(shared, jnp.sqrt(first) * jnp.sqrt(second), 0), evidence
