"""The gap's proof for every n; and its search, beside differential evolution in the same time."""

import time
from pathlib import Path

import jax
import numpy as np
from scipy.optimize import differential_evolution

import wvjax
from benchmarks.harness import Target, peak_gigabytes
from wvjax.conjecture.gap_search import search_gap


def evolved(n, ties, seconds):
    """The best gap of vectorised runs on our own compiled kernel, restarted until time is up."""
    losses = jax.jit(lambda p: -wvjax.gap(p.T, ties=ties, tie_tolerance=0))
    losses(np.full((n, 15 * n), 0.5))  # Compiling is not charged to it, though it is to us.
    end, best, rng = time.perf_counter() + seconds, 0.0, np.random.default_rng(0)
    while time.perf_counter() < end:
        result = differential_evolution(
            lambda p: np.asarray(losses(p)),
            [(0.5, 1)] * n,
            vectorized=True,
            updating="deferred",
            tol=1e-9,
            maxiter=10**6,
            polish=False,
            rng=rng,
            callback=lambda intermediate_result: time.perf_counter() > end,
        )
        best = max(best, -result.fun)
    return best


def compare(n, ties):
    label, supremum, within = ("1/16", 1 / 16, 1e-6) if ties == "split" else ("1/8", 1 / 8, 1e-3)
    start = time.perf_counter()
    found = search_gap(n, ties=ties, progress=False)
    seconds = time.perf_counter() - start
    name = f"n = {n}, ties {ties}"
    yield Target(f"{name}: time", seconds, "s", at_most=60)
    yield Target(f"{name}: short of {label}", supremum - found.value, "", at_most=within)
    yield Target(f"{name}: differential evolution", supremum - evolved(n, ties, seconds), "")


def proof():
    """Each runs in a fresh process, imports included."""
    certificate = Path(__file__).parents[1] / "proofs" / "gap.json"
    for name, call, limit in [
        ("find and replay the proof", "prove_gap()", 60),
        ("replay the proof", f"check_gap_proof(open({str(certificate)!r}, 'rb').read())", 30),
    ]:
        start = time.perf_counter()
        memory = peak_gigabytes(
            f"from wvjax.conjecture import gap_proof; assert gap_proof.{call}.verdict == 'proved'"
        )
        yield Target(f"{name}: time", time.perf_counter() - start, "s", at_most=limit)
        yield Target(f"{name}: memory", memory, "GB", at_most=1)


def main():
    yield from proof()
    for n, ties in [(3, "split"), (12, "split"), (8, "error")]:
        yield from compare(n, ties)
