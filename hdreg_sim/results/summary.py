"""One scenario's rows of every result table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdreg_sim.engine.store import Reader, Shelf
from hdreg_sim.metrics.catalogue import METRICS, Metric
from hdreg_sim.metrics.draws import ALL, Draws, Measure
from hdreg_sim.results import comparisons, exact
from hdreg_sim.results.existence import Tails, tails
from hdreg_sim.results.plan import Entry
from hdreg_sim.results.stored import Stored
from hdreg_sim.study.scenario import Scenario

_MEASURED = ("term", "metric", "value", "mcse", "exact", "n_ok", "n_failed", "note")
TABLES = {
    "summary": ("estimator", *_MEASURED),
    "paths": ("estimator", "parameter", "at", *_MEASURED),
    "comparisons": comparisons.COLUMNS,
    "diagnostics": ("estimator", "n_ok", "n_failed", "n_warned", "edge_rate", "parameter", "note"),
    "failures": ("estimator", "status", "message", "count", "first_replicate"),
    "timings": ("estimator", "fits", "seconds", "ms_per_fit"),
}
Rows = dict[str, list[list[Any]]]
INTERVAL_NAMES = {
    "least_squares": "full model's least-squares t interval",
    "naive_t": "naive t interval after selection",
    "bootstrap_basic": "basic bootstrap interval",
    "bootstrap_percentile": "percentile bootstrap interval",
    "bootstrap_notes": "the notes' bootstrap interval",
    "credible": "credible interval",
}
NOT_FINITE = "not a finite number in some replicates, or the estimator has no coefficients"


@dataclass
class Summary:
    """Without the `scenario`, what needs its design or plug-in metrics is left out."""

    entry: Entry
    shelf: Shelf
    scenario: Scenario | None = None
    rows: Rows = field(default_factory=lambda: {name: [] for name in TABLES})

    def compute(self) -> Rows:
        metrics, reader = self._metrics(), Reader(self.shelf)
        comparable = {name: metric for name, metric in metrics.items() if metric.per_replicate}
        comparable = comparable or {"mse": METRICS["mse"]}
        paired: dict[str, dict[str, comparisons.Values]] = {name: {} for name in comparable}
        with np.errstate(all="ignore"):
            for label in self.entry.estimators:
                stored = Stored(self.entry, label, reader)
                draws = self._draws(stored)
                counts = self._diagnose(label, stored, draws)
                if not draws.count:
                    note = "every replicate failed" if sum(counts) else "not computed yet"
                    blank = [None, None, None, *counts, note]
                    self.rows["summary"] += [[label, "all", name, *blank] for name in metrics]
                    continue
                limits = tails(self.scenario, label, draws)
                self._measure(label, draws, metrics, limits, counts)
                for name, metric in comparable.items():
                    if not draws.has("at") and limits[0].exists(name):
                        paired[name][label] = _per_replicate(metric, draws)
            baseline = self.entry.settings["baseline"] or next(iter(self.entry.estimators))
            for name, found in paired.items():
                finite = {label: own for label, own in found.items() if np.isfinite(own[1]).all()}
                better = comparable[name].better
                self.rows["comparisons"] += comparisons.compare(name, better, finite, baseline)
        return self.rows

    def _metrics(self) -> dict[str, Metric]:
        asked = self.scenario.metrics if self.scenario else self.entry.settings["metrics"]
        return {
            metric if isinstance(metric, str) else metric.name: METRICS[metric]
            if isinstance(metric, str)
            else metric.metric()
            for metric in asked
            if not isinstance(metric, dict)
        }

    def _draws(self, stored: Stored) -> Draws:
        entry, about = self.entry, stored.about
        interval = INTERVAL_NAMES.get(about["interval"], "no interval was asked for")
        if about["rule"] == "path":
            interval = "a path has no intervals"
        elif about["interval"] != "none" and not about["interval_key"]:
            interval = "no valid interval: the full model has no residual df"
        draws = Draws(
            stored.chunks,
            entry.terms,
            entry.p,
            list(entry.settings["tests"]),
            about["level"],
            interval,
            entry.settings["quantiles"],
        )
        if self.scenario:
            process = self.scenario.process
            draws.out_of_sample = process.times_moments if process.design.known_moments else None
            if process.fixed and "in_sample_risk" in self.scenario.metrics:
                draws.in_sample = exact.in_sample_moments(process)
        return draws

    def _diagnose(self, label: str, stored: Stored, draws: Draws) -> list[int]:
        """Record how the fits went. Returns how many are usable, and how many failed."""
        usable, tally, rows = draws.count, stored.tally, self.rows
        counts, fits, edge = [tally.ok, tally.failed], tally.ok + tally.failed, None
        if usable and draws.has("edge"):
            edge = draws.mean(lambda chunk: chunk.columns["edge"])[0].item()
        parameter, remark = _parameter(draws) if usable else None, self._remark(stored, draws)
        rows["diagnostics"].append([label, *counts, tally.warned, edge, parameter, remark])
        rows["timings"].append([label, fits, stored.seconds, 1000 * stored.seconds / max(fits, 1)])
        for event, count in tally.messages.items():
            rows["failures"].append([label, *event, count, tally.first[event]])
        return counts

    def _measure(
        self,
        label: str,
        draws: Draws,
        metrics: dict[str, Metric],
        limits: list[Tails],
        counts: list[int],
    ) -> None:
        path = draws.has("at")
        if path:
            metrics = {**metrics, "df": METRICS["df"]}
        elif np.isnan(draws.first.estimate[0, 0]).all():  # no coefficients: show what it does have
            metrics = {**metrics, "risk": METRICS["risk"]}
        points = draws.first.columns["at"][:, 0, 0].tolist() if path else [None]
        forms: list[exact.Exact] = [{}] * len(points)
        if scenario := self.scenario:
            estimator, terms = scenario.jobs[label].estimator, self.entry.terms
            forms = exact.closed_forms(estimator, scenario.process, scenario.setup, terms, points)
        table, measures = self.rows["paths" if path else "summary"], list(_distinct(metrics, draws))
        shown = slice(-1, None) if path and self.entry.p > 10 else slice(None)
        for i, (at, known, tail) in enumerate(zip(points, forms, limits)):
            lead = [label, _parameter(draws), at] if path else [label]
            for m in measures:
                found = zip(m.terms[shown], m.value[i, shown].tolist(), m.mcse[i, shown].tolist())
                for term, value, mcse in found:
                    if value == value or term in ALL:
                        usual = m.note or ("" if value == value else NOT_FINITE)
                        *numbers, note = tail.verdict(m.metric, term, value, mcse)
                        closed = known.get((m.metric, term))
                        table.append(
                            [*lead, term, m.metric, *numbers, closed, *counts, note or usual]
                        )

    def _remark(self, stored: Stored, draws: Draws) -> str:
        about = stored.about["settings"]
        if about["method"] != "ols" or not draws.count:
            return ""
        rank = draws.first.columns["df"]
        if (rank + stored.about["intercept"] >= self.entry.n).any():
            return "interpolates the data, with the minimum-norm fit where it is not unique"
        aliased = (
            "columns" not in about
            and draws.mean(lambda chunk: chunk.columns["df"] < self.entry.p)[0].item()
        )
        return (
            f"the design was rank-deficient in {aliased:.1%} of replicates; those fits have "
            "minimum norm"
            if aliased
            else ""
        )


def _distinct(metrics: dict[str, Metric], draws: Draws) -> Iterator[Measure]:
    seen = set()
    for metric in metrics.values():
        for measure in metric.measures(draws):
            if (name := (measure.metric, measure.terms[0])) not in seen:
                seen.add(name)
                yield measure


def _parameter(draws: Draws) -> str | None:
    return next((name for name in ("lam", "k") if draws.has(name)), None)


def _per_replicate(metric: Metric, draws: Draws) -> comparisons.Values:
    assert metric.per_replicate
    replicates = [chunk.replicates for chunk in draws.chunks()]
    values = [metric.per_replicate(draws, chunk).ravel() for chunk in draws.chunks()]
    return np.concatenate(replicates), np.concatenate(values)
