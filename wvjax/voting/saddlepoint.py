"""The search for an exponential tilt, which every bracket and inversion starts with."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from wvjax.numerics import where


class Trial(NamedTuple):
    """What a tilt's moments say: whether it is too low, whether it will do, and Newton's step."""

    too_low: Array
    close_enough: Array | bool = False
    proposal: Array | None = None


class Tilt(NamedTuple):
    """The latest tilt, and a bracket on the saddlepoint."""

    value: Array
    low: Array
    high: Array


def find_tilt(examine: Callable[[Array], Trial], start: Tilt, most_steps: int) -> Tilt:
    """Newton's method, which bisects when it has no proposal or the proposal leaves the bracket."""

    def improve(state: tuple[Array, Array, Tilt]) -> tuple[Array, Array, Tilt]:
        steps, _, (value, low, high) = state
        too_low, close_enough, proposal = examine(value)
        low, high = where(too_low, value, low), where(too_low, high, value)
        following = (low + high) / 2
        if proposal is not None:
            following = where((proposal > low) & (proposal < high), proposal, following)
        done = close_enough | (high <= low)
        return steps + 1, done, Tilt(where(done, value, following), low, high)

    def unfinished(state: tuple[Array, Array, Tilt]) -> Array:
        steps, done, _ = state
        return (steps < most_steps) & ~done

    return lax.while_loop(unfinished, improve, (jnp.int32(0), jnp.bool(False), start))[2]
