"""Least squares with standard errors that allow each row its own variance."""

from typing import Literal

import numpy as np

from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate, Estimator
from hdreg_sim.fitting.fields import CENTRE, SE, SE_DF
from hdreg_sim.fitting.implied import with_contrasts
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.inference.full_model import least_squares_se
from hdreg_sim.inference.interval import Interval
from hdreg_sim.kernels.compiler import Array

HC = Literal["hc0", "hc1", "hc2", "hc3"]
PINNED = 1e-10  # a row whose leverage is this near 1 has no residual to tell its variance


def sandwich(block: Block, intercept: bool, kind: HC) -> dict[Field, Array]:
    """The coefficients are L'y, so their variances are sums of L_i^2 times those of the rows."""
    full, n = block.full(True, intercept), block.setup.n
    fit, Z, V = least_squares(full), full.standardise(block.X), full.directions
    weights = Z @ V * full.spectrum.reciprocal(np.zeros((len(full), 1))).mT @ V.mT
    leverage = intercept / n + (weights * Z).sum(2)
    slopes = weights / full.scale[:, None]
    level = intercept / n - (slopes * full.mean[:, None, :-1]).sum(2, keepdims=True)
    L = with_contrasts(np.concatenate([level, slopes], axis=2), block.setup.contrasts)

    squares = (block.y - full.mean[:, -1:] - (Z @ fit.slopes[:, :, None])[:, :, 0]) ** 2
    if kind == "hc1":
        squares *= (n / fit.df_residual)[:, None]
    elif kind != "hc0":
        room = np.where(1 - leverage > PINNED, 1 - leverage, np.nan)
        squares /= room if kind == "hc2" else room**2
    se = np.sqrt((squares[:, None] @ L**2)[:, 0])
    se[np.isnan(least_squares_se(full, block.setup))] = np.nan  # what is not estimable
    centre = with_contrasts(full.original(fit.slopes), block.setup.contrasts)
    return {SE: se, SE_DF: fit.df_residual, CENTRE: centre}


class Sandwich(Interval):
    """The least-squares t interval with sandwich errors of a `type` from hc0 to hc3."""

    type: HC = "hc3"

    def title_for(self, estimator: Estimator) -> str:
        return f"least-squares t interval with {self.type.upper()} errors"

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if setup.p + estimator.intercept >= setup.n:
            raise InputError(f"n = {setup.n} and p = {setup.p} leave no residual df for a sandwich")

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        return sandwich(block, estimator.intercept, self.type)
