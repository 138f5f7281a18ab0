"""Equicorrelated knockoffs: copies that correlate with the other columns as the originals do.

With R the correlation matrix and s = min(1, twice its least eigenvalue), the copies of the
standardised X are X (I - s R^-1) + N C, where C'C = 2s I - s^2 R^-1 and N is noise.
"""

import threading
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block

INSIDE = 0.999  # at the full s the columns and their copies are aliased, and the path has ties
SINGULAR = 1e-10  # a smaller eigenvalue of R is rounding


class Recipe(NamedTuple):
    sd: Array
    kept: Array  # I - s R^-1
    root: Array  # C

    def copies(self, centred: Array, noise: Array) -> Array:
        """In the units of the columns. `noise` has columns of variance 1."""
        return (centred / self.sd @ self.kept + noise @ self.root) * self.sd


def _recipe(covariance: Array) -> Recipe:
    sd = np.sqrt(np.diag(covariance))
    if not sd.all():
        raise np.linalg.LinAlgError("a constant column")
    R, identity = covariance / np.outer(sd, sd), np.eye(len(sd))
    least = eigvalsh(R, subset_by_index=(0, 0), check_finite=False)[0]
    if least < SINGULAR:
        raise np.linalg.LinAlgError("aliased columns")
    s = INSIDE * min(1, 2 * least)
    inverse = np.linalg.inv(R)
    return Recipe(
        sd, identity - s * inverse, np.linalg.cholesky(2 * s * identity - s**2 * inverse).T
    )


def fixed_x(X: Array, intercept: bool, rng: np.random.Generator) -> Array:
    """The noise is made exactly orthogonal to X and the intercept, and within itself."""
    n, p = X.shape
    centred = X - X.mean(0) if intercept else X
    covariance = centred.T @ centred / n
    recipe = _recipe(covariance)
    noise = rng.standard_normal((n, p))
    for _ in range(2):  # cross-products lose digits, which a second pass wins back
        noise -= noise.mean(0) if intercept else 0.0
        noise -= centred @ np.linalg.solve(covariance, centred.T @ noise / n)
        noise = noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise / n).T)
    return recipe.copies(centred, noise)


def shrunken_covariance(X: Array) -> Array:
    """Ledoit and Wolf's, with the correlations shrunk towards 0."""
    n, p = X.shape
    sd = X.std(0)
    Z = (X - X.mean(0)) / np.where(sd > 0, sd, 1.0)
    R = Z.T @ Z / n
    noise = (((Z**2).sum(1) ** 2).sum() / n - (R**2).sum()) / n
    distance = ((R - np.eye(p)) ** 2).sum()
    share = min(noise / distance, 1.0) if distance > 0 else 1.0
    return ((1 - share) * R + share * np.eye(p)) * np.outer(sd, sd)


class _Latest(threading.local):
    """A design's recipe costs p^3, and serves all its replicates."""

    covariance: Array | None = None
    columns: tuple[int, ...] | None = None
    recipe: Recipe


_latest = _Latest()


def model_x(block: Block, i: int, rng: np.random.Generator) -> Array:
    """For normal rows: with the design's own moments if they are known, or else estimates."""
    X, oracle = block.X[i], block.oracle
    whole = oracle.covariance() if oracle.covariance else None
    if whole is None or oracle.times_moments is None:
        mean, recipe = X.mean(0), _recipe(shrunken_covariance(X))
    else:
        seen = list(block.columns or range(len(whole)))
        if _latest.covariance is not whole or _latest.columns != block.columns:
            _latest.recipe = _recipe(whole[np.ix_(seen, seen)])
            _latest.covariance, _latest.columns = whole, block.columns
        mean = oracle.times_moments(np.eye(1, len(whole) + 1))[0, 1:][seen]
        recipe = _latest.recipe
    return mean + recipe.copies(X - mean, rng.standard_normal(X.shape))
