"""A normal design whose columns are passed through its margin."""

from functools import cache, partial

import numpy as np
from numpy.random import Generator

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import Design
from hdreg_sim.dgp.margins import Margin
from hdreg_sim.dgp.normal import Gaussian, Mapped
from hdreg_sim.errors import InputError
from hdreg_sim.settings import numbered_names


@cache  # the same function each time, so that what is worked out from it can be kept
def _of_correlation(margin: Margin, a: int, b: int) -> Mapped:
    return partial(margin.covariance, a=a, b=b)


class WithMargin(Design):
    """Its p counts the columns of X, of which each of the `latent` ones gives `width`."""

    latent: Gaussian

    @property
    def width(self) -> int:
        return self.latent.margin.width

    @property
    def shape(self) -> tuple[int | None, int | None]:
        n, p = self.latent.shape
        return n, p and p * self.width

    @property
    def continuous(self) -> bool:
        return self.latent.margin.continuous

    @property
    def independent(self) -> bool:
        return self.latent.independent and self.latent.margin.is_light

    def check(self, n: int, p: int) -> None:
        if self.latent.df:
            raise InputError("give only one of margin and df")
        if p % self.width:
            raise InputError(
                f"each factor has {self.width} columns, so p must be a multiple of that, not {p}"
            )
        self.latent.check(n, p // self.width)

    def names(self, p: int) -> tuple[str, ...]:
        if self.width == 1:
            return numbered_names(p)
        factors = numbered_names(p // self.width)
        return tuple(f"{name}_{a + 2}" for name in factors for a in range(self.width))

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        if self.width == 1:
            return {}, []
        columns = np.arange(p).reshape(-1, self.width).tolist()
        return dict(zip(numbered_names(len(columns)), columns)), []

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        k = p // self.width
        Z = self.latent.draw(rng, count, n, k) / np.sqrt(self.latent.variances(k))
        return self.latent.margin.columns(Z)

    def mean(self, p: int) -> Array:
        return np.tile(self.latent.margin.means(), p // self.width)

    def times_covariance(self, D: Array) -> Array:
        width = self.width
        result = np.zeros(D.shape)
        for a in range(width):
            for b in range(width):
                of_correlation = _of_correlation(self.latent.margin, a, b)
                own = np.ascontiguousarray(D[:, a::width])
                result[:, b::width] += self.latent.times_mapped(own, of_correlation)
        return result


def with_margin(design: Design) -> Design:
    """The design that is drawn from."""
    if isinstance(design, Gaussian) and design.margin != Margin():
        return WithMargin(kind=design.kind, latent=design)
    return design
