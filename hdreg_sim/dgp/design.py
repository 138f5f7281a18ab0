"""What a design provides, and the designs whose rows are independent draws."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from hdreg_sim.dgp.part import Part
from hdreg_sim.errors import InputError
from hdreg_sim.kernels.sampling import autoregress, normal_draws
from hdreg_sim.settings import Count, NonNegative, Probability, Real, Several, numbered_names

Array = NDArray[Any]
Correlation = Annotated[float, Field(gt=-1, lt=1)]


def _rectangular(rows: tuple[tuple[float, ...], ...]) -> Any:
    if len({len(row) for row in rows}) > 1:
        raise InputError("all rows must have the same length")
    return rows


Matrix = Annotated[Several[Several[Real]], AfterValidator(_rectangular)]


class Design(Part):
    known_moments: ClassVar[bool] = True
    continuous: ClassVar[bool] = True
    whole: ClassVar[bool] = False  # it draws y and the slopes too

    @property
    def shape(self) -> tuple[int | None, int | None]:
        """The n and p that the settings imply."""
        return None, None

    @property
    def gaussian(self) -> bool:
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

    def terms(self) -> tuple[dict[str, list[int]], list[tuple[str, str]]]:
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


class Gaussian(Design):
    """Independent standard normal columns."""

    df: Annotated[float, Field(gt=2)] | None = None  # multivariate t rows of the same covariance

    remarks: ClassVar[Mapping[str, str]] = {
        "df": "With `df`, the rows are multivariate t instead, of the same covariance."
    }

    @property
    def gaussian(self) -> bool:
        return self.df is None

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return Z

    def draw(self, rng: Generator, count: int, n: int, p: int) -> Array:
        Z = np.empty(count * n * p)
        normal_draws(rng, Z)
        X = self.correlate(Z.reshape(count, n, p), rng)
        if self.df:
            X *= np.sqrt((self.df - 2) / rng.chisquare(self.df, (count, n, 1)))
        return X

    def times_covariance(self, D: Array) -> Array:
        return D


class Student(Gaussian):
    """Uncorrelated heavy-tailed rows: multivariate t on `df`, of unit variance."""

    df: Annotated[float, Field(gt=2)] | None = 5.0

    defining = ("df",)
    remarks: ClassVar[Mapping[str, str]] = {}


class NearCopy(Gaussian):
    """x1 is standard normal; each other column is x1 plus N(0, `sd`^2) noise."""

    sd: NonNegative = 0.2

    def correlate(self, Z: Array, rng: Generator) -> Array:
        Z[..., 1:] = Z[..., :1] + self.sd * Z[..., 1:]
        return Z

    def times_covariance(self, D: Array) -> Array:
        return D.sum(1, keepdims=True) + D * np.append(0.0, np.full(D.shape[1] - 1, self.sd**2))


class AR1(Gaussian):
    """Normal columns with correlation `rho`^|i - j|."""

    rho: Correlation = 0.5

    def _recurse(self, X: Array, innovation: float) -> Array:
        autoregress(X.reshape(-1, X.shape[-1]), self.rho, innovation)
        return X

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return self._recurse(Z, (1 - self.rho**2) ** 0.5)

    def times_covariance(self, D: Array) -> Array:
        return self._recurse(D.copy(), 1.0) + self._recurse(D[:, ::-1].copy(), 1.0)[:, ::-1] - D


class Equicorrelated(Gaussian):
    """Normal columns with the same correlation `rho` between every pair."""

    rho: Correlation = 0.5

    def layout(self, p: int) -> tuple[int, int]:
        """The size of each block, and how many columns lie in blocks."""
        return p, p

    def check(self, n: int, p: int) -> None:
        size, _ = self.layout(p)
        if 1 + (size - 1) * self.rho <= 0:
            raise InputError(f"rho must be above {-1 / (size - 1):.4g} for {size} columns")

    def _power(self, X: Array, power: float) -> Array:
        """X Sigma^power, in place. A block's eigenvalues are 1 - rho and 1 + (size - 1) rho."""
        size, covered = self.layout(X.shape[-1])
        starts = np.arange(0, covered, size)
        sizes, inside = np.diff(starts, append=covered), X[..., :covered]
        within = (1 - self.rho) ** power
        along = ((1 + (sizes - 1) * self.rho) ** power - within) / sizes
        shared = np.add.reduceat(inside, starts, axis=-1) * along
        inside *= within
        inside += np.repeat(shared, sizes, axis=-1)
        return X

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return self._power(Z, 0.5)

    def times_covariance(self, D: Array) -> Array:
        return self._power(D.copy(), 1.0)


class Blocks(Equicorrelated):
    """Blocks of `size` columns with correlation `rho`. Any after `count` blocks are independent."""

    size: Count = 5
    count: Count | None = None

    def layout(self, p: int) -> tuple[int, int]:
        return min(self.size, p), min(p, self.size * (self.count or p))


class Factors(Gaussian):
    """`k` latent normal factors explain a `share` of each column's unit variance.

    Column j loads on factor f in proportion to cos(pi f (j + 1/2) / p), from f = 0. Or give the
    p x k `loadings`, each row of squared length at most 1.
    """

    k: int = Field(3, ge=1, le=1000)
    share: Probability = 0.8
    loadings: Matrix | None = None

    def idle(self) -> dict[str, str]:
        return dict.fromkeys(("k", "share"), "beside 'loadings'") if self.loadings else {}

    @property
    def shape(self) -> tuple[int | None, int | None]:
        return None, len(self.loadings) if self.loadings else None

    def _parts(self, p: int) -> tuple[Array, Array]:
        if self.loadings:
            L = np.array(self.loadings)
        else:
            L = np.cos(np.pi * np.outer(np.arange(p) + 0.5, np.arange(self.k)) / p)
            L *= np.sqrt(self.share / (L**2).sum(1, keepdims=True))
        return L, 1 - (L**2).sum(1)

    def check(self, n: int, p: int) -> None:
        if self.loadings and self._parts(p)[1].min() < 0:
            raise InputError("each row of 'loadings' must have a sum of squares of at most 1")

    def correlate(self, Z: Array, rng: Generator) -> Array:
        L, specific = self._parts(Z.shape[2])
        return rng.standard_normal((*Z.shape[:2], L.shape[1])) @ L.T + Z * np.sqrt(specific)

    def times_covariance(self, D: Array) -> Array:
        L, specific = self._parts(D.shape[1])
        return rowwise(rowwise(D, L), L.T) + D * specific


class Covariance(Gaussian):
    """Normal rows with the given covariance `matrix`."""

    matrix: Matrix

    @property
    def shape(self) -> tuple[int | None, int | None]:
        return None, len(self.matrix)

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(np.array(self.matrix))

    def check(self, n: int, p: int) -> None:
        S = np.array(self.matrix)
        if S.shape != (p, p) or np.abs(S - S.T).max() > 1e-12 * np.abs(S).max():
            raise InputError("'matrix' must be square and symmetric")
        try:
            np.linalg.cholesky(S)
        except np.linalg.LinAlgError:
            raise InputError("'matrix' must be positive definite") from None

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return Z @ self._root.T

    def times_covariance(self, D: Array) -> Array:
        return rowwise(rowwise(D, self._root), self._root.T)
