"""Make the panels of the items that have a truth resemble the panels of the rest.

Platforms show their test items to many more voters than the others. A vote of twenty is far
better than a vote of three, so an error measured on such items would flatter the rest. Only who
voted on what is looked at here, and never what they said.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from wvjax.tables.reading.sheets import listing
from wvjax.tables.reading.votes import Votes

_LEVEL = 0.01
# A voter who is on this share of the items with a truth, and this much less often on the others.
_OFTEN, _TIMES_RARER = 0.1, 3
_MOST_EMPTIED = 0.05
_MOST_STRANGERS = 0.3
_FEWEST_TO_COMPARE = 30
_MOST_DRAWS = 20
_VOTES_TO_DRAW = 1_000_000
_OTHER_VOTERS = (
    "The items with a truth were seen by other voters than the rest, so their errors say little "
    "about the rest, and no bound is given. For one, add the truth for a random sample of items."
)


class Thinned(NamedTuple):
    """`draws` holds the items with a truth, thinned several times over, or once as they are.

    `comparable` is False if no thinning can make these items stand for the others.
    """

    draws: list[Votes]
    warnings: list[str]
    comparable: bool = True


def thinned(known: Votes, unknown: Votes, names: list[str], rng: np.random.Generator) -> Thinned:
    if not unknown.items:
        return Thinned([known], [])
    larger = are_larger(size_counts(known), size_counts(unknown))

    def resized() -> Votes:
        return _to_sizes_of(known, unknown, rng) if larger else known

    first = resized()
    chance = _chance_to_stay(first, unknown)
    favoured = [names[i] for i in np.flatnonzero(chance < 1)]
    emptied = np.exp(first.per_item(np.log(np.maximum(1 - chance, 1e-300))[first.voter]))
    warnings = []
    if larger:
        warnings.append(
            f"Items with a truth have larger panels than the rest: {known.per_item().mean():.3g} "
            f"votes each on average, against {unknown.per_item().mean():.3g}. So the rules' errors "
            "and the bound were measured after thinning those panels at random to match."
        )
    if emptied.mean() > _MOST_EMPTIED or _are_strangers(known, unknown):
        return Thinned([first], [*warnings, _OTHER_VOTERS], comparable=False)
    if favoured:
        warnings.append(
            "These voters are on items with a truth far more often than on the rest: "
            f"{listing(favoured)}. So the errors were measured after thinning their votes to match."
        )
    count = np.clip(_VOTES_TO_DRAW // len(known.item), 1, _MOST_DRAWS) if warnings else 1
    draws = [first, *(resized() for _ in range(count - 1))]
    return Thinned([_by_lot(votes, chance, rng) for votes in draws], warnings)


def _by_lot(votes: Votes, chance: np.ndarray, rng: np.random.Generator) -> Votes:
    """Each vote stays with its voter's chance, except that no item is left without one."""
    stays = rng.random(len(votes.item)) < chance[votes.voter]
    return votes.only(stays | (votes.per_item(stays) == 0)[votes.item])


def size_counts(votes: Votes) -> np.ndarray:
    """How many items have no vote, one vote, two votes, and so on."""
    return np.bincount(votes.per_item())


def are_larger(these: np.ndarray, those: np.ndarray) -> bool:
    """Whether, for some size, fewer of these panels are that small than chance would allow."""
    length = max(len(these), len(those))
    these, those = (np.pad(x, (0, length - len(x))) for x in (these, those))
    sizes = np.flatnonzero(these + those)[:-1]
    small, others_small = these.cumsum()[sizes], those.cumsum()[sizes]
    count, others = int(these.sum()), int(those.sum())
    pooled = (small + others_small) / (count + others)
    # Each binomial tail is a cautious stand-in for the hypergeometric one of Fisher's test.
    tails = np.minimum(bdtr(small, count, pooled), bdtr(others - others_small, others, 1 - pooled))
    return bool(tails.min(initial=1) * len(sizes) < _LEVEL and len(sizes))


def _to_sizes_of(known: Votes, unknown: Votes, rng: np.random.Generator) -> Votes:
    """Each panel is cut to the size that has the same rank among the other items."""
    sizes, counts = known.per_item(), size_counts(known)
    quantile = (counts.cumsum()[sizes] - rng.random(known.items) * counts[sizes]) / known.items
    wanted = np.quantile(unknown.per_item(), quantile, method="inverted_cdf")
    # Those who do the rest of the work are kept first, for some only ever see test items.
    claim = (unknown.per_voter() + 1e-6) / np.maximum(known.per_voter(), 1)
    order = np.lexsort([rng.exponential(size=len(known.item)) / claim[known.voter], known.item])
    place = np.empty(len(order), int)
    place[order] = np.arange(len(order)) - (sizes.cumsum() - sizes)[known.item]
    return known.only(place < wanted[known.item])


def _chance_to_stay(known: Votes, unknown: Votes) -> np.ndarray:
    """For each voter's votes. It is below 1 for, say, an expert who saw only the test items."""
    here, there = known.per_voter(), unknown.per_voter()
    ratio = (there / unknown.items) / (np.maximum(here, 1) / known.items)
    by_chance = bdtr(there, here + there, unknown.items / (known.items + unknown.items))
    favoured = (here >= _OFTEN * known.items) & (ratio * _TIMES_RARER < 1)
    return np.where(favoured & (by_chance * known.voters < _LEVEL), ratio, 1.0)


def _are_strangers(known: Votes, unknown: Votes) -> bool:
    """Whether much of the rest is by voters who saw no truth, beyond what few truths explain."""
    seen = known.per_voter()
    # Good and Turing's estimate of the share of further votes that unseen voters would cast.
    expected = np.count_nonzero(seen == 1) / len(known.item)
    excess = np.mean(seen[unknown.voter] == 0) - expected
    return bool(known.items >= _FEWEST_TO_COMPARE and excess > _MOST_STRANGERS)
