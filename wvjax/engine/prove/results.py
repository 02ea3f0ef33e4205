"""What `prove` returns."""

import html
from dataclasses import dataclass, field
from typing import Any, Literal

from wvjax.engine.verdicts import Heading, Verdict, describe_witness

_DEFINITIONS_SHOWN = 6


@dataclass(frozen=True, repr=False)
class Proof(Verdict):
    """The verdict of `prove` on one claim. It is true only if the verdict is "proved".

    Attributes:
        name: The claim's name.
        verdict: "proved" if the certificate replays; "refuted" if ball arithmetic proved a
            violation at `witness`; otherwise "undecided".
        expected: "proved", or "refuted" for a claim that is expected to be false.
        statement: Each part as it was read, with its constants, its domain, its hypothesis and any
            excluded point. It is empty if the claim could not be read.
        latex: The same in LaTeX, without dollar signs.
        excluded: The points and edges at which a side is undefined, and nothing is claimed.
        left_out: The parts of one of the catalogue's claims that are left to `verify`.
        notes: Anything else that qualifies the verdict.
        reason: Why the verdict is not "proved".
        witness: A point at which the claim is false.
        steps: How many rules the certificate applies.
        assumed: What the reading of the claim takes on trust from JAX.
        certificate: The text of a file for `wvjax prove --check`, if the verdict is "proved".

    >>> from wvjax import Real, claim, prove
    >>> proof = prove(claim(x=Real(0, 1), points=64, attacks=0)(lambda x: (x * x, x)))
    >>> proof.verdict, proof.excluded
    ('proved', ())
    """

    name: str
    verdict: Literal["proved", "refuted", "undecided"]
    expected: Literal["proved", "refuted"]
    statement: str = ""
    latex: str = ""
    excluded: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    reason: str = ""
    witness: dict[str, Any] | None = None
    steps: int = 0
    assumed: str = ""
    certificate: str | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The result for strict JSON, without the certificate."""
        return {key: value for key, value in super().to_dict().items() if key != "certificate"}

    def details(self) -> list[str]:
        """Lines that give the statement as it was read, and what qualifies the verdict."""
        lines = _abridged(self.statement.splitlines())
        if self.witness is not None:
            lines.append(f"false at {describe_witness(self.witness)}")
        if self.left_out:
            lines.append(f"left to verify: {', '.join(map(repr, self.left_out))}")
        return [*lines, *self.notes, *filter(None, [self.reason])]

    def _heading(self) -> Heading:
        return Heading(self.name, self.steps, "steps")

    def _repr_latex_(self) -> str | None:
        # A formula with no verdict beside it would read as a theorem.
        return f"$$\\text{{{self.verdict}:}} \\quad {self.latex}$$" if self.latex else None

    def _repr_html_(self) -> str:
        # A notebook prefers HTML, and typesets the mathematics in it.
        return f"{super()._repr_html_()}<div>{html.escape(self._repr_latex_() or '')}</div>"


def _abridged(lines: list[str]) -> list[str]:
    """A derivative of one of our guarded functions can take pages of definitions."""
    kept, run = [], 0
    for line in lines:
        run = run + 1 if line.startswith("  where ") else 0
        if run <= _DEFINITIONS_SHOWN:
            kept.append(line)
        elif run == _DEFINITIONS_SHOWN + 1:
            kept.append("  … (the other definitions are in `statement`, and in --json)")
    return kept
