"""Verify many claims in several processes.

Most of a claim's time goes to tracing, which holds the GIL. This process takes claims from a queue,
and so does each worker once it has started, so a short run never waits for a worker's imports. The
workers are plain subprocesses, because `multiprocessing` would import the caller's script again.
"""

import contextlib
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import jax

from wvjax.catalogue.registry import all_claims
from wvjax.checking.claim_files import FILE_OF, claims_in
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verify.results import Result
from wvjax.engine.verify.verification import in_turn
from wvjax.machine import cores

# A worker takes seconds to start, and about a gigabyte.
_CLAIMS_PER_PROCESS = 3
_MOST_PROCESSES = 8


class _Address(NamedTuple):
    """How a worker finds a claim: in this file, or else in the catalogue."""

    file: Path | None
    name: str


def side_by_side(
    claims: Sequence[Claim], seed: int, effort: float
) -> Generator[tuple[Claim, Result]]:
    """The same results as `in_turn`, as they come. Claims with no address stay in this process."""
    addresses = {
        claim: _Address(FILE_OF.get(claim), claim.name)
        for claim in claims
        if claim in FILE_OF or _is_catalogued(claim)
    }
    processes = min(cores(), _MOST_PROCESSES, len(addresses) // _CLAIMS_PER_PROCESS)
    # Several processes would fight over an accelerator's memory.
    if processes < 2 or jax.default_backend() != "cpu":
        yield from in_turn(claims, seed, effort)
        return
    jobs = _Jobs(addresses, seed, effort)
    with contextlib.ExitStack() as workers:
        for _ in range(processes - 1):
            worker = workers.enter_context(_worker())
            threading.Thread(target=jobs.feed, args=(worker,), daemon=True).start()
        yield from in_turn([claim for claim in claims if claim not in addresses], seed, effort)
        yield from jobs.results()


def _is_catalogued(claim: Claim) -> bool:
    # The first test spares a user's own claims the import of the whole catalogue.
    module = getattr(claim.function, "__module__", None) or ""
    return module.startswith("wvjax.") and all_claims().get(claim.name) is claim


class _Jobs:
    """The claims that wait, and the workers' answers. A thread for each worker calls `feed`."""

    def __init__(self, addresses: dict[Claim, _Address], seed: int, effort: float) -> None:
        self._addresses, self._options = addresses, (seed, effort)
        self._waiting: queue.SimpleQueue[Claim] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[Claim, Result | Exception | None]]
        self._answers = queue.SimpleQueue()
        for claim in addresses:
            self._waiting.put(claim)

    def results(self) -> Iterator[tuple[Claim, Result]]:
        for _ in self._addresses:
            claim = self._take() if self._answers.empty() else None
            answer = None
            if claim is None:
                claim, answer = self._answers.get()
            if isinstance(answer, Exception):
                raise answer
            # What a worker could not answer is done here, where its error has the usual form.
            yield next(in_turn([claim], *self._options)) if answer is None else (claim, answer)

    def feed(self, worker: subprocess.Popen[bytes]) -> None:
        files = list(dict.fromkeys(address.file for address in self._addresses.values()))
        try:
            _ask(worker, files)
        except _LOST:
            return  # It could not start, so the other processes take its share.
        while claim := self._take():
            try:
                answer = _ask(worker, (self._addresses[claim], *self._options))
            except _LOST:
                died = OSError(f"the process that was verifying {claim.name} has died")
                self._answers.put((claim, died))
                return
            self._answers.put((claim, _unpacked(answer)))

    def _take(self) -> Claim | None:
        try:
            return self._waiting.get_nowait()
        except queue.Empty:
            return None


# A pipe to a dead worker, or one that this process has closed on its way out.
_LOST = (EOFError, OSError, ValueError, pickle.UnpicklingError)


def _ask(worker: subprocess.Popen[bytes], request: Any) -> bytes:
    assert worker.stdin is not None
    assert worker.stdout is not None
    _send(worker.stdin, request)
    answer: bytes = pickle.load(worker.stdout)
    return answer


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _unpacked(answer: bytes) -> Result | None:
    """None if the worker failed, or if the result holds a value that only its process knows."""
    with contextlib.suppress(Exception):
        result: Result = pickle.loads(answer)
        return result
    return None


def serve() -> None:
    """A worker's loop: read the files, then answer each request until standard input closes."""
    # A claim may print or read, and must not touch the pipes.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # This process is ours, so it can shed what only an interactive user would want.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    gc.freeze()
    gc.set_threshold(100_000)
    with contextlib.suppress(*_LOST):
        known = {
            _Address(file, claim.name): claim
            for file in pickle.load(requests)
            for claim in (all_claims().values() if file is None else claims_in(file))
        }
        answer = b""
        while True:
            _send(answers, answer)
            address, seed, effort = pickle.load(requests)
            try:
                answer = pickle.dumps(next(in_turn([known[address]], seed, effort))[1])
            except Exception:
                answer = b""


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
