"""How near the estimates come to the truth. The term `all` is the vector of slopes."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.metrics import bias_variance
from hdreg_sim.metrics.draws import ALL, NOISE_TERMS, Chunk, Draws, WithError, root
from hdreg_sim.metrics.metric import LOWER_IS_BETTER, Measure, metric


def _terms(draws: Draws) -> list[str]:
    return [*draws.terms, ALL]


def _of_slopes(draws: Draws) -> bias_variance.Parts:
    return draws.once("vector's parts", lambda: bias_variance.of_vector(draws, draws.slopes))


def _parts(draws: Draws) -> bias_variance.Parts:
    """For each term, then for the vector."""
    terms, vector = (
        draws.once("terms' parts", lambda: bias_variance.by_term(draws)),
        _of_slopes(draws),
    )
    return bias_variance.Parts(
        terms.squared_bias.joined(vector.squared_bias), terms.variance.joined(vector.variance)
    )


def _mse(draws: Draws) -> WithError:
    return draws.once("mse", lambda: draws.mean(lambda chunk: draws.with_total(chunk.error**2)))


def _squared_distance(draws: Draws, chunk: Chunk) -> Array:
    return (chunk.error[:, draws.slopes] ** 2).sum(1, keepdims=True)


@metric(brings=("bias2",), overall=False)
def bias(draws: Draws) -> Iterator[Measure]:
    """The mean error; for `all`, the length of the bias vector."""
    length = root(_of_slopes(draws).squared_bias)
    yield Measure("bias", _terms(draws), bias_variance.mean_error(draws).joined(length), moment=1)
    yield Measure("bias", *draws.by_truth(lambda chunk: chunk.error[:, draws.slopes]), moment=1)


@metric()
def bias2(draws: Draws) -> Iterator[Measure]:
    """The squared bias less variance / replicates, so that mse = bias2 + variance."""
    yield Measure(
        "bias2", _terms(draws), _parts(draws).squared_bias, moment=1, note=draws.note_on_bias
    )


@metric(loss=True)
def variance(draws: Draws) -> Iterator[Measure]:
    """The variance of the error; for `all`, the trace of its covariance."""
    yield Measure("variance", _terms(draws), _parts(draws).variance, moment=2)


@metric(loss=True)
def empirical_se(draws: Draws) -> Iterator[Measure]:
    """The square root of the variance."""
    yield Measure("empirical_se", _terms(draws), root(_parts(draws).variance), moment=2)


@metric(
    per_replicate=_squared_distance,
    moment=2,
    better=LOWER_IS_BETTER,
    loss=True,
    headline=True,
    parts=("bias2", "variance"),
)
def mse(draws: Draws) -> Iterator[Measure]:
    """The mean squared error; for `all`, E|b - beta|^2."""
    yield Measure("mse", _terms(draws), _mse(draws), moment=2)
    yield Measure("mse", *draws.by_truth(lambda chunk: chunk.error[:, draws.slopes] ** 2), moment=2)


@metric(loss=True)
def rmse(draws: Draws) -> Iterator[Measure]:
    """The square root of the mean squared error."""
    yield Measure("rmse", _terms(draws), root(_mse(draws)), moment=2)


def _absolute_distance(draws: Draws, chunk: Chunk) -> Array:
    return np.abs(chunk.error[:, draws.slopes]).sum(1, keepdims=True)


@metric(
    per_replicate=_absolute_distance, moment=1, better=LOWER_IS_BETTER, loss=True, headline=True
)
def mae(draws: Draws) -> Iterator[Measure]:
    """The mean absolute error; for `all`, its sum over the slopes."""
    found = draws.mean(lambda chunk: draws.with_total(np.abs(chunk.error)))
    yield Measure("mae", _terms(draws), found, moment=1)
    by_truth = draws.by_truth(lambda chunk: np.abs(chunk.error[:, draws.slopes]))
    yield Measure("mae", *by_truth, moment=1)


@metric()
def relative_bias(draws: Draws) -> Iterator[Measure]:
    """The mean of (b - beta) / beta, where beta is not 0; for `all`, over those slopes."""
    blank = np.full((len(draws.first.estimate), 1), np.nan)

    def relative(chunk: Chunk) -> Array:
        return chunk.error / np.where(chunk.truth != 0, chunk.truth, np.nan)

    value, mcse = draws.mean_where_present(relative)[0]
    if draws.slopes_near_zero:
        of_noise = np.isin(draws.terms, NOISE_TERMS)
        found = WithError(np.where(of_noise, value, np.nan), mcse)
        yield Measure("relative_bias", draws.terms, found, moment=1)
        note = "does not exist: the redrawn slopes come near 0; use bias"
        yield Measure("relative_bias", [ALL], WithError(blank, blank), note=note)
        return
    yield Measure("relative_bias", draws.terms, WithError(value, mcse), moment=1)
    active, found = draws.by_truth(lambda chunk: relative(chunk)[:, draws.slopes])
    if active:
        yield Measure("relative_bias", [ALL, *active], found.joined(found), moment=1)
    else:
        yield Measure("relative_bias", [ALL], WithError(blank, blank), note="every slope is 0")


@metric()
def median_error(draws: Draws) -> Iterator[Measure]:
    """The median of b - beta; for `all`, of the distance |b - beta|."""

    def errors(chunk: Chunk) -> Array:
        return np.concatenate([chunk.error, np.sqrt(_squared_distance(draws, chunk))], 1)

    yield Measure("median_error", _terms(draws), draws.quantiles(errors, [0.5])[0])


@metric(settings=("quantiles",))
def quantiles(draws: Draws) -> Iterator[Measure]:
    """Quantiles of the estimates, at the study's `quantiles`, as q0.05 and so on."""
    found = draws.quantiles(lambda chunk: chunk.estimate, draws.quantile_levels)
    for level, quantile in zip(draws.quantile_levels, found):
        yield Measure(f"q{level:g}", draws.terms, quantile)
