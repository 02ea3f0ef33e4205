"""Voting errors from their definition, in exact fractions. Shares no code with the package."""

import itertools
import math
from fractions import Fraction

TIE_COST = {"split": Fraction(1, 2), "error": Fraction(1)}


def outcomes(p):
    """Each outcome as signs (+1 for a right vote), with its mass and its antipode's."""
    p = [Fraction(x) for x in p]
    for signs in itertools.product((1, -1), repeat=len(p)):
        mass = math.prod(x if s > 0 else 1 - x for x, s in zip(p, signs, strict=True))
        antimass = math.prod(1 - x if s > 0 else x for x, s in zip(p, signs, strict=True))
        yield signs, mass, antimass


def error(p, weights=None, ties="split", tolerance=0):
    total = Fraction(0)
    for signs, mass, antimass in outcomes(p):
        if weights is None:
            margin, width = mass - antimass, 0
        else:
            cast = [w * s for w, s in zip(weights, signs, strict=True)]
            if -math.inf in cast:
                total += mass
                continue
            if math.inf in cast:
                continue
            margin = sum(map(Fraction, cast))
            width = Fraction(tolerance) * sum(abs(Fraction(w)) for w in weights)
        if margin <= width:
            total += mass * (1 if margin < -width else TIE_COST[ties])
    return total


def gap(p, ties="split"):
    return error(p, [Fraction(x) - Fraction(1, 2) for x in p], ties) - error(p, None, ties)


def integer_weight_error(p, weights, ties="split"):
    """The error of whole weights, from the law of the margin: for committees too large to list."""
    law = {0: Fraction(1)}
    for x, weight in zip(map(Fraction, p), weights, strict=True):
        grown = {}
        for margin, mass in law.items():
            grown[margin + weight] = grown.get(margin + weight, 0) + mass * x
            grown[margin - weight] = grown.get(margin - weight, 0) + mass * (1 - x)
        law = grown
    return sum(m for s, m in law.items() if s < 0) + TIE_COST[ties] * law.get(0, 0)


def majority_error(p, ties="split"):
    return integer_weight_error(p, [1] * len(p), ties)


def gradient(function, p):
    """The slopes of a function that is linear in each competence."""
    return [
        function([*p[:i], 1, *p[i + 1 :]]) - function([*p[:i], 0, *p[i + 1 :]])
        for i in range(len(p))
    ]


def log(fraction):
    if fraction == 0:
        return -math.inf
    shift = fraction.denominator.bit_length() - fraction.numerator.bit_length()
    return math.log(fraction * Fraction(2) ** shift) - shift * math.log(2)
