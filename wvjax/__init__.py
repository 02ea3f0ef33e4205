"""Exact errors, bounds and checked claims for weighted majority votes.

Importing this package turns on JAX's 64-bit mode, unless JAX_ENABLE_X64 is set.
"""

from wvjax.voting.committee import potential
from wvjax.voting.errors import error, gap, log_error
from wvjax.voting.majority import log_majority_error
from wvjax.voting.rules import competence, decide, equal_weights, linear_weights, optimal_weights

__all__ = [
    "competence",
    "decide",
    "equal_weights",
    "error",
    "gap",
    "linear_weights",
    "log_error",
    "log_majority_error",
    "optimal_weights",
    "potential",
]
