"""What a sweep costs beyond its kernel, whether it uses every core, and how its memory grows."""

import itertools
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import wvjax
from benchmarks import harness
from benchmarks.harness import Target
from wvjax.machine import cores
from wvjax.sweeps.core.running import Sweep
from wvjax.sweeps.families import RandomCommittees
from wvjax.sweeps.interface import plan

N, ROWS, COLUMNS = 10, 2048, 4096
POINTS = ROWS * COLUMNS
# The bare kernel gets its committees ready made, in the batches that suit it best.
BATCHES = (2**16, 2**19)
GRIDS = {
    "spread": {"low": np.linspace(0.3, 0.7, ROWS), "high": np.linspace(0.6, 1, COLUMNS), "n": N},
    "random": {"p": RandomCommittees(POINTS, N)},
}


def bare(batch):
    p = jax.device_put(np.random.default_rng(0).uniform(0.3, 0.99, (batch, N)))
    kernel, _ = harness.compiled(wvjax.error, p)
    return lambda: [kernel(p) for _ in range(POINTS // batch)]


def swept(axes, reduce=None, folders=None):
    """A whole sweep, from its first chunk to its dataset. Only compiling is left out."""
    sweep = Sweep(plan("error", axes, reduce=reduce))
    return lambda: sweep.run(next(folders) if folders else None, progress=False).attrs["points"]


def plain_write(folders):
    """As many bytes as the random committees and their errors take, with no work on them."""
    column = np.random.default_rng(0).bytes(8 * POINTS)

    def write():
        folder = next(folders)
        folder.mkdir()
        return [(folder / str(i)).write_bytes(column) for i in range(N + 1)]

    return write


def rates():
    with tempfile.TemporaryDirectory() as root:
        folders = (Path(root, str(i)) for i in itertools.count())
        contenders = {batch: bare(batch) for batch in BATCHES}
        for name, axes in GRIDS.items():
            contenders[name, "reduced"] = swept(axes, reduce=["min", "max", "mean"])
            contenders[name, "stored"] = swept(axes, folders=folders)
        contenders["write"] = plain_write(folders)
        times = harness.interleaved(contenders, rounds=3)
    writing = times.pop("write")
    kernel = min(times.pop(batch) for batch in BATCHES)
    for (name, kind), seconds in times.items():
        yield Target(
            f"{name} committees, n = {N}, {kind}: share of the bare kernel's rate",
            kernel / seconds,
            at_least={"reduced": 0.7, "stored": 0.4}[kind],
            detail=f"{POINTS / seconds:.2g} against {POINTS / kernel:.2g} points/s",
        )
    yield Target(
        "random committees, stored: time over a plain write of as many bytes",
        times["random", "stored"] / writing,
        detail=f"{times['random', 'stored']:.2f} s against {writing:.2f} s",
    )


def busy_cores():
    """A loop runs on one core, so only chunks side by side can keep the others busy."""

    def logistic_map(x):
        return jax.lax.while_loop(
            lambda state: state[0] < 20_000 + x,
            lambda state: (state[0] + 1, 3.9 * state[1] * (1 - state[1])),
            (0, x),
        )[1]

    jobs = {
        "4,096 committees of 30": plan("error", {"p": RandomCommittees(4096, 30)}),
        "a function with a loop": plan(logistic_map, {"x": np.linspace(0.1, 0.9, 2**16)}),
    }
    for name, job in jobs.items():
        sweep = Sweep(job)
        sweep.run(progress=False)
        start = time.process_time()
        wall = harness.seconds(lambda sweep=sweep: sweep.run(progress=False).attrs["points"])
        busy = (time.process_time() - start) / wall
        detail = f"{busy:.2f} of {cores()} cores, {job.tiling.chunks} chunks"
        yield Target(
            f"{name}: share of the cores in use", busy / cores(), at_least=0.8, detail=detail
        )


def peak(rows, columns, options):
    return harness.peak_gigabytes(
        "import numpy as np, wvjax\n"
        f"p, t = np.linspace(0, 1, {rows}), np.linspace(-9, 9, {columns})\n"
        f"wvjax.sweep(lambda p, t: p * (1 - p) * t, dict(p=p, t=t), {options})"
    )


def memory():
    with tempfile.TemporaryDirectory() as root:
        cases = {
            "reduced, 10⁹": [peak(n, 10**4, "reduce=['max', 'mean']") for n in (10**4, 10**5)],
            "stored, 10⁸": [peak(n, 10**4, f"out={f'{root}/{n}'!r}") for n in (10**3, 10**4)],
        }
    for name, (small, large) in cases.items():
        yield Target(f"{name} points: peak memory", large, "GB", at_most=1)
        # The allocator alone moves a peak by a few hundredths from run to run.
        yield Target(f"{name} points: memory over a tenth as many", large / small, at_most=1.1)


def main():
    return [*rates(), *busy_cores(), *memory()]
