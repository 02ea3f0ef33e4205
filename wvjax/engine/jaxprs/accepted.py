"""The primitives that we are known to read rightly, with their parameters and types.

Whatever is not listed here is refused, so a new release of JAX can cost us a proof but never give a
false one. An interpreter may still refuse a listed primitive for which it has no rule.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Jaxpr, JaxprEqn, jaxprs_in_params

from wvjax.engine.jaxprs.compiling import equations_in

# Says whether a parameter's value is one that the rules handle, in this equation.
Test = Callable[[Any, JaxprEqn], bool]

_TYPES = frozenset(
    np.dtype(name)
    for name in ("?", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
)
# NumPy's letters for the kinds of type.
_FLOATS, _SIGNED, _INTEGERS, _NUMBERS, _BITS, _ALL = "f", "i", "iu", "fiu", "iub", "fiub"


class Signature(NamedTuple):
    """The kinds of type that a primitive's operands may have, and a test for each parameter."""

    kinds: str
    parameters: Mapping[str, Test]


def objection_to(equation: JaxprEqn) -> str:
    """Why this equation may not be read, or "" if it may."""
    name = equation.primitive.name
    dtypes: list[Any] = [
        getattr(x.aval, "dtype", x.aval) for x in (*equation.invars, *equation.outvars)
    ]
    for dtype in dtypes:
        if not isinstance(dtype, np.dtype) or dtype not in _TYPES:
            return f"numbers of type {dtype} are not supported"
    if name not in ACCEPTED:
        return f"the operation {name} is not supported"
    kinds, tests = ACCEPTED[name]
    for dtype in dtypes[: len(equation.invars)]:
        if dtype.kind not in kinds:
            return f"the operation {name} is not supported on {dtype}"
    for parameter, value in equation.params.items():
        if parameter not in tests:
            return f"the operation {name} has the unknown parameter {parameter}"
        if not tests[parameter](value, equation):
            shown = " ".join(str(value).split())[:60]
            return f"the operation {name} is not supported with {parameter}={shown}"
    is_traced_again = name == "scatter" or equation.params.get("branches_platforms")
    if is_traced_again and any(map(_casts_narrow_floats, jaxprs_in_params(equation.params))):
        return f"the operation {name} is not supported around float32 or float16; use float64"
    return ""


def _casts_narrow_floats(jaxpr: Jaxpr) -> bool:
    """When `expansions` traces such a cast again, JAX folds a rounded constant into a float64."""
    casts = (x for x in equations_in(jaxpr) if x.primitive.name == "convert_element_type")
    dtypes: list[Any] = [getattr(cast.invars[0].aval, "dtype", None) for cast in casts]
    return any(dtype != np.float64 and jnp.issubdtype(dtype, jnp.floating) for dtype in dtypes)


def _anything(value: Any, equation: JaxprEqn) -> bool:
    return True


def _absent(value: Any, equation: JaxprEqn) -> bool:
    return value is None or value == ()


def _increasing(axes: Any, equation: JaxprEqn) -> bool:
    return list(axes) == sorted(axes)


def _known_mode(mode: Any, equation: JaxprEqn) -> bool:
    modes = lax.GatherScatterMode
    return mode in (modes.CLIP, modes.FILL_OR_DROP, modes.PROMISE_IN_BOUNDS)


def _with_fields(names: str) -> Test:
    return lambda numbers, equation: numbers._fields == tuple(names.split())


def _known_rounding(method: Any, equation: JaxprEqn) -> bool:
    return method in (lax.RoundingMethod.AWAY_FROM_ZERO, lax.RoundingMethod.TO_NEAREST_EVEN)


def _keeps_fractions(preferred: Any, equation: JaxprEqn) -> bool:
    """The rules cast a product's operands to its type, but XLA truncates floats after the sum."""
    avals: list[Any] = [atom.aval for atom in (*equation.outvars, *equation.invars)]
    return avals[0].dtype.kind == "f" or all(aval.dtype.kind != "f" for aval in avals)


def _combines_by(step: str) -> Test:
    """The rules read `scatter-add` as adding, so its `update_jaxpr` must do just that."""

    def test(update: Any, equation: JaxprEqn) -> bool:
        steps = [(x.primitive.name, x.invars, x.outvars) for x in update.eqns]
        return steps == [(step, update.invars, update.outvars)]

    return test


def _sets_or_applies(update: Any, equation: JaxprEqn) -> bool:
    """`.at[i].set` has no `update_jaxpr`, and that of `.at[i].apply` reads the old entry alone."""
    if update is None:
        return True
    read = [*update.outvars, *(atom for x in update.eqns for atom in x.invars)]
    return not update.constvars and all(atom is not update.invars[1] for atom in read)


def _known_high_level(primitive: Any, equation: JaxprEqn) -> bool:
    kind = type(primitive)
    is_known = kind.__name__ in ("Einsum", "Nonzero", "SearchSorted")
    return is_known and kind.__module__.startswith("jax.")


def _accept(names: str, kinds: str, free: str = "", **tests: Test) -> dict[str, Signature]:
    """A `free` parameter may have any value: the rules read it, or it changes no real number."""
    signature = Signature(kinds, dict.fromkeys(free.split(), _anything) | tests)
    return dict.fromkeys(names.split(), signature)


def _accept_scatter(names: str, update: Test) -> dict[str, Signature]:
    return _accept(
        names,
        _ALL,
        "indices_are_sorted unique_indices out_sharding",
        dimension_numbers=_with_fields(
            "update_window_dims inserted_window_dims scatter_dims_to_operand_dims "
            "operand_batching_dims scatter_indices_batching_dims"
        ),
        mode=_known_mode,
        update_jaxpr=update,
        update_consts=_absent,
    )


ACCEPTED: dict[str, Signature] = {
    # Arithmetic.
    **_accept("add add_any sub div rem neg abs sign square", _NUMBERS),
    **_accept("mul", _NUMBERS, out_dtype=_absent),
    **_accept("pow", _NUMBERS),
    **_accept("integer_pow", _NUMBERS, "y"),
    **_accept("fma fmuladd one_minus_square sinpi cospi floor ceil is_finite", _FLOATS),
    **_accept("round", _FLOATS, rounding_method=_known_rounding),
    **_accept("max min clamp eq ne lt le gt ge eq_to lt_to le_to select_n", _ALL),
    **_accept("convert_element_type", _ALL, "new_dtype weak_type sharding"),
    # Functions.
    **_accept("exp exp2 expm1 log log2 log1p sqrt rsqrt cbrt logistic", _FLOATS, "accuracy"),
    **_accept("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", _FLOATS, "accuracy"),
    **_accept("erf erfc erf_inv lgamma digamma", _FLOATS, "accuracy"),
    **_accept("igamma igammac regularized_incomplete_beta", _FLOATS),
    # Our own, from `definitions` and `numerics.switch`.
    **_accept("erfc_inv hyp1f1 rel_entr enclosed", _FLOATS),
    # Bits.
    **_accept("and or xor not", _BITS),
    **_accept("shift_left shift_right_logical population_count", _INTEGERS),
    **_accept("shift_right_arithmetic", _SIGNED),
    # Folds and order.
    **_accept("reduce_sum reduce_prod", _NUMBERS, "axes out_sharding"),
    **_accept("reduce_max reduce_min", _ALL, "axes out_sharding"),
    **_accept("reduce_and reduce_or", _BITS, "axes out_sharding"),
    **_accept("cumsum cumprod cummax cummin", _NUMBERS, "axis reverse"),
    **_accept("cumlogsumexp", _FLOATS, "axis reverse"),
    **_accept("argmax argmin", _ALL, "axes index_dtype"),
    **_accept("sort", _ALL, "dimension num_keys is_stable"),
    **_accept(
        "dot_general",
        _NUMBERS,
        "dimension_numbers precision out_sharding",
        preferred_element_type=_keeps_fractions,
    ),
    # Making arrays, and moving entries about.
    **_accept("iota", _ALL, "dtype shape dimension sharding"),
    **_accept("empty", _ALL, "dtype shape out_sharding"),
    **_accept("broadcast_in_dim", _ALL, "shape sharding", broadcast_dimensions=_increasing),
    **_accept("reshape", _ALL, "new_sizes dimensions sharding"),
    **_accept("slice", _ALL, "start_indices limit_indices strides"),
    **_accept("pad", _ALL, "padding_config"),
    **_accept("squeeze rev", _ALL, "dimensions"),
    **_accept("transpose", _ALL, "permutation"),
    **_accept("concatenate", _ALL, "dimension"),
    **_accept("stack unstack", _ALL, "axis"),
    **_accept("tile", _ALL, "reps"),
    **_accept("split", _ALL, "sizes axis"),
    **_accept("dynamic_slice", _ALL, "slice_sizes"),
    **_accept("dynamic_update_slice optimization_barrier stop_gradient copy", _ALL),
    **_accept("name", _ALL, "name"),
    **_accept("device_put", _ALL, "devices srcs copy_semantics"),
    **_accept(
        "gather",
        _ALL,
        "dimension_numbers slice_sizes unique_indices indices_are_sorted fill_value out_sharding",
        mode=_known_mode,
    ),
    **_accept_scatter("scatter", _sets_or_applies),
    **_accept_scatter("scatter-add", _combines_by("add")),
    **_accept_scatter("scatter-sub", _combines_by("sub")),
    **_accept_scatter("scatter-mul", _combines_by("mul")),
    **_accept_scatter("scatter-min", _combines_by("min")),
    **_accept_scatter("scatter-max", _combines_by("max")),
    # Branches, loops and calls.
    **_accept("cond", _ALL, "branches branches_platforms"),
    **_accept("platform_index", _ALL, "platforms"),
    **_accept("while", _ALL, "cond_jaxpr cond_nconsts body_jaxpr body_nconsts"),
    **_accept("scan", _ALL, "jaxpr length reverse unroll num_consts num_carry ft_in ft_out"),
    **_accept(
        "jit",
        _ALL,
        "jaxpr name inline keep_unused donated_invars compiler_options_kvs "
        "ctx_mesh in_shardings out_shardings in_layouts out_layouts",
    ),
    **_accept("closed_call eval_jaxpr", _ALL, "call_jaxpr"),
    **_accept("custom_jvp_call", _ALL, "call_jaxpr jvp_jaxpr_fun num_consts symbolic_zeros"),
    **_accept(
        "custom_vjp_call",
        _ALL,
        "call_jaxpr fwd_jaxpr_thunk bwd out_trees num_consts symbolic_zeros",
    ),
    **_accept("custom_vmap_call", _ALL, "call rule in_tree out_tree"),
    **_accept("remat2", _ALL, "jaxpr policy prevent_cse differentiated"),
    **_accept("call_hi_primitive", _ALL, _prim=_known_high_level),
}
