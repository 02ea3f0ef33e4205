"""Wu et al. (2021): the oracle bounds, for voters whose mistakes have any joint law."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Real, Vector
from wvjax.engine.claims.statements import Equal, Statement, Statements
from wvjax.numerics import where
from wvjax.pacbayes import oracles

_VOTERS = 3
_MISTAKES = np.array(list(itertools.product([0.0, 1.0], repeat=_VOTERS)))
_ROUNDING = 2**-40

# Neither is normalised. `law` has a mass for each set of voters who may be wrong together.
_LAW = Vector(Real(0, 1), len(_MISTAKES))
_WEIGHTS = Vector(Real(0, 1), _VOTERS)


def _average(law: Array, values: Array) -> Array:
    law = where(law.sum() == 0, 1, law)  # No mass at all stands for the uniform law.
    return (law * values).sum() / law.sum()


def _excess(weights: Array) -> Array:
    """Z − ½ for each pattern of mistakes. With ties as errors, the vote errs from 0 up."""
    weights = where(weights.sum() == 0, 1, weights)
    return jnp.dot(_MISTAKES - 0.5, weights) / weights.sum()


def _moments(law: Array, z: Array) -> tuple[Array, Array]:
    """E[Z] and E[Z²] for |Z| ≤ 1, which rounding must not push past 1."""
    return jnp.minimum(_average(law, z), 1), jnp.minimum(_average(law, z**2), 1)


def _losses(law: Array, weights: Array) -> tuple[Array, Array]:
    """The Gibbs and tandem losses."""
    weights = where(weights.sum() == 0, 1, weights)
    return _moments(law, _MISTAKES @ weights / weights.sum())


def _ratio_bound(
    chance: Array, numerator: Array, denominator: Array, public: Array
) -> dict[str, Statement]:
    """chance ≤ numerator / denominator, and the public function gives that ratio.

    The function starts from E[Z] and E[Z²], which in floats have forgotten a tiny variance.
    """
    return {
        "inequality": (chance * denominator, numerator),
        "formula": Equal(public * denominator, numerator, within=_ROUNDING),
    }


def _cantelli(law: Array, excess: Array) -> tuple[Array, Array]:
    """The C-bound's numerator and denominator."""
    mean = _average(law, excess)
    variance = _average(law, (excess - mean) ** 2)
    return variance, variance + jnp.minimum(mean, 0) ** 2


@claim(law=_LAW, weights=_WEIGHTS, points=2**16)
def first_order(law: Array, weights: Array) -> Statements:
    """The vote errs at most twice as often as a voter drawn by weight."""
    gibbs, _ = _losses(law, weights)
    return _average(law, _excess(weights) >= 0), oracles.first_order_bound(gibbs)


@claim(law=_LAW, weights=_WEIGHTS, points=2**16)
def c_bound(law: Array, weights: Array) -> Statements:
    """The C-bound, which is 1 unless the Gibbs loss is below ½."""
    excess, bound = _excess(weights), oracles.c_bound(*_losses(law, weights))
    return _ratio_bound(_average(law, excess >= 0), *_cantelli(law, excess), bound)


@claim(law=_LAW, weights=_WEIGHTS, points=2**16)
def tandem(law: Array, weights: Array) -> Statements:
    """The vote errs at most four times as often as two voters drawn by weight both do."""
    _, tandem = _losses(law, weights)
    return _average(law, _excess(weights) >= 0), oracles.tandem_bound(tandem)


@claim(law=_LAW, weights=_WEIGHTS, mu=Real(-1.5, 0.5, open="upper"), points=2**16)
def mu_tandem(law: Array, weights: Array, mu: Array) -> Statements:
    """The error is at most the μ-tandem loss over (½ − μ)², for every μ < ½."""
    excess, bound = _excess(weights), oracles.mu_tandem_bound(*_losses(law, weights), mu)
    loss = _average(law, (excess + (0.5 - mu)) ** 2)
    return _ratio_bound(_average(law, excess >= 0), loss, (0.5 - mu) ** 2, bound)


@claim(
    law=Vector(Real(0, 1), 3),
    z=Vector(Real(-1, 1), 3),
    threshold=Real(0, 1, open="lower"),
    distance=Real(2**-12, 4, scale="log"),
    points=2**15,
)
def chebyshev_cantelli(law: Array, z: Array, threshold: Array, distance: Array) -> Statements:
    """Theorem 1 at μ = threshold − distance; μ* gives the C-bound, and μ = 0 the tandem bound."""
    bound = oracles.chebyshev_cantelli(*_moments(law, z), threshold - distance, threshold=threshold)
    spread = _average(law, (z - threshold + distance) ** 2)
    gibbs, tandem = _moments(law, jnp.abs(z))
    applies = gibbs < 0.5
    usable = where(applies, gibbs, 0), where(applies, tandem, 0)
    at_best = oracles.chebyshev_cantelli(*usable, oracles.best_mu(*usable))
    numerator, denominator = _cantelli(law, jnp.abs(z) - 0.5)
    return {
        **_ratio_bound(_average(law, z >= threshold), spread, distance**2, bound),
        "best mu": Equal(at_best * denominator, numerator, within=_ROUNDING, given=applies),
        "mu = 0": Equal(oracles.chebyshev_cantelli(gibbs, tandem, 0), oracles.tandem_bound(tandem)),
    }
