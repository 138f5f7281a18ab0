"""Cross-products of whole designs."""

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.vectors import PANEL_ROWS, add_gram, clear


@kernel
def cross_products(Z: Array, triangular: bool, G: Array) -> None:
    """G (items, p, p or more) = Z'Z, for Z (items, rows, p)."""
    items, rows, p = Z.shape
    stride = G.shape[2]
    for b in range(items):
        C = at(G, b)
        clear(C, p * stride)
        for first in range(0, rows, PANEL_ROWS):
            zeros = first if triangular else 0  # leading columns
            panel, count = at(at(Z, b), first * p + zeros), min(PANEL_ROWS, rows - first)
            add_gram(at(C, zeros * stride + zeros), stride, 1.0, panel, p, count, p - zeros)
        for i in range(p):
            for j in range(i):
                C[i * stride + j] = C[j * stride + i]
