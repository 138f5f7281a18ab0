"""A user's fits at each tuning value, as the path that tuning rules score."""

from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import COEF, DF
from hdreg_sim.fitting.grid import Grid, pick
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.splits import Split


@dataclass
class OwnPath:
    """On a split of a single sample. Each item's estimate has a row for each point."""

    split: Split
    items: list[Estimate]
    finished: Array | None = None

    def _values(self, wanted: Field, index: Array | None) -> Array:
        values = np.stack([item.record[wanted] for item in self.items])
        return values if index is None else values[np.arange(len(values)), index][:, None]

    def coef(self, index: Array | None = None) -> Array:
        return self._values(COEF, index)

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        if DF in self.items[0].record:
            return self._values(DF, index)
        return np.full(grid.moving.shape, np.nan)

    def more(self, index: Array | None = None) -> dict[Field, Array]:
        return {own: self._values(own, index) for own in self.items[0].record if own != COEF}

    def rss(self, index: Array | None = None) -> Array:
        return pick(self.errors_on(self.split.block.X, self.split.block.y), index)

    def held_out_errors(self) -> Array:
        X, y = self.split.block.X[0], self.split.block.y[0]
        held = (self.split.rows(fold, held=True)[0] for fold in self.split.left_out)
        return np.stack([_errors(item, X[rows], y[rows]) for item, rows in zip(self.items, held)])

    def errors_on(self, X: Array, y: Array) -> Array:
        return np.stack([_errors(*each) for each in zip(self.items, X, y)])


def _errors(fits: Estimate, X: Array, y: Array) -> Array:
    """The sum of squared errors at each point; infinite where there is no fit."""
    coef = fits.record[COEF]
    predictions = coef[:, :1] + coef[:, 1:] @ X.T
    for point, predict in (fits.predictors or {}).items():
        if predict:
            predictions[point] = np.ravel(predict(X))
    errors = ((y - predictions) ** 2).sum(1)
    return np.where(np.isnan(errors), np.inf, errors)
