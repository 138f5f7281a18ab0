"""What a metric declares of itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.fields import SELECTED
from hdreg_sim.fitting.record import Axis, Field
from hdreg_sim.metrics.draws import ALL, Chunk, Draws, WithError
from hdreg_sim.settings import summary_of

LOWER_IS_BETTER, HIGHER_IS_BETTER = -1, 1


@dataclass(frozen=True)
class Measure:
    """Rows of the summary. A metric may give several, and may bring others' with it."""

    metric: str
    terms: Sequence[str]
    found: WithError
    moment: int = 0  # the highest moment of the estimate that it averages
    note: str = ""
    in_sample: bool = False  # it averages fitted values, which stay tame however near p is to n


class Trail(NamedTuple):
    """What an estimator's paths selected, from the simplest point on."""

    true_positives: Array  # (points, replicates)
    false_positives: Array
    active: Array  # (replicates,): the number of true slopes
    p: int
    at_power: float
    max_fpr: float


Measures = Callable[[Draws], Iterator[Measure]]
PerReplicate = Callable[[Draws, Chunk], Array]  # (points, 1, replicates)


@dataclass(frozen=True)
class Metric:
    name: str
    about: str
    measures: Measures
    # The value in each replicate, if the metric is its mean. Such metrics can be paired.
    per_replicate: PerReplicate | None = None
    moment: int = 0  # as a Measure's, for `per_replicate`
    in_sample: bool = False  # likewise
    per_path: Callable[[Trail], Array] | None = None  # the value of each replicate's whole path
    among: str = ""  # the replicates that have a value, if some may have none
    better: int = 0
    needs: tuple[Field, ...] = ()  # those that are implied by a record, and not stored
    brings: tuple[str, ...] = ()
    also: tuple[str, ...] = ()  # other names under which it gives rows, beside its `parts`
    needs_sigma: bool = False  # the true variance of the noise
    settings: tuple[str, ...] = ()  # the keys of a study that it uses
    # How it is shown.
    rate: bool = False  # it lies between 0 and 1
    count: bool = False  # it counts columns, so never gets a log scale
    loss: bool = False  # it is positive, and compared by ratios
    headline: bool = False  # it can lead a report
    parts: tuple[str, str] | None = None  # the squared bias and the variance that it splits into
    by_truth: bool = False  # `all` would mislead, so tables show `active` and `inactive`
    if_inactive: str = ""  # what it is called on slopes that are truly zero
    by_column: bool = False  # it is a rate with a figure of its own, column by column
    nominal: bool = False  # it should equal the interval's level
    overall: bool = True  # its `all` belongs in the main table

    @property
    def uses_interval(self) -> bool:
        return any(own.axis == Axis.TERM for own in self.needs)


def metric(**declared: Any) -> Callable[[Measures], Metric]:
    """Declare a metric by its measures. The function gives its name and description."""
    return lambda measures: Metric(measures.__name__, summary_of(measures), measures, **declared)


def _mean(
    name: str, value: PerReplicate, moment: int, among: str, draws: Draws
) -> Iterator[Measure]:
    if not among:
        yield Measure(name, [ALL], draws.mean(lambda chunk: value(draws, chunk)), moment)
        return
    found, has_gaps = draws.mean_where_present(lambda chunk: value(draws, chunk))
    yield Measure(name, [ALL], found, moment, f"over the replicates {among}" if has_gaps else "")


def mean_over_replicates(name: str, about: str, value: PerReplicate, **declared: Any) -> Metric:
    measures = partial(_mean, name, value, declared.get("moment", 0), declared.get("among", ""))
    return Metric(name, about, measures, value, **declared)


def mean_metric(**declared: Any) -> Callable[[PerReplicate], Metric]:
    """Declare a metric by its value in each replicate."""
    return lambda value: mean_over_replicates(value.__name__, summary_of(value), value, **declared)


def no_measures(draws: Draws) -> Iterator[Measure]:
    return iter(())


def path_metric(**declared: Any) -> Callable[[Callable[[Trail], Array]], Metric]:
    """Declare a metric by its value for each replicate's path."""
    return lambda value: Metric(
        value.__name__,
        summary_of(value),
        no_measures,
        per_path=value,
        needs=(SELECTED,),
        **declared,
    )
