"""The five empirical bounds, before they are clipped to [0, 1].

`prepare` does what depends on the sample alone. What is left costs one product of a matrix and
the weights. Above 1 a value only steers the optimiser; below 0 it shows that a confidence interval
has failed.
"""

import functools
import typing
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics import where
from wvjax.numerics.elementary import nan_unless
from wvjax.numerics.kl import invert_kl
from wvjax.pacbayes.grids import Prices, mean_grid, variance_grid
from wvjax.pacbayes.held_out import Statistics
from wvjax.pacbayes.inequalities import DELTA, kl_budget, kl_interval
from wvjax.pacbayes.oracles import cantelli_minimiser, cantelli_ratio
from wvjax.pacbayes.weights import divergence

Method: TypeAlias = Literal["fo", "tnd", "ctd", "cctnd", "ccpbb"]

METHODS: tuple[Method, ...] = typing.get_args(Method)
SHARED_EXAMPLES_NEEDED = {"fo": 0, "tnd": 1, "ctd": 1, "cctnd": 1, "ccpbb": 2}


class KlTerms(NamedTuple):
    """For the bounds that rest on PAC-Bayes-kl. `sizes` are the least for a voter and a pair."""

    losses: Array
    tandem_losses: Array
    sizes: Array
    delta: Array

    def intervals(self, rho: Array, kl: Array) -> tuple[Array, Array]:
        """The (lower, upper) ends for the Gibbs loss and for the tandem loss, at δ/2 each."""
        observed = jnp.stack([self.gibbs(rho), self.tandem(rho)])
        budgets = kl_budget(jnp.stack([kl, 2 * kl]), self.sizes, self.delta / 2)
        gibbs, tandem = jnp.stack(kl_interval(observed, budgets), axis=1)
        return gibbs, tandem

    def gibbs(self, rho: Array) -> Array:
        return _at_most_one(_dot(self.losses, rho))

    def tandem(self, rho: Array) -> Array:
        return _at_most_one(_pair_means(self.tandem_losses[None], rho)[0])


class BennettTerms(NamedTuple):
    """For "ccpbb". A fee is log(1/δ) for one event: one μ and one point of a grid."""

    forms: Array
    mu: Array
    for_variance: Prices
    for_mean: Prices
    variance_fee: Array
    mean_fee: Array
    delta: Array


Terms: TypeAlias = KlTerms | BennettTerms


def prepare(stats: Statistics, method: Method, delta: Array, mu_points: int) -> Terms:
    """What `unclipped` needs of the sample."""
    if method == "ccpbb":
        terms: Terms = _bennett_terms(stats, delta, mu_points)
    else:
        terms = _kl_terms(stats, delta, np.int32(SHARED_EXAMPLES_NEEDED[method]))
    return terms


def unclipped(terms: Terms, method: Method, rho: Array, prior: Array) -> Array:
    """The bound at weights that sum to 1."""
    complexity = divergence(rho, prior)
    unsupported = complexity == jnp.inf
    value = _FORMULAS[method](terms, rho, where(unsupported, 0, complexity))
    # A bisection gives a number whatever it is fed, so the NaN δ of bad input is passed on here.
    return nan_unless(terms.delta > 0, where(unsupported, jnp.inf, value))


@jax.jit
def _kl_terms(stats: Statistics, delta: Array, needed: Array) -> KlTerms:
    overlap = stats.overlap.astype(delta.dtype)
    tandem = stats.both_wrong.astype(delta.dtype) / jnp.maximum(overlap, 1)
    sizes = jnp.stack([overlap.diagonal().min(), overlap.min()])
    valid = DELTA.admits(delta) & (sizes[0] >= 1) & (sizes[1] >= needed.astype(delta.dtype))
    return KlTerms(tandem.diagonal(), tandem, sizes, nan_unless(valid, delta))


@functools.partial(jax.jit, static_argnames="mu_points")
def _bennett_terms(stats: Statistics, delta: Array, mu_points: int) -> BennettTerms:
    overlap = stats.overlap.astype(delta.dtype)
    counts = (stats.both_wrong, stats.one_wrong, stats.both_right)
    t, s, r = (count.astype(delta.dtype) / overlap for count in counts)
    unbiased = overlap / (overlap - 1)
    forms = jnp.stack([t, s, unbiased * t * s, unbiased * t * r, unbiased * s * r])
    n = overlap.min()
    delta = nan_unless(DELTA.admits(delta) & (n >= SHARED_EXAMPLES_NEEDED["ccpbb"]), delta)
    grids = variance_grid(n, delta / 2), mean_grid(n, delta / 2)
    variance_fee, mean_fee = (jnp.log(2 * mu_points * g.size) - jnp.log(delta) for g in grids)
    mu = lax.iota(delta.dtype, mu_points) / mu_points - 0.5
    return BennettTerms(forms, mu, *grids, variance_fee, mean_fee, delta)


def _first_order(terms: KlTerms, rho: Array, kl: Array) -> Array:
    budget = kl_budget(kl, terms.sizes[0], terms.delta)
    return 2 * invert_kl(terms.gibbs(rho), budget, jnp.ones_like(kl))


def _tandem(terms: KlTerms, rho: Array, kl: Array) -> Array:
    budget = kl_budget(2 * kl, terms.sizes[1], terms.delta)
    return 4 * invert_kl(terms.tandem(rho), budget, jnp.ones_like(kl))


def _c_bound(terms: KlTerms, rho: Array, kl: Array) -> Array:
    (gibbs_low, gibbs_high), (tandem_low, tandem_high) = terms.intervals(rho, kl)
    variance, lead = tandem_high - gibbs_low**2, 0.5 - gibbs_high
    # For a positive lead this is the numerator less the denominator. It has a slope where the
    # ratio is undefined, which lets a search leave that region.
    excess = variance - (tandem_low - gibbs_high**2) - lead * jnp.abs(lead)
    useful = (excess < 0) & (lead > 0) & (variance >= 0)
    ratio = variance / where(useful, tandem_low - gibbs_high + 0.25, 1)
    return where(useful | (variance < 0), ratio, 1 + jnp.abs(excess))


def _cantelli_tandem(terms: KlTerms, rho: Array, kl: Array) -> Array:
    gibbs, (_, tandem) = terms.intervals(rho, kl)
    # Neither interval involves μ, so any μ < ½ is free. The best is 0, or the minimiser for one
    # end of the Gibbs interval. A μ past ½ would certify voters who are worse than chance.
    minimisers = cantelli_minimiser(where(gibbs < 0.5, gibbs, 0), tandem, 0.5)
    mu = jnp.pad(where((gibbs < 0.5) & (minimisers < 0.5), minimisers, 0), (0, 1))
    least = cantelli_ratio(where(mu >= 0, gibbs[0], gibbs[1]), tandem, mu, 0.5).min()
    variance = tandem - gibbs[0] ** 2
    return where(variance < 0, variance, least)


def _cantelli_bennett(terms: BennettTerms, rho: Array, kl: Array) -> Array:
    # The μ-tandem loss is (1 − μ)², −μ(1 − μ) or μ², as both, one or neither of a pair is wrong.
    mu, (both, one, ts, tr, sr) = terms.mu, _pair_means(terms.forms, rho)
    span = jnp.maximum(1 - mu, 1 - 2 * mu)
    mean = both - mu * (2 * both + one) + mu**2
    observed = (1 - mu) ** 2 * ts + (1 - 2 * mu) ** 2 * tr + mu**2 * sr
    variance = terms.for_variance.cheapest(observed, span**2 * (2 * kl + terms.variance_fee))
    variance = jnp.minimum(variance, span**2 / 4)
    margin = terms.for_mean.cheapest(variance, span**2 * (2 * kl + terms.mean_fee)) / span
    return jnp.min((mean + margin) / (0.5 - mu) ** 2)


_FORMULAS: dict[Method, Callable[..., Array]] = {
    "fo": _first_order,
    "tnd": _tandem,
    "ctd": _c_bound,
    "cctnd": _cantelli_tandem,
    "ccpbb": _cantelli_bennett,
}


def _at_most_one(loss: Array) -> Array:
    # Weights sum to 1 only up to rounding.
    return where(loss > 1, 1, loss)


@jax.custom_jvp
def _pair_means(forms: Array, rho: Array) -> Array:
    """ρᵀAρ for each of a stack of symmetric matrices, which are constants."""
    return _dot(_dot(forms, rho), rho)


@_pair_means.defjvp
def _pair_means_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    # By symmetry the value's product is the gradient too, which halves the work.
    forms, rho = primals
    products = _dot(forms, rho)
    return _dot(products, rho), 2 * _dot(products, tangents[1])


def _dot(left: Array, vector: Array) -> Array:
    return jnp.dot(left, vector, precision="highest")
