"""Brackets on the error of estimated weights, past the sizes at which it is exact."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics import Competences, enclosed, quantity, safe_log, trusted
from wvjax.numerics.elementary import nan_unless
from wvjax.voting.brackets.interval import Interval
from wvjax.voting.estimated import committees, grid, laws
from wvjax.voting.estimated.committees import EachPriorCount, EachTrials
from wvjax.voting.estimated.errors import defined
from wvjax.voting.estimated.own_rules import checked_rule
from wvjax.voting.estimated.terms import Agent
from wvjax.voting.estimated.weights import Rule
from wvjax.voting.ties import Ties, tie_width

_MAX_EXPERTS = 10_000
_MAX_RECORDS = 12_000_000
_EFFORTS = (2.0**-10, 2.0**6)
# The grid at an effort of 1 has 2 to this power points.
_DOUBLINGS = 18


class _Plan(NamedTuple):
    rule: Rule
    capacity: int
    folded: bool
    points: int


def log_empirical_error_interval(
    p: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    alpha: Any = 1,
    beta: Any = 1,
    capacity: int | None = None,
    effort: float = 1,
) -> Interval:
    """A bracket (lower, upper) on the natural logarithm of `empirical_error`.

    It takes up to 10⁴ experts, with n × m up to 10⁷. Twice the `effort` takes twice the time and
    halves the width, down to the share of ties: the one bracket holds under both tie rules. It has
    no gradient.

    Args:
        p, m, rule, ties, alpha, beta, capacity: As for `empirical_error`.
        effort: How hard to work, from 1/1024 to 64.

    Returns:
        The `lower` and `upper` ends for each committee.

    >>> bracket = log_empirical_error_interval([0.9, 0.7, 0.6], 4, "bayes", effort=1 / 1024)
    >>> bool(bracket.lower < -1.6686 < bracket.upper)
    True
    """
    given = committees.per_expert(p=p, m=m, alpha=alpha, beta=beta)
    lower, upper = _empirical(**given, plan=_plan(given, rule, capacity, effort), ties=ties)
    return Interval(lower, defined(upper))


def log_prior_error_interval(
    alpha: Any,
    beta: Any,
    m: Any,
    rule: Rule,
    *,
    ties: Ties = "split",
    capacity: int | None = None,
    effort: float = 1,
) -> Interval:
    """A bracket on the logarithm of `prior_error`, as `log_empirical_error_interval` gives one.

    Args:
        alpha, beta, m, rule, ties, capacity: As for `prior_error`.
        effort: How hard to work, from 1/1024 to 64.

    Returns:
        The `lower` and `upper` ends for each committee.

    >>> bracket = log_prior_error_interval([1] * 5, 1, 20, "bayes", effort=1 / 1024)
    >>> bool(bracket.lower < -2.5803 < bracket.upper)
    True
    """
    given = committees.per_expert(alpha=alpha, beta=beta, m=m)
    lower, upper = _prior(**given, plan=_plan(given, rule, capacity, effort), ties=ties)
    return Interval(lower, defined(upper))


def _plan(given: dict[str, Any], rule: Rule, capacity: Any, effort: Any) -> _Plan:
    rule = checked_rule(rule, given["m"])
    if not (isinstance(effort, numbers.Real) and _EFFORTS[0] <= float(effort) <= _EFFORTS[1]):
        raise ValueError(f"effort must be a number from 1/1024 to 64, not {effort!r}")
    points = 2 ** (_DOUBLINGS + round(math.log2(effort)))
    needed = committees.largest_records(given["m"], capacity)
    if len(needed) > _MAX_EXPERTS:
        raise ValueError(f"there are {len(needed)} experts, but a bracket takes 10,000 at most")
    most = committees.shared_capacity(needed, capacity, _MAX_RECORDS)
    return _Plan(rule, most, committees.folds(rule, given["alpha"], given["beta"]), points)


@quantity
def _empirical(
    p: Competences,
    m: EachTrials,
    alpha: EachPriorCount,
    beta: EachPriorCount,
    *,
    plan: _Plan,
    ties: Ties,
) -> Interval:
    return _batched(laws.of_competences, plan, m, p=p, alpha=alpha, beta=beta)


@quantity
def _prior(
    alpha: EachPriorCount, beta: EachPriorCount, m: EachTrials, *, plan: _Plan, ties: Ties
) -> Interval:
    return _batched(laws.beta_binomial, plan, m, alpha=alpha, beta=beta)


def _batched(law_of: Callable[..., laws.Law], plan: _Plan, m: Array, **reals: Array) -> Interval:
    n, dtype = m.shape[-1], reals["alpha"].dtype
    widest = jax.dtypes.canonicalize_dtype(float)
    tolerance = tie_width(jnp.ones(n, dtype), None).astype(widest)

    def one(m: Array, **reals: Array) -> Interval:
        agent = Agent(plan.rule, m, reals["alpha"], reals["beta"], plan.capacity, plan.folded)
        law = law_of(m=m, capacity=plan.capacity, **reals)
        chances = laws.log_chances(law)
        right, wrong = chances + safe_log(law.right), chances + safe_log(law.wrong)
        log_masses = agent.masses(right, wrong, jnp.logaddexp)
        lower, upper = grid.log_error_bracket(agent.values(), log_masses, tolerance, plan.points)
        # Both ends are negative, so these factors move them outward by more than the cast can.
        eps = 2 * float(np.finfo(dtype).eps)
        lower, upper = (lower * (1 + eps)).astype(dtype), (upper * (1 - eps)).astype(dtype)
        return Interval(*(nan_unless(agent.valid(), end) for end in (lower, upper)))

    def bracket(m: Array, *values: Array) -> Any:
        arrays = {name: x.astype(widest) for name, x in zip(reals, values, strict=True)}
        entries = max(plan.points, 2 * n * plan.capacity)
        return committees.over_batch(one, {"m": m, **arrays}, entries)

    ends = trusted(bracket, m, *map(lax.stop_gradient, reals.values()))
    return Interval(*(enclosed(end, *ends) for end in ends))
