"""Which part of a sweep is drawn, and which axis goes where."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xarray import DataArray, Dataset

from wvjax.sweeps.core.grids import unknown
from wvjax.text import numerator_and_denominator

# An axis up to this long is drawn as lines rather than as a heat map, unless the user says.
FEW_LINES = 8
_MOST = {"x": 20_000, "y": 1000, "lines": 64, "panels": 12}
_PLAIN_SUFFIXES = ("", "_max", "_min", "_mean", "_histogram", "_sum", "_count")


@dataclass(frozen=True)
class View:
    """`roles` gives the dimension that is "x", and any that are "y", "lines" and "panels"."""

    values: DataArray
    roles: dict[str, str]
    title: str
    notes: list[str]


def choose(
    dataset: Dataset,
    *,
    value: str | None = None,
    x: str | None = None,
    y: str | None = None,
    lines: str | None = None,
    panels: str | None = None,
    at: Mapping[str, str] | None = None,
) -> View:
    """Follow the user's choices, and make the rest. Each choice that hides data gets a note."""
    values, at = _result(dataset, value), at or {}
    wanted = {"x": x, "y": y, "lines": lines, "panels": panels}
    roles = {role: name for role, name in wanted.items() if name is not None}
    if "y" in roles and "lines" in roles:
        raise ValueError("--y draws a heat map and --lines draws lines; give one of them")
    values = _with_dimensions(values, [*roles.values(), *at])
    for name, text in at.items():
        values = values.isel({name: _nearest(values[name], text)})
    notes = [] if dataset.attrs["complete"] else ["the sweep is unfinished; its gaps are blank"]
    roles = _complete(roles, values)
    for name in [str(name) for name in values.dims if name not in roles.values()]:
        several = values.sizes[name] > 1
        values = values.isel({name: values.sizes[name] // 2})
        if several:
            notes.append(f"drawn at {name} = {label(values[name])}; --at chooses another")
    for role, name in roles.items():
        most = _MOST["y" if role == "x" and "y" in roles else role]
        if (size := values.sizes[name]) > most:
            values = values.isel({name: np.linspace(0, size - 1, most).round().astype(int)})
            notes.append(f"drawn at {most:,} of the {size:,} values of {name}")
    fixed = [f"{name} = {label(each)}" for name, each in values.coords.items() if not each.ndim]
    title = ", ".join(fixed) + ("" if dataset.attrs["complete"] else " (unfinished)")
    return View(values.load(), roles, title.strip(), notes)


def label(value: DataArray) -> str:
    item = value.values.item()
    return f"{item:.6g}" if isinstance(item, float) else str(item)


def is_numeric(values: DataArray) -> bool:
    return values.dtype.kind in "iuf"


def _result(dataset: Dataset, name: str | None) -> DataArray:
    names = sorted(str(key) for key in dataset if is_numeric(dataset[key]))
    if name is None:
        counted = [key for key in dataset.attrs if key.endswith("_nan_count")]
        stems = json.loads(dataset.attrs["specification"]).get("quantities") or [
            key.removesuffix("_nan_count") for key in counted or names
        ]
        preferred = [stem + end for stem in stems for end in _PLAIN_SUFFIXES]
        name = next((key for key in preferred if key in names and dataset[key].ndim), names[0])
    if name not in names:
        raise ValueError(f"--value: {unknown('result', name, names)}")
    return dataset[name]


def _with_dimensions(values: DataArray, names: list[str]) -> DataArray:
    """Make each name a dimension with labels. A zipped axis takes over the one that it shares."""
    numbered: dict[Any, Any] = {
        name: np.arange(size) for name, size in values.sizes.items() if name not in values.coords
    }
    values = values.assign_coords(numbered)
    axes = {str(name): each.dims[0] for name, each in values.coords.items() if each.ndim == 1}
    for name in names:
        if name not in axes:
            raise ValueError(unknown(f"axis of {values.name}", name, axes))
    if len({axes[name] for name in names}) < len(names):
        raise ValueError(f"an axis, or a zipped group, can have one use, but {names} are given")
    return values.swap_dims({axes[name]: name for name in names if axes[name] != name})


def _nearest(axis: DataArray, text: str) -> int:
    if not is_numeric(axis):
        names = axis.values.tolist()
        if text not in names:
            raise ValueError(f"--at: {unknown(f'value of {axis.name}', text, names)}")
        return int(names.index(text))
    try:
        numerator, denominator = numerator_and_denominator(text)
        wanted = float(numerator / denominator)
    except (ValueError, ArithmeticError):
        raise ValueError(f"--at {axis.name}: {text!r} is not a number such as 0.9 or 2/3") from None
    least, most = axis.values.min(), axis.values.max()
    slack = 1e-6 * abs(wanted) if np.isfinite(wanted) else 0
    if not least - slack <= wanted <= most + slack:
        raise ValueError(f"--at {axis.name}: {text} is not from {least:g} to {most:g}")
    if np.isinf(wanted):
        return int(np.argmax(axis.values == wanted))
    return int(np.argmin(np.abs(axis.values - wanted)))


def _complete(roles: dict[str, str], values: DataArray) -> dict[str, str]:
    """Give x to the longest numeric axis, then lines to names, and what is left to panels."""
    roles, sizes = dict(roles), values.sizes
    free = [str(name) for name in values.dims if name not in roles.values()]
    if "x" not in roles:
        if not free:
            raise ValueError(
                f"{values.name} has no axis left for x; a single value is shown by `wvjax sweep`"
            )
        roles["x"] = max(free, key=lambda name: (is_numeric(values[name]), sizes[name]))
    free = [name for name in free if name != roles["x"] and sizes[name] > 1]
    if free and not {"y", "lines"} & set(roles):
        name = max(free, key=lambda name: (not is_numeric(values[name]), sizes[name]))
        many = is_numeric(values[name]) and sizes[name] > FEW_LINES
        roles["y" if many else "lines"] = name
        free.remove(name)
    few = [name for name in free if sizes[name] <= _MOST["panels"]]
    if few and "panels" not in roles:
        roles["panels"] = min(few, key=sizes.__getitem__)
    return roles
