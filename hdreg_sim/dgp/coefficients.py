"""The true slopes."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hdreg_sim.dgp.design import Array
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Count, Positive, Real, Several, Size


class Slopes(Part):
    @property
    def length(self) -> int | None:
        """The p that the settings imply."""
        return None

    @property
    def varies(self) -> bool:
        """Whether each replicate has its own."""
        return False

    def check(self, p: int) -> None:
        pass

    def draw(self, rng: Generator, count: int, p: int) -> Array:
        return np.tile(self.vector(p), (count, 1))

    def vector(self, p: int) -> Array:
        raise NotImplementedError


class Listed(Slopes):
    """The given `values`, one for each column."""

    values: Several[Real]

    @property
    def length(self) -> int:
        return len(self.values)

    def check(self, p: int) -> None:
        if len(self.values) != p:
            raise InputError(f"has {len(self.values)} values, but p = {p}")

    def vector(self, p: int) -> Array:
        return np.array(self.values)


class Constant(Slopes):
    """Every slope is `value`."""

    value: Real = 1.0

    def vector(self, p: int) -> Array:
        return np.full(p, self.value)


class First(Slopes):
    """The first `s` slopes are `value`, the rest 0 (Hastie, Tibshirani and Tibshirani's type 2)."""

    s: Size = 5
    value: Real = 1.0

    def check(self, p: int) -> None:
        if self.s > p:
            raise InputError(f"s = {self.s} is more than p = {p}")

    def vector(self, p: int) -> Array:
        return self.value * (np.arange(p) < self.s)


class Spread(First):
    """`s` slopes of `value`, evenly spread from the first column to the last (type 1)."""

    def vector(self, p: int) -> Array:
        return self.value * np.isin(np.arange(1, p + 1), np.round(np.linspace(1, p, self.s)))


class Linear(First):
    """The first `s` slopes fall linearly from `value` to `last`, the rest are 0 (type 3)."""

    value: Real = 10.0
    last: Real = 0.5

    def vector(self, p: int) -> Array:
        return np.append(np.linspace(self.value, self.last, self.s), np.zeros(p - self.s))


class Decay(First):
    """The first `s` slopes are `value`, and each later one is half the one before (type 5)."""

    def vector(self, p: int) -> Array:
        return self.value * 0.5 ** np.maximum(np.arange(1, p + 1) - self.s, 0)


class Normal(Slopes):
    """The first `s` slopes (default all) are N(0, `sd`^2): drawn once, unless `redraw`."""

    sd: Positive = 1.0
    s: Count | None = None
    redraw: bool = False

    @property
    def varies(self) -> bool:
        return self.redraw

    def check(self, p: int) -> None:
        if self.s and self.s > p:
            raise InputError(f"s = {self.s} is more than p = {p}")

    def draw(self, rng: Generator, count: int, p: int) -> Array:
        return np.where(np.arange(p) < (self.s or p), rng.normal(0, self.sd, (count, p)), 0.0)


class Fitted(Slopes):
    """The intercept and slopes that an `estimator` finds for the real response of a data design."""

    estimator: Any = "ols"

    needs_real_data = True
