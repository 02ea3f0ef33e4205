"""The error of a simple majority."""

from typing import Any

from jax import Array
from jaxtyping import Float

from wvjax.numerics import Competences, Count, Probability, quantity
from wvjax.voting import binomial, recurrence
from wvjax.voting.ties import Ties

MAX_UNEQUAL = 100


def log_majority_error(p: Any, n: Any = None, *, ties: Ties = "split") -> Float[Array, "*batch"]:
    """The natural logarithm of the probability that a vote with equal weights is wrong.

    Args:
        p: Without `n`, each expert's competence, on the last axis. With `n`, the one competence
            that all share; every axis is then a batch.
        n: How many identical experts vote, up to 10⁹. It may be an array, or traced: its value
            changes neither the cost nor the compiled code.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake.

    >>> round(float(log_majority_error(0.9, 2001)), 9)
    -1027.170050109
    """
    return _unequal(p, ties=ties) if n is None else _identical(p, n, ties=ties)


@quantity
def _identical(p: Probability, n: Count, *, ties: Ties) -> Array:
    return binomial.log_error(p, n, ties)


@quantity
def _unequal(p: Competences, *, ties: Ties) -> Array:
    if p.shape[-1] > MAX_UNEQUAL:
        raise ValueError(
            f"p has {p.shape[-1]} experts, but at most {MAX_UNEQUAL} may differ; "
            "for identical experts pass one competence and n"
        )
    return recurrence.log_error(p, ties)
