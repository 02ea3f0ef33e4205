"""Section 6: what the weights p − ½ cost over the optimal ones."""

import jax.numpy as jnp
from jax import Array

from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Real
from wvjax.engine.claims.statements import Statements
from wvjax.numerics import sigmoid
from wvjax.voting.errors import error, gap
from wvjax.voting.kernels.enumeration import margins, masses
from wvjax.voting.rules import linear_weights


def _smooth_conjecture(p: Array, temperature: Array) -> Statements:
    # The gap jumps where the linear rule changes its mind, and a gradient cannot see a jump.
    blurred_error = (masses(p) * sigmoid(-margins(p - 0.5) / temperature)).sum()
    return blurred_error - error(p), 1 / 16


# Experts at ½ change nothing, so a size also covers every smaller one.
@claim(p=Committee([2, 3, 4, 5, 8]), smooth=_smooth_conjecture, points=2**18, attacks=1)
def gap_conjecture(p: Array) -> Statements:
    """The conjecture: with ties split, Δₙ(p) ≤ 1/16."""
    return gap(p), 1 / 16


@claim(p=Committee(range(1, 9)), expect="refuted", points=2**16)
def gap_conjecture_ties_as_errors(p: Array) -> Statements:
    """The conjecture under footnote 1, which counts ties as errors."""
    return gap(p, ties="error"), 1 / 16


@claim(ratio=Real(1, 1e12, scale="log"), rest=Real(0.76, 0.9))
def gap_ratio_unbounded(ratio: Array, rest: Array) -> Statements:
    """The ratio of the two errors has no bound: two experts can outvote a near-perfect one."""
    p = jnp.stack([1 - (1 - rest) ** 2 / (2 * ratio), rest, rest])
    return ratio * error(p), error(p, linear_weights(p))
