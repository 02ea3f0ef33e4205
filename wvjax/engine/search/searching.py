"""Maximise a function over domains: scan, climb from many starts, and judge the best in balls."""

import dataclasses
import math
import numbers
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax import Array

from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Domain, Real
from wvjax.engine.claims.points import case_at
from wvjax.engine.claims.statements import real_array
from wvjax.engine.jaxprs.compiling import failures_as_bad_input
from wvjax.engine.search.hunt import Hunt
from wvjax.engine.search.maximum import Maximum as Maximum
from wvjax.numerics.arguments import check_whole
from wvjax.progress import progress_bar

# The most proofs of an upper bound that are tried, each for a higher peak than the last.
_PROOFS = 4


def search(
    function: Callable[..., Any],
    domains: Mapping[str, Domain],
    *,
    smooth: Callable[..., Any] | None = None,
    starts: int = 128,
    steps: int = 1200,
    points: int = 2**16,
    seed: int = 0,
    tol: float | None = None,
    seconds: float | None = 60,
    progress: bool = True,
) -> Maximum:
    """Look for the largest value of a pure `jax.numpy` function that returns one number.

    Args:
        function: Takes the variables by keyword. A point where it is NaN or −∞ is not allowed.
        domains: A domain for each variable. Reals are climbed, and integers moved in strides.
        smooth: A stand-in that also takes a `temperature`, which falls from 2e-2 to 2e-8. It
            steers the climb across jumps.
        starts, steps: How many climbs, and how many Adam steps in each, for each shape.
        points: How many points are scanned for starts. Many lie on dyadic grids, where ties are.
        seed: The same seed repeats a run exactly on one machine.
        tol: Also try to prove that the function is nowhere more than this above the value found.
            The maximum then lies between the result's `value` and its `upper`.
        seconds: The limit on that proof, or None for no limit.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A `Maximum`: the best value found, its point, and whether ball arithmetic confirmed it.

    >>> from wvjax import Real
    >>> search(lambda x: x * (1 - x), {"x": Real(0, 1)}, steps=10, points=64).value
    0.25
    """
    _check(domains, starts=(starts, 1), steps=(steps, 1), points=(points, 1), seed=(seed, 0))
    for name, limit in (("tol", tol), ("seconds", seconds)):
        is_number = isinstance(limit, numbers.Real) and not isinstance(limit, bool)
        if limit is not None and not (is_number and 0 < limit < math.inf):
            raise ValueError(f"{name} must be a finite number above 0, or None, not {limit!r}")
    # A claim already knows how to check and trace a function of domains.
    objective = _as_claim(function, domains)
    stand_in = None if smooth is None else _as_claim(smooth, domains, "temperature")
    cases = split_into_cases(domains)
    with jax.enable_x64(True), failures_as_bad_input(objective.name):
        hunts, found = [], []
        with progress_bar("Climbing", len(cases) * steps, show=progress) as advance:
            for number, case in enumerate(cases):
                hunts.append(hunt := Hunt(objective, case))
                first = hunt.starts(starts, points, [int(seed), number])
                found.append(hunt.best(hunt.climb(first, stand_in, steps, advance)))
        if not any(found):
            raise ValueError("the function is NaN or −∞ at every point tried; raise points")
        best = max(filter(None, found), key=lambda maximum: maximum.value)
        if tol is None:
            return best

        def best_near(point: Mapping[str, Any]) -> Maximum | None:
            return hunts[case_at(cases, point)].best_near(point)

        return _bracketed(objective, best, best_near, float(tol), seconds, progress)


def _bracketed(
    objective: Claim,
    best: Maximum,
    best_near: Callable[[Mapping[str, Any]], Maximum | None],
    tol: float,
    seconds: float | None,
    progress: bool,
) -> Maximum:
    """Prove an upper bound. A proof that stops at a higher peak starts again from its summit."""
    from wvjax.engine.certify.maxima import bound_maximum  # Intervals are slow to import.

    deadline, upper = time.monotonic() + (seconds or math.inf), math.inf
    for attempt in range(1, _PROOFS + 1):
        if not math.isfinite(best.value):
            return dataclasses.replace(best, reason="the value found is not finite")
        bound = bound_maximum(objective, best.value, tol, seconds=seconds, progress=progress)
        upper = min(upper, bound.upper)
        if not (bound.reason and bound.point) or attempt == _PROOFS:
            break
        higher = best_near(bound.point)
        if higher is None or not higher.confirmed or higher.value <= best.value:
            break
        is_new_peak, best = higher.value > best.value + tol / 2, higher
        seconds = None if seconds is None else deadline - time.monotonic()
        if not is_new_peak or (seconds is not None and seconds <= 0):
            break
    reason = "" if upper <= best.value + tol else bound.reason
    # A proof that the maximum is below an unconfirmed value brackets nothing.
    reason = reason or ("" if best.confirmed else "the value found is not confirmed")
    return dataclasses.replace(best, upper=upper + 0.0, reason=reason)  # No −0.0.


def _check(domains: Any, **counts: tuple[Any, int]) -> None:
    if not (isinstance(domains, Mapping) and all(isinstance(d, Domain) for d in domains.values())):
        raise ValueError("domains must map each variable to its domain, as {'x': Real(0, 1)} does")
    for name, (count, least) in counts.items():
        check_whole(name, count, least, booleans=True)


def _as_claim(function: Callable[..., Any], domains: Mapping[str, Domain], *more: str) -> Claim:
    name = "smooth" if more else getattr(function, "__name__", "the function")
    if not callable(function):
        raise ValueError(f"{name} must be a function, not {function!r}")
    domains = {**domains, **dict.fromkeys(more, Real(0, 1))}
    Claim(function, name, domains)

    def sides(**arguments: Any) -> tuple[Array, float]:
        value = real_array(function(**arguments))
        if value.size != 1:
            raise ValueError(f"it must return one number, not an array of shape {value.shape}")
        return value.reshape(()).astype(float), 0.0

    return Claim(sides, name, domains)
