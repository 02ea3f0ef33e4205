import dataclasses

import pytest

import wvjax
from tests.claim_tools import tightened
from wvjax import AtMost, Committee, Vector
from wvjax.catalogue import bayesian, frequentist
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.sampling import sample

CLAIMS = [
    x for module in (frequentist, bayesian) for x in vars(module).values() if type(x) is Claim
]
ONE_PRIOR = {"alpha": Vector(bayesian.theorem_16.domains["alpha"].element, 1)}


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_a_statement_is_proved_in_balls_at_sample_points(claim):
    case = split_into_cases(claim.domains)[0]
    rows = next(sample(case, 16, [0]))
    judged = (judgement.standing for judgement in Judge(claim, case).judge(rows[:5], Budget(1e7)))
    assert (
        next(standing for standing in judged if standing is not Standing.OUTSIDE) is Standing.PASSES
    )


@pytest.mark.parametrize(
    ("claim", "domains"),
    [
        (frequentist.lemma_9, {}),
        (frequentist.footnote_6, {}),
        (frequentist.mean_absolute_deviation, {}),
        (bayesian.bayes_error_upper, ONE_PRIOR),
        (bayesian.bayes_error_lower, ONE_PRIOR),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_sharp_inequality_fails_when_tightened(claim, domains):
    assert wvjax.verify(tightened(claim, **domains)).verdict == "refuted"


@pytest.mark.parametrize(
    "claim", [frequentist.lemma_8, frequentist.theorem_13], ids=lambda claim: claim.name
)
def test_a_loose_inequality_fails_at_a_tenth(claim):
    def stricter(**point):
        statement = claim(**point)
        return AtMost(statement.lhs, statement.rhs / 10, given=statement.given)

    domains = {**claim.domains, "p": Committee(1, 0.25, 0.75)}
    changed = dataclasses.replace(claim, function=stricter, domains=domains, points=256)
    assert wvjax.verify(changed).verdict == "refuted"
