"""The true slopes. A kind gives their sizes; the settings that all kinds share arrange them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Count, NonNegative, Positive, Real, Several, Size, parse, spelt

Places = Annotated[Literal["first", "spread", "random"], BeforeValidator(spelt)]
Signs = Annotated[Literal["positive", "alternating", "random"], BeforeValidator(spelt)]
ARRANGING = ("places", "signs", "norm", "lead", "redraw")


def spread_places(s: int, p: int) -> Array:
    """s of p places, from 0, evenly spaced as R's round(seq(1, p, length = s)) has them."""
    return np.round(np.linspace(1, p, s)).astype(int) - 1


class Slopes(Part):
    places: Places | None = None
    signs: Signs | None = None
    norm: Positive | None = None
    lead: Several[Real] | None = None  # of the first columns; the other settings shape the rest
    redraw: bool = False

    random_sizes: ClassVar[bool] = False
    remarks: ClassVar[Mapping[str, str]] = {
        "places": "`places` then moves them among the columns.",
        "signs": "`signs` then sets their signs.",
        "norm": "They are scaled to the Euclidean length `norm`.",
        "lead": "The slopes `lead` stand before them.",
    }

    @property
    def length(self) -> int | None:
        """The p that the settings imply."""
        return None

    @property
    def is_random(self) -> bool:
        return self.random_sizes or "random" in (self.places, self.signs)

    @property
    def varies(self) -> bool:
        """Whether each replicate has its own."""
        return self.redraw and self.is_random

    @property
    def nears_zero(self) -> bool:
        """Whether a slope that is not zero can be as near to it as one likes."""
        return False

    def idle(self) -> dict[str, str]:
        return {} if self.is_random else {"redraw": "where nothing about the slopes is random"}

    def identity(self) -> dict[str, Any]:
        idle = self.idle()
        return {key: value for key, value in super().identity().items() if key not in idle}

    def check(self, p: int) -> None:
        """`p` counts the columns after `lead`, here and in `sizes`."""

    def check_all(self, p: int) -> None:
        if len(self.lead or ()) >= p:
            raise InputError(f"lead: must have fewer than p = {p} values")
        parse(self.check, p - len(self.lead or ()), "after `lead`" if self.lead else "")

    def sizes(self, rng: Generator, count: int, p: int) -> Array:
        """(count, p), before they are arranged."""
        return np.tile(self.vector(p), (count, 1))

    def vector(self, p: int) -> Array:
        raise NotImplementedError

    def main(self, slopes: Array) -> Array:
        """The positions of those that `places` puts first, or spreads."""
        return np.flatnonzero(slopes)

    def draw(self, rng: Generator, count: int, p: int) -> Array:
        lead = self.lead or ()
        slopes = self._placed(self._signed(self.sizes(rng, count, p - len(lead)), rng), rng)
        if self.norm:
            length = np.sqrt((slopes**2).sum(1, keepdims=True))
            if not length.all():
                raise InputError("dgp.beta.norm: slopes that are all 0 cannot be scaled")
            slopes = slopes * (self.norm / length)
        return np.hstack([np.tile(lead, (count, 1)), slopes]) if lead else slopes

    def _signed(self, slopes: Array, rng: Generator) -> Array:
        if self.signs is None:
            return slopes
        negative = np.zeros(slopes.shape, bool)
        if self.signs == "random":
            negative = rng.random(slopes.shape) < 0.5
        elif self.signs == "alternating":
            negative = np.cumsum(slopes != 0, axis=1) % 2 == 0
        return np.where(negative & (slopes != 0), -np.abs(slopes), np.abs(slopes))

    def _placed(self, slopes: Array, rng: Generator) -> Array:
        if self.places is None:
            return slopes
        if self.places == "random":
            return rng.permuted(slopes, axis=1)
        placed, p = np.empty_like(slopes), slopes.shape[1]
        for new, old in zip(placed, slopes):
            main = self.main(old)
            to = np.arange(len(main)) if self.places == "first" else spread_places(len(main), p)
            new[to] = old[main]
            new[np.delete(np.arange(p), to)] = np.delete(old, main)
        return placed


def _check_count(s: int | None, p: int) -> None:
    if s and s > p:
        raise InputError(f"s = {s} is more than p = {p}")


class Listed(Slopes):
    """The given `values`, one for each column."""

    values: Several[Real]

    @property
    def length(self) -> int:
        return len(self.lead or ()) + len(self.values)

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
        _check_count(self.s, p)

    def vector(self, p: int) -> Array:
        return self.value * (np.arange(p) < self.s)


class Spread(First):
    """`s` slopes of `value`, evenly spread from the first column to the last (type 1)."""

    def vector(self, p: int) -> Array:
        return self.value * np.isin(np.arange(p), spread_places(self.s, p))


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

    def main(self, slopes: Array) -> Array:
        return np.arange(self.s)


class Leading(Slopes):
    """Only the first `s` are not zero; by default, all."""

    s: Count | None = None

    def check(self, p: int) -> None:
        _check_count(self.s, p)

    def cut(self, slopes: Array) -> Array:
        p = slopes.shape[-1]
        return np.where(np.arange(p) < (self.s or p), slopes, 0.0)


class Power(Leading):
    """The j-th of the first `s` slopes (default all) is `value` / j^`power`."""

    value: Real = 1.0
    power: NonNegative = 1.0

    def vector(self, p: int) -> Array:
        return self.cut(self.value * np.arange(1.0, p + 1) ** -self.power)


class Uniform(Leading):
    """The first `s` slopes (default all) are uniform from `low` to `high`."""

    low: Real = 0.0
    high: Real = 1.0

    random_sizes = True

    @property
    def nears_zero(self) -> bool:
        return self.low <= 0 <= self.high

    def check(self, p: int) -> None:
        super().check(p)
        if self.low >= self.high:
            raise InputError("'low' must be below 'high'")

    def sizes(self, rng: Generator, count: int, p: int) -> Array:
        return self.cut(self.low + (self.high - self.low) * rng.random((count, p)))


class Normal(Leading):
    """The first `s` slopes (default all) are N(0, `sd`^2): drawn once, unless `redraw`."""

    sd: Positive = 1.0
    least: NonNegative | None = None

    random_sizes = True
    remarks: ClassVar[Mapping[str, str]] = {
        "least": "Each is moved away from 0 by `least`.",
        **Slopes.remarks,
    }

    @property
    def nears_zero(self) -> bool:
        return not self.least

    def around_zero(self, rng: Generator, shape: tuple[int, int]) -> Array:
        return rng.normal(0, self.sd, shape)

    def sizes(self, rng: Generator, count: int, p: int) -> Array:
        drawn = self.around_zero(rng, (count, p))
        return self.cut(drawn + np.copysign(self.least or 0.0, drawn))


class Laplace(Normal):
    """The first `s` slopes (default all) are double exponential, of mean 0 and the given `sd`."""

    def around_zero(self, rng: Generator, shape: tuple[int, int]) -> Array:
        return rng.laplace(0, self.sd * 0.5**0.5, shape)


class Fitted(Slopes):
    """The intercept and slopes that an `estimator` finds for the real response of a data design."""

    estimator: Any = "ols"

    needs_real_data = True
