"""A majority of n identical experts, at a cost that does not depend on n.

With k = ⌈n/2⌉, g = 2p − 1 ≥ 0 and ties split, the incomplete beta function becomes

    error = ½ · (4pq)ᵏ · J(g) / J(0),    J(g) = ∫₀^∞ (cosh v + g sinh v)^(−2k) dv.

The integrand is smooth and log-concave, so one Gauss-Legendre rule serves for every k. Dividing by
J(0) avoids the gamma functions, whose logarithms cancel to eight digits at n = 10⁸.
"""

import decimal
import functools
from decimal import Decimal

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import gammaln

from wvjax.numerics import enclosed, exact, safe_log, where
from wvjax.voting.ties import TIE_COST, Ties

_NODES = 48
# The integral stops where its integrand has fallen to e⁻⁴⁰.
_DECAY = 40.0
# Terms that the exact series adds in one step, and the relative size at which it stops.
_SERIES_BLOCK = 32
_SERIES_END = 2.0**-80


def log_error(p: Array, n: Array, ties: Ties) -> Array:
    """log P(Binomial(n, p) < n/2), plus the share of a tie that `ties` counts."""
    p, n = jnp.broadcast_arrays(p, n)
    worse = p < 0.5
    # A tie beyond the split half adds to the error of good experts; for poor ones, whose error is
    # found from their chance of being right, it subtracts.
    extra_tie = (n % 2 == 0).astype(p.dtype) * (TIE_COST[ties] - 0.5)
    extra_tie = where(worse, -extra_tie, extra_tie)
    k = ((n + 1) // 2).astype(p.dtype)
    weaker = where(worse, p, 1 - p)
    tail, tie = (_series if exact.value else _quadrature)(weaker, k)
    factor = tail + extra_tie * tie

    base = 4 * weaker * (1 - weaker)
    square = (1 - 2 * weaker) ** 2
    # XLA's log1p is poor near −0.4, and log loses nothing that far from 1.
    central = square < 1 / 16
    log_base = where(central, jnp.log1p(-where(central, square, 0)), safe_log(base))
    log_power = k * where(base == 0, 0, log_base)
    # At p = 0 only one or two experts give the error a slope.
    power = where(base == 0, where(k == 1, base, 0), jnp.exp(log_power))
    return where(
        worse,
        _log_complement(where(worse, power * factor, 0)),
        where(base == 0, -jnp.inf, log_power + jnp.log(where(worse, 1, factor))),
    )


def _log_complement(x: Array) -> Array:
    return where(x < 1 / 16, jnp.log1p(-x), jnp.log(1 - x))


def _quadrature(weaker: Array, k: Array) -> tuple[Array, Array]:
    """The split error, and the chance of a tie among 2k experts, each divided by (4pq)ᵏ."""
    g = 1 - 2 * weaker
    at_half, integral = _integral(jnp.stack([jnp.zeros_like(g), g]), k[None])
    return integral / (2 * at_half), 1 / (2 * k * at_half)


def _integral(g: Array, k: Array) -> Array:
    # The end solves cosh v + g sinh v = 1 + rise, arranged so that nothing cancels.
    rise = jnp.expm1(_DECAY / (2 * k))
    spread = rise * (2 + rise)
    end = jnp.log1p((rise + spread / (jnp.sqrt(spread + g**2) + g)) / (1 + g))
    end = lax.stop_gradient(end)
    nodes, weights = (np.broadcast_to(x, (1,) * g.ndim + x.shape) for x in _gauss_legendre())
    grown = jnp.expm1(end[..., None] * nodes.astype(g.dtype))
    above_one = grown * (grown + g[..., None] * (2 + grown)) / (2 + 2 * grown)
    integrand = jnp.exp(-2 * k[..., None] * jnp.log1p(above_one))
    return end * jnp.sum(weights.astype(g.dtype) * integrand, axis=-1)


@functools.cache
def _gauss_legendre() -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on [0, 1]. NumPy's outermost weights are wrong in the thirteenth digit."""
    with decimal.localcontext(decimal.Context(prec=40)):
        rule = [_refined(Decimal(x)) for x in np.polynomial.legendre.leggauss(_NODES)[0]]
    nodes, weights = np.array(rule, dtype=float).T
    return nodes, weights


def _refined(x: Decimal) -> tuple[Decimal, Decimal]:
    """The node and weight from the Legendre polynomial's root near x, by Newton's method."""
    for _ in range(2):
        previous, value = Decimal(1), x
        for k in range(2, _NODES + 1):
            previous, value = value, ((2 * k - 1) * x * value - (k - 1) * previous) / k
        slope = _NODES * (previous - x * value) / (1 - x * x)
        x -= value / slope
    return (x + 1) / 2, 1 / ((1 - x * x) * slope * slope)


def _series(weaker: Array, k: Array) -> tuple[Array, Array]:
    """What `_quadrature` gives, as the binomial sum itself with its remainder enclosed."""
    odds = (weaker / (1 - weaker))[..., None]
    k = k[..., None]
    steps = jnp.arange(_SERIES_BLOCK, dtype=k.dtype).reshape((1,) * weaker.ndim + (-1,))

    def add_block(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        done, last, total = state
        j = done + steps
        terms = last * jnp.cumprod(odds * jnp.maximum(k - j, 0) / (k + j + 1), axis=-1)
        return done + _SERIES_BLOCK, terms[..., -1:], total + terms.sum(axis=-1, keepdims=True)

    start = (jnp.zeros((), k.dtype), jnp.ones_like(odds), jnp.full_like(odds, 0.5))
    done, last, total = lax.while_loop(lambda s: (s[1] > _SERIES_END).any(), add_block, start)
    # The terms decrease, and k − done of them are left.
    total = enclosed(total, total, total + last * jnp.maximum(k - done, 0))
    tie = jnp.exp(gammaln(k + 0.5) - gammaln(k + 1) - gammaln(jnp.full_like(k, 0.5)))
    return (total * tie)[..., 0], tie[..., 0]
