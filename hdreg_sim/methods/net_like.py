"""The lasso and the elastic net, whose cross-validation can be rough where it does not matter."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.contest import PointsPath, settled
from hdreg_sim.fitting.cores import for_each
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.record import stack
from hdreg_sim.fitting.reshaping import reshaped
from hdreg_sim.fitting.rough import RoughSample
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.single_precision import pack
from hdreg_sim.fitting.splits import Folds, Split, splits
from hdreg_sim.methods.penalised import Penalised

FEWEST_POINTS = 50  # descent needs short steps
# Where rough fits begin to pay, as measured. They work on the rows, and exact fits on their
# reduction. With p <= n the grid is twice as deep, and descent is slowest at its end.
WIDE_FROM = 25_000_000  # of n^2 p
TALL_FROM = 400  # of p^2 / n
MOST_ROWS_PER_COLUMN = 2


class NetLike(Penalised):
    def l1_and_l2(self, grid: Grid) -> tuple[Array, Array]:
        raise NotImplementedError

    def is_net(self, setup: Setup) -> bool:
        """Whether its fits are those that `l1_and_l2` describes, on columns that it may rescale."""
        raise NotImplementedError

    def exact_is_slow(self, setup: Setup) -> bool:
        n, p = setup.n, setup.p
        if p > n:
            return n**2 * p >= WIDE_FROM
        return p**2 / n >= TALL_FROM and n <= MOST_ROWS_PER_COLUMN * p

    def goes_roughly(self, setup: Setup) -> bool:
        is_automatic = not self.given(*self.point_settings) and self.points >= FEWEST_POINTS
        has_folds = self.rule.folds is not None
        return (
            is_automatic
            and has_folds
            and not (self.foreign or setup.seeds_samples)
            and self.exact_is_slow(setup)
            and self.is_net(setup)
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
        own = grid or self.grid(block)
        sample = self._rough_sample(block, own)
        scores = None
        if sample and sample.converged:
            scores = settled(sample, self.rule.within_one_se, self.may_go_on)
        if sample is None or scores is None:
            return super().search(block, grid)
        path = PointsPath(cache(lambda: self.trace(Split(block), own)), sample)
        return replace(self.search_on(block, own, path, object()), settled=scores)

    def _rough_sample(self, block: Block, grid: Grid) -> RoughSample | None:
        assert self.rule.folds
        folds, how = self.rule.folds(block.setup, self.tuning), (self.standardize, self.intercept)

        def compute() -> RoughSample | None:
            data = block.once(("packed", folds, how), lambda: pack(block, folds, *how))
            factors = self._factors(block, folds) if data and self.reshapes else None
            if data and factors is not None:
                data = data.rescaled(factors)
            if data is None or not self.l1_and_l2(grid)[0].all():
                return None
            alone = replace(block)  # with nothing remembered, so that no block refers to itself
            trace = partial(self._trace_on, factors)
            return RoughSample(alone, data, folds, grid, trace, self.l1_and_l2, self.intercept)

        return block.once(("rough", self.path_key, folds, grid.points), compute)

    def _factors(self, block: Block, folds: Folds) -> Array:
        """(folds + 1, p): the scale of each reshaped fold, and of all rows. NaN if it has none."""

        def of_split(split: Split) -> Array:
            found = self.reshape(split)
            if found.finished is None:
                return found.scale
            return np.where(found.finished[:, None], found.scale, np.nan)

        return np.vstack(for_each(of_split, [*splits(block, folds), Split(block)]))

    def _trace_on(
        self, factors: Array | None, split: Split, grid: Grid, columns: Array
    ) -> LinearPath:
        """The path of a split that has only these columns, under the factors of all columns."""
        if factors is None:
            return self.trace(split, grid)
        outer = split.training(self.standardize, self.intercept)
        scale = factors[list(split.left_out) or [-1]][:, columns]
        found = reshaped(outer, np.tile(np.arange(outer.p), (len(outer), 1)), scale)
        return found.restored(self.path(found.inner, grid, split.block.setup), outer)
