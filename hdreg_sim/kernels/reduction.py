"""Centre and scale each training set, and reduce it to the fewest rows with the same fits.

Every method sees (Z, z) with Z'Z = X'X and Z'z = X'y for the standardised X, and
|y - Xb|^2 = |z - Zb|^2 + rest. With more rows than columns, Z is a triangular factor. It comes
from cross-products (downdated, for a fold) when those are accurate, and from QR when they are not.
"""

import math

import numpy as np

from hdreg_sim.kernels.cholesky import factor
from hdreg_sim.kernels.compiler import EPS, Array, helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_gram, add_rows, add_scaled, clear, reflect, set_scaled

ALIASED = 1e-9  # a column is aliased if the earlier ones leave less than this of its length
WELL_POSED = 1e-4  # cross-products serve while no pivot or downdate falls below this share
PANEL = 128  # rows handled at once
NO_FOLD = -1
MEAN, DRIFT, SQUARES, WEIGHT = range(4)  # rows of a `moments` array


@helper
def _describe(X: Array, y: Array, label: Array, fold: int, centre: bool, moments: Array) -> int:
    """Two-pass moments of the rows outside a fold. DRIFT is what rounding left of the mean."""
    n, p = X.shape
    mean, drift, squares = at(moments, MEAN), at(moments, DRIFT), at(moments, SQUARES)
    clear(mean, 3 * (p + 1))
    m = first = 0
    while label[first] == fold:
        first += 1
    origin = at(X, first)
    for i in range(n):
        if label[i] != fold:
            m += 1
            row = at(X, i)
            for j in range(p):
                mean[j] += row[j] - origin[j]
            mean[p] += y[i] - y[first]
    for j in range(p + 1):
        mean[j] = mean[j] / m + (origin[j] if j < p else y[first]) if centre else 0.0
    for i in range(n):
        if label[i] != fold:
            row = at(X, i)
            for j in range(p):
                deviation = row[j] - mean[j]
                drift[j] += deviation
                squares[j] += deviation * deviation
            drift[p] += y[i] - mean[p]
            squares[p] += (y[i] - mean[p]) ** 2
    for j in range(p + 1):
        drift[j] = drift[j] / m if centre else 0.0
        squares[j] -= m * drift[j] ** 2
        if squares[j] <= m * (2 * EPS * mean[j]) ** 2:  # constant, up to rounding
            squares[j] = 0.0
        moments[WEIGHT, j] = 1.0 if squares[j] > 0 else 0.0
    return m


@helper
def _deviations(out: Pointer, X: Array, y: Array, i: int, moments: Array) -> None:
    p, row = X.shape[1], at(X, i)
    mean, drift, weight = at(moments, MEAN), at(moments, DRIFT), at(moments, WEIGHT)
    for j in range(p):
        out[j] = (row[j] - mean[j] - drift[j]) * weight[j]
    out[p] = (y[i] - mean[p] - drift[p]) * weight[p]


@helper
def _downdate(
    X: Array, y: Array, held: Array, count: int, centre: bool,
    whole: Array, moments: Array, C: Array, panel: Array,
) -> bool:  # fmt: skip
    """Take rows out of the cross-products C. False if too much cancels."""
    q, m = C.shape[0], X.shape[0] - count
    shift = at(moments, DRIFT)
    clear(shift, q)
    for first in range(0, count, PANEL):
        rows = min(PANEL, count - first)
        for i in range(rows):
            _deviations(at(panel, i), X, y, held[first + i], whole)
            if centre:
                add_scaled(shift, -1.0 / m, at(panel, i), q)
        add_gram(at(C, 0), q, -1.0, at(panel, 0), q, rows, q)
    for j in range(q):
        add_scaled(at(at(C, j), j), -m * shift[j], at(shift, j), q - j)
        if C[j, j] < WELL_POSED * whole[SQUARES, j]:
            return False
        moments[MEAN, j] = whole[MEAN, j]
        moments[SQUARES, j] = C[j, j]
    add_scaled(shift, 1.0, at(whole, DRIFT), q)
    return True


@helper
def _by_cholesky(C: Array, moments: Array, work: Pointer) -> bool:
    """Overwrite C with the factor for unit-length columns, if that is accurate and of full rank."""
    q = C.shape[0]
    for j in range(q):
        if moments[SQUARES, j] <= 0:
            return False
        work[j] = 1.0 / math.sqrt(moments[SQUARES, j])
    for i in range(q):
        row = at(C, i)
        for j in range(i, q):
            row[j] *= work[i] * work[j]
    factor(at(C, 0), at(C, 0), q, q, 0.0, EPS)
    for i in range(q):
        C[i, i] = 1.0 / C[i, i]
        clear(at(C, i), i)
        if C[i, i] ** 2 < (WELL_POSED if i < q - 1 else WELL_POSED / 100):
            return False
    return True


@helper
def _by_reflections(
    X: Array, y: Array, label: Array, fold: int, m: int,
    moments: Array, C: Array, panel: Array, work: Pointer,
) -> int:  # fmt: skip
    """The same factor by QR, with a row for each column that is not aliased. Returns the rank."""
    n, q = X.shape[0], C.shape[0]
    for j in range(q):
        moments[WEIGHT, j] = moments[SQUARES, j] ** -0.5 if moments[SQUARES, j] > 0 else 0.0
    clear(at(C, 0), q * q)
    rows = 1
    for i in range(n):
        if label[i] != fold:
            _deviations(at(panel, rows), X, y, i, moments)
            rows += 1
        if rows == PANEL or i == n - 1:
            for j in range(q):  # each row of the factor takes its turn on top of the panel
                top = at(at(panel, 0), j)
                set_scaled(top, 1.0, at(at(C, j), j), q - j)
                reflect(top, q, rows, q - j, 0, 1e-200, work)
                set_scaled(at(at(C, j), j), 1.0, top, q - j)
            rows = 1
    rank, noise = 0, ALIASED
    for j in range(q - 1):
        # A column far from zero carries the rounding error of its mean.
        noise = max(noise, 4 * EPS * abs(moments[MEAN, j]) * moments[WEIGHT, j] * math.sqrt(m))
        if reflect(at(at(C, rank), j), q, j + 1 - rank, q - j, 0, min(noise, 1e-5) ** 2, work):
            rank += 1
        else:
            for i in range(rank, j + 1):
                C[i, j] = 0.0
    rest = 0.0
    for i in range(rank, q):
        rest += C[i, q - 1] ** 2
        C[i, q - 1] = 0.0
    C[q - 1, q - 1] = math.sqrt(rest)
    return rank


@helper
def _copy_rows(
    X: Array, y: Array, label: Array, fold: int, m: int, centre: bool,
    moments: Array, Z: Array, z: Array, panel: Array,
) -> int:  # fmt: skip
    """With few rows, keep them; a reflection removes the one that centring made redundant."""
    n, p = X.shape
    first, row = at(panel, 0), at(panel, 1)
    kept = -1 if centre else 0
    for i in range(n):
        if label[i] != fold:
            _deviations(first if kept < 0 else row, X, y, i, moments)
            if kept >= 0:
                if centre:
                    add_scaled(row, -1.0 / (math.sqrt(m) + 1.0), first, p + 1)
                set_scaled(at(Z, kept), 1.0, row, p)
                z[kept] = row[p]
            kept += 1
    for i in range(kept, Z.shape[0]):
        clear(at(Z, i), p)
        z[i] = 0.0
    return kept


@kernel
def training_sets(
    X: Array, y: Array, labels: Array, folds: Array, centre: bool, standardize: bool, tall: bool,
    Z: Array, z: Array, xy: Array, mean: Array, scale: Array, length: Array, rest: Array,
    sizes: Array, X_test: Array, y_test: Array,
) -> None:  # fmt: skip
    """One item for each sample and each of `folds`. `sizes` gets (rows, bound on the rank)."""
    samples, n, p = X.shape
    q = p + 1
    side = q if tall else 0
    whole, moments = np.empty((4, q)), np.empty((4, q))
    products, C = np.empty((side, side)), np.empty((side, side))
    panel, work = np.empty((PANEL if tall else 2, q)), np.empty(PANEL + 2 * q)
    held = np.empty(n, np.int64)
    for s in range(samples):
        Xs, ys, label = X[s], y[s], labels[s]
        if tall:
            _describe(Xs, ys, label, NO_FOLD, centre, whole)
            clear(at(products, 0), q * q)
            for first in range(0, n, PANEL):
                for i in range(first, min(first + PANEL, n)):
                    _deviations(at(panel, i - first), Xs, ys, i, whole)
                add_gram(at(products, 0), q, 1.0, at(panel, 0), q, min(PANEL, n - first), q)
        for f in range(len(folds)):
            b, fold, count = s * len(folds) + f, folds[f], 0
            for i in range(n):
                held[count] = i
                count += label[i] == fold
            m, rank = n - count, p
            if tall:
                set_scaled(at(C, 0), 1.0, at(products, 0), q * q)
                accurate = _downdate(Xs, ys, held, count, centre, whole, moments, C, panel)
                if not (accurate and _by_cholesky(C, moments, at(work, 0))):
                    _describe(Xs, ys, label, fold, centre, moments)
                    rank = _by_reflections(Xs, ys, label, fold, m, moments, C, panel, at(work, 0))
            else:
                _describe(Xs, ys, label, fold, centre, moments)
            for j in range(p):
                norm = math.sqrt(moments[SQUARES, j])
                scale[b, j] = norm / math.sqrt(m) if standardize and norm > 0 else 1.0
                length[b, j] = norm / scale[b, j]
                moments[WEIGHT, j] = 1.0 / scale[b, j] if norm > 0 else 0.0
            moments[WEIGHT, p] = 1.0 if moments[SQUARES, p] > 0 else 0.0
            Zb = Z[b]
            if tall:
                for i in range(p):
                    row, source, lengths = at(Zb, i), at(C, i), at(length, b)
                    for j in range(p):
                        row[j] = source[j] * lengths[j]
                    z[b, i] = source[p] * math.sqrt(moments[SQUARES, p])
                rest[b] = C[p, p] ** 2 * moments[SQUARES, p]
            else:
                rank = min(p, _copy_rows(Xs, ys, label, fold, m, centre, moments, Zb, z[b], panel))
                rest[b] = 0.0
            sizes[b, 0], sizes[b, 1] = m, rank
            clear(at(xy, b), p)
            add_rows(at(xy, b), 1.0, at(z, b), at(Zb, 0), p, Zb.shape[0], p)
            for j in range(q):
                mean[b, j] = moments[MEAN, j] + moments[DRIFT, j]
            moments[WEIGHT, p] = 1.0
            for i in range(X_test.shape[1]):  # rows of zeros pad the smaller folds
                if i < count:
                    _deviations(at(panel, 0), Xs, ys, held[i], moments)
                else:
                    clear(at(panel, 0), q)
                set_scaled(at(at(X_test, b), i * p), 1.0, at(panel, 0), p)
                y_test[b, i] = panel[0, p]


@kernel
def cross_products(Z: Array, G: Array) -> None:
    """G = Z'Z."""
    items, rows, p = Z.shape
    for b in range(items):
        C = at(G, b)
        clear(C, p * p)
        add_gram(C, p, 1.0, at(Z, b), p, rows, p)
        for i in range(p):
            for j in range(i):
                C[i * p + j] = C[j * p + i]
