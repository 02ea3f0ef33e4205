"""Theorem 1 on committees far too large to enumerate, in logarithms, through the bracket.

Each claim is held to the bracket's harder end. Ball arithmetic sees the whole bracket in its place,
so a claim is refuted only where all of the bracket is on the wrong side.
"""

from jax import Array

from wvjax import bounds
from wvjax.engine.claims import claim
from wvjax.engine.domains import Committee, Real
from wvjax.engine.statements import Statements
from wvjax.voting.interval import log_error_interval

# The bounds are loose by far more than even a rough bracket is wide.
_EFFORT = 1 / 64
# Shrinking a committee towards ½ by this factor takes Φ from 10⁻³ up to the order of n.
_STRENGTH = Real(1e-3, 1, scale="log")


@claim(p=Committee([1000]), strength=_STRENGTH, points=256, attacks=0)
def theorem_1_upper_large(p: Array, strength: Array) -> Statements:
    """Theorem 1(i) for a thousand experts, of competences ½ + strength × (p − ½)."""
    p = 0.5 + strength * (p - 0.5)
    return log_error_interval(p, ties="error", effort=_EFFORT).upper, bounds.theorem_1_upper(
        p, log=True
    )


@claim(p=Committee([1000]), strength=_STRENGTH, points=256, attacks=0)
def theorem_1_lower_large(p: Array, strength: Array) -> Statements:
    """Theorem 1(ii) for a thousand experts, of competences ½ + strength × (p − ½)."""
    p = 0.5 + strength * (p - 0.5)
    return bounds.theorem_1_lower(p, log=True), log_error_interval(p, effort=_EFFORT).lower
