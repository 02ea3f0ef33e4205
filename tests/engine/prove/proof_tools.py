"""What the tests of proofs share: an evaluator of their own, and a search with no verify."""

import dataclasses
import json
import math

from flint import arb, fmpq

from benchmarks.inequalities import stated
from wvjax import prove
from wvjax.engine.prove.checker import balls
from wvjax.engine.prove.checker.certificate import check
from wvjax.engine.prove.reading.goals import read_claim
from wvjax.engine.prove.search import attempts

_BINARY = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": lambda a, b: a**b,
    "less": lambda a, b: a < b,
    "at_most": lambda a, b: a <= b,
    "equal": lambda a, b: a is b or a == b,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
}
_OTHERS = {
    "pi": arb.pi,
    "inf": arb.pos_inf,
    "nan": arb.nan,
    "true": lambda: True,
    "false": lambda: False,
    "neg": lambda a: -a,
    "not": lambda a: not a,
    "where": lambda condition, a, b: a if condition else b,
}


def values_of(nodes, point):
    """Every node in balls, with no algebra. A comparison that balls cannot settle is false."""
    values = []
    for operation, *operands in nodes:
        if operation == "variable":
            values.append(point[operands[0]])
        elif operation in ("number", "rounded"):
            values.append(arb(fmpq(operands[0])))
        else:
            function = (_BINARY | _OTHERS).get(operation) or getattr(arb, operation)
            values.append(function(*(values[i] for i in operands)))
    return values


def search(goal, effort=300):
    """A proof or a failure, from the first plan. The limit is in questions, not in seconds."""
    with balls.working_precision():
        return attempts._attempt(goal, next(attempts._plans(goal, [])), [], math.inf, effort)


def certificate_of(goal, proof):
    entry = goal._asdict() | {"variables": [v._asdict() for v in goal.variables], "proof": proof}
    certificate = {"format": "wvjax proof", "version": 1, "name": "test", "goals": [entry]}
    return json.loads(json.dumps(certificate))


def replay(certificate):
    return check(json.dumps(certificate).encode(), math.inf)[1]


def theorems(claim):
    """What the checker makes of the search's proof of each goal."""
    for reading in read_claim(claim):
        proof = search(reading.goal)
        assert not isinstance(proof, attempts.Failure), proof.reason
        yield from replay(certificate_of(reading.goal, proof))


def goal_of(function, *ranges):
    (reading,) = read_claim(stated("test", function, *ranges))
    return reading.goal


def quick(function, *ranges, **options):
    claim = stated("test", function, *ranges)
    return prove(
        dataclasses.replace(claim, points=64, attacks=0), **{"seconds": math.inf} | options
    )
