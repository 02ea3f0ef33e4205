"""The lines that `wvjax verify` prints: one for each verdict as it comes, then a summary."""

import collections
from collections.abc import Sequence

from rich.padding import Padding
from rich.text import Text

from wvjax.catalogue.registry import section_of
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
        self._width = min(max(len(claim.name) for claim in claims), 40)

    def tell(self, claim: Claim, result: Result) -> None:
        self._headline(result)
        self._indented(*result.details())

    def finish(self, results: Sequence[Result]) -> None:
        counts = collections.Counter(result.verdict for result in results)
        surprises = [result.name for result in results if not result.as_expected]
        self._console.print(
            f"\nholds: {counts['holds']}, refuted: {counts['refuted']}, "
            f"undecided: {counts['undecided']}, over {sum(r.points for r in results):,} points."
        )
        self._console.print(
            f"Not as expected (!): {', '.join(surprises)}." if surprises else "All as expected."
        )

    def _headline(self, result: Result, indent: str = "") -> None:
        verdict = output.marked(result.verdict, as_expected=result.as_expected)
        verdict.align("left", len("undecided !"))
        name = f"{indent}{result.name:<{self._width}}  "
        self._console.print(Text.assemble(name, verdict, f"{result.points:>11,} points"))

    def _indented(self, *lines: str) -> None:
        for line in lines:
            self._console.print(Padding(Text(line), (0, 0, 0, 4), expand=False))


class CatalogueLines(Lines):
    """Prints one line for each claim under its section, in order, and the failures at the end."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        super().__init__(claims)
        self._claims = {claim.name: claim for claim in claims}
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
            self._headline(self._early.pop(claim), "    ")

    def finish(self, results: Sequence[Result]) -> None:
        for verdict, title in (("refuted", "Refuted, with witnesses"), ("undecided", "Undecided")):
            failed = [result for result in results if result.verdict == verdict]
            if failed:
                self._console.print(Text(f"\n{title}", "bold"))
            for result in failed:
                self._console.print(f"  {result.name}")
                self._indented(statement_of(self._claims[result.name]), *result.details())
        super().finish(results)
        self._console.print(Text("\nTry next", "bold"))
        for command, purpose in _NEXT.items():
            self._console.print(f"  {command:<22}{purpose}")


def statement_of(claim: Claim) -> str:
    return (claim.__doc__ or "").strip().split("\n")[0]
