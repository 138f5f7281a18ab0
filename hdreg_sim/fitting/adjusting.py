"""P-values adjusted for the number of slopes that are tested."""

from typing import Literal

import numpy as np

from hdreg_sim.array_type import Array

Adjustment = Literal["none", "bonferroni", "holm", "bh", "by"]


def adjusted(p_values: Array, how: Adjustment) -> Array:
    """Each row is a family. As in R's p.adjust, a NaN is no test."""
    tests = np.isfinite(p_values).sum(1, keepdims=True)
    if how == "none":
        return p_values
    if how == "bonferroni":
        return np.minimum(tests * p_values, 1)
    order = np.argsort(p_values, axis=1, kind="stable")  # NaN goes last
    rising = np.take_along_axis(p_values, order, axis=1)
    rank = np.arange(1, p_values.shape[1] + 1)
    if how == "holm":
        found = np.maximum.accumulate((tests - rank + 1) * rising, axis=1)
    else:
        found = np.fmin.accumulate((tests / rank * rising)[:, ::-1], axis=1)[:, ::-1]
        if how == "by":
            found = found * np.cumsum(1 / rank)[tests - 1]
    result = np.empty_like(p_values)
    np.put_along_axis(result, order, np.minimum(found, 1), axis=1)
    return result
