"""`wvjax assess` on a million simulated votes, in a fresh process that writes every output."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import Target

VOTES = 1_000_000
# The layout, the voters, the votes on each item, and whether the truth is known.
TABLES = [
    ("long", 5000, 1, True),
    ("long", 5000, 5, True),
    ("long", 2000, 16, True),
    ("wide", 10, 10, True),
    ("wide", 1000, 1000, True),
    ("long", 5000, 5, False),
]


def table(layout, voters, panel, has_truth):
    rng, items = np.random.default_rng(voters), VOTES // panel
    # Each seat of a panel draws from its own share of the voters, so that none sits twice.
    seats = np.arange(panel) * (voters // panel)
    voter = seats + rng.integers(voters // panel, size=(items, panel))
    truth = rng.random((items, 1)) < 0.5
    vote = truth == (rng.random(voter.shape) < rng.beta(7, 3, voters)[voter])
    item = np.char.add("item-", np.arange(items).astype(str))
    if layout == "wide":
        columns = {"item": item} | {f"voter-{i}": vote[:, i] for i in range(voters)}
        return pd.DataFrame(columns | {"truth": truth[:, 0]})
    columns = {"item": item.repeat(panel), "voter": voter.ravel(), "vote": vote.ravel()}
    return pd.DataFrame(columns | ({"truth": truth.repeat(panel)} if has_truth else {}))


def main():
    for layout, voters, panel, has_truth in TABLES:
        name = f"{layout}, {voters:,} voters, {panel:,} an item" + ", no truth" * (not has_truth)
        with tempfile.TemporaryDirectory() as folder:
            votes, decisions, plot = (str(Path(folder, x)) for x in ("in.csv", "out.csv", "a.png"))
            table(layout, voters, panel, has_truth).to_csv(votes, index=False)
            command = ["assess", votes, "--decisions", decisions, "--plot", plot]
            start = time.perf_counter()
            peak = harness.peak_gigabytes(f"from wvjax.cli import main\nassert not main({command})")
            seconds = time.perf_counter() - start
        yield Target(f"{name}: time", seconds, "s", at_most=30)
        yield Target(f"{name}: peak memory", peak, "GB", at_most=2)
