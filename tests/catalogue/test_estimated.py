import pytest

from wvjax.catalogue import adaptive_agent, bayesian, frequentist
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases
from wvjax.engine.claims.definition import Claim
from wvjax.engine.claims.sampling import sample

CLAIMS = [
    x
    for module in (frequentist, adaptive_agent, bayesian)
    for x in vars(module).values()
    if type(x) is Claim
]


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_a_statement_is_proved_in_balls_at_sample_points(claim):
    case = split_into_cases(claim.domains)[0]
    rows = next(sample(case, 16, [0]))
    judged = (judgement.standing for judgement in Judge(claim, case).judge(rows[:5], Budget(1e7)))
    assert (
        next(standing for standing in judged if standing is not Standing.OUTSIDE) is Standing.PASSES
    )
