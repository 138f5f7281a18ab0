"""What a study's tables and figures are made from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.report.grouping import Row, distinct, grouped, numbers_of
from hdreg_sim.report.labels import Labels
from hdreg_sim.report.overall import overall_rows
from hdreg_sim.report.table import BEST, TIED
from hdreg_sim.results.factors import factors_of, levels_of
from hdreg_sim.results.results import Results
from hdreg_sim.study.presentation import (
    ALWAYS_KNOWN,
    COMPARED,
    MAIN,
    Offer,
    Presentation,
    View,
    same_level,
)


class Findings:
    """`rows` and `path_rows` are those of the overall terms. `overall` has the ones among `rows`
    that stand for all the slopes."""

    def __init__(self, results: Results, shown: Presentation) -> None:
        self.results, self.shown = results, shown
        self.plan = results.plan
        self.swept = _worth_showing(self.scenario_rows(), results.swept)
        self.overall_terms = {term for entry in self.plan for term in entry.overall_terms}
        self.comparisons = self._with_shape(list(results.rows("comparisons")))
        self.rows = self._marked(self.read("summary", self.overall_terms))
        self.overall = overall_rows(self.rows, self.plan)
        self.path_rows = self.read("paths", self.overall_terms)
        self.asked = results.asked
        self.headline = self._headline()

    def labels(self, is_readable: bool = True) -> Labels:
        return Labels(self.shown.labels, self.swept, is_readable)

    def read(self, table: str, terms: set[str]) -> list[Row]:
        return self._with_shape(list(self.results.rows(table, terms)))

    def _with_shape(self, rows: list[Row]) -> list[Row]:
        for row in rows:
            entry = self.plan[row["scenario"] - 1]
            for key, value in zip(ALWAYS_KNOWN, (entry.n, entry.p)):
                row[key] = row.get(key) or str(value)
        return rows

    def scenario_rows(self) -> list[Row]:
        """A row for each scenario and estimator, with no numbers."""
        rows = []
        for entry in self.plan:
            values = {key: "" if own is None else str(own) for key, own in entry.values.items()}
            rows += [
                {"scenario": entry.number, **values, "estimator": own} for own in entry.estimators
            ]
        return self._with_shape(rows)

    def _marked(self, rows: list[Row]) -> list[Row]:
        marks = {}
        for row in self.comparisons:
            entry = self.plan[row["scenario"] - 1]
            has_rivals = len(entry.estimators) - len(entry.benchmarks) > 1
            if has_rivals and row["tied_with_best"] == "True":
                mark = BEST if row["best"] == "True" else TIED
                marks[row["scenario"], row["estimator"], row["metric"]] = mark
        for row in rows:
            if row["term"] == ALL:
                row["mark"] = marks.get((row["scenario"], row["estimator"], row["metric"]), "")
        return rows

    def _headline(self) -> str:
        present = distinct(self.overall + overall_rows(self.path_rows, self.plan), "metric")
        chosen = [name for name in self.shown.table[MAIN].metrics or () if name in present]
        leading = [n for n in (*chosen, *self.asked) if declared(n).headline and n in present]
        return next(iter([*leading, *chosen, *present]), "")

    @cached_property
    def compared(self) -> list[Row]:
        """The comparisons, as rows of metrics such as risk_median_ratio."""
        blank = {"term": ALL, "exact": np.nan, "asymptotic": np.nan, "note": "", "n_failed": 0}
        return [
            row
            | blank
            | {"metric": f"{row['metric']}_{end}", "value": row[end], "mcse": row[f"{end}_mcse"]}
            for end in COMPARED
            for row in self.comparisons
        ]

    @cached_property
    def failed(self) -> dict[tuple[int, str], int]:
        rows = self.results.rows("diagnostics")
        return {(row["scenario"], row["estimator"]): row["n_failed"] for row in rows}

    def among(self, rows: Sequence[Row], view: View) -> list[Row]:
        """Those of the view's scenarios and estimators, the estimators in its order."""
        for key, wanted in view.where.items():
            levels = [own for own in distinct(rows, key) if any(same_level(w, own) for w in wanted)]
            rows = [row for row in rows if row[key] in levels]
        return in_order(rows, "estimator", view.estimators)

    def select(
        self,
        view: View,
        metrics: Sequence[str] | None,
        terms: Sequence[str] | None,
        table: str = "summary",
    ) -> list[Row]:
        """Without `terms`, the rows that stand for all the slopes."""
        rows = self.rows if table == "summary" else self.path_rows
        if terms and not self.overall_terms.issuperset(terms):
            rows = self._marked(self.read(table, set(terms)))
        if metrics and table == "summary" and any(name.endswith(COMPARED) for name in metrics):
            present = set(distinct(rows, "metric"))
            rows = rows + [row for row in self.compared if row["metric"] not in present]
        if terms:
            rows = in_order(in_order(rows, "metric", metrics), "term", terms)
        else:
            rows = overall_rows(in_order(rows, "metric", metrics), self.plan, bool(metrics))
        return self.among(rows, view)

    @cached_property
    def offer(self) -> Offer:
        scenarios = self.scenario_rows()
        metrics = [*self.asked, *distinct(self.rows + self.path_rows + self.compared, "metric")]
        for name in self.asked:
            metrics += declared(name).also
        metrics += [f"q{level:g}" for level in self.plan[0].quantiles if "quantiles" in metrics]
        shapes = {(entry.p, id(entry.names), *entry.contrasts): entry for entry in self.plan}
        terms = [term for entry in shapes.values() for term in (*entry.terms, *entry.tests)]
        return Offer(
            {key: distinct(scenarios, key) for key in (*self.results.swept, *ALWAYS_KNOWN)},
            distinct(scenarios, "estimator"),
            list(dict.fromkeys(metrics)),
            [*sorted(self.overall_terms), *dict.fromkeys(terms)],
        )

    def notices(self) -> list[str]:
        """What a reader should know of the run."""
        results = self.results
        notices = [*results.manifest.get("notices", []), *results.lost_fits()]
        if not results.complete:
            notices.append("This run is not finished. These are the replicates stored so far.")
        for layout in self.shown.table.values():
            for key in ("metric", "term"):
                wanted = layout.names(f"{key}s")
                absent = [own for own in wanted if own not in getattr(self.offer, f"{key}s")]
                notices += [
                    f"The table's {key} '{own}' is not among the results." for own in absent
                ]
        notices += [f"The label '{name}' names nothing in these results." for name in self._idle()]
        labels = self.labels(is_readable=False)
        for rows in grouped(
            results.rows("diagnostics"), "estimator", "note", "n_failed", "n_warned"
        ):
            where = labels.where(rows[0], self.swept)
            notices += _diagnoses(rows[0], f"each of {len(rows)} scenarios" if rows[1:] else where)
        return notices

    def _idle(self) -> list[str]:
        """Labels that look misspelt. Those of built-in names and of other settings may be spare."""
        if not self.shown.labels:
            return []
        levels, *names = self.offer
        known = {name for own in (*names, *levels.values(), levels) for name in own}
        known |= {"estimator", "metric", "term", "lam", "k", "at", "error", "estimate"}
        spare = ("dgp", "vars.", "estimator", "metric.", "term.", *(f"{key}." for key in levels))
        usual = Labels()
        return [
            name
            for name in self.shown.labels
            if name not in known
            and not name.startswith(spare)
            and usual.metric(name) == usual.value("", name) == name
        ]


def _worth_showing(rows: Sequence[Row], swept: Sequence[str]) -> list[str]:
    """A variable that names the cases stands for their keys. A list of estimators says nothing
    that the results do not."""
    spare: set[str] = set()
    for factor in factors_of(rows, swept):
        count = len(levels_of(rows, factor))
        naming = [
            key for key in factor if key.startswith("vars.") and len(distinct(rows, key)) == count
        ]
        others = [key for key in factor if key != "estimators"]
        if naming and not numbers_of(distinct(rows, naming[0])):
            spare |= set(factor) - {naming[0]}
        elif len(levels_of(rows, others)) == count:
            spare |= set(factor) - set(others)
    return [key for key in swept if key not in spare]


def in_order(rows: Sequence[Row], key: str, wanted: Sequence[str] | None) -> list[Row]:
    """Those that have one of the wanted values, in that order within each scenario."""
    if not wanted:
        return list(rows)
    place = {name: i for i, name in enumerate(wanted)}
    kept = [row for row in rows if row[key] in place]
    return sorted(kept, key=lambda row: (row["scenario"], place[row[key]]))


def _diagnoses(row: Row, where: str) -> list[str]:
    who = f"{row['estimator']} ({where})" if where else row["estimator"]
    found = [f"{who}: {row['note']}."] if row["note"] else []
    if row["n_failed"] or row["n_warned"]:
        fits = row["n_ok"] + row["n_failed"]
        found.append(
            f"{who}: {row['n_failed']} of {fits} fits failed, {row['n_warned']} warned; see "
            "failures.csv."
        )
    return found
