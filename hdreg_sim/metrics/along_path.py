"""How well a whole path orders the columns. Each gives one number for each replicate's path."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.metric import HIGHER_IS_BETTER, LOWER_IS_BETTER, Trail, path_metric


@path_metric(better=HIGHER_IS_BETTER, rate=True)
def path_recovery(trail: Trail) -> Array:
    """How often some point of the path selects exactly the true set."""
    is_exact = (trail.true_positives == trail.active) & (trail.false_positives == 0)
    return is_exact.any(0).astype(float)


@path_metric(
    better=LOWER_IS_BETTER, rate=True, settings=("at_power",), among="whose path gets that far"
)
def fdp_at_power(trail: Trail) -> Array:
    """The share of false selections where the path first has `at_power` of the true slopes."""
    reached = trail.true_positives / trail.active >= trail.at_power
    false_share = trail.false_positives / (trail.true_positives + trail.false_positives)
    at_first = np.take_along_axis(false_share, reached.argmax(0)[None], axis=0)[0]
    return np.where(reached.any(0), at_first, np.nan)


@path_metric(
    better=HIGHER_IS_BETTER,
    rate=True,
    settings=("max_fpr",),
    among="that have both zero and non-zero slopes",
)
def partial_auc(trail: Trail) -> Array:
    """The path's mean true positive rate, over false positive rates from 0 to `max_fpr`."""

    def rising(rates: Array) -> Array:
        """From 0 to 1, and never falling, although columns may leave."""
        return np.maximum.accumulate(np.pad(rates, [(1, 1), (0, 0)], constant_values=(0, 1)))

    x = rising(trail.false_positives / (trail.p - trail.active))
    y = rising(trail.true_positives / trail.active)
    run, rise = np.diff(x, axis=0), np.diff(y, axis=0)
    inside = np.diff(np.minimum(x, trail.max_fpr), axis=0)  # of each straight piece
    height = y[:-1] + rise * inside / np.where(run > 0, run, 1.0) / 2
    # A running sum, since numpy would add up a single replicate in another order.
    return np.cumsum(inside * height, axis=0)[-1] / trail.max_fpr
