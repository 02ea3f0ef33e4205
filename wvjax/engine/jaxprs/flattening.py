"""A jaxpr as a function with no calls and no repeated work, which is quicker to map and to compile.

JAX maps and lowers each call by itself, at many times the cost of a plain operation. A claim makes
many calls, and its parts often compute the same thing.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from wvjax.engine.jaxprs.walk import CALLS

# A call with its own rule for `vmap` must stay a call.
_OPENED = {name: parameter for name, parameter in CALLS.items() if name != "custom_vmap_call"}


def flattened(jaxpr: ClosedJaxpr) -> Callable[..., list[Any]]:
    """As `jaxpr_as_fun`, for values only: custom derivatives are lost."""
    return lambda *inputs: _Flattening().run(jaxpr, inputs)


class _Flattening:
    def __init__(self) -> None:
        # Each entry keeps its operands alive, since its key holds only their identities.
        self._done: dict[Hashable, tuple[Sequence[Any], list[Any]]] = {}

    def run(self, jaxpr: Any, inputs: Sequence[Any]) -> list[Any]:
        constants, jaxpr = getattr(jaxpr, "consts", ()), getattr(jaxpr, "jaxpr", jaxpr)
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

        def read(atom: Any) -> Any:
            return atom.val if isinstance(atom, Literal) else values[atom]

        for equation in jaxpr.eqns:
            outputs = self._outputs(equation, [read(atom) for atom in equation.invars])
            values.update(zip(equation.outvars, outputs, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def _outputs(self, equation: JaxprEqn, operands: list[Any]) -> Sequence[Any]:
        if parameter := _OPENED.get(equation.primitive.name):
            return self.run(equation.params[parameter], operands)
        if equation.effects:
            return _applied(equation, operands)
        names = tuple(map(_name_of, equation.invars, operands))
        key = equation.primitive, names, tuple(equation.params.items())
        if key not in self._done:
            self._done[key] = _applied(equation, operands), operands
        return self._done[key][0]


def _name_of(atom: Any, value: Any) -> Hashable:
    """A literal goes by its type and bits, which tell −0 from 0."""
    return (atom.aval, np.asarray(value).tobytes()) if isinstance(atom, Literal) else id(value)


def _applied(equation: JaxprEqn, operands: list[Any]) -> Sequence[Any]:
    primitive = equation.primitive
    with equation.ctx.manager:
        outputs = primitive.bind(*operands, **primitive.get_bind_params(equation.params))
    return list(outputs) if primitive.multiple_results else [outputs]
