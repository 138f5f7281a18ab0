"""A study's tables."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.findings import Findings
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric
from hdreg_sim.report.labels import Labels
from hdreg_sim.report.overall import losses, overall_rows, splits
from hdreg_sim.report.pivot import pivot
from hdreg_sim.report.remarks import caveats, table_notes
from hdreg_sim.report.table import Cell, Table, plain_number, with_error
from hdreg_sim.report.text import literal, marked
from hdreg_sim.results.plan import FEW_TERMS, Entry
from hdreg_sim.study.presentation import COMPARED, MAIN, Layout

FIRST_TERMS = 3  # the intercept and two slopes stand for a model with many terms
COMPACT_FROM = 7  # scenarios; from here a page's main table has the headline metric alone
LEGEND = "Cells read value (Monte Carlo standard error)."
MARKED = "* is the best, and † cannot be told from it (paired tests, 5% overall)."


class StudyTables:
    def __init__(self, findings: Findings, labels: Labels) -> None:
        self.findings, self.labels = findings, labels
        self.plan, self.swept = findings.plan, findings.swept
        self.layouts = findings.shown.narrowed(findings.offer).table

    def _table(
        self,
        name: str,
        title: str,
        rows: Sequence[Row],
        down: Sequence[str] = ("estimator",),
        across: Sequence[str] = ("metric",),
        term_in_name: bool = True,
        digits: int | None = None,
    ) -> Table:
        header, body, down = pivot(rows, down, across, self.labels, term_in_name, digits)
        has_marks = any(cell.mark for line in body for cell in line)
        notes = table_notes(rows, self.plan, self.labels, has_marks)
        legend = f"{LEGEND} {MARKED}" if has_marks else LEGEND
        return Table(name, title, header, body, len(down), [legend, *notes], self._outer(down))

    def _outer(self, stubs: Sequence[str]) -> int:
        """How many of the leading stubs are swept keys."""
        return next((j for j, key in enumerate(stubs) if key not in self.swept), len(stubs))

    def main(self, compact_from: int = COMPACT_FROM) -> Table:
        return self.laid_out(MAIN, self.layouts[MAIN], compact_from)

    def laid_out(self, name: str, layout: Layout, compact_from: int = COMPACT_FROM) -> Table:
        findings = self.findings
        chosen = findings.select(layout, layout.metrics, layout.terms)
        if name != MAIN and not chosen and (findings.rows or layout.terms):
            return Table(name, name, [name], [], 1, ["The results have no such rows."])
        rows = chosen or findings.among(findings.overall or findings.rows, layout)
        if not rows:
            by_term = None if findings.path_rows else self.by_term()
            return (by_term or self.best_points(layout)).renamed(name)
        down, across = list(layout.rows or ()), list(layout.columns or ())
        if not down and not across and len(distinct(rows, "scenario")) >= compact_from:
            across = ["estimator"]
            if not layout.metrics:
                rows = of_metric(rows, findings.headline) or rows
        if not across:
            across = [next((key for key in ("metric", "estimator") if key not in down), "term")]
        if not down and "estimator" not in across:
            down = ["estimator"]
        in_name = not (layout.terms and chosen) and "term" not in (*down, *across)
        title = marked(layout.caption) if layout.caption and chosen else self._title(rows, in_name)
        if layout.where:
            fixed = [key for key in layout.where if len(distinct(rows, key)) == 1]
            down = [*(key for key in fixed if key not in (*down, *across)), *down]
        table = self._table(name, title, rows, down, across, in_name, layout.digits)
        if layout.estimators and MARKED in table.notes[0]:
            return replace(table, notes=[*table.notes, "The marks are among all the estimators."])
        return table

    def _title(self, rows: Sequence[Row], term_in_name: bool) -> str:
        terms, metrics = distinct(rows, "term"), distinct(rows, "metric")
        if term_in_name or terms == [ALL]:
            title = "Results"
        elif len(terms) == 1:
            title = f"Results for {self.labels.term(terms[0])}"
        else:
            title = "Results by term"
        if len(metrics) > 1:
            return title
        is_of_a_group = term_in_name and len(terms) == 1 and terms != [ALL]
        group = f" ({self.labels.term(terms[0])})" if is_of_a_group else ""
        return f"{title}: {self.labels.metric(metrics[0])}{group}"

    def all_metrics(self) -> Table | None:
        rows = self.findings.overall
        if not rows:
            return None
        if len(self.plan) >= COMPACT_FROM:
            if len(distinct(rows, "metric")) == 1 and not self.layouts[MAIN].compact():
                return None
            return self._table("all_metrics", "All metrics", rows, ["metric"], ["estimator"])
        return self._table("all_metrics", "All metrics", rows)

    def by_term(self) -> Table | None:
        few = max(entry.p for entry in self.plan) <= FEW_TERMS
        terms = {term for entry in self.plan for term in _terms_shown(entry, few)}
        squared_biases = {squared_bias for squared_bias, _ in splits().values()}
        found = self.findings.read("summary", terms)
        rows = [row for row in found if row["metric"] not in squared_biases]  # the bias says more
        if not rows:
            return None
        title = "By term" if few else "By term (every slope is in summary.csv)"
        return self._table("terms", title, rows, ["term", "estimator"], term_in_name=False)

    @property
    def has_best_points(self) -> bool:
        return bool(set(distinct(self.findings.path_rows, "metric")) & set(losses()))

    def best_points(self, layout: Layout | None = None) -> Table:
        """Each path at its point of least error."""
        layout = layout or Layout()
        every = self.findings.among(overall_rows(self.findings.path_rows, self.plan), layout)
        present = distinct(every, "metric")
        loss = next((name for name in losses() if name in present), None)
        rows = []
        for path in grouped(every, "scenario", "estimator"):
            at = _best_point(path, loss)
            point = f" at {self.labels.key(path[0]['parameter'])} = {plain_number(at, 3)}"
            rows += [{**row, "point": point} for row in path if row["at"] == at]
        rows = [row for row in rows if row["metric"] in layout.names("metrics")] or rows
        where = f"least {self.labels.metric(loss)}" if loss else "last point"
        title = f"Each path at its {where} (all points are in paths.csv)"
        title = marked(layout.caption) if layout.caption else title
        return self._table("paths", title, rows, digits=layout.digits)

    def _listing(self, rows: Sequence[Row], keys: Sequence[str]) -> list[list[Cell]]:
        return [[Cell(self.labels.value(key, row[key])) for key in keys] for row in rows]

    def comparisons(self) -> Table | None:
        every = self.findings.comparisons
        rows = [row for row in every if row["estimator"] != row["baseline"]]
        if not rows:
            return None
        stubs, numbers = [*self.swept, "metric", "estimator", "baseline"], COMPARED[::-1]
        body = [
            line + [Cell(with_error(row[key], row[f"{key}_mcse"])) for key in numbers]
            for line, row in zip(self._listing(rows, stubs), rows)
        ]
        notes = [
            "The errors are those of paired differences, over the replicates in which both fits "
            "succeeded.",
            *caveats(every, self.plan, self.labels),
        ]
        header = [self.labels.key(key) for key in (*stubs, *numbers)]
        title = "Against the baseline"
        return Table("comparisons", title, header, body, len(stubs), notes, len(self.swept))

    def failures(self) -> Table | None:
        rows = list(self.findings.results.rows("failures"))
        if not rows:
            return None
        names, more = [*self.swept, "estimator"], ["status", "message", "count", "first_replicate"]
        body = [
            line + [Cell(literal(row[key])) for key in more]
            for line, row in zip(self._listing(rows, names), rows)
        ]
        header = [self.labels.key(key) for key in (*names, *more)]
        note = "Fits with a warning are kept. The others are left out of that estimator's metrics."
        title = "Failures and warnings"
        return Table("failures", title, header, body, len(names) + 2, [note], len(self.swept))

    def all(self) -> list[Table]:
        """The study's own tables, then each other that adds something."""
        own = [self.laid_out(name, layout) for name, layout in self.layouts.items()]
        others = [self.all_metrics()]
        if self.has_best_points:
            others.append(self.best_points())
        others += [self.by_term(), self.comparisons(), self.failures()]
        for table in others:
            if table and (table.header, table.rows) != (own[0].header, own[0].rows):
                own.append(table)
        return own


def _terms_shown(entry: Entry, every_slope: bool) -> list[str]:
    terms = entry.terms
    coefficients, derived = terms[: entry.p + 1], terms[entry.p + 1 :]
    if not every_slope:
        coefficients = coefficients[:FIRST_TERMS]
    return [*coefficients, *derived, *entry.tests]


def _best_point(path: Sequence[Row], loss: str | None) -> float:
    """The first of least loss; without a loss, the last."""
    scored = [row for row in path if row["metric"] == loss and not math.isnan(row["value"])]
    best = min(scored, key=lambda row: row["value"], default=path[-1])
    return float(best["at"])
