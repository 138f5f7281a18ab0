"""What a reader must be told beside a table or a figure of a study."""

from collections.abc import Iterable, Sequence

from hdreg_sim.metrics.catalogue import declared
from hdreg_sim.report.grouping import Row, distinct, grouped, only_where
from hdreg_sim.report.labels import Labels
from hdreg_sim.report.overall import groups_of, is_group
from hdreg_sim.results.plan import Entry, EstimatorEntry


def estimator_of(row: Row, plan: Sequence[Entry]) -> EstimatorEntry:
    return plan[row["scenario"] - 1].estimators[row["estimator"]]


def caveats(rows: Iterable[Row], plan: Sequence[Entry], labels: Labels) -> list[str]:
    """Those of the rows' estimators."""
    named: dict[str, list[str]] = {}
    for own in grouped(rows, "estimator"):
        label = own[0]["estimator"]
        shown = [plan[number - 1] for number in distinct(own, "scenario")]
        entries_of: dict[str, list[Entry]] = {}
        for entry in shown:
            if caveat := entry.estimators[label].caveat:
                entries_of.setdefault(caveat, []).append(entry)
        for caveat, entries in entries_of.items():
            named.setdefault(caveat, []).append(
                labels.estimator(label) + only_where(entries, shown, labels)
            )
    return [f"{', '.join(names)}: {caveat}." for caveat, names in named.items()]


def meaning_of_groups(rows: Iterable[Row], plan: Sequence[Entry], labels: Labels) -> list[str]:
    """What `active` and `inactive` stand for, if the rows have them."""
    rows = [row for row in rows if is_group(row, plan)]
    if not rows:
        return []
    active, inactive = groups_of(rows[0], plan)
    sentences = [
        f"'{labels.term(active)}' is the mean over the slopes that are truly non-zero, and "
        f"'{labels.term(inactive)}' over those that are truly zero."
    ]
    for name in distinct([row for row in rows if row["term"] == inactive], "metric"):
        if meaning := declared(name).if_inactive:
            sentences.append(f"For '{labels.term(inactive)}', {labels.metric(name)} is {meaning}.")
    return [" ".join(sentences)]


def _row_notes(rows: Sequence[Row], plan: Sequence[Entry], labels: Labels) -> list[str]:
    """Each note once, with the estimators and metrics that it concerns."""
    noted = []
    for row in rows:
        if note := row["note"].removesuffix(estimator_of(row, plan).caveat).removesuffix("; "):
            noted.append({**row, "note": note})
    notes = []
    for own in grouped(noted, "note"):
        named: dict[str, list[str]] = {}  # by the metrics that have the note
        for of_one in grouped(own, "estimator"):
            metrics = ", ".join(map(labels.metric, distinct(of_one, "metric")))
            named.setdefault(metrics, []).append(labels.estimator(of_one[0]["estimator"]))
        who = "; ".join(f"{', '.join(names)} ({metrics})" for metrics, names in named.items())
        notes.append(f"{who}: {own[0]['note']}.")
    return notes


def _failures(rows: Sequence[Row], labels: Labels) -> list[str]:
    notes = []
    for own in grouped([row for row in rows if row["n_failed"]], "estimator"):
        by_scenario = {row["scenario"]: row["n_failed"] for row in own}
        count = sum(by_scenario.values())
        notes.append(f"{labels.estimator(own[0]['estimator'])}: {count} failed fits are left out.")
    return notes


def _baselines(rows: Sequence[Row], labels: Labels) -> list[str]:
    names = distinct([row for row in rows if "baseline" in row], "baseline")
    return [f"The baseline is {' or '.join(map(labels.estimator, names))}."] if names else []


def benchmarks(rows: Sequence[Row], plan: Sequence[Entry], labels: Labels) -> list[str]:
    apart = [row for row in rows if row["estimator"] in plan[row["scenario"] - 1].benchmarks]
    names = ", ".join(map(labels.estimator, distinct(apart, "estimator")))
    return [f"Shown as a benchmark, and not competing: {names}."] if names else []


def table_notes(
    rows: Sequence[Row], plan: Sequence[Entry], labels: Labels, has_marks: bool = False
) -> list[str]:
    return [
        *(benchmarks(rows, plan, labels) if has_marks else ()),
        *_baselines(rows, labels),
        *meaning_of_groups(rows, plan, labels),
        *_row_notes(rows, plan, labels),
        *caveats(rows, plan, labels),
        *_failures(rows, labels),
    ]
