"""The words and tables of the report on an ensemble."""

from wvjax.tables.ensembles.summary import EnsembleSummary
from wvjax.tables.report import Block, Paragraph, TextTable, confidence, counted, number, rounded_up

_MEANINGS = {
    "fo": "first order",
    "tnd": "tandem",
    "ctd": "C-bound",
    "cctnd": "Chebyshev-Cantelli, tandem",
    "ccpbb": "Chebyshev-Cantelli, Bennett",
}
_HEAVIEST = 10


def blocks(found: EnsembleSummary) -> list[Block]:
    classes = "1 class" if found.classes == 1 else f"{found.classes:,} classes"
    summary = (
        f"{counted(found.votes, 'held-out prediction')} by {counted(found.voters, 'voter')} on "
        f"{counted(found.items, 'item')}, with {classes}. A plurality of the voters from whom each "
        f"item was held out is wrong on {found.majority_error:.3f} of them."
    )
    notes = [Paragraph(f"Note: {note}") for note in found.notes]
    return [_advice(found), *notes, Paragraph(summary), *_bounds(found), *_voters(found)]


def _voters(found: EnsembleSummary) -> list[Block]:
    methods, rule = list(found.by_rule.index), found.recommendation.rule
    rows = [
        [str(row.Index), f"{row.right}/{row.held_out}", number(row.competence)]
        + [number(getattr(row, method)) for method in methods]
        for row in found.by_voter.nlargest(_HEAVIEST, rule).itertuples()
    ]
    rest = " (--json has all)" if found.voters > _HEAVIEST else ""
    caption = f"The heaviest voters, and their optimised weight under each method{rest}:"
    return [Paragraph(caption), TextTable(["Voter", "Right", "Competence", *methods], rows)]


def _bounds(found: EnsembleSummary) -> list[Block]:
    tested = found.by_rule["equal_test_error"].notna().any()
    headers = ["\nMethod", "Bound,\nequal", "Bound,\noptimised"]
    if tested:
        headers += ["Test error,\nequal", "Test error,\noptimised", "Test bound,\noptimised"]
    rows = [
        [f"{name}: {_MEANINGS[name]}", *map(shown_bound, values[:2]), *map(number, values[2:4])]
        + ([shown_bound(values[-1])] if tested else [])
        for name, *values in found.by_rule.itertuples()
    ]
    caption = (
        "PAC-Bayes bounds on the vote's error, at equal and at optimised weights. Each row holds "
        f"with {confidence(found.recommendation.delta)} confidence by itself, but the least of "
        "them need not:"
    )
    return [Paragraph(caption), TextTable(headers, [row[: len(headers)] for row in rows])]


def shown_bound(value: float) -> str:
    return "vacuous" if value >= 1 else rounded_up(value)


def _advice(found: EnsembleSummary) -> Paragraph:
    advice = found.recommendation
    promise = (
        "Its bound is vacuous: that takes more held-out examples, or better voters."
        if advice.bound >= 1
        else f"With {confidence(advice.delta)} confidence their error on new items like these is "
        f"at most {rounded_up(advice.bound)}, whether or not the voters are dependent."
    )
    if (by_test := found.by_rule["optimized_test_bound"][advice.rule]) < 1:
        promise += (
            f" The test set alone bounds it by {rounded_up(by_test)}, with the same confidence. "
            "Decide beforehand which of the two to quote."
        )
    return Paragraph(
        f"Recommended: the optimised weights of {advice.rule}, a method fixed in advance. {promise}"
    )
