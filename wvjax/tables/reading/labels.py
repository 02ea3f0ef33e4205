"""The two labels of a table, however they are spelled."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from wvjax.tables.reading.sheets import Sheet, text_of

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
# These could also be one of the user's two words, as North America is beside Europe.
_MAYBE_WORDS = {"na", "none"}
_SYNONYMS = dict.fromkeys(["1", "yes", "y", "true", "t"], 1) | dict.fromkeys(
    ["0", "no", "n", "false", "f"], -1
)
_NUMBER = re.compile(r"[+-]?\d{1,9}([.,]\d{1,20})?(e[+-]?\d{1,2})?")


class Marks(NamedTuple):
    """The columns of a sheet that hold votes or truths."""

    sheet: Sheet
    columns: list[int]
    names: list[str]

    @property
    def cells(self) -> np.ndarray:
        return self.sheet.cells[:, self.columns]


@dataclass(frozen=True)
class Labels:
    """The user's words for −1 and +1, and the sign of each spelling; a missing vote has 0."""

    no: Any
    yes: Any
    sign_of: dict[str, int]

    @property
    def spellings(self) -> dict[str, int]:
        return self.sign_of | _synonyms(self.sign_of)

    def signs(self, marks: Marks) -> np.ndarray:
        """The cells as −1, 0 and +1."""
        cells, table = marks.cells, np.zeros(len(marks.sheet.texts), np.int8)
        known, unknown = self.spellings, []
        for code in np.flatnonzero(_counts(cells, len(table))):
            spelling = folded(marks.sheet.texts[code])
            table[code] = known.get(spelling, 0)
            unknown += [code] * (spelling not in known)
        if unknown:
            raise ValueError(self._third_label(marks, np.isin(cells, unknown)))
        signs: np.ndarray = table[cells]
        return signs

    def _third_label(self, marks: Marks, unknown: np.ndarray) -> str:
        row, column = divmod(int(unknown.argmax()), unknown.shape[1])
        cells = marks.cells[:, column]
        word, name = marks.sheet.texts[cells[row]], marks.names[column]
        mostly = unknown[cells != 0, column].mean() > 0.5
        if mostly and len(marks.columns) > 1:
            remedy = f"if that column holds no votes, pass --ignore {name!r:.40}"
        else:
            remedy = "use the same two throughout"
        if not mostly or len(np.unique(cells[unknown[:, column]])) == 1:
            remedy += f"; if the word stands for no answer, pass --abstain {word!r:.40}"
        return (
            f"{marks.sheet.place(row)}: {word!r:.40} in column {name!r:.40} is a third label, "
            f"beside {text_of(self.no)!r:.40} and {text_of(self.yes)!r:.40}; {remedy}"
        )

    def abstaining(self, words: Sequence[str]) -> "Labels":
        return Labels(self.no, self.yes, self.sign_of | dict.fromkeys(map(folded, words), 0))


def folded(text: str) -> str:
    """One spelling for YES and yes, and one for 1, +1, 1.0, 1,0 and 1e+00."""
    text = text.casefold().replace("−", "-").replace("–", "-")
    if _NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    return text


def commonest(marks: Iterable[Marks], abstain: Sequence[str]) -> dict[str, Any]:
    """The spellings other than of a missing vote, commonest first, each as most often written."""
    totals: Counter[str] = Counter()
    written: dict[str, Any] = {}
    for sheet, cells in ((part.sheet, part.cells) for part in marks):
        counts = _counts(cells, len(sheet.texts))
        for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            spelling = folded(sheet.texts[code])
            totals[spelling] += counts[code]
            written.setdefault(spelling, sheet.values[code])
    marked = set(map(folded, abstain))
    found = [spelling for spelling, _ in totals.most_common() if spelling not in marked]
    words = [spelling for spelling in found if spelling not in MISSING]
    if len(words) == 1 and _is_own_word(words[0]):
        words += [spelling for spelling in found if spelling in _MAYBE_WORDS][:1]
    return {spelling: written[spelling] for spelling in words}


def _is_own_word(spelling: str) -> bool:
    return spelling not in _SYNONYMS and not _NUMBER.fullmatch(spelling)


def notes_on_labels(labels: Labels, marks: Marks, abstain: Sequence[str]) -> list[str]:
    """Beside the user's own words, NA and None could be either a label or a missing vote."""
    words = {folded(text_of(word)): text_of(word) for word in (labels.no, labels.yes)}
    if not all(map(_is_own_word, words)):
        return []
    texts = marks.sheet.texts
    found = {folded(texts[x]): texts[x] for x in np.flatnonzero(_counts(marks.cells, len(texts)))}
    return [
        f"{found[word]!r} was read as a label, since there is only one other."
        if word in words
        else f"{found[word]!r} was read as a missing vote, since there are two other labels."
        for word in sorted((_MAYBE_WORDS & set(found)) - set(map(folded, abstain)))
    ]


def find_labels(marks: Sequence[Marks], abstain: Sequence[str]) -> Labels:
    """The two commonest labels. `Labels.signs` refuses any other."""
    written = commonest(marks, abstain)
    name = marks[0].sheet.name
    if not written:
        raise ValueError(f"{name} holds no votes")
    first = next(iter(written))
    # In a table of yes, no, 1 and 0, the two commonest spellings may mean the same.
    unlike = [x for x in written if _SYNONYMS.get(x, x) != _SYNONYMS.get(first, first)]
    second = next(iter(unlike or list(written)[1:]), None)
    if second is None:
        raise ValueError(
            f"{name} has only the label {text_of(written[first])!r:.40}, and needs two; "
            "an empty cell is a missing vote, not a no"
        )
    no, yes = sorted([first, second], key=_how_affirmative)
    signs = dict.fromkeys(MISSING, 0) | {no: -1, yes: 1}
    return Labels(written[no], written[yes], signs).abstaining(abstain)


def _how_affirmative(spelling: str) -> tuple[float, bool, str]:
    """Numbers by size and no before yes. Nothing but the order of display rests on this."""
    size = float(spelling) if _NUMBER.fullmatch(spelling) else _SYNONYMS.get(spelling, 0)
    return size, spelling == "+", spelling


def _synonyms(sign_of: dict[str, int]) -> dict[str, int]:
    """The other ways to write yes and no, if those are the labels."""
    if all(_SYNONYMS.get(spelling) == sign for spelling, sign in sign_of.items() if sign):
        return {spelling: sign for spelling, sign in _SYNONYMS.items() if spelling not in sign_of}
    return {}


def _counts(cells: np.ndarray, codes: int) -> np.ndarray:
    return np.bincount(cells[cells != 0], minlength=codes)
