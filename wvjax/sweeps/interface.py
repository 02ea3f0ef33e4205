"""`wvjax.sweep`"""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wvjax.engine.claims.definition import Claim
from wvjax.sweeps import claims
from wvjax.sweeps.core.axes import Static, as_axis, is_number
from wvjax.sweeps.core.evaluators import Evaluator, Pointwise
from wvjax.sweeps.core.grids import Grid, make_grid
from wvjax.sweeps.core.jobs import Job, make_job
from wvjax.sweeps.core.origin import chunk_size_in, local_folder
from wvjax.sweeps.core.reductions import make_reduction
from wvjax.sweeps.core.running import Sweep
from wvjax.sweeps.core.workers import share_the_gpu
from wvjax.sweeps.named import Named, takes_axes
from wvjax.sweeps.quantities import QUANTITIES

if TYPE_CHECKING:
    import xarray

Swept = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]


def sweep(
    function: Swept,
    axes: Mapping[str, Any] | None = None,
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
    """Evaluate quantities, a claim, or a pure JAX function, at every point of a grid.

    Args:
        function: A quantity's name, or several; a claim, which gives `lhs`, `rhs` and `slack`; or
            a function that takes one value of each axis by keyword, and returns an array or a
            dict of arrays.
        axes: Each name's values: a list, range or array, `RandomCommittees`, or `Each(…)` for
            values that must be static. A single value is a constant. A claim's variable that is
            left out runs across its domain.
        family: How named quantities get their committees: "identical", "spread", "one_strong",
            "beta", "listed" or "given". By default the axes' names tell.
        zipped: Groups of axes that move together, such as [("n", "m")]. The rest form a product.
        reduce: Any of "min", "max", "mean", "sum", "count" and "histogram". Each passes over NaN,
            which is counted beside it.
        over: The axes to reduce over. The default is all of them.
        bins: The histogram's edges.
        seed: Fixes random committees and Beta draws.
        chunk_size: The most points evaluated at once. The default follows the function's cost,
            or is that of the store in `out`.
        out: A folder for a Zarr store, which the result then reads on demand. The same call
            resumes an unfinished store.
        scheduler: A Dask scheduler's address, or a `distributed.Client`.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        An `xarray.Dataset`, with a variable for each result and a coordinate for each axis.

    >>> errors = sweep("error", {"p": [0.6, 0.9], "n": range(1, 52)})
    >>> round(float(errors.error.sel(p=0.9, n=3)), 12)
    0.028
    """
    if not (out is None or isinstance(out, str | os.PathLike)) or out == "":
        raise ValueError(f"out must be the path of a folder, not {out!r:.60}")
    folder = None if out is None else local_folder(out)
    if scheduler is not None:
        share_the_gpu()
    options: dict[str, Any] = {
        "family": family,
        "zipped": zipped,
        "reduce": reduce,
        "over": over,
        "bins": bins,
        "seed": seed,
        "chunk_size": chunk_size_in(folder) if chunk_size is None else chunk_size,
    }
    if isinstance(function, Claim):
        planned = _of_claim(function, axes, folder, options)
    else:
        planned = Sweep(plan(function, axes, **options))
    result = planned.run(folder, scheduler=scheduler, progress=progress)
    # A claim's slack is NaN by design where its hypothesis is false.
    for line in nan_report(result, "slack" if isinstance(function, Claim) else None):
        warnings.warn(line, RuntimeWarning, stacklevel=2)
    return result


def _of_claim(
    claim: Claim, axes: Mapping[str, Any] | None, folder: Path | None, options: dict[str, Any]
) -> Sweep:
    """The sides and the slack. A claim is a function too, and keeps its results as one."""
    # The options are read twice.
    options = {key: list(x) if isinstance(x, Iterator) else x for key, x in options.items()}
    plain = _as_plain_function(claim, axes, options)
    if plain is not None and folder is not None and plain.is_in(folder):
        return plain
    try:
        full = claims.with_default_axes(claim, axes)
        if plain is not None and full.keys() != plain.job.grid.variables.keys():
            raise ValueError("a variable is left to its default value")
        zipped = options["zipped"]
        grid = make_grid(full, () if zipped is None else zipped, options["seed"])
        function = claims.as_function(claim, grid, with_pairs=plain is not None)
        return Sweep(plan(function, full, **options))
    except ValueError as problem:
        if plain is None:
            raise
        message = f"{claim.name} is swept as a plain function, and gives no slack: {problem}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return plain


def _as_plain_function(
    claim: Claim, axes: Mapping[str, Any] | None, options: dict[str, Any]
) -> Sweep | None:
    """None unless the axes give it all that it needs, and it returns only pairs of arrays."""
    try:
        return Sweep(plan(claim, axes, **options))
    except Exception:  # A fault of the claim's own is raised when it is traced as a claim.
        return None


def plan(
    function: Swept,
    axes: Mapping[str, Any] | None,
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
    grid = make_grid({} if axes is None else axes, () if zipped is None else zipped, seed)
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


def nan_report(result: "xarray.Dataset", exempt: str | None = None) -> list[str]:
    """A sentence for each output that was NaN somewhere, unless its name ends with `exempt`."""
    points = result.attrs["points"]
    return [
        f"{key.removesuffix('_nan_count')} gave {count:,} NaN in {points:,} points"
        for key, count in result.attrs.items()
        if key.endswith("_nan_count")
        and count
        and not (exempt and key.endswith(f"{exempt}_nan_count"))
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
