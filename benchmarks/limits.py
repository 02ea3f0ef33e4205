"""Widths, time and memory at the largest sizes, and how they grow on the way there."""

import numpy as np

import wvjax
from benchmarks import harness
from benchmarks.harness import Target

SIZES = (10**4, 10**6)


def committee(n):
    rng = np.random.default_rng(n)
    return rng.uniform(0.5, 0.9, n), rng.random(n)


def growth(name, function, widest=None):
    """From 10⁴ to 10⁶ experts the work grows a hundredfold."""
    inputs = {n: committee(n) for n in SIZES}
    programs = {n: harness.compiled(function, *inputs[n])[0] for n in SIZES}
    work = {n: lambda n=n: programs[n](*inputs[n]) for n in SIZES}
    small, large = harness.interleaved(work, rounds=3).values()
    detail = f"{1e3 * small:.3g} to {1e3 * large:.3g} ms"
    yield Target(f"{name}, 10⁴ to 10⁶: time", large / small, at_most=120, detail=detail)
    small, large = (programs[n].memory_analysis().temp_size_in_bytes / 1e6 for n in SIZES)
    detail = f"{small:.3g} to {large:.3g} MB"
    yield Target(f"{name}, 10⁴ to 10⁶: memory", large / small, at_most=120, detail=detail)
    for n, limit in zip(SIZES, widest or (), strict=False):
        lower, upper = work[n]()
        yield Target(f"{name}, n = {n:,}: width", float(upper - lower), "", at_most=limit)


def main():
    yield from growth("optimal bracket", lambda p, _: wvjax.log_error_interval(p), (1e-4, 1e-2))
    yield from growth("weighted bracket", wvjax.log_error_interval, (2e-3, 1e-2))
    yield from growth("majority", lambda p, _: wvjax.log_majority_error(p))
    peak = harness.peak_gigabytes(
        "import numpy, wvjax\n"
        "p, w = 1e-40 * numpy.random.default_rng(0).random(48), -numpy.arange(1.0, 49)\n"
        "lower, upper = wvjax.log_error_interval(p, w)\n"
        "assert lower <= wvjax.log_error(p, w) <= upper < min(lower + 1e-9, -800)"
    )
    yield Target("n = 48, an error that underflows: peak memory", peak, "GB", at_most=4)
