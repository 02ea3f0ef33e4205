"""A flattened jaxpr gives JAX's own values, with no calls and with nothing computed twice."""

import jax
import jax.numpy as jnp
import numpy as np

from wvjax.engine.jaxprs.flattening import flattened


def flat(function, *arguments):
    return flattened(jax.make_jaxpr(function)(*arguments))


def primitives(function, *arguments):
    return [equation.primitive.name for equation in jax.make_jaxpr(function)(*arguments).eqns]


def test_calls_are_opened_and_what_they_share_is_computed_once():
    def claim(x):
        return jax.jit(lambda x: jnp.sin(x) + 1)(x), jax.jit(lambda x: jnp.sin(x) * 2)(x)

    x = np.linspace(0, 1, 5)
    assert primitives(flat(claim, x), x) == ["sin", "add", "mul"]
    assert np.array_equal(flat(claim, x)(x), claim(x))


def test_operations_that_only_look_alike_stay_apart():
    def claim(x, y):
        zeros = 1 / (x * 0.0), 1 / (x * -0.0)
        return *zeros, x - y, y - x, x**2, x**3, jnp.cumsum(x), jax.lax.cumsum(x, reverse=True)

    x, y = jnp.array([2.0, 3.0]), jnp.array([5.0, 7.0])
    assert np.array_equal(flat(claim, x, y)(x, y), claim(x, y))


def test_a_rule_for_vmap_is_kept():
    @jax.custom_batching.custom_vmap
    def marked(x):
        return x

    marked.def_vmap(lambda size, batched, x: (x + size, True))
    (mapped,) = jax.vmap(flat(marked, 0.0))(np.zeros(3))
    assert mapped.tolist() == [3, 3, 3]
