"""Committees made from a few parameters, each of which may be an axis."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from wvjax.numerics import Count, Probability, Range, where
from wvjax.sweeps.core.axes import Axis, Random
from wvjax.sweeps.core.grids import unknown
from wvjax.voting.estimated.weights import PRIOR_COUNT

PROBABILITY: Range = Probability.__metadata__[0]
COUNT: Range = Count.__metadata__[0]
_DRAW = Range("a whole number from 0 to 2³² − 1", 0, 2**32 - 1, whole=True)


class RandomCommittees(Random):
    """An axis of `count` committees of `n` experts, with competences uniform from `lo` to `hi`.

    They are made on the device, a chunk at a time, from the sweep's `seed` and the axis's name.
    A larger count begins with the same committees.

    Attributes:
        count: The number of committees.
        n: The number of experts in each.
        lo, hi: The least and greatest competence.

    >>> len(RandomCommittees(1000, 5, lo=0.5))
    1000
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lo < 0 or self.hi > 1:
            raise ValueError(f"competences lie in [0, 1], not from {self.lo} to {self.hi}")


@dataclass(frozen=True)
class Family:
    """`make` gets each parameter as a column, the experts' numbers as a row, and the seed.

    A family with no parameter n has `size` experts.
    """

    name: str
    parameters: Mapping[str, Range]
    make: Callable[[Mapping[str, Array], Array, int], Array]
    size: int | None = None
    seconds_an_expert: float = 1e-9


def _given(given: Mapping[str, Array], expert: Array, seed: int) -> Array:
    return given["p"]


def _spread(given: Mapping[str, Array], expert: Array, seed: int) -> Array:
    low, high, gaps = given["low"], given["high"], given["n"] - 1
    step = (high - low) / jnp.maximum(gaps, 1)
    # Measured from the nearer end, rounding can neither miss an end nor pass it.
    spread = where(2 * expert < gaps, low + step * expert, high - step * (gaps - expert))
    return where(gaps == 0, (low + high) / 2, spread)


def _one_strong(given: Mapping[str, Array], expert: Array, seed: int) -> Array:
    return where(expert == 0, given["strong"], given["weak"])


def _beta(given: Mapping[str, Array], expert: Array, seed: int) -> Array:
    def competence(draw: Array, expert: Array, alpha: Array, beta: Array) -> Array:
        # A key for each expert of each draw: neither padding nor chunks can change a committee.
        key = jax.random.wrap_key_data(
            jnp.array(divmod(seed, 2**32), "uint32"), impl="threefry2x32"
        )
        return jax.random.beta(
            jax.random.fold_in(jax.random.fold_in(key, draw), expert), alpha, beta
        )

    arguments = jnp.broadcast_arrays(given["draw"], expert, given["alpha"], given["beta"])
    # The user's setting would change what a seed means.
    with jax.threefry_partitionable(True):
        return jax.vmap(jax.vmap(competence))(*arguments)


def _listed(given: Mapping[str, Array], expert: Array, seed: int) -> Array:
    columns = [given[f"p{i + 1}"] for i in range(expert.size)]
    return jnp.concatenate(jnp.broadcast_arrays(*columns), axis=-1)


_SIZED = (
    Family("identical", {"p": PROBABILITY, "n": COUNT}, _given),
    Family("spread", {"low": PROBABILITY, "high": PROBABILITY, "n": COUNT}, _spread),
    Family("one_strong", {"strong": PROBABILITY, "weak": PROBABILITY, "n": COUNT}, _one_strong),
    Family(
        "beta",
        {"alpha": PRIOR_COUNT, "beta": PRIOR_COUNT, "draw": _DRAW, "n": COUNT},
        _beta,
        seconds_an_expert=2e-6,
    ),
)


def find_family(name: str | None, variables: Mapping[str, Axis]) -> Family:
    """The named family; or, with no name, the one whose parameters are most nearly given."""
    rows = variables["p"].entries if "p" in variables else ()
    listed = max(sum(bool(re.fullmatch(r"p[1-9]\d*", key)) for key in variables), 1)
    families = {family.name: family for family in _SIZED} | {
        "given": Family("given", {"p": PROBABILITY}, _given, rows[0] if rows else None),
        "listed": Family(
            "listed", {f"p{i + 1}": PROBABILITY for i in range(listed)}, _listed, listed
        ),
    }
    if name is None:
        name = "given" if rows else max(families, key=lambda key: _fit(families[key], variables))
    if not (isinstance(name, str) and name in families):
        raise ValueError(f"family: {unknown('family', name, families)}")
    if name == "given" and not rows:
        raise ValueError("axes.p: the family 'given' needs committees, as in [[0.9, 0.8, 0.7]]")
    return families[name]


def _fit(family: Family, variables: Mapping[str, Axis]) -> int:
    return sum(name in variables for name in family.parameters if name != "n")
