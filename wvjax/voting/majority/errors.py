"""The error of a simple majority."""

from typing import Any

import jax
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Competences, Count, Probability, exact, quantity
from wvjax.voting.majority import binomial, inversion, recurrence
from wvjax.voting.ties import Ties

MAX_UNEQUAL = 2**21
# Up to this size the quadratic recurrence is the quicker to compile and to run.
_RECURRENCE = 100


def log_majority_error(p: Any, n: Any = None, *, ties: Ties = "split") -> Float[Array, "*batch"]:
    """The natural logarithm of the probability that a vote with equal weights is wrong.

    Args:
        p: Without `n`, each expert's competence, on the last axis, for up to two million
            experts. With `n`, the one competence that all share; every axis is then a batch.
        n: How many identical experts vote, up to 10⁹. It may be an array, or traced: its value
            changes neither the cost nor the compiled code.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake.

    Returns:
        Each committee's log error.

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
            f"p has {p.shape[-1]:,} experts, but at most {MAX_UNEQUAL:,} may differ; "
            "for identical experts pass one competence and n"
        )
    if p.shape[-1] <= _RECURRENCE or exact.value:
        return recurrence.log_error(p, ties)
    if p.ndim == 1:
        return inversion.log_error(p, ties)
    one = jax.checkpoint(lambda row: inversion.log_error(row, ties))
    values: Array = lax.map(one, p.reshape(-1, p.shape[-1]))
    return values.reshape(p.shape[:-1])
