"""A sweep from start to end: compute the chunks in order, and put each block in its place."""

import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wvjax.machine import physical_memory
from wvjax.progress import progress_bar
from wvjax.sweeps.core import origin, store, workers
from wvjax.sweeps.core.checkpoint import Checkpoint
from wvjax.sweeps.core.jobs import Job, Runner
from wvjax.sweeps.core.layout import Layout

if TYPE_CHECKING:
    import xarray

# The most work that a kill can lose, beyond the chunks under way.
_SAVE_SECONDS = 0.5


class Sweep:
    """A job that has been traced and laid out. Nothing is computed or written until `run`."""

    def __init__(self, job: Job, notes: dict[str, str] | None = None) -> None:
        self.job, self._notes = job, notes or {}
        self._runner = Runner(job)
        self.layout = Layout(job, self._runner.outputs)

    def attributes(self) -> dict[str, Any]:
        recorded = origin.attributes(self._runner.specification())
        return recorded | {"points": self.job.grid.points} | self._notes

    def is_in(self, out: Path) -> bool:
        """Whether a folder holds a store, finished or not, of this very sweep."""
        recorded = origin.recorded_in(out) or {}
        return bool(recorded.get("specification") == self.attributes()["specification"])

    def points_done(self, out: Path) -> int:
        """How many points a folder already holds. One that cannot take the sweep is refused."""
        checkpoint = store.check_folder(out, self.layout, self.attributes())
        return self.job.tiling.points_before(checkpoint.done) if checkpoint else 0

    def run(
        self, out: Path | None = None, *, scheduler: Any = None, progress: bool = True
    ) -> "xarray.Dataset":
        if out is None:
            with workers.connected(scheduler) as client:
                memory = _Memory(self.layout, self.attributes())
                self._fill(memory, client, progress)
            return memory.dataset()
        from wvjax.sweeps.core.reading import open_store  # Zarr is slow to import.

        if not store.is_complete(out, self.attributes()):
            with (
                workers.connected(scheduler) as client,
                store.writing(out, self.layout, self.attributes()) as target,
            ):
                if not target.complete:
                    self._fill(target, client, progress)
        return open_store(out)

    def _fill(self, target: "store.Store | _Memory", client: Any, show: bool) -> None:
        tiling, checkpoint = self.job.tiling, target.start
        chunks = range(checkpoint.done, tiling.chunks)
        results = (
            workers.on_devices(self._runner, chunks)
            if client is None
            else workers.on_cluster(self._runner, chunks, client)
        )
        saved = time.monotonic()
        with (
            contextlib.closing(results),
            progress_bar("Sweeping chunks", len(chunks), show=show) as advance,
        ):
            try:
                for summaries in results:
                    checkpoint = self._written(checkpoint.plus(summaries), target)
                    advance(1)
                    if time.monotonic() - saved > _SAVE_SECONDS:
                        target.save(checkpoint)
                        saved = time.monotonic()
            except BaseException:
                with contextlib.suppress(OSError):  # On a full disk the last checkpoint stands.
                    target.save(checkpoint)
                raise
        nans = {f"{name}_nan_count": count for name, count in checkpoint.nans.items()}
        target.finish({"complete": True, "nan_count": sum(nans.values())} | nans)

    def _written(self, checkpoint: Checkpoint, target: "store.Store | _Memory") -> Checkpoint:
        """Write the pending block if its last chunk has come."""
        tiling = self.job.tiling
        if checkpoint.done % tiling.chunks_per_block:
            return checkpoint
        region = tiling.region(checkpoint.done - 1)
        for name, values in self.layout.block(checkpoint.pending).items():
            target.write(name, tuple(region[key] for key in tiling.kept), values)
        return Checkpoint(checkpoint.done, checkpoint.nans)


class _Memory:
    """Takes a store's place when there is no folder."""

    def __init__(self, layout: Layout, attributes: dict[str, Any]) -> None:
        if layout.bytes > physical_memory() // 2:
            raise ValueError(
                f"the result takes {store.in_words(layout.bytes)}, over half of this machine's "
                "memory; write it to a folder with out, or reduce over an axis"
            )
        self.start, self._layout, self._attributes = Checkpoint(), layout, attributes
        self._arrays = {name: np.empty(v.shape, v.dtype) for name, v in layout.variables.items()}
        layout.write_labels(self.write)

    def write(self, name: str, region: tuple[slice, ...], values: np.ndarray) -> None:
        self._arrays[name][region or ...] = values

    def save(self, checkpoint: Checkpoint) -> None:
        """Nothing in memory outlives a kill, so there is nothing to resume."""

    def finish(self, closing: dict[str, Any]) -> None:
        self._attributes |= closing

    def dataset(self) -> "xarray.Dataset":
        import xarray

        results, coordinates = (
            {name: (tuple(v.sizes), self._arrays[name]) for name, v in group.items()}
            for group in (self._layout.results, self._layout.coordinates)
        )
        return xarray.Dataset(results, coordinates, self._attributes)
