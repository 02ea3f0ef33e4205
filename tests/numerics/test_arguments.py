import inspect
import math
import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import wvjax
from wvjax.numerics import Count, quantity


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wvjax.error([0.9, 1.2]), r"p\[1\] is 1.2, but must be a probability"),
        (lambda: wvjax.error(jnp.array([[0.5, math.nan]])), r"p\[0, 1\] is nan"),
        (lambda: wvjax.error(0.9), "an entry for each expert"),
        (lambda: wvjax.error([]), "an entry for each expert"),
        (lambda: wvjax.error(None), "p must hold real numbers"),
        (lambda: wvjax.error(["0.9"]), "p must hold real numbers"),
        (lambda: wvjax.error([0.5j]), "p must hold real numbers"),
        (lambda: wvjax.error([[0.9], [0.8, 0.7]]), "p is ragged"),
        (lambda: wvjax.error(np.ma.array([0.9, 0.8], mask=[0, 1])), "p has masked entries"),
        (lambda: wvjax.error([0.9, 0.8], [1, math.nan]), r"weights\[1\] is nan"),
        (lambda: wvjax.error([0.9, 0.8], [1, 1, 1]), "must count the same experts"),
        (lambda: wvjax.error(np.ones((2, 3)), np.ones((4, 3))), "leading axes must broadcast"),
        (lambda: wvjax.error([0.9], ties="coin"), "ties must be 'split' or 'error'"),
        (lambda: wvjax.error([0.9], tie_tolerance=-1), "tie_tolerance is -1"),
        (lambda: wvjax.error(np.full((10_000, 49), 0.6)), "p has 49 experts"),
        (lambda: wvjax.log_majority_error(0.6, 2.5), "n is 2.5, but must be a whole number"),
        (lambda: wvjax.log_majority_error(0.6, 0), "n is 0"),
        (lambda: wvjax.log_majority_error(0.6, 10**30), "n is 1e"),
        (lambda: wvjax.decide([1, 2], [1, 1]), r"votes\[1\] is 2"),
        (lambda: wvjax.decide([True, False, False], [1, 1, 1]), "votes holds True or False"),
        (lambda: wvjax.decide(np.array([1, False], object), [1, 1]), "votes holds True or False"),
        (lambda: jax.jit(lambda x: wvjax.decide(x > 0, x))(np.ones(2)), "votes holds True"),
        (lambda: wvjax.error([0.9, 0.8], [10**400, 1]), "weights holds a number that is too large"),
        (lambda: wvjax.bayes_weights(1, 2, alpha=1e-320), "alpha holds 1e-320.*reads as 0"),
        (lambda: wvjax.bounds.trials_needed([1 - 1e-9], np.float32(0.1)), "float32 reads as 1"),
        (lambda: jax.jit(lambda w: wvjax.error([1.2], w))(np.ones(1)), r"p\[0\] is 1.2"),
    ],
)
def test_bad_concrete_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "function", [wvjax.error, wvjax.gap, wvjax.potential, wvjax.log_majority_error]
)
def test_a_bad_traced_value_spoils_its_own_result_and_gradient(function):
    p = jnp.array([[0.9, 1.0, 1.2], [0.9, 0.8, 0.7], [math.nan, 0.8, 0.7]])
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(function)))(p)
    assert np.isnan(values).tolist() == [True, False, True]
    assert np.isnan(slopes).tolist() == [[True] * 3, [False] * 3, [True] * 3]


def test_a_bad_traced_count_gives_nan():
    values = jax.jit(wvjax.log_majority_error)(0.6, np.array([0, 2.5, 3]))
    assert np.isnan(values).tolist() == [True, True, False]


def test_numbers_of_any_kind_are_accepted():
    assert wvjax.error([Fraction(3, 4), Decimal("0.625"), np.float32(0.5)]) == 0.25
    assert wvjax.error((1, 0, True)) == 0
    assert jax.grad(lambda x: wvjax.error([x, 0.6, 0.6]))(0.9) == pytest.approx(-1)


def test_lists_follow_the_float_type_of_the_arrays_beside_them():
    single = np.float32([0.9, 0.8, 0.7])
    assert wvjax.error(single, [1.0, 2.0, 3.0]).dtype == jnp.float32
    assert wvjax.error(single, np.ones(3)).dtype == jnp.float64
    assert wvjax.error([0.9, 0.8, 0.7], np.arange(3)).dtype == jnp.float64


def test_the_environment_can_keep_32_bit_mode_and_the_import_is_light():
    program = """
import sys, wvjax
heavy = "optax flint scipy.stats matplotlib xarray zarr pandas pydantic sklearn".split()
print([name for name in heavy if name in sys.modules])
print(wvjax.error([0.9, 0.8]).dtype, wvjax.log_majority_error(0.6, 101).dtype)
"""
    environment = os.environ | {"JAX_ENABLE_X64": "0"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output == "[]\nfloat32 float32\n"


def test_help_shows_the_parameters_without_their_annotations():
    shown = str(inspect.signature(wvjax.error))
    assert shown == "(p, weights=None, *, ties='split', tie_tolerance=None)"


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_a_traced_narrow_integer_is_in_range(dtype):
    @quantity
    def doubled(n: Count):
        return 2.0 * n

    assert jax.jit(doubled)(np.array(100, dtype)) == 200
