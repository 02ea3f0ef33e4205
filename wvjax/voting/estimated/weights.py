"""The rules that turn a track record into a weight."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, get_args

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Range, exact, quantity, where
from wvjax.numerics.arguments import checked_arrays, is_traced
from wvjax.numerics.elementary import nan_unless

RuleName: TypeAlias = Literal["low_confidence", "high_confidence", "bayes"]
Rule: TypeAlias = RuleName | Callable[[Array, Array], Any]
RULE_NAMES: tuple[RuleName, ...] = get_args(RuleName)

TRIALS = Range("a whole number from 0 to 10⁹", 0, 10**9, whole=True)
PRIOR_COUNT = Range("positive and finite", 0, open="both")
Trials: TypeAlias = Annotated[Any, TRIALS]
PriorCount: TypeAlias = Annotated[Any, PRIOR_COUNT]


def low_confidence_weights(k: Any, m: Any) -> Float[Array, "..."]:
    """k/m − ½ for k right answers out of m, and 0 if m = 0: (32) in Berend and Kontorovich.

    Args:
        k: The number of right answers.
        m: The number of trials. It broadcasts with k.

    Returns:
        The weight of each record.

    >>> low_confidence_weights([3, 0, 0], [4, 2, 0]).tolist()
    [0.25, -0.5, 0.0]
    """
    check_records(k, m)
    return _weights(k, m, 1, 1, "low_confidence")


def high_confidence_weights(k: Any, m: Any) -> Float[Array, "..."]:
    """log(k / (m − k)), and 0 if m = 0: (36). A record that is all right or all wrong gets ±∞.

    Args:
        k: The number of right answers.
        m: The number of trials. It broadcasts with k.

    Returns:
        The weight of each record.

    >>> [round(w, 4) for w in high_confidence_weights([3, 4, 0], [4, 4, 0]).tolist()]
    [1.0986, inf, 0.0]
    """
    check_records(k, m)
    return _weights(k, m, 1, 1, "high_confidence")


def bayes_weights(k: Any, m: Any, *, alpha: Any = 1, beta: Any = 1) -> Float[Array, "..."]:
    """log((α + k) / (β + m − k)): (47). No rule errs less when p ~ Beta(α, β) (Theorem 16).

    Args:
        k: The number of right answers.
        m: The number of trials. It broadcasts with k.
        alpha, beta: The Beta prior on the competence. The default is uniform.

    Returns:
        The weight of each record.

    >>> [round(w, 4) for w in bayes_weights([3, 4, 0], [4, 4, 0]).tolist()]
    [0.6931, 1.6094, 0.0]
    """
    check_records(k, m)
    return _weights(k, m, alpha, beta, "bayes")


@quantity
def _weights(k: Trials, m: Trials, alpha: PriorCount, beta: PriorCount, rule: RuleName) -> Array:
    k, m, alpha, beta = jnp.broadcast_arrays(k, m, alpha, beta)
    weights = weigh(rule, k.astype(alpha.dtype), m.astype(alpha.dtype), alpha, beta)
    return nan_unless(k <= m, weights)


def check_records(k: Any, m: Any) -> None:
    """Refuse concrete records with more right answers than trials."""
    if is_traced(k) or is_traced(m):
        return
    checked = checked_arrays({"k": k, "m": m}, {"k": TRIALS, "m": TRIALS})
    right, trials = np.broadcast_arrays(checked["k"], checked["m"])
    if (over := right > trials).any():
        raise ValueError(
            f"k counts right answers out of m, but one record has k = {right[over][0]} "
            f"and m = {trials[over][0]}"
        )


def weigh(rule: Rule, k: Array, m: Array, alpha: Array, beta: Array) -> Array:
    """Any rule's weights, for float arrays of one shape."""
    if callable(rule):
        return jnp.broadcast_to(jnp.asarray(rule(k, m), k.dtype), k.shape)
    if rule == "low_confidence":
        return (2 * k - m) / (2 * jnp.maximum(m, 1))
    above, below = odds(rule, k, m, alpha, beta)
    if rule == "bayes" and not exact.value:
        return _log_ratio(above, below, _posterior_lead(k, m, alpha, beta))
    return _log_ratio(above, below, above - below)


def _posterior_lead(k: Array, m: Array, alpha: Array, beta: Array) -> Array:
    """(α + k) − (β + m − k), in which a large prior does not swallow the record.

    With α = 0.14 and β = 1.14, one right answer gives a weight of 0. Rounding leaves a speck, which
    the tie tolerance, being relative to the weights, would let decide the vote.
    """
    lead = (alpha - beta) + (2 * k - m)
    rounding = float(np.finfo(lead.dtype).eps) * jnp.maximum(alpha, beta)
    speck = (jnp.abs(lead) <= rounding) & (alpha != beta)
    return where(speck, lead - lax.stop_gradient(lead), lead)


def odds(rule: Rule, k: Array, m: Array, alpha: Array, beta: Array) -> tuple[Array, Array]:
    """The numerator and denominator of the odds whose logarithm is a log-odds rule's weight."""
    if rule == "bayes":
        return alpha + k, beta + (m - k)
    return where(m == 0, 1, k), where(m == 0, 1, m - k)


def _log_ratio(above: Array, below: Array, lead: Array) -> Array:
    # Relative accuracy near 0, and exact antisymmetry, keep true ties within the tie tolerance.
    sign = where(lead < 0, -1, jnp.ones_like(above))
    smaller = where(lead < 0, above, below)
    size = jnp.log1p(sign * lead / where(smaller == 0, 1, smaller))
    return sign * where(smaller == 0, jnp.inf, size)
