"""The lines that `wvjax verify` prints: one for each verdict as it comes, then a summary."""

import collections
import os
from collections.abc import Sequence

from rich.padding import Padding
from rich.text import Text

from wvjax.catalogue.registry import section_of
from wvjax.checking.claim_files import FILE_OF
from wvjax.cli import output
from wvjax.engine.claims.definition import Claim
from wvjax.engine.verify.results import Result

_NEXT = {
    "wvjax verify NAME": "where one claim is tightest; --plot FILE draws it",
    "wvjax verify --list": "what each claim states",
    "wvjax verify FILE.py": "check claims of your own",
    "wvjax prove": "prove what can be proved, with no tolerance",
}


class Lines:
    """Prints each result in full, at once."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._console = output.console()
        self._labels = labels_of(claims)
        self._width = min(max(map(len, self._labels.values())), 40)
        self._claims = claims

    def tell(self, claim: Claim, result: Result) -> None:
        self._headline(claim, result)
        self._details(result)

    def finish(self, results: Sequence[Result]) -> None:
        counts = collections.Counter(result.verdict for result in results)
        surprises = [
            self._labels[claim]
            for claim, result in zip(self._claims, results, strict=True)
            if not result.as_expected
        ]
        self._console.print(
            f"\nholds: {counts['holds']}, refuted: {counts['refuted']}, "
            f"undecided: {counts['undecided']}, over {sum(r.points for r in results):,} points."
        )
        self._console.print(
            f"Not as expected (!): {', '.join(surprises)}." if surprises else "All as expected."
        )

    def _headline(self, claim: Claim, result: Result, indent: str = "") -> None:
        verdict = output.marked(result.verdict, as_expected=result.as_expected)
        verdict.align("left", len("undecided !"))
        name = f"{indent}{self._labels[claim]:<{self._width}}  "
        line = Text.assemble(name, verdict, f"{result.points:>11,} points")
        self._console.print(line, soft_wrap=True)

    def _details(self, result: Result) -> None:
        for line in result.details():
            if line.startswith("witness "):
                # A line break inside a number would be copied with it.
                self._console.print(f"    {line}", soft_wrap=True)
            else:
                self._indented(line)

    def _indented(self, *lines: str) -> None:
        for line in lines:
            self._console.print(Padding(Text(line), (0, 0, 0, 4), expand=False))


class CatalogueLines(Lines):
    """Prints one line for each claim under its section, in order, and the failures at the end."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        super().__init__(claims)
        self._unprinted = collections.deque(claims)
        self._early: dict[Claim, Result] = {}
        self._source = self._section = ""

    def tell(self, claim: Claim, result: Result) -> None:
        self._early[claim] = result
        while self._unprinted and self._unprinted[0] in self._early:
            claim = self._unprinted.popleft()
            source, section = section_of(claim)
            if source != self._source:
                self._console.print(Text(f"\n{source}" if self._source else source, "bold"))
            if section != self._section:
                self._console.print(Text(f"  {section}", "italic"))
            self._source, self._section = source, section
            self._headline(claim, self._early.pop(claim), "    ")

    def finish(self, results: Sequence[Result]) -> None:
        for verdict, title in (("refuted", "Refuted, with witnesses"), ("undecided", "Undecided")):
            pairs = zip(self._claims, results, strict=True)
            failed = [(claim, result) for claim, result in pairs if result.verdict == verdict]
            if failed:
                self._console.print(Text(f"\n{title}", "bold"))
            for claim, result in failed:
                self._console.print(f"  {result.name}")
                self._indented(statement_of(claim))
                self._details(result)
        super().finish(results)
        self._console.print(Text("\nTry next", "bold"))
        for command, purpose in _NEXT.items():
            self._console.print(f"  {command:<22}{purpose}")


def labels_of(claims: Sequence[Claim]) -> dict[Claim, str]:
    """Each claim's name, after that of its file if another claim has the same name."""
    uses = collections.Counter(claim.name for claim in claims)
    return {
        claim: f"{os.path.relpath(FILE_OF[claim])}:{claim.name}"
        if uses[claim.name] > 1 and claim in FILE_OF
        else claim.name
        for claim in claims
    }


def statement_of(claim: Claim) -> str:
    return (claim.__doc__ or "").strip().split("\n")[0]
