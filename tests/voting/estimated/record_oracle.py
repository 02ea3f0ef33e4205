"""Errors of estimated weights from their definition, in fractions, one profile at a time."""

import itertools
import math
from fractions import Fraction

from tests import oracle


def binomial(p, m):
    """For each k: its chance, and the chance that the next vote is right."""
    p = Fraction(p)
    return [(math.comb(m, k) * p**k * (1 - p) ** (m - k), p) for k in range(m + 1)]


def beta_binomial(alpha, beta, m):
    def rising(x, count):
        return math.prod((x + i for i in range(count)), start=Fraction(1))

    a, b = Fraction(alpha), Fraction(beta)
    return [
        (
            math.comb(m, k) * rising(a, k) * rising(b, m - k) / rising(a + b, m),
            (a + k) / (a + b + m),
        )
        for k in range(m + 1)
    ]


def profiles(laws):
    """Each profile k, its chance, and the competences that it leaves."""
    for k in itertools.product(*(range(len(law)) for law in laws)):
        chances, p = zip(*(law[i] for law, i in zip(laws, k, strict=True)), strict=True)
        yield k, math.prod(chances), p


def profile_error(p, k, m, rule, ties, prior=None):
    records = list(zip(k, m, strict=True))
    if callable(rule):
        return oracle.error(p, [rule(*record) for record in records], ties)
    if rule == "low_confidence":
        return oracle.error(p, [Fraction(2 * k - m, max(m, 1)) for k, m in records], ties)
    if rule == "bayes":
        odds = [
            (Fraction(a) + k, Fraction(b) + m - k)
            for (k, m), (a, b) in zip(records, prior or [(1, 1)] * len(m), strict=True)
        ]
    else:
        odds = [(k, m - k) if m else (1, 1) for k, m in records]
    total = Fraction(0)
    for signs, mass, _ in oracle.outcomes(p):
        cast = [pair[::sign] for pair, sign in zip(odds, signs, strict=True)]
        support, against = map(math.prod, zip(*cast, strict=True))
        if support == 0 or support < against:
            total += mass
        elif support == against:
            total += mass * oracle.TIE_COST[ties]
    return total


def error(laws, rule, ties="split", prior=None):
    m = [len(law) - 1 for law in laws]
    return sum(
        chance * profile_error(p, k, m, rule, ties, prior) for k, chance, p in profiles(laws)
    )


def empirical_error(p, m, rule, ties="split", prior=None):
    return error(list(map(binomial, p, m)), rule, ties, prior)


def prior_error(alpha, beta, m, rule, ties="split"):
    prior = list(zip(alpha, beta, strict=True))
    return error(list(map(beta_binomial, alpha, beta, m)), rule, ties, prior)
