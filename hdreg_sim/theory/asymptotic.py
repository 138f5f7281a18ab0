"""The values that metrics tend to as n and p grow together, where they are known."""

from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.process import Process
from hdreg_sim.metrics.draws import ALL
from hdreg_sim.theory.exact import Exact, relative_to_noise
from hdreg_sim.theory.lasso_limit import lasso_limit
from hdreg_sim.theory.population import Limit, is_steady, population_of
from hdreg_sim.theory.ridge_limit import ridge_limit

LIMITS = {"none": ridge_limit, "squared": ridge_limit, "absolute": lasso_limit}


@dataclass(frozen=True)
class Penalty:
    kind: str  # see `Estimator.plain_penalty`
    lam: Array  # (points,)
    standardize: bool
    intercept: bool


def _assumptions_hold(process: Process, intercept: bool) -> bool:
    """Random rows that are a linear map of independent variables, and independent equal noise."""
    design, noise = process.design, process.noise
    if process.fixed or not (design.gaussian or design.independent):
        return False
    if process.beta.foreign and process.beta.varies:  # it would have to be called very often
        return False
    if noise.foreign or not noise.spherical or noise.moments_below <= 2:
        return False
    return intercept or not (process.intercept or design.mean(process.p).any())


def asymptotic_values(process: Process, penalty: Penalty) -> list[Exact]:
    """At each point. Empty where the assumptions fail."""
    if penalty.kind not in LIMITS or not _assumptions_hold(process, penalty.intercept):
        return []
    population = population_of(process, penalty.standardize)
    rows = process.n - penalty.intercept
    limit = LIMITS[penalty.kind](population, rows, penalty.lam)
    if limit is None:
        return []
    values = _with_prediction(limit, population.sigma2, population.signal, process, penalty)
    return [
        {metric: {ALL: float(along[point])} for metric, along in values.items()}
        for point in range(len(penalty.lam))
    ]


def _with_prediction(
    limit: Limit, sigma2: Array, signal: Array, process: Process, penalty: Penalty
) -> dict[str, Array]:
    """By metric, (points,)."""
    risk = limit.slopes_risk + penalty.intercept * (limit.slopes_risk + sigma2) / process.n
    values = {**limit.values, "risk": risk.mean(1), "rmse": np.sqrt(limit.values["mse"])}
    if signal.all() and sigma2.all():
        for name, ratio in relative_to_noise(risk, sigma2, signal).items():
            if is_steady(signal) or (name == "relative_test_error" and is_steady(sigma2)):
                values[name] = ratio.mean(1)
    if "bias2" in values:
        values["bias"] = np.sqrt(values["bias2"])
        values["variance"] = values["mse"] - values["bias2"]
        values["empirical_se"] = np.sqrt(np.maximum(values["variance"], 0))
        values["risk_variance"] = values["risk"] - values["risk_bias2"]
    return values
