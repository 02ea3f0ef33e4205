"""Which columns hold the items, the voters, the votes and the truth."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wvjax.tables.reading.contents import holds_names, holds_votes, share_of_labels, vote_spellings
from wvjax.tables.reading.headers import NUMBER, Table, option, position, role_of
from wvjax.tables.reading.remedies import likely_roles, long_remedy
from wvjax.tables.reading.sheets import Sheet, listing

LEFT_OUT = "-"
# Beside voters' columns, each of these is as likely the truth as a voter.
_DOUBTFUL = re.compile(
    r"labels?|class|answer|reference|outcome|is correct|answer key|y( test)?"
    r"|(true|correct|actual|expected)( .*)?|(.* )?(truths?|gold)( .*)?"
)
_SUMMARY = re.compile(r"(majority|consensus|final)( .*)?")
_REMARKS = {"note", "comment", "remark", "reason", "description", "date", "time", "timestamp"}


@dataclass(frozen=True)
class Layout:
    """A long table has a `voter` column and one of `votes`. In a wide one each is a voter's."""

    votes: list[int]
    item: int | None
    voter: int | None
    truth: int | None
    notes: list[str] = field(default_factory=list)


class Expected(NamedTuple):
    """What is known before the table is read: cells that are no names, and voters' names."""

    words: Sequence[str]
    voters: Sequence[str]
    truth_elsewhere: bool


def find_layout(table: Table, ignore: Sequence[str], expected: Expected) -> Layout:
    body, names = table.body, table.names
    if not len(body.cells):
        raise ValueError(f"{body.name} has a header and no votes")
    ignored = {position(names, name, body.name) for name in ignore}
    filled = np.count_nonzero(body.cells, axis=0)
    columns = [
        i
        for i, name in enumerate(names)
        if i not in ignored and name != LEFT_OUT and (name or filled[i])
    ]
    for i in columns[1:]:
        if not names[i]:
            row = int((body.cells[:, i] != 0).argmax())
            raise ValueError(
                f"{body.place(row)}: {body.row(row)[i]!r:.40} stands in column {i + 1}, which has "
                "no name; name the column, or put quotation marks round a cell that holds a comma"
            )
    by_role = _by_role(table, [i for i in columns if not _is_known_voter(table, i, expected)])
    truth = _only(table, by_role, "truth")
    if _is_long(table, by_role, expected.words):
        return _long(table, columns, by_role, truth, expected.words)
    if {"voter", "vote"} & set(table.assigned):
        raise ValueError(_lacks(table, "voter" if by_role.get("vote") else "vote"))
    layout = _wide(table, [i for i in columns if i != truth], by_role, truth, expected)
    new = [names[i] for i in layout.votes if names[i] not in expected.voters]
    has_truth = truth is not None or expected.truth_elsewhere
    layout.notes.extend(_doubts(table, new, has_truth=has_truth))
    if layout.item is not None and not has_truth:
        layout.notes.extend(_rows_of_truth(body, layout.item))
    return layout


def _is_known_voter(table: Table, column: int, expected: Expected) -> bool:
    """In new votes, a voter who was assessed is a voter whatever their name suggests."""
    known = table.names[column] in expected.voters
    return (
        known and share_of_labels(table, column, vote_spellings(table, [], expected.words)) >= 0.5
    )


def _doubts(table: Table, voters: list[str], *, has_truth: bool) -> list[str]:
    """The truth, or a summary of the votes, would pass for the best of the voters."""
    words = {name: " ".join(re.findall(r"[^\W_]+", name.casefold())) for name in voters}
    lettered = sum(len(word) == 1 for word in words.values()) > 1
    words = {name: word for name, word in words.items() if not (lettered and word == "y")}
    doubtful = [name for name, word in words.items() if _DOUBTFUL.fullmatch(word)]
    if doubtful and not has_truth:
        raise ValueError(
            f"{table.heading}: the column {doubtful[0]!r:.40} could be the truth or a voter; "
            f"pass {option('truth', doubtful[0])}, or rename it"
        )
    doubtful += [name for name, word in words.items() if _SUMMARY.fullmatch(word)]
    note = f"Read as voters: {listing(doubtful)}. If one is no voter, leave it out with --ignore."
    return [note] if doubtful else []


def _rows_of_truth(body: Sheet, item: int) -> list[str]:
    """A table with a row for each voter has the truth in its first row or its last."""
    ends = dict.fromkeys(body.texts[code] for code in body.cells[[0, -1], item])
    return [
        f"The row {name!r:.40} was read as an item. If each row is a voter, transpose the table."
        for name in ends
        if role_of(name) == "truth"
    ]


def _by_role(table: Table, columns: list[int]) -> dict[str | None, list[int]]:
    by_role: dict[str | None, list[int]] = {}
    for i in columns:
        if i not in table.assigned.values():
            by_role.setdefault(role_of(table.names[i]), []).append(i)
    return by_role | {role: [i] for role, i in table.assigned.items()}


def _only(table: Table, by_role: dict[str | None, list[int]], role: str) -> int | None:
    found = by_role.get(role, [])
    if len(found) > 1:
        names = [table.names[i] for i in found]
        raise ValueError(
            f"{table.heading}: the columns {listing(names)} could each be the {role}; "
            f"choose with {' or '.join(option(role, name) for name in names[:8])}"
        )
    return next(iter(found), None)


def _lacks(table: Table, role: str) -> str:
    return (
        f"{table.heading}: this looks like a table with a row for each vote, but no column has a "
        f"usual name for the {role}, which --columns {role}=NAME would give it; "
        f"{long_remedy(table)}"
    )


def _is_long(table: Table, by_role: dict[str | None, list[int]], words: Sequence[str]) -> bool:
    """Voters of a wide table may be named 'expert' or 'model', and then hold votes, not names."""
    voters, votes = by_role.get("voter"), by_role.get("vote")
    if not (voters and votes) or {"voter", "vote"} & set(table.assigned):
        return bool(voters and votes)
    spellings = vote_spellings(table, votes, words)
    if any(share_of_labels(table, i, spellings) < 0.9 for i in voters):
        return True
    # Voters may be numbered as the labels are. Then some item has two of them.
    items = _item_columns(table, by_role)
    if not items:
        return False
    item, voter = table.body.cells[:, [items[0], voters[0]]].T
    one_of_each = np.zeros(len(table.body.texts), voter.dtype)
    one_of_each[item] = voter
    return bool((one_of_each[item] != voter).any())


def _item_columns(table: Table, by_role: dict[str | None, list[int]]) -> list[int]:
    return by_role.get("item") or [i for i in by_role.get(NUMBER, []) if table.names[i]]


def _long(
    table: Table,
    columns: list[int],
    by_role: dict[str | None, list[int]],
    truth: int | None,
    words: Sequence[str],
) -> Layout:
    item = _only(table, {"item": _item_columns(table, by_role)}, "item")
    voter, vote = _only(table, by_role, "voter"), _only(table, by_role, "vote")
    assert vote is not None
    cells = table.body.cells
    # A running number that never repeats numbers the votes.
    running = not by_role.get("item") and len(cells) > 2
    if item is None or (running and len(np.unique(cells[:, item])) == len(cells)):
        raise ValueError(_lacks(table, "item"))
    spellings = vote_spellings(table, [vote], words)
    rivals = [
        table.names[i]
        for i in columns
        if i not in (item, voter, vote, truth) and table.names[i]
        if holds_votes(table, i, spellings)
    ]
    note = (
        f"The votes were read from {table.names[vote]!r:.40}. These columns hold the same labels, "
        f"and were left out: {listing(rivals)}; --columns vote=NAME,truth=NAME gives them a role."
    )
    return Layout([vote], item, voter, truth, [note] if rivals else [])


def _wide(
    table: Table,
    columns: list[int],
    by_role: dict[str | None, list[int]],
    truth: int | None,
    expected: Expected,
) -> Layout:
    body, names = table.body, table.names
    remarks = _remarks(table, columns, expected.words)
    columns = [i for i in columns if i not in remarks]
    # The items' names stand under a usual name, or else in the first column that has a name.
    usual = by_role.get("item", []) + [i for i in by_role.get(NUMBER, []) if names[i]]
    first = [i for i in columns if names[i]][:1]
    candidates = list(dict.fromkeys(usual + first + [i for i in columns if not names[i]]))
    others = [i for i in columns if i not in candidates]
    if truth is not None:
        others.append(truth)
    spellings = vote_spellings(table, others or candidates[-2:-1] or candidates, expected.words)
    # Judges may well be named 'text' and 'image'.
    given = [table.assigned.get("item"), *(i for i in usual if names[i].casefold() == "item")]
    usual = [i for i in usual if i in given or not holds_votes(table, i, spellings)]
    index = [i for i in columns if i < body.levels]
    describing = [i for i in candidates if i in usual + index or holds_names(table, i, spellings)]
    describing = [i for i in describing if names[i] not in expected.voters]
    describing += [i for i in index if i not in describing]
    voters = [i for i in columns if i not in describing]
    item = next(iter(describing), None)
    if not {names[i] for i in voters} <= set(expected.voters):
        _refuse_half_long(table, voters, item)
        _refuse_export(table, item)
    _check_names(table, voters)
    silent = [i for i in voters if not body.cells[:, i].any()]
    notes = [
        f"{why}, and left out: {listing([names[i] for i in found])}."
        for why, found in {
            "Not votes": [i for i in describing[1:] + remarks if names[i]],
            "Empty": silent,
        }.items()
        if found
    ]
    return Layout(voters, item, None, truth, notes)


def _remarks(table: Table, columns: list[int], words: Sequence[str]) -> list[int]:
    """The columns past the first that are named as remarks are, and do not hold votes either."""
    named = [i for i in columns[1:] if table.names[i].casefold().removesuffix("s") in _REMARKS]
    named = [i for i in named if i not in table.assigned.values()]
    spellings = vote_spellings(table, [i for i in columns if i not in named], words)
    return [i for i in named if share_of_labels(table, i, spellings) < 0.5]


def _refuse_half_long(table: Table, voters: list[int], item: int | None) -> None:
    """Raise if the table is long, though only one of its voter and vote has a usual name."""
    roles = {role_of(table.names[i]): i for i in voters}
    if item is not None and "item" not in table.assigned and role_of(table.names[item]) == "voter":
        raise ValueError(
            f"{_lacks(table, 'vote')}; if each row is a voter, transpose the table; if each is an "
            f"item, pass {option('item', table.names[item])}"
        )
    if len(voters) == 2 and set(roles) == {"voter", "vote"}:
        name = table.names[roles["voter"]]
        raise ValueError(
            f"{table.heading}: the column {name!r:.40} could name the voters or hold one voter's "
            f"votes; pass {option('voter', name)}, or rename it"
        )
    for found, lacking in (("voter", "vote"), ("vote", "voter")):
        if found in roles and len(voters) == 2:
            one, other = voters
            if share_of_labels(table, one, vote_spellings(table, [other], ())) < 0.1:
                raise ValueError(_lacks(table, lacking))


def items_recur(table: Table, item: int | None) -> bool:
    """Whether many rows share an item, as they do in a table with a row for each vote."""
    rows = len(table.body.cells)
    return item is not None and len(np.unique(table.body.cells[:, item])) <= 0.75 * rows


def _refuse_export(table: Table, item: int | None) -> None:
    """Raise if the items come back row after row, each time with another name beside them."""
    if items_recur(table, item) and {"item", "voter"} <= set(likely_roles(table)):
        raise ValueError(
            f"{table.heading}: this looks like a table with a row for each vote, whose columns "
            f"lack the usual names; {long_remedy(table)}"
        )


def _check_names(table: Table, voters: list[int]) -> None:
    if not voters:
        raise ValueError(f"{table.heading}: no column holds a voter's votes")
    seen = {""}
    for i in voters:
        if (name := table.names[i]) in seen:
            fault = f"repeats the name {name!r:.40}" if name else "has no name"
            raise ValueError(f"{table.heading}: column {i + 1} {fault}; each voter needs their own")
        seen.add(name)
