"""Draw the report on a table of votes, or on an ensemble."""

import textwrap

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wvjax.plots.canvas import Figure
from wvjax.tables.crowds.rules import BASELINES
from wvjax.tables.crowds.summary import CrowdSummary, competence_by_class
from wvjax.tables.ensembles.summary import EnsembleSummary
from wvjax.tables.ensembles.wording import shown_bound
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.report import confidence, counted, ends, rounded_up
from wvjax.text import visible

_BLUE, _ORANGE, _GREY = "#0b62a4", "#d9730d", "#777777"
_MOST_VOTERS = 40
_MOST_CLASSES_NAMED = 20
_FAULTS = {
    "independence": "the voters are dependent",
    "balanced_classes": "the classes are unbalanced",
    "equal_on_both_classes": "voters do better on one class",
}


def draw(found: CrowdSummary | EnsembleSummary) -> Figure:
    # A name such as $5 or a_b^c must not be read as mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = _crowd(found) if isinstance(found, CrowdSummary) else _ensemble(found)
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
    return figure


def _headline(found: CrowdSummary | EnsembleSummary) -> str:
    advice = found.recommendation
    size = f"{counted(found.voters, 'voter')}, {counted(found.items, 'item')}"
    if isinstance(found, CrowdSummary) and not found.labelled:
        source = (
            "agreement with the majority" if advice.rule == "majority" else "Dawid-Skene estimates"
        )
        return f"{size}. No truth: these are {source}, and no error is promised."
    promise = "no bound"
    if advice.bound is not None and advice.bound < 1:
        promise = (
            f"error at most {rounded_up(advice.bound)} with {confidence(advice.delta)} confidence"
        )
    return f"{size}. Recommended: {advice.rule}, {promise}."


def _caveats(found: CrowdSummary) -> list[str]:
    lines = []
    if chosen := found.selection:
        lines.append(
            f"To err at most {chosen.max_error:g}, it decides {chosen.share:.0%} of the items."
        )
    if faults := [_FAULTS[name] for name, test in found.assumptions.items() if test.violated]:
        advice = "Do not trust the predicted errors" if found.classes == 2 else "Warning"
        lines.append(f"{advice}: {'; '.join(faults)}.")
    if others := len(found.warnings) - len(faults) - (not found.labelled):
        lines.append(
            f"The report has {counted(others, 'further warning' if faults else 'warning')}."
        )
    return lines


def _crowd(found: CrowdSummary) -> Figure:
    voters = ends(found.by_voter, _MOST_VOTERS)
    layout = ["voters"] + (["rules"] if found.labelled else [])
    mosaic = [layout]
    if found.classes > 2:
        mosaic = [layout, ["voters", "confusion"]] if found.labelled else [["voters", "confusion"]]
    height = max(1.5 + 2.7 * len(mosaic), 1.9 + 0.17 * len(voters))
    figure = Figure(figsize=(10.5 if len(mosaic[0]) > 1 else 9, height), layout="constrained")
    panels = figure.subplot_mosaic(mosaic)  # type: ignore[arg-type]
    _competences(panels["voters"], voters, found)
    if found.labelled:
        _errors(panels["rules"], found.by_rule)
    if found.classes > 2:
        _confusion(panels["confusion"], found)
    figure.suptitle("\n".join([_headline(found), *_caveats(found)]), fontsize=11)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9, columnspacing=1)
    return figure


def _short(text: str, width: int) -> str:
    text = visible(text)
    return text if len(text) <= width else f"{text[: width - 9]}…{text[-8:]}"


def _rows(axes: Axes, names: list[str], size: float = 9) -> np.ndarray:
    places = np.arange(len(names))
    axes.set_yticks(places, names, fontsize=size, parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x", alpha=0.3)
    return places


def _competences(axes: Axes, voters: pd.DataFrame, found: CrowdSummary) -> None:
    places = _rows(axes, [_short(name, 28) for name in voters.index], 9 if len(voters) < 25 else 8)
    interval = f", {confidence(found.recommendation.delta)} interval" if found.labelled else ""
    axes.axvline(1 / found.classes, color=_GREY, linewidth=0.8)
    axes.hlines(places, voters["lower"], voters["upper"], color=_BLUE)
    axes.plot(voters["competence"], places, "o", color=_BLUE, label=f"competence{interval}")
    on_each = competence_by_class(found, voters.index)
    if found.classes == 2:
        for number, marker in ((1, "^"), (0, "v")):
            label = f"on “{_short(text_of(found.labels[number]), 14)}” items"
            shares = on_each[:, number]
            axes.plot(shares, places, marker, color=_GREY, fillstyle="none", ms=5, label=label)
    else:
        rows = places.repeat(found.classes)
        axes.plot(on_each.ravel(), rows, "|", color=_GREY, ms=6, label="on each class")
    title = "Voters"
    if len(voters) < found.voters:
        axes.axhline(len(voters) / 2 - 0.5, color=_GREY, linestyle=":")
        title = f"The {len(voters) // 2} best and the {len(voters) // 2} worst voters"
    axes.set(title=title, xlabel="share of votes that are right", xlim=(-0.02, 1.02))


def _errors(axes: Axes, rules: pd.DataFrame) -> None:
    places = _rows(axes, list(rules.index))
    colours = np.where(rules.index.isin(BASELINES), "#bbbbbb", "#8fbbe0")
    bars = axes.barh(places, rules["observed"], 0.6, color=colours, label="observed error")
    if rules["predicted"].notna().any():
        label = "predicted if independent"
        axes.plot(rules["predicted"], places, "D", color=_ORANGE, clip_on=False, label=label)
    for bar, (observed, predicted) in zip(bars, rules.to_numpy()[:, :2], strict=True):
        end = np.fmax(observed, predicted), bar.get_center()[1]
        axes.annotate(f"{observed:.3f}", end, (7, 0), textcoords="offset points", va="center")
    largest = max(rules[["observed", "predicted"]].max().max(), 0.01)
    axes.set(title="Rules and baselines", xlabel="cross-validated error", xlim=(0, 1.15 * largest))


def _confusion(axes: Axes, found: CrowdSummary) -> None:
    """The whole crowd's votes on each true class, as shares."""
    counts = found.confusion.to_numpy().reshape(-1, found.classes, found.classes).sum(axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.figure.colorbar(image, label="share of the class's votes")
    if found.classes <= _MOST_CLASSES_NAMED:
        names = [_short(text_of(label), 14) for label in found.labels]
        axes.set_xticks(range(found.classes), names, fontsize=8, parse_math=False)
        axes.tick_params(axis="x", labelrotation=90 if sum(map(len, names)) > 30 else 0)
        axes.set_yticks(range(found.classes), names, fontsize=8, parse_math=False)
    truth = "truth" if found.labelled else "estimated class"
    axes.set(title="All voters together", xlabel="vote", ylabel=truth)


def _ensemble(found: EnsembleSummary) -> Figure:
    figure = Figure(figsize=(10.5, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    rule, rules = found.recommendation.rule, found.by_rule
    left.plot(found.by_voter["competence"], found.by_voter[rule], "o", color=_BLUE, alpha=0.6)
    left.axhline(1 / found.voters, color=_GREY, linestyle=":", label="equal weight")
    left.set(title="Voters", xlabel="held-out accuracy", ylabel=f"weight under {rule}")
    left.set_ylim(bottom=0)
    places = _rows(right, list(rules.index))
    for kind, offset, colour in (("equal", -0.2, "#bbbbbb"), ("optimized", 0.2, "#8fbbe0")):
        bounds, label = rules[f"{kind}_bound"], f"bound, {kind.replace('z', 's')} weights"
        bars = right.barh(places + offset, bounds, 0.38, color=colour, label=label)
        right.bar_label(bars, [shown_bound(x) for x in bounds], padding=3)
        if (errors := rules[f"{kind}_test_error"]).notna().any():
            label = "test error" if kind == "equal" else "_"
            right.plot(errors, places + offset, "D", color=_ORANGE, markersize=4, label=label)
            label = "test set's bound" if kind == "equal" else "_"
            right.plot(rules[f"{kind}_test_bound"], places + offset, "k|", label=label)
    right.set(title="PAC-Bayes bounds", xlabel="error")
    right.margins(x=0.16)
    figure.suptitle(textwrap.fill(_headline(found), 120), fontsize=11)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    return figure
