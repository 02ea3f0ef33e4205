"""`wvjax assess` on a million simulated votes, in a fresh process that writes every output."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import Target

VOTES = 1_000_000
# The layout, the voters, the votes on each item, the classes, and the share of items with a truth.
TABLES = [
    ("long", 5000, 1, 2, 1),
    ("long", 2000, 16, 2, 1),
    ("wide", 1000, 1000, 2, 1),
    ("long", 5000, 5, 2, 0),
    ("long", 5000, 5, 5, 1),
    ("long", 5000, 5, 5, 0.05),
    ("long", 5000, 1, 5, 0.5),
    ("wide", 10, 10, 5, 0.5),
]


def table(layout, voters, panel, classes, share):
    rng, items = np.random.default_rng(voters), VOTES // panel
    # Each seat of a panel draws from its own share of the voters, so that none sits twice.
    seats = np.arange(panel) * (voters // panel)
    voter = seats + rng.integers(voters // panel, size=(items, panel))
    truth = rng.integers(classes, size=(items, 1))
    wrong = rng.random(voter.shape) > rng.beta(7, 3, voters)[voter]
    vote = np.where(wrong, (truth + rng.integers(1, classes, voter.shape)) % classes, truth)
    known = np.where(rng.random(items) < share, truth[:, 0].astype(str), "")
    item = np.char.add("item-", np.arange(items).astype(str))
    if layout == "wide":
        columns = {"item": item} | {f"voter-{i}": vote[:, i] for i in range(voters)}
        return pd.DataFrame(columns | {"truth": known})
    columns = {"item": item.repeat(panel), "voter": voter.ravel(), "vote": vote.ravel()}
    return pd.DataFrame(columns | {"truth": known.repeat(panel)})


def main():
    for shape in TABLES:
        name = "{}, {:,} voters, {:,} an item, {} classes, {:.0%} of truths".format(*shape)
        with tempfile.TemporaryDirectory() as folder:
            names = ("in.csv", "out.csv", "rule.json", "report.png")
            votes, decisions, rule, plot = (str(Path(folder, x)) for x in names)
            table(*shape).to_csv(votes, index=False)
            command = ["assess", votes, "--decisions", decisions, "--save", rule, "--plot", plot]
            start = time.perf_counter()
            peak = harness.peak_gigabytes(f"from wvjax.cli import main\nassert not main({command})")
            seconds = time.perf_counter() - start
        yield Target(f"{name}: time", seconds, "s", at_most=30)
        yield Target(f"{name}: peak memory", peak, "GB", at_most=2)
