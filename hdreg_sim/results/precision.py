"""How many replicates a scenario needs to meet its `target_mcse`."""

import math
from dataclasses import replace

from hdreg_sim.errors import InputError, unknown
from hdreg_sim.metrics.catalogue import METRICS, declared, with_brought
from hdreg_sim.results.plan import Entry
from hdreg_sim.results.summary import summarise
from hdreg_sim.store.shelf import Shelf
from hdreg_sim.study.scenario import Target

MARGIN = 1.05  # aim a little beyond the count that would just do
LEAST_GROWTH, MOST_GROWTH = 1.1, 4.0


def check_target(target: Target, entry: Entry) -> None:
    asked = with_brought(entry.known_metrics())
    if target.metric not in asked:
        if target.metric in METRICS:
            raise InputError(f"target_mcse.metric: add '{target.metric}' to the study's metrics")
        raise InputError(f"target_mcse.metric: {unknown('metric', target.metric, asked)}")
    terms = [*entry.overall_terms, *entry.terms, *entry.tests]
    if target.term not in terms:
        raise InputError(f"target_mcse.term: {unknown('term', target.term, terms)}")


def shortfall(target: Target, entry: Entry, shelf: Shelf) -> float:
    """The largest ratio of a Monte Carlo error to its target, among the estimators."""
    tables = summarise(replace(entry, metrics=[target.metric]), shelf)
    rows = [
        row
        for row in tables["summary"] + tables["paths"]
        if row.term == target.term and row.metric == target.metric
    ]
    if not rows:
        raise InputError(
            f"target_mcse: '{target.metric}' has no term '{target.term}'; set target_mcse.term"
        )
    # A rate of 0 or 1 so far is not certain: one more replicate could move it by 1 / R.
    least = 1 / entry.replicates if declared(target.metric).rate else 0.0
    ratios = []
    for row in rows:
        if not math.isnan(row.mcse):
            scale = max(abs(row.value), least) if target.relative else 1.0
            ratios.append(max(row.mcse, least) / (target.value * (scale or 1.0)))
    if not ratios:
        raise InputError(
            f"target_mcse: no estimator has an error for '{target.metric}' here; choose another "
            "metric"
        )
    return max(ratios)


def next_count(count: int, ratio: float, most: int) -> int:
    """Errors fall as 1 / sqrt(replicates). A small sample's error is noisy, so grow by steps."""
    growth = MARGIN * min(ratio, math.sqrt(MOST_GROWTH)) ** 2
    return min(most, math.ceil(count * min(max(growth, LEAST_GROWTH), MOST_GROWTH)))
