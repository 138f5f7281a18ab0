"""An orthonormal basis for each group of columns, in which the group's penalty is a plain norm.

Columns are sorted by group, and group g has the places from start[g]. Its basis fills the first
rank[g] of them. Every vector is stored as a row.
"""

import math

import numpy as np

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, kernel
from hdreg_sim.kernels.lanes import Pointer, at
from hdreg_sim.kernels.reduction import ALIASED
from hdreg_sim.kernels.vectors import add_rows, add_scaled, clear, dot, set_scaled


@helper
def _gather(target: Array, Z: Array, order: Array) -> None:
    """The columns of Z in this order, as rows that are padded with zeros."""
    rows, p = Z.shape
    for first in range(0, p, 8):  # a cache line of Z at a time
        for i in range(rows):
            for j in range(first, min(first + 8, p)):
                target[j, i] = Z[i, order[j]]
    for j in range(p):
        for i in range(rows, target.shape[1]):
            target[j, i] = 0.0


@helper
def _orthonormalise(Q: Pointer, size: int, n: int, R: Pointer, T: Pointer, stride: int) -> int:
    """Gram-Schmidt on the `size` rows of B, which Q holds at first. Returns the rank.

    Then B = R'Q and Q = T B, where R and T have `rank` rows of length `stride`.
    """
    rank = 0
    clear(R, min(size, n) * stride)
    for j in range(size):
        vector = at(Q, j * n)
        whole = left = dot(vector, vector, n)
        for _ in range(2):  # a second pass mends what cancellation has spoilt
            previous = left
            for i in range(rank):
                along = dot(at(Q, i * n), vector, n)
                add_scaled(vector, -along, at(Q, i * n), n)
                R[i * stride + j] += along
            left = dot(vector, vector, n)
            if left > 0.5 * previous:
                break
        if left > ALIASED**2 * whole and rank < n:
            length, recipe = math.sqrt(left), at(T, rank * stride)
            set_scaled(at(Q, rank * n), 1.0 / length, vector, n)
            R[rank * stride + j] = length
            clear(recipe, stride)
            recipe[j] = 1.0 / length
            for i in range(rank):
                add_scaled(recipe, -R[i * stride + j] / length, at(T, i * stride), j)
            rank += 1
    return rank


@helper
def _shorten(T: Pointer, R: Pointer, rank: int, stride: int, work: Array) -> None:
    """Project the rows of T on those of R, so that the slopes T'theta have the least norm."""
    P, along = at(work, 0), at(work, 1)
    set_scaled(P, 1.0, R, rank * stride)
    for i in range(rank):
        row = at(P, i * stride)
        for _ in range(2):
            for j in range(i):
                add_scaled(row, -dot(at(P, j * stride), row, stride), at(P, j * stride), stride)
        set_scaled(row, 1.0 / math.sqrt(dot(row, row, stride)), row, stride)
    for i in range(rank):
        row = at(T, i * stride)
        for j in range(rank):
            along[j] = dot(at(P, j * stride), row, stride)
        clear(row, stride)
        add_rows(row, 1.0, along, P, stride, rank, stride)


@kernel
def group_bases(
    Z: Array, before: Array, order: Array, start: Array, X: Array, R: Array, T: Array, rank: Array
) -> None:
    """Fill X (items, p, padded rows), R and T (items, p, widest group), and rank (items, groups).

    A group's coordinates are theta = R b, its slopes are b = T'theta, and its fit is X'theta.
    |theta| is the length of that fit in `before` (items, any rows, p), or in Z if that is empty.
    """
    items, p, padded = X.shape
    widest, projected = T.shape[2], before.shape[1] > 0
    B = np.empty((p, before.shape[1]))
    work = np.empty((2, min(widest, max(padded, before.shape[1])) * widest))
    columns = np.empty((widest, padded))
    for b in range(items):
        _gather(X[b], Z[b], order)
        if projected:
            _gather(B, before[b], order)
        measured = B if projected else X[b]
        for g in range(len(start) - 1):
            first, size = start[g], start[g + 1] - start[g]
            own_R, own_T = at(R[b], first), at(T[b], first)
            found = _orthonormalise(
                at(measured, first), size, measured.shape[1], own_R, own_T, widest
            )
            rank[b, g] = found
            if found < size:
                _shorten(own_T, own_R, found, widest, work)
            if projected:
                set_scaled(at(columns, 0), 1.0, at(X[b], first), size * padded)
                clear(at(X[b], first), found * padded)
                for i in range(first, first + found):
                    add_rows(at(X[b], i), 1.0, at(T[b], i), at(columns, 0), padded, size, padded)
            clear(at(X[b], first + found), (size - found) * padded)
