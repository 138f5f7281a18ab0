"""The bootstrap: resample the residuals or the rows, refit, and read off the refits' quantiles."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field as Setting

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import COEF, EDGE, LOWER, SE, UPPER
from hdreg_sim.fitting.implied import NO_DF, df_of, with_contrasts
from hdreg_sim.fitting.least_squares import slope_variances, smoother, whitened
from hdreg_sim.fitting.record import Field, Status
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.inference.interval import Interval
from hdreg_sim.inference.rare_levels import FEWEST_ROWS, rest_on_few_rows
from hdreg_sim.inference.variances import functionals

BATCH_NUMBERS = 2**19  # of the resamples that are refitted at once
PATH_ROWS = 1000  # a tuned refit takes as much memory as so many more rows would
MAX_NUMBERS = 200_000_000  # resamples x p
TOO_RARE = Field(
    "too_rare",
    warning=f"has no bootstrap limits for what is aliased, or rests on under {FEWEST_ROWS} rows",
)
Refit = Callable[[Array], Array]  # from responses (count, n) to coefficients (count, 1 + p)


class Bootstrap(Interval):
    resamples: int = Setting(999, ge=19, le=10**6)
    retune: bool = False

    refits = True
    gives_p_values = False
    reflected: ClassVar[bool] = True  # basic limits, as against percentile ones

    @property
    def corrects_residuals(self) -> bool:
        return False

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if estimator.is_least_squares and setup.p + estimator.intercept >= setup.n:
            raise InputError(
                f"n = {setup.n} and p = {setup.p} leave no residual df, so nothing to resample"
            )
        if self.resamples * setup.p > MAX_NUMBERS:
            raise InputError(f"resamples x p is more than the limit of {MAX_NUMBERS:,}")
        if self.retune and estimator.untuned:
            raise InputError("'retune' has no effect where no rule does the tuning; remove it")

    def notes(self, estimator: Estimator) -> list[str]:
        if estimator.is_least_squares:
            return []
        return ["Bootstrap intervals around a biased fit do not hold their nominal level."]

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        record, contrasts = estimate.record, block.setup.contrasts
        coef = record[COEF]
        fitted = coef[:, :1] + (block.X @ coef[:, 1:, None])[:, :, 0]
        residuals = self._residuals(estimator, block, estimate, fitted)
        point = with_contrasts(coef, contrasts)
        lower, upper, se = np.full((3, *point.shape), np.nan)
        tails = np.array([1 - self.level, 1 + self.level]) / 2
        refitter = _Refitter(estimator, block, estimate, self.retune)
        for i in np.flatnonzero(record.usable & np.isfinite(coef).all(1)).tolist():
            rng = block.streams.generator("bootstrap", block.replicates[i])
            refit, refits = self.refit_of(refitter, i), []
            for first in range(0, self.resamples, refitter.batch):
                shape = (min(refitter.batch, self.resamples - first), block.setup.n)
                refits.append(refit(self.resampled(rng, shape, fitted[i], residuals[i])))
            draws = np.sort(with_contrasts(np.vstack(refits), contrasts).T)
            if np.isnan(draws).any():
                failed = np.arange(len(coef)) == i
                record.flag(failed, Status.ERROR, "the fit to a bootstrap resample failed")
                continue
            low, high = _quantiles(draws, tails)
            lower[i] = 2 * point[i] - high if self.reflected else low
            upper[i] = 2 * point[i] - low if self.reflected else high
            se[i] = draws.std(1, ddof=1)
        return {LOWER: lower, UPPER: upper, SE: se}

    def resampled(
        self, rng: Generator, shape: tuple[int, int], fitted: Array, residuals: Array
    ) -> Array:
        """A row for each resample, as its refit takes them: here, the responses."""
        return fitted + residuals[rng.integers(shape[1], size=shape)]

    def refit_of(self, refitter: "_Refitter", i: int) -> Refit:
        return refitter.of_sample(i)

    def _residuals(
        self, estimator: Estimator, block: Block, estimate: Estimate, fitted: Array
    ) -> Array:
        record, n = estimate.record, block.setup.n
        residual_df = n - estimator.intercept - df_of(record)
        message = "the fit leaves no residual df, so nothing to resample"
        record.flag((residual_df < NO_DF) & record.usable, Status.ERROR, message)
        residuals = block.y - fitted
        if self.corrects_residuals:
            residuals -= residuals.mean(1, keepdims=True)
            residuals *= np.sqrt(n / np.maximum(residual_df, NO_DF))[:, None]
        return residuals


class _Refitter:
    """Refits a sample's design to other responses: by one product, where the fit is linear."""

    def __init__(self, estimator: Estimator, block: Block, estimate: Estimate, retune: bool):
        self.estimator, self.block = estimator, block
        self.held = estimate.chosen
        self.gain = None
        if retune and EDGE in estimate.record:
            self.held = None
        elif not estimator.reshapes:
            self.gain = estimator.linear_gain(block, self.held)
        n, p = block.X.shape[1:]
        each = n if self.gain is not None else (n + PATH_ROWS) * p
        self.batch = max(1, BATCH_NUMBERS // each)

    def of_sample(self, i: int) -> Refit:
        estimator, block = self.estimator, self.block
        if self.gain is not None:
            full = block.full(estimator.standardize, estimator.intercept)
            L = smoother(full, block.X[i], i, self.gain[i])
            return lambda y: y @ L

        def refit(y: Array) -> Array:
            held = self.held.take(np.full(len(y), i)) if self.held else None
            record = estimator.estimate(block.with_responses(i, y), held).record
            return np.where(record.usable[:, None], record[COEF], np.nan)

        return refit

    def on_rows(self, i: int) -> Refit:
        """From rows (count, n) of sample i, in place of responses."""
        step = max(1, BATCH_NUMBERS // ((self.block.setup.n + PATH_ROWS) * self.block.setup.p))

        def refit(rows: Array) -> Array:
            same = np.full(len(rows), i)
            resamples = replace(self.block.with_rows(rows, same), strict=False)
            record = self.estimator.estimate(resamples, self.held and self.held.take(same)).record
            return np.where(record.usable[:, None], record[COEF], np.nan)

        return lambda rows: np.vstack(
            [refit(rows[k : k + step]) for k in range(0, len(rows), step)]
        )


def _quantiles(ordered: Array, levels: Array) -> Array:
    """The (B + 1) q-th of B sorted values in each row: the 25th and 975th of 999."""
    count = ordered.shape[1]
    place = np.clip((count + 1) * levels - 1, 0, count - 1)
    below = np.minimum(place.astype(int), count - 2)
    return (ordered[:, below] + (place - below) * (ordered[:, below + 1] - ordered[:, below])).T


class BasicBootstrap(Bootstrap):
    """Residual bootstrap, basic (reflected) limits."""

    residuals: Literal["corrected", "raw"] = "corrected"

    title = "basic bootstrap interval"

    @property
    def corrects_residuals(self) -> bool:
        return self.residuals == "corrected"


class PercentileBootstrap(BasicBootstrap):
    """Residual bootstrap, percentile limits."""

    title = "percentile bootstrap interval"
    reflected = False


class NotesBootstrap(Bootstrap):
    """Saavedra's section 2.1.5: basic limits from raw residuals. It under-covers."""

    title = "the notes' bootstrap interval"


class ByRow(Bootstrap):
    """A bootstrap that learns each slope's variance from the rows that bear on that slope."""

    version = 2

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        found = super().fields(estimator, block, estimate)
        blank = np.array([rest_on_few_rows(X, block.setup, estimator.intercept) for X in block.X])
        if estimator.is_least_squares:
            blank |= _aliased(block.full(True, estimator.intercept), block.setup)
        for values in found.values():
            values[blank] = np.nan
        return found | {TOO_RARE: np.asarray(blank.any(1))}


def _aliased(full: Training, setup: Setup) -> Array:
    """(items, terms): what least squares cannot estimate even from all the rows."""
    slopes = np.isnan(slope_variances(full))
    on_slopes, _ = functionals(full, setup)  # of the intercept and the contrasts
    others = np.isnan(whitened(full, on_slopes).sum(2))
    return np.hstack([others[:, :1], slopes, others[:, 1:]])


class WildBootstrap(ByRow):
    """Each row keeps its own residual, under a random sign. Basic limits."""

    title = "wild bootstrap interval"

    @property
    def corrects_residuals(self) -> bool:
        return True

    def resampled(
        self, rng: Generator, shape: tuple[int, int], fitted: Array, residuals: Array
    ) -> Array:
        return fitted + residuals * (2 * rng.integers(2, size=shape) - 1)


class PairsBootstrap(ByRow):
    """Whole rows are resampled. Percentile limits."""

    title = "pairs bootstrap interval"
    reflected = False

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if self.retune:
            raise InputError(
                "'retune' would put copies of a row on both sides of a fold; remove it"
            )

    def resampled(
        self, rng: Generator, shape: tuple[int, int], fitted: Array, residuals: Array
    ) -> Array:
        return rng.integers(shape[1], size=shape)

    def refit_of(self, refitter: _Refitter, i: int) -> Refit:
        return refitter.on_rows(i)
