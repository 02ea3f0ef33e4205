"""The quantities that a sweep can name. A specification's names are promised for ever."""

import functools
import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from wvjax import bounds
from wvjax.bounds.asymmetric import log_bounds
from wvjax.bounds.known import log_chebyshev_lower
from wvjax.numerics import Range, where
from wvjax.sweeps.families import COUNT, PROBABILITY, Family
from wvjax.voting.committee import potential
from wvjax.voting.errors import error, gap, log_error
from wvjax.voting.estimated.errors import empirical_error, prior_error
from wvjax.voting.estimated.padded import padded_error, streamed_entries
from wvjax.voting.estimated.weights import PRIOR_COUNT, TRIALS, RuleName
from wvjax.voting.majority.errors import log_majority_error
from wvjax.voting.ties import Ties


class Variant(NamedTuple):
    """What compiled code depends on: room for so many experts and trials, and the options."""

    experts: int
    trials: int
    rule: RuleName
    ties: Ties


@dataclass
class Batch:
    """Points of a sweep. Each value has a leading axis of the batch's length, or of 1."""

    values: Mapping[str, Array]
    variant: Variant
    family: Family | None
    seed: int

    def column(self, name: str) -> Array:
        return self.values[name].reshape(len(self.values[name]), -1)

    @property
    def identical(self) -> bool:
        return self.family is not None and self.family.name == "identical"

    @property
    def expert(self) -> Array:
        return jnp.arange(self.variant.experts)[None]

    @property
    def present(self) -> Array:
        return self.expert < self.column("n")

    @functools.cached_property
    def p(self) -> Array:
        """The committees, padded with experts of competence ½, who get no weight."""
        assert self.family is not None
        given = {name: self.column(name) for name in self.family.parameters}
        return where(self.present, self.family.make(given, self.expert, self.seed), 0.5)


@dataclass(frozen=True)
class Quantity:
    """`seconds` is roughly the time of a point on a CPU, and only steers padding and chunks."""

    evaluate: Callable[[Batch], Array]
    seconds: Callable[[Variant], float] = lambda variant: 2e-8 * max(variant.experts, 1)
    # What it needs besides a committee, and the options that it reads.
    parameters: Mapping[str, Range] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    of_committee: bool = True
    # Whether identical experts have a closed form, which needs no padding.
    any_identical: bool = False
    # Whether it can be padded only in pairs.
    pairs: bool = False
    # The public function of the same meaning, which `sweep` takes in place of the name.
    function: Callable[..., Any] | None = None


def _log_error(batch: Batch) -> Array:
    ties = batch.variant.ties
    if not batch.identical:
        return log_error(batch.p, ties=ties)
    p, n = batch.values["p"], batch.values["n"]
    # The optimal vote of poor experts is the majority of their opposites. 1 − p rounds away the
    # digits of a tiny p, so they are put back: the error then goes as p to the power ⌈n/2⌉.
    opposite = 1 - jnp.clip(p, 2.0**-53, 0.5)
    digits = where(p < 0.25, (n + 1) // 2 * jnp.log(p / (1 - opposite)), 0)
    value = log_majority_error(where(p < 0.5, opposite, p), n, ties=ties) + digits
    return where(p == 0.5, 0.0, value) if ties == "error" else value


def _error(batch: Batch) -> Array:
    if batch.identical:
        return jnp.exp(_log_error(batch))
    return error(batch.p, ties=batch.variant.ties)


def _log_majority_error(batch: Batch) -> Array:
    if batch.identical:
        return log_majority_error(batch.values["p"], batch.values["n"], ties=batch.variant.ties)
    # Everyone has a vote here, so the padding is pairs: one always right, and one always wrong.
    p = where(batch.present, batch.p, batch.expert % 2)
    return log_majority_error(p, ties=batch.variant.ties)


def _potential(batch: Batch) -> Array:
    if batch.identical:
        return batch.values["n"] * potential(batch.column("p"))
    return potential(batch.p)


def _log_upper(batch: Batch) -> Array:
    return -_potential(batch) / 2


def _log_lower(batch: Batch) -> Array:
    return log_chebyshev_lower(_potential(batch), 2)


def _tightness(smaller: Array, larger: Array, batch: Batch) -> Array:
    """The nth root of a ratio, from logarithms. It is 0/0 if an expert is certain."""
    return jnp.exp((smaller - larger) / batch.values["n"])


def _learnt(batch: Batch, **law: Array) -> Array:
    _, trials, rule, ties = batch.variant
    return padded_error(batch.present, batch.column("m"), rule, trials, ties, **law)


def _kearns_saul_slack(batch: Batch) -> Array:
    p, t = batch.values["p"], batch.values["t"]
    return bounds.kearns_saul_upper(p, t, log=True) - bounds.bernoulli_log_mgf(p, t)


def _enumerating(variant: Variant, *, optimal: bool = True) -> float:
    n = min(variant.experts, 200)
    scale = 4e-11 if optimal and variant.ties == "split" else 2e-10
    return 2e-6 if n == 0 else 1e-8 + min(scale * 2.0**n, 7e-8 * math.sqrt(2) ** n)


def _convolving(variant: Variant, *, known: bool) -> float:
    experts, trials, rule, _ = variant
    return 1e-7 * streamed_entries(experts, trials, rule, known=known)


def _of_competences(function: Callable[..., Array]) -> Quantity:
    return Quantity(lambda batch: function(batch.p), function=function)


def _of_numbers(function: Callable[..., Array]) -> Quantity:
    hints = typing.get_type_hints(function, include_extras=True).items()
    ranges = {
        name: hint.__metadata__[0]
        for name, hint in hints
        if isinstance(getattr(hint, "__metadata__", (None,))[0], Range)
    }
    return Quantity(
        lambda batch: function(**{name: batch.values[name] for name in ranges}),
        parameters=ranges,
        of_committee=False,
        function=function,
    )


def _of_unequal_classes(function: Callable[..., Array], end: int) -> Quantity:
    """The lower (0) or upper (1) bound, for n experts of one sensitivity and one specificity."""

    def evaluate(batch: Batch) -> Array:
        rates = batch.column("sensitivity"), batch.column("specificity")
        return jnp.exp(log_bounds(*rates, batch.values["prior"], batch.values["n"])[end])

    ranges = dict.fromkeys(("sensitivity", "specificity", "prior"), PROBABILITY) | {"n": COUNT}
    return Quantity(evaluate, parameters=ranges, of_committee=False, function=function)


_optimal = functools.partial(Quantity, seconds=_enumerating, options=("ties",), any_identical=True)
_weighted = functools.partial(
    Quantity, seconds=functools.partial(_enumerating, optimal=False), options=("ties",)
)
_majority = functools.partial(
    _optimal, seconds=lambda variant: 2e-6 + 5e-9 * variant.experts**2, pairs=True
)
_closed = functools.partial(Quantity, any_identical=True)

QUANTITIES: dict[str, Quantity] = {
    "error": _optimal(_error, function=error),
    "log_error": _optimal(_log_error, function=log_error),
    "linear_error": _weighted(lambda b: error(b.p, b.p - 0.5, ties=b.variant.ties)),
    "gap": _weighted(lambda b: gap(b.p, ties=b.variant.ties), function=gap),
    "majority_error": _majority(lambda b: jnp.exp(_log_majority_error(b))),
    "log_majority_error": _majority(_log_majority_error, function=log_majority_error),
    "empirical_error": Quantity(
        lambda b: _learnt(b, p=b.p),
        functools.partial(_convolving, known=True),
        {"m": TRIALS},
        ("rule", "ties"),
        function=empirical_error,
    ),
    "prior_error": Quantity(
        lambda b: _learnt(b, alpha=b.column("alpha"), beta=b.column("beta")),
        functools.partial(_convolving, known=False),
        {"alpha": PRIOR_COUNT, "beta": PRIOR_COUNT, "n": COUNT, "m": TRIALS},
        ("rule", "ties"),
        of_committee=False,
        function=prior_error,
    ),
    "potential": _closed(_potential, function=potential),
    "theorem_1_upper": _closed(lambda b: jnp.exp(_log_upper(b)), function=bounds.theorem_1_upper),
    "theorem_1_lower": _closed(lambda b: jnp.exp(_log_lower(b)), function=bounds.theorem_1_lower),
    "theorem_1_upper_tightness": _optimal(lambda b: _tightness(_log_error(b), _log_upper(b), b)),
    "theorem_1_lower_tightness": _optimal(lambda b: _tightness(_log_lower(b), _log_error(b), b)),
    "hoeffding_upper": _of_competences(bounds.hoeffding_upper),
    "bhattacharyya_upper": _of_competences(bounds.bhattacharyya_upper),
    "bhattacharyya_lower": _of_competences(bounds.bhattacharyya_lower),
    "pinsker_lower": _of_competences(bounds.pinsker_lower),
    "margin_variance": _of_competences(bounds.margin_variance),
    "bernoulli_log_mgf": _of_numbers(bounds.bernoulli_log_mgf),
    "kearns_saul_upper": _of_numbers(bounds.kearns_saul_upper),
    "kearns_saul_factor": _of_numbers(bounds.kearns_saul_factor),
    "kearns_saul_slack": Quantity(
        _kearns_saul_slack,
        parameters=_of_numbers(bounds.kearns_saul_upper).parameters,
        of_committee=False,
    ),
    "asymmetric_upper": _of_unequal_classes(bounds.asymmetric_upper, 1),
    "asymmetric_lower": _of_unequal_classes(bounds.asymmetric_lower, 0),
    "majority_upper": _of_numbers(bounds.majority_upper),
    "sanov_rate": _of_numbers(bounds.sanov_rate),
    "upper_tightness": _of_numbers(bounds.upper_tightness),
    "lower_tightness": _of_numbers(bounds.lower_tightness),
}
