"""Primitives that are read as a jaxpr of simpler ones, so that no interpreter needs their rules."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import eval_jaxpr
from jax.extend.core import JaxprEqn, jaxpr_as_fun
from jax.scipy.special import xlogy


def expansion_of(equation: JaxprEqn) -> Any:
    """A jaxpr from the equation's inputs to its outputs, or None if it is read as it stands."""
    name, params = equation.primitive.name, equation.params
    if name == "scatter" and params["update_jaxpr"] is not None:
        function: Callable[..., Any] = functools.partial(_applied, params)
    elif name == "cond" and params.get("branches_platforms"):
        function = functools.partial(_on_the_cpu, params)
    elif name == "call_hi_primitive":
        function = functools.partial(equation.primitive.to_lojax, **params)
    elif name == "argmax" and getattr(equation.invars[0].aval, "dtype", None) == np.bool_:
        function = functools.partial(_first_truth, params)
    elif name in _FORMULAS:
        function = functools.partial(_FORMULAS[name], params)
    else:
        return None
    avals: list[Any] = [atom.aval for atom in equation.invars]
    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in avals]
    with jax.numpy_rank_promotion("allow"):
        return jax.make_jaxpr(function)(*shapes)


def _applied(params: dict[str, Any], x: Array, indices: Array, unused: Array) -> Any:
    """`x.at[indices].apply(f)`, which applies f to an entry as often as its index occurs."""
    counts = lax.scatter_add(
        jnp.zeros(x.shape, int),
        indices,
        jnp.ones(unused.shape, int),
        params["dimension_numbers"],
        mode=params["mode"],
    )
    function = jnp.vectorize(lambda old: eval_jaxpr(params["update_jaxpr"], (), old, old)[0])
    return lax.fori_loop(
        0, counts.max(initial=0), lambda turn, old: jnp.where(turn < counts, function(old), old), x
    )


def _on_the_cpu(params: dict[str, Any], index: Array, *operands: Array) -> Any:
    """The branch of `platform_dependent` that the CPU takes. None marks the default branch."""
    pairs = zip(params["branches_platforms"], params["branches"], strict=True)
    for platforms, branch in pairs:
        if platforms is None or "cpu" in platforms:
            return jaxpr_as_fun(branch)(*operands)
    raise LookupError("platform_dependent has no branch for the CPU")


def _undefined(params: dict[str, Any]) -> Array:
    """An array that was never filled may hold anything, as 0 / 0 may in our arithmetics."""
    zeros = jnp.zeros(params["shape"], params["dtype"])
    # No integer is unknown, so those keep the zeros that JAX 0.10 fills them with.
    return zeros / zeros if jnp.issubdtype(zeros.dtype, jnp.floating) else zeros


def _first_truth(params: dict[str, Any], truths: Array) -> Array:
    """The argmax of booleans, by which `jnp.select` chooses. It is 0 if none is true."""
    (axis,) = params["axes"]
    count = truths.shape[axis]
    places = lax.broadcasted_iota(params["index_dtype"], truths.shape, axis)
    first = jnp.where(truths, places, count).min(axis)
    return jnp.where(first < count, first, 0)


def _rel_entr(params: dict[str, Any], p: Array, q: Array) -> Array:
    inside = (p > 0) & (q > 0)
    safe_p, safe_q = jnp.where(inside, p, 1), jnp.where(inside, q, 1)
    value = xlogy(safe_p, safe_p) - xlogy(safe_p, safe_q)
    return jnp.where(inside, value, jnp.where((p == 0) & (q >= 0), 0, jnp.inf))


_FORMULAS: dict[str, Callable[..., Any]] = {
    "fma": lambda params, a, b, c: a * b + c,
    "fmuladd": lambda params, a, b, c: a * b + c,
    "one_minus_square": lambda params, x: 1 - lax.square(x),
    "log2": lambda params, x: lax.log(x) / lax.log(2.0),
    "sinpi": lambda params, x: jnp.sin(jnp.pi * x),
    "cospi": lambda params, x: jnp.cos(jnp.pi * x),
    "rel_entr": _rel_entr,
    "empty": _undefined,
    "platform_index": lambda params: jnp.int32(0),  # `_on_the_cpu` chooses without it.
}
