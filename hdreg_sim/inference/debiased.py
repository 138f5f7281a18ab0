"""The debiased lasso of Zhang and Zhang, and of van de Geer, Bühlmann, Ritov and Dezeure."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field as Setting

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.adjusting import Adjustment
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import COEF, SE, SE_DF, SIGMA
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.implied import df_of
from hdreg_sim.fitting.record import Record, Status
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.inferential import Inferential
from hdreg_sim.inference.nodewise import Nodewise, of_fixed_design
from hdreg_sim.inference.selected_model import as_terms
from hdreg_sim.kernels.reduction import ALIASED
from hdreg_sim.settings import Positive, Several, parse


class DebiasedLasso(Inferential):
    """The debiased lasso: a `pilot`, corrected so that each slope is nearly normal and unbiased.

    With w the residual of a `nodewise` lasso of column x on the others, the slope is the pilot's
    plus w'r / w'x, and its standard error is sigma |w| / |w'x|. `df_adjust` divides both terms by
    1 - (the pilot's df) / n, as Bellec and Zhang do. Given `targets`, only those are corrected.
    """

    pilot: Estimator
    nodewise: Nodewise = Setting(default_factory=Nodewise)
    sigma: Positive | None = None
    df_adjust: bool = True
    targets: Several[int | str] | None = None

    names_columns = ("columns", "targets")
    adjust: Adjustment | None = "holm"

    nested: ClassVar[Mapping[str, str]] = {"pilot": "scaled_lasso"}
    selects = False  # its slopes are never 0
    gives_interval = True

    @property
    def steady(self) -> bool:
        return False

    def _targets(self, setup: Setup) -> tuple[int, ...]:
        return parse(setup.find, self.targets, "targets") if self.targets else tuple(range(setup.p))

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        self._targets(setup)
        parse(self.pilot.check, setup, "pilot")

    def notes(self, block: Block, record: Record) -> list[str]:
        return ["These intervals assume few non-zero slopes, and errors of one variance."]

    def _nodewise(self, block: Block, targets: tuple[int, ...]) -> Array:
        how = (targets, self.standardize, self.intercept, block.setup.seeds_samples)
        if block.setup.fixed_design and block.rows is None:
            return of_fixed_design(self.nodewise, block.X[:1], *how)
        return block.once((self.nodewise, *how), lambda: self.nodewise.residuals(block.X, *how))

    def _noise_sd(self, pilot: Record, residuals: Array, df: Array) -> Array:
        if self.sigma:
            return np.full(len(pilot), self.sigma)
        if SIGMA in pilot:
            return pilot[SIGMA]
        left = residuals.shape[1] - self.intercept - df
        return np.sqrt((residuals**2).sum(1) / np.where(left > 0, left, np.nan))

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        pilot, n = self.pilot.fit(block).record, block.setup.n
        coef, targets = pilot[COEF], self._targets(block.setup)
        residuals = block.y - coef[:, :1] - (block.X @ coef[:, 1:, None])[:, :, 0]
        df = df_of(pilot)
        sigma = self._noise_sd(pilot, residuals, df)

        full = block.full(self.standardize, self.intercept)
        W = self._nodewise(block, targets)
        along = (W * full.standardise(block.X).mT[:, targets]).sum(2)
        estimable = np.abs(along) > (ALIASED * full.length[:, targets]) ** 2
        divisor = np.where(estimable, along, np.nan)
        if self.df_adjust:
            divisor *= (1 - df / n)[:, None]
        slopes = coef[:, 1:] * full.scale
        slopes[:, targets] += np.where(estimable, (W @ residuals[:, :, None])[:, :, 0] / divisor, 0)
        se = np.full(slopes.shape, np.nan)
        se[:, targets] = sigma[:, None] * np.sqrt((W**2).sum(2)) / np.abs(divisor)

        record = Record(pilot.status, {COEF: full.original(slopes)}, pilot.messages)
        record[SE] = as_terms(block, np.isfinite(se), se / full.scale)
        record[SE_DF] = np.full(len(block), np.inf)
        record[SIGMA] = sigma
        interpolates = (df >= n - self.intercept) & record.usable
        record.flag(interpolates, Status.ERROR, "the pilot interpolates, so it cannot be debiased")
        failed = np.broadcast_to(np.isnan(W).any((1, 2)), len(block))
        record.flag(failed, Status.UNFINISHED, "a nodewise path did not converge")
        return Estimate(record)
