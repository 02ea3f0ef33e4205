"""Voters who are really the truth, and truths that were matched to the wrong column."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wvjax.tables.reading.labels import MAX_CLASSES, MISSING, SYNONYMS, Marks, folded
from wvjax.tables.reading.remedies import words_in
from wvjax.tables.reading.sheets import listing
from wvjax.tables.reading.truths import Truths
from wvjax.tables.reading.votes import UNKNOWN, Votes

_SCORE_WORDS = {"correct", "incorrect", "right", "wrong", "match", "matches", "agree", "agrees"}
_TRUTH_WORDS = re.compile(r"golden|humans?|experts?|oracle|manual|labels?|gt|ref|reference")
_MOST_ROWS = _MOST_COLUMNS = 2000
_FEW_COLUMNS = 50
_FEWEST_ITEMS = 20
_FEWEST_OF_A_KIND = 3


def refuse_scores(votes: Marks, item_of_row: np.ndarray, truths: Sequence[Truths]) -> None:
    """Raise if a column of a wide table says whether another one is right.

    With that voter's vote it gives the truth away, on the very items that measure the rule.
    """
    if not truths or not 1 < len(votes.columns) <= _MOST_COLUMNS:
        return
    numbers: dict[str | int, int] = {}
    truth = np.full(item_of_row.max() + 2, UNKNOWN)
    for marks, item, _ in truths:
        given = _numbered(marks, numbers)[:, 0]
        stated = (given != UNKNOWN) & (item >= 0)
        truth[item[stated]] = given[stated]
    rows = np.flatnonzero(truth[item_of_row] != UNKNOWN)
    rows = rows[:: -(-len(rows) // _MOST_ROWS) or 1]
    said = _numbered(votes._replace(sheet=votes.sheet.take(rows)), numbers)
    scored: dict[str, str] = {}
    for pair in _scoring_pairs(said, truth[item_of_row[rows]]):
        # With two classes each of the pair scores the other, and only the names tell them apart.
        voter, score = sorted((votes.names[i] for i in pair[::-1]), key=_likeness_to_a_score)
        if score not in scored.values() and voter not in scored:
            scored.setdefault(score, voter)
    if scored:
        score, voter = next(iter(scored.items()))
        raise ValueError(
            f"{votes.sheet.name}: the column {score!r:.40} says whether {voter!r:.40} is right, so "
            "it gives the truth away, and is no voter; leave out such columns, with "
            + " ".join(f"--ignore {name!r:.80}" for name in scored)
        )
    for column, name in enumerate(votes.names if len(votes.names) <= _FEW_COLUMNS else []):
        if _scores_the_plurality(said, column, truth[item_of_row[rows]]):
            raise ValueError(
                f"{votes.sheet.name}: the column {name!r:.40} says whether the other columns' "
                f"majority is right, so it gives the truth away; pass --ignore {name!r:.80}"
            )


def _scores_the_plurality(said: np.ndarray, column: int, truth: np.ndarray) -> bool:
    others = np.delete(said, column, axis=1)
    if len(truth) < _FEWEST_ITEMS or len(np.unique(said[:, column])) > 3:
        return False
    labels = np.unique(truth)[:MAX_CLASSES]
    support = np.array([np.count_nonzero(others == label, axis=1) for label in labels])
    clear = (support == support.max(axis=0)).sum(axis=0) == 1
    pair = np.column_stack([said[:, column], labels[support.argmax(axis=0)]])
    return [0, 1] in _scoring_pairs(pair[clear], truth[clear])


def _numbered(marks: Marks, numbers: dict[str | int, int]) -> np.ndarray:
    """The cells with one number for each meaning, before it is known which are classes."""
    table = np.full(len(marks.sheet.texts), UNKNOWN)
    for code in np.unique(marks.cells).tolist():
        if (spelling := folded(marks.sheet.texts[code])) not in MISSING:
            table[code] = numbers.setdefault(SYNONYMS.get(spelling, spelling), len(numbers))
    numbered: np.ndarray = table[marks.cells]
    return numbered


def _scoring_pairs(said: np.ndarray, truth: np.ndarray) -> list[list[int]]:
    """Each column of two values that follows another's being right or wrong, and that other."""
    if len(truth) < _FEWEST_ITEMS:
        return []
    cast = said != UNKNOWN
    highest = said == said.max(axis=0)
    two_valued = (highest | ~cast | (said == np.where(cast, said, said.max()).min(axis=0))).all(0)
    flag = (np.where(highest, 1, -1) * (cast & two_valued)).astype(np.float32)
    right = (np.where(said == truth[:, None], 1, -1) * cast).astype(np.float32)
    shared = np.abs(flag).T @ np.abs(right)
    # Among so many pairs, guessers would match on fewer items by chance.
    enough = shared >= _FEWEST_ITEMS + 2 * math.log2(said.shape[1] / 2)
    pairs = []
    for score, voter in np.argwhere(enough & (np.abs(flag.T @ right) == shared)).tolist():
        both = cast[:, score] & cast[:, voter]
        # Where the truth or the votes hardly vary, honest columns match too.
        if score != voter and all(_varies(x[both]) for x in (truth, *said[:, [score, voter]].T)):
            pairs.append([score, voter])
    return pairs


def _varies(values: np.ndarray) -> bool:
    return bool(len(values) - np.bincount(values).max() >= _FEWEST_OF_A_KIND)


def _likeness_to_a_score(name: str) -> tuple[bool, int]:
    return not _SCORE_WORDS.isdisjoint(words_in(name)), len(name)


def doubtful_names(voters: Sequence[str]) -> list[str]:
    """Warnings about columns that are named as a truth or a score often is, among other voters."""
    scores = [x for x in voters if not _SCORE_WORDS.isdisjoint(words_in(x))]
    truths = [x for x in voters if any(map(_TRUTH_WORDS.fullmatch, words_in(x)))]
    # Where most are named so, as human_1 to human_5 are, that is just what the voters are called.
    names = list(dict.fromkeys(scores + (truths if 2 * len(truths) <= len(voters) else [])))
    warning = (
        f"Read as voters, though their names suggest otherwise: {listing(names)}. If one is the "
        "truth, pass --columns truth=NAME, and if it was made from the truth, --ignore NAME. As a "
        "voter it would make every figure here too good."
    )
    return [warning] if names else []


def flawless_voters(votes: Votes, voters: Sequence[str]) -> list[str]:
    """A warning about voters who follow the truth too exactly for chance, on most of its items."""
    known = votes.on_items(votes.known)
    right, seen = known.per_voter(known.right), known.per_voter()
    exact = (right == seen) | ((right == 0) & (votes.classes == 2))
    of_others = (right.sum() - right + 1) / (seen.sum() - seen + 2)
    by_chance = np.maximum(of_others, 1 - of_others) ** seen * votes.voters
    exact &= (seen >= max(_FEWEST_ITEMS, known.items / 2)) & (by_chance < 1e-3)
    names = [voters[i] for i in np.flatnonzero(exact).tolist()]
    warning = (
        f"These voters follow the truth without one exception: {listing(names)}. If a voter's "
        "votes and the truth have one source, the bound is worthless; leave such a voter out "
        "(--ignore, for a column)."
    )
    return [warning] if exact.any() else []


def refuse_swapped(truths: Truths, classes: np.ndarray, votes: Votes, voters: list[str]) -> None:
    """Raise if a table of truths goes by the names of the voters, and not by those of the items."""
    given = np.flatnonzero(classes != UNKNOWN)
    voter = pd.Index(voters, dtype=object).get_indexer(truths.names()[given])
    item = truths.item[given]
    as_voters, as_items = (np.unique(x[x >= 0]).size for x in (voter, item))
    if as_voters < max(as_items, 1):
        return
    by_item = _agreement(votes.said, _spread(classes[given], item, votes.items)[votes.item])
    by_voter = _agreement(votes.said, _spread(classes[given], voter, votes.voters)[votes.voter])
    more_names = as_voters > as_items and by_item < by_voter + 0.1
    # With few voters, their leanings could match the truths of the same names by chance.
    if more_names or (as_voters >= _FEWEST_ITEMS and by_voter > max(by_item, 0) + 0.2):
        raise ValueError(
            f"the truths in {truths.marks.sheet.name} fit the column that was read as the voters "
            f"({as_voters:,} names match) better than the one read as the items ({as_items:,}); "
            "exchange item and voter in --columns; or if they are right, put the truth in a "
            "column of the table of votes"
        )


def _spread(classes: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    spread = np.full(size, UNKNOWN)
    spread[places[places >= 0]] = classes[places >= 0]
    return spread


def _agreement(said: np.ndarray, truth: np.ndarray) -> float:
    """Cohen's kappa, less two standard errors: 0 for guessers, and near 1 for perfect votes."""
    said, truth = said[truth != UNKNOWN], truth[truth != UNKNOWN]
    if not len(said):
        return -math.inf
    size = int(max(said.max(), truth.max())) + 1
    chance = np.bincount(said, None, size) @ np.bincount(truth, None, size) / len(said) ** 2
    return float((np.mean(said == truth) - chance) / max(1 - chance, 1e-9) - 2 / len(said) ** 0.5)
