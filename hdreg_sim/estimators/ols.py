"""Ordinary least squares."""

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.base import Estimate, Estimator
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.least_squares import least_squares
from hdreg_sim.estimators.path import Grid
from hdreg_sim.kernels.compiler import Array


class OLS(Estimator):
    """Least squares; of minimum norm (on the standardised scale) where it is not unique.

    Minimises |y - b0 - Xb|^2.
    """

    def check_shape(self, setup: Setup) -> None:
        if self.interval.kind.startswith("bootstrap") and setup.p + self.intercept >= setup.n:
            raise InputError(
                f"n = {setup.n} and p = {setup.p} leave no residual df, so nothing to resample"
            )

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        full = block.full(self.standardize, self.intercept)
        coef = full.original(least_squares(full).slopes)
        status = np.zeros(len(block), np.int8)
        return Estimate({"coef": coef, "df": full.rank.astype(float), "status": status})

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        spectrum = block.full(self.standardize, self.intercept).spectrum
        return spectrum.reciprocal(np.zeros((len(block), 1)))[:, :, 0]
