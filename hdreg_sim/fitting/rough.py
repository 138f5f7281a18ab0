"""One sample's rough cross-validation of a lasso or an elastic net, and exact fits guided by it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.cores import for_each
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.search import Scores
from hdreg_sim.fitting.single_precision import Packed, singles
from hdreg_sim.fitting.splits import Folds, Split, splits
from hdreg_sim.kernels import packed
from hdreg_sim.kernels.rough_net import rough_net

# For each entry of a large reduced fold, an exact path costs about as much as this many steps.
# Descent that falls behind that pace, as it does on nearly collinear columns, is given up.
STEPS_AN_ENTRY = 12.0
STEP_OVERHEAD = 300  # a step costs as much as if it had so many more rows
MOST_CANDIDATES = 0.8  # a share of the columns, beyond which leaving out the others does not pay

Trace = Callable[[Split, Grid, Array], LinearPath]  # the last marks the split's columns
Penalties = Callable[[Grid], tuple[Array, Array]]  # l1 and l2 at each point


class RoughSample:
    """`scores` and `slack` are the rough ones. `fold_errors` and `fit` are exact.

    None of them may be used unless the descent `converged`.
    """

    def __init__(
        self, block: Block, data: Packed, folds: Folds, grid: Grid, trace: Trace,
        penalties: Penalties, intercept: bool,
    ) -> None:  # fmt: skip
        """`block` and `grid` are those of this sample alone."""
        self.block, self.data, self.folds, self.grid = block, data, folds, grid
        self.trace, self.penalties = trace, penalties
        self.entry = np.full((len(data.sizes), len(data.columns)), grid.width)
        self.converged = True
        errors, slacks = zip(*for_each(partial(self._descend, intercept), range(len(data.batches))))
        self.scores = Scores.of_folds(np.hstack(errors).T[None], data.sizes)
        self.slack = np.max(slacks, axis=0)
        self._fits: dict[int, tuple[LinearPath, Array]] = {}

    def _descend(self, intercept: bool, number: int) -> tuple[Array, Array]:
        """The errors (points, folds) of one batch of folds, and its slack at each point."""
        data, grid, n = self.data, self.grid, self.block.setup.n
        batch, (p, rows) = data.batches[number], data.columns.shape
        folds = slice(number * data.folds_a_batch, (number + 1) * data.folds_a_batch)
        shares = (n - data.sizes[folds]) / n
        l1, l2 = (penalty[0][:, None] * shares for penalty in self.penalties(grid))
        errors, slack = np.zeros(l1.shape), np.zeros(grid.points)
        steps_a_fold = STEPS_AN_ENTRY * min(n, p) ** 2 * p / (n + STEP_OVERHEAD)
        pace = steps_a_fold * len(shares) / grid.width
        for first in range(0, grid.points, grid.width):
            branch = slice(first, first + grid.width)
            if self.converged and not rough_net(
                data.columns, data.y, n, intercept, batch, l1[branch] / data.y_spread, l2[branch],
                pace, errors[branch], slack[branch], self.entry[folds],
                singles(4, p, packed.FOLDS), singles(rows, packed.FOLDS),
                singles(4, len(shares), rows),
            ):  # fmt: skip
                self.converged = False
        return errors * data.y_spread**2, slack

    def _candidates(self, place: int, folds: range | None = None) -> Array:
        """The columns that rough fits up to this place of a branch came near to using."""
        entry = (self.entry[folds.start : folds.stop] if folds else self.entry).min(0)
        near = entry <= max(min(place + 1, self.grid.width - 1), entry.min())
        return near if near.mean() < MOST_CANDIDATES else np.ones(len(near), bool)

    def _on(self, candidates: Array) -> Block:
        """Its columns have no names, which only reshaping would need."""
        whole = self.block
        if candidates.all():
            return whole  # whose cross-products the folds can share
        setup = replace(whole.setup, names=("",) * int(candidates.sum()), terms={}, needs=())
        return replace(whole, X=whole.X.compress(candidates, axis=2), setup=setup)

    def _at_bound(self, split: Split, path: LinearPath, l1: Array) -> Array:
        """The columns that could enter the fits of a path on the candidates."""
        data, block, coef = self.data, split.block, path.coef()
        n, points = block.setup.n, coef.shape[1]
        fitted = coef[:, :, 1:].reshape(-1, block.setup.p) @ block.X[0].T
        residuals = (block.y[0] - coef[:, :, :1] - fitted.reshape(-1, points, n))[:, :, data.order]
        # Each item's batch, and its lane there.
        places = [divmod(fold, data.folds_a_batch) for fold in split.left_out] or [(-1, 0)]
        marked = np.zeros(len(data.columns), bool)
        for number in {number for number, _ in places}:
            batch = data.batches[number] if split.left_out else data.whole
            unit = np.zeros((points, len(batch.start), data.columns.shape[1]), np.float32)
            bounds = np.full((points, packed.FOLDS), np.inf)
            for (own, lane), residual, penalty in zip(places, residuals, l1):
                if own == number:
                    residual[:, batch.start[lane] : batch.stop[lane]] = 0.0
                    length = np.maximum(np.sqrt(np.vecdot(residual, residual)), 1e-300)
                    unit[:, lane, :n] = residual / length[:, None]
                    bounds[:, lane] = np.minimum(penalty / 2 / length, 1e30)
            packed.mark_at_bound(data.columns, batch.scale, unit, bounds, marked)
        return marked

    def _solved(self, split: Split, grid: Grid, candidates: Array) -> tuple[LinearPath, Array]:
        """On the candidates, and on more of them until no other column could enter."""
        while True:
            split = replace(split, block=self._on(candidates), kept=False)
            path = self.trace(split, grid, candidates)
            if candidates.all():
                return path, candidates
            marked = self._at_bound(split, path, self.penalties(grid)[0])
            if not (marked & ~candidates).any():
                return path, candidates
            candidates = candidates | marked

    def fold_errors(self, points: Array) -> tuple[Array, bool]:
        """(folds, points), and whether every path was finished. Each branch has the same places."""
        grid = Grid({own: v[:, points] for own, v in self.grid.values.items()}, self.grid.branches)
        deepest = int((points % self.grid.width).max())

        def score(split: Split) -> tuple[Array, bool]:
            candidates = self._candidates(deepest, split.left_out)
            path, _ = self._solved(split, grid.for_folds(split.shares), candidates)
            return path.held_out_errors(), path.finished is None or bool(path.finished.all())

        batches = splits(self.block, self.folds, int(self._candidates(deepest).sum()))
        sums, finished = zip(*for_each(score, batches))
        return np.concatenate(sums), all(finished)

    def fit(self, point: int) -> tuple[LinearPath, Array]:
        """On all rows; with the columns that it was given."""
        if point not in self._fits:
            grid = self.grid.at(np.array([point]))
            candidates = self._candidates(point % self.grid.width)
            self._fits[point] = self._solved(Split(self.block), grid, candidates)
        return self._fits[point]
