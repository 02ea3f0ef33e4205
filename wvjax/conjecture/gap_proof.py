"""Prove that the gap is below 1/16 for every n, or replay such a proof. See docs/gap-theorem.md."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from wvjax.conjecture import proof_checker
from wvjax.conjecture.proof_checker import CAP_STEP, FORMAT, WEAK, RejectedError
from wvjax.conjecture.proof_search import find_tree
from wvjax.conjecture.proof_slices import tiles
from wvjax.engine.verdicts import Heading, Verdict
from wvjax.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CAPS = int((1 - WEAK) / CAP_STEP) + 1


@dataclass(frozen=True, repr=False)
class GapProof(Verdict):
    """The verdict on the 1/16 conjecture, for every n and with no tolerance.

    Attributes:
        verdict: "proved" if the certificate replays and the lemmas' numerical inequalities hold in
            ball arithmetic; "rejected" if the certificate is at fault; otherwise "undecided".
        statement, latex: The theorem, as plain text and as LaTeX.
        leaves: How many leaves of the certificate's tree were checked.
        reason: Why the verdict is not "proved".
        certificate: The text of a file for `wvjax prove --check`, if the verdict is "proved".

    >>> GapProof.statement
    'with ties split, gap(p) < 1/16 for every n and every p in [0, 1]ⁿ'
    """

    name: ClassVar[str] = "gap"
    expected = "proved"
    statement: ClassVar[str] = "with ties split, gap(p) < 1/16 for every n and every p in [0, 1]ⁿ"
    latex: ClassVar[str] = (
        r"\Delta_n(p) < \frac{1}{16} \quad \text{for every } n \text{ and every } p \in [0, 1]^n"
        r"\text{, with ties split}"
    )

    verdict: Literal["proved", "rejected", "undecided"]
    leaves: int = 0
    reason: str = ""
    certificate: str | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The result for strict JSON, without the certificate."""
        keys = ("name", "verdict", "expected", "statement", "latex", "leaves", "reason")
        return {key: getattr(self, key) for key in keys}

    def plot(self) -> "Figure":
        """Draw a slice through the leaves that cover every committee."""
        from wvjax.plots.gap import cover

        if self.certificate is None:
            raise ValueError(f"there is no cover to draw, since the verdict is {self.verdict}")
        leaves = proof_checker.leaves(proof_checker.read(self.certificate.encode()))
        return cover(tiles(leaves))

    def details(self) -> list[str]:
        if self.verdict != "proved":
            return [self.reason]
        return [
            self.statement,
            "it rests on six lemmas proved on paper (docs/gap-theorem.md), which no person has "
            "refereed; the leaves and the lemmas' numbers were checked by machine",
        ]

    def _heading(self) -> Heading:
        return Heading(self.name, self.leaves, "leaves")


def prove_gap(*, progress: bool = True) -> GapProof:
    """Prove that the weights p − ½ lose less than 1/16 to the optimal ones, with ties split.

    This holds for every number of experts, with no tolerance. The certificate is found afresh, and
    then replayed from its text by a checker that trusts nothing in the search.

    Args:
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A record whose `verdict` is "proved", with the `statement` and the `certificate`.

    >>> prove_gap().verdict  # doctest: +SKIP
    'proved'
    """
    with progress_bar("Proving the gap", 2 * _CAPS, show=progress) as advance:
        return _replay(_certificate(find_tree(advance)).encode(), advance)


def check_gap_proof(text: bytes, *, progress: bool = True) -> GapProof:
    """Replay a certificate of `prove_gap`, and check the lemmas' numerical inequalities.

    Args:
        text: The bytes of the certificate's file.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A record whose `verdict` is "proved", or "rejected" with the `reason`.

    >>> check_gap_proof(b'{"format": "wvjax gap proof", "version": 1, "tree": "c."}').reason
    'the tree is cut short: some committees are left uncovered'
    """
    with progress_bar("Replaying the gap", _CAPS, show=progress) as advance:
        return _replay(text, advance)


def _replay(text: bytes, advance: Callable[[int], None]) -> GapProof:
    from wvjax.conjecture.proof_constants import inequalities  # It imports python-flint.

    if failed := [step.use for step in inequalities() if not step.proved]:
        return GapProof("undecided", reason=f"balls do not prove the inequality of {failed[0]}")
    try:
        tree = proof_checker.read(text)
        proof_checker.check(tree, advance)
    except RejectedError as problem:
        return GapProof("rejected", reason=str(problem))
    return GapProof("proved", tree.count("."), certificate=_certificate(tree))


def _certificate(tree: str) -> str:
    return json.dumps({"format": FORMAT, "version": 1, "tree": tree}, indent=2) + "\n"
