"""Derivatives of a log error that stay in range however small the error is.

Left to itself, JAX would divide by the error's square, which underflows long before the error. Here
the error's slopes are divided by the error first, and later derivatives start from those ratios.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics import safe_log, where
from wvjax.voting.kernels.batching import anywhere

# A value for each committee of a flat batch, from p and a rule that is held fixed.
OfCommittees = Callable[..., Array]


def underflow_level(p: Array) -> float:
    """Below this, a sum over outcomes could miss the masses that were flushed to zero."""
    limits = np.finfo(p.dtype)
    return float(limits.tiny) / float(limits.eps) * 2.0 ** p.shape[-1]


def log_of(error: OfCommittees) -> OfCommittees:
    """The logarithm of `error(p, *rule)`, where that does not underflow."""

    def with_slopes(p: Array, *rule: Any) -> tuple[Array, Array]:
        value, slopes = _value_and_slopes(lambda p: error(p, *rule), p)
        value = lax.stop_gradient(value)
        return safe_log(value), slopes / where(value == 0, 1, value)[:, None]

    return _differentiated_by(with_slopes, lambda *arguments: safe_log(error(*arguments)))


def by_secants(log_error: OfCommittees) -> OfCommittees:
    """`log_error(p, *rule)`, of which JAX need only find first slopes, and none near 0 or at 1.

    The other derivatives lie in outcomes that can be out of any range beside those that make up the
    error. But the error and its slopes are linear in each competence, so secants give them exactly.
    """
    relative = jax.custom_jvp(functools.partial(_relative_slopes, log_error))

    @relative.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Any, Any]:
        (p, _, *rule), step = primals, tangents[0]
        level, slopes = relative(*primals)
        second = _secants(lambda moved, _: relative(moved, level, *rule)[1] - slopes, p)
        return (level, slopes), (jnp.zeros_like(level), (second * step.T[:, :, None]).sum(axis=0))

    return _differentiated_by(lambda p, *rule: relative(p, None, *rule), log_error)


def _relative_slopes(
    log_error: OfCommittees, p: Array, level: Array | None, *rule: Any
) -> tuple[Array, Array]:
    """The level, by default the log error itself, and the error's slopes over e^level."""
    value, log_slopes = _value_and_slopes(lambda p: log_error(p, *rule), p)
    level = value if level is None else level
    # JAX finds a slope as a share of the error over p, and for so small a p that share underflows.
    at_edge = ((p < underflow_level(p)) | (p == 1)) & jnp.isfinite(level)[:, None]
    # An infinite slope would turn a step of 0 into NaN.
    steepest = float(np.finfo(p.dtype).max / 2)

    def share(log: Array) -> Array:
        return where(jnp.isfinite(level), jnp.minimum(jnp.exp(log - level), steepest), 0)

    def rise(moved: Array, expert: Array) -> Array:
        there = lax.cond(anywhere(at_edge[:, expert]), log_error, lambda *_: value, moved, *rule)
        return (share(there) - share(value))[:, None]

    slopes = where(at_edge, _secants(rise, p)[:, :, 0].T, share(value)[:, None] * log_slopes)
    return level, slopes.clip(-steepest, steepest)


def _secants(rise: Callable[[Array, Array], Array], p: Array) -> Array:
    """For each expert in turn, `rise(moved, expert)` over a move to the farther of 0 and 1."""
    far_end = (p < 0.5).astype(p.dtype)

    def secant(expert: Array) -> Array:
        moved = where(np.arange(p.shape[1])[None] == expert, far_end, p)
        return rise(moved, expert) / (far_end - p)[:, expert, None]

    secants: Array = lax.map(secant, np.arange(p.shape[1]))
    return secants


def _value_and_slopes(function: Callable[[Array], Array], p: Array) -> tuple[Array, Array]:
    value, pull_back = jax.vjp(function, p)
    return value, pull_back(jnp.ones_like(value))[0]


def _differentiated_by(
    with_slopes: Callable[..., tuple[Array, Array]], log_error: OfCommittees
) -> OfCommittees:
    """`with_slopes` gives the log error as a constant, and the error's slopes over e^that."""
    value_of = jax.custom_jvp(lambda *arguments: log_error(*arguments))

    @value_of.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
        return _value_and_change((primals[0], *with_slopes(*primals)), tangents)

    return lambda p, *rule: value_of(p, *lax.stop_gradient(rule))


@jax.custom_jvp
def _following(p: Array, level: Array, slopes: Array) -> Array:
    """The log error, which equals the constant `level` here, but moves with p."""
    return level


@_following.defjvp
def _value_and_change(primals: tuple[Array, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    (_, level, slopes), value = primals, _following(*primals)
    never_wrong = level == -jnp.inf
    # This is 1, with the slope of dividing by the error itself.
    one = jnp.exp(where(never_wrong, 0, level - value))
    log_slopes = where(never_wrong[:, None], 0, slopes) * one[:, None]
    return value, (log_slopes * tangents[0]).sum(axis=-1)
