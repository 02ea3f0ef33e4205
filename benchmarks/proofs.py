"""The time to prove each inequality with no hint, verifying included, and a score on new ones."""

import time

from benchmarks.harness import Target
from benchmarks.inequalities import TARGETS
from benchmarks.textbook import TEXTBOOK
from wvjax.checking.proving import prove
from wvjax.engine.prove.checker.certificate import check


def timed(claim, seconds):
    start = time.perf_counter()
    proof = prove(claim, seconds=seconds, progress=False)
    return proof, time.perf_counter() - start


def main():
    certificates = []
    for name, claim in TARGETS.items():
        ceiling = 5 if len(claim.domains) == 1 else 30
        proof, seconds = timed(claim, ceiling)
        detail = f"{proof.steps} steps" if proof else proof.reason[:80]
        yield Target(name, seconds if proof else float("inf"), "s", at_most=ceiling, detail=detail)
        certificates += [proof.certificate.encode()] if proof else []
    start = time.perf_counter()
    for certificate in certificates:
        check(certificate)
    yield Target("replaying them all", time.perf_counter() - start, "s")
    yield Target("the largest certificate", max(map(len, certificates)) / 1000, "kB")
    missed = [name for name, claim in TEXTBOOK.items() if not timed(claim, 10)[0]]
    score, detail = len(TEXTBOOK) - len(missed), f"not in 10 s: {', '.join(missed) or 'none'}"
    yield Target("textbook inequalities", score, f"of {len(TEXTBOOK)}", detail=detail)
