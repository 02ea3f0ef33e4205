"""Bounds for weights estimated from track records: section 4 of Berend and Kontorovich."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Competences, Range, quantity, safe_sqrt, sigmoid, where
from wvjax.voting.committee import potential
from wvjax.voting.estimated.committees import EachTrials

_INSIDE = "above 0 and below 1"
Inside: TypeAlias = Annotated[Any, Range(_INSIDE, 0, 1, open="both")]
Fallible: TypeAlias = Annotated[Any, Range(_INSIDE, 0, 1, open="both", per_expert=True)]
Epsilon: TypeAlias = Annotated[Any, Range("above 0 and at most 5", 0, 5, open="lower")]

# The shares of the room under a target that `trials_needed` tries giving to δ, as log-odds.
_SHARES = np.arange(-384, 128) / 32


class TrialsNeeded(NamedTuple):
    """Trials for each expert, and the ε and δ at which Theorem 11 asks for so few.

    Attributes:
        m: The trials for each expert, or ∞ if the theorem cannot promise the target.
        epsilon: The error allowed in each weight.
        delta: The chance that the records may mislead.

    >>> float(trials_needed([0.9] * 10, 0.001).m[0])
    inf
    """

    m: Array
    epsilon: Array
    delta: Array


@quantity
def low_confidence_upper(p: Competences, *, log: bool = False) -> Float[Array, "*batch"]:
    """(35): the low-confidence rule errs at most exp(−(8/n)(Σ(pᵢ − ½)²)²), if every mᵢ ≥ 1.

    Args:
        p: The competences, with the experts on the last axis.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(low_confidence_upper([0.9] * 10)), 6)
    0.128993
    """
    exponent: Array = -8 / p.shape[-1] * ((p - 0.5) ** 2).sum(axis=-1) ** 2
    return exponent if log else jnp.exp(exponent)


@quantity
def lemma_8_upper(p: Competences, m: EachTrials, accuracy: Inside) -> Float[Array, "*batch"]:
    """Lemma 8: a bound on the chance that some p̂ᵢ/pᵢ is outside (1 − ε̃, 1 + ε̃), for ε̃ in (0, 1).

    It is the least δ that meets (38), 2n · exp(−ε̃² min(mᵢpᵢ)/3), where ε̃ is `accuracy`.

    Args:
        p: The competences, with the experts on the last axis.
        m: The number of trials: one number, or one for each expert.
        accuracy: The relative error ε̃ allowed in each estimate.

    Returns:
        The bound for each committee. It may exceed 1.

    >>> round(float(lemma_8_upper([0.9, 0.8], 2000, 0.1)), 6)
    0.019312
    """
    p, m, accuracy = jnp.broadcast_arrays(p, m.astype(p.dtype), accuracy[..., None])
    bound: Array = 2 * p.shape[-1] * jnp.exp(-(accuracy**2 * m * p).min(axis=-1) / 3)
    return bound


@quantity
def lemma_9_accuracy(epsilon: Epsilon) -> Float[Array, "..."]:
    """(37): ε̃ = (√(4ε + 1) − 1)/4. If p̂/p and q̂/q are within ε̃ of 1, then |ŵ − w| ≤ ε.

    Args:
        epsilon: The error ε allowed in each weight, above 0 and at most 5.

    Returns:
        The relative accuracy ε̃ for each ε.

    >>> round(float(lemma_9_accuracy(2)), 6)
    0.5
    """
    return _accuracy(epsilon)


def _accuracy(epsilon: Array) -> Array:
    return epsilon / (jnp.sqrt(4 * epsilon + 1) + 1)


@quantity
def corollary_10_upper(p: Competences, m: EachTrials, epsilon: Epsilon) -> Float[Array, "*batch"]:
    """Corollary 10: a bound on the chance that some high-confidence weight is off by more than ε.

    It is the least δ that meets the hypothesis, 4n · exp(−ε̃² min(mᵢpᵢ, mᵢqᵢ)/3).

    Args:
        p: The competences, with the experts on the last axis.
        m: The number of trials: one number, or one for each expert.
        epsilon: The error ε allowed in each weight, above 0 and at most 5.

    Returns:
        The bound for each committee. It may exceed 1.

    >>> round(float(corollary_10_upper([0.9, 0.8], 1000, 2)), 6)
    0.001923
    """
    return 2 * lemma_8_upper(jnp.minimum(p, 1 - p), m, _accuracy(epsilon))


@quantity
def theorem_11_trials(p: Fallible, epsilon: Epsilon, delta: Inside) -> Float[Array, "*batch n"]:
    """The right side of (39) over min(pᵢ, qᵢ): the least mᵢ that Theorem 11 allows, unrounded.

    Args:
        p: The competences, above 0 and below 1, with the experts on the last axis.
        epsilon: The error ε allowed in each weight, above 0 and at most 5.
        delta: The chance δ that the records may mislead, above 0 and below 1.

    Returns:
        The trials for each expert.

    >>> round(float(theorem_11_trials([0.9] * 10, 0.5, 0.01)[0]), 1)
    7428.9
    """
    return _trials(p, epsilon, delta)


def _trials(p: Array, epsilon: Array, delta: Array) -> Array:
    p, epsilon, delta = jnp.broadcast_arrays(p, epsilon[..., None], delta[..., None])
    return 3 * jnp.log(4 * p.shape[-1] / delta) / (_accuracy(epsilon) ** 2 * jnp.minimum(p, 1 - p))


@quantity
def theorem_11_upper(p: Fallible, epsilon: Epsilon, delta: Inside) -> Float[Array, "*batch"]:
    """(40): given (39), the high-confidence rule errs at most δ + exp(−(2Φ − εn)² / 8Φ).

    The theorem needs ε < 2Φ/n. Otherwise this returns δ + 1, which is still a bound.

    Args:
        p: The competences, above 0 and below 1, with the experts on the last axis.
        epsilon: The error ε allowed in each weight, above 0 and at most 5.
        delta: The chance δ that the records may mislead, above 0 and below 1.

    Returns:
        The bound for each committee.

    >>> round(float(theorem_11_upper([0.9] * 10, 0.5, 0.01)), 6)
    0.115398
    """
    phi, epsilon, delta = jnp.broadcast_arrays(potential(p), epsilon, delta)
    lead = jnp.maximum(2 * phi - epsilon * p.shape[-1], 0)
    bound: Array = delta + jnp.exp(-(lead**2) / (8 * where(phi == 0, 1, phi)))
    return bound


@quantity
def trials_needed(p: Fallible, target: Inside) -> TrialsNeeded:
    """The trials with which Theorem 11 promises a high-confidence error of at most `target`.

    It tries 512 ways to share the target between the two terms of (40), and keeps the cheapest.
    The theorem cannot promise exp(−Φ/2) or less: m is then ∞, and ε and δ are 0. It is cautious,
    so where `empirical_error` is in range, that usually shows far fewer trials to be enough.

    Args:
        p: The competences, above 0 and below 1, with the experts on the last axis.
        target: The error to be promised, above 0 and below 1.

    Returns:
        The trials `m` for each expert, with the `epsilon` and `delta` that give them.

    >>> trials_needed([0.9] * 10, 0.05).m[0].item()
    20450.0
    """
    phi, target = (x[..., None] for x in jnp.broadcast_arrays(potential(p), target))
    room = target - jnp.exp(-phi / 2)
    shares = sigmoid(jnp.asarray(_SHARES, p.dtype))
    deltas = shares.reshape((1,) * (phi.ndim - 1) + (-1,)) * jnp.maximum(room, 0)
    epsilons = (2 * phi - safe_sqrt(-8 * phi * jnp.log(target - deltas))) / p.shape[-1]
    # A step back keeps rounding from carrying (40) past the target, and ε below 5.
    epsilons = jnp.minimum(epsilons, 5) - 64 * float(np.finfo(p.dtype).eps) * (1 + phi)
    usable = (deltas > 0) & (epsilons > 0)
    epsilons, deltas = where(usable, epsilons, 1), where(usable, deltas, 1)
    costs = jnp.log(4 * p.shape[-1] / deltas) / _accuracy(epsilons) ** 2
    best = where(usable, costs, jnp.inf).argmin(axis=-1, keepdims=True)
    epsilon, delta = (jnp.take_along_axis(x, best, axis=-1)[..., 0] for x in (epsilons, deltas))
    reachable = usable.any(axis=-1)
    m = where(reachable[..., None], jnp.ceil(_trials(p, epsilon, delta)), jnp.inf)
    return TrialsNeeded(m, where(reachable, epsilon, 0), where(reachable, delta, 0))


@quantity
def theorem_13_delta(m: EachTrials) -> Float[Array, "*batch"]:
    """Σ 1/√mᵢ: the least δ for which Theorem 13 promises P(confident and wrong) ≤ δ.

    Args:
        m: Each expert's number of trials, on the last axis.

    Returns:
        The least δ for each committee.

    >>> round(float(theorem_13_delta([100, 100, 100])), 6)
    0.3
    """
    return (1 / jnp.sqrt(m.astype(float))).sum(axis=-1)


@quantity
def remark_15_delta(m: EachTrials) -> Float[Array, "*batch"]:
    """Remark 15: Theorem 13 also holds down to δ = 2(1 − Π(1 − 1/(2√mᵢ))).

    The paper states it for equal m. An expert with no record makes it 2, which promises nothing.

    Args:
        m: Each expert's number of trials, on the last axis.

    Returns:
        The least δ for each committee.

    >>> round(float(remark_15_delta([100, 100, 100])), 6)
    0.28525
    """
    deviations = jnp.minimum(1 / (2 * jnp.sqrt(m.astype(float))), 1)
    return -2 * jnp.expm1(jnp.log1p(-deviations).sum(axis=-1))
