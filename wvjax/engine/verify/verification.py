"""Check claims: scan each case, attack the worst, and let ball arithmetic give the verdict."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np

from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.jaxprs.compiling import failures_as_bad_input
from wvjax.engine.verdicts import Verdicts
from wvjax.engine.verify.concluding import conclude
from wvjax.engine.verify.evidence import Evidence
from wvjax.engine.verify.results import Result, keep_claim
from wvjax.engine.verify.scan import WORST
from wvjax.numerics.arguments import check_whole
from wvjax.progress import progress_bar

# Operations in ball arithmetic, at effort 1: for points that floats accuse, and for those that
# they pass. Each takes about a microsecond.
_CONFIRMING = 4e6
_AUDITING = 4e5
# The same, for explaining why floats and balls differ.
_COMPARING = 2e5
# Where floats prove wrong, so many more points are judged, within this share of `_CONFIRMING`.
_FURTHER, _FURTHER_SHARE = 2**13, 0.2
_FIRST = 256
_FEWEST_POINTS = 16


Runner = Callable[[Sequence[Claim], int, float], Iterator[tuple[Claim, Result]]]


def in_turn(claims: Sequence[Claim], seed: int, effort: float) -> Iterator[tuple[Claim, Result]]:
    for claim in claims:
        with jax.enable_x64(True), failures_as_bad_input(claim.name):
            result = _verify(claim, seed, effort)
        yield claim, result


def verify_claims(
    claims: Sequence[Claim], *, seed: int, effort: float, progress: bool, runner: Runner = in_turn
) -> Verdicts[Result]:
    """Verify claims. No result depends on which others are checked with it, or in what order."""
    check_whole("seed", seed, 0, booleans=True)
    if not (isinstance(effort, numbers.Real) and 0 < effort <= 10_000):
        raise ValueError(f"effort must be above 0 and at most 10,000, not {effort!r}")
    results = {}
    with progress_bar("Verifying", len(claims), show=progress) as advance:
        for claim, result in runner(claims, int(seed), effort):
            results[claim] = keep_claim(result, claim)
            advance(1)
    return Verdicts(results[claim] for claim in claims)


def _verify(claim: Claim, seed: int, effort: float) -> Result:
    cases = split_into_cases(claim.domains)
    count = max(_FEWEST_POINTS, math.ceil(claim.points * effort / len(cases)))
    confirming = _CONFIRMING * max(1, effort) / len(cases)
    gathered: list[Evidence] = []
    # The smallest case comes first: its witnesses are the cheapest to confirm, and to understand.
    for number, case in enumerate(cases):
        evidence = Evidence(claim, case, count, [seed, number], _COMPARING / len(cases))
        gathered.append(evidence)
        evidence.scan()
        evidence.confirm(confirming)
        if evidence.witness:
            return conclude(claim, gathered)
    for evidence in _to_attack(claim, gathered, effort):
        evidence.attack()
        evidence.confirm(confirming)
        if evidence.witness:
            return conclude(claim, gathered)
    _audit(gathered, max(1, effort), confirming)
    return conclude(claim, gathered)


def _to_attack(claim: Claim, gathered: list[Evidence], effort: float) -> list[Evidence]:
    def least_slack(evidence: Evidence) -> float:
        # The last of the ranking, as one lucky point says little about a shape.
        return -float(np.min(evidence.floats.worst_with_slack.excess, initial=0)) or math.inf

    movable = [e for e in gathered if e.case.real_columns.any() and len(e.floats.worst.rows)]
    if claim.attacks is None:
        return movable
    return sorted(movable, key=least_slack)[: math.ceil(claim.attacks * effort)]


def _audit(gathered: list[Evidence], effort: float, confirming: float) -> None:
    """Judge the worst points and the first, sharing them and the budget among the cases."""
    operations = _AUDITING * effort
    excesses = np.sort(np.concatenate([evidence.floats.worst.excess for evidence in gathered]))
    bar = excesses[-WORST:].min(initial=np.inf)
    for done, evidence in enumerate(gathered):
        budget = Budget(operations / (len(gathered) - done))
        operations -= budget.left
        worst = max(1, int((evidence.floats.worst.excess >= bar).sum()))
        evidence.audit(worst, math.ceil(_FIRST / len(gathered)), budget)
        operations += budget.left
        if evidence.floats_erred and not evidence.witness:
            evidence.audit_further(
                math.ceil(_FURTHER * effort), Budget(confirming * _FURTHER_SHARE)
            )
        if evidence.witness:
            return
