"""Draw the bounds and test errors of certified forests."""

import numpy as np
from matplotlib.axes import Axes

from wvjax.figures.certified_forests import DELTA, METHODS
from wvjax.plots.canvas import Figure

# Each choice of weights: its bars' offset, colour and hatching, which tells them apart in grey.
_BARS = {"uniform": (-0.2, "#c9c9c9", ""), "optimised": (0.2, "#5b9bd0", "//")}


def comparison(columns: dict[str, np.ndarray]) -> Figure:
    names = list(dict.fromkeys(columns["data"]))
    figure = Figure(figsize=(3.1 * len(names), 6.4), layout="constrained")
    figure.suptitle(
        f"Random forests certified out of bag, each bound at δ = {DELTA:g}\n"
        f"Bars are medians over {len(set(columns['split']))} splits, and lines span them all. "
        "A bound of 1 is vacuous."
    )
    panels = figure.subplots(2, len(names), sharey="row", squeeze=False)
    for row, quantity in zip(panels, ("bound", "test_error"), strict=True):
        for axes, name in zip(row, names, strict=True):
            _bars(axes, {key: x[columns["data"] == name] for key, x in columns.items()}, quantity)
        row[0].set_ylabel(quantity.replace("_", " "))
    for axes, name in zip(panels[0], names, strict=True):
        axes.set(title=name, ylim=(0, 1.03))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _bars(axes: Axes, rows: dict[str, np.ndarray], quantity: str) -> None:
    places = np.arange(len(METHODS))
    for weights, (offset, colour, hatch) in _BARS.items():
        chosen = rows["weights"] == weights
        values = [rows[quantity][chosen & (rows["method"] == method)] for method in METHODS]
        least, median, most = np.quantile(values, [0, 0.5, 1], axis=1)
        axes.bar(
            places + offset,
            median,
            0.38,
            yerr=[median - least, most - median],
            color=colour,
            edgecolor="#444444",
            linewidth=0.6,
            hatch=hatch,
            label=f"{weights} weights",
        )
    axes.set_xticks(places, [method.upper() for method in METHODS])
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
