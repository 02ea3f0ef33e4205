"""From a result's point back to its case and its row: the inverse of `Case.point`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wvjax.engine.claims.cases import Case
from wvjax.engine.verdicts import describe


def case_at(cases: Sequence[Case], point: Mapping[str, Any]) -> int:
    """The index of the case that has the point's static values and lengths."""
    for index, case in enumerate(cases):
        if (
            set(point) == {*case.static, *(variable.name for variable in case.variables)}
            and all(point[k] is x or np.array_equal(point[k], x) for k, x in case.static.items())
            and all(np.shape(point[v.name]) == v.shape for v in case.variables)
        ):
            return index
    raise ValueError(f"{describe(dict(point))} is not a point of the domain")


def row_at(case: Case, point: Mapping[str, Any]) -> np.ndarray:
    row = np.empty(case.dimension)
    for variable in case.variables:
        row[variable.columns] = point[variable.name]
    return row
