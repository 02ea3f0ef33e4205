"""The weights that make a certificate tightest."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.numerics import where
from wvjax.numerics.arguments import check_whole
from wvjax.pacbayes.certificates import (
    Certificate,
    as_certificate,
    checked_methods,
    evaluate,
    single_settings,
)
from wvjax.pacbayes.formulas import Method, Terms, prepare, unclipped
from wvjax.pacbayes.held_out import Statistics
from wvjax.pacbayes.lbfgs import minimize


class _Candidate(NamedTuple):
    value: float
    rho: np.ndarray
    converged: bool = False


def optimize(
    stats: Statistics,
    method: str | Sequence[str],
    *,
    delta: float = 0.05,
    prior: Any = None,
    mu_points: int = 20,
    max_steps: int = 500,
) -> Certificate:
    """Minimise `bound` over the weights by L-BFGS, and return the certificate at the best found.

    The bound is recomputed at those weights, and is never above that of uniform weights or of the
    prior. The problem is not convex, so the minimum may be a local one. Given a list of methods,
    each is minimised with an equal share of `delta`, and the least wins.

    Args:
        stats: The counts, from `statistics` or `from_sklearn`.
        method: "fo", "tnd", "ctd", "cctnd" or "ccpbb", or a list of them, which then share `delta`.
        delta: The chance that the bound is wrong.
        prior: The weights that were fixed before any example was seen. They are uniform by default.
        mu_points: The size of the grid of μ that "ccpbb" searches, and pays for in `delta`.
        max_steps: The most steps of one search.

    Returns:
        A `Certificate`, with the weights in `rho`.

    >>> from wvjax.pacbayes import statistics
    >>> stats = statistics([[1] * 1000], [1] * 1000)
    >>> optimize(stats, "fo").rho.tolist()
    [1.0]
    """
    methods = checked_methods(stats, method, mu_points)
    _, prior, level = single_settings(stats.voters, None, prior, delta)
    check_whole("max_steps", max_steps, booleans=True)
    share = level / len(methods)
    starts = [prior, *_tilted(stats, prior)]
    if np.ptp(prior) > 0:
        starts.append(np.full(stats.voters, 1 / stats.voters, prior.dtype))
    found = [
        _search(prepare(stats, name, share, mu_points), name, prior, starts, int(max_steps))
        for name in methods
    ]
    values = np.array([candidate.value for candidate in found])
    best = found[values.argmin()]
    record = as_certificate(methods, values, best.rho, float(delta))
    return dataclasses.replace(record, converged=best.converged)


def _tilted(stats: Statistics, prior: np.ndarray) -> Iterator[np.ndarray]:
    """The prior, moved towards the most accurate voters: a little, and then almost wholly."""
    wrong, right = np.diagonal(stats.both_wrong), np.diagonal(stats.both_right)
    losses = wrong / (wrong + right)
    regrets = np.maximum(losses - losses[prior > 0].min(), 0)
    examples = (wrong + right).min()
    for strength in (np.sqrt(examples), examples):
        weights = prior * np.exp(-strength * regrets)
        yield (weights / weights.sum()).astype(prior.dtype)


def _search(
    terms: Terms, method: Method, prior: np.ndarray, starts: Sequence[np.ndarray], max_steps: int
) -> _Candidate:
    """Descend from the prior, and again from those of `starts` that may lead lower."""

    def descent(start: np.ndarray) -> tuple[Array, Array, Array]:
        rho, converged = _descend(terms, method, start, prior, max_steps)
        return evaluate(terms, method, rho, prior), rho, converged

    # Everything is queued before anything is read, so that the host waits only once.
    first = descent(prior)
    values = [evaluate(terms, method, start, prior) for start in starts]
    best = _on_host(*first)
    # Rival minima appear when most of the weight moves to a few voters.
    moved_far = np.abs(best.rho - prior).sum() > 1
    for start in map(_on_host, values, starts):
        if start.value < best.value or (moved_far and start.rho is not prior):
            # A weight of 0 would never move, so the descent begins a little way back.
            end = _on_host(*descent(0.9999 * start.rho + 0.0001 * prior))
            best = min(best, end, start._replace(converged=end.converged), key=lambda x: x.value)
    return best


def _on_host(value: Array, rho: Any, converged: Any = False) -> _Candidate:
    return _Candidate(np.asarray(value).item(), np.asarray(rho), bool(converged))


@functools.partial(jax.jit, static_argnames="method")
def _descend(
    terms: Terms, method: Method, start: Array, prior: Array, max_steps: Array
) -> tuple[Array, Array]:
    # In the square roots of the weights the divergence curves alike in every direction. In logits,
    # small weights would move slowly, and could hardly grow back.
    def weights(roots: Array) -> Array:
        squares = where(prior > 0, roots**2, 0)
        return squares / squares.sum()

    def objective(roots: Array) -> Array:
        # The logarithm makes the tolerance relative. At a negative bound it is NaN, and so refused.
        return jnp.log(unclipped(terms, method, weights(roots), prior))

    roots, converged = minimize(objective, jnp.sqrt(start), max_steps)
    return weights(roots), converged
