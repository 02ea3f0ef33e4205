"""The truth from a second table, matched to the items of the votes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wvjax.tables.reading.headers import (
    NUMBER,
    header_row,
    role_of,
    roles_in,
    split_header,
)
from wvjax.tables.reading.labels import Marks, commonest, folded
from wvjax.tables.reading.sheets import Sheet, listing, read_sheet, text_of
from wvjax.tables.reading.votes import UNKNOWN

# In a table of truths these name no vote.
_TRUTH_HERE = {"label", "answer", "class", "y"}


class Truths(NamedTuple):
    """A column of truths, and the number of each row's item, or −1 if it has no votes."""

    marks: Marks
    item: np.ndarray
    # In a second table, the column that names the items.
    name_column: int = 0

    def names(self) -> np.ndarray:
        sheet = self.marks.sheet
        names: np.ndarray = np.array(sheet.texts, object)[sheet.cells[:, self.name_column]]
        return names


def read_truths(source: Any, votes: Marks, items: list[str], abstain: Sequence[str]) -> Truths:
    if isinstance(pairs := _as_series(source), Mapping | pd.Series):
        source = pd.DataFrame(list(pairs.items()), columns=["item", "truth"])
    sheet = read_sheet(source, "the table of truths")
    number_of_code = pd.Index(items, dtype=object).get_indexer(pd.Index(sheet.texts, dtype=object))
    labels = set(commonest([votes], abstain))
    if sheet.header or _has_header(sheet, number_of_code, labels):
        body, names, _ = split_header(sheet)
    else:
        body = _below_headings(sheet, number_of_code, labels)
        names = [""] * sheet.cells.shape[1]
    item, truth = _columns(body, names, number_of_code)
    numbers = number_of_code[body.cells[:, item]]
    if not (numbers >= 0).any():
        theirs = [body.texts[code] for code in body.cells[:3, item]]
        raise ValueError(
            f"no item of {sheet.name} is among the votes: it has {listing(theirs)}, and the "
            f"votes have {listing(items[:3])}; it needs the item first, and then the truth, and "
            "the votes must not have their items and voters exchanged"
        )
    return Truths(Marks(body, [truth], [names[truth] or "truth"]), numbers, item)


def check_matching(source: Any, truths: Truths, votes: Sheet, item: int | None) -> list[str]:
    """Refuse truths that may go by the rows of `votes`, and so land on other items than theirs."""
    unmatched = bool((truths.item < 0).any())
    if item is None or (votes.renumbered and item == 0):
        if votes.header or unmatched:
            raise ValueError(
                f"{votes.name} has no names for its items, so the truths cannot be matched to its "
                "rows; give it a column named item, or put the truth in a column named truth"
            )
        return ["The items have no names, so a truth's item was taken for its place, from 1."]
    series = _as_series(source)
    if votes.header and isinstance(series, pd.Series) and series.index.name is None:
        rows, items = votes.cells[:, 0], votes.cells[:, item]
        by_row = set(map(text_of, series.index)) <= {votes.texts[code] for code in rows.tolist()}
        if by_row and (rows != items).any() and (unmatched or len(np.unique(items)) == len(items)):
            raise ValueError(
                f"the index of truth could mean the rows of the votes or the items in the column "
                f"{votes.header[item]!r:.40}; for rows, pass votes.assign(truth=truth), and for "
                "items, truth.rename_axis('item')"
            )
    return []


def known_truth(
    truths: Sequence[Truths], classes: Sequence[np.ndarray], items: list[str], notes: list[str]
) -> np.ndarray:
    """Each item's class, given the class in each row of each column of truths."""
    known = np.full(len(items), UNKNOWN)
    places = []
    for (marks, item, _), stated in zip(truths, classes, strict=True):
        rows = np.flatnonzero((stated != UNKNOWN) & (item >= 0))
        if unmatched := np.count_nonzero(stated != UNKNOWN) - len(rows):
            notes.append(f"Truths for items that are not among the votes: {unmatched:,}.")
        # Assigning in reverse leaves each item's first truth, which the others must match.
        fresh = rows[known[item[rows]] == UNKNOWN][::-1]
        known[item[fresh]] = stated[fresh]
        places.append((marks.sheet, item, stated))
        if (conflict := known[item[rows]] != stated[rows]).any():
            at = rows[conflict.argmax()]
            earlier = next(
                sheet.place(given.argmax())
                for sheet, of_row, values in places
                if (given := (of_row == item[at]) & (values != UNKNOWN)).any()
            )
            many = 10 * np.count_nonzero(conflict) > len(rows) > 20
            remedy = "so do many more, so check which column names the items"
            raise ValueError(
                f"{marks.sheet.place(at)}: the truth of item {items[item[at]]!r:.40} conflicts "
                f"with the one in {earlier}; {remedy if many else 'keep one of them'}"
            )
    return known


def _as_series(source: Any) -> Any:
    """A frame of one column has its items in its index."""
    return (
        source.iloc[:, 0] if isinstance(source, pd.DataFrame) and source.shape[1] == 1 else source
    )


def _has_header(sheet: Sheet, number_of_code: np.ndarray, labels: set[str]) -> bool:
    """Whether a row names the truth above the first truth. Below it, 'gold' is just an item."""
    index = header_row(sheet)
    return bool(roles_in(sheet, index) & {"truth", "vote"}) and not any(
        (number_of_code[sheet.cells[i]] >= 0).any()
        and any(folded(x) in labels for x in sheet.row(i))
        for i in range(index + 1)
    )


def _below_headings(sheet: Sheet, number_of_code: np.ndarray, labels: set[str]) -> Sheet:
    """The rows from the first that holds an item or a label. Those above are titles or a header."""
    for index, codes in enumerate(sheet.cells):
        if (number_of_code[codes] >= 0).any() or any(folded(x) in labels for x in sheet.row(index)):
            return sheet.take(np.s_[index:])
    return sheet


def _columns(body: Sheet, names: list[str], number_of_code: np.ndarray) -> tuple[int, int]:
    """Those of the item and of the truth: by their names, or else the two that there are."""
    used = np.flatnonzero(body.cells.any(axis=0)).tolist()
    roles = [role_of(name) if name else None for name in names]
    named = [i for i, role in enumerate(roles) if role == "truth"]
    named = named or [i for i, name in enumerate(names) if name.casefold() in _TRUTH_HERE]
    if not used or (named and not set(named) & set(used)):
        raise ValueError(f"{body.name} has a header and no truths")
    # Of an id and a text, either could be what the votes go by.
    usual = [i for role in ("item", NUMBER) for i in used if roles[i] == role]
    matching = [i for i in usual if (number_of_code[body.cells[:, i]] >= 0).any()]
    # An index without a name holds the items only if nothing else could.
    rest = used[1:] if len(used) > 2 and any(names) and not names[used[0]] else used
    truth = [i for i in named if i in used] or [i for i in rest if i not in usual][-1:]
    item = [i for i in matching if roles[i] == roles[matching[0]]] or usual[:1]
    item = item or [i for i in rest if i not in truth]
    if len(item) != 1 or len(truth) != 1 or (not named and len(rest) != 2):
        raise ValueError(
            f"{body.name} has {len(rest)} column{'s' * (len(rest) != 1)}; it needs two, the item "
            "and then its truth, or a header that names one column item and one truth"
        )
    return item[0], truth[0]
