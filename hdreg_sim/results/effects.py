"""How much of a metric's variation over a sweep each factor, and each pair of them, explains.

It is an analysis of variance of the summary's values. What Monte Carlo noise is expected to add to
each sum of squares is taken off, and shown apart.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.results.factors import Factor, factors_of

Row = Mapping[str, Any]
ESTIMATOR = ("estimator",)
HIGHER, NOISE = "higher interactions", "monte carlo noise"


class EffectRow(NamedTuple):
    metric: str
    effect: str
    share: float
    scale: str


def _codes(rows: Sequence[Row], keys: Sequence[str]) -> Array:
    places: dict[tuple[Any, ...], int] = {}
    return np.array([places.setdefault(tuple(map(row.get, keys)), len(places)) for row in rows])


def _shared_noise(rows: Sequence[Row], variance: Array, pairs: Sequence[Row], log: bool) -> float:
    """The mean covariance of two estimators' errors in one scenario, whose samples they share."""
    of_cell = {(row["scenario"], row["estimator"]): value for row, value in zip(rows, variance)}
    found = []
    for pair in pairs:
        cells = [(pair["scenario"], pair[key]) for key in ("estimator", "baseline")]
        if cells[0] != cells[1] and all(cell in of_cell for cell in cells):
            error = pair["ratio_mcse"] / pair["ratio"] if log else pair["difference_mcse"]
            found.append((of_cell[cells[0]] + of_cell[cells[1]] - error**2) / 2)
    known = [covariance for covariance in found if np.isfinite(covariance)]
    return float(np.clip(np.mean(known), 0, variance.mean())) if known else 0.0


def _sums_of_squares(
    rows: Sequence[Row], values: Array, factors: Sequence[Factor]
) -> Iterator[tuple[tuple[Factor, ...], float, int]]:
    """Each effect, its sum of squares and its df. Each takes its means out of what is left, which
    is exact when no cell is missing."""
    left = values - values.mean()
    df: dict[tuple[Factor, ...], int] = {}
    for effect in (*combinations(factors, 1), *combinations(factors, 2)):
        codes = _codes(rows, [key for factor in effect for key in factor])
        means = (np.bincount(codes, left) / np.bincount(codes))[codes]
        left = left - means
        cells = int(codes.max()) + 1
        of_main_effects = sum(df.get((factor,), 0) for factor in effect)
        df[effect] = max(cells - 1 - of_main_effects, 0)
        yield effect, float(means @ means), df[effect]


def _of_metric(
    name: str, rows: Sequence[Row], pairs: Sequence[Row], swept: Sequence[str]
) -> Iterator[EffectRow]:
    values = np.array([row["value"] for row in rows])
    errors = np.nan_to_num([row["mcse"] for row in rows])
    log = declared(rows[0]["metric"]).loss and bool((values > 0).all())
    if log:
        values, errors = np.log(values), errors / values
    total = float(((values - values.mean()) ** 2).sum())
    if total <= 1e-20 * (values**2).sum():  # all are the same, up to rounding
        return
    shared = _shared_noise(rows, errors**2, pairs, log)
    scenarios = len({row["scenario"] for row in rows})
    # The noise in each df within scenarios, and in each df between them.
    within = float((errors**2).mean()) - shared
    between = within + shared * len(rows) / scenarios

    factors = [*factors_of(rows, swept), *factors_of(rows, ESTIMATOR)]
    squares, noise = {}, {}
    for effect, sum_of_squares, df in _sums_of_squares(rows, values, factors):
        label = ":".join("+".join(factor) for factor in effect)
        squares[label] = sum_of_squares
        noise[label] = df * (within if ESTIMATOR in effect else between)
    if len(factors) > 2 or total - sum(squares.values()) > 1e-9 * total:
        all_noise = (scenarios - 1) * between + (len(rows) - scenarios) * within
        squares[HIGHER] = max(total - sum(squares.values()), 0.0)
        noise[HIGHER] = max(all_noise - sum(noise.values()), 0.0)
    real = {label: max(squares[label] - noise[label], 0.0) / total for label in squares}
    order = sorted(real.keys() - {HIGHER}, key=lambda label: (-real[label], label))
    real[NOISE] = max(1 - sum(real.values()), 0.0)
    if np.isnan([row["mcse"] for row in rows]).all():  # it is unknown, and hides in the others
        real[NOISE] = np.nan
    for label in (*order, HIGHER, NOISE):
        if label in real:
            yield EffectRow(name, label, real[label], "log" if log else "linear")


def effects(
    summary: Iterable[Row], comparisons: Iterable[Row], swept: Sequence[str], asked: Sequence[str]
) -> list[EffectRow]:
    """`summary` has the overall terms. A metric that `all` would mislead on goes by its groups."""
    groups: dict[str, list[Row]] = {}
    for row in summary:
        metric, pooled = row["metric"], row["term"] == ALL
        wanted = not pooled if declared(metric).by_truth else pooled
        if wanted and metric in asked and np.isfinite(row["value"]):
            groups.setdefault(metric if pooled else f"{metric} ({row['term']})", []).append(row)
    pairs: dict[str, list[Row]] = {}
    for row in comparisons:
        pairs.setdefault(row["metric"], []).append(row)
    with np.errstate(all="ignore"):
        found = [
            _of_metric(name, rows, pairs.get(name, []), swept) for name, rows in groups.items()
        ]
        return [row for rows in found for row in rows]
