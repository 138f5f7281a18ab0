"""The tables of a `fit`, arranged for reading."""

from typing import Any

from hdreg_sim.report.table import BEST, MISSING, Cell, Table, plain_number, with_error

MOST_TERMS = 40
TITLES = {
    "ols": ("Least squares, with 95% intervals", 1),
    "ols_fit": ("The least-squares fit", 1),
    "contrasts": ("Contrasts", 1),
    "anova": ("Analysis of variance", 2),
    "vif": ("Variance inflation factors (generalised, for a factor)", 1),
    "subsets": ("The best subset of each size", 2),
    "components": ("Principal components of the standardised predictors", 1),
    "explained_variance": (
        "Variance explained by PCR and PLS, and cross-validated error",
        2,
    ),
}


def _plain(name: str, title: str, frame: Any, stubs: int) -> Table:
    if name == "ols_fit":  # one long row reads better as a column
        frame = frame.melt(var_name="statistic")
    rows = [[Cell(plain_number(value)) for value in row] for row in frame.itertuples(index=False)]
    return Table(name, title, list(map(str, frame.columns)), rows, stubs)


def errors(frames: dict[str, Any], facts: dict[str, Any]) -> Table:
    frame, rows = frames["estimators"], []
    columns = list(frame.columns)
    parameters = columns[columns.index("tune") + 1 : columns.index("df")]
    for row in frame.to_dict("records"):
        values = {name: plain_number(row[name], 3) for name in parameters}
        tuning = [f"{name} = {value}" for name, value in values.items() if value != MISSING]
        best = row["excess"] == 0
        rows.append(
            [
                Cell(row["estimator"]),
                Cell(", ".join(tuning) or MISSING),
                Cell(plain_number(row["df"], 3)),
                Cell(
                    with_error(row["error"], row["error_se"]),
                    BEST if best and len(frame) > 1 else "",
                ),
                Cell(MISSING if best else with_error(row["excess"], row["excess_se"])),
            ]
        )
    if "mean_only" in facts:
        baseline = ["(the mean alone)", MISSING, "0", with_error(*facts["mean_only"]), MISSING]
        rows.append([Cell(text) for text in baseline])
    note = (
        "Cells read value (standard error). * is the least; 'above least' is the paired difference "
        "from it."
    )
    title = f"Mean squared error in predicting {facts['response']}, from {facts['error_from']}"
    header = ["estimator", "tuning", "df", "error", "above least"]
    return Table("errors", title, header, rows, 2, [note])


def coefficients(frames: dict[str, Any], column: str, facts: dict[str, Any]) -> Table:
    frame = frames["coefficients"]
    terms, notes = list(frame.term.unique()), []
    if len(terms) > MOST_TERMS + 1:
        size = frame.standardized.abs().groupby(frame.term, sort=False).mean().drop("intercept")
        kept = {"intercept", *size.nlargest(MOST_TERMS).index}
        notes = [f"The {MOST_TERMS} largest of {len(size):,} slopes; all are in coefficients.csv."]
        terms = [term for term in terms if term in kept]
    wide = frame.pivot(index="term", columns="estimator", values=column).loc[
        terms, frame.estimator.unique()
    ]
    rows = [
        [Cell(term), *(Cell(plain_number(v)) for v in values)]
        for term, values in zip(terms, wide.to_numpy())
    ]
    units = (
        "in the original units"
        if column == "estimate"
        else "per standard deviation of x (divisor n - 1)"
    )
    return Table(
        "coefficients" if column == "estimate" else column,
        f"Coefficients {units}, from {facts['n']:,} rows",
        ["term", *wide.columns],
        rows,
        1,
        notes,
    )


def all_tables(frames: dict[str, Any], facts: dict[str, Any]) -> list[Table]:
    tables = [
        errors(frames, facts),
        coefficients(frames, "estimate", facts),
        coefficients(frames, "standardized", facts),
    ]
    tables += [
        _plain(name, title, frames[name], stubs)
        for name, (title, stubs) in TITLES.items()
        if name in frames
    ]
    if len(frames["correlations"]) <= 13:
        tables.append(_plain("correlations", "Correlations", frames["correlations"].round(3), 1))
    for name, title in (
        ("loadings", "Correlations with the principal components"),
        ("pls_loadings", "PLS loadings"),
    ):
        if name in frames and frames[name].term.nunique() <= MOST_TERMS:
            frame = frames[name].query("component <= 4")
            wide = frame.pivot(index="term", columns="component", values="loading").loc[
                frame.term.unique()
            ]
            tables.append(_plain(name, title, wide.round(3).reset_index(), 1))
    return tables
