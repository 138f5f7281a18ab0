"""Closed forms, for the estimators whose mean and covariance are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdreg_sim.dgp.process import Process
from hdreg_sim.estimators.base import Estimator
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.components import PCR
from hdreg_sim.estimators.intervals import smoother, with_contrasts
from hdreg_sim.estimators.ols import OLS
from hdreg_sim.estimators.path import Grid
from hdreg_sim.estimators.ridge import Ridge
from hdreg_sim.metrics.draws import Array, Times

Exact = dict[tuple[str, str], float]  # by metric and term


@dataclass(frozen=True)
class Law:
    """The error in (intercept, slopes) has mean `bias` and covariance F'F."""

    bias: Array
    F: Array
    sigma2: tuple[float, float] | None = None  # the two noise-variance estimates' biases


def in_sample_moments(process: Process) -> Times:
    """d -> d M, with M the mean of (1, x)(1, x)' over the fixed design's rows."""
    X = np.insert(process.fixed_design()[0], 0, 1.0, axis=1) / np.sqrt(process.n)
    root = np.asarray(np.linalg.qr(X, mode="r"))
    return lambda D: D @ root.T @ root


def _fixed_design(
    estimator: Estimator, process: Process, setup: Setup
) -> Callable[[float | None], Law]:
    truth, X, columns = process.truth(range(1)), process.fixed_design(), estimator.seen(setup)
    mean = truth.coef[:, :1] + X[0] @ truth.coef[0, 1:]
    block = Block(X, mean, setup, process.streams, range(1)).keep(columns)
    sd = np.sqrt(truth.sigma2[0]) * np.broadcast_to(process.noise.relative_sd(X), mean.shape)[0]

    def law(at: float | None) -> Law:
        chosen = None if at is None else Grid({name: np.array([[at]]) for name in ("lam", "k")})
        gain = estimator.linear_gain(block, chosen or estimator.estimate(block).chosen)
        assert gain is not None
        L = np.zeros((process.n, process.p + 1))
        L[:, [0, *(j + 1 for j in columns)]] = smoother(estimator, block, 0, gain[0])
        coef, biases = mean[0] @ L, None
        room = (
            process.n
            - estimator.intercept
            - block.full(estimator.standardize, estimator.intercept).rank[0]
        )
        if isinstance(estimator, OLS) and process.noise.equal_variances and room > 0:
            rss = room * truth.sigma2[0] + ((mean[0] - coef[0] - X[0] @ coef[1:]) ** 2).sum()
            biases = (rss / room - truth.sigma2[0], rss / process.n - truth.sigma2[0])
        return Law(coef - truth.coef[0], L * sd[:, None], biases)

    return law


def _gaussian_design(estimator: Estimator, process: Process, setup: Setup) -> Law | None:
    """E (X'X)^-1 is Sigma^-1 / (df - p - 1). Columns left out act as more noise."""
    truth, seen, n = process.truth(range(1)), list(estimator.seen(setup)), process.n
    room = n - estimator.intercept - len(seen)
    if room < 2 or (process.intercept and not estimator.intercept):
        return None
    unit = np.zeros((len(seen), process.p))
    unit[np.arange(len(seen)), seen] = 1.0
    rows, beta = process.design.times_covariance(unit), truth.coef[0, 1:]
    try:
        root = np.linalg.inv(np.linalg.cholesky(rows[:, seen]))
    except np.linalg.LinAlgError:
        return None
    omitted, bias = beta.copy(), np.zeros(process.p + 1)
    omitted[seen] = 0.0
    bias[1:] = -omitted
    bias[1:][seen] = root.T @ (root @ (rows @ omitted))
    extra = float(process.design.times_covariance(bias[None, 1:].copy())[0] @ bias[1:])
    variance = truth.sigma2[0] + extra
    F = np.zeros((len(seen) + 1, process.p + 1))
    F[0, 0] = estimator.intercept * np.sqrt(variance / n * (1 + len(seen) / (room - 1)))
    F[1:, 1:][:, seen] = root * np.sqrt(variance / (room - 1))
    return Law(bias, F, (extra, variance * room / n - truth.sigma2[0]))


def closed_forms(
    estimator: Estimator,
    process: Process,
    setup: Setup,
    terms: list[str],
    points: list[float | None],
) -> list[Exact]:
    """The exact values at each point of a path, or at the one fit (None)."""
    linear = isinstance(estimator, OLS) or (
        isinstance(estimator, Ridge | PCR)
        and (estimator.keeps_path or (estimator.fixed and not estimator.given("fraction")))
    )
    laws: list[Law | None] = [None] * len(points)
    if linear and not process.beta.varies:
        if process.fixed:
            laws = list(map(_fixed_design(estimator, process, setup), points))
        elif (
            isinstance(estimator, OLS) and process.design.gaussian and process.noise.equal_variances
        ):
            laws = [_gaussian_design(estimator, process, setup)]
    in_sample = in_sample_moments(process) if process.fixed and laws[0] else None
    return [
        _values(law, estimator, process, setup, terms, in_sample) if law else {} for law in laws
    ]


def _values(
    law: Law,
    estimator: Estimator,
    process: Process,
    setup: Setup,
    terms: list[str],
    in_sample: Times | None,
) -> Exact:
    def tidy(bias: Array) -> Array:
        return np.where(np.abs(bias) > 1e-12 * np.abs(process.coefficients()).max(), bias, 0.0)

    mean = tidy(law.bias)
    bias, variance = with_contrasts(mean, setup), (with_contrasts(law.F, setup) ** 2).sum(0)
    slopes = slice(1, process.p + 1)
    bias, variance = (
        np.append(bias, np.linalg.norm(bias[slopes])),
        np.append(variance, variance[slopes].sum()),
    )
    named, mse = [*terms[: len(bias) - 1], "all"], bias**2 + variance
    columns = {
        "bias": bias,
        "bias2": bias**2,
        "variance": variance,
        "mse": mse,
        "empirical_se": np.sqrt(variance),
        "rmse": np.sqrt(mse),
    }
    exact = {
        (metric, term): value
        for metric, values in columns.items()
        for term, value in zip(named, values.tolist())
    }
    if law.sigma2:
        exact["bias", "sigma2"], exact["bias", "sigma2_ml"] = tidy(np.array(law.sigma2)).tolist()
    truth = process.truth(range(1))
    sigma2, signal = truth.sigma2[0], truth.signal[0]
    out_of_sample = process.times_moments if process.design.known_moments else None
    for name, times in (("risk", out_of_sample), ("in_sample_risk", in_sample)):
        if times:
            parts = (times(mean[None]) * mean).sum(), (times(law.F) * law.F).sum()
            exact[f"{name}_bias2", "all"], exact[f"{name}_variance", "all"] = parts
            exact[name, "all"] = sum(parts)
    if out_of_sample and signal > 0 and sigma2 > 0:
        risk = exact["risk", "all"]
        exact["relative_risk", "all"], exact["relative_test_error", "all"] = (
            risk / signal,
            1 + risk / sigma2,
        )
        exact["pve", "all"] = 1 - (risk + sigma2) / (signal + sigma2)
    if isinstance(estimator, OLS) and not mean.any():
        if not process.fixed:
            used = len(estimator.seen(setup)) + estimator.intercept
            exact["in_sample_risk", "all"] = sigma2 * used / process.n
        if (
            process.noise.kind == "gaussian"
            and sigma2 > 0
            and estimator.interval.kind == "least_squares"
        ):
            estimated = (term for term, spread in zip(named, variance) if spread > 0)
            exact.update({("coverage", term): estimator.interval.level for term in estimated})
    return exact
