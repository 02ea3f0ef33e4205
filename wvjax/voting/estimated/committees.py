"""Arguments that are one number or one per expert, the static size of tables, and batches."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics import Competences, Range
from wvjax.numerics.arguments import check_whole, checked_arrays, is_traced
from wvjax.voting.estimated.weights import PRIOR_COUNT, TRIALS, Rule
from wvjax.voting.ties import TieTolerance

_EACH_TRIALS = dataclasses.replace(TRIALS, per_expert=True, shareable=True)
_EACH_PRIOR_COUNT = dataclasses.replace(PRIOR_COUNT, per_expert=True, shareable=True)
EachTrials: TypeAlias = Annotated[Any, _EACH_TRIALS]
EachPriorCount: TypeAlias = Annotated[Any, _EACH_PRIOR_COUNT]
Delta: TypeAlias = Annotated[Any, Range("positive and finite", 0, open="both")]

_RANGES = {
    "p": Competences.__metadata__[0],
    **dict.fromkeys(("k", "m"), _EACH_TRIALS),
    **dict.fromkeys(("alpha", "beta"), _EACH_PRIOR_COUNT),
    "delta": Delta.__metadata__[0],
    "tie_tolerance": TieTolerance.__metadata__[0],
}
# Capacities that share compiled code: these, and the last three times any power of ten.
_RUNGS = (4, 12, 20, 50, 100)
# Table entries, over all the committees of a batch, that are in memory at once.
_CHUNK = 2**20


def per_expert(**given: Any) -> dict[str, Any]:
    """The arguments as a quantity will see them, for planning that must precede compilation.

    A δ or a tie tolerance only has its say in the float type, and is not returned.
    """
    if given.get("tie_tolerance") is None:
        given.pop("tie_tolerance", None)
    arrays = checked_arrays(given, _RANGES)
    return {name: x for name, x in arrays.items() if _RANGES[name].per_expert}


def largest_records(m: Any, capacity: Any) -> tuple[int, ...]:
    """The most trials that each expert's table must hold."""
    if capacity is None:
        if is_traced(m):
            raise ValueError("m is traced, so give its largest value too, as in capacity=100")
        trials = np.asarray(m)
        return tuple(int(x) for x in trials.max(tuple(range(trials.ndim - 1)), initial=1).clip(1))
    check_whole("capacity, which cannot be traced,", capacity, 0)
    if not is_traced(m) and (most := np.max(m, initial=0)) > capacity:
        raise ValueError(f"m reaches {most}, but capacity is {capacity}; raise it or leave it out")
    experts = (jnp if is_traced(m) else np).asarray(m).shape[-1]
    return (max(int(capacity), 1),) * int(experts)


def rounded_up(trials: int) -> int:
    """The least of a few capacities that holds so many trials."""
    if trials > _RUNGS[-1]:
        return 10 * rounded_up(max(-(-trials // 10), _RUNGS[2]))
    return min(rung for rung in _RUNGS if rung >= trials)


def shared_capacity(needed: tuple[int, ...], chosen: int | None, limit: int) -> int:
    """One capacity for all experts, where the cost is only the n × m entries of their tables."""
    n, most = len(needed), max(needed)
    if n * most > limit:
        raise ValueError(
            f"{n} experts with m up to {most} are too many: n × m may be {limit:,} at most; "
            "simulate_empirical_error and simulate_prior_error have no limit"
        )
    return rounded_up(most) if chosen is None and n * rounded_up(most) <= limit else most


def padded(
    needed: tuple[int, ...], work: Callable[[tuple[int, ...]], float], cheap: float
) -> tuple[int, ...]:
    """Capacities that other calls can share, unless the padding would cost more than compiling."""
    allowed = max(cheap, 1.5 * work(needed))
    for choice in ((rounded_up(max(needed)),) * len(needed), tuple(map(rounded_up, needed))):
        if work(choice) <= allowed and math.isfinite(work(choice)):
            return choice
    return needed


def folds(rule: Rule, alpha: Any, beta: Any) -> bool:
    """Whether w(m − k) = −w(k) is known before the values are."""
    if callable(rule):
        return False
    if rule != "bayes":
        return True
    # Under `grad` alone a tracer still knows its value.
    known = jax.tree.map(lambda x: x.to_concrete_value() if is_traced(x) else x, [alpha, beta])
    if len(jax.tree.leaves(known)) < len(jax.tree.leaves([alpha, beta])):
        return False
    first, second = (np.asarray(x, float) for x in known)
    return first.shape == second.shape and bool((first == second).all())


def over_batch(kernel: Callable[..., Any], arrays: Mapping[str, Array], entries: int) -> Any:
    """Apply a kernel for one committee, whose tables have so many entries, in bounded memory.

    An argument with no batch axes stays so: what depends on m alone is then computed once a chunk.
    """
    batch = jnp.broadcast_shapes(*(array.shape[:-1] for array in arrays.values()))
    size = math.prod(batch)
    shared = {name: x.reshape(-1) for name, x in arrays.items() if math.prod(x.shape[:-1]) == 1}
    rows = {
        name: jnp.broadcast_to(x, (*batch, x.shape[-1])).reshape(size, x.shape[-1])
        for name, x in arrays.items()
        if name not in shared
    }

    def one(row: dict[str, Array]) -> Any:
        return kernel(**shared, **row)

    steps = min(size, -(-size * entries // _CHUNK))
    if not rows:
        results = one({})
    elif steps <= 1:
        results = jax.vmap(one)(rows)
    elif 2 * steps > size:
        results = lax.map(jax.checkpoint(one), rows)
    else:
        # Repeating the last committee fills the last chunk, which then needs no code of its own.
        index = np.arange(steps * -(-size // steps)).clip(max=size - 1).reshape(steps, -1)
        results = lax.map(jax.checkpoint(jax.vmap(one)), {k: x[index] for k, x in rows.items()})
    return jax.tree.map(lambda x: x.reshape(-1)[:size].reshape(batch), results)
