"""Closed forms. Each docstring gives the statement's number in its source, and its hypotheses.

Read `known` first.
"""

from wvjax.bounds.asymmetric import asymmetric_lower, asymmetric_upper
from wvjax.bounds.bayesian import bayes_error_lower, bayes_error_upper
from wvjax.bounds.frequentist import (
    corollary_10_upper,
    lemma_8_upper,
    lemma_9_accuracy,
    low_confidence_upper,
    remark_15_delta,
    theorem_11_trials,
    theorem_11_upper,
    theorem_13_delta,
    trials_needed,
)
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
    "asymmetric_lower",
    "asymmetric_upper",
    "bayes_error_lower",
    "bayes_error_upper",
    "bernoulli_log_mgf",
    "bhattacharyya_lower",
    "bhattacharyya_upper",
    "corollary_10_upper",
    "corollary_20_upper",
    "corollary_21_upper",
    "hoeffding_upper",
    "kearns_saul_factor",
    "kearns_saul_upper",
    "lemma_4_function",
    "lemma_8_upper",
    "lemma_9_accuracy",
    "lemma_19_function",
    "low_confidence_upper",
    "lower_tightness",
    "majority_upper",
    "margin_variance",
    "pinsker_lower",
    "remark_5_lower",
    "remark_15_delta",
    "sanov_rate",
    "small_potential_threshold",
    "small_potential_upper",
    "theorem_1_lower",
    "theorem_1_upper",
    "theorem_11_trials",
    "theorem_11_upper",
    "theorem_13_delta",
    "trials_needed",
    "upper_tightness",
]
