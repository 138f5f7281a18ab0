"""The active columns of a sparse fit, for either form of the design.

When the cross-products G are too large to form (G is then empty), `held[i]` is the i-th active
column. With G at hand, `held` has no width.
"""

from hdreg_sim.kernels.compiler import Array, helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import (
    PANEL_ROWS,
    add_gram,
    add_listed_rows,
    add_rows,
    clear,
    row_dots,
)


@kernel
def cross_products(Z: Array, triangular: bool, G: Array) -> None:
    """G (items, p, p) = Z'Z, for Z (items, rows, p)."""
    items, rows, p = Z.shape
    for b in range(items):
        C = at(G, b)
        clear(C, p * p)
        for first in range(0, rows, PANEL_ROWS):
            zeros = first if triangular else 0  # leading columns
            panel, count = at(at(Z, b), first * p + zeros), min(PANEL_ROWS, rows - first)
            add_gram(at(C, zeros * p + zeros), p, 1.0, panel, p, count, p - zeros)
        for i in range(p):
            for j in range(i):
                C[i * p + j] = C[j * p + i]


@helper
def hold(Z: Array, G: Array, held: Array, active: Array, k: int, j: int, products: Pointer) -> None:
    """Put column j in place k, and give its products with the columns in places 0 to k."""
    rows = len(Z)
    active[k] = j
    if len(G):
        for i in range(k + 1):
            products[i] = G[j, active[i]]
    else:
        for i in range(rows):
            held[k, i] = Z[i, j]
        row_dots(products, at(held, 0), rows, k + 1, at(held, k), rows)


@helper
def add_gram_times(
    out: Pointer, a: float, Z: Array, G: Array, held: Array, active: Array, k: int, w: Pointer,
    work: Pointer,
) -> None:  # fmt: skip
    """out += a Z'Z_A w."""
    rows, p = Z.shape
    if len(G):
        add_listed_rows(out, a, w, at(G, 0), p, active, k, p)
    else:
        clear(work, rows)
        add_rows(work, 1.0, w, at(held, 0), rows, k, rows)
        add_rows(out, a, work, at(Z, 0), p, rows, p)
