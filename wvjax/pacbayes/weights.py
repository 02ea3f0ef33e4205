"""Weights on the simplex: their checks, their divergence from a prior, and their vote."""

from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.numerics import Range, where
from wvjax.numerics.arguments import checked_arrays, is_traced
from wvjax.pacbayes.labels import as_predictions, refuse_missing
from wvjax.voting.ties import TIE_TOLERANCE

WEIGHT = Range("a finite weight, at least 0", 0, open="upper", per_expert=True)

# Wide enough for weights that were normalised in float32. They are normalised again before use.
_SUM_TOLERANCE = 1e-5
_CHUNK_EXAMPLES = 1024


def on_simplex(weights: Any) -> Any:
    """Whether each row of a NumPy or JAX array is a probability vector."""
    return (weights.min(axis=-1) >= 0) & (abs(weights.sum(axis=-1) - 1) <= _SUM_TOLERANCE)


def check_weights(name: str, weights: Any, voters: int) -> None:
    if weights.shape[-1] != voters:
        raise ValueError(f"{name} has {weights.shape[-1]} weights, but there are {voters} voters")
    if is_traced(weights):
        return
    host = np.asarray(weights, float)
    if not (valid := on_simplex(host)).all():
        total = host.sum(axis=-1).flat[valid.argmin()]
        raise ValueError(
            f"{name} must lie on the simplex, but its weights sum to {total:.8g}, not 1; "
            f"divide them by their sum"
        )


def divergence(rho: Array, prior: Array) -> Array:
    """KL(ρ ‖ prior), with slope 0 where a weight is 0."""
    absent = (rho == 0) | (prior == 0)
    terms = rho * jnp.log(where(absent, 1, rho) / where(absent, 1, prior))
    return where((rho > 0) & (prior == 0), jnp.inf, terms).sum()


def predict(predictions: Any, rho: Any = None) -> np.ndarray:
    """The class with the most weight for each example: the vote that `bound` certifies.

    `predictions` is voters × examples, and `rho` is uniform by default. Classes whose weights are
    within 1e-12 are tied, and the one that sorts first wins.

    Args:
        predictions: The class that each voter gives each example, as voters × examples.
        rho: The voters' weights, which sum to 1. They are uniform by default.

    Returns:
        A class for each example.

    >>> predict([["cat", "dog"], ["dog", "dog"], ["dog", "eel"]], [0.6, 0.2, 0.2]).tolist()
    ['cat', 'dog']
    """
    predictions = as_predictions(predictions)
    voters, examples = predictions.shape
    weights = np.full(voters, 1 / voters)
    if rho is not None:
        weights = np.asarray(checked_arrays({"rho": rho}, {"rho": WEIGHT})["rho"], float)
        check_weights("rho", weights, voters)
    for start in range(0, examples, _CHUNK_EXAMPLES):
        block = predictions[:, start : start + _CHUNK_EXAMPLES]
        refuse_missing("predictions", block, first_example=start)
    winners = np.empty((*weights.shape[:-1], examples), predictions.dtype)
    for row in np.ndindex(weights.shape[:-1]):
        for chunk, classes, totals in class_totals(predictions, weights[row][:, None]):
            leads = totals >= totals.max(axis=0) - TIE_TOLERANCE
            winners[row][chunk] = classes[leads.argmax(axis=0)]
    return winners


def class_totals(
    predictions: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For each chunk of examples: its classes, sorted, and their weights, classes × examples.

    `weights` broadcasts against `predictions`, which is voters × examples.
    """
    weights = np.broadcast_to(weights, predictions.shape)
    for start in range(0, predictions.shape[1], _CHUNK_EXAMPLES):
        chunk = slice(start, start + _CHUNK_EXAMPLES)
        classes, votes = _encoded(predictions[:, chunk])
        width = votes.shape[1]
        cells = (votes * width + np.arange(width)).ravel()
        totals = np.bincount(cells, weights[:, chunk].ravel(), len(classes) * width)
        yield chunk, classes, totals.reshape(-1, width)


def _encoded(predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        classes = np.unique(predictions)
    except TypeError as problem:
        raise ValueError(
            "predictions mixes classes that cannot be sorted, such as numbers and strings"
        ) from problem
    return classes, np.searchsorted(classes, predictions)
