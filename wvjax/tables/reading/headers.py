"""Which row of a sheet is its header, and what the usual names in one mean."""

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from wvjax.tables.reading.labels import Marks, commonest, folded
from wvjax.tables.reading.sheets import Sheet, described, listing, text_of
from wvjax.text import visible

Columns: TypeAlias = str | Sequence[str] | Mapping[str, str] | None

ROLES = ("item", "voter", "vote", "truth")
# A running number names the items only where no other column does.
NUMBER = "number"
_NAMES = {
    "item": "item task question example sample image instance object document doc case hit unit "
    "prompt text file url",
    "voter": "voter worker annotator judge rater expert labeler labeller model reviewer coder "
    "grader user classifier contributor",
    "vote": "vote label answer response prediction judgment judgement annotation rating verdict "
    "decision class value",
    "truth": "truth gold groundtruth gt truelabel goldlabel truthlabel goldstandard goldanswer "
    "groundtruthlabel goldenlabel trueanswer trueclass correctlabel correctanswer target actual "
    "expected ytrue",
    NUMBER: "id index row no nr number unnamed0",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()} | {"": NUMBER}
# These have a role in a header, but are no sign that a row is one.
_VOTES_TOO = {"", "no"}
_MAX_TITLE_ROWS = 30
_SAMPLE_ROWS = 2000


class NoHeaderError(ValueError):
    """The votes start in the first row."""


class Table(NamedTuple):
    """The rows below the header, with the names of the columns and the roles the user gave.

    `heading` is the place that a message about the header names. Where the user `listed` all
    the names, `header` holds those that they replace, if there were any.
    """

    body: Sheet
    names: list[str]
    heading: str
    assigned: dict[str, int]
    notes: list[str]
    listed: list[str] | None = None
    header: list[str] | None = None


def role_of(name: str) -> str | None:
    """The role that a usual name implies: `Worker ID` and `worker_id` are both a voter."""
    bare = re.sub(r"[\W_]", "", name.casefold())
    return _ROLE_OF.get(bare) or _ROLE_OF.get(re.sub(r"(?<=.)(id|name)$", "", bare))


def with_header(sheet: Sheet, columns: Columns) -> Table:
    """Split off the titles and the header, or else name the columns as the user did."""
    listed, mapped = _parsed(columns)
    if listed is not None:
        return _named_by_user(sheet, listed)
    body, names, heading = split_header(sheet)
    assigned = {role: position(names, name, sheet.name) for role, name in mapped.items()}
    if len(set(assigned.values())) < len(assigned):
        raise ValueError("--columns gives two roles to one column")
    return Table(body, names, heading, assigned, [])


def position(names: list[str], wanted: str, source: str) -> int:
    exact = [i for i, name in enumerate(names) if name == wanted]
    found = exact or [i for i, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(found) != 1:
        raise ValueError(
            f"{source} has {len(found) or 'no'} column{'s' if found else ''} named {wanted!r}; "
            f"it has {listing([name for name in names if name])}"
        )
    return found[0]


def option(role: str, name: str) -> str:
    """The option that gives a column a role, ready to paste into a shell."""
    return f"--columns {role}={shlex.quote(visible(name))}"


def _parsed(columns: Columns) -> tuple[list[str] | None, dict[str, str]]:
    """`columns` as names for all the columns, or as roles for some that the header names."""
    if columns is None:
        return None, {}
    if not (isinstance(columns, str) or pd.api.types.is_list_like(columns)):
        raise ValueError(f"columns must be names, as in 'voter,item,vote', not {columns!r:.40}")
    if not isinstance(columns, Mapping):
        names = [text_of(x) for x in (columns.split(",") if isinstance(columns, str) else columns)]
        if not any("=" in name for name in names):
            return names, {}
        columns = dict(name.partition("=")[::2] for name in names)
    mapped = {text_of(role).casefold(): text_of(name) for role, name in columns.items()}
    if not set(mapped) <= set(ROLES):
        raise ValueError(
            "--columns takes every column's name, as in voter,item,vote, or ROLE=NAME for the "
            f"roles {', '.join(ROLES)}; it has no role {min(set(mapped) - set(ROLES))!r}"
        )
    return None, mapped


def header_row(sheet: Sheet) -> int:
    """Of the rows that fill most of the columns, the first that has the most usual names."""
    used = np.count_nonzero(sheet.cells[:_SAMPLE_ROWS], axis=0) > 1

    def filled(index: int) -> int:
        # A frame's index is saved under an empty name.
        return int(np.count_nonzero(sheet.cells[index, 1:][used[1:]]) + used[0])

    def merit(index: int) -> tuple[bool, int, int]:
        wide = 2 * filled(index) > used.sum() and np.count_nonzero(sheet.cells[index]) > 1
        return bool(wide), len(roles_in(sheet, index)), filled(index)

    def above_votes(index: int) -> bool:
        return len(roles_in(sheet, index)) > 1 or not _looks_like_data(sheet, index)

    # A full row above the votes beats one among them whose item is named 'image' or 'gold'.
    rows = range(min(len(sheet.cells), _MAX_TITLE_ROWS + 1))
    full = [i for i in itertools.takewhile(above_votes, rows) if filled(i) == used.sum()]
    return max([i for i in full if merit(i)[0]] or rows, key=merit)


def roles_in(sheet: Sheet, index: int) -> set[str]:
    """The roles that a row names. A word that recurs is a value, such as a label 'model'."""
    names = np.array(sheet.row(index), object)[~_recurring(sheet, index)]
    return {role for name in names if name.casefold() not in _VOTES_TOO and (role := role_of(name))}


def _recurring(sheet: Sheet, index: int) -> np.ndarray:
    """Which of a row's cells stand again in their column, other than in a copy of the row."""
    row = sheet.cells[index]
    same = sheet.cells[: index + _SAMPLE_ROWS] == row
    recurring: np.ndarray = same[~same.all(axis=1)].any(axis=0) & (row != 0)
    return recurring


def _looks_like_data(sheet: Sheet, index: int) -> bool:
    row = sheet.cells[index]
    names = [name for name in sheet.row(index) if name]
    if len(names) < 2 or _counts_up(names) or _counts_up(names[1:]):
        return False
    # In a table of a few rows, a label may stand again only in another column.
    sample = sheet.cells[: index + _SAMPLE_ROWS]
    echoed = np.isin(row[row != 0][1:], sample[(sample != row).any(axis=1), 1:]).all()
    return bool(_recurring(sheet, index).any() or (echoed and len(names) > 2))


def _counts_up(names: list[str]) -> bool:
    """Whether these are the names of numbered voters."""
    counting = [[str(start + i) for i in range(len(names))] for start in (0, 1)]
    return len(names) > 2 and names in counting


def split_header(sheet: Sheet) -> tuple[Sheet, list[str], str]:
    """The rows below the header, the header, and its place."""
    if sheet.header:
        return sheet, sheet.header, sheet.name
    index = header_row(sheet)
    named = bool(roles_in(sheet, index))
    for above in range(index + (not named)):
        if _looks_like_data(sheet, above):
            raise NoHeaderError(
                f"{sheet.place(above)}: this looks like votes, and no header stands above it; "
                f"{_naming(sheet.take(np.s_[above:]))}; or if this row is the header, name one of "
                "its columns item or truth"
            )
    body = sheet.take(np.s_[index + 1 :])
    # Files that were joined end to end repeat their header.
    body = body.take((body.cells != sheet.cells[index]).any(axis=1))
    return body, sheet.row(index), sheet.place(index)


def _naming(body: Sheet) -> str:
    """Only the user knows whether items or voters come first, so each order has its condition."""
    used = np.flatnonzero(body.cells.any(axis=0)).tolist()
    wide = "if each voter has a column, name every column, as in --columns item,ann,bo,truth"
    if not 3 <= len(used) <= 5:
        return f"its columns are {described(body)}; {wide}, with - for one to leave out"
    sizes = {i: len(np.unique(body.cells[:, i])) for i in used}
    most, next_most, *rest = sorted(used, key=lambda i: -sizes[i])

    def line(item: int, voter: int) -> str:
        roles = {item: "item", voter: "voter"} | ({rest[0]: "vote"} if len(rest) == 1 else {})
        return f"--columns {','.join(roles.get(i, 'ROLE') for i in used)}"

    others = "" if len(rest) == 1 else " (each ROLE is vote, truth, or - to leave the column out)"
    return (
        f"its columns are {described(body)}; if each row is one vote, pass {line(most, next_most)} "
        f"if column {most + 1} names the items, but {line(next_most, most)} if it names the "
        f"voters{others}; {wide}"
    )


def _named_by_user(sheet: Sheet, listed: list[str]) -> Table:
    if sheet.header:
        extra = len(sheet.header) - len(listed)
        if extra not in (0, 1):
            raise ValueError(
                f"columns has {len(listed)} names, but {sheet.name} has "
                f"{len(sheet.header) - 1} columns"
            )
        _check_order(sheet.header[extra:], listed, sheet.name)
        names = sheet.header[:extra] + listed
        return Table(sheet, names, sheet.name, {}, [], listed, sheet.header)
    first, notes, replaced = 0, [], None
    while first < min(_MAX_TITLE_ROWS, len(sheet.cells) - 1) and _is_heading(sheet, first):
        if len(header := [name for name in sheet.row(first) if name]) >= len(listed):
            _check_order(header, listed, sheet.place(first))
            replaced = sheet.row(first)
            notes.append(f"Row {sheet.lines[first]} was taken for a header, and holds no votes.")
        first += 1
    body = sheet.take(np.s_[first:])
    used = np.flatnonzero(body.cells.any(axis=0))
    width = body.cells.shape[1]
    start = used[0] if len(listed) < width else 0
    if start + len(listed) > width or used[-1] >= start + len(listed):
        longest = int((body.cells[:, used[-1]] != 0).argmax())
        raise ValueError(
            f"{body.place(longest)}: there are {used[-1] + 1 - used[0]} columns, but --columns "
            f"names {len(listed)}; write - for a column to leave out"
        )
    if notes:
        body = body.take((body.cells != sheet.cells[first - 1]).any(axis=1))
    names = ([""] * start + listed + [""] * width)[:width]
    return Table(body, names, sheet.name, {}, notes, listed, replaced)


def _check_order(header: list[str], listed: list[str], place: str) -> None:
    """Voters and items that change places would still make a table, but the wrong one."""
    roles = [role_of(name) for name in listed]
    for name, role in zip(header, roles, strict=False):
        if {role_of(name), role} == {"item", "voter"} and role_of(name) in roles:
            raise ValueError(
                f"{place}: --columns makes the column {name!r:.40} the {role}; list the columns "
                f"in their order, or if that is meant, pass {option(str(role), name)}"
            )


def _is_heading(sheet: Sheet, index: int) -> bool:
    """Whether a row is a title or a header, in a file whose columns the user has named."""
    below = sheet.take(np.s_[index + 1 : index + _SAMPLE_ROWS])
    below = below.take((below.cells != sheet.cells[index]).any(axis=1))
    words = {i: folded(name) for i, name in enumerate(sheet.row(index)) if name}
    cells = Marks(below, list(range(below.cells.shape[1])), [])
    labels = ["0", "1", *commonest([cells], ())[:2]]
    # A heading has words of its own, where a vote in another spelling does not.
    if any(word in labels or word in _spellings_in(below, i) for i, word in words.items()):
        return False
    return len(below.cells) > 2 or len(words) == 1 or len(roles_in(sheet, index)) > 1


def _spellings_in(sheet: Sheet, column: int) -> set[str]:
    return {folded(sheet.texts[code]) for code in np.unique(sheet.cells[:, column])}
