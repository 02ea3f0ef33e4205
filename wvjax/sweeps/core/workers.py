"""Where chunks are computed: on this machine's devices, or on a Dask cluster."""

import contextlib
import functools
import importlib.metadata
import itertools
import os
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import jax
import jaxlib.version

from wvjax.machine import cores
from wvjax.sweeps.core.jobs import Runner
from wvjax.sweeps.core.origin import MUST_MATCH, versions
from wvjax.sweeps.core.reductions import Summary
from wvjax.sweeps.core.threads import in_order, in_threads

Results = Generator[dict[str, Summary], None, None]

# Chunks under way on each accelerator, so that none waits while another chunk is summed up.
_AHEAD = 2
# Finished chunks wait their turn on the workers, and come to this process one at a time.
_AHEAD_ON_CLUSTER = 4
_CONNECT_SECONDS = 10


def on_devices(runner: Runner, chunks: range) -> Results:
    """Deal the chunks out to the devices. Each runs the same code, so the bits are the same."""
    devices = jax.local_devices()
    threads = _AHEAD * len(devices)
    if devices[0].platform == "cpu":
        # XLA runs a loop on one core, but runs side by side what different threads hand to it.
        threads = max(cores(), len(devices)) + 1
    return in_threads(
        lambda chunk: runner.compute(chunk, devices[chunk % len(devices)]), chunks, threads
    )


def on_cluster(runner: Runner, chunks: range, client: Any) -> Results:
    """Workers only compute. The client alone writes, so they need no shared disk."""
    from distributed import KilledWorker
    from distributed.protocol import pickle

    # Scattered data would die with its worker. A task's result is made again by the scheduler.
    job = client.submit(bytes, pickle.dumps(runner.job), pure=False)
    turns, wanted = itertools.count(), _own_versions()

    @functools.lru_cache(maxsize=1)
    def window(_period: int) -> int:
        return _AHEAD_ON_CLUSTER * max(sum(map(int, client.nthreads().values())), 1)

    try:
        yield from in_order(
            lambda chunk: client.submit(_compute, job, chunk, wanted, pure=False, priority=-chunk),
            chunks,
            lambda: window(next(turns) // 32),  # Workers come and go.
        )
    except KilledWorker as problem:
        raise ValueError(
            "one chunk killed several workers, probably for lack of memory; lower chunk_size"
        ) from problem


@contextlib.contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for an address, closed afterwards; the caller's own client, left open; or None."""
    if scheduler is None:
        yield None
        return
    with _client(scheduler) as client:
        _check_workers(client)
        yield client


def share_the_gpu() -> None:
    """Take a GPU's memory as it is needed, unless the user has chosen otherwise.

    By default JAX takes three quarters at its first use, which starves the next process there.
    """
    if not {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"} & set(os.environ):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _client(scheduler: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a cluster needs Dask: pip install 'wvjax[cluster]'") from None
    if isinstance(scheduler, Client):
        return contextlib.nullcontext(scheduler)
    if not (isinstance(scheduler, str) and scheduler):
        raise ValueError(f"scheduler must be an address or a distributed.Client, not {scheduler!r}")
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise ValueError(f"no Dask scheduler answers at {scheduler}: {problem}") from None


def _check_workers(client: Any) -> None:
    """Ask with the standard library alone, since a worker may have another wvjax, or none."""
    for package, wanted in versions(*MUST_MATCH).items():
        answers = client.run(importlib.metadata.version, package, on_error="return")
        for address, answer in answers.items():
            missing = isinstance(answer, importlib.metadata.PackageNotFoundError)
            # Any other failure is that of a worker that has just died.
            if missing or isinstance(answer, str):
                _check_version(address, package, "not installed" if missing else answer, wanted)


def _check_version(address: str, package: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise ValueError(
            f"{package} is {found} on the Dask worker {address}, and {wanted} here, so their "
            "results could differ; install the same versions everywhere, and restart the workers"
        )


def _compute(job: bytes, chunk: int, wanted: Mapping[str, str]) -> dict[str, Summary]:
    from distributed import get_worker

    # This worker may have joined after the others were checked.
    for package, found in _own_versions().items():
        _check_version(get_worker().address, package, found, wanted[package])
    share_the_gpu()
    devices = jax.local_devices()
    return _runner(job).compute(chunk, devices[chunk % len(devices)])


@functools.cache
def _own_versions() -> dict[str, str]:
    """Those that are running, for JAX: an upgrade on the disk does not reach a live worker."""
    return versions("wvjax") | {"jax": jax.__version__, "jaxlib": jaxlib.version.__version__}


@functools.lru_cache(maxsize=2)
def _runner(job: bytes) -> Runner:
    """A worker keeps its compiled code from one chunk to the next."""
    from distributed.protocol import pickle

    # A worker may be in 32-bit mode, and would round the arrays that a function has captured.
    with jax.enable_x64(True):
        return Runner(pickle.loads(job))
