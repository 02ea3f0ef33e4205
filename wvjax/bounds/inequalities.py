"""The scalar functions behind Theorem 1: Kearns-Saul, Lemma 4 and appendix A of the paper."""

import functools
import math
from fractions import Fraction
from typing import Annotated, Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from wvjax.numerics import (
    Finite,
    Probability,
    Range,
    atanh_ratio,
    exp_remainder,
    log_cosh,
    logit,
    quantity,
    removable,
    softplus,
    where,
)

NonNegative: TypeAlias = Annotated[Any, Range("a finite number of at least 0", 0, open="upper")]

# Beyond this |t| the moment generating function could overflow in float32.
_LARGE_T = 40


@quantity
def bernoulli_log_mgf(p: Probability, t: Finite) -> Float[Array, "..."]:
    """log(q e^(−pt) + p e^(qt)): the left side of Theorem 22, and the logarithm of that of (9).

    Args:
        p: The coin's chance of heads.
        t: Any finite number.

    Returns:
        The value for each entry of the broadcast arguments.

    >>> round(float(bernoulli_log_mgf(0.9, 2)), 6)
    0.109565
    """
    p, t = jnp.broadcast_arrays(p, t)
    rare, t = where(p <= 0.5, p, 1 - p), where(p <= 0.5, t, -t)
    # A certain coin's slope in p grows as eᵗ, which only the form for small t carries.
    overflowing = jnp.abs(t) > math.log(np.finfo(t.dtype).max) - 1
    large = overflowing | ((jnp.abs(t) > _LARGE_T) & (rare != 0))
    near = where(large, 0, t)
    common = 1 - rare
    # The terms of first order cancel, so only the two positive remainders are added.
    remainders = rare * exp_remainder(-rare * near) + common * exp_remainder(common * near)
    return where(
        large,
        jnp.log1p(-rare) + softplus(t + logit(rare)) - rare * t,
        jnp.log1p(rare * common * near**2 * remainders),
    )


@quantity
def kearns_saul_factor(p: Probability) -> Float[Array, "..."]:
    """(2p − 1) / (4 logit p): ⅛ at p = ½, which is Hoeffding's constant, and 0 at the ends.

    By (9) and Theorem 22, ``bernoulli_log_mgf(p, t) ≤ kearns_saul_factor(p) · t²`` for every t.

    Args:
        p: The coin's chance of heads.

    Returns:
        The factor for each p.

    >>> round(float(kearns_saul_factor(0.9)), 6)
    0.091024
    """
    return 1 / (8 * atanh_ratio(p))


@quantity
def kearns_saul_upper(p: Probability, t: Finite, *, log: bool = False) -> Float[Array, "..."]:
    """The right side of (9), or with `log` of Theorem 22. It holds for all p in [0, 1] and t.

    Args:
        p: The coin's chance of heads.
        t: Any finite number.
        log: Whether to return the logarithm, which does not overflow.

    Returns:
        The value for each entry of the broadcast arguments.

    >>> round(float(kearns_saul_upper(0.9, 2, log=True)), 6)
    0.364096
    """
    p, t = jnp.broadcast_arrays(p, t)
    exponent: Array = kearns_saul_factor(p) * t**2
    return exponent if log else jnp.exp(exponent)


@quantity
def lemma_4_function(x: Probability) -> Float[Array, "..."]:
    """Lemma 4's F(x) = x(1 − x) logit(x) / (2x − 1): concave, ½ at x = ½, and 0 at the ends.

    Args:
        x: A number from 0 to 1, or an array of them.

    Returns:
        F at each x.

    >>> float(lemma_4_function(0.5))
    0.5
    """
    ratio = atanh_ratio(where((x == 0) | (x == 1), 0.5, x))
    return where((x == 0) | (x == 1), 0, 2 * x * (1 - x) * ratio)


@quantity
def lemma_19_function(x: NonNegative) -> Float[Array, "..."]:
    """Lemma 19's f(x) = log cosh(√x / 2), which is concave for x ≥ 0.

    Args:
        x: A finite number of at least 0, or an array of them.

    Returns:
        f at each x.

    >>> round(float(lemma_19_function(4)), 6)
    0.433781
    """
    return removable(x, lambda x: log_cosh(jnp.sqrt(x) / 2), _lemma_19_series(), radius=0.25)


@quantity
def corollary_20_upper(x: NonNegative, x0: NonNegative) -> Float[Array, "..."]:
    """(53): the tangent of Lemma 19's f at x₀, which is at least f(x) for all x, x₀ ≥ 0.

    Args:
        x: Where to evaluate the tangent.
        x0: Where the tangent touches f.

    Returns:
        The value for each entry of the broadcast arguments.

    >>> round(float(corollary_20_upper(4, 1)), 6)
    0.466702
    """
    x, x0 = jnp.broadcast_arrays(x, x0)
    series = [k * coefficient for k, coefficient in enumerate(_lemma_19_series())][1:]
    slope = removable(
        x0, lambda x: jnp.tanh(jnp.sqrt(x) / 2) / (4 * jnp.sqrt(x)), series, radius=0.25
    )
    tangent: Array = lemma_19_function(x0) + slope * (x - x0)
    return tangent


@quantity
def corollary_21_upper(
    p: Annotated[Any, Range("above 0 and below 1", 0, 1, open="both")], t: Finite
) -> Float[Array, "..."]:
    """Corollary 21: −log 2√(pq) + (p − ½)t + kearns_saul_factor(p) t², for 0 < p < 1.

    It is at least log cosh((t + logit p) / 2).

    Args:
        p: The coin's chance of heads, above 0 and below 1.
        t: Any finite number.

    Returns:
        The value for each entry of the broadcast arguments.

    >>> round(float(corollary_21_upper(0.9, 2)), 6)
    1.674921
    """
    p, t = jnp.broadcast_arrays(p, t)
    bound: Array = log_cosh(logit(p) / 2) + (p - 0.5) * t + kearns_saul_factor(p) * t**2
    return bound


@functools.cache
def _lemma_19_series(terms: int = 14) -> list[float]:
    # tanh′ = 1 − tanh² gives tanh's odd coefficients, and log cosh is the integral of tanh.
    tanh = [Fraction(1)]
    for k in range(1, terms):
        tanh.append(Fraction(-sum(tanh[i] * tanh[k - 1 - i] for i in range(k)), 2 * k + 1))
    return [0.0, *(float(c / (2 * k + 2) / 4 ** (k + 1)) for k, c in enumerate(tanh))]
