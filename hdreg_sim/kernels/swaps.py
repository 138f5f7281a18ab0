"""Improve subsets by exchanging one column at a time, until no exchange lowers the RSS."""

import math

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import kernel, stage
from hdreg_sim.kernels.lanes import Pointer, at, fma, load_until, splat, store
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
from hdreg_sim.kernels.vectors import add_rows, clear, dot, workspace

NONE = -1
MARGIN = 1e-12  # a smaller share of the total sum of squares is no improvement
LEAST_NEW = 1e-14  # the squared share of an entering column's length that must be new to the model


@stage
def _freed(model: Model, k: int, first: int, parts: Array, directions: Pointer) -> None:
    """[Z z] along the direction that dropping a column frees, for four places from `first`.

    They share one pass over W. `parts` (4, p + 1) is a `workspace`; `directions` (k, 4) is scratch.
    """
    W, V, order = model[0], model[1], model[2]
    width = W.shape[1]
    clear(directions, 4 * k)
    for place in range(first, min(first + 4, k)):
        direction, squares = at(directions, place - first), 0.0
        for i in range(place, k):
            direction[4 * i] = V[i, order[place]]
            squares += direction[4 * i] ** 2
        scale = 1.0 / math.sqrt(squares)
        for i in range(place, k):
            direction[4 * i] *= scale
    for j in range(0, width, 8):
        s0 = s1 = s2 = s3 = splat(0.0)
        for i in range(first, k):
            row, weights = load_until(at(W, i), j, width), at(directions, 4 * i)
            s0, s1 = fma(splat(weights[0]), row, s0), fma(splat(weights[1]), row, s1)
            s2, s3 = fma(splat(weights[2]), row, s2), fma(splat(weights[3]), row, s3)
        store(s0, at(parts, 0), j)
        store(s1, at(parts, 1), j)
        store(s2, at(parts, 2), j)
        store(s3, at(parts, 3), j)


@stage
def _freed_alone(model: Model, k: int, place: int, part: Pointer, direction: Pointer) -> None:
    """The same for one place, rounded as fitted truths need: that can decide between two copies."""
    W, V, order = model[0], model[1], model[2]
    width, n = W.shape[1], k - place
    for i in range(n):
        direction[i] = V[place + i, order[place]]
    clear(part, width)
    add_rows(part, dot(direction, direction, n) ** -0.5, direction, at(W, place), width, n, width)


@stage
def _best_exchange(
    model: Model, k: int, size: int, margin: float, keeps_bits: bool, sums: Array
) -> tuple[int, int]:
    """The columns to drop and to add, or NONE. Below `size` columns, none need be dropped.

    `sums` (10, more than rows and p) is scratch: four parts, two sums and four directions.
    """
    _, _, order, inside, length, _ = model
    p = len(inside)
    squares, products = at(sums, 4), at(sums, 5)
    survey(model, k, True, squares, products)
    gain = margin
    leaving = entering = NONE
    first = NONE if k < size else 0
    for place in range(first, k):
        part = at(sums, max(place, 0) % 4)
        if place == NONE:
            clear(part, p + 1)
        elif keeps_bits:
            _freed_alone(model, k, place, part, at(sums, 6))
        elif place % 4 == 0:
            _freed(model, k, place, sums, at(sums, 6))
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
def _descend(model: Model, k: int, size: int, margin: float, keeps_bits: bool, sums: Array) -> int:
    """Make the best exchange while it lowers the RSS. Returns the new k."""
    while True:
        leaving, entering = _best_exchange(model, k, size, margin, keeps_bits, sums)
        if entering == NONE:
            return k
        before = residual(model, k)
        if leaving != NONE:
            k = drop(model, k, leaving)
        k = add(model, k, entering)
        if residual(model, k) >= before:  # the gain was rounding error
            return k


@kernel
def swap_search(Z: Array, z: Array, length: Array, keeps_bits: bool, support: Array) -> None:
    """Update each `support` (items, sizes, p) in place. A size never does worse than the last.

    Z is (items, rows, p), z (items, rows) and `length` (items, p).
    """
    items, rows, p = Z.shape
    model = new_model(rows, p)
    inside = model[3]
    sums = workspace(10, max(rows, p) + 1)
    for b in range(items):
        reset(model, Z[b], z[b], length[b])
        margin = MARGIN * dot(at(z, b), at(z, b), rows)
        k = 0
        last_rss = math.inf
        for size in range(support.shape[1]):
            for source in (size, size - 1):  # failing that, grow the last size's answer
                k = become(model, k, support[b, source])
                k = _descend(model, k, size, margin, keeps_bits, sums)
                if residual(model, k) <= last_rss + margin:
                    break
            last_rss = residual(model, k)
            for j in range(p):
                support[b, size, j] = inside[j]
