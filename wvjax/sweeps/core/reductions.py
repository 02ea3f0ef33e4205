"""Statistics that stream: each chunk gives a summary, and summaries merge."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wvjax.sweeps.core.axes import as_axis
from wvjax.sweeps.core.grids import Grid, Tiling, unknown

STATISTICS = ("min", "max", "mean", "sum", "count", "histogram")
EXTREMES = ("min", "max")
# The place of an extreme in a cell that has had nothing but NaN.
NOWHERE = np.iinfo(np.int64).max
_MAX_BINS = 100_000

# The arrays that sum up one output, by the name of the running statistic.
Summary = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Reduction:
    statistics: tuple[str, ...]
    over: tuple[str, ...]
    edges: np.ndarray

    def describe(self) -> dict[str, Any]:
        return {
            "statistics": list(self.statistics),
            "over": list(self.over),
            "bins": self.edges.tolist(),
        }

    def summarise(self, values: np.ndarray, tiling: Tiling, region: dict[str, slice]) -> Summary:
        """Reduce a chunk, whose axes are the kept ones, the output's own, then the reduced ones."""
        rows = values.reshape(*values.shape[: values.ndim - len(self.over)], -1)
        with np.errstate(invalid="ignore", over="ignore"):
            total = rows.sum(axis=-1)
            # A sum that is a number has met no NaN, which saves the usual chunk several passes.
            missing = np.isnan(rows) if np.isnan(total).any() else None
            if missing is not None:
                total = np.where(missing, 0, rows).sum(axis=-1)
        nans = np.zeros(rows.shape[:-1], np.int64) if missing is None else missing.sum(axis=-1)
        summary = {"sum": total, "nan_count": nans, "count": rows.shape[-1] - nans}
        for name in EXTREMES:
            if name in self.statistics:
                best = _position_of(name, rows, missing)
                summary[name] = np.take_along_axis(rows, best[..., None], axis=-1)[..., 0]
                place = _place_in_grid(best, tiling, region)
                summary[f"{name}_at"] = np.where(summary["count"] > 0, place, NOWHERE)
        if "histogram" in self.statistics:
            summary["histogram"] = _histogram(rows, self.edges, nans)
        return {name: np.asarray(array) for name, array in summary.items()}


def make_reduction(grid: Grid, statistics: Any, over: Any, bins: Any) -> Reduction | None:
    chosen = _names(statistics)
    for name in chosen:
        if name not in STATISTICS:
            raise ValueError(f"reduce: {unknown('statistic', name, STATISTICS)}")
    if ("histogram" in chosen) != (bins is not None):
        raise ValueError("reduce: the histogram statistic and bins, its edges, go together")
    if not chosen:
        if over is not None:
            raise ValueError(f"over needs statistics to reduce to: {', '.join(STATISTICS)}")
        return None
    names = list(grid.axes) if over is None else _names(over)
    for name in names:
        if name not in grid.axes:
            raise ValueError(f"over: {unknown('axis', name, grid.axes)}")
    if not names:
        raise ValueError("over: there is no axis to reduce over")
    reduced = set(map(grid.dimension_of, names))
    return Reduction(
        tuple(name for name in STATISTICS if name in chosen),
        tuple(name for name in grid.dimensions if name in reduced),
        np.zeros(0) if bins is None else _edges(bins),
    )


def _names(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _edges(bins: Any) -> np.ndarray:
    try:
        axis = as_axis(bins)
        edges = axis.take(np.arange(min(len(axis), _MAX_BINS + 2))).astype(float)
    except ValueError as problem:
        raise ValueError(f"bins, the edges: {problem}") from None
    finite = edges.ndim == 1 and np.isfinite(edges).all()
    if not (finite and 2 <= len(edges) <= _MAX_BINS + 1 and (np.diff(edges) > 0).all()):
        raise ValueError(f"bins must be 2 to {_MAX_BINS + 1:,} finite edges, in increasing order")
    return edges


def merge(old: Summary, new: Summary) -> Summary:
    """The summary of two chunks. Of equal extremes, the first in the grid's order stays."""
    with np.errstate(invalid="ignore", over="ignore"):
        merged: Summary = {
            name: old[name] + new[name]
            for name in ("sum", "nan_count", "count", "histogram")
            if name in old
        }
    for name, better in zip(EXTREMES, (np.less, np.greater), strict=True):
        if name in old:
            place = f"{name}_at"
            earlier = (new[name] == old[name]) & (new[place] < old[place])
            wins = better(new[name], old[name]) | earlier | (old[place] == NOWHERE)
            merged |= {key: np.where(wins, new[key], old[key]) for key in (name, place)}
    return {name: np.asarray(array) for name, array in merged.items()}


def _position_of(extreme: str, rows: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
    if missing is None:
        return np.asarray((np.argmin if extreme == "min" else np.argmax)(rows, axis=-1))
    # Putting ∞ in place of NaN could name a NaN as the place of an infinite extreme.
    best = (np.fmin if extreme == "min" else np.fmax).reduce(rows, axis=-1, keepdims=True)
    return np.asarray(np.argmax(rows == best, axis=-1))


def _place_in_grid(position: np.ndarray, tiling: Tiling, region: dict[str, slice]) -> np.ndarray:
    spans = [region[name] for name in tiling.reduced]
    local = np.unravel_index(position, [span.stop - span.start for span in spans])
    index = [offset + span.start for offset, span in zip(local, spans, strict=True)]
    return np.asarray(np.ravel_multi_index(index, [tiling.sizes[key] for key in tiling.reduced]))


def _histogram(rows: np.ndarray, edges: np.ndarray, nans: np.ndarray) -> np.ndarray:
    """Counts below the edges, in each bin, and above. As in NumPy, the last bin is closed."""
    closed = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
    cells, width = math.prod(rows.shape[:-1]), len(edges) + 1
    slots = np.searchsorted(closed, rows.reshape(cells, -1), side="right")
    slots += width * np.arange(cells)[:, None]
    counts = np.bincount(slots.ravel(), minlength=cells * width).reshape(*rows.shape[:-1], width)
    counts[..., -1] -= nans  # NaN sorts last.
    return counts
