"""Find a tree that `proof_checker` accepts. Nothing here is trusted."""

from collections.abc import Callable, Mapping
from fractions import Fraction

from wvjax.conjecture.proof_checker import (
    BOUND,
    ROOT,
    WEAK,
    Node,
    Tables,
    children,
    largest_bound,
    tables,
)

# A box whose centre comes this near the bound needs a lower cap, and not a narrower box.
_NEARLY_FAILING = BOUND * Fraction(98, 100)
_NARROW = Fraction(1, 256)


def find_tree(advance: Callable[[int], None]) -> str:
    """Split nodes until each passes. `advance` is called for each cap's tables."""
    by_cap = {}
    for tail in tables():
        # The search goes down the caps, so a copy of each is kept, with its columns contiguous.
        by_cap[tail.cap] = tail._replace(losing=tail.losing.copy(order="F"))
        advance(1)
    codes, uncovered = [], [ROOT]
    while uncovered:
        node = uncovered.pop()
        codes.append(choose_code(node, by_cap))
        if codes[-1] != ".":
            uncovered += children(node, codes[-1])[::-1]
    return "".join(codes)


def choose_code(node: Node, by_cap: Mapping[Fraction, Tables]) -> str:
    """Make the node a leaf, split it on the next expert, or halve its widest side."""
    tail = by_cap[node.cap]
    if largest_bound(node.head, tail) < BOUND:
        return "."
    widths = [high - low for low, high in node.head]
    widest = max(widths, default=Fraction(0))
    centre = tuple(((low + high) / 2, (low + high) / 2) for low, high in node.head)
    if node.cap > WEAK and (widest < _NARROW or largest_bound(centre, tail) >= _NEARLY_FAILING):
        return "c"
    return str(widths.index(widest) + 1)
