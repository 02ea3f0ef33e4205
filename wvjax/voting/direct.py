"""One concrete committee in NumPy, for a command that should answer sooner than JAX can load.

These restate `log_error`, `potential` and the bounds of `wvjax.bounds.known`, and the tests hold
them to those. Everywhere `p` is at most ½: an expert above ½ is given as 1 − p, with the opposite
weight.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from wvjax.voting.conventions import TIE_COST, TIE_TOLERANCE, Ties


class Bound(NamedTuple):
    """A bound's value, and its logarithm if the value can underflow."""

    value: float
    log_value: float | None = None


def log_error(p: np.ndarray, weights: np.ndarray | None, ties: Ties) -> float:
    """The logarithm of the error, from a list of all 2ⁿ outcomes."""
    if weights is None and (p == 0).any():
        return -math.inf
    with np.errstate(divide="ignore"):
        log_right, log_wrong = np.log(p), np.log1p(-p)
    if weights is not None and np.isinf(weights).any():
        # Infinite weights overrule the rest, and the vote errs if any of those experts misleads.
        log_none = log_right[weights == np.inf].sum() + log_wrong[weights == -np.inf].sum()
        return math.log(-math.expm1(log_none)) if log_none < 0 else -math.inf
    log_masses = _sums(log_right, log_wrong)
    if weights is None and ties == "split":
        return _log_total(np.minimum(log_masses, log_masses[::-1]), 0.5)
    rule = -_strengths(p) if weights is None else weights
    margins, width = _sums(rule, -rule), TIE_TOLERANCE * np.abs(rule).sum()
    not_won = margins <= width
    return _log_total(log_masses[not_won], np.where(margins[not_won] < -width, 1, TIE_COST[ties]))


def potential(p: np.ndarray) -> float:
    return math.inf if (p == 0).any() else float(((0.5 - p) * _strengths(p)).sum())


def bounds(p: np.ndarray) -> dict[str, Bound]:
    """Each bound on the optimal error, under its name in `wvjax.bounds`."""
    phi, certain = potential(p), int((p == 0).sum())
    if certain:
        hoeffding, small_potential = -certain / 2, 0.25
        bhattacharyya, spread = -math.inf, 0.0
    else:
        squares = float((_strengths(p) ** 2).sum())
        hoeffding = -2 * phi**2 / squares if squares else 0.0
        small_potential = (1 + phi / float(np.log(p).sum())) / 2
        # Near ½ the product 4pq = 1 − (1 − 2p)² would round away the digits that matter.
        near = np.log1p(-((1 - 2 * np.maximum(p, 0.25)) ** 2))
        log_products = np.where(p > 0.25, near, np.log(4 * p * (1 - p)))
        bhattacharyya, spread = float(log_products.sum()) / 2 - math.log(2), math.sqrt(squares)
    logs = {
        "bhattacharyya_upper": bhattacharyya,
        "bhattacharyya_lower": bhattacharyya - spread / 2,
        "theorem_1_upper": -phi / 2,
        "theorem_1_lower": math.log(0.75) - float(np.logaddexp(0, 2 * phi + 4 * math.sqrt(phi))),
        "hoeffding_upper": hoeffding,
    }
    return {name: Bound(math.exp(value), value) for name, value in logs.items()} | {
        "small_potential_upper": Bound(small_potential),
        "pinsker_lower": Bound((1 - math.sqrt(phi)) / 2),
    }


def _strengths(p: np.ndarray) -> np.ndarray:
    """The size of each expert's log-odds, to full relative accuracy near ½."""
    strengths: np.ndarray = np.log1p((1 - 2 * p) / p)
    return strengths


def _sums(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Each outcome's sum of its experts' terms. Reversing the list gives the antipodes."""
    return np.ravel(functools.reduce(np.add.outer, np.stack([right, wrong], axis=1)))


def _log_total(log_masses: np.ndarray, costs: np.ndarray | float) -> float:
    peak = float(log_masses.max())
    if peak == -math.inf:
        return peak
    return min(peak + math.log((costs * np.exp(log_masses - peak)).sum()), 0.0)
