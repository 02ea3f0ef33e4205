"""`wvjax error`"""

import math
from fractions import Fraction
from typing import Annotated, Any

from cyclopts import Parameter

from wvjax import bounds
from wvjax.cli import output
from wvjax.voting.committee import potential
from wvjax.voting.errors import log_error
from wvjax.voting.ties import Ties

# Each bound's function, its side, and whether it needs ties to be split.
_BOUNDS: dict[str, tuple[Any, str, bool]] = {
    "Bhattacharyya upper": (bounds.bhattacharyya_upper, "≤", True),
    "Theorem 1(i)": (bounds.theorem_1_upper, "≤", False),
    "Hoeffding (8)": (bounds.hoeffding_upper, "≤", False),
    "small potential (28)": (bounds.small_potential_upper, "≤", True),
    "Bhattacharyya lower": (bounds.bhattacharyya_lower, "≥", False),
    "Theorem 1(ii)": (bounds.theorem_1_lower, "≥", False),
    "Pinsker (26)": (bounds.pinsker_lower, "≥", False),
}


def error(
    *competences: str,
    weights: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    ties: Ties = "split",
    json: output.JsonFlag = False,
) -> int:
    """Show one committee's exact error under each rule, beside every bound.

    Parameters
    ----------
    competences
        Each expert's chance of being right, such as 0.9 or 2/3.
    weights
        Weights of your own, one for each expert, such as 3 1 1 or 3,1,1.
    ties
        Whether a tie tosses a coin or counts as a mistake.
    """
    p = [_competence(text) for text in _items(competences)]
    if not p:
        raise ValueError("give each expert's competence, as in: wvjax error 0.9 0.8 2/3")
    rules: dict[str, Any] = {
        "optimal": None,
        "linear": [float(x - Fraction(1, 2)) for x in p],
        "majority": [1] * len(p),
    }
    if weights is not None:
        rules["given"] = [_weight(text) for text in _items(weights)]
        if len(rules["given"]) != len(p):
            raise ValueError(f"--weights has {len(rules['given'])} values for {len(p)} experts")
    # A float keeps the digits of a small 1 − p only if it stores 1 − p. Such an expert with
    # the opposite weight casts the same vote, and no bound tells the two apart.
    weaker = [float(min(x, 1 - x)) for x in p]
    signs = [-1 if 2 * x > 1 else 1 for x in p]
    log_errors = {
        name: float(
            log_error(weaker, w and [s * x for s, x in zip(signs, w, strict=True)], ties=ties)
        )
        for name, w in rules.items()
    }
    values = {
        name: float(bound(weaker))
        for name, (bound, _, needs_split) in _BOUNDS.items()
        if ties == "split" or not needs_split
    }
    (_print_json if json else _show)(log_errors, values, float(potential(weaker)), len(p), ties)
    return 0


def _items(arguments: Any) -> list[str]:
    return [item for argument in arguments for item in argument.replace(",", " ").split()]


def _fraction(text: str, what: str) -> Fraction:
    try:
        return Fraction(text.replace("−", "-"))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{what} {text!r} is not a number such as 0.9 or 2/3") from None


def _competence(text: str) -> Fraction:
    value = _fraction(text, "the competence")
    if not 0 <= value <= 1:
        raise ValueError(f"the competence {text} is not from 0 to 1 (write 60% as 0.6)")
    if 0 < min(value, 1 - value) < 1e-300:
        raise ValueError(
            f"the competence {text:.20} is within 1e-300 of 0 or 1, past a float's reach"
        )
    return value


def _weight(text: str) -> float:
    if text.lower().lstrip("+-") == "inf":
        return float(text)
    value = _fraction(text, "the weight")
    if value and not 1e-300 < abs(value) < 1e300:
        raise ValueError(f"the weight {text:.20} is past a float's reach; rescale the weights")
    return float(value)


def _print_json(
    log_errors: dict[str, float], values: dict[str, float], phi: float, n: int, ties: Ties
) -> None:
    def finite(x: float) -> float | None:
        return x if math.isfinite(x) else None

    chosen = log_errors.get("given", log_errors["optimal"])
    output.print_json(
        {
            "n": n,
            "ties": ties,
            "error": math.exp(chosen),
            "log_error": finite(chosen),
            "potential": finite(phi),
            "rules": {name: math.exp(value) for name, value in log_errors.items()},
            "bounds": {_BOUNDS[name][0].__name__: finite(value) for name, value in values.items()},
        }
    )


def _show(
    log_errors: dict[str, float], values: dict[str, float], phi: float, n: int, ties: Ties
) -> None:
    labels = {"optimal": "log-odds (optimal)", "linear": "p − ½", "majority": "equal (majority)"}
    rules = output.table("Weights", "Exact error")
    for name, value in log_errors.items():
        rules.add_row(labels.get(name, name), _from_log(value))
    limits = output.table("Bound", "Optimal error")
    for name, (_, side, _) in _BOUNDS.items():
        text = f"{side} {values[name]:.6g}" if name in values else "needs ties split"
        limits.add_row(name, text)
    console = output.console()
    tie_rule = "ties split" if ties == "split" else "ties count as errors"
    console.print(f"n = {n}, potential Φ = {phi:.6g}, {tie_rule}\n")
    console.print(rules, "", limits)


def _from_log(log_value: float) -> str:
    if log_value > -700 or log_value == -math.inf:
        return f"{math.exp(log_value):.10g}"
    exponent = math.floor(log_value / math.log(10))
    return f"{math.exp(log_value - exponent * math.log(10)):.8g}e{exponent}"
