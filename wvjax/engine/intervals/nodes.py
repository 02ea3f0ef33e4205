"""The nodes of a graph of scalar operations, and sums of them with exact coefficients."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from wvjax.engine.intervals.facts import Facts


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A kernel's name and its inputs; or "variable" and its column; or "constant" and its ends."""

    number: int  # Above those of its inputs.
    operation: str
    inputs: tuple["Node", ...]
    data: tuple[float, ...]
    facts: Facts

    @property
    def value(self) -> float | None:
        """The number, if this is a constant that is known exactly."""
        exact = self.operation == "constant" and self.data[0] == self.data[1]
        return self.data[0] if exact else None


def ancestry(outputs: Iterable[Node], since: int = 0) -> list[Node]:
    """The nodes, numbered `since` or later, that the outputs need: inputs first."""
    found: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        node = waiting.pop()
        if node.number >= since and node not in found:
            found.add(node)
            waiting.extend(node.inputs)
    return sorted(found, key=lambda node: node.number)


class Sum(NamedTuple):
    """constant + Σ coefficient × node, with the nodes in order and no coefficient 0."""

    terms: tuple[tuple[Node, Fraction], ...]
    constant: Fraction = Fraction(0)

    def scaled(self, factor: Fraction) -> "Sum":
        terms = tuple((node, weight * factor) for node, weight in self.terms)
        return Sum(terms, self.constant * factor)

    def plus(self, other: "Sum") -> "Sum":
        weights = dict(self.terms)
        for node, weight in other.terms:
            weights[node] = weights.get(node, 0) + weight
        terms = sorted(weights.items(), key=lambda term: term[0].number)
        return Sum(tuple(term for term in terms if term[1]), self.constant + other.constant)

    @property
    def direction(self) -> "Sum":
        """The same for all sums that differ by a factor and a constant. Its first weight is 1."""
        return Sum(self.terms).scaled(1 / self.terms[0][1])

    @property
    def in_floats(self) -> bool:
        """Whether each coefficient is exactly a float, and far from underflow and overflow."""
        numbers = [self.constant, *(weight for _, weight in self.terms)]
        return all(x == 0 or (1e-200 < abs(x) < 1e200 and float(x) == x) for x in numbers)
