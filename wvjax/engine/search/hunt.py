"""The search within one case: choose starts, climb from them, and pick the candidates to judge."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.engine import climbing
from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.claims.points import row_at
from wvjax.engine.claims.sampling import rounded, sample
from wvjax.engine.jaxprs.compiling import over_rows
from wvjax.engine.search.maximum import Maximum
from wvjax.engine.verdicts import describe

_BLOCK = 1024
_STRETCH = 100  # Steps between two looks at the progress bar, and at Ctrl-C.
_DIFFERENCE = 2.0**-24
_ROUNDED_SUMMITS = 8
_STRIDES = 64  # The most moves that are made with no gradient.
_BITS = 53


class _Paths(NamedTuple):
    rows: np.ndarray  # start, step, column
    values: np.ndarray  # start, step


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


class Hunt:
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
        """The best points with few bits, good ones among the rest, and some as they come."""
        if self._case.dimension == 0:
            return np.zeros((1, 0))
        rng, share = np.random.default_rng(seed), max(1, count // 4)
        kept = np.zeros((0, self._case.dimension))
        for block in sample(self._case, max(2 * count, points // 2), seed):
            rows = np.concatenate([kept, block, self._thinned(block, rng)])
            values = self.values(rows)
            # Floats take near-ties for ties, and so flatter many points, but none with few bits.
            order, short = np.argsort(-values, kind="stable"), _has_few_bits(rows)
            few_bits, others = order[short[order]][:share], order[~short[order]]
            kept, spare = rows[np.append(few_bits, others[:share])], rows[values > -np.inf]
        # Where cancellation rules, any number of points are high by rounding alone. Ranks that grow
        # geometrically get past them.
        ranks = np.geomspace(1, len(others) + 1, share, endpoint=False).astype(int) - 1
        ranks = np.maximum(ranks, np.arange(share))
        good = rows[np.append(few_bits, others[ranks[ranks < len(others)]])]
        starts = np.concatenate([good, rng.permutation(spare)])[: max(count, len(good))]
        if not self._case.real_columns.all() and len(starts):
            # No gradient will move a whole variable.
            starts[-1] = self._strode(rows[order[0]], np.flatnonzero(~self._case.real_columns))
        return starts

    def best_near(self, point: Mapping[str, Any]) -> Maximum | None:
        """The top of the peak at this point, which may be narrower than a climb's first step."""
        if not self._case.dimension:
            return None
        start = self._case.inside(row_at(self._case, point))
        rows = np.stack([start, self._strode(start, np.arange(len(start)))])
        return self.best(_Paths(rows[None], self.values(rows)[None]))

    def _strode(self, row: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The row moved uphill with no gradient: one of these columns at a time, by powers of 2."""
        count = min(2 * _BITS * len(columns), _BLOCK)
        power, place, way = np.unravel_index(np.arange(count), (_BITS, len(columns), 2))
        column, (lo, hi) = columns[place], self._case.ends
        span = np.minimum(hi - lo, np.maximum(np.abs(row), 1))[column]
        lengths = np.where(self._case.real_columns[column], span / 2.0**power, 2.0**power)
        strides = np.zeros((count, len(row)))
        strides[np.arange(count), column] = np.where(way, -lengths, lengths)
        (value,) = self.values(row[None])
        for _ in range(_STRIDES):
            rows = self._case.inside(row + strides)
            values = self.values(rows)
            if values.max() <= value:
                break
            row, value = rows[values.argmax()], values.max()
        return row

    def _thinned(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows with some entries sent to one end: maxima in many variables often use few."""
        moved = rng.random(rows.shape) < rng.random((len(rows), 1))
        ends = self._case.ends
        for variable in self._case.variables:
            # Little is found at infinity, so 0 or the other end stands in for it.
            is_endless = np.isinf([[float(variable.element.lo)], [float(variable.element.hi)]])
            own = ends[:, variable.columns]
            own[:] = np.where(is_endless, np.clip(0, *own), own)
        thinned = np.where(moved, ends[rng.integers(2, size=len(rows))], rows)
        return np.asarray(self._case.inside(thinned))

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
        """Judge each climb's start, summit and end, and the highest summits rounded to few bits."""
        # Ball arithmetic is slow to import.
        from wvjax.engine.search.exact_values import greatest_exactly

        if not (paths.values > -np.inf).any():
            return None
        climbs, summits = np.arange(len(paths.rows)), paths.values.argmax(axis=1)
        # A climb's summit may be rounding noise that it passed on its way.
        end = paths.rows.shape[1] - 1
        places = [(i, step) for i in climbs for step in (0, summits[i], end)]
        rows = [paths.rows[place] for place in places]
        heights = [paths.values[place] for place in places]
        highest = np.argsort(-paths.values.max(axis=1))[:_ROUNDED_SUMMITS]
        for i in highest if self._case.real_columns.any() else ():
            variants = rounded(self._case, paths.rows[i, summits[i]][None])
            variants = np.where(self._case.real_columns, variants, paths.rows[i, 0])
            places += [(i, summits[i])] * len(variants)
            rows += list(variants)
            heights += list(self.values(variants)) if len(variants) else []
        table = np.array(rows)
        origin, row, value, confirmed = greatest_exactly(
            self._objective, self._case, table, np.array(heights), _has_few_bits(table)
        )
        start, last = places[origin]
        is_on_path = (row == paths.rows[start, last]).all()
        trail = np.concatenate([paths.rows[start, : last + 1 - is_on_path], row[None]])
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
