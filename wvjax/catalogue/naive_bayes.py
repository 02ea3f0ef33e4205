"""Sections 1 and 3.2: the optimal rule, and its error as a sum over antipodes."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from wvjax.engine.claims.definition import claim
from wvjax.engine.claims.domains import Committee, Real, Vector
from wvjax.engine.claims.statements import AtMost, Equal, Statements
from wvjax.numerics import exact, logit
from wvjax.voting.errors import error
from wvjax.voting.kernels.enumeration import margins, masses
from wvjax.voting.rules import optimal_weights
from wvjax.voting.ties import Ties, loss, tie_width

_OPEN = Real(0, 1, open="both")


@claim(p=Committee([1, 2, 3, 4, 6]), w=Vector(Real(-1, 1), like="p"), points=2**14, attacks=1)
def optimal_rule(p: Array, w: Array) -> Statements:
    """(2), (3): no weights beat log-odds, and for n ≤ 4 no Boolean rule does."""
    optimal = error(p, optimal_weights(p))
    parts = {"any weights": AtMost(optimal, error(p, w))}
    if len(p) <= 4:
        parts["any rule"] = AtMost(optimal, _errors_of_all_rules(p).min())
    return parts


@claim(p=Vector(_OPEN, [1, 2, 3, 4, 7]), attacks=1)
def lemma_2(p: Array) -> Statements:
    """Lemma 2: with ties split, the error is the sum of the smaller mass of each antipodal pair."""
    wrong, right = _by_the_rule(p, "split")
    smaller, larger = _antipodal_sums(p)
    return {"error": Equal(wrong, smaller), "success": Equal(right, larger)}


@claim(p=Vector(_OPEN, range(1, 5)), expect="refuted")
def lemma_2_ties_as_errors(p: Array) -> Statements:
    """Lemma 2 under footnote 1, which counts ties as errors."""
    return Equal(_by_the_rule(p, "error")[0], _antipodal_sums(p)[0])


@claim(
    s=Vector(Real(1e-9, 1e9, scale="log"), [1, 2, 8]),
    t=Vector(Real(1e-9, 1e9, scale="log"), like="s"),
    slack=Real(1, 100, scale="log"),
    attacks=1,
)
def lemma_3(s: Array, t: Array, slack: Array) -> Statements:
    """Lemma 3: if no ratio sᵢ/tᵢ or tᵢ/sᵢ exceeds R, then Σ min(s, t) ≥ Σ (s + t) / (1 + R)."""
    ratio = slack * jnp.maximum(s / t, t / s).max()
    return (s + t).sum() / (1 + ratio), jnp.minimum(s, t).sum()


def _by_the_rule(p: Array, ties: Ties) -> tuple[Array, Array]:
    """The chances that rule (2) is wrong and right, outcome by outcome, without Lemma 2."""
    mass = masses(p)
    if exact.value:
        # Balls cannot prove two sums of logarithms equal, so (15) compares their exponentials.
        lost = loss(mass - mass[::-1], jnp.zeros(()), ties)
    else:
        lost = loss(margins(logit(p)), tie_width(logit(p), None), ties)
    return (mass * lost).sum(), (mass * (1 - lost)).sum()


def _antipodal_sums(p: Array) -> tuple[Array, Array]:
    mass, antimass = jnp.split(masses(p), 2)
    return jnp.minimum(mass, antimass[::-1]).sum(), jnp.maximum(mass, antimass[::-1]).sum()


def _errors_of_all_rules(p: Array) -> Array:
    """The error of each function from n votes to a decision: 65,536 of them at n = 4."""
    if_yes = masses(p).reshape(2, -1) / 2
    if_no = if_yes[::-1, ::-1]
    patterns = if_yes.shape[1]
    says_yes = (np.arange(2**patterns)[:, None] >> np.arange(patterns)[None]) % 2 == 1
    # A rule is one answer for each pattern of votes; each half of the patterns is tabulated apart.
    first, second = jnp.where(says_yes[None], if_no[:, None], if_yes[:, None]).sum(axis=-1)
    errors: Array = first[:, None] + second[None]
    return errors
