"""The lasso and the elastic net, whose cross-validation can be rough where it does not matter."""

from dataclasses import replace
from functools import cache

import numpy as np

from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.contest import PointsPath, settled
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.record import stack
from hdreg_sim.fitting.rough import RoughSample, pack
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.methods.penalised import Penalised

FEWEST_POINTS = 50  # descent needs short steps
MOST_ROWS_PER_COLUMN = 8  # it works on the rows, and exact fits on their reduction


class NetLike(Penalised):
    def l1_and_l2(self, grid: Grid) -> tuple[Array, Array]:
        raise NotImplementedError

    def exact_is_slow(self, setup: Setup) -> bool:
        """Whether it is plainly this method, at a size where rough fits cost much less."""
        raise NotImplementedError

    def goes_roughly(self, setup: Setup) -> bool:
        is_automatic = not self.given(*self.point_settings) and self.points >= FEWEST_POINTS
        has_folds = self.rule.folds is not None
        is_tall = setup.n > MOST_ROWS_PER_COLUMN * setup.p
        return (
            is_automatic
            and has_folds
            and not (self.reshapes or is_tall or setup.seeds_samples)
            and self.exact_is_slow(setup)
        )

    def estimate(self, block: Block, held: Grid | None = None) -> Estimate:
        if held is not None or len(block) == 1 or not self.goes_roughly(block.setup):
            return super().estimate(block, held)
        each = [self.estimate(block.single(i)) for i in range(len(block))]
        grids = [own.chosen for own in each if own.chosen]
        chosen = Grid({key: np.vstack([own[key] for own in grids]) for key in grids[0].values})
        return Estimate(stack([own.record for own in each]), chosen)

    def search(self, block: Block, grid: Grid | None = None) -> Search:
        is_whole_grid = grid is None or grid.width >= self.points
        if len(block) > 1 or not (is_whole_grid and self.goes_roughly(block.setup)):
            return super().search(block, grid)
        assert self.rule.folds
        folds, how = self.rule.folds(block.setup, self.tuning), (self.standardize, self.intercept)
        own = grid or self.grid(block)
        data = block.once(("packed", folds, how), lambda: pack(block, 0, folds, *how))
        if data is None or not self.l1_and_l2(own)[0].all():
            return super().search(block, grid)
        alone = replace(block)  # with nothing remembered, so that no block refers to itself
        sample = block.once(
            ("rough", self.path_key, folds, own.points),
            lambda: RoughSample(
                alone, data, folds, own, self.trace, self.l1_and_l2, self.intercept
            ),
        )
        if not sample.converged:
            return super().search(block, grid)
        path = PointsPath(block, cache(lambda: self.trace(Split(block), own)), [sample])
        scores = settled(sample, self.rule.within_one_se, self.may_go_on)
        return replace(self.search_on(block, own, path, object()), settled=scores)
