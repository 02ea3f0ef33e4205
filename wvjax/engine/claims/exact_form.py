"""The trace of a claim that proofs are about, and the traces that no proof may rest on."""

from types import CodeType

from jax.extend.core import JaxprEqn

from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim, Trace
from wvjax.engine.jaxprs.compiling import equations_in
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.numerics import exact

# JAX writes these out as fitted polynomials or truncated series, so a proof about their trace is
# about another function: in JAX 0.10, betaln(8, 2) is off by 1e-6. Each has what to write in its
# place, if any.
_APPROXIMATED = {
    "betaln": "gammaln",
    "ndtri": "erfinv",
    "log_ndtr": "log and erfc",
    "erfcx": "exp and erfc",
    **dict.fromkeys(("bernoulli", "bessel_jn", "dawsn", "expi", "expn", "hyp1f1", "hyp2f1"), ""),
    **dict.fromkeys(("fresnel", "owens_t", "sici", "spence", "zeta", "wofz"), ""),
    # These come with later releases of JAX.
    **dict.fromkeys(("erfcinv", "ndtri_exp"), "erfinv"),
    **dict.fromkeys(("gammaincinv", "gammainccinv", "iv", "jn", "kn", "yn"), ""),
}


def exact_trace(claim: Claim, case: Case) -> Trace:
    """The claim with exact ties, plain enumeration and no truncated series."""
    try:
        with exact(True):
            trace = claim.trace(case)
    except ValueError as problem:
        raise UndecidableError(f"its exact form is out of reach ({problem})") from None
    for equation in equations_in(trace.jaxpr.jaxpr):
        if name := _approximation_behind(equation):
            remedy = _APPROXIMATED[name] and f"; write it with {_APPROXIMATED[name]}"
            raise UndecidableError(f"JAX only approximates {name}{remedy}")
    return trace


def _approximation_behind(equation: JaxprEqn) -> str:
    """Only the Python stack that made an equation tells which function it is a part of."""
    stack = equation.source_info.traceback
    frames: list[CodeType] = stack.raw_frames()[0] if stack else []
    for code in frames:
        if code.co_name.startswith("trace_to_jaxpr"):
            break  # JAX caches this jaxpr, so the outer frames may be those of another claim.
        name = code.co_name.lstrip("_").removesuffix("_impl")
        if name in _APPROXIMATED and "jax" in code.co_filename and "scipy" in code.co_filename:
            return name
    return ""
