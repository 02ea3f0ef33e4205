"""`wvjax sweep`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from wvjax.cli import output

if TYPE_CHECKING:
    import xarray

    from wvjax.sweeps.core.running import Sweep


def sweep(
    specification: Path,
    /,
    *,
    out: Path | None = None,
    csv: Path | None = None,
    dry_run: Annotated[bool, Parameter(show_default=False)] = False,
    scheduler: str | None = None,
) -> int:
    """Evaluate a grid into a Zarr store. The same command resumes an unfinished one.

    Parameters
    ----------
    specification
        A TOML file that names the quantities and the axes.
    out
        The store's folder: new, empty, or this sweep's own.
    csv
        A file for the result as a table, with a row for each cell.
    dry_run
        Check the specification, give its points and bytes, and compute nothing.
    scheduler
        The address of a Dask scheduler, whose workers then compute.
    """
    from wvjax.sweeps.core.export import write_csv
    from wvjax.sweeps.core.origin import chunk_size_in, local_folder
    from wvjax.sweeps.core.workers import share_the_gpu
    from wvjax.sweeps.specification import load

    out = None if out is None else local_folder(out)
    if scheduler is not None:
        share_the_gpu()
    planned = load(specification, chunk_size_in(out))
    if not (out or csv or dry_run):
        raise ValueError("say where the result goes, with --out DIR or --csv FILE")
    if csv is not None:
        _check_table_file(csv, specification, out)
    if dry_run:
        _show_plan(planned)
    console, points = output.console(), planned.job.grid.points
    done = planned.points_done(out) if out else 0
    if 0 < done < points:
        console.print(f"{out} holds {done:,} of {points:,} points already.", soft_wrap=True)
    if dry_run:
        return 0
    start = time.monotonic()
    result = planned.run(out, scheduler=scheduler)
    if done == points:
        console.print(f"{out} was already complete.", soft_wrap=True)
    else:
        where = f" into {out}" if out else ""
        took = time.monotonic() - start
        console.print(f"Swept {points - done:,} points{where} in {took:.1f} s.", soft_wrap=True)
    _show_result(result)
    if csv is not None:
        write_csv(result, csv)
        console.print(f"Wrote {csv}.", soft_wrap=True)
    return 0


def _check_table_file(csv: Path, specification: Path, out: Path | None) -> None:
    if csv.is_dir():
        raise ValueError(f"--csv {csv} is a folder; name a file")
    if csv.resolve() == specification.resolve():
        raise ValueError(f"--csv {csv} is the specification; name another file")
    if out is not None and csv.resolve().is_relative_to(out.resolve()):
        raise ValueError(f"--csv {csv} is inside the store; put it beside {out}")
    parent = csv.resolve().parent
    if not (parent.is_dir() or (out is not None and parent in out.resolve().parents)):
        raise ValueError(f"--csv {csv}: the folder {csv.parent} does not exist")


def _show_plan(planned: "Sweep") -> None:
    from wvjax.sweeps.core.store import disk_bytes, in_words

    job, size = planned.job, disk_bytes(planned.layout)
    table = output.table("Axis", "Values", "In a chunk", "", numeric=("Values", "In a chunk"))
    for name, names in job.grid.dimensions.items():
        counts = (f"{x[name]:,}" for x in (job.tiling.sizes, job.tiling.extents))
        table.add_row(", ".join(names), *counts, "kept" if name in job.tiling.kept else "reduced")
    console = output.console()
    console.print(table)
    console.print(f"\nPoints: {job.grid.points:,}\nChunks: {job.tiling.chunks:,}")
    console.print(f"Bytes: {size:,} ({in_words(size)})")
    console.print(f"Results: {', '.join(planned.layout.results)}")


def _show_result(result: "xarray.Dataset") -> None:
    """The values that no axis is left to vary, and the count of NaN."""
    import numpy as np

    from wvjax.sweeps.core.grids import is_entry
    from wvjax.sweeps.interface import nan_report

    table, console = output.table("Result", "Value"), output.console()
    for name in sorted(map(str, result)):
        if all(map(is_entry, result[name].dims)):
            values = np.ravel(result[name].values).tolist()
            table.add_row(name, ", ".join(x if isinstance(x, str) else f"{x:.12g}" for x in values))
    if table.row_count:
        console.print("", table, "")
    for line in nan_report(result) or ["No result is NaN"]:
        console.print(f"{line}.")
