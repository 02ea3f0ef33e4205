"""`wvjax figures`"""

import csv
import math
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wvjax.cli import output
from wvjax.progress import progress_bar


class Recipe(NamedTuple):
    """A figure's functions, as "module:name" so that other commands need not import them."""

    numbers: str  # () → columns of one length, by name
    drawing: str  # columns → a matplotlib Figure
    findings: str = ""  # columns → lines to print
    needs: Mapping[str, str] = {}  # The optional modules that it imports, and their packages.


_NUMBERS, _DRAWINGS = "wvjax.figures.paper_figures", "wvjax.plots.paper"

FIGURES = {
    "figure_1": Recipe(
        f"{_NUMBERS}:figure_1", f"{_DRAWINGS}:figure_1", f"{_NUMBERS}:figure_1_findings"
    ),
    "figure_2": Recipe(
        f"{_NUMBERS}:figure_2", f"{_DRAWINGS}:figure_2", f"{_NUMBERS}:figure_2_findings"
    ),
    "adaptive": Recipe(f"{_NUMBERS}:adaptive", f"{_DRAWINGS}:adaptive"),
    "theorem_1": Recipe(f"{_NUMBERS}:theorem_1", f"{_DRAWINGS}:theorem_1"),
    "kearns_saul": Recipe(f"{_NUMBERS}:kearns_saul", f"{_DRAWINGS}:kearns_saul"),
    "lemma_4": Recipe(f"{_NUMBERS}:lemma_4", f"{_DRAWINGS}:lemma_4"),
    "tightness": Recipe(f"{_NUMBERS}:tightness", f"{_DRAWINGS}:tightness"),
    "pac_bayes": Recipe(
        "wvjax.figures.certified_forests:comparison",
        "wvjax.plots.certified_forests:comparison",
        "wvjax.figures.certified_forests:findings",
        needs={"sklearn": "scikit-learn"},
    ),
}


def figures(*names: str, out: Path, format: Literal["png", "pdf"] = "png") -> int:
    """Draw the papers' figures, each with its numbers beside it as CSV.

    Parameters
    ----------
    names
        Any of figure_1, figure_2, adaptive, theorem_1, kearns_saul, lemma_4, tightness and
        pac_bayes. The default is all of them.
    out
        The folder to write to. Earlier figures of the same names are replaced.
    format
        The pictures' file format.
    """
    if unknown := [name for name in names if name not in FIGURES]:
        raise ValueError(f"no figure is named {unknown[0]!r}; there are {', '.join(FIGURES)}")
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out needs a folder, but {out} is a file")
    out.mkdir(parents=True, exist_ok=True)
    chosen = list(dict.fromkeys(names or FIGURES))
    lines = []
    with progress_bar("Drawing", len(chosen), show=True) as advance:
        for name in chosen:
            lines += _make(FIGURES[name], out / f"{name}.{format}")
            advance(1)
    output.console().print(*lines, sep="\n", soft_wrap=True)
    return 0


def _make(recipe: Recipe, picture: Path) -> list[str]:
    """Write one figure and its numbers, and say what happened."""
    for module, package in recipe.needs.items():
        try:
            pkgutil.resolve_name(module)
        except ImportError:
            return [f"{picture.stem} is skipped: it needs {package} (pip install {package})"]
    columns = pkgutil.resolve_name(recipe.numbers)()
    _write_csv(columns, picture.with_suffix(".csv"))
    pkgutil.resolve_name(recipe.drawing)(columns).savefig(picture, dpi=150)
    findings = pkgutil.resolve_name(recipe.findings)(columns) if recipe.findings else []
    return [f"{picture}, {picture.with_suffix('.csv').name}", *(f"  {x}" for x in findings)]


def _write_csv(columns: Mapping[str, Any], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow("" if isinstance(x, float) and math.isnan(x) else x for x in row)
