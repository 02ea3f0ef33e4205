"""The rules that combine votes, and those of them that need only the voters' records."""

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from wvjax.tables.reading.votes import UNKNOWN, Votes
from wvjax.voting.conventions import TIE_TOLERANCE

RuleName: TypeAlias = Literal[
    "majority",
    "bayes",
    "low_confidence",
    "high_confidence",
    "per_class",
    "semi_supervised",
    "best_voter",
    "constant",
]
# Of rules that do equally well, the earliest is recommended.
RULES: tuple[RuleName, ...] = get_args(RuleName)
# These are fitted by `fit`, from counts alone.
COUNTING_RULES: tuple[RuleName, ...] = tuple(x for x in RULES if x != "semi_supervised")
BASELINES: tuple[RuleName, ...] = ("best_voter", "constant")


class Records(NamedTuple):
    """`confusion` counts votes as voters × said × true class, and `items` counts each class."""

    confusion: np.ndarray
    items: np.ndarray

    @property
    def right(self) -> np.ndarray:
        """Each voter's right votes on each true class."""
        return np.diagonal(self.confusion, axis1=1, axis2=2)

    @property
    def seen(self) -> np.ndarray:
        """Each voter's votes on each true class."""
        seen: np.ndarray = np.einsum("vst->vt", self.confusion)
        return seen

    def without(self, part: "Records") -> "Records":
        return Records(self.confusion - part.confusion, self.items - part.items)


class Rule(NamedTuple):
    """A vote adds `weights[voter, said]` to `bias`, a score for each class. The highest one wins.

    With a `rank`, only the highest voter on each item is heard.
    """

    weights: np.ndarray
    bias: np.ndarray
    rank: np.ndarray | None = None

    def lead_of_yes(self) -> tuple[np.ndarray, np.ndarray, float]:
        """For two classes: what each voter's yes adds to it, what their no adds, and the bias."""
        if_no, if_yes = (self.weights[..., 1] - self.weights[..., 0]).T
        return if_yes, if_no, float(self.bias[1] - self.bias[0])


class Tally(NamedTuple):
    """`leaders` marks the top scores, as classes × items, and `margin` is the winner's lead.

    The margin is 0 for a tie. It is 0 too where infinite weights clash, and then no class leads.
    """

    leaders: np.ndarray
    margin: np.ndarray

    @property
    def decision(self) -> np.ndarray:
        return np.where(self.margin > 0, self.leaders.argmax(axis=0), UNKNOWN)

    def losses(self, truth: np.ndarray) -> np.ndarray:
        """Each item's chance of a mistake, if a tie is settled by lot."""
        leads = self.leaders[truth, np.arange(len(truth))]
        losses: np.ndarray = 1 - leads / np.maximum(self.leaders.sum(axis=0), 1)
        return losses


def checked_rule(name: Any) -> RuleName:
    for rule in RULES:
        if isinstance(name, str) and name.replace("-", "_") == rule:
            return rule
    raise ValueError(f"the rule for a table is one of {', '.join(RULES)}; not {name!r:.40}")


def records(votes: Votes) -> Records:
    """The counts on items whose truths are all known."""
    classes = votes.classes
    cell = (votes.voter * classes + votes.said) * classes + votes.truth[votes.item]
    confusion = np.bincount(cell, None, votes.voters * classes**2).reshape(-1, classes, classes)
    return Records(confusion, np.bincount(votes.truth, None, classes))


def fit(name: RuleName, counts: Records) -> Rule:
    classes, log_prior = len(counts.items), np.log1p(counts.items)
    if name == "constant":
        return Rule(np.zeros(counts.confusion.shape), log_prior)
    if name == "per_class":
        # One imagined vote of each kind keeps a short record from ruling out a class.
        return Rule(np.log1p(counts.confusion) - np.log(counts.seen + classes)[:, None], log_prior)
    right, seen = counts.right.sum(axis=1), counts.seen.sum(axis=1)
    weights = np.zeros(counts.confusion.shape)
    own = np.arange(classes)
    weights[:, own, own] = single_weights(name, right, seen, classes)[:, None]
    if name != "best_voter":
        return Rule(weights, np.zeros(classes))
    order = np.argsort((right + 1) / (seen + classes), kind="stable")
    return Rule(weights, np.zeros(classes), rank=order.argsort())


def single_weights(name: RuleName, k: np.ndarray, m: np.ndarray, classes: int) -> np.ndarray:
    """One weight for each voter, who was right k times in m. A guesser's is 0.

    Mistakes are taken to fall evenly on the other classes. With two classes these are the
    weights of `wvjax.voting.estimated`.
    """
    others = classes - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        match name:
            case "low_confidence":
                weights = (classes * k - m) / (classes * m)
            case "high_confidence":
                weights = np.log(others * k) - np.log(m - k)
            case "bayes":
                weights = np.log(others * (k + 1)) - np.log(m - k + others)
            case _:
                return np.ones(k.shape)
    return np.where(m > 0, weights, 0.0)


def scores(weights: np.ndarray, votes: Votes) -> np.ndarray:
    """The sum of each item's weights, as classes × items: NumPy is quickest across long rows."""
    return np.ascontiguousarray((votes.matrix @ weights.reshape(-1, votes.classes)).T)


def tally(rule: Rule, votes: Votes) -> Tally:
    if rule.rank is not None:
        rank, highest = rule.rank[votes.voter], np.full(votes.items, -1)
        np.maximum.at(highest, votes.item, rank)
        votes = votes.only(rank == highest[votes.item])
    total = scores(rule.weights, votes) + rule.bias[:, None]
    finite = np.where(np.isinf(rule.weights), 0, np.abs(rule.weights))
    size = votes.matrix @ finite.sum(axis=2).ravel() + np.abs(rule.bias).sum()
    best = total.max(axis=0)
    leaders = total >= best - TIE_TOLERANCE * size
    alone = leaders.sum(axis=0) == 1
    # Voters who are each certain contradict one another, and so no class is possible.
    leaders[:, np.isinf(best) & ~alone] = False
    with np.errstate(invalid="ignore"):
        lead = best - np.where(leaders, -np.inf, total).max(axis=0)
    return Tally(leaders, np.where(alone, lead, 0.0))
