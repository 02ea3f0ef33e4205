"""Maximise a function over domains: scan, climb from many starts, and judge the best in balls."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.engine import climbing
from wvjax.engine.claims.cases import Case, split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Domain, Real
from wvjax.engine.claims.sampling import rounded, sample
from wvjax.engine.claims.statements import real_array
from wvjax.engine.jaxprs.compiling import failures_as_bad_input, over_rows
from wvjax.engine.verdicts import describe
from wvjax.numerics.arguments import check_whole
from wvjax.progress import progress_bar

_BLOCK = 1024
_STRETCH = 100  # Steps between two looks at the progress bar, and at Ctrl-C.
_DIFFERENCE = 2.0**-24


@dataclass(frozen=True, repr=False, eq=False)
class Maximum:
    """The best point that a search found. Larger values may exist elsewhere.

    Attributes:
        value: The function's own value at `point`, with exact ties, and never the stand-in's.
        confirmed: Whether ball arithmetic gave `value`. Where it cannot, floats do.
        path: For each variable that is not an `Each`, its values from the start to `point`.
        values: The function along the path, in floats. The last is `value`.
    """

    value: float
    point: dict[str, Any]
    confirmed: bool
    path: dict[str, np.ndarray]
    values: np.ndarray

    def __repr__(self) -> str:
        doubt = "" if self.confirmed else " (in floats; ball arithmetic could not confirm it)"
        return f"{self.value!r}{doubt}\n  at {describe(self.point, exactly=True)}"


class _Paths(NamedTuple):
    rows: np.ndarray  # start, step, column
    values: np.ndarray  # start, step


def search(
    function: Callable[..., Any],
    domains: Mapping[str, Domain],
    *,
    smooth: Callable[..., Any] | None = None,
    starts: int = 128,
    steps: int = 1200,
    points: int = 2**16,
    seed: int = 0,
    progress: bool = True,
) -> Maximum:
    """Look for the largest value of a pure `jax.numpy` function that returns one number.

    Args:
        function: Takes the variables by keyword. A point where it is NaN or −∞ is not allowed.
        domains: A domain for each variable. Integers are scanned, and reals are also climbed.
        smooth: A stand-in that also takes a `temperature`, which falls from 2e-2 to 2e-8. It
            steers the climb across jumps.
        starts, steps: How many climbs, and how many Adam steps in each, for each shape.
        points: How many points are scanned for starts. Many lie on dyadic grids, where ties are.
        seed: The same seed repeats a run exactly on one machine.
        progress: Whether to show a progress bar in a terminal or a notebook.

    >>> from wvjax import Real
    >>> search(lambda x: x * (1 - x), {"x": Real(0, 1)}, steps=10, points=64).value
    0.25
    """
    _check(domains, starts=(starts, 1), steps=(steps, 1), points=(points, 1), seed=(seed, 0))
    # A claim already knows how to check and trace a function of domains.
    objective = _as_claim(function, domains)
    stand_in = None if smooth is None else _as_claim(smooth, domains, "temperature")
    cases, found = split_into_cases(domains), []
    with (
        jax.enable_x64(True),
        failures_as_bad_input(objective.name),
        progress_bar("Climbing", len(cases) * steps, show=progress) as advance,
    ):
        for number, case in enumerate(cases):
            hunt = _Hunt(objective, case)
            first = hunt.starts(starts, points, [int(seed), number])
            found.append(hunt.best(hunt.climb(first, stand_in, steps, advance)))
    if not any(found):
        raise ValueError("the function is NaN or −∞ at every point tried; raise points")
    return max(filter(None, found), key=lambda maximum: maximum.value)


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


def _without_overflow(objective: Claim, case: Case) -> Case:
    # Ball arithmetic is slow to import.
    from wvjax.engine.balls.interpreter import OVERFLOW
    from wvjax.engine.balls.judge import Judge

    judge = Judge.without_overflow(objective, case)
    # Floats would rank the points by values that have wrapped round.
    if (row := judge.overflowing_row) is not None:
        place = describe(judge.case.point(row))
        raise ValueError(f"{objective.name} cannot be searched: at {place} {OVERFLOW}")
    return judge.case


class _Hunt:
    """The search within one case."""

    def __init__(self, objective: Claim, case: Case) -> None:
        if not case.real_columns.all():
            case = _without_overflow(objective, case)
        self._objective, self._case = objective, case
        self._trace = trace = objective.trace(case)
        self._on_rows = over_rows(lambda row: trace(row)[""].lhs[0], trace.jaxpr.jaxpr)
        self._on_block = jax.jit(self._on_rows)

    def values(self, rows: np.ndarray) -> np.ndarray:
        padded = np.resize(rows, (-(-len(rows) // _BLOCK), _BLOCK, rows.shape[1]))
        values = np.concatenate([self._on_block(block) for block in padded])[: len(rows)]
        return np.where(np.isnan(values), -np.inf, values)

    def starts(self, count: int, points: int, seed: list[int]) -> np.ndarray:
        """The best points with few bits, the best of the rest, and some taken as they come."""
        if self._case.dimension == 0:
            return np.zeros((1, 0))
        rng, share = np.random.default_rng(seed), max(1, count // 4)
        kept = np.zeros((0, self._case.dimension))
        for block in sample(self._case, max(2 * count, points // 2), seed):
            rows = np.concatenate([kept, block, self._thinned(block, rng)])
            values = self.values(rows)
            # Floats take near-ties for ties, and so flatter many points, but none with few bits.
            order, short = np.argsort(-values, kind="stable"), _has_few_bits(rows)
            best = np.concatenate([order[short[order]][:share], order[~short[order]][:share]])
            kept, spare = rows[best], rows[values > -np.inf]
        return np.concatenate([kept, rng.permutation(spare)])[: max(count, len(kept))]

    def _thinned(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows with some entries sent to one end: maxima in many variables often use few."""
        moved = rng.random(rows.shape) < rng.random((len(rows), 1))
        return np.where(moved, self._case.ends[rng.integers(2, size=len(rows))], rows)

    def climb(
        self, starts: np.ndarray, stand_in: Claim | None, steps: int, advance: Callable[[int], None]
    ) -> _Paths:
        case, schedule = self._case, climbing.Schedule(steps)
        rows, values = [starts[None]], [self.values(starts)[None]]
        if not (case.real_columns.any() and len(starts)):
            advance(steps)
            return _Paths(rows[0].swapaxes(0, 1), values[0].T)

        followed = self._trace
        if stand_in is not None:
            followed = stand_in.trace(case.with_variable("temperature", Real(0, 1)))

        def guide(unit: Array, temperature: Array) -> Any:
            row = case.from_unit(unit, jnp)
            return followed(row if stand_in is None else jnp.append(row, temperature))[""].lhs[0]

        def step(climb: climbing.Climb, count: Array) -> tuple[climbing.Climb, tuple[Array, Array]]:
            slope = functools.partial(_slope(guide), temperature=schedule.temperature(count))
            slopes = over_rows(slope, followed.jaxpr.jaxpr)(climb.points)
            here = case.from_unit(climb.points, jnp)
            true, movable = self._on_rows(here), jnp.asarray(case.real_columns)
            size = schedule.step_size(count)
            return climbing.advance(climb, true, slopes, movable, size), (here, true)

        stretch = jax.jit(lambda climb, counts: lax.scan(step, climb, counts))
        climb, length = climbing.begin(jnp.asarray(case.to_unit(starts))), min(steps, _STRETCH)
        for done in range(0, steps, length):
            climb, trail = stretch(climb, np.arange(done, done + length, dtype=float))
            for history, news in zip((rows, values), trail, strict=True):
                history.append(np.asarray(news)[: steps - done])
            advance(min(length, steps - done))
        heights = np.concatenate(values).T
        return _Paths(
            np.concatenate(rows).swapaxes(0, 1), np.where(np.isnan(heights), -np.inf, heights)
        )

    def best(self, paths: _Paths) -> Maximum | None:
        """Judge each climb's start and summit, and the highest summits rounded to few bits."""
        from wvjax.engine.search.exact_values import (
            greatest_exactly,  # Ball arithmetic is slow to import.
        )

        if not (paths.values > -np.inf).any():
            return None
        climbs, summits = np.arange(len(paths.rows)), paths.values.argmax(axis=1)
        places = [(i, 0) for i in climbs] + [(i, summits[i]) for i in climbs]
        rows = [paths.rows[place] for place in places]
        heights = [paths.values[place] for place in places]
        for i in np.argsort(-paths.values.max(axis=1))[: 8 * self._case.real_columns.any()]:
            variants = rounded(self._case, paths.rows[i, summits[i]][None])
            variants = np.where(self._case.real_columns, variants, paths.rows[i, 0])
            places += [(i, summits[i])] * len(variants)
            rows += list(variants)
            heights += list(self.values(variants)) if len(variants) else []
        table = np.array(rows)
        winner, value, confirmed = greatest_exactly(
            self._objective, self._case, table, np.array(heights), _has_few_bits(table)
        )
        start, last = places[winner]
        is_on_path = (rows[winner] == paths.rows[start, last]).all()
        trail = np.concatenate([paths.rows[start, : last + 1 - is_on_path], rows[winner][None]])
        points = [self._case.point(row) for row in trail]
        path = {
            variable.name: np.array([point[variable.name] for point in points])
            for variable in self._case.variables
        }
        values = np.append(paths.values[start, : len(trail) - 1], value)
        return Maximum(value, points[-1], confirmed, path, values)


def _has_few_bits(rows: np.ndarray) -> Any:
    return (np.ldexp(np.frexp(rows)[0], 24) % 1 == 0).all(axis=1)


def _slope(function: Callable[[Array, Array], Array]) -> Callable[..., Any]:
    def slope(point: Array, temperature: Array) -> Any:
        # A `while` loop has only a forward derivative, and betainc has none in its parameters.
        for derivative in (jax.grad, jax.jacfwd):
            with contextlib.suppress(ValueError, NotImplementedError):
                return derivative(function)(point, temperature)
        steps, heights = _DIFFERENCE * jnp.eye(len(point)), jax.vmap(function, (0, None))
        ahead, behind = (heights(point[None] + way * steps, temperature) for way in (1, -1))
        return (ahead - behind) / (2 * _DIFFERENCE)

    return slope
