"""Theorem 1 on committees far too large to enumerate, in logarithms, through the bracket.

Each claim is held to the bracket's harder end. Ball arithmetic sees the whole bracket in its place,
so a claim is refuted only where all of the bracket is on the wrong side.
"""

import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee
from wvjax.engine.claims.statements import AtMost, Statements
from wvjax.voting.brackets.interval import log_error_interval

# The bounds are loose by far more than even a rough bracket is wide.
_EFFORT = 1 / 256
# Any thousand experts have Φ in the hundreds, so a weak committee, of Φ near 1, is tried too.
_ANY, _WEAK = Committee(1000), Committee(1000, 0.5 - 2**-5, 0.5 + 2**-5)


@claim(p=_ANY, weak=_WEAK, points=128, attacks=0)
def theorem_1_upper_large(p: Array, weak: Array) -> Statements:
    """Theorem 1(i) for a thousand experts, with ties as errors."""
    both = jnp.stack([p, weak])
    bracket = log_error_interval(both, ties="error", effort=_EFFORT)
    # If every p is within rounding of ½, any margin may be a tie, and the bracket reaches 1.
    informed = (jnp.abs(both - 0.5) > 2.0**-40).any(axis=1)
    return AtMost(bracket.upper, bounds.theorem_1_upper(both, log=True), given=informed)


@claim(p=_ANY, weak=_WEAK, points=128, attacks=0)
def theorem_1_lower_large(p: Array, weak: Array) -> Statements:
    """Theorem 1(ii) for a thousand experts."""
    both = jnp.stack([p, weak])
    return bounds.theorem_1_lower(both, log=True), log_error_interval(both, effort=_EFFORT).lower
