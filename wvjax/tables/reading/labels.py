"""The labels of a table, however they are spelled."""

import functools
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from wvjax.tables.reading.sheets import Sheet, listing, text_of
from wvjax.tables.reading.votes import UNKNOWN
from wvjax.text import visible

MAX_CLASSES = 100
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
# These could also be one of the user's words, as North America is beside Europe.
MAYBE_WORDS = frozenset({"na", "none"})
# The class that each usual word for no and yes stands for.
SYNONYMS = dict.fromkeys(["0", "no", "n", "false", "f"], 0) | dict.fromkeys(
    ["1", "yes", "y", "true", "t"], 1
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


class Census(NamedTuple):
    """How often each folded spelling occurs, commonest first, and how it is most often written."""

    counts: Counter[str]
    written: dict[str, Any]

    def shown(self, spellings: Iterable[str]) -> str:
        return listing([text_of(self.written[x]) for x in spellings])


@dataclass(frozen=True)
class Labels:
    """The user's word for each class, and the words that stand for no vote."""

    words: tuple[Any, ...]
    abstain: tuple[str, ...] = ()

    @functools.cached_property
    def spellings(self) -> dict[str, int]:
        """The class of each folded spelling, which is `UNKNOWN` for a missing vote."""
        own = {folded(text_of(word)): number for number, word in enumerate(self.words)}
        no_and_yes = [SYNONYMS.get(spelling) for spelling in own] == [0, 1]
        known = dict.fromkeys(MISSING, UNKNOWN) | (SYNONYMS if no_and_yes else own)
        return known | dict.fromkeys(map(folded, self.abstain), UNKNOWN)

    def classes_of(self, marks: Marks, remedy: str = "") -> np.ndarray:
        """Each cell's class. `remedy` ends the message about a cell that has none."""
        cells, table = marks.cells, np.full(len(marks.sheet.texts), UNKNOWN, np.int8)
        unknown = []
        for code in np.flatnonzero(_counts(cells, len(table))):
            spelling = folded(marks.sheet.texts[code])
            if spelling in self.spellings:
                table[code] = self.spellings[spelling]
            else:
                unknown.append(code)
        if unknown:
            raise ValueError(self._stray_label(marks, np.isin(cells, unknown)) + remedy)
        classes: np.ndarray = table[cells]
        return classes

    def _stray_label(self, marks: Marks, unknown: np.ndarray) -> str:
        row, column = divmod(int(unknown.argmax()), unknown.shape[1])
        cells = marks.cells[:, column]
        word, name = marks.sheet.texts[cells[row]], marks.names[column]
        mostly = unknown[cells != 0, column].mean() > 0.5
        if mostly and len(marks.columns) > 1 and not unknown.any(axis=0).all():
            remedy = f"if that column holds no votes, pass --ignore {name!r:.40}"
        else:
            remedy = "use the same labels throughout" if mostly else "if it is a slip, correct it"
        if not mostly or len(np.unique(cells[unknown[:, column]])) == 1:
            remedy += f"; if it stands for no answer, pass --abstain {word!r:.40}"
        return (
            f"{marks.sheet.place(row)}: {word!r:.40} in column {name!r:.40} is "
            f"{'a third' if len(self.words) == 2 else 'a further'} label, beside "
            f"{listing([text_of(x) for x in self.words])}; {remedy}"
        )

    def abstaining(self, words: Sequence[str]) -> "Labels":
        return Labels(self.words, tuple(dict.fromkeys([*self.abstain, *words])))


def folded(text: str) -> str:
    """One spelling for YES and yes, and one for 1, +1, 1.0, 1,0 and 1e+00."""
    text = text.casefold().replace("−", "-").replace("–", "-")
    if _NUMBER.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')).normalize() + 0:f}"
    return text


def census(marks: Iterable[Marks]) -> Census:
    totals: Counter[str] = Counter()
    written: dict[str, Any] = {}
    for part in marks:
        sheet, cells, values = part.sheet, part.cells, part.sheet.values_in(part.columns)
        codes, counts = np.unique(cells[cells != 0], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        for code, count in zip(codes[order].tolist(), counts[order].tolist(), strict=True):
            spelling = folded(sheet.texts[code])
            totals[spelling] += count
            written.setdefault(spelling, values[code])
    return Census(Counter(dict(totals.most_common())), written)


def label_spellings(found: Census, abstain: Sequence[str]) -> list[str]:
    """The spellings other than of a missing vote, commonest first."""
    marked = set(map(folded, abstain))
    spellings = [spelling for spelling in found.counts if spelling not in marked]
    words = [spelling for spelling in spellings if spelling not in MISSING]
    if len(words) == 1 and is_own_word(words[0]):
        words += [spelling for spelling in spellings if spelling in MAYBE_WORDS][:1]
    return words


def commonest(marks: Iterable[Marks], abstain: Sequence[str]) -> list[str]:
    return label_spellings(census(marks), abstain)


def is_own_word(spelling: str) -> bool:
    return spelling not in SYNONYMS and not _NUMBER.fullmatch(spelling)


def in_order(spellings: Collection[str]) -> list[str]:
    """Numbers by size, no before yes, and other words by the alphabet."""
    synonyms = SYNONYMS if len(spellings) == 2 else {}

    def how_affirmative(spelling: str) -> tuple[float, bool, str]:
        if _NUMBER.fullmatch(spelling):
            return float(spelling), False, spelling
        return 2 * synonyms.get(spelling, 0.5) - 1, spelling == "+", spelling

    return sorted(spellings, key=how_affirmative)


def classes_option(words: Sequence[Any]) -> str:
    """The option that names these classes, ready to paste into a shell if they are few."""
    typed = shlex.quote(visible(",".join(map(text_of, words))))
    return f"--classes {typed}" if len(typed) <= 200 else "--classes with every class, as in a,b,c"


def _counts(cells: np.ndarray, codes: int) -> np.ndarray:
    return np.bincount(cells[cells != 0], minlength=codes)
