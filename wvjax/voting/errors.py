"""The exact error of a weighted vote of independent experts, and the choice of its kernel."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Competences, exact, logit, quantity, safe_log, where
from wvjax.voting import enumeration, quarter_cube, sorted_halves
from wvjax.voting.ties import Ties, TieTolerance, Weights, finite_part, tie_width

MAX_EXPERTS = 20
# Up to this size the whole table is the cheapest thing to differentiate.
_TABULATED = 8
# Committees whose half-tables are in memory at once.
_SORTED_CHUNK = 64


@quantity
def error(
    p: Competences,
    weights: Weights = None,
    *,
    ties: Ties = "split",
    tie_tolerance: TieTolerance = None,
) -> Float[Array, "*batch"]:
    """The probability that a weighted vote of independent experts is wrong.

    Args:
        p: Each expert's chance of being right, on the last axis. Leading axes are a batch.
        weights: Any numbers, ±∞ included. None means the optimal log-odds weights.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake. Infinite weights
            on both sides are a mistake under either rule.
        tie_tolerance: A margin within this × Σ|finite weights| of zero is a tie. The default,
            1e-12 (1e-6 in float32), lets (0.1, 0.2, 0.3) vote as (1, 2, 3) does.

    The error is piecewise constant in the weights, so its gradient in them is 0.

    >>> round(float(error([0.9, 0.8, 0.7, 0.6, 0.55])), 12)
    0.088
    """
    return _per_committee(functools.partial(_error, ties=ties), p, weights, tie_tolerance)


@quantity
def log_error(
    p: Competences,
    weights: Weights = None,
    *,
    ties: Ties = "split",
    tie_tolerance: TieTolerance = None,
) -> Float[Array, "*batch"]:
    """The natural logarithm of `error`, accurate also where the error underflows."""
    return _per_committee(functools.partial(_log_error, ties=ties), p, weights, tie_tolerance)


@quantity
def gap(
    p: Competences, *, ties: Ties = "split", tie_tolerance: TieTolerance = None
) -> Float[Array, "*batch"]:
    """Δₙ: the error of the weights p − ½, less the optimal error (section 6 of the paper).

    It is exactly 0 where the two rules always agree. The options are those of `error`.
    """
    return _per_committee(functools.partial(_gap, ties=ties), p, p - 0.5, tie_tolerance)


def _per_committee(
    kernel: Callable[..., Array], p: Array, weights: Array | None, tolerance: Array | None
) -> Array:
    """Broadcast the arguments to one flat batch, and give the result its shape back."""
    n = p.shape[-1]
    if n > MAX_EXPERTS:
        raise ValueError(
            f"p has {n} experts, but exact errors take at most {MAX_EXPERTS}; "
            "for equal weights use log_majority_error"
        )
    batch = jnp.broadcast_shapes(
        p.shape[:-1],
        () if weights is None else weights.shape[:-1],
        () if tolerance is None else tolerance.shape,
    )
    size = math.prod(batch)
    if size == 0:
        return jnp.zeros(batch, p.dtype)

    def flat(array: Array | None, *tail: int) -> Array | None:
        return None if array is None else jnp.broadcast_to(array, batch + tail).reshape(size, *tail)

    return kernel(flat(p, n), flat(lax.stop_gradient(weights), n), flat(tolerance)).reshape(batch)


def _error(p: Array, weights: Array | None, tolerance: Array | None, *, ties: Ties) -> Array:
    if weights is None and exact.value and (ties == "split" or tolerance is None):
        return enumeration.optimal_error(p, ties)
    rule, width, overruling = _rule(p, weights, tolerance, ties)
    if exact.value:
        by_margin = enumeration.weighted_error(p, rule, width, ties)
    elif weights is None and ties == "split":
        return _with_slope(
            lambda p, *_: quarter_cube.optimal_error(p), _differentiable(ties), p, rule, width
        )
    else:
        fast = functools.partial(quarter_cube.weighted_error, ties=ties)
        by_margin = _with_slope(fast, _differentiable(ties), p, rule, width)
    return by_margin if overruling is None else _overruled(p, overruling, by_margin)


def _log_error(p: Array, weights: Array | None, tolerance: Array | None, *, ties: Ties) -> Array:
    value = _error(p, weights, tolerance, ties=ties)
    if exact.value:
        return safe_log(value)
    # Below this, masses that were flushed to zero could have mattered.
    limits = np.finfo(p.dtype)
    tiny = value < float(limits.tiny) / float(limits.eps) * 2.0 ** p.shape[-1]
    rule, width, overruling = _rule(p, weights, tolerance, ties)
    if overruling is not None:
        tiny &= ~jnp.isinf(overruling).any(axis=-1)
    scaled = _in_chunks(functools.partial(sorted_halves.log_weighted_error, ties=ties))
    rescued = lax.cond(tiny.any(), scaled, lambda *_: jnp.zeros_like(value), p, rule, width)
    return where(tiny, rescued, safe_log(where(tiny, 1, value)))


def _gap(p: Array, linear: Array, tolerance: Array | None, *, ties: Ties) -> Array:
    if exact.value:
        return _error(p, linear, tolerance, ties=ties) - _error(p, None, tolerance, ties=ties)
    rules, widths, _ = zip(*(_rule(p, w, tolerance, ties) for w in (linear, None)), strict=True)
    error_of = _differentiable(ties)
    return _with_slope(
        functools.partial(quarter_cube.excess_error, ties=ties),
        lambda p, rules, widths: (
            error_of(p, rules[0], widths[0]) - error_of(p, rules[1], widths[1])
        ),
        p,
        rules,
        widths,
    )


def _rule(
    p: Array, weights: Array | None, tolerance: Array | None, ties: Ties
) -> tuple[Array, Array, Array | None]:
    """Finite weights, their tie width, and the caller's weights, whose infinite ones overrule."""
    if weights is not None:
        finite = finite_part(weights)
        return finite, tie_width(finite, tolerance), weights
    log_odds = logit(lax.stop_gradient(p))
    finite = where(jnp.isinf(log_odds), 0, log_odds)
    # Split near-ties of the optimal rule cost the same either way, so they need no tolerance.
    width = tie_width(finite, tolerance) if ties == "error" else jnp.zeros(len(p), p.dtype)
    # Experts who are certain never disagree, so any weight that outvotes the rest will do.
    decisive = 1 + 2 * jnp.abs(finite).sum(axis=-1, keepdims=True)
    return where(jnp.isinf(log_odds), jnp.sign(log_odds) * decisive, finite), width, None


def _overruled(p: Array, weights: Array, by_margin: Array) -> Array:
    """Where some weights are infinite, the vote errs if any of those experts misleads it."""
    misleads = where(weights == jnp.inf, 1 - p, where(weights == -jnp.inf, p, 0))
    chance = misleads[:, 0]
    for i in range(1, p.shape[-1]):
        chance += (1 - chance) * misleads[:, i]
    return where(jnp.isinf(weights).any(axis=-1), chance, by_margin)


def _differentiable(ties: Ties) -> Callable[[Array, Array, Array], Array]:
    def error_of(p: Array, weights: Array, width: Array) -> Array:
        if p.shape[-1] <= _TABULATED:
            return enumeration.weighted_error(p, weights, width, ties)
        return _in_chunks(functools.partial(sorted_halves.weighted_error, ties=ties))(
            p, weights, width
        )

    return error_of


def _in_chunks(kernel: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *arguments: lax.map(
        jax.checkpoint(lambda row: kernel(*row)), arguments, batch_size=_SORTED_CHUNK
    )


def _with_slope(
    fast: Callable[..., Array], compact: Callable[..., Array], p: Array, *rule: Any
) -> Array:
    """Take the value from `fast`, and derivatives in p from `compact`, with the rule held fixed.

    Differentiating an unrolled kernel would take minutes to compile. Holding the optimal rule fixed
    loses nothing: it minimises the error, so a small change of rule has no first-order effect.
    """
    value_of = jax.custom_jvp(_vmap_into_batch(fast))

    @value_of.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
        p, *rule = primals
        return value_of(*primals), jax.jvp(lambda p: compact(p, *rule), (p,), tangents[:1])[1]

    return value_of(p, *lax.stop_gradient(rule))


def _vmap_into_batch(kernel: Callable[..., Array]) -> Callable[..., Array]:
    """Make `vmap` lengthen the kernel's own batch, so that its layout and chunks still apply."""
    batched = jax.custom_batching.custom_vmap(lambda *arguments: kernel(*arguments))

    @batched.def_vmap
    def _(size: int, mapped: list[Any], *arguments: Any) -> tuple[Array, bool]:
        full = jax.tree.map(
            lambda is_mapped, x: x if is_mapped else jnp.broadcast_to(x, (size, *x.shape)),
            tuple(mapped),
            arguments,
        )
        if size == 0:
            return full[0][..., 0], True
        merged = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), full)
        return batched(*merged).reshape(size, -1), True

    return lambda *arguments: batched(*arguments)
