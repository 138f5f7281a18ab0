"""Metrics of whole paths, whose points are read a stretch at a time."""

from collections.abc import Sequence

import numpy as np

from hdreg_sim.fitting.fields import SELECTED
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.metrics.draws import Draws
from hdreg_sim.metrics.metric import Trail
from hdreg_sim.results.plan import Entry


def counts_of(draws: Draws) -> Array:
    """(3, points, replicates): the true positives, the false ones, and the true slopes."""
    parts = []
    for chunk in draws.chunks():
        active = draws.truly_active(chunk)
        hits = (chunk[SELECTED] * active).sum(1)
        misses = chunk[SELECTED].sum(1) - hits
        parts.append([hits, misses, np.broadcast_to(active.sum(1), hits.shape)])
    return np.concatenate(parts, axis=2)


def trail_of(stretches: Sequence[Array], entry: Entry) -> Trail:
    hits, misses, active = np.concatenate(stretches, axis=1)
    return Trail(hits, misses, active[0], entry.p, entry.at_power, entry.max_fpr)
