"""Inequalities that `prove` was developed on, as a user would write them."""

import math

import jax
import jax.numpy as jnp
from jax.numpy import cosh, exp, log, log1p, sqrt
from jax.scipy.special import erfc

from wvjax import Real, claim

UNIT = Real(0, 1, open="both")
LINE = Real(-math.inf, math.inf)
POSITIVE = Real(0, math.inf, open="both")


def stated(name, function, *ranges):
    """A claim whose variables are the function's parameters."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    function.__name__ = name
    return claim(**dict(zip(names, ranges, strict=True)))(function)


def by_name(**entries):
    return {name: stated(name, *entry) for name, entry in entries.items()}


def logit(p):
    return log(p / (1 - p))


def entropy(p):
    return -p * log(p) - (1 - p) * log(1 - p)


def kl(p, q):
    return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))


def lemma_4(x):
    return x * (1 - x) * logit(x) / (2 * x - 1)


def lemma_19(x):
    return log(cosh(sqrt(x) / 2))


def curvature(function):
    return jax.grad(jax.grad(function))


def pi():
    return jnp.asarray(jnp.pi)


def mills(x):
    return sqrt(pi() / 2) * exp(x**2 / 2) * erfc(x / sqrt(2.0))


def mgf(p, t):
    return (1 - p) * exp(-p * t) + p * exp((1 - p) * t)


def log_mgf(p, t):
    return log(1 - p + p * exp(t)) - p * t


TARGETS = by_name(
    lemma_4=(lambda x: (lemma_4(x), 0.5), UNIT),
    lemma_4_concave=(lambda x: (curvature(lemma_4)(x), 0), UNIT),
    lemma_4_unimodal=(lambda x: ((2 * x - 1) * jax.grad(lemma_4)(x), 0), UNIT),
    lemma_19=(lambda x: (curvature(lemma_19)(x), 0), POSITIVE),
    footnote_6=(lambda x: (-x - 2 * x**2, log(1 - x)), Real(0, 0.9)),
    log_to_068=(lambda x: (-x - x**2, log(1 - x)), Real(0, 0.68)),
    log_cosh=(lambda x: (log(cosh(x)), x**2 / 2), LINE),
    log1p=(lambda x: (log1p(x), x), Real(-1, math.inf)),
    e_minus_2=(lambda x: ((exp(x) - x - 1) / x**2, exp(1.0) - 2), Real(0, 1, open="lower")),
    topsoe_lower=(lambda p: (4 * p * (1 - p) * log(2.0), entropy(p)), UNIT),
    topsoe_upper=(lambda p: (entropy(p), log(2.0) * (4 * p * (1 - p)) ** (1 / log(4.0))), UNIT),
    bennett=(lambda u: (u**2 / (2 + 2 * u / 3), (1 + u) * log(1 + u) - u), POSITIVE),
    boppana=(lambda x: ((1 + sqrt(5.0)) / 2 * x * entropy(x), entropy(x**2)), UNIT),
    theorem_1=(lambda p: (2 * sqrt(p * (1 - p)), exp(-(p - 0.5) * logit(p) / 2)), UNIT),
    mills_upper=(lambda x: (mills(x), 1 / x), POSITIVE),
    mills_gordon=(lambda x: (x / (1 + x**2), mills(x)), POSITIVE),
    mills_birnbaum=(lambda x: (2 / (x + sqrt(x**2 + 4)), mills(x)), POSITIVE),
    mills_sampford=(lambda x: (mills(x), 4 / (3 * x + sqrt(x**2 + 8))), POSITIVE),
    mills_pollak=(lambda x: (mills(x), 2 / (x + sqrt(x**2 + 8 / pi()))), POSITIVE),
    chernoff=(lambda x: (erfc(x), exp(-(x**2))), POSITIVE),
    hoeffding=(lambda p, t: (log_mgf(p, t), t**2 / 8), UNIT, LINE),
    hoeffding_mgf=(lambda p, t: (mgf(p, t), exp(t**2 / 8)), UNIT, LINE),
    pinsker=(lambda p, q: (2 * (p - q) ** 2, kl(p, q)), UNIT, UNIT),
    bretagnolle_huber=(lambda p, q: (jnp.abs(p - q), sqrt(1 - exp(-kl(p, q)))), UNIT, UNIT),
    kearns_saul=(lambda p, t: (log_mgf(p, t), (2 * p - 1) / (4 * logit(p)) * t**2), UNIT, LINE),
    kearns_saul_mgf=(
        lambda p, t: (mgf(p, t), exp((1 - 2 * p) / (4 * log((1 - p) / p)) * t**2)),
        UNIT,
        LINE,
    ),
    corollary_20=(
        lambda x, y: (lemma_19(x), lemma_19(y) + jax.grad(lemma_19)(y) * (x - y)),
        POSITIVE,
        POSITIVE,
    ),
)
