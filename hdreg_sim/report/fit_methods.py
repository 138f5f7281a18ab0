"""The methods section of a `fit`."""

from typing import Any

from hdreg_sim.inference.catalogue import PROCEDURES
from hdreg_sim.settings import summary_of


def _intervals(coefficients: Any) -> list[str]:
    """A line for each kind and level, with the estimators that have it."""
    given = coefficients.dropna(subset=["interval", "lower"])
    lines = []
    for (kind, level), rows in given.groupby(["interval", "level"], sort=False):
        labels = ", ".join(rows.estimator.unique())
        line = f"{labels}: {kind} at {100 * level:g}%, in coefficients.csv."
        if kind in PROCEDURES:
            line += f" {summary_of(PROCEDURES[kind])}"
        lines.append(line)
    return lines or ["No estimator has one here."]


def methods_section(manifest: dict[str, Any], frames: dict[str, Any]) -> dict[str, list[str]]:
    """The lines under each heading."""
    facts = manifest["data"]
    about = facts.get("about", {})
    study = manifest.get("study", "study.yaml")
    return {
        "Data": [
            f"{facts['response']} is predicted from {facts['p']} columns, on {facts['n']} training "
            "rows."
        ],
        "Estimators": [
            f"{row.estimator}: {about.get(row.estimator, row.method)}"
            for row in frames["estimators"].itertuples()
        ],
        "Prediction error": [
            f"From {facts['error_from']}. An estimator sees none of the rows that it predicts, "
            "either in fitting or in any selection or tuning that it does."
        ],
        "Intervals": _intervals(frames["coefficients"]),
        "Simulation": [
            f"{study}, beside this report, asks which estimator does best on data like these."
        ],
    }
