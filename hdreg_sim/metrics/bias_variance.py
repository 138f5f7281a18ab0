"""Splitting a mean squared error into squared bias and variance, each with its error."""

from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics.draws import Chunk, Draws, Times, WithError

PAIRED = 1024  # replicates whose pairs estimate tr(V^2)


class Parts(NamedTuple):
    squared_bias: WithError
    variance: WithError


def mean_error(draws: Draws) -> WithError:
    return draws.once("mean error", lambda: draws.mean(lambda chunk: chunk.error))


def _squared_bias(
    draws: Draws, square: Array, variance: Array, along: Array, trace: Array
) -> WithError:
    """|m|^2 - tr(V) / R is unbiased, and has variance 4 mu'V mu / R + 2 tr(V^2) / (R (R - 1)).

    `along` is m'V m, which overstates mu'V mu by tr(V^2) / R on average, and `trace` is tr(V^2).
    Taking that off gives an unbiased variance, but one so skewed in few dimensions that its root
    runs small where the bias is one or two standard errors, and one that can be negative. So, in
    units of tr(V^2) / R^2, it is raised by 1 / dimensions, and held above 2 - 1.25 / dimensions.
    For normal errors its root then averages within 10% below and 18% above the truth, at any bias.
    """
    R = draws.count
    unit = trace / (R * draws.less_one)
    with np.errstate(divide="ignore", invalid="ignore"):
        dimensions = np.fmax(variance**2 / trace, 1)
    unbiased = 4 * (along - trace / R) / R + 2 * unit
    spread = np.maximum(unbiased + unit / dimensions, unit * (2 - 1.25 / dimensions))
    return WithError(square - variance / R, np.sqrt(spread))


def by_term(draws: Draws) -> Parts:
    mean = mean_error(draws).value
    squares = draws.mean(lambda chunk: (chunk.error - mean[..., None]) ** 2)
    variance = squares.value * draws.count / draws.less_one
    mcse = squares.mcse * draws.count / draws.less_one
    squared_bias = _squared_bias(draws, mean**2, variance, mean**2 * variance, variance**2)
    return Parts(squared_bias, WithError(variance, mcse))


def of_vector(draws: Draws, rows: slice, times: Times | None = None) -> Parts:
    """The same for E d'M d, where d is the error in some rows. Without `times`, M = I."""
    mean = mean_error(draws).value[:, rows, None]

    def weighted(errors: Array) -> Array:
        if times is None:
            return errors
        points, width, count = errors.shape
        return times(errors.mT.reshape(-1, width)).reshape(points, count, width).mT

    pull = weighted(mean)

    def squares_and_along(chunk: Chunk) -> Array:
        centred = chunk.error[:, rows] - mean
        return np.stack([(centred * weighted(centred)).sum(1), (centred * pull).sum(1)], 1)

    means, variances = draws.moments(squares_and_along)
    correction = draws.count / draws.less_one
    variance = means[:, :1] * correction
    mcse = np.sqrt(variances[:, :1] / draws.count) * correction

    centred = draws.first.error[:, rows, :PAIRED] - mean
    trace = _trace_of_square(centred, weighted(centred))
    squared_bias = _squared_bias(draws, (mean * pull).sum(1), variance, variances[:, 1:], trace)
    return Parts(squared_bias, WithError(variance, mcse))


def _trace_of_square(C: Array, MC: Array) -> Array:
    """tr((V M)^2), as the mean of (c_i'M c_j)^2 over pairs of different centred errors."""
    width, count = C.shape[1:]
    product = C @ MC.mT if width < count else C.mT @ MC  # either has that trace: take the smaller
    pairs = (product * product.mT).sum((1, 2)) - ((C * MC).sum(1) ** 2).sum(1)
    return np.maximum(pairs, 0)[:, None] / (count * (count - 1) or np.nan)
