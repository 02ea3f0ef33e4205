"""Items and voters, numbered in the order of their names."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wvjax.tables.reading.headers import Table
from wvjax.tables.reading.layouts import Layout
from wvjax.tables.reading.sheets import Sheet, listing


class Names(NamedTuple):
    """Distinct names in order, as text and as given, and each row's number among them, or −1."""

    texts: list[str]
    values: np.ndarray
    of_row: np.ndarray


def item_names(body: Sheet, column: int | None) -> Names:
    if column is not None:
        return _names(body, column, np.s_[:])
    numbers = np.arange(len(body.cells))
    return Names([str(i + 1) for i in numbers.tolist()], (numbers + 1).astype(object), numbers)


def voter_names(
    table: Table, layout: Layout, row: np.ndarray, column: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Those who cast the votes in these cells of the layout's columns, and each vote's voter."""
    if layout.voter is not None:
        voters, _, voter = _names(table.body, layout.voter, row)
        return voters, voter
    active = np.flatnonzero(np.bincount(column))
    active = active[_in_order([table.names[layout.votes[i]] for i in active])]
    number = np.zeros(len(layout.votes), int)
    number[active] = np.arange(len(active))
    return [table.names[layout.votes[i]] for i in active], number[column]


def notes_on_voters(voters: list[str]) -> list[str]:
    """Names are kept as they are, so a slip in one would make a new voter without a word."""
    alike = defaultdict(list)
    for name in voters:
        alike[_loosely(name)].append(name)
    twins = [name for names in alike.values() if len(names) > 1 for name in names]
    return [f"Names that are nearly alike, and were kept apart: {listing(twins)}."] if twins else []


def respelled(names: list[str], known: Sequence[str], notes: list[str]) -> list[str]:
    """New names as the known ones are written, where only one can be meant and it is absent."""
    uses, meanings = Counter(map(_loosely, names)), Counter(map(_loosely, set(known)))
    meant = {key: name for name in known if uses[key := _loosely(name)] == meanings[key] == 1}
    written = [meant.get(_loosely(name), name) for name in names]
    if changed := [new for new, old in zip(names, written, strict=True) if new != old]:
        notes.append(f"Read as the assessed names that differ only in case: {listing(changed)}.")
    return written


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".,")


def _in_order(texts: Sequence[str]) -> list[int]:
    # Shorter names come first, so that 9 comes before 10.
    alphabetical = sorted(range(len(texts)), key=texts.__getitem__)
    return sorted(alphabetical, key=list(map(len, texts)).__getitem__)


def _names(sheet: Sheet, column: int, rows: np.ndarray | slice) -> Names:
    codes, given = sheet.cells[rows, column], sheet.values_in([column])
    distinct = np.unique(codes[codes != 0])
    ordered = distinct[_in_order([sheet.texts[code] for code in distinct.tolist()])].tolist()
    number = np.full(len(sheet.texts), -1)
    number[ordered] = np.arange(len(ordered))
    values = np.fromiter((given[code] for code in ordered), object, len(ordered))
    return Names([sheet.texts[code] for code in ordered], values, number[codes])
