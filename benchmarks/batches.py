"""Batches of committees through `wvjax.error`, beside a plain `vmap` and parallel numba."""

import jax
import numpy as np
from numpy.testing import assert_allclose

import wvjax
from benchmarks import harness, peers
from benchmarks.harness import Target
from benchmarks.plain_vmap import sign_matrix
from wvjax.voting.kernels.choice import useful_shares

BATCH = {5: 2**19, 10: 2**17, 16: 2**13, 20: 2**11, 24: 2**9, 32: 2**5}
# The least that our speed should be, over the plain `vmap` and over numba.
OPTIMAL = {5: (25, 0.8), 10: (150, 0.8), 16: (150, 0.8), 20: (150, 1), 24: (0, 0.7), 32: (0, 0.6)}
WEIGHTED = {5: (6, None), 10: (20, None), 16: (100, 0.8), 20: (0, 0.5), 24: (0, 0.6), 32: (0, None)}
# The plain `vmap` holds 2ⁿ floats a committee, and gets as much of the batch as fits in this many.
TABLE = 2**23


def committees(batch, n, seed=0):
    return np.random.default_rng(seed).uniform(0.05, 0.95, (batch, n))


def rates(n, weighted, with_plain):
    """Committees a second for each contender, and our compile time."""
    host = committees(BATCH[n], n), committees(BATCH[n], n, seed=1) if weighted else None
    p, weights = jax.device_put(host)
    jitted, compile_time = harness.compiled(wvjax.error, p, weights)
    contenders = {"ours": lambda: jitted(p, weights)}
    # Only a call on concrete arrays can share a batch among the cores.
    if useful_shares(len(p), p, optimal=not weighted) > 1:
        contenders = {"ours": lambda: wvjax.error(p, weights), "jit": contenders["ours"]}
    if with_plain:
        plain, part = sign_matrix(n), jax.tree.map(lambda x: x[: TABLE >> n], (p, weights))
        contenders["plain"] = lambda: plain(*part)
    if weighted:
        contenders["merging"] = lambda: peers.numba_weighted_merging(*host)
    else:
        contenders["merging"] = lambda: peers.numba_merging(host[0])
        if n <= 16:
            contenders["cube"] = lambda: peers.numba_quarter_cube(n)(host[0])
    answers = {name: np.asarray(work()) for name, work in contenders.items()}
    for name, answer in answers.items():
        # The peers know no ties, and from 32 experts on some margin is always within 10⁻¹² of one.
        rtol = 1e-10 if n < 32 else 1e-7
        assert_allclose(answer, answers["ours"][: len(answer)], rtol=rtol, err_msg=name)
    times = harness.interleaved(contenders, rounds=5)
    return {name: len(answers[name]) / times[name] for name in contenders}, compile_time


def compare(n, plain_floor, numba_floor, weighted):
    rate, compile_time = rates(n, weighted, with_plain=plain_floor > 0)
    label = f"{'other' if weighted else 'optimal'} weights, n = {n}"
    numba = max(rate["merging"], rate.get("cube", 0))

    def against(peer, ours, theirs, floor=None):
        detail = f"{ours:.2g} against {theirs:.2g} committees/s"
        return Target(f"{label}: {peer}", ours / theirs, at_least=floor, detail=detail)

    if "plain" in rate:
        yield against("plain vmap", rate["ours"], rate["plain"], plain_floor)
    yield against("numba", rate["ours"], numba, numba_floor)
    if "jit" in rate:
        yield against("numba, when we are inside jit", rate["jit"], numba)
    yield Target(f"{label}: compiling", compile_time, "s", at_most=10)


def growth():
    """Time and memory from 1,000 committees of 20 to ten times as many."""
    sizes = (1000, 10_000)
    batches = {size: jax.device_put(committees(size, 20)) for size in sizes}
    work = {size: lambda p=p: wvjax.error(p) for size, p in batches.items()}
    times = harness.interleaved(work, rounds=3)
    small, large = (
        harness.peak_gigabytes(
            "import numpy, wvjax\n"
            f"wvjax.error(numpy.random.default_rng(0).random(({size}, 20))).block_until_ready()"
        )
        for size in sizes
    )
    yield Target("n = 20, ten times the batch: time", times[10_000] / times[1000], at_most=12)
    yield Target("n = 20, ten times the batch: memory", large / small, at_most=10)
    yield Target("n = 20, 10,000 committees: peak memory", large, "GB", at_most=1)


def main():
    for weighted, floors in ((False, OPTIMAL), (True, WEIGHTED)):
        for n, (plain_floor, numba_floor) in floors.items():
            yield from compare(n, plain_floor, numba_floor, weighted)
    yield from growth()
