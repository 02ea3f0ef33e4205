"""The least margin at which a rule's decisions are shown to err at most so often.

The thresholds and their order are fixed on the items that fitted the rule. They are then tested
on the held-out items from the strictest down, stopping at the first that fails. A threshold whose
error is too high is accepted only if the first such one passes its own test, which has chance at
most δ. So the choice spends none of the guarantee (fixed-sequence testing).
"""

import sys

import numpy as np

from wvjax.numerics.confidence import upper_limit
from wvjax.tables.crowds.summary import Selection
from wvjax.tables.crowds.validation import HeldOut

_THRESHOLDS = 50


def select(trial: HeldOut, max_error: float, delta: float) -> Selection:
    held_out = len(trial.margins)
    accepted: Selection | None = None
    for threshold in _thresholds(trial, delta):
        chosen = trial.margins > threshold
        decided, mistakes = int(chosen.sum()), int(trial.wrong[chosen].sum())
        limit = float(upper_limit(mistakes, decided, delta))
        if limit > max_error:
            if accepted is None:
                return Selection(max_error, None, 0.0, None, held_out, decided, mistakes)
            break
        share = decided / held_out
        accepted = Selection(max_error, threshold, share, max_error, held_out, decided, mistakes)
    assert accepted is not None
    return accepted


def _thresholds(trial: HeldOut, delta: float) -> list[float]:
    """They fall to 0 from the one that cross-validation expects to give the least bound.

    A stricter one would leave too few items to pass, and end the sequence before it began.
    """
    tried = ~np.isnan(trial.rehearsal.losses)
    margins, wrong = trial.rehearsal.margins[tried], trial.rehearsal.losses[tried] > 0
    margins = np.minimum(margins, sys.float_info.max)
    levels = np.arange(_THRESHOLDS) / _THRESHOLDS
    # Just under a margin that occurs, so that rounding cannot move its items across.
    steps = np.quantile(margins, levels[1:], method="lower") * (1 - 1e-9)
    thresholds = np.unique(np.append(steps, 0.0))[::-1]
    scale = len(trial.margins) / len(margins)
    decided = np.array([np.count_nonzero(margins > x) for x in thresholds]) * scale
    mistakes = np.array([np.count_nonzero(wrong[margins > x]) for x in thresholds]) * scale
    # One mistake more, since the least of many bounds is hopeful.
    expected = upper_limit(np.minimum(mistakes + 1, decided), decided, delta)
    return [float(x) for x in thresholds[int(expected.argmin()) :]]
