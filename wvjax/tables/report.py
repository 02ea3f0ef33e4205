"""A report as paragraphs and tables of plain text, which a terminal or a notebook then shows."""

import html
import math
import textwrap
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from rich.cells import cell_len

MOST_ROWS = 100


class Paragraph(NamedTuple):
    text: str
    warning: bool = False


class TextTable(NamedTuple):
    """The first column holds names, and the others numbers."""

    headers: list[str]
    rows: list[list[str]]

    def pieces(self, width: int) -> list["TextTable"]:
        """Halved until each piece fits the width, with the names repeated, so nothing is cut."""
        names, *numbers = (
            max(cell_len(line) for cell in column for line in cell.split("\n"))
            for column in zip(self.headers, *self.rows, strict=True)
        )
        # A very long name is folded, and does not break the table into single columns.
        if len(numbers) == 1 or min(names, width // 2) + sum(numbers) + 2 * len(numbers) <= width:
            return [self]
        middle = 1 + len(numbers) // 2
        halves = (
            [[row[0], *row[part]] for row in (self.headers, *self.rows)]
            for part in (slice(1, middle), slice(middle, None))
        )
        return [
            piece for headers, *rows in halves for piece in TextTable(headers, rows).pieces(width)
        ]


Block: TypeAlias = Paragraph | TextTable


class Reported:
    """A record that displays as its report."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, report_of(self)))

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, report_of(self)))


def report_of(record: Reported) -> list[Block]:
    return record._blocks()


def number(value: float, form: str = ".3f") -> str:
    return "–" if math.isnan(value) else format(value + 0.0, form)


def rounded_up(bound: float) -> str:
    """So that the printed figure is a bound too."""
    digits = 3 if bound >= 0.01 else 1 - math.floor(math.log10(bound))
    return f"{math.ceil(bound * 10**digits) / 10**digits:.{digits}f}"


def confidence(delta: float) -> str:
    return f"{100 - 100 * delta:.10g}%" if delta > 1e-8 else f"1 − {delta:g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def ends(frame: pd.DataFrame, most: int = MOST_ROWS) -> pd.DataFrame:
    """The first and the last rows of a long frame."""
    return frame if len(frame) <= most else pd.concat([frame[: most // 2], frame[-(most // 2) :]])


def rows_for_json(frame: pd.DataFrame) -> list[dict[str, Any]]:
    table = frame.reset_index().astype(object)
    return list(table.where(table.notna(), None).to_dict("records"))


def _as_text(block: Block) -> str:
    if isinstance(block, Paragraph):
        return textwrap.fill(block.text, 100)
    rows = [[header.replace("\n", " ").strip() for header in block.headers], *block.rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _as_html(block: Block) -> str:
    def element(tag: str, text: str) -> str:
        # The classes keep MathJax from reading a name's dollar signs as mathematics.
        return f'<{tag} class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</{tag}>'

    if isinstance(block, Paragraph):
        return element("p", block.text)
    rows = [("th", block.headers), *(("td", row) for row in block.rows)]
    lines = ("".join(element(tag, cell) for cell in cells) for tag, cells in rows)
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def decisions_frame(items: Any, decided: np.ndarray, margin: np.ndarray) -> pd.DataFrame:
    index = pd.Index(list(items), name="item", tupleize_cols=False)
    # Without a stated type, the label 1 would become 1.0 beside a tie.
    decision = pd.Series(decided, index, dtype=decided.dtype)
    return pd.DataFrame({"decision": decision, "margin": margin}, index)
