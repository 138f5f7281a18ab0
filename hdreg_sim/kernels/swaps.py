"""Improve subsets by exchanging one column at a time, until no exchange lowers the RSS."""

import math

import numpy as np

from hdreg_sim.kernels.compiler import Array, kernel, stage
from hdreg_sim.kernels.lanes import WIDTH, Pointer, at
from hdreg_sim.kernels.subset_model import (
    Model,
    add,
    become,
    drop,
    new_model,
    reset,
    residual,
    survey,
)
from hdreg_sim.kernels.vectors import add_rows, clear, dot

NONE = -1
MARGIN = 1e-12  # a smaller share of the total sum of squares is no improvement
LEAST_NEW = 1e-14  # the squared share of an entering column's length that must be new to the model


@stage
def _freed(model: Model, k: int, place: int, part: Pointer, direction: Pointer) -> None:
    """`part` (p + 1,) gets [Z z] along the direction freed by dropping the column in this place."""
    W, V, order = model[0], model[1], model[2]
    width, n = W.shape[1], k - place
    for i in range(n):
        direction[i] = V[place + i, order[place]]
    clear(part, width)
    add_rows(part, dot(direction, direction, n) ** -0.5, direction, at(W, place), width, n, width)


@stage
def _best_exchange(model: Model, k: int, size: int, margin: float, sums: Array) -> tuple[int, int]:
    """The columns to drop and to add, or NONE. Below `size` columns, none need be dropped.

    `sums` (4, more than rows and p) is scratch.
    """
    _, _, order, inside, length, _ = model
    p = len(inside)
    squares, products, part = at(sums, 0), at(sums, 1), at(sums, 2)
    survey(model, k, True, squares, products)
    gain = margin
    leaving = entering = NONE
    first = NONE if k < size else 0
    for place in range(first, k):
        if place == NONE:
            clear(part, p + 1)
        else:
            _freed(model, k, place, part, at(sums, 3))
        along, promising = part[p], 0
        loss = along**2
        for j in range(p):  # a first look, which has no branches
            reach = (products[j] + part[j] * along) ** 2
            promising += (reach > (gain + loss) * (squares[j] + part[j] ** 2)) & (inside[j] == 0)
        for j in range(p if promising else 0):  # j then gains reach / square
            square = squares[j] + part[j] ** 2
            reach = (products[j] + part[j] * along) ** 2
            better = reach > (gain + loss) * square
            if better and not inside[j] and square > LEAST_NEW * length[j] ** 2:
                gain = reach / square - loss
                leaving = NONE if place == NONE else order[place]
                entering = j
    return leaving, entering


@stage
def _descend(model: Model, k: int, size: int, margin: float, sums: Array) -> int:
    """Make the best exchange while it lowers the RSS. Returns the new k."""
    while True:
        leaving, entering = _best_exchange(model, k, size, margin, sums)
        if entering == NONE:
            return k
        before = residual(model, k)
        if leaving != NONE:
            k = drop(model, k, leaving)
        k = add(model, k, entering)
        if residual(model, k) >= before:  # the gain was rounding error
            return k


@kernel
def swap_search(Z: Array, z: Array, length: Array, support: Array) -> None:
    """Update each `support` (items, sizes, p) in place. A size never does worse than the last.

    Z is (items, rows, p), z (items, rows) and `length` (items, p).
    """
    items, rows, p = Z.shape
    model = new_model(rows, p)
    inside = model[3]
    sums = np.empty((4, (max(rows, p) // WIDTH + 1) * WIDTH))  # every row starts on a lane
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        margin = MARGIN * dot(at(z, b), at(z, b), rows)
        k = 0
        last_rss = math.inf
        for size in range(support.shape[1]):
            for source in (size, size - 1):  # failing that, grow the last size's answer
                k = become(model, k, support[b, source])
                k = _descend(model, k, size, margin, sums)
                if residual(model, k) <= last_rss + margin:
                    break
            last_rss = residual(model, k)
            for j in range(p):
                support[b, size, j] = inside[j]
