"""A bar for each estimator: the headline metric, as variance plus squared bias where known."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.patches import Patch

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.drawing import GREY, MOST_PANELS, Palette, Picture, legend, name_rows, panels
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric, with_values
from hdreg_sim.report.metric_panels import Z_95, caption, column, main_metric, panel_title
from hdreg_sim.report.overall import splits
from hdreg_sim.report.study_tables import StudyTables

THICKNESS = 0.7  # of the distance between bars
HATCHED: dict[str, Any] = {"alpha": 0.35, "hatch": "///", "linewidth": 0}
MOST_ACROSS = 4  # panels
WHISKERS = "Whiskers are 95% Monte Carlo intervals."


def _metric_with_parts(tables: StudyTables) -> str | None:
    present = set(distinct(with_values(tables.overall), "metric"))
    whole = [name for name, parts in splits().items() if {name, *parts} <= present]
    return tables.headline if tables.headline in whole else next(iter(whole), None)


def _whiskered_panels(
    tables: StudyTables, groups: Sequence[Sequence[Row]], labels: list[str], keys: Sequence[str]
) -> tuple[Any, list[Any]]:
    """A panel for each group of rows, with all but the bars."""
    across = None
    if len(tables.swept) > 1:
        values = len(distinct(tables.overall, tables.swept[-1]))
        across = values if values <= MOST_ACROSS else None
    height = 0.5 + 0.26 * len(labels)  # inches for the title, and for each bar
    metric = declared(groups[0][0]["metric"])
    count = min(len(groups), MOST_PANELS)
    figure, all_axes = panels(count, height, across, sharex=metric.rate, sharey=True)
    for axes, rows in zip(all_axes, groups):
        axes.errorbar(
            column(rows),
            [labels.index(row["estimator"]) for row in rows],
            xerr=Z_95 * column(rows, "mcse"),
            color="black",
            linewidth=1,
            capsize=2,
            linestyle="",
        )
        name_rows(axes, labels)
        axes.set_title(panel_title(rows[0], keys, tables.plan))
    figure.supxlabel(metric.name)
    return figure, all_axes


def _split_bars(tables: StudyTables, palette: Palette, metric: str) -> Picture:
    values = {(r["scenario"], r["estimator"], r["metric"]): r["value"] for r in tables.overall}
    groups = grouped(of_metric(tables.overall, metric), "scenario")
    labels = distinct(tables.overall, "estimator")
    figure, all_axes = _whiskered_panels(tables, groups, labels, tables.swept)
    for axes, rows in zip(all_axes, groups):
        for row in rows:
            label = row["estimator"]
            keys = [(row["scenario"], label, part) for part in splits()[metric]]
            if not all(key in values for key in keys):
                continue
            squared_bias, variance = (values[key] for key in keys)
            place, colour = labels.index(label), palette.colour(label)
            axes.barh(place, variance, THICKNESS, color=colour)
            # An unbiased estimate of a square can be negative.
            axes.barh(place, max(squared_bias, 0), THICKNESS, variance, color=colour, **HATCHED)
    legend(figure, {"variance": Patch(color=GREY), "squared bias": Patch(color=GREY, **HATCHED)})
    words = f"Each estimator's {metric} as variance plus squared bias. {WHISKERS}"
    return Picture("bias_variance", caption(words, groups, tables.plan), figure)


def _plain_bars(tables: StudyTables, palette: Palette, metric: str) -> Picture:
    found = of_metric(tables.overall, metric)
    keys = tables.swept
    if declared(metric).by_truth and "terms" in tables.layout:
        found = with_values(of_metric(tables.chosen, metric)) or found
        keys = [*keys, "term"]
    groups = grouped(with_values(found), "term")
    labels = distinct(with_values(found), "estimator")
    figure, all_axes = _whiskered_panels(tables, groups, labels, keys)
    for axes, rows in zip(all_axes, groups):
        places = [labels.index(row["estimator"]) for row in rows]
        colours = [palette.colour(row["estimator"]) for row in rows]
        axes.barh(places, column(rows), THICKNESS, color=colours)
    words = f"Each estimator's {metric}. {WHISKERS}"
    return Picture("metric", caption(words, groups, tables.plan), figure)


def bars(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    """A sweep has lines instead, and gets bars too only for the split into parts."""
    if len(tables.plan) > MOST_PANELS:
        return
    if metric := _metric_with_parts(tables):
        yield _split_bars(tables, palette, metric)
    elif len(tables.plan) == 1 and (metric := main_metric(tables, tables.overall)):
        yield _plain_bars(tables, palette, metric)
