"""Which rows stand for all the slopes, and which metrics lead: both by what the metrics declare."""

from collections.abc import Iterable, Sequence

from hdreg_sim.metrics.catalogue import METRICS, declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.metrics.metric import LOWER_IS_BETTER
from hdreg_sim.report.grouping import Row, distinct, grouped, with_values
from hdreg_sim.results.plan import Entry


def splits() -> dict[str, tuple[str, str]]:
    """The names of the squared bias and the variance, for each metric that is their sum."""
    return {name: metric.parts for name, metric in METRICS.items() if metric.parts}


def losses() -> list[str]:
    """The metrics that can lead a report and are best when least, in the catalogue's order."""
    return [
        name
        for name, metric in METRICS.items()
        if metric.headline and metric.better == LOWER_IS_BETTER
    ]


def groups_of(row: Row, plan: Sequence[Entry]) -> tuple[str, str]:
    return plan[row["scenario"] - 1].groups


def is_group(row: Row, plan: Sequence[Entry]) -> bool:
    """Whether its term is the active slopes or the inactive ones."""
    return row["term"] in groups_of(row, plan)


def overall_rows(rows: Iterable[Row], plan: Sequence[Entry], asked_for: bool = False) -> list[Row]:
    """Each metric's `all`; or, where it declares that `all` misleads, its two groups of slopes.

    Results that lack the groups keep their `all`. An empty `all` stands in each group that other
    estimators have, so that it leaves a gap beside them and makes no column of its own.
    """
    rows = [row for row in rows if asked_for or declared(row["metric"]).overall]
    by_truth = [row for row in rows if declared(row["metric"]).by_truth and is_group(row, plan)]
    terms_of = {own[0]["metric"]: distinct(own, "term") for own in grouped(by_truth, "metric")}
    found = []
    for own in grouped(rows, "scenario", "estimator", "metric"):
        pooled = [row for row in own if row["term"] == ALL]
        terms = terms_of.get(own[0]["metric"])
        if not terms:
            found += pooled
        elif apart := [row for row in own if is_group(row, plan)]:
            found += apart
        elif with_values(pooled):
            found += pooled
        else:
            found += [{**row, "term": term} for row in pooled for term in terms]
    return found
