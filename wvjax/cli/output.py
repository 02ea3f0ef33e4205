"""How every command prints."""

import json
import sys
from typing import Annotated, Any

from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.table import Column, Table

JsonFlag = Annotated[
    bool, Parameter(name="--json", help="Print JSON in place of the table.", show_default=False)
]

_VERDICT_STYLES = {"holds": "green", "certified": "green", "refuted": "red", "undecided": "yellow"}


def console() -> Console:
    """Standard output, on which users' text is never read as markup."""
    if hasattr(sys.stdout, "reconfigure"):
        # A legacy code page has no Φ or ≤, and that must not cost the user the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    width = None if sys.stdout.isatty() else 100
    return Console(markup=False, emoji=False, highlight=False, width=width)


def table(*headers: str, numeric: tuple[str, ...] = ()) -> Table:
    """A table that wraps long text and never cuts it. The `numeric` columns align right."""
    columns = [
        Column(header, justify="right" if header in numeric else "left", overflow="fold")
        for header in headers
    ]
    return Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )


def verdict_style(verdict: str) -> str:
    return _VERDICT_STYLES[verdict]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
