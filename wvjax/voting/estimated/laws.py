"""The joint law of an expert's track record and next vote.

A table has a row for each expert and a column for each k from 0 to a static capacity. Columns past
an expert's m have no mass, so m itself may be traced.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import exact, safe_log, where


class Law(NamedTuple):
    """P(K = k + 1) / P(K = k) = rise / fall; given K = k, the vote is right or wrong."""

    rise: Float[Array, "n columns"]
    fall: Float[Array, "n columns"]
    right: Float[Array, "n columns"]
    wrong: Float[Array, "n columns"]


def records(m: Array, capacity: int, dtype: jnp.dtype) -> tuple[Array, Array]:
    """The tables of k and of m, as floats. Columns past m repeat k = m."""
    trials = jnp.broadcast_to(m.astype(dtype)[..., None], (*m.shape, capacity + 1))
    return jnp.minimum(lax.broadcasted_iota(dtype, trials.shape, m.ndim), trials), trials


def binomial(p: Array, m: Array, capacity: int) -> Law:
    """An expert of competence p."""
    k, m = records(m, capacity, p.dtype)
    p = jnp.broadcast_to(p[..., None], k.shape)
    return Law((m - k) * p, where(k < m, (k + 1) * (1 - p), 1), p, 1 - p)


def beta_binomial(alpha: Array, beta: Array, m: Array, capacity: int) -> Law:
    """An expert whose competence is drawn from Beta(α, β)."""
    k, m = records(m, capacity, alpha.dtype)
    alpha, beta = alpha[..., None], beta[..., None]
    total = alpha + beta + m
    fall = where(k < m, (k + 1) * (beta + (m - k - 1)), 1)
    return Law((m - k) * (alpha + k), fall, (alpha + k) / total, (beta + (m - k)) / total)


def of_competences(p: Array, m: Array, capacity: int, **assumed_prior: Array) -> Law:
    """The law behind `empirical_error`, in which the prior that a rule assumes has no part."""
    return binomial(p, m, capacity)


def chances(law: Law) -> Float[Array, "n columns"]:
    """P(K = k).

    Multiplying ratios outward from the mode cannot overflow, avoids the cancellation of log-gamma
    functions, and is rational in p, so that slopes are right at 0 and 1 too.
    """
    rightward, leftward = _steps(law)
    masses = _running_product(rightward) * _running_product(leftward, reverse=True)
    return masses / masses.sum(axis=-1, keepdims=True)


def log_chances(law: Law) -> Float[Array, "n columns"]:
    """log P(K = k), also where that underflows."""
    rightward, leftward = map(safe_log, _steps(law))
    last = law.rise.ndim - 1
    logs = lax.cumsum(rightward, last) + lax.cumsum(leftward, last, reverse=True)
    logs -= logs.max(axis=-1, keepdims=True)
    return logs - jnp.log(jnp.exp(logs).sum(axis=-1, keepdims=True))


def chance_of_any(each: Float[Array, " n"]) -> Array:
    """The chance that some of independent events happen, without taking a product from 1."""
    none_before = jnp.cumprod(jnp.concatenate([jnp.ones_like(each[:1]), 1 - each[:-1]]))
    return (none_before * each).sum()


def _running_product(factors: Array, reverse: bool = False) -> Array:
    if exact.value:
        return lax.cumprod(factors, factors.ndim - 1, reverse)
    # On a CPU, `cumprod` and its derivative are several times slower to compile and to run.
    columns = jnp.moveaxis(factors, -1, 0)
    start = jnp.ones_like(columns[0])
    products = lax.scan(lambda x, y: (x * y,) * 2, start, columns, reverse=reverse)[1]
    return jnp.moveaxis(products, 0, -1)


def _steps(law: Law) -> tuple[Array, Array]:
    """The factors of at most 1 by which the mass falls on reaching k from the left, and right."""
    falling = law.rise < law.fall
    ratio = where(falling, law.rise, law.fall) / where(falling, law.fall, law.rise)
    rightward = where(falling, ratio, 1)
    first = jnp.ones_like(ratio[..., :1])
    return jnp.concatenate([first, rightward[..., :-1]], axis=-1), where(falling, 1, ratio)
