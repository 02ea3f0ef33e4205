"""Primitives that only move entries about, on NumPy arrays of any type."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from jax import lax
from jax.extend.core import JaxprEqn

from wvjax.engine.jaxprs.walk import UndecidableError


def _view(slices: Iterable[slice]) -> tuple[Any, ...]:
    # The ellipsis keeps an array with no axes from turning into its entry.
    return (*slices, ...)


def _broadcast(x: np.ndarray, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return np.broadcast_to(x.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshape(x: np.ndarray, *, new_sizes: Any, dimensions: Any, **_: Any) -> np.ndarray:
    return (x if dimensions is None else x.transpose(dimensions)).reshape(new_sizes)


def _slice(x: np.ndarray, *, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    return x[_view(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _window(x: np.ndarray, starts: Any, sizes: Any) -> tuple[Any, ...]:
    # XLA moves a window that would stick out back inside.
    firsts = [
        min(max(int(s), 0), n - size) for s, n, size in zip(starts, x.shape, sizes, strict=True)
    ]
    return _view(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True))


def _updated(x: np.ndarray, update: np.ndarray, *starts: np.ndarray) -> np.ndarray:
    result = x.copy()
    result[_window(x, starts, update.shape)] = update
    return result


def _pad(x: np.ndarray, value: np.ndarray, *, padding_config: Any) -> Any:
    shape, inside, kept = [], [], []
    for n, (before, after, between) in zip(x.shape, padding_config, strict=True):
        start, span = max(before, 0), max(0, n + (n - 1) * between)
        shape.append(start + span + max(after, 0))
        inside.append(slice(start, start + span, between + 1))
        kept.append(slice(max(-before, 0), shape[-1] + min(after, 0)))
    result = np.broadcast_to(value, shape).copy()
    result[_view(inside)] = x
    return result[_view(kept)]


def _same(*inputs: np.ndarray, **_: Any) -> Any:
    return inputs[0]


RULES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "slice": _slice,
    "pad": _pad,
    "squeeze": lambda x, *, dimensions: x.squeeze(tuple(dimensions)),
    "transpose": lambda x, *, permutation: x.transpose(permutation),
    "rev": lambda x, *, dimensions: np.flip(x, tuple(dimensions)),
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "stack": lambda *xs, axis: np.stack(xs, axis),
    "tile": lambda x, *, reps: np.tile(x, reps),
    "split": lambda x, *, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "unstack": lambda x, *, axis: list(np.moveaxis(x, axis, 0)),
    "dynamic_slice": lambda x, *starts, slice_sizes: x[_window(x, starts, slice_sizes)],
    "dynamic_update_slice": _updated,
    "optimization_barrier": lambda *xs: xs,
    "stop_gradient": _same,
    "copy": _same,
    "name": _same,
    "device_put": lambda *xs, **_: xs,
}


def fill_of(equation: JaxprEqn) -> np.ndarray:
    """What a gather reads out of range. A float keeps all its bits, whatever the array's type."""
    dtype = getattr(equation.outvars[0].aval, "dtype", np.dtype(float))
    return np.asarray(equation.params["fill_value"] or 0, float if dtype.kind == "f" else dtype)


def gather(equation: JaxprEqn, x: np.ndarray, indices: np.ndarray, fill: np.ndarray) -> np.ndarray:
    """Let JAX gather the entries' positions, so that its many index conventions stay its own."""
    params = equation.params | {"fill_value": x.size}
    positions = equation.primitive.bind(np.arange(x.size).reshape(x.shape), indices, **params)
    return np.asarray(np.append(x.ravel(), fill.ravel())[np.asarray(positions)], x.dtype)


def scatter(
    equation: JaxprEqn, x: np.ndarray, indices: np.ndarray, updates: np.ndarray, combine: Any
) -> np.ndarray:
    """Put each update where the matching gather would read it. `combine` None overwrites."""
    numbers = equation.params["dimension_numbers"]
    dropped = (*numbers.inserted_window_dims, *numbers.operand_batching_dims)
    windows = iter(updates.shape[axis] for axis in numbers.update_window_dims)
    read = functools.partial(
        lax.gather,
        dimension_numbers=lax.GatherDimensionNumbers(
            numbers.update_window_dims,
            numbers.inserted_window_dims,
            numbers.scatter_dims_to_operand_dims,
            numbers.operand_batching_dims,
            numbers.scatter_indices_batching_dims,
        ),
        slice_sizes=[1 if axis in dropped else next(windows) for axis in range(x.ndim)],
        mode="clip" if equation.params["mode"] == lax.GatherScatterMode.CLIP else "fill",
        fill_value=-1,
    )
    targets = np.asarray(read(np.arange(x.size).reshape(x.shape), indices)).ravel()
    targets, values = targets[targets >= 0], updates.ravel()[targets >= 0]
    result = x.flatten()
    if combine is not None:
        combine.at(result, targets, values)
    elif len(np.unique(targets)) == len(targets):
        result[targets] = values
    else:
        raise UndecidableError("an entry is set twice at once, in no defined order")
    return result.reshape(x.shape)
