"""The Bhattacharyya pair of bounds, for classes that differ in their prior and in their votes."""

from jax import Array

from wvjax import bounds
from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Real
from wvjax.engine.claims.statements import Statements
from wvjax.voting.asymmetric import asymmetric_error

# An expert whose two chances add up to 1 changes nothing, so this covers smaller committees too.
_EXPERTS = Committee(3)


@claim(sensitivity=_EXPERTS, specificity=_EXPERTS, prior=Real(0, 1), points=2**15)
def asymmetric_upper(sensitivity: Array, specificity: Array, prior: Array) -> Statements:
    """With unequal classes the optimal error is at most U = √(π(1 − π)) Π Σ √(PᵢQᵢ)."""
    error = asymmetric_error(sensitivity, specificity, prior=prior)
    return error, bounds.asymmetric_upper(sensitivity, specificity, prior=prior)


@claim(sensitivity=_EXPERTS, specificity=_EXPERTS, prior=Real(0, 1), points=2**15)
def asymmetric_lower(sensitivity: Array, specificity: Array, prior: Array) -> Statements:
    """With unequal classes the optimal error is at least U exp(−½√((logit π + Σμᵢ)² + Σσᵢ²))."""
    error = asymmetric_error(sensitivity, specificity, prior=prior)
    return bounds.asymmetric_lower(sensitivity, specificity, prior=prior), error
