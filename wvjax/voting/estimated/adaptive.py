"""Adaptive agents, who say from the records alone whether their decision can be trusted.

Theorem 13's agent uses the high-confidence rule. The other uses the Bayes rule of a uniform prior,
and docs/estimated.md proves its guarantee.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from wvjax.numerics import Competences, Range, exact, quantity, where
from wvjax.numerics.elementary import nan_unless
from wvjax.voting.estimated import committees, laws, outcomes
from wvjax.voting.estimated.committees import Delta, EachTrials
from wvjax.voting.estimated.terms import Agent, tabulate
from wvjax.voting.estimated.weights import check_records, weigh
from wvjax.voting.ties import Ties, default_tolerance

AdaptiveRule: TypeAlias = Literal["high_confidence", "bayes"]
Votes: TypeAlias = Annotated[
    Any, Range("+1, −1, or 0 for an abstention", -1, 1, whole=True, per_expert=True, booleans=False)
]

_MAX_PROFILES = 2**22
_CHEAP = 200_000


class AdaptiveWeights(NamedTuple):
    """What an adaptive agent makes of some records.

    Attributes:
        weights: The weights with which it votes.
        confident: Whether it vouches for its decision. This is the event R of the paper.

    >>> bool(adaptive_weights([19, 18, 17], 20, 0.4, rule="bayes").confident)
    True
    """

    weights: Array
    confident: Array


class AdaptiveError(NamedTuple):
    """How an adaptive agent fares, over the records and the vote.

    Attributes:
        confident: The chance that it is confident.
        confident_mistake: The chance that it is confident and wrong.
        error: The chance that it is wrong, whether confident or not.

    >>> round(float(adaptive_error([0.95, 0.9, 0.8], 20, 0.4, rule="bayes").confident), 9)
    0.698508427
    """

    confident: Array
    confident_mistake: Array
    error: Array


def adaptive_risk(
    k: Any, m: Any, votes: Any = None, *, log: bool = False
) -> Float[Array, "*batch"]:
    """A number ρ, from track records alone, with P(a mistake and ρ ≤ δ) ≤ δ for every δ.

    The vote is that of w = `bayes_weights(k, m)`, and a tie counts as a mistake. For the votes x,
    ρ = B · exp(−|w · x|/2), where B = Π 2√((kᵢ + 1)(mᵢ − kᵢ + 1)) / (mᵢ + 1).

    The experts must be independent, and they, m and δ must be fixed before the records are seen.
    The probability is over both the records and the votes: ρ is not the chance that this decision
    is wrong, and it can exceed 1.

    Args:
        k: Each expert's right answers, on the last axis.
        m: The number of trials: one number, or one for each expert.
        votes: Each expert's vote, +1 or −1. One who abstains, with 0, is left out of both B and
            w · x; the guarantee then needs abstentions to be independent of all else.
        log: Whether to return the logarithm, which does not underflow in a large committee.

    Returns:
        ρ for each committee; or, with no votes, B, which has the same guarantee.

    >>> round(float(adaptive_risk([19, 18, 17], 20)), 4)
    0.35
    >>> round(float(adaptive_risk([19, 18, 17], 20, [1, 1, -1])), 4)
    0.0933
    """
    given = committees.per_expert(k=k, m=m)
    check_records(**given)
    return _adaptive_risk(**given, votes=votes, log=log)


@quantity
def _adaptive_risk(k: EachTrials, m: EachTrials, votes: Votes = None, *, log: bool) -> Array:
    cast = jnp.ones_like(k) if votes is None else votes
    k, m, cast = jnp.broadcast_arrays(*(x.astype(float) for x in (k, m, cast)))
    log_risk = where(cast == 0, 0, _log_factors(k, m)).sum(axis=-1)
    if votes is not None:
        log_risk -= jnp.abs((_bayes_weights(k, m) * cast).sum(axis=-1)) / 2
    log_risk = nan_unless((k <= m).all(axis=-1), log_risk)
    return log_risk if log else jnp.exp(log_risk)


def _squared_factors(k: Array, m: Array) -> tuple[Array, Array]:
    """The numerator and denominator of each expert's factor in B²."""
    return 4 * (k + 1) * (m - k + 1), (m + 1) ** 2


def _log_factors(k: Array, m: Array) -> Array:
    numerator, denominator = _squared_factors(k, m)
    return jnp.log(numerator / denominator) / 2


def _bayes_weights(k: Array, m: Array) -> Array:
    return weigh("bayes", k, m, jnp.ones_like(k), jnp.ones_like(k))


def adaptive_weights(
    k: Any, m: Any, delta: Any, *, rule: AdaptiveRule = "high_confidence"
) -> AdaptiveWeights:
    """An adaptive agent's weights, and whether it is confident.

    Args:
        k: Each expert's right answers, on the last axis.
        m: The number of trials: one number, or one for each expert.
        delta: The most that P(confident and wrong) should be: one number, or a batch.
        rule: Which agent. "high_confidence" is that of Theorem 13. It is confident if
            exp(−Φ̂/2) ≤ δ/2, for the potential Φ̂ of the estimates k/m, and otherwise falls back on
            low-confidence weights. It keeps its promise only if δ ≥ `bounds.theorem_13_delta(m)`.
            "bayes" always uses `bayes_weights(k, m)`, is confident if `adaptive_risk(k, m)` ≤ δ,
            and keeps its promise for every δ. A risk within 10⁻¹² δ of δ counts as equal to it.

    Returns:
        The `weights`, and for each committee whether the agent is `confident`.

    >>> [bool(adaptive_weights(k, 400, 0.2).confident) for k in ([396, 390, 380], [240, 220, 210])]
    [True, False]
    """
    given = committees.per_expert(k=k, m=m)
    check_records(**given)
    weights, confident = _adaptive_weights(**given, delta=delta, rule=rule)
    return AdaptiveWeights(weights, confident == 1)


@quantity
def _adaptive_weights(
    k: EachTrials, m: EachTrials, delta: Delta, *, rule: AdaptiveRule
) -> tuple[Array, Array]:
    k, m, delta = jnp.broadcast_arrays(
        k.astype(delta.dtype), m.astype(delta.dtype), delta[..., None]
    )
    if rule == "bayes":
        confident = jnp.exp(_log_factors(k, m).sum(axis=-1)) <= _threshold(delta[..., 0])
        weights = _bayes_weights(k, m)
    else:
        low, high = (weigh(name, k, m, k, k) for name in ("low_confidence", "high_confidence"))
        confident = _is_confident((low * high).sum(axis=-1), delta[..., 0])
        weights = where(confident[..., None], high, low)
    valid = (k <= m).all(axis=-1)
    return nan_unless(valid[..., None], weights), (confident & valid).astype(k.dtype)


def _is_confident(potential: Array, delta: Array) -> Array:
    return potential >= 2 * jnp.log(2 / delta)


def _threshold(delta: Array) -> Array:
    """δ, widened as a tie is. B can equal δ exactly, and rounding must not then decide."""
    return delta if exact.value else delta * (1 + default_tolerance(delta.dtype))


def adaptive_error(
    p: Any,
    m: Any,
    delta: Any,
    *,
    ties: Ties = "split",
    capacity: int | None = None,
    rule: AdaptiveRule = "high_confidence",
) -> AdaptiveError:
    """How an agent of `adaptive_weights` fares, exactly, for up to 4 × 10⁶ profiles Π(mᵢ + 1).

    Args:
        p: The true competences, on the last axis.
        m, delta, rule: As for `adaptive_weights`.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake.
        capacity: The largest m. It is needed only if m is traced.

    Returns:
        The chances that the agent is `confident`, that it makes a `confident_mistake`, and of any
        `error`.

    >>> round(float(adaptive_error([0.95, 0.9, 0.8], 99, 0.4).confident), 4)
    0.1111
    """
    given = committees.per_expert(p=p, m=m, delta=delta)
    needed = committees.largest_records(given["m"], capacity)

    def profiles(capacities: tuple[int, ...]) -> float:
        count = math.prod(capacity + 1 for capacity in capacities)
        return count if count <= _MAX_PROFILES else math.inf

    if math.isinf(profiles(needed)):
        raise ValueError(
            f"{len(needed)} experts with m up to {max(needed)} have more than {_MAX_PROFILES:,} "
            "profiles; empirical_error with the same rule bounds confident_mistake"
        )
    if capacity is None and not exact.value:
        needed = committees.padded(needed, profiles, _CHEAP)
    return _adaptive_error(**given, delta=delta, capacities=needed, ties=ties, rule=rule)


@quantity
def _adaptive_error(
    p: Competences,
    m: EachTrials,
    delta: Delta,
    *,
    capacities: tuple[int, ...],
    ties: Ties,
    rule: AdaptiveRule,
) -> AdaptiveError:
    sizes = [capacity + 1 for capacity in capacities]

    def one(p: Array, m: Array, delta: Array) -> AdaptiveError:
        # Records k and m − k are equally convincing, so the folded terms decide R as well as the
        # vote.
        uniform = jnp.ones_like(p)
        agent = Agent(rule, m, uniform, uniform, max(capacities), folded=True)
        terms = tabulate(agent, laws.binomial(p, m, agent.capacity))
        losses = outcomes.losses(agent, sizes, None, ties)
        if rule == "bayes":
            is_confident, otherwise = _has_low_risk(agent, sizes, _threshold(delta[0])), losses
        else:
            low = agent._replace(rule="low_confidence")
            potential = outcomes.combine(jnp.add, low.values() * terms.values, sizes)
            is_confident = _is_confident(potential, delta[0])
            otherwise = outcomes.losses(low, sizes, None, ties)
        confident = is_confident.astype(p.dtype)
        fooled = confident * losses
        wrong = fooled + (1 - confident) * otherwise
        valid = agent.valid()
        results = (outcomes.expectation(terms.masses, x, sizes) for x in (confident, fooled, wrong))
        return AdaptiveError(*(nan_unless(valid, result) for result in results))

    arrays = {"p": p, "m": m, "delta": delta[..., None]}
    result: AdaptiveError = committees.over_batch(one, arrays, math.prod(sizes))
    return result


def _has_low_risk(agent: Agent, sizes: list[int], delta: Array) -> Array:
    """Whether B ≤ δ in each profile. So few factors cannot overflow, and balls see them exactly."""
    k, m, _, _ = agent.records()
    numerators, denominators = _squared_factors(k, m)
    return outcomes.combine(jnp.multiply, numerators, sizes) <= delta**2 * denominators[:, 0].prod()
