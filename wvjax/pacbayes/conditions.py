"""Conditions that tie several arguments together, treated as `quantity` treats a range."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.numerics.arguments import is_traced
from wvjax.numerics.elementary import nan_unless

Parameters = ParamSpec("Parameters")


def requires(
    condition: Callable[..., Any], wanted: str
) -> Callable[[Callable[Parameters, Array]], Callable[Parameters, Array]]:
    """Make a quantity raise, or give NaN when traced, unless `condition` holds.

    The condition's parameters name the arguments that it reads.
    """
    names = list(inspect.signature(condition).parameters)

    def decorate(function: Callable[Parameters, Array]) -> Callable[Parameters, Array]:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Array:
            result = function(*args, **kwargs)
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            values = [call.arguments[name] for name in names]
            if is_traced(values):
                arrays = (jnp.asarray(value, result.dtype) for value in values)
                return nan_unless(condition(*jnp.broadcast_arrays(*arrays)), result)
            hosts = np.broadcast_arrays(*(np.asarray(value, float) for value in values))
            met = np.asarray(condition(*hosts))
            if not met.all():
                found = (
                    f"{n} is {x.flat[met.argmin()]}" for n, x in zip(names, hosts, strict=True)
                )
                raise ValueError(f"{wanted}, but {' and '.join(found)}")
            return result

        return checked

    return decorate
