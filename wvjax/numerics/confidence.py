"""Exact binomial (Clopper-Pearson) limits, each of which fails with chance at most `delta`."""

import numpy as np


def upper_limit(events: np.ndarray | int, trials: np.ndarray | int, delta: float) -> np.ndarray:
    from scipy.special import betainccinv

    limit = betainccinv(events + 1, np.maximum(trials - events, 1), delta)
    return np.where(events == trials, 1.0, limit)


def lower_limit(events: np.ndarray | int, trials: np.ndarray | int, delta: float) -> np.ndarray:
    from scipy.special import betaincinv

    limit = betaincinv(np.maximum(events, 1), trials - events + 1, delta)
    return np.where(events == 0, 0.0, limit)
