"""Ridge regression, from the spectrum that it shares with principal components."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.errors import InputError
from hdreg_sim.estimators.block import Block, Setup
from hdreg_sim.estimators.least_squares import least_squares
from hdreg_sim.estimators.method import Penalised
from hdreg_sim.estimators.path import Grid, Path, common
from hdreg_sim.estimators.training import Training
from hdreg_sim.estimators.tuning import Search
from hdreg_sim.kernels.compiler import Array
from hdreg_sim.settings import Positive, Several


def ridge_path(training: Training, lam: Array) -> Path:
    spectrum = training.spectrum

    def trace(_: Array, grid: Grid) -> Array:
        return (spectrum.d[:, None] @ spectrum.reciprocal(grid["lam"]))[:, 0]

    weights = spectrum.reciprocal(lam)
    weights *= spectrum.along[:, :, None]
    return Path(training, weights, spectral=True, df_rule=trace)


def ridge_reach(full: Training) -> tuple[Array, Array]:
    """From shrinking every direction by 99.9%, to shrinking none by more than 0.1%."""
    d = full.spectrum.d
    top = np.where(d[:, 0] > 0, d[:, 0], 1.0)
    return 1e3 * top, 1e-3 * np.where(d > 0, d, top[:, None]).min(1)


class Ridge(Penalised):
    """Ridge regression: a penalty on the squared length of the slopes.

    Minimises |y - b0 - Xb|^2 + lam |b|^2. With `sigma` and `tau`, lam = sigma^2 / tau^2, and the
    fit is the posterior mean under independent N(0, tau^2) slopes.
    """

    tau: Several[Positive] | None = None

    parameters = ("lam", "df", "fraction", "tau")
    own_rules = ("hkb", "lw")
    smooth = True

    @model_validator(mode="after")
    def _prior(self) -> Self:
        if self.tau and not self.sigma:
            raise InputError("'tau' needs 'sigma' too, since lam = sigma^2 / tau^2")
        return self

    def paths_per_fit(self, n: int) -> float:
        return 3.0 if self.rule == "loo" else super().paths_per_fit(n)

    def reach(self, full: Training) -> tuple[Array, Array]:
        return ridge_reach(full)

    def penalties(self, full: Training, setup: Setup) -> Array:
        if self.tau and self.sigma:
            return common([(self.sigma / tau) ** 2 for tau in sorted(set(self.tau))], len(full))
        if self.rule not in self.own_rules:
            return super().penalties(full, setup)
        fit = least_squares(full)
        size = (fit.slopes**2).sum(1) if self.rule == "hkb" else (full.z**2).sum(1) / full.n
        noise = np.maximum(full.rank - 2, 0) * fit.sigma2
        return np.divide(noise, size, out=np.zeros(len(full)), where=size > 0)[:, None]

    def path(self, training: Training, grid: Grid, setup: Setup) -> Path:
        return ridge_path(training, grid["lam"])

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        assert chosen
        return block.full(self.standardize, self.intercept).spectrum.reciprocal(chosen["lam"])[
            :, :, 0
        ]

    def leave_one_out(self, search: Search) -> Array:
        """e_i / (1 - h_i), which equals refitting with the columns' scales held fixed.

        Both are written as their least-squares part plus what the penalty adds, so that nothing
        cancels when the fit nearly interpolates.
        """
        full, n = search.path.training, search.n
        spectrum, lam = full.spectrum, search.grid["lam"] * (n - 1) / n
        basis = full.left_vectors(search.block.X)
        squares = basis**2
        y = search.block.y - full.mean[:, -1:]
        residual = y - (basis @ spectrum.along[:, :, None])[:, :, 0]
        room = 1 - self.intercept / n - squares.sum(2)
        pinned = (room < 1e-8) | (spectrum.rank + self.intercept == n)[:, None]
        lost = spectrum.reciprocal(lam) * np.maximum(lam, 1e-30 * spectrum.d[:, :1])[:, None]
        errors = basis @ (lost * spectrum.along[:, :, None])
        errors += np.where(pinned, 0.0, residual)[:, :, None]
        errors /= squares @ lost + np.where(pinned, 0.0, room)[:, :, None]
        return np.einsum("bil,bil->bl", errors, errors) / n
