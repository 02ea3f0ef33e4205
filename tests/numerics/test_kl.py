import jax
import mpmath
import numpy as np
import pytest

from wvjax.numerics import exact
from wvjax.pacbayes import kl, kl_lower_inverse, kl_upper_inverse

SIZE = 400


def true_kl(q, p):
    with mpmath.workprec(1200):
        q, p = mpmath.mpf(float(q)), mpmath.mpf(float(p))
        pairs = [(a, b) for a, b in ((q, p), (1 - q, 1 - p)) if a]
        return sum(a * mpmath.log(a / b) if b else mpmath.inf for a, b in pairs)


def coins(random):
    small = 10 ** random.uniform(-14, 0, SIZE)
    q = np.choose(random.integers(3, size=SIZE), [small, 1 - small, random.random(SIZE)])
    q[:20], q[20:40] = 0, 1
    return q


def test_kl_keeps_the_relative_accuracy_that_outward_rounding_relies_on():
    random = np.random.default_rng(0)
    q = coins(random)
    for spread in (10 ** random.uniform(-12, 0, SIZE), random.uniform(0.3, 0.7, SIZE)):
        near = q + np.minimum(q, 1 - q) * spread * random.choice([-1, 1], SIZE)
        for p in (near, random.permutation(q)):
            expected = [float(true_kl(*pair)) for pair in zip(q, p, strict=True)]
            np.testing.assert_allclose(kl(q, p), expected, rtol=16 * 2.0**-52, atol=0)


def test_kl_and_its_slopes_at_zero():
    value_and_slopes = jax.jit(jax.value_and_grad(kl, (0, 1)))
    value, (_, by_p) = value_and_slopes(0.0, 0.1)
    assert value == pytest.approx(0.1053605156578263, rel=1e-15)
    assert by_p == pytest.approx(10 / 9, rel=1e-15)
    assert value_and_slopes(0.0, 0.0) == (0, (0, 1))
    assert value_and_slopes(0.5, 0.0) == (np.inf, (0, 0))
    assert value_and_slopes(0.2, 0.5)[1] == pytest.approx((np.log(0.25), 1.2), rel=1e-14)
    assert np.isnan(jax.tree.leaves(value_and_slopes(0.0, np.nan))).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("inverse", "end"), [(kl_upper_inverse, 1), (kl_lower_inverse, 0)])
def test_the_inverses_round_outward_and_only_just(inverse, end, dtype):
    random = np.random.default_rng(1)
    q, budgets = coins(random).astype(dtype), (10 ** random.uniform(-16, 2, SIZE)).astype(dtype)
    found, info = np.asarray(inverse(q, budgets)), np.finfo(dtype)
    assert found.dtype == dtype
    for start, budget, p in zip(q, budgets, found, strict=True):
        assert min(start, end) <= p <= max(start, end)
        assert p == end or true_kl(start, p) >= float(budget)
        inward = np.nextafter(p, start) if p or not start else info.tiny
        assert true_kl(start, inward) <= float(budget) * (1 + 100 * float(info.eps))


def test_known_inverses():
    budget = np.log(2 * np.sqrt(1000) / 0.05) / 1000
    found = kl_upper_inverse([0.1, 0, 0.1, 0.3, 0.3], [0.05, budget, 50, 0, np.inf])
    assert found[:2].tolist() == pytest.approx([0.22007860110692462, 0.0071173082318838631], 1e-13)
    assert found[2:].tolist() == [1, 0.3, 1]


@pytest.mark.parametrize(("inverse", "side"), [(kl_upper_inverse, 1), (kl_lower_inverse, -1)])
def test_slopes_are_the_implicit_ones(inverse, side):
    slopes = jax.jit(jax.grad(inverse, (0, 1)))

    def root(q, budget):
        def excess(p):
            return q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p)) - budget

        return mpmath.findroot(excess, (q + side * 0.05, q + side * 0.2), solver="anderson")

    with mpmath.workdps(40):
        expected = [float(mpmath.diff(root, (0.3, 0.05), order)) for order in ((1, 0), (0, 1))]
    assert slopes(0.3, 0.05) == pytest.approx(expected, rel=1e-12)
    certain = (1 - side) / 2
    for budget in (0.0, 0.05):
        assert slopes(certain, budget)[1] == pytest.approx(side * np.exp(-budget))
    edges = [slopes(q, budget) for q in (0.0, 0.3, 1.0) for budget in (0.0, 1e3, np.inf)]
    assert np.isfinite(edges).all()


def test_the_exact_trace_is_an_enclosure():
    with exact(True):
        trace = str(jax.make_jaxpr(kl_upper_inverse)(0.1, 0.05))
        assert kl_upper_inverse(0.1, 0.05) == pytest.approx(0.22007860110692462, rel=1e-14)
    assert "enclosed" in trace
    assert "bitcast" not in trace


def test_bad_input():
    with pytest.raises(ValueError, match=r"budget is -0\.1"):
        kl_upper_inverse(0.1, -0.1)
    with pytest.raises(ValueError, match="p is nan"):
        kl(0, np.nan)
