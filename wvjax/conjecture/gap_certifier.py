"""Prove that the gap is at most a constant, for every committee of n experts."""

import base64
import json
import math
import zlib
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple

import jax
import numpy as np

from wvjax.conjecture.gap_bound import FINEST, bound_on_boxes
from wvjax.engine.certify.covering import (
    PROGRESS_STEPS,
    STUCK,
    Limits,
    Tree,
    cover,
    halves_at,
    in_steps,
)
from wvjax.engine.verdicts import Heading, Verdict
from wvjax.numerics.arguments import check_whole
from wvjax.progress import progress_bar
from wvjax.text import parse_fraction

_MOST_EXPERTS = 20
# Outcomes in one batch of boxes: their tables should stay in the cache.
_BATCH_OUTCOMES = 2**19
_PROBES = 16


class _Witness(NamedTuple):
    p: list[float]
    gap: Fraction


@dataclass(frozen=True, repr=False)
class GapCertification(Verdict):
    """The verdict on Δₙ ≤ bound + tol, with exact ties split.

    Attributes:
        verdict: "certified" if the whole cube was covered; "refuted" if the gap at `witness`,
            which is exactly `witness_gap`, exceeds `bound`; otherwise "undecided".
        upper: A proved upper bound on Δₙ, whatever the verdict.
        boxes: How many boxes were examined.
        reason: Why the verdict is "undecided".
        certificate: The text of a file for `wvjax certify --check`, if it was asked for and won.

    >>> certify_gap(3, bound="1/20").witness_gap > Fraction(1, 20)
    True
    """

    name: ClassVar[str] = "gap"
    expected = "certified"

    n: int
    verdict: Literal["certified", "refuted", "undecided"]
    bound: Fraction
    tol: Fraction
    upper: float
    boxes: int
    witness: dict[str, list[float]] | None = None
    witness_gap: Fraction | None = None
    reason: str = ""
    certificate: str | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The result for strict JSON. `witness_gap` becomes a string such as "245/2048"."""
        return {
            "name": self.name,
            "n": self.n,
            "verdict": self.verdict,
            "expected": self.expected,
            "bound": float(self.bound),
            "tol": float(self.tol),
            "upper": self.upper,
            "boxes": self.boxes,
            "witness": self.witness,
            "witness_gap": None if self.witness_gap is None else str(self.witness_gap),
            "reason": self.reason,
        }

    def details(self) -> list[str]:
        if self.witness is not None and self.witness_gap is not None:
            return [
                f"witness p = ({', '.join(map(repr, self.witness['p']))})",
                f"its gap is {float(self.witness_gap)!r}, above {self.bound}",
            ]
        if self.verdict == "certified":
            return [f"Δ ≤ {self.bound} + {float(self.tol):g} for n ≤ {self.n}"]
        return [self.reason, f"proved so far: Δ ≤ {self.upper!r}"]

    def _heading(self) -> Heading:
        return Heading(f"gap, n = {self.n}", self.boxes, "boxes")


def certify_gap(
    n: int,
    *,
    tol: float | str | Fraction = 1e-6,
    bound: float | str | Fraction = "1/16",
    seconds: float | None = None,
    max_boxes: int | None = None,
    certificate: bool = False,
    progress: bool = True,
) -> GapCertification:
    """Prove Δₙ(p) ≤ bound + tol for every p in [0, 1]ⁿ, with exact ties split.

    Args:
        n: The number of experts. The result covers every smaller committee too.
        tol, bound: Taken as the decimals or fractions that they print as: 1e-6 is one millionth.
        seconds, max_boxes: Limits. Reaching one, or an interrupt, gives "undecided".
        certificate: Whether to keep the tree of boxes, which takes about 20 bytes a box.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A record of the verdict and of the bound that was proved. `prove_gap` proves the constant
        1/16 for every n, with no tolerance.

    >>> certify_gap(3, tol=1e-3).verdict
    'certified'
    """
    check_size(n)
    n, constant, slack = int(n), _fraction("bound", bound), _fraction("tol", tol)
    limits, tree = Limits(seconds, max_boxes), Tree() if certificate else None
    cube = np.array([[np.zeros(n), np.ones(n)]])
    with (
        jax.enable_x64(True),
        jax.default_device(_device()),
        progress_bar(f"Covering n = {n}", PROGRESS_STEPS, show=progress) as advance,
    ):
        threshold = _float_below(constant + slack)
        problem = _OrderedCube(n, constant)
        covering = cover(problem, cube, threshold, limits, tree=tree, advance=in_steps(advance))
    common = (constant, slack, min(covering.upper, 1.0), limits.examined)
    if found := covering.witness:
        return GapCertification(n, "refuted", *common, {"p": found.p}, found.gap)
    if not covering.complete:
        reason = f"{STUCK}; raise tol" if covering.stopped == STUCK else covering.stopped
        return GapCertification(n, "undecided", *common, reason=reason)
    text = None if tree is None else _certificate(n, constant + slack, tree)
    return GapCertification(n, "certified", *common, certificate=text)


def _device() -> Any:
    """The CPU, or else JAX's default device, if JAX_PLATFORMS leaves the CPU out."""
    try:
        return jax.devices("cpu")[0]
    except RuntimeError:
        # The bound only adds, multiplies and divides, which a GPU rounds as a CPU does.
        if jax.default_backend() in ("cpu", "gpu"):
            return None
    raise ValueError("certifying the gap needs IEEE float64 arithmetic; add cpu to JAX_PLATFORMS")


def check_size(n: int) -> None:
    check_whole("n", n, 1, _MOST_EXPERTS)


class _OrderedCube:
    """The edges x = 2p − 1 with 1 ≥ x₁ ≥ … ≥ xₙ ≥ 0, as a problem for `cover`."""

    def __init__(self, n: int, bound: Fraction) -> None:
        self.batch = min(1024, max(4, _BATCH_OUTCOMES >> n))
        self._bound = bound
        self._rng = np.random.default_rng(0)

    def examine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = np.resize(boxes, (self.batch, *boxes.shape[1:])).transpose(1, 2, 0)
        bounds = bound_on_boxes(lower, upper)
        widths = boxes[:, 1] - boxes[:, 0]
        axes = np.where(widths.max(axis=1) >= 2 * FINEST, widths.argmax(axis=1), -1)
        return np.asarray(bounds)[: len(boxes)], axes

    def halve(self, boxes: np.ndarray, axes: np.ndarray) -> np.ndarray:
        middle = np.floor(boxes[np.arange(len(boxes)), :, axes].mean(axis=1) / FINEST) * FINEST
        halves = halves_at(boxes, axes, middle, middle)
        halves[:, 0, ::-1] = np.maximum.accumulate(halves[:, 0, ::-1], axis=1)
        halves[:, 1] = np.minimum.accumulate(halves[:, 1], axis=1)
        return halves

    def witness(self, boxes: np.ndarray, bounds: np.ndarray) -> _Witness | None:
        # The worst boxes lie across a jump, so the others are tried as well.
        ranks = np.linspace(0, len(boxes) - 1, min(_PROBES, self.batch)).astype(int)
        lower, upper = boxes[np.argsort(-bounds)[ranks]].transpose(1, 0, 2)
        # A centre would often be a tie. These points are exact floats, as edges and as competences.
        edges = lower + (upper - lower) * self._rng.integers(0, 9, lower.shape) / 8
        gaps = _twice_the_scaled_gap(edges, 1.0) / 2 ** (edges.shape[1] + 1)
        if gaps.max() <= self._bound:
            return None
        best, one = edges[gaps.argmax()], round(8 / FINEST)
        (whole,) = _twice_the_scaled_gap(np.array([[int(x * one) for x in best]], object), one)
        gap = Fraction(whole, 2 * (2 * one) ** len(best))
        return _Witness(((1 + best) / 2).tolist(), gap) if gap > self._bound else None


def _twice_the_scaled_gap(edges: np.ndarray, one: float) -> Any:
    """2 (2 · one)ⁿ Δₙ for each row of edges in units of 1/one: floats, or exact integers."""
    mass, margin = np.ones_like(edges[:, :1]), np.zeros_like(edges[:, :1])
    for x in edges.T[:, :, None]:
        mass = np.hstack([mass * (one + x), mass * (one - x)])
        margin = np.hstack([margin + x, margin - x])
    excess = np.maximum(mass - mass[:, ::-1], 0)
    return (np.where(margin < 0, excess, 0) + np.where(margin <= 0, excess, 0)).sum(axis=1)


def _fraction(name: str, value: Any) -> Fraction:
    try:
        exact = parse_fraction(str(value))
    except ValueError:
        exact = None
    if exact is None or not (exact == 0 or 1e-300 < exact <= 1):
        raise ValueError(f"{name} must be from 0 to 1, as a decimal or a fraction, not {value!r}")
    return exact


def _float_below(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)


def _certificate(n: int, bound: Fraction, tree: Tree) -> str:
    fields = {
        "format": "wvjax gap certificate",
        "version": 1,
        "n": n,
        "bound": f"{bound.numerator}/{bound.denominator}",
        "tree": base64.b64encode(zlib.compress(tree.preorder(), 9)).decode(),
    }
    return json.dumps(fields, indent=2) + "\n"
