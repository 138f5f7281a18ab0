"""Cutting a block's rows into those that are fitted and those that are held out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from hdreg_sim.array_type import Array
from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.setup import Setup, renumbered
from hdreg_sim.fitting.training import Training

Folds = int | float | tuple[int, ...]  # a count, a held-out share, or a label from 0 for each row
BATCH_BYTES = 2**24  # of the folds that are reduced at once, on one core
KEPT_BYTES = 2**28  # up to here, reduced folds are kept for the block's other estimators


def _folds(value: Any) -> Any:
    """A count, or labels of any type, which are numbered from 0."""
    if np.ndim(value) == 0:
        if not str(value).removesuffix(".0").isdigit() or float(value) < 2:
            raise InputError(
                f"must be a whole number from 2, or a label for each row, not {value!r}"
            )
        return int(float(value))
    labels = renumbered(value)
    if not any(labels):
        raise InputError("needs at least two different labels")
    return labels


FoldSetting = Annotated[int | tuple[int, ...], BeforeValidator(_folds)]


def folds_for_rows(folds: FoldSetting, rows: Array, setup: Setup) -> FoldSetting:
    """The folds of a refit on these rows, which `setup` describes."""
    return (
        renumbered(np.array(folds)[rows]) if isinstance(folds, tuple) else min(folds, setup.units)
    )


def held_out(share: float, units: int) -> int:
    return max(round(share * units), 1)


def fold_labels(block: Block, folds: Folds) -> Array:
    """Each row's fold, from 0, as (samples, n). A held-out share is fold 0."""
    if isinstance(folds, tuple):
        if len(folds) > block.setup.n:  # they are those of the whole sample
            assert block.rows is not None
            folds = renumbered(np.array(folds)[block.rows[0]])
        return np.tile(folds, (len(block), 1))
    order = block.order()
    if isinstance(folds, int):
        labels = order % folds
    else:
        labels = order >= held_out(folds, block.setup.units)
    if block.setup.groups:
        labels = labels[:, block.setup.groups]
    return np.ascontiguousarray(labels, np.int64)


@dataclass(frozen=True)
class Split:
    """Each sample of a block, with each of some folds left out in turn; by default, with none.

    Its items are the first sample's folds, then the second's, and so on.
    """

    block: Block
    folds: Folds | None = None
    left_out: range = range(0)
    kept: bool = True

    @property
    def labels(self) -> Array:
        assert self.folds is not None
        return labels_once(self.block, self.folds)

    @property
    def sizes(self) -> Array:
        """How many rows each fold holds out. All samples have folds of the same sizes."""
        return np.bincount(self.labels[0], minlength=self.left_out.stop)[list(self.left_out)]

    @property
    def shares(self) -> Array:
        """The share of a sample's rows that each fold's fit is given."""
        n = self.block.setup.n
        return (n - self.sizes) / n if self.left_out else np.ones(1)

    def training(self, standardize: bool, intercept: bool) -> Training:
        """The items, reduced."""
        block = self.block
        if not self.left_out:
            return block.full(standardize, intercept)

        def compute() -> Training:
            return block.reduced(self.labels, np.array(self.left_out), standardize, intercept)

        key = ("folds", self.folds, self.left_out, standardize, intercept)
        return block.once(key, compute) if self.kept else compute()

    def rows(self, fold: int, held: bool = False) -> Array:
        """The positions (samples, m) of the rows that a fold's fit is given, or is not."""
        wanted = (self.labels == fold) if held else (self.labels != fold)
        return np.nonzero(wanted)[1].reshape(len(self.block), -1)

    def blocks(self) -> Iterator[Block]:
        """The rows themselves that are fitted, as a block for each fold."""
        if not self.left_out:
            yield self.block
        for fold in self.left_out:
            yield self.block.with_rows(self.rows(fold))


def labels_once(block: Block, folds: Folds) -> Array:
    return block.once(("labels", folds), lambda: fold_labels(block, folds))


def fold_count(block: Block, folds: Folds) -> int:
    return 1 if isinstance(folds, float) else int(labels_once(block, folds)[0].max()) + 1


def splits(block: Block, folds: Folds, columns: int | None = None) -> Iterator[Split]:
    """All the folds, in batches. These change last bits, so they depend on the shape alone.

    `columns` says how many will be fitted, if not all.
    """
    n, p = block.setup.n, columns or block.setup.p
    count = fold_count(block, folds)
    bytes_each = 8 * p * (min(n, p) + n // count + 100)  # reduced rows, held-out rows and a path
    batches = math.ceil(count / max(1, BATCH_BYTES // bytes_each))
    step = math.ceil(count / batches)
    kept = bytes_each * count * len(block) <= KEPT_BYTES
    for first in range(0, count, step):
        yield Split(block, folds, range(first, min(first + step, count)), kept)
