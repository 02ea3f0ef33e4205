"""Evaluate a claim on one case in floats, and keep what deserves a closer look."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from wvjax.engine.claims.definition import Trace
from wvjax.engine.claims.statements import Sides
from wvjax.engine.jaxprs.compiling import compile_for, over_rows
from wvjax.engine.jaxprs.flattening import flattened
from wvjax.engine.verify.scores import Score, score

WORST = 64
_LONG_SCAN = 2**18
_CHUNK_OPERATIONS = 2**23
# A few logarithms, unoptimised, take as long as this many operations, though they count as few.
_LEAST_OPERATIONS = 700
# The most entries in any array of a short row. At 96, the options for those cost 7 times as much.
_SHORT_ROW = 16
_CHUNK_NUMBERS = 2**22
_SCORED_NUMBERS = 2**17
_CANDIDATE_NUMBERS = 2**20


class Scorer:
    """Evaluates any number of rows with one executable, in chunks of bounded memory."""

    def __init__(self, trace: Trace, count: int) -> None:
        self.trace = trace
        operations, largest_array = trace.cost
        affordable = min(_CHUNK_NUMBERS // largest_array, _CHUNK_OPERATIONS // operations)
        # A long scan wants few calls; a short one and the attack want little padding.
        self.chunk = max(1, min(4096 if count >= _LONG_SCAN else 1024, count, affordable))
        avals: list[Any] = [*trace.jaxpr.in_avals, *trace.jaxpr.out_avals]
        numbers = self.chunk * sum(aval.size for aval in avals)
        self._scored_together = self.chunk * max(1, _SCORED_NUMBERS // numbers)
        rows = jax.ShapeDtypeStruct((self.chunk, *avals[0].shape), np.float64)
        on_rows = over_rows(flattened(trace.jaxpr), trace.jaxpr.jaxpr)
        work = max(operations, _LEAST_OPERATIONS) * count
        self._executable = compile_for(work, on_rows, rows, short_rows=largest_array <= _SHORT_ROW)

    def __call__(self, rows: np.ndarray) -> Score:
        step = self._scored_together
        pieces = [score(self.sides(rows[i : i + step])) for i in range(0, len(rows), step)]
        return Score(*map(np.concatenate, zip(*pieces, strict=True)))

    def sides(self, rows: np.ndarray) -> dict[str, Sides]:
        """Each part's sides, with a row for each of `rows` and a column for each entry."""
        padded = np.concatenate([rows, rows[:1].repeat(-len(rows) % self.chunk, axis=0)])
        chunks = map(self._executable, np.split(padded, len(padded) // self.chunk))
        leaves = zip(*chunks, strict=True)
        return self.trace.parts([np.concatenate(leaf)[: len(rows)] for leaf in leaves])


@dataclass
class Ranking:
    """The rows with the greatest excess so far, the worst first."""

    rows: np.ndarray
    excess: np.ndarray = field(default_factory=lambda: np.empty(0))
    difference: np.ndarray = field(default_factory=lambda: np.empty(0))

    def offer(self, rows: np.ndarray, scores: Score, eligible: np.ndarray) -> None:
        bar = self.excess[-1] if len(self.excess) == WORST else -np.inf
        chosen = eligible & (scores.excess >= bar) & (scores.excess > -np.inf)
        if bar > -np.inf:
            chosen &= (scores.excess > bar) | (scores.difference > self.difference[-1])
        if not chosen.any():
            return
        excess = np.concatenate([self.excess, scores.excess[chosen]])
        # When one side is 0 every relative excess is ±1, and the difference must tell them apart.
        difference = np.concatenate([self.difference, scores.difference[chosen]])
        order = np.lexsort((-difference, -excess))[:WORST]
        self.rows = np.concatenate([self.rows, rows[chosen]])[order]
        self.excess, self.difference = excess[order], difference[order]


class FloatFindings:
    """What floats say about the rows of one case."""

    def __init__(self, dimension: int, parts: int, rtol: float) -> None:
        self._rtol = rtol
        nothing = np.empty((0, dimension))
        self.worst = Ranking(nothing)
        # Equality at a degenerate point would crowd out every start from which an attack can climb.
        self.worst_with_slack = Ranking(nothing)
        self.scanned = 0
        self.passed = 0
        # For each part, how many scanned rows met its hypothesis, and whether any row at all did.
        self.times_met = np.zeros(parts, int)
        self.met = np.zeros(parts, bool)
        self.nan_count = 0
        self.nan_rows = nothing
        # Scanned rows that fail or are NaN. They count only once balls have cleared them.
        self.candidate_count = 0
        self.candidates = nothing
        self.candidate_excess = np.empty(0)
        # Failing rows from the attack and from rounding, which no count includes.
        self.pursued = nothing

    def add(self, rows: np.ndarray, scores: Score) -> None:
        """Count scanned rows, which must be distinct from all counted before."""
        suspect = (scores.excess > self._rtol) | scores.is_nan
        self.scanned += len(rows)
        self.times_met += scores.met.sum(axis=0)
        self.passed += int((scores.met.any(axis=1) & ~suspect).sum())
        self.candidate_count += int(suspect.sum())
        if suspect.any() and self.candidates.size < _CANDIDATE_NUMBERS:
            self.candidates = np.concatenate([self.candidates, rows[suspect]])
            self.candidate_excess = np.concatenate([self.candidate_excess, scores.excess[suspect]])
        self.note_slack(rows, scores)
        self._rank(rows, scores)

    def note_slack(self, rows: np.ndarray, scores: Score) -> None:
        self.worst_with_slack.offer(rows, scores, scores.excess < -self._rtol)

    def note(self, rows: np.ndarray, scores: Score) -> None:
        """Take in rows without counting them: an attack may visit a point twice."""
        self.pursued = np.concatenate([rows[scores.excess > self._rtol], self.pursued])
        self._rank(rows, scores)

    def _rank(self, rows: np.ndarray, scores: Score) -> None:
        self.met |= scores.met.any(axis=0)
        self.nan_count += int(scores.is_nan.sum())
        if scores.is_nan.any() and self.nan_rows.size < _CANDIDATE_NUMBERS:
            self.nan_rows = np.concatenate([self.nan_rows, rows[scores.is_nan]])
        self.worst.offer(rows, scores, np.ones(len(rows), bool))
