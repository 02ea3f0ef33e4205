"""JAX's public functions, found by walking its modules, and a way to call each on arrays."""

import functools
import inspect
import types

import jax
import jax.numpy as jnp
import jax.scipy.special
import jax.scipy.stats
import numpy as np
from jax import lax

MODULES = (jnp, lax, jax.nn, jax.scipy.special, jax.scipy.stats)
# Each call takes this many vectors of this length, and may use fewer.
ARGUMENTS, LENGTH = 4, 4

# These touch files or settings, or give no array with defined entries.
_NOT_NUMERICAL = ("from", "load", "save", "print", "set_print", "get_print", "empty", "dce_sink")
_INDICES = np.array([2, 0, 2])


def _square(x):
    return x.reshape(2, 2)


def _whole(x):
    return x.astype(int)


# How to call the functions that take more than arrays of one type.
_RECIPES = {
    "numpy.reshape numpy.resize": lambda f, a, *_: f(a, (2, 2)),
    "numpy.broadcast_to": lambda f, a, *_: f(a, (2, 4)),
    "numpy.astype lax.convert_element_type": lambda f, a, *_: f(a, np.int32),
    "numpy.concatenate numpy.concat numpy.stack numpy.block": lambda f, a, b, *_: f([a, b]),
    "numpy.moveaxis numpy.swapaxes": lambda f, a, *_: f(_square(a), 0, 1),
    "numpy.permute_dims lax.transpose": lambda f, a, *_: f(_square(a), (1, 0)),
    "numpy.where lax.select": lambda f, a, b, c, _: f(a > b, b, c),
    "numpy.select": lambda f, a, b, c, _: f([a > b, a < b], [b, c]),
    "numpy.piecewise": lambda f, a, b, *_: f(a, [a > b], [jnp.square, jnp.abs]),
    "numpy.clip": lambda f, a, b, c, _: f(a, b, c),
    "numpy.cross": lambda f, a, b, *_: f(a[:3], b[:3]),
    "numpy.einsum": lambda f, a, b, *_: f("ij,kj->ik", _square(a), _square(b)),
    "numpy.take": lambda f, a, *_: f(a, _INDICES),
    "numpy.take_along_axis": lambda f, a, b, *_: f(a, _whole(b), 0),
    "numpy.unique numpy.nonzero numpy.flatnonzero numpy.argwhere": lambda f, a, *_: f(a, size=3),
    "numpy.bincount": lambda f, a, *_: f(a, length=5),
    "numpy.interp": lambda f, a, b, *_: f(a, np.array([-1.0, 0.5, 2.0, 4.5]), b),
    "numpy.searchsorted": lambda f, a, b, *_: f(jnp.sort(a), b),
    "numpy.digitize": lambda f, a, b, *_: f(a, jnp.sort(b)),
    "numpy.linspace numpy.logspace numpy.geomspace": lambda f, a, *_: f(a[0], a[1], 4),
    "numpy.full lax.full": lambda f, a, *_: f((2,), a[0]),
    "numpy.full_like lax.full_like": lambda f, a, b, *_: f(a, b[0]),
    "numpy.arange numpy.ones numpy.zeros numpy.eye numpy.identity numpy.tri": lambda f, a, *_: f(
        3, dtype=a.dtype
    ),
    "numpy.hamming numpy.hanning numpy.bartlett numpy.blackman": lambda f, *_: f(5),
    "numpy.apply_along_axis": lambda f, a, *_: f(jnp.cumsum, 0, _square(a)),
    "numpy.ldexp": lambda f, a, b, *_: f(a, _whole(b)),
    "lax.iota": lambda f, a, *_: f(a.dtype, 3),
    "lax.broadcast": lambda f, a, *_: f(a, (2,)),
    "lax.broadcast_in_dim": lambda f, a, *_: f(a, (4, 2), (0,)),
    "lax.reshape": lambda f, a, *_: f(_square(a), (4,), (1, 0)),
    "lax.concatenate": lambda f, a, b, *_: f([a, b], 0),
    "lax.rev lax.expand_dims lax.reduce_sum lax.reduce_prod lax.reduce_max lax.reduce_min "
    "lax.reduce_and lax.reduce_or lax.reduce_xor": lambda f, a, *_: f(_square(a), (1,)),
    "lax.argmax lax.argmin": lambda f, a, *_: f(a, 0, np.int32),
    "lax.slice": lambda f, a, *_: f(a, (1,), (4,), (2,)),
    "lax.pad": lambda f, a, b, *_: f(a, b[0], [(1, -1, 1)]),
    "lax.dynamic_slice": lambda f, a, *_: f(a, (3,), (2,)),
    "lax.dynamic_update_slice": lambda f, a, b, *_: f(a, b[:2], (3,)),
    "lax.select_n": lambda f, a, b, c, d: f(jnp.clip(_whole(a), 0, 2), b, c, d),
    "lax.sort": lambda f, a, b, c, _: f((a, b, c), num_keys=2),
    "lax.dot_general": lambda f, a, b, *_: f(_square(a), _square(b), (([0], [1]), ([1], [0]))),
    "lax.cond": lambda f, a, b, *_: f(a[0] > b[0], jnp.maximum, jnp.minimum, a, b),
    "lax.switch": lambda f, a, b, *_: f(_whole(a[0]), [jnp.maximum, jnp.minimum, jnp.add], a, b),
    "lax.map": lambda f, a, *_: f(jnp.abs, a),
    "lax.scan": lambda f, a, b, *_: f(lambda x, y: (x * y, x), b[0], a, reverse=True),
    "lax.associative_scan": lambda f, a, *_: f(jnp.add, a),
    "lax.fori_loop": lambda f, a, b, *_: f(0, 2, lambda i, x: x * b[i], a),
    "lax.while_loop": lambda f, a, b, *_: f(
        lambda state: state[0] < 2, lambda state: (state[0] + 1, state[1] * b), (0, a)
    ),
    "lax.platform_dependent": lambda f, a, *_: f(a, cpu=jnp.abs, default=jnp.zeros_like),
    "lax.reduce_precision": lambda f, a, *_: f(a, 5, 10),
    "lax.bitcast_convert_type": lambda f, a, *_: f(a, np.uint8),
    "scipy.special.polygamma": lambda f, a, *_: f(1, a),
    "scipy.stats.dirichlet.pdf scipy.stats.dirichlet.logpdf": lambda f, a, b, *_: f(a[:3] / 4, b),
    "scipy.stats.multinomial.pmf scipy.stats.multinomial.logpmf": lambda f, a, b, *_: f(
        _whole(a), _whole(a).sum(), b / b.sum()
    ),
    "scipy.stats.multivariate_normal.pdf scipy.stats.multivariate_normal.logpdf": (
        lambda f, a, b, c, _: f(a[0], b[0], c[0])
    ),
}
RECIPES = {f"jax.{name}": call for names, call in _RECIPES.items() for name in names.split()}


def _indexed(method, a, b, *_):
    arguments = {"get": (), "apply": (jnp.square,)}.get(method, (b[:3],))
    indices = np.array([3, 0, 9]) if method in ("set", "get") else _INDICES
    return getattr(a.at[indices], method)(*arguments)


# Gather and scatter are reached through `x.at`, as users reach them.
INDEXING = {
    f"x.at[i].{method}": functools.partial(_indexed, method)
    for method in "get set add subtract multiply divide power min max apply".split()  # noqa: SIM905
}


@functools.cache
def public_functions():
    """Each function by its full name. The distributions are a level down."""
    found = {}
    for module in MODULES:
        for name, value in vars(module).items():
            if module is jax.scipy.stats and isinstance(value, types.ModuleType):
                found |= {f"{module.__name__}.{name}.{x}": f for x, f in vars(value).items()}
            elif not name.startswith(_NOT_NUMERICAL):
                found[f"{module.__name__}.{name}"] = value
    return INDEXING | {
        name: value
        for name, value in sorted(found.items())
        if callable(value)
        and "._" not in name
        and not name.rpartition(".")[2][0].isupper()
        and not isinstance(value, type)
    }


def ways_to_call(name, function):
    """Functions of `ARGUMENTS` vectors, of which the first that can be traced is the right one."""
    if name in INDEXING:
        return [function]
    if name in RECIPES:
        return [functools.partial(RECIPES[name], function)]
    count = count_required(function)
    ways = [
        lambda *x: function(*x[:count]),
        lambda *x: function(*map(_square, x[:count])),
        lambda *x: function(*x[: count - 1], 1),
    ]
    return ways if 0 < count <= ARGUMENTS else []


def count_required(function):
    if isinstance(function, jnp.ufunc):
        return function.nin
    kinds = inspect.Parameter
    parameters = inspect.signature(function).parameters.values()
    return sum(
        x.default is kinds.empty and x.kind not in (kinds.KEYWORD_ONLY, kinds.VAR_KEYWORD)
        for x in parameters
    )
