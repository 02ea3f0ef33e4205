"""The five certificates by brute force: from the examples, over whole grids, without JAX."""

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import rel_entr


def _inverse(q, budget, end):
    def excess(p):
        return rel_entr(q, p) + rel_entr(1 - q, 1 - p) - budget

    edge = abs(end - 1e-15)
    return end if abs(q - end) < 1e-15 or excess(edge) < 0 else brentq(excess, q, edge, xtol=1e-15)


def bounds(wrong, mask, rho, prior, delta=0.05, mu_points=20):
    voters = range(len(rho))
    pairs = [
        (rho[i] * rho[j], *wrong[[i, j]][:, mask[i] & mask[j]]) for i in voters for j in voters
    ]
    gibbs = sum(rho[i] * wrong[i, mask[i]].mean() for i in voters)
    tandem = sum(weight * (a & b).mean() for weight, a, b in pairs)
    n1, n2, kl = (
        mask.sum(axis=1).min(),
        min(len(a) for _, a, _ in pairs),
        rel_entr(rho, prior).sum(),
    )

    def interval(q, kl, n, events):
        return [_inverse(q, (kl + np.log(2 * events * np.sqrt(n) / delta)) / n, e) for e in (0, 1)]

    (g_low, g_high), (t_low, t_high) = interval(gibbs, kl, n1, 2), interval(tandem, 2 * kl, n2, 2)

    def least(g, *ends):
        def ratio(mu):
            return (t_high - 2 * mu * g + mu**2) / (0.5 - mu) ** 2

        return min(ratio(0), minimize_scalar(ratio, bounds=ends, options={"xatol": 1e-10}).fun)

    denominator = t_low - g_high + 0.25
    values = {
        "fo": 2 * interval(gibbs, kl, n1, 1)[1],
        "tnd": 4 * interval(tandem, 2 * kl, n2, 1)[1],
        "ctd": (t_high - g_low**2) / denominator if g_high < 0.5 and denominator > 0 else 1,
        "cctnd": min(least(g_low, 0, 0.5), least(g_high, -100, 0)),
        "ccpbb": _bennett(pairs, kl, n2, delta, mu_points),
    }
    return {name: min(value, 1) for name, value in values.items()}


def _bennett(pairs, kl, n, delta, mu_points):
    def grid(first, last):
        return first * 1.05 ** np.arange(max(1, np.ceil(np.log(last / first) / np.log(1.05))))

    def fee(points):
        return 2 * kl + np.log(2 * mu_points * len(points) / delta)

    level = np.log(2 / delta)
    tau = grid(1 / (1 + np.sqrt(1 + (n - 1) / level)), 0.5)
    u = grid(
        brentq(lambda u: (u - 1) * np.exp(u) + 1 - 4 * level / n, 0, 50),
        brentq(lambda u: (np.exp(u) - 1 - u) / u - (n - 1) / (2 * level), 1e-6, 50),
    )
    values = []
    for mu in np.arange(mu_points) / mu_points - 0.5:
        losses = [(weight, (a - mu) * (b - mu)) for weight, a, b in pairs]
        mean = sum(weight * loss.mean() for weight, loss in losses)
        variance = sum(weight * loss.var(ddof=1) for weight, loss in losses)
        span = np.ptp([(1 - mu) ** 2, -mu * (1 - mu), mu**2])
        upper = variance / (1 - tau) + span**2 * fee(tau) / (2 * (n - 1) * tau * (1 - tau))
        upper = min(span**2 / 4, upper.min())
        margin = (np.exp(u) - 1 - u) * upper / (u * span) + span * fee(u) / (u * n)
        values.append((mean + margin.min()) / (0.5 - mu) ** 2)
    return min(values)
