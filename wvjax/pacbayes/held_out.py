"""What the certificates need to know of held-out examples: three counts for each pair of voters."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from wvjax.numerics.arguments import is_traced
from wvjax.pacbayes.labels import as_labels, as_predictions, refuse_missing, refuse_unlike

_CHUNK_ENTRIES = 2**23
# Three counts of this many bits fit in a float64's 53, so one product can carry them all.
_COUNT_BITS = 17


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """For each pair of voters, how they fared on the examples held out from both.

    Each field is a symmetric voters × voters array of counts. The statistics of the same voters on
    different examples add, with `+` or `sum`. This is a JAX pytree.

    Attributes:
        both_wrong: The examples on which both voters erred.
        one_wrong: Those on which just one of them did.
        both_right: Those on which neither did.

    >>> statistics([[0, 1], [1, 1]], [1, 1]).one_wrong.tolist()
    [[0, 1], [1, 0]]
    """

    both_wrong: Any
    one_wrong: Any
    both_right: Any

    @property
    def voters(self) -> int:
        return int(self.both_wrong.shape[-1])

    @property
    def overlap(self) -> Any:
        """How many examples were held out from both voters of each pair."""
        return self.both_wrong + self.one_wrong + self.both_right

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        if other.voters != self.voters:
            raise ValueError(
                f"statistics add only for the same voters, but these have {self.voters} "
                f"and {other.voters}"
            )
        return Statistics(
            self.both_wrong + other.both_wrong,
            self.one_wrong + other.one_wrong,
            self.both_right + other.both_right,
        )

    def __radd__(self, zero: int) -> "Statistics":
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statistics) and all(
            np.array_equal(counts, vars(other)[name]) for name, counts in vars(self).items()
        )

    def __repr__(self) -> str:
        if is_traced(self.both_wrong) or np.ndim(self.both_wrong) != 2:
            return f"Statistics({self.both_wrong!r}, {self.one_wrong!r}, {self.both_right!r})"
        overlap = np.asarray(self.overlap)
        return (
            f"<Statistics of {self.voters} voters: at least {overlap.diagonal().min()} held-out "
            f"examples for each, and {overlap.min()} for each pair>"
        )


def statistics(predictions: Any, labels: Any, mask: Any = None) -> Statistics:
    """Count the mistakes that each pair of voters makes on held-out examples.

    `predictions` is voters × examples, and `labels` has an entry for each example. Classes may be
    numbers or strings, and as many as you like. `mask[i, x]` is true if example x was held out from
    voter i; a single row serves all voters, and by default every example was held out from all.

    A certificate is sound if the examples are independent draws from one distribution, no voter was
    fitted to or chosen by its held-out examples, and the mask ignores the examples' values.

    Args:
        predictions: The class that each voter gives each example, as voters × examples.
        labels: The true class of each example.
        mask: True where an example was held out from a voter. By default it is true everywhere.

    Returns:
        The `Statistics` of each pair of voters.

    >>> statistics([["cat", "dog", "dog"], ["cat", "cat", "dog"]], ["cat", "cat", "cat"]).both_wrong
    array([[2, 1],
           [1, 1]])
    """
    predictions, labels = as_predictions(predictions), as_labels("labels", labels)
    voters, examples = predictions.shape
    if labels.shape != (examples,):
        hint = "; transpose predictions" if labels.shape == (voters,) else ""
        raise ValueError(
            f"predictions has {voters} voters (rows) and {examples} examples (columns), so labels "
            f"must have shape ({examples},), not {labels.shape}{hint}"
        )
    refuse_missing("labels", labels)
    mask = None if mask is None else _as_mask(mask, predictions.shape)
    total = Statistics(*np.zeros((3, voters, voters), np.int64))
    width = min(max(_CHUNK_ENTRIES // voters, 1024), 2**_COUNT_BITS - 1)
    for start in range(0, examples, width):
        chunk = np.s_[..., start : start + width]
        held = None if mask is None else _as_booleans(mask[chunk])
        wrong = _mistakes(predictions[chunk], labels[chunk], held, start)
        total += _count_all(wrong) if held is None else _count_held_out(wrong, held)
    return total


def _as_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = as_labels("mask", mask)
    if array.shape not in (shape, shape[1:]):
        raise ValueError(f"mask must have the shape of predictions, {shape}, not {array.shape}")
    return np.broadcast_to(array, shape)


def _as_booleans(mask: np.ndarray) -> np.ndarray:
    if mask.dtype == bool:
        return mask
    if mask.dtype == object:  # As from a pandas table of nullable or mixed columns.
        mask = np.array(mask.tolist())
    if mask.dtype.kind not in "biuf" or not ((mask == 0) | (mask == 1)).all():
        raise ValueError(
            "mask must be True (or 1) where an example was held out, else False (or 0)"
        )
    return mask.astype(bool)


def _mistakes(
    predictions: np.ndarray, labels: np.ndarray, held: np.ndarray | None, start: int
) -> np.ndarray:
    refuse_missing("predictions", predictions, among=held, first_example=start)
    if held is not None and predictions.dtype == object:
        # What was not held out may be missing, and not even comparable.
        refuse_unlike(predictions[held], labels)
        predictions = np.where(held, predictions, np.array(None))
    else:
        refuse_unlike(predictions, labels)
    wrong: np.ndarray = predictions != labels
    return wrong if held is None else wrong & held


def _count_all(wrong: np.ndarray) -> Statistics:
    rows = wrong.astype(np.float32)
    both = (rows @ rows.T).astype(np.int64)
    one = np.add.outer(both.diagonal(), both.diagonal()) - 2 * both
    return Statistics(both, one, wrong.shape[1] - both - one)


def _count_held_out(wrong: np.ndarray, held: np.ndarray) -> Statistics:
    # Write a right vote as 1, a wrong one as c, and one not held out as 0. A pair's products are
    # then 1, c or c², and their sum shows the three counts as its digits in base c. One symmetric
    # product does it, and is exact because every partial sum is an integer below 2⁵³.
    base = 2**_COUNT_BITS
    rows = np.multiply(wrong, base - 1, dtype=np.float64)
    rows += held
    digits = (rows @ rows.T).astype(np.int64)
    return Statistics(
        digits >> 2 * _COUNT_BITS, (digits >> _COUNT_BITS) & (base - 1), digits & (base - 1)
    )
