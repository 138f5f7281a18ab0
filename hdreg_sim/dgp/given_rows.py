"""Designs made of a finite set of rows: a matrix, the classical layouts, and real data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field, PrivateAttr

from hdreg_sim.array_type import Array
from hdreg_sim.data.source import Source
from hdreg_sim.dgp.design import Design, Matrix, rowwise
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Real, Several

Levels = Annotated[int, Field(ge=2, le=1000)]
CellSize = Annotated[int, Field(ge=0, le=10**7)]


class GivenRows(Design):
    """The population is the rows themselves. With `resample`, each sample draws n of them."""

    resample: bool = False

    def population(self) -> tuple[Array, Array]:
        """The distinct rows, and how often each occurs."""
        raise NotImplementedError

    @cached_property
    def _population(self) -> tuple[Array, Array]:
        return self.population()

    @property
    def balanced(self) -> bool:
        """Whether the counts are only proportions, to be filled up to any n."""
        return False

    @property
    def shape(self) -> tuple[int | None, int | None]:
        rows, counts = self._population
        return None if self.balanced else int(counts.sum()), rows.shape[1]

    @property
    def any_n(self) -> bool:
        return self.resample

    @property
    def constant(self) -> bool:
        return not self.resample

    def check(self, n: int, p: int) -> None:
        total = self._population[1].sum()
        if not total:
            raise InputError("'sizes' has no rows")
        if self.balanced and n % total and not self.resample:
            raise InputError(f"n = {n} cannot fill {total} cells equally; give 'sizes' instead")

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        if self.resample:
            return self.draw_new(rng, count, n, p)
        rows, counts = self._population
        return np.tile(np.repeat(rows, counts * (n // counts.sum()), axis=0), (count, 1, 1))

    def draw_new(self, rng: Generator, count: int, n: int, p: int) -> Array:
        rows, counts = self._population
        return rows[rng.choice(len(rows), (count, n), p=counts / counts.sum())]

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """The mean, and a factor of the covariance with no more rows than it needs."""
        rows, counts = self._population
        shares = counts / counts.sum()
        mean = shares @ rows
        root = (rows - mean) * np.sqrt(shares)[:, None]
        return mean, np.asarray(np.linalg.qr(root, mode="r"))

    def mean(self, p: int) -> Array:
        return self._moments[0]

    def times_covariance(self, D: Array) -> Array:
        root = self._moments[1]
        return rowwise(rowwise(D, root.T), root)


class GivenMatrix(GivenRows):
    """The design whose rows are `values`."""

    values: Matrix

    def population(self) -> tuple[Array, Array]:
        return np.array(self.values), np.ones(len(self.values), int)


class OneWay(GivenRows):
    """One factor A: `levels` groups of equal size, or groups of the given `sizes`."""

    levels: Levels = 3
    sizes: Annotated[Several[CellSize], Field(min_length=2, max_length=1000)] | None = None

    def idle(self) -> dict[str, str]:
        return {"levels": "beside 'sizes'"} if self.sizes else {}

    @property
    def balanced(self) -> bool:
        return self.sizes is None

    def population(self) -> tuple[Array, Array]:
        counts = np.array(self.sizes or [1] * self.levels)
        return np.eye(len(counts))[:, 1:], counts

    def names(self, p: int) -> tuple[str, ...]:
        return tuple(f"A{level + 2}" for level in range(p))

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        return {"A": list(range(len(self._population[1]) - 1))}, []


class Ancova(OneWay):
    """One factor A, and a standard normal covariate x whose mean moves by `shift` at each level."""

    shift: Real = 0.0

    @property
    def constant(self) -> bool:
        return False

    def population(self) -> tuple[Array, Array]:
        dummies, counts = super().population()
        return np.column_stack([dummies, self.shift * np.arange(len(counts))]), counts

    def names(self, p: int) -> tuple[str, ...]:
        return (*super().names(p - 1), "x")

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        return super().terms(p)[0] | {"x": [len(self._population[1]) - 1]}, []

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        X = super().draw(rng, count, n, p)
        return X if self.resample else self._scatter(X, rng)

    def draw_new(self, rng: Generator, count: int, n: int, p: int) -> Array:
        return self._scatter(super().draw_new(rng, count, n, p), rng)

    @staticmethod
    def _scatter(X: Array, rng: Generator) -> Array:
        X[:, :, -1] += rng.standard_normal(X.shape[:2])
        return X

    def times_covariance(self, D: Array) -> Array:
        result = super().times_covariance(D)
        result[:, -1] += D[:, -1]
        return result


class TwoWay(GivenRows):
    """Factors A and B with their `interaction`: `levels` [a, b] balanced, or a table of `sizes`."""

    levels: tuple[Annotated[int, Field(ge=2, le=50)], Annotated[int, Field(ge=2, le=50)]] = (2, 2)
    sizes: Annotated[Several[Several[CellSize]], Field(max_length=50)] | None = None
    interaction: bool = True

    def idle(self) -> dict[str, str]:
        return {"levels": "beside 'sizes'"} if self.sizes else {}

    @property
    def balanced(self) -> bool:
        return self.sizes is None

    def _cells(self) -> Array:
        if self.sizes and (
            len({len(row) for row in self.sizes}) > 1 or min(np.shape(self.sizes)) < 2
        ):
            raise InputError(
                "'sizes' must be a table with a row for each level of A, at least 2 x 2"
            )
        return np.array(self.sizes) if self.sizes else np.ones(self.levels, int)

    def population(self) -> tuple[Array, Array]:
        a, b = self._cells().shape
        A, B = np.repeat(np.eye(a)[:, 1:], b, axis=0), np.tile(np.eye(b)[:, 1:], (a, 1))
        crossed = (B[:, :, None] * A[:, None, :]).reshape(a * b, -1)
        columns = [A, B, crossed] if self.interaction else [A, B]
        return np.hstack(columns), self._cells().ravel()

    def names(self, p: int) -> tuple[str, ...]:
        A, B = (
            [f"{f}{i + 1}" for i in range(1, size)] for f, size in zip("AB", self._cells().shape)
        )
        return (*A, *B, *(f"{a}:{b}" for b in B for a in A))[:p]

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        a, b = self._cells().shape
        terms = {"A": list(range(a - 1)), "B": list(range(a - 1, a + b - 2))}
        if not self.interaction:
            return terms, []
        return terms | {"A:B": list(range(a + b - 2, a * b - 1))}, [("A:B", "A"), ("A:B", "B")]


@dataclass(frozen=True)
class ReadRows:
    X: Array
    names: tuple[str, ...]
    terms: dict[str, list[int]]
    needs: list[tuple[str, str]]
    digest: str  # of the names and X


class RealRows(GivenRows, Source):
    """The predictors in a data `file` (or `prostate`), coded by `response` or `formula`."""

    _rows: ReadRows = PrivateAttr()

    needs_real_data = True

    @property
    def files(self) -> tuple[str, ...]:
        return (str(self.file),)

    def attach(self, rows: ReadRows) -> None:
        self._rows = rows

    def identity(self) -> dict[str, Any]:
        return {"rows": self._rows.digest, "resample": self.resample}

    def watched(self) -> dict[str, str]:
        return {f"the data file {self.file}": self._rows.digest}

    def population(self) -> tuple[Array, Array]:
        return self._rows.X, np.ones(len(self._rows.X), int)

    def names(self, p: int) -> tuple[str, ...]:
        return self._rows.names

    def terms(self, p: int) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
        return self._rows.terms, self._rows.needs
