"""The metrics by name."""

from collections.abc import Iterable

from hdreg_sim.metrics import along_path, coverage, estimation, prediction, recorded, selection
from hdreg_sim.metrics.metric import Metric, no_measures

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        estimation.bias,
        estimation.bias2,
        estimation.variance,
        estimation.empirical_se,
        estimation.mse,
        estimation.rmse,
        estimation.mae,
        estimation.relative_bias,
        estimation.median_error,
        estimation.quantiles,
        prediction.risk,
        prediction.in_sample_risk,
        prediction.median_risk,
        prediction.relative_risk,
        prediction.relative_test_error,
        prediction.pve,
        selection.size,
        selection.true_positives,
        selection.false_positives,
        selection.true_positive_rate,
        selection.precision,
        selection.contains_truth,
        selection.fdr,
        selection.fwer,
        selection.f1,
        selection.exact_recovery,
        selection.selection_rate,
        along_path.path_recovery,
        along_path.fdp_at_power,
        along_path.partial_auc,
        coverage.coverage,
        coverage.width,
        coverage.power,
        coverage.model_se,
        recorded.tuning,
        recorded.df,
        recorded.edge_rate,
    )
}
USUAL_METRICS = ("bias", "variance", "mse")


def with_brought(metrics: Iterable[Metric]) -> dict[str, Metric]:
    """By name, each followed by those that it brings."""
    found = {}
    for metric in metrics:
        found[metric.name] = metric
        found.update({name: METRICS[name] for name in metric.brings})
    return found


def is_built_in(name: str) -> bool:
    """Whether one of our metrics can give the summary a row of this name."""
    return any(name in (own.name, *own.also, *(own.parts or ())) for own in METRICS.values())


def declared(name: str) -> Metric:
    """What is declared of a summary's metric: nothing, for one that is not in the catalogue."""
    return METRICS.get(name) or Metric(name, "", no_measures)
