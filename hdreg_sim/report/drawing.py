"""What all figures share: colours, panels, and text that stays text."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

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
STYLE: Any = {
    "font.size": 9, "axes.titlesize": 9.5, "figure.labelsize": 9.5, "legend.frameon": False,
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "hatch.linewidth": 0.4, "lines.markersize": 4,
    "pdf.fonttype": 42, "text.usetex": False, "text.parse_math": False,
    "axes.formatter.use_mathtext": False, "axes.formatter.useoffset": False,
}  # fmt: skip
MOST_PANELS = 15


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
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    size = (min(3.0 + 2.6 * columns, 8.4), (height + 1.0 * (count == 1)) * rows + 0.7)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).ravel())
    for i in range(count, len(axes)):
        axes[i].remove()
        axes[i - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = [f" {short(label, 40)}" for label in handles]  # a leading underscore would hide it
    columns = max(
        1,
        min(len(labels), int(13 * figure.get_figwidth() / (max(map(len, labels), default=1) + 7))),
    )
    columns = (
        math.ceil(len(labels) / math.ceil(len(labels) / columns)) if labels else 1
    )  # even rows
    figure.legend(list(handles.values()), labels, loc="outside upper center", ncols=columns)


def logarithmic(axes: Any, which: str, values: Sequence[float]) -> None:
    """A log scale with plain numbers, denser when the range is short."""
    getattr(axes, f"set_{which}scale")("log")
    axis, decades = getattr(axes, f"{which}axis"), math.log10(max(values) / min(values))
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=9 if decades < 2 else 5)
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(LogLocator(subs=()))


def complexity_axis(axes: Any, parameter: str, values: Sequence[float]) -> None:
    """Simple models on the left."""
    positive = [value for value in values if value > 0]
    if parameter == "lam":
        if len(positive) == len(values) and max(values) > 20 * min(values):
            logarithmic(axes, "x", values)
        axes.invert_xaxis()
    else:
        axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set_xlabel(parameter)
