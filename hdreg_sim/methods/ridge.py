"""Ridge regression, from the spectrum that it shares with principal components."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import LAM, Grid
from hdreg_sim.fitting.least_squares import least_squares
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.rules import Rule, check_residual_df, loo
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.training import Eigenvalues, Training
from hdreg_sim.methods.penalised import Penalised, given_penalties
from hdreg_sim.settings import Positive, Several

HKB = Rule("hkb", "Hoerl, Kennard and Baldwin's (p - 2) s^2 / |b|^2.", check=check_residual_df)
LW = Rule("lw", "Lawless and Wang's (p - 2) s^2 n / |Xb|^2.", check=check_residual_df)


def _weights(spectrum: Eigenvalues, lam: Array) -> Array:
    weights = spectrum.reciprocal(lam)
    weights *= spectrum.along[:, :, None]
    return weights


def ridge_path(training: Training, lam: Array) -> LinearPath:
    spectrum = training.spectrum

    def trace(_: Array, grid: Grid) -> Array:
        return (spectrum.d[:, None] @ spectrum.reciprocal(grid[LAM]))[:, 0]

    return LinearPath(training, _weights(spectrum, lam), spectral=True, df_rule=trace)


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

    point_settings = ("lam", "df", "fraction", "tau")
    own_rules: ClassVar[Mapping[str, Rule]] = {"hkb": HKB, "lw": LW}
    smooth = True
    absorbed_power = 0.5
    is_spectral = True
    has_normal_prior = True

    @model_validator(mode="after")
    def _prior(self) -> Self:
        if self.tau and not self.sigma:
            raise InputError("'tau' needs 'sigma' too, since lam = sigma^2 / tau^2")
        return self

    def idle(self) -> dict[str, str]:
        idle = super().idle()
        if self.tau or self.interval.uses_sigma:
            idle.pop("sigma", None)
        return idle

    @property
    def plain_penalty(self) -> str:
        return "squared" if self.common_lam and not self.reshapes else ""

    def paths_per_fit(self, n: int) -> float:
        return 3.0 if self.rule is loo and not self.reshapes else super().paths_per_fit(n)

    def reach(self, full: Training, setup: Setup) -> tuple[Array, Array]:
        return ridge_reach(full)

    def penalties(self, full: Training, setup: Setup, stretches: int) -> Array:
        if self.tau and self.sigma:
            return given_penalties(((self.sigma / tau) ** 2 for tau in self.tau), full, setup)
        if not self.finds_own_point:
            return super().penalties(full, setup, stretches)
        fit = least_squares(full)
        size = (fit.slopes**2).sum(1) if self.rule is HKB else (full.z**2).sum(1) / full.n
        noise = np.maximum(full.rank - 2, 0) * fit.sigma2
        return np.divide(noise, size, out=np.zeros(len(full)), where=size > 0)[:, None]

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        return ridge_path(training, grid[LAM])

    def spectral_weights(self, spectrum: Eigenvalues, grid: Grid) -> Array:
        return _weights(spectrum, grid[LAM])

    def linear_gain(self, block: Block, chosen: Grid | None) -> Array:
        assert chosen
        return self.full(block).spectrum.reciprocal(chosen[LAM])[:, :, 0]

    def leave_one_out(self) -> Callable[[Search], Array] | None:
        return None if self.reshapes else self._by_leverage

    def _by_leverage(self, search: Search) -> Array:
        """e_i / (1 - h_i), which equals refitting with the columns' scales held fixed.

        Both are written as their least-squares part plus what the penalty adds, so that nothing
        cancels when the fit nearly interpolates.
        """
        full, n = self.full(search.block), search.n
        spectrum = full.spectrum
        lam = search.grid[LAM] * (n - 1) / n
        basis = full.left_vectors(search.block.X)
        squares = basis**2
        y = search.block.y - full.mean[:, -1:]
        residual = y - (basis @ spectrum.along[:, :, None])[:, :, 0]
        room = 1 - self.intercept / n - squares.sum(2)
        # Rows of leverage 1 under least squares, whose residual and room are only rounding.
        pinned = (room < 1e-8) | (spectrum.rank + self.intercept == n)[:, None]
        # lam / (d + lam); at lam = 0 the errors are the limit, which any tiny lam gives.
        lost = spectrum.reciprocal(lam) * np.maximum(lam, 1e-30 * spectrum.d[:, :1])[:, None]
        errors = basis @ (lost * spectrum.along[:, :, None])
        errors += np.where(pinned, 0.0, residual)[:, :, None]
        errors /= squares @ lost + np.where(pinned, 0.0, room)[:, :, None]
        return np.einsum("bil,bil->bl", errors, errors) / n
