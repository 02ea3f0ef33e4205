"""How long a user waits for one committee's error: from the command, and from a first call."""

import functools
import subprocess
import sys

import numpy as np

import wvjax
from benchmarks import harness
from benchmarks.harness import Target


def command():
    def run(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)

    times = harness.interleaved(
        {
            "jax": lambda: run("-c", "import jax"),
            "ours": lambda: run("-m", "wvjax", "error", "0.9", "0.8", "2/3"),
        },
        rounds=5,
    )
    detail = f"{times['ours']:.2f} against {times['jax']:.2f} s"
    ratio = times["ours"] / times["jax"]
    yield Target("wvjax error 0.9 0.8 2/3: import jax", ratio, at_most=1.6, detail=detail)


def first_calls():
    wvjax.error([0.5]).block_until_ready()  # Imports, and the start of JAX's backend.
    for n in (10, 20, 40):
        p, weights = np.random.default_rng(n).random((2, n))
        calls = {
            "error": functools.partial(wvjax.error, p),
            "error, other weights": functools.partial(wvjax.error, p, weights),
            "log_error": functools.partial(wvjax.log_error, p),
        }
        for name, call in calls.items():
            yield Target(f"first call, n = {n}: {name}", harness.seconds(call), "s", at_most=10)


def main():
    yield from command()
    yield from first_calls()
