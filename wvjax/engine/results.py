"""What `verify` returns."""

import html
import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar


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
class Result:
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

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected

    def to_dict(self) -> dict[str, Any]:
        """The result for strict JSON: numbers that are not finite become strings."""
        # `asdict` would copy the values of an `Each`, which may be anything.
        return dict(for_json(vars(self) | {"tightest": self.tightest and vars(self.tightest)}))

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
        return lines + [self.reason] * bool(self.reason)

    def __repr__(self) -> str:
        head = f"{self.name}: {self.verdict} ({self.points:,} points)"
        return "\n  ".join([head, *self.details()])

    def _repr_html_(self) -> str:
        return Report([self])._repr_html_()


class _Judged(Protocol):
    @property
    def as_expected(self) -> bool: ...


_Record = TypeVar("_Record", bound=_Judged)


class Verdicts(tuple[_Record, ...]):
    """The results of several claims, in order."""

    @property
    def as_expected(self) -> bool:
        return all(result.as_expected for result in self)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))


class Report(Verdicts[Result]):
    """What `verify` makes of several claims, in order."""

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: str) -> str:
            texts = (html.escape(cell).replace("\n", "<br>") for cell in cells)
            return f"<tr>{''.join(f'<{tag} align=left>{text}</{tag}>' for text in texts)}</tr>"

        rows = [
            row("td", r.name, r.verdict, r.expected, f"{r.points:,}", "\n".join(r.details()))
            for r in self
        ]
        head = row("th", "Claim", "Verdict", "Expected", "Points", "Details")
        return f"<table>{head}{''.join(rows)}</table>"


def describe(point: dict[str, Any], *, exactly: bool = False, entries: int = 12) -> str:
    """A point as text; `exactly` gives digits enough to restore each float."""

    def text(value: Any) -> str:
        if isinstance(value, list):
            more = [f"… {len(value) - entries} more"] * (len(value) > entries)
            return f"({', '.join([*map(text, value[:entries]), *more])})"
        if not isinstance(value, float):
            return str(getattr(value, "__name__", value))
        if exactly:
            return repr(value).removesuffix(".0")
        # Rounding onto a landmark would show a point that an open domain does not hold.
        for mark in (0.5, 1):
            if 0 < abs(value - mark) < 1e-4:
                return f"{mark}{value - mark:+.0e}"
        return f"{value:.4g}"

    return ", ".join(f"{name} = {text(value)}" for name, value in point.items()) or "no variables"


def for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_key(name): for_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    if hasattr(value, "tolist"):
        return for_json(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return str(getattr(value, "__name__", value))


def _key(name: Any) -> Any:
    return name if name is None or isinstance(name, str | int) else str(name)
