"""Incremental forward stagewise regression, with a step of fixed size."""

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, set_scaled

NONE = -1
TIE = 1e-12  # a step that gains less than this share of its cost would be undone by the next
KEPT_PER_ROW = 8  # rows of Z'Z that are kept, so that they take at most 8 times the memory of Z


@stage
def _most_correlated(correlation: Pointer, p: int) -> tuple[int, float]:
    """The column of largest |x'r|, and that value."""
    best, largest = 0, 0.0
    for j in range(p):
        if abs(correlation[j]) > largest:
            best, largest = j, abs(correlation[j])
    return best, largest


@stage
def _products_with(Z: Array, j: int, out: Pointer, column: Array) -> None:
    """Row j of Z'Z, for Z (rows, p). `column` (rows,) is scratch."""
    rows, p = Z.shape
    for i in range(rows):
        column[i] = Z[i, j]
    clear(out, p)
    add_rows(out, 1.0, at(column, 0), at(Z, 0), p, rows, p)


@stage
def _creep(
    Z: Array, xy: Array, lam: Array, step: float, max_steps: int, coef: Array,
    products: Array, place: Array, correlations: Array, count: Array, column: Array,
) -> bool:  # fmt: skip
    """One item's path. Returns whether it got to its end.

    `products` (room, p) keeps rows of Z'Z as they are needed, and `place` (p,) says where.
    `correlations` (p,) is x'r, `count` (p,) the net number of steps, and `column` (rows,) scratch.
    """
    room, p = products.shape
    correlation = at(correlations, 0)
    set_scaled(correlation, 1.0, at(xy, 0), p)
    for j in range(p):
        place[j] = NONE
        count[j] = 0.0
    known = point = 0
    for taken in range(max_steps + 1):
        best, largest = _most_correlated(correlation, p)
        i = place[best]
        if i == NONE:
            i = known
            _products_with(Z, best, at(products, i), column)
            if known < room - 1 or room == p:  # otherwise the last place serves as scratch
                place[best] = i
                known += 1
        stalled = 2 * largest <= step * products[i, best] * (1 + TIE)
        last = stalled or taken == max_steps
        while point < len(lam) and (last or lam[point] >= 2 * largest):
            for j in range(p):
                coef[j, point] = count[j] * step
            point += 1
        if point == len(lam):
            return stalled or lam[point - 1] >= 2 * largest
        sign = 1.0 if correlation[best] > 0 else -1.0
        count[best] += sign
        add_scaled(correlation, -sign * step, at(products, i), p)
    return False


@kernel
def stagewise_steps(
    Z: Array, xy: Array, lam: Array, step: Array, max_steps: int, coef: Array, finished: Array
) -> None:
    """The slopes when max |x'r| first falls to each lam / 2, or when no step lowers the RSS.

    Z is (items, rows, p), xy (items, p), lam (items, points) and coef (items, p, points). `step`
    and `finished` are (items,).
    """
    items, rows, p = Z.shape
    products = np.empty((min(p, KEPT_PER_ROW * rows), p))
    place = np.empty(p, np.int64)
    correlations, count, column = np.empty(p), np.empty(p), np.empty(rows)
    for b in range(items):
        finished[b] = _creep(
            Z[b], xy[b], lam[b], step[b], max_steps, coef[b],
            products, place, correlations, count, column,
        )  # fmt: skip
