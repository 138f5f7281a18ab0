"""The state of a group lasso, in the coordinates of `group_basis`.

The objective is |z - sum_g X_g theta_g|^2 / 2 + t sum_g weight_g |theta_g|. No X_g'X_g has an
eigenvalue above 1. The m `members` are the groups that are being solved for; all others are zero.
"""

import math
from typing import NamedTuple

from hdreg_sim.array_type import Array
from hdreg_sim.kernels.compiler import helper, stage
from hdreg_sim.kernels.lanes import WIDTH, Pointer, at, fma, load, splat, store, total
from hdreg_sim.kernels.vectors import dot

ROUNDING = 4e-15  # the error of x'r, as a share of |r|


class Model(NamedTuple):
    X: Pointer  # (p, rows): a row for each coordinate
    rows: int  # a multiple of WIDTH
    start: Array  # (groups + 1,)
    rank: Array  # (groups,)
    weight: Pointer  # (groups,)
    members: Array  # (groups,)
    theta: Pointer  # (p,)
    residual: Pointer  # (rows,)
    scratch: Pointer  # (p or rows,)
    memory: Array  # behind the last three


@stage
def inner(x: Pointer, y: Pointer, size: int) -> float:
    """x'y within a group, which is too short for lanes."""
    result, i = 0.0, 0
    while i < size:
        result += x[i] * y[i]
        i += 1
    return result


@stage
def norm(model: Model, g: int) -> float:
    own = at(model.theta, model.start[g])
    return math.sqrt(inner(own, own, model.rank[g]))


@stage
def correlate(model: Model, g: int, r: Pointer, result: Pointer) -> None:
    """result = X_g'r, five coordinates at a time."""
    rows, last = model.rows, model.rank[g] - 1
    X = at(model.X, model.start[g] * rows)
    for j in range(0, last + 1, 5):
        if j == last:
            result[j] = dot(at(X, j * rows), r, rows)
            break
        j2, j3, j4 = min(j + 2, last), min(j + 3, last), min(j + 4, last)
        s0 = s1 = s2 = s3 = s4 = splat(0.0)
        for i in range(0, rows, WIDTH):
            part = load(r, i)
            s0 = fma(load(X, j * rows + i), part, s0)
            s1 = fma(load(X, (j + 1) * rows + i), part, s1)
            s2 = fma(load(X, j2 * rows + i), part, s2)
            s3 = fma(load(X, j3 * rows + i), part, s3)
            s4 = fma(load(X, j4 * rows + i), part, s4)
        result[j], result[j + 1] = total(s0), total(s1)
        result[j2], result[j3], result[j4] = total(s2), total(s3), total(s4)


@stage
def subtract(model: Model, g: int, move: Pointer, r: Pointer) -> None:
    """r -= X_g move, five coordinates at a time."""
    rows, size = model.rows, model.rank[g]
    X = at(model.X, model.start[g] * rows)
    for j in range(0, size, 5):
        left = size - j
        w0 = splat(-move[j])
        w1 = splat(-move[j + 1] if left > 1 else 0.0)
        w2 = splat(-move[j + 2] if left > 2 else 0.0)
        w3 = splat(-move[j + 3] if left > 3 else 0.0)
        w4 = splat(-move[j + 4] if left > 4 else 0.0)
        for i in range(0, rows, WIDTH):
            part = fma(w0, load(X, j * rows + i), load(r, i))
            part = fma(w1, load(X, min(j + 1, size - 1) * rows + i), part)
            part = fma(w2, load(X, min(j + 2, size - 1) * rows + i), part)
            part = fma(w3, load(X, min(j + 3, size - 1) * rows + i), part)
            part = fma(w4, load(X, min(j + 4, size - 1) * rows + i), part)
            store(part, r, i)


@helper
def pull(model: Model, g: int, r: Pointer) -> float:
    """|X_g'r|. A group stays at zero while this is at most t weight_g."""
    correlate(model, g, r, model.scratch)
    return math.sqrt(inner(model.scratch, model.scratch, model.rank[g]))


@helper
def coordinates(model: Model, m: int) -> int:
    """How many the members have."""
    k = 0
    for place in range(m):
        k += model.rank[model.members[place]]
    return k


@helper
def prune(model: Model, m: int) -> int:
    """Drop the members that are zero, and keep the others in order. Returns the new m."""
    kept = 0
    for place in range(m):
        g = model.members[place]
        own = at(model.theta, model.start[g])
        if inner(own, own, model.rank[g]) > 0:
            model.members[kept] = g
            kept += 1
    return kept


@helper
def sweep(model: Model, first: int, m: int, t: float) -> None:
    """Shrink theta_g + X_g'r for each member from `first` on, which never raises the objective.

    Where X_g is orthonormal, that is the group's best value given the others.
    """
    move = model.scratch
    for place in range(first, m):
        g = model.members[place]
        size, own = model.rank[g], at(model.theta, model.start[g])
        correlate(model, g, model.residual, move)
        square, was_zero = 0.0, True
        for i in range(size):
            square += (own[i] + move[i]) ** 2
            was_zero &= own[i] == 0
        bound = t * model.weight[g]
        if was_zero and square <= bound**2:
            continue
        share = max(1.0 - bound / math.sqrt(square), 0.0)
        for i in range(size):
            new = share * (own[i] + move[i])
            move[i] = new - own[i]
            own[i] = new
        subtract(model, g, move, model.residual)
