"""Figures of the replicates themselves."""

from collections.abc import Iterator

import numpy as np
from matplotlib.mlab import GaussianKDE

from hdreg_sim.fitting.fields import LOWER, UPPER
from hdreg_sim.metrics.draws import Chunk
from hdreg_sim.report.drawing import GREY, MOST_PANELS, Palette, Picture, legend, panels, short
from hdreg_sim.report.study_tables import StudyTables, scenario_title
from hdreg_sim.results.plan import Entry

MOST_DRAWS = 2000
STYLES = ("-", "--", ":", "-.")


class Excerpts:
    """The first replicates of each estimator, in a few scenarios spread over the sweep."""

    def __init__(self, tables: StudyTables) -> None:
        plan, self.swept = tables.plan, tables.swept
        picks = np.unique(
            np.linspace(0, len(plan) - 1, min(len(plan), 4 if len(plan) == 4 else 3)).round()
        )
        self.entries = [plan[int(i)] for i in picks]
        self.chunks: dict[tuple[int, str], Chunk] = {}
        for entry in self.entries:
            for label, about in list(entry.estimators.items())[:MOST_PANELS]:
                chunk = (
                    tables.results.sample(entry.number, label, tables.implied)
                    if not about.keeps_path
                    else None
                )
                if (
                    chunk
                    and len(chunk.replicates) >= 10
                    and np.isfinite(chunk.estimate[0, 1]).all()
                ):
                    self.chunks[entry.number, label] = chunk
        self.labels = list(dict.fromkeys(label for _, label in self.chunks))[:MOST_PANELS]
        first = plan[0]
        named = [
            t
            for t in tables.layout.get("terms", ())
            if all(t in e.terms[: e.p + 1] for e in self.entries)
        ]
        self.place = (
            first.terms.index(named[0]) if named else min(2, *(entry.p for entry in self.entries))
        )
        self.term = first.terms[self.place]

    def title(self, entry: Entry) -> str:
        return scenario_title(entry.values, self.swept)


def densities(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    if not samples.chunks:
        return
    j = samples.place
    # Where the truth moves, it is the errors that can be compared.
    truths = {float(v) for chunk in samples.chunks.values() for v in chunk.truth[0, j, :2]}
    values = {
        key: (c.estimate if len(truths) == 1 else c.error)[0, j, :MOST_DRAWS]
        for key, c in samples.chunks.items()
    }
    truth = next(iter(truths)) if len(truths) == 1 else 0.0
    ends = [
        truth,
        *(end for found in values.values() for end in np.quantile(found, [0.005, 0.995])),
    ]
    if np.ptp(ends) <= 1e-9 * np.abs(ends).max() + 1e-13:  # no noise, so nothing to draw
        return
    margin = 0.1 * np.ptp(ends)
    figure, all_axes = panels(len(samples.labels), 1.9, sharex=True)
    for axes, label in zip(all_axes, samples.labels):
        zeros = []
        for entry, style in zip(samples.entries, STYLES):
            if (found := values.get((entry.number, label))) is None:
                continue
            zero = samples.chunks[entry.number, label].estimate[0, j, :MOST_DRAWS] == 0
            rest = found[~zero]
            zeros.append(zero.mean())
            if len(rest) > 5 and rest.std() > 1e-9 * np.abs(rest).max():
                x = np.linspace(
                    max(rest.min() - rest.std(), min(ends) - margin),
                    min(rest.max() + rest.std(), max(ends) + margin),
                    150,
                )
                axes.plot(
                    x,
                    GaussianKDE(rest)(x) * len(rest) / len(found),
                    style,
                    color=palette.colour(label),
                )
        spike = (
            f"\nexactly 0 in {', '.join(f'{share:.0%}' for share in zeros)}"
            if max(zeros) >= 0.005
            else ""
        )
        axes.axvline(truth, color=GREY, linewidth=0.8)
        axes.set(
            title=short(label) + spike,
            yticks=[],
            ylim=(0, None),
            xlim=(min(ends) - margin, max(ends) + margin),
        )
        axes.spines["left"].set_visible(False)
    figure.supxlabel(f"{'estimate' if len(truths) == 1 else 'error'} of {short(samples.term)}")
    if len(samples.entries) > 1:
        lines = zip(samples.entries, STYLES)
        legend(
            figure,
            {
                samples.title(entry): all_axes[0].plot([], [], style, color=GREY)[0]
                for entry, style in lines
            },
        )
    caption = (
        f"Sampling densities for {samples.term}, from at most {MOST_DRAWS:,} replicates. The "
        "vertical line is the truth."
    )
    yield Picture("densities", caption, figure)


def scatter(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    entry = samples.entries[0]
    chunks = {
        label: chunk for (number, label), chunk in samples.chunks.items() if number == entry.number
    }
    if (
        not chunks
        or not 2 <= entry.p <= 3
        or any(chunk.truth.shape[2] > 1 for chunk in chunks.values())
    ):
        return
    figure, all_axes = panels(len(chunks), sharex=True, sharey=True)
    for axes, (label, chunk) in zip(all_axes, chunks.items()):
        axes.plot(
            *chunk.estimate[0, 1:3, :1000],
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
    where = f" at {samples.title(entry)}" if samples.swept else ""
    yield Picture(
        "joint",
        f"Two slopes together, in at most 1,000 replicates{where}. The cross is the truth.",
        figure,
    )


def zips(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    entry, j = samples.entries[-1], samples.place
    chunks = {
        label: chunk
        for (number, label), chunk in samples.chunks.items()
        if number == entry.number
        and LOWER in chunk.fields
        and np.isfinite(chunk[LOWER][0, j]).all()
    }
    if not chunks:
        return
    figure, all_axes = panels(len(chunks), sharex=True, sharey=True)
    for axes, (label, chunk) in zip(all_axes, chunks.items()):
        lower, upper = ((chunk[end][0, j] - chunk.truth[0, j])[:500] for end in (LOWER, UPPER))
        order = np.argsort(np.abs(lower + upper) / np.maximum(upper - lower, 1e-200))
        lower, upper, centile = (
            lower[order],
            upper[order],
            100 * (np.arange(len(order)) + 0.5) / len(order),
        )
        missed = (lower > 0) | (upper < 0)
        axes.hlines(
            centile, lower, upper, np.where(missed, "#bbbbbb", palette.colour(label)), linewidth=0.6
        )
        axes.axvline(0, color="black", linewidth=0.8)
        axes.axhline(
            100 * entry.estimators[label].level, color="black", linewidth=0.8, linestyle="--"
        )
        axes.set_title(short(label))
    figure.supxlabel(f"interval for {short(samples.term)}, less the truth")
    figure.supylabel("centile of distance from the truth")
    where = f" at {samples.title(entry)}" if samples.swept else ""
    caption = (
        f"Up to 500 intervals{where}, ranked by how nearly they miss. Grey ones miss; at nominal "
        "coverage they would start at the dashed line."
    )
    yield Picture("zip", caption, figure)
