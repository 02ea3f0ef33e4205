"""How every command prints, and checks the files that it will write."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wvjax.engine.verdicts import Verdict, heading_of

JsonFlag = Annotated[
    bool, Parameter(name="--json", help="Print the result as JSON.", show_default=False)
]

_ROOM_BESIDE_NAMES = 45
_VERDICT_STYLES = {
    **dict.fromkeys(("holds", "certified", "proved"), "green"),
    **dict.fromkeys(("refuted", "rejected"), "red"),
    "undecided": "yellow",
}


def console() -> Console:
    """Standard output, on which users' text is never read as markup."""
    width = None if sys.stdout.isatty() else 100
    return Console(file=sys.stdout, markup=False, emoji=False, highlight=False, width=width)


def table(*headers: str, numeric: tuple[str, ...] = ()) -> Table:
    """A table that wraps long text and never cuts it. The `numeric` columns align right."""
    columns = [
        Column(header, justify="right" if header in numeric else "left", overflow="fold")
        for header in headers
    ]
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )


def leave_room(names: Sequence[str]) -> bool:
    """Whether a table can keep these names unbroken. Rich drops a column that has no room."""
    return console().width - max(map(len, names)) >= _ROOM_BESIDE_NAMES


def verdict_table(results: Sequence[Verdict]) -> Table:
    """A row for each result."""
    unit = heading_of(results[0]).unit.capitalize()
    verdicts = table("Claim", "Verdict", unit, "Details", numeric=(unit,))
    verdicts.columns[0].no_wrap = leave_room([heading_of(result).subject for result in results])
    for column in verdicts.columns[1:3]:
        column.no_wrap = True
    for result in results:
        subject, examined, _ = heading_of(result)
        verdict = marked(result.verdict, as_expected=result.as_expected)
        verdicts.add_row(subject, verdict, f"{examined:,}", "\n".join(result.details()))
    return verdicts


def marked(verdict: str, *, as_expected: bool) -> Text:
    text = Text(verdict, _VERDICT_STYLES[verdict])
    return text if as_expected else text.append(" !", "bold")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def check_writable(option: str, path: Path) -> None:
    """Fail before a long job, and not after it."""
    if path.is_dir():
        raise ValueError(f"{option} needs a file, but {path} is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"{option} cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{option} cannot write {path}: permission denied")


def check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot needs a .png, .pdf or .svg file, not {path}")
