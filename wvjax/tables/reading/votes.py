"""Who voted which way on what, as flat arrays with an entry for each vote."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Votes:
    """Vote v is `sign[v]` = ±1, from `voter[v]` on `item[v]`. An unknown `truth` is 0.

    The votes are sorted by item, so that each item's panel is one stretch of them.
    """

    item: np.ndarray
    voter: np.ndarray
    sign: np.ndarray
    truth: np.ndarray
    voters: int

    @property
    def items(self) -> int:
        return len(self.truth)

    @property
    def right(self) -> np.ndarray:
        right: np.ndarray = self.sign == self.truth[self.item]
        return right

    def on_items(self, chosen: np.ndarray) -> "Votes":
        """The votes on the items that a mask chooses, which are numbered anew."""
        kept = chosen[self.item]
        item = (np.cumsum(chosen) - 1)[self.item[kept]]
        return Votes(item, self.voter[kept], self.sign[kept], self.truth[chosen], self.voters)

    def by_voters(self, chosen: np.ndarray) -> "Votes":
        """The votes of the voters that a mask chooses. Voters and items keep their numbers."""
        kept = chosen[self.voter]
        return Votes(self.item[kept], self.voter[kept], self.sign[kept], self.truth, self.voters)

    def per_item(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value over each item's votes, or else their number."""
        return np.bincount(self.item, values, self.items)

    def per_voter(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.voter, values, self.voters)
