"""Named quantities, padded, against exact fractions and the unpadded functions."""

import math
from fractions import Fraction

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wvjax
from tests import oracle
from tests.voting.estimated import record_oracle
from wvjax import bounds, sweep
from wvjax.sweeps.core.running import Sweep
from wvjax.sweeps.interface import plan
from wvjax.sweeps.named import Named


@pytest.fixture
def traces(monkeypatch):
    variants, evaluate = [], Named.evaluate

    def recording(self, variant, points):
        variants.append(variant)
        return evaluate(self, variant, points)

    monkeypatch.setattr(Named, "evaluate", recording)
    return variants


def spread(low, high, n):
    return np.linspace(low, high, n).tolist() if n > 1 else [(low + high) / 2]


@pytest.mark.parametrize("ties", ["split", "error"])
def test_identical_experts_of_any_competence_compile_once(ties, traces):
    p = [0, 1e-30, 1e-9, 0.3, 0.5, 0.7, 1]
    result = sweep(wvjax.error, {"p": p, "n": range(1, 52), "ties": ties}, chunk_size=60)
    assert len(traces) == 1
    for n in (1, 2, 5, 6):
        expected = [float(oracle.error([x] * n, ties=ties)) for x in p]
        assert_allclose(result.error.sel(n=n), expected, rtol=1e-12)
    assert_allclose(result.error.sel(p=0.7, n=51), float(oracle.majority_error([0.7] * 51)), 1e-12)


def test_padding_changes_no_error(traces):
    names = ["error", "linear_error", "majority_error"]
    result = sweep(names, {"low": [0.25, 0.625], "high": 1, "n": range(1, 5), "ties": "error"})
    assert len(traces) == 2  # A majority is padded in pairs.
    for low in (0.25, 0.625):
        for n in range(1, 5):
            p = spread(low, 1, n)
            rules = (None, [x - 0.5 for x in p], [1] * n)
            expected = [float(oracle.error(p, rule, "error", 1e-12)) for rule in rules]
            cell = result.sel(low=low, n=n)
            assert_allclose([cell[name] for name in names], expected, rtol=1e-12, atol=1e-300)


def test_51_sizes_of_unequal_committees_compile_once(traces):
    names = ["potential", "theorem_1_upper", "theorem_1_lower", "bhattacharyya_lower"]
    names += ["hoeffding_upper", "bhattacharyya_upper", "pinsker_lower", "margin_variance"]
    result = sweep(names, {"strong": [0.9, 0.99], "weak": 0.6, "n": range(1, 52)})
    assert len(traces) == 1
    for name in names:
        unpadded = getattr(bounds, name, wvjax.potential)([0.99] + [0.6] * 6)
        assert_allclose(result[name].sel(strong=0.99, n=7), unpadded, rtol=1e-13)


def test_tightness_is_the_root_of_the_ratio():
    names = ["theorem_1_upper_tightness", "theorem_1_lower_tightness"]
    result = sweep(names, {"p": 0.75, "n": [3, 10**8]})
    error, phi = float(oracle.error([0.75] * 3)), 3 * math.log(3) / 4
    lower = 0.75 / (1 + math.exp(2 * phi + 4 * math.sqrt(phi)))
    ratios = [error / math.exp(-phi / 2), lower / error]
    assert_allclose([result[name][0] ** 3 for name in names], ratios, rtol=1e-12)
    assert_allclose(result[names[0]][1], math.sqrt(0.75) * 3 ** (1 / 8), rtol=1e-6)


@pytest.mark.parametrize("rule", ["low_confidence", "high_confidence"])
def test_n_and_m_are_padded_together(rule, traces):
    axes = {"low": 0.625, "high": 0.875, "n": [2, 3, 4], "m": [0, 1, 3], "rule": rule}
    result = sweep("empirical_error", axes)
    assert len(traces) == 1
    for n in axes["n"]:
        for m in axes["m"]:
            expected = record_oracle.empirical_error(spread(0.625, 0.875, n), [m] * n, rule)
            assert_allclose(result.empirical_error.sel(n=n, m=m), float(expected), rtol=1e-12)


def test_prior_errors():
    result = sweep(
        "prior_error", {"alpha": [1, 3], "beta": 2, "n": [1, 2], "m": 2, "rule": "bayes"}
    )
    for n in (1, 2):
        expected = record_oracle.prior_error([3] * n, [2] * n, [2] * n, "bayes")
        assert_allclose(result.prior_error.sel(alpha=3, n=n), float(expected), rtol=1e-12)


def test_a_long_sweep_is_padded_to_several_sizes_and_a_short_one_to_one():
    def sizes(count):
        axes = {"low": np.linspace(0.5, 0.6, count), "high": np.linspace(0.7, 1, count)}
        named = plan("error", axes | {"n": range(1, 21)}).evaluator
        return [named.variant({"n": i}).experts for i in range(20)]

    assert set(sizes(10)) == {20}
    long = sizes(1000)
    assert all(size >= n for n, size in enumerate(long, start=1))
    assert 3 < len(set(long)) < 10


def test_listed_and_given_committees():
    listed = sweep("gap", {"p1": [0.99, 0.7], "p2": [0.75, 0.8], "p3": 0.76})
    assert_allclose(listed.gap.sel(p1=0.99, p2=0.75), float(oracle.gap([0.99, 0.75, 0.76])), 1e-12)
    given = sweep(wvjax.error, {"p": wvjax.RandomCommittees(4, 3)})
    expected = [float(oracle.error(p)) for p in given.p_values.values.tolist()]
    assert_allclose(given.error, expected, rtol=1e-13)


def test_a_public_function_keeps_the_arguments_that_its_name_lacks():
    result = sweep(wvjax.error, {"p": [[0.9, 0.6]], "weights": [[2, 1], [1, 2]]})
    assert_allclose(result.error, [[0.1, 0.4]])


def test_beta_draws_have_their_law_and_extend_one_another():
    axes = {"alpha": 3, "beta": 2, "draw": range(500), "n": [1, 3]}
    result = sweep(["majority_error", "potential"], axes, seed=5)
    first = 1 - result.majority_error.sel(n=1).values
    assert abs(first.mean() - 0.6) < 4 * 0.2 / math.sqrt(500)
    assert abs(first.std() - 0.2) < 0.025
    # Each expert adds to the potential, so the first of three must be the one who stood alone.
    assert_array_equal(result.potential.sel(n=3) > result.potential.sel(n=1), True)


def test_beta_draws_are_those_of_the_first_release_whatever_jax_is_set_to():
    axes = {"alpha": 3, "beta": 2, "draw": [0, 1], "n": 1}
    with jax.threefry_partitionable(False):
        result = sweep("potential", axes, seed=2**40 + 5)
    p = 1 - np.array([0.09165187702414102, 0.20091065759800342])
    assert_allclose(result.potential, (p - 0.5) * np.log(p / (1 - p)), rtol=1e-12)


@pytest.mark.parametrize("prior", [{}, {"prior": 0.2}])
def test_the_bounds_for_unequal_classes(prior):
    axes = {"sensitivity": [0.6, 0.9], "specificity": 0.7, "n": [1, 4]} | prior
    result = sweep(["asymmetric_upper", "asymmetric_lower"], axes).sel(sensitivity=0.9, n=4)
    for name in result:
        expected = getattr(bounds, name)([0.9] * 4, [0.7] * 4, **prior)
        assert_allclose(result[name], expected, rtol=1e-12)


def test_the_kearns_saul_slack():
    result = sweep("kearns_saul_slack", {"p": Fraction(3, 4), "t": [-2 * math.log(3), 1]})
    at_one = 0.5 / (4 * math.log(3)) - math.log(math.exp(-0.75) / 4 + 0.75 * math.exp(0.25))
    assert_allclose(result.kearns_saul_slack, [0, at_one], atol=1e-15)


@pytest.mark.parametrize(
    ("name", "axes", "message"),
    [
        ("eror", {"p": 0.6, "n": 3}, "did you mean error"),
        ("error", {"p": [0.6, 1.2], "n": 3}, "axes.p holds 1.2"),
        (wvjax.error, {"p": [0.6, 1.2], "n": 3}, "axes.p holds 1.2"),
        ("error", {"p": 0.6, "n": [2.5]}, "axes.n holds 2.5"),
        ("error", {"p": 0.6, "n": range(3)}, "axes.n holds 0"),
        ("error", {"p": 0.6}, "axes.n is missing"),
        ("error", {"p": 0.6, "n": 3, "m": [1]}, "axes.m is of no use"),
        ("error", {"p": 0.6, "n": 3, "ties": ["coin"]}, "axes.ties holds 'coin'"),
        ("error", {"low": 0.6, "high": 0.7, "n": [3, 500]}, "axes.n: too large for error"),
        ("empirical_error", {"p": 0.6, "n": 3, "m": 2}, "axes.rule is missing"),
        ("empirical_error", {"p": 0.6, "n": 30, "m": [99], "rule": "bayes"}, "axes.m: too large"),
        ("majority_upper", {"p": [0.4], "n": 3}, "from ½ to 1"),
    ],
)
def test_bad_input_is_named_before_any_work(name, axes, message):
    with pytest.raises(ValueError, match=message):
        Sweep(plan(name, axes))
