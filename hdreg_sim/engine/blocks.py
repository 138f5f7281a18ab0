"""Draw a block of replicates and fit estimators to it. Everything that is stored is made here."""

from collections.abc import Callable
from functools import cache

import numpy as np

from hdreg_sim.dgp.process import Samples
from hdreg_sim.errors import RunError
from hdreg_sim.estimators.base import ERROR, Fits, fail
from hdreg_sim.estimators.block import Block
from hdreg_sim.estimators.fitting import fit_block
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.scoring import distances
from hdreg_sim.plugins import describe
from hdreg_sim.study.scenario import Job, Scenario


class Drawn:
    """Some replicates of a scenario. Validation and test samples are drawn on demand."""

    def __init__(self, scenario: Scenario, replicates: range, strict: bool = False) -> None:
        process, test_rows = scenario.process, scenario.settings.test_rows
        self.scenario, self.samples = scenario, process.draw(replicates)
        test: Callable[[], Samples] = cache(lambda: process.draw(replicates, "test", test_rows))
        self.test = test

        @cache
        def validation(rows: int | None) -> tuple[Array, Array]:
            drawn = process.draw(replicates, "validation", rows)
            return drawn.X, drawn.y

        self.block = Block(
            self.samples.X, self.samples.y, scenario.setup, process.streams, replicates,
            mean=self.samples.mean, validation=validation, X_new=lambda: test().X,
            pilot=cache(lambda: Drawn(scenario, range(1)).block), strict=strict,
        )  # fmt: skip

    def fit(self, job: Job) -> Fits:
        """A row for each replicate and point. An exception is charged to its replicate alone."""
        replicates = self.block.replicates
        try:
            with np.errstate(all="ignore"):
                return self._score(fit_block(job.estimator, self.block).fits)
        except (RunError, MemoryError):
            raise
        except Exception as error:
            if self.block.strict or job.estimator.keeps_path:
                raise
            if len(replicates) > 1:
                return stack([Drawn(self.scenario, range(r, r + 1)).fit(job) for r in replicates])
            fits = {
                "coef": np.full((1, self.scenario.setup.p + 1), np.nan),
                "status": np.zeros(1, np.int8),
            }
            fail(fits, np.ones(1, bool), ERROR, describe(error))
            return self._score(fits)

    def _score(self, fits: Fits) -> Fits:
        """Add what metrics need of the samples, so that they never have to be drawn again."""
        samples, process = self.samples, self.scenario.process
        truth, count = samples.truth, len(samples.y)
        coef = fits["coef"].reshape(count, -1, process.p + 1)
        points = coef.shape[1]

        def distance(to: Samples) -> tuple[Array, Array]:
            rss, loss = np.empty((2, count, points))
            distances(to.X, np.ascontiguousarray(coef), to.y, to.mean, rss, loss)
            return rss.ravel(), loss.ravel() / to.y.shape[1]

        fits["rss"], fits["in_sample_loss"] = distance(samples)
        known = process.design.known_moments
        if known:
            error = (coef - truth.coef[:, None]).reshape(len(fits["coef"]), -1)
            fits["loss"] = (process.times_moments(error) * error).sum(1)
        else:
            fits["loss"] = distance(self.test())[1]
        if "fitted" in fits:
            fitted, predicted = fits.pop("fitted"), fits.pop("predicted")
            bare = np.isnan(fits["rss"])
            fits["rss"][bare] = ((samples.y - fitted) ** 2).sum(1)[bare]
            fits["in_sample_loss"][bare] = ((samples.mean - fitted) ** 2).mean(1)[bare]
            fits["loss"][bare] = ((self.test().mean - predicted) ** 2).mean(1)[bare]
        if varying_truth(self.scenario):
            signal = truth.signal if known else self.test().mean.var(1, ddof=1)
            for name, values in (
                ("true_coef", truth.coef),
                ("sigma2", truth.sigma2),
                ("signal", signal),
            ):
                fits[name] = np.repeat(values, points * count // len(values), axis=0)
        return fits


def varying_truth(scenario: Scenario) -> bool:
    return scenario.process.beta.varies or not scenario.process.design.known_moments


def stack(parts: list[Fits]) -> Fits:
    """Consecutive fits as one. A column that some lack is empty there."""
    if len(parts) == 1:
        return parts[0]
    models = {name: values for part in parts for name, values in part.items()}

    def column(part: Fits, name: str) -> Array:
        shape, blank = (
            (len(part["status"]), *models[name].shape[1:]),
            None if name == "message" else np.nan,
        )
        return part[name] if name in part else np.full(shape, blank)

    return {name: np.concatenate([column(part, name) for part in parts]) for name in models}
