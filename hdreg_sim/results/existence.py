"""Metrics whose expectation does not exist. Their sample means look precise, and mean nothing."""

from dataclasses import dataclass

import numpy as np

from hdreg_sim.metrics.draws import Draws
from hdreg_sim.study.scenario import NOISE_TERMS, Scenario

# The order of the highest moment of the estimate that a metric averages.
ORDERS = {
    **dict.fromkeys(("bias", "bias2", "risk_bias2", "width"), 1),
    **dict.fromkeys(("variance", "empirical_se", "mse", "rmse", "model_se", "se_ratio"), 2),
    **dict.fromkeys(("risk", "risk_variance", "relative_risk", "relative_test_error", "pve"), 2),
}
ABSENT = "does not exist"


@dataclass(frozen=True)
class Tails:
    """An estimate has finite moments only below these orders."""

    coefficients: float = np.inf
    noise_variance: float = np.inf

    def exists(self, metric: str) -> bool:
        return ORDERS.get(metric, 0) < self.coefficients

    def verdict(
        self, metric: str, term: str, value: float, mcse: float
    ) -> tuple[float, float, str]:
        """The value and error that may be shown, and why if they are not both."""
        order, noise = ORDERS.get(metric, 0), term in NOISE_TERMS
        limit = self.noise_variance if noise else self.coefficients
        cause = "the noise has heavy tails" if noise else "p is too near n"
        if order >= limit:
            return np.nan, np.nan, f"{ABSENT}: {cause}; use median_error"
        if 2 * order >= limit:
            return value, np.nan, f"converges slowly, with no finite Monte Carlo error: {cause}"
        return value, mcse, ""


def tails(scenario: Scenario | None, label: str, draws: Draws) -> list[Tails]:
    """For each point. Least squares on a random design is like a t on |rows - p| + 1 df."""
    first = draws.first
    if scenario is None:
        return [Tails()] * len(first.estimate)
    process, setup, estimator = scenario.process, scenario.setup, scenario.jobs[label].estimator
    p = len(estimator.seen(setup))
    rows, unpenalised = process.n - estimator.intercept, np.zeros(len(first.estimate), bool)
    untuned = getattr(estimator, "rule", "fixed") in ("fixed", "path")
    if process.design.continuous and not process.fixed and untuned and "df" in first.columns:
        full = first.columns["df"] > min(p, rows) - 1e-9
        unpenalised[:] = (full & (first.columns.get("lam", 0) == 0)).all((1, 2))
    noise = getattr(process.noise, "df", np.inf) / 2
    return [Tails(abs(rows - p) + 1 if wild else np.inf, noise) for wild in unpenalised]
