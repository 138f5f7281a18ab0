"""One scenario's rows of every result table."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hdreg_sim.engine.store import Reader, Shelf
from hdreg_sim.metrics.catalogue import METRICS, Metric
from hdreg_sim.metrics.draws import ALL, Draws, Measure
from hdreg_sim.results import comparisons, exact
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
# The order of the highest moment of the coefficients that a metric averages.
ORDERS = {
    **dict.fromkeys(("bias", "bias2", "risk_bias2", "width"), 1),
    **dict.fromkeys(("variance", "empirical_se", "mse", "rmse", "model_se", "se_ratio"), 2),
    **dict.fromkeys(("risk", "risk_variance", "relative_risk", "relative_test_error", "pve"), 2),
}


@dataclass
class Summary:
    """Without the `scenario`, what needs its design or plug-in metrics is left out."""

    entry: Entry
    shelf: Shelf
    scenario: Scenario | None = None
    rows: Rows = field(default_factory=lambda: {name: [] for name in TABLES})

    def compute(self) -> Rows:
        metrics, reader = self._metrics(), Reader(self.shelf)
        paired: dict[str, dict[str, comparisons.Values]] = {}
        comparable = {name: metric for name, metric in metrics.items() if metric.per_replicate}
        comparable = comparable or {"mse": METRICS["mse"]}
        with np.errstate(all="ignore"):
            for label in self.entry.estimators:
                stored = Stored(self.entry, label, reader)
                draws, moments = self._draws(stored), self._finite_moments(label)
                self._record(label, stored, draws, metrics, moments)
                for name, metric in (
                    comparable.items() if draws.count and stored.about["rule"] != "path" else ()
                ):
                    assert metric.per_replicate
                    parts = [
                        (c.replicates, metric.per_replicate(draws, c).ravel())
                        for c in draws.chunks()
                    ]
                    replicates, values = map(np.concatenate, zip(*parts))
                    if np.isfinite(values).all() and ORDERS.get(name, 0) < moments:
                        paired.setdefault(name, {})[label] = (replicates, values)
            for name, found in paired.items():
                baseline = self.entry.settings["baseline"]
                self.rows["comparisons"] += comparisons.compare(
                    name, comparable[name].better, found, baseline
                )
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
        if about["interval"] != "none" and not about["interval_key"]:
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

    def _finite_moments(self, label: str) -> float:
        scenario = self.scenario
        return (
            exact.finite_moments(scenario.jobs[label].estimator, scenario.process, scenario.setup)
            if scenario
            else np.inf
        )

    def _record(
        self, label: str, stored: Stored, draws: Draws, metrics: dict[str, Metric], moments: float
    ) -> None:
        usable, tally, rows = draws.count, stored.tally, self.rows
        counts, fits = [tally.ok, tally.failed], tally.ok + tally.failed
        parameter = next((name for name in ("lam", "k") if usable and draws.has(name)), None)
        edge = (
            draws.mean(lambda chunk: chunk.columns["edge"])[0].item()
            if usable and draws.has("edge")
            else None
        )
        rows["diagnostics"].append(
            [label, *counts, tally.warned, edge, parameter, self._remark(stored, draws)]
        )
        rows["timings"].append([label, fits, stored.seconds, 1000 * stored.seconds / max(fits, 1)])
        rows["failures"] += [
            [label, *event, count, tally.first[event]] for event, count in tally.messages.items()
        ]
        if not usable:
            note = "every replicate failed" if fits else "not computed yet"
            rows["summary"] += [
                [label, "all", name, None, None, None, *counts, note] for name in metrics
            ]
            return

        path = draws.has("at")
        if path:
            metrics = {**metrics, "df": METRICS["df"]}
        elif np.isnan(draws.first.estimate[0, 0]).all():  # no coefficients: show what it does have
            metrics = {**metrics, "risk": METRICS["risk"]}
        points = draws.first.columns["at"][:, 0, 0].tolist() if path else [None]
        forms: list[exact.Exact] = [{}] * len(points)
        if scenario := self.scenario:
            forms = exact.closed_forms(
                scenario.jobs[label].estimator,
                scenario.process,
                scenario.setup,
                self.entry.terms,
                points,
            )
        table = rows["paths" if path else "summary"]
        measures = [_guarded(m, moments) for m in _distinct(metrics, draws)]
        for i, (at, known) in enumerate(zip(points, forms)):
            lead = [label, parameter, at] if path else [label]
            for m in measures:
                shown = slice(-1, None) if path and self.entry.p > 10 else slice(None)
                for term, value, mcse in zip(
                    m.terms[shown], m.value[i, shown].tolist(), m.mcse[i, shown].tolist()
                ):
                    if term in ALL or value == value or m.note.startswith("does not"):
                        table.append(
                            [
                                *lead,
                                term,
                                m.metric,
                                value,
                                mcse,
                                known.get((m.metric, term)),
                                *counts,
                                m.note,
                            ]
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


def _guarded(measure: Measure, moments: float) -> Measure:
    """A sample mean of a quantity with no expectation looks precise, and means nothing."""
    order, blank = ORDERS.get(measure.metric, 0), np.full(measure.value.shape, np.nan)
    if order >= moments:
        return replace(
            measure,
            value=blank,
            mcse=blank,
            note="does not exist: p is too near n; use median_error",
        )
    if 2 * order >= moments:
        return replace(
            measure,
            mcse=blank,
            note="converges slowly, and has no finite Monte Carlo error: p is near n",
        )
    return measure
