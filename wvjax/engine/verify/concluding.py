"""From the evidence about each case of a claim to its verdict, and what qualifies that."""

import collections

import numpy as np

from wvjax.engine.claims.definition import Claim
from wvjax.engine.verdicts import describe
from wvjax.engine.verify.evidence import Evidence
from wvjax.engine.verify.results import Places, Result, Tightest

# Points are very few if they are this share of those drawn, or ten times that and under 100.
_SMALL_SHARE, _SMALL_COUNT = 0.01, 100


def conclude(claim: Claim, gathered: list[Evidence]) -> Result:
    points = sum(evidence.points for evidence in gathered)
    unexamined = sum(evidence.unexamined for evidence in gathered)
    if witness := next((e.witness for e in gathered if e.witness), None):
        counted = max(points, 1)
        return Result(
            claim.name, "refuted", claim.expect, counted, witness.point, witness, unexamined, ""
        )
    places = Places.among([evidence.balls.places for evidence in gathered])
    has_reals = any(evidence.case.real_columns.any() for evidence in gathered)
    tightest, equal_at = places.most_telling() if has_reals else (places.tightest, None)
    remarks = () if (doubt := _doubt(gathered, points)) else _remarks(gathered, places.excess)
    return Result(
        claim.name,
        "undecided" if doubt else "holds",
        claim.expect,
        points,
        None,
        tightest or _tightest_in_floats(gathered),
        unexamined,
        doubt or "; ".join(remarks),
        remarks=remarks,
        excess=places.excess,
        equal_at=equal_at,
    )


def _tightest_in_floats(gathered: list[Evidence]) -> Tightest | None:
    worst = max(gathered, key=lambda evidence: evidence.floats.worst.excess.max(initial=-np.inf))
    return worst.tightest_in_floats()


def _doubt(gathered: list[Evidence], points: int) -> str:
    """Why the claim cannot be said to hold, if it cannot."""
    doubts = [e.balls.disagreement for e in gathered] + [e.balls.doubt for e in gathered]
    if doubt := next(filter(None, doubts), ""):
        return doubt
    for evidence in gathered:
        if (row := evidence.unjudged_nan()) is not None:
            place = describe(evidence.case.point(row), exactly=True)
            return (
                f"a side is NaN at {place}, and at more points than balls could judge; "
                "raise the effort, or write it so that floats give a number"
            )
    parts = {part for evidence in gathered for part in evidence.parts}
    met = {e.parts[i] for e in gathered for i in np.flatnonzero(e.floats.met)}
    if not points:
        return "no point met the hypotheses"
    if parts - met:
        return f"no point met the hypothesis of part {min(parts - met)!r}"
    return ""


def _remarks(gathered: list[Evidence], excess: Tightest | None) -> tuple[str, ...]:
    remarks = list(dict.fromkeys(e.balls.remark for e in gathered if e.balls.remark))
    if empty := [e.case for e in gathered if not (e.points or e.unexamined)]:
        remarks.append(
            f"no point met the hypotheses in {len(empty)} of {len(gathered)} shapes, "
            f"such as {describe(empty[0].shape())}"
        )
    if few := _few_points(gathered):
        remarks.append(few)
    if excess:
        remarks.append(
            f"lhs exceeds rhs by a relative {excess.excess:.2g} at "
            f"{describe(excess.point, exactly=True)}, which is within rtol"
        )
    unexamined = sum(evidence.unexamined for evidence in gathered)
    horizons = [e.case.point(e.balls.horizon) for e in gathered if e.balls.horizon is not None]
    if horizons:
        left = (
            f"; {unexamined:,} points that floats do not pass are not counted" if unexamined else ""
        )
        remarks.append(f"balls cannot judge points as far out as {describe(horizons[0])}{left}")
    elif unexamined:
        remarks.append(
            f"{unexamined:,} points that fail in floats were not examined, and are not counted; "
            "all that were examined failed by rounding alone"
        )
    return tuple(remarks)


def _few_points(gathered: list[Evidence]) -> str:
    """A warning if a hypothesis left very few points. A domain that was listed in full has none."""
    drawn: collections.Counter[str] = collections.Counter()
    met = drawn.copy()
    for evidence in gathered:
        # A shape in which no point counts has a remark of its own.
        if not evidence.is_listed and (evidence.points or evidence.unexamined):
            drawn.update(dict.fromkeys(evidence.parts, evidence.floats.scanned))
            met.update(dict(zip(evidence.parts, evidence.floats.times_met.tolist(), strict=True)))
    for part in sorted(drawn, key=lambda part: met[part] / drawn[part]):
        share = met[part] / drawn[part]
        if share < _SMALL_SHARE or (met[part] < _SMALL_COUNT and share < 10 * _SMALL_SHARE):
            what = f"the hypothesis of part {part!r}" if part else "the hypotheses"
            return (
                f"very few points met {what}: only {met[part]:,} of {drawn[part]:,}; put the "
                "condition in the domain if you can, as Simplex and ordered=True do"
            )
    return ""
