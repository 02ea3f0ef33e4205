"""Prove one claim: verify it, read it, find a certificate, and let the checker replay that."""

import dataclasses
import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax

from wvjax.engine.balls.interpreter import precision
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.claims.exact_form import ASSUMED
from wvjax.engine.jaxprs.walk import UndecidableError
from wvjax.engine.prove import points
from wvjax.engine.prove.checker import balls, certificate, display
from wvjax.engine.prove.checker.algebra import RefusedError
from wvjax.engine.prove.checker.certificate import Theorem
from wvjax.engine.prove.reading.constants import complaint
from wvjax.engine.prove.reading.goals import Reading, read_claim, require_closed_form
from wvjax.engine.prove.reading.hints import Hint, read_hints
from wvjax.engine.prove.results import Proof
from wvjax.engine.prove.search.attempts import Failure, find_proof
from wvjax.engine.verdicts import describe
from wvjax.engine.verify.verification import verify_claims
from wvjax.text import visible

_FIRST_POINTS = 2**11
_TRY_CERTIFY = "`certify` may prove it to a tolerance"
_DERIVATIVE = (
    "a derivative here is the formula that JAX gives: at a kink, at an excluded point or under a "
    "custom rule it need not be the true one, so no convexity or monotonicity is inferred"
)


class Scope(NamedTuple):
    """For a claim of the catalogue: wider ranges to prove it on, and parts to leave to `verify`."""

    ranges: Mapping[str, Real] = {}
    left_out: tuple[str, ...] = ()


def prove_claim(claim: Claim, scope: Scope, *, hints: Any, seconds: float) -> Proof:
    started = time.monotonic()
    result = Proof(claim.name, "undecided", "proved" if claim.expect == "holds" else "refuted")
    try:
        names = require_closed_form(claim)
    except UndecidableError as obstacle:
        return _undecided(result, f"{obstacle}; it was not verified")
    with jax.enable_x64(True):
        suggested = read_hints(hints, names)
        # Where floats overflow, a whole scan spends longer in balls than the proof will take.
        brief = dataclasses.replace(claim, points=min(claim.points, _FIRST_POINTS))
        result = _verified(result, brief)
        # Verifying counts against the limit, but never leaves the search without a moment.
        left = max(seconds - (time.monotonic() - started), min(seconds / 2, 2))
        result = _read_and_search(result, claim, scope, suggested, left)
    has_time = time.monotonic() - started < seconds
    if result.verdict == "undecided" and brief.points < claim.points and has_time:
        return _verified(result, claim)
    return result


def _verified(result: Proof, claim: Claim) -> Proof:
    verified = verify_claims([claim], seed=0, effort=1, progress=False)[0]
    if verified.verdict != "refuted":
        return result
    return dataclasses.replace(result, verdict="refuted", witness=verified.witness, reason="")


def _read_and_search(
    result: Proof, claim: Claim, scope: Scope, hints: Sequence[Hint], seconds: float
) -> Proof:
    try:
        widened = dataclasses.replace(claim, domains={**claim.domains, **scope.ranges})
        readings = [r for r in read_claim(widened) if r.part not in scope.left_out]
    except UndecidableError as obstacle:
        return result if result.verdict == "refuted" else _undecided(result, str(obstacle))
    result = _stated(result, readings, scope)
    if result.verdict == "refuted":
        return result
    # The first lock keeps `verify` in another thread from changing flint's precision.
    with precision(balls.BITS), balls.working_precision():
        return _search(result, readings, hints, time.monotonic() + seconds)


def _stated(result: Proof, readings: Sequence[Reading], scope: Scope) -> Proof:
    text, latex = (
        [display.statement(reading.goal, [], style) for reading in readings]
        for style in (display.TEXT, display.LATEX)
    )
    notes = [_DERIVATIVE] if any(reading.has_derivative for reading in readings) else []
    return dataclasses.replace(
        result,
        statement="\n".join(text),
        latex=display.gathered(latex),
        left_out=scope.left_out,
        notes=tuple(notes),
        assumed=ASSUMED,
    )


def _search(
    result: Proof, readings: Sequence[Reading], hints: Sequence[Hint], deadline: float
) -> Proof:
    entries: list[Any] = []
    for reading in readings:
        goal = reading.goal
        proof = find_proof(goal, hints, deadline)
        if isinstance(proof, Failure):
            return _failed(result, reading, proof)
        variables = [variable._asdict() for variable in goal.variables]
        entries.append(goal._asdict() | {"variables": variables, "proof": proof})
    name = visible(result.name)[:200]
    try:
        _, theorems = certificate.check(_as_text(name, entries).encode())
    except RefusedError as problem:
        return _undecided(result, f"the checker rejects what was found: {problem}")
    if doubt := _doubt(readings, theorems):
        return _undecided(result, doubt)
    for entry, theorem in zip(entries, theorems, strict=True):
        steps = entry["proof"]["steps"]
        entry["proof"]["steps"] = {key: steps[key] for key in sorted(theorem.steps)}
    return dataclasses.replace(
        result,
        verdict="proved",
        statement="\n".join(theorem.statement for theorem in theorems),
        latex=display.gathered([theorem.latex for theorem in theorems]),
        excluded=tuple(dict.fromkeys(piece for theorem in theorems for piece in theorem.excluded)),
        steps=sum(len(theorem.steps) for theorem in theorems),
        certificate=_as_text(name, entries),
    )


def _as_text(name: str, entries: list[Any]) -> str:
    heading = {"format": certificate.FORMAT, "version": certificate.VERSION, "name": name}
    return json.dumps(heading | {"goals": entries}, separators=(",", ":")) + "\n"


def _doubt(readings: Sequence[Reading], theorems: Sequence[Theorem]) -> str:
    """Why a statement that is proved might still not be what the user meant."""
    pairs = list(zip(readings, theorems, strict=True))
    met = {reading.part for reading, theorem in pairs if not theorem.is_vacuous}
    for reading, theorem in pairs:
        if reading.part not in met:
            return f"no point meets the hypothesis of part {reading.part!r}"
        for piece in theorem.excluded.values():
            if (row := points.violation_in_floats(reading.goal, piece)) is not None:
                where = describe(reading.case.point(row), exactly=True)
                return (
                    f"at {where} a side divides by zero, and the values that floats give break it"
                )
    return ""


def _failed(result: Proof, reading: Reading, failure: Failure) -> Proof:
    part = f"in {reading.goal.label!r}, " if reading.goal.label else ""
    for point in failure.accused:
        if (row := points.counterexample(reading.goal, point)) is not None:
            reason = f"{part}the violation was proved in balls, though verify did not report it"
            witness = reading.case.point(row)
            return dataclasses.replace(result, verdict="refuted", witness=witness, reason=reason)
    if failure.rounded is not None:
        return _undecided(result, f"{part}{complaint(failure.rounded)}")
    return _undecided(result, f"{part}{failure.reason}")


def _undecided(result: Proof, reason: str) -> Proof:
    return dataclasses.replace(result, reason=f"{reason}. {_TRY_CERTIFY}")
