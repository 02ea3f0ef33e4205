"""The six lemmas of docs/gap-theorem.md, in its letters: x = 2p − 1 is an expert's edge.

An expert with x = 0 changes nothing, so one size of committee covers every smaller one. The
checker's own tables are too slow to build here, and the tests compare them with exact values.
"""

import jax.numpy as jnp
from jax import Array, lax

from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Integer, Real, Vector
from wvjax.engine.claims.statements import AtMost, Statements
from wvjax.numerics import removable, safe_sqrt, where
from wvjax.voting.errors import error
from wvjax.voting.estimated import laws
from wvjax.voting.kernels.enumeration import margins, products, sums

_EDGE, _MARGIN = Real(0, 1), Real(-2, 3)
_MOST_WEAK = 128
_R_SERIES = [2 / k if k % 2 and k > 1 else 0 for k in range(14)]


def _r(x: Array) -> Array:
    """2 atanh x − 2x, for 0 ≤ x ≤ 1."""
    inner = where(x == 1, 0, x)
    r = removable(inner, lambda x: jnp.log1p(2 * x / (1 - x)) - 2 * x, _R_SERIES, radius=1 / 32)
    return where(x == 1, jnp.inf, r)


def _masses(x: Array) -> Array:
    return products((1 + x) / 2, (1 - x) / 2)


def _losing(x: Array, s: Array | float) -> Array:
    """P(s + S ≤ 0)."""
    return where(margins(x) <= -s, _masses(x), 0).sum()


def _payoff(excess: Array) -> Array:
    return -jnp.expm1(-jnp.maximum(excess, 0))


def _g(x: Array) -> Array:
    """Lemma 1's G."""
    # A perfect expert is never wrong, so any finite number can stand for that vote.
    excess = sums(_r(x), -where(x == 1, 0, _r(x)))
    return where(margins(x) <= 0, _masses(x) * _payoff(excess), 0).sum()


@claim(p=Committee(4, 0.5, 1), points=2**14)
def gap_lemma_1(p: Array) -> Statements:
    """The gap's Lemma 1: with ties split, the gap is at most G = E[(1 − exp(−R))₊; S ≤ 0]."""
    # The optimal error goes to the right, since subtracting it would lose a small gap's digits.
    return error(p, p - 0.5, tie_tolerance=0), error(p) + _g(2 * p - 1)


@claim(x=Vector(_EDGE, 5), s=Real(0, 3), points=2**15)
def gap_lemma_2(x: Array, s: Array) -> Statements:
    """The gap's Lemma 2: three crude bounds on the tails of the linear rule's margin S."""
    v, margin, losing = (x**2).sum(), margins(x), _losing(x, s)
    winning = where((margin > 0) & (16 * margin**2 > v), _masses(x), 0).sum()
    return {
        "(a)": AtMost(losing, jnp.exp(-((s + v) ** 2) / (2 * where(v == 0, 1, v))), given=v > 0),
        "(b)": AtMost(losing, 0.5, given=s > 0),
        "(c)": AtMost((15 / 16) ** 2 / 6, winning, given=v > 0),
    }


@claim(x=Real(0, 1 / 8), n=Integer(1, _MOST_WEAK, scale="log"), s=_MARGIN, points=2**13)
def gap_lemma_3(x: Array, n: Array, s: Array) -> Statements:
    """The gap's Lemma 3: a normal tail bounds the margin of n weak experts, of edge x ≤ 1/8."""

    def grow(total: Array, index: Array) -> tuple[Array, None]:
        return total + where(index < n, x**2 / (1 - x**2 / (total + 1 / 32)), 0), None

    big_v, _ = lax.scan(grow, jnp.zeros_like(x), jnp.arange(_MOST_WEAK))
    t = big_v + 1 / 32
    z = (s + big_v) / jnp.sqrt(t)
    bound = 4 / 3 * (lax.erfc(z / jnp.sqrt(2.0)) / 2 + jnp.exp(-(z**2) / 2) / jnp.sqrt(128 * t))
    k, trials = laws.records(n, _MOST_WEAK, x.dtype)
    chances = laws.chances(laws.binomial((1 + x) / 2, n, _MOST_WEAK))
    return {
        "tail": (where(x * (2 * k - trials) <= -s, chances, 0).sum(), bound),
        "v ≤ V": (n * x**2, big_v),
        "V ≤ v + 0.174": (big_v, n * x**2 + 0.174),
        "one step": _one_step(x, s, t),
    }


def _one_step(x: Array, y: Array, t: Array) -> AtMost:
    """One more expert turns the bump g_T into at most κ times a wider one."""

    def bump(y: Array, t: Array) -> Array:
        return jnp.exp(-(y**2) / (2 * t)) / jnp.sqrt(t)

    u = x**2 / t
    growth = x**2 / (1 - u)
    kappa = jnp.exp((u * growth - u - jnp.log1p(-u)) / 2)
    mean = ((1 + x) * bump(y + x, t) + (1 - x) * bump(y - x, t)) / 2
    return AtMost(mean, kappa * bump(y + growth, t + growth))


@claim(x=Real(1 / 8, 1, open="lower"), rest=Vector(_EDGE, 3), s=_MARGIN, points=2**15)
def gap_lemma_4(x: Array, rest: Array, s: Array) -> Statements:
    """The gap's Lemma 4: each table's step covers one more expert, and W starts rightly."""
    high = jnp.ceil(512 * x) / 512
    low, weak = high - 1 / 512, x / 8
    stepped = ((1 + low) * _losing(rest, s + low) + (1 - low) * _losing(rest, s - high)) / 2
    return {
        "A": (_losing(jnp.append(rest, x), s), stepped),
        "W": (_r(x), _r(high)),
        "cost": (jnp.floor(256 * low**2), 256 * x**2),
        "start of W": (_r(weak), weak**2 / 11),
    }


_WIDTHS = Vector(Real(2**-20, 1 / 4, scale="log"), 2)


@claim(x=Vector(_EDGE, 4), below=_WIDTHS, above=_WIDTHS, points=2**15)
def gap_lemma_5(x: Array, below: Array, above: Array) -> Statements:
    """The gap's Lemma 5: B bounds G on a box round two experts, given the others' true tables."""
    head, tail = x[:2], x[2:]
    low, high = jnp.maximum(head - below, 0), jnp.minimum(head + above, 1)
    # Lemma 4's tables are at least these, which are the least that it allows.
    is_losing = sums(low, -high)[:, None] + margins(tail)[None] <= 0
    losing = where(is_losing, _masses(tail)[None], 0).sum(axis=-1)
    bound = losing * _payoff(sums(_r(high), -_r(low)) + _r(tail).sum())
    for i in (1, 0):
        if_right, if_wrong = jnp.split(bound, 2)
        means = ((1 + end[i]) * if_right + (1 - end[i]) * if_wrong for end in (low, high))
        bound = jnp.maximum(*means) / 2
    return _g(x), bound[0]


@claim(
    leader=Real(7 / 8, 1),
    pair=Vector(Real(3 / 8, 5 / 8), 2),
    tail=Vector(Real(0, 1 / 4), 3),
    points=2**15,
)
def gap_lemma_6(leader: Array, pair: Array, tail: Array) -> Statements:
    """The gap's Lemma 6: near (1, ½, ½), 16 G ≤ 1 − σ/25, where σ ≤ 1/4 is the tail's length."""
    squares = (tail**2).sum()
    g = _g(jnp.concatenate([leader[None], pair, tail]))
    return AtMost(16 * g, 1 - safe_sqrt(squares) / 25, given=squares <= 1 / 16)
