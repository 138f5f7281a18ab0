"""A study's results, arranged for reading."""

import math
from collections.abc import Sequence

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.grouping import Row, distinct, grouped, of_metric, scenario_title
from hdreg_sim.report.overall import losses, overall_rows, splits, with_term_in_name
from hdreg_sim.report.pivot import pivot
from hdreg_sim.report.remarks import caveats, table_notes
from hdreg_sim.report.table import BEST, TIED, Cell, Table, plain_number, with_error
from hdreg_sim.results.plan import FEW_TERMS, Entry
from hdreg_sim.results.results import Results

FIRST_TERMS = 3  # the intercept and two slopes stand for a model with many terms
COMPACT_FROM = 7  # scenarios; from here a page's main table has the headline metric alone
LEGEND = "Cells read value (Monte Carlo standard error)."
MARKED = "* is the best, and † cannot be told from it (paired tests, 5% overall)."


class StudyTables:
    """Of the summary, `rows` has what was read, `overall` what stands for all the slopes, and
    `chosen` what the study's `table` asks for. `path_rows` are the overall rows of the paths.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.layout = results.manifest.get("table", {})
        self.swept = results.swept
        self.plan = results.plan
        terms = {term for entry in self.plan for term in entry.overall_terms}
        self.rows = list(results.rows("summary", terms | set(self.layout.get("terms", ()))))
        self._mark_the_best()
        self.overall = overall_rows(self.rows, self.plan)
        self.chosen = self._chosen_rows()
        self._read_paths = list(results.rows("paths", terms))
        self.path_rows = overall_rows(self._read_paths, self.plan)
        self.asked = list(dict.fromkeys(name for entry in self.plan for name in entry.metrics))
        self.headline = self._headline()

    def _mark_the_best(self) -> None:
        marks = {}
        for row in self.results.rows("comparisons"):
            has_rivals = len(self.results.entry(row["scenario"]).estimators) > 1
            if has_rivals and row["tied_with_best"] == "True":
                mark = BEST if row["best"] == "True" else TIED
                marks[row["scenario"], row["estimator"], row["metric"]] = mark
        for row in self.rows:
            if row["term"] == ALL:
                row["mark"] = marks.get((row["scenario"], row["estimator"], row["metric"]), "")

    def _chosen_rows(self) -> list[Row]:
        rows = self.overall
        if "terms" in self.layout:
            rows = [row for row in self.rows if row["term"] in self.layout["terms"]]
        if "metrics" in self.layout:
            rows = [row for row in rows if row["metric"] in self.layout["metrics"]]
        return rows

    def _headline(self) -> str:
        present = distinct(self.overall + self.path_rows, "metric")
        chosen = [name for name in self.layout.get("metrics", ()) if name in present]
        leading = [n for n in (*chosen, *self.asked) if declared(n).headline and n in present]
        return next(iter([*leading, *chosen, *present]), "")

    def _table(
        self,
        name: str,
        title: str,
        rows: Sequence[Row],
        shown: Sequence[Row],
        down: Sequence[str] = ("estimator",),
        across: Sequence[str] = ("metric",),
    ) -> Table:
        """`shown` are the `rows` again, under the names that the table gives them."""
        with_exact = {
            new["metric"] for row, new in zip(rows, shown) if row["metric"] == self.headline
        }
        header, body, stubs = pivot(shown, down, across, self.swept, with_exact)
        has_marks = any(cell.mark for line in body for cell in line)
        legend = f"{LEGEND} {MARKED}" if has_marks else LEGEND
        return Table(name, title, header, body, stubs, [legend, *table_notes(rows, self.plan)])

    def main(self, compact_from: int = COMPACT_FROM) -> Table:
        if not self.rows:
            by_term = None if self.path_rows else self.by_term()
            return by_term or self.best_points()
        rows = self.chosen or self.overall or self.rows
        down = self.layout.get("rows") or []
        across = self.layout.get("columns") or []
        is_free = not down and not across and "metrics" not in self.layout
        if is_free and len(self.plan) >= compact_from:
            rows = of_metric(rows, self.headline) or rows
            down = self.swept
            across = ["estimator"]
        if not across:
            across = [next((key for key in ("metric", "estimator") if key not in down), "term")]
        if not down and "estimator" not in across:
            down = ["estimator"]

        shown = rows
        has_own_terms = "terms" in self.layout and self.chosen
        if not has_own_terms and "term" not in (*down, *across):
            shown = [with_term_in_name(row) for row in rows]
        return self._table("main", _main_title(shown), rows, shown, down, across)

    def all_metrics(self) -> Table | None:
        if not self.overall:
            return None
        shown = [with_term_in_name(row) for row in self.overall]
        return self._table("all_metrics", "All metrics", self.overall, shown)

    def by_term(self) -> Table | None:
        few = max(entry.p for entry in self.plan) <= FEW_TERMS
        terms = {term for entry in self.plan for term in _terms_shown(entry, few)}
        squared_biases = {squared_bias for squared_bias, _ in splits().values()}
        found = self.results.rows("summary", terms)
        rows = [row for row in found if row["metric"] not in squared_biases]  # the bias says more
        if not rows:
            return None
        title = "By term" if few else "By term (every slope is in summary.csv)"
        return self._table("terms", title, rows, rows, down=["term", "estimator"])

    def best_points(self) -> Table:
        """Each path at its point of least error."""
        present = distinct(self.path_rows, "metric")
        loss = next((name for name in losses() if name in present), None)
        rows = []
        for path in grouped(self.path_rows, "scenario", "estimator"):
            at = _best_point(path, loss)
            rows += [row for row in path if row["at"] == at]
        shown = []
        for row in rows:
            label = f"{row['estimator']} at {row['parameter']} = {plain_number(row['at'], 3)}"
            shown.append({**with_term_in_name(row), "estimator": label})
        title = f"Each path at its least {loss}" if loss else "Each path at its last point"
        return self._table("paths", f"{title} (all points are in paths.csv)", rows, shown)

    def comparisons(self) -> Table | None:
        every = list(self.results.rows("comparisons"))
        rows = [row for row in every if row["estimator"] != row["baseline"]]
        if not rows:
            return None
        stubs = [*self.swept, "metric", "estimator", "baseline"]
        numbers = ["difference", "ratio"]
        body = [
            [Cell(str(row[key])) for key in stubs]
            + [Cell(with_error(row[key], row[f"{key}_mcse"])) for key in numbers]
            for row in rows
        ]
        notes = [
            "The errors are those of paired differences, over the replicates in which both fits "
            "succeeded.",
            *caveats(every, self.plan),
        ]
        title = "Against the baseline"
        return Table("comparisons", title, stubs + numbers, body, len(stubs), notes)

    def failures(self) -> Table | None:
        stubs = [*self.swept, "estimator", "status", "message"]
        header = [*stubs, "count", "first_replicate"]
        body = [[Cell(str(row[key])) for key in header] for row in self.results.rows("failures")]
        if not body:
            return None
        note = "Fits with a warning are kept. The others are left out of that estimator's metrics."
        return Table("failures", "Failures and warnings", header, body, len(stubs), [note])

    def all(self) -> list[Table]:
        """The main table, then each other that adds something."""
        main = self.main()
        others = [self.all_metrics()]
        if self.path_rows:
            others.append(self.best_points())
        others += [self.by_term(), self.comparisons(), self.failures()]
        return [
            main,
            *(own for own in others if own and (own.header, own.rows) != (main.header, main.rows)),
        ]

    def notices(self) -> list[str]:
        """What a reader should know of the run."""
        notices = [*self.results.manifest.get("notices", []), *self.results.lost_fits()]
        if not self.results.complete:
            notices.append("This run is not finished. These are the replicates stored so far.")
        for key in ("metric", "term"):
            present = distinct(self.rows + self._read_paths, key)
            absent = [name for name in self.layout.get(f"{key}s", ()) if name not in present]
            notices += [f"The table's {key} '{name}' is not among the results." for name in absent]
        for row in self.results.rows("diagnostics"):
            notices += _diagnoses(row, self.swept)
        return notices


def _main_title(rows: Sequence[Row]) -> str:
    terms = distinct(rows, "term")
    if terms == [ALL]:
        title = "Results"
    elif len(terms) == 1:
        title = f"Results for {terms[0]}"
    else:
        title = "Results by term"
    metrics = distinct(rows, "metric")
    return f"{title}: {metrics[0]}" if len(metrics) == 1 else title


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


def _diagnoses(row: Row, swept: Sequence[str]) -> list[str]:
    who = row["estimator"]
    if title := scenario_title(row, swept):
        who += f" ({title})"
    found = [f"{who}: {row['note']}."] if row["note"] else []
    if row["n_failed"] or row["n_warned"]:
        fits = row["n_ok"] + row["n_failed"]
        found.append(
            f"{who}: {row['n_failed']} of {fits} fits failed, {row['n_warned']} warned; see "
            "failures.csv."
        )
    return found
