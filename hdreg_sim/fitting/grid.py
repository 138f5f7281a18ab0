"""Tuning parameters, and grids of their values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.record import Averaged, Field


@dataclass(frozen=True, eq=False)
class Parameter(Field):
    """A tuning parameter. Its chosen value is recorded, unless it is never averaged."""

    averaged: Averaged = Averaged.AS_TUNING
    per_row: bool = False  # a fold with m of the n rows gets m / n of it


LAM = Parameter("lam", per_row=True)
K = Parameter("k")
GAMMA = Parameter("gamma")


@dataclass(frozen=True)
class Grid:
    """Values (items, points), from the simplest model to the most complex.

    The first parameter is the one that moves. With a second, the grid is several such branches in
    a row.
    """

    values: dict[Parameter, Array]
    branches: int = 1

    @classmethod
    def joined(cls, branches: Sequence["Grid"]) -> "Grid":
        if len(branches) == 1:
            return branches[0]
        values = {own: np.hstack([one[own] for one in branches]) for own in branches[0].values}
        return cls(values, len(branches))

    def __getitem__(self, parameter: Parameter) -> Array:
        return self.values[parameter]

    @property
    def moving(self) -> Array:
        return next(iter(self.values.values()))

    @property
    def points(self) -> int:
        return int(self.moving.shape[1])

    @property
    def width(self) -> int:
        """The points of one branch."""
        return self.points // self.branches

    def for_folds(self, shares: Array) -> "Grid":
        """The grid of each item's folds, which are given these shares of its rows."""
        values = {}
        for parameter, value in self.values.items():
            if parameter.per_row:
                each = value[:, None] * shares[:, None]
            else:
                each = np.repeat(value, len(shares), axis=0)
            values[parameter] = each.reshape(-1, self.points)
        return Grid(values, self.branches)

    def at(self, index: Array) -> "Grid":
        """One point for each item."""
        return Grid({own: pick(value, index) for own, value in self.values.items()})

    def take(self, items: Array) -> "Grid":
        return Grid({own: value[items] for own, value in self.values.items()}, self.branches)

    def replaced(self, items: Array, other: "Grid") -> "Grid":
        values = {own: value.copy() for own, value in self.values.items()}
        for own, value in values.items():
            value[items] = other[own]
        return Grid(values, self.branches)


def pick(values: Array, index: Array | None) -> Array:
    """One point for each item, from the last axis, which is kept. Without an index, all."""
    if index is None:
        return values
    return values[np.arange(len(values)), ..., index][..., None]


def common(values: object, items: int) -> Array:
    """The same values for every item."""
    return np.tile(np.asarray(values), (items, 1))
