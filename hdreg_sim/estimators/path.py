"""Grids of tuning values, and the coefficients along them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdreg_sim.estimators.training import Training
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.scoring import squared_errors

PENALTIES = ("lam", "l1", "l2")


@dataclass(frozen=True)
class Grid:
    """Tuning values by name, each (items, points), from the simplest model to the most complex.

    With a second parameter, the grid is several such branches in a row.
    """

    values: dict[str, Array]
    branches: int = 1

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    @property
    def points(self) -> int:
        return int(next(iter(self.values.values())).shape[1])

    @property
    def width(self) -> int:
        return self.points // self.branches

    def for_folds(self, training: Training, n: int) -> "Grid":
        """The grid for each training fold: m of the n rows get m / n of a penalty."""
        values = {}
        for name, value in self.values.items():
            share = (training.n / n).reshape(len(value), -1, 1)
            factor = share if name in PENALTIES else np.ones(share.shape, value.dtype)
            values[name] = (value[:, None] * factor).reshape(len(training), -1)
        return Grid(values, self.branches)

    def at(self, index: Array) -> "Grid":
        return Grid({name: pick(value, index) for name, value in self.values.items()})

    def repeated(self, item: int, count: int) -> "Grid":
        values = {k: np.repeat(v[item : item + 1], count, axis=0) for k, v in self.values.items()}
        return Grid(values, self.branches)


def pick(values: Array, index: Array) -> Array:
    """One point for each item, from the last axis, which is kept."""
    return values[np.arange(len(values)), ..., index][..., None]


def common(values: object, items: int) -> Array:
    """The same values for every item."""
    return np.tile(np.asarray(values), (items, 1))


@dataclass
class Path:
    """Standardised slopes along a grid: `weights` (items, p, points), or Z'U times them."""

    training: Training
    weights: Array
    spectral: bool = False
    # The slopes' df at each point, or how to get it from weights and grid. None: count non-zeros.
    df_rule: Array | Callable[[Array, Grid], Array] | None = None
    k: Array | None = None  # the size that was reached at each point
    finished: Array | None = None  # False where a search gave up

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        """At all points, or at one for each item. `grid` holds just those points."""
        if isinstance(self.df_rule, np.ndarray):
            return self.df_rule if index is None else pick(self.df_rule, index)
        weights = self.weights if index is None else pick(self.weights, index)
        return self.df_rule(weights, grid) if self.df_rule else np.count_nonzero(weights, axis=1)

    def slopes(self, index: Array | None = None) -> Array:
        """(items, points, p), at all points or at one for each item."""
        weights = self.weights if index is None else pick(self.weights, index)
        return (self.training.combine(weights) if self.spectral else weights).mT

    def errors(self, X: Array, y: Array) -> Array:
        """Sums of squared errors (items, points) on standardised rows."""
        training = self.training
        if self.spectral:
            shared = X is training.X_test
            X = (
                training.once("scores", lambda: training.scores(X))
                if shared
                else training.scores(X)
            )
        errors = np.empty((len(X), self.weights.shape[2]))
        squared_errors(X, self.weights, y, errors)
        return errors

    def rss(self) -> Array:
        return self.errors(self.training.Z, self.training.z) + self.training.rest[:, None]
