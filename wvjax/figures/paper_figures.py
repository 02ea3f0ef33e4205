"""The numbers behind the figures on Berend and Kontorovich. Each function returns named columns."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from wvjax import bounds
from wvjax.voting.committee import potential
from wvjax.voting.errors import error
from wvjax.voting.estimated.adaptive import adaptive_error
from wvjax.voting.estimated.errors import empirical_error, prior_error
from wvjax.voting.estimated.simulation import (
    Estimate,
    simulate_empirical_error,
    simulate_prior_error,
)
from wvjax.voting.estimated.weights import RULE_NAMES, RuleName

Columns: TypeAlias = dict[str, np.ndarray]

# The paper does not give Figure 1's competences. These two follow its footnote 8.
COMMITTEES = {
    "(1, 3/4, 3/4, 1/2, 1/2)": (1, 0.75, 0.75, 0.5, 0.5),
    "(1, 3/4, 3/4, 3/4, 3/4)": (1, 0.75, 0.75, 0.75, 0.75),
}
ADAPTIVE_COMMITTEE, ADAPTIVE_DELTA = (0.95, 0.9, 0.8), 0.4


def figure_1(longest: int = 40, runs: int = 100_000) -> Columns:
    """The three rules on two fixed committees, beside the optimal rule and the majority."""
    m = np.arange(1, longest + 1)

    def of_committee(name: str, p: tuple[float, ...]) -> Columns:
        return {
            "committee": np.full(longest, name),
            **_curves(
                m,
                lambda m, rule: empirical_error(p, m, rule),
                lambda m, rule, seed: simulate_empirical_error(p, m, rule, runs=runs, seed=seed),
                spacing=5,
            ),
            "optimal": np.full(longest, error(p)),
            "majority": np.full(longest, error(p, [1] * len(p))),
        }

    parts = [of_committee(name, p) for name, p in COMMITTEES.items()]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def figure_2(longest: int = 100, runs: int = 100_000) -> Columns:
    """The three rules on five experts whose competences are uniform on [0, 1]."""
    ones = [1] * 5
    return _curves(
        np.arange(1, longest + 1),
        lambda m, rule: prior_error(ones, ones, m, rule),
        lambda m, rule, seed: simulate_prior_error(ones, ones, m, rule, runs=runs, seed=seed),
        spacing=10,
    )


def _curves(
    m: np.ndarray,
    exact: Callable[[np.ndarray, RuleName], Any],
    simulate: Callable[[np.ndarray, RuleName, int], Estimate],
    spacing: int,
) -> Columns:
    """Exact errors at every m, and simulated ones at some; elsewhere those columns are NaN."""
    columns = {"m": m} | {str(rule): np.asarray(exact(m[:, None], rule)) for rule in RULE_NAMES}
    for number, rule in enumerate(RULE_NAMES):
        # The rules take turns, so that their points do not hide each other.
        chosen = m % spacing == (2 + number * spacing // 3) % spacing
        estimate = simulate(m[chosen, None], rule, number)
        for suffix, values in zip(("simulated", "lower", "upper"), estimate, strict=True):
            columns[f"{rule}_{suffix}"] = np.full(len(m), np.nan)
            columns[f"{rule}_{suffix}"][chosen] = values
    return columns


def crossover(m: np.ndarray, leader: np.ndarray, *others: np.ndarray) -> int | None:
    """The least m from which `leader` errs less than all the others, to the end of the range."""
    ahead = leader < np.min(others, axis=0)
    lasting = np.logical_and.accumulate(ahead[::-1])[::-1]
    return int(m[lasting][0]) if lasting.any() else None


def figure_1_crossovers(columns: Columns) -> dict[str, int | None]:
    """For each committee, where high confidence takes the lead over both other rules."""
    names = ("m", "high_confidence", "low_confidence", "bayes")
    return {
        committee: crossover(*(columns[name][columns["committee"] == committee] for name in names))
        for committee in COMMITTEES
    }


def figure_2_crossover(columns: Columns) -> int | None:
    return crossover(columns["m"], columns["high_confidence"], columns["low_confidence"])


def figure_1_findings(columns: Columns) -> list[str]:
    return [
        f"p = {committee}: high confidence leads both other rules {_since(start, columns)}"
        for committee, start in figure_1_crossovers(columns).items()
    ]


def figure_2_findings(columns: Columns) -> list[str]:
    return [f"high confidence leads low confidence {_since(figure_2_crossover(columns), columns)}"]


def _since(start: int | None, columns: Columns) -> str:
    end = columns["m"].max()
    return f"for no stretch up to m = {end}" if start is None else f"from m = {start} to {end}"


def adaptive(longest: int = 100) -> Columns:
    """How often each adaptive agent is confident, and confident but wrong, with ties as errors."""
    m = np.array([*range(1, min(longest, 20) + 1), *range(24, longest + 1, 4)])
    p, delta = ADAPTIVE_COMMITTEE, ADAPTIVE_DELTA
    least_delta = bounds.theorem_13_delta(np.repeat(m[:, None], len(p), axis=1))
    columns = {"m": m, "theorem_13_applies": np.asarray(least_delta) <= delta}
    for rule in ("high_confidence", "bayes"):
        chances = adaptive_error(p, m[:, None], delta, ties="error", rule=rule)
        columns[f"{rule}_confident"] = np.asarray(chances.confident)
        columns[f"{rule}_confident_mistake"] = np.asarray(chances.confident_mistake)
    return columns


def theorem_1(count: int = 3000, largest: int = 12) -> Columns:
    """Random committees' exact optimal errors and both bounds, in order of potential."""
    generator = np.random.default_rng(0)
    drawn = (4 * count, 1)
    n = generator.integers(1, largest + 1, drawn)
    # From a lone strong expert to many weak ones: the two ends at which the bounds are tight.
    strengths = np.exp(generator.uniform(np.log(0.5), np.log(12), drawn))
    log_odds = strengths * generator.random((len(n), largest)) ** generator.uniform(0, 4, drawn)
    # Experts at ½ change neither the error nor the potential, and give every committee one shape.
    p = np.where(np.arange(largest) < n, 1 / (1 + np.exp(-log_odds)), 0.5)
    phi = np.asarray(potential(p))
    chosen = np.flatnonzero(phi <= 6)[:count]
    chosen = chosen[np.argsort(phi[chosen])]
    return {
        "n": n[chosen, 0],
        "potential": phi[chosen],
        "error": np.asarray(error(p[chosen])),
        "upper": np.asarray(bounds.theorem_1_upper(p[chosen])),
        "lower": np.asarray(bounds.theorem_1_lower(p[chosen])),
    }


def kearns_saul() -> Columns:
    """The log moment generating function of a centred coin, and the two parabolas above it."""
    competences, exponents = [0.5, 0.9, 0.99], np.arange(-240, 161) / 20
    p, t = np.repeat(competences, len(exponents)), np.tile(exponents, len(competences))
    return {
        "p": p,
        "t": t,
        "log_mgf": np.asarray(bounds.bernoulli_log_mgf(p, t)),
        "kearns_saul": np.asarray(bounds.kearns_saul_upper(p, t, log=True)),
        "hoeffding": t**2 / 8,
    }


def lemma_4() -> Columns:
    x = np.linspace(0, 1, 501)
    return {"x": x, "F": np.asarray(bounds.lemma_4_function(x))}


def tightness() -> Columns:
    """Section 3.3's two ratios, from p = ½ to within 1e-6 of 1."""
    p = 1 - np.geomspace(0.5, 1e-6, 400)
    return {
        "p": p,
        "upper_ratio": np.asarray(bounds.upper_tightness(p)),
        "lower_ratio": np.asarray(bounds.lower_tightness(p)),
    }
