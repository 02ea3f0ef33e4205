"""`wvjax.sweep`"""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wvjax.sweeps.core.axes import Static, as_axis, is_number
from wvjax.sweeps.core.evaluators import Evaluator, Pointwise
from wvjax.sweeps.core.grids import Grid, make_grid
from wvjax.sweeps.core.jobs import Job, make_job
from wvjax.sweeps.core.reductions import make_reduction
from wvjax.sweeps.core.running import Sweep
from wvjax.sweeps.named import Named, takes_axes
from wvjax.sweeps.quantities import QUANTITIES

if TYPE_CHECKING:
    import xarray

Swept = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]


def sweep(
    function: Swept,
    axes: Mapping[str, Any],
    *,
    family: str | None = None,
    zipped: Iterable[Iterable[str]] | None = None,
    reduce: str | Iterable[str] | None = None,
    over: str | Iterable[str] | None = None,
    bins: Any = None,
    seed: int = 0,
    chunk_size: int | None = None,
    out: str | os.PathLike[str] | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> "xarray.Dataset":
    """Evaluate quantities, or a pure JAX function, at every point of a grid.

    Args:
        function: A quantity's name, or several; or a function that takes one value of each axis
            by keyword, and returns an array or a dict of arrays.
        axes: Each name's values: a list, range or array, `RandomCommittees`, or `Each(…)` for
            values that must be static. A single value is a constant.
        family: How named quantities get their committees: "identical", "spread", "one_strong",
            "beta", "listed" or "given". By default the axes' names tell.
        zipped: Groups of axes that move together, such as [("n", "m")]. The rest form a product.
        reduce: Any of "min", "max", "mean", "sum", "count" and "histogram". Each passes over NaN,
            which is counted beside it.
        over: The axes to reduce over. The default is all of them.
        bins: The histogram's edges.
        seed: Fixes random committees and Beta draws.
        chunk_size: The most points evaluated at once. The default follows the function's cost.
        out: A folder for a Zarr store, which the result then reads on demand. The same call
            resumes an unfinished store.
        scheduler: A Dask scheduler's address, or a `distributed.Client`.
        progress: Whether to show a progress bar in a terminal or a notebook.

    >>> errors = sweep("error", {"p": [0.6, 0.9], "n": range(1, 52)})
    >>> round(float(errors.error.sel(p=0.9, n=3)), 12)
    0.028
    """
    if not (out is None or isinstance(out, str | os.PathLike)) or out == "":
        raise ValueError(f"out must be the path of a folder, not {out!r:.60}")
    job = plan(
        function,
        axes,
        family=family,
        zipped=zipped,
        reduce=reduce,
        over=over,
        bins=bins,
        seed=seed,
        chunk_size=chunk_size,
    )
    folder = None if out is None else Path(out).expanduser()
    result = Sweep(job).run(folder, scheduler=scheduler, progress=progress)
    for line in nan_report(result):
        warnings.warn(line, RuntimeWarning, stacklevel=2)
    return result


def plan(
    function: Swept,
    axes: Mapping[str, Any],
    *,
    family: str | None = None,
    zipped: Iterable[Iterable[str]] | None = None,
    reduce: Any = None,
    over: Any = None,
    bins: Any = None,
    seed: int = 0,
    chunk_size: int | None = None,
) -> Job:
    """Check the arguments of `sweep`, and choose the evaluator and the chunks."""
    grid = make_grid(axes, () if zipped is None else zipped, seed)
    reduction = make_reduction(grid, reduce, over, bins)
    evaluator: Evaluator
    name = _name_of(function)
    if callable(function) and not (isinstance(name, str) and (family or takes_axes(name, grid))):
        if family is not None:
            raise ValueError("family is for named quantities; a function makes its own committees")
        evaluator = Pointwise(function, grid)
    else:
        grid = _with_traced_numbers(grid)
        names = map(_name_of, function) if isinstance(function, list | tuple) else [name]
        evaluator = Named(list(names), grid, family)
    return make_job(evaluator, grid, reduction, chunk_size)


def nan_report(result: "xarray.Dataset") -> list[str]:
    """A sentence for each output that was NaN somewhere."""
    points = result.attrs["points"]
    return [
        f"{key.removesuffix('_nan_count')} gave {count:,} NaN in {points:,} points"
        for key, count in result.attrs.items()
        if key.endswith("_nan_count") and count
    ]


def _name_of(function: Any) -> Any:
    """The name of a public function that has one among the quantities; anything else as it is."""
    names = (name for name, known in QUANTITIES.items() if known.function is function)
    return next(names, function) if callable(function) else function


def _with_traced_numbers(grid: Grid) -> Grid:
    """Named quantities pad, and have no need of `Each`."""
    traced = {
        name: as_axis(axis.values)
        for name, axis in grid.axes.items()
        if isinstance(axis, Static) and all(map(is_number, axis.values))
    }
    return dataclasses.replace(grid, axes=grid.axes | traced)
