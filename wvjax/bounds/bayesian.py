"""Two bounds on the Bayes rule's error, which Remark 18 of Berend and Kontorovich asks for.

Both use the posterior means p̄ᵢ = (αᵢ + Kᵢ)/(αᵢ + βᵢ + mᵢ), and are derived in docs/bayes-error.md.
Their cost is linear in n and in m. The arguments are those of `prior_error`.
"""

import math
from typing import Any

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import quantity, safe_sqrt
from wvjax.numerics.elementary import nan_unless
from wvjax.voting.estimated import committees, laws
from wvjax.voting.estimated.committees import EachPriorCount, EachTrials

_MAX_RECORDS = 30_000_000


def bayes_error_upper(
    alpha: Any, beta: Any, m: Any, *, capacity: int | None = None, log: bool = False
) -> Float[Array, "*batch"]:
    """With ties split, the Bayes rule errs at most ½ Π Bᵢ, where Bᵢ = E[2√(p̄ᵢq̄ᵢ)].

    Args:
        alpha, beta: Each expert's Beta prior. With m, at least one needs an entry for each expert.
        m: The number of trials: one number, or one for each expert.
        capacity: The largest m. It is needed only if m is traced.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(bayes_error_upper([1] * 5, 1, 20)), 6)
    0.179103
    """
    return _bound(**_arguments(alpha, beta, m, capacity), lower=False, log=log)


def bayes_error_lower(
    alpha: Any, beta: Any, m: Any, *, capacity: int | None = None, log: bool = False
) -> Float[Array, "*batch"]:
    """Every rule errs at least ½ Π Bᵢ · exp(−½√ΣVᵢ), where Vᵢ = E[2√(p̄ᵢq̄ᵢ) logit²p̄ᵢ] / Bᵢ.

    Args:
        alpha, beta: Each expert's Beta prior. With m, at least one needs an entry for each expert.
        m: The number of trials: one number, or one for each expert.
        capacity: The largest m. It is needed only if m is traced.
        log: Whether to return the logarithm, which does not underflow.

    Returns:
        The bound for each committee.

    >>> round(float(bayes_error_lower([1] * 5, 1, 20)), 6)
    0.042588
    """
    return _bound(**_arguments(alpha, beta, m, capacity), lower=True, log=log)


def _arguments(alpha: Any, beta: Any, m: Any, capacity: int | None) -> dict[str, Any]:
    given = committees.per_expert(alpha=alpha, beta=beta, m=m)
    needed = committees.largest_records(given["m"], capacity)
    return {**given, "capacity": committees.shared_capacity(needed, capacity, _MAX_RECORDS)}


@quantity
def _bound(
    alpha: EachPriorCount,
    beta: EachPriorCount,
    m: EachTrials,
    *,
    capacity: int,
    lower: bool,
    log: bool,
) -> Array:
    def one(alpha: Array, beta: Array, m: Array) -> Array:
        law = laws.beta_binomial(alpha, beta, m, capacity)
        tilted = laws.chances(law) * 2 * jnp.sqrt(law.right * law.wrong)
        affinities = tilted.sum(axis=-1)
        log_bound = jnp.log(affinities).sum() - math.log(2)
        if lower:
            squares = (tilted * jnp.log(law.right / law.wrong) ** 2).sum(axis=-1)
            log_bound -= safe_sqrt((squares / affinities).sum()) / 2
        return nan_unless((m <= capacity).all(), log_bound)

    arrays = {"alpha": alpha, "beta": beta, "m": m}
    log_bound: Array = committees.over_batch(one, arrays, m.shape[-1] * (capacity + 1))
    return log_bound if log else jnp.exp(log_bound)
