"""Draw where a claim is tight, and where it fails."""

import textwrap
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize, SymLogNorm, TwoSlopeNorm, to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from wvjax.engine.claims.definition import Claim
from wvjax.plots.canvas import Figure
from wvjax.sweeps.claim_slices import Panel, Ruler, picture_of

_BLUE, _ORANGE, _RED, _GREY = "#0b62a4", "#d9822b", "#c0392b", "#d9d9d9"
_YELLOW, _BLANK = "#f4e3a1", "NaN, or too large to draw"
_FAILS, _OUTSIDE, _POINT = "fails", "outside the hypothesis or domain", "the point reported"
# Values that pass the typical size by this factor would flatten the rest on a linear scale.
_STEEP = 300


def draw(claim: Claim, point: Mapping[str, Any] | None, part: str | None = None) -> Figure:
    """Both sides and the slack for one variable, a map for two, and slices for more.

    Args:
        claim: What to draw.
        point: The witness or the tightest point, which is marked, and which slices pass through.
            With None they pass through the centre of the domain.
        part: The part to show first. The default is the one with the least slack at `point`.
    """
    picture = picture_of(claim, point, part)
    panels, is_map = picture.panels, len(picture.panels[0].rulers) == 2
    width = max(6.5, (5 if is_map else 4) * len(panels))
    figure = Figure(figsize=(width, 5.2 if is_map else 6), layout="constrained")
    notes = textwrap.wrap("; ".join(picture.notes), int(11 * width))
    figure.suptitle("\n".join([claim.name, *notes]), parse_math=False)
    columns = figure.subplots(1 if is_map else 2, len(panels), squeeze=False, sharex="col").T
    for column, panel in zip(columns, panels, strict=True):
        column[0].set_title(panel.part, parse_math=False)
        if is_map:
            _map(figure, column[0], panel)
        else:
            _lines(column[0], column[1], panel)
    _legend(figure, panels)
    return figure


def _lines(sides: Axes, slack: Axes, panel: Panel) -> None:
    (ruler,), margin = panel.rulers, panel.margin
    x, marker = ruler.values, "." if ruler.is_discrete else None
    sides.plot(x, margin.lhs, color=_BLUE, marker=marker, label="lhs")
    sides.plot(x, margin.rhs, "--", color=_ORANGE, marker=marker, label="rhs")
    slack.plot(x, margin.slack, color="black", marker=marker)
    slack.axhline(0, color="grey", linewidth=0.8)
    slack.plot(x[panel.fails], margin.slack[panel.fails], ".", color=_RED, markersize=4)
    _set_ruler(slack, "x", ruler)
    _set_heights(sides, "the two sides", np.append(margin.lhs, margin.rhs))
    _set_heights(slack, "slack", margin.slack)
    for axes in (sides, slack):
        band: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "linewidth": 0}
        axes.fill_between(x, 0, 1, where=panel.fails, color=_RED, alpha=0.15, **band)
        axes.fill_between(x, 0, 1, where=~margin.given, color=_GREY, **band)
        if ruler.mark is not None:
            axes.axvline(ruler.mark, color="black", linestyle=":", label=_POINT)
        axes.grid(alpha=0.3)


def _map(figure: Figure, axes: Axes, panel: Panel) -> None:
    x, y = panel.rulers
    fails, slack = panel.fails.T, panel.margin.slack.T
    # Rounding alone is not painted as a failure.
    shown = np.ma.masked_invalid(np.where(fails, slack, slack.clip(0)))
    norm = _colour_scale(shown.compressed())
    colours = matplotlib.colormaps["RdBu" if (shown < 0).any() else "Blues"]
    cells: dict[str, Any] = {"shading": "nearest", "rasterized": True}
    mesh = axes.pcolormesh(x.values, y.values, shown, norm=norm, cmap=colours, **cells)
    endless = fails & np.isnan(slack)
    for where, colour in (
        (np.isnan(slack), _YELLOW),
        (~panel.margin.given.T, _GREY),
        (endless, _RED),
        # Beside one huge failure the others would be white, as if the claim were tight there.
        (fails, to_rgba(_RED, 0.25)),
    ):
        flat = np.ma.masked_array(np.ones(where.shape), ~where)
        axes.pcolormesh(x.values, y.values, flat, cmap=ListedColormap([colour]), **cells)
    if fails.any() and not fails.all() and min(fails.shape) > 1:
        axes.contour(x.values, y.values, fails, [0.5], colors=_RED, linewidths=1)
    bar = figure.colorbar(mesh, ax=axes, label="slack", extend="max")
    # The two halves of a bar may have scales of their own, which ticks of equal steps would hide.
    ticks = [float(norm.inverse(share)) for share in np.linspace(0, 1, 5)]
    bar.set_ticks(ticks, labels=[f"{tick:.2g}" for tick in ticks])
    for name, ruler in (("x", x), ("y", y)):
        _set_ruler(axes, name, ruler)
        if not ruler.is_discrete or ruler.scale != "linear":
            axes.set(**{f"{name}lim": (ruler.values[0], ruler.values[-1])})
    if x.mark is not None and y.mark is not None:
        axes.plot(x.mark, y.mark, "o", color="black", mec="white", clip_on=False, label=_POINT)


def _colour_scale(slack: np.ndarray) -> Normalize:
    """Zero is white, so that the claim is tight where the map is pale."""
    above, below = slack[slack > 0], slack[slack < 0]
    top = float(np.percentile(above, 90)) if above.size else 1
    if above.size and top > _STEEP * (small := float(np.percentile(above, 25))):
        small = min(small, -float(np.median(below))) if below.size else small
        return SymLogNorm(max(small, top * 1e-100), vmin=-top if below.size else 0, vmax=top)
    return TwoSlopeNorm(0, float(below.min()), top) if below.size else Normalize(0, top)


def _set_ruler(axes: Axes, name: str, ruler: Ruler) -> None:
    axes.set(**{f"{name}label": ruler.label, f"{name}scale": ruler.scale})
    axis = axes.xaxis if name == "x" else axes.yaxis
    if ruler.names:
        axis.set_ticks(ruler.values, list(ruler.names), parse_math=False, rotation=45, ha="right")
    elif ruler.scale != "linear":
        locator: Any = axis.get_major_locator()
        locator.set_params(**{"nbins" if ruler.scale == "logit" else "numticks": 5})
    elif ruler.is_discrete:
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _set_heights(axes: Axes, label: str, values: np.ndarray) -> None:
    axes.set_ylabel(label)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if sizes.size and sizes.max() > _STEEP * (typical := float(np.median(sizes))):
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(max(typical, 1e-100))))
        axes.yaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]


def _legend(figure: Figure, panels: list[Panel]) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if any(panel.fails.any() for panel in panels):
        entries[_FAILS] = Patch(color=_RED, alpha=0.4)
    if not all(panel.margin.given.all() for panel in panels):
        entries[_OUTSIDE] = Patch(color=_GREY)
    maps = [panel for panel in panels if len(panel.rulers) == 2]
    if any((np.isnan(x.margin.slack) & x.margin.given & ~x.fails).any() for x in maps):
        entries[_BLANK] = Patch(color=_YELLOW)
    if entries:
        place: Any = "outside lower center"
        across = 2 if len(panels) == 1 else 3
        figure.legend(list(entries.values()), list(entries), loc=place, ncols=across, frameon=False)
