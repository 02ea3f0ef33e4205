"""One treatment of arguments for every public quantity: check, convert, compile, and mark bad."""

import functools
import inspect
import math
import numbers
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from wvjax.numerics.elementary import nan_unless
from wvjax.numerics.ratios import keeping_ratios
from wvjax.numerics.switch import exact

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Range:
    """The values that an array argument of a `quantity` may take.

    Attributes:
        wanted: How an error message ends the sentence "x must be …".
        lower, upper: The ends of the range.
        open: Which ends are left out.
        whole: Whether only whole numbers will do.
        per_expert: Whether the last axis counts the experts.
        booleans: Whether True and False may stand for 1 and 0.
        shareable: Whether one number, or a last axis of length 1, may stand for every expert.
        scale_free: Whether only the ratios along the last axis matter, as they do for weights.

    >>> Range("positive", 0, open="lower").admits(np.array([0.0, 2.0])).tolist()
    [False, True]
    """

    wanted: str
    lower: float = -math.inf
    upper: float = math.inf
    open: Literal["lower", "upper", "both"] | None = None
    whole: bool = False
    per_expert: bool = False
    booleans: bool = True
    shareable: bool = False
    scale_free: bool = False

    def admits(self, values: Any) -> Any:
        """Which entries of a NumPy or JAX array are in range. NaN never is."""
        above = values > self.lower if self.open in ("lower", "both") else values >= self.lower
        below = values < self.upper if self.open in ("upper", "both") else values <= self.upper
        if self.whole and values.dtype.kind == "f":
            return above & below & (values == values.round())
        return above & below


_PROBABILITY = "a probability from 0 to 1 (write 60% as 0.6)"

Probability: TypeAlias = Annotated[Any, Range(_PROBABILITY, 0, 1)]
Competences: TypeAlias = Annotated[Any, Range(_PROBABILITY, 0, 1, per_expert=True)]
Finite: TypeAlias = Annotated[Any, Range("a finite number", open="both")]
Count: TypeAlias = Annotated[Any, Range("a whole number from 1 to 10⁹", 1, 10**9, whole=True)]


def quantity(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Give a function of JAX arrays the conventions of the public interface.

    A parameter annotated with a `Range` takes lists, NumPy and JAX arrays, and reaches the function
    as a JAX array of the call's one float type (or of integers, if the range is whole). Bad
    concrete values raise `ValueError`; bad traced values make their result and its gradient NaN.
    Every other parameter is static under `jit`, and a `Literal` or `bool` one is checked.

    Args:
        function: A pure function of JAX arrays, with annotated parameters.

    Returns:
        The same function, with its arguments checked and converted, and compiled on first use.

    >>> @quantity
    ... def weakest(p: Competences):
    ...     return p.min(axis=-1)
    >>> float(weakest([0.75, 0.5]))
    0.5
    """
    return quantity_run_by(lambda compiled, arrays, options: compiled(arrays), function)


def quantity_run_by(
    run: Callable[..., Any], function: Callable[Parameters, Result]
) -> Callable[Parameters, Result]:
    """`quantity`, with concrete calls left to `run(compiled, arrays, options)` once checked."""
    signature = inspect.signature(function)
    hints = typing.get_type_hints(function, include_extras=True)
    ranges = {
        name: hint.__metadata__[0]
        for name, hint in hints.items()
        if isinstance(getattr(hint, "__metadata__", (None,))[0], Range)
    }

    def marked(arrays: dict[str, Array], options: Any, traced: tuple[str, ...]) -> Any:
        valid = {name: _valid(arrays[name], ranges[name]) for name in traced}
        inputs = {
            name: _as_input(array, ranges[name], valid.get(name)) for name, array in arrays.items()
        }
        result = typing.cast(Any, function)(**inputs, **dict(options))
        if not valid:
            return result
        all_valid = functools.reduce(jnp.logical_and, jnp.broadcast_arrays(*valid.values()))
        all_valid = jnp.broadcast_to(all_valid, _batch_shape(arrays, ranges))
        return jax.tree.map(lambda leaf: _nan_rows_unless(all_valid, leaf), result)

    marked.__name__ = function.__name__
    compiled = jax.jit(marked, static_argnums=(1, 2))

    @functools.wraps(function)
    def public(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given, options = {}, []
        for name, value in bound.arguments.items():
            omitted = value is None and signature.parameters[name].default is None
            if name in ranges and not omitted:
                given[name] = value
            else:
                _check_option(name, value, hints[name])
                options.append((name, value))
        arrays = checked_arrays(given, ranges)
        traced = tuple(name for name, value in given.items() if is_traced(value))
        call = functools.partial(_called, compiled, tuple(options), traced)
        return typing.cast(Result, call(arrays) if traced else run(call, arrays, dict(options)))

    # The annotations are long, and would bury the parameters in `help`.
    plain = [x.replace(annotation=x.empty) for x in signature.parameters.values()]
    public.__signature__ = inspect.Signature(plain)  # type: ignore[attr-defined]
    return public


def _called(compiled: Any, options: Any, traced: tuple[str, ...], arrays: dict[str, Any]) -> Any:
    return compiled(arrays, options, traced)


def is_traced(value: Any) -> bool:
    """Whether `value`, or anything in a list of values, is hidden by a JAX transformation."""
    if isinstance(value, list | tuple):
        return any(not isinstance(item, float | int) and is_traced(item) for item in value)
    return isinstance(value, jax.core.Tracer)


def checked_arrays(given: Mapping[str, Any], ranges: Mapping[str, Range]) -> dict[str, Any]:
    """Check shapes and concrete values, and bring all real arguments to one float type."""
    arrays = {name: _as_array(name, value, ranges[name]) for name, value in given.items()}
    # Python's numbers and lists, like JAX's weak types, follow the arrays beside them.
    typed = [
        arrays[name].dtype
        for name, value in given.items()
        if (hasattr(value, "dtype") or is_traced(value))
        and not getattr(arrays[name], "weak_type", False)
        and not ranges[name].whole
        and jnp.issubdtype(arrays[name].dtype, jnp.floating)
    ]
    single = typed and all(dtype.itemsize <= 4 for dtype in typed)
    dtype = np.float32 if single else jax.dtypes.canonicalize_dtype(float)
    arrays = {
        name: array if ranges[name].whole else _rounded(name, array, dtype, ranges[name])
        for name, array in arrays.items()
    }
    arrays |= _shared_by_experts(arrays, ranges)
    _batch_shape(arrays, ranges)
    return arrays


def _shared_by_experts(arrays: Mapping[str, Any], ranges: Mapping[str, Range]) -> dict[str, Any]:
    """The arguments that were given once for all the experts, repeated for each."""
    counts = {name: x.shape[-1] for name, x in arrays.items() if ranges[name].per_expert and x.ndim}
    binding = [count for name, count in counts.items() if not ranges[name].shareable]
    experts = max(binding or counts.values(), default=0)
    return {
        name: (jnp if is_traced(x) else np).broadcast_to(x, (*x.shape[:-1], experts))
        for name, x in arrays.items()
        if experts and ranges[name].shareable and counts.get(name, 1) == 1
    }


def _rounded(name: str, array: Any, dtype: Any, allowed: Range) -> Any:
    """The array in the call's float type, unless that puts it on an end that its range excludes."""
    # Ball arithmetic has no range to leave, and cannot follow a float's bits.
    if allowed.scale_free and not (exact.value and is_traced(array)):
        array = keeping_ratios(array, dtype, traced=is_traced(array))
    if allowed.open and not is_traced(array):
        seen = np.asarray(array).astype(dtype)
        seen[abs(seen) < np.finfo(dtype).tiny] = 0  # As XLA reads a subnormal number.
        if not (inside := allowed.admits(seen)).all():
            given, read = (np.asarray(x).flat[inside.argmin()] for x in (array, seen))
            raise ValueError(
                f"{name} holds {given}, which {np.dtype(dtype)} reads as {read:g}, but must be "
                f"{allowed.wanted}"
            )
    return array.astype(dtype, copy=False)


def _as_array(name: str, value: Any, allowed: Range) -> Any:
    given = jnp.asarray(value) if is_traced(value) else host_array(name, value)
    if not allowed.booleans and _holds_booleans(given):
        raise ValueError(f"{name} holds True or False, but each must be {allowed.wanted}")
    if is_traced(given):
        if jnp.iscomplexobj(given):
            raise ValueError(f"{name} must hold real numbers, not complex ones")
        return given
    host = _as_numbers(name, value, np.asarray(given))
    inside = allowed.admits(host)
    if not inside.all():
        index = tuple(int(i) for i in np.unravel_index(np.argmin(inside), host.shape))
        entry = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise ValueError(f"{entry} is {host[index]}, but must be {allowed.wanted}")
    if allowed.whole:
        return host.astype(np.int64)
    return value if isinstance(value, Array) else host


def check_whole(
    name: str, value: Any, least: int = 1, most: int | None = None, *, booleans: bool = False
) -> None:
    """Refuse an option that is not a whole number in range. `booleans` lets True stand for 1."""
    whole = isinstance(value, numbers.Integral) and (booleans or not isinstance(value, bool))
    if not (whole and least <= value and (most is None or value <= most)):
        wanted = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {wanted}, not {value!r:.60}")


def host_array(name: str, value: Any) -> np.ndarray:
    """`value` as a NumPy array, unless converting it would lose a mask or its rows are ragged."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; drop them or fill them in")
    try:
        return np.asarray(value)
    except ValueError as problem:
        raise ValueError(f"{name} is ragged: its rows must all have one length") from problem


def _holds_booleans(array: Any) -> bool:
    if array.dtype == object:
        return any(isinstance(item, bool | np.bool_) for item in array.flat)
    return bool(array.dtype == bool)


def _as_numbers(name: str, value: Any, host: np.ndarray) -> np.ndarray:
    if host.dtype == object and all(_is_real(item) for item in host.flat):
        try:
            return host.astype(float)
        except OverflowError:
            raise ValueError(f"{name} holds a number that is too large for a float") from None
    if not (host.dtype.kind in "biu" or jnp.issubdtype(host.dtype, jnp.floating)):
        raise ValueError(f"{name} must hold real numbers, but is {value!r:.60}")
    return host


def _is_real(item: object) -> bool:
    # Decimal is a Number that is not registered as Real.
    return isinstance(item, numbers.Number) and not isinstance(item, complex)


def _batch_shape(arrays: Mapping[str, Any], ranges: Mapping[str, Range]) -> tuple[int, ...]:
    shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
    batches, sizes = [], set()
    for name, array in arrays.items():
        if not ranges[name].per_expert:
            batches.append(array.shape)
            continue
        if array.ndim == 0 or array.shape[-1] == 0:
            raise ValueError(
                f"{name} needs an entry for each expert on its last axis, as in a list, "
                f"but has shape {array.shape}"
            )
        batches.append(array.shape[:-1])
        sizes.add(array.shape[-1])
    if len(sizes) > 1:
        raise ValueError(f"the last axes must count the same experts, but {shapes}")
    try:
        return np.broadcast_shapes(*batches)
    except ValueError:
        raise ValueError(f"the leading axes must broadcast, but {shapes}") from None


def _check_option(name: str, value: Any, hint: Any) -> None:
    choices = typing.get_args(hint)
    if typing.get_origin(hint) is Literal and not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    if hint is bool and not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def _valid(array: Array, allowed: Range) -> Array:
    if jnp.issubdtype(array.dtype, jnp.integer):
        array = array.astype(int)  # A narrower type would wrap the range's ends around.
    if not allowed.per_expert or exact.value or array.shape[-1] > 10:
        inside: Array = allowed.admits(array)
        return inside.all(axis=-1) if allowed.per_expert else inside
    # Unrolled, the check fuses with the kernel; a reduction over a short axis would outlast it.
    columns = (lax.index_in_dim(array, i, -1, keepdims=False) for i in range(array.shape[-1]))
    everywhere: Array = functools.reduce(lax.bitwise_and, map(allowed.admits, columns))
    return everywhere


def _as_input(array: Array, allowed: Range, valid: Array | None) -> Array:
    if allowed.whole:
        return array.astype(int)
    return array if valid is None else _nan_slope_unless(valid, array)


def _nan_rows_unless(valid: Array, values: Array) -> Array:
    """`valid` has only the leading axes of `values`."""
    return nan_unless(valid.reshape(valid.shape + (1,) * (values.ndim - valid.ndim)), values)


@jax.custom_jvp
def _nan_slope_unless(valid: Array, values: Array) -> Array:
    """The identity. A guard inside a quantity could otherwise hide a bad value's NaN slope."""
    return values


@_nan_slope_unless.defjvp
def _nan_slope_jvp(primals: tuple[Array, Array], tangents: Any) -> tuple[Array, Array]:
    valid, values = primals
    return values, _nan_rows_unless(valid, tangents[1])
