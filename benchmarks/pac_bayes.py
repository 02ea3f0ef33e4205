"""Optimising a certificate, and gathering its statistics, beside NumPy and scipy."""

import jax
import numpy as np

from benchmarks import pac_bayes_baseline
from benchmarks.harness import Target, interleaved, peak_gigabytes, seconds
from wvjax import pacbayes


def ensemble(voters, examples):
    """Voters of unequal skill who find the same examples hard, each with 37% held out."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 10, examples, np.int8)
    hardness = random.beta(0.4, 4, examples)
    predictions, mask = np.empty((voters, examples), np.int8), np.empty((voters, examples), bool)
    for i, weakness in enumerate(random.uniform(0.8, 1.2, voters)):
        predictions[i] = (labels + (random.random(examples) < weakness * hardness)) % 10
        mask[i] = random.random(examples) < 0.37
    return predictions, labels, mask


def optimisation():
    stats = pacbayes.statistics(*ensemble(100, 10_000))
    jax.config.update("jax_enable_compilation_cache", False)
    cold = seconds(lambda: pacbayes.optimize(stats, "ccpbb").bound)
    contenders = {
        "wvjax": lambda: pacbayes.optimize(stats, "ccpbb").bound,
        "scipy": lambda: pac_bayes_baseline.minimum(stats),
    }
    times = interleaved(contenders, rounds=100)
    detail = ", ".join(f"{name} {1e3 * time:.2f} ms" for name, time in times.items())
    yield Target("CCPBB, 100 voters: first call", cold, "s", at_most=10)
    yield Target("against scipy", times["scipy"] / times["wvjax"], at_least=1, detail=detail)
    excess = contenders["wvjax"]() - contenders["scipy"]()
    yield Target("its bound less scipy's", excess, "", at_most=1e-6)


def counting():
    predictions, labels, mask = ensemble(1000, 100_000)
    # The baseline is handed its factors ready made, in the narrowest type that counts exactly.
    held, wrong = mask.astype(np.float32), (mask & (predictions != labels)).astype(np.float32)
    contenders = {
        "wvjax": lambda: pacbayes.statistics(predictions, labels, mask),
        "products": lambda: (held @ held.T, wrong @ wrong.T, wrong @ held.T),
    }
    times = interleaved(contenders, rounds=2)
    detail = ", ".join(f"{name} {time:.2f} s" for name, time in times.items())
    ratio = times["products"] / times["wvjax"]
    yield Target(
        "statistics, 1,000 × 10⁵: against three products", ratio, at_least=0.7, detail=detail
    )
    program = "from benchmarks.pac_bayes import *; pacbayes.statistics(*ensemble(1000, 100_000))"
    yield Target("its peak memory, input included", peak_gigabytes(program), "GB", at_most=2)


def main():
    return [*optimisation(), *counting()]
