"""The estimates' sampling distributions: of one slope, and of two together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.mlab import GaussianKDE

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.draws import Chunk
from hdreg_sim.report.figures.drawing import (
    DASHES,
    GREY,
    Palette,
    Picture,
    legend,
    legend_line,
    panels,
    short,
)
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.remarks import caveats
from hdreg_sim.results.plan import Entry
from hdreg_sim.study.presentation import MAIN

# More would take longer to draw, and look no different.
MOST_DRAWS = 2000
MOST_DOTS = 1000
MOST_ESTIMATORS = 40
CURVE_POINTS = 150
FEWEST_REPLICATES = 10  # that show a distribution
FEWEST_FOR_A_CURVE = 6
TAIL = 0.005  # the share of the draws that may lie beyond each end of an axis
VISIBLE_SHARE = 0.005  # a smaller one would be printed as 0%
ROUNDING = 1e-9  # a smaller share of a number is no difference
NO_NOISE = 1e-13  # errors of exact fits lie this near 0
USUAL_PLACE = 2


def _spread_over(plan: Sequence[Entry]) -> list[Entry]:
    """All the scenarios if each can have its own dashes; otherwise the first, middle and last."""
    if len(plan) <= len(DASHES):
        return list(plan)
    return [plan[0], plan[round((len(plan) - 1) / 2)], plan[-1]]


def usual_term(findings: Findings) -> str:
    """The first coefficient that the main table names; or else x2."""
    plan = findings.plan
    for term in findings.shown.table[MAIN].terms or ():
        if all(term in entry.terms[: entry.p + 1] for entry in _spread_over(plan)):
            return term
    return plan[0].terms[min(USUAL_PLACE, *(entry.p for entry in plan))]


class Excerpts:
    """The first replicates of each estimator, in a few scenarios spread over the sweep."""

    def __init__(self, findings: Findings) -> None:
        self.plan, self.swept, self.labels = findings.plan, findings.swept, findings.labels()
        self.term = usual_term(findings)
        self.place = self.plan[0].terms.index(self.term)
        self.entries = _spread_over(findings.plan)
        self.chunks = {entry.number: self._read(findings, entry) for entry in self.entries}
        found = dict.fromkeys(label for chunks in self.chunks.values() for label in chunks)
        self.estimators = list(found)[:MOST_ESTIMATORS]

    @staticmethod
    def _read(findings: Findings, entry: Entry) -> dict[str, Chunk]:
        chunks = {}
        for label, about in list(entry.estimators.items())[:MOST_ESTIMATORS]:
            if about.keeps_path:
                continue
            chunk = findings.results.sample(entry.number, label)
            if not chunk or len(chunk.replicates) < FEWEST_REPLICATES:
                continue
            has_coefficients = np.isfinite(chunk.estimate[0, 1]).all()
            if has_coefficients:
                chunks[label] = chunk
        return chunks

    def title(self, entry: Entry) -> str:
        return self.labels.where(entry.values, self.swept)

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
        if any(len(entry.estimators) > MOST_ESTIMATORS for entry in self.entries):
            words += f" It shows the first {MOST_ESTIMATORS} estimators."
        if (count := len({row["scenario"] for row in shown})) < len(self.plan):
            words += f" It shows {count} of the {len(self.plan)} scenarios."
        return " ".join([words, *caveats(shown, self.plan, self.labels)])


def _density(values: Array, share: float, limits: Sequence[float]) -> Array:
    """The points (2, count) of a curve whose area is `share`."""
    if len(values) < FEWEST_FOR_A_CURVE or values.std() <= ROUNDING * np.abs(values).max():
        return np.empty((2, 0))
    left = max(values.min() - values.std(), limits[0])
    right = min(values.max() + values.std(), limits[1])
    x = np.linspace(left, right, CURVE_POINTS)
    return np.array([x, share * GaussianKDE(values)(x)])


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
    words = "exactly 0" if len(zero_shares) < 3 else "0"
    return f"{short(label)}\n{words} in {', '.join(f'{share:.0%}' for share in zero_shares)}"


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
    figure, all_axes = panels(
        len(samples.estimators), 1.9 if len(samples.estimators) < 16 else 1.3, sharex=True
    )
    data: list[tuple[Any, ...]] = [("scenario", "estimator", "share_at_zero", "x", "density")]
    term = samples.labels.term(samples.term)
    for axes, label in zip(all_axes, samples.estimators):
        zero_shares = []
        for entry, dashes in zip(samples.entries, DASHES):
            if chunk := samples.chunks[entry.number].get(label):
                zero = chunk.estimate[0, j, :MOST_DRAWS] == 0
                zero_shares.append(zero.mean())
                style = {"linestyle": dashes, "color": palette.colour(label)}
                curve = _density(drawn(chunk)[~zero], 1 - zero.mean(), limits)
                axes.plot(*curve, **style)
                data += [(entry.number, label, zero.mean(), *point) for point in curve.T.tolist()]
        axes.axvline(truth, color=GREY, linewidth=0.8)
        title = _density_title(samples.labels.estimator(label), zero_shares)
        axes.set(title=title, yticks=[], ylim=(0, None), xlim=limits)
        axes.spines["left"].set_visible(False)
    figure.supxlabel(short(f"{'Error' if truth_moves else 'Estimate'} of {term}", 60))
    if len(samples.entries) > 1:
        titles = map(samples.title, samples.entries)
        legend(figure, {title: legend_line(linestyle=own) for title, own in zip(titles, DASHES)})
    words = (
        f"Sampling densities for {term}, from at most {MOST_DRAWS:,} replicates. The "
        "vertical line is the truth."
    )
    yield Picture(
        "densities", samples.caption(words, samples.entries, samples.estimators), figure, data
    )


def scatter(samples: Excerpts, palette: Palette) -> Iterator[Picture]:
    """The first two slopes, where they are all or most of the model."""
    entry = samples.entries[0]
    chunks = samples.chunks[entry.number]
    truth_moves = any(chunk.truth.shape[2] > 1 for chunk in chunks.values())
    if not chunks or entry.p not in (2, 3) or truth_moves:
        return
    figure, all_axes = panels(len(chunks), sharex=True, sharey=True)
    data: list[tuple[Any, ...]] = [("estimator", *entry.terms[1:3])]
    for axes, (label, chunk) in zip(all_axes, chunks.items()):
        data += [(label, *pair) for pair in chunk.estimate[0, 1:3, :MOST_DOTS].T.tolist()]
        axes.plot(
            *chunk.estimate[0, 1:3, :MOST_DOTS],
            ".",
            color=palette.colour(label),
            alpha=0.35,
            markersize=3,
            markeredgewidth=0,
        )
        axes.plot(*chunk.truth[0, 1:3], "+", color="black", markersize=11, markeredgewidth=1.5)
        axes.set_title(short(samples.labels.estimator(label)))
    figure.supxlabel(short(samples.labels.term(entry.terms[1])))
    figure.supylabel(short(samples.labels.term(entry.terms[2])))
    words = (
        f"Two slopes together, in at most {MOST_DOTS:,} replicates{samples.at(entry)}. The cross "
        "is the truth."
    )
    yield Picture("joint", samples.caption(words, [entry], list(chunks)), figure, data)
