"""Draw a search for the largest gap."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from wvjax.engine.search.searching import Maximum

_BLUE, _GREY = "#0b62a4", "#777777"
_TARGETS = {"split": ("1/16", 1 / 16), "error": ("1/8", 1 / 8)}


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
