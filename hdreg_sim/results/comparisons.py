"""Paired comparisons. All estimators saw the same samples, so differences have small errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hdreg_sim.metrics.draws import Array

COLUMNS = (
    "estimator", "metric", "baseline", "difference", "difference_mcse", "ratio", "ratio_mcse",
    "n_pairs", "best", "tied_with_best",
)  # fmt: skip
ALPHA = 0.05
Values = tuple[Array, Array]  # the usable replicates, and a value for each


def _paired(one: Values, other: Values) -> tuple[Array, Array]:
    if np.array_equal(one[0], other[0]):
        return one[1], other[1]
    _, mine, theirs = np.intersect1d(one[0], other[0], assume_unique=True, return_indices=True)
    return one[1][mine], other[1][theirs]


def _mean(values: Array) -> tuple[float, float]:
    count = len(values)
    mean = values.sum() / np.float64(count)
    return mean, np.sqrt(((values - mean) ** 2).sum() / np.float64(count * (count - 1)))


def compare(
    metric: str, better: int, values: dict[str, Values], baseline: str
) -> Iterator[list[Any]]:
    """Each estimator against the baseline, and against the best.

    One is tied with the best unless a one-sided paired t test says it is worse, at the level
    5% / (estimators - 1). The truly best is then marked with a probability of at least 95%.
    """
    from scipy.special import stdtrit

    best = max(values, key=lambda label: better * values[label][1].mean(), default="")
    for label, own in values.items():
        mine, base = _paired(own, values.get(baseline, (np.empty(0), np.empty(0))))
        ratio = mine.sum() / base.sum()
        ratio_mcse = _mean(mine - ratio * base)[1] * len(base) / abs(base.sum())
        row = [label, metric, baseline, *_mean(mine - base), ratio, ratio_mcse, len(mine)]
        if not better:
            yield [*row, None, None]
            continue
        mine, top = _paired(own, values[best])
        gap, mcse = _mean(better * (top - mine))
        critical = stdtrit(len(mine) - 1, 1 - ALPHA / max(len(values) - 1, 1))
        worse = gap > critical * mcse and gap > 1e-10 * abs(top.mean())
        yield [*row, label == best, not worse]
