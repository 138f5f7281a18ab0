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
from hdreg_sim.kernels.vectors import (
    SHORT,
    add_products,
    add_scaled,
    dot,
    four_dots,
    rotate,
    set_scaled,
)

# Of `solve_near`. Its changes must fall fast to end so soon, so the error is well below the last.
MOST_REPEATS, LAST_CHANGE = 7, 2e-10


@stage
def _factor_narrow(u0: Pointer, stride: int, width: int, ridge: float, floor: float) -> float:
    """Finish up to four rows, from the diagonal on, that are too narrow for lanes."""
    least, size = math.inf, min(width, 4)
    for i in range(size):
        row = at(u0, i * stride)
        pivot = max(row[i] + ridge, floor)
        least = min(least, pivot)
        for below in range(i + 1, size):
            weight = -row[below] / pivot
            for j in range(below, width):
                u0[below * stride + j] += weight * row[j]
        row[i] = reciprocal = 1.0 / math.sqrt(pivot)
        for j in range(i + 1, width):
            row[j] *= reciprocal
    return least


@stage
def _factor_wide(u0: Pointer, stride: int, width: int, ridge: float, floor: float) -> float:
    """The same for four wider rows, written out. Row 0 is added a1 times to row 1, and so on."""
    u1, u2, u3 = at(u0, stride), at(u0, 2 * stride), at(u0, 3 * stride)
    p0 = max(u0[0] + ridge, floor)
    a1, a2, a3 = -u0[1] / p0, -u0[2] / p0, -u0[3] / p0
    p1 = max(u1[1] + a1 * u0[1] + ridge, floor)
    u12, u13 = u1[2] + a1 * u0[2], u1[3] + a1 * u0[3]
    b2, b3 = -u12 / p1, -u13 / p1
    p2 = max(u2[2] + a2 * u0[2] + b2 * u12 + ridge, floor)
    u23 = u2[3] + a2 * u0[3] + b2 * u13
    c3 = -u23 / p2
    p3 = max(u3[3] + a3 * u0[3] + b3 * u13 + c3 * u23 + ridge, floor)
    d0, d1 = 1.0 / math.sqrt(p0), 1.0 / math.sqrt(p1)
    d2, d3 = 1.0 / math.sqrt(p2), 1.0 / math.sqrt(p3)
    zero = splat(0.0)
    for j in range(4, width, 8):
        r0 = load_until(u0, j, width)
        r1 = fma(splat(a1), r0, load_until(u1, j, width))
        r2 = fma(splat(b2), r1, fma(splat(a2), r0, load_until(u2, j, width)))
        r3 = fma(splat(b3), r1, fma(splat(a3), r0, load_until(u3, j, width)))
        r3 = fma(splat(c3), r2, r3)
        store_until(fma(splat(d0), r0, zero), u0, j, width)
        store_until(fma(splat(d1), r1, zero), u1, j, width)
        store_until(fma(splat(d2), r2, zero), u2, j, width)
        store_until(fma(splat(d3), r3, zero), u3, j, width)
    u0[0], u0[1], u0[2], u0[3] = d0, u0[1] * d0, u0[2] * d0, u0[3] * d0
    u1[1], u1[2], u1[3] = d1, u12 * d1, u13 * d1
    u2[2], u2[3] = d2, u23 * d2
    u3[3] = d3
    return min(min(p0, p1), min(p2, p3))


@stage
def factor(U: Pointer, A: Pointer, stride: int, k: int, ridge: float, floor: float) -> float:
    """Factor the k x k matrix A + ridge I. Pivots are raised to `floor`; returns the least."""
    return factor_from(0, U, A, stride, k, ridge, floor)


@helper
def factor_from(
    start: int, U: Pointer, A: Pointer, stride: int, k: int, ridge: float, floor: float
) -> float:
    """As `factor`, where the rows before `start` are right already.

    It goes four rows at a time: what the rows above leave of them, and then their own pivots.
    """
    least = math.inf
    for first in range(start, k, 4):
        if first == 0 and k < 4 + SHORT:  # no rows are above, and lanes would only delay the pivots
            for i in range(min(k, 4)):
                for j in range(i, k):
                    U[i * stride + j] = A[i * stride + j]
        else:
            add_products(U, A, stride, -1.0, U, stride, first, first, k)
        u0, width = at(U, first * stride + first), k - first
        if width < 4 + SHORT:
            least = min(least, _factor_narrow(u0, stride, width, ridge, floor))
        else:
            least = min(least, _factor_wide(u0, stride, width, ridge, floor))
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
            u0 = at(U, first * stride + first)
            u1, u2, u3 = at(u0, stride), at(u0, 2 * stride), at(u0, 3 * stride)
            s0, s1, s2, s3 = four_dots(
                at(u0, 4), at(u1, 4), at(u2, 4), at(u3, 4), at(x, last), k - last
            )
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
def solve_near(U: Pointer, stride: int, k: int, b: Pointer, guess: Pointer, excess: float) -> bool:
    """Solve (A - excess I) b = c in place. False if that is slow.

    It repeats A b = c + excess b from a guess, which is overwritten by each change.
    """
    change = guess
    add_scaled(b, excess, guess, k)
    forward(U, stride, k, b)
    backward(U, stride, k, b)
    set_scaled(change, -1.0, guess, k)
    add_scaled(change, 1.0, b, k)
    repeats = 0
    while not dot(change, change, k) <= LAST_CHANGE**2 * dot(b, b, k):
        if repeats == MOST_REPEATS:
            return False
        set_scaled(change, excess, change, k)
        forward(U, stride, k, change)
        backward(U, stride, k, change)
        add_scaled(b, 1.0, change, k)
        repeats += 1
    return True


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
