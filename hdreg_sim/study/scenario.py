"""One point of a sweep: its settings, checked against one another."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from hdreg_sim.dgp.design import Function
from hdreg_sim.dgp.process import Process, ProcessSettings
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.base import Estimator
from hdreg_sim.estimators.block import Setup
from hdreg_sim.estimators.fitting import build_estimator, has_own_interval, least_squares_twin
from hdreg_sim.estimators.plugin import PlugIn
from hdreg_sim.metrics.catalogue import NEED_INTERVALS, OwnMetric, build_metric
from hdreg_sim.settings import Count, Positive, Probability, Real, Settings, Several, parse
from hdreg_sim.version import source_digest

MAX_REPLICATES = 100_000_000
MAX_ESTIMATORS = 1000
NOISE_TERMS = ("sigma2", "sigma2_ml")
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


def _target(data: Any) -> Any:
    return data if data is None or isinstance(data, dict) else {"value": data}


class ScenarioSettings(Settings):
    replicates: Replicates = 1000
    seed: Seed = 1
    common_random_numbers: bool = False
    dgp: ProcessSettings
    estimators: dict[str, Any]
    metrics: Several[Annotated[Any, BeforeValidator(build_metric)]] = ("bias", "variance", "mse")
    contrasts: dict[str, Any] = Field(default_factory=dict)
    tests: dict[str, Several[int | str]] = Field(default_factory=dict)
    noise_variance: bool = False
    quantiles: Several[Probability] = (0.05, 0.25, 0.5, 0.75, 0.95)
    baseline: str | None = None
    test_rows: Count = 1000
    target_mcse: Annotated[Target | None, BeforeValidator(_target)] = None


class Weights(Settings):
    weights: dict[str, Real]


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def compact(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True, serialize_as_any=True)


@dataclass(frozen=True)
class Job:
    """An estimator to fit. `key` changes with anything that could change its stored fits."""

    label: str
    estimator: Estimator
    key: str


@dataclass(frozen=True)
class Scenario:
    number: int
    values: dict[str, Any]  # of the swept keys
    settings: ScenarioSettings
    process: Process
    setup: Setup
    key: str  # of its samples
    jobs: dict[str, Job]  # by label
    intervals: dict[str, Job]  # for each label that has one, the job that holds its interval
    metrics: tuple[str | OwnMetric, ...]

    @property
    def distinct_jobs(self) -> list[Job]:
        every = [*self.jobs.values(), *self.intervals.values()]
        return list({job.key: job for job in reversed(every)}.values())[::-1]

    @property
    def title(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.values.items())


class Builder:
    """Builds scenarios, and remembers what is costly and shared among them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[str, Any] = {}

    def _once(self, what: Any, compute: Any) -> Any:
        if (key := repr(what)) not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def _located(self, owner: Any, where: str) -> Any:
        code = self._once(
            owner.code, lambda: parse(lambda code: code.locate(self.folder), owner.code, where)
        )
        return owner.model_copy(update={"code": code})

    def estimator(self, label: str, settings: Any, where: str = "") -> Estimator:
        def build() -> Estimator:
            key = where or f"estimators.{label}"
            estimator = parse(lambda data: build_estimator(label, data), settings, key)
            if isinstance(estimator, PlugIn):
                estimator = self._located(estimator, key)
                parse(lambda plugin: plugin.check_code(), estimator, key)
            return estimator

        return self._once((label, settings), build)

    def estimators(self, settings: dict[str, Any], setup: Setup) -> dict[str, Estimator]:
        if not 0 < len(settings) <= MAX_ESTIMATORS:
            raise InputError(f"estimators: give between 1 and {MAX_ESTIMATORS}")
        built = {label: self.estimator(label, own) for label, own in settings.items()}
        for label, estimator in built.items():
            if not (label.strip() and label.isprintable()):
                raise InputError(
                    f"estimators: the label {label!r} is blank or has a control character"
                )
            parse(estimator.check, setup, f"estimators.{label}")
        return built

    def scenario(self, number: int, values: dict[str, Any], config: dict[str, Any]) -> Scenario:
        settings = parse(ScenarioSettings.model_validate, config)
        dgp = settings.dgp
        if isinstance(dgp.design, Function):
            dgp = dgp.model_copy(update={"design": self._located(dgp.design, "dgp.design")})
        if dgp.design.kind == "data" or "fitted" in dgp.beta.kind or dgp.noise.kind == "residuals":
            from hdreg_sim.study.real_data import with_real_data

            dgp = with_real_data(dgp, self.estimator, self._once, self.folder)
        process = Process(dgp, settings.seed, settings.common_random_numbers)
        setup = _setup(settings, process)
        estimators = self.estimators(settings.estimators, setup)
        if settings.baseline and settings.baseline not in estimators:
            raise InputError(f"baseline: {unknown('estimator', settings.baseline, estimators)}")
        if (target := settings.target_mcse) and target.min > target.max:
            raise InputError("target_mcse: min is more than max")

        if settings.tests and "power" not in settings.metrics:
            raise InputError("tests: their rejection rates need 'power' among the metrics")

        def job(label: str, estimator: Estimator) -> Job:
            asked = (
                [*settings.contrasts.items(), *settings.tests.items()]
                if has_own_interval(estimator)
                else None
            )
            tested = isinstance(estimator, PlugIn) or not dgp.design.known_moments
            own = self._once(id(estimator), lambda: (estimator, compact(estimator)))[1]
            return Job(label, estimator, digest(own, asked, tested and settings.test_rows))

        jobs = {label: job(label, estimator) for label, estimator in estimators.items()}
        intervals = {}
        for label, own in (
            jobs.items() if any(m in NEED_INTERVALS for m in settings.metrics) else ()
        ):
            estimator = own.estimator
            seen = len(estimator.seen(setup))
            if estimator.interval.kind == "least_squares" and seen + estimator.intercept >= setup.n:
                continue
            if has_own_interval(estimator):
                intervals[label] = own
            elif estimator.interval.kind != "none" and not estimator.keeps_path:
                intervals[label] = job(
                    f"{label} (least-squares interval)", least_squares_twin(estimator)
                )
        numerics = source_digest(
            "kernels/*.py", "estimators/*.py", "dgp/*.py", "streams.py", "engine/blocks.py"
        )
        code = dgp.design.code.digest if isinstance(dgp.design, Function) else None
        key = digest(
            process.identity, settings.seed, settings.common_random_numbers, code, numerics
        )
        metrics = tuple(
            m if isinstance(m, str) else self._located(m, "metrics") for m in settings.metrics
        )
        return Scenario(number, values, settings, process, setup, key, jobs, intervals, metrics)


def _setup(settings: ScenarioSettings, process: Process) -> Setup:
    names = process.design.names(process.p)
    support = (
        None
        if process.beta.varies
        else tuple(np.flatnonzero(process.coefficients()[0, 1:]).tolist())
    )
    setup = Setup(
        process.n,
        names,
        *process.design.terms(),
        support=support,
        knows_mean=True,
        has_validation=True,
    )
    taken = {"intercept", "all", *NOISE_TERMS, *names}
    for name in [*settings.contrasts, *settings.tests]:
        if name in taken:
            raise InputError(f"the name '{name}' of a contrast or test is already that of a term")
        taken.add(name)
    tests = [
        parse(setup.find, columns, f"tests.{name}") for name, columns in settings.tests.items()
    ]
    return replace(setup, contrasts=contrast_matrix(settings.contrasts, names), tests=tests)


def contrast_matrix(contrasts: dict[str, Any], names: tuple[str, ...]) -> Any:
    """A row of weights on the intercept and slopes for each contrast, or None if there is none."""
    terms = ("intercept", *names)
    rows = np.zeros((len(contrasts), len(terms)))
    for row, (name, given) in zip(rows, contrasts.items()):
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) not in (len(names), len(terms)):
                raise InputError(
                    f"contrasts.{name}: has {len(given)} weights, but p = {len(names)}"
                )
            given = dict(zip(terms[-len(given) :], given))
        for term, weight in parse(
            Weights.model_validate, {"weights": given}, f"contrasts.{name}"
        ).weights.items():
            if term not in terms:
                raise InputError(f"contrasts.{name}: {unknown('term', term, terms)}")
            row[terms.index(term)] = weight
    return rows if contrasts else None
