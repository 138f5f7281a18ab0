"""The lasso and its piecewise linear relatives."""

from typing import ClassVar

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import GAMMA, LAM, Grid, K
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.homotopy import LAR, LASSO, STAGEWISE
from hdreg_sim.kernels.stagewise import stagewise_steps
from hdreg_sim.methods.following import follow, lasso_at
from hdreg_sim.methods.net_like import NetLike
from hdreg_sim.methods.penalised import Penalised
from hdreg_sim.settings import Count, NonNegative, Several, Share, Size


class Lasso(NetLike):
    """The lasso: a penalty on the absolute slopes, by its exact path.

    Minimises |y - b0 - Xb|^2 + lam |b|_1.
    """

    selects = True
    kind: ClassVar[int] = LASSO

    @property
    def is_lasso(self) -> bool:
        return self.kind == LASSO and not self.reshapes

    @property
    def plain_penalty(self) -> str:
        selects_itself = not (self.adjust or self.interval.chooses_anew)
        return "absolute" if self.common_lam and self.is_lasso and selects_itself else ""

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        if self.kind == LASSO:
            slopes, finished = lasso_at(training, grid[LAM])
            return LinearPath(training, slopes, finished=finished)
        found = follow(training, self.kind, grid[LAM])
        return LinearPath(training, found.slopes, finished=found.finished)

    def l1_and_l2(self, grid: Grid) -> tuple[Array, Array]:
        return grid[LAM], np.zeros_like(grid[LAM])

    def is_net(self, setup: Setup) -> bool:
        return self.kind == LASSO and not (self.screen or self.kept(setup))

    def knots(self, block: Block) -> Array:
        return self._all_knots(self.full(block))[0, :, 0]

    def _all_knots(self, full: Training) -> Array:
        """As `Followed.knots`, down to lam = 0. NaN pads the shorter paths."""
        room = 50 * (full.Z.shape[1] + 2)  # real paths have a few knots for each row or column
        knots = follow(full, self.kind, np.zeros((len(full), 1)), knots=room).knots
        return knots[:, : np.isfinite(knots[:, :, 0]).sum(1).max()]

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        """From the knots: between them the size is constant, and |b|_1 is linear in lam."""
        lam, size, norm = (part[:, None] for part in np.moveaxis(self._all_knots(full), 2, 0))
        wanted = np.array(targets)[:, None]
        if self.fraction:
            last = np.isfinite(lam).sum(2, keepdims=True) - 1
            wanted = wanted * np.take_along_axis(norm, last, 2)
        over = (norm if self.fraction else size) > wanted  # (items, targets, knots)
        after = over.argmax(2)[:, :, None]

        def around(values: Array) -> tuple[Array, Array]:
            return np.take_along_axis(values, after - 1, 2), np.take_along_axis(values, after, 2)

        found, end = around(lam)
        if self.fraction:
            low, high = around(norm)
            with np.errstate(invalid="ignore", divide="ignore"):
                found = found + (end - found) * (wanted - low) / (high - low)
        return np.where(over.any(2), found[:, :, 0], 0.0)


class LeastAngle(Lasso):
    """Least angle regression: the lasso's path, but no column ever leaves.

    The fit at `lam` is where the largest |x'r| has fallen to lam / 2; at `k`, after k steps.
    """

    k: Several[Size] | None = None

    point_settings = ("lam", "df", "fraction", "k")
    kind = LAR

    def penalties(self, full: Training, setup: Setup, stretches: int) -> Array:
        if self.k:
            return self.locate(full, setup, sorted(set(self.k)))
        return super().penalties(full, setup, stretches)

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        path = super().path(training, grid, setup)
        if self.k:
            path.reached[K] = np.count_nonzero(path.weights, axis=1)
        return path


class Stagewise(Lasso):
    """Incremental forward stagewise: small steps on the column most correlated with the residual.

    `step` is in standardised slope units, by default 1% of the sd of y; 0 gives the exact limit of
    vanishing steps. The fit at `lam` is where the largest |x'r| first falls to lam / 2.
    """

    step: NonNegative | None = None
    max_steps: Count = 1_000_000

    kind = STAGEWISE
    gave_up = "the path needs more than max_steps steps; raise max_steps or step"

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.step == 0:
            idle["max_steps"] = "in the limit of vanishing steps"
        return idle

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        if self.step == 0:
            return super().locate(full, setup, targets)
        return Penalised.locate(self, full, setup, targets)

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        if self.step == 0:
            return super().path(training, grid, setup)
        step = 0.01 * np.sqrt(training.tss / training.n)
        if self.step:
            step[:] = self.step
        coef = np.empty((len(training), training.p, grid.points))
        finished = np.empty(len(training), bool)
        stagewise_steps(training.Z, training.xy, grid[LAM], step, self.max_steps, coef, finished)
        return LinearPath(training, coef, finished=finished)


class RelaxedLasso(Lasso):
    """The relaxed lasso: gamma * lasso + (1 - gamma) * least squares on the lasso's support."""

    gamma: Several[Share] = (1.0, 0.75, 0.5, 0.25, 0.0)

    leads = True

    @property
    def is_lasso(self) -> bool:
        return False

    def is_net(self, setup: Setup) -> bool:
        return False

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        lam = np.ascontiguousarray(grid[LAM][:, : grid.width])
        slopes, refits, *_, finished = follow(training, LASSO, lam, relax=True)
        moved = np.nonzero(slopes.any(2))  # the items and columns that are ever active
        gamma = grid[GAMMA][moved[0], :: grid.width, None]
        blend = np.zeros((*slopes.shape[:2], grid.branches, grid.width))
        blend[moved] = gamma * slopes[moved][:, None] + (1 - gamma) * refits[moved][:, None]
        return LinearPath(training, blend.reshape(*slopes.shape[:2], -1), finished=finished)
