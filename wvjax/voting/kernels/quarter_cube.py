"""Batches of small committees: sums over pairs of half-outcomes, with no 2ⁿ table in memory.

Split the experts into two halves. An outcome is a pair of half-outcomes, and every quantity here
is a sum of one term over those pairs. Antipodes are handled together, which halves the cube; for
optimal weights each half folds on its own, which halves it again.

XLA vectorises a long elementwise expression well and a reduction of an outer product badly, so
the loop over one half is unrolled. The kernels give values only: `choice` supplies derivatives.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.voting.kernels import terms
from wvjax.voting.kernels.batching import in_chunks
from wvjax.voting.kernels.terms import Outcomes, Term, smaller, total
from wvjax.voting.ties import Ties

# Up to these sizes everything is unrolled, and the batch fills the vector lanes.
_UNROLLED_OPTIMAL = 10
_UNROLLED_WEIGHTED = 6
# Beyond them, one step of the loop unrolls the outcomes of this many experts.
_BLOCK_EXPERTS = 4
# Committees in one chunk: enough for XLA to use several cores, few enough to stay in cache.
_CHUNK = 256


def optimal_error(p: Float[Array, "batch n"]) -> Float[Array, " batch"]:
    """The optimal error with ties split: Σ lo_a · Σ lo_b + Σ_ab min(lo_a · hi_b, hi_a · lo_b)."""
    n = p.shape[-1]
    if n == 1:
        return smaller(p[:, 0], 1 - p[:, 0])
    if n > _UNROLLED_OPTIMAL:
        return in_chunks(_optimal_blocked, _CHUNK, p)
    left, right = (
        [_fold(outcome) for outcome in _unrolled(p, (), half)]
        for half in (range(n // 2), range(n // 2, n))
    )
    both_lose = total(lo for _, lo in left) * total(lo for _, lo in right)
    # One long chain: XLA emits nested sums side by side, and then runs out of registers.
    one_loses = total(
        smaller(lo_a * hi_b, hi_a * lo_b) for hi_a, lo_a in left for hi_b, lo_b in right
    )
    return (both_lose + one_loses)[:, 0]


def weighted_error(p: Array, weights: Array, width: Array, ties: Ties) -> Array:
    """The error of finite weights, when margins up to `width` are ties."""
    if p.shape[-1] > _UNROLLED_WEIGHTED:
        return in_chunks(functools.partial(_weighted_blocked, ties=ties), _CHUNK, p, weights, width)
    return antipodal_sum(functools.partial(terms.weighted, ties=ties), p, (weights,), (width,))


def antipodal_sum(
    term: Term, p: Array, weights: tuple[Array, ...], widths: tuple[Array, ...]
) -> Array:
    """The sum of `term` over one of each two antipodal outcomes."""
    if p.shape[-1] <= _UNROLLED_WEIGHTED:
        outcomes = _unrolled(p, weights, range(p.shape[-1]))
        columns = _pick(widths, np.s_[:, None])
        return total(term(outcome, columns) for outcome in outcomes)[:, 0]

    def blocked(p: Array, weights: tuple[Array, ...], widths: tuple[Array, ...]) -> Array:
        left, right = _halves(p, weights, fold_right=False)
        widths = tuple(jnp.broadcast_to(x[:, None, None], right.mass.shape) for x in widths)
        totals = _over_left(lambda a: term(a.joined(right), widths), left, 0 * right.mass)
        return totals.sum(axis=(1, 2))

    return in_chunks(blocked, _CHUNK, p, weights, widths)


def _optimal_blocked(p: Array) -> Array:
    # With odds r = lo / hi a pair costs hi_a · hi_b · min(r_a, r_b): a minimum and a multiply-add.
    def with_odds(outcomes: Outcomes) -> tuple[Array, Array]:
        hi, lo = _fold(outcomes)
        return hi, lo / where(hi > 0, hi, 1)

    (hi_a, odds_a), (hi_b, odds_b) = map(with_odds, _halves(p, (), fold_right=True))
    both_lose = (hi_a * odds_a).sum(axis=(0, 2))[:, None, None] * odds_b
    totals = _over_left(
        lambda a: a[0] * smaller(*jnp.broadcast_arrays(a[1], odds_b)), (hi_a, odds_a), both_lose
    )
    return (totals * hi_b).sum(axis=(1, 2))


def _weighted_blocked(p: Array, weights: Array, width: Array, *, ties: Ties) -> Array:
    """Fold each half so that its margin is positive; then the halves only compete when opposed."""
    left, right = map(_leading, _halves(p, (weights,), fold_right=True))
    (lead,) = right.margins
    least, most = lead - width[:, None, None], lead + width[:, None, None]

    def opposed(block: Outcomes) -> Array:
        entries = [_pick(block, np.s_[:, i, None, None]) for i in range(block.mass.shape[1])]
        stronger = [a.margins[0] > most for a in entries]
        weaker = [a.margins[0] < least for a in entries]

        def lost(masses: list[Array], losing: list[Array], winning: list[Array]) -> Array:
            not_won = total(map(where, winning, [0] * len(masses), masses))
            if ties == "error":
                return not_won
            return (not_won + total(map(where, losing, masses, [0] * len(masses)))) / 2

        left_right = lost([a.mass for a in entries], weaker, stronger)
        left_wrong = lost([a.antimass for a in entries], stronger, weaker)
        return left_right * right.antimass + left_wrong * right.mass

    # Halves that agree lose just when both are wrong, unless together they can tie. Only then does
    # the loop go on, through the antipodes of the left half.
    can_tie = (left.margins[0].min(axis=(0, 2)) <= -least.min(axis=(1, 2))).any()
    steps = len(left.mass)

    def step(i: Array, totals: Array) -> Array:
        block = _pick(left, i % steps)
        block = jax.tree.map(functools.partial(where, i < steps), block, block.antipode())
        return totals + opposed(lax.optimization_barrier(block))

    left_wrong = where(can_tie, 0, left.antimass.sum(axis=(0, 2)))
    both_wrong = left_wrong[:, None, None] * right.antimass
    totals: Array = lax.fori_loop(0, steps * (1 + can_tie.astype(int)), step, both_wrong)
    return totals.sum(axis=(1, 2))


def _leading(outcomes: Outcomes) -> Outcomes:
    """Of each outcome and its antipode, the one whose margin is not negative."""
    flip = functools.partial(lax.select, outcomes.margins[0] < 0)
    chosen: Outcomes = jax.tree.map(flip, outcomes.antipode(), outcomes)
    return chosen


def _over_left(term: Callable[[Any], Array], left: Any, start: Array) -> Array:
    """Add `term` of each left outcome to `start`, which has an entry for each right outcome."""

    def step(totals: Array, block: Any) -> tuple[Array, None]:
        for i in range(jax.tree.leaves(block)[0].shape[1]):
            totals += term(_pick(block, np.s_[:, i, None, None]))
        return totals, None

    return lax.scan(step, start, left)[0]


def _halves(p: Array, weights: tuple[Array, ...], *, fold_right: bool) -> tuple[Outcomes, Outcomes]:
    """Left outcomes as (step, committee, block), and right ones as (committee, row, lane).

    Each half is an outer product of two small tables. It keeps both axes, because a reshape inside
    a fused loop stops XLA from vectorising it.
    """
    n = p.shape[-1]
    left = (n - 1) // 2
    cuts = [0, max(1, left - _BLOCK_EXPERTS), left, max(left + 1, n - 5), n]
    folded = [True, False, fold_right, False]
    steps, block, rows, lanes = (
        _table(*_pick((p, weights), np.s_[:, cuts[i] : cuts[i + 1]]), folded=folded[i])
        for i in range(4)
    )
    steps, block, rows, lanes = lax.optimization_barrier((steps, block, rows, lanes))
    return (
        _pick(jax.tree.map(jnp.transpose, steps), np.s_[:, :, None]).joined(_pick(block, None)),
        _pick(rows, np.s_[:, :, None]).joined(_pick(lanes, np.s_[:, None])),
    )


def _table(p: Array, weights: tuple[Array, ...], *, folded: bool) -> Outcomes:
    """A column for each outcome; if `folded`, only for those where the last expert is right."""
    n = p.shape[-1]
    codes = np.arange(2 ** (n - folded))[None]

    def votes_of(i: int) -> Outcomes:
        right = _right(p, weights, i)
        chosen: Outcomes = jax.tree.map(
            functools.partial(where, (codes >> i) % 2 == 0), right, right.antipode()
        )
        return chosen

    return functools.reduce(Outcomes.joined, map(votes_of, range(n)))


def _unrolled(p: Array, weights: tuple[Array, ...], experts: range) -> list[Outcomes]:
    """One of each two antipodal outcomes of some experts, as separate columns over the batch.

    The columns keep their axis: with a reshape for each, XLA gives up on making one fused loop.
    """
    first, *others = (_right(p, weights, i) for i in experts)
    outcomes = [first]
    for right in others:
        outcomes = [old.joined(new) for new in (right, right.antipode()) for old in outcomes]
    return outcomes


def _right(p: Array, weights: tuple[Array, ...], expert: int) -> Outcomes:
    chance, *votes = (lax.slice_in_dim(x, expert, expert + 1, axis=1) for x in (p, *weights))
    return Outcomes(chance, 1 - chance, tuple(votes))


def _fold(outcome: Outcomes) -> tuple[Array, Array]:
    swap = outcome.mass < outcome.antimass
    return (
        lax.select(swap, outcome.antimass, outcome.mass),
        lax.select(swap, outcome.mass, outcome.antimass),
    )


def _pick(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)
