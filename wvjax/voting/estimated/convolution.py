"""P(Z₁ + … + Zₙ ≤ 0) for independent discrete terms, without listing their joint outcomes.

Every sum here has positive terms only, so small errors keep their relative accuracy.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.voting.estimated.terms import Terms, chance_misled
from wvjax.voting.ties import TIE_COST, Ties, finite_part, loss, tie_width

# Outcomes of the streamed half that are in memory at once, unless the sorted half is far larger.
_BLOCK = 2**15


def halves(sizes: Sequence[int]) -> tuple[list[int], list[int]]:
    """Share the experts out so that the two tables are near in size, the smaller one first."""
    groups: list[list[int]] = [[], []]
    for expert in sorted(range(len(sizes)), key=lambda i: -sizes[i]):
        groups[0].append(expert)
        groups.sort(key=lambda group: math.prod(sizes[i] for i in group))
    return groups[0], groups[1]


def error_by_halves(
    terms: Terms, possible: Array, sizes: Sequence[int], tolerance: Array | None, ties: Ties
) -> Array:
    """Sort one half's sums and stream the other's past them. Expert i has sizes[i] values.

    A margin wins if it exceeds tolerance × Σ|Zᵢ|, that is, if Σ(Zᵢ − tolerance × |Zᵢ|) > 0. It
    loses if its negative wins. So one search serves both: with the masses it finds the chance of
    not winning, and with the mirrored masses the chance of losing.
    """
    finite = _finite_terms(terms, possible, tolerance)
    experts = [Terms(*(table[i, :size] for table in finite)) for i, size in enumerate(sizes)]
    kept, streamed = ([experts[i] for i in half] for half in halves(sizes))
    table = _joint(kept, terms.values.dtype)
    ascending, order = lax.sort_key_val(
        table.values, jnp.arange(len(table.values), dtype=jnp.int32), is_stable=False
    )
    below = jnp.pad(lax.cumsum(table.masses[order]), (1, 0))
    above = jnp.pad(lax.cumsum(table.mirrored[order], reverse=True), (0, 1))

    def error_of(block: Terms) -> Array:
        cuts = _count_at_most(ascending, -block.values)
        not_winning = block.masses * below.at[cuts].get(mode="promise_in_bounds")
        if ties == "error":
            return jnp.sum(not_winning)
        losing = block.mirrored * above.at[cuts].get(mode="promise_in_bounds")
        return TIE_COST[ties] * jnp.sum(not_winning + losing)

    inner, outer = _blocks(streamed, max(_BLOCK, len(ascending) // 8))
    if outer is None:
        return chance_misled(terms) + error_of(inner)

    def error_of_rows(rows: Terms) -> Array:
        padding = jnp.isinf(rows.values).all()
        nothing = jnp.zeros((), below.dtype)
        error: Array = lax.cond(padding, lambda: nothing, lambda: error_of(_pairs(rows, inner)))
        return error

    total: Array = lax.map(jax.checkpoint(error_of_rows), outer).sum()
    return chance_misled(terms) + total


def _finite_terms(terms: Terms, possible: Array, tolerance: Array | None) -> Terms:
    """Shift the values by the tolerance; padding and infinite ones become +∞ with no mass."""
    counted = possible & jnp.isfinite(terms.values)
    values = finite_part(terms.values.ravel()).reshape(terms.values.shape)
    values -= tie_width(values[..., None], tolerance)
    return Terms(
        where(counted, values, jnp.inf),
        where(counted, terms.masses, 0),
        where(counted, terms.mirrored, 0),
    )


def _pairs(first: Terms, second: Terms) -> Terms:
    return Terms(
        (first.values[:, None] + second.values[None]).ravel(),
        (first.masses[:, None] * second.masses[None]).ravel(),
        (first.mirrored[:, None] * second.mirrored[None]).ravel(),
    )


def _joint(experts: Sequence[Terms], dtype: jnp.dtype) -> Terms:
    table = Terms(jnp.zeros(1, dtype), jnp.ones(1, dtype), jnp.ones(1, dtype))
    for expert in experts:
        table = _pairs(table, expert)
    return table


def _blocks(experts: Sequence[Terms], budget: int) -> tuple[Terms, Terms | None]:
    """An inner table within the budget, and the other experts' table cut into groups of rows."""
    dtype = experts[0].values.dtype
    sizes = [len(expert.values) for expert in experts]
    count = max(1, sum(math.prod(sizes[: i + 1]) <= budget for i in range(len(sizes))))
    inner = _joint(experts[:count], dtype)
    if count == len(experts):
        return inner, None
    outer = _joint(experts[count:], dtype)
    rows = max(1, budget // len(inner.values))
    spare = (0, -len(outer.values) % rows)
    padded = (
        jnp.pad(column, spare, constant_values=jnp.asarray(fill, dtype)).reshape(-1, rows)
        for column, fill in zip(outer, (jnp.inf, 0, 0), strict=True)
    )
    return inner, Terms(*padded)


def _count_at_most(ascending: Array, limits: Array) -> Array:
    """`searchsorted`, less its handling of NaN and −0, which costs more than the search."""
    steps = len(ascending).bit_length()
    table = jnp.pad(ascending, (0, 2**steps - len(ascending)), mode="edge")

    def refine(step: Array, count: Array) -> Array:
        stride = jnp.int32(2 ** (steps - 1)) >> step.astype(jnp.int32)
        probe = table.at[count + stride - 1].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )
        return where(probe <= limits, count + stride, count)

    count = lax.fori_loop(0, steps, refine, jnp.zeros(limits.shape, jnp.int32))
    return jnp.minimum(count, len(ascending))


def error_on_lattice(masses: Float[Array, "n columns"], total: Array, ties: Ties) -> Array:
    """The error when the margin is 2(J₁ + … + Jₙ) − total, and P(Jᵢ = j) = masses[i, j].

    The law of the partial sum is kept in rows as long as one expert's table, so that adding an
    expert is one matrix product. Sums past the middle can only win, and are dropped.
    """
    n, width = masses.shape
    rows = n * (width - 1) // 2 // width + 1

    def add_expert(law: Array, mass: Array) -> tuple[Array, None]:
        # Rows written at length 2·width + 1 and read at 2·width each slide one place right.
        repeated = jnp.tile(jnp.pad(mass, (0, width + 1)), width)
        shifts = repeated[: 2 * width * width].reshape(width, 2 * width)
        spread = jnp.matmul(law, shifts, precision="highest")
        return spread[:, :width] + jnp.pad(spread[:-1, width:], ((1, 0), (0, 0))), None

    sums = jnp.arange(rows * width).reshape(rows, width)
    law = lax.scan(jax.checkpoint(add_expert), (sums == 0).astype(masses.dtype), masses)[0]
    margin = (2 * sums - total).astype(masses.dtype)
    error: Array = (law * loss(margin, jnp.zeros_like(margin), ties)).sum()
    return error
