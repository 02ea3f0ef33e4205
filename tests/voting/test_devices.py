"""Every kernel must lower for accelerators, stay off the host, and keep to float32 when asked."""

import functools
import math
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import wvjax
from tests import oracle
from wvjax.voting.brackets.interval import log_error_interval


def optimal_error(p):
    """Too many outcomes for fractions, so the two halves' masses are paired in floats."""
    left, right = (functools.reduce(np.kron, ([x, 1 - x] for x in p[i::2])) for i in (0, 1))
    pairs = (np.minimum(a * right, b * right[::-1]) for a, b in zip(left, left[::-1], strict=True))
    return sum(masses.sum() for masses in pairs) / 2


def log_majority_error(p):
    law = functools.reduce(np.convolve, ([1 - x, x] for x in p))
    return math.log(law @ (1 - np.sign(2 * np.arange(len(law)) - len(p))) / 2)


def log_binomial_error(p, n=10**8):
    """Each term of the tail is at most q/p of the one before, so a thousand are enough."""
    shares = np.append(0.5, np.ones(999))
    return [logsumexp(stats.binom.logpmf(n // 2 - np.arange(1000), n, x), b=shares) for x in p]


# Each kernel, its size, and its value for one committee from outside the package.
KERNELS = {
    "optimal, unrolled": (wvjax.error, 5, oracle.error),
    "optimal, blocked": (wvjax.error, 12, optimal_error),
    "weighted, unrolled": (
        lambda p: wvjax.error(p, p**2),
        3,
        lambda p: oracle.error(p, np.square(p)),
    ),
    "weighted, blocked": (
        lambda p: wvjax.error(p, p**2, ties="error"),
        7,
        lambda p: oracle.error(p, np.square(p), "error"),
    ),
    "gap": (lambda p: 1 + wvjax.gap(p), 4, lambda p: 1 + oracle.gap(p)),
    "scaled logarithm": (
        lambda p: wvjax.log_error(p * 1e-20),
        5,
        lambda p: oracle.log(oracle.error([x * 1e-20 for x in p])),
    ),
    "gradient": (
        jax.grad(lambda p: wvjax.error(p, [1] * 9).sum()),
        9,
        lambda p: oracle.gradient(oracle.majority_error, p),
    ),
    "merged halves": (wvjax.error, 24, optimal_error),
    "unequal majority": (wvjax.log_majority_error, 100, log_majority_error),
    "inverted majority": (wvjax.log_majority_error, 101, log_majority_error),
    "identical majority": (lambda p: wvjax.log_majority_error(p, 10**8), 2, log_binomial_error),
    "potential": (wvjax.potential, 5, lambda p: sum((x - 0.5) * math.log(x / (1 - x)) for x in p)),
    "decision": (lambda p: wvjax.decide([1, -1, 1], p), 3, lambda p: np.sign(p[0] - p[1] + p[2])),
}


def assert_lowers(function, p):
    # One module holds the code for both platforms.
    module = jax.export.export(function, platforms=["cuda", "tpu"])(p).mlir_module()
    assert not re.findall(r"callback|[<x]f64>", module)


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_lowers_for_accelerators_and_runs_in_float32(name):
    function, n, truth = KERNELS[name]
    function = jax.jit(function)
    p = np.random.default_rng(0).uniform(0.55, 0.95, (2, n)).astype(np.float32)
    assert_lowers(function, p)
    single = function(p)
    assert single.dtype == jnp.float32
    assert_allclose(single, np.float64([truth(row) for row in p.tolist()]), rtol=2e-5)


@pytest.mark.parametrize("weights", [None, [1.0, 2.0, 3.0] * 16])
def test_brackets_lower_for_accelerators_and_hold_in_float32(weights):
    bracket = jax.jit(lambda p: tuple(log_error_interval(p, weights, effort=1 / 64)))
    p = np.float32([0.6, 0.7, 0.75, 0.8] * 12)
    assert_lowers(bracket, p)
    lower, upper = map(np.asarray, bracket(p))
    truth = jax.tree.map(np.asarray, log_error_interval(p.astype(np.float64), weights))
    assert lower.dtype == jnp.float32
    assert truth.lower - 1 < lower <= truth.lower <= truth.upper <= upper < truth.upper + 1
