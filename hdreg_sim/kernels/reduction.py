"""Centre and scale each training set, and reduce it to the fewest rows with the same fits.

Every method sees (Z, z) with Z'Z = X'X and Z'z = X'y for the standardised X, and
|y - Xb|^2 = |z - Zb|^2 + rest. With more rows than columns, Z is a triangular factor. It comes
from cross-products (downdated, for a fold) when those are accurate, and from QR when they are not.

Below, X is one sample (n, p), y and `label` are (n,), and q = p + 1 counts y as the last column.
`moments` and `whole` are (4, q), for a training set and for all rows. C is (q, q), and `panel`
(PANEL, q).
"""

import math
from collections.abc import Callable

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.cholesky import factor
from hdreg_sim.kernels.compiler import EPS, helper, kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_gram, add_rows, add_scaled, clear, reflect, set_scaled

ALIASED = 1e-9  # a column is aliased if the earlier ones leave less than this of its length
MOST_NOISE = 1e-5  # and never if they leave more than this, however far from zero it lies
WELL_POSED = 1e-4  # cross-products serve while no pivot or downdate falls below this share
PANEL = 128  # rows handled at once
TINY_SQUARES = 1e-200  # products of smaller sums of squares come near to underflow
TINY_VALUE = 1e-80  # a column with a larger value has such squares only if it is constant
NO_FOLD = -1
MEAN, DRIFT, SQUARES, WEIGHT = range(4)  # rows of a `moments` array


@helper
def _describe(X: Array, y: Array, label: Array, fold: int, centre: bool, moments: Array) -> int:
    """Two-pass moments of the rows outside a fold. DRIFT is what rounding left of the mean."""
    n, p = X.shape
    mean, drift, squares = at(moments, MEAN), at(moments, DRIFT), at(moments, SQUARES)
    clear(mean, 3 * (p + 1))  # and the two rows after it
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
    if centre:
        for j in range(p):
            mean[j] = mean[j] / m + origin[j]
        mean[p] = mean[p] / m + y[first]
    else:
        clear(mean, p + 1)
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
    """Row i of [X y], centred and weighted."""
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
        if not C[j, j] >= WELL_POSED * whole[SQUARES, j]:  # NaN if a held-out row overflows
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
        # The last pivot is 1 - R^2. Nothing is divided by it, so it may be smaller.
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
                reflect(top, q, rows, q - j, 0, TINY_SQUARES, work)
                set_scaled(at(at(C, j), j), 1.0, top, q - j)
            rows = 1
    rank, noise = 0, ALIASED
    for j in range(q - 1):
        # A column far from zero carries the rounding error of its mean.
        noise = max(noise, 4 * EPS * abs(moments[MEAN, j]) * moments[WEIGHT, j] * math.sqrt(m))
        least = min(noise, MOST_NOISE) ** 2
        if reflect(at(at(C, rank), j), q, j + 1 - rank, q - j, 0, least, work):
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
def _whole_products(X: Array, y: Array, centre: bool, whole: Array, products: Array) -> None:
    samples, n, p = X.shape
    q = p + 1
    label, panel = np.zeros(n, np.int64), np.empty((PANEL, q))
    for s in range(samples):
        Xs, ys, moments = X[s], y[s], whole[s]
        _describe(Xs, ys, label, NO_FOLD, centre, moments)
        for first in range(0, n, PANEL):
            rows = min(PANEL, n - first)
            for i in range(rows):
                _deviations(at(panel, i), Xs, ys, first + i, moments)
            add_gram(at(products, s), q, 1.0, at(panel, 0), q, rows, q)


def whole_products(X: Array, y: Array, centre: bool) -> tuple[Array, Array]:
    """For all the rows of each sample: the moments, and the centred cross-products (q, q)."""
    q = X.shape[2] + 1
    whole, products = np.empty((len(X), 4, q)), np.zeros((len(X), q, q))
    _whole_products(X, y, centre, whole, products)
    return whole, products


@stage
def _find_held_out(label: Array, fold: int, held: Array) -> int:
    """List the fold's rows in `held` (n,), and count them."""
    count = 0
    for i in range(len(label)):
        held[count] = i  # writing first spares a branch that cannot be predicted
        if label[i] == fold:
            count += 1
    return count


@stage
def _underflows(X: Array, y: Array, label: Array, fold: int, moments: Array) -> bool:
    """Whether a column, or y, has lost its sum of squares because its values are tiny."""
    n, p = X.shape
    for j in range(p + 1):
        if moments[SQUARES, j] < TINY_SQUARES:
            for i in range(n):
                value = X[i, j] if j < p else y[i]
                if label[i] != fold and 0 < abs(value) < TINY_VALUE:
                    return True
    return False


@stage
def _set_scales(moments: Array, m: int, standardize: bool, scale: Pointer, length: Pointer) -> None:
    """Each column's scale and scaled length (p,). The weights become 1 / scale; 0 if constant."""
    p = moments.shape[1] - 1
    for j in range(p):
        norm = math.sqrt(moments[SQUARES, j])
        scale[j] = norm / math.sqrt(m) if standardize and norm > 0 else 1.0
        length[j] = norm / scale[j]
        moments[WEIGHT, j] = 1.0 / scale[j] if norm > 0 else 0.0
    moments[WEIGHT, p] = 1.0 if moments[SQUARES, p] > 0 else 0.0


@stage
def _copy_factor(C: Array, length: Pointer, tss: float, Z: Pointer, z: Pointer) -> float:
    """Give the factor's unit columns their lengths, into Z (p, p) and z (p,). Returns `rest`."""
    p = len(C) - 1
    for i in range(p):
        row, source = at(Z, i * p), at(C, i)
        for j in range(p):
            row[j] = source[j] * length[j]
        z[i] = source[p] * math.sqrt(tss)
    return C[p, p] ** 2 * tss


@stage
def _copy_held_out(
    X: Array, y: Array, held: Array, count: int, moments: Array,
    room: int, X_test: Pointer, y_test: Pointer, row: Pointer,
) -> None:  # fmt: skip
    """The held-out rows on the training set's scale, into X_test (room, p). Zeros pad the rest."""
    p = X.shape[1]
    moments[WEIGHT, p] = 1.0  # y may vary here though it is constant in the training set
    for i in range(room):
        if i < count:
            _deviations(row, X, y, held[i], moments)
        else:
            clear(row, p + 1)
        set_scaled(at(X_test, i * p), 1.0, row, p)
        y_test[i] = row[p]


@kernel
def _training_sets(
    tiny: Array, whole: Array, products: Array,
    X: Array, y: Array, labels: Array, folds: Array, centre: bool, standardize: bool, tall: bool,
    Z: Array, z: Array, xy: Array, mean: Array, scale: Array, length: Array, rest: Array,
    sizes: Array, X_test: Array, y_test: Array,
) -> int:  # fmt: skip
    """As `training_sets`. Lists in `tiny` the items whose squares underflow, and counts them."""
    samples, n, p = X.shape
    q = p + 1
    side = q if tall else 0
    moments, C = np.empty((4, q)), np.empty((side, side))
    panel = np.empty((PANEL if tall else 2, q))
    work = np.empty(PANEL + 2 * q)
    held = np.empty(n, np.int64)
    room = X_test.shape[1]
    tiny_count = 0
    for s in range(samples):
        Xs, ys, label, of_all = X[s], y[s], labels[s], whole[s]
        for f in range(len(folds)):
            b = s * len(folds) + f
            fold = folds[f]
            count = _find_held_out(label, fold, held)
            m = n - count
            rank = p
            if tall:
                set_scaled(at(C, 0), 1.0, at(products, s), q * q)
                accurate = _downdate(Xs, ys, held, count, centre, of_all, moments, C, panel)
                if not (accurate and _by_cholesky(C, moments, at(work, 0))):
                    _describe(Xs, ys, label, fold, centre, moments)
                    rank = _by_reflections(Xs, ys, label, fold, m, moments, C, panel, at(work, 0))
            else:
                _describe(Xs, ys, label, fold, centre, moments)
            _set_scales(moments, m, standardize, at(scale, b), at(length, b))
            if tall:
                rest[b] = _copy_factor(C, at(length, b), moments[SQUARES, p], at(Z, b), at(z, b))
            else:
                kept = _copy_rows(Xs, ys, label, fold, m, centre, moments, Z[b], z[b], panel)
                rank = min(p, kept)
                rest[b] = 0.0
            sizes[b, 0] = m
            sizes[b, 1] = rank
            clear(at(xy, b), p)
            add_rows(at(xy, b), 1.0, at(z, b), at(Z, b), p, Z.shape[1], p)
            for j in range(q):
                mean[b, j] = moments[MEAN, j] + moments[DRIFT, j]
            _copy_held_out(
                Xs, ys, held, count, moments, room, at(X_test, b), at(y_test, b), at(panel, 0)
            )
            if _underflows(Xs, ys, label, fold, moments):
                tiny[tiny_count] = b
                tiny_count += 1
    return tiny_count


def _tiny_exponent(values: Array) -> Array:
    """The binary exponent of each column's largest value if that is tiny, and otherwise 0."""
    largest = np.abs(values).max(0)
    return np.where(largest < TINY_VALUE, np.frexp(largest)[1], 0)


def training_sets(
    known: Callable[[], tuple[Array, Array]] | None,
    X: Array, y: Array, labels: Array, folds: Array, centre: bool, standardize: bool, tall: bool,
    Z: Array, z: Array, xy: Array, mean: Array, scale: Array, length: Array, rest: Array,
    sizes: Array, X_test: Array, y_test: Array,
) -> None:  # fmt: skip
    """One item for each sample of X (samples, n, p) and each of `folds`.

    y and `labels` are (samples, n). For each item it fills Z (rows, p), z (rows,), xy, `scale` and
    `length` (p,), `mean` (q,), `rest`, `sizes` (training rows, bound on the rank), X_test (room, p)
    and y_test (room,). `known` gives the `whole_products`, if they are kept.

    An item with tiny values is reduced again in other units: powers of two, which round nothing.
    Columns that are not standardised keep their units, since Z'Z would underflow all the same.
    """
    options = (centre, standardize, tall)
    results = (Z, z, xy, mean, scale, length, rest, sizes, X_test, y_test)
    tiny = np.empty(len(Z), np.int64)

    def products(X: Array, y: Array) -> tuple[Array, Array]:
        return whole_products(X, y, centre) if tall else (np.empty((len(X), 0, 0)),) * 2

    whole = known() if known and tall else products(X, y)
    count = _training_sets(tiny, *whole, X, y, labels, folds, *options, *results)
    for b in tiny[:count].tolist():
        s, f = divmod(b, len(folds))
        training = labels[s] != folds[f]
        of_X = _tiny_exponent(X[s, training]) if standardize else np.zeros(X.shape[2], np.int32)
        of_y = _tiny_exponent(y[s, training])
        rescaled = np.ldexp(X[s : s + 1], -of_X), np.ldexp(y[s : s + 1], -of_y)
        _training_sets(
            np.empty(1, np.int64), *products(*rescaled), *rescaled,
            labels[s : s + 1], folds[f : f + 1], *options,
            *(result[b : b + 1] for result in results),
        )  # fmt: skip
        mean[b] = np.ldexp(mean[b], np.append(of_X, of_y))
        scale[b] = np.where(length[b] > 0, np.ldexp(scale[b], of_X), 1.0)
        for in_units_of_y in (z, xy, y_test):
            in_units_of_y[b] = np.ldexp(in_units_of_y[b], of_y)
        rest[b] = np.ldexp(rest[b], 2 * of_y)
