"""What the figures of a study's metrics share: a line with its band, panel titles and captions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hdreg_sim.kernels.compiler import Array
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.drawing import MOST_PANELS, shade, short
from hdreg_sim.report.grouping import Row, distinct, scenario_title, with_values
from hdreg_sim.report.overall import groups_of, is_group, losses
from hdreg_sim.report.remarks import caveats, meaning_of_groups
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.results.plan import Entry

Z_95 = 1.96  # standard errors in half a 95% interval
BANDS = "Bands are 95% Monte Carlo intervals."


def column(rows: Sequence[Row], name: str = "value") -> Array:
    return np.array([row[name] for row in rows])


def line_with_band(axes: Any, x: Any, rows: Sequence[Row], colour: str, **style: Any) -> Any:
    """The rows' values against x, in their Monte Carlo intervals. Returns the line."""
    order = np.argsort(x, kind="stable")
    x = np.asarray(x)[order]
    values = column(rows)[order]
    half_width = Z_95 * column(rows, "mcse")[order]
    shade(axes, x, values, half_width, colour)
    if len(x) == 1:  # its band has no width
        axes.errorbar(x, values, half_width, color=colour, capsize=2)
    return axes.plot(x, values, color=colour, **style)[0]


def main_metric(tables: StudyTables, rows: Sequence[Row]) -> str | None:
    present = distinct(with_values(rows), "metric")
    return next((name for name in (tables.headline, *losses(), *present) if name in present), None)


def panel_title(row: Row, keys: Sequence[str], plan: Sequence[Entry], lead: str = "") -> str:
    """The row's values of the keys, and below them its group of slopes, if it is one."""
    if not is_group(row, plan):
        return short(", ".join(filter(None, [lead, scenario_title(row, keys)])))
    where = scenario_title(row, [key for key in keys if key != "term"])
    group = row["term"]
    _, inactive = groups_of(row, plan)
    if group == inactive and (meaning := declared(row["metric"]).if_inactive):
        group += f": {meaning}"
    return "\n".join(filter(None, [short(", ".join(filter(None, [lead, where]))), group]))


def caption(words: str, panels: Sequence[Sequence[Row]], plan: Sequence[Entry]) -> str:
    """The words, and what must be said of the rows in those of the panels that are drawn."""
    sentences = [words]
    if len(panels) > MOST_PANELS:
        sentences.append(f"The first {MOST_PANELS} of {len(panels)} panels.")
    drawn = [row for rows in panels[:MOST_PANELS] for row in rows]
    return " ".join([*sentences, *meaning_of_groups(drawn, plan), *caveats(drawn, plan)])
