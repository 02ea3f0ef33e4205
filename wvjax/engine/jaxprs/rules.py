"""Tables of rules by primitive, and the rules that are the same in any arithmetic.

A rule takes the interpreter, the equation and its inputs. The shared ones reduce folds, scatters
and products to the interpreter's own elementwise operations.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from jax.extend.core import JaxprEqn

from wvjax.engine.jaxprs import layout
from wvjax.engine.jaxprs.walk import Walk

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Rules(dict[str, Callable[..., Any]]):
    """Rules by the name of their primitive."""

    def register(self, name: str) -> Callable[[Rule], Rule]:
        def decorate(rule: Rule) -> Rule:
            self[name] = rule
            return rule

        return decorate


# The elementwise primitive behind each reduction.
_FOLDS = {
    "sum": "add",
    "prod": "mul",
    "max": "max",
    "min": "min",
    "and": "and",
    "or": "or",
    "logsumexp": "logaddexp",
}


def product(walk: Walk, equation: JaxprEqn, a: np.ndarray, b: np.ndarray) -> Any:
    """A `dot_general` whose operands are of its result's kind, and not empty."""
    aval: Any = equation.outvars[0].aval
    (a_summed, b_summed), (a_batch, b_batch) = equation.params["dimension_numbers"]
    a, b = _arranged(a, a_summed, a_batch), _arranged(b, b_summed, b_batch)
    terms = walk.combiner(equation, "mul")(a[:, :, None], b[:, None])
    return _fold(walk.combiner(equation, "add"), terms, [3]).reshape(aval.shape)


def _arranged(x: np.ndarray, summed: Sequence[int], batch: Sequence[int]) -> np.ndarray:
    free = [axis for axis in range(x.ndim) if axis not in (*summed, *batch)]
    sizes = [math.prod(x.shape[axis] for axis in axes) for axes in (batch, free, summed)]
    return x.transpose([*batch, *free, *summed]).reshape(sizes)


def _fold(combine: Any, x: np.ndarray, axes: Sequence[int]) -> Any:
    kept = [size for axis, size in enumerate(x.shape) if axis not in axes]
    rows = np.moveaxis(x, list(axes), range(len(axes))).reshape(-1, *kept)
    return combine.reduce(rows.astype(object), axis=0)


def _reduce(walk: Walk, equation: JaxprEqn, x: np.ndarray, *, step: str) -> Any:
    if x.size == 0:
        # The value over no entries depends on the type, and JAX knows it for each.
        aval: Any = equation.invars[0].aval
        nothing = np.zeros(aval.shape, aval.dtype)
        return walk.constant(np.asarray(equation.primitive.bind(nothing, **equation.params)))
    return _fold(walk.combiner(equation, step), x, equation.params["axes"])


def _accumulate(walk: Walk, equation: JaxprEqn, x: np.ndarray, *, step: str) -> Any:
    axis = equation.params["axis"]
    flipped = (axis,) if equation.params["reverse"] else ()
    entries = np.flip(x, flipped).astype(object)
    return np.flip(walk.combiner(equation, step).accumulate(entries, axis=axis), flipped)


def _scatter(walk: Walk, equation: JaxprEqn, *inputs: np.ndarray, step: str | None) -> Any:
    target, indices, updates = inputs
    combine = None if step is None else walk.combiner(equation, step)
    return layout.scatter(equation, target.astype(object), indices, updates, combine)


SHARED = Rules(scatter=functools.partial(_scatter, step=None))
for _name, _step in _FOLDS.items():
    SHARED[f"reduce_{_name}"] = functools.partial(_reduce, step=_step)
    SHARED[f"cum{_name}"] = functools.partial(_accumulate, step=_step)
for _step in ("add", "sub", "mul", "min", "max"):
    SHARED[f"scatter-{_step}"] = functools.partial(_scatter, step=_step)
