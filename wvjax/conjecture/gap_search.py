"""Hunt for the committee on which the weights p − ½ lose most."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.engine.claims.domains import Committee
from wvjax.engine.search.searching import Maximum, search
from wvjax.voting.errors import gap
from wvjax.voting.kernels.enumeration import margins, masses
from wvjax.voting.ties import Ties

_MOST_EXPERTS = 16


def smooth_gap(p: Array, temperature: Array) -> Array:
    """The gap, with the linear rule's step blurred, so that a gradient can see the jump."""
    # One outcome from each antipodal pair: those in which the first expert is right.
    mass = masses(p[1:])
    lead = p[0] * mass - (1 - p[0]) * mass[::-1]
    margin = p[0] - 0.5 + margins(p[1:] - 0.5)
    return (jnp.abs(lead) * jax.nn.sigmoid(-jnp.sign(lead) * margin / temperature)).sum()


def search_gap(n: int, *, ties: Ties = "split", seed: int = 0, progress: bool = True) -> Maximum:
    """The largest gap found among n experts. By symmetry each competence is at least ½."""
    check_size(n)
    return search(
        functools.partial(gap, ties=ties, tie_tolerance=0),
        {"p": Committee(n, 0.5, 1)},
        smooth=smooth_gap,
        starts=128 if n <= 10 else 64,
        # Only a long scan of dyadic grids meets the ties that count as errors: a climb leaves them.
        points=2 ** min(19, 11 + n) if ties == "error" else 1,
        steps=100 if ties == "error" else 1200,
        seed=seed,
        progress=progress,
    )


def check_size(n: int) -> None:
    if not 1 <= n <= _MOST_EXPERTS:
        raise ValueError(f"n must be from 1 to {_MOST_EXPERTS} for a search, not {n}")
