"""Batches of small committees, through `wvjax.error` under `jit`, beside `vmap` and numba."""

import jax
import numpy as np
from numpy.testing import assert_allclose

import wvjax
from benchmarks import harness, peers
from benchmarks.harness import Target

BATCH = {5: 2**19, 10: 2**17, 16: 2**12, 20: 2**10}
# Floors on our speed over the plain `vmap`, and over numba.
OPTIMAL = {5: (25, 0.8), 10: (150, 0.8), 16: (150, 0.25), 20: (150, 0.25)}
WEIGHTED = {5: 6, 10: 20, 16: 100}
# The plain `vmap` holds 2ⁿ floats a committee. It gets as much of the batch as fits in this many,
# and is timed again on a batch so small that its table stays in cache.
TABLE, CACHED_TABLE = 2**23, 2**18


def committees(batch, n, seed=0):
    return np.random.default_rng(seed).uniform(0.05, 0.95, (batch, n))


def rates(n, weighted):
    """Committees a second for each contender, and our compile time."""
    host = committees(BATCH[n], n)
    p = jax.device_put(host)
    weights = jax.device_put(committees(BATCH[n], n, seed=1)) if weighted else None
    ours, compile_time = harness.compiled(wvjax.error, p, weights)
    plain = peers.sign_matrix(n)

    def plain_within(entries):
        part = jax.tree.map(lambda x: x[: max(1, entries >> n)], (p, weights))
        return lambda: plain(*part)

    contenders = {
        "ours": lambda: ours(p, weights),
        "plain": plain_within(TABLE),
        "cached": plain_within(CACHED_TABLE),
    }
    if not weighted:
        contenders["merging"] = lambda: peers.numba_merging(host)
        if n <= 16:
            contenders["cube"] = lambda: peers.numba_quarter_cube(n)(host)
    answers = {name: np.asarray(work()) for name, work in contenders.items()}
    for name, answer in answers.items():
        assert_allclose(answer, answers["ours"][: len(answer)], rtol=1e-10, err_msg=name)
    times = harness.interleaved(contenders, rounds=5)
    return {name: len(answers[name]) / times[name] for name in contenders}, compile_time


def compare(label, n, plain_floor, numba_floor=None):
    rate, compile_time = rates(n, weighted=numba_floor is None)

    def against(peer, theirs, floor=None):
        detail = f"{rate['ours']:.2g} against {theirs:.2g} committees/s"
        return Target(
            f"{label}, n = {n}: {peer}", rate["ours"] / theirs, at_least=floor, detail=detail
        )

    yield against("plain vmap", rate["plain"], plain_floor)
    yield against("plain vmap, table in cache", rate["cached"])
    if numba_floor is not None:
        yield against("numba", max(rate["merging"], rate.get("cube", 0)), numba_floor)
    yield Target(f"{label}, n = {n}: compiling", compile_time, "s", at_most=10)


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
    for n, floors in OPTIMAL.items():
        yield from compare("optimal weights", n, *floors)
    for n, floor in WEIGHTED.items():
        yield from compare("other weights", n, floor)
    yield from growth()
