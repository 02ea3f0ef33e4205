"""A wide or long table of votes, and its truth, read into one form."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wvjax.tables.reading.headers import Columns, Table, listing, position, with_header
from wvjax.tables.reading.labels import Labels, Marks, find_labels, notes_on_labels
from wvjax.tables.reading.layouts import Expected, Layout, find_layout
from wvjax.tables.reading.sheets import Sheet, check_size, read_sheet, text_of
from wvjax.tables.reading.truths import Truths, check_matching, read_truths
from wvjax.tables.reading.votes import Votes

MAX_VOTES = 5_000_000
MAX_VOTERS = 100_000


@dataclass(frozen=True)
class VoteTable:
    """Votes with their names.

    Items and voters are numbered in the order of their names, and the votes are sorted, so that no
    result depends on the layout or the order of a file. `listed` restores the items' own order.
    `roles` and `ignored` are what the user said of the columns, by their names.
    """

    votes: Votes
    items: np.ndarray
    listed: np.ndarray
    voters: list[str]
    labels: Labels
    notes: list[str]
    roles: dict[str, str]
    ignored: list[str]


class _Names(NamedTuple):
    """Distinct names in order, as text and as given, and each row's number among them, or −1."""

    texts: list[str]
    values: np.ndarray
    of_row: np.ndarray


def read_votes(
    source: Any,
    *,
    truth: Any = None,
    columns: Columns = None,
    abstain: Any = (),
    ignore: Any = (),
    like: VoteTable | None = None,
) -> VoteTable:
    """Read a path or a data frame. It must use the labels of `like`, if that is given."""
    abstain, ignore = _as_texts(abstain), _as_texts(ignore)
    table = with_header(read_sheet(source, "the table of votes"), columns)
    if like is None:
        expected = Expected(abstain, [], truth_elsewhere=truth is not None)
    else:
        table, ignore = _as_before(table, ignore, like)
        expected = Expected([*abstain, *like.labels.spellings], like.voters, truth_elsewhere=True)
    layout = find_layout(table, ignore, expected)
    body, items = table.body, _item_names(table.body, layout.item)
    marks = _marks(table, layout.votes)
    check_size(body.name, int(np.count_nonzero(marks.cells)), MAX_VOTES, "votes")
    truths = [] if layout.truth is None else [Truths(_marks(table, [layout.truth]), items.of_row)]
    if truth is not None:
        truths.append(read_truths(truth, marks, items.texts, abstain))
        table.notes.extend(check_matching(truth, truths[-1], body, layout.item))
    every = [marks, *(part.marks for part in truths)]
    labels = find_labels(every, abstain) if like is None else like.labels.abstaining(abstain)
    notes = table.notes + layout.notes + notes_on_labels(labels, marks, abstain)
    item, voter, sign, voters = _cast(table, layout, items, labels.signs(marks), notes)
    notes += _notes_on_voters(voters)
    known = _known_truth(truths, labels, items.texts, notes)
    votes = Votes(item, voter, sign, known, len(voters))
    listed = pd.unique(items.of_row[items.of_row >= 0])
    roles = {role: table.names[i] for role, i in table.assigned.items()}
    ignored = [table.names[position(table.names, name, body.name)] for name in ignore]
    return VoteTable(votes, items.values, listed, voters, labels, notes, roles, ignored)


def _as_before(table: Table, ignore: list[str], like: VoteTable) -> tuple[Table, list[str]]:
    """Columns keep the roles that they were assessed in, or the truth could come to vote."""
    free = {name: i for i, name in enumerate(table.names) if i not in table.assigned.values()}
    roles = {role: free[name] for role, name in like.roles.items() if name in free}
    ignored = [name for name in like.ignored if name in free]
    if "truth" in roles:
        ignored.append(table.names[roles.pop("truth")])
    return table._replace(assigned=roles | table.assigned), ignore + ignored


def _as_texts(words: Any) -> list[str]:
    several = pd.api.types.is_list_like(words)
    return [text_of(word) for word in (words if several else [words]) if word is not None]


def _marks(table: Table, columns: list[int]) -> Marks:
    return Marks(table.body, columns, [table.names[i] for i in columns])


def _notes_on_voters(voters: list[str]) -> list[str]:
    """Names are kept as they are, so a slip in one would make a new voter without a word."""
    alike = defaultdict(list)
    for name in voters:
        alike[unicodedata.normalize("NFKC", name).casefold().rstrip(".,")].append(name)
    twins = [name for names in alike.values() if len(names) > 1 for name in names]
    return [f"Names that are nearly alike, and were kept apart: {listing(twins)}."] if twins else []


def _in_order(texts: Sequence[str]) -> list[int]:
    # Shorter names come first, so that 9 comes before 10.
    return sorted(range(len(texts)), key=lambda i: (len(texts[i]), texts[i]))


def _names(sheet: Sheet, codes: np.ndarray) -> _Names:
    distinct = np.unique(codes[codes != 0])
    ordered = distinct[_in_order([sheet.texts[code] for code in distinct.tolist()])].tolist()
    number = np.full(len(sheet.texts), -1)
    number[ordered] = np.arange(len(ordered))
    values = np.fromiter((sheet.values[code] for code in ordered), object, len(ordered))
    return _Names([sheet.texts[code] for code in ordered], values, number[codes])


def _item_names(body: Sheet, column: int | None) -> _Names:
    if column is not None:
        return _names(body, body.cells[:, column])
    numbers = np.arange(len(body.cells))
    return _Names([str(i + 1) for i in numbers.tolist()], (numbers + 1).astype(object), numbers)


def _cast(
    table: Table, layout: Layout, items: _Names, signs: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """The item, voter and sign of each distinct vote, and the names of those who cast one."""
    body = table.body
    row, column = np.nonzero(signs)
    if not len(row):
        raise ValueError(f"{body.name} holds no votes")
    if layout.voter is None:
        active = np.flatnonzero(signs.any(axis=0))
        active = active[_in_order([table.names[layout.votes[i]] for i in active])]
        voters = [table.names[layout.votes[i]] for i in active]
        number = np.zeros(signs.shape[1], int)
        number[active] = np.arange(len(active))
        voter = number[column]
    else:
        voters, _, voter = _names(body, body.cells[row, layout.voter])
    check_size(body.name, len(voters), MAX_VOTERS, "voters")
    item, sign = items.of_row[row], signs[row, column]
    for role, numbers in {"item": item, "voter": voter}.items():
        if numbers.min() < 0:
            raise ValueError(f"{body.place(row[numbers.argmin()])}: a vote has no {role}")
    _, first, group = np.unique(item * len(voters) + voter, return_index=True, return_inverse=True)
    if (conflict := sign != sign[first][group]).any():
        at = conflict.argmax()
        raise ValueError(
            f"{body.place(row[at])}: the vote of {voters[voter[at]]!r:.40} on item "
            f"{items.texts[item[at]]!r:.40} conflicts with the one in row "
            f"{body.lines[row[first[group[at]]]]}; keep one of them, or if they are two items, "
            "pass --columns item=NAME for a column that tells them apart"
        )
    if repeats := len(row) - len(first):
        notes.append(f"Votes that repeat an earlier one, and were counted once: {repeats:,}.")
    return item[first], voter[first], sign[first], voters


def _known_truth(
    truths: Sequence[Truths], labels: Labels, items: list[str], notes: list[str]
) -> np.ndarray:
    known = np.zeros(len(items), np.int8)
    places = []
    for marks, item in truths:
        signs = labels.signs(marks)[:, 0]
        rows = np.flatnonzero((signs != 0) & (item >= 0))
        if unmatched := np.count_nonzero(signs) - len(rows):
            notes.append(f"Truths for items that are not among the votes: {unmatched:,}.")
        # Assigning in reverse leaves each item's first truth, which the others must match.
        fresh = rows[known[item[rows]] == 0][::-1]
        known[item[fresh]] = signs[fresh]
        places.append((marks.sheet, item, signs))
        if (conflict := known[item[rows]] != signs[rows]).any():
            at = rows[conflict.argmax()]
            earlier = next(
                sheet.place(given.argmax())
                for sheet, of_row, values in places
                if (given := (of_row == item[at]) & (values != 0)).any()
            )
            raise ValueError(
                f"{marks.sheet.place(at)}: the truth of item {items[item[at]]!r:.40} conflicts "
                f"with the one in {earlier}; keep one of them"
            )
    return known
