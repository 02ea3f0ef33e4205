"""Weight rules for known competences, and the decision of a weighted vote."""

from typing import Annotated, Any

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Probability, Range, logit, quantity, sigmoid, where
from wvjax.voting.ties import TieTolerance, Weights, finite_part, tie_width

# False would pass for an abstention, and no vote would ever say no.
_VOTE = Range("+1, −1, or 0 for an abstention", -1, 1, whole=True, per_expert=True, booleans=False)


@quantity
def optimal_weights(p: Probability) -> Float[Array, "..."]:
    """The log-odds log(p / (1 − p)), which no rule beats: (3) in Berend and Kontorovich.

    Args:
        p: Each expert's chance of being right.

    Returns:
        A weight for each expert, which is ±∞ for one who is certain.

    >>> optimal_weights([0.5, 0.9, 1]).round(4).tolist()
    [0.0, 2.1972, inf]
    """
    return logit(p)


@quantity
def linear_weights(p: Probability) -> Float[Array, "..."]:
    """The weights p − ½: the low-confidence rule (32), given the true competences.

    Args:
        p: Each expert's chance of being right.

    Returns:
        A weight for each expert.

    >>> linear_weights([0.75, 0.25]).tolist()
    [0.25, -0.25]
    """
    weights: Array = p - 0.5
    return weights


@quantity
def equal_weights(p: Probability) -> Float[Array, "..."]:
    """A weight of 1 for each expert: the simple majority.

    Args:
        p: Each expert's chance of being right.

    Returns:
        Ones, in the shape of `p`.

    >>> equal_weights([0.75, 0.25]).tolist()
    [1.0, 1.0]
    """
    return jnp.ones_like(p)


@quantity
def competence(log_odds: Annotated[Any, Range("a number or ±inf")]) -> Float[Array, "..."]:
    """The inverse of `optimal_weights`.

    A competence within 1e-16 of 1 rounds to 1. The optimal error is the same at p and 1 − p, so
    pass ``competence(-40.0)`` for an expert whose log-odds are 40.

    Args:
        log_odds: Each expert's optimal weight.

    Returns:
        Each expert's chance of being right.

    >>> competence([0, float("inf")]).tolist()
    [0.5, 1.0]
    """
    return sigmoid(log_odds)


@quantity
def decide(
    votes: Annotated[Any, _VOTE],
    weights: Weights,
    *,
    tie_tolerance: TieTolerance = None,
) -> Float[Array, "*batch"]:
    """The sign of Σ wᵢxᵢ: +1, −1, or 0 when the vote does not decide.

    That happens on a tie, and when infinite weights stand on both sides. An expert who abstains
    counts for nothing, whatever the weight.

    Args:
        votes: Each expert's vote on the last axis: +1, −1, or 0 for an abstention.
        weights: Any numbers, ±∞ included.
        tie_tolerance: As for `error`, as a share of the weights of those who voted.

    Returns:
        The decision for each row of votes, as a float.

    >>> decide([[1, 1, -1], [1, -1, 1]], [0.1, 0.2, 0.3]).tolist()
    [0.0, 1.0]
    """
    votes, weights = jnp.broadcast_arrays(votes.astype(weights.dtype), weights)
    # A product would put a subnormal weight to 0.
    cast = where(votes == 0, 0, where(votes > 0, weights, -weights))
    finite = finite_part(cast)
    margin, width = jnp.broadcast_arrays(finite.sum(axis=-1), tie_width(finite, tie_tolerance))
    by_margin = where(jnp.abs(margin) > width, jnp.sign(margin), 0)
    for_yes, for_no = ((cast == end).any(axis=-1).astype(cast.dtype) for end in (jnp.inf, -jnp.inf))
    return where(for_yes + for_no > 0, for_yes - for_no, by_margin)
