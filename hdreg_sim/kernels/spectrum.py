"""Eigenvalues of A = U diag(d) U', with U'B in place of U. That costs far less when B is narrow.

Householder's reflections make A tridiagonal, and the implicit QL method then makes it diagonal.
Each reflection and rotation is applied to the rows of B.
"""

import math

import numpy as np

from hdreg_sim.kernels.compiler import EPS, Array, kernel, stage
from hdreg_sim.kernels.lanes import WIDTH, Pointer, at, fma, load, load_until, splat, store, total
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, dot, set_scaled

MOST_ITERATIONS = 60  # for one eigenvalue; two or three are usual


@stage
def _update_and_multiply(A: Array, k: int, v: Pointer, w: Pointer, u: Pointer, y: Pointer) -> None:
    """In the lower triangle of the first k rows, A -= v w' + w v'; and then y = A u. One pass."""
    clear(y, k + WIDTH)
    for i in range(k):
        row, less_v, less_w, weight = at(A, i), splat(-v[i]), splat(-w[i]), splat(u[i])
        sums, whole = splat(0.0), i // 8 * 8
        for j in range(0, whole, 8):
            new = fma(less_v, load(w, j), fma(less_w, load(v, j), load(row, j)))
            store(new, row, j)
            sums = fma(new, load(u, j), sums)
            store(fma(weight, new, load(y, j)), y, j)
        # The eight around the diagonal are kept on both sides of it.
        new = fma(less_v, load(w, whole), fma(less_w, load(v, whole), load(row, whole)))
        store(new, row, whole)
        y[k + WIDTH + i] = total(fma(new, load_until(u, whole, k), sums))
    add_scaled(y, 1.0, at(y, k + WIDTH), k)


@stage
def _tridiagonalise(A: Array, B: Array, d: Array, e: Array, work: Array) -> None:
    """d gets the diagonal, and e[i] the entry between rows i and i + 1. From the last row up."""
    m, width = B.shape
    v, w, u, y, image = at(work, 0), at(work, 1), at(work, 2), at(work, 3), at(work, 4)
    clear(v, 3 * work.shape[1])  # and w and u: the last reflection's, which is still to be applied
    for k in range(m - 1, -1, -1):
        row = at(A, k)
        for j in range(k + 1):
            u[j] = row[j] - v[k] * w[j] - w[k] * v[j]
        d[k] = u[k]
        if k == 0:
            return
        length = math.sqrt(dot(u, u, k))
        e[k - 1] = -math.copysign(length, u[k - 1])
        u[k - 1] -= e[k - 1]
        # The reflection is I - u u', where |u|^2 = 2; or I, if the row is zero.
        set_scaled(u, (-e[k - 1] * u[k - 1]) ** -0.5 if length > 1e-100 else 0.0, u, k)
        _update_and_multiply(A, k, v, w, u, y)
        set_scaled(v, 1.0, u, k)
        set_scaled(w, 1.0, y, k)
        add_scaled(w, -0.5 * dot(u, y, k), u, k)
        clear(image, width)
        add_rows(image, 1.0, u, at(B, 0), width, k, width)
        for i in range(k):
            add_scaled(at(B, i), -u[i], image, width)


@stage
def _sweep(d: Array, e: Array, B: Array, first: int, last: int) -> None:
    """One QL step on rows `first` to `last`, with Wilkinson's shift."""
    g = (d[first + 1] - d[first]) / (2 * e[first])
    g = d[last] - d[first] + e[first] / (g + math.copysign(math.sqrt(g * g + 1), g))
    sin, cos, shift = 1.0, 1.0, 0.0
    for i in range(last - 1, first - 1, -1):
        f, b = sin * e[i], cos * e[i]
        square = max(f * f + g * g, 1e-300)
        inverse, r = 1.0 / square, math.sqrt(square)  # side by side, since both are slow
        e[i + 1] = r
        sin, cos = (f * inverse) * r, (g * inverse) * r
        g = d[i + 1] - shift
        r = (d[i] - g) * sin + (2 * b) * cos
        shift = sin * r
        d[i + 1] = g + shift
        g = cos * r - b
        upper, lower, zero = at(B, i), at(B, i + 1), splat(0.0)
        for j in range(0, B.shape[1], 8):
            above, below = load(upper, j), load(lower, j)
            store(fma(splat(cos), above, fma(splat(-sin), below, zero)), upper, j)
            store(fma(splat(sin), above, fma(splat(cos), below, zero)), lower, j)
    d[first] -= shift
    e[first], e[last] = g, 0.0


@stage
def _diagonalise(d: Array, e: Array, B: Array) -> bool:
    """False if it did not converge. The largest entry of A was 1."""
    m = len(d)
    e[m - 1] = 0.0
    for first in range(m):
        for _ in range(MOST_ITERATIONS):
            last = first
            while abs(e[last]) > EPS / 4:
                last += 1
            if last == first:
                break
            _sweep(d, e, B, first, last)
        else:
            return False
    return True


@kernel
def spectrum_along(A: Array, B: Array, d: Array) -> None:
    """For positive semi-definite A (items, m, m), B (items, m, whole lanes) becomes U'B.

    The eigenvalues d (items, m) are in no order, and are NaN if they were not found.
    """
    items, m, width = B.shape
    stride = (m // WIDTH + 1) * WIDTH
    lower, e = np.zeros((m, stride)), np.empty(m)
    work = np.zeros((5, 2 * stride + WIDTH + width))
    for b in range(items):
        top = 1e-300
        for i in range(m):
            top = max(top, A[b, i, i])
        for i in range(m):
            clear(at(lower, i), stride)
            set_scaled(at(lower, i), 1.0 / top, at(at(A, b), i * m), m)
        _tridiagonalise(lower, B[b], d[b], e, work)
        set_scaled(at(d, b), top if _diagonalise(d[b], e, B[b]) else np.nan, at(d, b), m)
