"""One sample and its folds in single precision, as the rough descent takes them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.splits import Folds, fold_count, labels_once
from hdreg_sim.kernels import packed
from hdreg_sim.kernels.lanes import aligned_zeros

WIDEST_FACTOR = 1e12  # the square of a larger one, times the data's, would overflow a single
FEWEST_FOLDS = 3  # in a batch; fewer would share too little of its work


def singles(*shape: int) -> Array:
    return aligned_zeros(shape, np.float32)


@dataclass(frozen=True)
class Packed:
    """See `kernels.packed`."""

    order: Array
    sizes: Array  # (folds,)
    columns: Array
    y: Array
    y_spread: float
    batches: list[packed.Folds]
    whole: packed.Folds  # a single one, which holds nothing out

    @property
    def folds_a_batch(self) -> int:
        return len(self.batches[0].start)

    def rescaled(self, factors: Array) -> "Packed | None":
        """With the columns of each fold, and then the whole, times `factors` (folds + 1, p)."""
        used = factors[factors != 0]
        if not ((used > 1 / WIDEST_FACTOR) & (used < WIDEST_FACTOR)).all():
            return None
        batches, first = [], 0
        for batch in (*self.batches, self.whole):
            own = np.zeros(batch.scale.shape, np.float32)
            own[:, : len(batch.start)] = factors[first : first + len(batch.start)].T
            scale = np.divide(batch.scale, own, out=np.zeros_like(own), where=own != 0)
            batches.append(batch._replace(squares=batch.squares * (own != 0), scale=scale))
            first += len(batch.start)
        return replace(self, batches=batches[:-1], whole=batches[-1])


def _folds_a_batch(count: int, n: int, p: int) -> int:
    """A batch shares its passes over X, and can have a core of its own.

    Those passes are a small part of the work unless the design is wide.
    """
    is_split = 2 * FEWEST_FOLDS <= count <= packed.FOLDS and p <= 2 * n
    return math.ceil(count / 2) if is_split else packed.FOLDS


def pack(block: Block, folds: Folds, standardize: bool, intercept: bool) -> Packed | None:
    """Of a block of one sample. None if single precision cannot serve."""
    X, labels, count = block.X[0], labels_once(block, folds)[0], fold_count(block, folds)
    (n, p), order = X.shape, np.argsort(labels, kind="stable")
    rows = math.ceil(n / packed.FOLDS) * packed.FOLDS
    columns, spread = singles(p, rows), np.empty(p)
    y, y_spread = singles(1, rows), np.empty(1)
    packed.pack(X, order, intercept, columns, spread)
    packed.pack(block.y[0].reshape(n, 1), order, intercept, y, y_spread)
    sizes = np.bincount(labels)[:count]
    stops = np.cumsum(sizes)
    step = _folds_a_batch(count, n, p)
    parts = [slice(first, first + step) for first in range(0, count, step)]
    stretches = [(stops[part] - sizes[part], stops[part]) for part in parts]
    nothing_held_out = (np.array([n]), np.array([n]))
    batches = []
    for start, stop in (*stretches, nothing_held_out):
        batch = packed.Folds(start, stop, *singles(3, p, packed.FOLDS))
        if not packed.describe_folds(X, order, columns, spread, intercept, standardize, batch):
            return None
        batches.append(batch)
    is_plain = 0 < y_spread[0] < np.inf
    whole = batches.pop()
    return Packed(order, sizes, columns, y[0], y_spread[0], batches, whole) if is_plain else None
