"""Push the worst points of a scan toward a violation."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.ascent import Schedule, ascend
from wvjax.engine.cases import Case
from wvjax.engine.claims import Claim, Trace
from wvjax.engine.compiling import compile_for, cost_of
from wvjax.engine.statements import parts_of, score

_STEPS = 200
_START_NUMBERS = 2**22
_START_OPERATIONS = 2**22


def attack(claim: Claim, case: Case, trace: Trace, starts: np.ndarray) -> np.ndarray:
    """The worst row reached from each start. Whole variables stay as they are."""
    cost = cost_of(trace.jaxpr.jaxpr)
    affordable = min(_START_NUMBERS // cost.largest_array, _START_OPERATIONS // cost.operations)
    starts = starts[: max(2, affordable)]

    def objective(unit: Array, relative: Array, temperature: Array) -> tuple[Array, Array]:
        row = case.from_unit(unit)
        true = guide = score(trace(row))
        if claim.smooth is not None:
            guide = score(parts_of(claim.smooth(**case.arguments(row), temperature=temperature)))
        # The relative excess is flat where the sides differ in sign, and the difference is largest
        # where both sides vanish. Each start is climbed once by each.
        followed, value = (jnp.where(relative, s.excess, s.difference) for s in (guide, true))
        return followed, value

    units = np.tile(case.to_unit(starts), (2, 1))
    relative = np.arange(len(units)) < len(starts)
    climb = functools.partial(
        ascend, objective, movable=jnp.asarray(case.real_columns), schedule=Schedule(_STEPS)
    )

    def rows_reached(units: Array, relative: Array) -> Array:
        return jax.vmap(case.from_unit)(climb(units, relative).best)

    operations = 4 * cost.operations * len(units) * _STEPS
    reached = compile_for(operations, rows_reached, units, relative)(units, relative)
    return np.asarray(np.clip(np.asarray(reached), *case.ends))
