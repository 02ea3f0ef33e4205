"""Simulated crowds, as a grid of items × voters that holds −1, +1, or 0 for no vote."""

import numpy as np
import pandas as pd

from wvjax.tables.crowds.validation import Sample
from wvjax.tables.reading.votes import UNKNOWN, Votes


def crowd(rng, items, on_yes, on_no=None, *, yeses=0.5, seen=1.0, hard=0.0):
    """The grid and the truth. On a `hard` share of the items every voter guesses."""
    truth = np.where(rng.random(items) < yeses, 1, -1)
    p = np.where(truth[:, None] > 0, on_yes, on_yes if on_no is None else on_no)
    p = np.where(rng.random((items, 1)) < hard, 0.5, p)
    grid = np.where(rng.random(p.shape) < p, truth[:, None], -truth[:, None])
    grid = grid * (rng.random(p.shape) < seen)
    voted = grid.any(axis=1)
    return grid[voted], truth[voted]


def as_votes(grid, truth):
    item, voter = np.nonzero(grid)
    classes = np.array([UNKNOWN, 1, 0])
    return Votes(item, voter, classes[grid[item, voter]], classes[truth], grid.shape[1])


def as_sample(votes):
    known = votes.on_items(votes.known)
    return Sample(known, known, votes.on_items(~votes.known))


def noisy(rng, truth, p, classes):
    """Votes that are right with chance p, and otherwise for any other class."""
    slips = (truth + rng.integers(1, classes, truth.shape)) % classes
    return np.where(rng.random(truth.shape) < p, truth, slips)


def as_frame(grid, truth=None):
    columns = {f"v{i}": column for i, column in enumerate(grid.T)}
    columns |= {} if truth is None else {"truth": truth}
    words = np.array([None, "yes", "no"], object)
    return pd.DataFrame({name: words[signs] for name, signs in columns.items()})
