import itertools
import math
from fractions import Fraction

import jax
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from wvjax import bounds
from wvjax.bounds.asymmetric import log_bounds

LEVELS = [0, 1e-200, 0.125, 0.5, 0.7, 1 - 2**-40, 1]


@mpmath.workdps(60)
def by_outcomes(psi, eta, prior):
    """The lower bound, the error and the upper bound, from all the outcomes and not by experts."""
    pairs = [
        [(Fraction(a), 1 - Fraction(b)), (1 - Fraction(a), Fraction(b))]
        for a, b in zip(psi, eta, strict=True)
    ]
    masses = [
        (
            Fraction(prior) * math.prod(x for x, _ in votes),
            (1 - Fraction(prior)) * math.prod(y for _, y in votes),
        )
        for votes in itertools.product(*pairs)
    ]
    shared = [(mpmath.sqrt(x * y), mpmath.log(x / y)) for x, y in masses if x * y]
    upper = sum(overlap for overlap, _ in shared)
    square = sum(overlap * odds**2 for overlap, odds in shared) / (upper or 1)
    return (
        float(upper * mpmath.exp(-mpmath.sqrt(square) / 2)),
        float(sum(map(min, masses))),
        float(upper),
    )


def test_both_bounds_match_their_definitions_and_hold_the_error():
    rng = np.random.default_rng(0)
    psi, eta = np.where(
        rng.random((2, 200, 3)) < 0.4, rng.choice(LEVELS, (2, 200, 3)), rng.random((2, 200, 3))
    )
    prior = rng.choice([*LEVELS, 0.3, 0.5, 0.6], 200)
    lower, error, upper = np.array(list(map(by_outcomes, psi, eta, prior))).T
    assert_allclose(bounds.asymmetric_lower(psi, eta, prior=prior), lower, rtol=1e-11, atol=1e-300)
    assert_allclose(bounds.asymmetric_upper(psi, eta, prior=prior), upper, rtol=1e-11, atol=1e-300)
    assert ((lower <= error) & (error <= upper)).all()


@pytest.mark.parametrize("end", ["lower", "upper"])
def test_equal_classes_give_the_bhattacharyya_bounds(end):
    p = np.linspace(0.05, 0.99, 5000)
    general, special = (
        getattr(bounds, f"{kind}_{end}") for kind in ("asymmetric", "bhattacharyya")
    )
    assert general(p, p) == 0
    assert_allclose(general(p, p, log=True), special(p, log=True), rtol=1e-12)


def test_copies_stand_for_identical_experts():
    psi, eta, prior = np.array([0.9]), np.array([0.6]), np.array(0.3)
    written_out = jax.jit(log_bounds)(psi.repeat(7), eta.repeat(7), prior)
    assert_allclose(jax.jit(log_bounds)(psi, eta, prior, 7), written_out, rtol=1e-13)


def test_slopes_are_free_of_nan_at_the_edges():
    def both(x):
        arguments = {"sensitivity": x[:1], "specificity": x[1:2], "prior": x[2]}
        return bounds.asymmetric_lower(**arguments) + bounds.asymmetric_upper(**arguments)

    corners = np.array(list(itertools.product([0, 1e-200, 0.25, 0.5, 1], repeat=3)))
    assert not np.isnan(jax.jit(jax.vmap(jax.grad(both)))(corners)).any()
