"""Wu et al. (2021): the oracle bounds, for voters whose mistakes have any joint law."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.claims import claim
from wvjax.engine.domains import Real, Vector
from wvjax.engine.statements import AtMost, Equal, Statements
from wvjax.numerics import where
from wvjax.pacbayes import oracles

_VOTERS = 3
_MISTAKES = np.array(list(itertools.product([0.0, 1.0], repeat=_VOTERS)))

# Neither is normalised. `law` has a mass for each set of voters who may be wrong together.
_LAW = Vector(Real(0, 1), len(_MISTAKES))
_WEIGHTS = Vector(Real(0, 1), _VOTERS)


def _average(law: Array, values: Array) -> Array:
    # Where there is no mass at all the law is put on 0, which is as good a case as any.
    total = law.sum()
    return (law * values).sum() / where(total == 0, 1, total)


def _vote(law: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The vote's error, with ties as errors, and its Gibbs and tandem losses."""
    weights = where(weights.sum() == 0, 1, weights)
    against, support = _MISTAKES @ weights, (1 - _MISTAKES) @ weights
    z = against / (against + support)
    return _average(law, against >= support), *_moments(law, z)


def _moments(law: Array, z: Array) -> tuple[Array, Array]:
    """E[Z] and E[Z²] for |Z| ≤ 1, which rounding must not push past 1."""
    return jnp.minimum(_average(law, z), 1), jnp.minimum(_average(law, z**2), 1)


@claim(law=_LAW, weights=_WEIGHTS)
def first_order(law: Array, weights: Array) -> Statements:
    """The vote errs at most twice as often as a voter drawn by weight."""
    error, gibbs, _ = _vote(law, weights)
    return error, oracles.first_order_bound(gibbs)


@claim(law=_LAW, weights=_WEIGHTS)
def c_bound(law: Array, weights: Array) -> Statements:
    """The C-bound, when the Gibbs loss is below ½."""
    error, gibbs, tandem = _vote(law, weights)
    return AtMost(error, oracles.c_bound(gibbs, tandem), given=gibbs < 0.5)


@claim(law=_LAW, weights=_WEIGHTS)
def tandem(law: Array, weights: Array) -> Statements:
    """The vote errs at most four times as often as two voters drawn by weight both do."""
    error, _, tandem = _vote(law, weights)
    return error, oracles.tandem_bound(tandem)


@claim(law=_LAW, weights=_WEIGHTS, mu=Real(-1.5, 0.5, open="upper"))
def mu_tandem(law: Array, weights: Array, mu: Array) -> Statements:
    """The error is at most the μ-tandem loss over (½ − μ)², for every μ < ½."""
    error, gibbs, tandem = _vote(law, weights)
    return error, oracles.mu_tandem_bound(gibbs, tandem, mu)


@claim(
    law=Vector(Real(0, 1), 3),
    z=Vector(Real(-1, 1), 3),
    threshold=Real(2**-10, 1),
    distance=Real(2**-8, 4, scale="log"),
    points=2**15,
)
def chebyshev_cantelli(law: Array, z: Array, threshold: Array, distance: Array) -> Statements:
    """Theorem 1 at μ = threshold − distance; μ* gives the C-bound, and μ = 0 the tandem bound."""
    bound = oracles.chebyshev_cantelli(*_moments(law, z), threshold - distance, threshold=threshold)
    gibbs, tandem = _moments(law, jnp.abs(z))
    applies = gibbs < 0.5
    usable = where(applies, gibbs, 0), where(applies, tandem, 0)
    return {
        "inequality": (_average(law, z >= threshold), bound),
        "best mu": Equal(
            oracles.chebyshev_cantelli(*usable, oracles.best_mu(*usable)),
            oracles.c_bound(*usable),
            given=applies,
        ),
        "mu = 0": Equal(oracles.chebyshev_cantelli(gibbs, tandem, 0), oracles.tandem_bound(tandem)),
    }
