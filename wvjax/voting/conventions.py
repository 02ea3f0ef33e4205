"""The tie rules, limits and names that every route shares. Nothing here imports JAX."""

from typing import Literal, TypeAlias

Ties: TypeAlias = Literal["split", "error"]

TIE_COST = {"split": 0.5, "error": 1.0}
TIE_TOLERANCE = 1e-12  # In float64, as a share of the finite weights.

MAX_EXPERTS = 48
MAX_BRACKETED = 2**21

ALL_OUTCOMES, FOURIER = "all outcomes", "Fourier bracket"
