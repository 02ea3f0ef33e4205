"""A user's rule, checked and made safe to compile for.

JAX knows a function by its identity. A rule that reads a variable would keep the value that it had
at the first call, so here a rule is known by what it computes now.
"""

import functools
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Literal

from wvjax.numerics.arguments import is_traced
from wvjax.voting.estimated.weights import RULE_NAMES, Rule

# A rule is tried on so many rows of records (k, m), each of which is one of these two.
_ROWS = 2
_STRONG, _WEAK = (3.0, 4.0), (2.0, 7.0)


@dataclass(frozen=True)
class _OwnRule:
    function: Callable[[Array, Array], Any] = field(compare=False)
    key: Hashable

    def __call__(self, k: Array, m: Array) -> Array:
        return _weights(self.function, k, m)


def checked_rule(rule: Any, m: Any) -> Rule:
    """A rule's name, or a function that is fit to be a static argument. `m` counts the experts."""
    if not callable(rule):
        if not (isinstance(rule, str) and rule in RULE_NAMES):
            names = ", ".join(map(repr, RULE_NAMES))
            raise ValueError(f"rule must be {names} or a function of (k, m), not {rule!r:.60}")
        return rule
    experts = (jnp if is_traced(m) else np).asarray(m).shape[-1]
    key = _key(rule, experts)
    own = _OwnRule(rule, key or object())
    if key:
        _refuse_coupling(own, experts)
    return own


def _weights(rule: Callable[[Array, Array], Any], k: Array, m: Array) -> Array:
    try:
        weights = jnp.asarray(rule(k, m), k.dtype)
    except TypeError as problem:
        cause = str(problem).partition("\n")[0]
        raise ValueError(
            "rule gets two JAX arrays, k and m: write it with jax.numpy, and with jnp.where for "
            f"`if` ({cause})"
        ) from problem
    if weights.shape not in (k.shape, k.shape[-1:], ()):
        raise ValueError(
            f"rule must give a weight for each record, of shape {k.shape}, not {weights.shape}"
        )
    return jnp.broadcast_to(weights, k.shape)


def _key(rule: Callable[[Array, Array], Any], experts: int) -> Hashable | None:
    """The rule, its traced code and the values in it; or None if some value cannot be read."""
    table = np.zeros((_ROWS, experts))
    traced = jax.make_jaxpr(functools.partial(_weights, rule))(table, table)
    atoms = [*(x for equation in traced.eqns for x in equation.invars), *traced.jaxpr.outvars]
    values = [*traced.consts, *(atom.val for atom in atoms if isinstance(atom, Literal))]
    if is_traced(values) or any(map(_is_random_key, values)):
        return None
    # A method is made anew each time that it is named, and another callable may have no hash.
    identity = rule if inspect.ismethod(rule) else id(rule)
    return identity, str(traced), tuple(np.asarray(x).tobytes() for x in values)


def _is_random_key(value: Any) -> bool:
    return jnp.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key)


@functools.lru_cache(maxsize=64)
def _refuse_coupling(rule: _OwnRule, experts: int) -> None:
    """The kernels need independent terms, which weights that read each other's records are not."""
    weigh = jax.jit(lambda records: rule(records[..., 0], records[..., 1]))
    strong = np.indices((_ROWS, experts)).sum(axis=0) % 2 == 0
    choices = (strong, strong | True, strong & False)
    tables = (np.where(chosen[..., None], _STRONG, _WEAK) for chosen in choices)
    with jax.core.eval_context():
        mixed, all_strong, all_weak = (np.asarray(weigh(table)) for table in tables)
    if not np.allclose(mixed, np.where(strong, all_strong, all_weak), atol=0, equal_nan=True):
        raise ValueError(
            "rule must weigh each record by itself, but one weight changes with the other records; "
            "there is no need to normalise, since scaling the weights changes no vote"
        )
