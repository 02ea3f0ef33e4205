"""Theorem 13's agent, who trusts the high-confidence rule only when the records look strong."""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import jax.numpy as jnp
from jax import Array

from wvjax.numerics import Competences, Range, exact, quantity, where
from wvjax.numerics.elementary import nan_unless
from wvjax.voting.estimated import committees, laws, outcomes
from wvjax.voting.estimated.committees import EachTrials
from wvjax.voting.estimated.terms import Agent, tabulate
from wvjax.voting.estimated.weights import check_records, weigh
from wvjax.voting.ties import Ties

Delta: TypeAlias = Annotated[Any, Range("positive and finite", 0, open="both")]

_MAX_PROFILES = 2**22
_CHEAP = 200_000


class AdaptiveWeights(NamedTuple):
    """The agent's weights, and whether they are the high-confidence ones (the event R)."""

    weights: Array
    confident: Array


class AdaptiveError(NamedTuple):
    """P(R), P(R and a mistake), and the chance of any mistake, the fallback's included."""

    confident: Array
    confident_mistake: Array
    error: Array


def adaptive_weights(k: Any, m: Any, delta: Any) -> AdaptiveWeights:
    """High-confidence weights if exp(−Φ̂/2) ≤ δ/2, and low-confidence ones otherwise: (42).

    Φ̂ is the potential of the estimates k/m, with the experts on the last axis. Theorem 13 promises
    that the agent is confident and wrong with probability at most δ only if δ ≥ Σ 1/√mᵢ, which
    is `bounds.theorem_13_delta(m)`. A smaller δ is accepted, and promises nothing.

    >>> [bool(adaptive_weights(k, 400, 0.2).confident) for k in ([396, 390, 380], [240, 220, 210])]
    [True, False]
    """
    given = committees.per_expert(k=k, m=m)
    check_records(**given)
    weights, confident = _adaptive_weights(**given, delta=delta)
    return AdaptiveWeights(weights, confident == 1)


@quantity
def _adaptive_weights(k: EachTrials, m: EachTrials, delta: Delta) -> tuple[Array, Array]:
    k, m, delta = jnp.broadcast_arrays(
        k.astype(delta.dtype), m.astype(delta.dtype), delta[..., None]
    )
    low, high = (weigh(rule, k, m, k, k) for rule in ("low_confidence", "high_confidence"))
    confident = _is_confident((low * high).sum(axis=-1), delta[..., 0])
    valid = (k <= m).all(axis=-1)
    weights = where(confident[..., None], high, low)
    return nan_unless(valid[..., None], weights), (confident & valid).astype(k.dtype)


def _is_confident(potential: Array, delta: Array) -> Array:
    return potential >= 2 * jnp.log(2 / delta)


def adaptive_error(
    p: Any, m: Any, delta: Any, *, ties: Ties = "split", capacity: int | None = None
) -> AdaptiveError:
    """How the agent of `adaptive_weights` fares, exactly, for up to 4 × 10⁶ profiles Π(mᵢ + 1).

    The arguments are those of `empirical_error`, and the threshold δ.
    """
    given = committees.per_expert(p=p, m=m)
    needed = committees.largest_records(given["m"], capacity)

    def profiles(capacities: tuple[int, ...]) -> float:
        count = math.prod(capacity + 1 for capacity in capacities)
        return count if count <= _MAX_PROFILES else math.inf

    if math.isinf(profiles(needed)):
        raise ValueError(
            f"{len(needed)} experts with m up to {max(needed)} have more than {_MAX_PROFILES:,} "
            "profiles; empirical_error with the high-confidence rule bounds confident_mistake"
        )
    if capacity is None and not exact.value:
        needed = committees.padded(needed, profiles, _CHEAP)
    return _adaptive_error(**given, delta=delta, capacities=needed, ties=ties)


@quantity
def _adaptive_error(
    p: Competences, m: EachTrials, delta: Delta, *, capacities: tuple[int, ...], ties: Ties
) -> AdaptiveError:
    sizes = [capacity + 1 for capacity in capacities]

    def one(p: Array, m: Array, delta: Array) -> AdaptiveError:
        # Records k and m − k have one potential, so the folded terms decide R as well as the vote.
        unused = jnp.ones_like(p)
        high = Agent("high_confidence", m, unused, unused, max(capacities), folded=True)
        low = high._replace(rule="low_confidence")
        terms = tabulate(high, laws.binomial(p, m, high.capacity))
        potential = outcomes.combine(jnp.add, low.values() * terms.values, sizes)
        confident = _is_confident(potential, delta[0]).astype(p.dtype)
        fooled = confident * outcomes.losses(high, sizes, None, ties)
        wrong = fooled + (1 - confident) * outcomes.losses(low, sizes, None, ties)
        valid = high.valid()
        results = (outcomes.expectation(terms.masses, x, sizes) for x in (confident, fooled, wrong))
        return AdaptiveError(*(nan_unless(valid, result) for result in results))

    arrays = {"p": p, "m": m, "delta": delta[..., None]}
    result: AdaptiveError = committees.over_batch(one, arrays, math.prod(sizes))
    return result
