"""The metrics by name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdreg_sim.errors import InputError, RunError
from hdreg_sim.metrics import estimation, inference, prediction, selection
from hdreg_sim.metrics.draws import ALL, Array, Chunk, Draws, Measure
from hdreg_sim.plugins import Code, describe
from hdreg_sim.settings import Settings, named, summary_of

PerReplicate = Callable[[Draws, Chunk], Array]


@dataclass(frozen=True)
class Metric:
    description: str
    measures: Callable[[Draws], Iterator[Measure]]
    # The value in each replicate, if the metric is its mean. Such metrics can be paired.
    per_replicate: PerReplicate | None = None
    better: int = 0  # -1 if lower is better, 1 if higher is


def _general(
    measures: Any, per_replicate: PerReplicate | None = None, better: int = 0
) -> dict[str, Metric]:
    return {measures.__name__: Metric(summary_of(measures), measures, per_replicate, better)}


def _mean_of(value: PerReplicate, better: int = 0, name: str = "") -> dict[str, Metric]:
    name = name or value.__name__

    def measures(draws: Draws) -> Iterator[Measure]:
        yield Measure(name, ALL, *draws.mean(lambda chunk: value(draws, chunk)))

    return {name: Metric(summary_of(value), measures, value, better)}


def _recorded(draws: Draws, columns: Mapping[str, str]) -> Iterator[Measure]:
    for metric, column in columns.items():
        if draws.has(column):
            yield Measure(metric, ALL, *draws.mean(lambda chunk: chunk.columns[column]))  # noqa: B023


def tuning(draws: Draws) -> Iterator[Measure]:
    """The mean chosen lam, k, alpha or gamma. Brings df and edge_rate with it."""
    yield from _recorded(draws, {name: name for name in ("lam", "k", "alpha", "gamma")})
    yield from df(draws)
    yield from edge_rate(draws)


def df(draws: Draws) -> Iterator[Measure]:
    """The mean degrees of freedom of the slopes."""
    return _recorded(draws, {"df": "df"})


def edge_rate(draws: Draws) -> Iterator[Measure]:
    """How often the chosen value was the first or last of its grid."""
    return _recorded(draws, {"edge_rate": "edge"})


METRICS: dict[str, Metric] = {
    **_general(estimation.bias),
    **_general(estimation.bias2),
    **_general(estimation.variance),
    **_general(estimation.empirical_se),
    **_general(estimation.mse, estimation.squared_distance, -1),
    **_general(estimation.rmse),
    **_general(estimation.median_error),
    **_general(estimation.quantiles),
    **_general(prediction.risk, lambda _, chunk: prediction.loss(chunk), -1),
    **_general(prediction.in_sample_risk, lambda _, chunk: prediction.in_sample_loss(chunk), -1),
    **_general(prediction.median_risk),
    **_mean_of(prediction.relative_risk, -1),
    **_mean_of(prediction.relative_test_error, -1),
    **_mean_of(prediction.pve, 1),
    **_mean_of(selection.size),
    **_mean_of(selection.true_positives, 1),
    **_mean_of(selection.false_positives, -1),
    **_mean_of(selection.fdr, -1),
    **_mean_of(selection.f1, 1),
    **_mean_of(selection.exact_recovery, 1),
    **_general(selection.selection_rate),
    **_general(inference.coverage),
    **_general(inference.width),
    **_general(inference.power),
    **_general(inference.model_se),
    **_general(tuning),
    **_general(df),
    **_general(edge_rate),
}
NEED_INTERVALS = ("coverage", "width", "power", "model_se")


class OwnMetric(Settings):
    """Your own function (b, beta) -> number of the estimated and true slopes, averaged."""

    name: str
    code: Code

    def metric(self) -> Metric:
        function = self.code.load()

        def value(draws: Draws, chunk: Chunk) -> Array:
            estimates = chunk.estimate[:, draws.slopes].mT
            truths = np.broadcast_to(chunk.truth[:, draws.slopes].mT, estimates.shape)
            try:
                values = [
                    [float(function(b.copy(), beta.copy())) for b, beta in zip(*point)]
                    for point in zip(estimates, truths)
                ]
            except Exception as error:
                raise RunError(f"the metric {self.name} failed: {describe(error)}") from error
            return np.array(values)[:, None]

        return _mean_of(value, name=self.name)[self.name]


def build_metric(data: Any) -> str | OwnMetric:
    if isinstance(data, Mapping) and "_target_" in data:
        name = str(data["_target_"]).rsplit(".", 1)[-1]
        own = OwnMetric.model_validate({"name": name, **Code.split(data, ("name",))})
        if own.name in METRICS:
            raise InputError(f"'{own.name}' is a built-in metric; give yours another 'name'")
        return own
    return named("metric", data, METRICS)
