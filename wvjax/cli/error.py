"""`wvjax error`"""

import math
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from wvjax.cli import committees, output
from wvjax.voting import direct
from wvjax.voting.conventions import FOURIER, Ties
from wvjax.voting.direct import Bound
from wvjax.voting.routes import Answer, quickest_answer

# Each bound's label, its side, and whether it needs ties to be split.
_BOUNDS = {
    "bhattacharyya_upper": ("Bhattacharyya upper", "≤", True),
    "theorem_1_upper": ("Theorem 1(i)", "≤", False),
    "hoeffding_upper": ("Hoeffding (8)", "≤", False),
    "small_potential_upper": ("small potential (28)", "≤", True),
    "bhattacharyya_lower": ("Bhattacharyya lower", "≥", False),
    "theorem_1_lower": ("Theorem 1(ii)", "≥", False),
    "pinsker_lower": ("Pinsker (26)", "≥", False),
}
_LABELS = {"optimal": "log-odds (optimal)", "linear": "p − ½", "majority": "equal (majority)"}


def error(
    *competences: str,
    weights: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    ties: Ties = "split",
    effort: float = 1,
    json: output.JsonFlag = False,
) -> int:
    """Show one committee's error under each rule, beside every bound.

    Parameters
    ----------
    competences
        Each expert's chance of being right, such as 0.9 or 2/3; 0.6x1001 for many alike; or a
        file of these.
    weights
        Weights of your own, one for each expert, such as 3 1 1, 3,1,1 or 3 1x2; or a file of these.
    ties
        Whether a tie tosses a coin or counts as a mistake.
    effort
        Where the answer is a bracket, more effort makes it narrower.
    """
    if not 1 / 1024 <= effort <= 1024:
        raise ValueError(f"--effort must be from 1/1024 to 1024, not {effort}")
    # A float keeps the digits of a small 1 − p only if it stores 1 − p. Such an expert with
    # the opposite weight casts the same vote, and no bound tells the two apart.
    weaker, edges = committees.competences(competences)
    n, signs = len(weaker), np.where(edges > 0, -1.0, 1.0)
    rules = {"optimal": None, "linear": signs * edges, "majority": signs}
    if weights is not None:
        given = committees.weights(weights)
        if len(given) != n:
            raise ValueError(f"--weights has {len(given):,} values for {n:,} experts")
        rules["given"] = signs * given
    answers = {name: quickest_answer(weaker, rule, ties, effort) for name, rule in rules.items()}
    bounds = direct.bounds(weaker)
    values = {
        name: bounds[name]
        for name, (_, _, needs_split) in _BOUNDS.items()
        if ties == "split" or not needs_split
    }
    (_print_json if json else _show)(answers, values, direct.potential(weaker), n, ties)
    return 0


def _print_json(
    answers: dict[str, Answer],
    values: dict[str, Bound],
    phi: float,
    n: int,
    ties: Ties,
) -> None:
    def finite(x: float) -> float | None:
        return x if math.isfinite(x) else None

    def ends(answer: Answer) -> list[float | None]:
        return [finite(answer.lower), finite(answer.upper)]

    chosen = answers.get("given", answers["optimal"])
    output.print_json(
        {
            "n": n,
            "ties": ties,
            "error": math.exp(chosen.middle),
            "log_error": finite(chosen.middle),
            "log_error_interval": ends(chosen),
            "route": chosen.route,
            "potential": finite(phi),
            "rules": {name: math.exp(answer.middle) for name, answer in answers.items()},
            "log_error_intervals": {name: ends(answer) for name, answer in answers.items()},
            "routes": {name: answer.route for name, answer in answers.items()},
            "bounds": {name: finite(bound.value) for name, bound in values.items()},
        }
    )


def _show(
    answers: dict[str, Answer],
    values: dict[str, Bound],
    phi: float,
    n: int,
    ties: Ties,
) -> None:
    rules = output.table("Weights", "Error", "Route")
    for name, answer in answers.items():
        route = answer.route if answer.route == FOURIER else f"exact: {answer.route}"
        rules.add_row(_LABELS.get(name, name), _described(answer), route)
    limits = output.table("Bound", "Optimal error")
    for name, (label, side, _) in _BOUNDS.items():
        if name not in values:
            limits.add_row(label, "needs ties split")
            continue
        value, log_value = values[name]
        text = f"{value:.6g}" if log_value is None else _from_log(log_value, 6)
        limits.add_row(label, f"{side} {text}")
    console = output.console()
    tie_rule = "ties split" if ties == "split" else "ties count as errors"
    console.print(f"n = {n:,}, potential Φ = {phi:.6g}, {tie_rule}\n")
    console.print(rules, "", limits)


def _described(answer: Answer) -> str:
    """One number to the digits that are known, or else both ends, rounded outwards."""
    if answer.upper == -math.inf:
        return "0"
    width = max(answer.upper - answer.lower, abs(answer.upper) * 1e-15, 1e-15)
    known = 0 if width > 1 else math.floor(-math.log10(width))
    if answer.route != FOURIER and known >= 4:
        return _from_log(answer.middle, min(known, 10))
    digits = min(known + 3, 10)
    # Rounding to so many digits moves a number by less than this factor.
    step = 0.51 * 10.0 ** (1 - digits)
    lower, upper = answer.lower - step, min(answer.upper + step, 0)
    return f"{_from_log(lower, digits)} to {_from_log(upper, digits)}"


def _from_log(log_value: float, digits: int) -> str:
    if log_value > -700 or log_value == -math.inf:
        return f"{math.exp(log_value):.{digits}g}"
    exponent = math.floor(log_value / math.log(10))
    mantissa, carry = f"{math.exp(log_value - exponent * math.log(10)):.{digits - 1}e}".split("e")
    return f"{mantissa}e{exponent + int(carry)}"
