"""The experiment of section 6 of Berend and Kontorovich, by Monte Carlo.

It shares only the weight rules with the exact errors, so each checks the other.
"""

import numbers
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from wvjax.numerics.arguments import check_whole, is_traced
from wvjax.numerics.confidence import lower_limit, upper_limit
from wvjax.voting.estimated import committees
from wvjax.voting.estimated.own_rules import checked_rule
from wvjax.voting.estimated.weights import Rule, weigh
from wvjax.voting.rules import decide
from wvjax.voting.ties import TIE_COST, Ties

# Votes drawn at once.
_CHUNK = 2**17


class Estimate(NamedTuple):
    """The share of runs with a mistake, and its Clopper-Pearson interval.

    Attributes:
        value: The share of runs with a mistake.
        lower, upper: The ends of the interval.

    >>> Estimate(0.25, 0.22, 0.28).upper
    0.28
    """

    value: Any
    lower: Any
    upper: Any


def simulate_empirical_error(
    p: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    alpha: Any = 1,
    beta: Any = 1,
    runs: int = 100_000,
    seed: int = 0,
    confidence: float = 0.95,
) -> Estimate:
    """Estimate `empirical_error` from `runs` committees, each with new records and one vote.

    The interval covers the truth with probability `confidence` or more. The same seed gives the
    same result. The results are NumPy values, and no argument may be traced.

    Args:
        p, m, rule, ties, alpha, beta: As for `empirical_error`.
        runs: How many committees to simulate.
        seed: The seed of the random draws.
        confidence: The confidence level of the interval.

    Returns:
        The estimate's `value`, and the `lower` and `upper` ends of its interval.

    >>> round(float(simulate_empirical_error([0.9, 0.7, 0.6], 4, "bayes").value), 1)
    0.2
    """
    given = committees.per_expert(p=p, m=m, alpha=alpha, beta=beta)
    return _simulate(given, rule, ties, runs, seed, confidence)


def simulate_prior_error(
    alpha: Any,
    beta: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    runs: int = 100_000,
    seed: int = 0,
    confidence: float = 0.95,
) -> Estimate:
    """Estimate `prior_error` as `simulate_empirical_error` does, drawing p anew each run.

    Args:
        alpha, beta, m, rule, ties: As for `prior_error`.
        runs, seed, confidence: As for `simulate_empirical_error`.

    Returns:
        The estimate's `value`, and the `lower` and `upper` ends of its interval.

    >>> round(float(simulate_prior_error([1] * 5, 1, 1, "bayes").value), 1)
    0.2
    """
    given = committees.per_expert(alpha=alpha, beta=beta, m=m)
    return _simulate(given, rule, ties, runs, seed, confidence)


def clopper_pearson(mistakes: Any, runs: int, confidence: float) -> Estimate:
    tail = (1 - confidence) / 2
    lower, upper = lower_limit(mistakes, runs, tail), upper_limit(mistakes, runs, tail)
    return Estimate(mistakes / runs, lower[()], upper[()])


def _simulate(
    given: dict[str, Any], rule: Rule, ties: Ties, runs: int, seed: int, confidence: float
) -> Estimate:
    rule = checked_rule(rule, given["m"])
    _check_options(ties, runs, seed, confidence)
    if any(map(is_traced, given.values())):
        raise ValueError("a simulation cannot be traced; call it outside jit, vmap and grad")
    arrays = {name: np.asarray(value, float) for name, value in given.items()}
    shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
    try:
        arrays = dict(zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True))
    except ValueError:
        raise ValueError(f"the arguments must broadcast, but {shapes}") from None
    generator = np.random.default_rng(seed)
    mistakes = np.zeros(arrays["m"].shape[:-1], int)
    for index in np.ndindex(mistakes.shape):
        committee = {name: array[index] for name, array in arrays.items()}
        mistakes[index] = sum(_mistakes(generator, rule, ties, runs, **committee))
    return clopper_pearson(mistakes, runs, confidence)


def _check_options(ties: Any, runs: Any, seed: Any, confidence: Any) -> None:
    if ties not in tuple(TIE_COST):
        raise ValueError(f"ties must be 'split' or 'error', not {ties!r}")
    check_whole("runs", runs, booleans=True)
    check_whole("seed", seed, 0, booleans=True)
    if not (isinstance(confidence, numbers.Real) and 0 < float(confidence) < 1):
        raise ValueError(f"confidence must lie between 0 and 1, as 0.95 does, not {confidence!r}")


def _mistakes(
    generator: np.random.Generator,
    rule: Rule,
    ties: Ties,
    runs: int,
    m: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    p: np.ndarray | None = None,
) -> Iterator[int]:
    """The mistakes in each chunk. The truth is +1 throughout, since the rules are symmetric."""
    chunks = -(-runs * len(m) // _CHUNK)
    shape = (-(-runs // chunks), len(m))
    for start in range(0, runs, shape[0]):
        competences = generator.beta(alpha, beta, shape) if p is None else p
        k = generator.binomial(m.astype(int), competences, shape)
        votes = np.where(generator.random(shape) < competences, 1, -1)
        decisions, conflicts = map(np.asarray, _vote(rule, votes, k, m, alpha, beta))
        if np.isnan(decisions).any():
            raise ValueError("rule gave NaN for a record; check it at k = 0, k = m and m = 0")
        unlucky = generator.random(shape[0]) < TIE_COST[ties]
        wrong = (decisions < 0) | conflicts | ((decisions == 0) & unlucky)
        yield int(wrong[: runs - start].sum())


def _decisions(rule: Rule, votes: jax.Array, *record: jax.Array) -> tuple[jax.Array, jax.Array]:
    weights = weigh(rule, *(x.astype(float) for x in jax.numpy.broadcast_arrays(*record)))
    return decide(votes, weights), (votes * weights == -np.inf).any(axis=-1)


_vote: Callable[..., tuple[jax.Array, jax.Array]] = jax.jit(_decisions, static_argnums=0)
