"""Bounds on the error of a weighted vote that hold with probability 1 − δ."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from wvjax.numerics import where
from wvjax.numerics.arguments import check_whole, checked_arrays, is_traced
from wvjax.numerics.elementary import nan_unless
from wvjax.pacbayes.formulas import (
    METHODS,
    SHARED_EXAMPLES_NEEDED,
    Method,
    Terms,
    prepare,
    unclipped,
)
from wvjax.pacbayes.held_out import Statistics
from wvjax.pacbayes.inequalities import DELTA
from wvjax.pacbayes.weights import WEIGHT, check_weights, on_simplex


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """With probability 1 − `delta`, the vote with weights `rho` errs at most `bound` of the time.

    Attributes:
        method: The method that gave the bound.
        bound: A number in [0, 1].
        rho: The voters' weights.
        delta: The chance that the bound is wrong.
        converged: Whether the search for the weights reached a stationary point, or None if there
            was no search. The bound holds either way.
        contradictory: Whether no distribution fits the statistics' confidence intervals. The bound
            is then 1.

    >>> from wvjax.pacbayes import statistics
    >>> certificate(statistics([[0] * 1000], [1] * 1000), "fo").vacuous
    True
    """

    method: str
    bound: float
    rho: np.ndarray
    delta: float
    converged: bool | None = None
    contradictory: bool = False

    @property
    def vacuous(self) -> bool:
        """Whether the bound is 1, and so says nothing."""
        return self.bound >= 1

    def __repr__(self) -> str:
        if self.contradictory:
            verdict = "vacuous (1): the statistics contradict each other; is the mask independent?"
        elif self.vacuous:
            verdict = "vacuous (1): it needs more held-out examples, or better voters"
        else:
            # Rounded up, so that the printed figure is a bound too.
            shown = np.ceil(self.bound * 1e6) / 1e6
            verdict = f"error ≤ {shown:.6f} with probability 1 − {self.delta:g}"
        search = "; the search did not converge" if self.converged is False else ""
        return f"<Certificate by {self.method} for {len(self.rho)} voters: {verdict}{search}>"


def bound(
    stats: Statistics,
    method: str | Sequence[str],
    rho: Any = None,
    *,
    delta: Any = 0.05,
    prior: Any = None,
    mu_points: int = 20,
) -> Float[Array, "*batch"]:
    """A bound in [0, 1] on the error of the vote with weights `rho`; 1 is vacuous.

    With probability 1 − `delta` over the held-out examples it holds for every `rho` at once, so the
    weights may be chosen by looking at `stats`. Nothing else may be: not the method, nor the prior.

    Args:
        stats: The counts, from `statistics` or `from_sklearn`.
        method: "fo", "tnd", "ctd", "cctnd" or "ccpbb", or a list of them, which then share `delta`.
        rho: The voters' weights, which sum to 1. They are uniform by default.
        delta: The chance that the bound is wrong.
        prior: The weights that were fixed before any example was seen. They are uniform by default.
        mu_points: The size of the grid of μ that "ccpbb" searches, and pays for in `delta`.

    Returns:
        The bound, for each row of `rho`.

    >>> from wvjax.pacbayes import statistics
    >>> round(float(bound(statistics([[1] * 1000], [1] * 1000), "fo")), 6)
    0.014235
    """
    methods = checked_methods(stats, method, mu_points)
    rho, prior, level = checked_settings(stats.voters, rho, prior, delta)
    batch = np.broadcast_shapes(rho.shape[:-1], prior.shape[:-1], level.shape)

    def one(rho: Array, prior: Array, delta: Array) -> Array:
        least: Array = _least(_values(stats, methods, rho, prior, delta, mu_points))
        return least

    if not batch:
        return one(rho, prior, level)
    # An argument without a batch is not mapped, so that the sample is prepared only once.
    flat = (_flattened(x, batch, core) for x, core in ((rho, 1), (prior, 1), (level, 0)))
    arguments, axes = zip(*flat, strict=True)
    return jax.vmap(one, axes)(*arguments).reshape(batch)


def certificate(
    stats: Statistics,
    method: str | Sequence[str],
    rho: Any = None,
    *,
    delta: float = 0.05,
    prior: Any = None,
    mu_points: int = 20,
) -> Certificate:
    """`bound` as a record, which names the method that won and says if the bound is vacuous.

    Args:
        stats: The counts, from `statistics` or `from_sklearn`.
        method: "fo", "tnd", "ctd", "cctnd" or "ccpbb", or a list of them, which then share `delta`.
        rho: The voters' weights, which sum to 1. They are uniform by default.
        delta: The chance that the bound is wrong.
        prior: The weights that were fixed before any example was seen. They are uniform by default.
        mu_points: The size of the grid of μ that "ccpbb" searches, and pays for in `delta`.

    Returns:
        A `Certificate`.

    >>> from wvjax.pacbayes import statistics
    >>> stats = statistics([[1] * 1000], [1] * 1000)
    >>> found = certificate(stats, "fo")
    >>> round(found.bound, 4), found.vacuous
    (0.0142, False)
    """
    methods = checked_methods(stats, method, mu_points)
    rho, prior, level = single_settings(stats.voters, rho, prior, delta)
    values = _values(stats, methods, rho, prior, level, mu_points)
    return as_certificate(methods, np.asarray(values), rho, float(delta))


def as_certificate(
    methods: Sequence[Method], values: np.ndarray, rho: Any, delta: float
) -> Certificate:
    """The record for the least of the methods' unclipped `values`."""
    best = int(values.argmin())
    value = float(values[best])
    reported = value if 0 <= value < 1 else 1.0
    return Certificate(methods[best], reported, np.array(rho), delta, contradictory=value < 0)


def _values(
    stats: Statistics, methods: Sequence[Method], rho: Any, prior: Any, delta: Any, mu_points: int
) -> list[Array]:
    share = delta / len(methods)
    if is_traced(delta):
        share = nan_unless(DELTA.admits(delta), share)
    return [evaluate(prepare(stats, m, share, mu_points), m, rho, prior) for m in methods]


@functools.partial(jax.jit, static_argnames="method")
def evaluate(terms: Terms, method: Method, rho: Array, prior: Array) -> Array:
    """One method's unclipped value, or NaN for weights off the simplex."""
    valid = on_simplex(rho) & on_simplex(prior)
    return nan_unless(valid, unclipped(terms, method, rho / rho.sum(), prior / prior.sum()))


@jax.jit
def _least(values: list[Array]) -> Array:
    least = functools.reduce(jnp.minimum, values)
    return where((least < 0) | (least > 1), 1, least)


def _flattened(array: Array, batch: tuple[int, ...], core: int) -> tuple[Array, int | None]:
    if array.ndim == core:
        return array, None
    tail = array.shape[array.ndim - core :]
    return jnp.broadcast_to(array, batch + tail).reshape(-1, *tail), 0


def checked_methods(stats: Statistics, method: Any, mu_points: Any) -> tuple[Method, ...]:
    """The distinct methods named, once it is clear that the statistics can serve them."""
    if not isinstance(stats, Statistics):
        raise ValueError(
            f"stats must come from statistics() or from_sklearn(), but is a {type(stats).__name__}"
        )
    names = list(method) if isinstance(method, list | tuple) else [method]
    if not names or not all(isinstance(name, str) and name in METHODS for name in names):
        raise ValueError(
            f"method must be one of {', '.join(map(repr, METHODS))}, or a list of them, "
            f"not {method!r:.60}"
        )
    check_whole("mu_points", mu_points)
    if not is_traced(stats.both_wrong):
        overlap = _checked_counts(stats).overlap
        _check_overlap(overlap, max(names, key=SHARED_EXAMPLES_NEEDED.__getitem__))
    return tuple(dict.fromkeys(names))


def _checked_counts(stats: Statistics) -> Statistics:
    """The counts on the host. Some may have been put together by hand."""
    shape, *others = {tuple(getattr(counts, "shape", ())) for counts in vars(stats).values()}
    if not others and len(shape) == 2 and shape[0] == shape[1] > 0:
        on_host: Statistics = jax.tree.map(np.asarray, stats)
        if all(counts.min() >= 0 for counts in vars(on_host).values()):
            return on_host
    raise ValueError(
        "stats must hold three voters × voters arrays of counts, none negative; statistics() "
        "makes them"
    )


def _check_overlap(overlap: np.ndarray, method: str) -> None:
    if overlap.diagonal().min() < 1:
        raise ValueError(
            f"voter {overlap.diagonal().argmin()} has no held-out example; hold some out from it, "
            f"or drop it"
        )
    needed = SHARED_EXAMPLES_NEEDED[method]
    if overlap.min() < needed:
        i, j = np.unravel_index(overlap.argmin(), overlap.shape)
        who = f"voter {i} has" if i == j else f"voters {i} and {j} have"
        found = "only one held-out example" if overlap.min() else "no held-out example"
        raise ValueError(
            f"{who} {found}{'' if i == j else ' in common'}, and {method!r} needs {needed} for "
            f"every pair; hold out more examples, or use 'fo', which needs no pairs"
        )


def checked_settings(voters: int, rho: Any, prior: Any, delta: Any) -> tuple[Any, Any, Any]:
    """`rho`, `prior` and `delta` as arrays of one float type, with None made uniform."""
    weights = {name: x for name, x in {"rho": rho, "prior": prior}.items() if x is not None}
    ranges = {"rho": WEIGHT, "prior": WEIGHT, "delta": DELTA}
    arrays = checked_arrays({**weights, "delta": delta}, ranges)
    for name in weights:
        given = arrays[name] if is_traced(weights[name]) else np.asarray(weights[name], float)
        check_weights(name, given, voters)
    uniform = np.full(voters, 1 / voters, arrays["delta"].dtype)
    return arrays.get("rho", uniform), arrays.get("prior", uniform), arrays["delta"]


def single_settings(voters: int, rho: Any, prior: Any, delta: Any) -> tuple[Any, Any, Any]:
    """`checked_settings` in the widest float type, for a function that makes one record.

    In float32 a bound could round down, δ would not be the one given, and a search would stall.
    """
    arrays = checked_settings(voters, rho, prior, delta)
    if is_traced(arrays) or [array.ndim for array in arrays] != [1, 1, 0]:
        raise ValueError(
            "a certificate takes one concrete rho, prior and delta; for a batch, or under a JAX "
            "transformation, use bound()"
        )
    dtype, uniform = jax.dtypes.canonicalize_dtype(float), np.full(voters, 1 / voters)
    rho, prior = (np.array(uniform if x is None else x, dtype) for x in (rho, prior))
    return rho, prior, np.array(delta, dtype)
