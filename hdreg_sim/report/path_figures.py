"""A metric along the paths that a study kept."""

from collections.abc import Iterator, Sequence

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.recorded import df
from hdreg_sim.report.drawing import (
    DASHES,
    MOST_PANELS,
    Palette,
    Picture,
    complexity_axis,
    legend,
    legend_line,
    panels,
)
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric
from hdreg_sim.report.metric_panels import (
    BANDS,
    caption,
    column,
    line_with_band,
    main_metric,
    panel_title,
)
from hdreg_sim.report.study_tables import StudyTables

MARKER_GAP = 0.15  # as a share of the panel's diagonal


def _by_path(tables: StudyTables, metric: str) -> dict[tuple[int, str], list[Row]]:
    """A metric's rows, by scenario and estimator."""
    groups = grouped(of_metric(tables.path_rows, metric), "scenario", "estimator")
    return {_path_of(rows): rows for rows in groups}


def _path_of(rows: Sequence[Row]) -> tuple[int, str]:
    return rows[0]["scenario"], rows[0]["estimator"]


def _together(tables: StudyTables, palette: Palette, metric: str) -> Picture:
    groups = grouped(of_metric(tables.path_rows, metric), "scenario", "term")
    sizes = _by_path(tables, df.name)
    figure, all_axes = panels(min(len(groups), MOST_PANELS))
    lines = {}
    for axes, rows in zip(all_axes, groups):
        for own in grouped(rows, "estimator"):
            label = own[0]["estimator"]
            lines[label] = line_with_band(
                axes,
                column(sizes[_path_of(own)]),
                own,
                palette.colour(label),
                marker=palette.marker(label),
                markevery=MARKER_GAP,
            )
        axes.set_title(panel_title(rows[0], tables.swept, tables.plan))
    figure.supxlabel("mean degrees of freedom (for a sparse fit, its size)")
    figure.supylabel(metric)
    legend(figure, lines)
    words = f"{metric} along each path, on a common scale of complexity. {BANDS}"
    return Picture("paths", caption(words, groups, tables.plan), figure)


def _trade_off(tables: StudyTables, palette: Palette, metric: str) -> Picture:
    groups = grouped(of_metric(tables.path_rows, metric), "scenario", "estimator", "term")
    parts = {name: _by_path(tables, name) for name in declared(metric).parts or ()}
    dashes = dict(zip([metric, *parts], DASHES))
    figure, all_axes = panels(min(len(groups), MOST_PANELS))
    for axes, rows in zip(all_axes, groups):
        label = rows[0]["estimator"]
        colour = palette.colour(label)
        line_with_band(axes, column(rows, "at"), rows, colour)
        for name, by_path in parts.items():
            if part := by_path.get(_path_of(rows)):
                axes.plot(column(part, "at"), column(part), dashes[name], color=colour)
        complexity_axis(axes, rows[0]["parameter"], [row["at"] for row in rows])
        axes.set_title(panel_title(rows[0], tables.swept, tables.plan, lead=label))
    drawn = [metric, *(name for name, by_path in parts.items() if by_path)]
    legend(figure, {name: legend_line(linestyle=dashes[name]) for name in drawn})
    words = f"The trade-off along each path, from simple models to complex ones. {BANDS}"
    return Picture("trade_off", caption(words, groups, tables.plan), figure)


def paths(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    metric = main_metric(tables, tables.path_rows)
    if not metric:
        return
    if len(distinct(tables.path_rows, "estimator")) > 1:
        yield _together(tables, palette, metric)
    yield _trade_off(tables, palette, metric)
