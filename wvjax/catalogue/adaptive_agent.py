"""The answer to the open problem after Remark 15: an agent whose guarantee holds for every δ."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.bounds.known import theorem_1_upper
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Integer, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import where
from wvjax.voting.estimated import laws
from wvjax.voting.estimated.adaptive import adaptive_error, adaptive_risk
from wvjax.voting.estimated.weights import bayes_weights

_EXPERTS, _LONGEST = 2, 6
_RECORDS = Vector(Integer(0, _LONGEST), like="p")
# Every profile of records with every pattern of right and wrong votes, with the experts last.
_GRID = np.indices((_LONGEST + 1,) * _EXPERTS + (2,) * _EXPERTS).reshape(2, _EXPERTS, -1)
_SLOTS, _VOTES = _GRID[0].T, 2 * _GRID[1].T - 1


def _outcomes(p: Array, m: Array) -> tuple[Array, Array]:
    """Each outcome's records and its probability. A record past m has none."""
    chances = laws.chances(laws.binomial(p, m, _LONGEST))[np.arange(_EXPERTS)[None], _SLOTS]
    of_votes = where(jnp.asarray(_VOTES > 0), p[None], 1 - p[None])
    return jnp.minimum(_SLOTS, m[None]), (chances * of_votes).prod(axis=-1)


@claim(p=Committee(_EXPERTS), m=_RECORDS, points=2**12, attacks=0)
def adaptive_identity(p: Array, m: Array) -> Statements:
    """With Bayes weights, E[exp(−w · η/2) / B] = Π (1 − (pᵐ⁺¹ + qᵐ⁺¹)/2)."""
    k, mass = _outcomes(p, m)
    margin = (bayes_weights(k, m[None]) * _VOTES).sum(axis=-1)
    powers = jnp.stack([p, 1 - p])[..., None]
    powers = where(jnp.arange(_LONGEST + 1)[None, None] <= m[None, :, None], powers, 1)
    expected = (1 - powers.prod(axis=-1).mean(axis=0)).prod()
    return Equal((mass * jnp.exp(-margin / 2) / adaptive_risk(k, m[None])).sum(), expected)


@claim(p=Committee(_EXPERTS), m=_RECORDS, delta=Real(1 / 32, 1), points=2**12, attacks=0)
def adaptive_bound(p: Array, m: Array, delta: Array) -> Statements:
    """With ties as errors, P(a mistake and ρ ≤ δ) ≤ δ for every δ, and likewise with B for ρ."""
    k, mass = _outcomes(p, m)
    # The odds are compared as whole products, in which balls can prove a tie.
    right, odds = jnp.asarray(_VOTES > 0), (k + 1, m[None] - k + 1)
    support, against = where(right, *odds), where(right, *odds[::-1])
    mistaken = where(support.prod(axis=-1) <= against.prod(axis=-1), mass, 0)
    risk = adaptive_risk(k, m[None], _VOTES)
    agent = adaptive_error(p, m, delta, ties="error", capacity=_LONGEST, rule="bayes")
    return {
        "ρ": (where(risk <= delta, mistaken, 0).sum(), delta),
        "B": (agent.confident_mistake, delta),
        "before Markov": ((mistaken / risk).sum(), 1),
    }


@claim(p=Real(0, 1), m=Integer(100, 10**9, scale="log"), stray=Real(-1, 1), points=2**14)
def adaptive_rate(p: Array, m: Array, stray: Array) -> Statements:
    """An expert's factor in B tends to 2√(pq), as √(log(m)/m), and so reaches Theorem 1(i)."""
    # By Hoeffding's inequality and Borel-Cantelli, k/m strays further only finitely often.
    radius = jnp.sqrt(jnp.log(m) / m)
    k = jnp.floor(m * (p + stray * radius)).astype(int).clip(0, m)
    distance = radius + 2 / m  # At least that of (k + 1)/(m + 1) from p.
    rate = 4 * (distance * jnp.abs(2 * p - 1) + distance**2 + 1 / m)
    square = adaptive_risk(k[None], m) ** 2
    return {
        "limit": Equal(square, 4 * p * (1 - p), within=rate),
        "Theorem 1(i)": AtMost(square, theorem_1_upper(p[None]) ** 2 + rate),
    }
