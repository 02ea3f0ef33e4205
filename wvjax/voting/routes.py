"""One concrete committee's error, of any size, by the route that answers soonest."""

import math
from typing import NamedTuple

import numpy as np

from wvjax.voting import direct
from wvjax.voting.conventions import ALL_OUTCOMES, FOURIER, MAX_EXPERTS, Ties

# Up to this size NumPy lists every outcome in less time than JAX takes to load.
_SMALL = 20


class Answer(NamedTuple):
    """Bounds on one rule's log error, which are equal if the route is exact."""

    lower: float
    upper: float
    route: str

    @property
    def middle(self) -> float:
        return self.upper if self.lower == -math.inf else (self.lower + self.upper) / 2


def quickest_answer(p: np.ndarray, weights: np.ndarray | None, ties: Ties, effort: float) -> Answer:
    """`p` is at most ½: an expert above ½ is given as 1 − p, with the opposite weight."""
    if len(p) <= _SMALL:
        value = direct.log_error(p, weights, ties)
        return Answer(value, value, ALL_OUTCOMES)

    from wvjax.voting.brackets.interval import routed
    from wvjax.voting.errors import log_error
    from wvjax.voting.majority.errors import log_majority_error

    rule = p - 0.5 if weights is None else weights
    is_majority = -math.inf < rule.min() == rule.max() < 0
    # Closer to 0 than this, p would lose digits in 1 − p.
    if is_majority and p.min() == p.max() > 1e-3:
        value = float(log_majority_error(1 - p[0], len(p), ties=ties))
        return Answer(value, value, "binomial")
    (lower, upper), (route,) = routed(p, weights, ties=ties, effort=effort)
    if route != FOURIER or len(p) > MAX_EXPERTS:
        return Answer(float(lower), float(upper), route)
    value = float(log_error(p, weights, ties=ties))
    return Answer(value, value, ALL_OUTCOMES)
