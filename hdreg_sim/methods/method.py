"""What our own tuned methods share: each works on reduced training sets.

Screening, kept columns and weights reshape those sets before a method sees them, and its path is
put back into the original columns afterwards.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath, sums_of_squares
from hdreg_sim.fitting.reshaping import Reshaped, reshaped
from hdreg_sim.fitting.screening import screened
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Eigenvalues, Training
from hdreg_sim.fitting.tuned import Tuned
from hdreg_sim.settings import Several, parse


class Method(Tuned):
    # Its slopes are Z'U times some weights, and so linear in y once its parameter is fixed.
    is_spectral: ClassVar[bool] = False
    grouped: ClassVar[bool] = False  # a term's columns move together

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        raise NotImplementedError

    def spectral_weights(self, spectrum: Eigenvalues, grid: Grid) -> Array:
        """(items, directions, points), if it `is_spectral`."""
        raise NotImplementedError

    def with_terms(self, setup: Setup) -> Setup:
        """The setup with the terms that it works with."""
        return setup

    def kept(self, setup: Setup) -> tuple[int, ...]:
        """The columns that are always in."""
        return ()

    def weighted(self, split: Split, outer: Training, columns: Array, scale: Array) -> Reshaped:
        """The sets with only these `columns` (items, k), under any weights of its own."""
        return reshaped(outer, columns, scale, self.kept(split.block.setup))

    def _free(self, setup: Setup) -> list[int]:
        """The columns that are not kept. If all are, one stands in, which profiling makes 0."""
        return sorted(set(range(setup.p)) - set(self.kept(setup))) or [0]

    def _has_terms(self, setup: Setup) -> bool:
        """Whether some terms are more than columns. Screening must then leave them their places."""
        has_wide_term = any(len(columns) > 1 for columns in setup.terms.values())
        return self.grouped and (has_wide_term or bool(setup.needs))

    def inner_setup(self, setup: Setup) -> Setup:
        """What `path` is told. Screened columns differ between items, so their names are void."""
        whole = self.with_terms(setup)
        if not self.reshapes:
            return whole
        kept = self.kept(setup)
        inner = whole.with_columns(self._free(setup))
        terms = len(kept)
        if self.grouped and whole.terms:
            terms = sum(set(columns) <= set(kept) for columns in whole.terms.values())
        if self.screen and self.screen < inner.p and not self._has_terms(inner):
            inner = replace(inner.with_columns(range(self.screen)), terms={})
        return replace(inner, kept_columns=len(kept), kept_terms=terms)

    def reshape(self, split: Split) -> Reshaped:
        outer, setup = split.training(self.standardize, self.intercept), split.block.setup

        def compute() -> Reshaped:
            free = self._free(setup)
            columns = screened(outer, self.screen, free)
            if columns.shape[1] == self.inner_setup(setup).p:
                return self.weighted(split, outer, columns, np.ones(columns.shape))
            passed = np.zeros((len(outer), setup.p))
            np.put_along_axis(passed, columns, 1.0, axis=1)
            return self.weighted(split, outer, np.tile(free, (len(outer), 1)), passed[:, free])

        return compute() if split.left_out else outer.once(("reshaped", self.path_key), compute)

    def full(self, block: Block) -> Training:
        """All the rows of each sample, as `path` gets them."""
        if self.reshapes:
            return self.reshape(Split(block)).inner
        return block.full(self.standardize, self.intercept)

    def trace(self, split: Split, grid: Grid) -> LinearPath:
        outer = split.training(self.standardize, self.intercept)
        setup = self.inner_setup(split.block.setup)
        if not self.reshapes:
            return self.path(outer, grid, setup)
        found = self.reshape(split)
        return found.restored(self.path(found.inner, grid, setup), outer)

    def fold_errors(self, split: Split, grid: Grid) -> tuple[Array, Array | None]:
        if not self.is_spectral or self.reshapes:
            return super().fold_errors(split, grid)
        training = split.training(self.standardize, self.intercept)
        spectrum = training.held_out_spectrum
        return sums_of_squares(
            spectrum.scores, self.spectral_weights(spectrum, grid), training.y_test
        ), None

    @property
    def is_linear(self) -> bool:
        return self.is_spectral and self.untuned and not self.reshapes


class Keeping(Method):
    """A method that can be made to keep some columns."""

    keep: Several[int | str] | None = None

    names_columns: ClassVar[tuple[str, ...]] = ("columns", "keep")

    @property
    def reshapes(self) -> bool:
        return super().reshapes or bool(self.keep)

    def kept(self, setup: Setup) -> tuple[int, ...]:
        return parse(setup.find, self.keep, "keep") if self.keep else ()

    def check_shape(self, setup: Setup) -> None:
        count, room = len(self.kept(setup)), setup.n - self.intercept
        if count > room:
            raise InputError(
                f"keep: {count} kept or unpenalised columns are more than {setup.n} rows can fit"
            )
        super().check_shape(setup)
