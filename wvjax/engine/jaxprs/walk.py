"""The walk over a jaxpr that every interpreter shares. It reads only what `accepted` lists."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.extend.core import JaxprEqn, Literal

from wvjax.engine.jaxprs.accepted import objection_to
from wvjax.engine.jaxprs.expansions import expansion_of

# Primitives that only call the jaxpr in one of their parameters.
CALLS = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "eval_jaxpr": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
    "remat2": "jaxpr",
}


class UndecidableError(Exception):
    """An interpreter cannot go on soundly. The message names the cause."""


@contextlib.contextmanager
def failures_as_doubts(arithmetic: str) -> Iterator[None]:
    """A primitive used in a way that we have not foreseen must not end the whole run."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, ValueError) as problem:
        raise UndecidableError(f"{arithmetic} arithmetic failed with {problem!r}") from problem


def is_narrow(dtype: Any) -> bool:
    """Whether this is a type of float with fewer bits than float64."""
    return bool(jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize < 8)


def narrow_doubt(dtype: Any) -> str:
    return f"a constant is rounded to {dtype}; compute in float64, as with .astype(float)"


class Walk(ABC):
    """Evaluates a jaxpr on values of a subclass's own kind, stepping into calls by itself."""

    @abstractmethod
    def constant(self, value: np.ndarray) -> Any:
        """The subclass's value for a literal or a captured array."""

    @abstractmethod
    def apply(self, equation: JaxprEqn, inputs: list[Any]) -> Sequence[Any]:
        """The outputs of a primitive that is not a plain call."""

    @abstractmethod
    def combiner(self, equation: JaxprEqn, name: str) -> Any:
        """The binary primitive `name` as a NumPy ufunc, on values of the equation's result type."""

    def narrow_constant(self, value: np.ndarray) -> Any:
        """The value for a constant in float32 or less, which a subclass may widen.

        However short it looks, it may be rounded: 1000.00003 is 1000 in float32.
        """
        raise UndecidableError(narrow_doubt(value.dtype))

    def call(self, equation: JaxprEqn, jaxpr: Any, inputs: list[Any]) -> Sequence[Any]:
        """The outputs of a call, or of a primitive that `expansions` has written out as `jaxpr`."""
        return self.run(jaxpr, inputs)

    def run(self, jaxpr: Any, inputs: Sequence[Any]) -> list[Any]:
        """The outputs of an open or closed jaxpr."""
        constants = [self._lift(value) for value in getattr(jaxpr, "consts", ())]
        jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

        def read(atom: Any) -> Any:
            if isinstance(atom, Literal):
                return self._lift(atom.val, getattr(atom.aval, "dtype", None))
            return values[atom]

        for equation in jaxpr.eqns:
            operands = [read(atom) for atom in equation.invars]
            callee = _callee_of(equation)
            outputs = (
                self.apply(equation, operands)
                if callee is None
                else self.call(equation, callee, operands)
            )
            values.update(zip(equation.outvars, outputs, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def scan(self, equation: JaxprEqn, inputs: list[Any]) -> tuple[list[Any], list[list[Any]]]:
        """Unroll a `scan`: its final carry, and for each stacked output the list of its slices."""
        body = equation.params["jaxpr"]
        inner = getattr(body, "jaxpr", body)
        # JAX's releases name these counts differently, but a scanned array has an extra axis.
        scanned = _count_with_extra_axis(equation.invars, inner.invars)
        stacked = _count_with_extra_axis(equation.outvars, inner.outvars)
        carried = len(equation.outvars) - stacked
        fixed = len(inputs) - scanned - carried
        carry, slices = inputs[fixed : fixed + carried], []
        direction = -1 if equation.params["reverse"] else 1
        for i in range(equation.params["length"])[::direction]:
            entries = [sequence[i, ...] for sequence in inputs[fixed + carried :]]
            outputs = self.run(body, [*inputs[:fixed], *carry, *entries])
            carry = outputs[:carried]
            slices.append(outputs[carried:])
        return carry, [[step[k] for step in slices[::direction]] for k in range(stacked)]

    def while_loop(
        self, equation: JaxprEqn, inputs: Sequence[Any]
    ) -> tuple[list[Any], Callable[[list[Any]], Any], Callable[[list[Any]], list[Any]]]:
        """A `while` loop's first state, and its condition and its body as functions of a state."""
        params = equation.params
        tested, fixed = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        return (
            list(inputs[fixed:]),
            lambda state: self.run(params["cond_jaxpr"], [*inputs[:tested], *state])[0],
            lambda state: self.run(params["body_jaxpr"], [*inputs[tested:fixed], *state]),
        )

    def _lift(self, value: Any, dtype: Any = None) -> Any:
        try:
            array = np.asarray(value, dtype)
        except TypeError:
            raise UndecidableError("a random key is not supported") from None
        return self.narrow_constant(array) if is_narrow(array.dtype) else self.constant(array)


# A loop, and each further point, meets the same equations again.
@functools.lru_cache(maxsize=2**13)
def _callee_of(equation: JaxprEqn) -> Any:
    """The jaxpr that an accepted equation is read as, or None if it needs a rule."""
    if objection := objection_to(equation):
        raise UndecidableError(objection)
    name = equation.primitive.name
    return equation.params[CALLS[name]] if name in CALLS else expansion_of(equation)


def _count_with_extra_axis(outer: Sequence[Any], inner: Sequence[Any]) -> int:
    return sum(a.aval.ndim > b.aval.ndim for a, b in zip(outer, inner, strict=True))
