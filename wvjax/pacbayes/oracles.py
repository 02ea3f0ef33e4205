"""Bounds on a vote's error from the true moments of Z, the weight of the voters who are wrong.

A wrong vote needs Z ≥ ½, for any number of classes, any tie rule and any dependence. The Gibbs
loss is E[Z] and the tandem loss E[Z²]. These bounds are the plain formulas, and may exceed 1.
"""

from typing import Annotated, Any

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Finite, Probability, Range, quantity, where
from wvjax.pacbayes.conditions import requires

# Moments that were summed in floats may miss a relation that the true ones meet with equality.
_SLACK = 1 + 2**-16

_losses_agree = requires(
    lambda gibbs, tandem: (gibbs**2 <= tandem * _SLACK) & (tandem <= gibbs * _SLACK),
    "the tandem loss must lie between gibbs² and gibbs",
)
_moments_agree = requires(
    lambda mean, second_moment: mean**2 <= second_moment * _SLACK,
    "second_moment is E[Z²], not the variance, and must be at least mean²",
)


@quantity
def first_order_bound(gibbs: Probability) -> Float[Array, "..."]:
    """2 E[Z], from Markov's inequality.

    Args:
        gibbs: E[Z], where Z is the weight of the voters who are wrong on a random example.

    Returns:
        A bound on the vote's error.

    >>> round(float(first_order_bound(0.1)), 12)
    0.2
    """
    bound: Array = 2 * gibbs
    return bound


@quantity
def tandem_bound(tandem: Probability) -> Float[Array, "..."]:
    """4 E[Z²], from Markov's inequality for Z² (Masegosa et al., 2020).

    Args:
        tandem: E[Z²], the chance that two voters drawn by weight are both wrong.

    Returns:
        A bound on the vote's error.

    >>> round(float(tandem_bound(0.1)), 12)
    0.4
    """
    bound: Array = 4 * tandem
    return bound


@_losses_agree
@quantity
def mu_tandem_bound(
    gibbs: Probability,
    tandem: Probability,
    mu: Annotated[Any, Range("a finite number below ½", upper=0.5, open="both")],
) -> Float[Array, "..."]:
    """E[(Z − μ)²] / (½ − μ)²: the tandem bound at μ = 0, and the C-bound at `best_mu`.

    Args:
        gibbs: E[Z], where Z is the weight of the voters who are wrong on a random example.
        tandem: E[Z²], the chance that two voters drawn by weight are both wrong.
        mu: The centre μ, which is below the threshold.

    Returns:
        A bound on the vote's error.

    >>> round(float(mu_tandem_bound(0.3, 0.1, 0.25)), 12)
    0.2
    """
    gibbs, tandem, mu = jnp.broadcast_arrays(gibbs, tandem, mu)
    return cantelli_ratio(gibbs, tandem, mu, 0.5)


@_losses_agree
@quantity
def c_bound(gibbs: Probability, tandem: Probability) -> Float[Array, "..."]:
    """Var Z / (Var Z + (½ − E[Z])²) if E[Z] < ½, and otherwise 1 (Lacasse et al., 2007).

    Args:
        gibbs: E[Z], where Z is the weight of the voters who are wrong on a random example.
        tandem: E[Z²], the chance that two voters drawn by weight are both wrong.

    Returns:
        A bound on the vote's error.

    >>> round(float(c_bound(0.3, 0.1)), 12)
    0.2
    """
    gibbs, tandem = jnp.broadcast_arrays(gibbs, tandem)
    variance = _variance(gibbs, tandem)
    total = variance + jnp.maximum(0.5 - gibbs, 0) ** 2
    return where(total > 0, variance / where(total > 0, total, 1), 1)


@_moments_agree
@requires(lambda mu, threshold: mu < threshold, "mu must be below the threshold")
@quantity
def chebyshev_cantelli(
    mean: Finite, second_moment: Finite, mu: Finite, *, threshold: Finite = 0.5
) -> Float[Array, "..."]:
    """E[(Z − μ)²] / (threshold − μ)², which bounds P(Z ≥ threshold) for any μ < threshold.

    This is Theorem 1 of Wu et al. (2021), and Z is any real random variable.

    Args:
        mean: E[Z].
        second_moment: E[Z²].
        mu: The centre μ, which is below the threshold.
        threshold: The level whose tail is bounded.

    Returns:
        A bound on P(Z ≥ threshold).

    >>> round(float(chebyshev_cantelli(0.3, 0.1, 0.25)), 12)
    0.2
    """
    return cantelli_ratio(*jnp.broadcast_arrays(mean, second_moment, mu, threshold))


@_moments_agree
@requires(lambda mean, threshold: mean < threshold, "the mean must be below the threshold")
@quantity
def best_mu(mean: Finite, second_moment: Finite, *, threshold: Finite = 0.5) -> Float[Array, "..."]:
    """E[Z] − Var Z / (threshold − E[Z]), the μ at which `chebyshev_cantelli` is least.

    Args:
        mean: E[Z].
        second_moment: E[Z²].
        threshold: The level whose tail is bounded.

    Returns:
        That μ.

    >>> round(float(best_mu(0.3, 0.1)), 12)
    0.25
    """
    return cantelli_minimiser(*jnp.broadcast_arrays(mean, second_moment, threshold))


def cantelli_ratio(mean: Array, second_moment: Array, mu: Array, threshold: Array | float) -> Array:
    return (_variance(mean, second_moment) + (mean - mu) ** 2) / (threshold - mu) ** 2


def cantelli_minimiser(mean: Array, second_moment: Array, threshold: Array | float) -> Array:
    return mean - _variance(mean, second_moment) / (threshold - mean)


def _variance(mean: Array, second_moment: Array) -> Array:
    difference = second_moment - mean**2
    return where(difference < 0, 0, difference)
