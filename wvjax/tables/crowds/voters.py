"""What the report says of each voter."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from wvjax.numerics.confidence import lower_limit, upper_limit
from wvjax.tables.crowds.rules import Records, fit, single_weights
from wvjax.tables.reading.votes import Votes

_FEWEST_VOTES = 50
# A voter is called idle only if their correlation with the truth is surely below this.
_MOST_CORRELATION = 0.35


def by_voter(
    votes: Votes, names: list[str], counts: Records, delta: float, *, estimated: bool
) -> pd.DataFrame:
    """Best first. `estimated` counts come from no truth, and so have no intervals."""
    right, seen = counts.right.sum(axis=1), counts.seen.sum(axis=1)
    with np.errstate(invalid="ignore"):
        competence, on_each = right / seen, counts.right / counts.seen
    columns: dict[str, Any] = {
        "votes": votes.per_voter(),
        "labelled": 0 if estimated else seen,
        "right": 0 if estimated else right,
        "competence": competence,
        "lower": math.nan if estimated else lower_limit(right, seen, delta / 2),
        "upper": math.nan if estimated else upper_limit(right, seen, delta / 2),
    }
    if votes.classes == 2:
        columns |= {"on_yes": on_each[:, 1], "on_no": on_each[:, 0]}
    for name in ("low_confidence", "high_confidence", "bayes"):
        columns[name] = single_weights(name, right, seen, votes.classes)
    if votes.classes == 2:
        if_yes, if_no, _ = fit("per_class", counts).lead_of_yes()
        columns |= {"per_class_if_yes": if_yes, "per_class_if_no": if_no}
    frame = pd.DataFrame(columns, pd.Index(names, name="voter"))
    return frame.sort_values("bayes", ascending=False, kind="stable")


def confusion(names: list[str], words: tuple[Any, ...], counts: Records) -> pd.DataFrame:
    """A row for each voter and true class, and a column for each class that was said."""
    classes = pd.Index(list(words), dtype=object)
    rows = pd.MultiIndex.from_product([names, classes], names=["voter", "truth"])
    cells = counts.confusion.transpose(0, 2, 1).reshape(-1, len(words))
    return pd.DataFrame(cells, rows, classes.rename("vote"))


def idle(votes: Votes, true: Records, decided: Records) -> np.ndarray:
    """The numbers of the busy voters whose votes are unrelated to the class, busiest first.

    A voter with few truths is judged by the `decided` classes, which their own vote can only
    have drawn their way.
    """
    load = votes.per_voter()
    busy = load >= max(_FEWEST_VOTES, load.mean() / 2)
    by_truth = true.seen.sum(axis=1) >= _FEWEST_VOTES
    found = np.flatnonzero(busy & np.where(by_truth, _unrelated(true), _unrelated(decided)))
    busiest_first: np.ndarray = found[np.argsort(-load[found], kind="stable")]
    return busiest_first


def _unrelated(counts: Records) -> np.ndarray:
    """By Pearson's χ² for each voter's confusion matrix: small, and on enough votes to mean it."""
    said, seen = counts.confusion.sum(axis=2), counts.seen
    total = np.maximum(seen.sum(axis=1), 1)
    expected = said[:, :, None] * seen[:, None] / total[:, None, None]
    statistic = ((counts.confusion - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(1, 2))
    freedom = np.maximum(((said > 0).sum(axis=1) - 1) * ((seen > 0).sum(axis=1) - 1), 1)
    at_most = (np.sqrt(np.maximum(statistic - freedom + 1, 0)) + 1.64) / np.sqrt(total)
    negligible = (chdtrc(freedom, statistic) > 0.01) | (statistic < 0.0025 * total)
    # A voter who says one thing or abstains informs by choosing the items.
    by_guessing = said @ counts.items / max(counts.items.sum(), 1)
    chooses = counts.right.sum(axis=1) - by_guessing > 0.1 * total
    varied = (total - seen.max(axis=1) >= 10) & (total >= _FEWEST_VOTES)
    unrelated: np.ndarray = negligible & (at_most < _MOST_CORRELATION) & varied & ~chooses
    return unrelated
