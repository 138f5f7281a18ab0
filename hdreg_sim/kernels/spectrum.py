"""Eigenvalues of A = U diag(d) U', with U'B in place of U. That costs far less when B is narrow.

Householder's reflections make A tridiagonal, and the implicit QL method then makes it diagonal.
Each reflection and rotation is applied to the rows of B.
"""

import math

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import EPS, helper, kernel, stage
from hdreg_sim.kernels.lanes import WIDTH, Pointer, at, fma, load, splat, store, total
from hdreg_sim.kernels.vectors import add_scaled, clear, dot, set_scaled, workspace

MOST_SWEEPS = 30  # for each eigenvalue, on average; two are usual
# Each rotation must wait for the root and the division of the last, so several items take turns.
TOGETHER = 4
TOGETHER_BYTES = 2**19  # unless their B would not stay in the cache
STRIP = 16  # columns of B that are rotated at once
SIN, COS, SHIFT, BULGE = range(4)  # what one rotation of a sweep hands to the next


@stage
def _update_and_multiply(A: Array, k: int, v: Pointer, w: Pointer, u: Pointer, y: Pointer) -> None:
    """In the lower triangle of the first k rows, A -= v w' + w v'; and then y = A u. One pass.

    It takes rows in pairs, and columns in eights; u is 0 from k on. The eight around the diagonal
    are kept on both sides of it.
    """
    by_rows = at(y, A.shape[1])
    clear(y, k)
    for i in range(0, k, 2):
        row0, v0, w0, u0 = at(A, i), splat(-v[i]), splat(-w[i]), splat(u[i])
        row1, v1, w1, u1 = at(A, i + 1), splat(-v[i + 1]), splat(-w[i + 1]), splat(u[i + 1])
        sum0 = sum1 = splat(0.0)
        for j in range(0, i + 1, 8):
            vj, wj, uj = load(v, j), load(w, j), load(u, j)
            new0 = fma(v0, wj, fma(w0, vj, load(row0, j)))
            new1 = fma(v1, wj, fma(w1, vj, load(row1, j)))
            store(new0, row0, j)
            store(new1, row1, j)
            sum0, sum1 = fma(new0, uj, sum0), fma(new1, uj, sum1)
            if j + 8 <= i:
                store(fma(u1, new1, fma(u0, new0, load(y, j))), y, j)
        by_rows[i], by_rows[i + 1] = total(sum0), total(sum1)
    add_scaled(y, 1.0, by_rows, k)


@stage
def _reflect_rows(B: Array, k: int, u: Pointer) -> None:
    """B -= u u'B, in the first k rows. They go in pairs; u[k] is 0."""
    for j in range(0, B.shape[1], 8):
        even = odd = splat(0.0)
        for i in range(0, k, 2):
            even = fma(splat(u[i]), load(at(B, i), j), even)
            odd = fma(splat(u[i + 1]), load(at(B, i + 1), j), odd)
        image = fma(splat(-1.0), even, fma(splat(-1.0), odd, splat(0.0)))
        for i in range(k):
            store(fma(splat(u[i]), image, load(at(B, i), j)), at(B, i), j)


@helper
def _tridiagonalise(A: Array, B: Array, d: Pointer, e: Pointer, work: Array) -> None:
    """d gets the diagonal, and e[i] the entry between rows i and i + 1. From the last row up."""
    m = len(B)
    v, w, u, y = at(work, 0), at(work, 1), at(work, 2), at(work, 3)
    clear(v, 3 * work.shape[1])  # and w and u: the last reflection's, which is still to be applied
    e[m - 1] = 0.0
    for k in range(m - 1, -1, -1):
        set_scaled(u, 1.0, at(A, k), k + 1)
        add_scaled(u, -v[k], w, k + 1)
        add_scaled(u, -w[k], v, k + 1)
        d[k], u[k] = u[k], 0.0
        if k == 0:
            return
        length = math.sqrt(dot(u, u, k))
        e[k - 1] = -math.copysign(length, u[k - 1])
        u[k - 1] -= e[k - 1]
        # The reflection is I - u u', where |u|^2 = 2; or I, if the row is zero.
        set_scaled(u, 1.0 / math.sqrt(-e[k - 1] * u[k - 1]) if length > 1e-100 else 0.0, u, k)
        _update_and_multiply(A, k, v, w, u, y)
        set_scaled(v, 1.0, u, k)
        set_scaled(w, 1.0, y, k)
        add_scaled(w, -0.5 * dot(u, y, k), u, k)
        _reflect_rows(B, k, u)


@stage
def _begin_sweep(d: Pointer, e: Pointer, m: int, first: int, state: Pointer) -> tuple[int, int]:
    """The first and last rows of the next QL step, with Wilkinson's shift. Equal if it is done."""
    while first < m - 1 and not abs(e[first]) > EPS / 4:
        first += 1
    last = first
    while abs(e[last]) > EPS / 4:
        last += 1
    if first < last:
        g = (d[first + 1] - d[first]) / (2 * e[first])
        state[BULGE] = d[last] - d[first] + e[first] / (g + math.copysign(math.sqrt(g * g + 1), g))
        state[SIN], state[COS], state[SHIFT] = 1.0, 1.0, 0.0
    return first, last


@stage
def _rotate(d: Pointer, e: Pointer, i: int, angles: Pointer, state: Pointer) -> None:
    """A sweep's rotation of rows i and i + 1."""
    f, b, g = state[SIN] * e[i], state[COS] * e[i], state[BULGE]
    e[i + 1] = length = math.sqrt(max(f * f + g * g, 1e-300))
    inverse = 1.0 / length
    sin, cos = f * inverse, g * inverse
    g = d[i + 1] - state[SHIFT]
    r = (d[i] - g) * sin + (2 * b) * cos
    d[i + 1] = g + sin * r
    state[SIN], state[COS], state[SHIFT], state[BULGE] = sin, cos, sin * r, cos * r - b
    angles[2 * i], angles[2 * i + 1] = sin, cos


@stage
def _rotate_rows(B: Pointer, width: int, first: int, last: int, angles: Pointer) -> None:
    """A whole sweep's rotations, a strip at a time. Each hands a row to the next."""
    zero = splat(0.0)
    for j in range(0, width, STRIP):
        row = at(B, last * width + j)
        left, right = load(row, 0), load(row, 8)
        for i in range(last - 1, first - 1, -1):
            sin, cos, less_sin = (
                splat(angles[2 * i]),
                splat(angles[2 * i + 1]),
                splat(-angles[2 * i]),
            )
            below, row = row, at(row, -width)
            upper_left, upper_right = load(row, 0), load(row, 8)
            store(fma(cos, left, fma(sin, upper_left, zero)), below, 0)
            store(fma(cos, right, fma(sin, upper_right, zero)), below, 8)
            left = fma(less_sin, left, fma(cos, upper_left, zero))
            right = fma(less_sin, right, fma(cos, upper_right, zero))
        store(left, row, 0)
        store(right, row, 8)


@stage
def _diagonalise(
    d: Array, e: Array, B: Array, angles: Array, states: Array, first: Array, last: Array
) -> None:
    """Of a few items, whose largest entries were 1. first < last is left where it failed."""
    items, m, width = B.shape
    for b in range(items):
        first[b] = 0
    for _ in range(MOST_SWEEPS * m):
        lowest, highest = m, 0
        for b in range(items):
            first[b], last[b] = _begin_sweep(at(d, b), at(e, b), m, first[b], at(states, b))
            if first[b] < last[b]:
                lowest, highest = min(lowest, first[b]), max(highest, last[b])
        if highest == 0:
            return
        for i in range(highest - 1, lowest - 1, -1):
            for b in range(items):
                if first[b] <= i < last[b]:
                    _rotate(at(d, b), at(e, b), i, at(angles, b), at(states, b))
        for b in range(items):
            if first[b] < last[b]:
                _rotate_rows(at(B, b), width, first[b], last[b], at(angles, b))
                d[b, first[b]] -= states[b, SHIFT]
                e[b, first[b]], e[b, last[b]] = states[b, BULGE], 0.0


@kernel
def spectrum_along(A: Array, B: Array, d: Array) -> None:
    """For positive semi-definite A (items, m, m or more), B (items, m, whole strips) becomes U'B.

    The eigenvalues d (items, m) are in no order, and are NaN if they were not found.
    """
    items, m, width = B.shape
    lower, e, work = workspace(m, m), workspace(TOGETHER, m), workspace(5, m)
    states, top = workspace(TOGETHER, WIDTH), np.empty(TOGETHER)
    angles = workspace(TOGETHER, 2 * m)
    first, last = np.empty(TOGETHER, np.int64), np.empty(TOGETHER, np.int64)
    together = min(max(TOGETHER_BYTES // (8 * m * width), 1), TOGETHER)
    for start in range(0, items, together):
        stop = min(start + together, items)
        for b in range(start, stop):
            largest = 1e-300
            for i in range(m):
                largest = max(largest, A[b, i, i])
            top[b - start] = largest
            clear(at(lower, 0), lower.size)
            for i in range(m):
                set_scaled(at(lower, i), 1.0 / largest, at(at(A, b), i * A.shape[2]), m)
            _tridiagonalise(lower, B[b], at(d, b), at(e, b - start), work)
        _diagonalise(d[start:stop], e, B[start:stop], angles, states, first, last)
        for b in range(start, stop):
            converged = first[b - start] == last[b - start]
            set_scaled(at(d, b), top[b - start] if converged else np.nan, at(d, b), m)
