"""The exact error of a vote whose weights come from track records."""

import math
from collections.abc import Callable
from typing import Any, get_args

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Competences, enclosed, exact, quantity, trusted
from wvjax.numerics.arguments import is_traced
from wvjax.numerics.elementary import nan_unless
from wvjax.voting.estimated import committees, convolution, laws, outcomes
from wvjax.voting.estimated.committees import EachPriorCount, EachTrials
from wvjax.voting.estimated.own_rules import checked_rule
from wvjax.voting.estimated.plans import Plan, make_plan
from wvjax.voting.estimated.terms import Agent, tabulate
from wvjax.voting.estimated.weights import Rule
from wvjax.voting.ties import Ties, TieTolerance

# The most outcomes that are listed under the exact switch.
_MAX_LISTED = 2**22


def empirical_error(
    p: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    alpha: Any = 1,
    beta: Any = 1,
    capacity: int | None = None,
    tie_tolerance: Any = None,
) -> Float[Array, "*batch"]:
    """The probability of a mistake when each weight is learnt from m trials: (29) in the paper.

    Args:
        p: Each expert's true competence, on the last axis. Leading axes are a batch.
        m: The length of the track records: one number, or one per expert. For a batch of
            lengths that all experts share, end its shape with 1.
        rule: "low_confidence", "high_confidence", "bayes", or a `jax.numpy` function of float
            arrays (k, m) that gives the weight of k right answers out of m, entry by entry.
        ties: "split" tosses a fair coin, and "error" counts a tie as a mistake. Infinite weights
            on both sides are a mistake under either rule.
        alpha, beta: The Beta prior that the Bayes rule assumes: numbers, or one per expert.
        capacity: The largest m. It is needed when m is traced, and a larger m then gives NaN.
        tie_tolerance: As in `error`.

    Tables too large to convolve are refused: use `log_empirical_error_interval` for those.

    Returns:
        The exact error for each committee.

    >>> round(float(empirical_error([0.9, 0.7, 0.6], 4, "bayes")), 12)
    0.18850346424
    """
    given = committees.per_expert(p=p, m=m, alpha=alpha, beta=beta, tie_tolerance=tie_tolerance)
    plan = _plan(given, m, rule, capacity, tie_tolerance)
    return defined(planned_error(given, plan, ties, tie_tolerance))


def prior_error(
    alpha: Any,
    beta: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    capacity: int | None = None,
    tie_tolerance: Any = None,
) -> Float[Array, "*batch"]:
    """`empirical_error`, averaged over competences pᵢ ~ Beta(αᵢ, βᵢ): (45) in the paper.

    At least one of `alpha`, `beta` and `m` must have an entry for each expert. The Bayes rule
    uses this same prior. Tables too large to convolve are refused: use `log_prior_error_interval`.

    Args:
        alpha, beta: Each expert's Beta prior: numbers, or one per expert.
        m, rule, ties, capacity, tie_tolerance: As for `empirical_error`.

    Returns:
        The exact error for each committee.

    >>> round(float(prior_error([1] * 5, 1, 20, "bayes")), 7)
    0.0757542
    """
    given = committees.per_expert(alpha=alpha, beta=beta, m=m, tie_tolerance=tie_tolerance)
    plan = _plan(given, m, rule, capacity, tie_tolerance)
    return defined(planned_error(given, plan, ties, tie_tolerance))


def planned_error(given: dict[str, Any], plan: Plan, ties: Ties, tolerance: Any = None) -> Array:
    """`empirical_error` if `given` holds p, and else `prior_error`."""
    kernel = _empirical if "p" in given else _prior
    return kernel(**given, tie_tolerance=tolerance, plan=plan, ties=ties)


def defined(result: Array) -> Array:
    """Raise if a concrete result is NaN, which only a user's rule can cause."""
    if not is_traced(result) and np.isnan(result).any():
        raise ValueError("rule gave NaN for a possible record; check it at k = 0, k = m and m = 0")
    return result


def _plan(given: dict[str, Any], m: Any, rule: Rule, capacity: Any, tolerance: Any) -> Plan:
    rule = checked_rule(rule, given["m"])
    return make_plan(given, rule, capacity, lattice_allowed=tolerance is None and _equal(m))


def _equal(m: Any) -> bool:
    """Whether, in each committee, all the experts that have a record have one of equal length."""
    if is_traced(m):
        return jnp.asarray(m).shape[-1:] in ((), (1,))
    trials = np.atleast_1d(m)
    return bool(((trials == 0) | (trials == trials.max(axis=-1, keepdims=True))).all())


@quantity
def _empirical(
    p: Competences,
    m: EachTrials,
    alpha: EachPriorCount,
    beta: EachPriorCount,
    tie_tolerance: TieTolerance = None,
    *,
    plan: Plan,
    ties: Ties,
) -> Array:
    return _batched(
        laws.of_competences, plan, ties, tie_tolerance, p=p, m=m, alpha=alpha, beta=beta
    )


@quantity
def _prior(
    alpha: EachPriorCount,
    beta: EachPriorCount,
    m: EachTrials,
    tie_tolerance: TieTolerance = None,
    *,
    plan: Plan,
    ties: Ties,
) -> Array:
    return _batched(laws.beta_binomial, plan, ties, tie_tolerance, m=m, alpha=alpha, beta=beta)


def _batched(
    law_of: Callable[..., laws.Law],
    plan: Plan,
    ties: Ties,
    tolerance: Array | None,
    **arrays: Array,
) -> Array:
    def one(m: Array, tolerance: Array | None = None, **reals: Array) -> Array:
        agent = Agent(
            plan.rule, m, reals["alpha"], reals["beta"], max(plan.capacities), plan.folded
        )
        law = law_of(m=m, capacity=agent.capacity, **reals)
        error = _error(agent, law, plan, None if tolerance is None else tolerance[0], ties)
        return nan_unless(agent.valid(), error)

    if exact.value and not plan.on_lattice and math.prod(plan.sizes) > _MAX_LISTED:
        return _enclosure(law_of, plan, ties, tolerance, arrays)
    if tolerance is not None:
        arrays["tolerance"] = tolerance[..., None]
    errors: Array = committees.over_batch(one, arrays, plan.entries)
    return errors


def _error(agent: Agent, law: laws.Law, plan: Plan, tolerance: Array | None, ties: Ties) -> Array:
    terms = tabulate(agent, law)
    if plan.on_lattice:
        return convolution.error_on_lattice(terms.masses, agent.m.sum(), ties)
    if exact.value:
        losses = outcomes.losses(agent, plan.sizes, tolerance, ties)
        return outcomes.expectation(terms.masses, losses, plan.sizes)
    return convolution.error_by_halves(terms, agent.possible(), plan.sizes, tolerance, ties)


def _enclosure(
    law_of: Callable[..., laws.Law],
    plan: Plan,
    ties: Ties,
    tolerance: Array | None,
    arrays: dict[str, Array],
) -> Array:
    """Too many outcomes to list: the truth is between the chances of losing and of not winning."""

    def under_both_rules(*values: Array) -> dict[Ties, Array]:
        named = dict(zip(arrays, values, strict=True))
        return {rule: _batched(law_of, plan, rule, tolerance, **named) for rule in get_args(Ties)}

    errors = trusted(under_both_rules, *map(lax.stop_gradient, arrays.values()))
    split, most = errors["split"], errors["error"]
    limits = np.finfo(most.dtype)
    # Nothing is known of the rounding in a user's rule, or of what another tolerance hides.
    if callable(plan.rule) or tolerance is not None:
        rounding = jnp.ones_like(most)
    else:
        roundings = 64 * (sum(plan.sizes) + math.isqrt(math.prod(plan.sizes)))
        rounding = roundings * (float(limits.eps) * most + float(limits.tiny / limits.eps))
    return enclosed(errors[ties], 2 * split - most - rounding, most + rounding)
