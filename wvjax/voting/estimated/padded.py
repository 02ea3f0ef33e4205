"""Errors of committees padded to one size, so that n as well as m can be traced.

An absent expert has no record, and so no weight. The public functions cannot see that such records
are otherwise equal, and would miss the lattice kernel.
"""

from typing import Any

import numpy as np
from jax import Array

from wvjax.numerics import where
from wvjax.voting.estimated import committees
from wvjax.voting.estimated.errors import planned_error
from wvjax.voting.estimated.plans import make_plan
from wvjax.voting.estimated.weights import RuleName
from wvjax.voting.ties import Ties


def padded_error(
    present: Array, m: Array, rule: RuleName, capacity: int, ties: Ties, **law: Any
) -> Array:
    """`empirical_error` given p, or `prior_error` given alpha and beta. All present have m trials.

    `present` has shape (batch, experts), and `m` has shape (batch, 1).
    """
    known = "p" in law
    # With a lopsided prior the Bayes rule would give weight even to an empty record.
    prior = {name: 1 if known else where(present, law[name], 1) for name in ("alpha", "beta")}
    given = committees.per_expert(**(law | prior), m=where(present, m, 0))
    return planned_error(given, make_plan(given, rule, capacity, lattice_allowed=True), ties)


def streamed_entries(experts: int, trials: int, rule: RuleName, *, known: bool) -> float:
    """The work of `padded_error` for one committee, or ∞ if it would refuse."""
    prior = np.ones(experts)
    given = {"m": np.zeros(experts, int), "alpha": prior, "beta": prior if known else 2 * prior}
    try:
        return make_plan(given, rule, trials, lattice_allowed=True).work
    except ValueError:
        return np.inf
