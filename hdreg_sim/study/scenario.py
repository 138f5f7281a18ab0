"""One point of a sweep: its settings, and what was built from them."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hdreg_sim.config.editing import target_longhand
from hdreg_sim.dgp.process import Process, ProcessSettings
from hdreg_sim.errors import InputError
from hdreg_sim.external.metric import OwnMetric
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.metrics.catalogue import METRICS, USUAL_METRICS
from hdreg_sim.settings import Count, Positive, Probability, Settings, Several, digest

MAX_REPLICATES = 100_000_000
Replicates = Annotated[int, Field(ge=1, le=MAX_REPLICATES)]
Seed = Annotated[int, Field(ge=0, lt=2**64)]


class Target(Settings):
    """Run until every estimator's Monte Carlo error for a metric is at most `value`."""

    value: Positive
    relative: bool = False
    metric: str = "mse"
    term: str = "all"
    min: Annotated[Replicates, Field(ge=20)] = 100  # fewer cannot estimate their own error
    max: Replicates = 100_000

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise InputError("min is more than max")
        return self


class ScenarioSettings(Settings):
    replicates: Replicates = 1000
    seed: Seed = 1
    common_random_numbers: bool = False
    dgp: ProcessSettings
    estimators: dict[str, Any]
    metrics: Several[Any] = USUAL_METRICS
    contrasts: dict[str, Any] = Field(default_factory=dict)
    tests: dict[str, Several[int | str]] = Field(default_factory=dict)
    noise_variance: bool = False
    quantiles: Several[Probability] = (0.05, 0.25, 0.5, 0.75, 0.95)
    at_power: Annotated[float, Field(gt=0, le=1)] = 0.5
    max_fpr: Annotated[float, Field(gt=0, le=1)] = 0.1
    baseline: str | None = None
    test_rows: Count = 1000
    target_mcse: Annotated[Target | None, BeforeValidator(target_longhand)] = None

    def idle(self) -> dict[str, str]:
        return {"replicates": "beside target_mcse"} if self.target_mcse else {}

    @property
    def fewest_replicates(self) -> int:
        return self.target_mcse.min if self.target_mcse else self.replicates

    @property
    def most_replicates(self) -> int:
        return self.target_mcse.max if self.target_mcse else self.replicates


@dataclass(frozen=True)
class Job:
    """An estimator to fit. `key` changes with anything that could change its stored fits."""

    label: str
    estimator: Estimator
    decided_by: dict[str, str]  # the digests that make up the key, by what they stand for
    key: str


def digests(decided_by: dict[str, Any]) -> dict[str, str]:
    return {what: digest(value) for what, value in decided_by.items()}


def key_of(parts: dict[str, str]) -> str:
    return digest(*parts.values())


@dataclass(frozen=True)
class Scenario:
    number: int
    values: dict[str, Any]  # of the swept keys
    settings: ScenarioSettings
    process: Process
    setup: Setup
    decided_by: dict[str, str]
    key: str  # of its samples
    jobs: dict[str, Job]  # by label
    metrics: dict[str, OwnMetric | None]  # by name; None for a built-in one

    @property
    def distinct_jobs(self) -> list[Job]:
        """Of the labels that stand for the same estimator, the first."""
        first: dict[str, Job] = {}
        for job in self.jobs.values():
            first.setdefault(job.key, job)
        return list(first.values())

    @property
    def needs_test_sample(self) -> bool:
        foreign = any(job.estimator.foreign for job in self.jobs.values())
        return foreign or not self.process.design.known_moments

    def ignored(self) -> dict[str, str]:
        """The settings that were given and have no effect here, by dotted key, with the reason."""
        settings = self.settings
        found = settings.ignored()
        for label, job in self.jobs.items():
            estimator = job.estimator
            found.update({f"estimators.{label}.{k}": why for k, why in estimator.ignored().items()})
            interval = estimator.interval
            if "level" in interval.written and not (
                interval.replaces_own or estimator.gives_interval
            ):
                found[f"estimators.{label}.interval.level"] = "without a `kind` of interval"
        for metric in METRICS.values():
            for key in metric.settings:
                if key in settings.written and metric.name not in self.metrics:
                    found[key] = f"without '{metric.name}' among the metrics"
        if settings.tests and not any(
            j.estimator.interval.tests_jointly for j in self.jobs.values()
        ):
            found["tests"] = "without an estimator whose interval is 'least_squares'"
        if "test_rows" in settings.written and not self.needs_test_sample:
            found["test_rows"] = "where the risk is exact"
        return found
