"""The points of a path, and the ways in which a tuning rule can score them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.cores import for_each
from hdreg_sim.fitting.grid import Grid, pick
from hdreg_sim.fitting.path import Path
from hdreg_sim.fitting.splits import Folds, Split, splits

# Scores within this share of each other differ by rounding alone. Such ties are common where
# several penalties give the same fit, as in MCP.
TIE = 1e-12


@dataclass(frozen=True)
class Scores:
    """A score for each point, the lower the better, with its folds if it has several."""

    value: Array  # (samples, points)
    fold_sums: Array | None = None  # (samples, folds, points), of squared errors
    fold_sizes: Array | None = None
    finished: Array | None = None  # (samples,): False where a fold's search gave up

    @classmethod
    def of_folds(cls, sums: Array, sizes: Array, finished: Array | None = None) -> "Scores":
        return cls(sums.sum(1) / sizes.sum(), sums, sizes, finished)

    def se(self, index: Array | None = None) -> Array | None:
        """The standard error over the folds, as glmnet has it."""
        if self.fold_sums is None or self.fold_sizes is None or len(self.fold_sizes) < 2:
            return None
        sizes = self.fold_sizes[:, None]
        deviations = pick(self.fold_sums, index) / sizes - pick(self.value, index)[:, None]
        variance = (sizes * deviations**2).sum(1) / sizes.sum()
        return np.sqrt(variance / (len(sizes) - 1))

    def among(self, start: int, stop: int) -> "Scores":
        """Those of some consecutive points."""
        sums = None if self.fold_sums is None else self.fold_sums[:, :, start:stop]
        return Scores(self.value[:, start:stop], sums, self.fold_sizes, self.finished)

    def best(self, tie: float = TIE) -> Array:
        """(samples,): the first point, and so the simplest, that ties with the least score."""
        lowest = self.value.argmin(1)
        least = pick(self.value, lowest)
        bound = least * (1 + np.sign(least) * tie)  # least + tie |least|, also where it is infinite
        is_tied = self.value <= bound
        return np.where(np.isnan(least[:, 0]), lowest, is_tied.argmax(1))

    def near_best(self) -> Array:
        """(samples, points): whether each is within one standard error, if any, of the least."""
        best = self.value.argmin(1)
        se = self.se(best)
        return self.value <= pick(self.value, best) + (0.0 if se is None else se)

    def simplest_near_best(self, best: Array, width: int) -> Array:
        """The one-standard-error rule, along the best point's branch of `width` points."""
        branch = np.arange(self.value.shape[1]) // width
        same_branch = branch == branch[best][:, None]
        return (self.near_best() & same_branch).argmax(1)


@dataclass(frozen=True)
class Search:
    """A path on the whole of each sample. It does not say which method made it."""

    block: Block
    grid: Grid
    path: Path
    fold_errors: Callable[[Split, Grid], tuple[Array, Array | None]]  # see `Tuned.fold_errors`
    key: Hashable  # equal for searches of one block that have the same path
    intercept: bool
    smooth: bool  # whether df is the trace of a linear smoother
    foreign: bool  # whether it runs a user's code, which may not bear threads
    noise_variance: Callable[[], Array]  # (samples,), from the full model
    leave_one_out: Callable[["Search"], Array] | None = None  # a shortcut to those errors
    # Cross-validated errors that are exact only where its rule's choice could turn on them.
    settled: Scores | None = None

    @property
    def n(self) -> int:
        return self.block.setup.n

    def cross_validated(self, folds: Folds) -> Scores:
        """The mean squared error on held-out rows."""
        if self.settled:
            return self.settled
        samples, points = len(self.block), self.grid.points

        def score(split: Split) -> tuple[Array, Array, Array]:
            errors, ended = self.fold_errors(split, self.grid.for_folds(split.shares))
            finished = np.ones(samples, bool) if ended is None else ended
            return errors.reshape(samples, -1, points), split.sizes, finished.reshape(samples, -1)

        def compute() -> Scores:
            batches = splits(self.block, folds)
            scored = map(score, batches) if self.foreign else for_each(score, batches)
            sums, sizes, finished = zip(*scored)
            fold_sums = sums[0] if len(sums) == 1 else np.hstack(sums)
            all_ended = np.asarray(np.hstack(finished).all(1))
            return Scores.of_folds(fold_sums, np.hstack(sizes), all_ended)

        return self.block.once(("errors", self.key, folds), compute)

    def errors_on(self, X: Array, y: Array) -> Scores:
        """The mean squared error on these rows."""
        return Scores(self.path.errors_on(X, y) / y.shape[1])
