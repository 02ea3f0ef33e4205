"""Which kernel gives an exact error, with what tables, and whether they are within its limits."""

import math
from dataclasses import dataclass
from typing import Any

from wvjax.numerics import exact
from wvjax.voting.estimated import committees, convolution
from wvjax.voting.estimated.weights import Rule

# The most entries in the half that is sorted, in the half that is streamed, and in the experts'
# own tables together. The first and last bound the memory, and the second the time.
_MAX_SORTED = 12_500_000
_MAX_STREAMED = 140_000_000
_MAX_TABULATED = 5_000_000
# The lattice kernel's limits on m, on n·m (time), and on n²·m (memory of a gradient).
_MAX_LATTICE = (2_000, 200_000, 200_000_000)
# Streaming this many entries takes a small part of the time that compiling does.
_CHEAP = 2_000_000


@dataclass(frozen=True)
class Plan:
    """What must be known before tracing."""

    rule: Rule
    capacities: tuple[int, ...]
    folded: bool
    on_lattice: bool

    @property
    def sizes(self) -> list[int]:
        return [(capacity + 1) * (1 if self.folded else 2) for capacity in self.capacities]

    @property
    def entries(self) -> int:
        """Roughly the largest table that the kernel holds."""
        n, width = len(self.sizes), max(self.sizes)
        if self.on_lattice:
            return (n + 2 * width) * width
        return max(n * width, *_half_sizes(self.sizes))

    @property
    def work(self) -> float:
        """The time in streamed entries, or ∞ past the limits."""
        n, most = len(self.capacities), max(self.capacities)
        if self.on_lattice:
            loads = (most, n * most, n * n * most)
            fits = all(load <= limit for load, limit in zip(loads, _MAX_LATTICE, strict=True))
            return (n * most) ** 2 / 100 if fits else math.inf
        if n * max(self.sizes) > _MAX_TABULATED or n > 64:
            return math.inf
        kept, streamed = _half_sizes(self.sizes)
        fits = kept <= _MAX_SORTED and streamed <= _MAX_STREAMED
        return 8 * kept + streamed if fits else math.inf


def _half_sizes(sizes: list[int]) -> list[int]:
    return [math.prod(sizes[i] for i in half) for half in convolution.halves(sizes)]


def make_plan(given: dict[str, Any], rule: Rule, capacity: Any, *, lattice_allowed: bool) -> Plan:
    """The plan for the arguments from `committees.per_expert`, unless their tables are too large.

    The lattice is allowed if all records that are not empty have one length, and ties are exact.
    """
    needed = committees.largest_records(given["m"], capacity)
    folded = committees.folds(rule, given["alpha"], given["beta"])
    # Up to three experts, the halves are as quick as the lattice and take less memory.
    on_lattice = lattice_allowed and rule == "low_confidence" and len(needed) > 3
    if on_lattice:
        needed = (max(needed),) * len(needed)

    def work(capacities: tuple[int, ...]) -> float:
        return Plan(rule, capacities, folded, on_lattice).work

    if math.isinf(work(needed)):
        doubled = "" if folded else " (a lopsided or traced prior, or your own rule, doubles them)"
        companion = "log_empirical_error_interval" if "p" in given else "log_prior_error_interval"
        raise ValueError(
            f"{len(needed)} experts with m up to {max(needed)} have tables too large for an exact "
            f"error{doubled}; {companion} gives a two-sided bracket"
        )
    if capacity is None and not exact.value:
        needed = committees.padded(needed, work, _CHEAP)
    return Plan(rule, needed, folded, on_lattice)
