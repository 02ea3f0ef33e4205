"""Section 4: the low-confidence rule, the high-confidence rule, and the adaptive agent.

An attack on a claim with large tables takes longer than all its scans, so such claims go without.
Where such a statement is far from equality, further parts check the steps of its proof that are
sharp.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.bounds import frequentist as bounds
from wvjax.bounds.known import theorem_1_upper
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Each, Integer, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import logit, safe_sqrt, where
from wvjax.numerics.kl import kl
from wvjax.voting.committee import potential
from wvjax.voting.estimated import laws
from wvjax.voting.estimated.adaptive import adaptive_error
from wvjax.voting.estimated.errors import empirical_error
from wvjax.voting.estimated.intervals import log_empirical_error_interval
from wvjax.voting.estimated.weights import high_confidence_weights, low_confidence_weights
from wvjax.voting.kernels.enumeration import margins, masses

_SHORT, _MEDIUM, _LONG, _VERY_LONG = 8, 50, 200, 4000
# For n experts, the longest records whose profiles are listed.
_ADAPTIVE_CAPACITY = {1: 400, 2: 100, 3: 36, 4: 17}
_LONG_RECORDS = Vector(Integer(1, _LONG), like="p")
_SHARES = Vector(Real(0, 1), like="p")


@claim(p=Committee([1, 4]), m=Vector(Integer(1, _SHORT), like="p"), points=2**13, attacks=1)
def low_confidence_bound(p: Array, m: Array) -> Statements:
    """(35): the low-confidence rule errs at most exp(−(8/n)(Σ(p − ½)²)²)."""
    error = empirical_error(p, m, "low_confidence", ties="error", capacity=_SHORT)
    bound = bounds.low_confidence_upper(p)
    # The proof bounds E exp(−t ŵ · η) at this t, and that step is sharp for m = 1 near p = ½.
    t = 8 * ((p - 0.5) ** 2).mean()
    law = laws.binomial(p, m, _SHORT)
    tilt = jnp.exp(t * low_confidence_weights(*laws.records(m, _SHORT, p.dtype)))
    moment = (laws.chances(law) * (law.right / tilt + law.wrong * tilt)).sum(axis=-1).prod()
    return {"bound": AtMost(error, bound, given=bound < 1), "moment": (moment, bound)}


@claim(n=Each(16, 256), edge=Real(0.4, 0.5), m=Integer(1, 3), points=2**8, attacks=0)
def theorem_7(n: int, edge: Array, m: Array) -> Statements:
    """Theorem 7: as s = Σ(p − ½)²/√n grows the error tends to 0, as exp(−8s²), to within 4e-3."""
    # The edges fade, and alternate in sign, yet s grows as the fourth root of n.
    p = 0.5 + edge * (-1.0) ** np.arange(n) * np.arange(1, n + 1) ** -0.125
    error = empirical_error(p, m, "low_confidence", ties="error", capacity=3)
    return Equal(error, 0, within=jnp.exp(-8 * ((p - 0.5) ** 2).sum() ** 2 / n))


def _chance_of_any(p: Array, m: Array, happens: Callable[[Array, Array], Array]) -> Array:
    """The exact chance that `happens(k, m)` for some expert, from binomial probabilities."""
    chances = laws.chances(laws.binomial(p, m, _LONG))
    each = jnp.where(happens(*laws.records(m, _LONG, p.dtype)), chances, 0).sum(axis=-1)
    return laws.chance_of_any(each)


@claim(
    p=Committee([1, 3]), m=_LONG_RECORDS, accuracy=Real(0, 1, open="both"), points=2**13, attacks=0
)
def lemma_8(p: Array, m: Array, accuracy: Array) -> Statements:
    """Lemma 8: under (38), some p̂/p leaves (1 − ε̃, 1 + ε̃) with probability at most δ."""
    means = (m * p)[:, None]
    chance = _chance_of_any(p, m, lambda k, _: jnp.abs(k - means) >= accuracy * means)
    delta = bounds.lemma_8_upper(p, m, accuracy)
    return AtMost(chance, delta, given=delta < 1)


@claim(p=Real(0, 1, open="both"), epsilon=Real(0, 5, open="both"), share=Real(-1, 1), points=2**16)
def lemma_9(p: Array, epsilon: Array, share: Array) -> Statements:
    """Lemma 9: if p̂/p and q̂/q are within ε̃ of 1, the estimated weight is within ε of the true."""
    # p̂ − p, which covers just the values that meet the hypothesis.
    shift = share * bounds.lemma_9_accuracy(epsilon) * jnp.minimum(p, 1 - p)
    return jnp.abs(jnp.log1p(shift / p) - jnp.log1p(-shift / (1 - p))), epsilon


@claim(x=Real(0, 0.9), points=2**16)
def footnote_6(x: Array) -> Statements:
    """Footnote 6: log(1 − x) ≥ −x − 2x² up to x = 0.9."""
    return -x - 2 * x**2, jnp.log1p(-x)


@claim(
    p=Vector(Real(0, 1, open="both"), [1, 3]),
    m=_LONG_RECORDS,
    epsilon=Real(0, 5, open="lower"),
    points=2**13,
    attacks=0,
)
def corollary_10(p: Array, m: Array, epsilon: Array) -> Statements:
    """Corollary 10: some high-confidence weight is off by over ε with probability at most δ."""
    true = logit(p)[:, None]
    chance = _chance_of_any(
        p, m, lambda k, m: jnp.abs(high_confidence_weights(k, m) - true) > epsilon
    )
    delta = bounds.corollary_10_upper(p, m, epsilon)
    # By Lemma 9 the rarer answer's frequency must stray by ε̃, and Chernoff bounds each way.
    accuracy, rare = bounds.lemma_9_accuracy(epsilon), jnp.minimum(p, 1 - p)
    means = (m * rare)[:, None]
    strays = _chance_of_any(rare, m, lambda k, _: jnp.abs(k - means) >= accuracy * means)
    exponents = m[None] * kl(
        jnp.stack([1 - accuracy, 1 + accuracy])[:, None] * rare[None], rare[None]
    )
    chernoff = jnp.exp(-exponents)
    return {
        "bound": AtMost(chance, delta, given=delta < 1),
        "by Lemma 9": (chance, strays),
        "by Chernoff": (strays, chernoff.sum()),
        "exponent": (4 * len(p) * chernoff.max(), delta),
    }


def _least_epsilon(p: Array, m: Array, delta: Array) -> Array:
    """The ε that meets (39) with equality. A larger one only raises the bound."""
    accuracy = jnp.sqrt(3 * jnp.log(4 * len(p) / delta) / (m * jnp.minimum(p, 1 - p)).min())
    return 2 * accuracy + 4 * accuracy**2


@claim(
    p=Committee(range(1, 4), 0.8, 0.95),
    m=Vector(Integer(1040, _VERY_LONG), like="p"),
    delta=Real(2**-8, 0.25, scale="log"),
    points=3 * 48,
    attacks=0,
)
def theorem_11(p: Array, m: Array, delta: Array) -> Statements:
    """Theorem 11: with the trials of (39), the high-confidence rule errs at most (40)."""
    if len(p) < 3:
        error = empirical_error(p, m, "high_confidence", ties="error", capacity=_VERY_LONG)
    else:
        # The exact value would take seconds a point, so the bracket's harder end stands for it.
        ends = log_empirical_error_interval(
            p, m, "high_confidence", capacity=_VERY_LONG, effort=1 / 256
        )
        error = jnp.exp(ends.upper)
    epsilon, w, phi = _least_epsilon(p, m, delta), logit(p), potential(p)
    bound = bounds.theorem_11_upper(p, epsilon, delta)
    # The proof takes εn from the optimal margin, and bounds the moment of what is left at this t.
    shift = epsilon * len(p)
    t = jnp.maximum(2 * phi - shift, 0) / (4 * phi)
    moment = jnp.exp(t * shift) * (p * jnp.exp(-t * w) + (1 - p) * jnp.exp(t * w)).prod()
    parts = {
        "bound": AtMost(error, bound, given=bound < 1),
        "moment": AtMost(delta + moment, bound, given=bound < 1),
    }
    if len(p) < 3:
        narrow = where(margins(w) <= shift, masses(p), 0).sum()
        parts["shifted margin"] = AtMost(error, delta + narrow, given=bound < 1)
    return parts


@claim(p=Committee([1, 5], 0.01, 0.99), m=Real(1e3, 1e18, scale="log"), points=2**15, attacks=1)
def remark_12(p: Array, m: Array) -> Statements:
    """Remark 12: (40) tends to Theorem 1(i) at the rate √(log(m)/m), to within 1e-6."""
    n, delta = len(p), 1 / m
    epsilon = jnp.minimum(_least_epsilon(p, m, delta), 5)
    allowed = epsilon < jnp.minimum(5, 2 * potential(p) / n)
    bound = bounds.theorem_11_upper(p, epsilon, delta)
    return {
        "(39)": Equal(bounds.theorem_11_trials(p, epsilon, delta).max(), m, given=allowed),
        "limit": Equal(bound, theorem_1_upper(p), within=delta + epsilon * n / 2, given=allowed),
    }


@claim(p=Real(0, 1), m=Integer(1, _MEDIUM, scale="log"), points=2**13)
def mean_absolute_deviation(p: Array, m: Array) -> Statements:
    """In the proof of Theorem 13: E|p̂ − p| ≤ √(pq/m)."""
    return _deviations(p, m, _MEDIUM), safe_sqrt(p * (1 - p) / m)


def _deviations(p: Array, m: Array, capacity: int) -> Array:
    """E|p̂ − p| for each expert."""
    k, trials = laws.records(m, capacity, p.dtype)
    chances = laws.chances(laws.binomial(p, m, capacity))
    return (chances * jnp.abs(k / trials - p[..., None])).sum(axis=-1)


def _fooled(
    p: Array,
    length: Array,
    excess: Array,
    least: Callable[[Array], Array],
    combine: Callable[[Array], Array],
) -> Statements:
    """`length` places each m from n² + 1 to its capacity, and `excess` δ from its least to 1.

    The proof spends δ/2 on the distance between the true and the estimated laws of the votes, which
    it bounds by applying `combine` to the experts' deviations.
    """
    shortest, capacity = len(p) ** 2 + 1, _ADAPTIVE_CAPACITY[len(p)]
    m = shortest + jnp.floor(length * (capacity - shortest)).astype(int)
    delta = least(m) + excess * (1 - least(m))
    chances = adaptive_error(p, m, delta, ties="error", capacity=capacity)
    return {
        "bound": (chances.confident_mistake, delta),
        "distance": (combine(_deviations(p, m, capacity)), least(m) / 2),
    }


_EXCESS = Real(0, 1, open="upper")


@claim(p=Committee(range(1, 5)), length=_SHARES, excess=_EXCESS, points=2**9, attacks=0)
def theorem_13(p: Array, length: Array, excess: Array) -> Statements:
    """Theorem 13: for δ ≥ Σ 1/√m, the adaptive agent has P(confident and wrong) ≤ δ."""
    return _fooled(p, length, excess, bounds.theorem_13_delta, jnp.sum)


@claim(p=Committee(range(1, 5)), length=_SHARES, excess=_EXCESS, points=2**9, attacks=0)
def remark_15(p: Array, length: Array, excess: Array) -> Statements:
    """Remark 15: the same holds down to δ = 2(1 − Π(1 − 1/(2√m)))."""
    return _fooled(p, length, excess, bounds.remark_15_delta, laws.chance_of_any)
