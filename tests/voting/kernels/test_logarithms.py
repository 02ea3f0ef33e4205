"""Higher derivatives of `log_error`, against those of the error in fractions."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import wvjax
from tests import oracle

WEIGHTS = [-2, -3, -2, -3, -2, -2, -3]


def ratio(p, weights, experts):
    """The error's derivative in each of these experts in turn, over the error."""

    def derivative(p, experts):
        if not experts:
            return oracle.integer_weight_error(p, weights)
        i, *rest = experts
        right, wrong = (derivative([*p[:i], end, *p[i + 1 :]], rest) for end in (1, 0))
        return right - wrong

    return derivative(p, experts) / derivative(p, [])


def assert_is_hessian(hessian, p, weights, rtol):
    """An entry is a difference of two terms, and is as accurate as the larger of them."""
    slopes = [ratio(p, weights, [i]) for i in range(len(p))]
    for i, j in itertools.product(range(len(p)), repeat=2):
        first, second = ratio(p, weights, [i, j]), slopes[i] * slopes[j]
        size = abs(first) + (1 + abs(slopes[i])) * (1 + abs(slopes[j]))
        assert_allclose(hessian[i, j], float(first - second), rtol=0, atol=rtol * float(size))


@pytest.mark.parametrize("outer", [jax.jacfwd, jax.jacrev])
def test_the_hessian_holds_at_any_size_of_error_and_at_certain_experts(outer):
    p = np.array(
        [
            [0.1, 0.2, 0.3, 0.4, 0.45, 0.0, 1.0],
            [1e-60, 1e-70, 1e-50, 1e-65, 1e-70, 1e-55, 1e-60],  # The error's square underflows.
            [1e-130, 1e-140, 1e-120, 1e-135, 1e-140, 1e-125, 1e-130],
            [1e-75, 2e-75, 3e-75, 0.0, 1e-76, 2e-76, 1e-74],
            [0.0, 1e-140, 1.0, 1e-135, 1e-140, 1e-125, 1e-130],
        ]
    )
    hessians = jax.jit(jax.vmap(outer(jax.grad(lambda p: wvjax.log_error(p, WEIGHTS)))))(p)
    for row, hessian in zip(p.tolist(), np.asarray(hessians), strict=True):
        assert_is_hessian(hessian, row, WEIGHTS, 1e-11)


def test_the_hessian_holds_for_optimal_weights_in_float32():
    p = np.array([[1e-7], [1e-14]], np.float32).repeat(5, axis=1)
    hessians = jax.jit(jax.vmap(jax.hessian(wvjax.log_error)))(p)
    for row, hessian in zip(p.tolist(), np.asarray(hessians), strict=True):
        assert_is_hessian(hessian, row, [-1] * 5, 1e-4)


@pytest.mark.parametrize(
    ("p", "weights", "same_vote"),
    [
        (np.array([3e-308] + [1e-200] * 6), [0] + [-1] * 6, [0] + [-1] * 6),
        (np.array([2e-38] + [1e-20] * 6, np.float32), [0] + [-1] * 6, [0] + [-1] * 6),
        (np.array([5e-308] + [3e-308] * 5), None, [-9] + [-10] * 5),
    ],
)
def test_a_slope_holds_at_a_competence_next_to_the_smallest_float(p, weights, same_vote):
    """The first expert never turns the vote, so its slope is 0."""
    slopes = jax.jit(jax.grad(lambda p: wvjax.log_error(p, weights)))(p)
    expected = [float(ratio(p.tolist(), same_vote, [i])) for i in range(len(p))]
    accuracy = 1000 * np.finfo(p.dtype).eps
    assert_allclose(slopes, expected, rtol=accuracy, atol=accuracy)


def test_one_committee_that_underflows_leaves_the_hessian_of_another_alone():
    p = np.array([[0.9, 1e-200, 1e-200, 1e-200], [1e-200] * 4])
    weights = np.array([[np.inf, -1, -1, -1], [-1] * 4])
    hessians = jax.jit(jax.vmap(jax.hessian(wvjax.log_error)))(p, weights)
    assert_allclose(hessians[0], np.diag([-1 / (1 - 0.9) ** 2, 0, 0, 0]), rtol=1e-13)


def test_a_third_derivative_through_underflow_and_a_certain_expert():
    p, weights = [2.0**-300] * 8 + [0.0], [-1] * 9

    def along(function, expert):
        return lambda p: jax.jvp(function, (p,), (np.eye(9)[expert],))[1]

    third = along(along(along(lambda p: wvjax.log_error(p, weights), 0), 1), 8)
    a, b, c, ab, ac, bc, abc = (
        ratio(p, weights, experts) for experts in ([0], [1], [8], [0, 1], [0, 8], [1, 8], [0, 1, 8])
    )
    expected = abc - ab * c - ac * b - bc * a + 2 * a * b * c
    assert_allclose(jax.jit(third)(np.array(p)), float(expected), rtol=1e-10)
