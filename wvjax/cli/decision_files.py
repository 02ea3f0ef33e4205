"""What `assess` and `decide` share: decisions as a CSV file that is safe in a spreadsheet."""

import csv
import io
import re
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter

from wvjax.cli import output
from wvjax.tables.reading.sheets import text_of

Repeatable = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False)]
# Such a name may be that of the workbook from which the votes were saved.
_NOT_CSV = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".npz"}
# Where semicolons or tabs separate the cells, what follows one starts a cell too.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]\d*([.,]\d+)?")


def check_outputs(outputs: dict[str, Path | None], inputs: dict[str, Path | None]) -> None:
    """Fail before any work if a file cannot be written, or would take the place of another."""
    taken = {f"the file of {name}": path for name, path in inputs.items() if path is not None}
    for option, path in outputs.items():
        if path is None:
            continue
        output.check_writable(option, path)
        for name, other in taken.items():
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise ValueError(f"{option} would overwrite {path}, which is {name}")
        taken[f"the file of {option}"] = path
    if plot := outputs.get("--plot"):
        output.check_plot(plot)
    if (table := outputs["--decisions"]) and table.suffix.lower() in _NOT_CSV:
        raise ValueError(f"--decisions writes CSV, so it needs a name such as {table.stem}.csv")
    if (rule := outputs.get("--save")) and rule.suffix.lower() in {*_NOT_CSV, ".csv", ".tsv"}:
        raise ValueError(f"--save writes JSON, so it needs a name such as {rule.stem}.json")


def write_decisions(decided: pd.DataFrame, path: Path, rule: str) -> str:
    """Write the file, and return the sentences that tell of it."""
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
    undecided = int(decided["decision"].isna().sum())
    left = f"; undecided: {undecided:,} of {len(decided):,}" if undecided else ""
    return f"Wrote {path}, by {rule}{left}. A margin is a lead in weight, and not a probability."


def _inert(value: object) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    # Most names are plain, and a million of them should not wait for the patterns.
    if isinstance(value, str) and value[:1].isalnum() and ";" not in value and "\t" not in value:
        return value
    text = text_of(value.decode(errors="replace") if isinstance(value, bytes) else value)
    return text if _HARMLESS.fullmatch(text) else _FORMULA_START.sub("'", text)
