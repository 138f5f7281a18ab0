"""Lassos whose weights come from a pilot fit, which is made again in every fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field as Setting
from pydantic import model_validator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimator
from hdreg_sim.fitting.fields import COEF
from hdreg_sim.fitting.reshaping import Reshaped
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Training
from hdreg_sim.kernels.homotopy import POSITIVE
from hdreg_sim.methods.lasso import Lasso
from hdreg_sim.settings import parse

BY_COLUMN = ("columns", "keep", "penalty_weights", "groups")  # settings that refer to columns


def _slopes(pilot: Estimator, block: Block) -> Array:
    """(samples, p), in the original units. NaN where the pilot failed."""
    record = pilot.fit(block).record
    return np.where(record.usable[:, None], record[COEF][:, 1:], np.nan)


class Piloted(Lasso):
    pilot: Estimator

    nested: ClassVar[Mapping[str, str]] = {"pilot": "ridge_gcv"}
    gave_up = "the pilot failed or had no slopes, or the path did not converge"

    def scale_by(self, pilot_slopes: Array) -> Array:
        """What each column is multiplied by, given the pilot's standardised slopes."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _sees_the_screened(self) -> Self:
        if self.screen and (named := self.pilot.given(*BY_COLUMN)):
            raise InputError(f"pilot: cannot have '{named[0]}', since `screen` picks its columns")
        return self

    @property
    def reshapes(self) -> bool:
        return True

    def paths_per_fit(self, n: int) -> float:
        return super().paths_per_fit(n) * (1 + self.pilot.paths_per_fit(n))

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        if self.screen:
            setup = setup.with_columns(range(min(self.screen + len(self.kept(setup)), setup.p)))
        parse(self.pilot.check, setup, "pilot")

    def _pilot_slopes(self, block: Block, n: int, passed: Array) -> Array:
        """On the rows of one fold, out of n. `passed` (samples, p) marks the columns it may see."""
        pilot = self.pilot
        has_labels = isinstance(getattr(pilot, "folds", None), tuple)  # they follow each one's rows
        if block.setup.n < n:
            block = block.as_part_of(n)
            if not has_labels:
                pilot = pilot.for_rows(np.arange(block.setup.n), block.setup)
        if passed.all() and not has_labels:
            return _slopes(pilot, block)
        slopes = np.zeros(passed.shape)
        for i, own in enumerate(passed):
            sample = block.take(np.array([i])).with_columns(tuple(np.flatnonzero(own).tolist()))
            slopes[i, own] = _slopes(pilot, sample)[0]
        return slopes

    def weighted(self, split: Split, outer: Training, columns: Array, scale: Array) -> Reshaped:
        setup, samples = split.block.setup, len(split.block)
        passed = np.zeros((len(outer), setup.p), bool)
        np.put_along_axis(passed, columns, True, axis=1)
        passed[:, list(self.kept(setup))] = True
        by_sample = passed.reshape(samples, -1, setup.p)

        def fit_pilots() -> list[Array]:
            blocks = enumerate(split.blocks())
            return [self._pilot_slopes(rows, setup.n, by_sample[:, f]) for f, rows in blocks]

        key = ("pilots", self.path_key, split.folds, split.left_out)
        by_fold = split.block.once(key, fit_pilots)
        slopes = np.stack(by_fold, axis=1).reshape(len(outer), -1) * outer.scale
        found = np.isfinite(slopes).all(1)
        slopes[~found] = 0.0
        scale = scale * self.scale_by(np.take_along_axis(slopes, columns, axis=1))
        return replace(super().weighted(split, outer, columns, scale), finished=found)


class AdaptiveLasso(Piloted):
    """Zou's adaptive lasso: each slope's penalty is divided by a `power` of a `pilot` slope.

    Minimises |y - b0 - Xb|^2 + lam sum |b_j| / |pilot_j|^power. A pilot slope of 0 leaves the
    column out.
    """

    power: float = Setting(1.0, gt=0, le=10)

    def scale_by(self, pilot_slopes: Array) -> Array:
        return np.abs(pilot_slopes) ** self.power


class Garrote(Piloted):
    """Breiman's non-negative garrote: each slope of a `pilot` is multiplied by a factor from 0.

    Minimises |y - b0 - Xb|^2 + lam sum c_j, where b_j = c_j pilot_j and c_j >= 0.
    """

    kind = POSITIVE

    def scale_by(self, pilot_slopes: Array) -> Array:
        return pilot_slopes
