"""What a folder's fits mean: all that summaries and reports know of the study."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.process import Process, ProcessSettings
from hdreg_sim.errors import InputError
from hdreg_sim.external.metric import OwnMetric
from hdreg_sim.files import write_whole
from hdreg_sim.fitting.record import Axis
from hdreg_sim.metrics.catalogue import METRICS
from hdreg_sim.metrics.draws import ACTIVE, ALL, INACTIVE, NOISE_TERMS
from hdreg_sim.metrics.metric import Metric
from hdreg_sim.settings import numbered_names, parse, summary_of
from hdreg_sim.store.shelf import FITS
from hdreg_sim.study.scenario import Job, Scenario
from hdreg_sim.theory.exact import Exact, closed_forms

PLAN = f"{FITS}/_plan.json"
FEW_TERMS = 10  # up to this p, a path's table and the report have every term
NOT_STORED = {"stored": False}


@dataclass
class EstimatorEntry:
    key: str
    decided_by: dict[str, str]
    settings: dict[str, Any]
    about: str  # for the methods section
    caveat: str
    foreign: bool
    uses_folds: bool
    keeps_path: bool
    intercept: bool
    interval: str  # as tables name it
    interval_about: str
    no_interval: str  # why it has none, if that was known beforehand
    level: float
    # If a fit of it can be least squares on a random design: the columns that it sees.
    wild_columns: int | None
    exact: list[Exact]  # at each point, if there are closed forms
    benchmark: bool = False
    plain_penalty: str = ""  # if it has one, and sees every column
    standardize: bool = True
    lender: str | None = None  # format 1: the key of the fits that hold its interval


@dataclass
class Entry:
    """A scenario's part of the plan."""

    number: int
    values: dict[str, Any]  # of the swept keys
    key: str
    decided_by: dict[str, str]
    replicates: int
    n: int
    p: int
    names: list[str] | None  # None for x1, x2, ...
    dgp: dict[str, Any]
    seed: int
    common_random_numbers: bool
    fixed_design: bool
    fixed_slopes: bool
    noise_moments_below: float | None  # None if it has them all
    contrasts: dict[str, list[float]]
    tests: list[str]
    noise_variance: bool
    metrics: list[str]
    quantiles: list[float]
    baseline: str | None
    estimators: dict[str, EstimatorEntry]
    slopes_near_zero: bool = False
    at_power: float = 0.5
    max_fpr: float = 0.1
    generated: bool = False  # a user's function draws X, y and the target
    # What only a running study has: its process, whatever that rests on, and its plug-in metrics.
    process: Process | None = field(default=None, metadata=NOT_STORED)
    own_metrics: dict[str, OwnMetric] = field(default_factory=dict, metadata=NOT_STORED)

    @property
    def terms(self) -> list[str]:
        noise = NOISE_TERMS if self.noise_variance else ()
        return ["intercept", *(self.names or numbered_names(self.p)), *self.contrasts, *noise]

    def terms_on(self, axis: Axis) -> list[str]:
        """What the numbers of a field with this axis stand for."""
        terms = self.terms
        return {
            Axis.FIT: [ALL],
            Axis.SLOPE: terms[1 : self.p + 1],
            Axis.COEFFICIENT: terms[: self.p + 1],
            Axis.TERM: terms[: self.p + 1 + len(self.contrasts)],
            Axis.TEST: self.tests,
        }[axis]

    @property
    def groups(self) -> tuple[str, str]:
        """The terms for the truly non-zero slopes and the rest. They yield to a user's names."""
        if {ACTIVE, INACTIVE} & {*(self.names or ()), *self.contrasts, *self.tests}:
            return f"{ACTIVE} slopes", f"{INACTIVE} slopes"
        return ACTIVE, INACTIVE

    @property
    def overall_terms(self) -> tuple[str, ...]:
        return ALL, *self.groups

    @property
    def benchmarks(self) -> list[str]:
        """The estimators that do not compete. If that were all, they would compete after all."""
        labels = [label for label, about in self.estimators.items() if about.benchmark]
        return labels if len(labels) < len(self.estimators) else []

    @property
    def contrast_matrix(self) -> Array | None:
        return np.array(list(self.contrasts.values())) if self.contrasts else None

    def known_metrics(self) -> list[Metric]:
        """Those that can be computed here."""
        known = METRICS | {name: own.metric() for name, own in self.own_metrics.items()}
        return [known[name] for name in self.metrics if name in known]

    def known_process(self) -> Process | None:
        """None if it would take a data file or a user's code, which loading never touches."""
        if self.process:
            return self.process
        try:
            settings = parse(ProcessSettings.model_validate, self.dgp)
        except InputError:
            return None
        if any(part.needs_real_data for part in (settings.design, settings.beta)):
            return None
        return Process(settings, self.seed, self.common_random_numbers)


def _estimator_entry(job: Job, scenario: Scenario, entry: Entry) -> EstimatorEntry:
    estimator, process = job.estimator, scenario.process
    interval, setup = estimator.interval, estimator.narrowed(scenario.setup)
    exact = closed_forms(estimator, process, scenario.setup, entry.terms, entry.groups)
    if "relative_bias" not in entry.metrics:  # the plan need not grow by it
        exact = [{k: v for k, v in point.items() if k != "relative_bias"} for point in exact]
    if estimator.keeps_path and entry.p > FEW_TERMS:
        overall = entry.overall_terms
        exact = [
            {metric: {t: own[t] for t in overall if t in own} for metric, own in point.items()}
            for point in exact
        ]
    can_be_wild = estimator.untuned and process.design.continuous and not process.fixed
    return EstimatorEntry(
        key=job.key,
        decided_by=job.decided_by,
        settings=estimator.compact(),
        about=estimator.about,
        caveat=estimator.caveat,
        foreign=estimator.foreign,
        uses_folds=estimator.uses_folds,
        keeps_path=estimator.keeps_path,
        intercept=estimator.intercept,
        interval=interval.title_for(estimator),
        interval_about=summary_of(interval),
        no_interval=interval.why_none(estimator, setup),
        level=interval.level,
        wild_columns=setup.p if can_be_wild and not estimator.foreign else None,
        exact=exact,
        benchmark=estimator.sees_truth(scenario.setup)
        if estimator.benchmark is None
        else estimator.benchmark,
        plain_penalty="" if estimator.columns else estimator.plain_penalty,
        standardize=estimator.standardize,
    )


def entry_of(scenario: Scenario) -> Entry:
    settings, setup, process = scenario.settings, scenario.setup, scenario.process
    weights = [] if setup.contrasts is None else setup.contrasts.tolist()
    moments = process.noise.moments_below
    entry = Entry(
        number=scenario.number,
        values=scenario.values,
        key=scenario.key,
        decided_by=scenario.decided_by,
        replicates=settings.fewest_replicates,
        n=setup.n,
        p=setup.p,
        names=None if setup.names == numbered_names(setup.p) else list(setup.names),
        dgp=settings.dgp.compact(),
        seed=settings.seed,
        common_random_numbers=settings.common_random_numbers,
        fixed_design=process.fixed,
        fixed_slopes=not process.beta.varies,
        noise_moments_below=moments if np.isfinite(moments) else None,
        contrasts=dict(zip(settings.contrasts, weights)),
        tests=list(settings.tests),
        noise_variance=settings.noise_variance,
        metrics=list(scenario.metrics),
        quantiles=list(settings.quantiles),
        baseline=settings.baseline,
        estimators={},
        slopes_near_zero=process.beta.varies and process.beta.nears_zero,
        at_power=settings.at_power,
        max_fpr=settings.max_fpr,
        generated=process.design.whole,
        process=process,
        own_metrics={name: own for name, own in scenario.metrics.items() if own},
    )
    for label, job in scenario.jobs.items():
        entry.estimators[label] = _estimator_entry(job, scenario, entry)
    process.forget()
    return entry


def write_plan(folder: Path, plan: list[Entry]) -> None:
    names = [own.name for own in fields(Entry) if own.metadata != NOT_STORED]
    entries = [{name: getattr(entry, name) for name in names} for entry in plan]
    write_whole(folder / PLAN, json.dumps(entries, default=vars))


def entry_from(stored: dict[str, Any]) -> Entry:
    estimators = {label: EstimatorEntry(**own) for label, own in stored["estimators"].items()}
    return Entry(**{**stored, "estimators": estimators})
