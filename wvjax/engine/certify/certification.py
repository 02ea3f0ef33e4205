"""Verify a claim, then prove it over its whole domain to a tolerance, and record what was shown."""

import importlib.metadata
import inspect
import math
import numbers
import platform
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from wvjax.engine.certify.covering import INTERRUPTED, Limits, proving_device
from wvjax.engine.certify.prover import Prover, Scope
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import is_rounded
from wvjax.engine.claims.exact_form import ASSUMED
from wvjax.engine.verdicts import Heading, Verdict, describe, describe_witness
from wvjax.engine.verify.results import Result
from wvjax.engine.verify.verification import verify_claims

_PACKAGES = ("wvjax", "jax", "jaxlib", "numpy", "python-flint")


@dataclass(frozen=True, repr=False)
class Certification(Verdict):
    """The verdict on lhs ≤ rhs + tol. It is true if the claim was certified.

    Attributes:
        name: The claim's name.
        verdict: "certified" if the domain, less `left_out`, was covered; "refuted" if ball
            arithmetic proved a violation at `witness`; otherwise "undecided".
        expected: The verdict that the claim expects.
        tol: The absolute tolerance.
        boxes: How many boxes, and single integer points, were examined.
        upper: A proved bound on lhs − rhs over the domain less `left_out`, or ∞.
        witness: The value of each variable, if the claim was refuted.
        left_out: Sentences that name everything that the proof does not cover.
        reason: Why the verdict is "undecided".
        remarks: Sentences that qualify the verdict: a slight excess of lhs that `verify` proved.
        source: The text of the claim's function, without those that it calls, if Python has it.
        restated: The text of the function that was covered in its place, if any.
        domain: Each variable's domain, as text.
        versions: Those of Python, of wvjax and of the packages that the proof used.
        assumed: Sentences that say what a certificate takes on trust.

    >>> import wvjax
    >>> result = wvjax.certify(wvjax.claim(k=wvjax.Integer(1, 9), points=16)(lambda k: (k, k * k)))
    >>> result.verdict, result.upper, result.domain
    ('certified', 0.0, {'k': "Integer(lo=1, hi=9, scale='linear')"})
    """

    name: str
    verdict: Literal["certified", "refuted", "undecided"]
    expected: Literal["certified", "refuted"]
    tol: float
    boxes: int = 0
    upper: float = math.inf
    witness: dict[str, Any] | None = None
    left_out: tuple[str, ...] = ()
    reason: str = ""
    remarks: tuple[str, ...] = ()
    source: str = ""
    restated: str = ""
    domain: dict[str, str] = field(default_factory=dict, hash=False)
    versions: dict[str, str] = field(default_factory=dict, hash=False)
    assumed: tuple[str, ...] = ()

    def details(self) -> list[str]:
        """Lines that say what was proved or why not, and what qualifies the verdict."""
        if self.witness is not None:
            return [f"witness {describe_witness(self.witness)}"]
        lines = [f"lhs ≤ rhs + {self.tol:g}" if self.verdict == "certified" else self.reason]
        if self.verdict == "undecided" and self.upper < math.inf:
            lines.append(f"proved so far: lhs − rhs ≤ {self.upper!r}")
        if self.restated:
            lines.append("covered as a restated function, which was not proved equal to the claim")
        return [*lines, *self.remarks, *(f"left out: {text}" for text in self.left_out)]

    def _heading(self) -> Heading:
        return Heading(self.name, self.boxes, "boxes")


def unproved(claim: Claim, tol: float, reason: str = "") -> Certification:
    return Certification(
        claim.name,
        "undecided",
        "refuted" if claim.expect == "refuted" else "certified",
        float(tol),
        reason=reason,
        source=_source_of(claim.function),
        domain={name: repr(domain) for name, domain in claim.domains.items()},
        versions={"python": platform.python_version()} | {x: _version_of(x) for x in _PACKAGES},
    )


def certify_claim(
    claim: Claim, scope: Scope, *, tol: float, limits: Limits, progress: bool
) -> Certification:
    """Verify the whole claim, and if it holds, cover its scope. The limits are the covering's."""
    if isinstance(tol, bool) or not (isinstance(tol, numbers.Real) and 0 <= tol < math.inf):
        raise ValueError(f"tol must be a finite number of at least 0, not {tol!r}")
    result = unproved(claim, tol)
    # The float nearest to a typed tolerance may lie just above it.
    threshold = math.nextafter(result.tol, 0) if is_rounded(result.tol) else result.tol
    prover = Prover(claim, scope, threshold, limits)
    try:
        (verified,) = verify_claims([claim], seed=0, effort=1, progress=progress)
        result = replace(result, remarks=_excess_in(verified))
        if verified.verdict != "holds":
            reason = verified.reason if verified.witness is None else ""
            return replace(
                result, verdict=verified.verdict, witness=verified.witness, reason=reason
            )
        outcome = prover.prove(progress=progress)
    except KeyboardInterrupt:
        return replace(result, reason=INTERRUPTED, boxes=limits.examined)
    result = replace(result, boxes=limits.examined)
    if scope.restated is not None:
        result = replace(result, restated=_source_of(scope.restated) or scope.restated.__name__)
    if outcome.witness is not None:
        return replace(result, verdict="refuted", witness=outcome.witness)
    return replace(
        result,
        verdict="undecided" if outcome.reason else "certified",
        upper=outcome.upper + 0.0,  # Never −0.
        left_out=outcome.left_out,
        reason=outcome.reason,
        assumed=_assumptions() if outcome.upper < math.inf else (),
    )


def _excess_in(verified: Result) -> tuple[str, ...]:
    """A tolerance may forgive what balls proved, but the claim as it stands is then false."""
    if (place := verified.excess) is None or verified.witness is not None:
        return ()
    part = f" in part {place.part!r}" if place.part else ""
    return (
        f"without a tolerance it is false: lhs exceeds rhs by a relative {place.excess:.2g} "
        f"at {describe(place.point, exactly=True)}{part}",
    )


def _assumptions() -> tuple[str, ...]:
    return (
        ASSUMED,
        f"XLA on the {proving_device().platform.upper()} follows IEEE 754 in float64, and its "
        "elementary functions are as accurate as the manual states",
        "a constant with more than 32 significant bits stands for a number within 4 ulp of it",
    )


def _source_of(function: Callable[..., Any]) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError, SyntaxError):
        return ""


def _version_of(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "unknown"
