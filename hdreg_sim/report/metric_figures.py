"""Figures of a study's metrics, chosen from its shape."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Patch

from hdreg_sim.report.drawing import (
    GREY,
    MOST_PANELS,
    Palette,
    Picture,
    complexity_axis,
    legend,
    logarithmic,
    panels,
    short,
)
from hdreg_sim.report.study_tables import Row, StudyTables, distinct, scenario_title

BANDS = "Bands are 95% Monte Carlo intervals."
SHARES = ("power", "coverage", "fdr", "f1", "exact_recovery", "edge_rate")
SPLITS = {"mse": ("bias2", "variance"), "risk": ("risk_bias2", "risk_variance")}


def _groups(rows: Sequence[Row], *keys: str) -> list[list[Row]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return list(groups.values())


def _of(rows: Sequence[Row], metric: str, column: str = "value") -> Any:
    return np.array([row[column] for row in rows if row["metric"] == metric])


def _cut(groups: list[list[Row]]) -> str:
    return f" The first {MOST_PANELS} of {len(groups)} panels." * (len(groups) > MOST_PANELS)


def _band(axes: Any, x: Any, rows: Sequence[Row], metric: str, colour: str, **style: Any) -> Any:
    order = np.argsort(x, kind="stable")
    x, value, half = (
        np.asarray(x)[order],
        _of(rows, metric)[order],
        1.96 * _of(rows, metric, "mcse")[order],
    )
    axes.fill_between(x, value - half, value + half, color=colour, alpha=0.18, linewidth=0)
    if len(x) == 1:
        axes.errorbar(x, value, half, color=colour, capsize=2)
    return axes.plot(x, value, color=colour, **style)[0]


def _main_metric(tables: StudyTables, rows: Sequence[Row]) -> str | None:
    present = distinct(rows, "metric")
    return next((m for m in (tables.headline, "mse", "risk", *present) if m in present), None)


def bars(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    """The headline metric, as squared bias on top of variance where those are known."""
    present = distinct([row for row in tables.overall if row["value"] == row["value"]], "metric")
    splits = [
        m for m in (tables.headline, *SPLITS) if m in SPLITS and set(SPLITS[m]) <= set(present)
    ]
    if len(tables.plan) > MOST_PANELS or not present or (len(tables.plan) > 1 and not splits):
        return
    metric = splits[0] if splits else _main_metric(tables, tables.overall) or ""
    groups = _groups(tables.overall, "scenario")
    labels = distinct(tables.overall, "estimator")
    across = len(distinct(tables.overall, tables.swept[-1])) if len(tables.swept) > 1 else 0
    figure, all_axes = panels(
        len(groups), 0.5 + 0.26 * len(labels), across if across <= 4 else None, sharey=True
    )
    for axes, rows in zip(all_axes, groups):
        for own in _groups(rows, "estimator"):
            label, colour = own[0]["estimator"], palette.colour(own[0]["estimator"])
            place, total = labels.index(label), _of(own, metric)
            if splits:
                squared_bias, variance = (
                    np.append(_of(own, name), np.nan)[0] for name in SPLITS[metric]
                )
                axes.barh(place, variance, 0.7, color=colour)
                axes.barh(
                    place,
                    max(squared_bias, 0),
                    0.7,
                    variance,
                    color=colour,
                    alpha=0.35,
                    hatch="///",
                    linewidth=0,
                )
            else:
                axes.barh(place, total, 0.7, color=colour)
            axes.errorbar(
                total,
                [place] * len(total),
                xerr=1.96 * _of(own, metric, "mcse"),
                color="black",
                linewidth=1,
                capsize=2,
                linestyle="",
            )
        axes.set_yticks(range(len(labels)), [short(label) for label in labels])
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.set_title(short(scenario_title(rows[0], tables.swept)))
    figure.supxlabel(metric)
    if splits:
        legend(
            figure,
            {
                "variance": Patch(color=GREY),
                "squared bias": Patch(color=GREY, alpha=0.35, hatch="///", linewidth=0),
            },
        )
    caption = (
        f"Each estimator's {metric}{' as variance plus squared bias' * bool(splits)}. Whiskers are "
        "95% Monte Carlo intervals."
    )
    yield Picture("bias_variance" if splits else "metric", caption, figure)


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        return [float(value) for value in values]
    except ValueError:
        return None


def sweeps(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    """A metric against the swept key with most values, faceted by the others."""
    terms = tables.layout.get("terms", ["all"])
    rows = [
        row
        for row in tables.rows
        if row["term"] in terms and (row["metric"], row["term"]) != ("bias", "all")
    ]
    rows = [row for row in rows if row["metric"] in tables.layout.get("metrics", [row["metric"]])]
    keys = [key for key in tables.swept if len(distinct(rows, key)) > 1]
    if not keys:
        return
    key = max(
        keys, key=lambda k: len(distinct(rows, k)) * (2 if _numbers(distinct(rows, k)) else 1)
    )
    levels = distinct(rows, key)
    numbers = _numbers(levels)
    place = dict(zip(levels, numbers or range(len(levels))))
    # A key that moves in step with the axis needs no panels of its own.
    others = [k for k in keys if len(_groups(rows, key, k)) > len(levels)] + ["term"] * (
        len(terms) > 1
    )
    parts = {name for names in SPLITS.values() for name in names}
    metrics = [
        m
        for m in dict.fromkeys([tables.headline, *distinct(rows, "metric")])
        if m not in parts or m == tables.headline
    ]
    for number, metric in enumerate([m for m in metrics if np.isfinite(_of(rows, m)).any()][:3], 1):
        groups = _groups([row for row in rows if row["metric"] == metric], *others)
        figure, all_axes = panels(
            min(len(groups), MOST_PANELS), sharex=True, sharey=metric in SHARES
        )
        handles = {}
        for axes, found in zip(all_axes, groups):
            for own in _groups(found, "estimator"):
                label, x = own[0]["estimator"], [place[row[key]] for row in own]
                style = {
                    "marker": palette.marker(label) if len(levels) <= 25 else "",
                    "linestyle": "-" if numbers else ":",
                }
                handles[label] = _band(axes, x, own, metric, palette.colour(label), **style)
            values = [value for value in _of(found, metric) if np.isfinite(value)]
            if values and 0 < 20 * min(values) < max(values) and metric not in (*SHARES, "size"):
                logarithmic(axes, "y", values)
            if metric == "coverage":
                axes.axhline(
                    next(iter(tables.plan[0].estimators.values())).level,
                    color=GREY,
                    linewidth=0.8,
                    linestyle="--",
                )
            if not numbers:
                axes.set_xticks(
                    range(len(levels)),
                    [short(level or "default", 16) for level in levels],
                    rotation=90 * (len(levels) > 4),
                )
            elif (
                0 < 15 * min(numbers) < max(numbers) and np.median(numbers) < np.mean(numbers) * 0.8
            ):
                logarithmic(axes, "x", numbers)
            elif len(numbers) <= 5:
                axes.set_xticks(numbers)
            axes.set_title(short(scenario_title(found[0], others)))
        figure.supxlabel(key)
        figure.supylabel(
            metric + (f" of {terms[0]}" if len(terms) == 1 and terms != ["all"] else "")
        )
        legend(figure, handles)
        yield Picture(f"sweep_{number}", f"{metric} against {key}. {BANDS}{_cut(groups)}", figure)


def paths(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    rows = tables.path_rows
    metric = _main_metric(tables, rows)
    if not metric:
        return
    if len(distinct(rows, "estimator")) > 1:
        groups = _groups(rows, "scenario")
        figure, all_axes = panels(min(len(groups), MOST_PANELS))
        handles = {}
        for axes, found in zip(all_axes, groups):
            for own in _groups(found, "estimator"):
                label = own[0]["estimator"]
                handles[label] = _band(
                    axes,
                    _of(own, "df"),
                    own,
                    metric,
                    palette.colour(label),
                    marker=palette.marker(label),
                    markevery=0.15,
                )
            axes.set_title(short(scenario_title(found[0], tables.swept)))
        figure.supxlabel("mean degrees of freedom (for a sparse fit, its size)")
        figure.supylabel(metric)
        legend(figure, handles)
        yield Picture(
            "paths",
            f"{metric} along each path, on a common scale of complexity. {BANDS}{_cut(groups)}",
            figure,
        )
    groups = _groups(rows, "scenario", "estimator")
    figure, all_axes = panels(min(len(groups), MOST_PANELS))
    for axes, own in zip(all_axes, groups):
        label, at = own[0]["estimator"], _of(own, metric, "at")
        _band(axes, at, own, metric, palette.colour(label))
        for name, style in zip(SPLITS.get(metric, ()), ("--", ":")):
            if len(_of(own, name)):
                axes.plot(at, _of(own, name), style, color=palette.colour(label))
        complexity_axis(axes, own[0]["parameter"], at)
        axes.set_title(
            short(", ".join(filter(None, [label, scenario_title(own[0], tables.swept)])))
        )
    drawn = [metric, *(name for name in SPLITS.get(metric, ()) if len(_of(rows, name)))]
    legend(
        figure,
        {
            name: all_axes[0].plot([], [], style, color=GREY)[0]
            for name, style in zip(drawn, ("-", "--", ":"))
        },
    )
    yield Picture(
        "trade_off",
        f"The trade-off along each path, from simple models to complex ones. {BANDS}{_cut(groups)}",
        figure,
    )


def selection(tables: StudyTables, palette: Palette) -> Iterator[Picture]:
    if "selection_rate" not in tables.plan[0].metrics:
        return
    rows = [
        row
        for row in tables.results.rows("summary")
        if row["metric"] == "selection_rate"
        and row["term"] not in tables.plan[0].groups
        and row["scenario"] <= 6
    ]
    # An estimator that takes all columns or none would only hide the others.
    choosy = {
        own[0]["estimator"]
        for own in _groups(rows, "scenario", "estimator")
        if np.ptp(_of(own, "selection_rate")) > 0
    }
    if not (groups := _groups([row for row in rows if row["estimator"] in choosy], "scenario")):
        return
    figure, all_axes = panels(len(groups), 2.0, columns=1 + (len(groups) > 3), sharey=True)
    figure.set_figwidth(8.4)
    handles = {}
    for axes, found in zip(all_axes, groups):
        estimators, terms = _groups(found, "estimator"), distinct(found, "term")
        for i, own in enumerate(estimators):
            label, x = (
                own[0]["estimator"],
                np.arange(len(own)) + 1 + 0.6 * ((i + 0.5) / len(estimators) - 0.5),
            )
            style = {
                "color": palette.colour(label),
                "marker": palette.marker(label),
                "markersize": 4 if len(terms) < 100 else 2.5,
            }
            (handles[label],) = axes.plot(x, _of(own, "selection_rate"), linestyle="", **style)
        if sample := tables.results.sample(found[0]["scenario"], found[0]["estimator"]):
            for j in np.flatnonzero(sample.truth[0, 1 : len(terms) + 1, 0])[:100]:
                axes.axvspan(j + 0.5, j + 1.5, color="#e6e6e6", linewidth=0, zorder=0)
        if len(terms) <= 20:
            axes.set_xticks(
                np.arange(len(terms)) + 1,
                [short(term, 14) for term in terms],
                rotation=90 * (len("".join(terms)) > 50),
            )
        elif len(terms) > 100:
            logarithmic(axes, "x", [1, len(terms)])
        axes.set(ylim=(-0.04, 1.04), title=short(scenario_title(found[0], tables.swept), 60))
    figure.supxlabel("column")
    figure.supylabel("selection rate")
    legend(figure, handles)
    shown = " The first 6 scenarios." * (len(tables.plan) > 6)
    yield Picture(
        "selection",
        "How often each column is selected. Shaded columns have a true slope that is not "
        f"zero.{shown}",
        figure,
    )
