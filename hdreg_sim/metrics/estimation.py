"""How near the estimates come to the truth. The term `all` is the vector of slopes."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.metrics import split
from hdreg_sim.metrics.draws import ALL, Array, Chunk, Draws, Measure, root


def _terms(draws: Draws) -> list[str]:
    return [*draws.terms, *ALL]


def _split(draws: Draws) -> Array:
    """[squared bias or variance][value or error], for each term and for the vector."""

    def compute() -> Array:
        return np.concatenate([split.by_term(draws), split.of_vector(draws, draws.slopes)], -1)

    return draws.once("split", compute)


def _mse(draws: Draws) -> tuple[Array, Array]:
    return draws.once("mse", lambda: draws.mean(lambda chunk: draws.with_total(chunk.error**2)))


def bias(draws: Draws) -> Iterator[Measure]:
    """The mean error; for `all`, the length of the bias vector. Brings bias2 with it."""
    length = root(*_split(draws)[0, ..., -1:])
    yield Measure("bias", _terms(draws), *np.concatenate([split.mean_error(draws), length], -1))
    yield from bias2(draws)


def bias2(draws: Draws) -> Iterator[Measure]:
    """The squared bias less variance / replicates, so that mse = bias2 + variance."""
    yield Measure("bias2", _terms(draws), *_split(draws)[0])


def variance(draws: Draws) -> Iterator[Measure]:
    """The variance of the error; for `all`, the trace of its covariance."""
    yield Measure("variance", _terms(draws), *_split(draws)[1])


def empirical_se(draws: Draws) -> Iterator[Measure]:
    """The square root of the variance."""
    yield Measure("empirical_se", _terms(draws), *root(*_split(draws)[1]))


def mse(draws: Draws) -> Iterator[Measure]:
    """The mean squared error; for `all`, E|b - beta|^2."""
    yield Measure("mse", _terms(draws), *_mse(draws))


def rmse(draws: Draws) -> Iterator[Measure]:
    """The square root of the mean squared error."""
    yield Measure("rmse", _terms(draws), *root(*_mse(draws)))


def squared_distance(draws: Draws, chunk: Chunk) -> Array:
    return (chunk.error[:, draws.slopes] ** 2).sum(1, keepdims=True)


def median_error(draws: Draws) -> Iterator[Measure]:
    """The median of b - beta; for `all`, of the distance |b - beta|."""

    def errors(chunk: Chunk) -> Array:
        return np.concatenate([chunk.error, np.sqrt(squared_distance(draws, chunk))], 1)

    yield Measure("median_error", _terms(draws), *draws.quantiles(errors, [0.5])[0])


def quantiles(draws: Draws) -> Iterator[Measure]:
    """Quantiles of the estimates, at the study's `quantiles`, as q0.05 and so on."""
    for level, found in zip(
        draws.levels, draws.quantiles(lambda chunk: chunk.estimate, draws.levels)
    ):
        yield Measure(f"q{level:g}", draws.terms, *found)
