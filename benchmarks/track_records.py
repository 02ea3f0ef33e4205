"""Figure 2's exact curves beside a NumPy simulation, and the largest sizes that are promised."""

import time

import numpy as np

import wvjax
from benchmarks.harness import Target, peak_gigabytes, seconds

RULES = ("low_confidence", "high_confidence", "bayes")
LENGTHS = np.arange(1, 101)
EXPERTS, TRIALS = 5, 100_000
# Five digits: each point within a relative 1e-5, at 95% confidence.
RELATIVE_ACCURACY, DEVIATIONS = 1e-5, 1.96

LARGEST = {
    "n = 5, m = 200, lopsided": "wvjax.prior_error([2] * 5, 1, 200, 'bayes')",
    "n = 10, m = 20": "wvjax.prior_error([1] * 10, 1, 20, 'bayes')",
    "n = 10, m = 12, lopsided": "wvjax.prior_error([2] * 10, 1, 12, 'bayes')",
    "n = 1,000, m = 100, lattice": "wvjax.empirical_error([0.6] * 1000, 100, 'low_confidence')",
    "bracket, n = 100, m = 10⁴": "wvjax.log_prior_error_interval([1] * 100, 1, 10**4, 'bayes')[0]",
}


def exact_curves():
    return np.array([wvjax.prior_error([1] * EXPERTS, 1, LENGTHS[:, None], rule) for rule in RULES])


def simulated_curves(generator):
    """One set of competences serves every m and rule, and each record grows by one trial."""
    p = generator.random((EXPERTS, TRIALS))
    k = np.zeros(p.shape, np.intp)
    votes = np.where(generator.random(p.shape) < p, 1.0, -1.0)
    curves = np.empty((len(RULES), len(LENGTHS)))
    for column, m in enumerate(LENGTHS):
        k += generator.random(p.shape) < p
        right = np.arange(m + 1.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            tables = (
                right - m / 2,
                np.log(right / right[::-1]),
                np.log((right + 1) / (right[::-1] + 1)),
            )
            for row, table in enumerate(tables):
                margin = np.einsum("ij,ij->j", table.take(k), votes)
                # ∞ − ∞ is NaN, which neither wins nor ties.
                wins, ties = (
                    np.count_nonzero(margin > 1e-11),
                    np.count_nonzero(abs(margin) <= 1e-11),
                )
                curves[row, column] = 1 - (wins + ties / 2) / TRIALS
    return curves


def main():
    start = time.perf_counter()
    exact = exact_curves()
    cold = time.perf_counter() - start
    warm = seconds(exact_curves)
    start = time.perf_counter()
    simulated = simulated_curves(np.random.default_rng(0))
    simulating = time.perf_counter() - start

    deviations = np.abs(simulated - exact) / np.sqrt(exact * (1 - exact) / TRIALS)
    needed = (DEVIATIONS**2 * (1 - exact) / exact / RELATIVE_ACCURACY**2).max()
    to_match = simulating * needed / TRIALS
    yield Target("Figure 2, exact, with compilation", cold, "s")
    yield Target("Figure 2, exact, compiled", warm, "s")
    yield Target("Figure 2, NumPy, 10⁵ trials", simulating, "s")
    yield Target("largest disagreement", deviations.max(), "σ", at_most=4.5)
    yield Target("NumPy, to five digits", to_match / 86_400, "days", detail=f"{needed:.1e} trials")
    yield Target("exact against five digits", to_match / cold, at_least=1000)
    for name, call in LARGEST.items():
        start = time.perf_counter()
        peak = peak_gigabytes(f"import wvjax; float({call})")
        detail = f"{time.perf_counter() - start:.1f} s in a new process"
        yield Target(name, peak, "GB", at_most=4, detail=detail)
