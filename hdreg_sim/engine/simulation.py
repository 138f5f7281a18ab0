"""Draw a block of replicates and fit estimators to it. Everything that is stored is made here."""

from dataclasses import replace
from functools import cache

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.process import Samples
from hdreg_sim.errors import InputError, RunError, blames_machine, describe
from hdreg_sim.fitting.block import Block, Oracle, random_order
from hdreg_sim.fitting.estimator import Estimate, Estimator, Predictor
from hdreg_sim.fitting.fields import COEF, IN_SAMPLE_LOSS, LOSS, RSS, SIGMA2, SIGNAL, TRUE_COEF
from hdreg_sim.fitting.record import Field, Record, Status, stack
from hdreg_sim.kernels.scoring import distances
from hdreg_sim.study.scenario import Job, Scenario

# What a sample can do to one of our own methods. Anything else is a fault of ours or the machine's.
NUMERICAL = (ArithmeticError, np.linalg.LinAlgError)


class Simulation:
    """Some replicates of a scenario. Validation and test samples are drawn on demand."""

    def __init__(self, scenario: Scenario, replicates: range, strict: bool = False) -> None:
        process, test_rows = scenario.process, scenario.settings.test_rows
        self.scenario, self.replicates = scenario, replicates
        self.samples = samples = process.draw(replicates)
        self.test = cache(lambda: process.draw(replicates, "test", test_rows))

        @cache
        def validation(rows: int | None) -> tuple[Array, Array]:
            drawn = process.draw(replicates, "validation", rows)
            return drawn.X, drawn.y

        count = len(replicates)
        oracle = Oracle(
            mean=samples.mean,
            coef=np.broadcast_to(samples.truth.coef, (count, process.p + 1)),
            sigma=np.broadcast_to(np.sqrt(samples.truth.sigma2), count),
            times_moments=process.times_moments if process.design.known_moments else None,
            covariance=process.covariance,
        )
        self.block = Block(
            samples.X,
            samples.y,
            scenario.setup,
            process.streams,
            replicates,
            order=random_order(process.streams, replicates, process.n),
            oracle=oracle,
            validation=validation,
            first_replicate=cache(lambda: Simulation(scenario, range(1)).block),
            strict=strict,
        )

    def fit(self, job: Job) -> Record:
        """A row for each replicate and point. A numerical error is charged to its replicate."""
        try:
            with np.errstate(all="ignore"):
                return self._scored(self._estimate(job.estimator))
        except Exception as error:
            if self.block.strict:
                raise
            if not isinstance(error, NUMERICAL) or job.estimator.keeps_path:
                cause = error if isinstance(error, InputError | RunError) else describe(error)
                raise RunError(f"{where(self.scenario, job, self.replicates)}: {cause}") from error
            if len(self.replicates) == 1:
                return failed_record(self.scenario, job, describe(error))
        singles = (Simulation(self.scenario, range(r, r + 1)) for r in self.replicates)
        return stack([single.fit(job) for single in singles])

    def _estimate(self, estimator: Estimator) -> Estimate:
        """One that is told the support gets each replicate's own."""
        block = self.block
        if not (block.setup.slopes_vary and estimator.uses_support(block.setup)):
            return estimator.fit(block)
        active = self.samples.truth.coef[:, 1:] != 0
        changes = 1 + np.flatnonzero((active[1:] != active[:-1]).any(1))
        records, predictors = [], {}
        for alike in np.split(np.arange(len(block)), changes):
            support = tuple(np.flatnonzero(active[alike[0]]).tolist())
            some = replace(block.take(alike), setup=replace(block.setup, support=support))
            found = estimator.fit(some)
            records.append(found.record)
            predictors.update({alike[row]: own for row, own in (found.predictors or {}).items()})
        return Estimate(stack(records), predictors=predictors)

    def _scored(self, estimate: Estimate) -> Record:
        """Add what metrics need of the samples, so that they never have to be drawn again."""
        record, samples, process = estimate.record, self.samples, self.scenario.process
        coef = record[COEF].reshape(len(samples.y), -1, process.p + 1)
        record[RSS], record[IN_SAMPLE_LOSS] = _distances(coef, samples)
        if process.design.known_moments:
            error = (coef - samples.truth.coef[:, None]).reshape(len(record), -1)
            record[LOSS] = (process.times_moments(error) * error).sum(1)
        else:
            record[LOSS] = _distances(coef, self.test())[1]
        for row, predict in (estimate.predictors or {}).items():
            if predict:
                self._score_predictions(record, row, predict)
        if process.truth_varies:
            for own, values in self._truth().items():
                record[own] = np.repeat(values, len(record) // len(values), axis=0)
        return record

    def _score_predictions(self, record: Record, row: int, predict: Predictor) -> None:
        """The losses of a model that has no coefficients."""
        samples, test = self.samples, self.test()
        points = len(record) // len(samples.y)
        i = row // points
        of_sample = np.arange(len(record)) // points == i
        try:
            fitted = np.ravel(predict(samples.X[i]))
            predicted = np.ravel(predict(test.X[i]))
            record[RSS][row] = ((samples.y[i] - fitted) ** 2).sum()
            record[IN_SAMPLE_LOSS][row] = ((samples.mean[i] - fitted) ** 2).mean()
            record[LOSS][row] = ((test.mean[i] - predicted) ** 2).mean()
        except (Exception, SystemExit) as error:
            if self.block.strict or blames_machine(error):
                raise
            record.flag(of_sample, Status.ERROR, describe(error))
            return
        if not np.isfinite(record[RSS][row] + predicted.sum()):
            record.flag(of_sample, Status.NOT_FINITE, "the fit is not finite")

    def _truth(self) -> dict[Field, Array]:
        truth = self.samples.truth
        signal = truth.signal
        if not self.scenario.process.design.known_moments:
            signal = self.test().mean.var(1, ddof=1)
        return {TRUE_COEF: truth.coef, SIGMA2: truth.sigma2, SIGNAL: signal}


def _distances(coef: Array, samples: Samples) -> tuple[Array, Array]:
    """Of fits (samples, points, 1 + p): the RSS, and the mean squared distance from E y."""
    rss, loss = np.empty((2, *coef.shape[:2]))
    distances(samples.X, np.ascontiguousarray(coef), samples.y, samples.mean, rss, loss)
    return rss.ravel(), loss.ravel() / samples.y.shape[1]


def constant_truth(scenario: Scenario) -> dict[str, object] | None:
    """The truth by field name, unless it varies and is in the records."""
    if scenario.process.truth_varies:
        return None
    truth = scenario.process.truth(range(1))
    values = {TRUE_COEF: truth.coef, SIGMA2: truth.sigma2, SIGNAL: truth.signal}
    return {own.name: value[0].tolist() for own, value in values.items()}


def failed_record(scenario: Scenario, job: Job, message: str) -> Record:
    """One replicate that ended in an error."""
    rows = job.estimator.rows_per_fit
    record = Record.of({COEF: np.full((rows, scenario.setup.p + 1), np.nan)})
    record.flag(np.ones(rows, bool), Status.ERROR, message)
    return record


def where(scenario: Scenario, job: Job, replicates: range) -> str:
    which = f"replicate {replicates.stop}"
    if len(replicates) > 1:
        which = f"replicates {replicates.start + 1} to {replicates.stop}"
    return f"estimator '{job.label}', scenario {scenario.number}, {which}"
