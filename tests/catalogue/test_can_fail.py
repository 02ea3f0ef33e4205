"""Every part of every claim can fail: made a little too bold, it is refuted in balls."""

import dataclasses

import jax.numpy as jnp
import numpy as np
import pytest

from tests.catalogue.near_points import NEAR, SLACK, WITNESSES
from wvjax import AtMost, Equal, Real, Vector, bounds
from wvjax.catalogue import frequentist, pac_bayes
from wvjax.catalogue.registry import all_claims
from wvjax.engine.balls.interpreter import Budget
from wvjax.engine.balls.judge import Judge, Standing
from wvjax.engine.claims.cases import split_into_cases

MOST_PARTS = 5


def bolder(statement, share):
    """An inequality's right side falls by a share, a limit's rate shrinks, an identity shifts."""
    if isinstance(statement, tuple):
        statement = AtMost(*statement)
    if isinstance(statement, Equal) and not isinstance(statement.within, int | float):
        return dataclasses.replace(statement, within=statement.within * (1 - share))
    size = jnp.where(statement.rhs == 0, 1, jnp.abs(statement.rhs))
    return dataclasses.replace(statement, rhs=statement.rhs - share * size)


def adjustable(claim, parts):
    """The claim with a variable that tightens each part, so that one trace serves them all."""

    def function(shares, **point):
        stated = claim(**point)
        stated = stated if isinstance(stated, dict) else {"": stated}
        parts[:] = stated
        assert len(parts) <= MOST_PARTS
        return {part: bolder(stated[part], shares[i]) for i, part in enumerate(stated)}

    domains = {**claim.domains, "shares": Vector(Real(0, 4), MOST_PARTS)}
    return dataclasses.replace(claim, function=function, domains=domains, smooth=None)


def judge_at(claim, point):
    """A judge for the shape of a point."""
    (case,) = (
        case
        for case in split_into_cases(claim.domains)
        if all(np.shape(point[variable.name]) == variable.shape for variable in case.variables)
        and all(point[name] == value for name, value in case.static.items())
    )
    return Judge(claim, case)


def judged(judge, point):
    row = np.concatenate([np.ravel(point[x.name]) for x in judge.case.variables]).astype(float)
    lowest, highest = judge.case.ends
    assert ((lowest <= row) & (row <= highest)).all(), "the point is outside the claim's domain"
    (judgement,) = judge.judge(row[None], Budget(1e8))
    return judgement


def test_no_claim_is_left_out():
    expected = {name: claim.expect for name, claim in all_claims().items()}
    assert dict.fromkeys(NEAR, "holds") | dict.fromkeys(WITNESSES, "refuted") == expected
    assert {name for name, _ in SLACK} <= set(NEAR)


@pytest.mark.parametrize("name", NEAR)
def test_every_part_fails_when_tightened(name):
    parts, broken = [], set()
    points = [point | {"shares": np.zeros(MOST_PARTS)} for point in NEAR[name]]
    judge = judge_at(adjustable(all_claims()[name], parts), points[0])
    for point in points:
        assert judged(judge, point).standing is Standing.PASSES
        for i, part in enumerate(parts):
            if part in broken:
                continue
            shares = np.eye(MOST_PARTS)[i] * SLACK.get((name, part), 0.01)
            judgement = judged(judge, point | {"shares": shares})
            if judgement.standing is Standing.VIOLATES:
                broken.add(judgement.part)
    assert broken == set(parts) >= {part for claim, part in SLACK if claim == name}


@pytest.mark.parametrize("name", WITNESSES)
def test_a_false_claim_fails_as_it_stands(name):
    judge = judge_at(all_claims()[name], WITNESSES[name])
    assert judged(judge, WITNESSES[name]).standing is Standing.VIOLATES


@pytest.mark.parametrize(
    ("name", "module", "function", "factor"),
    [
        ("hoeffding_bound", bounds, "hoeffding_upper", 0.99),
        ("low_confidence_bound", frequentist.bounds, "low_confidence_upper", 0.99),
        ("corollary_10", frequentist.bounds, "corollary_10_upper", 0.99),
        ("theorem_11", frequentist.bounds, "theorem_11_upper", 0.98),
        ("remark_15", frequentist.bounds, "remark_15_delta", 0.85),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_loose_claim_still_catches_a_slightly_wrong_bound(
    name, module, function, factor, monkeypatch
):
    right = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *arguments: factor * right(*arguments))
    point = NEAR[name][-1]
    assert judged(judge_at(all_claims()[name], point), point).standing is Standing.VIOLATES


def test_pac_bayes_kl_catches_a_wrong_public_function(monkeypatch):
    right = pac_bayes.inequalities.pac_bayes_kl

    def too_wide(loss, divergence, n, *, delta):
        return right(loss, divergence, n, delta=delta * 0.75)

    monkeypatch.setattr(pac_bayes.inequalities, "pac_bayes_kl", too_wide)
    (point,) = NEAR["pac_bayes_kl"]
    judgement = judged(judge_at(pac_bayes.pac_bayes_kl, point), point)
    assert (judgement.standing, judgement.part) == (Standing.VIOLATES, "interval")
