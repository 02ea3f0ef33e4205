"""Special functions of several balls. Outside the range stated for each, the result is unknown."""

from flint import arb, ctx

from wvjax.engine.balls.scalars import ONE, TRUE, UNKNOWN, ZERO, Ball, at_most, is_real

# Past these, flint turns to quadrature, and one value takes longer than a budget allows for.
_LARGEST_SHAPE = 2**17
_LARGEST_KUMMER_PARAMETER = 256


def incomplete_beta(a: Ball, b: Ball, x: Ball) -> Ball:
    if not (all(map(is_real, (a, b, x))) and a > 0 and b > 0 and x >= 0 and x <= 1):
        return UNKNOWN
    return x if x == 0 or x == 1 else x.beta_lower(a, b, regularized=1)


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
    return _lower_gamma_series(a, x) if cancelled and x > 0 and x < a + 1 else value


def _lower_gamma_series(a: arb, x: arb) -> arb:
    term = total = ONE
    for k in range(1, ctx.prec):
        term = term * x / (a + k)
        total = total + term
    # The terms that are left fall faster than a geometric series of ratio x / (a + 1).
    rest = ZERO.union(term * x / (a + 1 - x))
    return (a * x.log() - x - (a + 1).lgamma()).exp() * (total + rest)


def kummer(a: Ball, b: Ball, x: Ball) -> Ball:
    """The confluent hypergeometric function ₁F₁(a; b; x), for b > 0 and moderate a and b."""
    if all(map(is_real, (a, b, x))) and b > 0 and abs(a).max(b) <= _LARGEST_KUMMER_PARAMETER:
        return x.hypgeom_1f1(a, b)
    return UNKNOWN
