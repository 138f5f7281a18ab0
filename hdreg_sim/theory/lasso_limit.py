"""The lasso on independent columns, as n and p grow together (Bayati and Montanari, 2012).

With m rows, each slope behaves as soft(beta + tau N, a tau), where tau^2 = (sigma^2 + mse) / m and
lam = 2 a tau (m - size).
"""

from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.theory.population import Limit, Population, is_steady

MOST_SIZES = 200  # more different slopes are put in so many classes of equal count
THRESHOLDS = (1e-9, 1e9)  # between which a is looked for
BISECTIONS = 45  # narrow it to 12 digits
MOST_STEPS = 100


class Sizes(NamedTuple):
    """Values of |beta|, the first of them 0, and how many columns have each."""

    values: Array
    counts: Array


def _sizes(slopes: Array) -> Sizes:
    draws, p = slopes.shape
    active = np.sort(np.abs(slopes[slopes != 0]))
    values, counts = np.unique(active, return_counts=True)
    if len(values) > MOST_SIZES:
        classes = np.array_split(active, MOST_SIZES)
        values = np.sqrt([(own**2).mean() for own in classes])
        counts = np.array([len(own) for own in classes])
    return Sizes(np.append(0.0, values), np.append(p - len(active) / draws, counts / draws))


def soft_threshold(mu: Array, a: Array) -> tuple[Array, Array]:
    """For soft(mu + N, a) with mu >= 0: its mean squared error, and its chance of being 0."""
    from scipy.special import ndtr

    def density(x: Array) -> Array:
        return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)

    zero = ndtr(a - mu) - ndtr(-a - mu)
    not_zero = ndtr(mu - a) + ndtr(-a - mu)
    ends = (a + mu) * density(a - mu) + (a - mu) * density(a + mu)
    return (1 + a**2) * not_zero + mu**2 * zero - ends, zero


def _noise_level(sizes: Sizes, sigma2: float, rows: int, a: Array) -> Array:
    """tau at each threshold (points, 1), or NaN if the threshold is too low to have one.

    The mse is concave in tau^2, so Newton's method falls to it from above.
    """
    values, counts = sizes
    room = rows - counts.sum() * soft_threshold(np.zeros(1), a)[0]
    tau2 = (sigma2 + counts @ values**2) / np.where(room > 0, room, np.nan)
    least = 1e-20 * tau2  # without noise it may fall to 0
    for _ in range(MOST_STEPS):
        mu = values / np.sqrt(tau2)
        error, zero = soft_threshold(mu, a)
        excess = tau2 * (rows - error @ counts[:, None]) - sigma2
        step = excess / (rows - (error - mu**2 * zero) @ counts[:, None])
        tau2, before = np.maximum(tau2 - step, least), tau2
        if not (before - tau2 > 1e-13 * tau2).any():
            break
    return np.sqrt(tau2)


def lasso_limit(population: Population, rows: int, lam: Array) -> Limit | None:
    axes = population.axes() if population.design.independent else None
    if axes is None or np.ptp(axes.scale) or np.ptp(axes.eigenvalues):
        return None
    if not is_steady(population.sigma2):  # all draws are pooled into one state
        return None
    unit = axes.scale[0] * np.sqrt(axes.eigenvalues[0])  # the columns' sd
    wanted = np.where(lam > 0, lam, np.nan)[:, None] / np.sqrt(axes.eigenvalues[0])
    sizes, sigma2 = _sizes(population.slopes * unit), float(population.sigma2.mean())

    def state(a: Array) -> tuple[Array, Array, Array]:
        """The lam that a threshold stands for, the mse, and how many of each size are selected."""
        tau = _noise_level(sizes, sigma2, rows, a)
        error, zero = soft_threshold(sizes.values / tau, a)
        selected = (1 - zero) * sizes.counts
        penalty = 2 * a * tau * (rows - selected.sum(1, keepdims=True))
        return penalty, tau[:, 0] ** 2 * (error @ sizes.counts), selected

    low, high = (np.full(wanted.shape, end) for end in THRESHOLDS)
    for _ in range(BISECTIONS):
        middle = np.sqrt(low * high)
        too_high = state(middle)[0] > wanted
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    _, risk, selected = state(np.where(wanted > 0, high, np.nan))

    size, false, true = selected.sum(1), selected[:, 0], selected[:, 1:].sum(1)
    values = {"mse": risk / unit**2, "df": size, "size": size}
    values |= {"true_positives": true, "false_positives": false}
    values["true_positive_rate"] = true / sizes.counts[1:].sum()
    # A ratio of counts is that of their means only if they are not near 0.
    values["fdr"] = false / np.where(size >= 1, size, np.nan)
    values["precision"] = 1 - values["fdr"]
    return Limit(risk[:, None], values)
