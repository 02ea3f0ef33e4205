"""A plane slice through the leaves of the gap's proof, for a picture."""

from fractions import Fraction
from typing import NamedTuple

from wvjax.conjecture.proof_checker import Node


class Tile(NamedTuple):
    """Where a leaf meets the slice: the ranges of x₁ and x₂, and how many experts its head has."""

    leader: tuple[float, float]
    followers: tuple[float, float]
    head_size: int


def tiles(leaves: list[Node]) -> list[Tile]:
    """The leaves' shares of the committees whose edges are (x₁, x₂, x₂)."""
    found = []
    for head, cap in leaves:
        if len(head) > 3:
            continue  # Its head needs one more expert with an edge above 0.
        leader, *others = [*head, *[(Fraction(0), cap)] * (3 - len(head))]
        low, high = max(low for low, _ in others), min(high for _, high in others)
        if low < high:
            first = float(leader[0]), float(leader[1])
            found.append(Tile(first, (float(low), float(high)), len(head)))
    return found
