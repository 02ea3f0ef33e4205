import dataclasses
import functools
import json
import math
import re
from fractions import Fraction
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import wvjax
from tests.voting.estimated import record_oracle as oracle
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.numerics import exact
from wvjax.voting.estimated import committees
from wvjax.voting.estimated.errors import empirical_error, prior_error
from wvjax.voting.estimated.own_rules import checked_rule
from wvjax.voting.estimated.weights import (
    RULE_NAMES,
    bayes_weights,
    high_confidence_weights,
    low_confidence_weights,
)

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "errors.json").read_text())
close = functools.partial(assert_allclose, rtol=1e-11, atol=0)
P = [0.9, 0.7, 0.6]


def triples(element):
    return st.lists(element, min_size=3, max_size=3)


competences = triples(st.integers(0, 8).map(lambda k: k / 8) | st.sampled_from([1e-9, 1 - 2**-30]))
lengths = triples(st.integers(0, 4))


def lopsided(k, m):
    return 3 * k - m


def five(values, fill):
    """Experts without a record change nothing, and let committees share their compiled code."""
    return values + [fill] * (5 - len(values))


@pytest.mark.parametrize("ties", ["split", "error"])
def test_reference_values_of_known_competences(ties):
    for row in REFERENCE["empirical_error"]:
        committee = five(row["p"], 0.5), five(row["m"], 0)
        found = empirical_error(*committee, row["rule"], ties=ties, capacity=13)
        close(found, row[ties], err_msg=str(row))


@pytest.mark.parametrize("ties", ["split", "error"])
def test_reference_values_under_a_prior(ties):
    for row in REFERENCE["prior_error"]:
        committee = five(row["alpha"], 1), five(row["beta"], 1), five(row["m"], 0)
        found = prior_error(*committee, row["rule"], ties=ties, capacity=13)
        close(found, row[ties], err_msg=str(row))


@pytest.mark.parametrize("rule", [*RULE_NAMES, lopsided])
@settings(max_examples=12)
@given(p=competences, m=lengths)
def test_empirical_error_matches_fractions(rule, p, m):
    close(empirical_error(p, m, rule), float(oracle.empirical_error(p, m, rule)))


@pytest.mark.parametrize(("alpha", "beta"), [("0.14", "1.14"), ("1e17", "1e17")])
def test_rounding_in_a_prior_neither_breaks_a_tie_nor_hides_a_record(alpha, beta):
    # A lopsided prior would give the experts who pad the committee a weight.
    prior = {"alpha": five([float(alpha)], 1), "beta": five([float(beta)], 1)}
    found = empirical_error(five([0.875], 0.5), five([1], 0), "bayes", capacity=13, **prior)
    close(found, float(oracle.empirical_error([0.875], [1], "bayes", prior=[(alpha, beta)])))


@dataclasses.dataclass
class Shifted:
    """A rule that can change between calls, and has no hash."""

    shift: object

    def __call__(self, k, m):
        return k - jnp.broadcast_to(self.shift, m.shape) * m


def test_a_rule_is_read_anew_at_each_call_and_compiled_only_if_it_changed():
    rule = Shifted(None)
    for rule.shift, shift in ((np.array([0.5]), Fraction(1, 2)), (np.array([0.0]), 0)):
        expected = oracle.empirical_error([0.9], [2], lambda k, m, shift=shift: k - shift * m)
        close(empirical_error([0.9], 2, rule), float(expected))
    keys = []
    for rule.shift in (0.5, 0.5, 0.5 + 1e-15, np.array([0.5]), np.array([0.5]), np.array([0.25])):
        keys.append(checked_rule(rule, [2]))
    assert [keys.index(key) for key in keys] == [0, 0, 2, 3, 3, 5]
    traced = jax.vmap(lambda shift: empirical_error([0.9], 2, Shifted(shift)))
    assert jax.eval_shape(traced, np.zeros(3)).shape == (3,)


@pytest.mark.parametrize("rule", RULE_NAMES)
def test_the_exact_switch_finds_ties_without_a_tolerance(rule):
    with exact(True):
        found = empirical_error(P, [3, 4, 6], rule, ties="error", alpha=2)
    close(found, float(oracle.empirical_error(P, [3, 4, 6], rule, "error", [(2, 1)] * 3)))


def test_too_many_outcomes_to_list_are_enclosed():
    # The enclosure is as wide as the chance of a tie, which here is below 5% of the error.
    @wvjax.claim(p=wvjax.Real(0.625, 0.75))
    def no_worse_than_one(p):
        error = empirical_error([p, p], 4000, "high_confidence")
        return {"near": (error, 1.05 * (1 - p)), "equal": (error, 1 - p)}

    (case,) = split_into_cases(no_worse_than_one.domains)
    (judged,) = Judge(no_worse_than_one, case).judge(np.array([[0.75]]), Budget(1e6))
    assert (judged.standing, judged.part) == (Standing.STRADDLES, "equal")


def test_the_tie_tolerance_is_relative_to_each_profile():
    def expected(tolerance):
        return sum(
            chance * oracle.oracle.error(p, [10 ** (20 * i) for i in k], "error", tolerance)
            for k, chance, p in oracle.profiles([oracle.binomial(x, 2) for x in P])
        )

    tolerances = [1e-12, 0.4]
    found = empirical_error(P, 2, lambda k, m: 1e20**k, ties="error", tie_tolerance=tolerances)
    close(found, [float(expected(tolerance)) for tolerance in tolerances])


def test_long_records_match_a_direct_sum():
    p, m = np.array([0.7, 0.69]), 10_000
    k = np.arange(5001, m)
    first, second = stats.binom.pmf(k[None], m, p[:, None])
    first_leads = (first * (np.cumsum(second) - second / 2)).sum()
    expected = (1 - p[0]) * first_leads + (1 - p[1]) * (1 - first_leads)
    close(empirical_error(p, m, "high_confidence"), expected)


def test_streamed_tables_give_the_known_bayes_errors():
    found = prior_error([1] * 5, 1, [[1], [5], [20], [100]], "bayes")
    assert_allclose(found, [0.2098765, 0.1118645, 0.0757542, 0.0643236], atol=5e-8, rtol=0)


def test_a_thousand_experts_keep_relative_accuracy():
    # After one trial the low-confidence rule is a majority of experts right p² + q² of the time.
    found = empirical_error([0.875] * 1000, 1, "low_confidence")
    expected = oracle.binomial(Fraction(25, 32), 1000)
    close(found, float(sum(chance for chance, _ in expected[:500]) + expected[500][0] / 2))


@pytest.mark.parametrize(
    ("n", "m", "rule", "alpha"),
    [
        (2, 10_000, "bayes", 2),
        (5, 200, "bayes", 2),
        (10, 20, "bayes", 1),
        (10, 20, "high_confidence", 2),
        (10, 12, "bayes", 2),
        (1000, 100, "low_confidence", 1),
    ],
)
def test_the_promised_sizes_are_accepted(n, m, rule, alpha):
    assert jax.eval_shape(lambda: prior_error([alpha] * n, 1, m, rule)).shape == ()


def test_slopes_in_p_are_right_at_the_ends_too():
    p, m, step = [1.0, 0.0, 0.625], [2, 3, 3], Fraction(1, 10**30)
    slopes = jax.jit(jax.grad(lambda p: empirical_error(p, m, "high_confidence")))(jnp.array(p))
    at = oracle.empirical_error(p, m, "high_confidence")
    for i, slope in enumerate(slopes):
        moved = [Fraction(x) + step * (i == j) for j, x in enumerate(p)]
        close(slope, float((oracle.empirical_error(moved, m, "high_confidence") - at) / step))


def test_slopes_in_the_prior():
    a, b, step = Fraction(2.3), Fraction(0.9), Fraction(1, 10**30)

    def error(a, b):
        return oracle.prior_error([a, 1.7], [b, 1.1], [3, 2], "bayes")

    gradient = jax.grad(lambda x: prior_error([x[0], 1.7], [x[1], 1.1], [3, 2], "bayes"))
    expected = [(error(a + step, b) - error(a, b)), (error(a, b + step) - error(a, b))]
    close(jax.jit(gradient)(jnp.array([2.3, 0.9])), [float(x / step) for x in expected])


def test_traced_m_needs_a_capacity_and_is_nan_past_it():
    with pytest.raises(ValueError, match="capacity=100"):
        jax.jit(lambda m: empirical_error(P, m, "bayes"))(3)
    errors = jax.jit(jax.vmap(lambda m: empirical_error(P, m, "low_confidence", capacity=4)))
    found = errors(jnp.array([4, 5, -1]))
    close(found[0], 0.193157877168)
    assert np.isnan(found[1:]).all()


@pytest.mark.parametrize("entries", [1, 2**18, 2**20])
def test_chunks_of_a_batch_keep_their_order(entries):
    arrays = {"x": jnp.arange(7.0).reshape(7, 1, 1), "y": jnp.array([[10.0], [20.0]])}
    found = jax.jit(lambda a: committees.over_batch(lambda x, y: (x + y)[0], a, entries))(arrays)
    close(found, np.arange(7)[:, None] + [10, 20])


def test_many_lengths_share_few_capacities():
    capacities = [committees.rounded_up(m) for m in range(1, 10_001)]
    assert all(capacity >= m for m, capacity in enumerate(capacities, 1))
    assert len(set(capacities)) <= 12


@pytest.mark.parametrize(("n", "rule"), [(2, "bayes"), (4, "low_confidence")])
def test_float32_lowers_for_accelerators(n, rule):
    function = jax.jit(lambda p: empirical_error(p, 3, rule))
    p = np.linspace(0.6, 0.9, n, dtype=np.float32)
    module = jax.export.export(function, platforms=["cuda", "tpu"])(p).mlir_module()
    assert not re.findall(r"callback|[<x]f64>", module)
    assert function(p).dtype == jnp.float32
    assert_allclose(function(p), float(oracle.empirical_error(p.tolist(), [3] * n, rule)), 1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: empirical_error([0.6] * 10, 30, "bayes"), "log_empirical_error_interval"),
        (lambda: prior_error([2] * 10, 1, 13, "bayes"), "lopsided.*log_prior_error_interval"),
        (lambda: empirical_error(P, 3, "optimal"), "rule must be 'low_confidence'"),
        (lambda: empirical_error(P, 2.5, "bayes"), "m is 2.5"),
        (lambda: empirical_error(P, [1, 2], "bayes"), "same experts"),
        (lambda: empirical_error(0.6, 3, "bayes"), "p needs an entry for each expert"),
        (lambda: empirical_error([], 3, "bayes"), "p needs an entry for each expert"),
        (lambda: empirical_error(P, 9, "bayes", capacity=4), "m reaches 9"),
        (lambda: empirical_error(P, 3, "bayes", ties="coin"), "ties must be"),
        (lambda: empirical_error(P, 3, lambda k, m: np.log(k)), "jax.numpy"),
        (lambda: empirical_error(P, 3, lambda k, m: math.log(k)), "jax.numpy"),
        (lambda: empirical_error(P, 3, lambda k, m: (k + 1) / (k + 1).sum()), "by itself"),
        (lambda: empirical_error(P, 3, lambda k, m: k - k.mean(-1, keepdims=True)), "by itself"),
        (lambda: empirical_error(P, 3, lambda k, m: k - m.sum() / 6), "by itself"),
        (lambda: empirical_error([0.6], 0, lambda k, m: k / m), "rule gave NaN"),
        (lambda: prior_error([1, 0], 1, 3, "bayes"), r"alpha\[1\] is 0"),
        (lambda: prior_error(1, 1, 3, "bayes"), "each expert"),
        (lambda: bayes_weights([5, 1], 4), "k = 5 and m = 4"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_weights_of_track_records():
    k, m = [3, 0, 2, 0], [4, 2, 2, 0]
    close(low_confidence_weights(k, m), [0.25, -0.5, 0.5, 0])
    close(high_confidence_weights(k, m), [math.log(3), -math.inf, math.inf, 0])
    close(bayes_weights(k, m, alpha=2), np.log([5 / 2, 2 / 3, 4, 2]))
    assert wvjax.decide([1, 1, 1, 1], high_confidence_weights(k, m)) == 0
