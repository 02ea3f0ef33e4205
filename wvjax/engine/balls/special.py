"""Special functions of several balls. Outside the range stated for each, the result is unknown."""

from collections.abc import Callable

from flint import arb, ctx

from wvjax.engine.balls.scalars import ONE, TRUE, UNKNOWN, ZERO, Ball, at_most, is_real

# Past these, flint turns to quadrature, and one value takes longer than a budget allows for.
_LARGEST_SHAPE = 2**17
_LARGEST_KUMMER_PARAMETER = 256
_LARGEST_BETA_SUM = 2048
_MOST_TERMS = 4096


def _series(ratio: Callable[[int], arb], limit: arb) -> arb:
    """1 + r(0) + r(0) r(1) + …, for positive ratios that move monotonically to `limit`."""
    term = total = ONE
    negligible = arb(2) ** -ctx.prec
    for k in range(_MOST_TERMS):
        term = term * ratio(k)
        total = total + term
        if term < negligible:
            break
    # The terms that are left fall at least as fast as a geometric series.
    largest = ratio(k + 1).max(limit)
    return total + ZERO.union(term * largest / (1 - largest)) if largest < 1 else UNKNOWN


def incomplete_beta(a: Ball, b: Ball, x: Ball) -> Ball:
    """The regularised incomplete beta function, for a, b > 0 and x in [0, 1]."""
    if not (all(map(is_real, (a, b, x))) and a > 0 and b > 0 and x >= 0 and x <= 1):
        return UNKNOWN
    if x == 0 or x == 1:
        return x
    # flint can take minutes very near 1, so the smaller tail is the one that is computed.
    return 1 - _beta_tail(b, a, 1 - x) if x * (a + b + 2) > a + 1 else _beta_tail(a, b, x)


def _beta_tail(a: arb, b: arb, x: arb) -> arb:
    if a + b < _LARGEST_BETA_SUM:
        return x.beta_lower(a, b, regularized=1)
    log_first = a * x.log() + b * (-x).log1p() + (a + b).lgamma() - (a + 1).lgamma() - b.lgamma()
    return log_first.exp() * _series(lambda k: x * (a + b + k) / (a + 1 + k), limit=x)


def upper_gamma(a: Ball, x: Ball) -> Ball:
    """The regularised incomplete gamma function Q(a, x), for moderate a > 0 and x ≥ 0."""
    if not (is_real(a) and 0 < a <= _LARGEST_SHAPE and at_most(ZERO, x) == TRUE):
        return UNKNOWN
    if not is_real(x):
        return ZERO
    return ONE if x == 0 else x.gamma_upper(a, regularized=1)


def lower_gamma(a: Ball, x: Ball) -> Ball:
    """P(a, x) = 1 − Q(a, x). flint's own can take minutes, or lose every digit, once a is large."""
    value = 1 - upper_gamma(a, x)
    cancelled = value.is_finite() and value.rel_accuracy_bits() < ctx.prec // 2
    if not (cancelled and 0 < x < a + 1):
        return value
    first = (a * x.log() - x - (a + 1).lgamma()).exp()
    return first * _series(lambda k: x / (a + 1 + k), limit=ZERO)


def kummer(a: Ball, b: Ball, x: Ball) -> Ball:
    """The confluent hypergeometric function ₁F₁(a; b; x), for b > 0 and moderate a and b."""
    if all(map(is_real, (a, b, x))) and b > 0 and abs(a).max(b) <= _LARGEST_KUMMER_PARAMETER:
        return x.hypgeom_1f1(a, b)
    return UNKNOWN
