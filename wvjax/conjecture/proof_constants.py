"""The numerical inequalities on which the lemmas of docs/gap-theorem.md rest, in ball arithmetic.

A comparison of balls is true only if it is proved, at any precision, so none is set here.
"""

from typing import NamedTuple

from flint import arb

from wvjax.conjecture.proof_checker import BUDGETS


class Inequality(NamedTuple):
    """smaller < larger, and where the proof uses it."""

    use: str
    smaller: arb
    larger: arb

    @property
    def proved(self) -> bool:
        return bool(self.smaller < self.larger)


def inequalities() -> list[Inequality]:
    """Every step of the lemmas that compares two numbers, in the page's order."""
    one = arb(1)
    most_v, most_surplus, tail_r = arb("5.55"), arb("0.174"), arb("0.011")
    log_2, log_256 = arb(2).log(), arb(256).log()
    sigma = one / 4
    b = 4 * (-one * 5 / 8 - 25 / (128 * sigma**2)).exp()
    b += 16 * (-one * 7 / 8 - 49 / (128 * sigma**2)).exp()
    steps = [
        ("Lemma 2(a), large v", (-most_v / 2).exp(), one / 16),
        ("Lemma 2(c)", arb("0.146"), (one * 15 / 16) ** 2 / 6),
        ("Lemma 3, T < 8", most_v + one / 32, 8 - log_256 / 32),
        ("Lemma 3, V − v", log_256 / 32, most_surplus),
        ("Lemma 3, K < 4/3", log_2 - one / 2 + log_256 / 64, (one * 4 / 3).log()),
        ("Lemma 4, the largest budget", 256 * (most_v + most_surplus), arb(BUDGETS)),
        ("Lemma 4, the start of W", 64 * _r(one / 8), one / 11),
        ("Lemma 4, W > 0", arb(BUDGETS), arb(11 * 256)),
        ("Lemma 6, the tail's share of R", _r(one / 4), tail_r),
        ("Lemma 6, case 1", 2 * _r(one * 5 / 8) + tail_r, _r(one * 7 / 8)),
        ("Lemma 6, case 2, b(σ)/σ increases", sigma**2, one * 25 / 64),
        ("Lemma 6, case 2, b(1/4)", b, arb("0.11")),
        ("Lemma 6, case 3, R ≤ r(x₁)", tail_r, 2 * _r(one * 3 / 8)),
        ("Lemma 6, case 3, the leader", arb("3.3"), (1 + (one * 7 / 4).exp()) / 2),
        ("Lemma 6, case 3, d < 0", (one * 5 / 4) ** 2 / 2 + arb("0.11"), arb("0.9")),
        ("Lemma 6, case 3, d ≥ 0", 2 / (1 - one * 3 / 8), arb("3.3")),
        ("Lemma 6, case 3, d ≥ σ/4", arb("0.48"), one / 2 - sigma / 16),
        ("Lemma 6, case 3, d < σ/4", arb("0.48") * sigma, arb("0.146")),
        ("Lemma 6, the sum", arb("0.11") / sigma, arb("0.48")),
        ("the checker's normal density", 1 / (256 * (2 * arb.pi()).sqrt()), one / 640),
    ]
    return [Inequality(*step) for step in steps]


def _r(x: arb) -> arb:
    return 2 * x.atanh() - 2 * x
