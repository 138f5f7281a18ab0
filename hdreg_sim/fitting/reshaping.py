"""Screening, kept columns and weights, as a change of the training sets that any method can fit.

Kept columns K are profiled out: the others, and z, are replaced by their residuals on K, and b_K is
then least squares on what the others leave. Writing b_j = scale_j u_j turns a weighted penalty on b
into a plain one on u.
"""

from dataclasses import dataclass, replace

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.record import Field
from hdreg_sim.fitting.training import Training, reduce
from hdreg_sim.kernels.reduction import ALIASED, NO_FOLD


@dataclass(frozen=True)
class Reshaped:
    """`inner` has k columns for each item. Slopes u on them stand for b = scale * u."""

    inner: Training
    columns: Array  # (items, k): their places in the outer sets
    scale: Array  # (items, k): 0 for a column that is left out
    kept: tuple[int, ...] = ()
    on_kept: Array | None = None  # (items, kept, k + 1): the slopes of those columns, and z, on K
    finished: Array | None = None  # (items,): False where the scale could not be found

    def slopes(self, u: Array, p: int) -> Array:
        """From (items, k, points) to (items, p, points)."""
        b = u * self.scale[:, :, None]
        if not self.kept and b.shape[1] == p:
            return np.ascontiguousarray(b)
        slopes = np.zeros((len(b), p, b.shape[2]))
        slopes[np.arange(len(b))[:, None], self.columns] = b
        if self.on_kept is not None:
            slopes[:, self.kept] = self.on_kept[:, :, -1:] - self.on_kept[:, :, :-1] @ b
        return slopes

    def restored(self, path: LinearPath, outer: Training) -> "RestoredPath":
        finished = path.finished
        if self.finished is not None:
            finished = self.finished if finished is None else finished & self.finished
        slopes = self.slopes(path.slopes().mT, outer.p)
        return RestoredPath(outer, slopes, finished=finished, inner=path)


@dataclass(kw_only=True)
class RestoredPath(LinearPath):
    """A path on the reshaped sets, in the columns of the original ones."""

    inner: LinearPath

    def df(self, grid: Grid, index: Array | None = None) -> Array:
        return self.inner.df(grid, index) + np.reshape(self.inner.training.kept, (-1, 1))

    def more(self, index: Array | None = None) -> dict[Field, Array]:
        return self.inner.more(index)


def _profiled(outer: Training, kept: tuple[int, ...], A: Array) -> tuple[Array, Array, Array]:
    """The residuals of A (items, rows, width) on the kept columns, its slopes, and their rank."""
    length = outer.length[:, kept]
    length = np.where(length > 0, length, np.inf)
    U, singular, Vt = np.linalg.svd(outer.Z[:, :, kept] / length[:, None], full_matrices=False)
    present = singular > ALIASED
    along = (U.mT @ A) * present[:, :, None]
    residuals = A - U @ along
    is_rounding = (residuals**2).sum(1) <= ALIASED**2 * (A**2).sum(1)
    residuals *= ~is_rounding[:, None]
    slopes = Vt.mT @ (along / np.where(present, singular, 1.0)[:, :, None]) / length[:, :, None]
    return residuals, slopes, present.sum(1)


def _reduced_again(outer: Training, Z: Array, z: Array, kept_rank: Array | int) -> Training:
    """Other columns on the same rows may be fewer than those rows, or of a lower rank."""
    labels = np.zeros(z.shape, np.int64)
    Z, z = np.ascontiguousarray(Z), np.ascontiguousarray(z)
    inner = reduce(Z, z, labels, np.array([NO_FOLD]), standardize=False, intercept=False)
    return replace(
        inner,
        rest=inner.rest + outer.rest,
        n=outer.n,
        rank_bound=np.minimum(inner.rank_bound, outer.rank_bound - kept_rank),
        intercept=outer.intercept,
        keeps_bits=outer.keeps_bits,
        kept=kept_rank,
    )


def reshaped(outer: Training, columns: Array, scale: Array, kept: tuple[int, ...] = ()) -> Reshaped:
    """`columns` and `scale` are (items, k), and leave out those that are kept."""
    if not kept and columns.shape[1] == outer.p and scale.all():
        return Reshaped(outer.rescaled(scale), columns, scale)
    Z = np.take_along_axis(outer.Z, columns[:, None], axis=2)
    if not kept:
        return Reshaped(_reduced_again(outer, Z * scale[:, None], outer.z, 0), columns, scale)
    left, on_kept, rank = _profiled(outer, kept, np.concatenate([Z, outer.z[:, :, None]], axis=2))
    inner = _reduced_again(outer, left[:, :, :-1] * scale[:, None], left[:, :, -1], rank)
    inner.before = Z * scale[:, None]
    return Reshaped(inner, columns, scale, kept, on_kept)
