"""How near the fitted function comes to E[y | x]. The noise itself is not counted."""

from collections.abc import Iterator

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import IN_SAMPLE_LOSS, LOSS, SIGMA2, SIGNAL
from hdreg_sim.metrics import bias_variance
from hdreg_sim.metrics.draws import ALL, Chunk, Draws, Times
from hdreg_sim.metrics.metric import HIGHER_IS_BETTER, LOWER_IS_BETTER, Measure, mean_metric, metric


def _parts(draws: Draws, times: Times | None) -> bias_variance.Parts | None:
    has_coefficients = np.isfinite(bias_variance.mean_error(draws).value[:, 0]).all()
    if times and has_coefficients:
        return bias_variance.of_vector(draws, slice(draws.p + 1), times)
    return None


@metric(
    per_replicate=lambda draws, chunk: chunk[LOSS],
    moment=2,
    better=LOWER_IS_BETTER,
    loss=True,
    headline=True,
    parts=("risk_bias2", "risk_variance"),
)
def risk(draws: Draws) -> Iterator[Measure]:
    """E(yhat - E y)^2 at a new x, with its split into risk_bias2 and risk_variance."""
    yield Measure("risk", [ALL], draws.mean_of(LOSS), moment=2)
    if parts := _parts(draws, draws.out_of_sample):
        yield Measure("risk_bias2", [ALL], parts.squared_bias, moment=1, note=draws.note_on_bias)
        yield Measure("risk_variance", [ALL], parts.variance, moment=2)


@metric(
    per_replicate=lambda draws, chunk: chunk[IN_SAMPLE_LOSS],
    moment=2,
    in_sample=True,
    better=LOWER_IS_BETTER,
    loss=True,
    headline=True,
    also=("in_sample_risk_bias2", "in_sample_risk_variance"),
)
def in_sample_risk(draws: Draws) -> Iterator[Measure]:
    """The same at the sample's own rows; split too when the design is fixed."""
    yield Measure("in_sample_risk", [ALL], draws.mean_of(IN_SAMPLE_LOSS), moment=2, in_sample=True)
    if parts := _parts(draws, draws.in_sample):
        yield Measure("in_sample_risk_bias2", [ALL], parts.squared_bias, moment=1, in_sample=True)
        yield Measure("in_sample_risk_variance", [ALL], parts.variance, moment=2, in_sample=True)


@metric(headline=True, loss=True)
def median_risk(draws: Draws) -> Iterator[Measure]:
    """The median over replicates of the loss at a new x."""
    yield Measure("median_risk", [ALL], draws.quantiles(lambda chunk: chunk[LOSS], [0.5])[0])


@mean_metric(moment=2, better=LOWER_IS_BETTER, loss=True, headline=True)
def relative_risk(draws: Draws, chunk: Chunk) -> Array:
    """Risk over that of the null model, beta' Sigma beta."""
    return chunk[LOSS] / chunk[SIGNAL]


@mean_metric(moment=2, better=LOWER_IS_BETTER, loss=True, headline=True, needs_sigma=True)
def relative_test_error(draws: Draws, chunk: Chunk) -> Array:
    """(risk + sigma^2) / sigma^2: the test error over the least possible."""
    return 1 + chunk[LOSS] / chunk[SIGMA2]


@mean_metric(moment=2, better=HIGHER_IS_BETTER, headline=True, needs_sigma=True)
def pve(draws: Draws, chunk: Chunk) -> Array:
    """The proportion of variance explained on new data."""
    return 1 - (chunk[LOSS] + chunk[SIGMA2]) / (chunk[SIGNAL] + chunk[SIGMA2])
