"""What JAX's special functions stand for, written in primitives that mean exactly what they say.

JAX computes many of them by fitted polynomials or by the bits of a float, and differently in each
release. `library` traces these definitions in their place. They need not be accurate in floats.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.scipy import special

from wvjax.numerics.switch import exact


def _floats(*arguments: Any) -> list[Array]:
    """The arguments in one shape, and in one inexact type."""
    dtype = jnp.result_type(float, *arguments)
    # `asarray(x, dtype)` would cast in NumPy, and so hide that a constant was a narrow float.
    return list(jnp.broadcast_arrays(*(jnp.asarray(x).astype(dtype) for x in arguments)))


def _elementwise_primitive(name: str, in_floats: Callable[..., Array]) -> Primitive:
    """A primitive for a function that JAX has none for. Its operands have one shape."""
    primitive = Primitive(name)

    def evaluate(*operands: Array) -> Array:
        with exact(False):
            return in_floats(*operands)

    def batch(operands: Any, axes: Any) -> tuple[Array, int]:
        leading = [
            x[None] if axis is None else jnp.moveaxis(x, axis, 0)
            for x, axis in zip(operands, axes, strict=True)
        ]
        return primitive.bind(*jnp.broadcast_arrays(*leading)), 0

    primitive.def_impl(evaluate)
    primitive.def_abstract_eval(lambda first, *others: first)
    mlir.register_lowering(primitive, mlir.lower_fun(evaluate, multiple_results=False))
    batching.primitive_batchers[primitive] = batch
    return primitive


def _quotient_where(valid: Array, a: Array, b: Array | float) -> Array:
    """a / b, and elsewhere 0 / 0, which no arithmetic of ours gives a value."""
    return jnp.where(valid, a, 0) / jnp.where(valid, b, 0)


# At the edge of a domain JAX's slopes are conventions, which differ by release. Ours are unknown.
# erf_inv(1 − y) would need a thousand bits at y = 1e-300.
_erfc_inv_p = _elementwise_primitive("erfc_inv", lambda y: -special.ndtri(y / 2) / 2**0.5)
ad.defjvp(_erfc_inv_p, lambda dy, y: -dy * jnp.sqrt(jnp.pi) / 2 / jnp.exp(-(erfcinv(y) ** 2)))
_hyp1f1_p = _elementwise_primitive("hyp1f1", special.hyp1f1)
# `expansions` writes this out. As one equation, an interpreter can also know it as a whole.
_rel_entr_p = _elementwise_primitive("rel_entr", special.rel_entr)
ad.defjvp(
    _rel_entr_p,
    lambda dp, p, q: dp * (jnp.log(_quotient_where((p > 0) & (q > 0), p, q)) + 1),
    lambda dq, p, q: -dq * _quotient_where((p >= 0) & (q > 0), p, q),
)


def erfcinv(y: Any) -> Any:
    return _erfc_inv_p.bind(*_floats(y))


def erfcx(x: Any) -> Array:
    (x,) = _floats(x)
    return jnp.where(x == jnp.inf, 0, jnp.exp(jnp.square(x)) * lax.erfc(x))


def ndtr(x: Any) -> Array:
    (x,) = _floats(x)
    return lax.erfc(-x / jnp.sqrt(2.0)) / 2


def log_ndtr(x: Any, series_order: int = 3) -> Array:
    (x,) = _floats(x)
    upper_tail = ndtr(-jnp.where(x > 0, x, 0))
    return jnp.where(x > 0, jnp.log1p(-upper_tail), jnp.log(ndtr(x)))


def ndtri(p: Any) -> Any:
    return -jnp.sqrt(2.0) * erfcinv(2 * p)


def ndtri_exp(y: Any) -> Any:
    return ndtri(jnp.exp(y))


def gammasgn(x: Any) -> Array:
    (x,) = _floats(x)
    # By the reflection formula. At a pole this is 0 / 0, and so unknown.
    sine = lax.stop_gradient(jnp.sin(jnp.pi * x))
    return jnp.where(x > 0, 1, sine / jnp.abs(sine))


def gamma(x: Any) -> Array:
    (x,) = _floats(x)
    return gammasgn(x) * jnp.exp(lax.lgamma(x))


def factorial(n: Any, exact: bool = False) -> Array:
    (n,) = _floats(n)
    return jnp.where(n < 0, 0, jnp.exp(lax.lgamma(n + 1)))


def betaln(a: Any, b: Any) -> Array:
    a, b = _floats(a, b)
    # Where this is infinite, ∞ − ∞ would pass for a known NaN.
    of_sum = lax.lgamma(a + b)
    return lax.lgamma(a) + lax.lgamma(b) - _quotient_where(jnp.isfinite(of_sum), of_sum, 1.0)


def hyp1f1(a: Any, b: Any, x: Any) -> Any:
    return _hyp1f1_p.bind(*_floats(a, b, x))


def logit(x: Any) -> Array:
    (x,) = _floats(x)
    return jnp.log(x / (1 - x))


def rel_entr(p: Any, q: Any) -> Any:
    return _rel_entr_p.bind(*_floats(p, q))


def kl_div(p: Any, q: Any) -> Any:
    p, q = _floats(p, q)
    return rel_entr(p, q) - p + q


def cauchy_cdf(x: Any, loc: Any = 0, scale: Any = 1) -> Any:
    x, loc, scale = _floats(x, loc, scale)
    return 0.5 + jnp.arctan(_quotient_where(scale > 0, x - loc, scale)) / jnp.pi


def cauchy_logcdf(x: Any, loc: Any = 0, scale: Any = 1) -> Array:
    return jnp.log(cauchy_cdf(x, loc, scale))


def cauchy_ppf(q: Any, loc: Any = 0, scale: Any = 1) -> Any:
    q, loc, scale = _floats(q, loc, scale)
    angle = jnp.pi * (q - 0.5)
    return loc + scale * _quotient_where((q > 0) & (q < 1), jnp.sin(angle), jnp.cos(angle))


def hypot(x1: Any, x2: Any) -> Array:
    x1, x2 = _floats(x1, x2)
    return jnp.sqrt(jnp.square(x1) + jnp.square(x2))


def polyval(p: Any, x: Any, *, unroll: int | None = None) -> Array:
    p = jnp.asarray(p)
    shape = jnp.broadcast_shapes(p.shape[1:], jnp.shape(x))
    total = jnp.zeros(shape, jnp.result_type(p, x))
    for coefficient in p:
        total = total * jnp.broadcast_to(x, shape) + jnp.broadcast_to(coefficient, shape)
    return total


def signbit(x: Any) -> Any:
    x = jnp.asarray(x)
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return x < jnp.zeros_like(x)
    # A real 0 may be either of the floats ±0. Dividing by it leaves the answer open, as it is.
    return (x < 0) | (1 / jnp.where(jnp.isnan(x), 0, x) < 0)


def sinc(x: Any) -> Any:
    return _sinc(*_floats(x))


@jax.custom_jvp
def _sinc(x: Array) -> Array:
    angle = jnp.pi * jnp.where(x == 0, 1, x)
    return jnp.where(x == 0, 1, _quotient_where(jnp.isfinite(x), jnp.sin(angle), angle))


# The branch for 0 is flat, so its higher derivatives would be wrong. This leaves them unknown.
_sinc.defjvps(lambda dx, value, x: dx * (jnp.cos(jnp.pi * x) - value) / x)


# By the module and name of the function that each stands for.
DEFINITIONS: dict[str, dict[str, Any]] = {
    "jax.numpy": {x.__name__: x for x in (hypot, polyval, signbit, sinc)},
    "jax.scipy.special": {
        x.__name__: x
        for x in (
            *(erfcinv, erfcx, ndtr, log_ndtr, ndtri, ndtri_exp),
            *(gammasgn, gamma, factorial, betaln, hyp1f1, logit, rel_entr, kl_div),
        )
    },
    "jax.scipy.stats.cauchy": {"cdf": cauchy_cdf, "logcdf": cauchy_logcdf, "ppf": cauchy_ppf},
    # From JAX 0.12, the slopes of erf, erfc and erfinv come from these.
    "jax._src.lax.erf": {
        "exp_neg_sq": lambda x: jnp.exp(-jnp.square(x)),
        "erf_inv_jvp_scale": lambda x, value: jnp.sqrt(jnp.pi) / 2 * jnp.exp(jnp.square(value)),
    },
}
