"""Splitting a mean squared error into squared bias and variance, each with its error."""

import numpy as np

from hdreg_sim.metrics.draws import Array, Chunk, Draws, Times

Estimate = tuple[Array, Array]
PAIRED = 1024  # replicates whose pairs estimate tr(V^2)


def mean_error(draws: Draws) -> Estimate:
    return draws.once("mean error", lambda: draws.mean(lambda chunk: chunk.error))


def _squared_bias(square: Array, variance: Array, along: Array, trace: Array, R: int) -> Estimate:
    """|m|^2 - tr(V) / R is unbiased, and has variance 4 mu'V mu / R + 2 tr(V^2) / (R (R - 1)).

    `along` is m'V m, which overstates mu'V mu by tr(V^2) / R on average. Near mu = 0 it is mostly
    that noise, so it is shrunk further, by an amount that fades as it stands out from the noise.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        noise, dimensions = trace / R, np.maximum(variance**2 / trace, 1)
        signal = np.where(along > noise, along - noise - 6 * noise**2 / (dimensions * along), 0.0)
    spread = 4 * np.fmax(signal, 0) / R + 2 * trace / (R * (R - 1) or np.nan)
    return square - variance / R, np.sqrt(spread)


def by_term(draws: Draws) -> tuple[Estimate, Estimate]:
    """The squared bias and the variance of each term."""
    mean, R = mean_error(draws)[0], draws.count
    squares = draws.mean(lambda chunk: (chunk.error - mean[..., None]) ** 2)
    variance, mcse = (value * R / (R - 1 or np.nan) for value in squares)
    return _squared_bias(mean**2, variance, mean**2 * variance, variance**2, R), (variance, mcse)


def of_vector(draws: Draws, rows: slice, times: Times | None = None) -> tuple[Estimate, Estimate]:
    """The same for E d'M d, where d is the error in some rows. Without `times`, M = I."""
    mean, R = mean_error(draws)[0][:, rows, None], draws.count

    def weighted(errors: Array) -> Array:
        if times is None:
            return errors
        points, width, count = errors.shape
        return times(errors.mT.reshape(-1, width)).reshape(points, count, width).mT

    pull = weighted(mean)

    def parts(chunk: Chunk) -> Array:
        centred = chunk.error[:, rows] - mean
        return np.stack([(centred * weighted(centred)).sum(1), (centred * pull).sum(1)], 1)

    means, variances = draws.moments(parts)
    correction = R / (R - 1 or np.nan)
    variance, mcse = means[:, :1] * correction, np.sqrt(variances[:, :1] / R) * correction

    C = draws.first.error[:, rows, :PAIRED] - mean
    MC, count = weighted(C), C.shape[2]
    product = C @ MC.mT if C.shape[1] < count else C.mT @ MC
    pairs = (product * product.mT).sum((1, 2)) - ((C * MC).sum(1) ** 2).sum(1)
    trace = np.maximum(pairs, 0)[:, None] / (count * (count - 1) or np.nan)
    return _squared_bias((mean * pull).sum(1), variance, variances[:, 1:], trace, R), (
        variance,
        mcse,
    )
