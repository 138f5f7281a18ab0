"""The fits along a grid, for each item of a split."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.grid import Grid, pick
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.scoring import squared_errors


class Path(Protocol):
    """All that tuning knows of a method. An `index` picks one point for each item."""

    finished: Array | None  # (items,): False where a search gave up

    def coef(self, index: Array | None = None) -> Array:
        """(items, points, 1 + p), in the original units."""

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        """(items, points), of the slopes. `grid` holds just those points."""

    def more(self, index: Array | None = None) -> dict[Field, Array]:
        """Any other fields, each (items, points) or (items, points, width)."""

    def rss(self, index: Array | None = None) -> Array:
        """(items, points)."""

    def held_out_errors(self) -> Array:
        """(items, points): sums of squared errors on the rows that each item left out."""

    def errors_on(self, X: Array, y: Array) -> Array:
        """(items, points): sums of squared errors on X (items, rows, p) and y (items, rows)."""


@dataclass
class LinearPath:
    """Standardised slopes along a grid: `weights` (items, p, points), or Z'U times them."""

    training: Training
    weights: Array
    spectral: bool = False
    # The slopes' df at each point, or how to get it from weights and grid. None: count non-zeros.
    df_rule: Array | Callable[[Array, Grid], Array] | None = None
    reached: dict[Field, Array] = field(default_factory=dict)  # such as the size, at each point
    finished: Array | None = None
    # Fields that cost something, as functions of the weights at an index, and of that index.
    derived: dict[Field, Callable[[Array, Array | None], Array]] = field(default_factory=dict)

    def slopes(self, index: Array | None = None) -> Array:
        """(items, points, p), on the standardised scale."""
        weights = pick(self.weights, index)
        return (self.training.combine(weights) if self.spectral else weights).mT

    def coef(self, index: Array | None = None) -> Array:
        return self.training.original(self.slopes(index))

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        if isinstance(self.df_rule, np.ndarray):
            return pick(self.df_rule, index)
        weights = pick(self.weights, index)
        return self.df_rule(weights, grid) if self.df_rule else np.count_nonzero(weights, axis=1)

    def more(self, index: Array | None = None) -> dict[Field, Array]:
        found = {own: pick(values, index) for own, values in self.reached.items()}
        for own, derive in self.derived.items():
            found[own] = derive(np.ascontiguousarray(pick(self.weights, index)), index)
        return found

    def rss(self, index: Array | None = None) -> Array:
        training = self.training
        if self.spectral:  # U'(z - Zb) = U'z - d weights
            spectrum = training.spectrum
            left = spectrum.along[:, :, None] - spectrum.d[:, :, None] * pick(self.weights, index)
            errors = (left**2).sum(1)
        else:
            errors = self._errors(training.Z, training.z, index)
        return errors + training.rest[:, None]

    def held_out_errors(self) -> Array:
        return self._errors(self._scores(self.training.X_test), self.training.y_test)

    def errors_on(self, X: Array, y: Array) -> Array:
        training = self.training
        return self._errors(self._scores(training.standardise(X)), y - training.mean[:, -1:])

    def _scores(self, X: Array) -> Array:
        return self.training.scores(X) if self.spectral else X

    def _errors(self, scores: Array, y: Array, index: Array | None = None) -> Array:
        return sums_of_squares(scores, np.ascontiguousarray(pick(self.weights, index)), y)


def sums_of_squares(X: Array, weights: Array, y: Array) -> Array:
    """(items, points): |y - X weights|^2, for X (items, rows, p) and weights (items, p, points)."""
    errors = np.empty((len(X), weights.shape[2]))
    squared_errors(X, weights, y, errors)
    return errors
