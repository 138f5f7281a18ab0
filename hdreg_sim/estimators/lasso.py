"""The lasso and its piecewise linear relatives."""

from typing import ClassVar

import numpy as np

from hdreg_sim.estimators.block import Setup
from hdreg_sim.estimators.method import Penalised
from hdreg_sim.estimators.path import Grid, Path, common
from hdreg_sim.estimators.training import Training
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.homotopy import LAR, LASSO, STAGEWISE, homotopy
from hdreg_sim.kernels.stagewise import stagewise_steps
from hdreg_sim.settings import Count, NonNegative, Several, Share, Size


def follow(
    training: Training, kind: int, lam: Array, *, relax: bool = False, knots: int = 0
) -> tuple[Array, Array, Array, Array]:
    """Slopes, least squares on their supports (if `relax`), knots, and whether each path ended."""

    def compute() -> tuple[Array, Array, Array, Array]:
        items, p, points = len(training), training.p, lam.shape[1]
        coef, refit = np.zeros((items, p, points)), np.zeros((items, p * relax, points))
        turns, finished = np.full((items, knots, 3), np.nan), np.empty(items, bool)
        Z, G, xy, rank = training.Z, training.gram, training.xy, training.rank_bound
        homotopy(kind, Z, G, xy, rank, lam, coef, refit, turns, finished)
        return coef, refit, turns, finished

    key = ("relaxed", kind, lam.shape)
    if key in training.known and not knots and np.array_equal(training.known[key][0], lam):
        return training.known[key][1]
    result = compute()
    if relax:
        training.known[key] = (lam, result)
    return result


def lasso_reach(full: Training) -> tuple[Array, Array]:
    top = 2 * np.abs(full.xy).max(1)
    return top, top * np.where(full.p > full.n, 1e-2, 1e-4)


class Lasso(Penalised):
    """The lasso: a penalty on the absolute slopes, by its exact path.

    Minimises |y - b0 - Xb|^2 + lam |b|_1.
    """

    selects = True
    kind: ClassVar[int] = LASSO

    def reach(self, full: Training) -> tuple[Array, Array]:
        return lasso_reach(full)

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        coef, _, _, finished = follow(training, self.kind, grid["lam"])
        return Path(training, coef, finished=finished)

    def knots(self, full: Training) -> Array:
        """(items, knots, 3): the penalty, the columns active before it, and |b|_1. NaN pads."""
        room = 50 * (full.Z.shape[1] + 2)
        knots = follow(full, self.kind, np.zeros((len(full), 1)), knots=room)[2]
        return knots[:, : np.isfinite(knots[:, :, 0]).sum(1).max()]

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        lam, size, norm = (v[:, None] for v in np.moveaxis(self.knots(full), 2, 0))
        wanted = np.array(targets)[:, None]
        if self.fraction:
            last = np.isfinite(lam).sum(2, keepdims=True) - 1
            wanted = wanted * np.take_along_axis(norm, last, 2)
        over = (norm if self.fraction else size) > wanted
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

    parameters = ("lam", "df", "fraction", "k")
    kind = LAR

    def penalties(self, full: Training, setup: Setup) -> Array:
        return (
            self.locate(full, setup, sorted(set(self.k)))
            if self.k
            else super().penalties(full, setup)
        )

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        path = super().path(training, grid, setup)
        path.k = np.count_nonzero(path.weights, axis=1) if self.k else None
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

    def locate(self, full: Training, setup: Setup, targets: list[float]) -> Array:
        exact = Lasso if self.step == 0 else Penalised
        return exact.locate(self, full, setup, targets)

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        if self.step == 0:
            return super().path(training, grid, setup)
        step = 0.01 * np.sqrt(training.tss / training.n)
        if self.step:
            step[:] = self.step
        coef = np.empty((len(training), training.p, grid.points))
        finished = np.empty(len(training), bool)
        stagewise_steps(training.Z, training.xy, grid["lam"], step, self.max_steps, coef, finished)
        return Path(training, coef, finished=finished)


class RelaxedLasso(Lasso):
    """The relaxed lasso: gamma * lasso + (1 - gamma) * least squares on the lasso's support."""

    gamma: Several[Share] = (1.0, 0.75, 0.5, 0.25, 0.0)

    leads = True

    @property
    def branches(self) -> int:
        return len(self.gamma)

    def grid(self, full: Training, setup: Setup) -> Grid:
        lam = self.penalties(full, setup)
        gamma = common(np.repeat(self.gamma, lam.shape[1]), len(full))
        return Grid({"lam": np.tile(lam, self.branches), "gamma": gamma}, self.branches)

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        lam = np.ascontiguousarray(grid["lam"][:, : grid.width])
        coef, refit, _, finished = follow(training, LASSO, lam, relax=True)
        moved = np.nonzero(coef.any(2))
        gamma = grid["gamma"][moved[0], :: grid.width, None]
        blend = np.zeros((*coef.shape[:2], grid.branches, grid.width))
        blend[moved] = gamma * coef[moved][:, None] + (1 - gamma) * refit[moved][:, None]
        return Path(training, blend.reshape(*coef.shape[:2], -1), finished=finished)
