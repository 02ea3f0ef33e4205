"""Exact errors, bounds and checked claims for weighted majority votes.

Importing this package turns on JAX's 64-bit mode, unless JAX_ENABLE_X64 is set.
"""

from wvjax import bounds, pacbayes
from wvjax.checking.certifying import certify
from wvjax.checking.verifying import verify
from wvjax.conjecture.gap_certifier import certify_gap
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Each, Integer, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal
from wvjax.engine.search.searching import search
from wvjax.sweeps.families import RandomCommittees
from wvjax.sweeps.interface import sweep
from wvjax.tables.interface import assess
from wvjax.voting.asymmetric import asymmetric_error, asymmetric_weights
from wvjax.voting.brackets.interval import log_error_interval
from wvjax.voting.committee import potential
from wvjax.voting.errors import error, gap, log_error
from wvjax.voting.estimated.adaptive import adaptive_error, adaptive_weights
from wvjax.voting.estimated.errors import empirical_error, prior_error
from wvjax.voting.estimated.intervals import log_empirical_error_interval, log_prior_error_interval
from wvjax.voting.estimated.simulation import simulate_empirical_error, simulate_prior_error
from wvjax.voting.estimated.weights import (
    bayes_weights,
    high_confidence_weights,
    low_confidence_weights,
)
from wvjax.voting.majority.errors import log_majority_error
from wvjax.voting.rules import competence, decide, equal_weights, linear_weights, optimal_weights

__all__ = [
    "AtMost",
    "Committee",
    "Each",
    "Equal",
    "Integer",
    "RandomCommittees",
    "Real",
    "Vector",
    "adaptive_error",
    "adaptive_weights",
    "assess",
    "asymmetric_error",
    "asymmetric_weights",
    "bayes_weights",
    "bounds",
    "certify",
    "certify_gap",
    "claim",
    "competence",
    "decide",
    "empirical_error",
    "equal_weights",
    "error",
    "gap",
    "high_confidence_weights",
    "linear_weights",
    "log_empirical_error_interval",
    "log_error",
    "log_error_interval",
    "log_majority_error",
    "log_prior_error_interval",
    "low_confidence_weights",
    "optimal_weights",
    "pacbayes",
    "potential",
    "prior_error",
    "search",
    "simulate_empirical_error",
    "simulate_prior_error",
    "sweep",
    "verify",
]
