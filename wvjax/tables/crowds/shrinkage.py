"""Each voter's chance of being right next time, under a prior fitted to all the voters.

Raw frequencies would not do: the voters who were lucky get the large weights, so a prediction
would be too hopeful even for independent voters. Counts are folds × voters, and then classes.
"""

import numpy as np

_MOST_IMAGINED_VOTES = 1e6
# Short of 1, so that a long record always outweighs the prior.
_MOST_CORRELATION = 0.98


def expected_competence(right: np.ndarray, seen: np.ndarray) -> np.ndarray:
    mean, imagined = _beta_prior(right, seen)
    competence: np.ndarray = (right + imagined * mean) / (seen + imagined)
    return competence


def expected_by_class(right: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The best linear estimates, in which a voter's record on one class tells of the other too."""
    mean, imagined = _beta_prior(right, seen)
    spread = np.sqrt(mean * (1 - mean) / (imagined + 1))
    # In units of the prior's spread, each record is the competence plus noise of this precision.
    excess, precision = (right / np.maximum(seen, 1) - mean) / spread, seen / imagined
    trust = (precision / (1 + precision)).prod(axis=-1) ** 2
    correlation = _total(trust * excess.prod(axis=-1)) / np.maximum(_total(trust), 1e-300)
    correlation = np.clip(correlation, -_MOST_CORRELATION, _MOST_CORRELATION)
    covariance = np.where(np.eye(2, dtype=bool), 1, correlation[..., None, None])
    gain = covariance * precision[..., None, :]
    shift = np.linalg.solve(np.eye(2) + gain, gain @ excess[..., None])[..., 0]
    competence: np.ndarray = np.clip(mean + spread * shift, 0, 1)
    return competence


def _beta_prior(right: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its mean, and the number of imagined votes that it is worth."""
    mean = (_total(right) + 1) / (_total(seen) + 2)
    # The method of moments: how far the records scatter, beyond what chance alone gives.
    scatter = _total((right - mean * seen) ** 2 / np.maximum(seen, 1)) / (mean * (1 - mean))
    by_chance = _total(seen > 0) - 1
    room = _total(seen) - _total(seen**2) / np.maximum(_total(seen), 1) - by_chance
    share = np.clip((scatter - by_chance) / np.maximum(room, 1), 1 / _MOST_IMAGINED_VOTES, 0.5)
    return mean, 1 / share - 1


def _total(values: np.ndarray) -> np.ndarray:
    """The sum over the voters."""
    summed: np.ndarray = values.sum(axis=1, keepdims=True)
    return summed
