"""Push the worst points of a scan toward a violation.

Slopes are central differences from the scan's own executable, over a width that shrinks with the
step. Compiling a claim's gradient would take ten times as long as the whole attack, and differences
also see across small jumps and through operations that have no derivative.
"""

import dataclasses

import jax
import numpy as np

from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.claims.statements import Score
from wvjax.engine.climbing import Schedule, advance, begin
from wvjax.engine.verify.scan import Scorer

_SCHEDULE = Schedule(120, step_sizes=(4e-2, 1e-6), temperatures=(2e-2, 1e-6))
_CLIMBS = 32
# With more coordinates than this, slopes are taken along so many random directions.
_DIRECTIONS = 15

_begin, _advance = jax.jit(begin), jax.jit(advance)


def attack(
    claim: Claim, case: Case, scorer: Scorer, starts: np.ndarray, seed: list[int]
) -> np.ndarray:
    """The worst row reached from each start, the most promising first. Whole variables stay put."""
    rng = np.random.default_rng(seed)
    movable = case.real_columns
    probes = 2 * min(_DIRECTIONS, int(movable.sum())) + 1
    climbs = _CLIMBS if scorer.chunk >= _CLIMBS * probes else max(2, scorer.chunk // probes)
    # The relative excess is flat where the sides differ in sign, and the difference is largest
    # where both sides vanish. Each start is climbed once by each.
    relative = np.arange(climbs) % 2 == 0
    guide = _stand_in(claim, case, climbs * probes * _SCHEDULE.steps) if claim.smooth else None

    def heights(scores: Score) -> np.ndarray:
        excess, difference = (x.reshape(-1, climbs) for x in (scores.excess, scores.difference))
        return np.asarray(np.where(relative, excess, difference))

    climb = _begin(case.to_unit(np.resize(starts.repeat(2, axis=0), (climbs, case.dimension))))
    for step in range(_SCHEDULE.steps):
        size, temperature = _SCHEDULE.step_size(step), _SCHEDULE.temperature(step)
        directions = _directions(movable, rng)
        offsets = size / 8 * np.concatenate([0 * directions[:1], directions, -directions])
        probed = (np.asarray(climb.points) + offsets[:, None]).reshape(-1, len(movable))
        rows = case.from_unit(np.where(movable, probed.clip(0, 1), probed))
        followed = true = heights(scorer(rows[:climbs] if guide else rows))
        if guide:
            followed = heights(guide(np.column_stack([rows, np.full(len(rows), temperature)])))
        climb = _advance(climb, true[0], _rises(followed).T @ directions / size, movable, size)
    return np.asarray(case.from_unit(np.asarray(climb.best)))


def _directions(movable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if movable.sum() <= _DIRECTIONS:
        return np.asarray(np.arange(len(movable)) == np.flatnonzero(movable)[:, None], float)
    return np.asarray(rng.choice([-1.0, 1.0], (_DIRECTIONS, len(movable))) * movable)


def _rises(heights: np.ndarray) -> np.ndarray:
    """The rise along each direction. A probe that is outside the hypotheses counts as level."""
    centre = np.where(np.isfinite(heights[0]), heights[0], 0)
    ahead, behind = np.split(np.where(np.isfinite(heights[1:]), heights[1:], centre) / 2, 2)
    return np.asarray(ahead - behind).clip(-1e100, 1e100)


def _stand_in(claim: Claim, case: Case, count: int) -> Scorer:
    """Scores the smooth stand-in, on rows that end with a temperature."""
    assert claim.smooth is not None
    temperature = Real(*sorted(_SCHEDULE.temperatures))
    smooth = dataclasses.replace(
        claim,
        name=f"{claim.name}'s smooth stand-in",
        function=claim.smooth,
        domains={**claim.domains, "temperature": temperature},
        smooth=None,
    )
    extended = case.with_variable("temperature", temperature)
    return Scorer(smooth.trace(extended), extended.dimension, count)
