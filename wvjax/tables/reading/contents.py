"""Whether a column holds votes or names, judged from its first cells."""

from collections.abc import Sequence

import numpy as np

from wvjax.tables.reading.headers import Table
from wvjax.tables.reading.labels import MAX_CLASSES, MISSING, Marks, census, folded, label_spellings

_SAMPLE_ROWS = 5000
_FEW_ROWS = 10


def vote_spellings(table: Table, columns: Sequence[int | None], words: Sequence[str]) -> set[str]:
    """What a vote may look like in these columns, besides `words`."""
    sample = table.body.take(np.s_[:_SAMPLE_ROWS])
    marks = Marks(sample, [i for i in columns if i is not None], [])
    found = census([marks])
    spellings = label_spellings(found, words)[:MAX_CLASSES]
    # Classes come back, where names and remarks seldom do. A few rows cannot show that.
    few_rows = len(sample.cells) < _FEW_ROWS
    labels = spellings[:2] + [x for x in spellings[2:] if few_rows or found.counts[x] > 1]
    return {*labels, *map(folded, words), *MISSING}


def share_of_labels(table: Table, column: int, spellings: set[str]) -> float:
    codes = table.body.cells[:_SAMPLE_ROWS, column]
    found = [folded(table.body.texts[code]) in spellings for code in codes[codes != 0]]
    return float(np.mean(found)) if found else 1.0


def holds_votes(table: Table, column: int, spellings: set[str]) -> bool:
    """Mostly labels, which vary as a batch's number would not, and repeat as names would not."""
    codes = table.body.cells[:_SAMPLE_ROWS, column]
    return (
        1 < len(np.unique(codes)) < len(codes) and share_of_labels(table, column, spellings) >= 0.9
    )


def holds_names(table: Table, column: int, spellings: set[str]) -> bool:
    """Names are many, or are no labels. A voter who once mistyped a label is still a voter."""
    codes = table.body.cells[:_SAMPLE_ROWS, column]
    distinct = len({folded(table.body.texts[code]) for code in set(codes.tolist())} - MISSING)
    share = share_of_labels(table, column, spellings)
    return share < 1 and (distinct == len(codes) or (distinct > 2 and share < 0.5))
