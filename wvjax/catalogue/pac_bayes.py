"""Wu et al. (2021): how often the PAC-Bayes inequalities fail, summed over every small sample."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, vmap
from jax.scipy.special import gammaln

from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Integer, Real, Vector
from wvjax.engine.claims.statements import Equal, Statements
from wvjax.numerics import where
from wvjax.numerics.kl import kl
from wvjax.pacbayes import inequalities
from wvjax.pacbayes.inequalities import bennett_factor
from wvjax.pacbayes.weights import divergence

# Two hypotheses, each with a loss of two values, are tried on up to this many examples. A sample
# fails if the inequality does at any of the posteriors, which give the first hypothesis these
# weights.
_MOST_EXAMPLES = 5
_POSTERIORS = np.array([0, 0.25, 0.5, 0.75, 1])
_COUNTS = np.indices((_MOST_EXAMPLES + 1,) * 2, float).reshape(2, -1, 1)
_MOST_EXAMPLES_FOR_ONE = 100

# Unnormalised masses of an example on which neither has an event, the second, the first, or both.
_LAW = Vector(Real(2**-12, 1, scale="log"), 4)
_SAMPLE = Integer(1, _MOST_EXAMPLES)
_PRIOR = Real(2**-10, 1 - 2**-10, scale="logit")
_DELTA = Real(2**-14, 1, open="upper", scale="log")


def _event_rates(law: Array) -> Array:
    return jnp.stack([law[2] + law[3], law[1] + law[3]]) / law.sum()


def _sample_law(law: Array, n: Array) -> Array:
    """The chance of each pair of counts of events."""
    step = law / law.sum()

    def draw(masses: Array, index: Array) -> tuple[Array, None]:
        padded = jnp.pad(masses, ((1, 0), (1, 0)))
        moved = jnp.stack([masses, padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
        return where(index < n, jnp.tensordot(step, moved, 1), masses), None

    start = (_COUNTS.sum(axis=0) == 0).reshape(_MOST_EXAMPLES + 1, -1).astype(float)
    masses, _ = lax.scan(draw, jnp.asarray(start), jnp.arange(_MOST_EXAMPLES))
    return masses.ravel()


def _failure(masses: Array, fails: Array) -> Array:
    return where(fails.any(axis=-1), masses, 0).sum()


def _mixed(first: Array, second: Array) -> Array:
    """The posteriors' averages of two values, along a last axis."""
    rho = jnp.asarray(_POSTERIORS[None])
    return rho * first + (1 - rho) * second


def _divergences(prior: Array) -> Array:
    """KL(ρ ‖ π) for each posterior, given the first hypothesis's prior weight."""
    posteriors = np.stack([_POSTERIORS, 1 - _POSTERIORS], axis=1)
    return vmap(divergence, (0, None))(jnp.asarray(posteriors), jnp.stack([prior, 1 - prior]))[None]


def _frequencies(n: Array) -> Array:
    """Each hypothesis's rate of events in each sample. Counts past n have no mass."""
    # XLA may multiply by 1/n, and so make n/n more than 1.
    return where(n <= _COUNTS, 1, _COUNTS / n)


@claim(law=_LAW, n=_SAMPLE, prior=_PRIOR, delta=_DELTA, points=2**13)
def pac_bayes_kl(law: Array, n: Array, prior: Array, delta: Array) -> Statements:
    """kl(loss, true loss) passes (KL + log(2√n / δ)) / n, for some ρ, with probability ≤ δ."""
    divergences = _divergences(prior)
    budget = (divergences + jnp.log(2 * jnp.sqrt(n.astype(float)) / delta)) / n
    masses = _sample_law(law, n)
    distances = kl(_mixed(*_frequencies(n)), _mixed(*_event_rates(law)))
    # Inverting kl is slow, so the public function sees one posterior: the first hypothesis alone.
    samples, truth = slice(None, None, _MOST_EXAMPLES + 1), _event_rates(law)[0]
    ends = inequalities.pac_bayes_kl(
        _frequencies(n)[0, samples, 0], divergences[0, -1], n, delta=delta
    )
    missed = (truth < ends.lower) | (truth > ends.upper)
    excess = (distances / budget)[samples, -1] - 1
    is_clear = jnp.abs(excess) > 2**-30  # The ends are rounded outward.
    return {
        "coverage": (_failure(masses, distances > budget), delta),
        "interval": Equal(missed.astype(float), (excess > 0).astype(float), given=is_clear),
        "moment": (masses @ jnp.exp(n * distances), 2 * jnp.sqrt(n)),  # The proof rests on this.
    }


@claim(
    law=_LAW,
    drops=Vector(Real(2**-4, 1), 2),
    n=_SAMPLE,
    prior=_PRIOR,
    gamma=Real(2**-4, 64, scale="log"),
    delta=_DELTA,
    points=2**13,
)
def pac_bayes_bennett(
    law: Array, drops: Array, n: Array, prior: Array, gamma: Array, delta: Array
) -> Statements:
    """Theorem 2 fails with probability ≤ δ, if b bounds the mean loss less the loss."""
    # An event lowers a hypothesis's loss from 0 by its drop.
    rates = _event_rates(law)
    variances, b = drops**2 * rates * (1 - rates), (drops * (1 - rates)).max()
    observed = _mixed(*(-drops[:, None, None] * _frequencies(n)))
    bound = inequalities.pac_bayes_bennett(
        observed, _mixed(*variances), _divergences(prior), n, gamma=gamma, b=b, delta=delta
    )
    log_moments = jnp.log1p(rates * jnp.expm1(gamma * drops)) - gamma * drops * rates
    return {
        "coverage": (_failure(_sample_law(law, n), _mixed(*(-drops * rates)) > bound), delta),
        "moment": (log_moments, gamma**2 * bennett_factor(gamma * b) * variances),
    }


@claim(x=Real(0, 1, open="lower"), variance=Real(0, 4))
def bennett_improves_bernstein(x: Array, variance: Array) -> Statements:
    """(eˣ − x − 1) / x² ≤ e − 2 on (0, 1], so Bennett's bound is the lower when γb = x."""
    bennett, bernstein = (
        bound(0, variance, 0, 100, gamma=x / 4, b=4)
        for bound in (inequalities.pac_bayes_bennett, inequalities.pac_bayes_bernstein)
    )
    return {"factor": (bennett_factor(x), jnp.exp(1.0) - 2), "bounds": (bennett, bernstein)}


@claim(
    p=Real(2**-12, 0.5, scale="log"),
    n=Integer(1, _MOST_EXAMPLES_FOR_ONE),
    gamma=Real(2**-4, 64, scale="log"),
    b=Real(2**-8, 1, scale="log"),
    delta=Real(2**-7, 2**-3),
    expect="refuted",
    points=2**12,
)
def bennett_as_printed(p: Array, n: Array, gamma: Array, b: Array, delta: Array) -> Statements:
    """Theorem 2 assuming only loss ≤ b, for one loss that is −1 with probability p, and else 0."""
    slots = jnp.arange(_MOST_EXAMPLES_FOR_ONE + 1.0)
    k = jnp.minimum(slots, n)
    log_ways = gammaln(n + 1.0) - gammaln(k + 1) - gammaln(n - k + 1)
    masses = jnp.exp(log_ways + k * jnp.log(p) + (n - k) * jnp.log1p(-p))
    bound = inequalities.pac_bayes_bennett(-k / n, p * (1 - p), 0, n, gamma=gamma, b=b, delta=delta)
    return where((slots <= n) & (-p > bound), masses, 0).sum(), delta
