"""The exact error of a weighted vote of independent experts, and the choice of its kernel."""

import functools
import math
from collections.abc import Callable
from typing import ParamSpec

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import (
    Competences,
    enclosed,
    exact,
    quantity,
    safe_log,
    trusted,
    where,
)
from wvjax.numerics.arguments import quantity_run_by
from wvjax.voting.conventions import MAX_EXPERTS
from wvjax.voting.cores import on_every_core
from wvjax.voting.kernels import choice, enumeration, logarithms, sorted_halves
from wvjax.voting.kernels.batching import anywhere, per_committee, row_by_row
from wvjax.voting.ties import Ties, TieTolerance, Weights, finite_log_odds, finite_part, tie_width

Parameters = ParamSpec("Parameters")

MAX_GAP_EXPERTS = 20
# Past this size ball arithmetic is given bounds on the error, and no list of outcomes.
_MAX_LISTED = 21


def _shared_quantity(function: Callable[Parameters, Array]) -> Callable[Parameters, Array]:
    return quantity_run_by(on_every_core, function)


@_shared_quantity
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
            There may be up to 48 experts; `log_error_interval` takes more.
        weights: Any numbers, ±∞ included. None means the optimal log-odds weights.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake. Infinite weights
            on both sides are a mistake under either rule.
        tie_tolerance: A margin within this × Σ|finite weights| of zero is a tie. The default,
            1e-12 (1e-6 in float32), lets (0.1, 0.2, 0.3) vote as (1, 2, 3) does.

    Returns:
        Each committee's error. It is piecewise constant in the weights, so its gradient in them
        is 0.

    >>> round(float(error([0.9, 0.8, 0.7, 0.6, 0.55])), 12)
    0.088
    """
    _check_size(p)
    return per_committee(functools.partial(_error, ties=ties), p, weights, tie_tolerance)


@_shared_quantity
def log_error(
    p: Competences,
    weights: Weights = None,
    *,
    ties: Ties = "split",
    tie_tolerance: TieTolerance = None,
) -> Float[Array, "*batch"]:
    """The natural logarithm of `error`, accurate also where the error underflows.

    Args:
        p, weights, ties, tie_tolerance: As for `error`.

    Returns:
        Each committee's log error, which is −∞ if the vote cannot be wrong.

    >>> round(float(log_error([1e-200] * 3)), 6)  # Each expert is almost always contradicted.
    -919.935425
    """
    _check_size(p)
    return per_committee(functools.partial(_log_error, ties=ties), p, weights, tie_tolerance)


@quantity
def gap(
    p: Competences, *, ties: Ties = "split", tie_tolerance: TieTolerance = None
) -> Float[Array, "*batch"]:
    """Δₙ: the error of the weights p − ½, less the optimal error (section 6 of the paper).

    Args:
        p: Each expert's chance of being right, on the last axis, for up to 20 experts.
        ties, tie_tolerance: As for `error`.

    Returns:
        Each committee's gap, which is exactly 0 where the two rules always agree.

    >>> round(float(gap([0.99, 0.76, 0.76])), 12)
    0.051248
    """
    if p.shape[-1] > MAX_GAP_EXPERTS:
        raise ValueError(
            f"p has {p.shape[-1]} experts, but gap takes at most {MAX_GAP_EXPERTS}; "
            "use error(p, linear_weights(p)) - error(p)"
        )
    return per_committee(functools.partial(_gap, ties=ties), p, p - 0.5, tie_tolerance)


def log_error_bounds(
    p: Array, weights: Array | None, tolerance: Array | None, *, ties: Ties
) -> tuple[Array, Array]:
    """`log_error`, moved down and up by all that rounding could have changed it."""
    n, eps = p.shape[-1], float(np.finfo(p.dtype).eps)

    def nudged(p: Array, weights: Array | None, tolerance: Array | None, side: Array) -> Array:
        """A bias as large as a margin's rounding settles every doubtful outcome one way."""
        rule, width, overruling = _rule(p, weights, tolerance, ties)
        size = jnp.abs(rule).sum(axis=-1)
        whole = (rule == rule.round()).all(axis=-1) & (size * eps < 1) & (width == 0)
        bias = where(whole, 0, side * (n + 8) * eps * size)
        rule = rule if overruling is None else where(jnp.isinf(overruling), overruling, rule)
        p, rule = _appended(p, jnp.ones((), p.dtype)), _appended(rule, bias)
        return _log_error(p, rule, width / where(size > 0, size, 1), ties=ties)

    def both(p: Array, weights: Array | None, tolerance: Array | None) -> Array:
        if weights is None and ties == "split":
            return jnp.stack([_log_error(p, None, None, ties=ties)] * 2, axis=-1)
        sides = jnp.array([[1], [-1]], p.dtype)
        ends: Array = lax.map(lambda side: nudged(p, weights, tolerance, side), sides)
        return ends.T

    ends = per_committee(both, p, weights, tolerance, result=(2,))
    lower, upper = ends[..., 0], ends[..., 1]
    # No term passes through more additions than this, and each is positive.
    additions = 2.0 ** min(n // 2 + 4, 14)

    def slack(value: Array) -> Array:
        return eps * (additions + 8 * n * (1 - where(jnp.isinf(value), 0, value)))

    return lower - slack(lower), jnp.minimum(upper + slack(upper), 0)


def _check_size(p: Array) -> None:
    if p.shape[-1] > MAX_EXPERTS:
        raise ValueError(
            f"p has {p.shape[-1]} experts, but exact errors take at most {MAX_EXPERTS}; "
            "use log_error_interval, or log_majority_error for equal weights"
        )


def _appended(experts: Array, value: Array) -> Array:
    batch = jnp.broadcast_shapes(experts.shape[:-1], value.shape)
    parts = (jnp.broadcast_to(x, (*batch, x.shape[-1])) for x in (experts, value[..., None]))
    return jnp.concatenate(list(parts), axis=-1)


def _error(p: Array, weights: Array | None, tolerance: Array | None, *, ties: Ties) -> Array:
    if exact.value and p.shape[-1] > _MAX_LISTED:
        return jnp.exp(_enclosed_log_error(p, weights, tolerance, ties))
    if weights is None and exact.value and (ties == "split" or tolerance is None):
        return enumeration.optimal_error(p, ties)
    if weights is None and ties == "split":
        return choice.optimal_error()(p)
    rule, width, overruling = _rule(p, weights, tolerance, ties)
    if exact.value:
        by_margin = enumeration.weighted_error(p, rule, width, ties)
    else:
        by_margin = choice.weighted_error(ties)(p, rule, width)
    return by_margin if overruling is None else _overruled(p, overruling, by_margin)


def _enclosed_log_error(
    p: Array, weights: Array | None, tolerance: Array | None, ties: Ties
) -> Array:
    """For ball arithmetic, when there are too many outcomes to list."""
    given = jnp.zeros(len(p), p.dtype) if tolerance is None else tolerance

    def bounds(p: Array, tolerance: Array, weights: Array | None = None) -> tuple[Array, Array]:
        return log_error_bounds(p, weights, tolerance, ties=ties)

    lower, upper = trusted(bounds, p, given, *([] if weights is None else [weights]))
    return enclosed(upper, lower, upper)


def _log_error(p: Array, weights: Array | None, tolerance: Array | None, *, ties: Ties) -> Array:
    if exact.value and p.shape[-1] > _MAX_LISTED:
        return _enclosed_log_error(p, weights, tolerance, ties)
    if exact.value:
        return safe_log(_error(p, weights, tolerance, ties=ties))
    value = logarithms.log_of(functools.partial(_error, ties=ties))(p, weights, tolerance)
    tiny = value < math.log(logarithms.underflow_level(p))
    rule, width, overruling = _rule(p, weights, tolerance, ties)
    if overruling is not None:
        tiny &= ~jnp.isinf(overruling).any(axis=-1)
    kernel = row_by_row(functools.partial(sorted_halves.log_weighted_error, ties=ties))
    scaled = logarithms.by_secants(kernel)
    # The other rows' results are dropped, but an overflow in them would leave NaN in a derivative.
    p = where(tiny[:, None], p, 0.5)
    rescued = lax.cond(anywhere(tiny), scaled, lambda *_: jnp.zeros_like(value), p, rule, width)
    return where(tiny, rescued, value)


def _gap(p: Array, linear: Array, tolerance: Array | None, *, ties: Ties) -> Array:
    if exact.value:
        return _error(p, linear, tolerance, ties=ties) - _error(p, None, tolerance, ties=ties)
    first = _rule(p, linear, tolerance, ties)[:2]
    if ties == "split":
        # Rounding must not break a tie that both rules have, or the gap would be noise and not 0.
        # But a tie that only the optimal rule had would put the gap below 0.
        rounding = jnp.full(len(p), p.shape[-1] * np.finfo(p.dtype).eps / 4, p.dtype)
        tolerance = rounding if tolerance is None else jnp.minimum(tolerance, rounding)
    optimal, uncertain = finite_log_odds(p)
    return choice.excess_error(ties)(p, *first, optimal, tie_width(uncertain, tolerance))


def _rule(
    p: Array, weights: Array | None, tolerance: Array | None, ties: Ties
) -> tuple[Array, Array, Array | None]:
    """Finite weights, their tie width, and the caller's weights, whose infinite ones overrule."""
    if weights is not None:
        finite = finite_part(weights)
        return finite, tie_width(finite, tolerance), weights
    rule, uncertain = finite_log_odds(p)
    # Split near-ties of the optimal rule cost the same either way, so they need no tolerance.
    width = tie_width(uncertain, tolerance) if ties == "error" else jnp.zeros(len(p), p.dtype)
    return rule, width, None


def _overruled(p: Array, weights: Array, by_margin: Array) -> Array:
    """Where some weights are infinite, the vote errs if any of those experts misleads it."""
    misleads = where(weights == jnp.inf, 1 - p, where(weights == -jnp.inf, p, 0))
    chance, *others = (lax.slice_in_dim(misleads, i, i + 1, axis=1) for i in range(p.shape[-1]))
    for other in others:
        chance += (1 - chance) * other
    return where(jnp.isinf(weights).any(axis=-1), lax.squeeze(chance, [1]), by_margin)
