"""The Kearns-Saul inequality, and its proof in appendix A."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import log_cosh, logit, removable

_T = Real(-50, 50)
_SQUARE = Real(0, 10_000, open="lower")


@claim(p=Real(0, 1), t=_T)
def kearns_saul(p: Array, t: Array) -> Statements:
    """(9), Theorem 22: tight at t = 0 and at t = −2 logit p, and below Hoeffding's t²/8."""
    inside = (p > 0) & (p < 1)
    touching = jnp.stack([0 * t, -2 * logit(jnp.where(inside, p, 0.5))])
    bound = bounds.kearns_saul_upper(p, t, log=True)
    return {
        "bound": (bounds.bernoulli_log_mgf(p, t), bound),
        "equality": Equal(
            bounds.bernoulli_log_mgf(p, touching), bounds.kearns_saul_upper(p, touching, log=True)
        ),
        "below Hoeffding": (bound, t**2 / 8),
    }


@claim(x=Real(0, 10_000))
def lemma_19(x: Array) -> Statements:
    """Lemma 19: log cosh(√x / 2) is concave, with the printed f″, and f″(0) = −1/96."""
    curvature = jax.grad(jax.grad(bounds.lemma_19_function))
    bracket = removable(
        x,
        lambda x: (jnp.sqrt(x) - jnp.sinh(jnp.sqrt(x))) / (x * jnp.sqrt(x)),
        [-1 / math.factorial(2 * k + 3) for k in range(6)],
        radius=2.0**-6,
    )
    at_x, at_zero = jax.vmap(curvature)(jnp.stack([x, 0 * x]))
    return {
        "concave": AtMost(at_x, 0),
        "second derivative": Equal(at_x, bracket / (16 * jnp.cosh(jnp.sqrt(x) / 2) ** 2)),
        "at 0": Equal(at_zero, -1 / 96),
    }


@claim(x=_SQUARE, x0=_SQUARE)
def corollary_20(x: Array, x0: Array) -> Statements:
    """Corollary 20: log cosh(√x / 2) lies below its tangent at x₀."""
    return bounds.lemma_19_function(x), bounds.corollary_20_upper(x, x0)


@claim(p=Real(0, 1, open="both"), t=_T)
def corollary_21(p: Array, t: Array) -> Statements:
    """Corollary 21: the tangent bound after the substitutions (54) and (55)."""
    return log_cosh((t + logit(p)) / 2), bounds.corollary_21_upper(p, t)
