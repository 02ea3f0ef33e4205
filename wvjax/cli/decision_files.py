"""Decisions as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re
from pathlib import Path

import pandas as pd

from wvjax.tables.reading.sheets import text_of

# Where semicolons or tabs separate the cells, what follows one starts a cell too.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]\d*([.,]\d+)?")


def write_decisions(decided: pd.DataFrame, path: Path) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["item", "decision", "margin"])
    items, decisions, margins = (x.tolist() for _, x in decided.reset_index().items())
    words = {word: "" if word is None else _inert(word) for word in set(decisions)}
    writer.writerows(
        (_inert(item), words[decision], f"{margin:.6g}")
        for item, decision, margin in zip(items, decisions, margins, strict=True)
    )
    text = buffer.getvalue()
    # Excel needs the mark to read UTF-8, and some programs trip on it, so it comes only if needed.
    path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _inert(value: object) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    text = text_of(value.decode(errors="replace") if isinstance(value, bytes) else value)
    # Most names are plain, and a million of them should not wait for the pattern.
    plain = text[:1].isalnum() and ";" not in text and "\t" not in text
    return text if plain or _HARMLESS.fullmatch(text) else _FORMULA_START.sub("'", text)
