"""What runs along the x axis of a figure of lines, and each row's place on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.report.figures import scales
from hdreg_sim.report.figures.canvas import Canvas, Panel, count
from hdreg_sim.report.figures.drawing import short
from hdreg_sim.report.grouping import Row, distinct, grouped, numbers_of, with_values
from hdreg_sim.report.text import as_plain_text
from hdreg_sim.results.factors import factors_of, levels_of
from hdreg_sim.study.presentation import ALONG_PATH

MOST_TERMS = 40
NAME_CHARACTERS = 24  # that fit side by side under a panel; more are slanted


@dataclass
class Abscissa:
    canvas: Canvas
    name: str
    keys: list[str]  # those whose values it shows
    names: list[str] = field(default_factory=list)  # of the places 0, 1, ..., if it has no numbers
    is_parameter: bool = False
    metric: str = ""
    columns: list[str] = field(default_factory=list)  # that the figure's data need for it
    remarks: list[str] = field(default_factory=list)

    @property
    def is_slanted(self) -> bool:
        return sum(len(as_plain_text(name)) + 1 for name in self.names) > NAME_CHARACTERS

    @property
    def room_for_names(self) -> float:
        """In inches."""
        return 0.25 if self.is_slanted else 0.0

    def in_order(self, rows: Sequence[Row]) -> list[Row]:
        """A path against a metric keeps its own order, and may turn back."""
        return list(rows) if self.metric else sorted(rows, key=lambda row: row["x"])

    def _scale(self, rows: Sequence[Row]) -> scales.Scale:
        plot = self.canvas.plot
        if self.names:
            if plot.is_log("x") or plot.xlim:
                raise InputError("the x axis has names, so it takes no xlim, and no log")
            names = [short(name, 22) for name in self.names]
            return scales.Scale(-0.5, len(names) - 0.5, False, range(len(names)), names)
        places = [row["x"] for row in rows if np.isfinite(row["x"])]
        if self.metric:
            return scales.scale_of(places, plot, "x", False)
        scale = scales.of_numbers(places, plot)
        falls = (
            self.is_parameter and rows[0]["x"] > grouped(rows, "scenario", "estimator")[0][-1]["x"]
        )
        # Simple models on the left.
        return replace(scale, low=scale.high, high=scale.low) if falls and not plot.xlim else scale

    def mark(self, figure: Any, panels: Sequence[Panel]) -> None:
        """Panels share a scale, unless they follow different parameters."""
        groups: dict[str, list[Panel]] = {}
        for panel in panels:
            name = self.name
            if self.is_parameter:
                name = " or ".join(map(self.canvas.labels.key, distinct(panel.rows, "parameter")))
            groups.setdefault(name, []).append(panel)
        for name, own in groups.items():
            scale = self._scale([row for panel in own for row in panel.rows])
            for panel in own:
                scale.apply(panel.axes, "x", panel.is_bottom or len(groups) > 1)
                if len(groups) > 1:
                    panel.axes.set_xlabel(scale.titled(name))
                for text in panel.axes.get_xticklabels() if self.is_slanted else ():
                    text.set(rotation=35, ha="right", rotation_mode="anchor")
            if len(groups) == 1:
                figure.supxlabel(scale.titled(name))


def usual_keys(rows: Sequence[Row], candidates: Sequence[str]) -> list[str]:
    """The factor with most levels. A line over numbers says more than one over as many names."""
    choices: list[tuple[int, list[str]]] = []
    for factor in factors_of(rows, candidates):
        levels = count(rows, factor)
        numeric = [k for k in factor if len(numbers_of(distinct(rows, k))) == levels]
        choices.append((2 * levels, numeric[:1]) if numeric else (levels, list(factor)))
    return max(reversed(choices), key=lambda choice: choice[0])[1] if choices else ["estimator"]


def _by_keys(canvas: Canvas, rows: list[Row], keys: list[str]) -> Abscissa:
    labels, levels = canvas.labels, levels_of(rows, keys)
    x = Abscissa(canvas, ", ".join(map(labels.key, keys)), keys)
    numbers = numbers_of([level[0] for level in levels]) if len(keys) == 1 else []
    if not numbers or keys[0] in ("estimator", "term"):
        numbers = list(map(float, range(len(levels))))
        for level in levels:
            values = [labels.value(key, own) or "default" for key, own in zip(keys, level)]
            x.names.append(", ".join(values))
    place = dict(zip(levels, numbers))
    for row in rows:
        row["x"] = place[tuple(row[key] for key in keys)]
    for key in canvas.findings.swept:
        is_in_step = count(rows, [key]) > 1 and count(rows, [*keys, key]) == len(levels)
        if is_in_step and key not in keys:
            x.remarks.append(f"{labels.key(key)} changes along the axis too.")
    return x


def _by_metric(canvas: Canvas, metric: str) -> tuple[Abscissa, list[Row]]:
    def place(row: Row) -> tuple[Any, ...]:
        return row["scenario"], row["estimator"], row.get("at")

    rows = []
    for table in ("paths", "summary"):
        of_x = {
            place(row): row for row in canvas.findings.select(canvas.plot, [metric], None, table)
        }
        for row in canvas.rows(table):
            if own := of_x.get(place(row)):
                known = {f"x_{kind}": own[kind] for kind in ("mcse", "exact", "asymptotic")}
                rows.append({**row, "x": own["value"], **known})
    present = distinct([row for row in with_values(rows) if np.isfinite(row["x"])], "estimator")
    x = Abscissa(canvas, canvas.labels.metric(metric), [], metric=metric)
    x.columns = ["parameter", "at", "x", "x_mcse", "x_exact", "x_asymptotic"]
    return x, [row for row in rows if row["estimator"] in present]


def abscissa(canvas: Canvas) -> tuple[Abscissa, list[Row]]:
    """With the figure's rows, each of which has its place as `x`."""
    plot, swept = canvas.plot, canvas.findings.swept
    if plot.x == "term" and not plot.term:
        widest = max(canvas.findings.plan, key=lambda entry: entry.p)
        if widest.p > MOST_TERMS:
            raise InputError(f"x: term needs a `term` that lists up to {MOST_TERMS} of them")
        canvas.plot = plot = plot.model_copy(update={"term": tuple(widest.terms[1 : widest.p + 1])})
    if plot.x and plot.x not in ALONG_PATH and plot.x in canvas.findings.offer.metrics:
        x, rows = _by_metric(canvas, plot.x)
        canvas.require(rows)
        return x, rows
    rows = [] if plot.x in ALONG_PATH else [dict(row) for row in canvas.rows()]
    if rows or (plot.x and plot.x not in ALONG_PATH):
        canvas.require(rows)
        placed = [key for own in plot.placing for key in plot.names(own)]
        keys = [plot.x] if plot.x else usual_keys(rows, [k for k in swept if k not in placed])
        return _by_keys(canvas, rows, keys), rows
    on_paths = [row for row in canvas.rows("paths") if plot.x in (None, "at", row["parameter"])]
    canvas.require(on_paths)
    rows = [{**row, "x": row["at"]} for row in on_paths]
    name = " or ".join(map(canvas.labels.key, distinct(rows, "parameter")))
    x = Abscissa(canvas, name, [], is_parameter=True, columns=["parameter", "at"])
    x.remarks.append("Simple models are on the left.")
    return x, rows
