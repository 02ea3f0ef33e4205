"""The divergence between two coins, and its inverses."""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Probability, Range, enclosed, exact, quantity, where

Divergence: TypeAlias = Annotated[Any, Range("a divergence, from 0 to inf", 0, math.inf)]

# A point counts as outside only if its computed divergence clears the budget by this many
# roundings. The worst relative error of `_kl` is under a quarter of that.
_ROUNDINGS = 64


@quantity
def kl(q: Probability, p: Probability) -> Float[Array, "..."]:
    """q log(q/p) + (1 − q) log((1 − q)/(1 − p)), with 0 log 0 = 0.

    It keeps its relative accuracy as p nears q. An infinite slope is given as 0.

    Args:
        q: The observed rate, from 0 to 1.
        p: The true rate, which broadcasts against `q`.

    Returns:
        The divergence in nats. It is infinite if p is 0 or 1, and q differs from it.

    >>> round(float(kl(0, 0.1)), 12)
    0.105360515658
    """
    return _kl(*jnp.broadcast_arrays(q, p))


@quantity
def kl_upper_inverse(q: Probability, budget: Divergence) -> Float[Array, "..."]:
    """The largest p with kl(q, p) ≤ budget, rounded up.

    Its gradient is that of the implicit function. An infinite slope is given as 0.

    Args:
        q: The observed rate, from 0 to 1.
        budget: The largest divergence allowed, in nats. It broadcasts against `q`.

    Returns:
        A rate from q to 1.

    >>> round(float(kl_upper_inverse(0.1, 0.05)), 12)
    0.220078601107
    """
    return invert_kl(*jnp.broadcast_arrays(q, budget, jnp.ones_like(q)))


@quantity
def kl_lower_inverse(q: Probability, budget: Divergence) -> Float[Array, "..."]:
    """The smallest p with kl(q, p) ≤ budget, rounded down; see `kl_upper_inverse`.

    Args:
        q: The observed rate, from 0 to 1.
        budget: The largest divergence allowed, in nats. It broadcasts against `q`.

    Returns:
        A rate from 0 to q.

    >>> round(float(kl_lower_inverse(1, 0.05)), 6)  # exp(−0.05)
    0.951229
    """
    return invert_kl(*jnp.broadcast_arrays(q, budget, jnp.zeros_like(q)))


def bisect(
    is_outside: Callable[[Array], Array], inside: Array, outside: Array, steps: int
) -> tuple[Array, Array]:
    """Halve a bracket of floats or integers `steps` times; return its inner and outer ends."""

    def halve(ends: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        total = ends[0] + ends[1]
        middle = total >> 1 if jnp.issubdtype(total.dtype, jnp.integer) else total * 0.5
        beyond = is_outside(middle)
        return (lax.select(beyond, ends[0], middle), lax.select(beyond, middle, ends[1])), None

    return lax.scan(halve, (inside, outside), length=steps)[0]


@jax.custom_jvp
def invert_kl(q: Array, budget: Array, end: Array) -> Array:
    """Where kl(q, ·) reaches the budget on the way from q to `end`, which is 0 or 1."""
    if exact.value:
        inner, outer = bisect(lambda p: _kl(q, p) > budget, q, end, 128)
        p = enclosed(outer, jnp.minimum(inner, outer), jnp.maximum(inner, outer))
    else:
        p = _first_float_outside(q, budget, end)
    return where(budget == 0, q, where(budget == jnp.inf, end, p))


def _first_float_outside(q: Array, budget: Array, end: Array) -> Array:
    # Positive floats are ordered as their bits are, so halving the bits finds 1e-300 as
    # accurately as 0.3.
    info = np.finfo(q.dtype)
    limit = budget * (1 + _ROUNDINGS * float(info.eps))
    start, stop = (lax.bitcast_convert_type(x, f"int{info.bits}") for x in (jnp.abs(q), end))
    _, outer = bisect(
        lambda bits: _kl(q, lax.bitcast_convert_type(bits, q.dtype)) > limit,
        start,
        stop,
        info.bits - 2,
    )
    # XLA reads a subnormal number as 0, so such a point has not really been tried.
    normal = outer >= 1 << info.nmant
    return where(normal, lax.bitcast_convert_type(outer, q.dtype), 0)


@invert_kl.defjvp
def _invert_kl_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    q, budget, _ = primals
    p = invert_kl(*primals)
    unmoved = p == q
    by_budget = where(unmoved, 0, p * (1 - p) / where(unmoved, 1, p - q))
    # From a certain q the inverse is 1 − exp(−budget) or its mirror image, smooth even at 0.
    leaves_certainty = (budget == 0) & (q == 1 - primals[2])
    by_budget = where(leaves_certainty, 1 - 2 * q, by_budget)
    by_q = where(budget == 0, 1, _log_odds_ratio(p, q) * by_budget)
    return p, by_q * tangents[0] + by_budget * tangents[1]


@jax.custom_jvp
def _kl(q: Array, p: Array) -> Array:
    if exact.value:
        from jax.scipy.special import rel_entr

        # Intervals follow this form up to 0 and 1, and it reads as the definition does.
        return rel_entr(q, p) + rel_entr(1 - q, 1 - p)
    return _deviance(q, p, q - p) + _deviance(1 - q, 1 - p, p - q)


@_kl.defjvp
def _kl_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    q, p = primals
    certain = (p == 0) | (p == 1)
    at_certainty = where(p == q, 1 - 2 * p, 0)
    by_p = where(certain, at_certainty, (p - q) / where(certain, 1, p * (1 - p)))
    return _kl(q, p), _log_odds_ratio(q, p) * tangents[0] + by_p * tangents[1]


def _deviance(a: Array, b: Array, difference: Array) -> Array:
    """a log(a/b) − (a − b). It is never negative, so the two halves of kl cannot cancel."""
    vanishing = (a == 0) | (b == 0)
    direct = a * jnp.log(where(vanishing, 1, a) / where(vanishing, 1, b)) - difference
    direct = where((b == 0) & (a > 0), jnp.inf, direct)
    # With v = (a − b)/(a + b) the logarithm is 2 atanh v, whose first term cancels exactly.
    v = difference / where(vanishing, 1, a + b)
    series = jnp.zeros_like(v)
    for power in range(27, 1, -2):
        series = (series + 1 / power) * (v * v)
    return where(vanishing | (jnp.abs(v) > 0.25), direct, v * (difference + 2 * a * series))


def _log_odds_ratio(p: Array, q: Array) -> Array:
    """logit p − logit q, without cancellation, and 0 where it is infinite."""
    rising = p >= q
    smaller, larger = where(rising, q, p), where(rising, p, q)
    scale = smaller * (1 - larger)
    size = jnp.log1p(where(scale == 0, 0, larger - smaller) / where(scale == 0, 1, scale))
    return where(rising, size, -size)
