"""Push the worst points of a scan toward a violation.

Adam climbs from each, and `polishing` finishes the highest climbs.

Slopes are central differences from the scan's own executable, over a width that shrinks with the
step. Compiling a claim's gradient would take ten times as long as the whole attack, and differences
also see across small jumps and through operations that have no derivative.
"""

import dataclasses

import numpy as np

from wvjax.engine.claims.cases import Case
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.domains import Real
from wvjax.engine.climbing import Climb, Schedule, advance, begin
from wvjax.engine.verify import polishing
from wvjax.engine.verify.scan import Scorer
from wvjax.engine.verify.scores import Score

_FULL = Schedule(120, step_sizes=(4e-2, 1e-6), temperatures=(2e-2, 1e-6))
# Where polishing follows, Adam has only to find the right hill.
_ROUGH = Schedule(40, step_sizes=(8e-2, 4e-4))
_CLIMBS = 32
_POLISHED = 12
# With more coordinates than this, slopes are taken along so many random directions.
_DIRECTIONS = 15
# Polishing takes a slope along every coordinate.
_MOST_POLISHED_COLUMNS = 64
_USUAL_ROWS = 2**16


def rows_to_attack(claim: Claim, case: Case) -> int:
    """About how many rows an attack on this case will evaluate, if one is sure to come."""
    is_sure = claim.attacks is None and case.real_columns.any()
    return _USUAL_ROWS if is_sure else 0


def attack(
    claim: Claim, case: Case, scorer: Scorer, starts: np.ndarray, seed: list[int]
) -> np.ndarray:
    """The worst rows that were reached from the starts, of which the most promising come first."""
    rng = np.random.default_rng(seed)
    can_polish = case.dimension <= _MOST_POLISHED_COLUMNS
    schedule = _ROUGH if can_polish and not claim.smooth else _FULL
    climb = _climb(claim, case, scorer, starts, schedule, rng)
    if not can_polish:
        return np.asarray(case.from_unit(climb.best))

    def heights(points: np.ndarray) -> np.ndarray:
        return _heights(
            scorer(case.from_unit(points.reshape(-1, case.dimension))), points.shape[-2]
        )

    # The highest pairs of climbs: one by each measure.
    pairs = min(_POLISHED, scorer.chunk // polishing.trials_per_round(case.dimension)) // 2 or 1
    ranks = np.argsort(-climb.best_values.reshape(-1, 2), axis=0, kind="stable")[:pairs]
    highest = climb.best[(2 * ranks + [0, 1]).ravel()]
    polished = polishing.polish(heights, highest, case.real_columns, rng)
    return np.asarray(case.from_unit(np.concatenate([polished, climb.best])))


def _heights(scores: Score, climbs: int) -> np.ndarray:
    """What each climb maximises, with a column for each.

    The relative excess is flat where the sides differ in sign, and the difference is largest where
    both sides vanish. So the even climbs follow the one, and the odd climbs the other.
    """
    excess, difference = (x.reshape(-1, climbs) for x in (scores.excess, scores.difference))
    return np.asarray(np.where(np.arange(climbs) % 2 == 0, excess, difference))


def _climb(
    claim: Claim,
    case: Case,
    scorer: Scorer,
    starts: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Climb:
    """Climb twice from each start with Adam. Whole variables stay put."""
    movable = case.real_columns
    probes = 2 * min(_DIRECTIONS, int(movable.sum())) + 1
    climbs = 2 * max(1, min(_CLIMBS, scorer.chunk // probes) // 2)
    guide = _stand_in(claim, case, climbs * probes * schedule.steps) if claim.smooth else None
    climb = begin(case.to_unit(np.resize(starts.repeat(2, axis=0), (climbs, case.dimension))))
    for step in range(schedule.steps):
        size, temperature = schedule.step_size(step), schedule.temperature(step)
        directions = _directions(movable, rng)
        offsets = size / 8 * np.concatenate([0 * directions[:1], directions, -directions])
        probed = (climb.points + offsets[:, None]).reshape(-1, len(movable))
        rows = case.from_unit(np.where(movable, probed.clip(0, 1), probed))
        followed = true = _heights(scorer(rows[:climbs] if guide else rows), climbs)
        if guide:
            warm = np.column_stack([rows, np.full(len(rows), temperature)])
            followed = _heights(guide(warm), climbs)
        climb = advance(climb, true[0], _rises(followed).T @ directions / size, movable, size)
    return climb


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
    temperature = Real(*sorted(_FULL.temperatures))
    smooth = dataclasses.replace(
        claim,
        name=f"{claim.name}'s smooth stand-in",
        function=claim.smooth,
        domains={**claim.domains, "temperature": temperature},
        smooth=None,
    )
    extended = case.with_variable("temperature", temperature)
    return Scorer(smooth.trace(extended), count)
