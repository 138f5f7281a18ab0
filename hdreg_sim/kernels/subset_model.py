"""A least squares model whose columns come and go, kept as a QR decomposition.

The model is the tuple (W, V, order, inside, length, work), with k columns in it. W is [Z z],
rotated so that the columns `order[:k]` are triangular (R) in its first k rows. V[:k] is R^-T,
with its columns at their places in Z. The RSS that a set of columns would gain is the projection
of W[k:, -1] on their part of W[k:]; the RSS it would lose is that of W[:k, -1] on their part of V.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, clear, reflect, rotate, set_scaled

Model = Any
ALIASED = 1e-18  # the squared share of a column's length that must be new to the model


@register_jitable
def new_model(rows: int, p: int) -> Model:
    """W (rows, p + 1), V (rows, p), order (rows,), inside (p,), length (p,) and work."""
    return (
        np.empty((rows, p + 1)), np.empty((rows, p)), np.empty(rows, np.int64),
        np.empty(p, np.int64), np.empty(p), np.empty(rows + p + 1),
    )  # fmt: skip


@helper
def reset(model: Model, Z: Array, z: Array, lengths: Array) -> None:
    W, _, _, inside, length, _ = model
    rows, p = Z.shape
    for i in range(rows):
        set_scaled(at(W, i), 1.0, at(Z, i), p)
        W[i, p] = z[i]
    for j in range(p):
        inside[j] = 0
        length[j] = lengths[j]


@helper
def add(model: Model, k: int, j: int) -> int:
    """Add column j, unless it is aliased. Returns the new k."""
    W, V, order, inside, length, work = model
    rows, p = V.shape
    if inside[j] or k == rows:
        return k
    least = ALIASED * length[j] ** 2
    if not reflect(at(W, k), p + 1, rows - k, p + 1, j, least, at(work, 0)):
        return k
    for i in range(k):
        work[i] = W[i, j]
    clear(at(V, k), p)
    add_rows(at(V, k), -1.0 / W[k, j], at(work, 0), at(V, 0), p, k, p)
    V[k, j] = 1.0 / W[k, j]
    order[k] = j
    inside[j] = 1
    return k + 1


@helper
def drop(model: Model, k: int, j: int) -> int:
    """Drop column j, if it is there. Returns the new k."""
    W, V, order, inside, _, _ = model
    if not inside[j]:
        return k
    p = V.shape[1]
    place = 0
    while order[place] != j:
        place += 1
    for i in range(place, k - 1):
        column = order[i] = order[i + 1]
        radius = math.sqrt(W[i, column] ** 2 + W[i + 1, column] ** 2)
        cos, sin = W[i, column] / radius, W[i + 1, column] / radius
        rotate(at(W, i), at(W, i + 1), cos, sin, p + 1)
        rotate(at(V, i), at(V, i + 1), cos, sin, p)
        W[i + 1, column] = 0.0
    for i in range(k):
        V[i, j] = 0.0
    inside[j] = 0
    return k - 1


@helper
def become(model: Model, k: int, support: Array) -> int:
    """Move to the model with these columns. Returns the new k."""
    for j in range(len(support)):
        if not support[j]:
            k = drop(model, k, j)
    for j in range(len(support)):
        if support[j]:
            k = add(model, k, j)
    return k


@helper
def residual(model: Model, k: int) -> float:
    """The RSS, without the reduction's `rest`."""
    W = model[0]
    result = 0.0
    for i in range(k, len(W)):
        result += W[i, -1] ** 2
    return result


@helper
def survey(model: Model, k: int, entering: bool, squares: Pointer, products: Pointer) -> None:
    """For each column, products^2 / squares is the RSS gained by entering, or lost by leaving.

    For leaving, `products` are the slopes and `squares` the diagonal of (X_A'X_A)^-1.
    """
    W, V = model[0], model[1]
    p = V.shape[1]
    clear(squares, p)
    clear(products, p)
    first, last = (k, len(W)) if entering else (0, k)
    for i in range(first, last):
        row = at(W, i) if entering else at(V, i)
        y = W[i, p]
        for j in range(p):
            squares[j] += row[j] * row[j]
            products[j] += row[j] * y


@kernel
def refit_supports(
    Z: Array, z: Array, length: Array, support: Array, coef: Array, variance: Array, size: Array
) -> None:
    """Least squares on each `support` (items, points, p), with the diagonal of (X_A'X_A)^-1."""
    items, rows, p = Z.shape
    model = new_model(rows, p)
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        k = 0
        for point in range(support.shape[1]):
            k = size[b, point] = become(model, k, support[b, point])
            survey(model, k, False, at(at(variance, b), point * p), at(at(coef, b), point * p))
