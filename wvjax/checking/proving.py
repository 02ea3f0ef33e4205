"""`wvjax.prove`, and which of the catalogue's claims it proves."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from wvjax.catalogue.registry import all_claims, find_claim
from wvjax.conjecture.gap_proof import GapProof, prove_gap
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.prove.proving import Scope, prove_claim
from wvjax.engine.prove.results import Proof
from wvjax.engine.verdicts import Verdicts
from wvjax.progress import progress_bar

GAP = GapProof.name

_LINE, _HALF_LINE = Real(-math.inf, math.inf), Real(0, math.inf)
# The claims that are known to close. A scan needs a finite range where a proof does not.
_SCOPES = {
    "theorem_1_factor": Scope(),
    "lemma_4": Scope(),
    "kearns_saul": Scope({"t": _LINE}),
    "lemma_19": Scope({"x": _HALF_LINE}),
    "corollary_20": Scope({"x": _HALF_LINE, "x0": _HALF_LINE}),
    "corollary_21": Scope({"t": _LINE}),
    "footnote_6": Scope(),
    "bennett_improves_bernstein": Scope(),
    "pinsker_crossover": Scope(),
    "tightness_upper": Scope(left_out=("rate",)),
    "tightness_lower": Scope(left_out=("limit",)),
}


def provable() -> list[Claim | str]:
    """What is proved when nothing is named."""
    return [*(claim for name, claim in all_claims().items() if name in _SCOPES), GAP]


@overload
def prove(  # type: ignore[overload-overlap]
    claims: Claim | str, *, hints: Any = None, seconds: float = 60, progress: bool = True
) -> Proof: ...
@overload
def prove(
    claims: Iterable[Claim | str] | None = None,
    *,
    hints: Any = None,
    seconds: float = 60,
    progress: bool = True,
) -> Verdicts[Proof]: ...
def prove(
    claims: Claim | str | Iterable[Claim | str] | None = None,
    *,
    hints: Any = None,
    seconds: float = 60,
    progress: bool = True,
) -> Any:
    """Verify claims in one or two real variables, and then prove them with no tolerance.

    Args:
        claims: A claim or a name in the catalogue, which gives one result; or several, which give
            a tuple of results. The name "gap" stands for `prove_gap`. The default is the gap, and
            the catalogue's claims that are known to close.
        hints: Where a claim is tight: a number, a function of the other variable such as
            ``lambda p: 1 - p``, a list of those, or a dict of those by variable. A wrong hint can
            lose time, but cannot change what is true.
        seconds: The time limit for each claim. Reaching it gives "undecided".
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A `Proof` for each claim. Read its `statement`, which is exactly what was proved.

    >>> from wvjax import claim
    >>> @claim(x=Real(0, 1), points=64, attacks=0)
    ... def variance(x):
    ...     return x * (1 - x), 1 / 4
    >>> print(prove(variance).statement)
    x·(1 − x) ≤ 1/4
      for all x ∈ [0, 1]
    """
    wanted: Any = provable() if claims is None else claims
    alone = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    found = [GAP if _is_gap(one) else find_claim(one) for one in ([wanted] if alone else wanted)]
    results: list[Any] = []
    with progress_bar("Proving", len(found), show=progress) as advance:
        for result in proofs(found, hints=hints, seconds=seconds, progress=False):
            results.append(result)
            advance(1)
    return results[0] if alone else Verdicts(results)


def proofs(
    claims: Sequence[Claim | str], *, hints: Any = None, seconds: float, progress: bool
) -> Iterator[Proof | GapProof]:
    """Each result as soon as there is one. `progress` is for the gap, which takes longest."""
    if isinstance(seconds, bool) or not (isinstance(seconds, numbers.Real) and seconds > 0):
        raise ValueError(f"seconds must be a number above 0, not {seconds!r}")
    for wanted in claims:
        if _is_gap(wanted):
            yield prove_gap(progress=progress)
            continue
        claim = find_claim(wanted)
        # A user's claim may share a name with one of ours.
        ours = claim.name in _SCOPES and all_claims().get(claim.name) is claim
        scope = _SCOPES[claim.name] if ours else Scope()
        yield prove_claim(claim, scope, hints=hints, seconds=float(seconds))


def _is_gap(wanted: object) -> bool:
    return isinstance(wanted, str) and wanted == GAP
