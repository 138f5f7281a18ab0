"""A study's results, arranged for reading."""

from collections.abc import Iterable, Sequence
from typing import Any

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.table import BEST, MISSING, TIED, Cell, Table, plain_number, with_error
from hdreg_sim.results.results import Results

Row = dict[str, Any]
FEW_TERMS = 10
LEGEND = "Cells read value (Monte Carlo standard error)."
MARKED = "* is the best, and † cannot be told from it (paired tests, 5% overall)."


def distinct(rows: Iterable[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def scenario_title(row: Row, keys: Iterable[str]) -> str:
    return ", ".join(
        f"{key.removeprefix('dgp.').removeprefix('estimators.')} = {row[key]}"
        for key in keys
        if row[key] != ""
    )


class StudyTables:
    def __init__(self, results: Results) -> None:
        self.results, self.layout = results, results.manifest.get("table", {})
        self.swept, self.plan = results.swept, results.plan
        self.marks = {
            (row["scenario"], row["estimator"], row["metric"]): BEST
            if row["best"] == "True"
            else TIED
            for row in results.rows("comparisons")
            if row["tied_with_best"] == "True"
            and len(results.entry(row["scenario"]).estimators) > 1
        }
        self.rows = list(results.rows("summary", {"all", *self.layout.get("terms", ())}))
        self.path_rows = list(results.rows("paths", {"all"}))
        self.overall = [
            row for row in self.rows if row["term"] == "all" and row["metric"] != "bias"
        ]
        self.metrics = distinct(self.overall + self.path_rows, "metric")
        chosen = [m for m in self.layout.get("metrics", ()) if m in self.metrics]
        asked = self.plan[0].metrics
        self.implied = {own for name in asked for own in declared(name).needs}
        known = [m for m in (*chosen, *asked) if declared(m).headline and m in self.metrics]
        self.headline = (known or chosen or self.metrics or [""])[0]

    def pivot(
        self, name: str, title: str, rows: Sequence[Row], down: Sequence[str], across: Sequence[str]
    ) -> Table:
        """Dimensions that vary but were not placed go into the rows."""
        rest = [
            key
            for key in (*self.swept, "term", "metric", "estimator")
            if key not in (*down, *across)
        ]
        down = [*(key for key in rest if len(distinct(rows, key)) > 1), *down]
        cells: dict[tuple[Any, ...], dict[tuple[Any, ...], Cell]] = {}
        columns: dict[tuple[Any, ...], None] = {}
        for row in rows:
            column = tuple(row[key] for key in across)
            mark = (
                self.marks.get((row["scenario"], row["estimator"], row["metric"]), "")
                if row["term"] == "all"
                else ""
            )
            text = with_error(row["value"], row["mcse"])
            line = cells.setdefault(tuple(row[key] for key in down), {})
            line[column], columns[column] = Cell(text, mark), None
            if (
                list(across) == ["metric"]
                and row["metric"] == self.headline
                and row["exact"] == row["exact"]
            ):
                line["exact",] = Cell(plain_number(row["exact"]))
        header = [
            ", ".join(
                str(v) if k not in self.swept else scenario_title({k: v}, [k])
                for k, v in zip(across, column)
            )
            for column in columns
        ]
        places = list(columns)
        if any(("exact",) in line for line in cells.values()):
            after = places.index((self.headline,)) + 1
            places.insert(after, ("exact",))
            header.insert(after, f"exact {self.headline}")
        ranks: dict[tuple[Any, ...], int] = {}  # rows group under their outer stubs, as first met
        order = {
            stub: [ranks.setdefault(stub[: j + 1], len(ranks)) for j in range(len(stub))]
            for stub in cells
        }
        stubs = sorted(cells, key=order.__getitem__)
        body = [
            [*(Cell(str(v)) for v in stub), *(cells[stub].get(c, Cell(MISSING)) for c in places)]
            for stub in stubs
        ]
        notes = [
            LEGEND + f" {MARKED}" * any(cell.mark for line in body for cell in line),
            *_remarks(rows),
        ]
        return Table(name, title, [*down, *header], body, len(down), notes)

    def main(self, compact_from: int = 7) -> Table:
        layout = self.layout
        if not self.rows:
            return self.best_points() if self.path_rows else self.by_term() or self.best_points()
        rows = (
            [row for row in self.rows if row["term"] in layout["terms"]]
            if "terms" in layout
            else self.overall
        )
        rows = (
            [row for row in rows if row["metric"] in layout.get("metrics", [row["metric"]])]
            or self.overall
            or self.rows
        )
        terms = distinct(rows, "term")
        about = (
            "Results"
            if terms == ["all"]
            else f"Results for {terms[0]}"
            if len(terms) == 1
            else "Results by term"
        )
        down, across = layout.get("rows"), layout.get("columns")
        if not down and not across and len(self.plan) >= compact_from and "metrics" not in layout:
            rows, down, across = (
                [row for row in rows if row["metric"] == self.headline] or rows,
                self.swept,
                ["estimator"],
            )
        if len(metrics := distinct(rows, "metric")) == 1:
            about += f": {metrics[0]}"
        across = across or [
            next(
                key
                for key in ("metric", "estimator", "term")
                if key not in (down or ()) or key == "term"
            )
        ]
        return self.pivot(
            "main", about, rows, down or [key for key in ["estimator"] if key not in across], across
        )

    def by_term(self) -> Table | None:
        few = max(entry.p for entry in self.plan) <= FEW_TERMS
        terms = {
            t
            for e in self.plan
            for t in (*e.terms[: e.p + 1 if few else 3], *e.terms[e.p + 1 :], *e.tests)
        }
        rows = [row for row in self.results.rows("summary", terms) if row["metric"] != "bias2"]
        if not rows:
            return None
        title = "By term" if few else "By term (every slope is in summary.csv)"
        return self.pivot("terms", title, rows, ["term", "estimator"], ["metric"])

    def best_points(self) -> Table:
        """Each path at its point of least error."""
        metric = next(
            (
                m
                for m in ("mse", "risk", "in_sample_risk")
                if m in distinct(self.path_rows, "metric")
            ),
            None,
        )
        best: dict[tuple[int, str], Row] = {}
        for row in self.path_rows:
            key = (row["scenario"], row["estimator"])
            if metric is None or (
                row["metric"] == metric
                and not row["value"] >= best.get(key, {}).get("value", float("inf"))
            ):
                best[key] = row
        rows = [
            {
                **row,
                "estimator": (
                    f"{row['estimator']} at {row['parameter']} = {plain_number(row['at'], 3)}"
                ),
            }
            for row in self.path_rows
            if row["metric"] != "bias"
            and row["at"] == best.get((row["scenario"], row["estimator"]), {}).get("at")
        ]
        title = f"Each path at its least {metric}" if metric else "Each path at its last point"
        return self.pivot(
            "paths", f"{title} (all points are in paths.csv)", rows, ["estimator"], ["metric"]
        )

    def comparisons(self) -> Table | None:
        rows = [
            row for row in self.results.rows("comparisons") if row["estimator"] != row["baseline"]
        ]
        body = [
            [
                *(Cell(str(row[key])) for key in (*self.swept, "metric", "estimator", "baseline")),
                *(
                    Cell(with_error(row[key], row[f"{key}_mcse"]))
                    for key in ("difference", "ratio")
                ),
            ]
            for row in rows
        ]
        header = [*self.swept, "metric", "estimator", "baseline", "difference", "ratio"]
        note = (
            "The errors are those of paired differences, over the replicates in which both fits "
            "succeeded."
        )
        return (
            Table("comparisons", "Against the baseline", header, body, len(header) - 2, [note])
            if rows
            else None
        )

    def failures(self) -> Table | None:
        header = [*self.swept, "estimator", "status", "message", "count", "first_replicate"]
        body = [[Cell(str(row[key])) for key in header] for row in self.results.rows("failures")]
        note = "Fits with a warning are kept. The others are left out of that estimator's metrics."
        return (
            Table("failures", "Failures and warnings", header, body, len(header) - 2, [note])
            if body
            else None
        )

    def all(self) -> list[Table]:
        main = self.main()
        whole = (
            self.pivot("all_metrics", "All metrics", self.overall, ["estimator"], ["metric"])
            if self.overall
            else None
        )
        others = [
            whole if whole and (whole.header, whole.rows) != (main.header, main.rows) else None,
            self.best_points() if self.rows and self.path_rows else None,
            self.by_term() if self.rows or self.path_rows else None,
            self.comparisons(),
            self.failures(),
        ]
        return [main, *filter(None, others)]

    def notices(self) -> list[str]:
        """What a reader should know, once for each scenario."""
        notices = (
            []
            if self.results.complete
            else ["This run is not finished. These are the replicates stored so far."]
        )
        for key in ("metric", "term"):
            absent = [
                name
                for name in self.layout.get(f"{key}s", ())
                if name not in distinct(self.rows + self.path_rows, key)
            ]
            notices += [f"The table's {key} '{name}' is not among the results." for name in absent]
        for row in self.results.rows("diagnostics"):
            where = f" ({title})" if (title := scenario_title(row, self.swept)) else ""
            if row["note"]:
                notices.append(f"{row['estimator']}{where}: {row['note']}.")
            if row["n_failed"] or row["n_warned"]:
                counts = (
                    f"{row['n_failed']} of {row['n_ok'] + row['n_failed']} fits failed, "
                    f"{row['n_warned']} warned"
                )
                notices.append(f"{row['estimator']}{where}: {counts}; see failures.csv.")
        return self.results.manifest.get("notices", []) + self.results.lost_fits() + notices


def _remarks(rows: Sequence[Row]) -> list[str]:
    """The rows' notes, each once, with the estimators and metrics that they concern."""
    by_note: dict[str, list[Row]] = {}
    for row in rows:
        if row["note"]:
            by_note.setdefault(row["note"], []).append(row)
    remarks = [
        f"{', '.join(distinct(found, 'estimator'))} ({', '.join(distinct(found, 'metric'))}): "
        f"{note}."
        for note, found in by_note.items()
    ]
    failed = [row for row in rows if row["n_failed"]]
    for label in distinct(failed, "estimator"):
        counts = {row["scenario"]: row["n_failed"] for row in failed if row["estimator"] == label}
        remarks.append(f"{label}: {sum(counts.values())} failed fits are left out.")
    return remarks
