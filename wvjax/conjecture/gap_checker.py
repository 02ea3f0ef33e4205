"""Replay a certificate that the gap, with ties split, is at most a bound for n experts.

This file uses exact integers and the standard library alone, and can be used by itself:
`check(read(text))` returns only if the certificate proves what it states.

docs/certificates.md gives the format, and proves the bound on a box. A box holds the edges
x = 2p − 1 of the experts, as integers in units of 1/ONE.
"""

import base64
import json
import re
import zlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from math import factorial
from typing import NamedTuple

FORMAT = "wvjax gap certificate"
ONE = 2**44
UNIT = 2**64  # Regrets and their means are rounded up to multiples of 1/UNIT.
MOST_BOXES = 2**30
PIECE = 2**16  # A tree is inflated this many boxes at a time, and never held whole.


class RejectedError(ValueError):
    """The certificate does not prove what it states."""


class Tree:
    """One code for each box, kept compressed. Making it reads it once, to count the boxes."""

    def __init__(self, packed: bytes, n: int) -> None:
        self.packed, self.boxes, uncovered = packed, 0, 1
        for piece in self.pieces():
            self.boxes += len(piece)
            # A leaf closes one open box, and a halving opens one more. Most files that only pad a
            # tree out are stopped here, at their first piece; `check` does not rely on it.
            uncovered += len(piece) - 2 * piece.count(0)
            if uncovered < 0:
                raise RejectedError("the tree goes on after the cube is covered")
            if uncovered > n * ONE.bit_length():
                raise RejectedError("the tree is deeper than a box can be halved")
            if self.boxes > MOST_BOXES:
                raise RejectedError(f"the tree has more than {MOST_BOXES:,} boxes")

    def pieces(self) -> Iterator[bytes]:
        stream = zlib.decompressobj()
        # zlib copies the input that it has not used, so that is handed over in pieces too.
        for start in range(0, len(self.packed), PIECE):
            unread = self.packed[start : start + PIECE]
            while piece := stream.decompress(unread, PIECE):
                unread = stream.unconsumed_tail
                yield piece
            if stream.unused_data:
                break
        if not stream.eof or stream.unused_data:
            raise ValueError("its tree is cut short, or has something after it")

    def __len__(self) -> int:
        return self.boxes

    def __iter__(self) -> Iterator[int]:
        return (code for piece in self.pieces() for code in piece)


class Statement(NamedTuple):
    n: int
    bound: Fraction
    tree: Tree


def read(text: bytes) -> Statement:
    try:
        fields = json.loads(text)
        if fields["format"] != FORMAT:
            raise ValueError(f"its format is not {FORMAT!r}")
        if fields["version"] != 1:
            raise ValueError(f"it has version {fields['version']!r}, and this checker reads 1")
        if type(fields["n"]) is not int or not 1 <= fields["n"] <= 20:
            raise ValueError("n must be a whole number from 1 to 20")
        if not re.fullmatch("[0-9]{1,1000}/[1-9][0-9]{0,1000}", fields["bound"]):
            raise ValueError("the bound must be a fraction, such as 1/15")
        if Fraction(fields["bound"]) > 2:
            raise ValueError("the bound must be at most 2")
        tree = Tree(base64.b64decode(fields["tree"], validate=True), fields["n"])
    except RejectedError:
        raise
    except KeyError as missing:
        raise RejectedError(f"not a certificate: it has no field {missing}") from None
    except (ValueError, TypeError, RecursionError, zlib.error) as problem:
        raise RejectedError(f"truncated, or not a certificate: {problem}") from None
    return Statement(fields["n"], Fraction(fields["bound"]), tree)


def check(statement: Statement, advance: Callable[[int], None] = lambda boxes: None) -> Fraction:
    """The largest bound on a leaf, if the leaves cover the cube and none exceeds the statement."""
    n, largest = statement.n, Fraction(0)
    uncovered = [([0] * n, [ONE] * n)]
    for code in statement.tree:
        if not uncovered:
            raise RejectedError("the tree goes on after the cube is covered")
        lo, hi = uncovered.pop()
        # Only points with x₁ ≥ … ≥ xₙ matter.
        lo, hi = [max(lo[i:]) for i in range(n)], [min(hi[: i + 1]) for i in range(n)]
        if code == 0:
            largest = max(largest, bound_on_box(lo, hi))
            if largest > statement.bound:
                raise RejectedError(
                    f"it states {float(statement.bound)}, but a box gives {float(largest)}"
                )
        elif code <= n and hi[code - 1] - lo[code - 1] >= 2:
            i = code - 1
            middle = (lo[i] + hi[i]) // 2
            uncovered.append(([*lo[:i], middle, *lo[i + 1 :]], hi))
            uncovered.append((lo, [*hi[:i], middle, *hi[i + 1 :]]))
        else:
            raise RejectedError(f"a box cannot be halved along axis {code}")
        advance(1)
    if uncovered:
        raise RejectedError("part of the cube is left uncovered")
    return largest


def bound_on_box(lo: list[int], hi: list[int]) -> Fraction:
    # For each outcome η, at its best corner: P(η) and P(−η), scaled alike, and x · η.
    outcomes = [(1, 1, 0)]
    for low, high in zip(lo, hi, strict=True):
        votes = ((ONE + high, ONE - high, high), (ONE - low, ONE + low, -low))
        outcomes = [(a * p, b * q, m + x) for a, b, m in outcomes for p, q, x in votes]
    spread = sum(hi) - sum(lo)
    means = [regret(a, b, m) if m <= spread and b < a else 0 for a, b, m in outcomes]
    # Average over the last expert's vote, at whichever end of its range gives more; and repeat.
    for low, high in zip(lo[::-1], hi[::-1], strict=True):
        means = [
            ceiling((r + w) * ONE + (r - w) * (high if r > w else low), 2 * ONE)
            for r, w in zip(means[::2], means[1::2], strict=True)
        ]
    return Fraction(means[0], UNIT)


# EXP[k] / EXP[0] = 1 / (k! ONEᵏ)
EXP = [factorial(5) // factorial(k) * ONE ** (5 - k) for k in range(6)]


def regret(mass: int, antimass: int, margin: int) -> int:
    """max(0, 1 − (antimass / mass) · E), for E the series of exp(2 max(margin, 0)) to degree 5."""
    t = 2 * max(margin, 0)
    series = EXP[0] + t * (EXP[1] + t * (EXP[2] + t * (EXP[3] + t * (EXP[4] + t * EXP[5]))))
    return max(0, UNIT - UNIT * antimass * series // (mass * EXP[0]))


def ceiling(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
