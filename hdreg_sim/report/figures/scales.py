"""The scale of an axis that several panels share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from hdreg_sim.errors import InputError
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.figures.canvas import Z_95
from hdreg_sim.report.figures.drawing import logarithmic, short, spans_widely
from hdreg_sim.report.grouping import Row, with_values
from hdreg_sim.study.presentation import Plot

MARGIN = 0.05  # of the range, at each end
MOST_OWN_TICKS = 5  # so few values each get a tick
# Values are taken to be spaced by ratios if they span this one, and bunch towards their low end.
GEOMETRIC_RANGE = 15
GEOMETRIC_MEDIAN = 0.8  # of their mean


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool
    ticks: Sequence[float] = ()
    names: Sequence[str] = ()  # of the ticks
    is_whole: bool = False

    def apply(self, axes: Any, which: str, has_numbers: bool = True) -> None:
        axis = getattr(axes, f"{which}axis")
        if self.is_log:
            logarithmic(axes, which, [self.low, self.high])
        else:
            steps = [1, 2, 5, 10]
            axis.set_major_locator(
                MaxNLocator("auto", steps=steps, integer=self.is_whole, min_n_ticks=3)
            )
        if self.ticks:
            axis.set_ticks(self.ticks, self.names or [f"{tick:g}" for tick in self.ticks])
        getattr(axes, f"set_{which}lim")(self.low, self.high)
        if not has_numbers:
            axis.set_tick_params(labelbottom=False, labelleft=False)

    def titled(self, name: str, width: int = 60) -> str:
        return short(f"{name} (log scale)".strip() if self.is_log else name, width)


def scale_of(values: Iterable[float], plot: Plot, axis: str, wants_log: bool, **more: Any) -> Scale:
    """One that holds the values, unless the figure's settings say otherwise."""
    numbers = np.array([value for value in values if math.isfinite(value)])
    asked, limits = plot.is_log(axis), getattr(plot, f"{axis}lim") or (None, None)
    limits_allow = all(end is None or end > 0 for end in limits)
    is_log = wants_log and limits_allow if asked is None else asked
    if is_log and not (limits_allow and (numbers > 0).any()):
        raise InputError(f"log: the {axis} axis needs values and limits above 0")
    numbers = np.log(numbers[numbers > 0]) if is_log else numbers
    pad = MARGIN * np.ptp(numbers) or MARGIN * np.abs(numbers).max() or 1.0
    ends = np.array([numbers.min() - pad, numbers.max() + pad])
    low, high = (
        own if own is not None else float(end)
        for own, end in zip(limits, np.exp(ends) if is_log else ends)
    )
    if None in limits and low >= high:
        raise InputError(f"{axis}lim: it leaves out all the values")
    return Scale(low, high, is_log, **more)


def of_numbers(numbers: Sequence[float], plot: Plot) -> Scale:
    """For the levels of a swept key, or the points of a path."""
    levels = sorted(set(numbers))
    if plot.is_log("x") and levels[0] <= 0:
        raise InputError(f"log: the x axis has the value {levels[0]:g}; give log: y")
    bunched = np.median(levels) < GEOMETRIC_MEDIAN * np.mean(levels)
    wants_log = bool(bunched and spans_widely(levels, GEOMETRIC_RANGE))
    is_whole = all(float(level).is_integer() for level in levels)
    scale = scale_of(levels, plot, "x", wants_log, is_whole=is_whole)
    places = np.log([scale.low, *levels, scale.high]) if scale.is_log and levels[0] > 0 else None
    places = np.array([scale.low, *levels, scale.high]) if places is None else places
    are_apart = len(levels) < 2 or np.diff(places[1:-1]).min() > 0.15 * np.ptp(places)
    if len(levels) <= MOST_OWN_TICKS and are_apart:
        return Scale(scale.low, scale.high, scale.is_log, levels)
    return scale


def of_metric(rows: Sequence[Row], plot: Plot, axis: str, also: Iterable[float] = ()) -> Scale:
    """For values with their Monte Carlo intervals. Rates and counts never need a log scale."""
    rows = with_values(rows)
    if not rows:
        return Scale(0.0, 1.0, False)
    values = [row["value"] for row in rows]
    wants_log = spans_widely(values) and not any(
        declared(name).rate or declared(name).count for name in {row["metric"] for row in rows}
    )
    reach = list(values)
    for row in rows:
        low, high = row["value"] - Z_95 * row["mcse"], row["value"] + Z_95 * row["mcse"]
        is_log = wants_log if plot.is_log(axis) is None else plot.is_log(axis)
        reach += [max(low, row["value"] / 2) if is_log else low, high]
    return scale_of([*reach, *also], plot, axis, wants_log)
