"""Twenty inequalities from the textbooks of information, concentration and learning theory.

The search was not tuned on them, so they estimate how often a new inequality closes.
"""

import math

import jax.numpy as jnp
from jax.numpy import exp, log, log1p, sinh, sqrt, tanh
from jax.scipy.special import entr, erfc, logit, rel_entr, xlogy

from benchmarks.inequalities import LINE, POSITIVE, UNIT, by_name, pi
from wvjax import AtMost, Real

CLOSED = Real(0, 1)
HALF_LINE = Real(0, math.inf)


def entropy(p):
    return entr(p) + entr(1 - p)


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def affinity(p, q):
    return sqrt(p * q) + sqrt((1 - p) * (1 - q))


def bennett(u):
    return (1 + u) * log1p(u) - u


TEXTBOOK = by_name(
    chernoff_lower_tail=(lambda d: (d**2 / 2, d + xlogy(1 - d, 1 - d)), CLOSED),
    chernoff_upper_tail=(lambda d: (d**2 / 3, bennett(d)), CLOSED),
    bennett_above_sub_gamma=(
        lambda u: (9 * (1 + u / 3 - sqrt(1 + 2 * u / 3)), bennett(u)),
        HALF_LINE,
    ),
    chi_square_mgf=(
        lambda t: (-log1p(-2 * t) / 2 - t, t**2 / (1 - 2 * t)),
        Real(0, 0.5, open="upper"),
    ),
    bernstein_mgf=(lambda t: (exp(t) - 1 - t, t**2 / (2 - 2 * t / 3)), Real(0, 3, open="upper")),
    exp_by_exp_square=(lambda x: (exp(x), x + exp(x**2)), LINE),
    entropy_by_root=(lambda p: (entropy(p), 2 * log(2.0) * sqrt(p * (1 - p))), CLOSED),
    entropy_above_error=(lambda p: (2 * log(2.0) * jnp.minimum(p, 1 - p), entropy(p)), CLOSED),
    logistic_above_hinge_line=(lambda z: (log(2.0) - z / 2, jnp.logaddexp(0.0, -z)), LINE),
    logarithmic_mean=(lambda x: (log1p(x), x / sqrt(1 + x)), HALF_LINE),
    polya_normal=(lambda x: (1 - erfc(x / sqrt(2.0)), sqrt(1 - exp(-2 * x**2 / pi()))), HALF_LINE),
    lazarevic=(lambda x: (jnp.cosh(x), (sinh(x) / x) ** 3), POSITIVE),
    log_odds_above_line=(lambda p: (2 * (2 * p - 1) ** 2, (2 * p - 1) * logit(p)), UNIT),
    kl_below_chi_square=(lambda p, q: (kl(p, q), (p - q) ** 2 / (q * (1 - q))), CLOSED, UNIT),
    kl_above_hellinger=(lambda p, q: (2 * (1 - affinity(p, q)), kl(p, q)), UNIT, UNIT),
    refined_pinsker=(
        lambda p, q: AtMost((q - p) ** 2 / (2 * q), kl(p, q), given=p <= q),
        UNIT,
        UNIT,
    ),
    le_cam=(lambda p, q: (jnp.abs(p - q), sqrt(1 - affinity(p, q) ** 2)), UNIT, UNIT),
    fenchel_young=(lambda x, y: (x * y, xlogy(x, x) - x + exp(y)), HALF_LINE, LINE),
    hedge_chord=(lambda x, b: (b**x, 1 - (1 - b) * x), CLOSED, UNIT),
    jaakkola_jordan=(
        lambda z, s: (
            jnp.logaddexp(z / 2, -z / 2),
            jnp.logaddexp(s / 2, -s / 2) + tanh(s / 2) / (4 * s) * (z**2 - s**2),
        ),
        LINE,
        POSITIVE,
    ),
)
