"""Sure independence screening: the columns most correlated with y."""

from collections.abc import Sequence

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.training import Training


def screened(training: Training, count: int | None, among: Sequence[int] | None = None) -> Array:
    """(items, count): each item's strongest columns, in their own order. The first wins a tie."""
    columns = np.arange(training.p) if among is None else np.array(among)
    if count is None or count >= len(columns):
        return np.tile(columns, (len(training), 1))
    length = training.length[:, columns]
    strength = np.abs(training.xy[:, columns]) / np.where(length > 0, length, np.inf)
    strongest = np.argsort(-strength, axis=1, kind="stable")[:, :count]
    return columns[np.sort(strongest, axis=1)]
