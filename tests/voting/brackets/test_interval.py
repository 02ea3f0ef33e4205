import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp
from scipy.stats import binom

from tests import oracle
from wvjax import log_majority_error
from wvjax.voting.brackets import fourier, spectrum
from wvjax.voting.brackets.interval import log_error_interval, routed

TIES = ["split", "error"]
# Past 128 experts the ceilings have both their zones.
N = 130
edges = st.sampled_from([0, 0.5, 1, 1e-9, 1 - 1e-9, 0.25, 0.75])
competences = edges | st.floats(0.01, 0.99)
seeds = st.integers(0, 2**32)
JITTED = {
    ties: jax.jit(functools.partial(log_error_interval, ties=ties, effort=1 / 4)) for ties in TIES
}
traced = JITTED["split"]


def lattice_log_error(p, weights, ties="split"):
    """From the whole law of the margin, kept in logarithms, for whole weights."""
    law = np.zeros(1)
    for chance, weight in zip(p, map(int, weights), strict=True):
        with np.errstate(divide="ignore"):
            misleads, helps = np.log([1 - chance, chance])[:: 1 if weight > 0 else -1]
        none = np.full(abs(weight), -np.inf)
        law = np.logaddexp(np.append(law + misleads, none), np.append(none, law + helps))
    margins = 2 * np.arange(len(law)) - (len(law) - 1)
    # The total drifts from 1 by more than the bracket of an almost certain error is wide.
    total = np.logaddexp.reduce(law)
    law[margins == 0] += math.log(oracle.TIE_COST[ties])
    return np.logaddexp.reduce(law[margins <= 0]) - total


def assert_holds(interval, truth, width=math.inf):
    lower, upper = map(float, interval)
    # The references are floats too.
    doubt = 1e-15 * max(1, abs(truth)) if truth > -math.inf else 0
    assert lower - doubt <= truth <= upper + doubt
    assert upper <= 0
    assert upper == lower or upper - lower <= width


@st.composite
def awkward_committees(draw):
    """A few kinds of expert, some varied ones, and perhaps one who outweighs many."""
    rng = np.random.default_rng(draw(seeds))
    experts = draw(st.lists(st.tuples(competences, st.integers(-3, 9)), min_size=1, max_size=3))
    p, w = rng.choice(np.float64(experts), N).T.copy()
    varied = draw(st.sampled_from([0, 5, N]))
    p[:varied], w[:varied] = rng.uniform(0.3, 1, varied), rng.integers(-5, 40, varied)
    w[0] *= draw(st.sampled_from([1, 30, 1000]))
    return p, w


@given(awkward_committees(), st.sampled_from(TIES))
@settings(max_examples=25)
def test_any_committee_is_bracketed_under_jit_and_exact_outside_it(committee, ties):
    truth = lattice_log_error(*committee, ties)
    assert_holds(traced(*committee), truth)
    if np.abs(committee[1]).max() <= 10**4:
        assert_holds(log_error_interval(*committee, ties=ties), truth, width=1e-8)


@pytest.mark.parametrize("ties", TIES)
@given(seed=seeds, top=st.sampled_from([1, 3, 40]), unit=st.sampled_from([2**-9, 2**-4, 0.125]))
def test_optimal_weights_on_a_lattice_are_bracketed(seed, top, unit, ties):
    multiples = np.random.default_rng(seed).integers(-top, top + 1, N)
    p = expit(multiples * unit)
    assert_holds(JITTED[ties](p), lattice_log_error(p, multiples, ties))


@pytest.mark.parametrize("scale", [0.02, 2.0, 4.0])
def test_generic_committees_get_narrow_brackets_that_hold(scale):
    rng = np.random.default_rng(1)
    # The reference needs a lattice; this one is finer than the bracket resolves.
    multiples = rng.integers(1, 2000, N)
    p = expit(multiples * scale / 2000)
    assert_holds(traced(p), lattice_log_error(p, multiples), width=1e-4)
    # Off the lattice, the optimal rule's far narrower bracket is the reference for the general one.
    log_odds = scale * rng.random(N)
    p = expit(log_odds)
    for end in traced(p):
        assert_holds(traced(p, log_odds), float(end), width=2e-3)


def test_overruling_experts_decide_alone():
    p, w = np.linspace(0.6, 0.9, N), np.ones(N)
    assert_holds(traced(p, np.append(200, w[1:])), math.log(0.4), width=1e-12)
    assert_holds(traced(p, np.r_[np.inf, w[2:], -np.inf]), math.log(1 - 0.6 * 0.1), width=1e-12)
    assert traced(np.append(1, p[1:])) == (-np.inf, -np.inf)
    assert np.isnan(traced(np.append(1.5, p[1:]))).all()


def test_a_heavy_expert_is_conditioned_on():
    rng = np.random.default_rng(2)
    p, w = rng.uniform(0.5, 0.8, N), rng.integers(1, 1500, N).astype(float)
    w[7] = 40_000
    # Too fine a lattice to be found, and too slight a change to move any odd margin.
    w[0] += 1 - w.sum() % 2
    interval, routes = routed(p, w + 1e-4 * rng.random(N), ties="split", effort=1 / 64)
    assert routes == {"Fourier bracket"}
    assert_holds(interval, lattice_log_error(p, w), width=0.02)


@pytest.mark.parametrize("ties", TIES)
@given(st.lists(st.tuples(competences, st.integers(-3, 3) | st.floats(0.1, 3)), max_size=6))
def test_small_committees_get_the_exact_value(ties, experts):
    p, w = map(list, zip((0.7, 1), *experts, strict=True))
    truth = oracle.log(oracle.error(p, w, ties, tolerance=1e-12))
    assert_holds(log_error_interval(p, w, ties=ties), truth, width=1e-10)
    assert_holds(log_error_interval(p), oracle.log(oracle.error(p)), width=1e-10)


def test_small_committees_under_jit_keep_typed_ties_and_doubt_exact_ones():
    bracket = jax.jit(lambda p, w, tolerance: log_error_interval(p, w, tie_tolerance=tolerance))
    p = np.array([0.6, 0.7, 0.9])
    assert_holds(bracket(p, np.array([0.1, 0.2, 0.3]), 1e-12), math.log(0.133), width=1e-12)
    assert_holds(bracket(p, np.array([1.0, 2.0, 3.0]), 0.0), math.log(0.133), width=1e-12)
    assert_allclose(np.exp(bracket(p, np.array([0.1, 0.2, 0.3]), 0.0)), [0.058, 0.208])


@pytest.mark.parametrize("p", [(0.6, 0.75, 0.9), (1 - 1e-15, 0.5, 0.01)])
def test_three_kinds_of_a_thousand_experts(p):
    counts = (40, 660, 300)
    right = np.ix_(*(np.arange(count + 1) for count in counts))
    margin = sum(
        (2 * k - n) * math.log(x / (1 - x)) for k, n, x in zip(right, counts, p, strict=True)
    )
    log_mass = sum(binom.logpmf(k, n, x) for k, n, x in zip(right, counts, p, strict=True))
    truth = logsumexp(log_mass[margin < 1e-9])
    interval, routes = routed(np.repeat(p, counts), None, ties="error")
    assert routes == {"distinct weights"}
    assert_holds(interval, truth, width=1e-7)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("p", [0.5, 0.4999, 0.6, 0.999])
def test_identical_experts_agree_with_the_binomial(p, ties):
    interval = log_error_interval(np.full(10_000, p), np.full(10_000, 0.1), ties=ties)
    assert_holds(interval, float(log_majority_error(p, 10_000, ties=ties)), width=1e-8)


def test_batches_broadcast_and_keep_their_type():
    p = np.float32([[[0.9, 0.8, 0.7]], [[0.6, 0.7, 0.9]]])
    w = [[1, 1, 1], [1, 2, 3]]
    lower, upper = log_error_interval(p, w)
    truth = [[oracle.log(oracle.error(a[0].tolist(), b)) for b in w] for a in p]
    assert lower.dtype == upper.dtype == jnp.float32
    assert (np.float64(lower) < truth).all()
    assert (np.float64(upper) > truth).all()
    assert_allclose(lower, upper, rtol=1e-6)


def test_the_slope_of_an_end_is_the_slope_of_the_log_error():
    rng = np.random.default_rng(3)
    p, direction = rng.uniform(0.5, 0.9, N), rng.normal(size=N)
    slope = jax.jvp(lambda p: traced(p).upper, (p,), (direction,))[1]
    ends = [traced(p + step * direction).upper for step in (1e-4, -1e-4)]
    assert_allclose(slope, (ends[0] - ends[1]) / 2e-4, rtol=1e-3)


@pytest.mark.parametrize(("degree", "period"), [(8.0, 5.0), (8.0, 90.0), (33.0, 20.0)])
def test_the_polynomials_bracket_their_functions_at_every_point(degree, period):
    j, x, theta = np.arange(33.0), np.linspace(-period, 0, 1001), 0.3
    waves = np.exp(2j * np.pi * np.outer(x, j) / period) * np.where(j == 0, 1, 2) * (j < degree)
    peak = np.cosh((x + period / 2) / 2) / np.sinh(period / 4)
    step = np.exp(theta * x) / -np.expm1(-theta * period)
    j = np.minimum(j, degree - 1)
    for function, (lower, upper, gap) in (
        (peak, jax.device_get(jax.jit(fourier.around_exponential)(j, degree, period))),
        (step, jax.device_get(jax.jit(fourier.around_step)(j, degree, period, theta))),
    ):
        assert ((waves @ lower).real <= function + 1e-13).all()
        assert ((waves @ upper).real >= function - 1e-13).all()
        assert_allclose((upper - lower)[0], gap, rtol=1e-12)


def test_ceilings_lie_above_the_characteristic_function():
    rng = np.random.default_rng(4)
    w, lean = rng.uniform(0.98, 1, 600), rng.uniform(-0.9, 0.9, 600)
    zones = jax.jit(lambda: spectrum.zones(jnp.array(w), 1 - lean**2, 0.01 + 0 * w[0], 64, 7.0))
    for zone in jax.device_get(zones()):
        angles = np.outer(zone.starts + zone.spacing * rng.random(len(zone.starts)), w)
        size = np.abs(np.cos(angles) + 1j * lean * np.sin(angles)).prod(axis=1)
        assert (size <= zone.ceiling).all()
        assert np.median(zone.ceiling) < 1e-6


def test_the_series_keep_their_stated_accuracy():
    x = np.random.default_rng(5).normal(size=(4, 2000)) * [[0.01], [1], [30], [1e6]]
    errors = np.abs(np.array(jax.jit(spectrum.cos_sin)(x)) - [np.cos(x), np.sin(x)])
    assert (errors <= 2 * np.finfo(float).eps * (1 + np.abs(x))).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": [0.6, 1.2]}, r"p\[1\] is 1.2"),
        ({"p": [0.6], "weights": [1, 2]}, "same experts"),
        ({"p": [0.6], "ties": "coin"}, "ties must be"),
        ({"p": [0.6], "effort": 0}, "effort must be"),
        ({"p": np.full(2**21 + 1, 0.6)}, "log_majority_error"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        log_error_interval(**arguments)
