"""Improve subsets by exchanging one column at a time, until no exchange lowers the RSS."""

import math

import numpy as np

from hdreg_sim.kernels.compiler import Array, kernel
from hdreg_sim.kernels.lanes import at
from hdreg_sim.kernels.subset_model import add, become, drop, new_model, reset, residual, survey
from hdreg_sim.kernels.vectors import add_rows, clear, dot


@kernel
def swap_search(Z: Array, z: Array, length: Array, support: Array) -> None:
    """Update each `support` (items, sizes, p) in place. A size never does worse than the last."""
    items, rows, p = Z.shape
    model = new_model(rows, p)
    W, V, order, inside, _, _ = model
    sums, freed, unit = np.empty((2, p)), np.empty(p + 1), np.empty(rows)
    squares, products, part = at(sums, 0), at(sums, 1), at(freed, 0)
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        margin = 1e-12 * dot(at(z, b), at(z, b), rows)
        k, smaller = 0, math.inf
        for size in range(support.shape[1]):
            for source in (size, size - 1):  # failing that, grow the last size's answer
                k = become(model, k, support[b, source])
                while True:
                    survey(model, k, True, squares, products)
                    gain, leaving, entering = margin, -1, -1
                    for place in range(-1 if k < size else 0, k):
                        # Dropping a column frees one direction, and each column has a part in it.
                        clear(part, p + 1)
                        if place >= 0:
                            for i in range(place, k):
                                unit[i - place] = V[i, order[place]]
                            u, n = at(unit, 0), k - place
                            add_rows(part, dot(u, u, n) ** -0.5, u, at(W, place), p + 1, n, p + 1)
                        for j in range(p):
                            square = squares[j] + part[j] ** 2
                            reach = (products[j] + part[j] * part[p]) ** 2
                            better = reach > (gain + part[p] ** 2) * square
                            if better and not inside[j] and square > 1e-14 * length[b, j] ** 2:
                                gain = reach / square - part[p] ** 2
                                leaving, entering = order[place] if place >= 0 else -1, j
                    if entering < 0:
                        break
                    before = residual(model, k)
                    if leaving >= 0:
                        k = drop(model, k, leaving)
                    k = add(model, k, entering)
                    if residual(model, k) >= before:
                        break
                if residual(model, k) <= smaller + margin:
                    break
            smaller = residual(model, k)
            for j in range(p):
                support[b, size, j] = inside[j]
