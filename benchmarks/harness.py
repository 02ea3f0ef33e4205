"""Timing, memory and reporting that every benchmark shares."""

import subprocess
import sys
import time
from dataclasses import dataclass

import jax
from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Target:
    """One measured figure, and the floor or ceiling that it should keep, if it has one."""

    name: str
    value: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self):
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def seconds(work):
    start = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - start


def interleaved(contenders, rounds=7):
    """The best time of each named piece of work. They take turns, so noise hits all alike."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: min(lap[name] for lap in times) for name in contenders}


def compiled(function, *arguments):
    """The executable for these arguments, and the seconds that tracing and compiling took."""
    start = time.perf_counter()
    executable = jax.jit(function).lower(*arguments).compile()
    return executable, time.perf_counter() - start


def peak_gigabytes(program):
    """The peak resident memory of a fresh Python process that runs `program` (Linux only)."""
    # getrusage would report this process's peak, which a child inherits.
    epilogue = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    output = subprocess.check_output([sys.executable, "-c", program + epilogue], text=True)
    return int(output.split()[-1]) * 1024 / 1e9


def report(title, targets):
    """Print the figures, and exit with 1 if any misses its target."""
    targets = [_announced(target) for target in targets]
    table = Table("Work", "Measured", "Target", "", "Detail", title=title, box=None)
    for target in targets:
        limits = {"≥": target.at_least, "≤": target.at_most}
        wanted = ", ".join(f"{sign} {x:g}" for sign, x in limits.items() if x is not None)
        status = ("met" if target.met else "MISSED") if wanted else ""
        table.add_row(
            target.name, f"{target.value:.4g} {target.unit}", wanted, status, target.detail
        )
    Console(width=None if sys.stdout.isatty() else 150).print(table)
    sys.exit(not all(target.met for target in targets))


def _announced(target):
    """A long benchmark shows that it is alive, and a killed one leaves what it had measured."""
    print(f"{target.name}: {target.value:.4g} {target.unit} {target.detail}", file=sys.stderr)
    return target
