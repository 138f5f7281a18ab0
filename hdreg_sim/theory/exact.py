"""Closed forms, for the estimators whose mean and covariance are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.process import Process
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.least_squares import smoother
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.metrics.draws import ACTIVE, ALL, INACTIVE, NOISE_TERMS

Exact = dict[str, dict[str, float]]  # by metric, then by term
ROUNDING = 1e-12  # a bias below this share of the largest coefficient is zero


@dataclass(frozen=True)
class Law:
    """The error in (intercept, slopes) has mean `bias` and covariance F'F."""

    bias: Array
    F: Array
    noise_biases: tuple[float, float] | None = None  # of the two noise-variance estimates


def closed_forms(
    estimator: Estimator,
    process: Process,
    setup: Setup,
    terms: Sequence[str],
    groups: Sequence[str] = (ACTIVE, INACTIVE),
) -> list[Exact]:
    """The exact values at each point of a path, or at the one fit. Empty if there are none."""
    if not estimator.is_linear or process.beta.varies or process.noise.foreign:
        return []
    if process.noise.moments_below <= 2:
        return []
    if process.fixed:
        laws = _fixed_design(estimator, process, setup)
    elif estimator.is_least_squares and process.design.gaussian and process.noise.spherical:
        laws = _gaussian_design(estimator, process, setup)
    else:
        return []
    found = []
    for law in laws:
        law = _tidied(law, process)
        exact = _estimation(law, process, setup, terms, groups) | _prediction(law, process)
        if estimator.is_least_squares and not law.bias.any():
            exact |= _of_unbiased_least_squares(exact, estimator, process, setup)
        found.append(exact)
    return found


def _fixed_design(estimator: Estimator, process: Process, setup: Setup) -> Iterator[Law]:
    """The coefficients are y L, with L known."""
    first, columns = process.draw(range(1)), estimator.seen(setup)
    X, mean, truth = first.X[0], first.mean[0], first.truth
    sigma2 = truth.sigma2[0]
    block = Block.of_one(X, first.y[0], setup, process.streams).with_columns(columns)
    full = block.full(estimator.standardize, estimator.intercept)
    residual_df = process.n - estimator.intercept - full.rank[0]
    grid = estimator.estimate(block).chosen
    points = [grid.at(np.array([i])) for i in range(grid.points)] if grid else [None]
    for point in points:
        gain = estimator.linear_gain(block, point)
        assert gain is not None
        L = np.zeros((process.n, process.p + 1))
        L[:, [0, *(j + 1 for j in columns)]] = smoother(full, block.X[0], 0, gain[0])
        coef = mean @ L
        biases = None
        if estimator.is_least_squares and process.noise.spherical and residual_df > 0:
            rss = residual_df * sigma2 + ((mean - coef[0] - X @ coef[1:]) ** 2).sum()
            biases = (rss / residual_df - sigma2, rss / process.n - sigma2)
        yield Law(coef - truth.coef[0], np.sqrt(sigma2) * process.noise.whitened(L, X), biases)


def _gaussian_design(estimator: Estimator, process: Process, setup: Setup) -> Iterator[Law]:
    """E (X'X)^-1 is Sigma^-1 / (df - p - 1). Columns left out act as more noise."""
    truth, seen, n = process.truth(range(1)), list(estimator.seen(setup)), process.n
    residual_df = n - estimator.intercept - len(seen)
    if residual_df < 2 or (process.intercept and not estimator.intercept):
        return
    unit = np.zeros((len(seen), process.p))
    unit[np.arange(len(seen)), seen] = 1.0
    rows = process.design.times_covariance(unit)
    try:
        root = np.linalg.inv(np.linalg.cholesky(rows[:, seen]))
    except np.linalg.LinAlgError:
        return
    omitted = truth.coef[0, 1:].copy()
    omitted[seen] = 0.0
    bias = np.append(0.0, -omitted)
    bias[1:][seen] = root.T @ (root @ (rows @ omitted))
    extra = float(process.design.times_covariance(bias[None, 1:].copy())[0] @ bias[1:])
    variance = truth.sigma2[0] + extra
    F = np.zeros((len(seen) + 1, process.p + 1))
    F[0, 0] = estimator.intercept * np.sqrt(variance / n * (1 + len(seen) / (residual_df - 1)))
    F[1:, 1:][:, seen] = root * np.sqrt(variance / (residual_df - 1))
    yield Law(bias, F, (extra, variance * residual_df / n - truth.sigma2[0]))


def _tidied(law: Law, process: Process) -> Law:
    def tidy(bias: Array) -> Array:
        return np.where(np.abs(bias) > ROUNDING * np.abs(process.coefficients()).max(), bias, 0.0)

    biases = law.noise_biases and tuple(tidy(np.array(law.noise_biases)).tolist())
    return Law(tidy(law.bias), law.F, biases)


def _estimation(
    law: Law, process: Process, setup: Setup, terms: Sequence[str], groups: Sequence[str]
) -> Exact:
    slopes = slice(1, process.p + 1)
    bias = with_contrasts(law.bias, setup.contrasts)
    variance = (with_contrasts(law.F, setup.contrasts) ** 2).sum(0)
    names = [*terms[: len(bias)], ALL]
    bias = np.append(bias, np.linalg.norm(bias[slopes]))
    variance = np.append(variance, variance[slopes].sum())
    mse = bias**2 + variance
    columns = {
        "bias": bias,
        "bias2": bias**2,
        "variance": variance,
        "mse": mse,
        "empirical_se": np.sqrt(variance),
        "rmse": np.sqrt(mse),
    }
    exact = {metric: dict(zip(names, values.tolist())) for metric, values in columns.items()}
    active = process.coefficients()[0, 1:] != 0
    for group, members in zip(groups, (active, ~active)):
        if members.any():
            exact["bias"][group] = float(bias[slopes][members].mean())
            exact["mse"][group] = float(mse[slopes][members].mean())
    truth = with_contrasts(process.coefficients()[0], setup.contrasts)
    relative = {names[j]: float(bias[j] / truth[j]) for j in np.flatnonzero(truth)}
    if active.any():
        average = float((bias[slopes][active] / truth[slopes][active]).mean())
        relative |= {ALL: average, groups[0]: average}
    exact["relative_bias"] = relative
    if law.noise_biases:
        exact["bias"].update(zip(NOISE_TERMS, law.noise_biases))
    return exact


def relative_to_noise(risk: Array, sigma2: Array, signal: Array) -> dict[str, Array]:
    return {
        "relative_risk": risk / signal,
        "relative_test_error": 1 + risk / sigma2,
        "pve": 1 - (risk + sigma2) / (signal + sigma2),
    }


def _prediction(law: Law, process: Process) -> Exact:
    forms = {}
    if process.design.known_moments:
        forms["risk"] = process.times_moments
    if process.fixed:
        forms["in_sample_risk"] = process.times_sample_moments
    values = {}
    for name, times in forms.items():
        values[f"{name}_bias2"] = (times(law.bias[None]) * law.bias).sum()
        values[f"{name}_variance"] = (times(law.F) * law.F).sum()
        values[name] = values[f"{name}_bias2"] + values[f"{name}_variance"]
    truth = process.truth(range(1))
    sigma2, signal = truth.sigma2[0], truth.signal[0]
    if "risk" in values and signal > 0 and sigma2 > 0:
        values |= relative_to_noise(values["risk"], sigma2, signal)
    return {metric: {ALL: float(value)} for metric, value in values.items()}


def _of_unbiased_least_squares(
    known: Exact, estimator: Estimator, process: Process, setup: Setup
) -> Exact:
    sigma2 = float(process.truth(range(1)).sigma2[0])
    exact: Exact = {}
    if not process.fixed:
        used = len(estimator.seen(setup)) + estimator.intercept
        exact["in_sample_risk"] = {ALL: sigma2 * used / process.n}
    if process.noise.normal and sigma2 > 0 and estimator.interval.exact_for_least_squares:
        estimated = [term for term, mse in known["mse"].items() if mse > 0]
        exact["coverage"] = dict.fromkeys(estimated, estimator.interval.level)
    return exact
