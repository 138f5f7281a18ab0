"""Nodewise lassos: each column's residual on the others. They depend on X alone."""

import hashlib
import threading
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.training import Training, reduce
from hdreg_sim.kernels.reduction import ALIASED, NO_FOLD
from hdreg_sim.methods.following import lasso_at
from hdreg_sim.methods.scaled_lasso import usual_level
from hdreg_sim.settings import NonNegative, Positive, Settings

# Where a scaled lasso would interpolate, its residual is 0, but has a direction in the limit. The
# lasso at this share of the top penalty has that direction.
LEAST_PENALTY = 1e-6


class Nodewise(Settings):
    """The lasso at `lam`, or the scaled lasso at `lam0`, which is by default half the usual one."""

    method: Literal["lasso", "scaled_lasso"] | None = None
    lam: NonNegative | None = None
    lam0: Positive | None = None

    @model_validator(mode="after")
    def _one_penalty(self) -> Self:
        self.at_most_one("lam", "lam0")
        if self.method and (self.method == "lasso") != (self.lam is not None):
            raise InputError("the lasso needs 'lam', and the scaled lasso takes 'lam0'")
        return self

    def _slopes(self, others: Training) -> tuple[Array, Array]:
        if self.lam is not None:
            return lasso_at(others, np.full((len(others), 1), self.lam))
        n = others.n[:, None]
        lam0 = self.lam0 or usual_level(others.p) * np.sqrt(2 / n) / 2
        lam = np.empty((len(others), 1))
        slopes, finished = lasso_at(others, lam, ratios=n * np.square(lam0))
        least = LEAST_PENALTY * 2 * np.abs(others.xy).max(1, keepdims=True)
        if (lam < least).any():
            again, _ = lasso_at(others, least)
            np.copyto(slopes, again, where=(lam < least)[:, None])
        return slopes, finished

    def residuals(
        self,
        X: Array,
        columns: tuple[int, ...],
        standardize: bool,
        intercept: bool,
        keeps_bits: bool = False,
    ) -> Array:
        """(samples, columns, n), of the standardised X (samples, n, p). NaN if a path failed."""
        zeros = np.zeros(X.shape[:2])
        full = reduce(
            X, zeros, zeros.astype(np.int64), np.array([NO_FOLD]),
            standardize=standardize, intercept=intercept, keeps_bits=keeps_bits,
        )  # fmt: skip
        by_column = np.ascontiguousarray(full.standardise(X).mT)
        residuals = np.empty((len(X), len(columns), X.shape[1]))
        for place, j in enumerate(columns):
            column = full.Z[:, :, j].copy()
            full.Z[:, :, j] = 0.0  # a column of zeros never enters
            others = replace(full, z=column, xy=(column[:, None] @ full.Z)[:, 0])
            others.known["gram"] = np.empty((len(X), 0, 0))  # it would serve just one short path
            slopes, finished = self._slopes(others)
            full.Z[:, :, j] = column
            for i, own in enumerate(slopes[:, :, 0]):
                active = np.flatnonzero(own)
                residuals[i, place] = by_column[i, j] - own[active] @ by_column[i, active]
                left = residuals[i, place] @ residuals[i, place]
                if len(active) < X.shape[1] // 2 and left <= ALIASED * full.length[i, j] ** 2:
                    residuals[i, place] = 0.0  # a few other columns make it up exactly
            residuals[~finished, place] = np.nan
        return residuals


_lock = threading.Lock()
_latest: dict[str, Array] = {}
MOST_DESIGNS = 2  # that are remembered


def of_fixed_design(
    nodewise: Nodewise,
    X: Array,
    columns: tuple[int, ...],
    standardize: bool,
    intercept: bool,
    keeps_bits: bool = False,
) -> Array:
    """As `residuals`, for a block of one X. Each process works them out once."""
    how = (columns, standardize, intercept, keeps_bits)
    key = repr((hashlib.sha256(X.tobytes()).hexdigest(), X.shape, nodewise, how))
    with _lock:
        if key not in _latest:
            if len(_latest) == MOST_DESIGNS:
                del _latest[next(iter(_latest))]
            _latest[key] = nodewise.residuals(X, *how)
        return _latest[key]
