"""Certify claims by name, and what the proofs of the catalogue's claims must leave out."""

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

import jax.numpy as jnp
from jax import Array

from wvjax.catalogue.registry import all_claims, find_claim
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.statements import Statements
from wvjax.engine.verdicts import Verdicts
from wvjax.numerics.arguments import check_whole

if TYPE_CHECKING:
    from wvjax.engine.certify.certification import Certification

_END = 1e-9
_INSIDE = [(_END, 1 - _END)]
_THEOREM_1 = {"stretches": {"p": _INSIDE}, "why": "Φ is infinite at the ends", "longest": 3}


def kearns_saul_as_printed(p: Array, t: Array) -> Statements:
    """The same sides as the catalogue's, whose form suits floats but is 0/0 at t = 0."""
    log_odds = jnp.log(p) - jnp.log(1 - p)
    return {"bound": (jnp.log(1 - p + p * jnp.exp(t)) - p * t, (2 * p - 1) / (4 * log_odds) * t**2)}


# The claims that are known to close, with the fields of their `Scope`.
_SCOPES: dict[str, dict[str, Any]] = {
    "theorem_1_upper": _THEOREM_1,
    "theorem_1_lower": _THEOREM_1,
    "lemma_4": {
        "stretches": {"x": [(_END, 0.499999), (0.500001, 1 - _END)]},
        "why": "F is written as 0/0 at ½, and as 0 × ∞ at the ends",
        "skipped": ("concave", "second derivative", "series"),
    },
    "kearns_saul": {
        "stretches": {"p": [(1e-6, 0.4999), (0.5001, 1 - 1e-6)]},
        "why": "the right side is 0/0 at ½, and logit p is infinite at the ends",
        "skipped": ("equality", "below Hoeffding"),
        "restated": kearns_saul_as_printed,
    },
    "footnote_6": {},
}


def certifiable_claims() -> list[Claim]:
    return [claim for name, claim in all_claims().items() if name in _SCOPES]


@overload
def certify(  # type: ignore[overload-overlap]
    claims: Claim | str,
    *,
    tol: float = 1e-6,
    n: int | None = None,
    seconds: float | None = 300,
    max_boxes: int | None = None,
    progress: bool = True,
) -> "Certification": ...
@overload
def certify(
    claims: Iterable[Claim | str] | None = None,
    *,
    tol: float = 1e-6,
    n: int | None = None,
    seconds: float | None = 300,
    max_boxes: int | None = None,
    progress: bool = True,
) -> "Verdicts[Certification]": ...
def certify(
    claims: Claim | str | Iterable[Claim | str] | None = None,
    *,
    tol: float = 1e-6,
    n: int | None = None,
    seconds: float | None = 300,
    max_boxes: int | None = None,
    progress: bool = True,
) -> "Certification | Verdicts[Certification]":
    """Verify claims, and then prove lhs ≤ rhs + tol over their whole domains.

    Args:
        claims: A claim or a name in the catalogue, or several. The default is the catalogue's
            claims that are known to close.
        tol: An absolute tolerance. An `Equal` is proved to `within` + tol.
        n: Cover only vectors of at most this length.
        seconds: A time limit for covering each claim, which starts after `verify` has finished.
            Reaching a limit, or an interrupt, gives "undecided".
        max_boxes: A limit on the boxes for each claim.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A `Certification` for one claim, or a tuple of them for several. Either is true only if
        every verdict is "certified". Read `left_out`, which names whatever was not covered.

    >>> from wvjax import Integer, claim
    >>> certify(claim(n=Integer(1, 20))(lambda n: (n * n, 3.0**n))).verdict
    'certified'
    """
    # Ball arithmetic is slow to import.
    from wvjax.engine.certify.certification import Certification, certify_claim, unproved
    from wvjax.engine.certify.covering import INTERRUPTED, Limits
    from wvjax.engine.certify.prover import Scope

    if n is not None:
        check_whole("n", n)
    wanted: Any = certifiable_claims() if claims is None else claims
    alone = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    results: list[Certification] = []
    for claim in [*map(find_claim, [wanted] if alone else wanted)]:
        if results and results[-1].reason.startswith(INTERRUPTED):
            results.append(unproved(claim, tol, INTERRUPTED))
            continue
        # A user's claim may share a name with one of ours.
        ours = claim.name in _SCOPES and all_claims().get(claim.name) is claim
        scope = Scope(**_SCOPES[claim.name]) if ours else Scope()
        if n is not None:
            scope = dataclasses.replace(scope, longest=n)
        limits = Limits(seconds, max_boxes)
        results.append(certify_claim(claim, scope, tol=tol, limits=limits, progress=progress))
    return results[0] if alone else Verdicts(results)
