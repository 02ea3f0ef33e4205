"""Where chunks are computed: on this machine's devices, or on a Dask cluster."""

import collections
import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from wvjax.sweeps.core.jobs import Runner
from wvjax.sweeps.core.reductions import Summary

Results = Generator[dict[str, Summary], None, None]

# Chunks under way for each device or thread, so that none waits while another chunk is written.
_AHEAD = 2
# Finished chunks wait their turn on the workers, and come to this process one at a time.
_AHEAD_ON_CLUSTER = 4
_CONNECT_SECONDS = 10


def on_devices(runner: Runner, chunks: range) -> Results:
    """Deal the chunks out to the devices. Each runs the same code, so the bits are the same."""
    devices = jax.local_devices()
    with ThreadPoolExecutor(_AHEAD * len(devices), "wvjax-sweep") as pool:
        yield from _in_order(
            lambda chunk: pool.submit(runner.compute, chunk, devices[chunk % len(devices)]),
            chunks,
            lambda: _AHEAD * len(devices),
        )


def on_cluster(runner: Runner, chunks: range, client: Any) -> Results:
    """Workers only compute. The client alone writes, so they need no shared disk."""
    from distributed import KilledWorker
    from distributed.protocol import pickle

    # Scattered data would die with its worker. A task's result is made again by the scheduler.
    job = client.submit(bytes, pickle.dumps(runner.job), pure=False)
    turns = itertools.count()

    @functools.lru_cache(maxsize=1)
    def window(_period: int) -> int:
        return _AHEAD_ON_CLUSTER * max(sum(map(int, client.nthreads().values())), 1)

    try:
        yield from _in_order(
            lambda chunk: client.submit(_compute, job, chunk, pure=False, priority=-chunk),
            chunks,
            lambda: window(next(turns) // 32),  # Workers come and go.
        )
    except KilledWorker as problem:
        raise ValueError(
            "one chunk killed several workers, probably for lack of memory; lower chunk_size"
        ) from problem


@contextlib.contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for an address, closed afterwards; or the caller's own client, left open."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a cluster needs Dask: pip install 'wvjax[cluster]'") from None
    if isinstance(scheduler, Client):
        yield scheduler
        return
    if not (isinstance(scheduler, str) and scheduler):
        raise ValueError(f"scheduler must be an address or a distributed.Client, not {scheduler!r}")
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise ValueError(f"no Dask scheduler answers at {scheduler}: {problem}") from None
    with client:
        yield client


def _in_order(submit: Callable[[int], Any], chunks: range, window: Callable[[], int]) -> Results:
    """Results in the chunks' order, whoever finishes first: sums then round the same every time."""
    waiting: collections.deque[Any] = collections.deque()
    try:
        for chunk in chunks:
            waiting.append(submit(chunk))
            while len(waiting) > window():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def _compute(job: bytes, chunk: int) -> dict[str, Summary]:
    devices = jax.local_devices()
    return _runner(job).compute(chunk, devices[chunk % len(devices)])


@functools.lru_cache(maxsize=2)
def _runner(job: bytes) -> Runner:
    """A worker keeps its compiled code from one chunk to the next."""
    from distributed.protocol import pickle

    # A worker may be in 32-bit mode, and would round the arrays that a function has captured.
    with jax.enable_x64(True):
        return Runner(pickle.loads(job))
