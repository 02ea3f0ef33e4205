"""What to tell the user when a layout is unclear: the columns, and the option that settles it.

Nothing here decides how a table is read. A role that two columns could fill is left as NAME.
"""

import re
import shlex

import numpy as np

from wvjax.tables.reading.headers import NUMBER, Table, role_of
from wvjax.tables.reading.labels import MAX_CLASSES
from wvjax.tables.reading.sheets import described
from wvjax.text import visible

_SAMPLE_ROWS = 20_000
_MOST_COLUMNS = 200
_MORE_WORDS = {"golden": "truth", "output": "vote", "result": "vote", "choice": "vote"}


def words_in(name: str) -> list[str]:
    """The words of a column's name, such as `WorkerId` or `judge_a.correct`, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def long_remedy(table: Table) -> str:
    """For a table with a row for each vote, whose usual names are missing or misleading."""
    roles = likely_roles(table)
    named = {role: table.names[column] for role, column in roles.items()}
    line = dict.fromkeys(("item", "voter", "vote"), "NAME") | named
    typed = shlex.quote(visible(",".join(f"{role}={name}" for role, name in line.items())))
    truth = "" if "truth" in roles else " (and truth=NAME, if a column holds it)"
    return (
        f"its columns are {described(table.body, table.names)}; if each row is one vote, check "
        f"these roles and pass --columns {typed}{truth}"
    )


def likely_roles(table: Table) -> dict[str, int]:
    """The roles that just one column could have, if each row were a vote."""
    cells = table.body.cells[:_SAMPLE_ROWS, :_MOST_COLUMNS].astype(np.int64)
    columns = [i for i in range(cells.shape[1]) if table.names[i] and cells[:, i].any()]
    distinct = {i: len(np.unique(cells[cells[:, i] != 0, i])) for i in columns}
    hints = {
        i: {_MORE_WORDS.get(x) or role_of(x) for x in words_in(table.names[i])} for i in columns
    }

    def pairs(one: int, other: int) -> int:
        return len(np.unique(cells[:, one] << 32 | cells[:, other]))

    roles = dict(table.assigned)
    if any(column not in distinct for column in roles.values()):
        return roles

    def settle(role: str, candidates: list[int]) -> None:
        if len(free := [i for i in candidates if i not in roles.values()]) == 1:
            roles.setdefault(role, free[0])

    settle("voter", [i for i in columns if "voter" in hints[i] and distinct[i] > 1])
    if (voter := roles.get("voter")) is None:
        return roles
    # An item comes back for several voters, and seldom twice for one.
    items = [i for i in columns if hints[i] & {"item", NUMBER} and i != voter]
    items = [i for i in items if distinct[i] < len(cells) and pairs(i, voter) >= 0.8 * len(cells)]
    # A picture's file and its task's number name the same items, so either will do.
    if all(pairs(i, items[0]) == distinct[i] == distinct[items[0]] for i in items):
        settle("item", sorted(items, key=lambda i: NUMBER not in hints[i])[:1])
    few = [i for i in columns if distinct[i] <= min(MAX_CLASSES, max(2, len(cells) // 3))]
    settle("truth", [i for i in few if "truth" in hints[i]])
    votes = [i for i in few if "truth" not in hints[i] and i not in (*items, *roles.values())]
    votes = [i for i in votes if pairs(i, voter) > distinct[voter]]
    votes = [i for i in votes if "status" not in words_in(table.names[i])]
    settle("vote", [i for i in votes if "vote" in hints[i]] or votes)
    return roles
