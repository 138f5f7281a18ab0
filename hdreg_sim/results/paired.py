"""Paired comparisons. All estimators saw the same samples, so differences have small errors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hdreg_sim.kernels.compiler import Array
from hdreg_sim.results.rows import ComparisonRow

ALPHA = 0.05
ROUNDING = 1e-10  # a smaller share of the best value is no difference


class Values(NamedTuple):
    """A metric's value in each usable replicate."""

    replicates: Array
    values: Array
    has_error: bool = True  # whether their variance exists


def _paired(one: Values, other: Values) -> tuple[Array, Array]:
    if np.array_equal(one.replicates, other.replicates):
        return one.values, other.values
    _, mine, theirs = np.intersect1d(
        one.replicates, other.replicates, assume_unique=True, return_indices=True
    )
    return one.values[mine], other.values[theirs]


def _mean(values: Array) -> tuple[float, float]:
    """With its standard error. NaN, and no exception, for too few values."""
    count = np.float64(len(values))
    mean = values.sum() / count
    return mean, np.sqrt(((values - mean) ** 2).sum() / (count * (count - 1)))


def _is_tied(own: Values, best: Values, better: int, rivals: int) -> bool | None:
    """Unless a one-sided paired t test says that it is worse, at the level 5% / rivals.

    The truly best is then marked with a probability of at least 95%.
    """
    from scipy.special import stdtrit

    if own is not best and not (own.has_error and best.has_error):
        return None
    mine, top = _paired(own, best)
    gap, mcse = _mean(better * (top - mine))
    critical = stdtrit(len(mine) - 1, 1 - ALPHA / max(rivals, 1))
    return not (gap > critical * mcse and gap > ROUNDING * abs(top.mean()))


def compare(
    metric: str, better: int, found: dict[str, Values], baseline: str
) -> Iterator[ComparisonRow]:
    """Each estimator against the baseline, and against the best."""
    best = max(found, key=lambda label: better * found[label].values.mean(), default="")
    reference = found.get(baseline, Values(np.empty(0), np.empty(0)))
    for label, own in found.items():
        mine, base = _paired(own, reference)
        difference, difference_mcse = _mean(mine - base)
        ratio = mine.sum() / base.sum()
        ratio_mcse = _mean(mine - ratio * base)[1] * len(base) / abs(base.sum())
        if not (own.has_error and reference.has_error):
            difference_mcse = ratio_mcse = np.nan
        row = ComparisonRow(
            label, metric, baseline, difference, difference_mcse, ratio, ratio_mcse, len(mine)
        )
        if better:
            tied = _is_tied(own, found[best], better, len(found) - 1)
            row = row._replace(best=label == best, tied_with_best=tied)
        yield row
