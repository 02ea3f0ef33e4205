"""Draw a search for the largest gap, and the cover that proves its bound."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle

from wvjax.conjecture.proof_slices import Tile
from wvjax.engine.search.searching import Maximum
from wvjax.plots.canvas import Figure

_BLUE, _GREY = "#0b62a4", "#777777"
_TARGETS = {"split": ("1/16", 1 / 16), "error": ("1/8", 1 / 8)}
# For leaves with 0 to 3 experts in the head.
_SHADES = ["#ffffff", "#e3eef7", "#b5d2ea", "#79add6"]
_LEMMA_6: dict[str, Any] = {"fill": False, "edgecolor": "#d9730d", "linewidth": 2}
_MAXIMUM: dict[str, Any] = {"marker": "*", "color": "#b00020", "markersize": 13, "linestyle": ""}


def climbs(found: Mapping[int, Maximum], ties: str) -> Figure:
    """A row for each n: the descent of the distance left, the path, and the committee found."""
    figure = Figure(figsize=(12, 0.5 + 3 * len(found)), layout="constrained")
    figure.suptitle(
        f"The search for the largest gap, ties {'split' if ties == 'split' else 'as errors'}"
    )
    label, target = _TARGETS[ties]
    rows = figure.subplots(len(found), 3, squeeze=False)
    for (descent, path, committee), (n, best) in zip(rows, found.items(), strict=True):
        distance = np.maximum(np.abs(target - best.values), 1e-17)
        descent.semilogy(distance, ".", color=_GREY, markersize=2, label="each step")
        descent.semilogy(
            np.minimum.accumulate(distance), "-o", color=_BLUE, markevery=[-1], label="best so far"
        )
        descent.set(
            title=f"n = {n}: gap {best.value:.10f}", xlabel="step", ylabel=f"distance from {label}"
        )
        descent.legend(loc="lower left")
        path.plot(best.path["p"], "-o", linewidth=1, markersize=4, markevery=[-1])
        path.set(title="the winning climb", xlabel="step", ylabel="competence", ylim=(0.48, 1.02))
        if len(best.values) == 1:
            path.set_title("the best start, which no climb beat")
            for axes in (descent, path):
                axes.set_xticks([0])
        experts, edges = np.arange(1, n + 1), np.sort(best.point["p"])[::-1] - 0.5
        bars = committee.bar(experts, edges, color=_BLUE)
        committee.bar_label(bars, fmt="%.2g", fontsize=7)
        committee.set(title="the committee found", xlabel="expert", ylabel="p − ½", xticks=experts)
    return figure


def cover(tiles: list[Tile]) -> Figure:
    """The leaves that meet the committees (x₁, x₂, x₂): all, and those near the supremum."""
    figure = Figure(figsize=(10.5, 6), layout="constrained")
    figure.suptitle("The cover, sliced at x = (x₁, x₂, x₂). Each rectangle is a leaf.")
    whole, near = figure.subplots(1, 2)
    for axes in (whole, near):
        ordered = Polygon([(0, 0), (1, 0), (1, 1)], fill=False, color=_GREY)
        axes.add_patch(ordered)
        for (left, right), (bottom, top), head_size in tiles:
            tile = Rectangle(
                (left, bottom), right - left, top - bottom, facecolor=_SHADES[head_size]
            )
            tile.set(edgecolor="#333333", linewidth=0.35)
            axes.add_patch(tile).set_clip_path(ordered)
        axes.add_patch(Rectangle((7 / 8, 3 / 8), 1 / 8, 1 / 4, clip_on=False, **_LEMMA_6))
        axes.plot(1, 0.5, clip_on=False, zorder=5, **_MAXIMUM)
        axes.set(xlabel="the best expert's edge, x₁ = 2p₁ − 1", ylabel="the others' edge, x₂")
        axes.spines[["top", "right"]].set_visible(False)
    whole.set(title="The whole slice", xlim=(0, 1), ylim=(0, 1))
    near.set(title="Near the supremum", xlim=(0.84, 1), ylim=(0.35, 0.8))
    keys = [
        *(Patch(facecolor=x, edgecolor=_GREY, label=f"head of {k}") for k, x in enumerate(_SHADES)),
        Patch(label="Lemma 6", **_LEMMA_6),
        Line2D([], [], label="the supremum", **_MAXIMUM),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure
