"""What every layer shares: precision, argument checks, guarded functions, the exact switch.

Read `arguments` first.
"""

import os

import jax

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

# JAX rounds to float32 before a jitted function sees its input, so this cannot wait for a call.
if "JAX_ENABLE_X64" not in os.environ:
    jax.config.update("jax_enable_x64", True)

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
