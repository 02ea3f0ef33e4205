"""Every kernel must lower for accelerators, stay off the host, and keep to float32 when asked."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import wvjax
from wvjax.voting.interval import log_error_interval

KERNELS = {
    "optimal, unrolled": (wvjax.error, 5),
    "optimal, blocked": (wvjax.error, 12),
    "weighted, unrolled": (lambda p: wvjax.error(p, p**2), 3),
    "weighted, blocked": (lambda p: wvjax.error(p, p**2, ties="error"), 7),
    "gap": (lambda p: 1 + wvjax.gap(p), 4),
    "scaled logarithm": (lambda p: wvjax.log_error(p * 1e-20), 5),
    "gradient": (jax.grad(lambda p: wvjax.error(p, [1] * 9).sum()), 9),
    "merged halves": (wvjax.error, 24),
    "unequal majority": (wvjax.log_majority_error, 100),
    "inverted majority": (wvjax.log_majority_error, 101),
    "identical majority": (lambda p: wvjax.log_majority_error(p, 10**8), 2),
    "potential": (wvjax.potential, 5),
    "decision": (lambda p: wvjax.decide([1, -1, 1], p), 3),
}


def assert_lowers(function, p):
    for platform in ("cuda", "tpu"):
        module = jax.export.export(function, platforms=[platform])(p).mlir_module()
        assert not re.findall(r"callback|[<x]f64>", module)


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_lowers_for_accelerators_and_runs_in_float32(name):
    function, n = KERNELS[name]
    function = jax.jit(function)
    p = np.random.default_rng(0).uniform(0.55, 0.95, (2, n)).astype(np.float32)
    assert_lowers(function, p)
    single = function(p)
    assert single.dtype == jnp.float32
    assert_allclose(single, function(p.astype(np.float64)), rtol=2e-5)


@pytest.mark.parametrize("weights", [None, [1.0, 2.0, 3.0] * 16])
def test_brackets_lower_for_accelerators_and_hold_in_float32(weights):
    bracket = jax.jit(lambda p: tuple(log_error_interval(p, weights, effort=1 / 64)))
    p = np.float32([0.6, 0.7, 0.75, 0.8] * 12)
    assert_lowers(bracket, p)
    lower, upper = bracket(p)
    truth = log_error_interval(p.astype(np.float64), weights)
    assert lower.dtype == jnp.float32
    assert truth.lower - 1 < lower <= truth.lower <= truth.upper <= upper < truth.upper + 1
