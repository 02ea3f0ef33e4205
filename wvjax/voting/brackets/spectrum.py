"""The characteristic function φ of a sum of independent ±wᵢ: values near 0, and a ceiling after.

With P(+wᵢ) − P(−wᵢ) = leanᵢ and κᵢ = 1 − leanᵢ², an expert's factor is cos wᵢt + i·leanᵢ sin wᵢt.
So |φ(t)| ≤ exp(−g(t)²/2), where g² = Σ κᵢ sin² wᵢt over any subset of the experts. The slope of g
is at most √(Σ κᵢwᵢ²), so one value of g bounds φ over a whole cell, and a grid of them is one
matrix product. The cost of reaching a frequency then does not grow with the committee.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Inexact

from wvjax.numerics import where

# Factors that one step of a product multiplies in: few enough to stay in cache.
_BLOCK = 2**13
# With g this large, φ is below e⁻⁴⁰.
_NEGLIGIBLE = 9.0


class Zone(NamedTuple):
    """Adjoining cells of frequency, in each of which |φ| ≤ `ceiling`."""

    starts: Float[Array, " cells"]
    spacing: Array
    ceiling: Float[Array, " cells"]

    @property
    def end(self) -> Array:
        return self.starts[-1] + self.spacing


def total(terms: Float[Array, " n"]) -> Array:
    """A sum in which no term passes through more than `additions(n)` roundings."""
    side = math.isqrt(len(terms)) + 1
    rows = jnp.pad(terms, (0, side * side - len(terms))).reshape(side, side).sum(axis=1)
    return jnp.sum(lax.optimization_barrier(rows))


def additions(n: int) -> int:
    return 2 * math.isqrt(n) + 2


def cos_sin(x: Array) -> tuple[Array, Array]:
    """Both to within 4·eps·(1 + |x|). Unlike XLA's own, these series are vectorised on a CPU."""
    half_turns = lax.round(x * (1 / math.pi), lax.RoundingMethod.TO_NEAREST_EVEN)
    x = x - half_turns * math.pi
    sign = 1 - 2 * half_turns + 4 * lax.floor(half_turns * 0.5)
    cosine = sine = jnp.zeros_like(x)
    for k in reversed(range(11)):
        cosine = cosine * (x * x) + (-1) ** k / math.factorial(2 * k)
        sine = sine * (x * x) + (-1) ** k / math.factorial(2 * k + 1)
    return sign * cosine, sign * x * sine


def product(
    factor: Callable[..., tuple[Array, ...]], columns: tuple[Array, ...], nodes: int
) -> Inexact[Array, " nodes"]:
    """Multiply `factor` over the entries of `columns`.

    It takes a column of each, and returns a row for each entry: (real,) or (real, imaginary).
    Zeros must give the factor 1.
    """
    n = len(columns[0])
    steps = -(-n // max(1, _BLOCK // nodes))
    lanes = -(-n // steps)
    blocks = [jnp.pad(x, (0, steps * lanes - n)).reshape(steps, lanes, 1) for x in columns]

    def multiply(parts: tuple[Array, ...], block: list[Array]) -> tuple[tuple[Array, ...], None]:
        if len(parts) == 1:
            return (parts[0] * factor(*block)[0],), None
        (a, b), (c, d) = parts, factor(*block)
        return (a * c - b * d, a * d + b * c), None

    one = jnp.ones((lanes, nodes), columns[0].dtype)
    is_real = len(jax.eval_shape(factor, *(block[0] for block in blocks))) == 1
    parts: tuple[Array, ...] = (one,) if is_real else (one, jnp.zeros_like(one))
    parts = lax.scan(jax.checkpoint(multiply), parts, blocks)[0]
    rows = parts[0] if is_real else lax.complex(*parts)
    return lax.scan(lambda sofar, row: (sofar * row, None), jnp.ones_like(rows[0]), rows)[0]


def characteristic(weights: Array, lean: Array | None, t: Array) -> tuple[Array, Array]:
    """φ(t), and a bound on its rounding. Without `lean` the signs are fair, and φ is real."""

    def factor(weight: Array, lean: Array | None = None) -> tuple[Array, ...]:
        cosine, sine = cos_sin(weight * t[None])
        return (cosine,) if lean is None else (cosine, lean * sine)

    values = product(factor, (weights,) if lean is None else (weights, lean), len(t))
    # No factor exceeds 1, so their errors only add.
    operations = (6 if lean is None else 20) * len(weights) + 10 * t * jnp.abs(weights).sum()
    return values, lax.stop_gradient(float(np.finfo(t.dtype).eps) * operations)


def zones(weights: Array, kappa: Array, start: Array, cells: int, floor: float) -> list[Zone]:
    """Ceilings from `start` on. The last zone has so many `cells`, and aims at exp(−floor²/2).

    Weights that are nearly alike make φ rise again at low frequencies. For a large committee a
    first zone meets that with more experts and finer cells.
    """

    def survey(weights: Array, kappa: Array, start: Array) -> list[Zone]:
        found = []
        if len(weights) > 128:
            found.append(_zone(weights, kappa, start, experts=2048, cells=2**10, floor=math.inf))
            start = found[0].end
        return [*found, _zone(weights, kappa, start, experts=512, cells=cells, floor=floor)]

    # One committee's grid is large, so `vmap` must not make them all at once.
    surveyed: list[Zone] = jax.custom_batching.sequential_vmap(survey)(
        *lax.stop_gradient((jnp.abs(weights), where(weights == 0, 0, kappa), start))
    )
    return surveyed


def _zone(
    sizes: Array, kappa: Array, start: Array, *, experts: int, cells: int, floor: float
) -> Zone:
    limits = np.finfo(sizes.dtype)
    eps = float(limits.eps)
    stride = -(-len(sizes) // experts)
    w, k = sizes[::stride], kappa[::stride]
    # A few heavy experts would force fine cells, and add little to g.
    k = where(w * k.sum() > 4 * (k * w).sum(), 0, k)
    w = where(k > 0, w, 0)
    slope = jnp.sqrt((k * w * w).sum()) * (1 + len(w) * eps) + eps
    # Across half a cell g may fall by this much, from the √(Σκ/2) that it usually has.
    fall = jnp.maximum(jnp.sqrt(k.sum() / 2) - floor, 1.0 if floor == math.inf else 0.4)
    spacing = 2 * fall / slope
    starts = start + spacing * jnp.arange(cells, dtype=w.dtype)

    squares = _squares_on_grid(w, k, start + spacing / 2, spacing, cells)
    squares -= eps * (2 * len(w) * k.sum() + 8 * len(w) + 32 * (starts + spacing) * (k * w).sum())
    squares = jnp.maximum(jnp.sqrt(jnp.maximum(squares, 0)) - fall, 0) ** 2

    # Until g has grown on the subset, every expert is needed; sin x ≥ x(1 − x/π) is concave.
    grown = 2 * _NEGLIGIBLE / slope + spacing
    least = jnp.minimum(*(x * (1 - x / math.pi) for x in (sizes * start, sizes * grown)))
    early = 0.99 * (kappa * jnp.maximum(least, 0) ** 2).sum()
    squares = where(starts + spacing <= grown, jnp.maximum(squares, early), squares)
    return Zone(starts, spacing, jnp.exp(-squares / 2) + float(limits.tiny))


def _squares_on_grid(w: Array, kappa: Array, first: Array, spacing: Array, cells: int) -> Array:
    """Σ κ sin² wt at t = first + j × spacing, by the addition formula for cos 2wt."""
    columns = 2 ** (cells.bit_length() // 2)
    coarse = first + spacing * columns * jnp.arange(cells // columns, dtype=w.dtype)
    cos_a, sin_a = (kappa[None] * x for x in cos_sin(2 * coarse[:, None] * w[None]))
    cos_b, sin_b = cos_sin(2 * w[:, None] * (spacing * jnp.arange(columns, dtype=w.dtype))[None])
    cosines = jnp.dot(cos_a, cos_b, precision="highest") - jnp.dot(
        sin_a, sin_b, precision="highest"
    )
    return (kappa.sum() - cosines.ravel()) / 2
