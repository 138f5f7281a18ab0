"""How many replicates a scenario needs to meet its `target_mcse`."""

import math
from dataclasses import replace

from hdreg_sim.engine.store import Shelf
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.results.plan import Entry
from hdreg_sim.results.summary import Summary
from hdreg_sim.study.scenario import Scenario

RATES = ("coverage", "power", "exact_recovery", "selection_rate", "edge_rate", "fdr")


def check_target(scenario: Scenario, entry: Entry) -> None:
    if target := scenario.settings.target_mcse:
        asked = [m if isinstance(m, str) else m.name for m in scenario.metrics]
        asked += ["bias2"] * ("bias" in asked)
        if target.metric not in asked:
            if target.metric in METRICS:
                raise InputError(
                    f"target_mcse.metric: add '{target.metric}' to the study's metrics"
                )
            raise InputError(f"target_mcse.metric: {unknown('metric', target.metric, asked)}")
        if target.term not in (terms := ["all", *entry.terms, *scenario.settings.tests]):
            raise InputError(f"target_mcse.term: {unknown('term', target.term, terms)}")


def shortfall(scenario: Scenario, entry: Entry, shelf: Shelf) -> float:
    """The largest ratio of a Monte Carlo error to its target, among the estimators."""
    target = scenario.settings.target_mcse
    assert target
    name = "bias" if target.metric == "bias2" else target.metric
    chosen = tuple(m for m in scenario.metrics if getattr(m, "name", m) in (name, target.metric))
    rows = Summary(entry, shelf, replace(scenario, metrics=chosen)).compute()
    measured = [row[-8:-4] for row in rows["summary"] + rows["paths"]]
    found = [
        (value, mcse)
        for term, metric, value, mcse in measured
        if (term, metric) == (target.term, target.metric)
    ]
    if not found:
        raise InputError(
            f"target_mcse: '{target.metric}' has no term '{target.term}'; set target_mcse.term"
        )
    known = [(value, mcse) for value, mcse in found if mcse is not None and mcse >= 0]
    if not known:
        raise InputError(
            f"target_mcse: no estimator has an error for '{target.metric}' here; choose another "
            "metric"
        )
    # A rate of 0 or 1 so far is not certain: one more replicate could move it by 1 / R.
    least = 1 / entry.replicates if target.metric in RATES else 0.0
    return max(
        max(mcse, least) / (target.value * ((abs(value) or least or 1.0) if target.relative else 1))
        for value, mcse in known
    )


def next_count(count: int, ratio: float, most: int) -> int:
    """Errors fall as 1 / sqrt(replicates). A small sample's error is noisy, so grow by steps."""
    return min(most, math.ceil(count * min(max(1.05 * min(ratio, 2.0) ** 2, 1.1), 4.0)))
