"""Who said what about which item, as flat arrays with an entry for each vote."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

# The class of a missing vote, of an unknown truth, and of an item that is left undecided.
UNKNOWN = -1


@dataclass(frozen=True)
class Votes:
    """In vote v, `voter[v]` says that `item[v]` is of the class `said[v]`.

    Classes are numbered from 0, and of two classes 0 is no and 1 is yes. The votes are sorted by
    item, so that each item's panel, which is the voters who saw it, is one stretch of them.
    """

    item: np.ndarray
    voter: np.ndarray
    said: np.ndarray
    truth: np.ndarray
    voters: int
    classes: int = 2

    @property
    def items(self) -> int:
        return len(self.truth)

    @property
    def known(self) -> np.ndarray:
        """Which items have a truth."""
        known: np.ndarray = self.truth != UNKNOWN
        return known

    @property
    def right(self) -> np.ndarray:
        right: np.ndarray = self.said == self.truth[self.item]
        return right

    @functools.cached_property
    def matrix(self) -> csr_array:
        """A row for each item, with a 1 for each vote in the column voter × classes + said."""
        ends = np.concatenate([[0], np.cumsum(self.per_item())])
        return csr_array(
            (np.ones(len(self.item)), self.voter * self.classes + self.said, ends),
            shape=(self.items, self.voters * self.classes),
        )

    def on_items(self, chosen: np.ndarray) -> "Votes":
        """The votes on the items that a mask chooses, which are numbered anew."""
        kept = self.only(chosen[self.item])
        return replace(kept, item=(np.cumsum(chosen) - 1)[kept.item], truth=self.truth[chosen])

    def only(self, kept: np.ndarray) -> "Votes":
        """The votes that a mask keeps. Voters and items keep their numbers."""
        return replace(self, item=self.item[kept], voter=self.voter[kept], said=self.said[kept])

    def per_item(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value over each item's votes, or else their number."""
        return np.bincount(self.item, values, self.items)

    def per_voter(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.voter, values, self.voters)

    @functools.cached_property
    def by_class(self) -> np.ndarray:
        """The number of votes for each class, as classes × items."""
        cell = self.said.astype(int) * self.items + self.item
        return np.bincount(cell, None, self.classes * self.items).reshape(self.classes, self.items)

    @functools.cached_property
    def unanimous(self) -> "Votes":
        """The items on which all the votes agree."""
        return self.on_items(self.by_class.max(axis=0) == self.per_item())
