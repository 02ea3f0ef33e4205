"""How far a sweep has come. Chunks are taken in order, so this is all that resuming needs."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from wvjax.sweeps.core.reductions import Summary, merge

# A subgroup of a store, which readers of the root pass over. It goes when the sweep is complete.
PROGRESS = "__progress"


@dataclass(frozen=True)
class Checkpoint:
    """The chunks done, each output's NaNs in them, and the summaries of an unfinished block."""

    done: int = 0
    nans: dict[str, int] = field(default_factory=dict)
    pending: dict[str, Summary] = field(default_factory=dict)

    def plus(self, summaries: dict[str, Summary]) -> "Checkpoint":
        nans = {
            name: self.nans.get(name, 0) + int(summary["nan_count"].sum())
            for name, summary in summaries.items()
        }
        if self.pending:
            summaries = {name: merge(self.pending[name], new) for name, new in summaries.items()}
        return Checkpoint(self.done + 1, nans, summaries)

    def dump(self, file: IO[bytes]) -> None:
        arrays = {"done": np.array(self.done)}
        arrays |= {f"nans.{name}": np.array(count) for name, count in self.nans.items()}
        for name, summary in self.pending.items():
            arrays |= {f"pending.{name}.{key}": array for key, array in summary.items()}
        np.savez(file, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, file: IO[bytes]) -> "Checkpoint":
        with np.load(file) as arrays:
            checkpoint = cls(int(arrays["done"]))
            for key, array in arrays.items():
                match key.split("."):
                    case ["nans", name]:
                        checkpoint.nans[name] = int(array)
                    case ["pending", name, statistic]:
                        checkpoint.pending.setdefault(name, {})[statistic] = array
        return checkpoint


def checkpoint_file(folder: Path) -> Path:
    return folder / PROGRESS / "tally.npz"


def read_checkpoint(folder: Path) -> Checkpoint | None:
    try:
        with checkpoint_file(folder).open("rb") as file:
            return Checkpoint.load(file)
    except (FileNotFoundError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None  # With no checkpoint to trust, every chunk is computed again.
