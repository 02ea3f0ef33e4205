"""The truth from a second table, matched to the items of the votes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wvjax.tables.headers import NUMBER, header_row, listing, role_of, roles_in, split_header
from wvjax.tables.labels import Marks, commonest, folded
from wvjax.tables.sheets import Sheet, read_sheet


class Truths(NamedTuple):
    """A column of truths, and the number of each row's item, or −1 if it has no votes."""

    marks: Marks
    item: np.ndarray


def read_truths(source: Any, votes: Marks, items: list[str], abstain: Sequence[str]) -> Truths:
    if isinstance(source, Mapping | pd.Series):
        pairs = list(source.items())
        source = pd.DataFrame(pairs, columns=["item", "truth"])
    sheet = read_sheet(source, "the table of truths")
    number_of_code = pd.Index(items, dtype=object).get_indexer(pd.Index(sheet.texts, dtype=object))
    if sheet.header or roles_in(sheet, header_row(sheet)) & {"truth", "vote"}:
        body, names, _ = split_header(sheet)
    else:
        body = _below_headings(sheet, number_of_code, commonest([votes], abstain))
        names = [""] * sheet.cells.shape[1]
    item, truth = _columns(body, names)
    numbers = number_of_code[body.cells[:, item]]
    if not (numbers >= 0).any():
        theirs = [body.texts[code] for code in body.cells[:3, item]]
        raise ValueError(
            f"no item of {sheet.name} is among the votes: it has {listing(theirs)}, and the "
            f"votes have {listing(items[:3])}; it needs the item first, and then the truth"
        )
    return Truths(Marks(body, [truth], [names[truth] or "truth"]), numbers)


def _below_headings(sheet: Sheet, number_of_code: np.ndarray, labels: Mapping[str, Any]) -> Sheet:
    """The rows from the first that holds an item or a label. Those above are titles or a header."""
    for index, codes in enumerate(sheet.cells):
        if (number_of_code[codes] >= 0).any() or any(folded(x) in labels for x in sheet.row(index)):
            return sheet.take(np.s_[index:])
    return sheet


def _columns(body: Sheet, names: list[str]) -> tuple[int, int]:
    """Those of the item and of the truth: by their names, or else the two that there are."""
    if not len(body.cells):
        raise ValueError(f"{body.name} has a header and no truths")
    used = np.flatnonzero(body.cells.any(axis=0)).tolist()

    def named(*roles: str) -> list[int]:
        by_role = ([i for i in used if names[i] and role_of(names[i]) == role] for role in roles)
        return next(filter(None, by_role), [])

    # An index without a name holds the items only if nothing else could.
    rest = used[1:] if len(used) > 2 and any(names) and not names[used[0]] else used
    truth = named("truth", "vote") or [i for i in rest if i not in named("item", NUMBER)][-1:]
    item = named("item", NUMBER) or [i for i in rest if i not in truth]
    guessed = not named("truth", "vote")
    if len(item) != 1 or len(truth) != 1 or (guessed and len(rest) != 2):
        raise ValueError(
            f"{body.name} has {len(rest)} column{'s' * (len(rest) != 1)}; it needs two, the item "
            "and then its truth, or a header that names one column item and one truth"
        )
    return item[0], truth[0]
