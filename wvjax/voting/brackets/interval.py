"""A two-sided bracket on the log error of a committee of any size, and the choice of its route."""

import functools
import itertools
import math
import numbers
import typing
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Competences, enclosed, exact, logit, quantity, safe_log, trusted, where
from wvjax.numerics.arguments import checked_arrays, is_traced
from wvjax.voting.brackets import fourier, kinds
from wvjax.voting.brackets.kinds import Floats
from wvjax.voting.conventions import ALL_OUTCOMES, FOURIER, MAX_BRACKETED, MAX_EXPERTS
from wvjax.voting.errors import log_error_bounds
from wvjax.voting.kernels.batching import per_committee
from wvjax.voting.ties import (
    TIE_COST,
    Ties,
    TieTolerance,
    Weights,
    default_tolerance,
    finite_part,
    tie_width,
)

_EFFORTS = (2.0**-10, 2.0**10)
# More small committees than this repay the compilation of the exact kernels.
_ONE_BY_ONE = 256
# The most experts on whose votes the bracket is conditioned.
_HEAVY = 4
_RANGES = {
    name: typing.get_args(hint)[1]
    for name, hint in {"p": Competences, "weights": Weights, "tie_tolerance": TieTolerance}.items()
}


class Interval(NamedTuple):
    """Bounds on a value, which unpack as a pair.

    Attributes:
        lower: The true value is at least this. It is −∞ if nothing better can be proved.
        upper: The true value is at most this.

    >>> interval = log_error_interval([0.75] * 3)
    >>> bool(interval.lower <= math.log(5 / 32) <= interval.upper)
    True
    """

    lower: Float[Array, "*batch"]
    upper: Float[Array, "*batch"]


def log_error_interval(
    p: Any,
    weights: Any = None,
    *,
    ties: Ties = "split",
    tie_tolerance: Any = None,
    effort: float = 1,
) -> Interval:
    """Bounds below and above `log_error`, rounding included, for up to two million experts.

    Below 48 experts they are the exact value, widened by rounding. So they are for concrete input
    whose weights take few values, or are small multiples of one unit. Under `jit`, `vmap` or `grad`
    such weights cannot be recognised, and their bracket is true but wide.

    Args:
        p, weights, ties, tie_tolerance: As for `error`.
        effort: Four times the effort takes up to four times as long. It narrows the bracket of
            generic weights fourfold, and that of optimal weights with ties split sixteenfold.

    Returns:
        The named pair (lower, upper), each with an entry for each committee. The lower end is −∞
        if nothing better can be proved.

    >>> lower, upper = log_error_interval([0.6] * 500 + [0.9] * 501)
    >>> round(float(lower), 6), round(float(upper), 6)
    (-270.269515, -270.269515)
    """
    return routed(p, weights, ties=ties, tie_tolerance=tie_tolerance, effort=effort)[0]


def routed(
    p: Any, weights: Any, *, ties: Ties, tie_tolerance: Any = None, effort: float = 1
) -> tuple[Interval, set[str]]:
    """`log_error_interval`, and the names of the routes that its committees took."""
    if not (isinstance(ties, str) and ties in TIE_COST):
        raise ValueError(f"ties must be 'split' or 'error', not {ties!r}")
    if not (isinstance(effort, numbers.Real) and _EFFORTS[0] <= float(effort) <= _EFFORTS[1]):
        raise ValueError(f"effort must be a number from 1/1024 to 1024, not {effort!r}")
    optional = {"weights": weights, "tie_tolerance": tie_tolerance}
    given = {"p": p} | {name: value for name, value in optional.items() if value is not None}
    arrays = checked_arrays(given, _RANGES)
    n = arrays["p"].shape[-1]
    if n > MAX_BRACKETED:
        raise ValueError(
            f"p has {n:,} experts, but a bracket takes at most {MAX_BRACKETED:,}; "
            "for identical experts use log_majority_error(p, n)"
        )
    compiled = functools.partial(_compiled, ties=ties, effort=float(effort))
    batch = np.broadcast_shapes(
        *(x.shape if name == "tie_tolerance" else x.shape[:-1] for name, x in arrays.items())
    )
    many = math.prod(batch) > _ONE_BY_ONE and n < MAX_EXPERTS
    if exact.value or many or 0 in batch or any(map(is_traced, given.values())):
        return compiled(**arrays), {_compiled_route(n)}

    spread = {
        name: np.broadcast_to(x, batch if name == "tie_tolerance" else (*batch, n))
        for name, x in arrays.items()
    }
    rows = ({name: x[index] for name, x in spread.items()} for index in np.ndindex(batch))
    # The values are known even if an outer function is being traced.
    with jax.core.eval_context():
        lower, upper, routes = zip(*(_concrete(compiled, ties, **row) for row in rows), strict=True)
        dtype = arrays["p"].dtype
        ends = _outward(lower, dtype, -np.inf), np.minimum(_outward(upper, dtype, np.inf), 0)
        return Interval(*(jax.device_put(end.reshape(batch)) for end in ends)), set(routes)


def _compiled_route(n: int) -> str:
    return ALL_OUTCOMES if n < MAX_EXPERTS else FOURIER


def _outward(ends: Any, dtype: Any, direction: float) -> Any:
    precise = np.array(ends, float)
    rounded = precise.astype(dtype)
    return np.where(rounded == precise, rounded, np.nextafter(rounded, dtype.type(direction)))


def _concrete(
    compiled: Any, ties: Ties, p: Any, weights: Any = None, tie_tolerance: Any = None
) -> tuple[float, float, str]:
    """One committee, by an exact route if its weights allow one."""
    tolerance = default_tolerance(p.dtype) if tie_tolerance is None else float(tie_tolerance)
    found = _by_kinds(p.astype(float), weights, tolerance, ties)
    if found is not None:
        return found
    heavy = [] if weights is None or len(p) < MAX_EXPERTS else _heavy(weights)
    if not heavy:
        lower, upper = compiled(p, weights, tie_tolerance)
        return float(lower), float(upper), _compiled_route(len(p))
    # A few experts who outweigh the rest would hide them from the bracket, so fix their votes.
    votes = np.array(list(itertools.product([1, 0], repeat=len(heavy))))
    fixed = np.tile(p, (len(votes), 1))
    fixed[:, heavy] = votes
    chances = p[heavy].astype(float)
    with np.errstate(divide="ignore"):
        log_chances = np.log(np.where(votes, chances, 1 - chances)).sum(axis=1)
    ends = np.array(compiled(fixed, weights, tie_tolerance), float)
    lower, upper = np.logaddexp.reduce(ends + log_chances, axis=1)
    return lower * (1 + 1e-13) - 1e-13, upper * (1 - 1e-13) + 1e-13, FOURIER


def _by_kinds(p: Floats, weights: Any, tolerance: float, ties: Ties) -> kinds.Exact | None:
    if weights is None and ((p == 0) | (p == 1)).any():
        return kinds.Exact(-math.inf, -math.inf, "a certain expert")
    if weights is None:
        weaker = np.minimum(p, 1 - p)
        log_odds = np.sign(2 * p - 1) * np.log1p(np.abs(2 * p - 1) / np.maximum(weaker, 1e-308))
        size = np.abs(log_odds).sum()
        # Splitting a near-tie of the optimal rule costs no more than a factor exp(width).
        width = (tolerance if ties == "error" else 1e-13) * size
        found = kinds.log_error(p, log_odds, width, 1e-15 * size, ties)
        if found is None or ties == "error":
            return found
        return found._replace(lower=found.lower - 2 * width)
    weights = weights.astype(float)
    if np.isinf(weights).any():
        return None
    scaled = np.ldexp(weights, -np.frexp(np.abs(weights).max())[1])
    if ((scaled == 0) & (weights != 0)).any():
        return None  # Such a weight could still break an exact tie.
    return kinds.log_error(p, scaled, tolerance * np.abs(scaled).sum(), 0.0, ties)


def _heavy(weights: Any) -> list[int]:
    """The heaviest few experts, if each has more than twice the spread of all those after."""
    sizes = np.abs(weights.astype(float))
    if np.isinf(sizes).any():
        return []
    order = np.argsort(-sizes)
    squares = (sizes[order] / sizes.max()) ** 2
    counts = [k for k in range(1, _HEAVY + 1) if squares[k - 1] > 4 * squares[k:].sum()]
    heavy: list[int] = order[: max(counts, default=0)].tolist()
    return heavy


@quantity
def _compiled(
    p: Competences,
    weights: Weights = None,
    tie_tolerance: TieTolerance = None,
    *,
    ties: Ties,
    effort: float,
) -> Interval:
    if exact.value and tie_tolerance is None:
        tie_tolerance = jnp.zeros((), p.dtype)

    def bounds(p: Array, weights: Array | None, tolerance: Array | None) -> tuple[Array, Array]:
        if p.shape[-1] < MAX_EXPERTS:
            return log_error_bounds(p, weights, tolerance, ties=ties)
        bracket = functools.partial(_bracket, ties=ties, effort=effort)
        one = jax.checkpoint(lambda row: jnp.stack(bracket(*row)))
        ends = per_committee(lambda *rows: lax.map(one, rows), p, weights, tolerance, result=(2,))
        return ends[..., 0], ends[..., 1]

    arguments: list[Any] = [p, weights, tie_tolerance]
    lower, upper = trusted(bounds, *arguments)
    return Interval(enclosed(lower, lower, upper), enclosed(upper, lower, upper))


def _bracket(
    p: Array, weights: Array | None, tolerance: Array | None, ties: Ties, effort: float
) -> tuple[Array, Array]:
    rule = logit(lax.stop_gradient(p)) if weights is None else weights
    finite = finite_part(rule)
    width = tie_width(finite, tolerance)
    if weights is None:
        uncertain = where(jnp.isinf(rule), 0.5, p)
        lower, upper = fourier.optimal(uncertain, width if ties == "error" else None, effort)
    else:
        lower, upper = fourier.weighted(p, finite, width, effort)

    # Infinite weights overrule the rest, and so does one weight greater than all the others.
    eps = float(np.finfo(p.dtype).eps)
    sizes = jnp.abs(finite)
    outvotes = 2 * sizes > (sizes.sum() + width) * (1 + (len(p) + 8) * eps)
    overrules = where(jnp.isinf(rule).any(), jnp.isinf(rule), outvotes)
    misleads = where(overrules, where(jnp.signbit(rule), p, 1 - p), 0)
    never_right = misleads == 1
    log_chance = safe_log(-jnp.expm1(jnp.log1p(-where(never_right, 0, misleads)).sum()))
    log_chance = where(never_right.any(), 0, log_chance)
    slack = eps * (256 + len(p))
    return (
        where(overrules.any(), log_chance * (1 + 4 * eps) - slack, lower),
        jnp.minimum(where(overrules.any(), log_chance * (1 - 4 * eps) + slack, upper), 0),
    )
