"""How well intervals and tests keep their promises. `all` is the average over the slopes."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import LOWER, P_VALUE, SE, TARGET, TEST_P_VALUE, UPPER
from hdreg_sim.fitting.record import Field
from hdreg_sim.metrics import bias_variance
from hdreg_sim.metrics.draws import ALL, Chunk, Draws, Quantity, WithError, root
from hdreg_sim.metrics.metric import Measure, metric

LIMITS = (LOWER, UPPER)


def _averaged(
    draws: Draws, name: str, source: Field, quantity: Quantity, moment: int = 0
) -> Iterator[Measure]:
    """The mean of a quantity, over the replicates in which its `source` has a value."""
    if not draws.has(source):
        blank = np.full((len(draws.first.estimate), 1), np.nan)
        yield Measure(name, [ALL], WithError(blank, blank), note=draws.no_interval)
        return

    def values(chunk: Chunk) -> Array:
        return np.where(np.isnan(chunk[source]), np.nan, quantity(chunk))

    def sums_and_counts(chunk: Chunk) -> tuple[Array, Array]:
        own = values(chunk)
        present = ~np.isnan(own)
        sums = np.where(present, own, 0.0)
        return draws.with_total(sums), draws.with_total(present)

    found, share = draws.ratio(sums_and_counts)
    of_terms = share[:, :-1]
    note = draws.interval
    sometimes_missing = (of_terms > 0) & (of_terms < 1 - 1e-12)  # pooling rounds a share of 1
    if sometimes_missing.any() and not draws.has(TARGET):
        note += ", over the replicates in which the term was estimable"
    yield Measure(name, [*draws.terms[: of_terms.shape[1]], ALL], found, moment, note)
    yield Measure(name, *draws.by_truth(lambda chunk: values(chunk)[:, draws.slopes]), moment, note)


def _inside(chunk: Chunk, value: Array | float) -> Array:
    return (chunk[LOWER] <= value) & (value <= chunk[UPPER])


@metric(needs=LIMITS, rate=True, headline=True, by_truth=True, nominal=True)
def coverage(draws: Draws) -> Iterator[Measure]:
    """How often the interval contains the true value."""

    def covers(chunk: Chunk) -> Array:
        return _inside(chunk, chunk.fields.get(TARGET, chunk.truth[:, : chunk[LOWER].shape[1]]))

    return _averaged(draws, "coverage", LOWER, covers)


@metric(needs=LIMITS, by_truth=True, loss=True, also=("infinite_rate",))
def width(draws: Draws) -> Iterator[Measure]:
    """The mean width of the finite intervals; and, if there are others, their infinite_rate."""

    def infinite(chunk: Chunk) -> Array:
        return np.isinf(chunk[LOWER]) | np.isinf(chunk[UPPER])

    def finite_width(chunk: Chunk) -> Array:
        return np.where(infinite(chunk), np.nan, chunk[UPPER] - chunk[LOWER])

    yield from _averaged(draws, "width", LOWER, finite_width, moment=1)
    if draws.has(LOWER) and any(infinite(chunk).any() for chunk in draws.chunks()):
        yield next(_averaged(draws, "infinite_rate", LOWER, infinite))


@metric(
    needs=LIMITS,
    settings=("tests",),
    rate=True,
    headline=True,
    by_truth=True,
    if_inactive="the type I error",
)
def power(draws: Draws) -> Iterator[Measure]:
    """How often zero is rejected, also by the study's F `tests`: the type I error if it is true."""
    size = 1 - draws.level
    if draws.has(P_VALUE):
        yield from _averaged(draws, "power", P_VALUE, lambda chunk: chunk[P_VALUE] <= size)
    else:
        yield from _averaged(draws, "power", LOWER, lambda chunk: ~_inside(chunk, 0.0))
    if draws.has(TEST_P_VALUE):

        def rejects(chunk: Chunk) -> Array:
            return np.where(np.isnan(chunk[TEST_P_VALUE]), np.nan, chunk[TEST_P_VALUE] < size)

        yield Measure("power", draws.tests, draws.mean(rejects), note="least-squares F test")


@metric(needs=(SE,), also=("se_ratio",))
def model_se(draws: Draws) -> Iterator[Measure]:
    """The root mean square of the standard errors, and se_ratio, that over empirical_se."""
    if not draws.has(SE):
        yield from _averaged(draws, "model_se", SE, lambda chunk: chunk[SE])
        return
    count = draws.first[SE].shape[1]
    terms = draws.terms[:count]
    claimed = draws.mean(lambda chunk: chunk[SE] ** 2)
    yield Measure("model_se", terms, root(claimed), moment=2, note=draws.interval)

    mean = bias_variance.mean_error(draws).value[:, :count, None]
    variance = bias_variance.by_term(draws).variance.value[:, :count]
    ratio = np.sqrt(claimed.value / variance)

    def influence(chunk: Chunk) -> Array:
        squares = (chunk.error[:, :count] - mean) ** 2 * draws.count / draws.less_one
        return chunk[SE] ** 2 / claimed.value[..., None] - squares / variance[..., None]

    mcse = ratio / 2 * draws.mean(influence).mcse
    yield Measure("se_ratio", terms, WithError(ratio, mcse), moment=2, note=draws.interval)
