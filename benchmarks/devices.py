"""Each kernel, a scan, a search and a sweep on JAX's device, checked and timed beside the CPU.

The device is the last that JAX lists, so `JAX_NUM_CPU_DEVICES=2` tries a second CPU device. Both
precisions are checked against the CPU's float64. Scans, searches and sweeps are always in float64.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import wvjax
from benchmarks import harness
from benchmarks.harness import Target
from benchmarks.plain_vmap import sign_matrix

TOLERANCES = {np.float64: 1e-11, np.float32: 1e-3}
# An accelerator gets this many times the CPU's batch, since it is idle on less.
LARGER = 32
PLAIN_TABLE_BYTES = {"cpu": 2**26, "other": 2**32}


class Kernel(NamedTuple):
    """A function of a batch of committees of n experts, and the batch that a CPU is given."""

    function: Callable
    n: int
    batch: int
    has_plain_peer: bool = False


def weights_for(p):
    """Whole numbers, so that both precisions see the same ties, of which there are many."""
    return jnp.asarray(np.random.default_rng(1).integers(1, 40, p.shape[-1]), p.dtype)


def weighted(p):
    return wvjax.error(p, weights_for(p))


def bracket_middle(p):
    return sum(wvjax.log_error_interval(p)) / 2


KERNELS = {
    "optimal, n = 5": Kernel(wvjax.error, 5, 2**20, True),
    "optimal, n = 10": Kernel(wvjax.error, 10, 2**17, True),
    "optimal, n = 16": Kernel(wvjax.error, 16, 2**12, True),
    "optimal, n = 20": Kernel(wvjax.error, 20, 2**10, True),
    "optimal, n = 28": Kernel(wvjax.error, 28, 2**6),
    "optimal, n = 40": Kernel(wvjax.error, 40, 1),
    "other weights, n = 10": Kernel(weighted, 10, 2**15, True),
    "other weights, n = 16": Kernel(weighted, 16, 2**11, True),
    "other weights, n = 24": Kernel(weighted, 24, 2**7),
    "gap, n = 8": Kernel(lambda p: 1 + wvjax.gap(p), 8, 2**15),
    "gradient, n = 12": Kernel(jax.grad(lambda p: weighted(p).sum()), 12, 2**11),
    "underflow, n = 12": Kernel(lambda p: wvjax.log_error(p * 1e-30), 12, 2**10),
    "majority, n = 51": Kernel(wvjax.log_majority_error, 51, 2**12),
    "majority, n = 1,001": Kernel(wvjax.log_majority_error, 1001, 2**6),
    "identical majority": Kernel(lambda p: wvjax.log_majority_error(p, 10**6), 1, 2**12),
    "bracket, n = 10,000": Kernel(bracket_middle, 10_000, 1),
    "records, n = 5, m = 20": Kernel(lambda p: wvjax.empirical_error(p, 20, "bayes"), 5, 2**7),
    "records on a lattice, n = 50": Kernel(
        lambda p: wvjax.empirical_error(p, 20, "low_confidence"), 50, 2**5
    ),
}


class Run(NamedTuple):
    values: np.ndarray
    rate: float
    compiling: float


def run(function, p, device):
    placed = jax.device_put(p, device)
    executable, compiling = harness.compiled(function, placed)
    values = executable(placed)
    assert values.devices() == {device}
    assert values.dtype == p.dtype
    seconds = min(harness.seconds(lambda: executable(placed)) for _ in range(3))
    return Run(np.asarray(values), len(p) / seconds, compiling)


def plain_rate(kernel, p, device):
    room = PLAIN_TABLE_BYTES.get(device.platform, PLAIN_TABLE_BYTES["other"])
    with jax.default_device(device):
        p = jnp.asarray(p[: room // (p.itemsize * 2**kernel.n)])
        weights = jnp.broadcast_to(weights_for(p), p.shape) if kernel.function is weighted else None
        peer = sign_matrix(kernel.n, p.dtype)
        return len(p) / min(harness.seconds(lambda: peer(p, weights)) for _ in range(4))


def compared(name, kernel, device):
    # A batch of one is there to time a single committee.
    larger = 1 if device.platform == "cpu" or kernel.batch == 1 else LARGER
    # Drawn in float32, so that both precisions get the same committees.
    drawn = np.random.default_rng(0).uniform(0.52, 0.9, (kernel.batch * larger, kernel.n))
    drawn = drawn.astype(np.float32)
    on_cpu = run(kernel.function, drawn[: kernel.batch].astype(float), jax.devices("cpu")[0])
    for dtype, tolerance in TOLERANCES.items():
        p = drawn.astype(dtype)
        found = run(kernel.function, p, device)
        # Row by row, since a gradient may have entries that cancel to 0.
        truth, values = (
            x.values[: kernel.batch].reshape(kernel.batch, -1) for x in (on_cpu, found)
        )
        difference = (abs(values - truth).max(axis=1) / abs(truth).max(axis=1)).max()
        detail = f"{found.rate:.2g}/s, {found.rate / on_cpu.rate:.3g}× the CPU's float64"
        if kernel.has_plain_peer:
            detail += f", {found.rate / plain_rate(kernel, p, device):.3g}× plain vmap"
        detail += f", compiled in {found.compiling:.1f} s"
        label = f"{name}, {np.dtype(dtype)}"
        yield Target(label, difference, "off", at_most=tolerance, detail=detail)


def scan():
    @wvjax.claim(p=wvjax.Committee(12), points=2**20, attacks=0)
    def theorem_1(p):
        return wvjax.error(p), wvjax.bounds.theorem_1_upper(p)

    @wvjax.claim(p=wvjax.Committee(3))
    def half_of_it(p):
        return wvjax.error(p), wvjax.bounds.theorem_1_upper(p) / 3

    true, false = (wvjax.verify(claim, progress=False) for claim in (theorem_1, half_of_it))
    assert (true.verdict, false.verdict) == ("holds", "refuted")
    return [true.points]


def search():
    def loss(p):
        return wvjax.error(p) * wvjax.potential(p)

    return [wvjax.search(loss, {"p": wvjax.Committee(4, 0.5, 0.99)}, progress=False).value]


def sweep():
    axes = {"p": wvjax.RandomCommittees(2**25, 10)}
    found = wvjax.sweep("error", axes, reduce=["min", "max", "mean"], progress=False)
    return [float(found[f"error_{name}"]) for name in ("min", "max", "mean")]


# A climb's last steps depend on rounding.
JOBS = {scan: 0, search: 1e-7, sweep: 1e-11}


def report_job(name):
    """In a process of its own, since a job chooses its devices and this should time it cold."""
    jax.config.update("jax_default_device", jax.devices()[-1])
    start = time.perf_counter()
    print(json.dumps([globals()[name](), time.perf_counter() - start]))


def job_in_a_process(job, **variables):
    program = f"from benchmarks.devices import report_job; report_job({job.__name__!r})"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables)
    values, seconds = json.loads(printed)
    return np.array(values), seconds


def main():
    # The jobs come first: once this process has used a GPU, it holds most of its memory.
    for job, tolerance in JOBS.items():
        truth, on_cpu = job_in_a_process(job, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="1")
        values, seconds = job_in_a_process(job)
        detail = f"{seconds:.1f} s with compiling, {on_cpu / seconds:.3g}× the CPU"
        difference = abs(values / truth - 1).max()
        yield Target(job.__name__, difference, "off", at_most=tolerance, detail=detail)
    device = jax.devices()[-1]
    print(f"{device.device_kind} ({device}), {os.cpu_count()} CPU cores, JAX {jax.__version__}")
    for name, kernel in KERNELS.items():
        yield from compared(name, kernel, device)
