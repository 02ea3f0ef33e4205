"""What `verify` returns."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from wvjax.engine.verdicts import Heading, Verdict, describe
from wvjax.text import for_json


@dataclass(frozen=True)
class Tightest:
    """Where a claim came nearest to failing, or failed: the point, the part, and the two sides.

    `excess` is (lhs − rhs) / max(|lhs|, |rhs|), with |lhs − rhs| − within on top for an `Equal`.
    """

    point: dict[str, Any]
    part: str
    lhs: float
    rhs: float
    excess: float
    within: float | None = None


@dataclass(frozen=True, repr=False)
class Result(Verdict):
    """The verdict on one claim.

    Attributes:
        verdict: "refuted" if ball arithmetic proved a violation at `witness`; "holds" if none was
            found among `points` points; otherwise "undecided".
        points: Distinct scanned points that met the hypotheses and were judged.
        unexamined: Points that needed ball arithmetic and did not get a judgement from it.
        reason: Why the verdict is "undecided", or what qualifies another verdict.
    """

    name: str
    verdict: Literal["holds", "refuted", "undecided"]
    expected: Literal["holds", "refuted"]
    points: int
    witness: dict[str, Any] | None
    tightest: Tightest | None
    unexamined: int
    reason: str

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"tightest": self.tightest and for_json(vars(self.tightest))}

    def details(self) -> list[str]:
        """Lines that say where the claim failed or was tightest, and what qualifies the verdict."""
        lines = []
        if tightest := self.tightest:
            part = f" in part {tightest.part!r}" if tightest.part else ""
            place = (
                f"witness {describe(self.witness, exactly=True)}"
                if self.witness is not None
                else f"tightest at {describe(tightest.point)}"
            )
            allowed = f", within {tightest.within:.3g}" if tightest.within else ""
            digits = min(17, max(6, 2 - int(math.log10(min(abs(tightest.excess), 1) or 1))))
            lines = [
                place,
                f"lhs {tightest.lhs:.{digits}g}, rhs {tightest.rhs:.{digits}g}{allowed}{part}",
            ]
        return [*lines, self.reason] if self.reason else lines

    def _heading(self) -> Heading:
        return Heading(self.name, self.points, "points")
