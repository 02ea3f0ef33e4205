"""How far points are from breaking a claim, in floats.

This is NumPy's work, as XLA would have to compile it again for every shape of every claim.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from wvjax.engine.claims.statements import Sides


class Score(NamedTuple):
    """The standing of each row, over the entries whose hypothesis is met."""

    excess: Any  # The greatest (lhs − rhs) / max(|lhs|, |rhs|); −∞ if no hypothesis is met.
    difference: Any  # The greatest lhs − rhs.
    is_nan: Any
    met: Any  # A column for each part: whether any entry met its hypothesis.


def score(parts: Mapping[str, Sides]) -> Score:
    """Score sides that have a row for each point, and a column for each entry."""
    excess, difference, is_nan = zip(*map(entry_scores, parts.values()), strict=True)
    met = [_over_entries(np.logical_or, [sides.given]) for sides in parts.values()]
    return Score(
        _over_entries(np.maximum, excess),
        _over_entries(np.maximum, difference),
        _over_entries(np.logical_or, is_nan),
        np.transpose(met),
    )


def _over_entries(combine: np.ufunc, tables: Iterable[np.ndarray]) -> Any:
    # NumPy is slow to reduce along a short last axis.
    return combine.reduce(np.concatenate([np.ascontiguousarray(table.T) for table in tables]))


@np.errstate(all="ignore")
def entry_scores(sides: Sides) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's relative excess and its difference, or −∞, and whether it is NaN."""
    lhs, rhs, given, within = sides
    difference = np.where(lhs == rhs, 0, lhs - rhs)
    is_nan = np.isnan(difference)
    if within is not None:
        is_nan |= np.isnan(within)
        difference = np.where(within == np.inf, -np.inf, np.abs(difference) - within)
    excess = np.maximum(difference / np.maximum(np.abs(lhs), np.abs(rhs)), -1e300)
    # Against an infinite side, or between two zeros, only the sign is left.
    odd = ~np.isfinite(difference) | ((lhs == rhs) & ((lhs == 0) | np.isinf(lhs)))
    excess[odd] = np.sign(difference[odd])
    uncounted = ~given | is_nan
    excess[uncounted] = difference[uncounted] = -np.inf
    return excess, difference, given & is_nan


def nearest_entries(parts: Mapping[str, Sides], margin: float) -> list[int]:
    """The rows of the tightest entry, and of the tightest whose excess is below −`margin`."""
    rows = []
    for sides in parts.values():
        excess, difference, _ = entry_scores(sides)
        # As in `tightness`, 0 ≤ 0 says no more than a side of 0 does.
        excess[(excess == 0) & (sides.lhs == 0) & (sides.rhs == 0)] = -1
        for heights in (excess, np.where(excess < -margin, excess, -np.inf)):
            if heights.max(initial=-np.inf) > -np.inf:
                best = np.where(heights == heights.max(), difference, -np.inf).argmax()
                rows.append(int(best) // excess.shape[1])
    return rows
