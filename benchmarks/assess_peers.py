"""`wvjax.assess` with 5% of the truths, beside crowd-kit's Dawid-Skene with the same truths.

CROWD_KIT_PYTHON names a Python that has crowd-kit, which is best kept in an environment of its own.
WVJAX_CROWDS names a folder with two public crowds, which `docs/assess.md` credits: bluebirds.csv
(image, a column for each voter, truth), and barzan_votes.tsv (voter, item, vote) with
barzan_truth.tsv. Without the first there is no peer, and without the second only simulated crowds.
"""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import wvjax
from benchmarks.harness import Target
from wvjax.tables.crowds.semi_supervised import learn
from wvjax.tables.reading.vote_table import read_votes

SHARE, DRAWS = 0.05, 12
MOST_ERROR = {"bluebirds": 0.13, "barzan": 0.29}
PEER = """
import json, sys, time
import pandas as pd
from crowdkit.aggregation import DawidSkene

given = json.load(sys.stdin)
votes = pd.DataFrame(given["votes"], columns=["task", "worker", "label"])
for known in given["draws"]:
    start = time.process_time()
    decided = DawidSkene().fit_predict(votes, pd.Series(known))
    print(json.dumps([time.process_time() - start, decided.to_dict()]))
"""


def simulated(classes, echoes):
    """Five votes an item from 60 voters, of whom the first `echoes` repeat one poor opinion."""
    rng = np.random.default_rng(classes)

    def noisy(source, p):
        slips = (source + rng.integers(1, classes, source.shape)) % classes
        return np.where(rng.random(source.shape) < p, source, slips)

    truth = rng.integers(classes, size=2000)
    item, voter = np.nonzero(rng.random((2000, 60)).argsort(axis=1) < 5)
    own = noisy(truth[item], rng.beta(7, 3, 60)[voter])
    vote = np.where(voter < echoes, noisy(noisy(truth, 0.55)[item], 0.95), own)
    return pd.DataFrame({"item": item, "voter": voter, "vote": vote, "truth": truth[item]})


def crowds():
    if folder := os.environ.get("WVJAX_CROWDS"):
        birds = pd.read_csv(Path(folder, "bluebirds.csv")).rename(columns={"image": "item"})
        yield "bluebirds", birds.melt(["item", "truth"], var_name="voter", value_name="vote")
        votes = pd.read_table(Path(folder, "barzan_votes.tsv"), names=["voter", "item", "vote"])
        truths = pd.read_table(Path(folder, "barzan_truth.tsv"), names=["item", "truth"])
        yield "barzan", votes.merge(truths)
    yield "simulated, 5 classes", simulated(5, echoes=0)
    yield "simulated, 3 classes, dependent", simulated(3, echoes=25)


def ours(votes, known):
    """The seconds to read and fit, those of the whole report, and the report's decisions."""
    start = time.process_time()
    read = read_votes(votes, truth=known).votes
    learn(read.on_items(read.known), read.on_items(~read.known))
    fitted = time.process_time()
    decided = wvjax.assess(votes, truth=known, progress=False).decide()["decision"]
    return fitted - start, time.process_time() - fitted, decided


def theirs(python, votes, draws):
    given = json.dumps({"votes": votes.to_numpy().tolist(), "draws": draws})
    lines = subprocess.check_output([python, "-c", PEER], input=given, text=True).splitlines()
    return [(seconds, pd.Series(decided)) for seconds, decided in map(json.loads, lines)]


def mean_error(decisions, truth, draws):
    """On the items whose truth was hidden. An undecided item is a mistake."""
    hidden = [truth.drop(list(known)) for known in draws]
    return np.mean([(x[y.index] != y).mean() for x, y in zip(decisions, hidden, strict=True)])


def main():
    for name, table in crowds():
        table = table.astype(str)
        votes, truth = table[["item", "voter", "vote"]], table.groupby("item")["truth"].first()
        draws = [truth.sample(frac=SHARE, random_state=seed).to_dict() for seed in range(DRAWS)]
        fit, report, decisions = zip(*(ours(votes, known) for known in draws), strict=True)
        error = mean_error(decisions, truth, draws)
        yield Target(f"{name}: error", error, "", at_most=MOST_ERROR.get(name))
        if python := os.environ.get("CROWD_KIT_PYTHON"):
            seconds, decisions = zip(*theirs(python, votes, draws), strict=True)
            peer = mean_error(decisions, truth, draws)
            detail = f"crowd-kit errs {peer:.3f}"
            yield Target("  less crowd-kit's", error - peer, "", at_most=0.02, detail=detail)
            fit, report, seconds = map(np.median, (fit, report, seconds))
            detail = f"crowd-kit {seconds:.2f} s, ours {fit:.3f} s, our whole report {report:.2f} s"
            yield Target("  speed of reading and fitting", seconds / fit, at_least=1, detail=detail)
