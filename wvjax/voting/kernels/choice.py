"""Which kernel does the work: the quickest to compile if it is little, or else the quickest to run.

Every function here takes one flat batch. The choice is made as the program is lowered, when the
device is known, and so is the whole batch of any `vmap`.
"""

import functools
from collections.abc import Callable

import jax
import numpy as np
from jax import Array, lax

from wvjax.voting.kernels import leads, merging, plain, quarter_cube, sorted_halves, terms
from wvjax.voting.kernels.batching import Kernel, in_chunks, row_by_row, with_slope
from wvjax.voting.kernels.bitonic import COMMITTEES
from wvjax.voting.ties import Ties, finite_log_odds

# Up to this size an unrolled kernel is both the quickest to run and as quick to compile as any.
_TINY = 6
# Up to these sizes a large batch is quickest from all pairs of half-outcomes: for optimal weights
# with ties split, and for other rules. Twice as many float32 fit a vector, but not the network's.
_MAX_OPTIMAL_CUBE = {"float64": 17, "float32": 19}
_MAX_WEIGHTED_CUBE = {"float64": 15, "float32": 17}
# At these sizes a sorting network beats merging. Past them its tables leave the cache.
_BY_NETWORK = range(16, 27)
# Up to this size a gradient is cheaper from all pairs than from sorted halves.
_MAX_PLAIN_SLOPES = 14
# Up to this size an accelerator visits all pairs. Past it, it sorts the halves.
_MAX_PLAIN = 21

# A plain kernel, the quickest to compile, visits so many outcomes in a fraction of a millisecond.
_LITTLE_OUTCOMES = 2**16
# So many steps of merging take a few milliseconds. A kernel that is tuned, or spread over the
# cores, would have to be called hundreds of times on less to repay its compilation.
_LITTLE_STEPS = 2**18
# The outcomes in a plain kernel's table: what fits in a CPU's cache, and what fills an accelerator.
_CPU_OUTCOMES, _ACCELERATOR_OUTCOMES = 2**18, 2**27
# The half-outcomes that all cores together may hold: 0.8 GB, as one committee of 48 takes.
_SHARED_OUTCOMES = 2**24


@functools.cache
def optimal_error() -> Callable[[Array], Array]:
    """The optimal error with ties split, from p alone. Ties need no finding."""

    def on_cpu(p: Array) -> Array:
        n = p.shape[1]
        if n <= _TINY or (n <= _largest_cube(p, optimal=True) and _is_much_work(p)):
            return quarter_cube.optimal_error(p)
        if len(p) << n <= _LITTLE_OUTCOMES:
            return plain.antipodal_sum(terms.optimal, p, (), ())
        kernel = _in_float64(leads.optimal_error) if _fills_lanes(p) else merging.optimal_error
        return kernel(p)

    def elsewhere(p: Array) -> Array:
        if p.shape[1] > _MAX_PLAIN:
            return _sorted("split")(p, *rule(p))
        return _paired(terms.optimal, _ACCELERATOR_OUTCOMES, p, (), ())

    def rule(p: Array) -> tuple[Array, Array]:
        return finite_log_odds(p)[0], lax.full([len(p)], 0, p.dtype)

    def partitioned(p: Array) -> Array:
        return elsewhere(p) if p.shape[1] > _MAX_PLAIN else quarter_cube.optimal_error(p)

    kernel = Kernel("optimal error", on_cpu, elsewhere, _operations, partitioned=partitioned)
    return with_slope(kernel, lambda p, step: _change(p, step, *rule(p), ties="split"))


@functools.cache
def weighted_error(ties: Ties) -> Callable[[Array, Array, Array], Array]:
    """The error from p, finite weights, and the largest margin that is a tie."""
    term = functools.partial(terms.weighted, ties=ties)

    def on_cpu(p: Array, weights: Array, width: Array) -> Array:
        n = p.shape[1]
        if n <= _TINY or (n <= _largest_cube(p, optimal=False) and _is_much_work(p)):
            return quarter_cube.weighted_error(p, weights, width, ties)
        if len(p) << n <= _LITTLE_OUTCOMES:
            return plain.antipodal_sum(term, p, (weights,), (width,))
        kernel = _in_float64(by_leads) if _fills_lanes(p) else merging.weighted_error(ties)
        return kernel(p, weights, width)

    def by_leads(*arguments: Array) -> Array:
        return merging.weighted_error(ties)(*arguments, leads.weighted_error(*arguments))

    def elsewhere(p: Array, weights: Array, width: Array) -> Array:
        if p.shape[1] > _MAX_PLAIN:
            return _sorted(ties)(p, weights, width)
        return _paired(term, _ACCELERATOR_OUTCOMES, p, (weights,), (width,))

    def partitioned(p: Array, weights: Array, width: Array) -> Array:
        if p.shape[1] > _MAX_PLAIN:
            return elsewhere(p, weights, width)
        return quarter_cube.weighted_error(p, weights, width, ties)

    kernel = Kernel(f"error, ties {ties}", on_cpu, elsewhere, _operations, partitioned=partitioned)
    return with_slope(kernel, functools.partial(_change, ties=ties))


@functools.cache
def excess_error(ties: Ties) -> Callable[[Array, Array, Array, Array, Array], Array]:
    """One rule's error less another's, from p, and the weights and tie width of each in turn."""
    term = functools.partial(terms.excess, ties=ties)

    def on_cpu(p: Array, *rules: Array) -> Array:
        if len(p) << p.shape[1] <= _CPU_OUTCOMES:
            return _paired(term, _CPU_OUTCOMES, p, rules[::2], rules[1::2])
        return quarter_cube.antipodal_sum(term, p, rules[::2], rules[1::2])

    def elsewhere(p: Array, *rules: Array) -> Array:
        return _paired(term, _ACCELERATOR_OUTCOMES, p, rules[::2], rules[1::2])

    def change(p: Array, step: Array, *rules: Array) -> Array:
        return _change(p, step, *rules[:2], ties=ties) - _change(p, step, *rules[2:], ties=ties)

    return with_slope(Kernel(f"excess, ties {ties}", on_cpu, elsewhere, lambda n: 8 << n), change)


def _steps(batch: int, n: int) -> int:
    """The steps of merging and sweeping that a batch takes."""
    return batch * 3 << (n + 1) // 2


def _is_much_work(p: Array) -> bool:
    return _steps(*p.shape) > _LITTLE_STEPS


def _largest_cube(p: Array, *, optimal: bool) -> int:
    return (_MAX_OPTIMAL_CUBE if optimal else _MAX_WEIGHTED_CUBE)[p.dtype.name]


def _operations(n: int) -> int:
    return 4 << n if n <= _TINY else 300 << (n + 1) // 2


def useful_shares(batch: int, p: Array, *, optimal: bool) -> int:
    """The most shares into which it pays to cut a batch, so that each may run on its own core."""
    n = p.shape[-1]
    if n <= _largest_cube(p, optimal=optimal):
        return 1  # XLA spreads these kernels over the cores by itself.
    committees = 4 * COMMITTEES if n in _BY_NETWORK else 1
    shares = batch // max(committees, _LITTLE_STEPS // _steps(1, n) + 1)
    return min(shares, _SHARED_OUTCOMES >> (n + 1) // 2)


def _fills_lanes(p: Array) -> bool:
    """Whether to sort by a network, which takes many committees at once, and needs 64 bits."""
    batch, n = p.shape
    enough = batch >= 4 * COMMITTEES and _is_much_work(p)
    return enough and n in _BY_NETWORK and jax.dtypes.canonicalize_dtype(float) == np.float64


def _in_float64(kernel: Callable[..., Array]) -> Callable[..., Array]:
    return lambda p, *rule: kernel(*(x.astype(float) for x in (p, *rule))).astype(p.dtype)


def _paired(
    term: terms.Term, outcomes: int, p: Array, weights: tuple[Array, ...], widths: tuple[Array, ...]
) -> Array:
    if p.shape[1] <= 3:
        return quarter_cube.antipodal_sum(term, p, weights, widths)
    kernel = functools.partial(plain.antipodal_sum, term)
    return in_chunks(kernel, outcomes >> p.shape[1], p, weights, widths)


def _sorted(ties: Ties) -> Callable[..., Array]:
    return row_by_row(functools.partial(sorted_halves.weighted_error, ties=ties))


def _change(p: Array, step: Array, weights: Array, width: Array, *, ties: Ties) -> Array:
    """How a step in p changes the error of a fixed rule, to first order."""
    if p.shape[1] <= _MAX_PLAIN_SLOPES:
        return lax.reduce_sum(lax.mul(_slopes(ties)(p, weights, width), step), [1])
    change: Array = jax.jvp(lambda p: _sorted(ties)(p, weights, width), (p,), (step,))[1]
    return change


@functools.cache
def _slopes(ties: Ties) -> Callable[..., Array]:
    slopes = functools.partial(plain.slopes, ties=ties)

    def within(outcomes: int) -> Callable[..., Array]:
        return lambda p, *rule: in_chunks(slopes, outcomes >> p.shape[1], p, *rule)

    def change(p: Array, step: Array, *rule: Array) -> Array:
        change: Array = jax.jvp(lambda p: within(_CPU_OUTCOMES)(p, *rule), (p,), (step,))[1]
        return change

    on_cpu, elsewhere = within(_CPU_OUTCOMES), within(_ACCELERATOR_OUTCOMES // 4)
    kernel = Kernel(f"slopes, ties {ties}", on_cpu, elsewhere, lambda n: 16 << n, per_expert=True)
    return with_slope(kernel, change)
