"""The command's NumPy formulas must say what fractions and the package's JAX functions say."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import wvjax
from tests import oracle
from wvjax import bounds
from wvjax.voting import direct

sixteenths = st.integers(0, 8).map(lambda k: k / 16)
competences = sixteenths | st.floats(1e-300, 0.5) | st.sampled_from([1e-300, 0.5 - 1e-12])
weights = st.integers(-4, 4).map(float) | st.sampled_from([math.inf, -math.inf])


@pytest.mark.parametrize("ties", ["split", "error"])
@given(experts=st.lists(st.tuples(competences, weights, sixteenths), min_size=1, max_size=6))
def test_log_errors_match_fractions(experts, ties):
    p, w, tying = map(list, zip(*experts, strict=True))
    for committee, rule in ((p, w), (p if ties == "split" else tying, None)):
        found = direct.log_error(np.array(committee), rule and np.array(rule), ties)
        expected = oracle.log(oracle.error(committee, rule, ties))
        assert_allclose(found, expected, rtol=1e-13, atol=1e-14)


@given(st.lists(competences, min_size=3, max_size=3).map(np.array))
def test_bounds_match_the_package(p):
    assert_allclose(direct.potential(p), wvjax.potential(p), rtol=1e-13)
    for name, (value, log_value) in direct.bounds(p).items():
        if log_value is None:
            assert_allclose(value, getattr(bounds, name)(p), rtol=1e-13, atol=1e-15)
        else:
            assert_allclose(log_value, getattr(bounds, name)(p, log=True), rtol=1e-13)
