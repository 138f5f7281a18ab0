"""What a design provides, and the plainest one."""

from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import AfterValidator, Field

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Real, Several, numbered_names

Correlation = Annotated[float, Field(gt=-1, lt=1)]


def _rectangular(rows: tuple[tuple[float, ...], ...]) -> Any:
    if len({len(row) for row in rows}) > 1:
        raise InputError("all rows must have the same length")
    return rows


Matrix = Annotated[Several[Several[Real]], AfterValidator(_rectangular)]


class Design(Part):
    known_moments: ClassVar[bool] = True
    whole: ClassVar[bool] = False  # it draws y and the slopes too

    @property
    def shape(self) -> tuple[int | None, int | None]:
        """The n and p that the settings imply."""
        return None, None

    @property
    def gaussian(self) -> bool:
        return False

    @property
    def continuous(self) -> bool:
        return False

    @property
    def independent(self) -> bool:
        """Whether all the entries of X are, with tails no heavier than the normal's."""
        return False

    @property
    def any_n(self) -> bool:
        """Whether n may differ from that of its `shape`."""
        return False

    @property
    def constant(self) -> bool:
        """Whether every draw is the same matrix."""
        return False

    @property
    def files(self) -> tuple[str, ...]:
        """The data files that it reads."""
        return ()

    def check(self, n: int, p: int) -> None:
        pass

    def names(self, p: int) -> tuple[str, ...]:
        return numbered_names(p)

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        """Groups of columns, and which need which. Empty when each column stands alone."""
        return {}, []

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        raise NotImplementedError

    def draw_new(self, rng: Generator, count: int, n: int, p: int) -> Array:
        """Rows from the population, for validation and test samples."""
        return self.draw(rng, count, n, p)

    def mean(self, p: int) -> Array:
        return np.zeros(p)

    def times_covariance(self, D: Array) -> Array:
        """D Sigma, for D of shape (count, p). A row's result must not depend on the other rows."""
        raise NotImplementedError


def rowwise(D: Array, M: Array) -> Array:
    """D M, one row at a time: a matrix product's last bits depend on its number of rows."""
    return (D[:, None] @ M)[:, 0]


class Uniform(Design):
    """Independent uniform columns, from `low` to `high`."""

    low: Real = 0.0
    high: Real = 1.0

    @property
    def continuous(self) -> bool:
        return True

    @property
    def independent(self) -> bool:
        return True

    def check(self, n: int, p: int) -> None:
        if self.low >= self.high:
            raise InputError("'low' must be below 'high'")

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        X = rng.random((count, n, p))
        return X if (self.low, self.high) == (0, 1) else self.low + (self.high - self.low) * X

    def mean(self, p: int) -> Array:
        return np.full(p, (self.low + self.high) / 2)

    def times_covariance(self, D: Array) -> Array:
        return D * (self.high - self.low) ** 2 / 12
