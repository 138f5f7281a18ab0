"""Operations on short vectors, given as pointers. A matrix is a pointer and a row length."""

import math

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import allocator, helper, stage
from hdreg_sim.kernels.lanes import (
    HAS_AVX512,
    WIDTH,
    Pointer,
    at,
    fma,
    load,
    load_until,
    prefetch,
    splat,
    store,
    store_until,
    total,
)

SHORT = 4  # below this length, moving data in and out of lanes costs more than it saves
PANEL_ROWS = 64  # whose products are summed in registers


@allocator
def workspace(rows: int, n: int) -> Array:
    """(rows, n or more), where each row starts on a cache line. A load across two is slow."""
    lines = (n + WIDTH - 1) // WIDTH
    stride = WIDTH * (lines | 1)  # an odd number, so that a column spreads over the whole cache
    memory = np.empty(rows * stride + WIDTH)
    first = -np.int64(memory.ctypes.data) % (8 * WIDTH) // 8
    return memory[first : first + rows * stride].reshape(rows, stride)


@helper
def dot(x: Pointer, y: Pointer, n: int) -> float:
    j = 0
    if n < SHORT:
        result = 0.0
        while j < n:
            result += x[j] * y[j]
            j += 1
        return result
    sums = splat(0.0)
    while j + 8 < n:
        sums = fma(load(x, j), load(y, j), sums)
        j += 8
    return total(fma(load_until(x, j, n), load_until(y, j, n), sums))


@stage
def four_dots(
    m0: Pointer, m1: Pointer, m2: Pointer, m3: Pointer, x: Pointer, n: int
) -> tuple[float, float, float, float]:
    """x times each of four vectors, in one loop. For n >= SHORT they equal `dot`'s to the bit."""
    s0 = s1 = s2 = s3 = splat(0.0)
    j = 0
    while j + 8 < n:
        own = load(x, j)
        s0, s1 = fma(load(m0, j), own, s0), fma(load(m1, j), own, s1)
        s2, s3 = fma(load(m2, j), own, s2), fma(load(m3, j), own, s3)
        j += 8
    own = load_until(x, j, n)
    s0, s1 = fma(load_until(m0, j, n), own, s0), fma(load_until(m1, j, n), own, s1)
    s2, s3 = fma(load_until(m2, j, n), own, s2), fma(load_until(m3, j, n), own, s3)
    return total(s0), total(s1), total(s2), total(s3)


@helper
def row_dots(out: Pointer, M: Pointer, stride: int, rows: int, x: Pointer, n: int) -> None:
    """out = M x."""
    in_fours = 0 if n < SHORT else rows // 4 * 4
    for i in range(0, in_fours, 4):
        m0 = at(M, i * stride)
        m1, m2, m3 = at(m0, stride), at(m0, 2 * stride), at(m0, 3 * stride)
        out[i], out[i + 1], out[i + 2], out[i + 3] = four_dots(m0, m1, m2, m3, x, n)
    for i in range(in_fours, rows):
        out[i] = dot(at(M, i * stride), x, n)


@helper
def listed_dots(out: Pointer, M: Array, listed: Pointer, rows: int, x: Pointer, n: int) -> None:
    """As `row_dots`, where out[i] goes with the row listed[i]."""
    in_fours = 0 if n < SHORT else rows // 4 * 4
    for i in range(0, in_fours, 4):
        m0, m1 = at(M, listed[i]), at(M, listed[i + 1])
        m2, m3 = at(M, listed[i + 2]), at(M, listed[i + 3])
        out[i], out[i + 1], out[i + 2], out[i + 3] = four_dots(m0, m1, m2, m3, x, n)
    for i in range(in_fours, rows):
        out[i] = dot(at(M, listed[i]), x, n)


@helper
def add_scaled(y: Pointer, a: float, x: Pointer, n: int) -> None:
    """y += a x."""
    j = 0
    if n < SHORT:
        while j < n:
            y[j] += a * x[j]
            j += 1
        return
    factor = splat(a)
    while j + 8 < n:
        store(fma(factor, load(x, j), load(y, j)), y, j)
        j += 8
    store_until(fma(factor, load_until(x, j, n), load_until(y, j, n)), y, j, n)


@helper
def set_scaled(y: Pointer, a: float, x: Pointer, n: int) -> None:
    """y = a x. The two may overlap if y does not start after x."""
    j = 0
    if n < SHORT:
        while j < n:
            y[j] = a * x[j]
            j += 1
        return
    factor, zero = splat(a), splat(0.0)
    while j + 8 < n:
        store(fma(factor, load(x, j), zero), y, j)
        j += 8
    store_until(fma(factor, load_until(x, j, n), zero), y, j, n)


@helper
def clear(y: Pointer, n: int) -> None:
    for j in range(n):
        y[j] = 0.0


@helper
def nearest_multiple(x: Pointer, y: Pointer, work: Pointer, n: int) -> tuple[float, float]:
    """The a that makes |y - a x| least, and that distance."""
    squares = dot(x, x, n)
    a = dot(y, x, n) / squares if squares > 0 else 0.0
    set_scaled(work, 1.0, y, n)
    add_scaled(work, -a, x, n)
    return a, math.sqrt(dot(work, work, n))


@stage
def add_rows(y: Pointer, a: float, w: Pointer, M: Pointer, stride: int, rows: int, n: int) -> None:
    """y += a M'w, for the first n columns of M."""
    add_listed_rows(y, a, w, M, stride, None, rows, n)


@helper
def add_listed_rows(
    y: Pointer, a: float, w: Pointer, M: Pointer, stride: int, listed: Array | None, rows: int,
    n: int,
) -> None:  # fmt: skip
    """As `add_rows`, where w[i] goes with the row listed[i]."""
    j = 0
    if n < SHORT:
        while j < n:
            result, i = 0.0, 0
            while i < rows:
                result += w[i] * M[(i if listed is None else listed[i]) * stride + j]
                i += 1
            y[j] += a * result
            j += 1
        return
    # Sixteen rows at a time: few enough streams for the prefetcher when M is wide.
    for first in range(0, rows, 16):
        last = min(first + 16, rows)
        for j in range(0, n, 32):
            s0 = s1 = s2 = s3 = splat(0.0)
            if not HAS_AVX512 and j + 32 <= n:  # a whole strip, where masks would only be slow
                for i in range(first, last):
                    row, weight = at(M, (i if listed is None else listed[i]) * stride), splat(w[i])
                    s0 = fma(weight, load(row, j), s0)
                    s1 = fma(weight, load(row, j + 8), s1)
                    s2 = fma(weight, load(row, j + 16), s2)
                    s3 = fma(weight, load(row, j + 24), s3)
                    for ahead in range(32, 64, 8):  # the next strip
                        prefetch(row, j + ahead)
            else:
                for i in range(first, last):
                    row, weight = at(M, (i if listed is None else listed[i]) * stride), splat(w[i])
                    s0 = fma(weight, load_until(row, j, n), s0)
                    s1 = fma(weight, load_until(row, j + 8, n), s1)
                    s2 = fma(weight, load_until(row, j + 16, n), s2)
                    s3 = fma(weight, load_until(row, j + 24, n), s3)
            store_until(fma(splat(a), s0, load_until(y, j, n)), y, j, n)
            store_until(fma(splat(a), s1, load_until(y, j + 8, n)), y, j + 8, n)
            store_until(fma(splat(a), s2, load_until(y, j + 16, n)), y, j + 16, n)
            store_until(fma(splat(a), s3, load_until(y, j + 24, n)), y, j + 24, n)


@helper
def add_products(
    C: Pointer, B: Pointer, stride: int, a: float, M: Pointer, step: int, rows: int, i: int, n: int
) -> None:
    """C = B + a M'M in rows i to i + 3 and columns i to n - 1. M has row length `step`."""
    i1, i2, i3 = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
    for j in range(i, n, 16 if HAS_AVX512 else 8):
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = splat(0.0)
        is_wide = HAS_AVX512 and j + 8 < n
        for r in range(rows if is_wide else 0):
            row = at(M, r * step + i)
            left, right = load(row, j - i), load_until(row, j - i + 8, n - i)
            s0, t0 = fma(splat(row[0]), left, s0), fma(splat(row[0]), right, t0)
            s1, t1 = fma(splat(row[1]), left, s1), fma(splat(row[1]), right, t1)
            s2, t2 = fma(splat(row[2]), left, s2), fma(splat(row[2]), right, t2)
            s3, t3 = fma(splat(row[3]), left, s3), fma(splat(row[3]), right, t3)
        is_whole = not HAS_AVX512 and j + 8 <= n  # a mask would then be slow
        for r in range(rows if is_whole else 0):
            row = at(M, r * step + i)
            left = load(row, j - i)
            s0, s1 = fma(splat(row[0]), left, s0), fma(splat(row[1]), left, s1)
            s2, s3 = fma(splat(row[2]), left, s2), fma(splat(row[3]), left, s3)
        for r in range(0 if is_wide or is_whole else rows):
            row = at(M, r * step)
            left = load_until(row, j, n)
            s0, s1 = fma(splat(row[i]), left, s0), fma(splat(row[i1]), left, s1)
            s2, s3 = fma(splat(row[i2]), left, s2), fma(splat(row[i3]), left, s3)
        for k in range(j, j + (16 if is_wide else 8), 8):
            # All loads come first, because the last rows may be one and the same.
            s0 = fma(splat(a), s0, load_until(at(B, i * stride), k, n))
            s1 = fma(splat(a), s1, load_until(at(B, i1 * stride), k, n))
            s2 = fma(splat(a), s2, load_until(at(B, i2 * stride), k, n))
            s3 = fma(splat(a), s3, load_until(at(B, i3 * stride), k, n))
            store_until(s0, at(C, i * stride), k, n)
            store_until(s1, at(C, i1 * stride), k, n)
            store_until(s2, at(C, i2 * stride), k, n)
            store_until(s3, at(C, i3 * stride), k, n)
            s0, s1, s2, s3 = t0, t1, t2, t3


@helper
def add_gram(C: Pointer, stride: int, a: float, M: Pointer, step: int, rows: int, n: int) -> None:
    """C += a M'M. Only the upper triangle of C is right afterwards."""
    for first in range(0, rows, PANEL_ROWS):
        count = min(PANEL_ROWS, rows - first)
        for i in range(0, n, 4):
            add_products(C, C, stride, a, at(M, first * step), step, count, i, n)


@helper
def rotate(x: Pointer, y: Pointer, cos: float, sin: float, n: int) -> None:
    """The Givens rotation (x, y) <- (cos x + sin y, cos y - sin x)."""
    zero = splat(0.0)
    for j in range(0, n, 8):
        u, v = load_until(x, j, n), load_until(y, j, n)
        store_until(fma(splat(cos), u, fma(splat(sin), v, zero)), x, j, n)
        store_until(fma(splat(cos), v, fma(splat(-sin), u, zero)), y, j, n)


@helper
def reflect(
    M: Pointer, stride: int, rows: int, n: int, j: int, least: float, work: Pointer
) -> bool:
    """Householder: gather column j into the first row, unless its squared length is <= least.

    `work` needs rows + n entries.
    """
    v, image = work, at(work, rows)
    for i in range(rows):
        v[i] = M[i * stride + j]
    square = dot(v, v, rows)
    if square <= least:
        return False
    head = -math.copysign(math.sqrt(square), v[0])
    v[0] -= head
    clear(image, n)
    add_rows(image, 1.0 / (head * v[0]), v, M, stride, rows, n)
    for i in range(rows):
        add_scaled(at(M, i * stride), v[i], image, n)
        M[i * stride + j] = 0.0
    M[j] = head
    return True
