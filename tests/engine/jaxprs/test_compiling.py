import jax
import jax.numpy as jnp
import numpy as np
import pytest

from wvjax.engine.jaxprs.compiling import cost_of, equations_in, over_rows

SIZE = 100


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (lambda a: a @ a, SIZE**3),
        (lambda a: jnp.zeros(2).at[np.zeros(a.shape, int)].add(a), 8 * SIZE**2),
        (lambda a: jnp.convolve(a[0], a[1]), SIZE**2),
        (lambda a: jnp.sort(a), 6 * SIZE**2),
    ],
)
def test_an_operation_costs_its_work_and_not_its_result(function, least):
    cost = cost_of(jax.make_jaxpr(function)(np.ones((SIZE, SIZE))).jaxpr)
    assert least <= cost.operations <= 3 * least
    assert cost.largest_array <= SIZE**2


def test_rows_do_not_become_the_groups_of_one_convolution():
    def squared(x):
        return jnp.convolve(x, x)

    mapped = over_rows(squared, jax.make_jaxpr(squared)(np.ones(2)).jaxpr)
    rows = np.array([[1.0, 2], [3, 4]])
    equations = equations_in(jax.make_jaxpr(mapped)(rows).jaxpr)
    assert {x.params.get("feature_group_count") for x in equations} == {None, 1}
    assert mapped(rows).tolist() == [[1, 4, 4], [9, 24, 16]]
