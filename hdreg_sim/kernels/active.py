"""The active columns of a sparse fit, for either form of the design.

With the cross-products G at hand, `held[i]` is the row of G of the i-th active column. When G is
too large to form (it is then empty), `held[i]` is the column itself.
"""

from hdreg_sim.kernels.compiler import Array, helper
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.vectors import add_rows, clear, dot, set_scaled


@helper
def hold(Z: Array, G: Array, held: Array, active: Array, k: int, j: int, products: Pointer) -> None:
    """Put column j in place k, and give its products with the columns in places 0 to k."""
    rows, p = Z.shape
    active[k] = j
    if len(G):
        set_scaled(at(held, k), 1.0, at(G, j), p)
        for i in range(k + 1):
            products[i] = G[j, active[i]]
    else:
        for i in range(rows):
            held[k, i] = Z[i, j]
        for i in range(k + 1):
            products[i] = dot(at(held, i), at(held, k), rows)


@helper
def add_gram_times(
    out: Pointer, a: float, Z: Array, G: Array, held: Array, k: int, w: Pointer, work: Pointer
) -> None:
    """out += a Z'Z_A w."""
    rows, p = Z.shape
    if len(G):
        add_rows(out, a, w, at(held, 0), p, k, p)
    else:
        clear(work, rows)
        add_rows(work, 1.0, w, at(held, 0), rows, k, rows)
        add_rows(out, a, work, at(Z, 0), p, rows, p)
