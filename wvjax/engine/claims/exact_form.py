"""The trace of a claim that proofs are about, and what it takes on trust from JAX."""

import jax

from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.jaxprs.library import trace_exactly
from wvjax.engine.jaxprs.walk import UndecidableError

ASSUMED = (
    f"JAX {jax.__version__} writes jax.numpy, jax.lax, jax.nn and the supported closed forms of "
    "jax.scipy as their definitions, and not as approximations"
)


def exact_trace(claim: Claim, case: Case) -> Trace:
    """The claim with exact ties, plain enumeration, and no truncated series of ours or of JAX's."""
    try:
        return trace_exactly(lambda: claim.trace(case))
    except ValueError as problem:
        raise UndecidableError(f"its exact form is out of reach ({problem})") from None
