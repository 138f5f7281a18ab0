"""The elastic net."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.block import Setup
from hdreg_sim.estimators.lasso import follow, lasso_reach
from hdreg_sim.estimators.method import Penalised
from hdreg_sim.estimators.path import Grid, Path, common
from hdreg_sim.estimators.ridge import ridge_path, ridge_reach
from hdreg_sim.estimators.training import Training
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.elastic_net import elastic_net, elastic_net_df
from hdreg_sim.kernels.homotopy import LASSO
from hdreg_sim.settings import NonNegative, Several, Share


class ElasticNet(Penalised):
    """The elastic net: both penalties, mixed by `alpha` (default 0.5) or given as `l1` and `l2`.

    Minimises |y - b0 - Xb|^2 + lam (alpha |b|_1 + (1 - alpha) |b|^2). `rescale` multiplies the
    slopes by 1 + l2 / n, which is Zou and Hastie's correction for the double shrinkage.
    """

    alpha: Several[Share] | None = None
    l1: Several[NonNegative] | None = None
    l2: Several[NonNegative] | None = None
    rescale: bool = False

    parameters = ("lam", "df", "fraction", "l1")
    selects = True

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.l2 and (self.lam or self.alpha)) or (self.l1 and not self.l2):
            raise InputError("give either lam and alpha, or l2 (with or without l1)")
        return self

    @property
    def branches(self) -> int:
        return len(self.l2 or self.alpha or (0.5,))

    def reach(self, full: Training) -> tuple[Array, Array]:
        high, low = lasso_reach(full)
        alpha = 1.0 if self.l2 else (self.alpha or (0.5,))[0]
        if alpha == 0:
            return ridge_reach(full)
        if alpha == 1:
            return high, low
        # l1 follows the scale of y, but l2 does not: go on until l2 is small beside X'X too.
        depth = np.divide(low, high, out=np.ones(len(full)), where=high > 0)
        small = 4 * depth * (full.length**2).mean(1) / (1 - alpha)
        return high / alpha, np.minimum(low / alpha, small)

    def with_penalty(self, lam: Array) -> Grid:
        """A branch: `lam` is l1 when l2 is given."""
        if self.l2:
            l1, l2 = lam, np.full_like(lam, self.l2[0])
            lam = l1 + l2
            alpha = np.divide(l1, lam, out=np.ones_like(lam), where=lam > 0)
        else:
            alpha = np.full_like(lam, (self.alpha or (0.5,))[0])
            l1, l2 = alpha * lam, (1 - alpha) * lam
        return Grid({"lam": lam, "alpha": alpha, "l1": l1, "l2": l2})

    def grid(self, full: Training, setup: Setup) -> Grid:
        if self.branches == 1:
            given = self.l1 and common(sorted(set(self.l1), reverse=True), len(full))
            return self.with_penalty(
                given if isinstance(given, np.ndarray) else self.penalties(full, setup)
            )
        name = "l2" if self.l2 else "alpha"
        parts = [
            self.model_copy(update={name: (v,)}).grid(full, setup) for v in getattr(self, name)
        ]
        return Grid(
            {k: np.hstack([part[k] for part in parts]) for k in parts[0].values}, len(parts)
        )

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        penalties = zip(np.hsplit(grid["l1"], grid.branches), np.hsplit(grid["l2"], grid.branches))
        parts, ends = zip(
            *(_branch(training, *map(np.ascontiguousarray, pair)) for pair in penalties)
        )
        coef = parts[0] if grid.branches == 1 else np.concatenate(parts, axis=2)
        if self.rescale:
            length = np.where(training.length > 0, training.length, np.inf)
            coef = coef * (1 + grid["l2"][:, None] / length[:, :, None] ** 2)

        def trace(weights: Array, at: Grid) -> Array:
            df = np.empty(at["l2"].shape)
            elastic_net_df(training.Z, np.ascontiguousarray(weights), at["l2"], df)
            return df

        return Path(training, coef, df_rule=trace, finished=np.all(ends, axis=0))


def _branch(training: Training, l1: Array, l2: Array) -> tuple[Array, Array]:
    if not l2.any():
        coef, _, _, finished = follow(training, LASSO, l1)
        return coef, finished
    coef, finished = np.zeros((len(l1), training.p, l1.shape[1])), np.empty(len(l1), bool)
    elastic_net(training.Z, training.z, training.gram, training.xy, l1, l2, coef, finished)
    if not l1[:, -1].all():
        np.copyto(coef, ridge_path(training, l2).slopes().mT, where=(l1 == 0)[:, None])
    return coef, finished
