"""Regression on components: principal ones, and partial least squares."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid, K
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Eigenvalues, Training
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.pls import partial_least_squares
from hdreg_sim.methods.sized import Sized


def _gain(spectrum: Eigenvalues, k: Array) -> Array:
    """(items, directions, points): 1 / d for the first k directions, and 0 for the rest."""
    kept = np.arange(spectrum.d.shape[1])[:, None] < k[:, None, :]
    return kept * spectrum.reciprocal(np.zeros((len(k), 1)))


class OnComponents(Sized):
    def directions(self, full: Training, most: int) -> Array:
        """One sample's first unit weight vectors, as rows."""
        raise NotImplementedError


def principal_directions(full: Training) -> Array:
    """One sample's, as rows, each with its first clearly non-zero entry positive."""
    V = full.directions[0].T[: full.rank[0]]
    first = (np.abs(V) > 1e-9).argmax(1)
    return V * np.sign(V[np.arange(len(V)), first])[:, None]


class PCR(OnComponents):
    """Least squares on the first `k` principal components of X."""

    is_spectral = True

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        used = np.minimum(grid[K], training.rank[:, None])
        weights = self.spectral_weights(training.spectrum, grid)
        return LinearPath(training, weights, spectral=True, df_rule=used, reached={K: used})

    def spectral_weights(self, spectrum: Eigenvalues, grid: Grid) -> Array:
        return _gain(spectrum, grid[K]) * spectrum.along[:, :, None]

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        assert chosen
        return _gain(self.full(block).spectrum, chosen[K])[:, :, 0]

    def directions(self, full: Training, most: int) -> Array:
        return principal_directions(full)[:most]


def _pls_path(training: Training, k: Array) -> tuple[LinearPath, Array]:
    """The path, and the last item's unit weight vectors as rows."""
    coef = np.empty((len(k), training.p, k.shape[1]))
    used = np.empty_like(k)
    weights = np.empty((min(int(k.max()), *training.Z.shape[1:]), training.p))
    partial_least_squares(training.Z, training.z, training.rank_bound, k, coef, used, weights)
    return LinearPath(training, coef, df_rule=used, reached={K: used}), weights[: used[-1, -1]]


class PLS(OnComponents):
    """Partial least squares: `k` orthogonal components, each of greatest covariance with y."""

    @model_validator(mode="after")
    def _no_criteria(self) -> Self:
        if self.rule.needs_df or self.df:
            raise InputError(
                "PLS builds its components from y, so k understates its degrees of freedom and "
                f"'{'df' if self.df else self.rule.name}' would mislead; use 'k', 'cv' or 'loo'"
            )
        return self

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        return _pls_path(training, grid[K])[0]

    def directions(self, full: Training, most: int) -> Array:
        return _pls_path(full, np.array([[most]]))[1]
