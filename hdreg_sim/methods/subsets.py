"""Least squares on a subset of the columns: what the searches share, and those by exchange."""

from typing import ClassVar, NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.grid import Grid, K
from hdreg_sim.fitting.least_squares import refit
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.branch_and_bound import branch_and_bound
from hdreg_sim.kernels.stepwise import FORWARD, subsets_by_size
from hdreg_sim.kernels.swaps import swap_search
from hdreg_sim.methods.method import Keeping
from hdreg_sim.methods.sized import Sized
from hdreg_sim.settings import Count, Positive

SEARCH_ENTRIES = 10**8  # the limit on p^2 times the largest size, for branch and bound


class BySize(NamedTuple):
    """A model for each size from 0."""

    slopes: Array  # (items, sizes, p)
    df: Array  # (items, sizes)
    reached: Array  # (items,): the last size that has one
    finished: Array | None = None


class Subsets(Keeping, Sized):
    max_size: Count | None = None

    selects = True
    grouped: ClassVar[bool] = True

    def largest(self, setup: Setup) -> int:
        count = setup.kept_terms + (len(setup.terms) if self.grouped and setup.terms else setup.p)
        return min(count, self.max_size or count)

    def usual_largest(self, setup: Setup) -> int:
        """Where the columns can interpolate, half the rows, unless `max_size` says otherwise."""
        if self.max_size or setup.p < setup.room(self.intercept):
            return super().usual_largest(setup)
        return min(self.largest(setup), max(setup.n // 2, setup.kept_terms))

    def terms(self, setup: Setup) -> tuple[Array, Array, Array]:
        """In the form that kernels/stepwise.py describes."""
        if not (self.grouped and setup.terms):
            return np.arange(setup.p + 1), np.arange(setup.p), np.empty((0, 2), np.int64)
        names, columns = list(setup.terms), list(setup.terms.values())
        needs = np.array([[names.index(term) for term in pair] for pair in setup.needs], np.int64)
        return np.cumsum([0, *map(len, columns)]), np.concatenate(columns), needs.reshape(-1, 2)

    def by_size(self, training: Training, most: int, setup: Setup) -> BySize:
        raise NotImplementedError

    def greedy(self, training: Training, most: int, setup: Setup, direction: int) -> BySize:
        slopes = np.zeros((len(training), most + 1, training.p))
        df = np.zeros(slopes.shape[:2], np.int64)
        reached = np.empty(len(slopes), np.int64)
        terms = self.terms(setup)
        subsets_by_size(
            direction, training.Z, training.z, training.length, terms, slopes, df, reached
        )
        return BySize(slopes, df, reached)

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        added = grid[K] - setup.kept_terms
        found = self.by_size(training, min(int(added.max()), training.Z.shape[1]), setup)
        used = np.minimum(added, found.reached[:, None])
        items = np.arange(len(training))[:, None]
        return LinearPath(
            training,
            np.ascontiguousarray(found.slopes[items, used].mT),
            df_rule=found.df[items, used],
            reached={K: used + setup.kept_terms},
            finished=found.finished,
        )


def _supports(forward: BySize) -> Array:
    """(items, sizes, p). A column that has entered stays, even where its slope is exactly 0."""
    return np.logical_or.accumulate(forward.slopes != 0, axis=1)


class BestSubset(Subsets):
    """The subset of least RSS for each size, exactly, by branch and bound.

    A search that passes `work_limit` arithmetic operations stops, and is marked unfinished.
    """

    work_limit: Positive = 2e10

    grouped = False
    gave_up = (
        "the search reached work_limit, so its subset is not proven best; lower max_size, "
        "raise work_limit, or use method 'swap'"
    )

    @property
    def steady(self) -> bool:
        return False

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        setup = self.inner_setup(setup)
        if setup.p**2 * max(self.sizes(setup)[-1], 4) > SEARCH_ENTRIES:
            raise InputError(f"an exact search of {setup.p} columns is too large; use 'swap'")

    def by_size(self, training: Training, most: int, setup: Setup) -> BySize:
        start = self.greedy(training, most, setup, FORWARD)
        support = _supports(start)
        best = ((training.z[:, None] - start.slopes @ training.Z.mT) ** 2).sum(2)
        unit = training.Z / np.where(training.length > 0, training.length, 1.0)[:, None]
        joined = np.concatenate([unit, training.z[:, :, None]], axis=2)
        finished = np.empty(len(training), bool)
        products = joined.mT @ joined
        branch_and_bound(products, start.reached, self.work_limit, best, support, finished)
        slopes, _, df = refit(training, support)
        return BySize(slopes, df, start.reached, finished)


class Swap(Subsets):
    """A heuristic for large p: forward selection, then exchanges while they lower the RSS."""

    grouped = False

    def paths_per_fit(self, n: int) -> float:
        return 10 * super().paths_per_fit(n)

    def by_size(self, training: Training, most: int, setup: Setup) -> BySize:
        start = self.greedy(training, most, setup, FORWARD)
        support = _supports(start)
        swap_search(training.Z, training.z, training.length, training.keeps_bits, support)
        slopes, _, df = refit(training, support)
        return BySize(slopes, df, start.reached)
