"""What all figures share: colours, panels, and text that stays text."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

# Okabe and Ito's colours, then Paul Tol's; past fourteen, the markers tell them apart.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#888888",
    "#44AA99",
    "#117733",
    "#AA4499",
)
MARKERS = "osD^vPX"
GREY = "#555555"
LIGHT_GREY = "#bbbbbb"
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "font.size": 9, "axes.titlesize": 9.5, "figure.labelsize": 9.5, "legend.frameon": False,
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "axes.titley": 1.0,  # where it would go anyway; working that out measures every tick
    "hatch.linewidth": 0.4, "lines.markersize": 4,
    "pdf.fonttype": 42, "text.usetex": False, "text.parse_math": False,
    "axes.formatter.use_mathtext": False, "axes.formatter.useoffset": False,
}  # fmt: skip
MOST_PANELS = 15  # five rows of three fill a page
PANELS_ACROSS = 3
PAGE_INCHES = 8.4  # the widest figure
WIDE_RANGE = 20  # values that span a larger ratio are easier to read on a log scale
LEGEND_CHARACTERS = 13  # to the inch
HANDLE_CHARACTERS = 7  # the room that a legend's line and gaps take


@dataclass(frozen=True)
class Picture:
    name: str  # of its files; never a user's text
    caption: str
    figure: Figure


class Palette:
    """One colour and marker for each estimator, in every figure."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.places = {label: i for i, label in enumerate(labels)}

    def colour(self, label: str) -> str:
        return COLOURS[self.places[label] % len(COLOURS)]

    def marker(self, label: str) -> str:
        return MARKERS[self.places[label] % len(MARKERS)]


def short(text: Any, width: int = 30) -> str:
    return textwrap.fill(str(text), width, max_lines=3, placeholder="…")


def panels(
    count: int, height: float = 2.4, columns: int | None = None, **sharing: Any
) -> tuple[Figure, list[Any]]:
    """A figure with `count` panels, each `height` inches high."""
    if not columns:
        columns = 2 if count == 4 else min(count, PANELS_ACROSS)  # four look better as a square
    rows = math.ceil(count / columns)
    if count == 1:
        height += 1.0  # a lone panel is wide, and would look flat
    # In inches: margins for the labels and the legend, and then the panels.
    size = (min(3.0 + 2.6 * columns, PAGE_INCHES), 0.7 + height * rows)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for i in range(count, len(axes)):
        axes[i].remove()
        axes[i - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    """Above the panels, in as few rows as fit, of even length."""
    if not handles:
        return
    labels = [f" {short(label, 40)}" for label in handles]  # a leading underscore would hide it
    room = LEGEND_CHARACTERS * figure.get_figwidth()
    widest = max(map(len, labels)) + HANDLE_CHARACTERS
    rows = math.ceil(len(labels) / max(1, int(room / widest)))
    columns = math.ceil(len(labels) / rows)
    figure.legend(list(handles.values()), labels, loc="outside upper center", ncols=columns)


def legend_line(**style: Any) -> Line2D:
    """For a legend that explains a style, whatever its colour."""
    return Line2D([], [], **{"color": GREY, **style})


def shade(axes: Any, x: Any, middle: Any, half_width: Any, colour: str) -> None:
    low, high = middle - half_width, middle + half_width
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def name_rows(axes: Any, labels: Sequence[str]) -> None:
    """One label for each of the heights 0, 1, ..., from the top down."""
    axes.set_yticks(range(len(labels)), [short(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)


def spans_widely(values: Sequence[float], ratio: float = WIDE_RANGE) -> bool:
    return len(values) > 0 and 0 < ratio * min(values) < max(values)


def logarithmic(axes: Any, which: str, values: Sequence[float]) -> None:
    """A log scale with plain numbers, denser when the range is short."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    decades = math.log10(max(values) / min(values))
    if decades < 2:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
    else:
        axis.set_major_locator(LogLocator(subs=(1,), numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(NullLocator())


def complexity_axis(axes: Any, parameter: str, values: Sequence[float]) -> None:
    """Simple models on the left. `values` run from simple to complex, so a penalty's fall."""
    if values[0] > values[-1]:
        if spans_widely(values):
            logarithmic(axes, "x", values)
        axes.invert_xaxis()
    elif all(float(value).is_integer() for value in values):
        axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set_xlabel(parameter)
