"""Bounds on the optimal error of experts whose competences are known.

Numbers refer to Berend and Kontorovich (2015). Every bound assumes independent experts and an
unbiased truth. With ``log=True`` it returns its logarithm, which does not underflow.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import (
    Competences,
    Count,
    Range,
    log_cosh,
    logit,
    quantity,
    safe_sqrt,
    softplus,
    where,
)
from wvjax.voting.committee import potential

Deviations: TypeAlias = Annotated[Any, Range("a finite number above 1", 1, open="both")]
Edge: TypeAlias = Annotated[Any, Range("above 0 and below ½", 0, 0.5, open="both")]


@quantity
def theorem_1_upper(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """Theorem 1(i): the optimal error is at most exp(−Φ/2), under either tie rule.

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(theorem_1_upper([0.9, 0.8, 0.6])), 6)
    0.512906
    """
    return _given_as(-potential(p) / 2, log)


@quantity
def theorem_1_lower(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """Theorem 1(ii): the optimal error is at least ¾ / (1 + exp(2Φ + 4√Φ)), under either rule.

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(theorem_1_lower([0.9, 0.8, 0.6])), 6)
    0.00051
    """
    return _given_as(log_chebyshev_lower(potential(p), 2), log)


@quantity
def remark_5_lower(p: Competences, k: Deviations, *, log: bool = False) -> Float[Array, "*batch"]:
    """Remark 5: for k > 1 the optimal error is at least (1 − 1/k²) / (1 + exp(2Φ + 2k√Φ)).

    Args:
        p: The competences, with the experts on the last axis.
        k: How many standard deviations of the margin to allow. Theorem 1(ii) takes 2.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(remark_5_lower([0.9, 0.8, 0.6], 1.25)), 6)
    0.001381
    """
    return _given_as(log_chebyshev_lower(*jnp.broadcast_arrays(potential(p), k)), log)


@quantity
def hoeffding_upper(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """(8): the optimal error is at most exp(−2Φ² / Σwᵢ²), for 0 < p < 1 and Φ > 0.

    Outside those hypotheses this returns limits that are still bounds: 1 if Φ = 0, and e^(−k/2) if
    k experts are always right or always wrong.

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(hoeffding_upper([0.9, 0.8, 0.6])), 6)
    0.597028
    """
    certain = _is_certain(p).astype(p.dtype).sum(axis=-1)
    exponent = hoeffding_exponent(logit(where(_is_certain(p), 0.5, p)))
    return _given_as(-where(certain > 0, certain / 2, exponent), log)


@quantity
def bhattacharyya_upper(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """With ties split, the optimal error is at most ½ Π 2√(pᵢqᵢ). This beats Theorem 1(i).

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(bhattacharyya_upper([0.9, 0.8, 0.6])), 6)
    0.235151
    """
    return _given_as(_log_unless_certain(p, _log_bhattacharyya), log)


@quantity
def bhattacharyya_lower(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """The optimal error is at least ½ Π 2√(pᵢqᵢ) · exp(−‖w‖₂/2), with equality for one expert.

    The error is ½ Π 2√(pᵢqᵢ) · E exp(−|Σ ±wᵢ|/2) over fair signs. Apply Jensen's inequality.

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(bhattacharyya_lower([0.9, 0.8, 0.6])), 6)
    0.063149
    """

    def log_bound(log_odds: Array) -> Array:
        return _log_bhattacharyya(log_odds) - safe_sqrt((log_odds**2).sum(axis=-1)) / 2

    return _given_as(_log_unless_certain(p, log_bound), log)


@quantity
def pinsker_lower(p: Competences) -> Float[Array, "*batch"]:
    """From (26): the optimal error is at least ½(1 − √Φ).

    It beats Theorem 1(ii) for Φ below 0.9923671437, and is negative for Φ above 1.

    Args:
        p: The competences, with the experts on the last axis.

    Returns:
        The bound for each committee.

    >>> round(float(pinsker_lower([0.6, 0.6, 0.55])), 6)
    0.349064
    """
    return pinsker_of_potential(potential(p))


@quantity
def small_potential_upper(p: Competences) -> Float[Array, "*batch"]:
    """(28): with ties split and 0 < p < 1, the optimal error is at most ½(1 − Φ/Γ).

    Here Γ = −Σ log min(pᵢ, qᵢ); the paper states it for identical experts. If an expert is always
    right or always wrong, this returns the limit, ¼.

    Args:
        p: The competences, with the experts on the last axis.

    Returns:
        The bound for each committee.

    >>> round(float(small_potential_upper([0.6, 0.6, 0.55])), 6)
    0.482683
    """
    inner = where(_is_certain(p), 0.5, p)
    rarest = -jnp.log(where(inner < 0.5, inner, 1 - inner)).sum(axis=-1)
    return where(_is_certain(p).any(axis=-1), 0.25, (1 - potential(inner) / rarest) / 2)


@quantity
def small_potential_threshold(gamma: Edge) -> Float[Array, "..."]:
    """For n experts of competence ½ + γ, (28) beats Theorem 1(i) exactly when n is below this.

    It is (2/γ) · log B / log(q/p), where B is the right side of (28). The paper prints a product in
    place of that quotient.

    Args:
        gamma: The experts' lead γ over ½, above 0 and below ½.

    Returns:
        The threshold for each γ, unrounded.

    >>> round(float(small_potential_threshold(0.4)), 2)
    2.67
    """
    log_odds, bound = identical_small_potential(gamma)
    threshold: Array = -2 / gamma * jnp.log(bound) / log_odds
    return threshold


@quantity
def majority_upper(
    p: Annotated[Any, Range("from ½ to 1", 0.5, 1)], n: Count, *, log: bool = False
) -> Float[Array, "..."]:
    """A simple majority of n experts of competence p ≥ ½ errs at most exp(−2n(p − ½)²).

    This is Hoeffding's inequality, under either tie rule. Section 6 prints 4 in place of the 2.

    Args:
        p: The competence that all the experts share, from ½ to 1.
        n: The number of experts.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each entry of the broadcast arguments.

    >>> round(float(majority_upper(0.6, 101)), 6)
    0.132655
    """
    p, n = jnp.broadcast_arrays(p, n.astype(p.dtype))
    return _given_as(-2 * n * (p - 0.5) ** 2, log)


@quantity
def margin_variance(p: Competences) -> Float[Array, "*batch"]:
    """Var[w · η] = 4 Σ pᵢqᵢwᵢ² for log-odds weights and 0 < p < 1. By (17) it is at most 4Φ.

    The mean is 2Φ, by (16). An expert at 0 or 1 adds its limit, 0.

    Args:
        p: The competences, with the experts on the last axis.

    Returns:
        The variance for each committee.

    >>> round(float(margin_variance([0.9, 0.8, 0.6])), 6)
    3.125792
    """
    inner = where(_is_certain(p), 0.5, p)
    return 4 * (inner * (1 - inner) * logit(inner) ** 2).sum(axis=-1)


def log_chebyshev_lower(phi: Array, k: Array | int) -> Array:
    finite = where(jnp.isinf(phi), 0, phi)
    k = jnp.asarray(k, phi.dtype)
    log_bound = jnp.log((k - 1) / k * (1 + 1 / k)) - softplus(2 * (finite + k * safe_sqrt(finite)))
    return where(jnp.isinf(phi), -jnp.inf, log_bound)


def pinsker_of_potential(phi: Array) -> Array:
    return (1 - safe_sqrt(phi)) / 2


def hoeffding_exponent(log_odds: Array) -> Array:
    """2Φ² / Σwᵢ², from log-odds, which reach further toward certainty than competences can."""
    phi = (jnp.tanh(log_odds / 2) * log_odds).sum(axis=-1) / 2
    squares = (log_odds**2).sum(axis=-1)
    return 2 * phi**2 / where(squares == 0, 1, squares)


def identical_small_potential(gamma: Array) -> tuple[Array, Array]:
    """The log-odds of ½ + γ and the right side of (28), without rounding ½ + γ."""
    log_odds = jnp.log1p(2 * gamma / (0.5 - gamma))
    return log_odds, (1 + gamma * log_odds / jnp.log(0.5 - gamma)) / 2


def _log_bhattacharyya(log_odds: Array) -> Array:
    # 2√(pq) = 1 / cosh(w/2)
    return -math.log(2) - log_cosh(log_odds / 2).sum(axis=-1)


def _log_unless_certain(p: Array, log_bound: Callable[[Array], Array]) -> Array:
    certain = _is_certain(p)
    return where(certain.any(axis=-1), -jnp.inf, log_bound(logit(where(certain, 0.5, p))))


def _is_certain(p: Array) -> Array:
    return (p == 0) | (p == 1)


def _given_as(log_bound: Array, log: bool) -> Array:
    return log_bound if log else jnp.exp(log_bound)
