"""The time to a first answer: each command in a fresh process, with no compilation cache.

To compare the catalogue with an earlier release, name the folder of its source in WVJAX_RELEASE:

    git worktree add ../release c45391d && WVJAX_RELEASE=../release python -m benchmarks verify
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Target

ROOT = Path(__file__).parents[1]
ONE_LINERS = {
    "log(1 + x) ≤ x": ("Real(0, 10)", "jnp.log(1 + x), x"),
    "x(1 − x) ≤ ¼": ("Real(0, 1)", "x * (1 - x), 0.25"),
}
CLAIM = """import jax.numpy as jnp
from wvjax import Real, claim

@claim(x={})
def mine(x):
    return {}
"""


def python(*arguments, source=ROOT):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment["PYTHONPATH"] = str(source)
    return subprocess.check_output([sys.executable, "-P", *arguments], env=environment)


def first_answers(folder):
    commands = {"import jax": ["-c", "import jax"]}
    for number, (name, parts) in enumerate(ONE_LINERS.items()):
        path = Path(folder, f"claim_{number}.py")
        path.write_text(CLAIM.format(*parts), "utf-8")
        commands[f"verify {name}"] = ["-m", "wvjax", "verify", path]
    runs = {name: lambda words=words: python(*words) for name, words in commands.items()}
    times = harness.interleaved(runs, rounds=5)
    importing = times.pop("import jax")
    for name, seconds in times.items():
        detail = f"{seconds:.2f} s against {importing:.2f} s to import jax"
        yield Target(name, seconds / importing, at_most=1.8, detail=detail)


def catalogue(*names, source=ROOT):
    """The points that each claim was judged at, if it holds, and the seconds for all."""
    start = time.perf_counter()
    results = json.loads(python("-m", "wvjax", "verify", "--json", *names, source=source))
    points = {x["name"]: x["points"] if x["verdict"] == "holds" else 0 for x in results}
    return points, time.perf_counter() - start


def against_the_release(source):
    before, slower = catalogue(source=source)
    now, seconds = catalogue(*before)
    detail = f"{seconds:.0f} s against {slower:.0f} s"
    yield Target(f"the release's {len(now)} claims", slower / seconds, at_least=2, detail=detail)
    fewest = min((name for name in now if before[name]), key=lambda x: now[x] / before[x])
    detail = f"the least share is {now[fewest] / before[fewest]:.3f}, in {fewest}"
    yield Target(
        "their points", sum(now.values()) / sum(before.values()), at_least=1, detail=detail
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        yield from first_answers(folder)
    if release := os.environ.get("WVJAX_RELEASE"):
        yield from against_the_release(Path(release).resolve())
    points, seconds = catalogue()
    detail = f"{len(points)} claims at {sum(points.values()):,} points"
    yield Target("the whole catalogue", seconds, "s", at_most=180, detail=detail)
