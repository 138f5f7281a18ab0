"""Regression on components: principal ones, and partial least squares."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.method import Sized
from hdreg_sim.estimators.path import Grid, Path
from hdreg_sim.estimators.training import Training
from hdreg_sim.estimators.tuning import NEED_DF
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.kernels.pls import partial_least_squares


def _gain(training: Training, k: Array) -> Array:
    spectrum = training.spectrum
    kept = np.arange(spectrum.d.shape[1])[:, None] < k[:, None, :]
    return kept * spectrum.reciprocal(np.zeros((len(k), 1)))


class PCR(Sized):
    """Least squares on the first `k` principal components of X."""

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        used = np.minimum(grid["k"], training.rank[:, None])
        weights = _gain(training, used) * training.spectrum.along[:, :, None]
        return Path(training, weights, spectral=True, df_rule=used, k=used)

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        assert chosen
        return _gain(block.full(self.standardize, self.intercept), chosen["k"])[:, :, 0]


def pls_path(training: Training, k: Array) -> tuple[Path, Array]:
    """The path, and the last item's unit weight vectors as rows."""
    coef, used = np.empty((len(k), training.p, k.shape[1])), np.empty_like(k)
    weights = np.empty((min(int(k.max()), *training.Z.shape[1:]), training.p))
    partial_least_squares(training.Z, training.z, training.rank_bound, k, coef, used, weights)
    return Path(training, coef, df_rule=used, k=used), weights[: used[-1, -1]]


class PLS(Sized):
    """Partial least squares: `k` orthogonal components, each of greatest covariance with y."""

    @model_validator(mode="after")
    def _no_criteria(self) -> Self:
        if self.rule in NEED_DF or self.df:
            raise InputError(
                "PLS builds its components from y, so k understates its degrees of freedom and "
                f"'{'df' if self.df else self.rule}' would mislead; use 'k', 'cv' or 'loo'"
            )
        return self

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        return pls_path(training, grid["k"])[0]
