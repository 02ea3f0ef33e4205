"""The mean error of many independent panels, which differ in size."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from wvjax.voting.errors import error
from wvjax.voting.ties import TIE_TOLERANCE

# Panels are padded with voters of weight 0 to one of these sizes, so that little is compiled.
# Each size goes to the kernel so many panels at a time.
_CHUNKS = {8: 8192, 13: 1024, 17: 256}
_EXACT_SIZES = tuple(_CHUNKS)
# Past this many outcomes in all, panels of one size are sampled. So many give a close mean.
_MOST_OUTCOMES = 2**29
_DRAWS = 4_000_000
_BISECTIONS = 10


class Panels(NamedTuple):
    """Each panel's seats lie end to end in `p` and `weights`. The `shares` weigh the panels."""

    p: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    shares: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        starts: np.ndarray = np.cumsum(self.sizes) - self.sizes
        return starts

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each panel's seats, which are on the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def only(self, chosen: np.ndarray) -> "Panels":
        seats = np.repeat(chosen, self.sizes)
        return Panels(self.p[seats], self.weights[seats], self.sizes[chosen], self.shares[chosen])


class Estimate(NamedTuple):
    """`standard_error` is 0 if nothing was sampled."""

    value: float
    standard_error: float


def mean_error(panels: Panels, rng: np.random.Generator) -> Estimate:
    """Σ share × error with ties split: exact for small panels, and sampled for large ones."""
    route = _routes(panels)
    value = variance = 0.0
    for index in np.unique(route):
        some = panels.only(route == index)
        if index < 0:
            errors = _overruled(some)
        elif index < len(_EXACT_SIZES):
            errors = _exact(some, _EXACT_SIZES[index])
        else:
            draws = _sampled(some, rng)
            errors = draws.mean(axis=0)
            variance = some.shares**2 @ draws.var(axis=0, ddof=1) / len(draws)
        value += some.shares @ errors
    return Estimate(float(value), math.sqrt(variance))


def _routes(panels: Panels) -> np.ndarray:
    """Each panel's place in `_EXACT_SIZES`, past its end to be sampled, or −1 if overruled."""
    route = np.searchsorted(_EXACT_SIZES, panels.sizes)
    for index, size in enumerate(_EXACT_SIZES):
        if np.count_nonzero(route == index) << size > _MOST_OUTCOMES:
            route[route == index] = len(_EXACT_SIZES)
    return np.where(panels.total(np.isinf(panels.weights)) > 0, -1, route)


def _overruled(panels: Panels) -> np.ndarray:
    """As in `error`, such a panel is wrong if any seat of infinite weight misleads it."""
    guides = np.where(panels.weights > 0, panels.p, 1 - panels.p)
    with np.errstate(divide="ignore"):
        log_guides = np.log(np.where(np.isinf(panels.weights), guides, 1))
    errors: np.ndarray = -np.expm1(panels.total(log_guides))
    return errors


def _exact(panels: Panels, size: int) -> np.ndarray:
    count, step = len(panels.sizes), _CHUNKS[size]
    taken = np.arange(size) < panels.sizes[:, None]
    p, weights = np.zeros((2, -(-count // step) * step, size))
    p[:count][taken], weights[:count][taken] = panels.p, panels.weights
    chunks = (np.s_[start : start + step] for start in range(0, count, step))
    return np.concatenate([error(p[chunk], weights[chunk]) for chunk in chunks])[:count]


def _sampled(panels: Panels, rng: np.random.Generator) -> np.ndarray:
    """Unbiased draws of each panel's error, as draws × panels.

    The votes are drawn from a law tilted until the margin is 0 on average, and weighted back. So
    an error of 1e-20 is found as surely as one of 0.1.
    """
    tilt = _tilt(panels)
    pull = np.repeat(tilt, panels.sizes) * panels.weights
    with np.errstate(divide="ignore"):
        log_right, log_wrong = np.log(panels.p) - pull, np.log1p(-panels.p) + pull
    log_scale = np.logaddexp(log_right, log_wrong)
    uniform = rng.random((max(2, _DRAWS // len(pull)), len(pull)))
    is_right = uniform < np.exp(log_right - log_scale)
    margin = panels.total(np.where(is_right, panels.weights, -panels.weights))
    width = TIE_TOLERANCE * panels.total(np.abs(panels.weights))
    loss = np.where(np.abs(margin) <= width, 0.5, margin < 0)
    draws: np.ndarray = loss * np.exp(panels.total(log_scale) + tilt * np.minimum(margin, width))
    return draws


def _tilt(panels: Panels) -> np.ndarray:
    """Roughly the θ ≥ 0 at which the tilted margin has mean 0. Any θ leaves the draws unbiased."""
    # A seat that is certain, such as a bias, cannot be tilted, and so does not set the scale.
    free = (panels.p > 0) & (panels.p < 1)
    heaviest = np.maximum.reduceat(np.abs(panels.weights) * free, panels.starts)
    scale, log_odds = 1 / np.where(heaviest > 0, heaviest, 1), logit(panels.p)
    low, high = np.full((2, len(scale)), [[-12.0], [8.0]])
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        pull = np.repeat(scale * np.exp(middle), panels.sizes) * panels.weights
        ahead = panels.total(panels.weights * (2 * expit(log_odds - 2 * pull) - 1)) > 0
        low, high = np.where(ahead, middle, low), np.where(ahead, high, middle)
    tilt: np.ndarray = scale * np.exp(low)
    return tilt
