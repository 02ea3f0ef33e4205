"""The table of what each interpreter reads, and the manual's lists that are made from it."""

import csv
import textwrap
from pathlib import Path

TABLE = Path(__file__).with_name("supported.tsv")
PAGE = Path(__file__).parents[3] / "docs/operations.md"
MARKER = "<!-- What follows is generated. -->"

# The types in which each function is tried, and its derivative in float64.
VARIANTS = ("float64", "float32", "int64", "uint8", "bool", "slope")
BALLS, INTERVALS = "B", "I"
NAMES = {BALLS: "balls", INTERVALS: "intervals"}

_SECTIONS = ("jax.numpy", "jax.lax", "jax.nn", "jax.scipy.special", "jax.scipy.stats", "x.at[i]")
_GROUPS = {BALLS + INTERVALS: "Balls and intervals", BALLS: "Balls only", "": "Neither"}


def read():
    """For each function and variant, the letters of the interpreters that read it."""
    with TABLE.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    return {
        name: dict(zip(VARIANTS, (cell.strip("-") for cell in cells), strict=True))
        for name, *cells in rows
    }


def write(table):
    rows = [("function", *VARIANTS)]
    rows += [(name, *(table[name][x] or "-" for x in VARIANTS)) for name in sorted(table)]
    TABLE.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    PAGE.write_text(page_for(table), "utf-8")


def page_for(table):
    """The page as it stands down to the marker, and then the lists."""
    blocks = [PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER]
    for section in _SECTIONS:
        blocks.append(f"### `{section}`")
        members = [name for name in sorted(table) if name.startswith(f"{section}.")]
        for readers, title in _GROUPS.items():
            names = [x.removeprefix(f"{section}.") for x in members if _usual(table[x]) == readers]
            if names:
                text = f"**{title}:** " + ", ".join(f"`{name}`" for name in names) + "."
                blocks.append(textwrap.fill(text, 100, break_on_hyphens=False))
    return "\n\n".join(blocks) + "\n"


def _usual(readers):
    """Who reads a function of floats, or of integers if it is not read for floats."""
    usual = readers["float64"] or readers["int64"]
    return usual if BALLS in usual else ""
