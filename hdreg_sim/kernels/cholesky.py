"""A Cholesky factor A = U'U that can grow and shrink.

U is upper triangular, with row length `stride`. Its diagonal holds reciprocals, so that solving
takes no division. What lies below the diagonal is arbitrary.
"""

import math

from hdreg_sim.kernels.compiler import helper
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_products, add_scaled, dot, rotate, set_scaled


@helper
def factor(U: Pointer, A: Pointer, stride: int, k: int, ridge: float, floor: float) -> float:
    """Factor the k x k matrix A + ridge I. Pivots are raised to `floor`; returns the least."""
    least = math.inf
    for first in range(0, k, 4):
        last = min(first + 4, k)
        for i in range(first, last):
            set_scaled(at(U, i * stride + first), 1.0, at(A, i * stride + first), k - first)
        if first:
            add_products(U, stride, -1.0, U, stride, first, first, k)
        for i in range(first, last):
            row = at(U, i * stride)
            pivot = max(row[i] + ridge, floor)
            least = min(least, pivot)
            # The rows below need only 1 / pivot, so they do not wait for the square root.
            for below in range(i + 1, last):
                target = at(U, below * stride + last)
                weight = -row[below] / pivot
                add_scaled(target, weight, at(row, last), k - last)
                for j in range(below, last):
                    U[below * stride + j] += weight * row[j]
            reciprocal = 1.0 / math.sqrt(pivot)
            set_scaled(at(row, last), reciprocal, at(row, last), k - last)
            for j in range(i + 1, last):
                row[j] *= reciprocal
            row[i] = reciprocal
    return least


@helper
def forward(U: Pointer, stride: int, k: int, x: Pointer) -> None:
    """Solve U'z = x in place, four unknowns at a time."""
    for first in range(0, k, 4):
        last = min(first + 4, k)
        for i in range(first, last):
            value = x[i]
            for j in range(first, i):
                value -= U[j * stride + i] * x[j]
            x[i] = value * U[i * stride + i]
        if last < k:
            for i in range(first, last):
                add_scaled(at(x, last), -x[i], at(U, i * stride + last), k - last)


@helper
def backward(U: Pointer, stride: int, k: int, x: Pointer) -> None:
    """Solve U z = x in place, four unknowns at a time."""
    for last in range(k, 0, -4):
        first = max(last - 4, 0)
        if last < k:
            for i in range(first, last):
                x[i] -= dot(at(U, i * stride + last), at(x, last), k - last)
        for i in range(last - 1, first - 1, -1):
            value = x[i]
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
