"""Metrics of whole paths, whose points are read a stretch at a time."""

from collections.abc import Sequence

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import SELECTED
from hdreg_sim.metrics.draws import Draws
from hdreg_sim.metrics.metric import Trail
from hdreg_sim.results.plan import Entry


def counts_of(draws: Draws) -> Array:
    """(3, points, replicates): the true positives, the false ones, and the true slopes."""
    parts = []
    for chunk in draws.chunks():
        active = draws.truly_active(chunk)
        true_positives = (chunk[SELECTED] * active).sum(1)
        false_positives = chunk[SELECTED].sum(1) - true_positives
        true_slopes = np.broadcast_to(active.sum(1), true_positives.shape)
        parts.append([true_positives, false_positives, true_slopes])
    return np.concatenate(parts, axis=2)


def trail_of(stretches: Sequence[Array], entry: Entry) -> Trail:
    true_positives, false_positives, active = np.concatenate(stretches, axis=1)
    return Trail(true_positives, false_positives, active[0], entry.p, entry.at_power, entry.max_fpr)
