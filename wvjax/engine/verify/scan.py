"""Evaluate a claim on one case in floats, and keep what deserves a closer look."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.claims.definition import Trace
from wvjax.engine.claims.statements import Score, score
from wvjax.engine.jaxprs.compiling import compile_for, cost_of, over_rows

WORST = 64
_LONG_SCAN = 2**18
_SMALL_CLAIM = 5000
_CHUNK_OPERATIONS = 2**23
_CHUNK_NUMBERS = 2**22
_CANDIDATE_NUMBERS = 2**20


class Scorer:
    """Scores any number of rows with one executable, in chunks of bounded memory."""

    def __init__(self, trace: Trace, dimension: int, count: int) -> None:
        cost = cost_of(trace.jaxpr.jaxpr)
        affordable = min(_CHUNK_NUMBERS // cost.largest_array, _CHUNK_OPERATIONS // cost.operations)
        # A long scan wants few calls; a short one and the attack want little padding.
        self.chunk = max(1, min(4096 if count >= _LONG_SCAN else 1024, affordable))

        def packed(row: Array) -> Array:
            # One array, since each result that comes back to the host costs as much as a chunk.
            excess, difference, is_nan, met = score(trace(row))
            return jnp.concatenate([jnp.stack([excess, difference, is_nan]), met], dtype=float)

        # A small claim compiles so fast that optimising it pays whenever its points are many.
        work = max(cost.operations, _SMALL_CLAIM) * count
        rows = jax.ShapeDtypeStruct((self.chunk, dimension), np.float64)
        self._executable = compile_for(work, over_rows(packed, trace.jaxpr.jaxpr), rows)

    def __call__(self, rows: np.ndarray) -> Score:
        padded = np.concatenate([rows, rows[:1].repeat(-len(rows) % self.chunk, axis=0)])
        chunks = np.split(padded, len(padded) // self.chunk)
        table = np.concatenate([np.asarray(self._executable(chunk)) for chunk in chunks])
        excess, difference, is_nan, *met = table[: len(rows)].T
        return Score(excess, difference, is_nan > 0, np.transpose(met) > 0)


@dataclass
class Ranking:
    """The rows with the greatest excess so far, the worst first."""

    rows: np.ndarray
    excess: np.ndarray = field(default_factory=lambda: np.empty(0))
    difference: np.ndarray = field(default_factory=lambda: np.empty(0))

    def offer(self, rows: np.ndarray, scores: Score, eligible: np.ndarray) -> None:
        bar = self.excess[-1] if len(self.excess) == WORST else -np.inf
        chosen = eligible & (scores.excess >= bar) & (scores.excess > -np.inf)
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
        self.passed = 0
        self.met = np.zeros(parts, bool)
        self.nan_count = 0
        self.nan_rows = nothing
        self.candidate_count = 0
        self.candidates = nothing
        self.candidate_excess = np.empty(0)
        # Failing rows from the attack and from rounding, which no count includes.
        self.pursued = nothing

    def add(self, rows: np.ndarray, scores: Score) -> None:
        """Count scanned rows, which must be distinct from all counted before."""
        failing = scores.excess > self._rtol
        self.passed += int((scores.met.any(axis=1) & ~failing & ~scores.is_nan).sum())
        self.candidate_count += int(failing.sum())
        if failing.any() and self.candidates.size < _CANDIDATE_NUMBERS:
            self.candidates = np.concatenate([self.candidates, rows[failing]])
            self.candidate_excess = np.concatenate([self.candidate_excess, scores.excess[failing]])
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
        if scores.is_nan.any():
            self.nan_rows = np.concatenate([self.nan_rows, rows[scores.is_nan]])[:WORST]
        self.worst.offer(rows, scores, np.ones(len(rows), bool))
