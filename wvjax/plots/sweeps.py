"""Draw a slice of a sweep, as lines or as a heat map."""

import itertools
from collections.abc import Collection
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator
from xarray import DataArray

from wvjax.plots.canvas import Figure
from wvjax.plots.slices import FEW_LINES, View, is_numeric, label

_DASHES = ("-", "--", "-.", ":")
_COLUMNS = 3
_MARKED_POINTS = 30


def draw(view: View, *, log: Collection[str] = ()) -> Figure:
    """`log` holds any of "x", "y" and "value"."""
    roles, values = view.roles, view.values
    is_map = "y" in roles
    log_values = "value" in log or ("y" in log and not is_map)
    if log_values and not (values > 0).any():
        raise ValueError(f"--log: {values.name} has no value above 0")
    for role in {"x", "y"} & set(roles):
        axis = values[roles[role]]
        if role in log and not (is_numeric(axis) and (axis > 0).all()):
            raise ValueError(f"--log {role}: not every value of {axis.name} is a number above 0")
        if is_map and is_numeric(axis) and not np.isfinite(axis).all():
            raise ValueError(f"a heat map has no place for {axis.name} = ∞; draw it with --lines")
        values = values.sortby(axis.name) if is_numeric(axis) else values
    figure, panels = _panels(values, roles.get("panels"))
    figure.suptitle(view.title, parse_math=False)
    if is_map:
        _heat_maps(figure, panels, roles, _norm(values.values, log_values))
    else:
        _lines(figure, panels, roles)
    for axes, _ in panels:
        _scales(axes, values, roles, log_x="x" in log, log_y="y" in log if is_map else log_values)
    return figure


Panels = list[tuple[Axes, DataArray]]


def _panels(values: DataArray, dimension: str | None) -> tuple[Figure, Panels]:
    count = values.sizes[dimension] if dimension else 1
    columns = 2 if count == 4 else min(count, _COLUMNS)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.5 + 3.5 * columns, 1.3 + 3.3 * rows), layout="constrained")
    panels: Panels = []
    for i in range(count):
        first = panels[0][0] if panels else None
        axes = figure.add_subplot(rows, columns, i + 1, sharex=first, sharey=first)
        part = values.isel({dimension: i}) if dimension else values
        if dimension:
            axes.set_title(f"{dimension} = {label(part[dimension])}", parse_math=False)
        panels.append((axes, part))
    return figure, panels


def _heat_maps(figure: Figure, panels: Panels, roles: dict[str, str], norm: Normalize) -> None:
    for axes, part in panels:
        x, y = (_positions(part[roles[role]]) for role in "xy")
        cells = np.ma.masked_invalid(part.transpose(roles["y"], roles["x"]).values)
        mesh = axes.pcolormesh(x, y, cells, shading="nearest", norm=norm, rasterized=True)
    figure.colorbar(mesh, ax=[axes for axes, _ in panels], label=str(part.name))


def _lines(figure: Figure, panels: Panels, roles: dict[str, str]) -> None:
    dimension, first = roles.get("lines"), panels[0][1]
    x = _positions(first[roles["x"]])
    marker = "." if len(x) <= _MARKED_POINTS else None
    if dimension is None:
        for axes, part in panels:
            axes.plot(x, part.values, marker=marker)
        return
    keys = first[dimension]
    # Too many lines for a legend are told apart by a colour scale.
    shaded = len(keys) > FEW_LINES and is_numeric(keys)
    if shaded:
        scale = ScalarMappable(_norm(keys.values, log=False), matplotlib.colormaps["viridis"])
        styles: list[dict[str, Any]] = [{"color": c} for c in scale.to_rgba(keys.values)]
        figure.colorbar(scale, ax=[axes for axes, _ in panels], label=dimension)
    else:
        dashes = itertools.cycle(_DASHES)
        styles = [{"linestyle": next(dashes), "label": label(key)} for key in keys]
    for axes, part in panels:
        for row, style in zip(part.transpose(dimension, ...).values, styles, strict=True):
            axes.plot(x, row, marker=marker, **style)
    if not shaded:
        handles = list(panels[0][0].lines)
        legend = figure.legend(
            handles, ["-"] * len(keys), title=dimension, loc="outside right center"
        )
        # Set afterwards, a label may hold $ or begin with _, and is still shown as it is.
        for text, key in zip(legend.get_texts(), keys, strict=True):
            text.set(text=label(key), parse_math=False)


def _scales(
    axes: Axes, values: DataArray, roles: dict[str, str], *, log_x: bool, log_y: bool
) -> None:
    axes.set(xlabel=roles["x"], ylabel=roles.get("y", str(values.name)))
    for role, ruler, is_log in (("x", axes.xaxis, log_x), ("y", axes.yaxis, log_y)):
        axis = values[roles[role]] if role in roles else None
        if is_log:
            if axis is not None and "y" in roles:
                # A cell's edge lies halfway to its neighbour, which may be below 0.
                axes.set(**{f"{role}lim": (float(axis.min()), float(axis.max()))})
            (axes.set_xscale if role == "x" else axes.set_yscale)("log", nonpositive="mask")
        elif axis is not None and not is_numeric(axis):
            ruler.set_ticks(_positions(axis), [label(key) for key in axis], parse_math=False)
        elif axis is not None and axis.dtype.kind == "i":
            ruler.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if "y" not in roles:
        axes.grid(alpha=0.3)


def _positions(axis: DataArray) -> np.ndarray:
    return axis.values if is_numeric(axis) else np.arange(len(axis))


def _norm(values: np.ndarray, log: bool) -> Normalize:
    shown = values[np.isfinite(values) & ((values > 0) | (not log))]
    ends = (shown.min(), shown.max()) if shown.size else (1, 2)
    return (LogNorm if log else Normalize)(*ends)
