"""The words and tables of the report on a table of votes."""

import math
from typing import Any

from wvjax.tables.crowds.rules import RuleName
from wvjax.tables.crowds.summary import CrowdSummary, Selection, competence_by_class
from wvjax.tables.crowds.validation import FEWEST_TO_CHOOSE_BY, FOLDS
from wvjax.tables.reading.sheets import listing, text_of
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

# In the order of the report.
MEANINGS: dict[RuleName, str] = {
    "majority": "one voter, one vote",
    "low_confidence": "weights k/m − ½",
    "high_confidence": "weights log(k / (m − k))",
    "bayes": "weights log((k + 1) / (m − k + 1))",
    "per_class": "a weight for each voter and answer",
    "semi_supervised": "the same, learnt from every item",
    "best_voter": "the best voter who saw the item",
    "constant": "always the commoner class",
}
_FOR_MORE_CLASSES: dict[RuleName, str] = MEANINGS | {
    "majority": "the plurality",
    "low_confidence": "weights k/m, less a guesser's share",
    "high_confidence": "weights log(k / (m − k)), less a guesser's",
    "bayes": "the same, with imagined votes added",
    "per_class": "a confusion matrix for each voter",
    "constant": "always the commonest class",
}
_WEIGHTS = ("low_confidence", "high_confidence", "bayes")
_MOST_CLASSES_SHOWN = 10

NO_TRUTH = (
    "No item has a truth, so the competences are Dawid-Skene estimates, made from the "
    "votes alone, and no error is promised. They suppose that the voters are independent and "
    "mostly better than chance, which cannot be tested here: two poor voters who copy each other "
    "look like two good ones. For a bound, add the truth for a random sample of the items."
)
DISTRUST = (
    "The Dawid-Skene estimate overturns many unanimous votes, as it does when voters only ever say "
    "one thing, and it is not trusted."
)
TWO_CLASSES_ONLY = (
    "The theory predicts errors for two classes only. So the predicted errors are left out, with "
    "the tests of balanced classes and of equal competence on both."
)
MARGINS = (
    "A margin is a decision's lead in weight. It is not a probability, nor log-odds: when voters "
    "are dependent, large margins are wrong far more often than they suggest."
)


def blocks(found: CrowdSummary) -> list[Block]:
    """The advice and the warnings come first, and the evidence after them."""
    selection = [] if found.selection is None else [_selection(found.selection, found)]
    passed = [test.message for test in found.assumptions.values() if not test.violated]
    remedy = " --max-error finds a margin that is safe." if found.labelled and not selection else ""
    return [
        Paragraph(_advice(found)),
        *selection,
        *(Paragraph(f"Warning: {warning}", warning=True) for warning in found.warnings),
        *(Paragraph(f"Note: {note}") for note in found.notes),
        Paragraph(f"{_summary(found)} {_best_and_idle(found)}"),
        *(_rules(found) if found.labelled else []),
        *_voters(found),
        *([Paragraph(" ".join(passed))] if passed else []),
        Paragraph(MARGINS + remedy),
    ]


def _summary(found: CrowdSummary) -> str:
    words = [text_of(label) for label in found.labels]
    if found.classes == 2:
        classes = f"of {words[1]!r} or {words[0]!r}"
    else:
        classes = f"for {found.classes} classes ({listing(words, 20)})"
    truths = {0: "None has", 1: "One has", found.items: "All have"}
    return (
        f"{counted(found.votes, 'vote')} {classes} by {counted(found.voters, 'voter')} "
        f"on {counted(found.items, 'item')}. "
        f"{truths.get(found.labelled, f'{found.labelled:,} have')} a truth."
    )


def _best_and_idle(found: CrowdSummary) -> str:
    best: Any = found.by_voter.loc[found.best_voter]
    record = f"right on {best.right:,.0f} of {best.labelled:,.0f}"
    text = (
        f"The best voter is {found.best_voter!r}, "
        f"{record if found.labelled else f'at an estimated {best.competence:.2f}'}."
    )
    if not found.idle_voters:
        return text
    share = found.by_voter.loc[found.idle_voters, "votes"].sum() / found.votes
    return (
        f"{text} These busy voters add nothing, since their votes show no relation to the class: "
        f"{listing(found.idle_voters)}. They cast {share:.0%} of the votes."
    )


def _voters(found: CrowdSummary) -> list[Block]:
    level = confidence(found.recommendation.delta)
    record = (
        ["\nRight", f"Competence\n({level})"] if found.labelled else ["\nVotes", "\nCompetence"]
    )
    shown = ends(found.by_voter)
    words = [visible(text_of(label)) for label in found.labels]
    # Of two classes, yes comes first.
    order = [1, 0] if found.classes == 2 else list(range(found.classes))[:_MOST_CLASSES_SHOWN]
    headers = ["\nVoter", *record, *(f"On\n{words[i]}" for i in order)]
    headers += ["Low\nconf.", "High\nconf.", "\nBayes"]
    headers += [f"Per class\n{words[1]}, {words[0]}"] if found.classes == 2 else []
    on_each = competence_by_class(found, shown.index)[:, order]
    rows = [_voter(row, on, found) for row, on in zip(shown.itertuples(), on_each, strict=True)]
    classes = "each class" if len(order) == found.classes else f"the first {len(order)} classes"
    caption = (
        f"Each voter's competence, overall and on {classes}, then their weight under each rule"
    )
    if found.voters > MOST_ROWS:
        rows.insert(MOST_ROWS // 2, ["…"] + [""] * (len(headers) - 1))
        caption += f" (the {MOST_ROWS // 2} best and worst)"
    return [
        Paragraph(f"{caption}. --json has every voter's confusion matrix:"),
        TextTable(headers, rows),
    ]


def _voter(row: Any, on_each: Any, found: CrowdSummary) -> list[str]:
    competence = number(row.competence, ".2f")
    record = [f"{row.votes:,}", competence]
    if found.labelled:
        # Rounded outwards, so that the printed ends are an interval too.
        lower, upper = math.floor(100 * row.lower) / 100, math.ceil(100 * row.upper) / 100
        record = [f"{row.right}/{row.labelled}", f"{competence} ({lower:.2f}–{upper:.2f})"]
    figures = [number(x, ".2f") for x in (*on_each, *(getattr(row, name) for name in _WEIGHTS))]
    if found.classes == 2:
        figures.append(f"{row.per_class_if_yes:+z.1f} {row.per_class_if_no:+z.1f}")
    return [visible(row.Index), *record, *figures]


def _rules(found: CrowdSummary) -> list[Block]:
    rules = found.by_rule
    rows = [
        [
            f"{name}: {(MEANINGS if found.classes == 2 else _FOR_MORE_CLASSES)[name]}",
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
    table = TextTable(["\nRule", "\nObserved", "Predicted if\nindependent"], rows)
    if found.classes > 2:
        table = TextTable(["Rule", "Observed"], [row[:2] for row in rows])
    return [Paragraph(f"{caption}:"), table]


def _small(error: float) -> str:
    return number(error, ".1e" if 0 < error < 0.001 else ".3f")


def _advice(found: CrowdSummary) -> str:
    advice = found.recommendation
    if not found.labelled:
        return f"Recommended: {advice.rule}. With no truth to test it on, it has no bound."
    fitted = f"chosen and fitted on {counted(advice.fitted_on, 'item')}"
    if advice.fitted_on < FEWEST_TO_CHOOSE_BY:
        fitted = (
            f"since there are too few truths to choose by, fitted on {advice.fitted_on} of them"
        )
    if advice.rule == "semi_supervised" and (others := found.items - found.labelled):
        fitted += f" and on the {others:,} with no truth"
    if advice.bound is None or (advice.bound == 1 and advice.mistakes < advice.held_out):
        return f"Recommended: {advice.rule}, {fitted}. It has no bound, for the reason below."
    promise = (
        f"so with {confidence(advice.delta)} confidence its error on new items like these is "
        f"at most {rounded_up(advice.bound)}, whether or not the voters are dependent"
    )
    ties = f" (counting {counted(advice.ties, 'tie')})" if advice.ties else ""
    return (
        f"Recommended: {advice.rule}, {fitted}. It was wrong on {advice.mistakes:,} of the "
        f"{advice.held_out:,} held out from both{ties}, "
        f"{promise if advice.bound < 1 else 'so no bound can be given'}."
    )


def _selection(chosen: Selection, found: CrowdSummary) -> Paragraph:
    delta = found.recommendation.delta
    if chosen.min_margin is None:
        needed = math.ceil(math.log(delta) / math.log1p(-chosen.max_error))
        return Paragraph(
            f"No item is decided, since no margin could be shown to keep the error within "
            f"{chosen.max_error:g}. The most promising one decided {chosen.decided:,} of the "
            f"{chosen.held_out:,} held-out items, and {chosen.mistakes:,} of them wrongly. It "
            f"takes at least {needed:,} such decisions with no mistake, so add truths, or allow a "
            "larger error.",
            warning=True,
        )
    return Paragraph(
        f"Only items whose margin is above {chosen.min_margin:.4g} are decided, and the rest are "
        f"left for a person. That decides {chosen.share:.1%} of the held-out items, of which "
        f"{chosen.mistakes:,} in {chosen.decided:,} were wrong. With {confidence(delta)} "
        f"confidence the error among the decided items is at most {chosen.max_error:g}."
    )
