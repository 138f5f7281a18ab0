"""One scenario's rows of every result table."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import AT, EDGE
from hdreg_sim.fitting.grid import LAM
from hdreg_sim.fitting.record import Averaged, Field
from hdreg_sim.metrics import estimation, prediction, recorded
from hdreg_sim.metrics.catalogue import declared, with_brought
from hdreg_sim.metrics.draws import ALL, Draws
from hdreg_sim.metrics.metric import Measure, Metric, Trail
from hdreg_sim.results import paired
from hdreg_sim.results.chunks import StoredFits
from hdreg_sim.results.existence import Tails, tails
from hdreg_sim.results.plan import FEW_TERMS, Entry, EstimatorEntry
from hdreg_sim.results.rows import (
    TABLES,
    DiagnosticRow,
    FailureRow,
    PathRow,
    RowsByTable,
    SummaryRow,
    TimingRow,
)
from hdreg_sim.results.trails import counts_of, trail_of
from hdreg_sim.store.shelf import Reader, Shelf
from hdreg_sim.theory.asymptotic import Penalty, asymptotic_values
from hdreg_sim.theory.exact import Exact

REDRAWN = "biases that differ between the redrawn slopes count as variance"
NOT_FINITE = "not a finite number in some replicates, or the estimator has no coefficients"


class Known(NamedTuple):
    exact: Exact
    asymptotic: Exact


def summarise(entry: Entry, shelf: Shelf) -> RowsByTable:
    with np.errstate(all="ignore"):
        return _Summary(entry, shelf).compute()


def replicate_values(entry: Entry, label: str, shelf: Shelf, name: str, term: str) -> Array | None:
    """None if the estimator has no such number for each replicate."""
    summary = _Summary(entry, shelf)
    metric = next((asked for asked in summary.asked if asked.name == name), declared(name))
    stored = StoredFits(entry, label, summary.reader, metric.needs)
    if stored.about.keeps_path:
        return None
    draws, parts = summary.draws(stored, range(1)), []
    with np.errstate(all="ignore"):
        for chunk in draws.read():
            if name in ("error", "estimate") and term in entry.terms:
                parts.append(getattr(chunk, name)[0, entry.terms.index(term)])
            elif metric.per_replicate and term == ALL:
                parts.append(metric.per_replicate(draws, chunk).ravel())
            elif term == ALL and draws.has(Field(name)):
                parts.append(chunk[Field(name)].ravel())
    return np.concatenate(parts) if parts else None


class _Summary:
    def __init__(self, entry: Entry, shelf: Shelf) -> None:
        self.entry, self.reader = entry, Reader(shelf)
        self.process = entry.known_process()
        self.asked = entry.known_metrics()
        self.metrics = with_brought(self.asked)
        self.compared = [metric for metric in self.asked if metric.per_replicate]
        self.compared = self.compared or [estimation.mse]
        self.of_paths = [metric for metric in self.asked if metric.per_path]
        self.pairs: dict[str, dict[str, paired.Values]] = {
            metric.name: {} for metric in self.compared + self.of_paths
        }
        self.rows: RowsByTable = {name: [] for name in TABLES}

    def compute(self) -> RowsByTable:
        implied = {field for metric in self.metrics.values() for field in metric.needs}
        for label in self.entry.estimators:
            self._add_estimator(label, StoredFits(self.entry, label, self.reader, implied))
        baseline = self.entry.baseline or next(iter(self.entry.estimators))
        for metric in self.compared + self.of_paths:
            self.rows["comparisons"] += paired.compare(
                metric.name, metric.better, self.pairs[metric.name], baseline, self.entry.benchmarks
            )
        if self.process:
            self.process.forget()
        return self.rows

    def _add_estimator(self, label: str, stored: StoredFits) -> None:
        counts = []
        for points in stored.stretches():
            draws = self.draws(stored, points)
            usable = draws.count  # this first pass sets the tally
            if points.start == 0:
                self._diagnose(label, stored, draws)
            if not usable:
                why = "every replicate failed" if stored.tally.failed else "not computed yet"
                self._add_blanks(label, stored, self.asked, why)
                return
            limits = tails(self.entry, stored.about, draws)
            self._measure(label, stored, draws, points, limits)
            if not stored.about.keeps_path:
                self._add_pairs(label, draws, limits[0])
                self._add_blanks(label, stored, self.of_paths, "needs 'tune: path'")
            elif self.of_paths:
                counts.append(counts_of(draws))
        if counts:
            replicates = np.concatenate([chunk.replicates for chunk in draws.chunks()])
            self._add_whole_paths(label, stored, replicates, trail_of(counts, self.entry))

    def _add_whole_paths(
        self, label: str, stored: StoredFits, replicates: Array, trail: Trail
    ) -> None:
        tally = stored.tally
        for metric in self.of_paths:
            assert metric.per_path
            values = metric.per_path(trail)
            present = ~np.isnan(values)
            value, mcse = map(float, paired.mean_of(values[present]))
            note = "" if present.all() else f"over the {present.sum():,} replicates {metric.among}"
            self.rows["summary"].append(
                SummaryRow(
                    label, ALL, metric.name, value, mcse, np.nan, tally.ok, tally.failed, note
                )
            )
            if present.any():
                self.pairs[metric.name][label] = paired.Values(replicates[present], values[present])

    def draws(self, stored: StoredFits, points: range) -> Draws:
        entry, about, process = self.entry, stored.about, self.process
        draws = Draws(
            read=partial(stored.chunks, points),
            terms=entry.terms,
            p=entry.p,
            groups=entry.groups,
            tests=entry.tests,
            level=about.level,
            interval=about.interval,
            no_interval=about.no_interval or "it returned no interval",
            quantile_levels=entry.quantiles,
            slopes_near_zero=entry.slopes_near_zero,
            note_on_bias="" if entry.fixed_slopes or entry.generated else REDRAWN,
        )
        if process and process.design.known_moments:
            draws.out_of_sample = process.times_moments
            draws.covariance = process.covariance
        if process and process.fixed:
            draws.in_sample = process.times_sample_moments
        return draws

    def _diagnose(self, label: str, stored: StoredFits, draws: Draws) -> None:
        """Record how the fits went."""
        tally = stored.tally
        row = DiagnosticRow(label, tally.ok, tally.failed, tally.warned)
        if tally.ok:
            row = row._replace(parameter=_parameter(draws), note="; ".join(_warnings(draws)))
            if draws.has(EDGE):
                row = row._replace(edge_rate=draws.mean_of(EDGE).value.item())
        self.rows["diagnostics"].append(row)
        fits = tally.ok + tally.failed
        milliseconds = 1000 * stored.seconds / max(fits, 1)
        self.rows["timings"].append(TimingRow(label, fits, stored.seconds, milliseconds))
        for (status, message), count in tally.messages.items():
            first = tally.first[status, message]
            self.rows["failures"].append(FailureRow(label, status, message, count, first))

    def _add_blanks(self, label: str, stored: StoredFits, metrics: list[Metric], why: str) -> None:
        ok, failed = stored.tally.ok, stored.tally.failed
        for metric in metrics:
            row = SummaryRow(label, ALL, metric.name, np.nan, np.nan, np.nan, ok, failed, why)
            self.rows["summary"].append(row)

    def _measures(self, stored: StoredFits, draws: Draws) -> Iterator[Measure]:
        metrics = dict(self.metrics)
        if stored.about.keeps_path:
            metrics.setdefault(recorded.df.name, recorded.df)
        if np.isnan(draws.first.estimate[0, 0]).all():  # no coefficients: show what it does have
            metrics.setdefault(prediction.risk.name, prediction.risk)
        for metric in metrics.values():
            yield from metric.measures(draws)
        for measure in recorded.means_of(draws, Averaged.ALWAYS):
            if measure.metric in self.entry.own_metrics:  # that name has gone to another number
                yield replace(measure, metric=f"{measure.metric} (as returned)")
            elif measure.metric not in metrics:
                yield measure

    def _asymptotic(self, about: EstimatorEntry, draws: Draws) -> list[Exact]:
        points = len(draws.first.estimate)
        if not (self.process and about.plain_penalty):
            return [{}] * points
        lam = draws.first[LAM][:, 0, 0] if draws.has(LAM) else np.zeros(points)
        penalty = Penalty(about.plain_penalty, lam, about.standardize, about.intercept)
        return asymptotic_values(self.process, penalty) or [{}] * points

    def _measure(
        self, label: str, stored: StoredFits, draws: Draws, points: range, limits: list[Tails]
    ) -> None:
        about = stored.about
        measures = list(self._measures(stored, draws))
        large = self._asymptotic(about, draws)
        for i, point in enumerate(points):
            exact = about.exact[point] if about.exact else {}
            for measure in measures:
                rows = self._rows(label, stored, measure, i, limits[i], Known(exact, large[i]))
                if about.keeps_path:
                    place = {"parameter": _parameter(draws), "at": draws.first[AT][i, 0, 0].item()}
                    self.rows["paths"] += [PathRow(**row._asdict(), **place) for row in rows]
                else:
                    self.rows["summary"] += rows

    def _rows(
        self, label: str, stored: StoredFits, measure: Measure, i: int, tail: Tails, known: Known
    ) -> Iterator[SummaryRow]:
        """A measure's terms at one point. One that never has a value is left out, unless `all`."""
        overall = self.entry.overall_terms
        shown = slice(None)
        if stored.about.keeps_path and self.entry.p > FEW_TERMS:
            # The overall terms come last, and a measure has at most two.
            count = sum(term in overall for term in measure.terms[-2:])
            shown = slice(len(measure.terms) - count, None)
        values, errors = (
            measure.found.value[i, shown].tolist(),
            measure.found.mcse[i, shown].tolist(),
        )
        exact, asymptotic = (forms.get(measure.metric, {}) for forms in known)
        for term, value, mcse in zip(measure.terms[shown], values, errors):
            if math.isnan(value) and term != ALL:
                continue
            verdict = tail.verdict(measure.moment, term, measure.in_sample)
            note = verdict.note or measure.note or (NOT_FINITE if math.isnan(value) else "")
            yield SummaryRow(
                estimator=label,
                term=term,
                metric=measure.metric,
                value=value if verdict.has_value else np.nan,
                mcse=mcse if verdict.has_error else np.nan,
                exact=exact.get(term, np.nan),
                asymptotic=asymptotic.get(term, np.nan) if verdict.has_value else np.nan,
                n_ok=stored.tally.ok,
                n_failed=stored.tally.failed,
                note="; ".join(filter(None, [note, stored.about.caveat])),
            )

    def _add_pairs(self, label: str, draws: Draws, tail: Tails) -> None:
        for metric in self.compared:
            verdict = tail.verdict(metric.moment, in_sample=metric.in_sample)
            replicates, values = _per_replicate(metric, draws)
            if metric.among:
                replicates, values = replicates[~np.isnan(values)], values[~np.isnan(values)]
            if len(values) and np.isfinite(values).all():
                found = paired.Values(replicates, values, verdict.has_value, verdict.has_error)
                self.pairs[metric.name][label] = found


def _parameter(draws: Draws) -> str:
    """The tuning parameter that moves along its grid."""
    tuned = (field.name for field in draws.first.fields if field.averaged == Averaged.AS_TUNING)
    return next(tuned, "")


def _warnings(draws: Draws) -> Iterator[str]:
    for field in draws.first.fields:
        if field.warning:
            count = int(sum(np.nansum(chunk[field][0]) for chunk in draws.chunks()))
            if count:
                yield f"in {count:,} of {draws.count:,} replicates the fit {field.warning}"


def _per_replicate(metric: Metric, draws: Draws) -> tuple[Array, Array]:
    assert metric.per_replicate
    replicates, values = [], []
    for chunk in draws.chunks():
        replicates.append(chunk.replicates)
        values.append(metric.per_replicate(draws, chunk).ravel())
    return np.concatenate(replicates), np.concatenate(values)
