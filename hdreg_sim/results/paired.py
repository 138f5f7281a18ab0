"""Paired comparisons. All estimators saw the same samples, so differences have small errors."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.draws import quantiles_of
from hdreg_sim.results.rows import ComparisonRow

ALPHA = 0.05
HUGE = 1e300
ROUNDING = 1e-10  # a smaller share of the best value is no difference


class Values(NamedTuple):
    """A metric's value in each usable replicate."""

    replicates: Array
    values: Array
    has_mean: bool = True  # whether their expectation exists
    has_error: bool = True  # whether their variance does


def _paired(one: Values, other: Values) -> tuple[Array, Array]:
    if np.array_equal(one.replicates, other.replicates):
        return one.values, other.values
    _, mine, theirs = np.intersect1d(
        one.replicates, other.replicates, assume_unique=True, return_indices=True
    )
    return one.values[mine], other.values[theirs]


def mean_of(values: Array) -> tuple[float, float]:
    """With its standard error. NaN, and no exception, for too few values."""
    count = np.float64(len(values))
    mean = values.sum() / count
    return mean, np.sqrt(((values - mean) ** 2).sum() / (count * (count - 1)))


def _is_tied(one: Values, best: Values, better: int, comparisons: int) -> bool | None:
    """Unless a one-sided paired t test says that it is worse, at the level 5% / comparisons.

    The truly best is then marked with a probability of at least 95%.
    """
    from scipy.special import stdtrit

    if one is not best and not (one.has_error and best.has_error):
        return None
    mine, top = _paired(one, best)
    gap, mcse = mean_of(better * (top - mine))
    critical = stdtrit(len(mine) - 1, 1 - ALPHA / max(comparisons, 1))
    return not (gap > critical * mcse and gap > ROUNDING * abs(top.mean()))


def _median_ratio(mine: Array, base: Array) -> tuple[float, float]:
    """Equal values have the ratio 1, even at 0."""
    if not len(mine):
        return np.nan, np.nan
    # Interpolating between infinities would give NaN.
    ratios = np.clip(np.where(mine == base, 1.0, mine / base), -HUGE, HUGE)
    found = (part.item() for part in quantiles_of(ratios, [0.5]))
    median, mcse = (value if abs(value) < np.sqrt(HUGE) else np.nan for value in found)
    return median, mcse if np.isfinite(median) else np.nan


def _against(label: str, metric: str, one: Values, baseline: str, other: Values) -> ComparisonRow:
    mine, base = _paired(one, other)
    difference, difference_mcse = mean_of(mine - base)
    ratio = mine.sum() / base.sum()
    ratio_mcse = mean_of(mine - ratio * base)[1] * len(base) / abs(base.sum())
    if not (one.has_mean and other.has_mean):
        difference = ratio = np.nan
    if not (one.has_error and other.has_error):
        difference_mcse = ratio_mcse = np.nan
    median, median_mcse = _median_ratio(mine, base)
    return ComparisonRow(
        label, metric, baseline, difference, difference_mcse, ratio, ratio_mcse, len(mine),
        median_ratio=median, median_ratio_mcse=median_mcse,
    )  # fmt: skip


def compare(
    metric: str, better: int, found: dict[str, Values], baseline: str, benchmarks: Collection[str]
) -> Iterator[ComparisonRow]:
    """Each estimator against the baseline, and each but the benchmarks against the best."""
    rivals = [label for label, one in found.items() if one.has_mean and label not in benchmarks]
    best = max(rivals, key=lambda label: better * found[label].values.mean(), default="")
    reference = found.get(baseline, Values(np.empty(0), np.empty(0)))
    for label, one in found.items():
        row = _against(label, metric, one, baseline, reference)
        if better and label in rivals:
            tied = _is_tied(one, found[best], better, comparisons=len(rivals) - 1)
            row = row._replace(best=label == best, tied_with_best=tied)
        yield row
