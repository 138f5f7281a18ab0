"""How near the fitted function comes to E[y | x]. The noise itself is not counted."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.metrics import split
from hdreg_sim.metrics.draws import ALL, Array, Chunk, Draws, Measure, Quantity, Times


def loss(chunk: Chunk) -> Array:
    return chunk.columns["loss"]


def in_sample_loss(chunk: Chunk) -> Array:
    return chunk.columns["in_sample_loss"]


def _with_split(
    draws: Draws, name: str, quantity: Quantity, times: Times | None
) -> Iterator[Measure]:
    yield Measure(name, ALL, *draws.mean(quantity))
    if times and np.isfinite(split.mean_error(draws)[0][:, 0]).all():
        squared_bias, variance = split.of_vector(draws, slice(draws.p + 1), times)
        yield Measure(f"{name}_bias2", ALL, *squared_bias)
        yield Measure(f"{name}_variance", ALL, *variance)


def risk(draws: Draws) -> Iterator[Measure]:
    """E(yhat - E y)^2 at a new x, with its split into risk_bias2 and risk_variance."""
    return _with_split(draws, "risk", loss, draws.out_of_sample)


def in_sample_risk(draws: Draws) -> Iterator[Measure]:
    """The same at the sample's own rows; split too when the design is fixed."""
    return _with_split(draws, "in_sample_risk", in_sample_loss, draws.in_sample)


def median_risk(draws: Draws) -> Iterator[Measure]:
    """The median over replicates of the loss at a new x."""
    yield Measure("median_risk", ALL, *draws.quantiles(loss, [0.5])[0])


def relative_risk(draws: Draws, chunk: Chunk) -> Array:
    """Risk over that of the null model, beta' Sigma beta."""
    return loss(chunk) / chunk.columns["signal"]


def relative_test_error(draws: Draws, chunk: Chunk) -> Array:
    """(risk + sigma^2) / sigma^2: the test error over the least possible."""
    return 1 + loss(chunk) / chunk.columns["sigma2"]


def pve(draws: Draws, chunk: Chunk) -> Array:
    """The proportion of variance explained on new data."""
    sigma2 = chunk.columns["sigma2"]
    return 1 - (loss(chunk) + sigma2) / (chunk.columns["signal"] + sigma2)
