"""The words and tables of the report on a table of votes."""

import math
from typing import Any

from wvjax.tables.crowds.summary import CrowdSummary, Recommendation
from wvjax.tables.crowds.validation import FOLDS
from wvjax.tables.reading.sheets import text_of
from wvjax.tables.report import (
    MOST_ROWS,
    Block,
    Paragraph,
    TextTable,
    confidence,
    counted,
    ends,
    number,
    rounded_up,
)
from wvjax.text import visible

_MEANINGS = {
    "majority": "one voter, one vote",
    "low_confidence": "weights k/m − ½",
    "high_confidence": "weights log(k / (m − k))",
    "bayes": "weights log((k + 1) / (m − k + 1))",
    "per_class": "a weight for each voter and answer",
    "best_voter": "the best voter who saw the item",
    "constant": "always the commoner class",
}
_WEIGHTS = ("low_confidence", "high_confidence", "bayes")


def blocks(found: CrowdSummary) -> list[Block]:
    """The advice comes last, since that is what a terminal leaves in view."""
    notes = [Paragraph(f"Note: {note}") for note in found.notes]
    if not found.labelled:
        return [_summary(found), *_voters(found), *notes, Paragraph(f"Warning: {NO_TRUTH}", True)]
    tests = [
        Paragraph(f"Warning: {test.message}", True) if test.violated else Paragraph(test.message)
        for test in found.assumptions.values()
    ]
    advice = _advice(found.recommendation)
    return [_summary(found), *_voters(found), *_rules(found), *tests, *notes, advice]


NO_TRUTH = (
    "No item has a truth, so the competences are Dawid-Skene estimates, made from the "
    "votes alone, and no error is promised. They suppose that the voters are independent and "
    "mostly better than chance, which cannot be tested here: two poor voters who copy each other "
    "look like two good ones. Decisions use per_class with these estimates. For a bound, add the "
    "truth for a random sample of the items."
)


def _summary(found: CrowdSummary) -> Paragraph:
    no, yes = map(text_of, found.labels)
    truths = {0: "None has", 1: "One has", found.items: "All have"}
    return Paragraph(
        f"{counted(found.votes, 'vote')} of {yes!r} or {no!r} by {counted(found.voters, 'voter')} "
        f"on {counted(found.items, 'item')}. "
        f"{truths.get(found.labelled, f'{found.labelled:,} have')} a truth."
    )


def _voters(found: CrowdSummary) -> list[Block]:
    no, yes = (visible(text_of(label)) for label in found.labels)
    level = confidence(found.recommendation.delta)
    record = (
        ["\nRight", f"Competence\n({level})"] if found.labelled else ["\nVotes", "\nCompetence"]
    )
    weights = ["Low\nconf.", "High\nconf.", "\nBayes", f"Per class\n{yes}, {no}"]
    headers = ["\nVoter", *record, f"On\n{yes}", f"On\n{no}", *weights]
    rows = [_voter(row, bool(found.labelled)) for row in ends(found.by_voter).itertuples()]
    caption = (
        "Each voter's competence, overall and on each class, then their weight under each rule"
    )
    if found.voters > MOST_ROWS:
        rows.insert(MOST_ROWS // 2, ["…"] + [""] * (len(headers) - 1))
        caption += f" (the {MOST_ROWS // 2} best and worst; --json has all)"
    return [Paragraph(f"{caption}:"), TextTable(headers, rows)]


def _voter(row: Any, has_truth: bool) -> list[str]:
    competence = number(row.competence, ".2f")
    record = [f"{row.votes:,}", competence]
    if has_truth:
        # Rounded outwards, so that the printed ends are an interval too.
        lower, upper = math.floor(100 * row.lower) / 100, math.ceil(100 * row.upper) / 100
        record = [f"{row.right}/{row.labelled}", f"{competence} ({lower:.2f}–{upper:.2f})"]
    return [
        visible(row.Index),
        *record,
        *(number(x, ".2f") for x in (row.on_yes, row.on_no, *(getattr(row, w) for w in _WEIGHTS))),
        f"{row.per_class_if_yes:+z.1f} {row.per_class_if_no:+z.1f}",
    ]


def _rules(found: CrowdSummary) -> list[Block]:
    rules = found.by_rule
    rows = [
        [
            f"{name}: {_MEANINGS[name]}",
            _small(observed),
            ("≈ " if noise > 0 else "") + _small(predicted),
        ]
        for name, observed, predicted, noise in rules.itertuples()
    ]
    caption = (
        f"Each rule's error under {FOLDS}-fold cross-validation, with ties split. A voter's record "
        "is k right out of m"
    )
    if (noise := (rules["predicted_standard_error"] / rules["predicted"]).max()) > 0:
        caption += f", and ≈ marks a figure sampled to within {math.ceil(200 * noise)}% of itself"
    headers = ["\nRule", "\nObserved", "Predicted if\nindependent"]
    return [Paragraph(f"{caption}:"), TextTable(headers, rows)]


def _small(error: float) -> str:
    return number(error, ".1e" if 0 < error < 0.001 else ".3f")


def _advice(advice: Recommendation) -> Paragraph:
    assert advice.bound is not None
    if advice.bound == 1:
        promise = "so no bound can be given"
    else:
        promise = (
            f"so with {confidence(advice.delta)} confidence its error on new items like these is "
            f"at most {rounded_up(advice.bound)}, whether or not the voters are dependent"
        )
    ties = f" (counting {counted(advice.ties, 'tie')})" if advice.ties else ""
    return Paragraph(
        f"Recommended: {advice.rule}, chosen and fitted on {counted(advice.fitted_on, 'item')}. "
        f"It was wrong on {advice.mistakes:,} of the {advice.held_out:,} held out from both{ties}, "
        f"{promise}."
    )
