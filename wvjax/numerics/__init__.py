"""What every layer shares: argument checks, guarded functions, the exact switch.

Read `arguments` first.
"""

from wvjax.numerics.arguments import (
    Competences,
    Count,
    Finite,
    Probability,
    Range,
    quantity,
)
from wvjax.numerics.elementary import (
    atanh_ratio,
    exp_remainder,
    log_cosh,
    logit,
    removable,
    safe_log,
    safe_sqrt,
    sigmoid,
    softplus,
    where,
)
from wvjax.numerics.switch import enclosed, exact, trusted

__all__ = [
    "Competences",
    "Count",
    "Finite",
    "Probability",
    "Range",
    "atanh_ratio",
    "enclosed",
    "exact",
    "exp_remainder",
    "log_cosh",
    "logit",
    "quantity",
    "removable",
    "safe_log",
    "safe_sqrt",
    "sigmoid",
    "softplus",
    "trusted",
    "where",
]
