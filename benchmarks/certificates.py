"""The time to certify the gap, and the catalogue's claims. Compiling is included."""

import time

from benchmarks.harness import Target
from wvjax.checking.certifying import certifiable_claims, certify
from wvjax.conjecture.gap_certifier import certify_gap


def timed(name, ceiling, prove, *arguments, **options):
    start = time.perf_counter()
    result = prove(*arguments, seconds=ceiling, progress=False, **options)
    seconds = time.perf_counter() - start if result.verdict == "certified" else float("inf")
    return Target(name, seconds, "s", at_most=ceiling, detail=f"{result.boxes:,} boxes")


def main():
    for n, tol, ceiling in [(8, 1e-6, 30), (5, 1e-9, 60), (10, 1e-6, 600), (12, 1e-6, 600)]:
        yield timed(f"gap, n = {n}, tol {tol:g}", ceiling, certify_gap, n, tol=tol)
    for claim in certifiable_claims():
        yield timed(claim.name, 60, certify, claim)
