"""The elastic net."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.grid import LAM, Grid, Parameter
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.record import Averaged
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.elastic_net import elastic_net, elastic_net_df
from hdreg_sim.kernels.homotopy import LASSO
from hdreg_sim.methods.following import follow
from hdreg_sim.methods.net_like import NetLike
from hdreg_sim.methods.penalised import given_penalties
from hdreg_sim.methods.ridge import ridge_path, ridge_reach
from hdreg_sim.settings import NonNegative, Several, Share

ALPHA = Parameter("alpha")
L1 = Parameter("l1", averaged=Averaged.NEVER, per_row=True)
L2 = Parameter("l2", averaged=Averaged.NEVER, per_row=True)


class ElasticNet(NetLike):
    """The elastic net: both penalties, mixed by `alpha` or given as `l1` and `l2`.

    Minimises |y - b0 - Xb|^2 + lam (alpha |b|_1 + (1 - alpha) |b|^2). By default l1 / l2 is twice
    the sd of y, which is glmnet's even mix; beside a given `lam`, alpha is 0.5. `rescale`
    multiplies the slopes by 1 + l2 / n, which is Zou and Hastie's correction for double shrinkage.
    """

    alpha: Several[Share] | None = None
    l1: Several[NonNegative] | None = None
    l2: Several[NonNegative] | None = None
    rescale: bool = False

    point_settings = ("lam", "df", "fraction", "l1")
    selects = True
    absorbed_power = 0.5  # that evens out the squares, and leaves the roots to the kernel

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.l2 and (self.lam or self.alpha)) or (self.l1 and not self.l2):
            raise InputError("give either lam and alpha, or l2 (with or without l1)")
        return self

    @property
    def second(self) -> str:
        return "l2" if self.l2 else "alpha"

    @property
    def may_go_on(self) -> bool:
        return super().may_go_on and 0 not in (self.alpha or ())  # ridge's grid is long enough

    def _mix(self, full: Training) -> tuple[Array, Array]:
        """For each item, the shares of lam that go to l1 and to l2."""
        if self.alpha or self.lam:
            alpha = np.full(len(full), self.alpha[0] if self.alpha else 0.5)
            return alpha, 1 - alpha
        # l1 has the units of y and l2 has none, so only this ratio is free of those units.
        ratio = 2 * np.sqrt(full.tss / full.n)
        ratio[ratio == 0] = 1.0  # a constant y has the null fit under any mix
        return ratio / (1 + ratio), 1 / (1 + ratio)

    def reach(self, full: Training, setup: Setup) -> tuple[Array, Array]:
        if self.alpha == (0,):
            return ridge_reach(full)
        high, low = super().reach(full, setup)
        if self.l2 or self.alpha == (1,):
            return high, low
        # The lasso's depth makes l1 small. Go on, if need be, until l2 is small beside X'X too.
        to_l1, to_l2 = self._mix(full)
        depth = np.divide(low, high, out=np.ones(len(full)), where=high > 0)
        small_l2 = 4 * depth * (full.length**2).mean(1)
        return high / to_l1, np.minimum(low / to_l1, small_l2 / to_l2)

    def penalties(self, full: Training, setup: Setup, stretches: int) -> Array:
        if self.l1:
            return given_penalties(self.l1, full, setup)
        return super().penalties(full, setup, stretches)

    def with_penalty(self, lam: Array, full: Training, setup: Setup) -> Grid:
        """`lam` stands for l1 when l2 is given."""
        if self.l2:
            l1 = lam
            l2 = np.full_like(lam, self.l2[0] * setup.share)
            lam = l1 + l2
            alpha = np.divide(l1, lam, out=np.ones_like(lam), where=lam > 0)
        else:
            to_l1, to_l2 = self._mix(full)
            l1 = to_l1[:, None] * lam
            l2 = to_l2[:, None] * lam
            alpha = np.repeat(to_l1[:, None], lam.shape[1], axis=1)
        return Grid({LAM: lam, ALPHA: alpha, L1: l1, L2: l2})

    def l1_and_l2(self, grid: Grid) -> tuple[Array, Array]:
        return grid[L1], grid[L2]

    def is_net(self, setup: Setup) -> bool:
        return not (self.rescale or self.reshapes)

    def final_rss(self, full: Training, at: Grid, setup: Setup) -> Array:
        if not self.l2:
            return super().final_rss(full, at, setup)
        ridge = Grid({**at.values, L1: np.zeros_like(at[L1])})
        return self.path(full, ridge, setup).rss()[:, 0]

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        parts = []
        finished = np.ones(len(training), bool)
        for l1, l2 in zip(np.hsplit(grid[L1], grid.branches), np.hsplit(grid[L2], grid.branches)):
            l1, l2 = np.ascontiguousarray(l1), np.ascontiguousarray(l2)
            slopes, ended = _branch(training, l1, l2)
            parts.append(slopes)
            finished &= ended
        slopes = parts[0] if grid.branches == 1 else np.concatenate(parts, axis=2)
        if self.rescale:
            length = np.where(training.length > 0, training.length, np.inf)
            slopes = slopes * (1 + grid[L2][:, None] / length[:, :, None] ** 2)

        def trace(weights: Array, at: Grid) -> Array:
            df = np.empty(at[L2].shape)
            elastic_net_df(training.Z, np.ascontiguousarray(weights), at[L2], df)
            return df

        return LinearPath(training, slopes, df_rule=trace, finished=finished)


def _branch(training: Training, l1: Array, l2: Array) -> tuple[Array, Array]:
    """Slopes (items, p, points) along falling l1, and whether each item's search ended."""
    if not l2.any():
        if training.weights is None:
            found = follow(training, LASSO, l1)
            return found.slopes, found.finished
        found = follow(training.rescaled(1 / training.weights), LASSO, l1)
        return found.slopes / training.weights[:, :, None], found.finished
    slopes = np.zeros((len(l1), training.p, l1.shape[1]))
    finished = np.empty(len(l1), bool)
    elastic_net(
        training.Z, training.z, training.gram, training.xy, training.length,
        training.penalty_weights, l1, l2, slopes, finished, training.keeps_bits,
    )  # fmt: skip
    if not l1[:, -1].all():
        np.copyto(slopes, ridge_path(training, l2).slopes().mT, where=(l1 == 0)[:, None])
    return slopes, finished
