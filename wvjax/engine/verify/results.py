"""What `verify` returns."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.statements import digits_to_show, tightness
from wvjax.engine.verdicts import Heading, Verdict, describe, describe_witness
from wvjax.text import for_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Tightest:
    """Where a claim came nearest to failing, or failed.

    Attributes:
        point: The value of each variable.
        part: The name of the part, or "" for a claim with one statement.
        lhs, rhs: The two sides, rounded to floats.
        excess: (lhs − rhs) / max(|lhs|, |rhs|), with |lhs − rhs| − within on top for an `Equal`.
        within: The distance that an `Equal` allows, or None for an inequality.
        sides: The two sides as text, if a float would underflow or overflow; otherwise None.

    >>> Tightest({"x": 0.5}, "", lhs=0.25, rhs=0.2, excess=0.2).point
    {'x': 0.5}
    """

    point: dict[str, Any]
    part: str
    lhs: float
    rhs: float
    excess: float
    within: float | None = None
    sides: tuple[str, str] | None = None


@dataclass(frozen=True, repr=False)
class Result(Verdict):
    """The verdict on one claim. It is true only if the claim holds, so `assert` can check it.

    Attributes:
        name: The claim's name.
        verdict: "refuted" if ball arithmetic proved a violation at `witness`; "holds" if none was
            found among `points` points; otherwise "undecided".
        expected: The verdict that the claim's `expect` names.
        points: Distinct scanned points that met the hypotheses and were judged.
        witness: The value of each variable where the claim fails, or None.
        tightest: The witness and its sides, or else where the claim came nearest to failing.
        unexamined: Points that needed ball arithmetic and did not get a judgement from it.
        reason: Why the verdict is "undecided", or the `remarks` joined together.
        remarks: Sentences that qualify the verdict "holds".
        excess: Where lhs was proved to exceed rhs by the most, though by less than rtol, or None.
        equal_at: A point at which the sides are equal, if they are far apart everywhere around it.
            `tightest` then shows the rest of the domain.

    >>> from wvjax import Integer, claim, verify
    >>> result = verify(claim(n=Integer(1, 9))(lambda n: (n * n, 50)))
    >>> bool(result), result.witness
    (False, {'n': 8})
    """

    name: str
    verdict: Literal["holds", "refuted", "undecided"]
    expected: Literal["holds", "refuted"]
    points: int
    witness: dict[str, Any] | None
    tightest: Tightest | None
    unexamined: int
    reason: str
    _: KW_ONLY
    remarks: tuple[str, ...] = ()
    excess: Tightest | None = None
    equal_at: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The result for strict JSON: numbers that are not finite become strings."""
        places = {"tightest": self.tightest, "excess": self.excess}
        return super().to_dict() | {
            k: place and for_json(vars(place)) for k, place in places.items()
        }

    def details(self) -> list[str]:
        """Lines that say where the claim failed or was tightest, and what qualifies the verdict."""
        lines = []
        if tightest := self.tightest:
            part = f" in part {tightest.part!r}" if tightest.part else ""
            place = (
                f"witness {describe_witness(self.witness)}"
                if self.witness is not None
                else f"tightest at {describe(tightest.point)}"
            )
            allowed = f", within {tightest.within:.3g}" if tightest.within else ""
            digits = digits_to_show(tightest.excess)
            lhs, rhs = tightest.sides or (f"{x:.{digits}g}" for x in (tightest.lhs, tightest.rhs))
            lines = [place, f"lhs {lhs}, rhs {rhs}{allowed}{part}"]
        if self.equal_at is not None:
            lines.append(f"not counting equality, as at {describe(self.equal_at)}")
        return [*lines, self.reason] if self.reason else lines

    def plot(self) -> "Figure":
        """Draw where the claim is tight, and where it fails.

        Returns:
            A matplotlib figure: both sides and the slack for one variable, a map for two, and a
            slice through the tightest point for more.
        """
        from wvjax.plots.claims import draw

        if "_claim" not in vars(self):
            raise ValueError(
                f"this copy of the result has lost its claim; verify {self.name} again to plot it"
            )
        point, part = (self.tightest.point, self.tightest.part) if self.tightest else (None, None)
        return draw(vars(self)["_claim"], point, part)

    def __getstate__(self) -> dict[str, Any]:
        # A claim's function often cannot be pickled.
        return {name: value for name, value in vars(self).items() if name != "_claim"}

    def _heading(self) -> Heading:
        return Heading(self.name, self.points, "points")


def keep_claim(result: Result, claim: Claim) -> Result:
    """Let the result plot its claim. That is no field, and so stays out of `==` and `asdict`."""
    object.__setattr__(result, "_claim", claim)
    return result


@dataclass
class Places:
    """The places, among those that balls have judged, that a result may show."""

    # A relative excess nearer to 0 than this is shown as an equality.
    MARGIN: ClassVar[float] = 1e-9
    # If the sides come no nearer than this around an equality, it is a jump's doing.
    _FAR_APART: ClassVar[float] = 1e-2

    witness: Tightest | None = None
    excess: Tightest | None = None
    tightest: Tightest | None = None
    tightest_with_slack: Tightest | None = None

    @classmethod
    def among(cls, several: list["Places"]) -> "Places":
        return cls(
            excess=_tightest(places.excess for places in several),
            tightest=_tightest(places.tightest for places in several),
            tightest_with_slack=_tightest(places.tightest_with_slack for places in several),
        )

    def add(self, place: Tightest, *, exceeds: bool, fails: bool) -> None:
        self.tightest = _tightest([self.tightest, place])
        if fails:
            self.witness = place
        elif exceeds:
            self.excess = _tightest([self.excess, place])
        elif place.excess < -self.MARGIN:
            self.tightest_with_slack = _tightest([self.tightest_with_slack, place])

    def most_telling(self) -> tuple[Tightest | None, dict[str, Any] | None]:
        """The place to show, and the isolated equality that it stands in for, if any.

        An error of 1 against a bound of 1, at the one point where every vote ties, says nothing of
        how good the bound is. Nor do sides that differ past their seventeenth digit.
        """
        best, other = self.tightest, self.tightest_with_slack
        if not (best and other) or self.excess or best.within is not None:
            return best, None
        if best.excess >= -self.MARGIN and -1 < other.excess < -self._FAR_APART:
            return other, best.point
        is_unreadable = best.excess < 0 and best.lhs == best.rhs
        return (other if is_unreadable and other.excess > -100 * self.MARGIN else best), None


def _tightest(places: Iterable[Tightest | None]) -> Tightest | None:
    return max(
        filter(None, places),
        key=lambda place: tightness(place.lhs, place.rhs, place.excess),
        default=None,
    )
