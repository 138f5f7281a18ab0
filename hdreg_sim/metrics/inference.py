"""How well intervals and tests keep their promises. `all` is the average over the slopes."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.metrics import split
from hdreg_sim.metrics.draws import ALL, Array, Chunk, Draws, Measure, Quantity, root


def _averaged(draws: Draws, metric: str, quantity: Quantity) -> Iterator[Measure]:
    if not draws.has("lower"):
        blank = np.full((len(draws.first.estimate), 1), np.nan)
        yield Measure(metric, ALL, blank, blank, draws.interval)
        return

    def parts(chunk: Chunk) -> Array:
        """The sum of the values, and their count, in the replicates that have an interval."""
        present = ~np.isnan(chunk.columns["lower"])
        both = np.stack([np.where(present, quantity(chunk), 0.0), present])
        return np.concatenate([both, both[:, :, draws.slopes].sum(2, keepdims=True)], 2)

    total, share = draws.moments(parts)[0]
    value = total / share
    mcse = draws.mean(lambda c: (both := parts(c))[0] - value[..., None] * both[1])[1] / share
    partly = ((share[:, :-1] > 0) & (share[:, :-1] < 1 - 1e-12)).any()
    note = draws.interval + ", over the replicates in which the term was estimable" * bool(partly)
    yield Measure(metric, [*draws.terms[: value.shape[1] - 1], *ALL], value, mcse, note)


def _inside(chunk: Chunk, value: Array | float) -> Array:
    return (chunk.columns["lower"] <= value) & (value <= chunk.columns["upper"])


def coverage(draws: Draws) -> Iterator[Measure]:
    """How often the interval contains the true value."""
    return _averaged(
        draws, "coverage", lambda c: _inside(c, c.truth[:, : c.columns["lower"].shape[1]])
    )


def width(draws: Draws) -> Iterator[Measure]:
    """The interval's mean width."""
    return _averaged(draws, "width", lambda chunk: chunk.columns["upper"] - chunk.columns["lower"])


def power(draws: Draws) -> Iterator[Measure]:
    """How often zero is rejected, also by the study's F `tests`: the type I error if it is true."""
    yield from _averaged(draws, "power", lambda chunk: ~_inside(chunk, 0.0))
    if draws.has("p_value"):
        rates = draws.mean(
            lambda chunk: np.heaviside(1 - draws.level - chunk.columns["p_value"], 0)
        )
        yield Measure("power", draws.tests, *rates, "least-squares F test")


def model_se(draws: Draws) -> Iterator[Measure]:
    """The root mean square of the standard errors, and se_ratio, that over empirical_se."""
    if not draws.has("se"):
        return
    count = draws.first.columns["se"].shape[1]
    terms, R = draws.terms[:count], draws.count
    claimed, mcse = draws.mean(lambda chunk: chunk.columns["se"] ** 2)
    yield Measure("model_se", terms, *root(claimed, mcse), draws.interval)

    mean, variance = (
        split.mean_error(draws)[0][:, :count, None],
        split.by_term(draws)[1][0][:, :count],
    )
    ratio = np.sqrt(claimed / variance)

    def influence(chunk: Chunk) -> Array:
        squares = (chunk.error[:, :count] - mean) ** 2 * R / (R - 1 or np.nan)
        return chunk.columns["se"] ** 2 / claimed[..., None] - squares / variance[..., None]

    yield Measure("se_ratio", terms, ratio, ratio / 2 * draws.mean(influence)[1], draws.interval)
