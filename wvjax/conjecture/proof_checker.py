"""Replay the finite part of the proof that the gap, with ties split, is below 1/16 for every n.

Read it beside docs/gap-theorem.md, whose lemmas and letters it uses. It needs Python and NumPy
alone, so a copy runs by itself:  python proof_checker.py gap.json

No float is used. A number is a `Fraction`, a Python integer, or a NumPy integer in stated units.
Every bound on a probability or a payoff rounds up, and every bound on exp(−R) rounds down. Both
`//` and `>>` round down, for negative numbers too. Only NumPy's integers could overflow, so a
comment bounds each of their products.
"""

import json
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from math import ceil, floor, isqrt
from typing import Any, NamedTuple, TypeAlias

import numpy as np

FORMAT = "wvjax gap proof"
BOUND = Fraction(1, 16)
UNIT = 2**24  # Probabilities, payoffs and exp(−R) are in units of 1/UNIT.
STEP = 512  # Margins, and the ends of levels, are in units of 1/STEP.
BUDGETS = 1472  # Every budget is below this.
ZERO, LAST = 2 * STEP, 5 * STEP  # Column i is the margin (i − ZERO)/STEP, from −2 to 3.
WEAK, CAP_STEP = Fraction(1, 8), Fraction(1, 32)
NARROWEST = Fraction(1, 2**20)
# These only limit the work: the size of a file, and the head's outcomes summed over the leaves.
MOST_BYTES, MOST_OUTCOMES = 2**16, 2**17

Head: TypeAlias = tuple[tuple[Fraction, Fraction], ...]


class RejectedError(ValueError):
    """The certificate does not prove the theorem."""


class Node(NamedTuple):
    """The committees whose first edges lie in the ranges of `head`, and the rest at most `cap`."""

    head: Head
    cap: Fraction


ROOT = Node((), Fraction(1))


class Tables(NamedTuple):
    """Lemma 4's tables for one cap, with a row for each budget."""

    cap: Fraction
    losing: np.ndarray  # A, from 0 to UNIT, in int32. The other two are in int64.
    weight: np.ndarray  # W, from 0 to UNIT.
    squares: np.ndarray  # Q, exact in units of 1/STEP².


def divide_up(numerator: Any, denominator: int) -> Any:
    return -(-numerator // denominator)


@cache
def exp_below(t: Fraction) -> Fraction:
    """A Taylor polynomial of odd degree, which is at most exp(t) for every real t."""
    total = Fraction(1)
    for k in range(31, 0, -1):
        total = 1 + total * t / k
    return total


@cache
def w_below(y: Fraction) -> int:
    """w(y) = exp(2y)(1 − y)/(1 + y), for −1 < y ≤ 1, rounded down to a whole number of units."""
    return max(0, floor(UNIT * exp_below(2 * y) * (1 - y) / (1 + y)))


def weak_table(budgets: int) -> np.ndarray:
    """Lemma 3's bound for each budget j and margin s. There j + 8 ≤ 256 T < j + 9."""
    # Entry i of `bump` and `normal` bounds a decreasing function at z = (i − 256)/256, which runs
    # from −1 to 6. So it also bounds that function at every larger z.
    falling = [ceil(UNIT / exp_below(Fraction(i, 256) ** 2 / 2)) for i in range(6 * 256 + 1)]
    bump = np.array([UNIT] * 256 + falling, np.int64)  # exp(−max(z, 0)²/2)
    # Q̄(z): an upper Riemann sum (below 2³⁵) with 1/(256 √(2π)) < 1/640, and Q̄(6) < exp(−18).
    normal = divide_up(np.cumsum(bump[::-1])[::-1], 640) + bump[-1]
    table = np.empty((budgets, LAST + 1), np.int64)
    for j in range(budgets):
        # At most 512 (s + V), and below 2¹³ in size.
        centre = np.arange(LAST + 1, dtype=np.int64) - ZERO + 2 * j
        # 2¹⁶ √(256 T), rounded whichever way lowers 256 z = 8 · centre / √(256 T).
        root = np.where(centre > 0, isqrt((j + 9) << 32) + 1, isqrt((j + 8) << 32))
        i = (centre << 19) // root + 256
        inside = i.clip(0, len(bump) - 1)
        # The divisor is at most 2¹⁶ √(128 T), and the dividend is at most 2⁴⁰.
        bound = normal[inside] + divide_up(bump[inside] << 16, isqrt((j + 8) << 31))
        table[j] = np.where(i < 0, UNIT, np.minimum(UNIT, divide_up(4 * bound, 3)))
    table[:, ZERO + 1 :] = np.minimum(table[:, ZERO + 1 :], UNIT // 2)  # top(s)
    return table


def tables(budgets: int = BUDGETS) -> Iterator[Tables]:
    """Lemma 4's tables for the caps 1/8, 5/32, …, 1. Each A is overwritten by the next.

    A row depends on earlier rows alone, so fewer `budgets` give the same tables, cut short.
    """
    # A is read as 1 to the left of −2, and as its last column to the right of 3.
    padded = np.full((budgets, STEP + LAST + 1 + STEP), UNIT, np.int32)
    losing = padded[:, STEP:-STEP]
    losing[:] = weak_table(budgets)
    padded[:, -STEP:] = losing[:, -1:]
    weight = [UNIT - divide_up(UNIT * (j + 1), 11 * 256) for j in range(budgets)]
    squares = [(j + 1) * STEP**2 // 256 for j in range(budgets)]
    for level in range(int(WEAK * STEP), STEP + 1):
        cap = Fraction(level, STEP)
        if cap > WEAK:
            cost, w = 256 * (level - 1) ** 2 // STEP**2, w_below(cap)
            admit_level(padded, level, cost)
            for j in range(cost, budgets):
                weight[j] = min(weight[j], weight[j - cost] * w // UNIT)
                squares[j] = max(squares[j], squares[j - cost] + level**2)
        if cap % CAP_STEP == 0:
            yield Tables(cap, losing, np.array(weight, np.int64), np.array(squares, np.int64))


def admit_level(padded: np.ndarray, level: int, cost: int) -> None:
    """Lemma 4's step for A, in place, for the experts with l < x ≤ h."""
    low, high = level - 1, level  # l and h
    entries, width = padded.reshape(-1), padded.shape[1]
    # For speed, a few rows are treated as one long row. They are no more than `cost`, so the rows
    # that they read are finished.
    rows = min(cost, 16)
    top = np.full((rows, width), UNIT, np.int32)
    top[:, STEP + ZERO + 1 :] = UNIT // 2
    for j in range(cost, len(padded), rows):
        block = padded[j : j + rows]
        target = block.reshape(-1)[STEP:-STEP]
        source = (j - cost) * width + STEP
        if_right = entries[source + low :][: len(target)]  # A[j − c, s + l]
        if_wrong = entries[source - high :][: len(target)]  # A[j − c, s − h]
        # The mean is if_right − (if_right − if_wrong)(1 − l)/2, and (1 − l)/2 = (STEP − low)/2¹⁰.
        # What is subtracted rounds down, so the mean rounds up.
        drop = scale_down(if_right - if_wrong, STEP - low)
        np.maximum(target, np.subtract(if_right, drop, out=drop), out=target)
        np.minimum(block, top[: len(block)], out=block)
        # The padding on the left is still UNIT. That on the right follows the last column.
        block[:, -STEP:] = block[:, -STEP - 1, None]


def scale_down(values: np.ndarray, factor: int) -> np.ndarray:
    """⌊values · factor / 2¹⁰⌋, in place, for |values| ≤ 2²⁴ and factor ≤ 2⁹.

    The whole product would overflow int32. With values = 2¹⁰ q + r, neither product passes 2²³.
    """
    quotient = values >> 10
    quotient *= factor
    values &= 2**10 - 1
    values *= factor
    values >>= 10
    values += quotient
    return values


def node_bounds(head: Head, tail: Tables) -> np.ndarray:
    """Lemma 5's B for each budget, from 0 to UNIT."""

    def given(votes: int, margin: Fraction, w: int) -> np.ndarray:
        """B given the first votes, whose least sum is `margin`. `w` is in units of 1/UNITᵛᵒᵗᵉˢ."""
        if votes == len(head):
            column = floor(STEP * margin) + ZERO
            losing = UNIT if column < 0 else tail.losing[:, min(column, LAST)]
            # Lowering w(η) to 2¹⁴ can only raise the payoff. It keeps w · W at most 2⁶².
            w = min(w * UNIT // UNIT**votes, UNIT << 14)
            payoff = np.maximum(0, UNIT - w * tail.weight // UNIT)
            return np.asarray(divide_up(losing * payoff, UNIT))  # At most 2⁴⁸, in int64.
        low, high = head[votes]
        if_right = given(votes + 1, margin + low, w * w_below(high))
        if_wrong = given(votes + 1, margin - high, w * w_below(-low))
        return np.asarray(np.maximum(*(mean_up(if_right, if_wrong, x) for x in (low, high))))

    return given(0, Fraction(0), 1)


def mean_up(if_right: np.ndarray, if_wrong: np.ndarray, x: Fraction) -> Any:
    """The mean over the vote of an expert with edge x = a/b. As b ≤ 2²¹, no sum passes 2⁴⁶."""
    a, b = x.as_integer_ratio()
    return divide_up((b + a) * if_right + (b - a) * if_wrong, 2 * b)


def excused(head: Head, tail: Tables) -> np.ndarray:
    """For each budget, whether Lemma 6 settles its committees. The comparison is exact."""
    near_maximiser = (
        len(head) >= 3
        and head[0][0] >= Fraction(7, 8)
        and head[1][1] <= Fraction(5, 8)
        and head[2][0] >= Fraction(3, 8)
    )
    room = Fraction(1, 16) - sum(high**2 for _, high in head[3:])
    return near_maximiser & (tail.squares <= floor(STEP**2 * room))


def largest_bound(head: Head, tail: Tables) -> Fraction:
    """The largest B among the budgets that Lemma 6 does not settle."""
    return Fraction(int(node_bounds(head, tail)[~excused(head, tail)].max(initial=0)), UNIT)


def children(node: Node, code: str) -> tuple[Node, Node]:
    """Two nodes that hold, between them, every committee of this one."""
    head, cap = node
    if code == "c" and cap > WEAK and len(head) < 9:
        return Node(head, cap - CAP_STEP), Node((*head, (cap - CAP_STEP, cap)), cap)
    i = "123456789".find(code)
    if not 0 <= i < len(head) or head[i][1] - head[i][0] <= NARROWEST:
        raise RejectedError(f"a node cannot be split by {code!r}")
    low, high = head[i]
    middle = (low + high) / 2
    before, after = head[:i], head[i + 1 :]
    return Node((*before, (low, middle), *after), cap), Node((*before, (middle, high), *after), cap)


def leaves(tree: str) -> list[Node]:
    """The leaves of a tree in preorder, if they hold every committee."""
    found, uncovered = [], [ROOT]
    for code in tree:
        if not uncovered:
            raise RejectedError("the tree goes on after every committee is covered")
        node = uncovered.pop()
        if code == ".":
            found.append(node)
        else:
            uncovered += children(node, code)[::-1]
    if uncovered:
        raise RejectedError("the tree is cut short: some committees are left uncovered")
    if sum(2 ** len(node.head) for node in found) > MOST_OUTCOMES:
        raise RejectedError(f"its leaves' heads have more than {MOST_OUTCOMES:,} outcomes in all")
    return found


def check(tree: str, advance: Callable[[int], None] = lambda caps: None) -> None:
    """Return only if the leaves hold every committee, and each has a bound below 1/16."""
    nodes = leaves(tree)
    # Every node's cap is one of the tables' caps, so no leaf is passed over.
    for tail in tables():
        for head in (node.head for node in nodes if node.cap == tail.cap):
            if (bound := largest_bound(head, tail)) >= BOUND:
                ranges = ", ".join(f"[{low}, {high}]" for low, high in head)
                raise RejectedError(
                    f"the leaf with head ({ranges}) and cap {tail.cap} has the bound {bound}, "
                    f"which is not below {BOUND}"
                )
        advance(1)


def read(text: bytes) -> str:
    """The tree in a certificate's file, without whitespace."""
    if len(text) > MOST_BYTES:
        raise RejectedError(f"a proof of the gap has at most {MOST_BYTES:,} bytes")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as problem:
        raise RejectedError(f"truncated, or not JSON: {problem}") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise RejectedError(f"its format is not {FORMAT!r}")
    if type(version := fields.get("version")) is not int or version != 1:
        raise RejectedError(f"it has version {version!r:.20}, and this checker reads 1")
    # A further field, such as another constant, would seem to have been checked.
    if set(fields) != {"format", "version", "tree"} or not isinstance(fields["tree"], str):
        raise RejectedError("it must have a format, a version, a tree as text, and nothing else")
    return "".join(fields["tree"].split())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python proof_checker.py gap.json")
    try:
        with open(sys.argv[1], "rb") as file:
            check(read(file.read(MOST_BYTES + 1)))
    except (RejectedError, OSError) as problem:
        sys.exit(f"rejected: {problem}")
    print("accepted: by Lemmas 1 to 6, with ties split, the gap is below 1/16 for every n")
