"""Every kernel must lower for accelerators, stay off the host, and keep to float32 when asked."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import wvjax

KERNELS = {
    "optimal, unrolled": (wvjax.error, 5),
    "optimal, blocked": (wvjax.error, 12),
    "weighted, unrolled": (lambda p: wvjax.error(p, p**2), 3),
    "weighted, blocked": (lambda p: wvjax.error(p, p**2, ties="error"), 7),
    "gap": (lambda p: 1 + wvjax.gap(p), 4),
    "scaled logarithm": (lambda p: wvjax.log_error(p * 1e-20), 5),
    "gradient": (jax.grad(lambda p: wvjax.error(p, [1] * 9).sum()), 9),
    "unequal majority": (wvjax.log_majority_error, 100),
    "identical majority": (lambda p: wvjax.log_majority_error(p, 10**8), 2),
    "potential": (wvjax.potential, 5),
    "decision": (lambda p: wvjax.decide([1, -1, 1], p), 3),
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_lowers_for_accelerators_and_runs_in_float32(name):
    function, n = KERNELS[name]
    function = jax.jit(function)
    p = np.random.default_rng(0).uniform(0.55, 0.95, (2, n)).astype(np.float32)
    for platform in ("cuda", "tpu"):
        module = jax.export.export(function, platforms=[platform])(p).mlir_module()
        assert not re.findall(r"callback|[<x]f64>", module)
    single = function(p)
    assert single.dtype == jnp.float32
    assert_allclose(single, function(p.astype(np.float64)), rtol=2e-5)
