"""A wide or long table of votes, and its truth, read into one form."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wvjax.tables.reading import leaks
from wvjax.tables.reading.classes import Classes, NotVotesError, find_classes, given_classes
from wvjax.tables.reading.headers import Columns, NoHeaderError, Table, position, with_header
from wvjax.tables.reading.labels import Labels, Marks, census
from wvjax.tables.reading.layouts import LEFT_OUT, Expected, Layout, find_layout, items_recur
from wvjax.tables.reading.names import Names, item_names, notes_on_voters, respelled, voter_names
from wvjax.tables.reading.remedies import likely_roles, long_remedy
from wvjax.tables.reading.sheets import Sheet, check_size, read_sheet, text_of
from wvjax.tables.reading.truths import Truths, check_matching, known_truth, read_truths
from wvjax.tables.reading.votes import UNKNOWN, Votes
from wvjax.text import visible

MAX_VOTES = 5_000_000
MAX_VOTERS = 100_000
# A rule has classes² weights for each voter, and gives each item a score for each class.
MAX_WEIGHTS = 5_000_000
MAX_SCORES = 25_000_000


@dataclass(frozen=True)
class Conventions:
    """How a table was read, by which new votes are read too.

    `roles`, `ignored` and `listed` are what the user said of the columns, by their names.
    """

    voters: list[str]
    labels: Labels
    roles: dict[str, str]
    ignored: list[str]
    listed: list[str] | None
    revotes: str | None


@dataclass(frozen=True)
class VoteTable:
    """Votes with their names.

    Items and voters are numbered in the order of their names, and the votes are sorted, so that no
    result depends on the layout or the order of a file. `order` restores the items' own order.
    """

    votes: Votes
    items: np.ndarray
    order: np.ndarray
    conventions: Conventions
    notes: list[str]
    warnings: list[str]

    @property
    def voters(self) -> list[str]:
        return self.conventions.voters

    @property
    def labels(self) -> Labels:
        return self.conventions.labels


def read_votes(
    source: Any,
    *,
    truth: Any = None,
    columns: Columns = None,
    abstain: Any = (),
    ignore: Any = (),
    classes: Any = None,
    revotes: str | None = None,
    like: Conventions | None = None,
) -> VoteTable:
    """Read a path or a data frame. With `like`, they are new votes, and their truth is not read."""
    if not (revotes is None or (isinstance(revotes, str) and revotes in ("first", "last"))):
        raise ValueError(f"--revotes is first or last, not {revotes!r:.40}")
    abstain, ignore = _as_texts(abstain), _as_texts(ignore)
    table = _with_header(read_sheet(source, "the table of votes"), columns, like)
    if like is None:
        expected = Expected(abstain, [], truth_elsewhere=truth is not None)
    else:
        (table, ignore), revotes = _as_before(table, ignore, like), revotes or like.revotes
        expected = Expected([*abstain, *like.labels.spellings], like.voters, truth_elsewhere=True)
    layout = find_layout(table, ignore, expected)
    body, items = table.body, item_names(table.body, layout.item)
    marks = _marks(table, layout.votes)
    check_size(body.name, int(np.count_nonzero(marks.cells)), MAX_VOTES, "votes")
    if like is None:
        truths = _truths(truth, table, layout, items, abstain)
        found = _classes(table, layout, truths, abstain, classes)
    else:
        truths, found = [], Classes(like.labels.abstaining(abstain))
    labels, notes = found.labels, [*table.notes, *layout.notes, *found.notes]
    said = labels.classes_of(marks, found.remedy)
    votes, voters = _cast(table, layout, items, said, revotes, notes)
    if like is not None:
        voters = respelled(voters, like.voters, notes)
    notes += notes_on_voters(voters)
    stated = [labels.classes_of(part.marks, found.remedy)[:, 0] for part in truths]
    if truth is not None and layout.voter is not None:
        leaks.refuse_swapped(truths[-1], stated[-1], votes, voters)
    known = known_truth(truths, stated, items.texts, notes)
    votes = replace(votes, truth=known, classes=len(labels.words))
    _check_classes(body.name, votes)
    warnings = [*found.warnings, *leaks.flawless_voters(votes, voters)]
    if layout.voter is None and like is None:
        warnings += leaks.doubtful_names(voters)
    roles = {role: table.names[i] for role, i in table.assigned.items()}
    ignored = [table.names[position(table.names, name, body.name)] for name in ignore]
    if table.header is not None:
        # The next file may have this header too, and then it is read by its own names.
        roles = _roles_by_header(table.header, layout, voters)
        ignored += [
            x for x, y in zip(table.header, table.names, strict=True) if x and y == LEFT_OUT
        ]
    conventions = Conventions(voters, labels, roles, ignored, table.listed, revotes)
    order = pd.unique(items.of_row[items.of_row >= 0])
    return VoteTable(votes, items.values, order, conventions, notes, warnings)


def _roles_by_header(header: list[str], layout: Layout, voters: list[str]) -> dict[str, str]:
    places = {"item": layout.item, "truth": layout.truth}
    if layout.voter is not None:
        places |= {"voter": layout.voter, "vote": layout.votes[0]}
    names = {role: header[i] for role, i in places.items() if i is not None}
    return {role: name for role, name in names.items() if name and name not in voters}


def _with_header(sheet: Sheet, columns: Columns, like: Conventions | None) -> Table:
    try:
        return with_header(sheet, columns)
    except NoHeaderError:
        if like is None or like.listed is None:
            raise
    table = with_header(sheet, like.listed)
    table.notes.append(
        f"With no header, the columns were read as {visible(','.join(like.listed))}."
    )
    return table


def _as_before(table: Table, ignore: list[str], like: Conventions) -> tuple[Table, list[str]]:
    """Columns keep the roles that they were assessed in, or the truth could come to vote."""
    known = [*like.voters, *like.roles.values(), *like.ignored]
    table = table._replace(names=respelled(table.names, known, table.notes))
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


def _truths(
    second: Any, table: Table, layout: Layout, items: Names, abstain: list[str]
) -> list[Truths]:
    """Those in the table's own column, and then those in a second table."""
    truths = [] if layout.truth is None else [Truths(_marks(table, [layout.truth]), items.of_row)]
    marks = _marks(table, layout.votes)
    if second is not None:
        truths.append(read_truths(second, marks, items.texts, abstain))
        table.notes.extend(check_matching(second, truths[-1], table.body, layout.item))
    leaks.refuse_scores(marks, items.of_row, truths)
    return truths


def _classes(
    table: Table, layout: Layout, truths: list[Truths], abstain: list[str], given: Any
) -> Classes:
    marks, stated = _marks(table, layout.votes), [part.marks for part in truths]
    if given is not None:
        words = _as_texts(given.split(",") if isinstance(given, str) else given)
        return given_classes(words, census([marks, *stated]), abstain)
    try:
        return find_classes(marks, stated, abstain)
    except NotVotesError as problem:
        is_long = layout.voter is not None or items_recur(table, layout.item)
        is_long = is_long or {"item", "voter"} <= set(likely_roles(table))
        if not is_long or "vote" in table.assigned:
            raise ValueError(str(problem)) from None
        raise ValueError(f"{problem.fault}; {long_remedy(table)}") from None


def _check_classes(source: str, votes: Votes) -> None:
    classes = votes.classes
    with_classes = f"{source}, with {classes} classes,"
    check_size(with_classes, votes.voters, MAX_WEIGHTS // classes**2, "voters")
    check_size(with_classes, votes.items, MAX_SCORES // classes, "items")


def _cast(
    table: Table,
    layout: Layout,
    items: Names,
    said: np.ndarray,
    revotes: str | None,
    notes: list[str],
) -> tuple[Votes, list[str]]:
    """One vote for each item and voter, with no truth yet, and the names of those who cast one."""
    body = table.body
    row, column = np.nonzero(said != UNKNOWN)
    if not len(row):
        raise ValueError(f"{body.name} holds no votes")
    if revotes == "last":
        row, column = row[::-1], column[::-1]
    voters, voter = voter_names(table, layout, row, column)
    check_size(body.name, len(voters), MAX_VOTERS, "voters")
    item, vote = items.of_row[row], said[row, column].astype(int)
    for role, numbers in {"item": item, "voter": voter}.items():
        if numbers.min() < 0:
            raise ValueError(f"{body.place(row[numbers < 0].min())}: a vote has no {role}")
    _, kept, group = np.unique(item * len(voters) + voter, return_index=True, return_inverse=True)
    changed = vote != vote[kept][group]
    if changed.any() and revotes is None:
        at = changed.argmax()
        remedy = (
            "if voters changed their minds, pass --revotes last or --revotes first, for the row "
            "that counts; or if these are two items, pass --columns item=NAME for a column that "
            "tells them apart"
        )
        if layout.voter is None and items_recur(table, layout.item):
            remedy = f"{long_remedy(table)}; but if each voter has a column, and {remedy}"
        raise ValueError(
            f"{body.place(row[at])}: the vote of {voters[voter[at]]!r:.40} on item "
            f"{items.texts[item[at]]!r:.40} conflicts with the one in row "
            f"{body.lines[row[kept[group[at]]]]}; {remedy}"
        )
    if changes := len(np.unique(group[changed])):
        notes.append(f"Votes that were changed, of which the {revotes} row counts: {changes:,}.")
    if repeats := len(row) - len(kept) - np.count_nonzero(changed):
        notes.append(f"Votes that repeat an earlier one, and were counted once: {repeats:,}.")
    unknown = np.full(len(items.texts), UNKNOWN)
    return Votes(item[kept], voter[kept], vote[kept], unknown, len(voters)), voters
