"""The labelled arrays of a result: their names and shapes, and how summaries fill them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wvjax.machine import cores
from wvjax.sweeps.core.axes import Axis, Listed, Static
from wvjax.sweeps.core.jobs import Job
from wvjax.sweeps.core.reductions import EXTREMES, NOWHERE, Summary
from wvjax.sweeps.core.threads import in_threads

# Entries of a coordinate that are made, and stored, in one piece. Larger ones overflow a cache.
_COORDINATE_PIECE = 2**19
# Room for a label, where only an estimate of size is needed.
_LABEL_BYTES = 32


@dataclass(frozen=True)
class Variable:
    sizes: dict[str, int]
    chunks: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sizes.values())

    @property
    def blank(self) -> Any:
        """What an unfinished cell reads as."""
        return {"O": "", "f": np.nan}.get(self.dtype.kind, 0)

    @property
    def pieces(self) -> int:
        return math.prod(-(-size // n) for size, n in zip(self.shape, self.chunks, strict=True))

    @property
    def piece_bytes(self) -> int:
        return math.prod(self.chunks) * (_LABEL_BYTES if self.dtype == object else 8)


class Layout:
    """Results are floats, counts too, so that an unfinished cell can be NaN."""

    def __init__(self, job: Job, outputs: dict[str, tuple[int, ...]]) -> None:
        self.job, self.outputs = job, list(outputs)
        self.coordinates: dict[str, Variable] = {}
        self.results: dict[str, Variable] = {}
        self._labels: dict[str, Axis] = {}
        self._readers: dict[str, tuple[str, Callable[[Summary], np.ndarray]]] = {}
        self._add_coordinates()
        for name, shape in outputs.items():
            suffixes = [""] if len(shape) == 1 else [f"_{i}" for i in range(len(shape))]
            own = {f"{name}_entry{end}": size for end, size in zip(suffixes, shape, strict=True)}
            if own and name in job.grid.axes and job.grid.axes[name].entries:
                raise ValueError(f"the output {name} has the name of an axis; rename one")
            self._add_output(name, own)

    @property
    def variables(self) -> dict[str, Variable]:
        return self.coordinates | self.results

    @property
    def bytes(self) -> int:
        return sum(v.pieces * v.piece_bytes for v in self.variables.values())

    def write_labels(self, write: Callable[[str, tuple[slice, ...], np.ndarray], None]) -> None:
        """Hand every coordinate's values to `write`, a piece at a time, from several threads.

        Random committees are labels too, and outweigh the results that they label.
        """

        def write_piece(piece: tuple[str, int]) -> None:
            name, start = piece
            axis, variable = self._labels[name], self.coordinates[name]
            if not variable.shape:
                write(name, (), axis.take(np.zeros(1, int)).reshape(()))
                return
            # The last piece is made at full length, so that all share one compilation.
            index = np.minimum(start + np.arange(variable.chunks[0]), len(axis) - 1)
            stop = index[-1] + 1
            write(name, (slice(start, stop),), axis.take(index)[: stop - start])

        pieces = (
            (name, start)
            for name, variable in self.coordinates.items()
            for start in range(0, len(self._labels[name]), max(variable.chunks[:1], default=1))
        )
        for _ in in_threads(write_piece, pieces, cores() + 1):
            pass

    def block(self, summaries: dict[str, Summary]) -> dict[str, np.ndarray]:
        """Each result's values over the cells that these finished summaries cover."""
        return {name: read(summaries[output]) for name, (output, read) in self._readers.items()}

    def _add_coordinates(self) -> None:
        grid, reduction = self.job.grid, self.job.reduction
        for dimension in self.job.tiling.kept:
            for name in grid.dimensions[dimension]:
                axis = grid.axes[name]
                sizes = {dimension: len(axis), **_entry_sizes(name, axis)}
                self._add_coordinate(f"{name}_values" if axis.entries else name, axis, sizes)
        for name, value in grid.constants.items():
            self._add_coordinate(name, Static((value,)), {})
        if reduction and len(edges := reduction.edges):
            centres = edges[:-1] / 2 + edges[1:] / 2
            bins = {"bin": centres, "bin_lower": edges[:-1], "bin_upper": edges[1:]}
            for name, values in bins.items():
                self._add_coordinate(name, Listed(values), {"bin": len(values)})

    def _add_coordinate(self, name: str, axis: Axis, sizes: dict[str, int]) -> None:
        self._check_free(name)
        rows = min(len(axis), max(_COORDINATE_PIECE // math.prod(axis.entries), 1))
        chunks = (rows, *axis.entries) if sizes else ()
        self.coordinates[name] = Variable(sizes, chunks, axis.sample().dtype)
        self._labels[name] = axis

    def _add_output(self, output: str, own: dict[str, int]) -> None:
        tiling, reduction = self.job.tiling, self.job.reduction

        def add(
            suffix: str, read: Callable[[Summary], np.ndarray], dtype: Any = float, **extra: int
        ) -> None:
            name, inner = output + suffix, own | extra
            self._check_free(name)
            if name in tiling.kept:
                raise ValueError(f"the output {name} has the name of an axis; rename one")
            sizes = {key: tiling.sizes[key] for key in tiling.kept} | inner
            chunks = (*(tiling.extents[key] for key in tiling.kept), *inner.values())
            self.results[name] = Variable(sizes, chunks, np.dtype(dtype))
            self._readers[name] = output, lambda summary: np.asarray(read(summary), dtype)

        if reduction is None:
            add("", _entry("values"))
            return
        for statistic in reduction.statistics:
            if statistic == "histogram":
                add("_histogram", _entry("histogram", np.s_[1:-1]), bin=len(reduction.edges) - 1)
                add("_below_bins", _entry("histogram", 0))
                add("_above_bins", _entry("histogram", -1))
                continue
            add(f"_{statistic}", _mean if statistic == "mean" else _entry(statistic))
            for dimension in tiling.reduced if statistic in EXTREMES else ():
                for name in self.job.grid.dimensions[dimension]:
                    axis = self.job.grid.axes[name]
                    dtype = object if axis.sample().dtype == object else float
                    read = self._location(statistic, dimension, axis)
                    add(f"_{statistic}_at_{name}", read, dtype, **_entry_sizes(name, axis))
        add("_nan_count", _entry("nan_count"))

    def _location(
        self, extreme: str, dimension: str, axis: Axis
    ) -> Callable[[Summary], np.ndarray]:
        tiling = self.job.tiling

        def read(summary: Summary) -> np.ndarray:
            place = summary[f"{extreme}_at"]
            found = place.ravel() != NOWHERE
            sizes = [tiling.sizes[name] for name in tiling.reduced]
            index = np.unravel_index(np.where(found, place.ravel(), 0), sizes)
            labels = axis.take(index[tiling.reduced.index(dimension)])
            labels = labels.astype(object if labels.dtype == object else float)
            labels[~found] = "" if labels.dtype == object else np.nan
            return labels.reshape(place.shape + axis.entries)

        return read

    def _check_free(self, name: str) -> None:
        if not name.isidentifier() or name.startswith("__"):
            raise ValueError(f"{name!r} cannot name a result; use letters, digits and _")
        if name in self.variables:
            raise ValueError(f"two of the result's arrays would be named {name}; rename one")


def _entry_sizes(name: str, axis: Axis) -> dict[str, int]:
    return {f"{name}_entry": size for size in axis.entries}


def _entry(key: str, last: Any = None) -> Callable[[Summary], np.ndarray]:
    return lambda summary: summary[key] if last is None else summary[key][..., last]


def _mean(summary: Summary) -> np.ndarray:
    return np.asarray(summary["sum"] / np.where(summary["count"] > 0, summary["count"], np.nan))
