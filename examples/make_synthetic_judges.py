"""Write synthetic_judges.csv. It is simulated: no person or model cast these votes."""

import csv
from pathlib import Path

import numpy as np

ITEMS, WITH_TRUTH = 1000, 900
# Each judge's chance of being right on a yes and on a no, and the share of items that it skips.
JUDGES = {
    "careful": (0.88, 0.88, 0.1),
    "steady": (0.76, 0.76, 0.0),
    "strict": (0.55, 0.95, 0.0),
    "lenient": (0.92, 0.42, 0.0),
    "hasty": (0.62, 0.62, 0.05),
    "contrary": (0.30, 0.30, 0.2),
}
# One more judge, "echo", mostly repeats "hasty", which breaks independence.
ECHOED = 0.85


def rows():
    rng = np.random.default_rng(2015)
    truth = rng.random(ITEMS) < 0.5
    votes, skips = {}, {"echo": 0.0}
    for name, (on_yes, on_no, skips[name]) in JUDGES.items():
        votes[name] = truth == (rng.random(ITEMS) < np.where(truth, on_yes, on_no))
    votes["echo"] = np.where(rng.random(ITEMS) < ECHOED, votes["hasty"], rng.random(ITEMS) < 0.5)
    columns = {"item": [f"synthetic-{i + 1:04}" for i in range(ITEMS)]}
    for name, said_yes in votes.items():
        columns[name] = np.where(rng.random(ITEMS) < skips[name], "", _words(said_yes))
    columns["truth"] = np.where(np.arange(ITEMS) < WITH_TRUTH, _words(truth), "")
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _words(is_yes):
    return np.where(is_yes, "yes", "no")


if __name__ == "__main__":
    with Path(__file__).with_name("synthetic_judges.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows())
