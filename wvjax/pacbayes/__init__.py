"""Certificates for weighted votes whose voters may depend on each other (Wu et al., 2021).

Read `certificates` first.
"""

from wvjax.numerics.kl import kl, kl_lower_inverse, kl_upper_inverse
from wvjax.pacbayes.certificates import Certificate, bound, certificate
from wvjax.pacbayes.forests import from_sklearn, member_predictions
from wvjax.pacbayes.formulas import METHODS
from wvjax.pacbayes.held_out import Statistics, statistics
from wvjax.pacbayes.inequalities import pac_bayes_bennett, pac_bayes_bernstein, pac_bayes_kl
from wvjax.pacbayes.optimization import optimize
from wvjax.pacbayes.oracles import (
    best_mu,
    c_bound,
    chebyshev_cantelli,
    first_order_bound,
    mu_tandem_bound,
    tandem_bound,
)
from wvjax.pacbayes.weights import predict

__all__ = [
    "METHODS",
    "Certificate",
    "Statistics",
    "best_mu",
    "bound",
    "c_bound",
    "certificate",
    "chebyshev_cantelli",
    "first_order_bound",
    "from_sklearn",
    "kl",
    "kl_lower_inverse",
    "kl_upper_inverse",
    "member_predictions",
    "mu_tandem_bound",
    "optimize",
    "pac_bayes_bennett",
    "pac_bayes_bernstein",
    "pac_bayes_kl",
    "predict",
    "statistics",
    "tandem_bound",
]
