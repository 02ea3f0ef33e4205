"""CCPBB and its minimisation in NumPy and scipy, with a gradient worked out by hand."""

import numpy as np
from scipy import optimize, special


class Grid:
    """min over a geometric grid of a(x)·variance + b(x)·complexity, by its breakpoints."""

    def __init__(self, first, last, a, b):
        self.size = max(int(np.ceil(np.log(last / first) / np.log(1.05))), 1)
        points = first * 1.05 ** np.arange(self.size)
        self.a, self.b = a(points), b(points)
        self.breakpoints = -np.diff(self.a) / np.diff(self.b)

    def prices(self, variance, complexity):
        best = self.breakpoints.searchsorted(complexity / (variance + 1e-300))
        return self.a[best], self.b[best]


def objective(stats, delta=0.05, mu_points=20):
    """The log of the bound and its gradient, as a function of the weights' square roots."""
    overlap, voters = stats.overlap, stats.voters
    t, s, r = stats.both_wrong / overlap, stats.one_wrong / overlap, stats.both_right / overlap
    w = overlap / (overlap - 1)
    forms = np.concatenate([t, s, w * t * s, w * t * r, w * s * r])
    n, level = overlap.min(), np.log(2 / delta)
    taus = Grid(
        1 / (1 + np.sqrt(1 + (n - 1) / level)),
        0.5,
        lambda tau: 1 / (1 - tau),
        lambda tau: 1 / (2 * (n - 1) * tau * (1 - tau)),
    )
    us = Grid(
        1 + special.lambertw((4 * level / n - 1) / np.e).real,
        optimize.brentq(lambda u: np.expm1(u) / u - 1 - (n - 1) / (2 * level), 1e-6, 64),
        lambda u: np.expm1(u) / u - 1,
        lambda u: 1 / (u * n),
    )
    tau_fee, u_fee = level + np.log(mu_points * taus.size), level + np.log(mu_points * us.size)
    mu = np.arange(mu_points) / mu_points - 0.5
    span = np.maximum(1 - mu, 1 - 2 * mu)
    square, scale, offset, cap = span**2, (0.5 - mu) ** -2, mu**2, span**2 / 4
    to_mean = np.stack([1 - 2 * mu, -mu], axis=1)
    to_variance = np.stack([(1 - mu) ** 2, (1 - 2 * mu) ** 2, mu**2], axis=1)

    def value_and_gradient(roots):
        norm = roots @ roots
        rho = roots**2 / norm
        logs = np.log(rho * voters + 1e-300)
        kl, products = rho @ logs, (forms @ rho).reshape(5, voters)
        means = products @ rho
        observed, complexity = to_variance @ means[2:], square * (2 * kl + tau_fee)
        a, b = taus.prices(observed, complexity)
        variance = np.minimum(a * observed + b * complexity, cap)
        complexity = square * (2 * kl + u_fee)
        c, d = us.prices(variance, complexity)
        totals = to_mean @ means[:2] + offset + (c * variance + d * complexity) / span
        j = (totals * scale).argmin()
        by_variance = c[j] / span[j] * (variance[j] < cap[j])
        by_kl = 2 * square[j] * (by_variance * b[j] + d[j] / span[j])
        by_means = np.concatenate([to_mean[j], by_variance * a[j] * to_variance[j]])
        slope = 2 * by_means @ products + by_kl * logs
        return np.log(totals[j] * scale[j]), 2 / (norm * totals[j]) * roots * (slope - rho @ slope)

    return value_and_gradient


def minimum(stats):
    start = np.full(stats.voters, stats.voters**-0.5)
    # scipy tests the largest entry of the gradient, and wvjax its norm.
    options = {"gtol": 1e-5 / np.sqrt(stats.voters), "ftol": 1e-10}
    found = optimize.minimize(objective(stats), start, jac=True, method="L-BFGS-B", options=options)
    return np.exp(found.fun)
