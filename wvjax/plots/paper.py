"""Draw the figures on Berend and Kontorovich. Lines differ in dash and marker, to read in grey."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from wvjax.figures import paper_figures
from wvjax.figures.paper_figures import Columns
from wvjax.plots.canvas import Figure

_DARK, _BLUE, _ORANGE, _GREY = "#111111", "#0b62a4", "#d9730d", "#777777"
# Each rule's label, colour, dash and marker.
_RULES = {
    "low_confidence": ("low confidence", _ORANGE, "--", "s"),
    "high_confidence": ("high confidence", _BLUE, "-.", "^"),
    "bayes": ("Bayes", _DARK, "-", "o"),
}
_TRIALS = "m, trials for each expert"
_EXACT_AND_SIMULATED = "Lines are exact, with ties split. Points are simulated, with 95% intervals."


def figure_1(columns: Columns) -> Figure:
    figure, panels = _panels(2, f"Figure 1: five fixed experts\n{_EXACT_AND_SIMULATED}")
    crossovers = paper_figures.figure_1_crossovers(columns)
    for axes, (committee, start) in zip(panels, crossovers.items(), strict=True):
        rows = _rows(columns, "committee", committee)
        _rules(axes, rows)
        axes.plot(rows["m"], rows["majority"], ":", color=_GREY, label="simple majority")
        axes.plot(rows["m"], rows["optimal"], color=_GREY, linewidth=3, alpha=0.5, label="optimal")
        _mark(axes, start, "high confidence leads")
        axes.set(title=f"p = {committee}", xlabel=_TRIALS, ylim=(-0.005, 0.25))
    panels[0].set_ylabel("probability of error")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def figure_2(columns: Columns) -> Figure:
    title = f"Figure 2: five experts with uniformly drawn competences\n{_EXACT_AND_SIMULATED}"
    figure, (errors, excess) = _panels(2, title)
    _rules(errors, columns)
    errors.set(xlabel=_TRIALS, ylabel="probability of error", ylim=(0.06, 0.14))
    errors.legend()
    for rule in ("low_confidence", "high_confidence"):
        label, colour, dash, _ = _RULES[rule]
        # On some shorter records low confidence is the Bayes rule, and 0 is off this scale.
        shown = columns["m"] > 5
        above = columns[rule][shown] - columns["bayes"][shown]
        excess.plot(columns["m"][shown], above, dash, color=colour, label=label)
    excess.set(xlabel=_TRIALS, ylabel="error above the Bayes rule's", yscale="log")
    excess.legend(loc="center right")
    for axes in (errors, excess):
        _mark(axes, paper_figures.figure_2_crossover(columns), "high overtakes low")
    return figure


def adaptive(columns: Columns) -> Figure:
    p, delta = paper_figures.ADAPTIVE_COMMITTEE, paper_figures.ADAPTIVE_DELTA
    figure, panels = _panels(
        2, f"Two adaptive agents, for p = {p} and δ = {delta}. Lines are exact."
    )
    m, applies = columns["m"], columns["theorem_13_applies"]
    titles = {"confident": "Confident", "confident_mistake": "Confident and wrong"}
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        bayes, high = columns[f"bayes_{name}"], columns[f"high_confidence_{name}"]
        axes.plot(m, bayes, color=_DARK, label="Bayes weights, confident if B ≤ δ")
        axes.plot(m[applies], high[applies], color=_BLUE, lw=3, label="Theorem 13's agent")
        axes.plot(m, high, ":", color=_BLUE, label="the same, where it promises nothing")
        axes.set(title=title, xlabel=_TRIALS, ylabel="probability")
    panels[1].axhline(delta, linestyle="--", color=_ORANGE, label="the promise, δ")
    figure.legend(*panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def theorem_1(columns: Columns) -> Figure:
    figure, (axes,) = _panels(1, "Theorem 1 around the exact errors of random committees")
    phi, sizes = columns["potential"], f"n = {columns['n'].min()} to {columns['n'].max()}"
    axes.plot(phi, columns["upper"], color=_DARK, label=r"upper bound $e^{-\Phi/2}$")
    axes.scatter(phi, columns["error"], 3, _BLUE, linewidths=0, label=f"optimal error, {sizes}")
    lower = r"lower bound $\frac{3}{4} / (1 + e^{2\Phi + 4\sqrt{\Phi}})$"
    axes.plot(phi, columns["lower"], "--", color=_ORANGE, label=lower)
    axes.set(xlabel="committee potential Φ", ylabel="probability of error", yscale="log")
    axes.legend(markerscale=3)
    return figure


def kearns_saul(columns: Columns) -> Figure:
    competences = np.unique(columns["p"])
    figure, panels = _panels(len(competences), "Kearns-Saul beside Hoeffding")
    for axes, p in zip(panels, competences, strict=True):
        rows = _rows(columns, "p", p)
        axes.plot(rows["t"], rows["hoeffding"], ":", color=_BLUE, lw=2.5, label="Hoeffding, t²/8")
        axes.plot(rows["t"], rows["kearns_saul"], "--", color=_ORANGE, label="Kearns-Saul")
        axes.plot(rows["t"], rows["log_mgf"], color=_DARK, label="exact")
        axes.set(title=f"p = {p:g}", xlabel="t", ylim=(-0.2, 10))
    panels[0].set_ylabel(r"$\log\, \mathrm{E}\, e^{t(\xi - p)}$ for $\xi \sim$ Bernoulli$(p)$")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def lemma_4(columns: Columns) -> Figure:
    figure, (axes,) = _panels(1, "Lemma 4: F is concave, and greatest at ½")
    formula = r"$F(x) = x(1 - x)\, \log\frac{x}{1 - x}\, /\, (2x - 1)$"
    axes.plot(columns["x"], columns["F"], color=_DARK, label=formula)
    axes.axhline(0.5, linestyle="--", color=_ORANGE, label="the bound, ½")
    axes.set(xlabel="x", ylabel="F(x)", xlim=(0, 1), ylim=(0, 0.55))
    axes.legend(loc="lower center")
    return figure


def tightness(columns: Columns) -> Figure:
    figure, (upper, lower) = _panels(2, "Where each bound of Theorem 1 is tight")
    upper.plot(columns["p"], columns["upper_ratio"], color=_DARK)
    upper.set(title="Upper bound: many equal experts, p → ½", xlabel="competence p")
    upper.set_ylabel(r"$\lim_n\, (\mathrm{error}\, /\, e^{-\Phi/2})^{1/n}$")
    lower.plot(1 - columns["p"], columns["lower_ratio"], color=_DARK)
    lower.set(title="Lower bound: one expert, p → 1", xlabel="1 − p", xscale="log")
    lower.set_ylabel(r"$e^{-2\Phi}\, /\, \mathrm{error}$")
    lower.invert_xaxis()
    for axes in (upper, lower):
        axes.axhline(1, linestyle="--", color=_ORANGE, label="the limit, 1")
        axes.legend()
    return figure


def _panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(7 if count == 1 else 10.5, 4.8), layout="constrained")
    figure.suptitle(title, fontsize=11)
    panels = [figure.add_subplot(1, count, place + 1) for place in range(count)]
    for axes in panels:
        axes.grid(color="#e6e6e6")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _rows(columns: Columns, key: str, value: Any) -> Columns:
    return {name: column[columns[key] == value] for name, column in columns.items()}


def _rules(axes: Axes, columns: Columns) -> None:
    for rule, (label, colour, dash, marker) in _RULES.items():
        value, lower, upper = (columns[f"{rule}_{end}"] for end in ("simulated", "lower", "upper"))
        style: dict[str, Any] = {"color": colour, "markersize": 4, "markerfacecolor": "white"}
        axes.plot(columns["m"], columns[rule], dash, color=colour, linewidth=1.3)
        axes.errorbar(
            columns["m"], value, (value - lower, upper - value), fmt=marker, capsize=3, **style
        )
        axes.plot([], [], linestyle=dash, marker=marker, label=label, **style)


def _mark(axes: Axes, m: int | None, text: str) -> None:
    if m is not None:
        axes.axvline(m, color=_GREY, linewidth=0.8)
        place = axes.get_xaxis_transform()
        axes.text(m, 0.98, f" {text}\n from m = {m}", transform=place, va="top", fontsize=9)
