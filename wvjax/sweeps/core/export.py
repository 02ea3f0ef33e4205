"""A result as a table, with a row for each cell."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wvjax.sweeps.core.grids import is_entry

if TYPE_CHECKING:
    import xarray

_ROWS_AT_ONCE = 2**16


def write_csv(dataset: "xarray.Dataset", path: Path) -> None:
    """Write a piece at a time, and replace `path` only when the table is whole."""
    # A vector's entries go side by side, rather than each repeating the row.
    rows = [str(name) for name in _ordered_dimensions(dataset) if not is_entry(name)]
    sizes = {name: dataset.sizes[name] for name in rows}
    is_stream = path.exists() and not path.is_file()
    # Renaming onto a link would replace the link, and leave its file as it was.
    target = path.resolve()
    draft = path if is_stream else target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            for i, region in enumerate(_regions(sizes)):
                _table(dataset, region).to_csv(
                    file, header=i == 0, index=False, na_rep="NaN", lineterminator="\n"
                )
        if not is_stream:
            draft.replace(target)
    except OSError as problem:
        raise OSError(problem.errno, problem.strerror, str(path)) from problem
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)


def _ordered_dimensions(dataset: "xarray.Dataset") -> list[Any]:
    return list(
        dict.fromkeys(key for name in sorted(map(str, dataset)) for key in dataset[name].dims)
    )


def _regions(sizes: dict[str, int]) -> Iterator[dict[str, slice]]:
    if not sizes:
        yield {}
        return
    (name, size), *others = sizes.items()
    step = max(_ROWS_AT_ONCE // math.prod(size for _, size in others), 1)
    for start in range(0, size, step):
        for rest in _regions(dict(others)):
            yield {name: slice(start, min(start + step, size)), **rest}


def _table(dataset: "xarray.Dataset", region: dict[str, slice]) -> Any:
    import pandas

    piece = dataset.isel(region)
    for name, span in region.items():
        if name not in piece.coords:
            piece = piece.assign_coords({name: np.arange(span.start, span.stop)})
    sizes = {name: piece.sizes[name] for name in region}
    labels = sorted(set(map(str, piece.coords)) - set(region))
    columns = {}
    for name in [*region, *labels, *sorted(map(str, piece))]:
        variable: Any = piece[name].variable
        entries = {key: size for key, size in variable.sizes.items() if key not in sizes}
        values = variable.set_dims({**sizes, **entries}).values
        flat = values.reshape(math.prod(sizes.values()), -1)
        for i in range(flat.shape[1]):
            if (column := f"{name}_{i + 1}" if entries else name) in columns:
                raise ValueError(f"two of the table's columns would be named {column}")
            columns[column] = flat[:, i]
    return pandas.DataFrame(columns)
