"""Verify the catalogue's claims in several processes.

Most of a claim's time goes to tracing, which holds the GIL. The workers are plain subprocesses,
because `multiprocessing` would import the caller's script again.
"""

import contextlib
import gc
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import jax

from wvjax.catalogue.registry import all_claims
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verify.results import Result
from wvjax.engine.verify.verification import in_turn

# A worker takes seconds to start, and about a gigabyte.
_CLAIMS_PER_WORKER = 3
_MOST_WORKERS = 6


def side_by_side(
    claims: Sequence[Claim], seed: int, effort: float
) -> Iterator[tuple[Claim, Result]]:
    """The same results as `in_turn`, as they come. Users' own claims stay in this process."""
    ours = [claim for claim in claims if all_claims().get(claim.name) is claim]
    count = min(_cores(), _MOST_WORKERS, len(ours) // _CLAIMS_PER_WORKER)
    # Several processes would fight over an accelerator's memory.
    if count < 2 or jax.default_backend() != "cpu":
        yield from in_turn(claims, seed, effort)
        return
    idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()

    def ask(claim: Claim) -> tuple[Claim, Result]:
        worker = idle.get()
        assert worker.stdin is not None
        assert worker.stdout is not None
        try:
            worker.stdin.write(pickle.dumps((claim.name, seed, effort)))
            worker.stdin.flush()
            return claim, pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError):
            raise OSError(f"the process that was verifying {claim.name} has died") from None
        finally:
            idle.put(worker)

    # The workers are killed before the pool is joined, so that Ctrl-C does not wait for them.
    with ThreadPoolExecutor(count) as pool, contextlib.ExitStack() as workers:
        for _ in range(count):
            idle.put(workers.enter_context(_worker()))
        futures = [pool.submit(ask, claim) for claim in ours]
        workers.callback(pool.shutdown, wait=False, cancel_futures=True)
        yield from in_turn([claim for claim in claims if claim not in ours], seed, effort)
        yield from (future.result() for future in as_completed(futures))


def serve() -> None:
    """A worker's loop: answer each request on standard input, until that closes."""
    # This process is ours, so it can shed what only an interactive user would want.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    gc.freeze()
    gc.set_threshold(100_000)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            name, seed, effort = pickle.load(sys.stdin.buffer)
            ((_, result),) = in_turn([all_claims()[name]], seed, effort)
            sys.stdout.buffer.write(pickle.dumps(result))
            sys.stdout.buffer.flush()


@contextlib.contextmanager
def _worker() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
