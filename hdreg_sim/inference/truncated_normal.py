"""Inference on the mean of a unit normal that is seen only inside an interval.

The observation is at 0, and the interval is (low, high). A mean can lie hundreds of standard
deviations away, so probabilities stay on the log scale.
"""

import numpy as np

from hdreg_sim.array_type import Array

FURTHEST = 1e6  # a mean further off than this counts as infinite
BISECTIONS = 60


def _log_mass(start: Array, end: Array) -> Array:
    """log P(start < N < end), from the tail that the interval is nearer to."""
    from scipy.special import log_ndtr

    flip = start > 0
    start, end = np.where(flip, -end, start), np.where(flip, -start, end)
    top = log_ndtr(end)
    return top + np.log(-np.expm1(np.minimum(log_ndtr(start) - top, 0)))


def log_odds_below(mean: Array, low: Array, high: Array) -> Array:
    """Of a draw falling below the observation. It falls as the mean rises."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return _log_mass(low - mean, -mean) - _log_mass(-mean, high - mean)


def mean_at(share_below: float, low: Array, high: Array) -> Array:
    """The mean under which this share of the draws falls below the observation."""
    wanted = np.log(share_below / (1 - share_below))
    reach = np.arcsinh(FURTHEST)  # on this scale, bisection gains relative precision
    left, right = np.full(low.shape, -reach), np.full(low.shape, reach)
    for _ in range(BISECTIONS):
        middle = (left + right) / 2
        too_low = log_odds_below(np.sinh(middle), low, high) > wanted
        left, right = np.where(too_low, middle, left), np.where(too_low, right, middle)
    return np.where(left == -reach, -np.inf, np.where(right == reach, np.inf, np.sinh(left)))
