"""The tests of the assumptions, told in plain words."""

from dataclasses import dataclass

import numpy as np

from wvjax.tables.crowds import assumptions
from wvjax.tables.crowds.assumptions import BALANCED_SHARE, LEVEL
from wvjax.tables.crowds.rules import records
from wvjax.tables.reading.votes import Votes


@dataclass(frozen=True)
class Finding:
    """One assumption's test.

    Attributes:
        violated: Whether the votes contradict it. False may mean only that they are too few.
        p_value: The chance of votes as extreme as these, if the assumption held.
        message: The result in words.

    >>> import wvjax
    >>> said = ["cat", "dog", "eel"]
    >>> wvjax.assess({"ann": said, "bo": said, "truth": said}).assumptions["independence"].violated
    False
    """

    violated: bool
    p_value: float
    message: str


def findings(
    votes: Votes, voters: list[str], labels: list[str], rng: np.random.Generator
) -> dict[str, Finding]:
    """`labels` holds the word for each class. Two of the tests concern two classes only."""
    found = {"independence": _independence(votes, voters, rng)}
    if votes.classes == 2:
        found["balanced_classes"] = _balance(votes, labels)
        found["equal_on_both_classes"] = _evenness(votes, voters, labels, rng)
    return found


def _independence(votes: Votes, voters: list[str], rng: np.random.Generator) -> Finding:
    p_value, correlation, pair = assumptions.dependence(votes, rng)
    if p_value > LEVEL:
        return Finding(False, p_value, "No sign that voters err together, within each class.")
    closest = "" if pair is None else f", and most for {voters[pair[0]]!r} and {voters[pair[1]]!r}"
    misleading = "Do not trust the predicted errors, or" if votes.classes == 2 else "Do not"
    message = (
        "The voters are dependent: within each class their mistakes are correlated, by "
        f"{correlation:.2g} on average{closest}. {misleading} read a margin as a probability."
    )
    return Finding(True, p_value, message)


def _balance(votes: Votes, labels: list[str]) -> Finding:
    p_value, share = assumptions.imbalance(votes), float(np.mean(votes.truth > 0))
    commoner = f"{max(share, 1 - share):.0%} of the items are {labels[share >= 0.5]!r}"
    if min(share, 1 - share) >= BALANCED_SHARE:
        return Finding(False, p_value, f"No sign that one class is much rarer: {commoner}.")
    if p_value > LEVEL:
        return Finding(False, p_value, f"Here {commoner}, which among so few could be chance.")
    message = (
        f"The classes are unbalanced: {commoner}. Of the predicted errors only that of per_class "
        "allows for that, so do not trust the others. Compare each rule with the constant answer."
    )
    return Finding(True, p_value, message)


def _evenness(
    votes: Votes, voters: list[str], labels: list[str], rng: np.random.Generator
) -> Finding:
    p_value = assumptions.class_bias(votes, rng)
    if p_value > LEVEL:
        return Finding(False, p_value, "No sign that voters do better on one class than the other.")
    counts = records(votes)
    right, seen = counts.right, counts.seen
    all_no, all_yes = right.sum(axis=0) / seen.sum(axis=0)
    # Leanings can cancel in the totals, so one voter is named too.
    leaning = _most_lopsided(right, seen)
    on_no, on_yes = right[leaning] / seen[leaning]
    message = (
        f"Voters do better on one class than the other: {voters[leaning]!r} is right on "
        f"{on_yes:.0%} of {labels[1]!r} items and {on_no:.0%} of {labels[0]!r} items, and all of "
        f"them on {all_yes:.0%} and {all_no:.0%}. Of the predicted errors only that of per_class "
        "allows for that, so do not trust the others."
    )
    return Finding(True, p_value, message)


def _most_lopsided(right: np.ndarray, seen: np.ndarray) -> int:
    """The voter whose two records, of voters × classes, differ by the most standard errors."""
    rates = right / np.maximum(seen, 1)
    precision = seen.prod(axis=1) / np.maximum(seen.sum(axis=1), 1)
    return int(np.argmax(np.where(precision > 0, (rates[:, 0] - rates[:, 1]) ** 2 * precision, -1)))
