"""Regression on components: principal ones, and partial least squares."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid, K
from hdreg_sim.fitting.path import LinearPath, sums_of_squares
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Eigenvalues, Training
from hdreg_sim.kernels.pls import partial_least_squares
from hdreg_sim.methods.sized import Sized

# ZZ' costs no more than the passes of PLS over Z, with so many columns a row and no more rows a
# component.
WIDE, ROWS_A_COMPONENT = 4, 5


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


def _pls(Z: Array, z: Array, rank: Array, k: Array) -> tuple[Array, Array, Array]:
    """The slopes, the components that each used, and the last item's unit weights as rows."""
    items, rows, p = Z.shape
    slopes, used = np.empty((items, p, k.shape[1])), np.empty_like(k)
    weights = np.empty((min(int(k.max()), rows, p), p))
    partial_least_squares(Z, z, rank, k, slopes, used, weights)
    return slopes, used, weights[: used[-1, -1]]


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
        slopes, used, _ = _pls(training.Z, training.z, training.rank_bound, grid[K])
        return LinearPath(training, slopes, df_rule=used, reached={K: used})

    def fold_errors(self, split: Split, grid: Grid) -> tuple[Array, Array | None]:
        """PLS does not change when Z is rotated, so it can work on the singular values alone."""
        setup = split.block.setup
        pays = setup.p >= WIDE * setup.n and setup.n <= ROWS_A_COMPONENT * grid[K].max()
        if self.reshapes or setup.seeds_samples or not pays:
            return super().fold_errors(split, grid)
        training = split.training(self.standardize, self.intercept)
        spectrum = training.held_out_spectrum
        singular = np.sqrt(spectrum.d)[:, :, None]
        slopes, _, _ = _pls(
            singular * np.eye(singular.shape[1]), spectrum.along, spectrum.rank, grid[K]
        )
        weights = np.divide(slopes, singular, out=np.zeros_like(slopes), where=singular > 0)
        return sums_of_squares(spectrum.scores, weights, training.y_test), None

    def directions(self, full: Training, most: int) -> Array:
        return _pls(full.Z, full.z, full.rank_bound, np.array([[most]]))[2]
