"""The rows of the result tables. In the files, each follows its scenario and swept keys."""

from typing import Any, NamedTuple

import numpy as np


class SummaryRow(NamedTuple):
    estimator: str
    term: str
    metric: str
    value: float
    mcse: float
    exact: float
    n_ok: int
    n_failed: int
    note: str
    asymptotic: float = np.nan


class PathRow(NamedTuple):
    estimator: str
    parameter: str
    at: float
    term: str
    metric: str
    value: float
    mcse: float
    exact: float
    n_ok: int
    n_failed: int
    note: str
    asymptotic: float = np.nan


class ComparisonRow(NamedTuple):
    estimator: str
    metric: str
    baseline: str
    difference: float
    difference_mcse: float
    ratio: float
    ratio_mcse: float
    n_pairs: int
    best: bool | None = None
    tied_with_best: bool | None = None
    median_ratio: float = np.nan
    median_ratio_mcse: float = np.nan


class DiagnosticRow(NamedTuple):
    estimator: str
    n_ok: int
    n_failed: int
    n_warned: int
    edge_rate: float = np.nan
    parameter: str = ""
    note: str = ""


class FailureRow(NamedTuple):
    estimator: str
    status: str
    message: str
    count: int  # type: ignore[assignment]
    first_replicate: int


class TimingRow(NamedTuple):
    estimator: str
    fits: int
    seconds: float
    ms_per_fit: float


TABLES: dict[str, Any] = {
    "summary": SummaryRow,
    "paths": PathRow,
    "comparisons": ComparisonRow,
    "diagnostics": DiagnosticRow,
    "failures": FailureRow,
    "timings": TimingRow,
}
RowsByTable = dict[str, list[Any]]


def columns_of_type(kind: type) -> set[str]:
    return {
        name
        for row in TABLES.values()
        for name, annotation in row.__annotations__.items()
        if annotation is kind
    }
