"""PAC-Bayes inequalities: what a posterior's loss on n independent examples says of its true loss.

Each holds with probability 1 − δ for every posterior ρ at once. `loss` is the ρ-average of the
observed losses, and `divergence` is KL(ρ ‖ π) for a prior π that was fixed before the sample.
"""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Count, Finite, Probability, Range, quantity, removable, where
from wvjax.numerics.kl import Divergence, invert_kl
from wvjax.pacbayes.conditions import requires

DELTA = Range("above 0 and below 1 (95% confidence is 0.05)", 0, 1, open="both")

Delta: TypeAlias = Annotated[Any, DELTA]
Positive: TypeAlias = Annotated[Any, Range("a finite number above 0", 0, open="both")]
Variance: TypeAlias = Annotated[Any, Range("a finite number, at least 0", 0, open="upper")]


class LossInterval(NamedTuple):
    """Both ends of a confidence interval for a true loss."""

    lower: Float[Array, "..."]
    upper: Float[Array, "..."]


@quantity
def pac_bayes_kl(
    loss: Probability, divergence: Divergence, n: Count, *, delta: Delta = 0.05
) -> LossInterval:
    """The true losses L with kl(loss, L) ≤ (divergence + log(2√n / δ)) / n, for losses in [0, 1].

    One δ covers both ends.

    Args:
        loss: The mean loss on the sample, averaged over the posterior.
        divergence: The KL divergence of the posterior from the prior.
        n: The size of the sample.
        delta: The chance that the bound is wrong.

    Returns:
        The `lower` and `upper` ends of the true loss.

    >>> round(float(pac_bayes_kl(0, 0, 1000).upper), 12)
    0.007117308232
    """
    loss, divergence, n, delta = jnp.broadcast_arrays(loss, divergence, n.astype(loss.dtype), delta)
    return kl_interval(loss, kl_budget(divergence, n, delta))


@quantity
def pac_bayes_bennett(
    loss: Finite,
    variance: Variance,
    divergence: Divergence,
    n: Count,
    *,
    gamma: Positive,
    b: Positive,
    delta: Delta = 0.05,
) -> Float[Array, "..."]:
    """loss + φ(γb) / (γb²) · variance + (divergence + log(1/δ)) / (γn), with φ(x) = eˣ − x − 1.

    This is Theorem 2 of Wu et al. (2021). `variance` is the ρ-average of the true variances, and γ
    must be fixed before the sample. `b` must bound each hypothesis's mean loss less its loss; the
    loss's range will do. It is not enough that loss ≤ b, as the poster has it.

    Args:
        loss: The mean loss on the sample, averaged over the posterior.
        variance: The posterior's average of the true variances of the loss.
        divergence: The KL divergence of the posterior from the prior.
        n: The size of the sample.
        gamma: The parameter γ, which is fixed before the sample.
        b: A bound on each hypothesis's mean loss less its loss.
        delta: The chance that the bound is wrong.

    Returns:
        An upper bound on the true loss.

    >>> round(float(pac_bayes_bennett(0.1, 0, 0, 1000, gamma=1, b=1)), 3)
    0.103
    """
    loss, variance, divergence, n, gamma, b, delta = jnp.broadcast_arrays(
        loss, variance, divergence, n.astype(loss.dtype), gamma, b, delta
    )
    # A factor that overflows is still finite, so it costs nothing where there is no variance.
    idle = (variance == 0) & (gamma * b > math.log(np.finfo(b.dtype).max) - 1)
    spread = bennett_factor(where(idle, 0, gamma * b)) * variance
    return _deviation_bound(loss, spread, divergence, n, gamma, delta)


@requires(lambda gamma, b: gamma * b <= 1, "Bernstein's inequality needs gamma × b ≤ 1")
@quantity
def pac_bayes_bernstein(
    loss: Finite,
    variance: Variance,
    divergence: Divergence,
    n: Count,
    *,
    gamma: Positive,
    b: Positive,
    delta: Delta = 0.05,
) -> Float[Array, "..."]:
    """loss + (e − 2) γ · variance + (divergence + log(1/δ)) / (γn), for γb ≤ 1.

    The arguments are those of `pac_bayes_bennett`, which is never larger (Seldin et al., 2012).

    Args:
        loss: The mean loss on the sample, averaged over the posterior.
        variance: The posterior's average of the true variances of the loss.
        divergence: The KL divergence of the posterior from the prior.
        n: The size of the sample.
        gamma: The parameter γ, which is fixed before the sample.
        b: A bound on each hypothesis's mean loss less its loss.
        delta: The chance that the bound is wrong.

    Returns:
        An upper bound on the true loss.

    >>> round(float(pac_bayes_bernstein(0.1, 0, 0, 1000, gamma=1, b=1)), 3)
    0.103
    """
    loss, variance, divergence, n, gamma, b, delta = jnp.broadcast_arrays(
        loss, variance, divergence, n.astype(loss.dtype), gamma, b, delta
    )
    factor = jnp.exp(jnp.ones_like(b)) - 2
    return _deviation_bound(loss, factor * variance, divergence, n, gamma, delta)


def _deviation_bound(
    loss: Array, spread: Array, divergence: Array, n: Array, gamma: Array, delta: Array
) -> Array:
    return loss + gamma * spread + (divergence - jnp.log(delta)) / (gamma * n)


def bennett_factor(x: Array) -> Array:
    """(eˣ − x − 1) / x², which is ½ at 0."""
    series = [1 / math.factorial(k + 2) for k in range(11)]
    return removable(x, lambda x: (jnp.expm1(x) - x) / x**2, series, radius=0.25)


def kl_budget(divergence: Array, n: Array, delta: Array) -> Array:
    return (divergence + jnp.log(2 * jnp.sqrt(n)) - jnp.log(delta)) / n


def kl_interval(loss: Array, budget: Array) -> LossInterval:
    """Both inverses of kl, from one bisection."""
    ends = jnp.stack([jnp.zeros_like(loss), jnp.ones_like(loss)])
    lower, upper = invert_kl(*jnp.broadcast_arrays(loss, budget, ends))
    return LossInterval(lower, upper)
