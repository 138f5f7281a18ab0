"""Designs of normal rows."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Annotated, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field, SerializeAsAny

from hdreg_sim.array_type import Array
from hdreg_sim.dgp.design import Correlation, Design, Matrix, rowwise
from hdreg_sim.dgp.margins import MARGINS, Margin
from hdreg_sim.errors import InputError
from hdreg_sim.kernels.sampling import autoregress, normal_draws
from hdreg_sim.memo import Memo
from hdreg_sim.settings import Count, NonNegative, Probability

Mapped = Callable[[Array], Array]  # a function of each correlation, which is 0 at 0
MOST_WRITTEN_OUT = 5000  # columns, where a margin needs every correlation


class Gaussian(Design):
    """Independent standard normal columns."""

    df: Annotated[float, Field(gt=2)] | None = None  # multivariate t rows of the same covariance
    margin: Annotated[SerializeAsAny[Margin], BeforeValidator(MARGINS.build)] = Margin()

    remarks: ClassVar[Mapping[str, str]] = {
        "df": "With `df`, the rows are multivariate t instead, of the same covariance."
    }

    @property
    def gaussian(self) -> bool:
        return self.df is None

    @property
    def continuous(self) -> bool:
        return True

    @property
    def independent(self) -> bool:
        return self.gaussian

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

    def variances(self, p: int) -> Array:
        return np.ones(p)

    def times_mapped(self, D: Array, f: Mapped) -> Array:
        """D F, where F has f of each correlation. As `times_covariance`."""
        return D * f(np.ones(1))


class Correlated(Gaussian):
    """What a margin needs is taken from the whole covariance, unless a subclass knows better."""

    @property
    def independent(self) -> bool:
        return False

    def variances(self, p: int) -> Array:
        return _written_out(self, p)[0]

    def times_mapped(self, D: Array, f: Mapped) -> Array:
        return rowwise(D, _mapped(self, D.shape[1], f))


@lru_cache(maxsize=1)
def _written_out(design: Correlated, p: int) -> tuple[Array, Array]:
    """The variances and the correlations."""
    if p > MOST_WRITTEN_OUT:
        raise InputError(
            f"dgp.design: a margin of '{design.kind}' is limited to {MOST_WRITTEN_OUT:,} columns"
        )
    covariance = design.times_covariance(np.eye(p))
    variances = np.diag(covariance).copy()
    correlations = np.clip(covariance / np.sqrt(np.outer(variances, variances)), -1, 1)
    np.fill_diagonal(correlations, 1.0)
    return variances, correlations


@lru_cache(maxsize=4)  # enough for a factor of three levels
def _mapped(design: Correlated, p: int, f: Mapped) -> Array:
    return f(_written_out(design, p)[1])


class Student(Gaussian):
    """Uncorrelated heavy-tailed rows: multivariate t on `df`, of unit variance."""

    df: Annotated[float, Field(gt=2)] | None = 5.0

    defining = ("df",)
    remarks: ClassVar[Mapping[str, str]] = {}


class NearCopy(Correlated):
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

    @property
    def independent(self) -> bool:
        return self.gaussian and self.rho == 0

    def _recurse(self, X: Array, innovation: float) -> Array:
        autoregress(X.reshape(-1, X.shape[-1]), self.rho, innovation)
        return X

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return self._recurse(Z, (1 - self.rho**2) ** 0.5)

    def times_covariance(self, D: Array) -> Array:
        return self._recurse(D.copy(), 1.0) + self._recurse(D[:, ::-1].copy(), 1.0)[:, ::-1] - D

    def times_mapped(self, D: Array, f: Mapped) -> Array:
        from scipy.ndimage import convolve1d

        by_lag = self.rho ** np.arange(D.shape[1])
        by_lag = f(by_lag[np.abs(by_lag) > 1e-18])  # the rest would be lost in rounding
        return convolve1d(D, np.append(by_lag[:0:-1], by_lag), mode="constant")


class Equicorrelated(Gaussian):
    """Normal columns with the same correlation `rho` between every pair."""

    rho: Correlation = 0.5

    @property
    def independent(self) -> bool:
        return self.gaussian and self.rho == 0

    def layout(self, p: int) -> tuple[int, int]:
        """The size of each block, and how many columns lie in blocks."""
        return p, p

    def check(self, n: int, p: int) -> None:
        size, _ = self.layout(p)
        if 1 + (size - 1) * self.rho <= 0:
            raise InputError(f"rho must be above {-1 / (size - 1):.4g} for {size} columns")

    def _power(self, X: Array, power: float, rho: float) -> Array:
        """X Sigma^power, in place. A block's eigenvalues are 1 - rho and 1 + (size - 1) rho."""
        size, covered = self.layout(X.shape[-1])
        starts = np.arange(0, covered, size)
        sizes, inside = np.diff(starts, append=covered), X[..., :covered]
        within = (1 - rho) ** power
        along = ((1 + (sizes - 1) * rho) ** power - within) / sizes
        shared = np.add.reduceat(inside, starts, axis=-1) * along
        inside *= within
        inside += np.repeat(shared, sizes, axis=-1)
        return X

    def correlate(self, Z: Array, rng: Generator) -> Array:
        return self._power(Z, 0.5, self.rho)

    def times_covariance(self, D: Array) -> Array:
        return self._power(D.copy(), 1.0, self.rho)

    def times_mapped(self, D: Array, f: Mapped) -> Array:
        same, other = f(np.array([1.0, self.rho]))
        return same * self._power(D.copy(), 1.0, other / same)


class Blocks(Equicorrelated):
    """Blocks of `size` columns with correlation `rho`. Any after `count` blocks are independent."""

    size: Count = 5
    count: Count | None = None

    def layout(self, p: int) -> tuple[int, int]:
        return min(self.size, p), min(p, self.size * (self.count or p))


class Factors(Correlated):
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


class Covariance(Correlated):
    """Normal rows with the given covariance `matrix`."""

    matrix: Matrix

    @property
    def shape(self) -> tuple[int | None, int | None]:
        return None, len(self.matrix)

    @cached_property
    def _memo(self) -> Memo:
        """An array kept on the design itself would stop designs from being compared."""
        return Memo()

    @property
    def _root(self) -> Array:
        return self._memo.once("root", lambda: np.linalg.cholesky(np.array(self.matrix)))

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
