"""Building scenarios and estimators from settings, with everything checked against the rest."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hdreg_sim.dgp.process import MAX_ENTRIES, Process
from hdreg_sim.errors import InputError, unknown
from hdreg_sim.estimators.catalogue import build_estimator
from hdreg_sim.external.code import Code
from hdreg_sim.external.metric import OwnMetric
from hdreg_sim.external.process import process_of, with_own_parts
from hdreg_sim.external.targets import is_plug_in
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.memo import Memo
from hdreg_sim.metrics.catalogue import METRICS, declared
from hdreg_sim.metrics.draws import ALL, NOISE_TERMS
from hdreg_sim.settings import named, parse, spelt
from hdreg_sim.study.contrasts import contrast_matrix
from hdreg_sim.study.scenario import Job, Scenario, ScenarioSettings, digests, key_of

MAX_ESTIMATORS = 1000
UNLISTED = "Numbers that a plug-in returns are summarised without being listed."


class Builder:
    """It remembers what is costly and shared among scenarios."""

    def __init__(self, folder: Path, code_folder: Path) -> None:
        self.folder, self.code_folder = folder, code_folder
        self.sources: dict[str, bytes] = {}  # of the plug-ins so far, by relative name
        self.memo = Memo()

    def locate(self, code: Code) -> Code:
        found = self.memo.once(repr(code), lambda: code.locate(self.code_folder))
        self.sources.update(found.sources)
        return found

    def estimator(self, label: str, settings: Any, where: str) -> Estimator:
        def build() -> Estimator:
            return parse(lambda own: build_estimator(label, own, self.locate), settings, where)

        return self.memo.once(repr((label, settings)), build)

    def estimators(self, settings: dict[str, Any], setup: Setup) -> dict[str, Estimator]:
        if not 0 < len(settings) <= MAX_ESTIMATORS:
            raise InputError(f"estimators: give between 1 and {MAX_ESTIMATORS}")
        built = {}
        for label, own in settings.items():
            if not (label.strip() and label.isprintable()):
                raise InputError(
                    f"estimators: the label {label!r} is blank or has a control character"
                )
            built[label] = self.estimator(label, own, f"estimators.{label}")
            parse(built[label].check, setup, f"estimators.{label}")
        return built

    def _metrics(self, written: tuple[Any, ...]) -> dict[str, OwnMetric | None]:
        metrics: dict[str, OwnMetric | None] = {}
        for item in written:
            if is_plug_in(item):
                own = OwnMetric.of(item, self.locate)
                if own.name in metrics:
                    raise InputError(f"two of them are called '{own.name}'; give each a 'name'")
                metrics[own.name] = own
            else:
                metrics[named("metric", item, METRICS)] = None
        return metrics

    def _job(self, label: str, estimator: Estimator, settings: ScenarioSettings) -> Job:
        parts = dict(self.memo.once(id(estimator), lambda: digests(estimator.decided_by())))
        of_study: dict[str, Any] = {}
        if estimator.interval.gives_one or estimator.gives_interval:
            terms = [*settings.contrasts.items(), *settings.tests.items()]
            of_study["the contrasts and tests"] = terms
        if estimator.foreign or not settings.dgp.design.known_moments:
            of_study["test_rows"] = settings.test_rows
        parts.update(digests(of_study))
        return Job(label, estimator, parts, key_of(parts))

    def scenario(self, number: int, values: dict[str, Any], config: dict[str, Any]) -> Scenario:
        if "dgp" in config:
            config = {**config, "dgp": with_own_parts(config["dgp"], self.locate)}
        settings = parse(ScenarioSettings.model_validate, config)
        dgp = settings.dgp
        if any(part.needs_real_data for part in dgp.parts):
            from hdreg_sim.study.real_data import with_real_data

            dgp = with_real_data(dgp, self.estimator, self.memo, self.folder)
        process = process_of(dgp, settings.seed, settings.common_random_numbers)
        setup = _setup(settings, process)
        estimators = self.estimators(settings.estimators, setup)
        if settings.baseline and settings.baseline not in estimators:
            raise InputError(f"baseline: {unknown('estimator', settings.baseline, estimators)}")
        jobs = {label: self._job(label, own, settings) for label, own in estimators.items()}
        try:
            metrics = parse(self._metrics, settings.metrics, "metrics")
        except InputError as error:
            names = {spelt(item) for item in settings.metrics if not is_plug_in(item)}
            if names - METRICS.keys() and any(own.foreign for own in estimators.values()):
                raise InputError(f"{error} {UNLISTED}") from None
            raise
        _check_sigma(settings, metrics, process)
        parts = digests(process.decided_by())
        scenario = Scenario(
            number, values, settings, process, setup, parts, key_of(parts), jobs, metrics
        )
        rows = settings.test_rows
        if "test_rows" in settings.written and rows * setup.p > MAX_ENTRIES:
            raise InputError(f"test_rows x p is more than the limit of {MAX_ENTRIES:,}")
        return scenario


def _check_sigma(settings: ScenarioSettings, metrics: Iterable[str], process: Process) -> None:
    needing = [f"the metric '{name}'" for name in metrics if declared(name).needs_sigma]
    if settings.noise_variance:
        if process.noise.moments_below <= 2:
            raise InputError("noise_variance: this noise has no variance")
        needing.append("noise_variance")
    if needing and not process.noise.known_variance:
        remedy = "return 'sigma' from the generator"
        if not process.design.whole:
            remedy = "draw errors of variance 1, and give dgp.noise.sd"
        raise InputError(f"{needing[0]} needs the noise's true variance; {remedy}")


def _setup(settings: ScenarioSettings, process: Process) -> Setup:
    names = process.design.names(process.p)
    terms, needs = process.design.terms(process.p)
    setup = Setup(
        process.n,
        names,
        terms,
        needs,
        support=process.first_support(),
        slopes_vary=process.beta.varies,
        knows_mean=True,
        knows_slopes=True,
        knows_covariance=process.design.known_moments,
        has_validation=True,
        fixed_design=process.fixed,
    )
    taken = {"intercept", ALL, *NOISE_TERMS, *names}
    for name in [*settings.contrasts, *settings.tests]:
        if name in taken:
            raise InputError(f"the name '{name}' of a contrast or test is already that of a term")
        taken.add(name)
    tests = []
    for name, columns in settings.tests.items():
        if setup.slopes_vary and setup.means_support(columns):
            raise InputError(f"tests.{name}: 'support' needs true slopes that are fixed")
        tests.append(parse(setup.find, columns, f"tests.{name}"))
    return replace(setup, contrasts=contrast_matrix(settings.contrasts, names), tests=tests)
