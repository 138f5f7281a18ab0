"""The exact elastic net on a grid, and what the active columns' cross-products tell of a fit."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import factor, inverse_diagonal
from hdreg_sim.kernels.compiler import EPS, kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.net_by_cholesky import elastic_net_by_cholesky
from hdreg_sim.kernels.net_by_qr import elastic_net_by_qr
from hdreg_sim.kernels.vectors import add_gram, clear


def elastic_net(
    Z: Array, z: Array, G: Array, xy: Array, length: Array, w: Array, l1: Array, l2: Array,
    coef: Array, finished: Array, keeps_bits: bool,
) -> None:  # fmt: skip
    """Slopes at each (l1, l2), l1 falling, into the zeroed `coef`. Points at l1 = 0 stay zero.

    Z is (items, rows, p), z (items, rows), G as `Training.gram`, xy, the columns'
    `length` and the weights w of l1 (items, p), l1 and l2 (items, points), and coef
    (items, p, points). A path is not `finished` if rounding leaves any of its points in doubt. The
    slower method is compiled only when needed. `keeps_bits` forgoes the shortcuts that would move
    the last bits of a fitted truth.
    """
    solved = np.empty(len(Z), np.int64)
    elastic_net_by_cholesky(Z, z, G, xy, length, w, l1, l2, keeps_bits, coef, solved)
    np.equal(solved, l1.shape[1], out=finished)
    if not finished.all():
        elastic_net_by_qr(Z, z, w, l1, l2, solved, coef, finished)


@stage
def _gather(Z: Array, coef: Array, point: int, M: Pointer) -> int:
    """Copy the k active columns of Z (rows, p) to M, with its longer side first. Returns k."""
    rows, p = Z.shape
    k = 0
    for j in range(p):
        if coef[j, point] != 0:
            k += 1
    row_step, column_step = (k, 1) if k <= rows else (1, rows)
    place = 0
    for j in range(p):
        if coef[j, point] != 0:
            for i in range(rows):
                M[i * row_step + place * column_step] = Z[i, j]
            place += 1
    return k


@kernel
def elastic_net_df(Z: Array, coef: Array, l2: Array, df: Array) -> None:
    """The trace of X_A (X_A'X_A + l2 I)^-1 X_A', from the smaller of its two forms.

    Z is (items, rows, p), coef (items, p, points), and l2 and df are (items, points).
    """
    items, rows, p = Z.shape
    side = min(rows, p)
    M, S, work = np.empty((p, rows)), np.empty((side, side)), np.empty(side)
    for b in range(items):
        for point in range(coef.shape[2]):
            k = _gather(Z[b], coef[b], point, at(M, 0))
            size = min(k, rows)
            ridge = l2[b, point]
            df[b, point] = size
            if ridge > 0:
                clear(at(S, 0), size * side)
                add_gram(at(S, 0), side, 1.0, at(M, 0), size, max(k, rows), size)
                factor(at(S, 0), at(S, 0), side, size, ridge, ridge)
                for j in range(size):
                    df[b, point] -= ridge * inverse_diagonal(at(S, 0), side, size, j, at(work, 0))


@kernel
def exceeds(Z: Array, coef: Array, bound: Array, found: Array) -> None:
    """Whether the least eigenvalue of X_A'X_A is above `bound`. Shapes are as for the df."""
    items, rows, p = Z.shape
    side = min(rows, p)
    M, S = np.empty((p, rows)), np.empty((side, side))
    for b in range(items):
        for point in range(coef.shape[2]):
            k = _gather(Z[b], coef[b], point, at(M, 0))
            found[b, point] = k <= rows
            if k <= rows:
                clear(at(S, 0), k * side)
                add_gram(at(S, 0), side, 1.0, at(M, 0), k, rows, k)
                floor = EPS * bound[b, point]
                least = factor(at(S, 0), at(S, 0), side, k, -bound[b, point], floor)
                found[b, point] = least > floor
