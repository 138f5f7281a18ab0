"""Plug-ins that the bundled studies use."""

import numpy as np

from hdreg_sim.array_type import Array


def alternate_rows(X: Array, y: Array) -> Array:
    """Least squares on every other row: linear in y and unbiased, but wasteful."""
    return np.linalg.lstsq(np.insert(X[::2], 0, 1.0, axis=1), y[::2])[0]
