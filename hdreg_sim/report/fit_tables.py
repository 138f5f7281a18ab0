"""The tables of a `fit`, arranged for reading."""

from dataclasses import replace
from typing import Any

from hdreg_sim.report.table import BEST, MISSING, Cell, Table, plain_number, with_error

# What a page has room for. The CSV files have the rest.
MOST_TESTS = 15
MOST_TERMS = 40
MOST_CORRELATIONS = 13
MOST_COMPONENTS = 4
DECIMALS = 3  # of a correlation or a loading

# Frames that are shown as they are: the title, and how many columns name a row.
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
LOADINGS = {
    "loadings": "Correlations with the principal components",
    "pls_loadings": "PLS loadings",
}
# The columns of the coefficients' frame: the table's name, and the units.
UNITS = {
    "estimate": ("coefficients", "in the original units"),
    "standardized": ("standardized", "per standard deviation of x (divisor n - 1)"),
}


def _plain(name: str, title: str, frame: Any, stubs: int = 1) -> Table:
    rows = [[Cell(plain_number(value)) for value in row] for row in frame.itertuples(index=False)]
    return Table(name, title, list(map(str, frame.columns)), rows, stubs)


def _error_row(row: dict[str, Any], parameters: list[str], has_rivals: bool) -> list[Cell]:
    values = {name: plain_number(row[name], 3) for name in parameters}
    tuning = [f"{name} = {value}" for name, value in values.items() if value != MISSING]
    best = row["excess"] == 0
    return [
        Cell(row["estimator"]),
        Cell(tuning[0] if tuning else MISSING),
        Cell(plain_number(row["df"], 3)),
        Cell(with_error(row["error"], row["error_se"]), BEST if best and has_rivals else ""),
        Cell(MISSING if best else with_error(row["excess"], row["excess_se"])),
    ]


def errors(frames: dict[str, Any], facts: dict[str, Any]) -> Table:
    frame = frames["estimators"]
    columns = list(frame.columns)
    parameters = columns[columns.index("tune") + 1 : columns.index("df")]
    rows = [_error_row(row, parameters, len(frame) > 1) for row in frame.to_dict("records")]
    if "mean_only" in facts:
        baseline = ["(the mean alone)", MISSING, "0", with_error(*facts["mean_only"]), MISSING]
        rows.append([Cell(text) for text in baseline])
    header = ["estimator", "tuning", "df", "error"]
    note = "Cells read value (standard error)."
    if len(frame) > 1:
        header.append("above least")
        note += " * is the least; 'above least' is the paired difference from it."
    if (frame[parameters].count(axis=1) > 1).any():
        note += " estimators.csv has any second tuning value."
    title = f"Mean squared error in predicting {facts['response']}, from {facts['error_from']}"
    return Table("errors", title, header, [row[: len(header)] for row in rows], 2, [note])


def _largest_terms(frame: Any) -> tuple[list[str], list[str]]:
    """The terms that there is room for, in their own order, and a note if some are left out."""
    intercept, *slopes = frame.term.unique()
    if len(slopes) <= MOST_TERMS:
        return [intercept, *slopes], []
    size = frame.standardized.abs().groupby(frame.term, sort=False).mean().drop(intercept)
    kept = set(size.nlargest(MOST_TERMS).index)
    note = f"The {MOST_TERMS} largest of {len(slopes):,} slopes; all are in coefficients.csv."
    return [intercept, *(term for term in slopes if term in kept)], [note]


def coefficients(frames: dict[str, Any], column: str, facts: dict[str, Any]) -> Table:
    frame = frames["coefficients"]
    terms, notes = _largest_terms(frame)
    labels = list(frame.estimator.unique())
    wide = frame.pivot(index="term", columns="estimator", values=column).loc[terms, labels]
    rows = [
        [Cell(term), *(Cell(plain_number(value)) for value in values)]
        for term, values in zip(terms, wide.to_numpy())
    ]
    name, units = UNITS[column]
    title = f"Coefficients {units}, from {facts['n']:,} rows"
    return Table(name, title, ["term", *labels], rows, 1, notes)


def inference(frames: dict[str, Any]) -> list[Table]:
    """For each estimator, the selected slopes first, and then those with the least p-values."""
    if "inference" not in frames or frames["inference"].empty:
        return []
    frame = frames["inference"]
    ranked = frame.sort_values(["selected", "p_value"], ascending=[False, True], kind="stable")
    shown = ranked.groupby("estimator").head(MOST_TESTS).sort_index()
    shown = shown.assign(selected=shown.selected.map({0: "no", 1: "yes"}))
    table = _plain("inference", "Tests and selected columns", shown, 2)
    if len(shown) < len(frame):
        table = replace(table, notes=[f"Up to {MOST_TESTS} for each; all are in inference.csv."])
    return [table]


def _loadings(name: str, title: str, frame: Any) -> Table:
    first = frame[frame.component <= MOST_COMPONENTS]
    wide = first.pivot(index="term", columns="component", values="loading")
    return _plain(name, title, wide.loc[first.term.unique()].round(DECIMALS).reset_index())


def all_tables(frames: dict[str, Any], facts: dict[str, Any]) -> list[Table]:
    if "ols_fit" in frames:  # one long row reads better as a column
        frames = {**frames, "ols_fit": frames["ols_fit"].melt(var_name="statistic")}
    tables = [errors(frames, facts), *(coefficients(frames, column, facts) for column in UNITS)]
    tables += inference(frames)
    for name, (title, stubs) in TITLES.items():
        if name in frames:
            tables.append(_plain(name, title, frames[name], stubs))
    correlations = frames["correlations"]
    if len(correlations) <= MOST_CORRELATIONS:
        tables.append(_plain("correlations", "Correlations", correlations.round(DECIMALS)))
    for name, title in LOADINGS.items():
        if name in frames and frames[name].term.nunique() <= MOST_TERMS:
            tables.append(_loadings(name, title, frames[name]))
    return tables
