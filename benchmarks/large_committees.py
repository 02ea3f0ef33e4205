"""One committee at a time: exact errors at n = 40, brackets, and majorities of unequal experts."""

import math

import numpy as np
from dp_accounting.pld import privacy_loss_distribution
from fast_poibin import PoiBin
from numpy.testing import assert_allclose
from scipy.stats import poisson_binom

import wvjax
from benchmarks import harness, peers
from benchmarks.harness import Target


def committee(n):
    """Competences whose error stays above 10⁻⁸, since the peers lose it below about 10⁻¹⁵."""
    return 0.5 + np.random.default_rng(n).uniform(0, min(0.4, 3 / math.sqrt(n)), n)


def ratio(name, times, peer, floor=None):
    detail = f"{1e3 * times['ours']:.3g} against {1e3 * times[peer]:.3g} ms"
    return Target(f"{name}: {peer}", times[peer] / times["ours"], at_least=floor, detail=detail)


def exact():
    p = committee(40)
    log_odds = np.log(p / (1 - p))
    ours, compile_time = harness.compiled(wvjax.error, p)
    contenders = {
        "ours": lambda: ours(p),
        "NumPy": lambda: peers.numpy_meet_in_the_middle(p, log_odds),
        "numba": lambda: peers.numba_merging(p[None]),
    }
    for work in contenders.values():
        assert_allclose(work(), ours(p), rtol=1e-11)
    times = harness.interleaved(contenders, rounds=5)
    yield ratio("n = 40", times, "NumPy", 2.5)
    yield ratio("n = 40", times, "numba", 0.9)
    yield Target("n = 40: compiling", compile_time, "s", at_most=10)


def exact_with_other_weights():
    p, weights = committee(40), np.random.default_rng(0).random(40)
    ours, compile_time = harness.compiled(wvjax.error, p, weights)
    contenders = {
        "ours": lambda: ours(p, weights),
        "numba": lambda: peers.numba_weighted_merging(p[None], weights[None]),
    }
    assert_allclose(contenders["numba"](), ours(p, weights), rtol=1e-9)
    yield ratio("n = 40, other weights", harness.interleaved(contenders, rounds=5), "numba")
    yield Target("n = 40, other weights: compiling", compile_time, "s", at_most=10)


def accountant(p, grid):
    """The error is ½(1 − δ(0)) for composed randomised responses, here composed as a tree."""

    def log_error(pessimistic):
        laws = [
            privacy_loss_distribution.from_randomized_response(
                2 * (1 - x), 2, pessimistic, value_discretization_interval=grid
            )
            for x in p
        ]
        while len(laws) > 1:
            pairs = zip(laws[::2], laws[1::2], strict=False)
            laws = [a.compose(b) for a, b in pairs] + laws[len(laws) // 2 * 2 :]
        return math.log((1 - laws[0].get_delta_for_epsilon(0)) / 2)

    return log_error(True), log_error(False)


def bracket(n, floor):
    p = committee(n)
    ours, compile_time = harness.compiled(wvjax.log_error_interval, p)
    found = {}
    contenders = {
        "ours": lambda: ours(p),
        "dp-accounting": lambda: found.update(theirs=accountant(p, 1e-3)),
    }
    lower, upper = map(float, ours(p))
    times = harness.interleaved(contenders, rounds=5 if n < 1000 else 2)
    low, high = found["theirs"]
    assert low <= lower <= upper <= high
    yield ratio(f"bracket, n = {n:,}", times, "dp-accounting", floor)
    detail = f"{upper - lower:.2g} against {high - low:.2g}"
    narrower = (high - low) / (upper - lower)
    yield Target(f"bracket, n = {n:,}: narrower by", narrower, at_least=100, detail=detail)
    yield Target(f"bracket, n = {n:,}: compiling", compile_time, "s", at_most=10)


def majority(n, scipy_floor, poibin_floor):
    p = committee(n)
    ours, compile_time = harness.compiled(wvjax.log_majority_error, p)
    contenders = {
        "ours": lambda: ours(p),
        "scipy": lambda: np.log(poisson_binom.cdf(n // 2, p)),
        "fast-poibin": lambda: np.log(PoiBin(p).pmf[: n // 2 + 1].sum()),
    }
    for work in contenders.values():
        assert_allclose(work(), ours(p), rtol=1e-8)
    times = harness.interleaved(contenders)
    yield ratio(f"majority, n = {n:,}", times, "scipy", scipy_floor)
    yield ratio(f"majority, n = {n:,}", times, "fast-poibin", poibin_floor)
    yield Target(f"majority, n = {n:,}: compiling", compile_time, "s", at_most=10)


def main():
    yield from exact()
    yield from exact_with_other_weights()
    yield from bracket(100, 20)
    yield from bracket(10_000, 100)
    yield from majority(1001, 2, None)
    yield from majority(10_001, 15, 1)
