"""Incremental forward stagewise regression, with a step of fixed size."""

import numpy as np

from hdreg_sim.kernels.compiler import Array, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, set_scaled


@kernel
def stagewise_steps(
    Z: Array, xy: Array, lam: Array, step: Array, max_steps: int, coef: Array, finished: Array
) -> None:
    """The slopes when max |x'r| first falls to each lam / 2, or when no step lowers the RSS."""
    items, rows, p = Z.shape
    room = min(p, 8 * rows)
    products, place = np.empty((room, p)), np.empty(p, np.int64)  # columns of Z'Z, as needed
    correlation, count, column = np.empty(p), np.empty(p), np.empty(rows)
    for b in range(items):
        set_scaled(at(correlation, 0), 1.0, at(xy, b), p)
        for j in range(p):
            place[j], count[j] = -1, 0.0
        known = point = 0
        for taken in range(max_steps + 1):
            best, largest = 0, 0.0
            for j in range(p):
                if abs(correlation[j]) > largest:
                    best, largest = j, abs(correlation[j])
            i = place[best]
            if i < 0:
                i = min(known, room - 1)  # the last place is scratch, once the others are full
                if known < room - 1 or room == p:
                    place[best] = i
                    known += 1
                for r in range(rows):
                    column[r] = Z[b, r, best]
                clear(at(products, i), p)
                add_rows(at(products, i), 1.0, at(column, 0), at(Z, b), p, rows, p)
            finished[b] = 2 * largest <= step[b] * products[i, best] * (1 + 1e-12)
            last = finished[b] or taken == max_steps
            while point < lam.shape[1] and (last or lam[b, point] >= 2 * largest):
                for j in range(p):
                    coef[b, j, point] = count[j] * step[b]
                point += 1
            if point == lam.shape[1]:
                finished[b] |= lam[b, point - 1] >= 2 * largest
                break
            sign = 1.0 if correlation[best] > 0 else -1.0
            count[best] += sign
            add_scaled(at(correlation, 0), -sign * step[b], at(products, i), p)
