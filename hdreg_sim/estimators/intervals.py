"""Standard errors and intervals, for the intercept, the slopes and the contrasts, in that order.

A t interval is recorded as its centre's standard error `se` and `se_df`, and the bootstrap as
`lower` and `upper`. `centre` is recorded when it is not the estimate itself.
"""

import numpy as np

from hdreg_sim.estimators.base import ERROR, Estimate, Estimator, Fits, fail
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.least_squares import least_squares, whitened
from hdreg_sim.estimators.subsets import refit
from hdreg_sim.estimators.training import Training
from hdreg_sim.kernels.compiler import Array

RESAMPLE_ENTRIES = 2**19  # of the designs that are refitted at once


def with_contrasts(coef: Array, setup: Setup) -> Array:
    if setup.contrasts is None:
        return coef
    return np.concatenate([coef, (coef[..., None, :] * setup.contrasts).sum(-1)], axis=-1)


def _functionals(full: Training, setup: Setup) -> tuple[Array, Array]:
    """The intercept and contrasts as weights on the standardised slopes, and ybar's variance."""
    A = np.eye(1, full.p + 1)
    if setup.contrasts is not None:
        A = np.vstack([A, setup.contrasts])
    on_slopes = (A[:, 1:] - A[:, :1] * full.mean[:, None, :-1]) / full.scale[:, None]
    return on_slopes, full.intercept * A[:, 0] ** 2 / full.n[:, None]


def _arrange(slopes: Array, others: Array, sigma2: Array, full: Training) -> Array:
    mantissa, exponent = np.frexp(full.scale)  # the square of a tiny scale would underflow
    variance = np.hstack([others[:, :1], slopes / mantissa**2, others[:, 1:]])
    se = np.sqrt(variance * sigma2[:, None])
    se[:, 1 : full.p + 1] = np.ldexp(se[:, 1 : full.p + 1], -exponent)
    return se


def least_squares_t(full: Training, setup: Setup) -> Fits:
    fit = least_squares(full)
    A, of_mean = _functionals(full, setup)
    others = of_mean + (whitened(full, A) ** 2).sum(2)
    result = {
        "se": _arrange(fit.variance, others, fit.sigma2, full),
        "se_df": fit.df_residual * 1.0,
    }
    if setup.tests:
        result["p_value"] = np.column_stack([_f_test(full, columns) for columns in setup.tests])
    return result


def _f_test(full: Training, columns: object) -> Array:
    """The p-value of dropping some columns from the full model."""
    from scipy.special import fdtrc

    fit, support = least_squares(full), np.ones((len(full), 1, full.p), bool)
    support[:, 0, columns] = False  # type: ignore[index]
    coef, _, size = refit(full, support)
    rss, df = ((full.z - (coef @ full.Z.mT)[:, 0]) ** 2).sum(1) + full.rest, full.rank - size[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return fdtrc(df, fit.df_residual, np.maximum(rss - fit.rss, 0) / df / fit.sigma2)


def naive_t(full: Training, setup: Setup, coef: Array) -> Fits:
    """Least squares on the selected columns. A slope left out gets the interval [0, 0]."""
    support = np.ascontiguousarray(coef[:, None, 1:] != 0)
    slopes, variance, size = (result[:, 0] for result in refit(full, support))
    rss = ((full.z - (full.Z @ slopes[:, :, None])[:, :, 0]) ** 2).sum(1) + full.rest
    df = full.n - full.intercept - size
    A, of_mean = _functionals(full, setup)
    # a'(X_A'X_A)^-1 a, with the identity standing in for the columns left out.
    width = min(full.Z.shape[1:])
    kept = np.argsort(~support, axis=2, kind="stable")[:, :, :width]
    ZA, AA = (np.take_along_axis(M * support, kept, 2) for M in (full.Z, A))
    padding = np.eye(width) * ~np.take_along_axis(support, kept, 2)
    others = of_mean + (AA @ np.linalg.pinv(ZA.mT @ ZA + padding, hermitian=True) * AA).sum(2)
    se = _arrange(variance, others, rss / np.where(df > 0, df, np.nan), full)
    return {"centre": with_contrasts(full.original(slopes), setup), "se": se, "se_df": df * 1.0}


def credible(full: Training, setup: Setup, lam: Array, sigma: float | None) -> Fits:
    """The slopes' posterior covariance is sigma^2 (X'X + lam I)^-1.

    Without sigma, it gets the prior 1 / sigma^2, and the posterior is a t on n - 1 df.
    """
    spectrum, V = full.spectrum, full.directions
    reciprocal = spectrum.reciprocal(lam)
    A, of_mean = _functionals(full, setup)

    def variance(squares: Array, length: Array | float) -> Array:
        """Directions outside the design's row space keep the prior's variance, 1 / lam."""
        outside = np.where((spectrum.rank < full.p)[:, None], length - squares.sum(2), 0.0)
        prior = np.where(outside > 1e-12 * length, outside / np.where(lam > 0, lam, np.nan), 0.0)
        return (squares @ reciprocal)[:, :, 0] + prior

    df = np.full(len(full), np.inf) if sigma else full.n - float(full.intercept)
    explained = (spectrum.along**2 * spectrum.d * reciprocal[:, :, 0]).sum(1)
    sigma2 = np.full(len(full), sigma**2) if sigma else np.maximum(full.tss - explained, 0) / df
    others = of_mean + variance((A @ V) ** 2, (A**2).sum(2))
    return {"se": _arrange(variance(V**2, 1.0), others, sigma2, full), "se_df": df}


def bootstrap(estimator: Estimator, block: Block, estimate: Estimate) -> Fits:
    """Resample the residuals, refit, and read the limits off the refits' quantiles."""
    interval, fits, setup = estimator.interval, estimate.fits, block.setup
    n, coef = setup.n, fits["coef"]
    fitted = coef[:, :1] + (block.X @ coef[:, 1:, None])[:, :, 0]
    residuals = block.y - fitted
    room = n - estimator.intercept - fits.get("df", np.count_nonzero(coef[:, 1:], axis=1))
    fail(fits, room < 1e-6, ERROR, "the fit leaves no residual df, so nothing to resample")
    if interval.residuals == "corrected" and interval.kind != "bootstrap_notes":
        residuals -= residuals.mean(1, keepdims=True)
        residuals *= np.sqrt(n / np.maximum(room, 1e-6))[:, None]
    held = None if interval.retune and "edge" in fits else estimate.chosen
    gain = None if held is None and estimate.chosen else estimator.linear_gain(block, held)
    point = with_contrasts(coef, setup)
    lower, upper, se = np.full((3, *point.shape), np.nan)
    tails = np.array([1 - interval.level, 1 + interval.level]) / 2
    step = max(1, RESAMPLE_ENTRIES // (n if gain is not None else n * setup.p + 1000 * setup.p))
    for i in np.flatnonzero((fits["status"] < ERROR) & np.isfinite(coef).all(1)).tolist():
        rng, refits = block.streams.generator("bootstrap", block.replicates[i]), []
        linear = None if gain is None else smoother(estimator, block, i, gain[i])
        for first in range(0, interval.resamples, step):
            count = min(step, interval.resamples - first)
            y = fitted[i] + residuals[i][rng.integers(n, size=(count, n))]
            if linear is not None:
                refits.append(y @ linear)
            else:
                again = estimator.estimate(block.resampled(i, y), held and held.repeated(i, count))
                refits.append(
                    np.where(again.fits["status"][:, None] < ERROR, again.fits["coef"], np.nan)
                )
        draws = np.sort(with_contrasts(np.vstack(refits), setup).T)
        if np.isnan(draws).any():
            fail(fits, np.arange(len(coef)) == i, ERROR, "the fit to a bootstrap resample failed")
            continue
        low, high = _quantiles(draws, tails)
        reflected = interval.kind != "bootstrap_percentile"
        lower[i], upper[i] = (2 * point[i] - high, 2 * point[i] - low) if reflected else (low, high)
        se[i] = draws.std(1, ddof=1)
    return {"lower": lower, "upper": upper, "se": se}


def _quantiles(ordered: Array, levels: Array) -> Array:
    """The (B + 1) q-th of B sorted values in each row: the 25th and 975th of 999."""
    count = ordered.shape[1]
    place = np.clip((count + 1) * levels - 1, 0, count - 1)
    below = np.minimum(place.astype(int), count - 2)
    return (ordered[:, below] + (place - below) * (ordered[:, below + 1] - ordered[:, below])).T


def smoother(estimator: Estimator, block: Block, i: int, gain: Array) -> Array:
    """L with coef = y L, for a linear estimator on one sample's design."""
    full = block.full(estimator.standardize, estimator.intercept)
    V, mean, scale = full.directions[i], full.mean[i, :-1], full.scale[i]
    slopes = ((block.X[i] - mean) / scale @ V * gain) @ V.T / scale
    return np.column_stack([full.intercept / block.setup.n - slopes @ mean, slopes])


def limits(fits: Fits, point: Array, level: float) -> tuple[Array, Array]:
    """The lower and upper limits that the recorded columns stand for."""
    if "lower" in fits:
        return fits["lower"], fits["upper"]
    from scipy.special import stdtrit

    df, place = np.unique(fits["se_df"], return_inverse=True)
    half = stdtrit(df, (1 + level) / 2)[place, None] * fits["se"]
    centre = fits.get("centre", point)
    return centre - half, centre + half
