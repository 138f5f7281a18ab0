"""One sample in single precision, for work on up to sixteen folds at once.

The columns are centred and of mean square 1 over all rows. The rows are sorted by fold, so a fold
holds out one stretch of them, and are padded with zeros to whole lanes. A fold's residual is 0 on
its stretch. An array (p, FOLDS) has a lane for each fold.
"""

import math
from typing import NamedTuple

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at, fma, load, splat, store, total

FOLDS = 16
ROUNDING = 2.0**-23  # of one product
# A column that keeps less of its squares in a fold, and is not constant there, loses its digits.
LEAST_KEPT = 1e-4


class Folds(NamedTuple):
    start: Array  # (folds,): of each one's stretch
    stop: Array
    mean: Array  # (p, FOLDS): of each column, over the fold's other rows
    squares: Array  # about that mean; 0 for a constant column, and in unused lanes
    scale: Array  # the slope that is penalised, over that of the packed column


@kernel
def pack(X: Array, order: Array, centre: bool, columns: Array, spread: Array) -> None:
    """From X (n, p) to the zeroed `columns` (p, rows). `spread` (p,) is what each is divided by."""
    n, p = X.shape
    mean, weight = np.zeros(p), np.zeros(p)
    for i in range(n if centre else 0):
        for j in range(p):
            mean[j] += X[i, j] - X[0, j]
    for j in range(p if centre else 0):
        mean[j] = mean[j] / n + X[0, j]
    for i in range(n):
        for j in range(p):
            weight[j] += (X[i, j] - mean[j]) ** 2
    for j in range(p):
        spread[j] = math.sqrt(weight[j] / n)
        weight[j] = 1.0 / spread[j] if spread[j] > 0 else 0.0
    for first in range(0, n, FOLDS):  # sixteen rows at a time fill whole cache lines
        for j in range(p):
            for i in range(first, min(first + FOLDS, n)):
                columns[j, i] = (X[order[i], j] - mean[j]) * weight[j]


@helper
def _is_constant(X: Array, order: Array, j: int, start: int, stop: int, centre: bool) -> bool:
    level = X[order[stop if start == 0 else 0], j] if centre else 0.0
    for i in range(len(order)):  # noqa: SIM110  (numba has no generators here)
        if not start <= i < stop and X[order[i], j] != level:
            return False
    return True


@kernel
def describe_folds(
    X: Array, order: Array, columns: Array, spread: Array, centre: bool, standardize: bool,
    folds: Folds,
) -> bool:  # fmt: skip
    """Fill the zeroed arrays of `folds`. False if single precision cannot serve."""
    n, p = X.shape
    for j in range(p):
        for f in range(len(folds.start)):
            start, stop = folds.start[f], folds.stop[f]
            held, held_squares, m = 0.0, 0.0, n - (stop - start)
            for i in range(start, stop):
                held += columns[j, i]
                held_squares += np.float64(columns[j, i]) ** 2
            mean = -held / m if centre else 0.0
            squares = n - held_squares - m * mean**2
            if squares > LEAST_KEPT * n and spread[j] > 1e-30 and spread[j] < 1e30:
                folds.mean[j, f], folds.squares[j, f] = mean, squares
                folds.scale[j, f] = math.sqrt(squares / m) if standardize else 1.0 / spread[j]
            elif not _is_constant(X, order, j, start, stop, centre):
                return False
    return True


@helper
def dot(x: Pointer, y: Pointer, rows: int) -> float:
    s0 = s1 = s2 = s3 = splat(np.float32(0.0))
    i = 0
    while i + 64 <= rows:
        s0 = fma(load(x, i), load(y, i), s0)
        s1 = fma(load(x, i + 16), load(y, i + 16), s1)
        s2 = fma(load(x, i + 32), load(y, i + 32), s2)
        s3 = fma(load(x, i + 48), load(y, i + 48), s3)
        i += 64
    while i < rows:
        s0 = fma(load(x, i), load(y, i), s0)
        i += 16
    one = splat(np.float32(1.0))
    return total(fma(one, fma(one, s0, s1), fma(one, s2, s3)))


@helper
def products(columns: Array, residuals: Array, by_row: Array, out: Array) -> None:
    """out (p, FOLDS) = columns residuals', a lane a fold. `by_row` (rows, FOLDS) is scratch."""
    p, rows = columns.shape
    # Measured costs for a column: a dot for each fold, against one pass with a fold in each lane.
    as_dots, as_lanes = len(residuals) * (rows // FOLDS + 10), rows // 2
    if as_dots < as_lanes:
        for j in range(p):
            for f in range(len(residuals)):
                out[j, f] = dot(at(columns, j), at(residuals, f), rows)
        return
    for f in range(len(residuals)):
        for i in range(rows):
            by_row[i, f] = residuals[f, i]
    for j in range(0, p, 6):  # six sums hide the latency, and fit in AVX2's registers
        j1, j2, j3 = min(j + 1, p - 1), min(j + 2, p - 1), min(j + 3, p - 1)
        j4, j5 = min(j + 4, p - 1), min(j + 5, p - 1)
        x0, x1, x2 = at(columns, j), at(columns, j1), at(columns, j2)
        x3, x4, x5 = at(columns, j3), at(columns, j4), at(columns, j5)
        s0 = s1 = s2 = s3 = s4 = s5 = splat(np.float32(0.0))
        for i in range(rows):
            r = load(at(by_row, i), 0)
            s0, s1, s2 = (
                fma(splat(x0[i]), r, s0),
                fma(splat(x1[i]), r, s1),
                fma(splat(x2[i]), r, s2),
            )
            s3, s4, s5 = (
                fma(splat(x3[i]), r, s3),
                fma(splat(x4[i]), r, s4),
                fma(splat(x5[i]), r, s5),
            )
        store(s0, at(out, j), 0)
        store(s1, at(out, j1), 0)
        store(s2, at(out, j2), 0)
        store(s3, at(out, j3), 0)
        store(s4, at(out, j4), 0)
        store(s5, at(out, j5), 0)


@kernel
def mark_at_bound(
    columns: Array, scale: Array, residuals: Array, bounds: Array, marked: Array
) -> None:
    """Mark every column whose |x'r| may reach its scale times the bound, whatever the rounding.

    `residuals` is (points, folds, rows), each of length 1 or 0, and `bounds` (points, folds).
    """
    p, rows = columns.shape
    by_row, found = np.zeros((rows, FOLDS), np.float32), np.zeros((p, FOLDS), np.float32)
    bound = np.zeros(FOLDS, np.float32)
    error = np.float32(ROUNDING * (rows + 8) * math.sqrt(rows))
    for point in range(len(residuals)):
        products(columns, residuals[point], by_row, found)
        for f in range(bounds.shape[1]):
            bound[f] = bounds[point, f]
        for j in range(p):
            count = 0
            for f in range(FOLDS):
                count += (abs(found[j, f]) + error >= bound[f] * scale[j, f]) & (scale[j, f] > 0)
            marked[j] |= count > 0
