"""Figures of the replicates themselves."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.mlab import GaussianKDE

from hdreg_sim.fitting.fields import LOWER, UPPER
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import Chunk
from hdreg_sim.report.drawing import (
    DASHES,
    GREY,
    LIGHT_GREY,
    MOST_PANELS,
    Palette,
    Picture,
    legend,
    legend_line,
    panels,
    short,
)
from hdreg_sim.report.grouping import scenario_title
from hdreg_sim.report.remarks import caveats
from hdreg_sim.report.study_tables import StudyTables
from hdreg_sim.results.plan import Entry

# More would take longer to draw, and look no different.
MOST_DRAWS = 2000
MOST_DOTS = 1000
MOST_INTERVALS = 500
CURVE_POINTS = 150
FEWEST_REPLICATES = 10  # that show a distribution
FEWEST_FOR_A_CURVE = 6
TAIL = 0.005  # the share of the draws that may lie beyond each end of an axis
VISIBLE_SHARE = 0.005  # a smaller one would be printed as 0%
ROUNDING = 1e-9  # a smaller share of a number is no difference
NO_NOISE = 1e-13  # errors of exact fits lie this near 0
USUAL_PLACE = 2  # x2 is the term that is drawn, unless the study's table names another


def _spread_over(plan: Sequence[Entry]) -> list[Entry]:
    """All the scenarios if each can have its own dashes; otherwise the first, middle and last."""
    if len(plan) <= len(DASHES):
        return list(plan)
    return [plan[0], plan[round((len(plan) - 1) / 2)], plan[-1]]


class Excerpts:
    """The first replicates of each estimator, in a few scenarios spread over the sweep."""

    def __init__(self, tables: StudyTables) -> None:
        self.plan = tables.plan
        self.swept = tables.swept
        self.entries = _spread_over(tables.plan)
        self.chunks = {entry.number: self._read(tables, entry) for entry in self.entries}
        labels = dict.fromkeys(label for chunks in self.chunks.values() for label in chunks)
        self.labels = list(labels)[:MOST_PANELS]
        self.place = self._place(tables.layout.get("terms", ()))
        self.term = self.entries[0].terms[self.place]

    @staticmethod
    def _read(tables: StudyTables, entry: Entry) -> dict[str, Chunk]:
        implied = {own for name in entry.metrics for own in declared(name).needs}
        chunks = {}
        for label, about in list(entry.estimators.items())[:MOST_PANELS]:
            if about.keeps_path:
                continue
            chunk = tables.results.sample(entry.number, label, implied)
            if not chunk or len(chunk.replicates) < FEWEST_REPLICATES:
                continue
            has_coefficients = np.isfinite(chunk.estimate[0, 1]).all()
            if has_coefficients:
                chunks[label] = chunk
        return chunks

    def _place(self, named: Sequence[str]) -> int:
        """Of the term that is drawn, among the coefficients."""
        for term in named:
            if all(term in entry.terms[: entry.p + 1] for entry in self.entries):
                return self.entries[0].terms.index(term)
        return min(USUAL_PLACE, *(entry.p for entry in self.entries))

    def title(self, entry: Entry) -> str:
        return scenario_title(entry.values, self.swept)

    def at(self, entry: Entry) -> str:
        return f" at {self.title(entry)}" if self.swept else ""

    def caption(self, words: str, entries: Iterable[Entry], labels: Sequence[str]) -> str:
        """The words, and the caveats of these estimators in these scenarios."""
        shown = [
            {"scenario": entry.number, "estimator": label}
            for entry in entries
            for label in labels
            if label in self.chunks[entry.number]
        ]
        return " ".join([words, *caveats(shown, self.plan)])


def _density(axes: Any, values: Array, share: float, limits: Sequence[float], **style: Any) -> None:
    """A curve whose area is `share`."""
    if len(values) < FEWEST_FOR_A_CURVE or values.std() <= ROUNDING * np.abs(values).max():
        return
    left = max(values.min() - values.std(), limits[0])
    right = min(values.max() + values.std(), limits[1])
    x = np.linspace(left, right, CURVE_POINTS)
    axes.plot(x, share * GaussianKDE(values)(x), **style)


def _limits(truth: float, samples: Iterable[Array]) -> tuple[float, float] | None:
    """Of an axis that holds the truth and all but the tails. None if there is no noise to draw."""
    ends = [truth, *(end for values in samples for end in np.quantile(values, [TAIL, 1 - TAIL]))]
    if np.ptp(ends) <= ROUNDING * np.abs(ends).max() + NO_NOISE:
        return None
    margin = 0.1 * np.ptp(ends)
    return min(ends) - margin, max(ends) + margin


def _density_title(label: str, zero_shares: Sequence[float]) -> str:
    if max(zero_shares) < VISIBLE_SHARE:
        return short(label)
    return f"{short(label)}\nexactly 0 in {', '.join(f'{share:.0%}' for share in zero_shares)}"


def densities(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    j = samples.place
    chunks = [chunk for own in samples.chunks.values() for chunk in own.values()]
    if not chunks:
        return
    truths = np.unique(np.concatenate([chunk.truth[0, j] for chunk in chunks]))
    truth_moves = len(truths) > 1  # then it is the errors that can be compared
    truth = 0.0 if truth_moves else float(truths[0])

    def drawn(chunk: Chunk) -> Array:
        return (chunk.error if truth_moves else chunk.estimate)[0, j, :MOST_DRAWS]

    limits = _limits(truth, map(drawn, chunks))
    if not limits:
        return
    figure, all_axes = panels(len(samples.labels), 1.9, sharex=True)
    for axes, label in zip(all_axes, samples.labels):
        zero_shares = []
        for entry, dashes in zip(samples.entries, DASHES):
            if chunk := samples.chunks[entry.number].get(label):
                zero = chunk.estimate[0, j, :MOST_DRAWS] == 0
                zero_shares.append(zero.mean())
                style = {"linestyle": dashes, "color": palette.colour(label)}
                _density(axes, drawn(chunk)[~zero], 1 - zero.mean(), limits, **style)
        axes.axvline(truth, color=GREY, linewidth=0.8)
        axes.set(title=_density_title(label, zero_shares), yticks=[], ylim=(0, None), xlim=limits)
        axes.spines["left"].set_visible(False)
    figure.supxlabel(f"{'error' if truth_moves else 'estimate'} of {short(samples.term)}")
    if len(samples.entries) > 1:
        titles = map(samples.title, samples.entries)
        legend(figure, {title: legend_line(linestyle=own) for title, own in zip(titles, DASHES)})
    words = (
        f"Sampling densities for {samples.term}, from at most {MOST_DRAWS:,} replicates. The "
        "vertical line is the truth."
    )
    yield Picture("densities", samples.caption(words, samples.entries, samples.labels), figure)


def scatter(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    """The first two slopes, where they are all or most of the model."""
    entry = samples.entries[0]
    chunks = samples.chunks[entry.number]
    truth_moves = any(chunk.truth.shape[2] > 1 for chunk in chunks.values())
    if not chunks or entry.p not in (2, 3) or truth_moves:
        return
    figure, all_axes = panels(len(chunks), sharex=True, sharey=True)
    for axes, (label, chunk) in zip(all_axes, chunks.items()):
        axes.plot(
            *chunk.estimate[0, 1:3, :MOST_DOTS],
            ".",
            color=palette.colour(label),
            alpha=0.35,
            markersize=3,
            markeredgewidth=0,
        )
        axes.plot(*chunk.truth[0, 1:3], "+", color="black", markersize=11, markeredgewidth=1.5)
        axes.set_title(short(label))
    figure.supxlabel(short(entry.terms[1]))
    figure.supylabel(short(entry.terms[2]))
    words = (
        f"Two slopes together, in at most {MOST_DOTS:,} replicates{samples.at(entry)}. The cross "
        "is the truth."
    )
    yield Picture("joint", samples.caption(words, [entry], list(chunks)), figure)


def _interval_name(entry: Entry, label: str) -> str:
    about = entry.estimators[label]
    return f"{about.interval}, {100 * about.level:g}%"


def _same_limits(one: Chunk, other: Chunk, j: int) -> bool:
    """For term j, in the replicates that both have."""
    _, mine, theirs = np.intersect1d(one.replicates, other.replicates, return_indices=True)
    ours = np.stack([one[end][0, j, mine] for end in (LOWER, UPPER)])
    others = np.stack([other[end][0, j, theirs] for end in (LOWER, UPPER)])
    return bool(ours.size and np.abs(ours - others).max() <= ROUNDING * np.abs(ours).max())


def _sharing_an_interval(samples: Excerpts, entry: Entry) -> list[list[str]]:
    """The estimators that have an interval, with those together whose interval is the same."""
    chunks, j = samples.chunks[entry.number], samples.place
    groups: list[list[str]] = []
    for label, chunk in chunks.items():
        if LOWER not in chunk.fields or not np.isfinite(chunk[LOWER][0, j]).all():
            continue
        for group in groups:
            same_kind = _interval_name(entry, group[0]) == _interval_name(entry, label)
            if same_kind and _same_limits(chunks[group[0]], chunk, j):
                group.append(label)
                break
        else:
            groups.append([label])
    return groups


def _zip(axes: Any, chunk: Chunk, j: int, level: float, colour: str) -> None:
    lower = (chunk[LOWER][0, j] - chunk.truth[0, j])[:MOST_INTERVALS]
    upper = (chunk[UPPER][0, j] - chunk.truth[0, j])[:MOST_INTERVALS]
    # In half widths, so that those above 1 miss. An interval that is a point has 0 or infinity.
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.nan_to_num(np.abs(lower + upper) / (upper - lower), nan=0.0)
    order = np.argsort(distance)
    lower, upper = lower[order], upper[order]
    centile = 100 * (np.arange(len(order)) + 0.5) / len(order)
    missed = (lower > 0) | (upper < 0)
    colours = np.where(missed, LIGHT_GREY, colour)
    axes.hlines(centile, lower, upper, colours, linewidth=0.6)
    point = lower == upper  # as for a column that was left out; a line would not show it
    if point.any():
        axes.scatter(lower[point], centile[point], 6, colours[point], linewidths=0, zorder=3)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.axhline(100 * level, color="black", linewidth=0.8, linestyle="--")


def zips(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    """A panel for each different interval, in the last scenario that has any."""
    for entry in reversed(samples.entries):
        if groups := _sharing_an_interval(samples, entry):
            break
    else:
        return
    figure, all_axes = panels(len(groups), sharex=True, sharey=True)
    words = (
        f"Up to {MOST_INTERVALS} intervals{samples.at(entry)}, ranked by how nearly they miss. "
        "Grey ones miss; at nominal coverage they would start at the dashed line."
    )
    for axes, labels in zip(all_axes, groups):
        first = labels[0]
        chunk = samples.chunks[entry.number][first]
        _zip(axes, chunk, samples.place, entry.estimators[first].level, palette.colour(first))
        axes.set_title(f"{short(', '.join(labels))}\n{short(_interval_name(entry, first))}")
        if len(labels) > 1:
            words += f" {', '.join(labels)} have the same intervals, which are drawn once."
    figure.supxlabel(f"interval for {short(samples.term)}, less the truth")
    figure.supylabel("centile of distance from the truth")
    shown = [label for labels in groups for label in labels]
    yield Picture("zip", samples.caption(words, [entry], shown), figure)
