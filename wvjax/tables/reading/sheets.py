"""A text file or a data frame as a grid of cells, before any cell has a meaning."""

import array
import csv
import dataclasses
import io
import itertools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wvjax.text import decode

MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000

_DELIMITERS = "\t;,|"
_SAMPLE_CHARACTERS = 2**20
_SAMPLE_ROWS = 200
_INVISIBLE = "\ufeff\u200b\u2060\x1a"
_FLOATS = (float, np.floating)
_BATCH_ROWS = 256
_FENCE = "```"
_END = "\0"
# How the files that are not read begin, and the pandas function that makes a data frame of each.
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a workbook or a zip archive", "read_excel"),
    b"\xd0\xcf\x11\xe0": ("a workbook", "read_excel"),
    b"PAR1\x15": ("a Parquet file", "read_parquet"),
    b"ARROW1\0": ("a Feather file", "read_feather"),
    b"SQLite format 3\0": ("an SQLite database", "read_sql"),
    b"\x1f\x8b": ("compressed with gzip", "read_csv"),
}
_JSON = re.compile(r'\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\[\s*["\d-])|\s*(\[\s*]|\{\s*})\s*$')


@dataclass(frozen=True)
class Sheet:
    """Each cell is an index into `texts`, and 0 is the empty cell.

    `lines` holds the number by which to name each row. A data frame brings its own `header`, and
    its first `levels` columns are its index. That is `renumbered` if its own labels could not name
    the rows. `given` pairs the codes in each of its columns with the values that they stand for.
    """

    name: str
    cells: np.ndarray
    lines: np.ndarray
    texts: list[str]
    header: list[str] | None = None
    levels: int = 0
    renumbered: bool = False
    given: list[tuple[np.ndarray, list[Any]]] | None = None

    def values_in(self, columns: Sequence[int]) -> Mapping[int, Any] | Sequence[Any]:
        """Each code's value as it was given there: 1 in one column may be "1" in another."""
        if self.given is None:
            return self.texts
        pairs = [self.given[column] for column in columns]
        return {x: y for codes, ys in pairs[::-1] for x, y in zip(codes.tolist(), ys, strict=True)}

    def row(self, index: int) -> list[str]:
        return [self.texts[code] for code in self.cells[index]]

    def place(self, index: int) -> str:
        return f"{self.name}, row {self.lines[index]}"

    def take(self, rows: Any) -> "Sheet":
        return dataclasses.replace(self, cells=self.cells[rows], lines=self.lines[rows])


def read_sheet(source: Any, argument: str) -> Sheet:
    """The rows of `source` that are not empty. `argument` names it if it is not a file."""
    if isinstance(source, str | os.PathLike):
        sheet = _from_file(os.fspath(source))
    else:
        sheet = _from_frame(_as_frame(source, argument), argument)
    sheet = sheet.take(sheet.cells.any(axis=1))
    # A table that was copied from a chat may still have the fence that closed it.
    if len(sheet.cells) and "".join(sheet.row(-1)) == _FENCE:
        sheet = sheet.take(np.s_[:-1])
    if not len(sheet.cells):
        raise ValueError(f"{sheet.name} is empty")
    return sheet


def text_of(value: Any) -> str:
    """A cell or a name as it is compared. pandas turns 1 into 1.0 beside a missing value."""
    if isinstance(value, _FLOATS) and float(value).is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value).strip().strip(_INVISIBLE).strip())


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(f"{name!r:.40}" for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def described(sheet: Sheet, names: Sequence[str] | None = None, most: int = 40) -> str:
    """The columns by name or by number, each with its number of values and the first of them."""
    used = np.flatnonzero(sheet.cells.any(axis=0)).tolist()
    used = [i for i in used if names is None or names[i]]
    parts = []
    for i in used[:most]:
        codes = pd.unique(sheet.cells[sheet.cells[:, i] != 0, i])
        values = "always" if len(codes) == 1 else f"{len(codes):,} values, such as"
        name = i + 1 if names is None else f"{names[i]!r:.40}"
        parts.append(f"{name} ({values} {sheet.texts[codes[0]][:20]!r})")
    return ", ".join(parts) + (f" and {len(used) - most:,} more" if len(used) > most else "")


def check_size(name: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ValueError(
            f"{name} has more than {limit:,} {unit}, which is the limit; use a sample of it"
        )


def _from_file(path: str) -> Sheet:
    text = _decoded(path)
    check_size(path, max(text.count("\n"), text.count("\r")) - 1, MAX_ROWS, "rows")
    delimiter = _delimiter(path, text[:_SAMPLE_CHARACTERS])
    check_size(path, text.count(delimiter), MAX_CELLS, "cells")
    codes: dict[str, int] = defaultdict(itertools.count(1).__next__, {"": 0})
    flat, lengths, rows = array.array("i"), array.array("i"), _rows(path, text, delimiter)
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        flat.fromlist(list(map(codes.__getitem__, itertools.chain.from_iterable(batch))))
        lengths.fromlist(list(map(len, batch)))
    width = max(lengths, default=0)
    check_size(path, len(lengths) * width, MAX_CELLS, "cells")
    cells = np.zeros((len(lengths), width), np.int32)
    cells[np.arange(width) < np.array(lengths)[:, None]] = np.frombuffer(flat, np.intc)
    merged, texts = _merged(list(codes))
    return Sheet(path, merged[cells], np.arange(1, len(cells) + 1), texts)


def _decoded(path: str) -> str:
    check_size(path, os.stat(path).st_size, MAX_BYTES, "bytes")
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)  # A pipe has no size until it is read.
    check_size(path, len(data), MAX_BYTES, "bytes")
    for start, (kind, reader) in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise _not_read(path, kind, reader)
    text = decode(data, path)
    if _JSON.match(text):
        raise _not_read(path, "JSON", "read_json")
    return text


def _not_read(path: str, kind: str, reader: str) -> ValueError:
    return ValueError(
        f"{path} is {kind}, which wvjax does not read; save the table as CSV, or in Python pass a "
        f"data frame, such as pandas.{reader} makes"
    )


def _delimiter(path: str, sample: str) -> str:
    """The one that splits the most rows, and splits them most evenly."""

    def score(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        try:
            for row in itertools.islice(_reader(_lines(sample), delimiter), _SAMPLE_ROWS):
                widths[len(row)] += len(row) > 1
        except csv.Error:
            pass  # The rows so far decide, and reading the whole file reports the fault.
        return widths.total() + max(widths.values(), default=0)

    best = max(_DELIMITERS, key=score)
    if sample.strip() and not score(best):
        raise ValueError(
            f"{path} has only one column; separate the columns by commas, semicolons or tabs"
        )
    return best


def _lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes for each character.
    data = io.BytesIO(text.encode(errors="replace"))
    return io.TextIOWrapper(data, "utf-8", newline="")


def _reader(lines: Iterator[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _rows(path: str, text: str, delimiter: str) -> Iterator[list[str]]:
    """Each row that a spreadsheet would show, empty or not."""
    # A quotation mark left open swallows the rest of the file, and so this last line too.
    reader = _reader(itertools.chain(_lines(text), [_END]), delimiter)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            if row == [_END]:
                if reader.line_num > number:
                    _check_quotes(path, text, delimiter)
                return
            yield row
    except csv.Error:
        raise ValueError(
            f"{path}, row {number + 1}: a quotation mark is not closed, or a cell has more than "
            f"{csv.field_size_limit():,} characters"
        ) from None
    raise ValueError(f"{path}, row {number}: a quotation mark is not closed")


def _check_quotes(path: str, text: str, delimiter: str) -> None:
    """A cell of several lines may be whole rows, swallowed between two stray quotation marks."""
    number = 1
    try:
        for _ in _reader(_lines(text), delimiter, strict=True):
            number += 1
    except csv.Error:
        raise ValueError(
            f"{path}, row {number}: a quotation mark does not enclose its cell, so rows could be "
            "lost; remove it, or save the table again from a spreadsheet"
        ) from None


def _as_frame(source: Any, argument: str) -> pd.DataFrame:
    if isinstance(source, Mapping):
        one_item = all(map(pd.api.types.is_scalar, source.values()))
        return pd.DataFrame([source] if one_item else dict(source))
    if not isinstance(source, pd.DataFrame):
        raise ValueError(
            f"{argument} must be a path or a pandas DataFrame, not {type(source).__name__}"
        )
    return source


def _from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    check_size(name, len(frame), MAX_ROWS, "rows")
    check_size(name, frame.size, MAX_CELLS, "cells")
    index = frame.index
    renumbered = not any(index.names) and not (index.is_unique and index.nlevels == 1)
    if renumbered:
        index = pd.RangeIndex(len(frame))  # As after `concat`, these labels name nothing.
    columns = [(level or "", index.get_level_values(i)) for i, level in enumerate(index.names)]
    columns += frame.items()
    cells, values = np.zeros((len(frame), len(columns)), np.int32), [""]
    spans = []
    for position, (_, column) in enumerate(columns):
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:
            codes, distinct = pd.factorize(column.map(str))
        cells[:, position] = np.where(codes < 0, 0, codes + len(values))
        spans.append(slice(len(values), len(values) + len(distinct)))
        values += distinct.tolist()
    merged, texts = _merged(values)
    header = [text_of(title) for title, _ in columns]
    given = [(merged[span], values[span]) for span in spans]
    lines = np.arange(len(frame))
    return Sheet(name, merged[cells], lines, texts, header, index.nlevels, renumbered, given)


def _merged(values: list[Any]) -> tuple[np.ndarray, list[str]]:
    """Give one code to values that differ only by stray spaces and the like."""
    codes, texts = pd.factorize(np.array([text_of(value) for value in values], object))
    return codes.astype(np.int32), texts.tolist()
