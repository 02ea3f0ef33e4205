"""Section 5: the Bayes rule, and two bounds on its error."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln

from wvjax.bounds import bayesian as bounds
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Integer, Real, Vector
from wvjax.engine.claims.statements import Equal, Statements
from wvjax.numerics import logit
from wvjax.voting.estimated.errors import prior_error
from wvjax.voting.estimated.weights import bayes_weights

_TINY, _SHORT = 3, 6
_COUNT = Real(1 / 16, 16, scale="log")


def _committees(sizes: list[int], capacity: int) -> dict[str, Vector]:
    return {
        "alpha": Vector(_COUNT, sizes),
        "beta": Vector(_COUNT, like="alpha"),
        "m": Vector(Integer(0, capacity), like="alpha"),
    }


@claim(**_committees([3], _TINY), points=2**12, attacks=0)
def theorem_16(alpha: Array, beta: Array, m: Array) -> Statements:
    """Theorem 16: with ties split, the Bayes rule errs as little as the best of all rules."""
    return Equal(prior_error(alpha, beta, m, "bayes", capacity=_TINY), _least_error(alpha, beta, m))


def _least_error(alpha: Array, beta: Array, m: Array) -> Array:
    """The error of taking the likelier truth for every profile and vote, from (50) and (51)."""
    a, b, trials = (x[:, None, None] for x in (alpha, beta, m))
    k, right = np.indices((1, _TINY + 1, 2), dtype=float)[1:]
    missed = jnp.maximum(trials - k, 0)

    def log_beta(x: Array, y: Array) -> Array:
        return gammaln(x) + gammaln(y) - gammaln(x + y)

    log_ways = gammaln(trials + 1.0) - gammaln(k + 1) - gammaln(missed + 1)
    log_chances = log_ways + log_beta(a + k + right, b + missed + 1 - right) - log_beta(a, b)
    chances = jnp.where(k <= trials, jnp.exp(log_chances), 0)
    if_true, if_false = (
        list(itertools.accumulate(table.reshape(len(m), -1), jnp.kron))[-1]
        for table in (chances, chances[..., ::-1])
    )
    return jnp.minimum(if_true, if_false).sum() / 2


@claim(
    p=Real(0.01, 0.99),
    alpha=_COUNT,
    beta=_COUNT,
    m=Integer(100, 10**9, scale="log"),
    stray=Real(-1, 1),
    points=2**15,
)
def remark_17(p: Array, alpha: Array, beta: Array, m: Array, stray: Array) -> Statements:
    """Remark 17: Bayes weights tend to the log-odds, as √(log(m)/m), to within 0.03."""
    # By Hoeffding's inequality and Borel-Cantelli, k/m strays further only finitely often.
    radius = jnp.sqrt(jnp.log(m) / m)
    k = jnp.floor(m * (p + stray * radius)).astype(int).clip(0, m)
    distance = radius + (1 + alpha + beta) / m
    return Equal(
        bayes_weights(k, m, alpha=alpha, beta=beta),
        logit(p),
        within=2 * distance / (p * (1 - p)),
        given=2 * distance <= jnp.minimum(p, 1 - p),
    )


@claim(**_committees([1, 3], _SHORT), points=2**13, attacks=1)
def bayes_error_upper(alpha: Array, beta: Array, m: Array) -> Statements:
    """With ties split the Bayes rule errs at most ½ Π Bᵢ, where Bᵢ = E[2√(p̄ᵢq̄ᵢ)]."""
    error = prior_error(alpha, beta, m, "bayes", capacity=_SHORT)
    return error, bounds.bayes_error_upper(alpha, beta, m, capacity=_SHORT)


@claim(**_committees([1, 3], _SHORT), points=2**13, attacks=1)
def bayes_error_lower(alpha: Array, beta: Array, m: Array) -> Statements:
    """The Bayes rule errs at least ½ Π Bᵢ · exp(−½√ΣVᵢ)."""
    error = prior_error(alpha, beta, m, "bayes", capacity=_SHORT)
    return bounds.bayes_error_lower(alpha, beta, m, capacity=_SHORT), error
