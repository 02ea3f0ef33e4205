"""Trace JAX's library as the functions that it stands for, and never as its approximations.

A jaxpr does not say which function an equation came from, least of all once `jit` has inlined it,
and a proof about a truncated series is about another function. So the choice is made at the call.
For the length of one trace, every function found in a loaded module of `jax.scipy` is
- left alone, if it is listed here as a closed form,
- or diverted to its entry in `definitions`,
- or else diverted to a refusal, which thus covers functions that JAX has yet to add.

Users import these functions by name, so it is the function's code that is swapped, and not the
module's attribute. Other threads, and `trusted` brackets, still reach JAX's own code.
"""

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from wvjax.engine.jaxprs.definitions import DEFINITIONS
from wvjax.engine.jaxprs.walk import UndecidableError, is_narrow
from wvjax.numerics.switch import exact

_DENSITY, _MASS, _TAILS = "pdf logpdf", "pmf logpmf", "cdf logcdf sf logsf"
# Each was read in the source of JAX 0.10 and 0.12. A private helper must be listed as well.
CLOSED_FORMS = {
    "special": "gammaln digamma multigammaln beta comb betainc gammainc gammaincc erf erfc erfinv "
    "expit xlogy xlog1py entr boxcox boxcox1p softmax log_softmax poch cosm1 "
    "_xlogx _xlogx_jvp _xlogy_jvp _xlog1py_jvp _log_ndtr_jvp _norm_logpdf "
    "_poch_z_derivative _poch_m_derivative _cosm1",
    "_core": "mode rankdata sem invert_permutation",
    "integrate": "trapezoid",
    "linalg": "block_diag det",
    "bernoulli": f"{_MASS} cdf ppf",
    "poisson": f"{_MASS} cdf",
    **dict.fromkeys(("betabinom", "binom", "geom", "multinomial", "nbinom"), _MASS),
    **dict.fromkeys(("beta", "chi2", "gamma"), f"{_DENSITY} {_TAILS}"),
    **dict.fromkeys(("expon", "gumbel_l", "gumbel_r", "pareto"), f"{_DENSITY} {_TAILS} ppf"),
    **dict.fromkeys(("gennorm", "laplace"), f"{_DENSITY} cdf"),
    **dict.fromkeys(("multivariate_normal", "t", "wrapcauchy"), _DENSITY),
    "cauchy": f"{_DENSITY} sf logsf isf",
    "dirichlet": f"{_DENSITY} _logpdf _is_simplex",
    "logistic": f"{_DENSITY} cdf sf ppf isf",
    "norm": f"{_DENSITY} {_TAILS} ppf isf",
    "uniform": f"{_DENSITY} cdf ppf",
}

_LOCK = threading.RLock()

Result = TypeVar("Result")


class _Refusal(BaseException):
    """Not an `Exception`, so that no handler in the traced code can hide it."""


def trace_exactly(trace: Callable[[], Result]) -> Result:
    """Call `trace` under the exact switch, with JAX's library diverted.

    Raises:
        UndecidableError: It called a function of `jax.scipy` that may be an approximation.
    """
    while True:
        modules = _scipy_modules()
        # The switch is part of the key of JAX's caches, so no trace made unwatched is reused.
        watch = f"watching {len(modules)} modules"
        try:
            with _LOCK, _diverted(_diversions(modules), watch), exact(watch):
                result = trace()
        except _Refusal as refusal:
            raise UndecidableError(str(refusal)) from None
        # The traced code may itself have imported a module, which then went unwatched.
        if _scipy_modules() == modules:
            return result


def _is_in_scipy(module: str) -> bool:
    return module.startswith("jax.") and "scipy" in module.split(".")


def _scipy_modules() -> tuple[str, ...]:
    return tuple(filter(_is_in_scipy, list(sys.modules)))


@functools.lru_cache(maxsize=1)
def _diversions(modules: tuple[str, ...]) -> dict[FunctionType, Callable[..., Any]]:
    """For each function of JAX that is not traced as it stands, what is called in its place."""
    diversions: dict[FunctionType, Callable[..., Any]] = {}
    for module in modules:
        for function in filter(None, map(_body_of, list(vars(sys.modules[module]).values()))):
            home = function.__globals__["__name__"]
            family, name = home.rpartition(".")[2], function.__code__.co_name
            if _is_in_scipy(home) and name not in CLOSED_FORMS.get(family, "").split():
                shown = name if family == "special" else f"{family}.{name}"
                diversions[function] = functools.partial(_refuse, shown)
    for module, definitions in (DEFINITIONS | _WITHOUT_NARROW_FLOATS).items():
        for name, definition in definitions.items():
            if body := _body_of(getattr(sys.modules.get(module), name, None)):
                diversions[body] = definition
    return diversions


def _body_of(value: Any) -> FunctionType | None:
    """The plain function beneath `jit`, `custom_jvp` and other decorators."""
    body = inspect.unwrap(value) if callable(value) else None
    return body if isinstance(body, FunctionType) and body.__closure__ is None else None


def _refuse(name: str, *args: Any, **kwargs: Any) -> None:
    raise _Refusal(
        f"we must assume that JAX only approximates {name}, which is not among its known closed "
        "forms; write it with supported operations"
    )


def _forward(*args: Any, _wvjax_target: Any, **kwargs: Any) -> Any:
    return _wvjax_target(*args, **kwargs)


@functools.cache
def _copy_of(function: FunctionType) -> FunctionType:
    """A function as JAX wrote it. The first call must come before it is diverted."""
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    # `custom_jvp` reads the signature at each call, and must not see that of `_forward`.
    function.__dict__.setdefault("__signature__", inspect.signature(function))
    return copy


@contextlib.contextmanager
def _diverted(diversions: dict[FunctionType, Callable[..., Any]], watch: str) -> Iterator[None]:
    def target(original: FunctionType, diversion: Any, /, *args: Any, **kwargs: Any) -> Any:
        return (diversion if exact.value == watch else original)(*args, **kwargs)

    saved = [(function, function.__code__, function.__kwdefaults__) for function in diversions]
    try:
        for function, diversion in diversions.items():
            chosen = functools.partial(target, _copy_of(function), diversion)
            # In this order, a call from another thread is right at every moment.
            function.__kwdefaults__ = (function.__kwdefaults__ or {}) | {"_wvjax_target": chosen}
            function.__code__ = _forward.__code__
        yield
    finally:
        for function, code, defaults in saved:
            function.__code__, function.__kwdefaults__ = code, defaults


def _to_double(dtype: Any) -> Any:
    """JAX takes booleans and small integers to float32, which would round the constants nearby."""
    return np.dtype(float) if np.dtype(dtype).kind in "biu" else np.dtype(dtype)


def _fold_wide_conversions(constants: Any, *args: Any) -> Any:
    """Folded into a constant, a cast to a narrow float rounds it, and one back hides that."""
    rule = sys.modules["jax._src.lax.lax"]._convert_elt_type_folding_rule
    folded = _copy_of(rule)(constants, *args)
    if folded is None or any(is_narrow(np.asarray(x).dtype) for x in (*constants, *folded)):
        return None
    return folded


# These two are private to JAX. Should they go, more constants are narrow, and `Walk` guards those.
_WITHOUT_NARROW_FLOATS: dict[str, dict[str, Callable[..., Any]]] = {
    "jax._src.dtypes": {"to_inexact_dtype": _to_double},
    "jax._src.lax.lax": {"_convert_elt_type_folding_rule": _fold_wide_conversions},
}
