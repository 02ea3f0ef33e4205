"""Section 3.4: the potential as a divergence, and the bounds that follow for small Φ."""

import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.bounds.known import (
    identical_small_potential,
    log_chebyshev_lower,
    pinsker_of_potential,
)
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Integer, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import logit
from wvjax.voting.committee import potential
from wvjax.voting.errors import error
from wvjax.voting.kernels.enumeration import margins, masses

_COMMITTEES = Vector(Real(0, 1, open="both"), [1, 2, 3, 6])
_EDGE = Real(0, 0.5, open="both")
_SIZE = Integer(1, 10**6, scale="log")


@claim(p=_COMMITTEES, attacks=1)
def kl_identity(p: Array) -> Statements:
    """(24): Φ = ½ D(P‖Q) = ½ D(Q‖P), where Q is the law of the antipode."""
    mass = masses(p)
    # D(P‖Q) is the cross-entropy less the entropy; kept apart, the two cannot cancel.
    return {
        name: Equal(-(a * jnp.log(b)).sum(), 2 * potential(p) - (a * jnp.log(a)).sum())
        for name, a, b in (("D(P‖Q)", mass, mass[::-1]), ("D(Q‖P)", mass[::-1], mass))
    }


@claim(p=Committee([1, 2, 3, 6]), points=2**19, attacks=1)
def total_variation_identity(p: Array) -> Statements:
    """(25): with ties split, the optimal error is ½(1 − ½‖P − Q‖₁)."""
    mass = masses(p)
    return Equal(error(p) + jnp.abs(mass - mass[::-1]).sum() / 4, 0.5)


@claim(p=_COMMITTEES, points=2**19, attacks=1)
def pinsker_lower(p: Array) -> Statements:
    """(26), and the lower bound ½(1 − √Φ) that it gives."""
    return {
        "(26)": (_distance(p), jnp.sqrt(4 * potential(p))),
        "bound": (bounds.pinsker_lower(p), error(p)),
    }


@claim(phi=Real(0, 10))
def pinsker_crossover(phi: Array) -> Statements:
    """½(1 − √Φ) beats Theorem 1(ii) just when Φ is below 0.9923671437, to ten decimals."""
    pinsker, theorem = pinsker_of_potential(phi), jnp.exp(log_chebyshev_lower(phi, 2))
    return {
        "better below": AtMost(theorem, pinsker, given=phi <= 0.99236714365),
        "worse above": AtMost(pinsker, theorem, given=phi >= 0.99236714375),
    }


@claim(p=_COMMITTEES, attacks=1)
def reverse_pinsker(p: Array) -> Statements:
    """(27): D(P‖Q) ≤ ‖P − Q‖₁ · log(1 / min P). Half of the right side is enough."""
    divergence, bound = 2 * potential(p), -_distance(p) * jnp.log(masses(p).min())
    # D(P‖Q) = ½ Σ (P − Q) log(P/Q), as Q is P reversed.
    return {"bound": (divergence, bound), "halved": (divergence, bound / 2)}


@claim(p=_COMMITTEES, points=2**19, attacks=1)
def small_potential_upper(p: Array) -> Statements:
    """(28): with ties split the optimal error is at most ½(1 − Φ/Γ), for equal experts or not."""
    equal = jnp.broadcast_to(jnp.maximum(p[0], 1 - p[0]), p.shape)
    gamma = equal[0] - 0.5
    printed = (1 - gamma + gamma * jnp.log(0.5 + gamma) / jnp.log(0.5 - gamma)) / 2
    return {
        "bound": (error(p), bounds.small_potential_upper(p)),
        "printed form": Equal(bounds.small_potential_upper(equal), printed),
    }


@claim(gamma=_EDGE, n=_SIZE, expect="refuted", points=2**14)
def threshold_as_printed(gamma: Array, n: Array) -> Statements:
    """(28) beats Theorem 1(i) for n < (2/γ) · log(q/p) · log B, B being the right side of (28)."""
    log_odds, bound = identical_small_potential(gamma)
    threshold = -2 / gamma * log_odds * jnp.log(bound)
    return AtMost(bound, jnp.exp(-n * gamma * log_odds / 2), given=n < threshold)


@claim(gamma=_EDGE, n=_SIZE)
def threshold_corrected(gamma: Array, n: Array) -> Statements:
    """(28) beats Theorem 1(i) just when n < (2/γ) · log B / log(q/p)."""
    log_odds, bound = identical_small_potential(gamma)
    theorem = jnp.exp(-n * gamma * log_odds / 2)
    threshold = bounds.small_potential_threshold(gamma)
    return {
        "better below": AtMost(bound, theorem, given=n < threshold),
        "worse above": AtMost(theorem, bound, given=n >= threshold),
    }


def _distance(p: Array) -> Array:
    """‖P − Q‖₁. By (15) each |P − Q| is (P + Q) tanh(|w · η| / 2), which does not cancel."""
    return 2 * (masses(p) * jnp.tanh(jnp.abs(margins(logit(p))) / 2)).sum()
