"""What `search` returns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from wvjax.engine.verdicts import describe


@dataclass(frozen=True, repr=False, eq=False)
class Maximum:
    """The best point that a search found. Larger values may exist elsewhere, up to `upper`.

    Attributes:
        value: The function's own value at `point`, with exact ties, and never the stand-in's.
        point: Each variable's value there.
        confirmed: Whether ball arithmetic enclosed `value` narrowly, with rounded constants such
            as 0.1 widened. If not, `value` is the lower end of a wide ball, or comes from floats.
        path: For each variable that is not an `Each`, its values from the start to `point`.
        values: The function along the path, in floats. The last is `value`.
        upper: A proved bound on the function over the whole domain. It is ∞ without `tol`.
        reason: Why `upper` is more than `tol` above `value`, or "" if it is not.

    >>> from wvjax import Integer, search
    >>> search(lambda k: k * (6 - k), {"k": Integer(0, 6)})
    9.0
      at k = 3
    """

    value: float
    point: dict[str, Any]
    confirmed: bool
    path: dict[str, np.ndarray]
    values: np.ndarray
    upper: float = math.inf
    reason: str = ""

    def __repr__(self) -> str:
        doubt = "" if self.confirmed else " (ball arithmetic could not confirm it)"
        lines = [f"{self.value!r}{doubt}", f"at {describe(self.point, exactly=True)}"]
        if self.upper < math.inf:
            lines.append(f"proved: the maximum is at most {self.upper!r}")
        if self.reason:
            lines.append(f"not proved to within tol: {self.reason}")
        return "\n  ".join(lines)
