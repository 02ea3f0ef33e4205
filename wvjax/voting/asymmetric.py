"""Experts who are better on one class than the other, and classes that are not equally likely."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from wvjax.numerics import Competences, Probability, exact, logit, quantity, safe_log, where
from wvjax.voting.conventions import MAX_EXPERTS
from wvjax.voting.errors import error
from wvjax.voting.kernels import enumeration


class BiasedWeights(NamedTuple):
    """The rule sign(Σ wᵢxᵢ + bias), for votes xᵢ = ±1.

    Attributes:
        weights: Each expert's weight, on the last axis.
        bias: What is added to the weighted sum of the votes.

    >>> rule = asymmetric_weights([0.9], [0.5])
    >>> bool(rule.weights[0] + rule.bias > 0)  # Follow a vote of +1.
    True
    """

    weights: Array
    bias: Array


@quantity
def asymmetric_weights(
    sensitivity: Competences, specificity: Competences, *, prior: Probability = 0.5
) -> BiasedWeights:
    """The weights and bias that no rule beats, for the arguments of `asymmetric_error`.

    With sensitivities ψ, specificities η and prior π, w = (logit ψ + logit η)/2 and
    bias = logit π + ½ Σ log(ψ(1 − ψ) / (η(1 − η))). A vote that rules out a class would make both
    infinite and their sum meaningless, so it gets a finite strength that outvotes all the rest.

    Args:
        sensitivity, specificity, prior: As for `asymmetric_error`.

    Returns:
        The named pair (weights, bias) of the rule sign(Σ wᵢxᵢ + bias), for votes xᵢ = ±1.

    >>> weights, bias = asymmetric_weights([0.9], [0.5])
    >>> round(float(weights[0]), 4), round(float(bias), 4)
    (1.0986, -0.5108)
    """
    sensitivity, specificity, prior = _one_batch(sensitivity, specificity, prior)
    for_yes = _evidence(sensitivity, 1 - specificity)
    for_no = _evidence(1 - sensitivity, specificity)
    evidence = (for_yes, for_no, logit(prior)[..., None])
    total = sum(jnp.abs(where(jnp.isinf(x), 0, x)).sum(axis=-1, keepdims=True) for x in evidence)
    for_yes, for_no, before = (where(jnp.isinf(x), jnp.sign(x) * (1 + total), x) for x in evidence)
    return BiasedWeights((for_yes - for_no) / 2, before[..., 0] + (for_yes + for_no).sum(-1) / 2)


def _evidence(if_positive: Array, if_negative: Array) -> Array:
    """A vote's log-likelihood ratio, and 0 for a vote that is never cast."""
    never = (if_positive == 0) & (if_negative == 0)
    return safe_log(where(never, 1, if_positive)) - safe_log(where(never, 1, if_negative))


def _one_batch(sensitivity: Array, specificity: Array, prior: Array) -> tuple[Array, Array, Array]:
    arrays = jnp.broadcast_arrays(sensitivity, specificity, prior[..., None])
    return arrays[0], arrays[1], arrays[2][..., 0]


@quantity
def asymmetric_error(
    sensitivity: Competences, specificity: Competences, *, prior: Probability = 0.5
) -> Float[Array, "*batch"]:
    """The exact error of the optimal rule when the classes differ, for the sizes of `error`.

    Args:
        sensitivity: Each expert's chance of voting +1 when the truth is +1, on the last axis.
        specificity: Each expert's chance of voting −1 when the truth is −1.
        prior: The probability that the truth is +1.

    Returns:
        Each committee's error, over both classes.

    >>> round(float(asymmetric_error([0.9, 0.6], [0.5, 0.95], prior=0.25)), 12)
    0.13375
    """
    if (n := sensitivity.shape[-1]) > MAX_EXPERTS:
        raise ValueError(
            f"sensitivity has {n} experts, but exact errors take {MAX_EXPERTS} at most"
        )
    sensitivity, specificity, prior = _one_batch(sensitivity, specificity, prior)
    if exact.value:
        positive = prior[..., None] * enumeration.products(sensitivity, 1 - sensitivity)
        negative = (1 - prior[..., None]) * enumeration.products(1 - specificity, specificity)
        return jnp.minimum(positive, negative).sum(axis=-1)
    weights, bias = lax.stop_gradient(asymmetric_weights(sensitivity, specificity, prior=prior))
    if n < MAX_EXPERTS:
        missed, false_alarm = _by_class(sensitivity, specificity, weights, bias)
    else:
        # The bias is passed as one more expert, and there is no room for it. So condition on the
        # last expert's vote, and add its weight to the bias.
        biases = jnp.stack([bias + weights[..., -1], bias - weights[..., -1]])
        psi, eta, rest = (jnp.stack([x[..., :-1]] * 2) for x in (sensitivity, specificity, weights))
        misses, alarms = _by_class(psi, eta, rest, biases)
        hit, rejection = sensitivity[..., -1], specificity[..., -1]
        missed = hit * misses[0] + (1 - hit) * misses[1]
        false_alarm = (1 - rejection) * alarms[0] + rejection * alarms[1]
    total: Array = prior * missed + (1 - prior) * false_alarm
    return total


def _by_class(sensitivity: Array, specificity: Array, weights: Array, bias: Array) -> Array:
    """The error on each class. The bias is an expert who always says +1."""
    always = jnp.ones_like(bias)[..., None]
    on_positive = jnp.concatenate([sensitivity, always], axis=-1)
    on_negative = jnp.concatenate([specificity, 0 * always], axis=-1)
    rule = jnp.concatenate([weights, bias[..., None]], axis=-1)
    return error(jnp.stack([on_positive, on_negative]), rule[None])
