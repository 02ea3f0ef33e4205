"""Closed forms. Each docstring gives the statement's number in its source, and its hypotheses."""

from wvjax.bounds.inequalities import (
    bernoulli_log_mgf,
    corollary_20_upper,
    corollary_21_upper,
    kearns_saul_factor,
    kearns_saul_upper,
    lemma_4_function,
    lemma_19_function,
)
from wvjax.bounds.known import (
    bhattacharyya_lower,
    bhattacharyya_upper,
    hoeffding_upper,
    majority_upper,
    margin_variance,
    pinsker_lower,
    remark_5_lower,
    small_potential_threshold,
    small_potential_upper,
    theorem_1_lower,
    theorem_1_upper,
)
from wvjax.bounds.tightness import lower_tightness, sanov_rate, upper_tightness

__all__ = [
    "bernoulli_log_mgf",
    "bhattacharyya_lower",
    "bhattacharyya_upper",
    "corollary_20_upper",
    "corollary_21_upper",
    "hoeffding_upper",
    "kearns_saul_factor",
    "kearns_saul_upper",
    "lemma_4_function",
    "lemma_19_function",
    "lower_tightness",
    "majority_upper",
    "margin_variance",
    "pinsker_lower",
    "remark_5_lower",
    "sanov_rate",
    "small_potential_threshold",
    "small_potential_upper",
    "theorem_1_lower",
    "theorem_1_upper",
    "upper_tightness",
]
