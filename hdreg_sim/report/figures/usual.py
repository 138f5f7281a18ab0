"""The figures that a study gets unasked, as the settings that would ask for them."""

from collections.abc import Iterator

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.grouping import distinct, grouped, with_values
from hdreg_sim.report.overall import losses, overall_rows, splits
from hdreg_sim.results.factors import factors_of
from hdreg_sim.study.presentation import MAIN, Plot

LARGE_FROM = 3  # factors
MOST_SWEEPS = 3  # figures of lines; the tables have the other metrics
MOST_WITH_BARS = 12  # scenarios
Named = tuple[str, Plot]


def is_large(findings: Findings) -> bool:
    return len(factors_of(findings.scenario_rows(), findings.swept)) >= LARGE_FROM


def overview(findings: Findings) -> Iterator[Named]:
    ranked = distinct([row for row in findings.rows if row.get("mark")], "metric")
    if ranked:
        metric = findings.headline if findings.headline in ranked else ranked[0]
        yield "winners", Plot(kind="winners", y=(metric,))
    yield "nested_loop", Plot(kind="nested_loop")


def _swept_metrics(findings: Findings) -> list[str]:
    """The headline first. Parts have the bars, and a metric by column has its own figure."""
    layout = findings.shown.table[MAIN]
    rows = findings.select(layout, layout.metrics, layout.terms)
    present = distinct(with_values(rows), "metric")
    parts = {name for names in splits().values() for name in names}
    others = [name for name in present if name not in (findings.headline, *parts)]
    if not layout.metrics and not layout.terms:
        others = [name for name in others if not declared(name).by_column]
    first = [findings.headline] if findings.headline in present else []
    whole = [own for own in findings.shown.figures.values() if not (own.where or own.estimators)]
    drawn = {name for plot in whole for name in plot.names("y")}
    return [name for name in [*first, *others][:MOST_SWEEPS] if name not in drawn]


def _paths(findings: Findings) -> Iterator[Named]:
    rows = with_values(overall_rows(findings.path_rows, findings.plan))
    present = [name for name in distinct(rows, "metric") if name != "df"]
    metric = next((own for own in (findings.headline, *losses(), *present) if own in present), None)
    if metric is None:
        return
    if len(distinct(rows, "estimator")) > 1:
        yield "paths", Plot(x="df", y=(metric,), estimators=tuple(distinct(rows, "estimator")))
    parts = [name for name in declared(metric).parts or () if name in present]
    yield "trade_off", Plot(x="at", y=(metric, *parts), lines=("metric",))


def _bars(findings: Findings) -> Iterator[Named]:
    """A sweep has lines instead, and gets bars too only for the split into parts."""
    present = distinct(with_values(findings.overall), "metric")
    whole = [name for name, parts in splits().items() if {name, *parts} <= set(present)]
    terms = findings.shown.table[MAIN].terms
    if whole and len(findings.plan) <= MOST_WITH_BARS:
        metric = findings.headline if findings.headline in whole else whole[0]
        yield "bias_variance", Plot(kind="bars", y=(metric,))
    elif present and len(findings.plan) == 1 and len(findings.offer.estimators) > 1:
        metric = findings.headline if findings.headline in present else present[0]
        yield (
            "metric",
            Plot(kind="bars", y=(metric,), term=terms if declared(metric).by_truth else None),
        )


def of_metrics(findings: Findings) -> Iterator[Named]:
    if len(findings.plan) > 1:
        terms = findings.shown.table[MAIN].terms
        for number, metric in enumerate(_swept_metrics(findings), 1):
            yield f"sweep_{number}", Plot(y=(metric,), term=terms)
    yield from _paths(findings)
    yield from _bars(findings)


def of_intervals(findings: Findings) -> Iterator[Named]:
    """In the last scenario that has any."""
    measured = [row for row in with_values(findings.rows) if declared(row["metric"]).uses_interval]
    for row, *_ in grouped(measured, "scenario")[-1:]:
        yield "zip", Plot(kind="zip", where={key: (row[key],) for key in findings.swept})


def every(findings: Findings) -> dict[str, Plot]:
    opening = overview(findings) if findings.swept else ()
    return dict([*opening, *of_metrics(findings), *of_intervals(findings)])


def completed(findings: Findings, name: str, plot: Plot) -> Plot:
    """A figure that has a usual one's name, and does not say what to draw, restyles that one."""
    start = None if plot.x or plot.y else every(findings).get(name)
    if start is None or start.kind != plot.kind:
        return plot
    return Plot.model_validate(start.compact() | plot.compact())
