"""Sections 3.3 and 6: large committees of identical experts, and the tightness of Theorem 1."""

import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Integer, Real
from wvjax.engine.claims.statements import Equal, Statements
from wvjax.numerics import logit
from wvjax.voting.committee import potential
from wvjax.voting.errors import error
from wvjax.voting.majority.errors import log_majority_error

_GOOD = Real(0.5, 1, open="both", scale="logit")
_SIZE = Integer(1, 10**6, scale="log")
_EDGE = Real(0, 0.5, open="both")


@claim(p=_GOOD, n=_SIZE, points=2**16)
def sanov_limit(p: Array, n: Array) -> Statements:
    """(23): the nth root of the error tends to 2√(pq), at the rate log(n)/n, to within 3e-5."""
    # The likeliest failing count alone gives this rate, as C(n, ⌊n/2⌋) ≥ 2ⁿ / √(2n + 2).
    rate = (jnp.log(8.0 * (n + 1)) + logit(p)) / (2 * n)
    return Equal(log_majority_error(p, n) / n, bounds.sanov_rate(p, log=True), within=rate)


@claim(p=Real(0.5, 1))
def tightness_upper(p: Array) -> Statements:
    """Section 3.3: the upper bound's ratio tends to 1 as p → ½, as 1 − (2p − 1)⁴/12."""
    g, ratio = 2 * p - 1, bounds.upper_tightness(p)
    return {"limit": Equal(ratio, 1, within=g**4), "rate": Equal(ratio, 1 - g**4 / 12, within=g**6)}


@claim(p=_GOOD)
def tightness_lower(p: Array) -> Statements:
    """Section 3.3: the lower bound's ratio tends to 1 as p → 1, at the rate q log(1/q)."""
    q, ratio = 1 - p, bounds.lower_tightness(p)
    return {
        "definition": Equal(ratio, jnp.exp(-2 * potential(p[None])) / error(p[None])),
        "limit": Equal(ratio, 1, within=3 * q * (1 - jnp.log(q))),
    }


@claim(gamma=_EDGE, n=Integer(1, 1000, scale="log"), expect="refuted", points=2**12)
def majority_rate_as_printed(gamma: Array, n: Array) -> Statements:
    """Section 6: a simple majority of experts at ½ + γ errs at most exp(−4nγ²)."""
    # Split ties give the smaller error, so a witness stands under either rule.
    return jnp.exp(log_majority_error(0.5 + gamma, n)), jnp.exp(-4 * n * gamma**2)


@claim(gamma=_EDGE, n=_SIZE, points=2**16)
def majority_rate_corrected(gamma: Array, n: Array) -> Statements:
    """A simple majority of experts at ½ + γ errs at most exp(−2nγ²)."""
    p = 0.5 + gamma
    return log_majority_error(p, n, ties="error"), bounds.majority_upper(p, n, log=True)
