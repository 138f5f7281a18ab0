"""Least squares with standard errors that allow each row its own variance."""

from typing import Literal

import numpy as np

from hdreg_sim.array_type import Array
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

HC = Literal["hc0", "hc1", "hc2", "hc3"]
PINNED = 1e-10  # a row whose leverage is this near 1 has no residual to tell its variance
POWERS = {"hc0": 0.0, "hc1": 0.0, "hc2": 0.5, "hc3": 1.0}  # residual / (1 - leverage)^power
NO_RESIDUAL = Field(
    "leverage_one", warning="has a row of leverage 1, and no sandwich errors for terms that use it"
)


def sandwich(block: Block, intercept: bool, kind: HC) -> dict[Field, Array]:
    """The coefficients are L'y, so their variances are sums of L_i^2 times those of the rows."""
    full, n = block.full(True, intercept), block.setup.n
    fit, Z, V = least_squares(full), full.standardise(block.X), full.directions
    over_eigenvalues = full.spectrum.reciprocal(np.zeros((len(full), 1))).mT
    weights = ((Z @ V) * over_eigenvalues) @ V.mT  # Z (Z'Z)^-1
    leverage = intercept / n + (weights * Z).sum(2)
    slopes = weights / full.scale[:, None]
    of_intercept = intercept / n - (slopes * full.mean[:, None, :-1]).sum(2, keepdims=True)
    L = with_contrasts(np.concatenate([of_intercept, slopes], axis=2), block.setup.contrasts)

    residuals = block.y - full.mean[:, -1:] - (Z @ fit.slopes[:, :, None])[:, :, 0]
    df = fit.df_residual
    if block.setup.groups:  # of one real data set
        groups = np.array(block.setup.groups)
        parts, pinned = _by_group(groups, residuals[0], Z[0], weights[0], intercept / n, kind)
        sums = np.zeros((block.setup.units, L.shape[2]))
        np.add.at(sums, groups, parts[:, None] * L[0])
        variance, df = (sums**2).sum(0)[None], np.minimum(df, block.setup.units - 1)
        if kind == "hc1":
            variance *= len(sums) / (len(sums) - 1) * (n - 1) / fit.df_residual[0]
    else:
        pinned = 1 - leverage <= PINNED
        squares = residuals**2 / np.where(pinned, 1.0, 1 - leverage) ** (2 * POWERS[kind])
        variance = (squares[:, None] @ L**2)[:, 0]
        if kind == "hc1":
            variance *= (n / df)[:, None]
    rests_on_pinned = (pinned[..., None] * L**2).sum(1) > PINNED * (L**2).sum(1)
    unknown = rests_on_pinned | np.isnan(least_squares_se(full, block.setup))
    return {
        SE: np.where(unknown, np.nan, np.sqrt(variance)),
        SE_DF: df,
        CENTRE: with_contrasts(full.original(fit.slopes), block.setup.contrasts),
        NO_RESIDUAL: rests_on_pinned.any(1),
    }


def _by_group(
    groups: Array, residuals: Array, Z: Array, weights: Array, of_mean: float, kind: HC
) -> tuple[Array, Array]:
    """Each group's residuals times a power of (I - H)^-1, and the rows where that is singular."""
    parts, pinned = np.empty(len(groups)), np.zeros(len(groups), bool)
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group)
        leverages, axes = np.linalg.eigh(of_mean + weights[rows] @ Z[rows].T)
        free = 1 - leverages > PINNED
        gain = np.where(free, 1 - leverages, 1.0) ** -POWERS[kind] * free
        parts[rows] = axes @ (gain * (residuals[rows] @ axes))
        pinned[rows] = not free.all()
    return parts, pinned


class Sandwich(Interval):
    """The least-squares t interval with sandwich errors of a `type` from hc0 to hc3.

    Where rows are in groups, the errors are clustered by them.
    """

    type: HC = "hc3"

    allows_for_groups = True

    def title_for(self, estimator: Estimator) -> str:
        return f"least-squares t interval with {self.type.upper()} errors"

    def check(self, estimator: Estimator, setup: Setup) -> None:
        super().check(estimator, setup)
        if setup.p + estimator.intercept >= setup.n:
            raise InputError(f"n = {setup.n} and p = {setup.p} leave no residual df for a sandwich")

    def fields(self, estimator: Estimator, block: Block, estimate: Estimate) -> dict[Field, Array]:
        return sandwich(block, estimator.intercept, self.type)
