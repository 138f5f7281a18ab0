"""A Cholesky factor A = U'U that can grow and shrink.

U is upper triangular, with row length `stride`. Its diagonal holds reciprocals, so that solving
takes no division. What lies below the diagonal is arbitrary.

The order of the sums must not change: the last bits of a fitted truth seed a study's samples.
"""

import math

from hdreg_sim.kernels.compiler import helper, stage
from hdreg_sim.kernels.lanes import (
    Pointer,
    at,
    fma,
    load,
    load_until,
    splat,
    store,
    store_until,
)
from hdreg_sim.kernels.vectors import SHORT, add_products, dot, four_dots, rotate, set_scaled


@stage
def _factor_corner(u0: Pointer, stride: int, width: int, ridge: float, floor: float) -> float:
    """Eliminate within four rows, in their first `width` columns. Returns the least pivot.

    The diagonal is left holding the pivots, and the rows are not yet scaled.
    """
    least, size = math.inf, min(width, 4)
    for i in range(size):
        row = at(u0, i * stride)
        row[i] = pivot = max(row[i] + ridge, floor)
        least = min(least, pivot)
        for below in range(i + 1, size):
            weight = -row[below] / pivot
            for j in range(below, width):
                u0[below * stride + j] += weight * row[j]
    return least


@stage
def _factor_rest(u0: Pointer, stride: int, width: int) -> None:
    """The corner's eliminations and the scaling, in the columns from 4 on."""
    u1, u2, u3 = at(u0, stride), at(u0, 2 * stride), at(u0, 3 * stride)
    p0, p1, p2, p3, zero = u0[0], u1[1], u2[2], u3[3], splat(0.0)
    a1, a2, a3 = splat(-u0[1] / p0), splat(-u0[2] / p0), splat(-u0[3] / p0)
    b2, b3, c3 = splat(-u1[2] / p1), splat(-u1[3] / p1), splat(-u2[3] / p2)
    d0, d1 = splat(1.0 / math.sqrt(p0)), splat(1.0 / math.sqrt(p1))
    d2, d3 = splat(1.0 / math.sqrt(p2)), splat(1.0 / math.sqrt(p3))
    for j in range(4, width, 8):
        r0 = load_until(u0, j, width)
        r1 = fma(a1, r0, load_until(u1, j, width))
        r2 = fma(b2, r1, fma(a2, r0, load_until(u2, j, width)))
        r3 = fma(c3, r2, fma(b3, r1, fma(a3, r0, load_until(u3, j, width))))
        store_until(fma(d0, r0, zero), u0, j, width)
        store_until(fma(d1, r1, zero), u1, j, width)
        store_until(fma(d2, r2, zero), u2, j, width)
        store_until(fma(d3, r3, zero), u3, j, width)


@stage
def factor(U: Pointer, A: Pointer, stride: int, k: int, ridge: float, floor: float) -> float:
    """Factor the k x k matrix A + ridge I. Pivots are raised to `floor`; returns the least."""
    return factor_from(0, U, A, stride, k, ridge, floor)


@helper
def factor_from(
    start: int, U: Pointer, A: Pointer, stride: int, k: int, ridge: float, floor: float
) -> float:
    """As `factor`, where the rows before `start` are right already.

    It goes four rows at a time: what the rows above leave of them, their corner, and the rest.
    """
    least = math.inf
    for first in range(start, k, 4):
        if first == 0 and k < 4 + SHORT:  # no rows are above, and lanes would only delay the corner
            for i in range(min(k, 4)):
                for j in range(i, k):
                    U[i * stride + j] = A[i * stride + j]
        else:
            add_products(U, A, stride, -1.0, U, stride, first, first, k)
        u0, width = at(U, first * stride + first), k - first
        corner = width if width < 4 + SHORT else 4
        least = min(least, _factor_corner(u0, stride, corner, ridge, floor))
        if corner < width:
            _factor_rest(u0, stride, width)
        for i in range(min(width, 4)):
            row = at(u0, i * stride)
            row[i] = reciprocal = 1.0 / math.sqrt(row[i])
            for j in range(i + 1, corner):
                row[j] *= reciprocal
    return least


@helper
def forward(U: Pointer, stride: int, k: int, x: Pointer) -> None:
    """Solve U'z = x in place, four unknowns at a time."""
    i = 0
    while k - i >= 4 + SHORT:
        u0 = at(U, i * stride)
        u1, u2, u3 = at(u0, stride), at(u0, 2 * stride), at(u0, 3 * stride)
        z0 = x[i] * u0[i]
        z1 = (x[i + 1] - u0[i + 1] * z0) * u1[i + 1]
        z2 = (x[i + 2] - u0[i + 2] * z0 - u1[i + 2] * z1) * u2[i + 2]
        z3 = (x[i + 3] - u0[i + 3] * z0 - u1[i + 3] * z1 - u2[i + 3] * z2) * u3[i + 3]
        w0, w1, w2, w3 = splat(-z0), splat(-z1), splat(-z2), splat(-z3)
        # Always the same eights, since only then can a load take what was just stored.
        j = (i + 4) // 8 * 8
        while j + 8 <= k:
            rest = fma(w1, load(u1, j), fma(w0, load(u0, j), load(x, j)))
            store(fma(w3, load(u3, j), fma(w2, load(u2, j), rest)), x, j)
            j += 8
        rest = fma(w1, load_until(u1, j, k), fma(w0, load_until(u0, j, k), load_until(x, j, k)))
        store_until(fma(w3, load_until(u3, j, k), fma(w2, load_until(u2, j, k), rest)), x, j, k)
        x[i], x[i + 1], x[i + 2], x[i + 3] = z0, z1, z2, z3
        i += 4
    for late in range(i, k):
        value = x[late]
        for j in range(i, late):
            value -= U[j * stride + late] * x[j]
        x[late] = value * U[late * stride + late]


@helper
def backward(U: Pointer, stride: int, k: int, x: Pointer) -> None:
    """Solve U z = x in place, four unknowns at a time."""
    for last in range(k, 0, -4):
        first = max(last - 4, 0)
        if last >= 4 and k - last >= SHORT:
            s0, s1, s2, s3 = four_dots(at(U, first * stride + last), stride, at(x, last), k - last)
            u0 = at(U, first * stride + first)
            u1, u2, u3 = at(u0, stride), at(u0, 2 * stride), at(u0, 3 * stride)
            z3 = (x[first + 3] - s3) * u3[3]
            z2 = (x[first + 2] - s2 - u2[3] * z3) * u2[2]
            z1 = (x[first + 1] - s1 - u1[2] * z2 - u1[3] * z3) * u1[1]
            z0 = (x[first] - s0 - u0[1] * z1 - u0[2] * z2 - u0[3] * z3) * u0[0]
            x[first], x[first + 1], x[first + 2], x[first + 3] = z0, z1, z2, z3
            continue
        for i in range(last - 1, first - 1, -1):
            value = x[i] - dot(at(U, i * stride + last), at(x, last), k - last)
            for j in range(i + 1, last):
                value -= U[i * stride + j] * x[j]
            x[i] = value * U[i * stride + i]


@helper
def append(U: Pointer, stride: int, k: int, column: Pointer, floor: float) -> bool:
    """Grow A by `column` (k + 1 entries, overwritten). False if the pivot was raised to `floor`."""
    forward(U, stride, k, column)
    pivot = column[k] - dot(column, column, k)
    for i in range(k):
        U[i * stride + k] = column[i]
    U[k * stride + k] = 1.0 / math.sqrt(max(pivot, floor))
    return pivot > floor


@helper
def remove(U: Pointer, stride: int, k: int, gone: int) -> None:
    """Delete a row and column of A."""
    for i in range(k):
        if i > gone:
            U[i * stride + i] = 1.0 / U[i * stride + i]
        start = max(gone, i - 1)
        set_scaled(at(U, i * stride + start), 1.0, at(U, i * stride + start + 1), k - 1 - start)
    for i in range(gone, k - 1):
        upper, lower = at(U, i * stride + i), at(U, (i + 1) * stride + i)
        reciprocal = 1.0 / math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        rotate(at(upper, 1), at(lower, 1), upper[0] * reciprocal, lower[0] * reciprocal, k - 2 - i)
        upper[0] = reciprocal


@helper
def inverse_diagonal(U: Pointer, stride: int, k: int, j: int, work: Pointer) -> float:
    """Entry (j, j) of the inverse of A."""
    for i in range(k - j):
        work[i] = 0.0
    work[0] = 1.0
    forward(at(U, j * stride + j), stride, k - j, work)
    return dot(work, work, k - j)
