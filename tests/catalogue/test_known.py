"""The catalogue for known competences. CI also runs it at full size, with `wvjax verify`."""

from fractions import Fraction

import jax
import mpmath
import numpy as np
import pytest

import wvjax
from tests import oracle
from tests.claim_tools import tightened
from wvjax import Committee
from wvjax.catalogue import (
    appendix,
    asymptotics,
    divergences,
    gap_lemmas,
    linear_rule,
    naive_bayes,
    potential_bounds,
    unequal_classes,
)
from wvjax.catalogue.registry import find_claim
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.sampling import sample

MODULES = (
    naive_bayes,
    potential_bounds,
    asymptotics,
    divergences,
    appendix,
    linear_rule,
    gap_lemmas,
    unequal_classes,
)
CLAIMS = [
    value for module in MODULES for value in vars(module).values() if isinstance(value, Claim)
]


def lemma_2_fails(p):
    antipodal = sum(min(mass, antimass) for _, mass, antimass in oracle.outcomes(p)) / 2
    return oracle.error(p, ties="error") != antipodal


def majority_rate_fails(gamma, n):
    gamma = mpmath.mpf(gamma)
    k = (n + 1) // 2
    error = mpmath.betainc(k, k, 0, 0.5 - gamma, regularized=True)
    return error > mpmath.exp(-4 * n * gamma**2)


def threshold_fails(gamma, n):
    gamma = mpmath.mpf(gamma)
    p, q = 0.5 + gamma, 0.5 - gamma
    bound = (1 - gamma) / 2 + gamma / 2 * mpmath.log(p) / mpmath.log(q)
    in_range = n < 2 / gamma * mpmath.log(q / p) * mpmath.log(bound)
    return in_range and bound > mpmath.exp(-n * gamma * mpmath.log(p / q) / 2)


RECHECKS = {
    "lemma_2_ties_as_errors": lemma_2_fails,
    "majority_rate_as_printed": majority_rate_fails,
    "threshold_as_printed": threshold_fails,
    "gap_conjecture_ties_as_errors": lambda p: oracle.gap(p, "error") > Fraction(1, 16),
}


@pytest.mark.parametrize("name", [claim.name for claim in CLAIMS if claim.expect == "refuted"])
def test_a_false_statement_is_refuted_and_its_witness_stands(name):
    result = wvjax.verify(name)
    assert result.verdict == "refuted"
    with mpmath.workdps(60):
        assert RECHECKS[name](**result.witness)


def test_the_documented_witnesses_stand():
    assert oracle.error(["0.7", "0.7"], ties="error") == Fraction("0.51")
    assert oracle.gap(["5/8", "9/16", "9/16"], "error") == Fraction(245, 2048)
    assert wvjax.gap([5 / 8, 9 / 16, 9 / 16], ties="error") == 245 / 2048
    assert majority_rate_fails("0.1", 101)
    assert all(threshold_fails("0.4", n) for n in range(3, 13))


@pytest.mark.parametrize("claim", [c for c in CLAIMS if c.expect == "holds"], ids=lambda c: c.name)
def test_a_true_statement_is_proved_in_balls_at_sample_points(claim):
    case = split_into_cases(claim.domains)[:3][-1]
    rows = next(sample(case, 8, [0]))[:5]
    standings = [j.standing for j in Judge(claim, case).judge(rows, Budget(1e7))]
    assert len(standings) == len(rows)
    assert Standing.PASSES in standings
    assert set(standings) <= {Standing.PASSES, Standing.OUTSIDE}


@pytest.mark.parametrize(
    ("name", "part", "domains"),
    [("kearns_saul", "bound", {}), ("gap_conjecture", None, {"p": Committee(3)})],
)
def test_the_scan_and_attack_find_the_fault_in_a_claim_tightened_by_one_percent(
    name, part, domains
):
    assert wvjax.verify(tightened(find_claim(name), part, **domains)).verdict == "refuted"


def test_the_errors_of_all_boolean_rules():
    errors = np.sort(jax.jit(naive_bayes._errors_of_all_rules)(np.array([0.875, 0.75])).ravel())
    # Following the first expert is best; the two constant rules and the two parities toss a coin.
    assert len(errors) == 16
    assert (errors[0], errors[-1], (errors == 0.5).sum()) == (0.125, 0.875, 4)
