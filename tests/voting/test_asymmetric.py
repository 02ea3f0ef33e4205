import itertools
import math
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from wvjax.numerics import exact
from wvjax.voting import asymmetric
from wvjax.voting.asymmetric import asymmetric_error, asymmetric_weights

chances = st.integers(0, 8).map(lambda k: k / 8) | st.sampled_from([1e-9, 0.7, 1 - 2**-30])
rates = st.lists(chances, min_size=3, max_size=3)
CROWD = [0.9, 0.6, 0.7], [0.5, 0.95, 0.8]


def joint(sensitivity, specificity, prior):
    """Each vote, with its chance together with a positive truth, and with a negative one."""
    for votes in itertools.product((1, -1), repeat=len(sensitivity)):
        positive, negative = (
            math.prod(
                Fraction(x) if vote == truth else 1 - Fraction(x)
                for x, vote in zip(rate, votes, strict=True)
            )
            for truth, rate in ((1, sensitivity), (-1, specificity))
        )
        yield votes, Fraction(prior) * positive, (1 - Fraction(prior)) * negative


def least_error(*crowd):
    return sum(min(both) for _, *both in joint(*crowd))


@given(rates, rates, chances)
def test_the_error_and_the_weights_are_those_of_the_best_rule(sensitivity, specificity, prior):
    best = float(least_error(sensitivity, specificity, prior))
    assert_allclose(asymmetric_error(sensitivity, specificity, prior=prior), best, rtol=1e-11)
    weights, bias = asymmetric_weights(sensitivity, specificity, prior=prior)
    achieved = sum(
        negative if np.dot(weights, votes) + float(bias) > 0 else positive
        for votes, positive, negative in joint(sensitivity, specificity, prior)
    )
    assert_allclose(float(achieved), best, rtol=1e-11)


def test_the_largest_committee_leaves_room_for_the_bias(monkeypatch):
    monkeypatch.setattr(asymmetric, "MAX_EXPERTS", 3)
    found = asymmetric_error(*CROWD, prior=[0.25, 0.6])
    assert_allclose(found, [float(least_error(*CROWD, x)) for x in (0.25, 0.6)], rtol=1e-12)
    with pytest.raises(ValueError, match="4 experts"):
        asymmetric_error([0.6] * 4, [0.6] * 4)


def test_the_exact_switch_and_the_slope():
    best, step = least_error(*CROWD, 0.25), Fraction(1, 10**20)
    with exact(True):
        assert_allclose(asymmetric_error(*CROWD, prior=0.25), float(best), rtol=1e-12)
    slope = jax.jit(jax.grad(lambda x: asymmetric_error([x, 0.6, 0.7], CROWD[1], prior=0.25)))
    moved = least_error([Fraction(0.9) + step, 0.6, 0.7], CROWD[1], 0.25)
    assert_allclose(slope(jnp.array(0.9)), float((moved - best) / step), rtol=1e-12)
