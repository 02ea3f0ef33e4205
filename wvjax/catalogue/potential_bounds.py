"""Theorem 1, the steps of its proof, and the Bhattacharyya pair that improves on it."""

import jax
import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.bounds.known import hoeffding_exponent
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import logit, removable, where
from wvjax.voting.committee import potential
from wvjax.voting.errors import error
from wvjax.voting.kernels.enumeration import margins, masses, sums

_OPEN = Real(0, 1, open="both")


@claim(p=Committee(range(1, 13)), points=2**17, attacks=1)
def theorem_1_upper(p: Array) -> Statements:
    """Theorem 1(i): the optimal error is at most exp(−Φ/2)."""
    return error(p, ties="error"), bounds.theorem_1_upper(p)


@claim(p=Real(0, 1), points=2**14)
def theorem_1_factor(p: Array) -> Statements:
    """One expert's 2√(pq) is at most exp(−(p − ½) logit(p)/2), whence Theorem 1(i) for every n."""
    return 2 * jnp.sqrt(p * (1 - p)), bounds.theorem_1_upper(p[None])


@claim(p=Committee([*range(1, 9), 12]), points=2**17, attacks=1)
def theorem_1_lower(p: Array) -> Statements:
    """Theorem 1(ii): the optimal error is at least ¾ / (1 + exp(2Φ + 4√Φ))."""
    return bounds.theorem_1_lower(p), error(p)


@claim(
    p=Committee([1, 2, 3, 6]), k=Real(1, 1000, open="lower", scale="log"), points=2**22, attacks=1
)
def remark_5(p: Array, k: Array) -> Statements:
    """Remark 5: the lower bound with k standard deviations."""
    return bounds.remark_5_lower(p, k), error(p)


@claim(p=Vector(_OPEN, [1, 2, 3, 6]), points=2**18, attacks=1)
def hoeffding_bound(p: Array) -> Statements:
    """(8): the optimal error is at most exp(−2Φ² / Σw²)."""
    w, phi, bound = logit(p), potential(p), bounds.hoeffding_upper(p)
    # The proof bounds E exp(−t w · η) at this t, and that step is sharp near p = ½.
    t = 2 * phi / where(phi > 0, (w**2).sum(), 1)
    moment = (p * jnp.exp(-t * w) + (1 - p) * jnp.exp(t * w)).prod()
    return {
        "bound": AtMost(error(p, ties="error"), bound, given=phi > 0),
        "moment": AtMost(moment, bound, given=phi > 0),
    }


@claim(leader=Real(20, 1e9, scale="log"), others=Vector(Real(-3, 3), [1, 4]), attacks=1)
def hoeffding_limit(leader: Array, others: Array) -> Statements:
    """(8) tends to e^(−1/2) as one expert's log-odds w grow: at the rate 1/w, to within 2e-8."""
    bound = jnp.exp(-hoeffding_exponent(jnp.append(others, leader)))
    return Equal(bound, jnp.exp(-0.5), within=(1 + jnp.abs(others).sum()) / leader)


@claim(x=_OPEN)
def lemma_4(x: Array) -> Statements:
    """Lemma 4: sup F = ½, with the concavity, the printed F″ and the series that prove it."""
    function = bounds.lemma_4_function
    curvature = jax.grad(jax.grad(function))(x)
    g, terms = 2 * x - 1, 12
    coefficients = [2 / (4 * n**2 - 1) for n in range(1, terms + 1)]
    # The printed numerator over (2x − 1)³. Balls use the formula at every x but ½.
    numerator = removable(
        g**2,
        lambda square: g * (g - 2 * x * (1 - x) * logit(x)) / square**2,
        coefficients,
        radius=2.0**-10,
    )
    return {
        "bound": AtMost(function(x), 0.5),
        "attained": Equal(function(0.5), 0.5),
        "concave": AtMost(curvature, 0),
        "second derivative": Equal(curvature, -numerator / (x * (1 - x))),
        # The coefficients left out add up to 1 / (2 · terms + 1).
        "series": Equal(
            numerator,
            jnp.polyval(jnp.array(coefficients[::-1]), g**2),
            within=g ** (2 * terms) / (2 * terms + 1),
        ),
    }


@claim(p=Vector(_OPEN, [1, 2, 3, 6]), attacks=1)
def margin_moments(p: Array) -> Statements:
    """(16), (17), (19): the margin has mean 2Φ, variance at most 4Φ, and stays near its mean."""
    mass, margin, phi = masses(p), margins(logit(p)), potential(p)
    # The negative terms go to the other side, where they cannot cancel the positive ones.
    gain, deficit = ((mass * jnp.maximum(sign * margin, 0)).sum() for sign in (1, -1))
    # w · η − 2Φ, summed expert by expert, so that a strong one does not drown the rest.
    deviation = sums(2 * (1 - p) * logit(p), -2 * p * logit(p))
    return {
        "(16)": Equal(gain, 2 * phi + deficit),
        "variance": Equal((mass * deviation**2).sum(), bounds.margin_variance(p)),
        "(17)": AtMost(bounds.margin_variance(p), 4 * phi),
        "(19)": AtMost(0.75, jnp.where(deviation**2 <= 16 * phi, mass, 0).sum()),
    }


@claim(p=Committee(range(1, 7)), points=2**21, attacks=1)
def bhattacharyya_upper(p: Array) -> Statements:
    """With ties split the optimal error is at most ½ Π 2√(pq), which is below exp(−Φ/2)."""
    bound = bounds.bhattacharyya_upper(p)
    return {"bound": (error(p), bound), "sharper": (2 * bound, bounds.theorem_1_upper(p))}


@claim(p=Committee(range(1, 7)), points=2**22, attacks=1)
def bhattacharyya_lower(p: Array) -> Statements:
    """The optimal error is at least ½ Π 2√(pq) · exp(−‖w‖₂/2), with equality for one expert."""
    return (Equal if len(p) == 1 else AtMost)(bounds.bhattacharyya_lower(p), error(p))
